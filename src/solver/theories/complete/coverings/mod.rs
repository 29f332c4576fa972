//! Decides polynomial constraints by cylindrical algebraic coverings (Ábrahám, Davenport, England and Kremer,
//! 2021). Given time, it is complete over the reals.

mod divisors;
mod line;
mod point;
mod poly;
mod projection;
mod roots;
mod search;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::Decision;
use super::work::{Costly, Work};
use crate::numbers::Number;
use crate::proof::literal::Var;
use crate::solver::theories::algebra::{Fact, Polynomial, Sign};
use point::Point;
use poly::Poly;
use search::{Answer, Search};

/// After so many attempts, the orders of the variables come round again.
pub const ORDERS: u64 = 5;

/// An irrational coordinate of a solution is passed on with so many binary places.
const PLACES_OF_A_SOLUTION: usize = 96;

/// The time depends enormously on the order, so the attempts take turns among several. The first is Brown's, in
/// which the variable that is cheapest to eliminate comes last.
pub fn variables(facts: &[Fact], attempt: u64) -> Vec<Var> {
    let mut costs = FxHashMap::<Var, (usize, usize, usize)>::default();
    for monomial in facts.iter().flat_map(|fact| fact.polynomial.monomials()) {
        for run in monomial.chunk_by(|a, b| a == b) {
            let (degree, total, terms) = costs.entry(run[0]).or_default();
            (*degree, *total, *terms) = (run.len().max(*degree), monomial.len().max(*total), *terms + 1);
        }
    }
    let mut order: Vec<Var> = costs.keys().copied().collect();
    order.sort_unstable_by_key(|var| (Reverse(costs[var]), *var));
    let equations = || facts.iter().filter(|fact| fact.sign == Sign::Zero);
    let least_degree =
        |var: Var| equations().map(|fact| fact.polynomial.degree_in(var)).filter(|&own| own > 0).min();
    match attempt % ORDERS {
        // A variable that an equation gives by division keeps the point rational, if it comes last.
        1 if equations().next().is_some() => order.sort_by_cached_key(|&var| least_degree(var).map(Reverse)),
        1 => order.reverse(),
        2 => order.sort_unstable(),
        4 => fastrand::Rng::with_seed(attempt).shuffle(&mut order),
        _ => {}
    }
    order
}

/// No fact is constant.
pub fn decide(facts: &[Fact], order: &[Var], is_whole: &[bool], work: &Work) -> Costly<Decision> {
    let mut facts: Vec<&Fact> = facts.iter().collect();
    facts.sort_by_key(|fact| (fact.polynomial.degree(), fact.polynomial.terms().len()));
    let constraints = facts.iter().map(|fact| Ok((nested(&fact.polynomial, order, work)?, fact.sign)));
    let constraints = constraints.collect::<Costly<Vec<_>>>()?;
    let mut search = Search { constraints: &constraints, is_whole, projection: Default::default(), work };
    let coordinates = match search.extend(&[], false)? {
        Answer::Solution(coordinates) => coordinates,
        Answer::Refuted(reason) => {
            return Ok(Decision::refuted(reason.constraints.iter().map(|&index| &facts[index].reasons[..])));
        }
    };
    let mut values = Vec::new();
    for (level, (&var, real)) in order.iter().zip(&coordinates).enumerate() {
        Point { coordinates: &coordinates[..level], work }.recognise(real, PLACES_OF_A_SOLUTION)?;
        let [low, _] = real.ends();
        values.push((var, low.into()));
    }
    Ok(Decision::Solution { values, is_exact: coordinates.iter().all(|real| real.rational().is_some()) })
}

/// A positive multiple of the polynomial.
fn nested(polynomial: &Polynomial, order: &[Var], work: &Work) -> Costly<Poly> {
    let factor = Number::coprime_factor(polynomial.terms().iter().map(|(_, weight)| weight));
    let mut total = Poly::ZERO;
    for (monomial, weight) in polynomial.terms() {
        let level = |var: &Var| order.iter().position(|own| own == var).expect("each variable has a level");
        let product = monomial
            .iter()
            .try_fold(Poly::ONE, |product, var| product.times(&Poly::variable(level(var)), work))?;
        total.add_product(&product, &Poly::Constant((weight * &factor).to_ratio().floor()), work)?;
    }
    Ok(total)
}
