//! The bounds on an optimum, and the thresholds at which to bisect them.

use crate::numbers::Interval;

/// The width at which the bounds are good enough, unless doubles are too coarse for it.
const TOLERANCE: f64 = 5e-7;
const RELATIVE_TOLERANCE: f64 = 16.0 * f64::EPSILON;

/// Beyond this magnitude doubles skip integers. A cost that falls so far without a proved lower bound
/// is taken to be unbounded, and gets no more time.
const FAR: f64 = (1u64 << 53) as f64;

/// Why a threshold has no answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Undecided {
    /// The step ran out of time, so more time could help.
    TimedOut,
    /// The solver gave up.
    GaveUp,
}

/// What is known about the least cost, and where to ask next.
#[derive(Debug)]
pub struct CostBounds {
    pub lower: f64,
    pub upper: f64,
    is_integer: bool,
    /// Thresholds without an answer. They gather around the optimum, where both answers are hard.
    pub undecided: Vec<(f64, Undecided)>,
}

impl CostBounds {
    pub fn new(is_integer: bool) -> Self {
        Self { lower: f64::NEG_INFINITY, upper: f64::INFINITY, is_integer, undecided: Vec::new() }
    }

    /// Notes that some solution has a cost in `range`.
    pub fn note_solution(&mut self, range: Interval) {
        self.upper = self.upper.min(if self.is_integer { range.integers().hi } else { range.hi });
    }

    fn tolerance(&self) -> f64 {
        let size = self.lower.abs().min(self.upper.abs()).min(f64::MAX);
        TOLERANCE.max(if self.is_integer && size < FAR { 0.0 } else { RELATIVE_TOLERANCE * size })
    }

    pub fn is_closed(&self) -> bool {
        self.upper - self.lower <= self.tolerance()
    }

    pub fn seems_unbounded(&self) -> bool {
        !self.lower.is_finite() && self.upper <= -FAR
    }

    /// A threshold in the wider of the gaps below and above the undecided ones.
    pub fn next_threshold(&mut self) -> Option<f64> {
        self.undecided.retain(|&(threshold, _)| self.lower < threshold && threshold <= self.upper);
        let thresholds = || self.undecided.iter().map(|&(threshold, _)| threshold);
        // A threshold asks for a cost strictly below it. For an integer cost, the upper bound itself is
        // the threshold that closes the bounds, so the gap has to reach beyond it.
        let top = if self.is_integer { self.upper + 1.0 } else { self.upper };
        let Some((first, last)) = thresholds().reduce(f64::min).zip(thresholds().reduce(f64::max)) else {
            return self.between(self.lower, top);
        };
        let least_gap = self.tolerance().max(last - first) / 4.0;
        let mut gaps = [(self.lower, first), (last, top)];
        gaps.sort_by(|a, b| (b.1 - b.0).total_cmp(&(a.1 - a.0)));
        gaps.into_iter().filter(|(lo, hi)| hi - lo >= least_gap).find_map(|(lo, hi)| self.between(lo, hi))
    }

    /// A number with few bits strictly inside the gap. It lies near the middle, or if one end is infinite,
    /// beyond the other by a step that grows with that end.
    fn between(&self, lo: f64, hi: f64) -> Option<f64> {
        let beyond = |end: f64| (end + 1.0 + end.abs() * end.abs().sqrt().max(1.0)).ceil().min(f64::MAX);
        let point = match (lo.is_finite(), hi.is_finite()) {
            (false, false) => 0.0,
            (true, false) => beyond(lo),
            (false, true) => -beyond(-hi),
            (true, true) => {
                let grid = (hi / 4.0 - lo / 4.0).log2().floor().exp2().max(f64::from(self.is_integer));
                (lo.midpoint(hi) / grid).round() * grid
            }
        };
        (lo < point && point < hi).then_some(point)
    }

    /// Lets the thresholds that timed out be tried again. Returns whether that is worth it.
    pub fn forget_timeouts(&mut self) -> bool {
        let count = self.undecided.len();
        self.undecided.retain(|&(_, why)| why == Undecided::GaveUp);
        self.undecided.len() < count && !self.seems_unbounded()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Bisects against an oracle that gives up within `hard_distance` of the `least` cost.
    fn bisect(is_integer: bool, least: f64, hard_distance: f64) -> CostBounds {
        let mut bounds = CostBounds::new(is_integer);
        for _ in 0..1000 {
            let Some(threshold) = bounds.next_threshold().filter(|_| !bounds.is_closed()) else {
                assert!(bounds.lower <= least && least <= bounds.upper, "{bounds:?}");
                return bounds;
            };
            if (threshold - least).abs() < hard_distance {
                bounds.undecided.push((threshold, Undecided::GaveUp));
            } else if least < threshold {
                bounds.note_solution(Interval::open(f64::NEG_INFINITY, threshold));
            } else {
                bounds.lower = threshold;
            }
        }
        panic!("no end at {bounds:?}");
    }

    #[test]
    fn bounds_close_at_any_scale() {
        for least in [0.0, 0.1, -0.3, 12345.678, -1e12, 3e200, -1e308] {
            assert!(bisect(false, least, 0.0).is_closed(), "{least}");
        }
    }

    #[test]
    fn integer_bounds_meet() {
        for least in [0.0, 1.0, -7.0, 1e15 + 1.0] {
            let bounds = bisect(true, least, 0.0);
            assert_eq!((bounds.lower, bounds.upper), (least, least));
        }
    }

    #[test]
    fn undecided_thresholds_are_approached_from_both_sides() {
        assert!(bisect(false, 0.0, 1e-9).is_closed());
        let bounds = bisect(false, 0.3, 0.01);
        assert!(!bounds.is_closed() && bounds.upper - bounds.lower < 0.04, "{bounds:?}");
    }

    #[test]
    fn an_unbounded_cost_ends_at_the_last_double() {
        assert_eq!(bisect(false, f64::NEG_INFINITY, 0.0).upper, f64::MIN);
    }
}
