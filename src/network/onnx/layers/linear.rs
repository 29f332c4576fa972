//! Convolutions, dense layers and pools.

use super::{Builder, Varying, layout_of};
use crate::formula::tensor::{Convolution, Fields, Layer, Layout, Operator, Scaling, Tap};
use crate::network::budget::{Budget, WEIGHT};
use crate::network::onnx::call::Call;
use crate::network::onnx::operators::convolution::Geometry;
use crate::network::onnx::operators::window::{Field, Window, image_axes};
use crate::network::tensor::{Tensor, count};
use crate::numbers::Number;

fn taps(fields: &[Field]) -> Fields {
    let tap = |kernel: usize, position: usize| Tap { kernel: kernel as u32, position: position as u32 };
    fields.iter().map(|field| field.taps.iter().map(|own| tap(own.kernel, own.input))).collect()
}

/// One field, over so many positions.
fn whole(positions: usize) -> Fields {
    Fields::from_iter([(0..positions as u32).map(|position| Tap { kernel: position, position })])
}

impl Builder {
    /// The tensor as one image, with its channels and its spatial extents.
    fn image<'a>(&mut self, x: &'a Varying, budget: &mut Budget) -> Option<(Varying, usize, &'a [usize])> {
        let (1, channels, spatial) = image_axes(&x.shape).ok()? else { return None };
        Some((self.arranged(x, layout_of(&x.shape), budget)?, channels, spatial))
    }

    pub(super) fn convolve(
        &mut self,
        x: &Varying,
        by: Convolution,
        shape: Vec<usize>,
        budget: &mut Budget,
    ) -> Option<Varying> {
        count(&shape).and_then(|_| budget.afford(by.multiplications() / 2)).ok()?;
        let layout = Layout { channels: by.biases.len(), positions: by.fields.positions() };
        self.push_layer(
            Layer { operator: Operator::Convolve(by.into()), operands: vec![x.layer], layout },
            shape,
            budget,
        )
    }

    pub(super) fn convolution(&mut self, call: &Call, x: &Varying, budget: &mut Budget) -> Option<Varying> {
        let (x, channels, spatial) = self.image(x, budget)?;
        let Geometry { groups, window } = Geometry::of(call, spatial, call.node.op_type != "Conv").ok()?;
        (channels == groups.count * groups.channels).then_some(())?;
        let (kernels, filters) = (call.optional(1)?, groups.count * groups.filters);
        let (weights, kernel_size) = (kernels.singles()?, count(&kernels.shape[2..]).ok()?);
        let weight = |[group, kernel, channel, filter]: [usize; 4]| {
            weights.get(groups.kernel(group, channel, filter) * kernel_size + kernel)
        };
        let (shape, fields) = (window.output_shape(1, filters).ok()?, taps(&window.fields(budget).ok()?));
        let sizes = [groups.count, kernel_size, groups.channels, groups.filters];
        let mut convolution = Convolution::new(sizes, fields, self.layout(&x).positions, weight);
        if let Some(biases) = call.optional(2) {
            let biases = biases.reshape(vec![filters]).ok()?.singles()?;
            convolution.biases = (0..filters).map(|filter| biases.get(filter)).collect();
        }
        self.convolve(&x, convolution, shape, budget)
    }

    /// The product of each vector along the last axis with a matrix. For a lone vector, the kernel covers all
    /// positions of its layout. Otherwise each vector is a position.
    fn dense(&mut self, x: &Varying, matrix: &Tensor, by_rows: bool, budget: &mut Budget) -> Option<Varying> {
        let (size, &[rows, columns]) = (self.layout(x).size(), &matrix.shape[..]) else { return None };
        let ([length, filters], steps) =
            if by_rows { ([columns, rows], [1, columns]) } else { ([rows, columns], [columns, 1]) };
        (x.shape.last() == Some(&length) && filters > 0).then_some(())?;
        let (x, Layout { channels, positions }, fields) = if length == size {
            (x.clone(), self.layout(x), whole(self.layout(x).positions))
        } else {
            let fields = (0..(size / length) as u32).map(|position| [Tap { kernel: 0, position }]);
            (self.arranged(x, Layout::flat(size), budget)?, Layout::flat(length), fields.collect())
        };
        let weights = matrix.singles()?;
        let weight = |[_, position, channel, filter]: [usize; 4]| {
            weights.get((channel * positions + position) * steps[0] + filter * steps[1])
        };
        let convolution =
            Convolution::new([1, positions, channels, filters], fields, size / channels, weight);
        let shape = [&x.shape[..x.shape.len() - 1], &[filters]].concat();
        let result = self.convolve(&x, convolution, shape, budget)?;
        self.layers[result.layer].layout = Layout::flat(self.layout(&result).size());
        Some(result)
    }

    pub(super) fn matmul(&mut self, call: &Call, x: &Varying, budget: &mut Budget) -> Option<Varying> {
        self.dense(x, call.optional(1)?, false, budget)
    }

    pub(super) fn gemm(&mut self, call: &Call, x: &Varying, budget: &mut Budget) -> Option<Varying> {
        (x.shape.len() == 2 && !call.flag("transA", false)).then_some(())?;
        let product = self.dense(x, call.optional(1)?, call.flag("transB", false), budget)?;
        let (alpha, beta) = (call.number("alpha", 1.0).ok()?, call.number("beta", 1.0).ok()?);
        let biases = call.optional(2).cloned().unwrap_or(Tensor::scalar(Number::ZERO));
        self.scale_by(&product, &biases, budget, |bias| Some(Scaling::line(alpha.clone(), &beta * &bias)))
    }

    pub(super) fn pool(&mut self, call: &Call, x: &Varying, budget: &mut Budget) -> Option<Varying> {
        let (x, channels, spatial) = self.image(x, budget)?;
        let kernel = call.extents("kernel_shape", spatial.len(), 1).ok()??;
        let window = Window::forward(call, spatial, &kernel).ok()?;
        let (shape, fields) = (window.output_shape(1, channels).ok()?, window.fields(budget).ok()?);
        fields.iter().all(|field| !field.taps.is_empty()).then_some(())?;
        if call.node.op_type == "MaxPool" {
            budget.afford(count(&shape).ok()? * count(&kernel).ok()?).ok()?;
            return self.push(Operator::MaxPool(taps(&fields)), vec![x.layer], shape, budget);
        }
        let counts_padding = call.flag("count_include_pad", false);
        let counts = fields.iter().map(|field| if counts_padding { field.padded } else { field.taps.len() });
        self.mean(&x, taps(&fields), counts.collect(), shape, budget)
    }

    pub(super) fn spatial_mean(&mut self, call: &Call, x: &Varying, budget: &mut Budget) -> Option<Varying> {
        let (x, channels, spatial) = self.image(x, budget)?;
        let mut rank = x.shape.len();
        if call.node.op_type == "ReduceMean" {
            let axes = call.axes(1, rank).ok()??;
            (axes.len() == spatial.len() && axes.iter().all(|&axis| axis >= 2)).then_some(())?;
            // It matters only without axes.
            call.flag("noop_with_empty_axes", false);
            rank = if call.flag("keepdims", true) { rank } else { 2 };
        }
        let (positions, mut shape) = (self.layout(&x).positions, vec![1; rank]);
        shape[1] = channels;
        self.mean(&x, whole(positions), vec![positions], shape, budget)
    }

    /// The sum over each field, divided by its count.
    fn mean(
        &mut self,
        x: &Varying,
        fields: Fields,
        counts: Vec<usize>,
        shape: Vec<usize>,
        budget: &mut Budget,
    ) -> Option<Varying> {
        let Layout { channels, positions } = self.layout(x);
        let taps = (0..fields.positions()).flat_map(|position| fields.of(position));
        let sizes = [channels, taps.map(|tap| tap.kernel as usize + 1).max()?, 1, 1];
        budget.afford(WEIGHT * channels * sizes[1]).ok()?;
        let sums = self.convolve(x, Convolution::new(sizes, fields, positions, |_| 1.0), shape, budget)?;
        let is_even = counts.iter().all(|&count| count == counts[0]);
        let share = |neuron: usize| {
            let share = Number::ONE.checked_div(&i32::try_from(counts[neuron / channels]).ok()?.into())?;
            Some(Scaling::line(share, Number::ZERO))
        };
        let shares = (0..if is_even { 1 } else { counts.len() * channels }).map(share);
        self.scale(&sums, shares.collect::<Option<_>>()?, budget)
    }
}
