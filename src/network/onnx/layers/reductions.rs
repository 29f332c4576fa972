//! Sums and means along any axes, and the softmax and the normalisations, which divide by one.

use super::{Builder, Varying};
use crate::formula::Function;
use crate::formula::tensor::{Convolution, Fields, Layer, Layout, Operator, Scaling, Tap};
use crate::network::budget::{Budget, ELEMENT};
use crate::network::onnx::call::Call;
use crate::network::onnx::operators::softmax;
use crate::network::tensor::{Tensor, strided, strides};
use crate::numbers::Number;

/// Tells the axes along which one group of elements lies.
type Axes<'a> = &'a dyn Fn(usize) -> bool;

impl Builder {
    pub(super) fn reduction(&mut self, call: &Call, x: &Varying, budget: &mut Budget) -> Option<Varying> {
        let (name, rank) = (&*call.node.op_type, x.shape.len());
        match name {
            "ReduceMean" | "ReduceSum" => {
                let axes = call.axes(1, rank).ok()?.filter(|axes| !axes.is_empty())?;
                let reduce = if name == "ReduceSum" { Self::sums } else { Self::means };
                let result = reduce(self, x, &|axis| axes.contains(&axis), budget)?;
                // It matters only without axes.
                call.flag("noop_with_empty_axes", false);
                let keeps = call.flag("keepdims", true);
                let kept = (0..rank).filter(|axis| keeps || !axes.contains(axis));
                Some(Varying { shape: kept.map(|axis| result.shape[axis]).collect(), ..result })
            }
            "Softmax" => self.softmax(x, &softmax::axes(call, rank).ok()?, budget),
            "LayerNormalization" | "RMSNormalization" => {
                let first = call.axis(-1, rank).ok()?;
                let (axes, is_centred) = (|axis| axis >= first, name == "LayerNormalization");
                let centred = if is_centred { self.centred(x, &axes, budget)? } else { x.clone() };
                let standard = self.over_root_mean_square(call, &centred, &axes, budget)?;
                self.rescaled(&standard, call.optional(1)?, call.optional(2).filter(|_| is_centred), budget)
            }
            "InstanceNormalization" | "GroupNormalization" => {
                let &[images, channels, ref spatial @ ..] = &x.shape[..] else { return None };
                let is_grouped = name == "GroupNormalization";
                let groups = if is_grouped { call.extent("num_groups").ok()? } else { channels };
                channels.is_multiple_of(groups).then_some(())?;
                let shape = vec![images, groups, channels / groups, spatial.iter().product()];
                let centred = self.centred(&Varying { shape, ..*x }, &|axis| axis >= 2, budget)?;
                let standard = self.over_root_mean_square(call, &centred, &|axis| axis >= 2, budget)?;
                // Before opset 21, the channels of a group share their scale and their bias.
                let shape = vec![groups, if call.opset < 21 { 1 } else { channels / groups }, 1];
                let [scale, bias] = [1, 2].map(|index| call.optional(index)?.reshape(shape.clone()).ok());
                let result = self.rescaled(&standard, &scale?, Some(&bias?), budget)?;
                Some(Varying { shape: x.shape.clone(), ..result })
            }
            _ => None,
        }
    }

    /// A field for each group, in which each neuron is a position. Also gives the shape with one element for each group.
    fn groups(&self, x: &Varying, axes: Axes, budget: &mut Budget) -> Option<(Fields, Vec<usize>)> {
        let (layout, strides) = (self.layout(x), strides(&x.shape));
        budget.afford(4 * ELEMENT * layout.size()).ok()?;
        let [outer, inner] = [false, true].map(|is_inner| {
            Vec::from_iter(
                (0..x.shape.len()).map(|axis| if axes(axis) == is_inner { x.shape[axis] } else { 1 }),
            )
        });
        let steps = strided(&inner, &strides);
        let field = |first: usize| {
            steps
                .iter()
                .zip(0..)
                .map(move |(step, kernel)| Tap { kernel, position: layout.neuron(first + step) as u32 })
        };
        Some((strided(&outer, &strides).into_iter().map(field).collect(), outer))
    }

    fn sums(&mut self, x: &Varying, axes: Axes, budget: &mut Budget) -> Option<Varying> {
        let (fields, shape) = self.groups(x, axes, budget)?;
        let ones = Convolution::new([1, fields.longest(), 1, 1], fields, self.layout(x).size(), |_| 1.0);
        self.convolve(x, ones, shape, budget)
    }

    fn means(&mut self, x: &Varying, axes: Axes, budget: &mut Budget) -> Option<Varying> {
        let sums = self.sums(x, axes, budget)?;
        let count = i32::try_from(self.layout(x).size() / self.layout(&sums).size()).ok()?;
        self.line(Number::ONE.checked_div(&count.into())?, &sums, Number::ZERO, budget)
    }

    fn centred(&mut self, x: &Varying, axes: Axes, budget: &mut Budget) -> Option<Varying> {
        let means = self.means(x, axes, budget)?;
        self.combine("Sub", x, &means, budget)
    }

    /// `x / sqrt(mean(x^2) + epsilon)`
    fn over_root_mean_square(
        &mut self,
        call: &Call,
        x: &Varying,
        axes: Axes,
        budget: &mut Budget,
    ) -> Option<Varying> {
        let epsilon = call.number("epsilon", 1e-5).ok().filter(Number::is_positive)?;
        let squares = self.apply(Function::Power(2), x, budget)?;
        let means = self.means(&squares, axes, budget)?;
        let padded = self.line(Number::ONE, &means, epsilon, budget)?;
        let roots = self.apply(Function::Root(2), &padded, budget)?;
        self.combine("Div", x, &roots, budget)
    }

    fn rescaled(
        &mut self,
        x: &Varying,
        scale: &Tensor,
        bias: Option<&Tensor>,
        budget: &mut Budget,
    ) -> Option<Varying> {
        let scaled = self.scale_by(x, scale, budget, |factor| Some(Scaling::line(factor, Number::ZERO)))?;
        bias.map_or(Some(scaled.clone()), |bias| self.shifted(&scaled, bias, budget))
    }

    /// On the differences from the largest logit, so that nothing overflows in single precision.
    fn softmax(&mut self, x: &Varying, axes: Axes, budget: &mut Budget) -> Option<Varying> {
        let (fields, shape) = self.groups(x, axes, budget)?;
        let layout = Layout { channels: 1, positions: fields.positions() };
        let layer = Layer { operator: Operator::MaxPool(fields), operands: vec![x.layer], layout };
        let largest = self.push_layer(layer, shape, budget)?;
        let differences = self.combine("Sub", x, &largest, budget)?;
        let exponentials = self.apply(Function::Exp, &differences, budget)?;
        let totals = self.sums(&exponentials, axes, budget)?;
        self.combine("Div", &exponentials, &totals, budget)
    }
}
