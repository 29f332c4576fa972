//! Partial operations, in terms of the formula's total ones.
//!
//! Outside its domain each has an unspecified value of its own. Letting the encoding's value
//! through would tie it to others: `(mod n 0)` would be `n`, and `arccos 2` would fix `arcsin 2`.

use crate::formula::{Formula, Function, Linear, Node, Sort, Term};
use crate::numbers::Number;

/// The conditions that `x` is negative, zero and positive.
fn signs(formula: &mut Formula, x: Term) -> [Term; 3] {
    let zero = formula.constant(Number::ZERO);
    [formula.less(x, zero), formula.equal(x, zero), formula.less(zero, x)]
}

/// The value of the first case whose condition holds.
fn cases<const N: usize>(formula: &mut Formula, cases: [(Term, Term); N], otherwise: Term) -> Term {
    cases.into_iter().rfold(otherwise, |rest, (condition, value)| formula.ite(condition, value, rest))
}

/// Rounds so that the remainder is not negative.
fn euclidean_quotient(formula: &mut Formula, dividend: Term, divisor: Term) -> Term {
    let [negative, ..] = signs(formula, divisor);
    let magnitude = formula.apply(Function::Abs, divisor);
    let ratio = formula.divide(dividend, magnitude);
    let rounded = formula.apply(Function::Floor, ratio);
    let negated = formula.negate(rounded);
    formula.ite(negative, negated, rounded)
}

fn unless_zero(
    formula: &mut Formula,
    symbol: &'static str,
    [dividend, divisor]: [Term; 2],
    value: Term,
) -> Term {
    let [_, zero, _] = signs(formula, divisor);
    let unspecified = formula.unspecified(symbol, &[dividend], Sort::Int);
    formula.ite(zero, unspecified, value)
}

pub fn div(formula: &mut Formula, dividend: Term, divisor: Term) -> Term {
    let quotient = euclidean_quotient(formula, dividend, divisor);
    unless_zero(formula, "div", [dividend, divisor], quotient)
}

pub fn modulo(formula: &mut Formula, dividend: Term, divisor: Term) -> Term {
    let magnitude = formula.apply(Function::Abs, divisor);
    let ratio = formula.divide(dividend, magnitude);
    let quotient = formula.apply(Function::Floor, ratio);
    let multiple = formula.multiply(magnitude, quotient);
    let remainder = formula.subtract(dividend, multiple);
    unless_zero(formula, "mod", [dividend, divisor], remainder)
}

/// z3's `rem`, which is `mod` with the sign of the divisor.
pub fn remainder(formula: &mut Formula, dividend: Term, divisor: Term) -> Term {
    let ([negative, ..], size) = (signs(formula, divisor), modulo(formula, dividend, divisor));
    let negated = formula.negate(size);
    formula.ite(negative, negated, size)
}

pub fn divisible(formula: &mut Formula, dividend: Term, divisor: Term) -> Term {
    let remainder = modulo(formula, dividend, divisor);
    signs(formula, remainder)[1]
}

pub fn is_integer(formula: &mut Formula, x: Term) -> Term {
    let floor = formula.apply(Function::Floor, x);
    formula.equal(floor, x)
}

/// `quarters * pi/2 - angle`
fn turned(formula: &mut Formula, quarters: i32, angle: Term) -> Term {
    let one = formula.constant(Number::ONE);
    let eighth = formula.apply(Function::Atan, one);
    let summands = vec![((2 * quarters).into(), eighth), (Number::MINUS_ONE, angle)];
    formula.sum(Linear { summands, constant: Number::ZERO })
}

pub fn acos(formula: &mut Formula, x: Term) -> Term {
    let [low, zero, high] = [-1, 0, 1].map(|value| formula.constant(value.into()));
    if x == high {
        return zero;
    }
    let ends = [formula.less_equal(low, x), formula.less_equal(x, high)];
    let defined = formula.and(ends);
    let complement = formula.apply(Function::Asin, x);
    let (angle, unspecified) =
        (turned(formula, 1, complement), formula.unspecified("acos", &[x], Sort::Real));
    formula.ite(defined, angle, unspecified)
}

/// The angle of the point `(x, y)`, in `(-pi, pi]`.
pub fn atan2(formula: &mut Formula, y: Term, x: Term) -> Term {
    let ([left, _, right], [below, _, above]) = (signs(formula, x), signs(formula, y));
    let [from_x_axis, from_y_axis] = [(y, x), (x, y)].map(|(opposite, adjacent)| {
        let slope = formula.divide(opposite, adjacent);
        formula.apply(Function::Atan, slope)
    });
    let (upper, lower) = (turned(formula, 1, from_y_axis), turned(formula, -1, from_y_axis));
    let (pi, unspecified) = (formula.pi(), formula.unspecified("atan2", &[], Sort::Real));
    let mut pieces = [(right, from_x_axis), (above, upper), (below, lower), (left, pi)];
    // Where `y` cannot be negative, one smooth piece covers both signs of `x`.
    if matches!(formula.node(y), Node::Apply(Function::Root(2) | Function::Abs | Function::Exp, _)) {
        pieces.swap(0, 1);
    }
    cases(formula, pieces, unspecified)
}

