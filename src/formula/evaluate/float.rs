//! Floating point as a number type, for the searches that only propose points. Nothing bounds its rounding.
//!
//! The value of a Boolean is a margin, as in the robustness semantics of temporal logic: it is
//! positive where the Boolean is true, and the larger, the more clearly so.

use super::forward::Arithmetic;
use super::graph::{Connective, Extreme, Signed, Slot};
use crate::formula::{Function, Relation};
use crate::numbers::Number;
use crate::numbers::packet::{Float, Packet};

/// A table whose slots hold packets of floats, with one point in each lane.
pub trait Floats {
    type Packet;

    fn load(&self, slot: Slot) -> Self::Packet;

    /// Estimates the flow `y`. A table that cannot leaves its value as it is.
    fn estimate(&self, y: Slot) -> Self::Packet {
        self.load(y)
    }
}

impl<T: Float, const N: usize, F: Floats<Packet = Packet<T, N>>> Arithmetic for F {
    type Value = Packet<T, N>;

    #[inline(always)]
    fn input(&self, slot: Slot) -> Self::Value {
        self.load(slot)
    }

    #[inline(always)]
    fn constant(&self, value: &Number) -> Self::Value {
        Packet::splat(T::narrow(value.nearest()))
    }

    #[inline(always)]
    fn copy(&self, x: Slot) -> Self::Value {
        self.load(x)
    }

    #[inline(always)]
    fn apply(&self, function: Function, x: Slot) -> Self::Value {
        activate(function, self.load(x))
    }

    #[inline(always)]
    fn product(&self, [a, b]: [Slot; 2]) -> Self::Value {
        self.load(a) * self.load(b)
    }

    #[inline(always)]
    fn quotient(&self, [a, b]: [Slot; 2]) -> Self::Value {
        self.load(a) / self.load(b)
    }

    #[inline(always)]
    fn extreme(&self, extreme: Extreme, [a, b]: [Slot; 2]) -> Self::Value {
        match extreme {
            Extreme::Min => self.load(a).min(self.load(b)),
            Extreme::Max => self.load(a).max(self.load(b)),
        }
    }

    #[inline(always)]
    fn ite(&self, [condition, a, b]: [Slot; 3]) -> Self::Value {
        self.load(condition).select(self.load(a), self.load(b))
    }

    #[inline(always)]
    fn compare(&self, relation: Relation, [a, b]: [Slot; 2]) -> Self::Value {
        let room = self.load(b) - self.load(a);
        let room = if relation == Relation::Equal { room.min(-room) } else { room };
        room.map(|room| margin(room, relation == Relation::Less))
    }

    #[inline(always)]
    fn connect(&self, connective: Connective, operands: &[Signed]) -> Self::Value {
        // A disjunction is the negated conjunction of the negated operands.
        let is_and = connective == Connective::And;
        let mut least = Packet::splat(T::MAX);
        for &(slot, sign) in operands {
            least = least.min(if sign == is_and { self.load(slot) } else { -self.load(slot) });
        }
        if is_and { least } else { -least }
    }

    #[inline(always)]
    fn iff(&self, [a, b]: [Slot; 2]) -> Self::Value {
        let (a, b) = (self.load(a), self.load(b));
        a.min(b).max(-a.max(b))
    }

    #[cold]
    fn flow(&self, y: Slot) -> Self::Value {
        self.estimate(y)
    }
}

/// The margin of `room > 0`, or of `room >= 0` if not `strict`. It is never zero, and NaN counts as far
/// from true.
#[inline(always)]
#[expect(clippy::double_comparisons, reason = "`!=` would also hold for NaN")]
pub fn margin<T: Float>(room: T, strict: bool) -> T {
    if room > T::ZERO || room < T::ZERO {
        room
    } else if room == T::ZERO {
        if strict { -T::MIN_POSITIVE } else { T::MIN_POSITIVE }
    } else {
        -T::MAX
    }
}

#[inline(always)]
pub fn activate<T: Float, const N: usize>(function: Function, x: Packet<T, N>) -> Packet<T, N> {
    let (one, is_lone_double) = (Packet::splat(T::ONE), N == 1 && size_of::<T>() == size_of::<f64>());
    match function {
        Function::Relu => x.max(Packet::ZERO),
        // A lone double is about to be polished, so it keeps the library's accuracy. Elsewhere the
        // vectorised sigmoid is worth its cancellation near zero.
        Function::Sigmoid if !is_lone_double => x.sigmoid(),
        Function::Tanh if !is_lone_double => (x + x).sigmoid() * (one + one) - one,
        _ => function.with(|rules| x.map(|x| T::narrow(rules.value(x.into())))),
    }
}

/// The derivative of `y = function(x)`.
#[inline(always)]
pub fn derivative<T: Float, const N: usize>(
    function: Function,
    x: Packet<T, N>,
    y: Packet<T, N>,
) -> Packet<T, N> {
    let one = Packet::splat(T::ONE);
    match function {
        Function::Relu => x.indicator(),
        Function::Sigmoid => y * (one - y),
        Function::Tanh => one - y * y,
        _ => function.with(|rules| x.zip(y, |x, y| T::narrow(rules.slope(x.into(), y.into())))),
    }
}
