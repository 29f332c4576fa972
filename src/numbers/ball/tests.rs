//! Balls must hold the results of exact rationals, and those of another library at a higher precision.

use astro_float::{BigFloat, Consts, Radix, RoundingMode::ToEven};
use dashu_ratio::RBig;
use fastrand::Rng;

use super::*;

type Elementary = fn(&Ball) -> Option<Ball>;

const REFERENCE_BITS: usize = 2048;

fn ratio(units: IBig, exponent: &IBig) -> RBig {
    RBig::from(units) * RBig::from(2).pow(isize::try_from(exponent).unwrap())
}

/// The two ends, exactly.
fn ends(ball: &Ball) -> [RBig; 2] {
    let radius = IBig::from(ball.radius.clone());
    [&ball.midpoint - &radius, &ball.midpoint + &radius].map(|end| ratio(end, &ball.exponent))
}

#[track_caller]
fn assert_holds(ball: &Ball, value: &RBig) {
    let [low, high] = ends(ball);
    assert!(low <= *value && *value <= high, "{ball:?} misses {value}");
    assert!(Number::from(value.clone()).enclosure().is_subset(ball.enclosure()), "{ball:?}");
}

fn random_ball(rng: &mut Rng, spread: isize) -> Ball {
    let midpoint = IBig::from(rng.i128(..) >> rng.u32(..128)) * rng.u8(..9).min(1);
    let radius = UBig::from(rng.u32(..) >> rng.u32(..32)) * rng.u8(..3).min(1);
    Ball { midpoint, radius, exponent: rng.isize(-spread..=spread).into(), precision: 128 }
}

#[test]
fn arithmetic_holds_the_results_at_the_ends() {
    let rng = &mut Rng::with_seed(1);
    for round in 0..1500 {
        let [a, b] = [(); 2].map(|()| random_ball(rng, [20, 200, 1200][round % 3]));
        for (x, y) in ends(&a).iter().flat_map(|x| ends(&b).map(|y| (x, y))) {
            assert_holds(&(&a + &b), &(x + &y));
            assert_holds(&(&a - &b), &(x - &y));
            assert_holds(&(&a * &b), &(x * &y));
            assert_holds(&a.max(&b), x.max(&y));
            assert_holds(&a.min(&b), x.min(&y));
            assert_holds(&a.power(5), &x.pow(5));
            a.over(&b).inspect(|quotient| assert_holds(quotient, &(x / &y)));
            a.floor().inspect(|floor| assert_holds(floor, &x.floor().into()));
            assert_holds(&Ball::new(&(x / RBig::from(3)).into(), 128), &(x / RBig::from(3)));
            Ball::enclosing(a.enclosure(), 128).inspect(|ball| assert_holds(ball, x));
        }
    }
}

#[test]
fn a_dot_product_holds_its_extremes() {
    let (rng, mut tested) = (&mut Rng::with_seed(2), 0);
    for _ in 0..400 {
        let balls: Vec<Ball> = (0..4).map(|_| random_ball(rng, 8)).collect();
        let mut weight = || f64::from(rng.i8(-2..=2)) * rng.f64() * 2f64.powi(rng.i32(-90..90));
        let weights: Vec<f64> = balls.iter().map(|_| weight()).collect();
        let Some(vector) = Vector::new(&balls.iter().collect::<Vec<_>>()) else { continue };
        for upper in [false, true] {
            let product = |(ball, &weight): (&Ball, &f64)| {
                &ends(ball)[usize::from(upper == (weight > 0.0))] * RBig::try_from(weight).unwrap()
            };
            let extreme = balls.iter().zip(&weights).map(product).fold(RBig::ZERO, |sum, x| sum + x);
            assert_holds(&vector.dot(&weights), &extreme);
        }
        tested += 1;
    }
    assert!(tested > 100, "{tested}");
}

#[test]
fn a_dot_product_of_two_vectors_holds_its_extremes() {
    let (rng, mut tested) = (&mut Rng::with_seed(3), 0);
    for _ in 0..400 {
        let [a, b] = [(); 2].map(|()| Vec::from_iter((0..3).map(|_| random_ball(rng, 8))));
        let [Some(row), Some(column)] = [&a, &b].map(|balls| Vector::new(&Vec::from_iter(balls))) else {
            continue;
        };
        let product = column.dot_inexact(&row.into_row(a.len()).unwrap());
        for extreme in [RBig::min, RBig::max] {
            let corners = |(a, b): (&Ball, &Ball)| ends(a).map(|x| ends(b).map(|y| &x * y)).concat();
            let summands = a.iter().zip(&b).map(|pair| corners(pair).into_iter().reduce(extreme).unwrap());
            assert_holds(&product, &summands.fold(RBig::ZERO, |sum, x| sum + x));
        }
        tested += 1;
    }
    assert!(tested > 100, "{tested}");
}

