//! Taylor models of the second order (Makino and Berz, 2003), rounded outward.

use std::array::from_fn;

use super::{Interval, round};

/// Coordinate descent comes near enough to a minimiser in so many sweeps.
const DESCENT_SWEEPS: usize = 8;

/// A number within `error` of `centre + slopes · e + eᵀ · curvature · e`, where each of the `N` symbols of `e`
/// lies in [-1, 1]. A model with an infinite error may be any number.
///
/// Each coefficient of a result is a short sum of products. So their rounding errors together are a small
/// share of the sum of all those products' magnitudes, and [`round::above`] adds that to the error.
#[derive(Clone, Debug)]
pub struct Taylor<const N: usize> {
    centre: f64,
    slopes: [f64; N],
    /// It is exactly symmetric.
    curvature: [[f64; N]; N],
    error: f64,
    /// At least the sums of the magnitudes of the slopes and of the curvature.
    linear: f64,
    quadratic: f64,
}

/// A lower bound on a model, and where the model can come near it.
pub struct Minimum<const N: usize> {
    pub bound: f64,
    /// Unless this is zero, the model rises by at least its magnitude for each unit that the symbol moves
    /// away from the end with the opposite sign.
    pub rises: [f64; N],
}

impl<const N: usize> From<Interval> for Taylor<N> {
    fn from(range: Interval) -> Self {
        let (centre, error) = range.ball();
        if centre.abs() + error <= round::HUGE {
            Self { centre, error, ..Self::ANYTHING }
        } else {
            Self::ANYTHING
        }
    }
}

impl<const N: usize> Taylor<N> {
    pub const ANYTHING: Self = Self {
        centre: 0.0,
        slopes: [0.0; N],
        curvature: [[0.0; N]; N],
        error: f64::INFINITY,
        linear: 0.0,
        quadratic: 0.0,
    };

    #[inline(always)]
    fn new(centre: f64, slopes: [f64; N], curvature: [[f64; N]; N], error: f64) -> Self {
        let up = 1.0 + round::relative_error(2 * N);
        let columns = curvature.iter().fold([0.0; N], |sums, row| from_fn(|j| sums[j] + row[j].abs()));
        let [linear, quadratic] = [slopes, columns].map(|own| up * own.iter().map(|x| x.abs()).sum::<f64>());
        let model = Self { centre, slopes, curvature, error, linear, quadratic };
        if model.size() <= round::HUGE { model } else { Self::ANYTHING }
    }

    /// A number in `range`, as this symbol.
    pub fn symbol(symbol: usize, range: Interval) -> Self {
        let (centre, radius) = range.ball();
        Self::new(centre, from_fn(|i| if i == symbol { radius } else { 0.0 }), [[0.0; N]; N], 0.0)
    }

    pub fn centre(&self) -> f64 {
        self.centre
    }

    pub fn slopes(&self) -> &[f64; N] {
        &self.slopes
    }

    pub fn curvature(&self) -> &[[f64; N]; N] {
        &self.curvature
    }

    pub fn error(&self) -> f64 {
        self.error
    }

    /// Bounds the distance from the centre.
    pub fn radius(&self) -> f64 {
        (self.linear + self.quadratic + self.error) * (1.0 + round::relative_error(0))
    }

    pub fn range(&self) -> Interval {
        Interval::point(self.centre).widened(self.radius())
    }

    fn size(&self) -> f64 {
        self.centre.abs() + self.linear + self.quadratic + self.error
    }

