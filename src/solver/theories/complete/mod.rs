//! Decides the constraints that the Booleans have chosen as a whole, with procedures that need no splitting of
//! boxes and end on unbounded variables too. None of them has certificates.
//!
//! The constraints are read as polynomials. `lattice` decides linear ones over integers and reals, and
//! `coverings` nonlinear ones. Before those, `substitution` removes variables and `residues` tries small moduli.

mod coverings;
mod lattice;
mod ranges;
mod residues;
mod substitution;
mod work;

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::algebra::{self, Fact, Group, joined};
use super::{Context, Finding, Setup, Theory};
use crate::formula::{Function, Sort, Value};
use crate::numbers::Number;
use crate::proof::literal::{Literal, Var};
use crate::solver::cdcl::{Conflict, Trail};
use crate::solver::program::{Op, Program};
use crate::solver::tunables::{self, Policy};
use ranges::Ranges;
use work::{Costly, Spent, Work};

type Values = Vec<(Var, Number)>;

enum Decision {
    Refuted(Vec<Literal>),
    /// An irrational value is only approximated.
    Solution {
        values: Values,
        is_exact: bool,
    },
}

impl Decision {
    fn refuted<'a>(reasons: impl Iterator<Item = &'a [Literal]>) -> Self {
        Self::Refuted(joined(&reasons.collect::<Vec<_>>()))
    }
}

#[derive(Clone, Default)]
struct Complete<'a> {
    /// A program without polynomials or integers. It has something to offer there only where doubles are too coarse.
    waits_on: Option<&'a Program>,
    /// By the hash of a group of constraints. Only guesses and effort rest on this, so a collision does no harm.
    groups: FxHashMap<u64, Progress>,
    /// How many turns to let pass, and how many to let pass after the next that brings nothing new.
    rest: u32,
    next_rest: u32,
}

/// What has become of a group of constraints.
#[derive(Clone, Default)]
struct Progress {
    solution: Option<Values>,
    attempts: u64,
    /// Whether another attempt would be in vain.
    is_settled: bool,
}

pub fn start<'a>(setup: &mut Setup<'a, '_>) -> Option<Box<dyn Theory + 'a>> {
    let program = setup.program;
    let is_algebraic = |op: &Op| {
        matches!(
            op,
            Op::Product(_) | Op::Apply(Function::Power(_) | Function::Root(_) | Function::Reciprocal, _)
        )
    };
    let waits = !program.sorts.contains(&Sort::Int) && !program.ops.iter().any(is_algebraic);
    (!waits || program.ops.iter().any(is_opaque))
        .then(|| Box::new(Complete { waits_on: waits.then_some(program), ..Complete::default() }) as _)
}

