//! The proof logger, which turns one worker's conflicts into lemmas.
//!
//! The trail up to the worker's base level stays as it is, so an entry there is derived once, as a
//! fact. An entry above it is derived again in each lemma that needs it.
//!
//! Each fact and lemma is filed in the widest scope that it holds in. So it lasts as long as the
//! search keeps the bound or the clause, and a certificate does not change what the search keeps.

use std::collections::BinaryHeap;
use std::mem::take;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Handle, Id, ImplicationGraph, Kind, StepBuffer, Store};
use crate::formula::Sort;
use crate::proof::Step;
use crate::proof::literal::{Literal, Side};
use crate::solver::cdcl::{Cause, Conflict, Entry, Learned, Origin, Reason, Trail};
use crate::solver::theories::relaxation::Trace;

/// The logger looks for the lemmas of deleted clauses once it holds this many, or twice as many as
/// it kept the last time.
const FIRST_SWEEP: usize = 64;

/// The facts of level 0 hold everywhere, those of level 1 under the query's assumptions, and those
/// from this level on in the worker's cube.
const CUBE_LEVEL: u32 = 2;

#[derive(Clone, Debug, Default)]
pub struct Logger {
    store: Arc<Store>,
    /// The cube of the query's assumptions, and the one that this worker searches.
    root: Option<Id>,
    cube: Option<Id>,
    /// By trail position: the facts that derive the entry.
    derived: Vec<Option<Handle>>,
    /// The lemmas of the learned clauses, and of some that have been deleted since.
    lemmas: Vec<Handle>,
    next_sweep: usize,
    /// The lemma of the latest lasting unit clause on each side. Its bound outlives its clause.
    units: FxHashMap<Side, Handle>,
    /// The trail positions that the next lemma rests on: those that conflict analysis has resolved,
    /// in falling order, and those up to the base.
    resolved: Vec<usize>,
    premises: Vec<usize>,
}

impl Logger {
    /// The logger must have seen all that the search's state has learned so far, with this store.
    pub fn begin_round(&mut self, store: &Arc<Store>, assumptions: &[Literal]) {
        self.store = store.clone();
        self.root = store.begin_round(assumptions);
        self.cube = self.root;
    }

    /// Notes true literals that the next lemma rests on: those of its conflict, or the reasons of an entry.
    pub fn note(&mut self, resolved: Option<usize>, literals: &[Literal], trail: &Trail, base: usize) {
        self.resolved.extend(resolved);
        let origins = literals.iter().filter_map(|&literal| trail.origin(literal));
        self.premises.extend(origins.filter(|&position| trail.entries()[position].level as usize <= base));
    }

    /// Files the lemma for a clause that was learned from what has been noted. The clause becomes
    /// temporary if its lemma holds only in a cube.
    pub fn learn(&mut self, learned: &mut Learned, cause: Cause, graph: ImplicationGraph) -> Id {
        self.drop_unused_lemmas(graph);
        let buffer = self.justify(&learned.literals, cause, graph);
        learned.temporary = learned.temporary || self.store.any_in_cube(&buffer.needs);
        let lemma = self.store.file(Kind::Lemma, self.cube.filter(|_| learned.temporary), buffer);
        if let ([unit], false) = (&learned.literals[..], learned.temporary) {
            self.units.insert(unit.side, lemma.clone());
        }
        self.lemmas.push(lemma.clone());
        lemma.id()
    }

    fn drop_unused_lemmas(&mut self, graph: ImplicationGraph) {
        if self.lemmas.len() >= self.next_sweep.max(FIRST_SWEEP) {
            let used: FxHashSet<Id> = graph.theories.clauses.lemmas().collect();
            self.lemmas.retain(|lemma| used.contains(&lemma.id()));
            self.next_sweep = 2 * self.lemmas.len();
        }
    }

    /// The steps that deny the clause, and reach a contradiction by what has been noted.
    fn justify(&mut self, clause: &[Literal], cause: Cause, graph: ImplicationGraph) -> StepBuffer {
        let (mut buffer, mut reasons) = (StepBuffer::default(), Vec::new());
        clause.iter().for_each(|&literal| self.store.write(&mut buffer, Step::Assume(!literal)));
        for position in take(&mut self.resolved).into_iter().rev() {
            // Conflict analysis does not see the literals that were false when a clause was added.
            graph.explain_by_clause(position, &mut reasons);
            self.write_step(position, &mut buffer, graph);
        }
        self.note(None, &reasons, graph.trail, graph.base);
        let last = match cause {
            Cause::Bounds => Vec::new(),
            Cause::Operator(by) => vec![Step::Narrow { by, literal: !Literal::TRUE }],
            Cause::Steps(steps) => steps,
        };
        last.into_iter().for_each(|step| self.store.write(&mut buffer, step));
        let premises = take(&mut self.premises);
        buffer.needs.extend(self.derive(premises, graph));
        buffer
    }

    /// Ends this worker's cube by what has been noted, which rests on no decision of its own.
    pub fn conclude(&mut self, cause: Cause, graph: ImplicationGraph) {
        let buffer = self.justify(&[], cause, graph);
        if graph.base == 0 {
            self.store.close_for_good(&self.store.file(Kind::Lemma, None, buffer));
        } else {
            self.store.close(self.cube, &self.store.file(Kind::Lemma, self.cube, buffer));
        }
    }

