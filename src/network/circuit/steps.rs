//! Discrete choices. Most are made of signs, since a search can pass through those on a smooth stand-in.

use super::{Binary, Circuit, Element};
use crate::formula::Function;
use crate::numbers::Number;

impl Circuit {
    /// 1 if `a` is greater than `b`, and otherwise 0.
    pub fn exceeds(&mut self, a: Element, b: Element) -> Element {
        if a.as_infinity().or(b.as_infinity()).is_some() {
            return self.binary(Binary::Compare(crate::formula::Relation::Less), b, a);
        }
        let excess = self.exactly(|circuit| circuit.subtract(a, b));
        let sign = self.apply(Function::Sign, excess);
        let step = self.apply(Function::Relu, sign);
        self.within(step, 0.0, 1.0)
    }

    /// For each position, and for one past the last: 1 if the first of the largest scores stands there or
    /// later, and otherwise 0.
    fn leader_lies_from(&mut self, scores: &[Element]) -> Vec<Element> {
        let scores = self.logits(scores);
        let mut running_maxima = |scores: Vec<Element>| {
            let mut maxima: Vec<Element> = Vec::new();
            for score in scores {
                let earlier = maxima.last().cloned();
                maxima
                    .push(earlier.map_or(score.clone(), |earlier| self.binary(Binary::Max, earlier, score)));
            }
            maxima
        };
        let before = running_maxima(scores.iter().rev().skip(1).rev().cloned().collect());
        let after = running_maxima(scores.iter().skip(1).rev().cloned().collect());
        let steps = after.into_iter().rev().zip(before).map(|(after, before)| self.exceeds(after, before));
        [Element::ONE].into_iter().chain(steps).chain([Element::ZERO]).collect()
    }

    /// The position of the first of the largest scores.
    pub fn leader(&mut self, scores: &[Element]) -> Element {
        let steps = self.leader_lies_from(scores);
        let position = self.total(steps.into_iter().skip(1));
        self.within(position, 0.0, scores.len() as f64 - 1.0)
    }

    /// 1 for the first of the largest scores, and 0 for the others.
    pub fn mark_leader(&mut self, scores: &[Element]) -> Vec<Element> {
        let steps = self.leader_lies_from(scores);
        steps
            .windows(2)
            .take(scores.len())
            .map(|pair| self.subtract(pair[0].clone(), pair[1].clone()))
            .collect()
    }

    /// 1 if the integer `x` is `value`, and otherwise 0.
    pub fn is_at(&mut self, x: Element, value: i64) -> Element {
        let range = self.range(&x);
        let offset = self.subtract(x, Element::whole(value));
        let misses = match value as f64 {
            value if !range.contains(value) => return Element::ZERO,
            value if range.width() <= 1.0 => {
                if range.lo == value {
                    offset
                } else {
                    self.negate(offset)
                }
            }
            _ => {
                let sign = self.apply(Function::Sign, offset);
                self.apply(Function::Abs, sign)
            }
        };
        let hits = self.subtract(Element::ONE, misses);
        self.within(hits, 0.0, 1.0)
    }

    /// The value of the last piece that starts at or before the integer `x`, or else that of the first.
    /// There is at least one piece, and their starts rise.
    pub fn piecewise(&mut self, x: &Element, pieces: &[(i64, Element)]) -> Element {
        let (low, high) = pieces.split_at(pieces.len() / 2);
        let (range, start) = (self.range(x), high[0].0);
        if low.is_empty() || range.lo >= start as f64 {
            return if low.is_empty() { high[0].1.clone() } else { self.piecewise(x, high) };
        } else if range.hi < start as f64 {
            return self.piecewise(x, low);
        }
        let [low, high] = [low, high].map(|pieces| self.piecewise(x, pieces));
        if low == high {
            return low;
        }
        let is_high = self.subtract(x.clone(), Element::whole(start - 1));
        self.choose(is_high, high, low)
    }

    /// The entry at an integer `index`, where a negative one counts from the end. Past either end, where
    /// a runtime fails, it is the entry at that end. There is at least one entry.
    pub fn select(&mut self, index: &Element, entries: &[Element]) -> Element {
        let (count, range) = (entries.len() as i64, self.range(index));
        let constants: Option<Vec<&Number>> = entries.iter().map(Element::known).collect();
        // A table of classes is mostly 0, 1, 2 and so on, and then a line does as well.
        if let Some(values @ [first, second, ..]) = constants.as_deref()
            && range.lo >= 0.0
            && range.hi < count as f64
            && values.windows(2).all(|pair| pair[1] - pair[0] == *second - *first)
        {
            return self.affine(*second - *first, index.clone(), (*first).clone());
        }
        let pieces: Vec<(i64, Element)> = (-count..count).zip(entries.iter().cycle().cloned()).collect();
        self.piecewise(index, &pieces)
    }
}
