//! The box of inputs, as the constraints state it.

use crate::formula::{Formula, Node, Relation, Term, TermMap};
use crate::numbers::{Interval, Number};

/// The ends of each input, by neuron. They are exact, since the layers magnify even one rounding.
#[derive(Clone)]
pub struct Region(Vec<[Number; 2]>);

impl Region {
    /// Also gives the conjuncts that are no bounds on an input. A strict bound counts as a weak one.
    /// `None` unless the box is bounded and has a point.
    pub fn read(formula: &Formula, constraints: &[Term], inputs: &[Term]) -> Option<(Self, Vec<Term>)> {
        let neurons: TermMap<usize> = inputs.iter().copied().zip(0..).collect();
        let (mut ends, mut others) = (vec![[None::<&Number>; 2]; inputs.len()], Vec::new());
        let parts = |term| if let Node::And(parts) = formula.node(term) { &parts[..] } else { &[] };
        for conjunct in
            Formula::postorder(constraints, parts).into_iter().filter(|&term| parts(term).is_empty())
        {
            let Node::Compare(relation, [a, b]) = *formula.node(conjunct) else {
                others.push(conjunct);
                continue;
            };
            let bound = |x: Term, limit: Term| neurons.get(&x).copied().zip(formula.as_constant(limit));
            let (upper, lower) = (bound(a, b), bound(b, a));
            let Some((neuron, limit)) = upper.or(lower) else {
                others.push(conjunct);
                continue;
            };
            let [low, high] = &mut ends[neuron];
            if lower.is_some() || relation == Relation::Equal {
                *low = Some(low.map_or(limit, |low| low.max(limit)));
            }
            if upper.is_some() || relation == Relation::Equal {
                *high = Some(high.map_or(limit, |high| high.min(limit)));
            }
        }
        let closed = |[low, high]: [Option<&Number>; 2]| {
            let ends = [low?.clone(), high?.clone()];
            (ends[0] <= ends[1] && ends.iter().all(|end| end.enclosure().magnitude() < f32::MAX.into()))
                .then_some(ends)
        };
        Some((Self(ends.into_iter().map(closed).collect::<Option<_>>()?), others))
    }

    /// The inputs that are not fixed.
    pub fn varying(&self) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(|&neuron| self.0[neuron][0] != self.0[neuron][1])
    }

    /// Holds the input's range.
    pub fn range(&self, neuron: usize) -> Interval {
        Interval::closed(self.0[neuron][0].enclosure().lo, self.0[neuron][1].enclosure().hi)
    }

    /// A value of the input that is near `value`. It is a single strictly inside its range, if there is one nearby.
    pub fn near(&self, neuron: usize, value: f64) -> Number {
        let ([low, high], range) = (&self.0[neuron], self.range(neuron));
        // A corner that was computed in single precision can lie several ulps outside the range.
        let single = value.clamp(range.lo, range.hi) as f32;
        let tries = [single.into(), single.next_up().into(), single.next_down().into(), range.centre()];
        let mut inside = tries.into_iter().filter_map(Number::from_f64).filter(|own| low < own && own < high);
        inside.next().unwrap_or_else(|| low.clone())
    }

    pub fn centre(&self) -> Vec<Number> {
        (0..self.0.len()).map(|neuron| self.near(neuron, self.range(neuron).centre())).collect()
    }

    /// How far each input can be from this point of the box.
    pub fn deviations(&self, point: &[Number]) -> Vec<Interval> {
        let deviation = |neuron: usize| match &self.0[neuron] {
            [low, high] if low == high => Interval::ZERO,
            _ => self.range(neuron) - point[neuron].enclosure(),
        };
        (0..self.0.len()).map(deviation).collect()
    }

    pub fn halves(&self, neuron: usize) -> [Self; 2] {
        let middle = self.near(neuron, self.range(neuron).centre());
        [1, 0].map(|end| {
            let mut half = self.clone();
            half.0[neuron][end] = middle.clone();
            half
        })
    }
}
