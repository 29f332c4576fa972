//! Reverse-mode differentiation, generic in what a slope is: a derivative at some points, an
//! enclosure of the derivatives on a box, or a secant between two points as in DeepSHAP.

use std::ops::{Mul, Neg};

use super::graph::{Extreme, Op, Slot, Step};
use crate::formula::Function;

/// The local slopes of the operations, after a forward pass.
pub trait Slopes {
    type Slope: Copy + Mul<Output = Self::Slope> + Neg<Output = Self::Slope>;

    fn one(&self) -> Self::Slope;

    /// The slope of a product in one factor, where `x` is the other.
    fn factor(&self, x: Slot) -> Self::Slope;

    /// 1 / x as a factor, and its slope in x.
    fn reciprocal(&self, x: Slot) -> [Self::Slope; 2];

    /// The slope of `y = function(x)`.
    fn function(&self, function: Function, x: Slot, y: Slot) -> Self::Slope;

    /// The slopes of `y` in its two operands.
    fn extreme(&self, extreme: Extreme, operands: [Slot; 2], y: Slot) -> [Self::Slope; 2];

    /// The slopes in the two branches.
    fn branches(&self, ite: [Slot; 3]) -> [Self::Slope; 2];

    /// Only a secant sees a jump: the slope of an `ite` in its condition, taken as 0 or 1.
    #[inline(always)]
    fn jump(&self, _ite: [Slot; 3]) -> Option<Self::Slope> {
        None
    }

    /// Likewise, the slope of a comparison `y` in its left side.
    #[inline(always)]
    fn switch(&self, _sides: [Slot; 2], _y: Slot) -> Option<Self::Slope> {
        None
    }

    /// The operands of the flow `y`, each with its slope, where those are known.
    fn flow(&self, _y: Slot) -> Vec<(Slot, Self::Slope)> {
        Vec::new()
    }
}

/// The slopes of one objective in each slot, which a reverse pass accumulates.
pub trait Adjoints: Slopes {
    /// `None` if the objective does not depend on the step's result.
    fn adjoint(&mut self, step: Step) -> Option<Self::Slope>;

    /// Adds `adjoint * slope` to the adjoint of `x`.
    fn accumulate(&mut self, x: Slot, adjoint: Self::Slope, slope: Self::Slope);

    /// Passes the adjoints of a block's results on to its operands.
    fn transposed_block(&mut self, number: usize);

    /// As for [`Table`](super::Table).
    #[inline(always)]
    fn columns(&self) -> usize {
        1
    }

    #[inline(always)]
    fn select_column(&mut self, _: usize) {}
}

/// Carries the adjoints that are set back through `steps`, to the inputs.
#[inline(always)]
pub fn reverse<A: Adjoints>(steps: &[Step], adjoints: &mut A) {
    for &step in steps.iter().rev() {
        if let Op::Block(number) = step.op {
            adjoints.transposed_block(number as usize);
            continue;
        }
        for column in 0..adjoints.columns() {
            adjoints.select_column(column);
            if let Some(adjoint) = adjoints.adjoint(step) {
                partials(
                    step,
                    adjoints,
                    #[inline(always)]
                    |adjoints, x, slope| adjoints.accumulate(x, adjoint, slope),
                );
            }
        }
    }
}

/// Gives `visit` each operand of a step with one result, and the result's slope in it.
#[inline(always)]
pub fn partials<S: Slopes>(
    Step { result, op }: Step,
    slopes: &mut S,
    mut visit: impl FnMut(&mut S, Slot, S::Slope),
) {
    let ([a, b], [in_a, in_b]) = match op {
        Op::Input | Op::Constant(_) | Op::Block(_) | Op::Connect(..) | Op::Iff(_) => return,
        Op::Flow => return slopes.flow(result).into_iter().for_each(|(x, slope)| visit(slopes, x, slope)),
        Op::Copy(x) => {
            let one = slopes.one();
            return visit(slopes, x, one);
        }
        Op::Apply(function, x) => {
            let slope = slopes.function(function, x, result);
            return visit(slopes, x, slope);
        }
        Op::Product([a, b]) => ([a, b], [slopes.factor(b), slopes.factor(a)]),
        Op::Quotient([a, b]) => {
            let [reciprocal, slope] = slopes.reciprocal(b);
            ([a, b], [reciprocal, slopes.factor(a) * slope])
        }
        Op::Extreme(extreme, pair) => (pair, slopes.extreme(extreme, pair, result)),
        Op::Ite(ite @ [condition, a, b]) => {
            if let Some(jump) = slopes.jump(ite) {
                visit(slopes, condition, jump);
            }
            ([a, b], slopes.branches(ite))
        }
        Op::Compare(_, sides) => match slopes.switch(sides, result) {
            Some(slope) => (sides, [slope, -slope]),
            None => return,
        },
    };
    visit(slopes, a, in_a);
    visit(slopes, b, in_b);
}