impl Theory for Complete<'_> {
    fn name(&self) -> &'static str {
        "complete"
    }

    fn propagate(&mut self, context: &mut Context) -> Result<Finding, Conflict> {
        let (program, trail) = (context.program, &*context.trail);
        let (facts, reading) =
            algebra::stated(program, trail, (context.base, context.budget), context.limit.deadline());
        context.ticks += reading;
        let Some(facts) = facts else { return Ok(Finding::Nothing) };
        let (mut values, mut is_solved, mut left) = (FxHashMap::default(), true, context.budget);
        let mut groups = Group { facts, ..Group::default() }.split().into_iter();
        (self.rest, self.next_rest) = (self.next_rest, (2 * self.next_rest + 1).min(tunables::LONGEST_REST));
        while let Some(Group { facts, .. }) = groups.next() {
            let key = FxBuildHasher
                .hash_one(Vec::from_iter(facts.iter().map(|fact| (&fact.polynomial, fact.sign))));
            let progress = self.groups.entry(key).or_default();
            if !progress.is_settled {
                let is_function = |&var: &Var| is_opaque(program.op(var));
                let has_function =
                    facts.iter().any(|fact| fact.polynomial.monomials().flatten().any(is_function));
                let most = if has_function { tunables::MAX_TICKS_BESIDE_FUNCTIONS } else { u64::MAX };
                let work = Work::new(most.min(left / if groups.len() > 0 { 2 } else { 1 }), context.limit);
                let decision = decide(facts, &|var| trail.is_whole(var), progress.attempts, &work);
                (context.ticks, left) = (context.ticks + work.done(), left - work.done());
                progress.attempts += 1;
                if !has_function || matches!(decision, Ok(Decision::Refuted(_))) {
                    (self.rest, self.next_rest) = (0, 0);
                }
                match decision {
                    Ok(Decision::Refuted(literals)) => return Err(Conflict::among(literals)),
                    // The check may fail at an irrational point, and another order may give a rational one.
                    Ok(Decision::Solution { values, is_exact }) => {
                        progress.is_settled =
                            is_exact || has_function || progress.attempts > coverings::ORDERS;
                        progress.solution = Some(values);
                    }
                    Err(Spent) => progress.is_settled = work.done() == most,
                }
            }
            is_solved &= progress.solution.is_some();
            values.extend(progress.solution.iter().flatten().cloned());
        }
        if self.groups.len() > tunables::MAX_KEPT_GROUPS {
            self.groups.clear();
        }
        let value = |var: Var| match (program.sort(var), values.get(&var)) {
            (Sort::Bool, _) => Value::Truth(trail.truth(var) == Some(true)),
            (_, Some(value)) => Value::Exact(value.clone()),
            _ => Value::Within(trail.range(var)),
        };
        let guess = program.inputs.iter().map(|&(term, var)| (term, value(var)));
        Ok(if is_solved { Finding::Point(guess.collect()) } else { Finding::Nothing })
    }

    fn is_ready(&mut self, trail: &Trail) -> bool {
        self.waits_on.is_none_or(|program| algebra::is_pinned(program, trail))
            && self.rest.checked_sub(1).map(|left| self.rest = left).is_none()
    }

    fn policy(&self) -> Policy {
        tunables::COMPLETE
    }
}

/// Whether the facts leave the result free, apart from its range and some identities.
fn is_opaque(op: &Op) -> bool {
    matches!(op, Op::Apply(function, _) if function.is_transcendental() || matches!(function, Function::Round | Function::Sign))
}

fn decide(facts: Vec<Fact>, is_whole: &dyn Fn(Var) -> bool, attempt: u64, work: &Work) -> Costly<Decision> {
    let mut ranges = Ranges::new(facts, is_whole, work)?;
    let substitutions = substitution::simplify(&mut ranges, is_whole, work)?;
    let decision = match ranges.absurdity.take() {
        Some(reasons) => Decision::Refuted(reasons),
        None if ranges.is_linear() => lattice::decide(&ranges, is_whole, work)?,
        None => decide_nonlinear(&ranges, is_whole, attempt, work)?,
    };
    Ok(match decision {
        Decision::Solution { values, is_exact } => {
            Decision::Solution { values: substitution::undo(&substitutions, values), is_exact }
        }
        refuted => refuted,
    })
}

fn decide_nonlinear(
    ranges: &Ranges,
    is_whole: &dyn Fn(Var) -> bool,
    attempt: u64,
    work: &Work,
) -> Costly<Decision> {
    let facts = ranges.facts();
    let order = coverings::variables(&facts, attempt);
    let wholes: Vec<bool> = order.iter().map(|&var| is_whole(var)).collect();
    if wholes.contains(&true) {
        for refute in [residues::refute, lattice::refute] {
            if let Ok(Some(reasons)) =
                work.with_share(tunables::SHARE_OF_A_RELAXATION, |part| refute(ranges, is_whole, part))
            {
                return Ok(Decision::Refuted(reasons));
            }
        }
    }
    if order.len() > tunables::MAX_COVERED_VARIABLES {
        return Err(Spent);
    }
    coverings::decide(&facts, &order, &wholes, work)
}