#[test]
fn a_short_error_function_holds_a_long_one() {
    let rng = &mut Rng::with_seed(4);
    for _ in 0..200 {
        let x = (rng.f64() - 0.5) * 2f64.powi(rng.i32(-30..6));
        let (exact, long) = (Ball::of_double(x, 128), Ball::of_double(x, 512).erf().unwrap());
        let offset = exact.times_power_of_two(-rng.isize(10..100));
        for ball in [&exact, &(&exact + &offset).widened(&offset)] {
            ends(&long).iter().for_each(|end| assert_holds(&ball.erf().unwrap(), end));
        }
    }
}

#[test]
fn functions_hold_their_values_and_keep_their_precision() {
    let (constants, rng) = (&mut Consts::new().unwrap(), &mut Rng::with_seed(3));
    let (p, one) = (REFERENCE_BITS, BigFloat::from_f64(1.0, REFERENCE_BITS));
    let spread = (-6..6).map(|exponent| (rng.f64() - 0.5) * 8f64.powi(exponent));
    for x in spread.chain([0.0, 1.0, 0.75, 1e-20, -800.0, 801.0]) {
        let long = BigFloat::from_f64(x, p);
        let growth = long.exp(p, ToEven, constants);
        let cases: [(Elementary, bool, BigFloat); 9] = [
            (Ball::sigmoid, true, growth.div(&growth.add(&one, p, ToEven), p, ToEven)),
            (Ball::exp, true, growth),
            (Ball::tanh, true, long.tanh(p, ToEven, constants)),
            (Ball::ln, x > 0.0, long.ln(p, ToEven, constants)),
            (|x| x.root(3), x != 0.0, long.cbrt(p, ToEven)),
            (|x| Some(x.sin_cos()?.0), true, long.sin(p, ToEven, constants)),
            (|x| Some(x.sin_cos()?.1), true, long.cos(p, ToEven, constants)),
            (Ball::atan, true, long.atan(p, ToEven, constants)),
            (Ball::asin, x.abs() < 1.0, long.asin(p, ToEven, constants)),
        ];
        for (case, (function, is_defined, expected)) in cases.into_iter().enumerate() {
            for precision in [128, 1280] {
                let exact = Ball::of_double(x, precision);
                assert_eq!(function(&exact).is_some(), is_defined, "case {case} at {x}");
                // The second ball has x at one of its ends.
                let offset = exact.times_power_of_two(-40);
                for ball in [&exact, &(&exact + &offset).widened(&offset)].into_iter().filter_map(function) {
                    let [low, high] = ends(&ball).map(|end| {
                        let (numerator, denominator) = end.into_parts();
                        let mut parse =
                            |text: String| BigFloat::parse(&text, Radix::Dec, 2 * p, ToEven, constants);
                        parse(numerator.to_string()).div(&parse(denominator.to_string()), p, ToEven)
                    });
                    assert!(low <= expected && expected <= high, "case {case} at {x}, {precision} bits");
                }
                let Some(ball) = function(&exact).filter(|ball| !ball.radius.is_zero()) else { continue };
                let error = &ball.exponent + ball.radius.bit_len();
                assert!(error + precision <= ball.top().max(IBig::ZERO) + 24, "case {case} at {x}: {ball:?}");
            }
        }
    }
}

#[test]
fn the_error_function_agrees_with_its_tables() {
    // From mpmath: erf(1/2) and erfc(6).
    let decimal = |text| Ball::new(&Number::from_decimal(text).unwrap(), 256);
    let middle = &decimal("0.5").erf().unwrap() - &decimal("0.520499877813046537682746653891964528736452");
    assert!(middle.enclosure().magnitude() < 1e-39);
    let tail = &(&decimal("-6").erf().unwrap() + &decimal("1"))
        - &decimal("2.15197367124989131165933503991873846304775e-17");
    assert!(tail.enclosure().magnitude() < 1e-55);
    assert!((&decimal("-20").erf().unwrap() + &decimal("1")).enclosure().magnitude() < 1e-70);
    assert!(decimal("0").erf().unwrap().enclosure().contains(0.0));
}

#[test]
fn the_exponent_has_no_limit() {
    for x in [1e6, -1e30, 1e300] {
        let ball = Ball::of_double(x, 1280);
        let (growth, one) = (ball.exp().unwrap(), ball.integer(1));
        assert!((&growth.ln().unwrap() - &ball).enclosure().magnitude() < 1e-50);
        let ratio = (&ball + &one).exp().unwrap().over(&growth).unwrap().enclosure();
        assert!(ratio.contains(std::f64::consts::E) && ratio.width() < 1e-15);
    }
}
