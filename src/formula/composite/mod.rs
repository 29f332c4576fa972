//! A function of one argument that is put together from others, such as `z * sigmoid(z)`.
//!
//! Nothing is known about its shape. It is enclosed by a forward pass of interval slopes (Krawczyk
//! and Neumaier, 1985), and [`Cells`] turns those enclosures into a polygon around its graph.

mod polygon;
#[cfg(test)]
mod tests;

use std::hash::{Hash, Hasher};

pub use polygon::{Cells, Polygon, Vertex};

use super::Function;
use crate::numbers::{Interval, Number};

/// One operation. Its operands are earlier parts, by their position. A Boolean is 0 or 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Argument,
    /// Any number, such as the value of a function outside its domain.
    Unknown,
    Sum(Vec<(Constant, usize)>, Constant),
    Apply(Function, usize),
    Product([usize; 2]),
    Max([usize; 2]),
    /// The second if the first is positive, and the third if not.
    Ite([usize; 3]),
    /// Whether the operand is below the constant. At the constant itself it may have either value.
    Below(usize, Constant),
    /// Whether each Boolean has the value beside it.
    All(Vec<(usize, bool)>),
}

impl Part {
    /// `factor * argument + shift`, where the argument is the first part.
    pub fn linear(factor: &Number, shift: &Number) -> Self {
        Self::Sum(vec![(factor.into(), 0)], shift.into())
    }
}

/// The enclosure of an exact constant. Equal enclosures give equal results, so they compare by that.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Constant(Interval);

impl From<&Number> for Constant {
    fn from(value: &Number) -> Self {
        Self(value.enclosure())
    }
}

impl Eq for Constant {}

impl Hash for Constant {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.0.lo + 0.0).to_bits().swap_bytes().hash(state);
    }
}

/// The last part is the result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Composite(Vec<Part>);

/// Encloses the values on a range, and the difference quotients between any two of its points. A
/// jump has quotients of any size, so a bounded slope also shows that there is no jump and no hole.
#[derive(Clone, Copy, Debug)]
pub struct Enclosure {
    pub value: Interval,
    pub slope: Interval,
}

impl Enclosure {
    fn constant(value: Interval) -> Self {
        Self { value, slope: Interval::ZERO }
    }

    fn rough(value: Interval) -> Self {
        Self { value, slope: Interval::ENTIRE }
    }

    fn boolean(may_be_false: bool, may_be_true: bool) -> Self {
        let value = Interval::closed(f64::from(!may_be_false), f64::from(may_be_true));
        if value.is_point() { Self::constant(value) } else { Self::rough(value) }
    }

    fn may_be(self, truth: bool) -> bool {
        if truth { self.value.hi > 0.0 } else { self.value.lo <= 0.0 }
    }
}

impl Composite {
    /// Gives the new part's position.
    pub fn push(&mut self, part: Part) -> usize {
        self.0.push(part);
        self.0.len() - 1
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    /// `scratch` is any vector, which saves an allocation.
    pub fn enclose(&self, x: Interval, scratch: &mut Vec<Enclosure>) -> Enclosure {
        scratch.clear();
        for part in &self.0 {
            let result = enclose_part(part, x, scratch);
            // An empty enclosure would exclude everything, so it must not come from a rule's edge case.
            let or_all = |range: Interval| if range.is_empty() { Interval::ENTIRE } else { range };
            scratch.push(Enclosure { value: or_all(result.value), slope: or_all(result.slope) });
        }
        *scratch.last().expect("a composite has a part")
    }
}

fn enclose_part(part: &Part, x: Interval, earlier: &[Enclosure]) -> Enclosure {
    let of = |index: usize| earlier[index];
    match *part {
        Part::Argument => Enclosure { value: x, slope: Interval::ONE },
        Part::Unknown => Enclosure::rough(Interval::ENTIRE),
        Part::Sum(ref summands, Constant(constant)) => {
            summands.iter().fold(Enclosure::constant(constant), |sum, &(Constant(weight), index)| Enclosure {
                value: sum.value + weight * of(index).value,
                slope: sum.slope + weight * of(index).slope,
            })
        }
        Part::Apply(function, inner) if function.is_defined_on(of(inner).value) => function.with(|rules| {
            let value = rules.image(of(inner).value);
            let derivative = rules.derivative(of(inner).value, value);
            let derivative = if derivative.is_empty() { Interval::ENTIRE } else { derivative };
            // A step function is constant between its steps, though its derivative rule does not say so.
            if value.is_point() {
                Enclosure::constant(value)
            } else {
                Enclosure { value, slope: derivative * of(inner).slope }
            }
        }),
        Part::Apply(..) => Enclosure::rough(Interval::ENTIRE),
        Part::Product(pair) => {
            let [a, b] = pair.map(of);
            Enclosure { value: a.value * b.value, slope: a.value * b.slope + a.slope * b.value }
        }
        Part::Max(pair) => match pair.map(of) {
            [a, b] | [b, a] if a.value.lo >= b.value.hi => a,
            [a, b] => Enclosure { value: a.value.max(b.value), slope: a.slope.hull(b.slope) },
        },
        Part::Ite(triple) => match triple.map(of) {
            [guard, a, _] if !guard.may_be(false) => a,
            [guard, _, b] if !guard.may_be(true) => b,
            [_, a, b] => Enclosure::rough(a.value.hull(b.value)),
        },
        Part::Below(operand, Constant(limit)) => {
            let excess = of(operand).value - limit;
            Enclosure::boolean(!excess.is_subset(-Interval::POSITIVE), !excess.is_subset(Interval::POSITIVE))
        }
        Part::All(ref wanted) => Enclosure::boolean(
            wanted.iter().any(|&(index, truth)| of(index).may_be(!truth)),
            wanted.iter().all(|&(index, truth)| of(index).may_be(truth)),
        ),
    }
}
