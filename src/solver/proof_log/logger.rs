//! Turns one worker's conflicts into lemmas.
//!
//! The trail up to the worker's base level stays as it is, so an entry there is derived once, as a
//! fact of the worker's scope. An entry above it is derived again in each lemma that needs it.

use std::collections::BinaryHeap;
use std::mem::take;
use std::sync::Arc;

use crate::formula::Sort;
use crate::proof::Step;
use crate::proof::literal::Literal;
use crate::solver::cdcl::{Cause, Conflict, Entry, Origin, Reason, Trail};
use crate::solver::program::Program;
use crate::solver::proof_log::{Draft, Id, Kind, Store};
use crate::solver::theories::relaxation::Trace;
use crate::solver::theories::{Explainer, Theories};

/// Where the reasons of trail entries are found.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub program: &'a Program,
    pub trail: &'a Trail,
    pub theories: Theories<'a>,
    pub base: usize,
}

#[derive(Clone, Debug)]
pub struct Logger {
    store: Arc<Store>,
    /// The part of the search that this worker has, if that is not all of it.
    scope: Option<Id>,
    /// By trail position: the facts that derive the entry, and whether they are outside all scopes.
    derived: Vec<Option<(Id, bool)>>,
    /// For the lemma in the making: the entries above the base, falling, and those up to it.
    resolved: Vec<usize>,
    granted: Vec<usize>,
}

impl Logger {
    pub fn new(store: Arc<Store>) -> Self {
        store.start_over();
        Self { store, scope: None, derived: Vec::new(), resolved: Vec::new(), granted: Vec::new() }
    }

    /// Notes true literals that the next lemma rests on: those of its conflict, or the reasons of an entry.
    pub fn note(&mut self, resolved: Option<usize>, literals: &[Literal], trail: &Trail, base: usize) {
        self.resolved.extend(resolved);
        let origins = literals.iter().filter_map(|&literal| trail.origin(literal));
        self.granted.extend(origins.filter(|&position| trail.entries()[position].level as usize <= base));
    }

    /// Files the lemma for a clause that was learned from what has been noted.
    pub fn learn(&mut self, clause: &[Literal], cause: Cause, sources: Sources) -> Id {
        let mut draft = Draft::default();
        clause.iter().for_each(|&literal| self.store.write(&mut draft, Step::Assume(!literal)));
        let mut reasons = Vec::new();
        for position in take(&mut self.resolved).into_iter().rev() {
            // The stored clause lacks the literals that were false from the start.
            sources.explain_by_clause(position, &mut reasons);
            self.write_step(position, &mut draft, sources);
        }
        self.note(None, &reasons, sources.trail, sources.base);
        let last = match cause {
            Cause::Bounds => Vec::new(),
            Cause::Operator(by) => vec![Step::Narrow { by, literal: !Literal::TRUE }],
            Cause::Steps(steps) => steps,
        };
        last.into_iter().for_each(|step| self.store.write(&mut draft, step));
        let granted = take(&mut self.granted);
        draft.needs.extend(self.derive(granted, sources));
        self.store.file(Kind::Lemma, self.scope, draft)
    }

    /// Ends this worker's part by what has been noted, which rests on no decision of its own.
    pub fn conclude(&mut self, cause: Cause, sources: Sources) {
        let lemma = self.learn(&[], cause, sources);
        self.store.close(self.scope, lemma);
    }

    /// Ends this worker's part by a conflict at the base.
    pub fn refute(&mut self, conflict: Conflict, sources: Sources) {
        self.note(None, &conflict.literals, sources.trail, sources.base);
        self.conclude(conflict.cause, sources);
    }

    /// Makes facts of the entries at these positions, none above the base. Gives what to rest on for them.
    pub fn derive(&mut self, positions: Vec<usize>, sources: Sources) -> Vec<Id> {
        self.derived.resize(self.derived.len().max(sources.trail.entries().len()), None);
        let (mut needs, mut open, mut found) = (Vec::new(), BinaryHeap::new(), Vec::new());
        let mut require = |position: usize, open: &mut BinaryHeap<usize>| match self.derived[position] {
            Some((facts, _)) if needs.last() == Some(&facts) => {}
            Some((facts, _)) => needs.push(facts),
            None => open.push(position),
        };
        positions.into_iter().for_each(|position| require(position, &mut open));
        let (mut explainer, mut reasons) =
            (Explainer::new(sources.program, sources.trail, sources.theories), Vec::new());
        while let Some(position) = open.pop() {
            if found.last() != Some(&position) {
                found.push(position);
                sources.explain(position, &mut explainer, &mut reasons);
                let origins = reasons.drain(..).filter_map(|literal| sources.trail.origin(literal));
                origins.for_each(|origin| require(origin, &mut open));
            }
        }
        if found.is_empty() {
            return needs;
        }
        let mut draft = Draft::default();
        draft.needs = needs;
        found.iter().rev().for_each(|&position| self.write_step(position, &mut draft, sources));
        let facts = self.store.file(Kind::Facts, self.scope, draft);
        found.into_iter().for_each(|position| self.derived[position] = Some((facts, self.scope.is_none())));
        vec![facts]
    }

