//! The geometry of a kernel that slides over the spatial axes, for convolutions and pooling.

use crate::network::budget::Budget;
use crate::network::error::Fault;
use crate::network::onnx::call::{Call, unsupported_mode};
use crate::network::tensor::count;

/// A kernel element and the input element under it, as offsets within one channel.
#[derive(Clone, Copy)]
pub struct Tap {
    pub kernel: usize,
    pub input: usize,
}

/// The receptive field: what the kernel covers at one position of the output.
#[derive(Clone)]
pub struct Field {
    pub taps: Vec<Tap>,
    /// The number of kernel elements over the input or its padding.
    pub padded: usize,
}

pub struct Window {
    axes: Vec<Axis>,
    transposed: bool,
}

/// Each size is at most 2^24, so products of two cannot overflow.
struct Axis {
    input: usize,
    output: usize,
    kernel: usize,
    stride: usize,
    dilation: usize,
    before: usize,
    after: usize,
}

impl Axis {
    fn reach(&self) -> usize {
        (self.kernel - 1) * self.dilation + 1
    }

    /// Shares out the padding. An odd element goes to the end if `upper`.
    fn pad(&mut self, total: usize, upper: bool) {
        self.before = if upper { total / 2 } else { total.div_ceil(2) };
        self.after = total - self.before;
    }

