//! Every rule of every function, against exact or high-precision values at seeded points.

use astro_float::{BigFloat, Consts, RoundingMode};
use dashu_int::UBig;
use dashu_ratio::RBig;
use fastrand::Rng;

use super::{Function, Shape};
use crate::numbers::tests::{around, assert_holds, double, exact, taylor};
use crate::numbers::{Interval, Number};

/// Enough to tell `cos(5e-324)` from 1.
const BITS: usize = 2304;
const ROUNDING: RoundingMode = RoundingMode::ToEven;

pub const FUNCTIONS: [Function; 23] = {
    use Function::*;
    [
        Sigmoid,
        Tanh,
        Relu,
        Abs,
        Exp,
        Log,
        Reciprocal,
        Power(2),
        Power(3),
        Power(6),
        Root(2),
        Root(3),
        Root(4),
        Root(7),
        Sin,
        Cos,
        Atan,
        Asin,
        Erf,
        Floor,
        Round,
        Sign,
        Softplus,
    ]
};

/// Beyond this magnitude, the reference cannot tell the value from its limit.
fn reach(function: Function) -> f64 {
    match function {
        Function::Sigmoid | Function::Exp => 800.0,
        Function::Softplus => 400.0,
        Function::Tanh => 400.0,
        Function::Erf => 8.0,
        _ => f64::MAX,
    }
}

fn to_number(value: &BigFloat) -> Number {
    let (words, _, _, exponent, _) = value.as_raw_parts().unwrap();
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let scale = RBig::from(2).pow(exponent as isize - 8 * bytes.len() as isize);
    let magnitude = Number::from(RBig::from(UBig::from_le_bytes(&bytes)) * scale);
    if value.is_negative() { -&magnitude } else { magnitude }
}

fn big(x: f64) -> BigFloat {
    // The library misreads subnormal doubles, so they are scaled into the normal range.
    let scale = if x.is_subnormal() { 2f64.powi(100) } else { 1.0 };
    BigFloat::from_f64(x * scale, BITS).div(&BigFloat::from_f64(scale, BITS), BITS, ROUNDING)
}

/// By its Taylor series.
fn erf(x: &BigFloat, constants: &mut Consts) -> BigFloat {
    let factor = x.mul(x, BITS, ROUNDING).neg();
    let (mut power, mut total) = (x.clone(), x.clone());
    for n in 1..400 {
        power = power.mul(&factor, BITS, ROUNDING).div(&big(n.into()), BITS, ROUNDING);
        total = total.add(&power.div(&big((2 * n + 1).into()), BITS, ROUNDING), BITS, ROUNDING);
    }
    let root_of_pi = constants.pi(BITS, ROUNDING).sqrt(BITS, ROUNDING);
    total.add(&total, BITS, ROUNDING).div(&root_of_pi, BITS, ROUNDING)
}

pub fn reference(function: Function, at: f64, constants: &mut Consts) -> Number {
    let (x, one) = (big(at), big(1.0));
    to_number(&match function {
        Function::Relu => return exact(at.max(0.0)),
        Function::Abs => return exact(at.abs()),
        Function::Floor => return exact(at.floor()),
        Function::Round => return exact(at.round_ties_even()),
        Function::Residual if !(at as f32).is_normal() => return Number::ZERO,
        Function::Residual => return &exact((at as f32).into()) - &exact(at),
        Function::Sign => return (i32::from(at > 0.0) - i32::from(at < 0.0)).into(),
        Function::Reciprocal => return (RBig::ONE / exact(at).to_ratio()).into(),
        Function::Power(n) => return exact(at).to_ratio().pow(n as isize).into(),
        Function::Root(_) if at == 0.0 => return Number::ZERO,
        Function::Root(n) => {
            let logarithm = x.abs().ln(BITS, ROUNDING, constants).div(&big(n.into()), BITS, ROUNDING);
            // Rounding off the last bits makes a rational root exact.
            logarithm.exp(BITS, ROUNDING, constants).mul(&big(at.signum()), BITS - 128, ROUNDING)
        }
        Function::Sigmoid => {
            x.neg().exp(BITS, ROUNDING, constants).add(&one, BITS, ROUNDING).reciprocal(BITS, ROUNDING)
        }
        Function::Softplus => {
            x.exp(BITS, ROUNDING, constants).add(&one, BITS, ROUNDING).ln(BITS, ROUNDING, constants)
        }
        Function::Tanh => x.tanh(BITS, ROUNDING, constants),
        Function::Exp => x.exp(BITS, ROUNDING, constants),
        Function::Log => x.ln(BITS, ROUNDING, constants),
        Function::Sin => x.sin(BITS, ROUNDING, constants),
        Function::Cos => x.cos(BITS, ROUNDING, constants),
        Function::Atan => x.atan(BITS, ROUNDING, constants),
        Function::Asin => x.asin(BITS, ROUNDING, constants),
        Function::Erf => erf(&x, constants),
    })
}

