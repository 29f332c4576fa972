//! Sturm's test for a polynomial in one variable. It refutes `p(x) > 0` where `p` only touches zero.

use super::fact::{Contradiction, Fact, Sign, joined};
use crate::numbers::Number;
use crate::proof::{self, literal::Var};
use crate::solver::limit::Deadline;
use crate::solver::proof_log::Derivation;
use crate::solver::tunables::MAX_STURM_SIZE;

/// Coefficients from the constant up, the last one not zero.
type Dense = Vec<Number>;

/// Looks for an inequality in one variable that fails everywhere between that variable's bounds.
pub fn refute(facts: &[Fact], deadline: &Deadline) -> Option<Contradiction> {
    let inequalities = facts.iter().filter(|fact| fact.sign != Sign::Zero);
    let simple: Vec<(Var, Dense, &Fact)> =
        inequalities.filter_map(|fact| dense(fact).map(|(x, p)| (x, p, fact))).collect();
    let curves = simple.iter().filter(|(_, p, _)| p.len() > 2 && size(p) <= MAX_STURM_SIZE);
    curves.take_while(|_| !deadline.is_past()).find_map(|(x, p, fact)| {
        let ends = |is_lower: bool| {
            let lines = simple
                .iter()
                .filter(move |(y, line, _)| y == x && line.len() == 2 && line[1].is_positive() == is_lower);
            lines.map(|(_, line, bound)| (&-&line[0] / &line[1], *bound))
        };
        let (lower, upper) =
            (ends(true).max_by(|a, b| a.0.cmp(&b.0)), ends(false).min_by(|a, b| a.0.cmp(&b.0)));
        let holds_at = |(end, bound): &(Number, &Fact)| {
            let value = value(p, end);
            bound.sign != Sign::Positive
                && (value.is_positive() || (value.is_zero() && fact.sign != Sign::Positive))
        };
        let is_refuted = !lower.iter().chain(&upper).any(holds_at)
            && fails_between(p, fact.sign, [&lower, &upper].map(|end| end.as_ref().map(|(end, _)| end)));
        let bounds = lower.iter().chain(&upper).map(|(_, bound)| &bound.reasons[..]);
        is_refuted.then(|| {
            let [below, above] =
                [&lower, &upper].map(|end| end.as_ref().map(|(_, bound)| bound.derivation.clone()));
            let step = proof::Fact::Sturm {
                fact: 0,
                lower: below.as_ref().map(|_| 1),
                upper: above.as_ref().map(|_| 2),
            };
            let derivation = Derivation::new(
                step,
                &[&fact.derivation, &below.unwrap_or_default(), &above.unwrap_or_default()],
            );
            (joined(&bounds.chain([&fact.reasons[..]]).collect::<Vec<_>>()), derivation)
        })
    })
}

fn size(p: &Dense) -> usize {
    p.len() * p.iter().map(|weight| weight.heap_bits().max(32)).sum::<usize>()
}

fn dense(fact: &Fact) -> Option<(Var, Dense)> {
    let &x = fact.polynomial.monomials().flatten().next()?;
    let mut coefficients = vec![Number::ZERO; fact.polynomial.degree() + 1];
    for (monomial, weight) in fact.polynomial.terms() {
        monomial.iter().all(|&factor| factor == x).then(|| coefficients[monomial.len()] = weight.clone())?;
    }
    Some((x, coefficients))
}

/// Whether `p` lacks the sign everywhere strictly between the ends.
fn fails_between(p: &Dense, sign: Sign, [lower, upper]: [Option<&Number>; 2]) -> bool {
    if !sign_beside(p, lower, true).is_lt() {
        return false;
    }
    // Each polynomial here has the roots of the one before, with their multiplicities one less.
    let mut counts = Vec::new();
    let mut rest = p.clone();
    while rest.len() > 1 {
        let mut chain = sturm_chain(rest);
        let changes = |end: Option<&Number>, is_lower: bool| {
            chain
                .windows(2)
                .filter(|pair| sign_beside(&pair[0], end, is_lower) != sign_beside(&pair[1], end, is_lower))
                .count()
        };
        counts.push(changes(lower, true).saturating_sub(changes(upper, false)));
        rest = chain.pop().unwrap_or_default();
    }
    // A root of even multiplicity keeps the sign.
    counts
        .chunks(2)
        .all(|pair| pair[0] == if sign == Sign::Positive { *pair.get(1).unwrap_or(&0) } else { 0 })
}

/// The Sturm sequence of `p`, which ends with the greatest common divisor of `p` and its derivative.
fn sturm_chain(p: Dense) -> Vec<Dense> {
    let (mut next, mut chain) = (derivative(&p), vec![p]);
    while let Some(leading) = next.last() {
        let size = leading.abs();
        let divisor: Dense = next.iter().map(|weight| weight / &size).collect();
        next = chain[chain.len() - 1].iter().map(|weight| -weight).collect();
        while next.len() >= divisor.len() {
            let factor = &next[next.len() - 1] / &divisor[divisor.len() - 1];
            for (weight, other) in next.iter_mut().rev().zip(divisor.iter().rev()) {
                *weight = &*weight - &(&factor * other);
            }
            while next.pop_if(|weight| weight.is_zero()).is_some() {}
        }
        chain.push(divisor);
    }
    chain
}

/// The sign of `p` just inside an end, which is infinite if absent.
fn sign_beside(p: &Dense, end: Option<&Number>, is_lower: bool) -> std::cmp::Ordering {
    let (leading, is_mirrored) = match end {
        None => (p[p.len() - 1].clone(), is_lower && p.len().is_multiple_of(2)),
        Some(end) => {
            let values =
                std::iter::successors(Some(p.clone()), |p| Some(derivative(p))).map(|p| value(&p, end));
            let (order, value) =
                values.enumerate().find(|(_, value)| !value.is_zero()).expect("p is not zero");
            (value, !is_lower && order % 2 == 1)
        }
    };
    if is_mirrored { Number::ZERO.cmp(&leading) } else { leading.cmp(&Number::ZERO) }
}

fn derivative(p: &Dense) -> Dense {
    p.iter().zip(0..).skip(1).map(|(weight, exponent)| weight * &Number::from(exponent)).collect()
}

fn value(p: &Dense, x: &Number) -> Number {
    p.iter().rev().fold(Number::ZERO, |total, weight| &(&total * x) + weight)
}
