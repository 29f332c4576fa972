//! Decides only the Booleans that the constraints depend on: one alternative of each disjunction
//! that has to hold, and the guards of the `ite`s on the branches taken.
//!
//! Any other decision would add a constraint for nothing, and split the boxes' search in two.

use bitvec::vec::BitVec;

use crate::formula::Sort;
use crate::proof::literal::{Literal, Var};
use crate::solver::cdcl::{Activities, Trail};
use crate::solver::program::{Op, Program};

/// A walk down from the constraints, which stops at each decision and goes on after it.
#[derive(Clone, Debug, Default)]
pub struct Justifier {
    open: Vec<Var>,
    /// The variables, and the steps, that the walk has passed.
    live: BitVec,
    steps: BitVec,
    lemmas: usize,
    /// The highest level whose values the walk may have read. `None` before it starts.
    level: Option<usize>,
}

impl Justifier {
    pub fn backtrack(&mut self, level: usize) {
        self.level.take_if(|&mut read| read > level);
    }

    /// Gives `None` once the values on the trail make every constraint true.
    pub fn next(
        &mut self,
        program: &Program,
        assumptions: &[Literal],
        trail: &Trail,
        activities: &Activities,
    ) -> Option<Literal> {
        if self.level.is_none() {
            self.open.clear();
            self.open.extend(program.facts.iter().chain(assumptions).rev().map(|literal| literal.var()));
            (self.live, self.steps) =
                (BitVec::repeat(false, program.size()), BitVec::repeat(false, program.steps.len() + 1));
            self.live.set(Literal::TRUE.var().index(), true);
            (self.lemmas, self.level) = (0, Some(trail.level()));
        }
        while let Some(var) = self.open.pop().or_else(|| self.next_lemma(program)) {
            self.level = Some(trail.level());
            if !self.live[var.index()] {
                if let Some(decision) = self.visit(var, program, trail, activities) {
                    self.open.push(var);
                    return Some(decision);
                }
                self.live.set(var.index(), true);
            }
        }
        None
    }

    fn next_lemma(&mut self, program: &Program) -> Option<Var> {
        while let Some(lemma) = program.lemmas.get(self.lemmas) {
            self.lemmas += 1;
            if lemma.subjects.iter().all(|subject| self.live[subject.index()]) {
                return Some(lemma.literal.var());
            }
        }
        None
    }

    /// Opens what the value of `var` rests on, unless that takes a decision first.
    fn visit(
        &mut self,
        var: Var,
        program: &Program,
        trail: &Trail,
        activities: &Activities,
    ) -> Option<Literal> {
        match *program.op(var) {
            Op::All(ref sides) if trail.truth(var) == Some(true) => {
                self.open.extend(sides.iter().rev().map(|side| side.var()))
            }
            Op::All(ref sides) => {
                let alternatives = sides.iter().map(|&side| (!side).boolean());
                let holding = alternatives.clone().filter(|&alternative| trail.holds(alternative));
                if let Some(chosen) = holding.min_by_key(|&alternative| trail.origin(alternative)) {
                    self.open.push(chosen.var());
                    return None;
                }
                let open = alternatives.filter(|&alternative| !trail.holds(!alternative));
                return open
                    .min_by_key(|&alternative| activities.preferred(alternative.var()) != alternative);
            }
            Op::Ite([guard, a, b]) => match trail.truth(guard) {
                Some(first) => self.open.extend([if first { a } else { b }, guard]),
                None => return Some(activities.preferred(guard)),
            },
            // Without guards, no number leads to a Boolean.
            _ if program.sort(var) != Sort::Bool
                && program.guards.is_empty()
                && program.lemmas.is_empty() => {}
            Op::Atom(ref atom) => self.open.push(atom.var),
            ref op => {
                if !self.steps.replace(program.steps_through(var), true) {
                    self.open.extend(op.operands());
                }
            }
        }
        None
    }
}
