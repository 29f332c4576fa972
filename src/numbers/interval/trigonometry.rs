//! Sine, cosine, tangent and their inverses, in radians.

use std::f64::consts::PI;

use super::{Interval, elementary::odd_call, round};

impl Interval {
    /// The double nearest to π lies below it.
    pub const PI: Self = Self::open(PI, PI.next_up());
    pub const UNIT_RANGE: Self = Self::closed(-1.0, 1.0);

    /// Whether `(phase + k * period) * π` may lie in here for some integer `k`.
    pub fn may_meet(self, phase: f64, period: f64) -> bool {
        !((self / Self::PI - Self::point(phase)) / Self::point(period)).integers().is_empty()
    }

    pub fn sin(self) -> Self {
        self.wave(0.5, |x| if x == 0.0 { (0.0, 0.0) } else { round::library_call(pxfm::f_sin(x)) })
    }

    pub fn cos(self) -> Self {
        self.wave(0.0, |x| if x == 0.0 { (1.0, 1.0) } else { round::library_call(pxfm::f_cos(x)) })
    }

    /// A function with period 2π that falls from 1 at `peak * π` to -1 and rises again.
    fn wave(self, peak: f64, bracket: impl Fn(f64) -> (f64, f64)) -> Self {
        if self.is_empty() || !self.is_bounded() {
            return if self.is_empty() { Self::EMPTY } else { Self::UNIT_RANGE };
        }
        let at_end = |x: f64, open: bool| match bracket(x) {
            (down, up) if down == up && open => (down, up, true),
            (down, up) => (down, up, down != up),
        };
        let (a, b) = (at_end(self.lo, self.lo_open), at_end(self.hi, self.hi_open));
        let (low, high) = (a.0.min(b.0), a.1.max(b.1));
        // Away from peaks and troughs, only an end of the range can attain an end of the image.
        let (low_open, high_open) =
            ((a.2 || a.0 > low) && (b.2 || b.0 > low), (a.2 || a.1 < high) && (b.2 || b.1 < high));
        let mut image = Self::new(low, low_open, high, high_open);
        if self.lo != self.hi && self.may_meet(peak, 2.0) {
            image = Self::spanning(image, Self::ONE);
        }
        if self.lo != self.hi && self.may_meet(peak + 1.0, 2.0) {
            image = Self::spanning(-Self::ONE, image);
        }
        image.intersect(Self::UNIT_RANGE)
    }

    pub fn atan(self) -> Self {
        self.increasing(|x| odd_call(x, pxfm::f_atan))
    }

    pub fn asin(self) -> Self {
        self.intersect(Self::UNIT_RANGE).increasing(|x| odd_call(x, pxfm::f_asin))
    }
}
