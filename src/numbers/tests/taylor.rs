//! Random expressions in Taylor models, against intervals at points.

use std::array::from_fn;

use fastrand::Rng;

use crate::numbers::{Interval, Taylor};

const N: usize = 3;

/// Encloses what a model says of the point with these symbols.
pub fn value_at(model: &Taylor<N>, symbols: [f64; N]) -> Interval {
    let row = |weights: &[f64; N]| {
        (0..N).fold(Interval::ZERO, |sum, i| sum + Interval::point(weights[i]).scaled(symbols[i]))
    };
    let linear = Interval::point(model.centre()) + row(model.slopes());
    (0..N).fold(linear, |sum, i| sum + row(&model.curvature()[i]).scaled(symbols[i])).widened(model.error())
}

/// A point, and polynomials on a box around it with their values there.
pub fn polynomials(rng: &mut Rng) -> ([f64; N], Vec<(Taylor<N>, Interval)>) {
    let symbols: [f64; N] = from_fn(|_| [-1.0, 1.0, 2.0 * rng.f64() - 1.0][rng.usize(..3)]);
    let radius = 10f64.powi(rng.i32(-9..1)) * rng.f64();
    let input = |i: usize| {
        let range = Interval::point(3.0 * rng.f64() - 1.5).widened(radius);
        let (centre, radius) = range.ball();
        (Taylor::symbol(i, range), Interval::point(centre) + Interval::point(radius).scaled(symbols[i]))
    };
    let mut all: Vec<_> = (0..N).map(input).collect();
    while all.len() < 10 {
        let ([(a, x), (b, y)], weight) = ([(); 2].map(|()| &all[rng.usize(..all.len())]), rng.f64() - 0.5);
        all.push(match rng.bool() {
            true => (a.times(b), *x * *y),
            false => {
                (Taylor::sum([(weight, a), (-1.0, b)], Interval::ONE), x.scaled(weight) - *y + Interval::ONE)
            }
        });
    }
    (symbols, all)
}

#[test]
fn a_model_holds_its_value_and_stays_above_its_minimum() {
    let (rng, mut rises) = (&mut Rng::with_seed(1), 0);
    for _ in 0..2000 {
        let (symbols, all) = polynomials(rng);
        for (model, value) in all {
            assert!(
                !value_at(&model, symbols).intersect(model.range()).intersect(value).is_empty(),
                "{model:?}"
            );
            let minimum = model.minimum();
            let climb = |i: usize| {
                (Interval::point(symbols[i]) + Interval::point(minimum.rises[i].signum()))
                    .scaled(minimum.rises[i])
            };
            let least = (0..N).fold(Interval::point(minimum.bound), |sum, i| sum + climb(i));
            assert!(least.lo <= value.hi, "{model:?}");
            assert!(model.less_squares().minimum().bound <= value.hi, "{model:?}");
            rises += minimum.rises.iter().filter(|&&rise| rise != 0.0).count();
        }
    }
    assert!(rises > 10_000);
}

#[test]
fn overflow_gives_a_model_that_says_nothing() {
    let vast = Taylor::<N>::symbol(0, Interval::closed(1e90, 2e90));
    let square = vast.times(&vast);
    for model in [Taylor::sum([(0.0, &square)], Interval::ZERO), square.times(&Interval::ZERO.into()), square]
    {
        assert_eq!((model.range(), model.minimum().bound), (Interval::ENTIRE, f64::NEG_INFINITY));
    }
}

#[test]
fn a_narrow_valley_is_bounded_once_its_squares_are_subtracted() {
    let [x, y, z] = [0, 1, 2].map(|i| Taylor::<N>::symbol(i, Interval::closed(-1.0, 1.0)));
    let across = Taylor::sum([(1.0, &x), (2.0, &y), (-1.0, &z)], Interval::point(0.5));
    let valley = across.times(&across);
    assert!(valley.minimum().bound < -1.0 && valley.less_squares().minimum().bound > -1e-12);
}
