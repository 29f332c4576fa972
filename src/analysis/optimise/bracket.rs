//! The bounds on an optimum, and the thresholds at which to bisect them.

use crate::numbers::Interval;

/// The width at which the bounds are good enough, unless doubles are too coarse for it.
const TOLERANCE: f64 = 5e-7;
const RELATIVE_TOLERANCE: f64 = 16.0 * f64::EPSILON;

/// From here on doubles skip integers, and a cost with no lower bound is taken to have none.
const FAR: f64 = (1u64 << 53) as f64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Undecided {
    Slow,
    Stuck,
}

/// What is known about the least cost, and where to ask next.
#[derive(Debug)]
pub struct Bracket {
    pub lower: f64,
    pub upper: f64,
    whole: bool,
    /// Thresholds without an answer. They gather around the optimum, where both answers are hard.
    pub undecided: Vec<(f64, Undecided)>,
}

impl Bracket {
    pub fn new(whole: bool) -> Self {
        Self { lower: f64::NEG_INFINITY, upper: f64::INFINITY, whole, undecided: Vec::new() }
    }

    /// Notes that some solution has a cost in `range`.
    pub fn reach(&mut self, range: Interval) {
        self.upper = self.upper.min(if self.whole { range.integers().hi } else { range.hi });
    }

    fn tolerance(&self) -> f64 {
        let size = self.lower.abs().min(self.upper.abs()).min(f64::MAX);
        TOLERANCE.max(if self.whole && size < FAR { 0.0 } else { RELATIVE_TOLERANCE * size })
    }

    pub fn is_closed(&self) -> bool {
        self.upper - self.lower <= self.tolerance()
    }

    /// A threshold in the wider of the gaps below and above the undecided ones.
    pub fn next_threshold(&mut self) -> Option<f64> {
        self.undecided.retain(|&(threshold, _)| self.lower < threshold && threshold <= self.upper);
        let thresholds = || self.undecided.iter().map(|&(threshold, _)| threshold);
        // "Below the upper bound" is the question that settles a whole cost.
        let top = if self.whole { self.upper + 1.0 } else { self.upper };
        let Some((first, last)) = thresholds().reduce(f64::min).zip(thresholds().reduce(f64::max)) else {
            return self.between(self.lower, top);
        };
        let least_gap = self.tolerance().max(last - first) / 4.0;
        let mut gaps = [(self.lower, first), (last, top)];
        gaps.sort_by(|a, b| (b.1 - b.0).total_cmp(&(a.1 - a.0)));
        gaps.into_iter().filter(|(lo, hi)| hi - lo >= least_gap).find_map(|(lo, hi)| self.between(lo, hi))
    }

    /// A round number strictly inside the gap: near its middle, or ever further towards an infinite end.
    fn between(&self, lo: f64, hi: f64) -> Option<f64> {
        let beyond = |end: f64| (end + 1.0 + end.abs() * end.abs().sqrt().max(1.0)).ceil().min(f64::MAX);
        let point = match (lo.is_finite(), hi.is_finite()) {
            (false, false) => 0.0,
            (true, false) => beyond(lo),
            (false, true) => -beyond(-hi),
            (true, true) => {
                let grid = (hi / 4.0 - lo / 4.0).log2().floor().exp2().max(f64::from(self.whole));
                (lo.midpoint(hi) / grid).round() * grid
            }
        };
        (lo < point && point < hi).then_some(point)
    }

    /// Returns whether more time could help.
    pub fn forget_slow_steps(&mut self) -> bool {
        let count = self.undecided.len();
        self.undecided.retain(|&(_, why)| why == Undecided::Stuck);
        self.undecided.len() < count && (self.lower.is_finite() || self.upper > -FAR)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Bisects against an oracle that gives up within `murk` of the `least` cost.
    fn bisect(whole: bool, least: f64, murk: f64) -> Bracket {
        let mut bracket = Bracket::new(whole);
        for _ in 0..1000 {
            let Some(threshold) = bracket.next_threshold().filter(|_| !bracket.is_closed()) else {
                assert!(bracket.lower <= least && least <= bracket.upper, "{bracket:?}");
                return bracket;
            };
            if (threshold - least).abs() < murk {
                bracket.undecided.push((threshold, Undecided::Stuck));
            } else if least < threshold {
                bracket.reach(Interval::open(f64::NEG_INFINITY, threshold));
            } else {
                bracket.lower = threshold;
            }
        }
        panic!("no end at {bracket:?}");
    }

    #[test]
    fn bounds_close_at_any_scale() {
        for least in [0.0, 0.1, -0.3, 12345.678, -1e12, 3e200, -1e308] {
            assert!(bisect(false, least, 0.0).is_closed(), "{least}");
        }
    }

    #[test]
    fn whole_bounds_meet() {
        for least in [0.0, 1.0, -7.0, 1e15 + 1.0] {
            let bracket = bisect(true, least, 0.0);
            assert_eq!((bracket.lower, bracket.upper), (least, least));
        }
    }

    #[test]
    fn undecided_thresholds_are_approached_from_both_sides() {
        assert!(bisect(false, 0.0, 1e-9).is_closed());
        let bracket = bisect(false, 0.3, 0.01);
        assert!(!bracket.is_closed() && bracket.upper - bracket.lower < 0.04, "{bracket:?}");
    }

    #[test]
    fn an_unbounded_cost_ends_at_the_last_double() {
        assert_eq!(bisect(false, f64::NEG_INFINITY, 0.0).upper, f64::MIN);
    }
}
