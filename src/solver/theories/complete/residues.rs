//! Refutes polynomial constraints over the integers modulo a small number, by trying all residues. A square,
//! for instance, is never 2 more than a multiple of 4.

use std::collections::BTreeSet;

use dashu_base::RemEuclid;
use dashu_int::IBig;
use indexmap::IndexSet;

use super::ranges::{self, Ranges};
use super::work::{Costly, Work};
use crate::numbers::Number;
use crate::proof::literal::{Literal, Var};
use crate::solver::theories::algebra::joined;
use crate::solver::tunables::MAX_MODULUS;

/// The polynomial is at most `width` modulo the modulus.
struct Congruence {
    /// The factors are places in the order of the search.
    terms: Vec<(Vec<usize>, u64)>,
    width: u64,
    /// How many variables have values once all of its own have.
    depth: usize,
    reasons: Vec<Literal>,
    has_failed: bool,
}

fn residue(value: &Number, modulus: u64) -> u64 {
    value.to_ratio().floor().rem_euclid(IBig::from(modulus)).try_into().expect("it is below the modulus")
}

pub fn refute(ranges: &Ranges, is_whole: &dyn Fn(Var) -> bool, work: &Work) -> Costly<Option<Vec<Literal>>> {
    let mut rows = Vec::from_iter(ranges.rows.iter().filter_map(|(polynomial, ends)| {
        let width = ranges::width(ends)?.nearest() as u64;
        (width < MAX_MODULUS && polynomial.monomials().flatten().all(|&x| is_whole(x)))
            .then_some((polynomial, ends, width))
    }));
    rows.sort_by_key(|(polynomial, ..)| polynomial.terms().len());
    // A modulus is worth trying if it removes a term, such as the quotient behind a remainder.
    let weights: BTreeSet<&Number> =
        rows.iter().flat_map(|(own, ..)| own.terms()).map(|(_, weight)| weight).collect();
    work.spend(weights.len() * MAX_MODULUS as usize)?;
    for modulus in
        (2..=MAX_MODULUS).filter(|&modulus| weights.iter().any(|weight| residue(weight, modulus) == 0))
    {
        let (mut order, mut congruences) = (IndexSet::<Var>::new(), Vec::new());
        for &(polynomial, ends, width) in rows.iter().filter(|(.., width)| width + 1 < modulus) {
            work.spend(5 * polynomial.terms().len())?;
            let least = &ends[0].as_ref().expect("it has a width").value;
            let mut terms = vec![(Vec::new(), residue(&-least, modulus))];
            for (monomial, weight) in
                polynomial.terms().iter().filter(|(_, weight)| residue(weight, modulus) > 0)
            {
                terms.push((
                    monomial.iter().map(|&x| order.insert_full(x).0).collect(),
                    residue(weight, modulus),
                ));
            }
            let depth = terms.iter().flat_map(|(factors, _)| factors).max().map_or(0, |last| last + 1);
            congruences.push(Congruence {
                terms,
                width,
                depth,
                reasons: ranges::reasons(ends),
                has_failed: false,
            });
        }
        if let Ok(false) =
            work.with_share(0.5, |part| has_solution(&mut congruences, order.len(), modulus, part))
        {
            let needed = congruences.iter().filter(|own| own.has_failed).map(|own| &own.reasons[..]);
            return Ok(Some(joined(&needed.collect::<Vec<_>>())));
        }
    }
    Ok(None)
}

fn has_solution(congruences: &mut [Congruence], count: usize, modulus: u64, work: &Work) -> Costly<bool> {
    let (mut values, size) =
        (Vec::<u64>::new(), congruences.iter().map(|own| own.terms.len()).sum::<usize>());
    loop {
        work.spend(1 + size / 16)?;
        let term = |(factors, weight): &(Vec<usize>, u64)| {
            factors.iter().fold(*weight, |product, &x| product * values[x] % modulus)
        };
        let mut due = congruences.iter_mut().filter(|own| own.depth == values.len());
        match due.find(|own| own.terms.iter().map(term).sum::<u64>() % modulus > own.width) {
            None if values.len() == count => return Ok(true),
            None => values.push(0),
            Some(failed) => {
                failed.has_failed = true;
                while values.pop_if(|last| *last + 1 == modulus).is_some() {}
                let Some(last) = values.last_mut() else { return Ok(false) };
                *last += 1;
            }
        }
    }
}