    /// `constant` plus a weighted sum, for weights at most one rounding from the truth.
    #[inline(always)]
    pub fn sum<'a>(summands: impl IntoIterator<Item = (f64, &'a Self)>, constant: Interval) -> Self {
        let (mut centre, mut error) = constant.ball();
        let (mut slopes, mut curvature) = ([0.0; N], [[0.0; N]; N]);
        let (mut size, mut count) = (centre.abs() + error, 2);
        for (weight, x) in summands {
            let add = |totals: &mut [f64], own: &[f64]| {
                totals.iter_mut().zip(own).for_each(|(total, own)| *total += weight * own);
            };
            add(&mut slopes, &x.slopes);
            add(curvature.as_flattened_mut(), x.curvature.as_flattened());
            (centre, error) = (centre + weight * x.centre, error + weight.abs() * x.error);
            (size, count) = (size + weight.abs() * x.size(), count + 1);
        }
        Self::new(centre, slopes, curvature, round::above(error, size, count))
    }

    #[inline(always)]
    pub fn times(&self, other: &Self) -> Self {
        let (a, b) = (self, other);
        let slopes = from_fn(|i| a.centre * b.slopes[i] + b.centre * a.slopes[i]);
        let curvature = from_fn(|i| {
            from_fn(|j| {
                (a.centre * b.curvature[i][j] + b.centre * a.curvature[i][j])
                    + 0.5 * (a.slopes[i] * b.slopes[j] + a.slopes[j] * b.slopes[i])
            })
        });
        let truncated = a.linear * b.quadratic + a.quadratic * (b.linear + b.quadratic);
        let inherited = a.error * b.size() + b.error * (a.centre.abs() + a.linear + a.quadratic);
        let error = round::above(truncated + inherited, a.size() * b.size(), 12);
        Self::new(a.centre * b.centre, slopes, curvature, error)
    }

    /// `c₀ + c₁d + c₂d² + c₃d³` for any coefficients in these ranges, where `d` is this number less its
    /// centre, and is known to be at most `reach` in magnitude.
    #[inline(always)]
    pub fn polynomial(&self, coefficients: [Interval; 4], reach: f64) -> Self {
        if !coefficients.iter().all(|own| own.magnitude() <= round::HUGE) {
            return Self::ANYTHING;
        }
        let [(c0, r0), (c1, r1), (c2, r2), _] = coefficients.map(Interval::ball);
        let curvature =
            from_fn(|i| from_fn(|j| c1 * self.curvature[i][j] + c2 * (self.slopes[i] * self.slopes[j])));
        // With d = l + h for the linear part l, the square is l² + (2l + h)h.
        let higher = self.quadratic + self.error;
        let truncated = c1.abs() * self.error + c2.abs() * (2.0 * self.linear + higher) * higher;
        let error = truncated + r0 + reach * (r1 + reach * (r2 + reach * coefficients[3].magnitude()));
        let size = error + c0.abs() + self.radius() * (c1.abs() + self.radius() * c2.abs());
        Self::new(c0, self.slopes.map(|slope| c1 * slope), curvature, round::above(error, size, 16))
    }

    /// This model less some squares, and so below it, as in Makino and Berz's quadratic fast bounder. The squares vanish near
    /// its minimiser and take up its convex part, which [`Self::minimum`] would bound poorly. Any squares would be sound.
    pub fn less_squares(&self) -> Self {
        let dot = |a: &[f64; N], b: &[f64; N]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let (mut point, mut rest) = ([0.0; N], self.curvature);
        for i in (0..N).cycle().take(DESCENT_SWEEPS * N) {
            point[i] = 0.0;
            let (slope, bend) = (self.slopes[i] + 2.0 * dot(&rest[i], &point), rest[i][i]);
            point[i] = if 2.0 * bend > slope.abs() { -0.5 * slope / bend } else { -slope.signum() };
        }
        // A Cholesky factorisation, for as long as some pivot is the largest entry of its row.
        let mut lower = self.clone();
        for _ in 0..N {
            let is_pivot = |&i: &usize| rest[i][i] > 0.0 && rest[i].iter().all(|own| own.abs() <= rest[i][i]);
            let Some(i) = (0..N).filter(is_pivot).max_by(|&i, &j| rest[i][i].total_cmp(&rest[j][j])) else {
                break;
            };
            let factor = rest[i].map(|own| own / rest[i][i].sqrt());
            rest = from_fn(|j| {
                from_fn(|k| if j == i || k == i { 0.0 } else { rest[j][k] - factor[j] * factor[k] })
            });
            let line = Self::new(-dot(&factor, &point), factor, [[0.0; N]; N], 0.0);
            lower = Self::sum([(1.0, &lower), (-1.0, &line.times(&line))], Interval::ZERO);
        }
        lower
    }

    /// Fixes each symbol in which the polynomial is monotonic at its better end, which may make it monotonic
    /// in others. The remaining ones are bounded apart, since 2|eᵢeⱼ| is at most eᵢ² + eⱼ².
    pub fn minimum(&self) -> Minimum<N> {
        // All sums below are over coefficients, each at most four times and through fewer roundings than this.
        let rounding = round::above(0.0, 4.0 * self.size(), 4 * N + 8);
        let (mut bound, mut slopes, mut rises) = (self.centre, self.slopes, [0.0; N]);
        let coupling = |i: usize, rises: &[f64; N]| -> f64 {
            (0..N).filter(|&j| j != i && rises[j] == 0.0).map(|j| self.curvature[i][j].abs()).sum()
        };
        while let Some((i, rise)) = (0..N).filter(|&i| rises[i] == 0.0).find_map(|i| {
            let rise = slopes[i].abs() - 2.0 * (self.curvature[i][i].abs() + coupling(i, &rises)) - rounding;
            (rise > 0.0).then_some((i, rise))
        }) {
            let end = -slopes[i].signum();
            (bound, rises[i]) = (bound + self.curvature[i][i] - slopes[i].abs(), -end * rise);
            slopes = from_fn(|j| slopes[j] + 2.0 * end * self.curvature[i][j]);
        }
        for i in (0..N).filter(|&i| rises[i] == 0.0) {
            let (slope, bend) = (slopes[i].abs(), self.curvature[i][i] - coupling(i, &rises));
            bound += if 2.0 * bend > slope { -0.25 * (slope / bend) * slope } else { bend - slope };
        }
        Minimum { bound: bound - self.error - rounding, rises }
    }
}
