//! The proof store: the pieces of a refutation, as all workers file them, over all queries of a solver.

use std::io::{self, Write};
use std::mem::take;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::entries::{Entries, Id, Kind};
use crate::proof::literal::{Literal, Side, Var};
use crate::proof::{self, Part, Step};

/// The name for a clause that is used at once, in the entry that learns it.
pub const SCRATCH_CLAUSE: Id = Id::MAX;

/// The steps of an entry that is not filed yet.
#[derive(Clone, Debug, Default)]
pub struct StepBuffer {
    bytes: Vec<u8>,
    /// The entries that the steps rest on. They must be kept alive until the buffer is filed.
    pub needs: Vec<Id>,
}

/// Keeps an entry alive, with all that it needs.
#[derive(Clone, Debug)]
pub struct Handle(Arc<Reference>);

#[derive(Debug)]
struct Reference {
    id: Id,
    shared: Arc<Mutex<Shared>>,
}

/// Clones share their entries.
#[derive(Clone, Debug)]
pub struct Store {
    /// The certificate's number for each of the program's variables.
    pub numbers: Vec<Var>,
    /// The lemmas for the program's clauses that no single gate implies, by the clause's position.
    pub axioms: FxHashMap<usize, Handle>,
    /// The lemmas for the program's facts that are not constraints as read.
    pub derived_facts: FxHashMap<Side, Handle>,
    shared: Arc<Mutex<Shared>>,
}

#[derive(Debug, Default)]
struct Shared {
    entries: Entries,
    /// The definitions and rewrites that no section has yet. The store holds a reference to each.
    preamble: Vec<Id>,
    /// The lemma that refutes the assertions alone, and so every later query. It is never released.
    contradiction: Option<Id>,
    round: Round,
}

/// How far one round of the search has got.
#[derive(Debug, Default)]
struct Round {
    /// The cube of the query's assumptions, if it has any.
    root: Option<Id>,
    /// For a cube that was split in two, the lemma that refutes the half that ended first.
    halves: FxHashMap<Option<Id>, Id>,
    conclusion: Option<Id>,
    /// The cubes and the lemmas that refute them. The store holds a reference to each.
    held: Vec<Id>,
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl StepBuffer {
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }
}

impl Handle {
    pub fn id(&self) -> Id {
        self.0.id
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        lock(&self.shared).entries.release(vec![self.id]);
    }
}

impl Default for Store {
    /// It knows only variable 0.
    fn default() -> Self {
        let (axioms, derived_facts, shared) = Default::default();
        Self { numbers: vec![Literal::TRUE.var()], axioms, derived_facts, shared }
    }
}

