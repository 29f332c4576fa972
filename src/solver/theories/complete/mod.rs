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
use crate::solver::cdcl::Conflict;
use crate::solver::program::Op;
use crate::solver::tunables::{self, Policy};
use ranges::Ranges;
use work::{Costly, Spent, Work};

type Values = Vec<(Var, Number)>;

enum Decision {
    Refuted(Vec<Literal>),
    /// An irrational value is only approximated.
    Solution(Values),
}

impl Decision {
    fn refuted<'a>(reasons: impl Iterator<Item = &'a [Literal]>) -> Self {
        Self::Refuted(joined(&reasons.collect::<Vec<_>>()))
    }
}

#[derive(Clone, Default)]
struct Complete {
    /// By the hash of a group of constraints. A solution is only a guess, so a collision does no harm.
    solved: FxHashMap<u64, Values>,
    /// How often the coverings have run out of budget.
    attempts: u64,
}

pub fn start<'a>(setup: &mut Setup<'a, '_>) -> Option<Box<dyn Theory + 'a>> {
    let program = setup.program;
    let is_algebraic = |op: &Op| {
        matches!(
            op,
            Op::Product(_) | Op::Apply(Function::Power(_) | Function::Root(_) | Function::Reciprocal, _)
        )
    };
    (program.sorts.contains(&Sort::Int) || program.ops.iter().any(is_algebraic))
        .then(|| Box::new(Complete::default()) as _)
}

impl Theory for Complete {
    fn name(&self) -> &'static str {
        "complete"
    }

    fn propagate(&mut self, context: &mut Context) -> Result<Finding, Conflict> {
        let (program, trail) = (context.program, &*context.trail);
        let (facts, reading) = algebra::stated(program, trail, context.base, context.limit.deadline());
        context.ticks += reading;
        let Some(facts) = facts else { return Ok(Finding::Nothing) };
        let (mut values, mut is_solved, mut left) = (FxHashMap::default(), true, context.budget);
        let mut groups = Group { facts, ..Group::default() }.split().into_iter();
        while let Some(Group { facts, .. }) = groups.next() {
            let key = FxBuildHasher
                .hash_one(Vec::from_iter(facts.iter().map(|fact| (&fact.polynomial, fact.sign))));
            if !self.solved.contains_key(&key) {
                // The result of a transcendental function is free here, so such a group seldom has a conflict.
                let has_function = facts
                    .iter()
                    .flat_map(|fact| fact.polynomial.monomials().flatten())
                    .any(|&var| is_transcendental(program.op(var)));
                let thrift = if has_function { tunables::THRIFT_BESIDE_FUNCTIONS } else { 1 };
                let work = Work::new(left / thrift / if groups.len() > 0 { 2 } else { 1 }, context.limit);
                let decision = self.decide(facts, &|var| trail.is_whole(var), &work);
                (context.ticks, left) = (context.ticks + work.done(), left - work.done());
                match decision {
                    Ok(Decision::Refuted(literals)) => return Err(Conflict::among(literals)),
                    Ok(Decision::Solution(found)) => _ = self.solved.insert(key, found),
                    Err(Spent) => is_solved = false,
                }
            }
            values.extend(self.solved.get(&key).into_iter().flatten().cloned());
        }
        if self.solved.len() > tunables::MAX_KEPT_SOLUTIONS {
            self.solved.clear();
        }
        let value = |var: Var| match (program.sort(var), values.get(&var)) {
            (Sort::Bool, _) => Value::Truth(trail.truth(var) == Some(true)),
            (_, Some(value)) => Value::Exact(value.clone()),
            _ => Value::Within(trail.range(var)),
        };
        let guess = program.inputs.iter().map(|&(term, var)| (term, value(var)));
        Ok(if is_solved { Finding::Point(guess.collect()) } else { Finding::Nothing })
    }

    fn policy(&self) -> Policy {
        tunables::COMPLETE
    }
}

fn is_transcendental(op: &Op) -> bool {
    use Function::{Abs, Floor, Power, Reciprocal, Relu, Root};
    matches!(op, Op::Apply(function, _) if !matches!(function, Abs | Floor | Power(_) | Reciprocal | Relu | Root(_)))
}

impl Complete {
    fn decide(&mut self, facts: Vec<Fact>, is_whole: &dyn Fn(Var) -> bool, work: &Work) -> Costly<Decision> {
        let mut ranges = Ranges::new(facts, is_whole, work)?;
        let substitutions = substitution::simplify(&mut ranges, is_whole, work)?;
        let decision = match ranges.absurdity.take() {
            Some(reasons) => Decision::Refuted(reasons),
            None if ranges.is_linear() => lattice::decide(&ranges, is_whole, work)?,
            None => self.decide_nonlinear(&ranges, is_whole, work)?,
        };
        Ok(match decision {
            Decision::Solution(values) => Decision::Solution(substitution::undo(&substitutions, values)),
            refuted => refuted,
        })
    }

    fn decide_nonlinear(
        &mut self,
        ranges: &Ranges,
        is_whole: &dyn Fn(Var) -> bool,
        work: &Work,
    ) -> Costly<Decision> {
        let facts = ranges.facts();
        let order = coverings::variables(&facts, self.attempts);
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
        coverings::decide(&facts, &order, &wholes, work).inspect_err(|_| self.attempts += 1)
    }
}
