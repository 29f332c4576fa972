//! Operators that work neuron by neuron.

use super::{Builder, Varying};
use crate::formula::Function;
use crate::formula::tensor::{Layer, Operator, Scaling};
use crate::network::budget::{Budget, GATE};
use crate::network::onnx::call::Call;
use crate::network::tensor::{Tensor, broadcast, broadcast_strides, strided};
use crate::numbers::Number;

impl Builder {
    /// A layer with the shape and the layout of `x`.
    fn beside(&mut self, x: &Varying, operator: Operator, budget: &mut Budget) -> Option<Varying> {
        self.push_layer(
            Layer { operator, operands: vec![x.layer], layout: self.layout(x) },
            x.shape.clone(),
            budget,
        )
    }

    pub(super) fn scale(
        &mut self,
        x: &Varying,
        scalings: Vec<Scaling>,
        budget: &mut Budget,
    ) -> Option<Varying> {
        budget.afford(GATE * scalings.len()).ok()?;
        self.beside(x, Operator::Scale(scalings), budget)
    }

    pub(super) fn line(
        &mut self,
        factor: Number,
        x: &Varying,
        shift: Number,
        budget: &mut Budget,
    ) -> Option<Varying> {
        if factor == Number::ONE && shift.is_zero() {
            return Some(x.clone());
        }
        self.scale(x, vec![Scaling::line(factor, shift)], budget)
    }

    /// Scales each neuron as `scaling` says for the offset that it has in a tensor of this shape, which is broadcast.
    fn scale_at(
        &mut self,
        x: &Varying,
        shape: &[usize],
        budget: &mut Budget,
        scaling: impl Fn(usize) -> Option<Scaling>,
    ) -> Option<Varying> {
        let (layout, result) = (self.layout(x), broadcast(&x.shape, shape).ok()?);
        let long_axes = |shape: &[usize]| Vec::from_iter(shape.iter().copied().filter(|&extent| extent != 1));
        (long_axes(&result) == long_axes(&x.shape)).then_some(())?;
        let offsets = strided(&result, &broadcast_strides(shape, result.len()));
        let offsets: Vec<usize> = (0..layout.size()).map(|neuron| offsets[layout.offset(neuron)]).collect();
        let repeats = |&period: &usize| offsets.chunks(period).all(|chunk| chunk == &offsets[..period]);
        let period = [1, result.last().copied().unwrap_or(1), layout.channels]
            .into_iter()
            .find(repeats)
            .unwrap_or(offsets.len());
        let scalings = offsets[..period].iter().copied().map(scaling).collect::<Option<_>>()?;
        self.scale(&Varying { shape: result, ..*x }, scalings, budget)
    }

    pub(super) fn scale_by(
        &mut self,
        x: &Varying,
        constants: &Tensor,
        budget: &mut Budget,
        scaling: impl Fn(Number) -> Option<Scaling>,
    ) -> Option<Varying> {
        self.scale_at(x, &constants.shape, budget, |offset| scaling(constants.get(offset).known()?.clone()))
    }

    pub(super) fn shifted(
        &mut self,
        x: &Varying,
        constants: &Tensor,
        budget: &mut Budget,
    ) -> Option<Varying> {
        self.scale_by(x, constants, budget, |shift| Some(Scaling::line(Number::ONE, shift)))
    }

    pub(super) fn apply(&mut self, function: Function, x: &Varying, budget: &mut Budget) -> Option<Varying> {
        self.beside(x, Operator::Apply(function), budget)
    }

    pub(super) fn binary(
        &mut self,
        call: &Call,
        operands: [Option<&Varying>; 2],
        budget: &mut Budget,
    ) -> Option<Varying> {
        let name = &*call.node.op_type;
        let (x, is_first) = match (name, operands) {
            ("Add" | "Sum" | "Sub", [Some(a), Some(b)]) if a.shape == b.shape => {
                return self.combine(name, a, b, budget);
            }
            (_, [Some(x), None]) => (x, true),
            (_, [None, Some(x)]) => (x, false),
            _ => return None,
        };
        self.scale_by(x, call.optional(usize::from(is_first))?, budget, |value| {
            Some(match (name, is_first) {
                ("Add" | "Sum", _) => Scaling::line(Number::ONE, value),
                ("Sub", true) => Scaling::line(Number::ONE, -&value),
                ("Sub", false) => Scaling::line(Number::MINUS_ONE, value),
                ("Mul", _) => Scaling::line(value, Number::ZERO),
                ("Div", true) => Scaling::line(Number::ONE.checked_div(&value)?, Number::ZERO),
                _ => return None,
            })
        })
    }

    pub(super) fn pointwise(&mut self, call: &Call, x: &Varying, budget: &mut Budget) -> Option<Varying> {
        match &*call.node.op_type {
            "Relu" => self.apply(Function::Relu, x, budget),
            "Sigmoid" => self.apply(Function::Sigmoid, x, budget),
            "Tanh" => self.apply(Function::Tanh, x, budget),
            "Neg" => self.line(Number::MINUS_ONE, x, Number::ZERO, budget),
            "BatchNormalization" => self.normalise(call, x, budget),
            "LeakyRelu" => {
                let slope = call.number("alpha", 0.01).ok()?;
                let rectified = self.apply(Function::Relu, x, budget)?;
                let rest = self.line(&Number::ONE - &slope, &rectified, Number::ZERO, budget)?;
                let line = self.line(slope, x, Number::ZERO, budget)?;
                self.combine("Add", &line, &rest, budget)
            }
            "Clip" => {
                let limits = [
                    (Number::ONE, call.scalar("min", 1).ok()?),
                    (Number::MINUS_ONE, call.scalar("max", 2).ok()?),
                ];
                limits.into_iter().try_fold(x.clone(), |x, (sign, limit)| match limit {
                    Some(limit) => self.limit(&x, sign, limit.known()?, budget),
                    None => Some(x),
                })
            }
            _ => None,
        }
    }

    /// `limit + sign * relu(sign * (x - limit))`, which is the maximum of the two for a positive sign.
    pub(super) fn limit(
        &mut self,
        x: &Varying,
        sign: Number,
        limit: &Number,
        budget: &mut Budget,
    ) -> Option<Varying> {
        let excess = self.line(sign.clone(), x, -&(&sign * limit), budget)?;
        let rectified = self.apply(Function::Relu, &excess, budget)?;
        self.line(sign, &rectified, limit.clone(), budget)
    }

    fn normalise(&mut self, call: &Call, x: &Varying, budget: &mut Budget) -> Option<Varying> {
        (!call.flag("training_mode", false) && call.flag("spatial", true) && x.shape.len() > 1)
            .then_some(())?;
        let shape: Vec<usize> =
            (1..x.shape.len()).map(|axis| if axis == 1 { x.shape[1] } else { 1 }).collect();
        let parameter = |index: usize| call.optional(index)?.reshape(shape.clone()).ok();
        let parameters = [parameter(1)?, parameter(2)?, parameter(3)?, parameter(4)?];
        let epsilon = call.number("epsilon", 1e-5).ok()?;
        self.scale_at(x, &shape, budget, |channel| {
            let [factor, shift, mean, variance] =
                parameters.each_ref().map(|own| own.get(channel).known().cloned());
            let variance = Some(&variance? + &epsilon).filter(Number::is_positive)?;
            Some(Scaling { mean: mean?, factor: factor?, variance, shift: shift? })
        })
    }
}