/// Unspecified for a negative base with a fractional exponent, and for zero with a negative one.
/// `x^0` is 1, and `x^0.5` is `sqrt x`.
pub fn power(formula: &mut Formula, base: Term, exponent: Term) -> Term {
    let [negative, zero, positive] = signs(formula, base);
    let unspecified = formula.unspecified("pow", &[base, exponent], Sort::Real);
    let Some((numerator, degree)) = formula.as_constant(exponent).and_then(small_fraction) else {
        return general_power(formula, base, exponent, unspecified);
    };
    let root = formula.apply(Function::Root(degree), base);
    let magnitude = formula.apply(Function::Power(numerator.unsigned_abs()), root);
    let inverse = formula.apply(Function::Reciprocal, magnitude);
    match (numerator, degree) {
        (0.., 1) | (1, 2) => magnitude,
        (0.., _) => formula.ite(negative, unspecified, magnitude),
        (_, 1) => formula.ite(zero, unspecified, inverse),
        _ => formula.ite(positive, inverse, unspecified),
    }
}

/// The numerator and the denominator, where a root and a power serve better than a logarithm.
fn small_fraction(value: &Number) -> Option<(i32, u32)> {
    let (numerator, denominator) = value.to_ratio().into_parts();
    Some((numerator.try_into().ok()?, denominator.try_into().ok().filter(|&degree| degree <= 16)?))
}

fn general_power(formula: &mut Formula, base: Term, exponent: Term, unspecified: Term) -> Term {
    let ([_, base_is_zero, base_is_positive], [_, is_zero, is_positive]) =
        (signs(formula, base), signs(formula, exponent));
    let [zero, one, two] = [0, 1, 2].map(|value| formula.constant(value.into()));
    let [of_positive, magnitude] = [base, formula.negate(base)].map(|base| {
        let logarithm = formula.apply(Function::Log, base);
        let scaled = formula.multiply(exponent, logarithm);
        formula.apply(Function::Exp, scaled)
    });
    let of_zero = cases(formula, [(is_positive, zero), (is_zero, one)], unspecified);
    let (halved, half) = (formula.divide(exponent, two), formula.divide(one, two));
    let even = (is_integer(formula, halved), magnitude);
    let odd = (is_integer(formula, exponent), formula.negate(magnitude));
    let square_root = (formula.equal(exponent, half), formula.apply(Function::Root(2), base));
    let all = [(base_is_positive, of_positive), (base_is_zero, of_zero), even, odd, square_root];
    cases(formula, all, unspecified)
}

/// SMT-LIB's `**` on integers: with a negative exponent, `(** m n)` is `(div 1 (** m (- n)))`.
pub fn integer_power(formula: &mut Formula, base: Term, exponent: Term) -> Term {
    // An operand such as `(^ n (- 1))` is written with integers alone, and is yet no integer.
    if [base, exponent].iter().any(|&operand| formula.sort(operand) != Sort::Int) {
        return power(formula, base, exponent);
    }
    let [zero, one, two] = [0, 1, 2].map(|value| formula.constant(value.into()));
    if let Some((whole, _)) = formula.as_constant(exponent).and_then(small_fraction) {
        let magnitude = formula.apply(Function::Power(whole.unsigned_abs()), base);
        return if whole < 0 { div(formula, one, magnitude) } else { magnitude };
    }
    // Unless m is 0, exp(n log |m|) is the magnitude or, where that is 0, at most 1/2. So adding 1/4 and
    // rounding down gives the magnitude exactly, even from an enclosure that is a little too wide.
    let size = formula.apply(Function::Abs, base);
    let size = formula.max(size, one);
    let logarithm = formula.apply(Function::Log, size);
    let scaled = formula.multiply(exponent, logarithm);
    let exponential = formula.apply(Function::Exp, scaled);
    let shifted = formula.affine(Number::ONE, exponential, Number::from_f64(0.25).expect("it is finite"));
    let magnitude = formula.apply(Function::Floor, shifted);

    let ([_, base_is_zero, base_is_positive], [_, is_zero, is_positive]) =
        (signs(formula, base), signs(formula, exponent));
    let unspecified = div(formula, one, zero);
    let of_zero = cases(formula, [(is_positive, zero), (is_zero, one)], unspecified);
    let (is_even, negated) = (divisible(formula, exponent, two), formula.negate(magnitude));
    cases(formula, [(base_is_positive, magnitude), (base_is_zero, of_zero), (is_even, magnitude)], negated)
}