    /// Ends this worker's cube by a conflict at the base.
    pub fn refute(&mut self, conflict: Conflict, graph: ImplicationGraph) {
        self.note(None, &conflict.literals, graph.trail, graph.base);
        self.conclude(conflict.cause, graph);
    }

    /// Makes facts of the entries at these positions, none above the base. Gives what to rest on for them.
    pub fn derive(&mut self, positions: Vec<usize>, graph: ImplicationGraph) -> Vec<Id> {
        self.derived.resize(self.derived.len().max(graph.trail.entries().len()), None);
        self.derive_down_from(CUBE_LEVEL, positions.into(), graph)
    }

    /// Files the entries from `level` on as one set of facts, after those below it.
    fn derive_down_from(
        &mut self,
        level: u32,
        mut open: BinaryHeap<usize>,
        graph: ImplicationGraph,
    ) -> Vec<Id> {
        let (mut needs, mut found, mut last) = (Vec::new(), Vec::new(), None);
        let (mut explainer, mut reasons) = (graph.explainer(), Vec::new());
        while let Some(&position) = open.peek().filter(|&&at| graph.trail.entries()[at].level >= level) {
            open.pop();
            match &self.derived[position] {
                _ if last.replace(position) == Some(position) => {}
                Some(facts) if needs.last() == Some(&facts.id()) => {}
                Some(facts) => needs.push(facts.id()),
                None => {
                    found.push(position);
                    graph.explain(position, &mut explainer, &mut reasons);
                    open.extend(reasons.drain(..).filter_map(|literal| graph.trail.origin(literal)));
                }
            }
        }
        if !open.is_empty() {
            needs.extend(self.derive_down_from(level - 1, open, graph));
        }
        if found.is_empty() {
            return needs;
        }
        let mut buffer = StepBuffer::default();
        buffer.needs = needs;
        found.iter().rev().for_each(|&position| self.write_step(position, &mut buffer, graph));
        let facts = self.store.file(Kind::Facts, [None, self.root, self.cube][level as usize], buffer);
        found.into_iter().for_each(|position| self.derived[position] = Some(facts.clone()));
        vec![facts.id()]
    }

    /// Writes what makes the checker assert the trail's entry at this position, given its reasons.
    fn write_step(&self, position: usize, buffer: &mut StepBuffer, graph: ImplicationGraph) {
        let (entry, store) = (graph.trail.entries()[position], &self.store);
        let narrow = |by| Step::Narrow { by, literal: entry.literal };
        let step = match entry.reason {
            // The checker has constraints and assumptions already, but not what was derived from them.
            Reason::Given => {
                let side = &entry.literal.side;
                let lemmas = store.derived_facts.get(side).into_iter().chain(self.units.get(side));
                return lemmas.for_each(|lemma| store.write(buffer, Step::Use(lemma.id())));
            }
            Reason::Operator(y) => Some(narrow(y)),
            Reason::Clause(id) => match graph.theories.clauses.origin(id) {
                Origin::Learned(lemma) => lemma.map(Step::Use),
                Origin::Program(index) if let Some(lemma) = store.axioms.get(&index) => {
                    Some(Step::Use(lemma.id()))
                }
                // The clause comes from a gate, which is newer than its operands.
                Origin::Program(index) => {
                    graph.program.clauses[index].iter().map(|x| x.var()).max().map(narrow)
                }
            },
            Reason::Theory(_, deduction) => {
                let steps = graph.theories.author(entry.reason).map(|theory| theory.proof_steps(deduction));
                return steps.into_iter().flatten().for_each(|step| store.write(buffer, step));
            }
        };
        step.into_iter().for_each(|step| store.write(buffer, step));
    }

    /// Gives the trace for a relaxation that is about to import all bounds. It first makes facts of
    /// those up to the base, which then stay out of the clauses of the relaxation's lemmas.
    pub fn start_trace(&mut self, graph: ImplicationGraph, is_filed: bool) -> Trace {
        let ImplicationGraph { program, trail, base, .. } = graph;
        let is_read = |entry: &Entry| {
            program.sort(entry.literal.var()) != Sort::Bool
                && trail.bound(entry.literal.side) == entry.literal
        };
        let settled = trail.entries().iter().take_while(|entry| entry.level as usize <= base);
        self.derive(
            settled.enumerate().filter(|(_, entry)| is_read(entry)).map(|(at, _)| at).collect(),
            graph,
        );
        Trace::new(self.store.clone(), self.cube, is_filed)
    }

    /// Goes on with the half in which the decision holds. Gives the cube of the other half, in
    /// which the entries at these positions hold too.
    pub fn split(&mut self, decision: Literal, given: Vec<usize>, graph: ImplicationGraph) -> Id {
        let [own, other] =
            [(decision, Vec::new()), (!decision, self.derive(given, graph))].map(|(half, needs)| {
                let mut buffer = StepBuffer::default();
                buffer.needs = needs;
                self.store.write(&mut buffer, Step::Assume(half));
                self.store.file_cube(self.cube, buffer)
            });
        self.cube = Some(own);
        other
    }

    /// A theory that has no certificates has deduced something, which the refutation may need.
    pub fn give_up(&self, theory: &str) {
        self.store.give_up(format!("the theory `{theory}` has no certificates"));
    }

    /// Moves to another cube, or to none, once the trail is down to its first `length` entries.
    pub fn enter(&mut self, cube: Option<Id>, length: usize) {
        self.cube = cube;
        self.derived.truncate(length);
    }
}
