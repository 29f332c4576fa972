//! Affine arithmetic (Comba and Stolfi, 1993), rounded outward. A list of forms is a zonotope.

mod reduce;

use super::kernel::{Lanes, Multiplier};
use super::{Interval, round};

/// A number within `error` of `centre + slopes · e`, where each symbol of `e` lies in [-1, 1]. Missing slopes
/// are zero. A form with an infinite error may be any number.
#[derive(Clone, Debug, Default)]
pub struct Affine {
    centre: f64,
    slopes: Vec<f64>,
    /// At least the sum of the slopes' magnitudes.
    spread: f64,
    error: f64,
}

/// Rounds up a sum of so many products that are not negative. Zero stays zero only if all factors are.
fn up(sum: f64, count: usize) -> f64 {
    sum * (1.0 + round::relative_error(count))
}

/// The sum of the magnitudes, in lanes that the processor adds at once.
fn spread(slopes: &[f64]) -> f64 {
    let (chunks, rest) = slopes.as_chunks::<4>();
    let lanes = chunks
        .iter()
        .fold([0.0; 4], |sums: [f64; 4], chunk| std::array::from_fn(|i| sums[i] + chunk[i].abs()));
    up(lanes.iter().chain(rest).map(|x| x.abs()).sum(), slopes.len())
}

impl From<Interval> for Affine {
    fn from(range: Interval) -> Self {
        let (centre, error) = range.ball();
        Self::new(centre, Vec::new(), error)
    }
}

impl Affine {
    pub const ANYTHING: Self = Self { centre: 0.0, slopes: Vec::new(), spread: 0.0, error: f64::INFINITY };

    pub fn new(centre: f64, slopes: Vec<f64>, error: f64) -> Self {
        let spread = spread(&slopes);
        if centre.abs() + spread + error <= round::HUGE {
            Self { centre, slopes, spread, error }
        } else {
            Self::ANYTHING
        }
    }

    pub fn centre(&self) -> f64 {
        self.centre
    }

    pub fn slopes(&self) -> &[f64] {
        &self.slopes
    }

    pub fn error(&self) -> f64 {
        self.error
    }

    pub fn radius(&self) -> f64 {
        up(self.spread + self.error, 1)
    }

    pub fn range(&self) -> Interval {
        Interval::point(self.centre).widened(self.radius())
    }

    pub fn is_bounded(&self) -> bool {
        self.error.is_finite()
    }

    fn size(&self) -> f64 {
        self.centre.abs() + self.spread + self.error
    }

    /// The form less its centre.
    pub fn centred(&self) -> Self {
        Self { centre: 0.0, ..self.clone() }
    }

    /// With an error that is larger by this share.
    pub fn loosened(self, share: f64) -> Self {
        Self { error: self.error * (1.0 + share), ..self }
    }

    /// The same number, with its error as this symbol, which nothing else may use.
    pub fn named(mut self, symbol: usize) -> Self {
        if self.error > 0.0 && self.is_bounded() {
            assert!(symbol >= self.slopes.len(), "the symbol is new");
            self.slopes.resize(symbol, 0.0);
            self.slopes.push(self.error);
            (self.spread, self.error) = (self.radius(), 0.0);
        }
        self
    }

    /// Renames the symbols from `first` on, so that they start at `start`, which is no earlier.
    pub fn shifted(mut self, first: usize, start: usize) -> Self {
        if self.slopes.len() > first {
            self.slopes.splice(first..first, std::iter::repeat_n(0.0, start - first));
        }
        self
    }

    /// `constant` plus a weighted sum, for weights at most one rounding from the truth.
    pub fn sum<'a>(
        summands: impl IntoIterator<Item = (f64, &'a Self), IntoIter: Clone>,
        constant: Interval,
    ) -> Self {
        let summands = summands.into_iter().filter(|&(weight, x)| weight != 0.0 && x.size() != 0.0);
        let mut slopes = vec![0.0; summands.clone().map(|(_, x)| x.slopes.len()).max().unwrap_or(0)];
        for (weight, x) in summands.clone() {
            slopes.iter_mut().zip(&x.slopes).for_each(|(total, slope)| *total += weight * slope);
        }
        Self::summed(summands, constant, slopes)
    }

