//! Sturm's theorem, for a polynomial in one variable.

use super::{Sign, Signed};
use crate::numbers::Number;

/// Beyond this many coefficients times their bits, the remainders grow too long.
const MAX_SIZE: usize = 100_000;

/// From the leading coefficient, which is not zero, down to the constant.
type Dense = Vec<Number>;

/// Whether the fact fails wherever its variable satisfies both linear bounds.
pub fn refutes((polynomial, sign): &Signed, [lower, upper]: [Option<&Signed>; 2]) -> Option<bool> {
    let x = *polynomial.terms().last()?.0.first()?;
    let dense = |(polynomial, _): &Signed| {
        let mut weights = vec![Number::ZERO; polynomial.terms().last()?.0.len() + 1];
        for (factors, weight) in polynomial.terms() {
            *weights.get_mut(factors.len()).filter(|_| factors.iter().all(|&factor| factor == x))? =
                weight.clone();
        }
        Some(weights.into_iter().rev().collect::<Dense>())
    };
    let p = dense(&(polynomial.clone(), *sign))?;
    (p.len() * p.iter().map(|weight| weight.bits().max(32)).sum::<usize>() <= MAX_SIZE).then_some(())?;
    let mut ends = [None, None];
    for (index, bound) in
        [lower, upper].into_iter().enumerate().filter_map(|(index, bound)| Some((index, bound?)))
    {
        let [slope, offset] = &dense(bound)?[..] else { return None };
        let end = (-offset).checked_div(slope).filter(|_| slope.is_negative() == (index == 1))?;
        if bound.1 != Sign::Positive
            && sign.admits(&divide(p.clone(), &[Number::ONE, -&end]).1.pop().unwrap_or(Number::ZERO))
        {
            return Some(false);
        }
        ends[index] = Some(end);
    }
    // With ends in the wrong order there is no point between them, so any answer is right.
    let roots = count_roots(p.clone(), &ends, *sign == Sign::Positive);
    Some(is_negative_inside(&p, ends[0].as_ref(), true) && roots == 0)
}

/// The distinct roots strictly between the ends; if `only_odd`, those at which the sign changes.
fn count_roots(p: Dense, ends: &[Option<Number>; 2], only_odd: bool) -> isize {
    let powers = (1..p.len()).rev().map(|exponent| Number::from(exponent as i32));
    let (mut next, mut chain): (Dense, _) = (p.iter().zip(powers).map(|(a, n)| a * &n).collect(), vec![p]);
    while let Some(size) = next.first().map(Number::abs) {
        let divisor: Dense = next.iter().filter_map(|weight| weight.checked_div(&size)).collect();
        next = divide(chain[chain.len() - 1].clone(), &divisor).1.iter().map(|weight| -weight).collect();
        chain.push(divisor);
    }
    let [before, after] = [0, 1].map(|index| {
        let signs: Vec<bool> =
            chain.iter().map(|p| is_negative_inside(p, ends[index].as_ref(), index == 0)).collect();
        signs.windows(2).filter(|pair| pair[0] != pair[1]).count() as isize
    });
    // The chain ends in a polynomial with the same roots, each of one multiplicity less.
    let repeated = chain.pop().filter(|last| only_odd && last.len() > 1);
    before - after - repeated.map_or(0, |last| count_roots(last, ends, true))
}

/// The sign just inside an end, which is infinite if absent.
fn is_negative_inside(p: &Dense, end: Option<&Number>, is_lower: bool) -> bool {
    let Some(end) = end else { return p[0].is_negative() != (is_lower && p.len().is_multiple_of(2)) };
    match divide(p.clone(), &[Number::ONE, -end]) {
        (quotient, remainder) if remainder.is_empty() => {
            is_negative_inside(&quotient, Some(end), is_lower) == is_lower
        }
        (_, remainder) => remainder[0].is_negative(),
    }
}

/// The quotient and the remainder, for a divisor that starts with 1 or -1.
fn divide(mut rest: Dense, divisor: &[Number]) -> (Dense, Dense) {
    let mut quotient = Vec::new();
    while rest.len() >= divisor.len() {
        let factor = &rest.remove(0) * &divisor[0];
        rest.iter_mut()
            .zip(&divisor[1..])
            .for_each(|(weight, other)| *weight = &*weight - &(&factor * other));
        quotient.push(factor);
    }
    (quotient, rest.into_iter().skip_while(Number::is_zero).collect())
}
