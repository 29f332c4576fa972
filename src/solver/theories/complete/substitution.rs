//! Changes of variables that make nonlinear constraints simpler. Each maps solutions to solutions both ways.

use rustc_hash::FxHashMap;

use super::Values;
use super::ranges::{self, Ranges};
use super::work::{Costly, Work};
use crate::numbers::Number;
use crate::proof::literal::{Literal, Var};
use crate::solver::theories::algebra::{Polynomial, joined, quotient};
use crate::solver::tunables::MAX_SUBSTITUTED_TERMS;

/// A variable, and its old value in terms of the new variables.
pub type Substitution = (Var, Polynomial);

/// Solves equations for variables, and then gives a variable to each integer cofactor.
pub fn simplify(
    ranges: &mut Ranges,
    is_whole: &dyn Fn(Var) -> bool,
    work: &Work,
) -> Costly<Vec<Substitution>> {
    let (mut done, mut tried) = (Vec::new(), Vec::new());
    lower_powers(ranges, is_whole, work)?;
    while ranges.absurdity.is_none() && !ranges.is_linear() {
        work.spend(ranges.rows.keys().map(|own| own.terms().len()).sum())?;
        let solutions =
            ranges.rows.iter().filter(|(_, ends)| ranges::width(ends) == Some(Number::ZERO)).filter_map(
                |(own, ends)| {
                    let zero = own - &Polynomial::constant(ends[0].as_ref()?.value.clone());
                    let (var, weight) = isolated(&zero, is_whole, &tried)?;
                    Some((
                        var,
                        &Polynomial::monomial(&[var]) - &zero.scaled(&(&Number::ONE / &weight)),
                        ranges::reasons(ends),
                    ))
                },
            );
        let simplest = solutions.min_by_key(|(_, value, _)| (value.degree(), value.terms().len()));
        let renaming = || ranges.rows.keys().find_map(|own| cofactor(own, is_whole, &tried));
        let Some((var, value, reasons)) = simplest.or_else(renaming) else { break };
        tried.push(var);
        if let Some(new) = rewritten(
            ranges,
            |own| own.substituted(var, &value, &Polynomial::constant(1), MAX_SUBSTITUTED_TERMS),
            &reasons,
            is_whole,
            work,
        )? {
            *ranges = new;
            done.push((var, value));
        }
    }
    Ok(done)
}

/// A variable that occurs only by itself, and its weight. An integer must be whole whatever the rest is.
fn isolated(polynomial: &Polynomial, is_whole: &dyn Fn(Var) -> bool, tried: &[Var]) -> Option<(Var, Number)> {
    let all = || polynomial.monomials().flatten();
    polynomial.terms().iter().rev().find_map(|(monomial, weight)| {
        let &[var] = &monomial[..] else { return None };
        let stays_whole = || weight.abs() == Number::ONE && all().all(|&x| is_whole(x));
        let fits = !tried.contains(&var)
            && (!is_whole(var) || stays_whole())
            && all().filter(|&&x| x == var).count() == 1;
        fits.then(|| (var, weight.clone()))
    })
}

/// For a product such as `d * (3p - q)` over the integers, lets `q` stand for the second factor. Bounds on the
/// product then leave that variable few values, as they do when remainders by `d` are compared.
fn cofactor(
    product: &Polynomial,
    is_whole: &dyn Fn(Var) -> bool,
    tried: &[Var],
) -> Option<(Var, Polynomial, Vec<Literal>)> {
    let is_candidate = product.degree() == 2
        && product.terms().len() > 1
        && product.monomials().flatten().all(|&x| is_whole(x));
    product.monomials().next().filter(|_| is_candidate)?.iter().find_map(|&factor| {
        let terms = product
            .terms()
            .iter()
            .map(|(monomial, weight)| Some((quotient(monomial, &[factor])?, weight.clone())));
        let other = Polynomial::new(terms.collect::<Option<_>>()?);
        let (var, sign) = isolated(&other, is_whole, &[tried, &[factor]].concat())?;
        let own = Polynomial::monomial(&[var]);
        Some((var, &own + &(&own - &other).scaled(&sign), Vec::new()))
    })
}

/// Uses each equation such as `y^2 = 5` to lower the powers of its variable in the other constraints.
fn lower_powers(ranges: &mut Ranges, is_whole: &dyn Fn(Var) -> bool, work: &Work) -> Costly<()> {
    let roots = ranges.rows.iter().filter_map(|(own, ends)| {
        let [(power, _)] = own.terms() else { return None };
        let is_root =
            power.len() > 1 && power.iter().all(|x| *x == power[0]) && ranges::width(ends)?.is_zero();
        Some((power.clone(), ends[0].as_ref()?.value.clone(), ranges::reasons(ends))).filter(|_| is_root)
    });
    for (power, value, reasons) in roots.collect::<Vec<_>>() {
        let lower = |(monomial, weight): &(Vec<Var>, Number)| {
            let (mut monomial, mut weight) = (monomial.clone(), weight.clone());
            while let Some(rest) = quotient(&monomial, &power) {
                (monomial, weight) = (rest, &weight * &value);
            }
            (monomial, weight)
        };
        let change = |own: &Polynomial| {
            Some(if own.monomials().eq([&power]) {
                own.clone()
            } else {
                Polynomial::new(own.terms().iter().map(lower).collect())
            })
        };
        if ranges.absurdity.is_none()
            && let Some(new) = rewritten(ranges, change, &reasons, is_whole, work)?
        {
            *ranges = new;
        }
    }
    Ok(())
}

/// Changes each polynomial in a way that `reasons` justify. Gives `None` if one would grow too large.
fn rewritten(
    ranges: &Ranges,
    change: impl Fn(&Polynomial) -> Option<Polynomial>,
    reasons: &[Literal],
    is_whole: &dyn Fn(Var) -> bool,
    work: &Work,
) -> Costly<Option<Ranges>> {
    let mut new = Ranges::default();
    for (polynomial, ends) in &ranges.rows {
        let (Some(changed), mut ends) = (change(polynomial), ends.clone()) else {
            return work.spend(10 * MAX_SUBSTITUTED_TERMS).map(|()| None);
        };
        if changed != *polynomial {
            ends.iter_mut().flatten().for_each(|end| end.reasons = joined(&[&end.reasons, reasons]));
        }
        new.add(&changed, ends, is_whole, work)?;
    }
    Ok(Some(new))
}

/// The values of the original variables. One that no constraint holds any more is zero.
pub fn undo(substitutions: &[Substitution], values: Values) -> Values {
    let mut values: FxHashMap<Var, Number> = values.into_iter().collect();
    for (var, polynomial) in substitutions.iter().rev() {
        let mut total = Number::ZERO;
        for (monomial, weight) in polynomial.terms() {
            total = &total
                + &monomial
                    .iter()
                    .fold(weight.clone(), |product, &x| &product * &*values.entry(x).or_default());
        }
        values.insert(*var, total);
    }
    values.into_iter().collect()
}