/// Points on the graph above one piece of the domain, sorted by argument.
fn graph(function: Function, piece: Interval, rng: &mut Rng) -> Vec<(f64, Number)> {
    let constants = &mut Consts::new().unwrap();
    let draws = std::iter::repeat_with(|| double(rng));
    let mut arguments: Vec<f64> =
        draws.filter(|&x| piece.contains(x) && x.abs() <= reach(function)).take(70).collect();
    arguments.sort_by(f64::total_cmp);
    arguments.dedup();
    arguments.into_iter().map(|x| (x, reference(function, x, constants))).collect()
}

fn secant((a, at_a): &(f64, Number), (b, at_b): &(f64, Number)) -> Number {
    (at_b - at_a).checked_div(&(&exact(*b) - &exact(*a))).unwrap()
}

fn check_point(function: Function, piece: Interval, (x, y): &(f64, Number), rng: &mut Rng) {
    let case = format_args!("{function:?} at {x:e}");
    let tight = function.enclose(Interval::point(*x));
    if (1e-250..1e250).contains(&y.nearest().abs()) && (1e-250..1e250).contains(&x.abs()) {
        assert!(tight.width() <= 1e-13 * y.nearest().abs(), "{case}: {tight} is wide");
        let rough = function.with(|rules| rules.value(*x));
        assert!((rough / y.nearest() - 1.0).abs() < 1e-12, "{case}: {rough} is far off");
    }
    assert!(function.exact(&exact(*x)).is_none_or(|value| value == *y), "{case}");
    for _ in 0..30 {
        let (arguments, values) =
            (around(rng, Interval::point(*x)).intersect(piece), around(rng, y.enclosure()));
        assert_holds(function.enclose(arguments), y, format_args!("{case}, image of {arguments}"));
        let preimage = function.with(|rules| rules.preimage(values, arguments));
        assert_holds(preimage, &exact(*x), format_args!("{case}, preimage of {values} in {arguments}"));
    }
}

fn check_slopes(function: Function, points: [&(f64, Number); 3]) {
    let [a, b, c] = points;
    let range = Interval::closed(a.0, c.0);
    let case = format_args!("{function:?} at {:e}, {:e}, {:e}", a.0, b.0, c.0);
    let (left, right) = (secant(a, b), secant(b, c));
    let slopes = function.with(|rules| rules.derivative(range, rules.image(range)));
    assert!(
        slopes.lo <= left.nearest() && left.nearest() <= slopes.hi || left.nearest().abs() == f64::MAX,
        "{case}: {slopes}"
    );
    assert!(!function.with(|rules| rules.is_increasing()) || left > Number::ZERO, "{case}");
    let is_convex = match function.with(|rules| rules.shape(range)) {
        // The reference is too coarse for second differences over such short steps.
        _ if (b.0 - a.0).min(c.0 - b.0) < 1e-30 => return,
        Shape::Convex | Shape::Kink => true,
        Shape::Concave => false,
        Shape::ConvexConcave if a.0 >= 0.0 || c.0 <= 0.0 => c.0 <= 0.0,
        Shape::ConcaveConvex if a.0 >= 0.0 || c.0 <= 0.0 => a.0 >= 0.0,
        _ => return,
    };
    assert!(if is_convex { left <= right } else { left >= right }, "{case}: bends the other way");
}

#[test]
fn every_rule_agrees_with_the_graph() {
    let rng = &mut Rng::with_seed(1);
    for function in FUNCTIONS.into_iter().chain([Function::Residual]) {
        for &piece in function.domain() {
            let points = graph(function, piece, rng);
            for (index, point) in points.iter().enumerate() {
                check_point(function, piece, point, rng);
                let stride = if rng.bool() { 1 } else { rng.usize(1..20) };
                if let Some(last) = points.get(index + 2 * stride) {
                    check_slopes(function, [point, &points[index + stride], last]);
                }
            }
        }
    }
}

