//! The constraints as the formula states them, for a procedure that has no use for the bounds of a box.

use super::{Reading, Scope};
use crate::formula::{Function, Sort};
use crate::solver::cdcl::Trail;
use crate::solver::limit::Deadline;
use crate::solver::program::{Op, Program};
use crate::solver::proof_log::Derivation;
use crate::solver::theories::algebra::{Fact, Polynomial, Sign, joined};
use crate::solver::theories::simplex::fragment::Fragment;
use crate::solver::tunables::MAX_SUBSTITUTED_TERMS;

/// The facts have no derivations and no denominators. There are none if the deadline comes first. Also gives the
/// ticks that it took.
pub fn stated(
    program: &Program,
    trail: &Trail,
    base: usize,
    deadline: &Deadline,
) -> (Option<Vec<Fact>>, u64) {
    let first_split =
        (base + 1..=trail.level()).find(|&level| program.sort(trail.decision(level).var()) != Sort::Bool);
    let prefix = trail
        .entries()
        .partition_point(|entry| first_split.is_none_or(|split| (entry.level as usize) < split));
    let (fragment, scanning) = (Fragment::new(program), (program.size() + trail.entries().len()) as u64 / 4);
    let Some(Reading { mut facts, applications, work, .. }) =
        Reading::new(program, &fragment, trail, Scope::Stated(prefix), deadline)
    else {
        return (None, scanning);
    };
    for inverse in applications.iter().rev().filter(|own| own.function == Function::Reciprocal) {
        let Op::Apply(_, divisor) = *program.op(inverse.var) else { unreachable!("it is an application") };
        // The reasons of an application put its argument on one side of zero.
        let sign = Polynomial::constant(if trail.range(divisor).hi > 0.0 { 1 } else { -1 });
        let size = &inverse.argument * &sign;
        for fact in facts.iter_mut().filter(|fact| fact.polynomial.degree_in(inverse.var) > 0) {
            if let Some(cleared) =
                fact.polynomial.substituted(inverse.var, &sign, &size, MAX_SUBSTITUTED_TERMS)
            {
                (fact.polynomial, fact.reasons) = (cleared, joined(&[&fact.reasons, &inverse.reasons]));
            }
        }
        facts.push(Fact::new(size, Sign::Positive, &[&inverse.reasons], Derivation::default()));
    }
    let terms: usize = facts.iter().map(|fact| 8 + fact.polynomial.terms().len()).sum();
    (Some(facts), scanning + 2 * work + terms as u64)
}