    fn write_step(&self, position: usize, draft: &mut Draft, sources: Sources) {
        let (entry, store) = (sources.trail.entries()[position], &self.store);
        let narrow = |by| Step::Narrow { by, literal: entry.literal };
        let step = match entry.reason {
            Reason::Given => store
                .derived_facts
                .get(&entry.literal.side)
                .filter(|_| entry.level == 0)
                .copied()
                .map(Step::Use),
            Reason::Operator(y) => Some(narrow(y)),
            Reason::Theory(_, id) => {
                let steps = sources
                    .theories
                    .author(entry.reason)
                    .into_iter()
                    .flat_map(|theory| theory.proof_steps(id));
                return steps.for_each(|step| store.write(draft, step));
            }
            Reason::Clause(id) => match sources.theories.clauses.origin(id) {
                Origin::Learned(lemma) => lemma.map(Step::Use),
                Origin::Program(index) if let Some(&lemma) = store.axioms.get(&index) => {
                    Some(Step::Use(lemma))
                }
                // A gate is newer than all that it speaks of.
                Origin::Program(index) => {
                    sources.program.clauses[index].iter().map(|x| x.var()).max().map(narrow)
                }
            },
        };
        step.into_iter().for_each(|step| store.write(draft, step));
    }

    /// For a relaxation that is about to import all bounds. Those that are facts stay out of its clauses.
    pub fn start_trace(&mut self, sources: Sources, is_filed: bool) -> Trace {
        let Sources { program, trail, base, .. } = sources;
        let is_read = |entry: &Entry| {
            program.sort(entry.literal.var()) != Sort::Bool
                && trail.bound(entry.literal.side) == entry.literal
        };
        let granted = trail.entries().iter().take_while(|entry| entry.level as usize <= base);
        self.derive(
            granted.enumerate().filter(|(_, entry)| is_read(entry)).map(|(at, _)| at).collect(),
            sources,
        );
        Trace::new(self.store.clone(), self.scope, is_filed)
    }

    /// Goes on with the half in which the decision holds. Gives the scope of the other half, in
    /// which the entries at these positions hold too.
    pub fn split(&mut self, decision: Literal, given: Vec<usize>, sources: Sources) -> Id {
        let [own, other] =
            [(decision, Vec::new()), (!decision, self.derive(given, sources))].map(|(half, needs)| {
                let mut draft = Draft::default();
                draft.needs = needs;
                self.store.write(&mut draft, Step::Assume(half));
                self.store.file(Kind::Scope, self.scope, draft)
            });
        self.scope = Some(own);
        other
    }

    /// A theory that has no certificates has deduced something, which the refutation may need.
    pub fn give_up(&self, theory: &str) {
        self.store.give_up(format!("the theory `{theory}` has no certificates"));
    }

    /// Moves to another scope, keeping only the first `length` entries of the trail.
    pub fn enter(&mut self, scope: Option<Id>, length: usize) {
        self.scope = scope;
        self.derived.truncate(length);
        self.derived.iter_mut().for_each(|facts| _ = facts.take_if(|(_, is_outermost)| !*is_outermost));
    }
}

impl Sources<'_> {
    fn explain(self, position: usize, explainer: &mut Explainer, reasons: &mut Vec<Literal>) {
        match self.trail.entries()[position].reason {
            Reason::Clause(_) => self.explain_by_clause(position, reasons),
            _ => explainer.explain(position, reasons),
        }
    }

    fn explain_by_clause(self, position: usize, reasons: &mut Vec<Literal>) {
        let entry = self.trail.entries()[position];
        let Reason::Clause(id) = entry.reason else { return };
        let literals = match self.theories.clauses.origin(id) {
            Origin::Program(index) => &self.program.clauses[index],
            Origin::Learned(_) => self.theories.clauses.literals(id),
        };
        reasons.extend(
            literals.iter().filter(|literal| literal.side != entry.literal.side).map(|&literal| !literal),
        );
    }
}