#[test]
fn saturated_values_stay_strictly_inside_their_limits() {
    for x in [40.0, 801.0, 1e300, f64::MAX] {
        for (function, low) in [(Function::Sigmoid, 0.0), (Function::Tanh, -1.0), (Function::Erf, -1.0)] {
            let [left, right] = [-x, x].map(|x| function.enclose(Interval::point(x)));
            assert!(left.lo_open && (low..=low + 1e-17).contains(&left.lo), "{function:?}");
            assert!(right.hi == 1.0 && right.hi_open && right.lo < 1.0 && left.hi > low, "{function:?}");
        }
    }
    let [small, large] = [-1e300, 1e300].map(|x| Function::Exp.enclose(Interval::point(x)));
    assert!(small.lo == 0.0 && small.lo_open && small.hi > 0.0 && large.lo > 1e308 && !large.is_empty());
}

/// A checker often has a point where the solver had a range.
#[test]
fn a_wave_at_a_point_is_no_looser_than_on_a_range_that_ends_there() {
    for function in [Function::Sin, Function::Cos] {
        for x in [-2.5, 1e-9, 0.75, 4.0] {
            let at_point = function.enclose(Interval::point(x));
            for range in [Interval::closed(x - 0.25, x), Interval::closed(x, x + 0.25)] {
                assert!(at_point.is_subset(function.enclose(range)), "{function:?} on {range}");
            }
        }
    }
}

#[test]
fn the_inverse_sigmoid_survives_cancellation_near_one_half() {
    let constants = &mut Consts::new().unwrap();
    for y in [0.500001, 0.499999, 0.5f64.next_up(), 0.5f64.next_down()] {
        let odds = big(y).div(&big(1.0).sub(&big(y), BITS, ROUNDING), BITS, ROUNDING);
        let logit = to_number(&odds.ln(BITS, ROUNDING, constants));
        assert_holds(Interval::point(y).logit(), &logit, format_args!("logit of {y}"));
    }
}

#[test]
fn nothing_is_known_outside_the_domain() {
    let cases =
        [(Function::Log, 0.0), (Function::Root(2), -1.0), (Function::Asin, 2.0), (Function::Reciprocal, 0.0)];
    for (function, x) in cases {
        assert_eq!(function.exact(&exact(x)), None);
        assert_eq!(function.enclose(Interval::point(x).hull(Interval::ONE)), Interval::ENTIRE);
    }
}

#[test]
fn ties_round_to_even() {
    for (tie, even) in [(-2.5, -2.0), (-1.5, -2.0), (-0.5, 0.0), (0.5, 0.0), (1.5, 2.0), (2.5, 2.0)] {
        assert_eq!(Function::Round.exact(&exact(tie)), Some(exact(even)));
        let arguments = |value| Function::Round.with(|rules| rules.preimage(value, Interval::ENTIRE));
        let odd = 2.0 * tie - even;
        assert!(
            arguments(Interval::point(even)).contains(tie) && !arguments(Interval::point(odd)).contains(tie)
        );
        assert_eq!(Function::Round.enclose(arguments(Interval::point(odd))), Interval::point(odd));
    }
}

#[test]
fn a_function_of_a_taylor_model_holds_its_value() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..150 {
        let (symbols, arguments) = taylor::polynomials(rng);
        for (function, (x, at)) in
            FUNCTIONS.into_iter().flat_map(|own| arguments.iter().map(move |x| (own, x)))
        {
            let (model, image) = function.of_taylor(x, x.range().intersect(around(rng, *at)));
            let value = function.enclose(*at);
            assert!(!taylor::value_at(&model, symbols).intersect(value).is_empty(), "{function:?} of {x:?}");
            assert!(!image.intersect(value).is_empty(), "{function:?} of {x:?}");
        }
    }
}

/// A wrong third derivative would show only in a remainder, which has room to hide it.
#[test]
fn each_higher_derivative_is_the_slope_of_the_one_before() {
    let derivatives = |function: Function, x: f64| {
        let x = Some(Interval::point(x)).filter(|&x| function.is_defined_on(x))?;
        let (y, slope) = (function.enclose(x), function.slopes(x));
        let [second, third] = function.with(|rules| rules.higher_derivatives(x, y, slope))?;
        Some([slope, second, third].map(Interval::centre))
    };
    let mut compared = 0;
    for (function, x) in FUNCTIONS.into_iter().flat_map(|own| [-2.5, -0.7, 0.3, 1.9].map(|x| (own, x))) {
        let [Some(left), Some(own), Some(right)] = [x - 1e-6, x, x + 1e-6].map(|x| derivatives(function, x))
        else {
            continue;
        };
        for order in [1, 2] {
            let secant = (right[order - 1] - left[order - 1]) / 2e-6;
            assert!((secant - own[order]).abs() < 1e-6 * (1.0 + secant.abs()), "{function:?} at {x}");
            compared += 1;
        }
    }
    assert!(compared > 120, "{compared}");
}