impl Store {
    fn shared(&self) -> MutexGuard<'_, Shared> {
        lock(&self.shared)
    }

    /// Adds a step about the program's variables.
    pub fn write(&self, buffer: &mut StepBuffer, mut step: Step) {
        step.visit(|part| {
            if let Part::Var(var) = part {
                *var = self.numbers[var.index()];
            }
        });
        match &mut step {
            Step::Use(lemma) if *lemma != SCRATCH_CLAUSE => buffer.needs.push(*lemma),
            // The checker meets the variables in falling order of their new numbers.
            Step::Bound(lanes) => {
                lanes.iter_mut().for_each(|lane| lane.tuned.sort_by_key(|line| !line.var.0))
            }
            _ => {}
        }
        proof::write(&step, &mut buffer.bytes);
    }

    pub fn file(&self, kind: Kind, scope: Option<Id>, buffer: StepBuffer) -> Handle {
        let id = self.shared().file(kind, scope, buffer);
        Handle(Arc::new(Reference { id, shared: self.shared.clone() }))
    }

    /// Files definitions and rewrites, which the next refutation in the certificate starts with.
    pub fn file_preamble(&self, buffer: StepBuffer) {
        let shared = &mut *self.shared();
        let id = shared.file(Kind::Facts, None, buffer);
        shared.preamble.push(id);
    }

    /// Files a cube, which lives to the end of the round.
    pub fn file_cube(&self, scope: Option<Id>, buffer: StepBuffer) -> Id {
        let shared = &mut *self.shared();
        let id = shared.file(Kind::Cube, scope, buffer);
        shared.round.held.push(id);
        id
    }

    /// Whether any of these entries holds only under a query's assumptions or in a worker's cube.
    pub fn any_in_cube(&self, ids: &[Id]) -> bool {
        let shared = self.shared();
        ids.iter().any(|&id| shared.entries.is_in_cube(id))
    }

    /// Forgets how far the last round got. Gives the cube of these assumptions, if there are any.
    pub fn begin_round(&self, assumptions: &[Literal]) -> Option<Id> {
        let held = take(&mut self.shared().round).held;
        self.shared().entries.release(held);
        let mut buffer = StepBuffer::default();
        assumptions.iter().for_each(|&literal| self.write(&mut buffer, Step::Assume(literal)));
        let root = (!buffer.is_empty()).then(|| self.file_cube(None, buffer));
        self.shared().round.root = root;
        root
    }

    /// Notes that this lemma refutes a whole cube. Two refuted halves refute the cube around them.
    pub fn close(&self, mut cube: Option<Id>, lemma: &Handle) {
        let (shared, mut lemma) = (&mut *self.shared(), lemma.id());
        shared.entries.retain(lemma);
        shared.round.held.push(lemma);
        while let Some(half) = cube.filter(|_| cube != shared.round.root) {
            cube = shared.entries.scope(half);
            let Some(other) = shared.round.halves.insert(cube, lemma) else { return };
            let mut buffer = StepBuffer::default();
            [other, lemma].into_iter().for_each(|half| self.write(&mut buffer, Step::Use(half)));
            lemma = shared.file(Kind::Lemma, cube, buffer);
            shared.round.held.push(lemma);
        }
        shared.round.conclusion = Some(lemma);
    }

    /// Notes that this lemma refutes the assertions without any assumption.
    pub fn close_for_good(&self, lemma: &Handle) {
        let shared = &mut *self.shared();
        shared.entries.retain(lemma.id());
        shared.contradiction = Some(lemma.id());
    }

    /// Drops all steps, and warns that there will be no refutation.
    pub fn give_up(&self, reason: String) {
        self.shared().entries.lose(reason);
    }

    /// Why the steps were dropped, if they were.
    pub fn loss(&self) -> Option<String> {
        self.shared().entries.loss.clone()
    }

    /// Why there is no refutation to write, if there is none.
    pub fn gap(&self) -> Option<String> {
        let is_open = self.shared().conclusion().is_none();
        self.loss().or_else(|| is_open.then(|| "the search left no refutation".into()))
    }

    /// Writes the steps that the conclusion rests on and that no earlier section has. There must be no gap.
    pub fn write_refutation(&self, out: &mut dyn Write) -> io::Result<()> {
        let shared = &mut *self.shared();
        let (conclusion, entries) = shared.refutation();
        shared.entries.write(&entries, out)?;
        out.write_all(&proof::encode(&Step::Conclude(conclusion)))
    }

    /// Notes that the certificate has the last refutation, so that later ones can build on it.
    pub fn mark_written(&self) {
        let shared = &mut *self.shared();
        let (_, entries) = shared.refutation();
        shared.entries.mark_written(&entries);
        shared.entries.release(take(&mut shared.preamble));
    }

    /// The bytes that the steps take.
    #[cfg(test)]
    pub fn size(&self) -> u64 {
        self.shared().entries.size()
    }
}

impl Shared {
    fn file(&mut self, kind: Kind, scope: Option<Id>, StepBuffer { bytes, mut needs }: StepBuffer) -> Id {
        needs.sort_unstable();
        needs.dedup();
        self.entries.add(kind, scope, needs.into(), &bytes)
    }

    fn conclusion(&self) -> Option<Id> {
        self.contradiction.or(self.round.conclusion)
    }

    /// The last lemma, and all entries that have to be written for it.
    fn refutation(&self) -> (Id, Vec<Id>) {
        let conclusion = self.conclusion().expect("there is no gap");
        (conclusion, self.entries.closure([&self.preamble[..], &[conclusion]].concat()))
    }
}
