//! Guesses exact values of the form `a + b√d`. Where more constraints touch than there are variables to solve
//! them for, as in a tight packing, no box can be proved to hold a solution, and only exact values do.

use super::implicant::Implicant;
use super::newton;
use super::repair::Repairer;
use crate::formula::{Assignment, Node, Sort, Term, Value};
use crate::numbers::{Number, Surd};
use crate::solver::tunables;

/// A witness near `point`, which satisfies the implicant's comparisons up to rounding. Where the solutions can
/// move, most are not of that form. So one coordinate after another is pinned to an integer, and the others follow.
pub fn guess(repairer: &Repairer, implicant: &Implicant, point: &Assignment) -> Option<Assignment> {
    let plan = &repairer.check.plan;
    let is_real = |&x: &Term| plan.is_free_variable(x) && plan.formula.sort(x) == Sort::Real;
    let reals: Vec<Term> = repairer.unknowns.iter().copied().filter(is_real).collect();
    let is_algebraic = |&term: &Term| !matches!(plan.formula.node(term), Node::Apply(function, _) if function.is_transcendental());
    if reals.len() > tunables::MAX_SURD_UNKNOWNS || !plan.order.iter().all(is_algebraic) {
        return None;
    }
    let (mut point, mut pinned) = (point.clone(), Vec::new());
    loop {
        let value = |x: Term| point.values[&x].enclosure().centre();
        let (mut exact, mut loose) = (point.clone(), Vec::new());
        repairer.charge(reals.len() * tunables::TICKS_PER_SURD);
        for &x in &reals {
            match recognise(value(x)) {
                Some(surd) => exact.set_surd(x, surd),
                None => loose.push((x, value(x))),
            }
        }
        if let Some(witness) = repairer.accept(exact) {
            return Some(witness);
        }
        let distance = |(_, value): &(Term, f64)| (value - value.round()).abs();
        let (x, value) = loose.into_iter().min_by(|a, b| distance(a).total_cmp(&distance(b)))?;
        pinned.push(x);
        (pinned.len() <= tunables::MAX_PINNED_UNKNOWNS).then_some(())?;
        point.values.insert(x, Value::Exact(repairer.bounds.clamp(x, Number::from_f64(value.round())?)));
        point = newton::polish(repairer, implicant, &point, 0.0, &|x| !pinned.contains(&x))?;
    }
}

/// The root near `value` of the simplest polynomial `p·x² + q·x + r` over the integers that has one.
fn recognise(value: f64) -> Option<Surd> {
    let (most, number) = (tunables::MAX_SURD_COEFFICIENT, Number::from_f64);
    let pairs = (1..=most).flat_map(|size| (0..=size).flat_map(move |p| [(p, size - p), (p, p - size)]));
    pairs.map(|(p, q)| (f64::from(p), f64::from(q))).find_map(|(p, q)| {
        let (sum, slope) = ((p * value + q) * value, 2.0 * p * value + q);
        let r = -sum.round();
        ((sum + r).abs() < tunables::SURD_TOLERANCE * slope.abs()).then_some(())?;
        if p == 0.0 {
            return Some((&number(-r)? / &number(q)?).into());
        }
        let (root, twice) = (Surd::root(&number(q * q - 4.0 * p * r)?)?, number(2.0 * p)?);
        Surd::from(&number(-q)? / &twice).plus(&(&number(slope.signum())? / &twice), &root)
    })
}