    fn field(&self, position: usize, transposed: bool) -> Field {
        let padded_index = |kernel: usize| position * self.stride + kernel * self.dilation;
        let input = |kernel: usize| {
            if transposed {
                let spread = (position + self.before).checked_sub(kernel * self.dilation)?;
                spread.is_multiple_of(self.stride).then(|| spread / self.stride)
            } else {
                padded_index(kernel).checked_sub(self.before)
            }
        };
        let tap =
            |kernel| input(kernel).filter(|&input| input < self.input).map(|input| Tap { kernel, input });
        let is_padded = |&kernel: &usize| padded_index(kernel) < self.before + self.input + self.after;
        Field {
            taps: (0..self.kernel).filter_map(tap).collect(),
            padded: (0..self.kernel).filter(is_padded).count(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Padding {
    Explicit,
    Same { upper: bool },
}

impl Window {
    /// For a convolution or a pooling over these spatial extents.
    pub fn forward(call: &Call, input: &[usize], kernel: &[usize]) -> Result<Self, Fault> {
        let (mut axes, padding) = attributes(call, input, kernel)?;
        let round_up = call.flag("ceil_mode", false);
        for axis in &mut axes {
            if let Padding::Same { upper } = padding {
                let needed = (axis.input.div_ceil(axis.stride) - 1) * axis.stride + axis.reach();
                axis.pad(needed.saturating_sub(axis.input), upper);
            }
            // The specification's (padded - reach) / stride + 1, with the 1 inside the fraction, so that the
            // numerator is not negative for a kernel that overhangs the input by less than a stride.
            let span = (axis.before + axis.input + axis.after + axis.stride).saturating_sub(axis.reach());
            axis.output = span / axis.stride;
            // Rounding up adds a window only if that starts before the padding at the end.
            let starts_inside = axis.output * axis.stride < axis.before + axis.input;
            axis.output += usize::from(round_up && !span.is_multiple_of(axis.stride) && starts_inside);
            if axis.output == 0 {
                return Err(Fault::Mismatch(input.into(), kernel.into()));
            }
        }
        Ok(Self { axes, transposed: false })
    }

    pub fn transposed(call: &Call, input: &[usize], kernel: &[usize]) -> Result<Self, Fault> {
        let (mut axes, padding) = attributes(call, input, kernel)?;
        let extra = call.extents("output_padding", input.len(), 0)?.unwrap_or(vec![0; input.len()]);
        let wanted = call.extents("output_shape", input.len(), 1)?;
        for (index, axis) in axes.iter_mut().enumerate() {
            let full = (axis.input - 1) * axis.stride + axis.reach() + extra[index];
            let same = (padding != Padding::Explicit).then(|| full.min(axis.input * axis.stride));
            axis.output = match wanted.as_ref().map(|wanted| wanted[index]).or(same) {
                Some(output) => {
                    axis.pad(full.saturating_sub(output), padding == Padding::Same { upper: true });
                    output
                }
                None => full
                    .checked_sub(axis.before + axis.after)
                    .ok_or_else(|| Fault::Invalid("`pads`".into()))?,
            };
        }
        Ok(Self { axes, transposed: true })
    }

    /// The shape of the result, for this many images and channels.
    pub fn output_shape(&self, images: usize, channels: usize) -> Result<Vec<usize>, Fault> {
        let shape: Vec<usize> =
            [images, channels].into_iter().chain(self.axes.iter().map(|axis| axis.output)).collect();
        count(&shape).map(|_| shape)
    }

    /// The field of each output position, in row-major order.
    pub fn fields(&self, budget: &mut Budget) -> Result<Vec<Field>, Fault> {
        let all = |extent: fn(&Axis) -> usize| count(&self.axes.iter().map(extent).collect::<Vec<_>>());
        let (positions, taps) = (all(|axis| axis.output)?, all(|axis| axis.kernel)?);
        if positions == 0 {
            return Ok(Vec::new());
        }
        // The fields are made anew for each axis, and even a short list of taps has room for four.
        budget.afford(self.axes.len().max(2) * positions * size_of::<Tap>() * (taps + 6))?;
        let mut fields = vec![Field { taps: vec![Tap { kernel: 0, input: 0 }], padded: 1 }];
        for axis in &self.axes {
            let along: Vec<Field> =
                (0..axis.output).map(|position| axis.field(position, self.transposed)).collect();
            let join = |outer: &Tap, inner: &Tap| Tap {
                kernel: outer.kernel * axis.kernel + inner.kernel,
                input: outer.input * axis.input + inner.input,
            };
            let extend = |outer: &Field, inner: &Field| Field {
                taps: outer.taps.iter().flat_map(|a| inner.taps.iter().map(|b| join(a, b))).collect(),
                padded: outer.padded * inner.padded,
            };
            fields = fields.iter().flat_map(|outer| along.iter().map(|inner| extend(outer, inner))).collect();
        }
        Ok(fields)
    }
}

/// The axes as the attributes give them, with the output's extents still to be found.
fn attributes(call: &Call, input: &[usize], kernel: &[usize]) -> Result<(Vec<Axis>, Padding), Fault> {
    let rank = input.len();
    let stated = call.extents("kernel_shape", rank, 1)?;
    if kernel.len() != rank
        || count(input)? * count(kernel)? == 0
        || stated.is_some_and(|shape| shape != kernel)
    {
        return Err(Fault::Mismatch(input.into(), kernel.into()));
    }
    let strides = call.extents("strides", rank, 1)?.unwrap_or(vec![1; rank]);
    let dilations = call.extents("dilations", rank, 1)?.unwrap_or(vec![1; rank]);
    let stated_pads = call.extents("pads", 2 * rank, 0)?;
    let (padding, pads) = match call.text("auto_pad", "NOTSET") {
        "NOTSET" | "" => (Padding::Explicit, stated_pads),
        "VALID" => (Padding::Explicit, None),
        "SAME_UPPER" => (Padding::Same { upper: true }, None),
        "SAME_LOWER" => (Padding::Same { upper: false }, None),
        other => return Err(unsupported_mode("auto_pad", other)),
    };
    let pads = pads.unwrap_or(vec![0; 2 * rank]);
    let axis = |index: usize| Axis {
        input: input[index],
        output: 0,
        kernel: kernel[index],
        stride: strides[index],
        dilation: dilations[index],
        before: pads[index],
        after: pads[rank + index],
    };
    Ok(((0..rank).map(axis).collect(), padding))
}

/// The numbers of images and of channels, and the spatial extents.
pub fn image_axes(shape: &[usize]) -> Result<(usize, usize, &[usize]), Fault> {
    match shape {
        [images, channels, spatial @ ..] if !spatial.is_empty() => Ok((*images, *channels, spatial)),
        _ => Err(Fault::Invalid(format!("the shape {shape:?}, which has no spatial axis,"))),
    }
}