    /// Completes a sum whose slopes have been added up in any order.
    fn summed<'a>(
        summands: impl Iterator<Item = (f64, &'a Self)>,
        constant: Interval,
        slopes: Vec<f64>,
    ) -> Self {
        let constant = Self::from(constant);
        let (mut centre, mut error, mut size, mut count) =
            (constant.centre, constant.error, constant.size(), 0);
        for (weight, x) in summands {
            (centre, count) = (centre + weight * x.centre, count + 1);
            (error, size) = (error + weight.abs() * x.error, size + weight.abs() * x.size());
        }
        if count == 0 { constant } else { Self::new(centre, slopes, round::above(error, size, count + 2)) }
    }

    /// Many sums over the same operands, each as its weights and its constant.
    pub fn rows(operands: &[&Self], rows: &[(&[f64], Interval)]) -> Vec<Self> {
        let width = operands.iter().map(|x| x.slopes.len()).max().unwrap_or(0);
        let summands =
            |weights| std::iter::zip(weights, operands).map(|(&weight, &x): (&f64, _)| (weight, x));
        if rows.len() < 4 || width < 8 {
            return rows.iter().map(|&(weights, constant)| Self::sum(summands(weights), constant)).collect();
        }
        // A layer's neurons each have a last symbol of their own, for their errors. Those need no matrix product.
        let before_last = |x: &&Self| {
            x.slopes.iter().enumerate().rev().skip(1).find(|(_, slope)| **slope != 0.0).map(|(at, _)| at + 1)
        };
        let dense = operands.iter().filter_map(before_last).fold(1, usize::max);
        let (mut lanes, places) = (Lanes::default(), Vec::from_iter(0..operands.len() + rows.len()));
        lanes.reshape(places.len(), dense);
        for (place, x) in operands.iter().enumerate() {
            let own = &x.slopes[..x.slopes.len().min(dense)];
            lanes.row_mut(place)[..own.len()].copy_from_slice(own);
        }
        let last = |(index, x): (usize, &&Self)| {
            Some((index, x.slopes.len().checked_sub(1).filter(|&at| at >= dense)?, *x.slopes.last()?))
        };
        let lasts: Vec<(usize, usize, f64)> = operands.iter().enumerate().filter_map(last).collect();
        let (sources, targets) = places.split_at(operands.len());
        let weights: Vec<&[f64]> = rows.iter().map(|&(weights, _)| weights).collect();
        Multiplier::default().apply(&weights, sources, targets, &mut lanes);
        let row = |(&(weights, constant), &place): (&(&'_ [f64], Interval), &usize)| {
            let summands = std::iter::zip(weights, operands).filter(|(weight, _)| **weight != 0.0);
            let mut slopes = Vec::with_capacity(width);
            slopes.extend(&lanes.row(place)[..dense]);
            slopes.resize(width, 0.0);
            lasts.iter().for_each(|&(index, symbol, slope)| slopes[symbol] += weights[index] * slope);
            Self::summed(summands.map(|(&weight, &x)| (weight, x)), constant, slopes)
        };
        rows.iter().zip(targets).map(row).collect()
    }

    /// A weighted sum of products, for weights at most one rounding from the truth.
    pub fn products<'a>(summands: impl IntoIterator<Item = (f64, &'a Self, &'a Self)>) -> Self {
        let (mut centre, mut slopes, mut error, mut size, mut count) = (0.0, Vec::new(), 0.0, 0.0, 0);
        for (weight, a, b) in summands {
            if !a.is_bounded() || !b.is_bounded() {
                return Self::ANYTHING;
            } else if a.size() == 0.0 || b.size() == 0.0 {
                continue;
            }
            for (own, factor) in [(a, weight * b.centre), (b, weight * a.centre)] {
                slopes.resize(slopes.len().max(own.slopes.len()), 0.0);
                slopes.iter_mut().zip(&own.slopes).for_each(|(total, slope)| *total += factor * slope);
            }
            // A symbol times itself lies in [0, 1], which halves that part of the error.
            let squares = a.slopes.iter().zip(&b.slopes).map(|(a, b)| 0.5 * a * b);
            let (shift, saved) = squares.fold((0.0, 0.0), |(sum, size), x| (sum + x, size + x.abs()));
            let own = a.radius() * b.radius() - saved + a.centre.abs() * b.error + b.centre.abs() * a.error;
            (centre, error) = (centre + weight * (a.centre * b.centre + shift), error + weight.abs() * own);
            (size, count) = (size + weight.abs() * a.size() * b.size(), count + 2);
        }
        if count == 0 {
            return Self::default();
        }
        let roundings = count + slopes.len() + 4;
        Self::new(centre, slopes, round::above(error, 2.0 * size, roundings))
    }
}
