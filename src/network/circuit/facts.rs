//! What operators know about their results, and tell later ones, which can then take a shorter way.

use rustc_hash::FxHashMap;

use super::{Circuit, Element, Gate, Wire};
use crate::numbers::{Interval, Number};

#[derive(Clone, Debug, Default)]
pub struct Facts {
    ranges: FxHashMap<Wire, Interval>,
    /// For each result of a softmax or the like: the first result of its group, and its logit.
    logits: FxHashMap<Wire, (Wire, Element)>,
    /// The results of each such group, under its first.
    groups: FxHashMap<Wire, Vec<Element>>,
    shifts: FxHashMap<Wire, (Wire, i64)>,
}

impl Circuit {
    /// Notes that `x` lies from `low` to `high`, and passes it on.
    pub fn within(&mut self, x: Element, low: f64, high: f64) -> Element {
        if let Element::Wire(wire) = x {
            self.facts.ranges.insert(wire, Interval::closed(low, high));
        }
        x
    }

    /// Encloses `x`, by what has been noted of it or of its summands.
    pub fn range(&mut self, x: &Element) -> Interval {
        let &Element::Wire(wire) = x else { return x.known().map_or(Interval::ENTIRE, Number::enclosure) };
        let noted = |wire: &Wire| match self.gates.get(wire.0) {
            Some(Gate::Constant(value)) => Some(value.enclosure()),
            _ => self.facts.ranges.get(wire).copied(),
        };
        let range = noted(&wire).or_else(|| {
            let Gate::Row(list, weights, constant) = self.gates.get(wire.0)? else { return None };
            let mut summands = self.lists[list.0].iter().zip(weights.iter());
            summands
                .try_fold(constant.enclosure(), |sum, (x, weight)| Some(sum + weight.enclosure() * noted(x)?))
        });
        range.map_or(Interval::ENTIRE, |range| *self.facts.ranges.entry(wire).or_insert(range))
    }

    /// Notes that the `results` are in the same order of size as their `logits`.
    pub fn note_logits(&mut self, results: &[Element], logits: &[Element]) {
        let mut first = None;
        for (result, logit) in results.iter().zip(logits) {
            if let &Element::Wire(wire) = result {
                self.facts.logits.insert(wire, (*first.get_or_insert(wire), logit.clone()));
            }
        }
        self.facts.groups.extend(first.map(|first| (first, results.into())));
    }

    /// Elements in the same order of size as these, and as close to linear as is known.
    pub fn logits(&self, elements: &[Element]) -> Vec<Element> {
        let fact = |x: &Element| if let Element::Wire(wire) = x { self.facts.logits.get(wire) } else { None };
        // Rounding can reorder the small results, so it leaves only the leader of a whole group.
        let is_known = |group: &Wire| self.rounding.runtime.is_none() || self.facts.groups[group] == elements;
        match elements.iter().map(fact).collect::<Option<Vec<_>>>() {
            Some(facts)
                if facts.iter().all(|(group, _)| *group == facts[0].0)
                    && facts.first().is_none_or(|(group, _)| is_known(group)) =>
            {
                facts.into_iter().map(|(_, logit)| logit.clone()).collect()
            }
            _ => elements.into(),
        }
    }

    /// Notes that the integer `result` is `x + shift`, or would be but for an overflow of 64 bits.
    pub fn note_shift(&mut self, result: &Element, x: &Element, shift: &Number) {
        if let (&Element::Wire(result), &Element::Wire(x)) = (result, x)
            && shift.nearest().abs() < 1e9
        {
            let (base, earlier) = self.as_shifted(x);
            self.facts.shifts.insert(result, (base, earlier + shift.nearest() as i64));
        }
    }

    /// An integer as another one plus a constant, if it has been noted to be a shift of one.
    pub fn as_shifted(&self, x: Wire) -> (Wire, i64) {
        self.facts.shifts.get(&x).copied().unwrap_or((x, 0))
    }

    pub fn is_shifted(&self, x: &Element) -> bool {
        matches!(x, Element::Wire(wire) if self.facts.shifts.contains_key(wire))
    }
}
