//! What is known about an image's largest safe radius, and where to ask next.

use crate::numbers::Number;

/// A gap between two radii is not bisected further once its width is at most this share of the larger.
const PRECISION: f64 = 0.01;

/// The first radius that is tried, the smallest and the largest. Each is a multiple of the width of the
/// inputs' range, or of 1 if there is no range.
const FIRST: f64 = 0.01;
const SMALLEST: f64 = 1e-9;
const LARGEST: f64 = 1e9;

#[derive(Clone, Debug, Default)]
pub struct Bracket {
    /// No box up to this radius holds a counterexample.
    pub proved: Option<Number>,
    /// The box of this radius holds one.
    pub broken: Option<Number>,
}

impl Bracket {
    pub fn is_safe(&self, radius: &Number) -> Option<bool> {
        if self.broken.as_ref().is_some_and(|broken| broken <= radius) {
            return Some(false);
        }
        self.proved.as_ref().is_some_and(|proved| radius <= proved).then_some(true)
    }

    /// The next radius to try. The `hard` radii have timed out, and leave one gap below them and one
    /// above. This bisects the relatively wider gap, unless both are narrow enough.
    /// `width` is the diameter of the inputs' range, beyond which a ball does not grow.
    pub fn next(&self, hard: &[Number], width: Option<&Number>) -> Option<Number> {
        let open = || hard.iter().filter(|radius| self.is_safe(radius).is_none());
        let (proved, broken) = (self.proved.as_ref(), self.broken.as_ref());
        let gaps = [(proved, open().min().or(broken)), (open().max().or(proved), broken)];
        let unit = width.map_or(1.0, Number::nearest);
        let split = |(low, high): (Option<&Number>, Option<&Number>)| {
            let (from, to) = (low.map_or(0.0, Number::nearest), high.map_or(f64::INFINITY, Number::nearest));
            let guess = if high.is_some() { from.midpoint(to) } else { (2.0 * from).max(FIRST * unit) };
            // Few digits keep the radius readable, and its exact box cheap.
            let rounded = Number::from_decimal(&format!("{guess:.2e}")).ok()?;
            let radius = width.map_or(rounded.clone(), |width| rounded.min(width.clone()));
            let (share, size) = (1.0 - from / to, radius.nearest());
            let worthwhile = share > PRECISION && (SMALLEST..LARGEST).contains(&(size / unit));
            (worthwhile && from < size && size < to).then_some((share, radius))
        };
        let wider = |best: (f64, Number), other: (f64, Number)| if other.0 > best.0 { other } else { best };
        gaps.into_iter().filter_map(split).reduce(wider).map(|(_, radius)| radius)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Searches with a solver that proves up to `provable`, and refutes from `refutable` on.
    fn search(provable: f64, refutable: f64, width: Option<&Number>) -> (f64, f64) {
        let (mut bracket, mut hard) = (Bracket::default(), Vec::new());
        for _ in 0..80 {
            match bracket.next(&hard, width) {
                Some(radius) if radius.nearest() <= provable => bracket.proved = Some(radius),
                Some(radius) if radius.nearest() >= refutable => bracket.broken = Some(radius),
                Some(radius) => hard.push(radius),
                None => {
                    let end = |radius: Option<Number>, otherwise| radius.map_or(otherwise, |r| r.nearest());
                    return (end(bracket.proved, 0.0), end(bracket.broken, f64::INFINITY));
                }
            }
        }
        panic!("the search does not end");
    }

    #[test]
    fn closes_in_on_the_hard_radii_from_both_sides() {
        for (provable, refutable) in
            [(0.0234, 0.0234), (0.003, 0.04), (1e-6, 0.9), (0.101, 0.102), (700.0, 900.0)]
        {
            let (proved, broken) = search(provable, refutable, None);
            assert!(proved <= provable && proved > 0.985 * provable, "{proved} for {provable}");
            assert!(broken >= refutable && broken < 1.015 * refutable, "{broken} for {refutable}");
        }
    }

    #[test]
    fn ends_where_nothing_is_broken_or_nothing_is_proved() {
        assert_eq!(search(f64::INFINITY, f64::INFINITY, Some(&Number::ONE)), (1.0, f64::INFINITY));
        assert!(search(f64::INFINITY, f64::INFINITY, None).0 > 1e8);
        assert!(search(0.0, 0.0, Some(&Number::ONE)).1 < 1e-8);
        assert_eq!(search(0.0, f64::INFINITY, Some(&Number::ONE)), (0.0, f64::INFINITY));
    }
}
