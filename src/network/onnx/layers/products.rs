//! Products and quotients of two tensors that both vary, and the functions that are built with them.

use super::{Builder, Varying, layout_of};
use crate::formula::Function;
use crate::formula::tensor::{Layer, Layout, Operator, Product, Scaling};
use crate::network::budget::{Budget, NEURON};
use crate::network::onnx::call::Call;
use crate::network::tensor::{Tensor, broadcast, broadcast_strides, count, strided};
use crate::numbers::Number;

/// More copies of a neuron are made in two stages. The extra layer then has under an eighth of the neurons.
const MAX_COPIES_AT_ONCE: usize = 64;

impl Builder {
    /// Broadcasts two tensors to one shape and one layout.
    fn aligned(&mut self, both: [&Varying; 2], budget: &mut Budget) -> Option<[Varying; 2]> {
        let shape = broadcast(&both[0].shape, &both[1].shape).ok()?;
        let size = count(&shape).ok()?;
        let layouts = both.map(|x| self.layout(x));
        let layout = layouts.into_iter().find(|own| own.size() == size).unwrap_or(layout_of(&shape));
        let [a, b] = [0, 1].map(|side| {
            let (x, before) = (both[side], layouts[side]);
            if before.size() == size {
                return self.arranged(&Varying { shape: shape.clone(), ..*x }, layout, budget);
            }
            budget.afford(NEURON * size).ok()?;
            let offsets = strided(&shape, &broadcast_strides(&x.shape, shape.len()));
            let sources = (0..size).map(|at| before.neuron(offsets[layout.offset(at)]));
            Some(Varying {
                shape: shape.clone(),
                layer: self.repeated(x, sources.collect(), layout, budget)?,
            })
        });
        Some([a?, b?])
    }

    /// A layer that copies each neuron of `x` equally often. A backward pass adds up the coefficients of those copies,
    /// and to keep that sum short, many copies are made in two stages.
    fn repeated(
        &mut self,
        x: &Varying,
        mut sources: Vec<usize>,
        layout: Layout,
        budget: &mut Budget,
    ) -> Option<usize> {
        let (count, mut operand) = (self.layout(x).size(), x.layer);
        let mut gather = |operand: usize, sources: Vec<usize>, layout: Layout| {
            let operator = Operator::Gather(sources.into_iter().map(|at| Some(at as u32)).collect());
            let layer = Layer { operator, operands: vec![operand], layout };
            Some(self.push_layer(layer, vec![layout.size()], budget)?.layer)
        };
        if sources.len() > MAX_COPIES_AT_ONCE * count {
            let (copies, mut uses) = ((sources.len() / count).isqrt(), vec![0; count]);
            operand =
                gather(operand, (0..copies).flat_map(|_| 0..count).collect(), Layout::flat(copies * count))?;
            for source in &mut sources {
                uses[*source] += 1;
                *source += uses[*source] % copies * count;
            }
        }
        gather(operand, sources, layout)
    }

    /// The ONNX operator of this name, element by element.
    pub(super) fn combine(
        &mut self,
        name: &str,
        a: &Varying,
        b: &Varying,
        budget: &mut Budget,
    ) -> Option<Varying> {
        let product = Operator::Multiply(Product::BY_ELEMENT);
        let (operator, b) = match name {
            "Add" | "Sum" => (Operator::Add, b.clone()),
            "Sub" => (Operator::Add, self.line(Number::MINUS_ONE, b, Number::ZERO, budget)?),
            "Mul" => (product, b.clone()),
            "Div" => (product, self.apply(Function::Reciprocal, b, budget)?),
            _ => return None,
        };
        let [a, b] = self.aligned([a, &b], budget)?;
        self.push_layer(
            Layer { operator, operands: vec![a.layer, b.layer], layout: self.layout(&a) },
            a.shape,
            budget,
        )
    }

    /// A dividend of zero would hide that a quotient is unspecified.
    pub(super) fn divide_constant(
        &mut self,
        dividend: &Tensor,
        divisor: &Varying,
        budget: &mut Budget,
    ) -> Option<Varying> {
        let reciprocal = self.apply(Function::Reciprocal, divisor, budget)?;
        self.scale_by(&reciprocal, dividend, budget, |own| {
            (!own.is_zero()).then(|| Scaling::line(own, Number::ZERO))
        })
    }

    /// Of two stacks with as many matrices.
    pub(super) fn matrix_product(
        &mut self,
        a: &Varying,
        b: &Varying,
        budget: &mut Budget,
    ) -> Option<Varying> {
        let ((stack, &[rows, length]), (other, &[height, columns])) =
            (a.shape.split_last_chunk()?, b.shape.split_last_chunk()?);
        (stack == other && length == height).then_some(())?;
        let shape = [stack, &[rows, columns]].concat();
        let layout = Layout::flat(count(&shape).ok()?);
        budget.afford(layout.size().checked_mul(length)?).ok()?;
        let [a, b] = [a, b].map(|x| self.arranged(x, Layout::flat(self.layout(x).size()), budget));
        let operator = Operator::Multiply(Product { rows, length, columns });
        self.push_layer(Layer { operator, operands: vec![a?.layer, b?.layer], layout }, shape, budget)
    }

    pub(super) fn function(&mut self, call: &Call, x: &Varying, budget: &mut Budget) -> Option<Varying> {
        let [sixth, half] =
            [6, 2].map(|divisor| Number::ONE.checked_div(&divisor.into()).expect("it is not zero"));
        let gate = match &*call.node.op_type {
            "Erf" => return self.apply(Function::Erf, x, budget),
            "Exp" => return self.apply(Function::Exp, x, budget),
            "Reciprocal" => return self.apply(Function::Reciprocal, x, budget),
            "Sqrt" => return self.apply(Function::Root(2), x, budget),
            "Pow" => {
                let exponent =
                    call.optional(1).filter(|own| own.size() == 1 && own.rank() <= x.shape.len())?;
                let degree = (2..=3).find(|&degree| exponent.get(0).known() == Some(&degree.into()))?;
                return self.apply(Function::Power(i32::unsigned_abs(degree)), x, budget);
            }
            "HardSigmoid" => {
                return self.hard_sigmoid(
                    call.number("alpha", 0.2).ok()?,
                    x,
                    call.number("beta", 0.5).ok()?,
                    budget,
                );
            }
            "HardSwish" => self.hard_sigmoid(sixth, x, half, budget)?,
            "Swish" => {
                let scaled = self.line(call.number("alpha", 1.0).ok()?, x, Number::ZERO, budget)?;
                self.apply(Function::Sigmoid, &scaled, budget)?
            }
            "Gelu" if call.text("approximate", "none") == "none" => {
                let over_root_two =
                    Scaling { variance: 2.into(), ..Scaling::line(Number::ONE, Number::ZERO) };
                let scaled = self.scale(x, vec![over_root_two], budget)?;
                let curve = self.apply(Function::Erf, &scaled, budget)?;
                self.line(half.clone(), &curve, half, budget)?
            }
            _ => return None,
        };
        self.combine("Mul", x, &gate, budget)
    }

    fn hard_sigmoid(
        &mut self,
        slope: Number,
        x: &Varying,
        shift: Number,
        budget: &mut Budget,
    ) -> Option<Varying> {
        let line = self.line(slope, x, shift, budget)?;
        let rectified = self.apply(Function::Relu, &line, budget)?;
        self.limit(&rectified, Number::MINUS_ONE, &Number::ONE, budget)
    }
}
