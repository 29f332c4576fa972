//! The pieces of a refutation, as all workers file them. Their steps wait in a spool, and only
//! what each rests on stays in memory.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;
use tempfile::SpooledTempFile;

use crate::proof::literal::{Side, Var};
use crate::proof::{self, Part, Step};

/// The spool moves to a temporary file beyond this many bytes.
const SPOOL_MEMORY: usize = 64 << 20;

/// An entry's place in the store, and the name of its clause. It rests only on earlier entries.
pub type Id = u32;

/// The name of a clause that is used at once, in the entry that learns it.
pub const PASSING: Id = Id::MAX;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Its steps hold for the entries that are filed inside it.
    Scope,
    /// Its steps end in a contradiction, which gives a clause.
    Lemma,
    /// Its steps hold for all later entries in the same scope.
    Facts,
}

/// An entry in the making.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    bytes: Vec<u8>,
    pub needs: Vec<Id>,
}

#[derive(Debug)]
struct Entry {
    kind: Kind,
    scope: Option<Id>,
    needs: Box<[Id]>,
    bytes: Range<u64>,
}

#[derive(Debug)]
pub struct Store {
    /// The certificate's number for each of the program's variables.
    names: Vec<Var>,
    /// The lemmas for the program's clauses that no single gate implies, by their position.
    pub axioms: FxHashMap<usize, Id>,
    /// The lemmas for the facts that are not constraints as read.
    pub derived_facts: FxHashMap<Side, Id>,
    book: Mutex<Book>,
}

#[derive(Debug)]
struct Book {
    entries: Vec<Entry>,
    spool: SpooledTempFile,
    failure: Option<io::Error>,
    /// For a scope that was split in two, the lemma that refutes the half that ended first.
    halves: FxHashMap<Option<Id>, Id>,
    conclusion: Option<Id>,
}

impl Draft {
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }
}

impl Store {
    /// Its first entry will be in every certificate.
    pub fn new(names: Vec<Var>) -> Self {
        let (entries, failure, halves, conclusion, axioms, derived_facts) = Default::default();
        let book = Book { entries, spool: SpooledTempFile::new(SPOOL_MEMORY), failure, halves, conclusion };
        Self { names, axioms, derived_facts, book: Mutex::new(book) }
    }

    fn book(&self) -> MutexGuard<'_, Book> {
        self.book.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds a step about the program's variables.
    pub fn write(&self, draft: &mut Draft, mut step: Step) {
        step.visit(|part| {
            if let Part::Var(var) = part {
                *var = self.names[var.index()];
            }
        });
        match &mut step {
            Step::Use(lemma) if *lemma != PASSING => draft.needs.push(*lemma),
            Step::Bound(lanes) => {
                lanes.iter_mut().for_each(|lane| lane.tuned.sort_by_key(|line| !line.var.0))
            }
            _ => {}
        }
        proof::write(&step, &mut draft.bytes);
    }

    pub fn file(&self, kind: Kind, scope: Option<Id>, Draft { bytes, mut needs }: Draft) -> Id {
        needs.sort_unstable();
        needs.dedup();
        let book = &mut *self.book();
        if book.failure.is_none() {
            book.failure = book.spool.write_all(&bytes).err();
        }
        let start = book.entries.last().map_or(0, |entry| entry.bytes.end);
        book.entries.push(Entry {
            kind,
            scope,
            needs: needs.into(),
            bytes: start..start + bytes.len() as u64,
        });
        book.entries.len() as Id - 1
    }

    pub fn give_up(&self, reason: String) {
        self.book().failure.get_or_insert(io::Error::other(reason));
    }

    /// Forgets how far an earlier search got.
    pub fn start_over(&self) {
        let book = &mut *self.book();
        (book.halves, book.conclusion) = Default::default();
    }

    /// Notes that this lemma refutes a whole scope. Two refuted halves refute the scope around them.
    pub fn close(&self, mut scope: Option<Id>, mut lemma: Id) {
        while let Some(half) = scope {
            let mut book = self.book();
            scope = book.entries[half as usize].scope;
            let Some(other) = book.halves.insert(scope, lemma) else { return };
            drop(book);
            let mut draft = Draft::default();
            [other, lemma].into_iter().for_each(|half| self.write(&mut draft, Step::Use(half)));
            lemma = self.file(Kind::Lemma, scope, draft);
        }
        self.book().conclusion = Some(lemma);
    }

    /// Why there is no refutation to copy, if there is none.
    pub fn gap(&self) -> Option<String> {
        let book = self.book();
        let lost =
            book.failure.as_ref().map(|error| format!("cannot keep the steps in a temporary file: {error}"));
        lost.or_else(|| book.conclusion.is_none().then(|| "the search left no refutation".into()))
    }

    /// Writes the steps that the conclusion rests on. There must be no gap.
    pub fn copy_refutation(&self, out: &mut dyn Write) -> io::Result<()> {
        let Book { entries, spool, conclusion, .. } = &mut *self.book();
        let conclusion = conclusion.expect("there is no gap");
        let mut is_needed = vec![false; conclusion as usize + 1];
        (is_needed[0], is_needed[conclusion as usize]) = (true, true);
        // Each scope's entries, the last first.
        let mut contents = FxHashMap::<Option<Id>, Vec<Id>>::default();
        for id in (0..=conclusion).rev() {
            let Entry { scope, needs, .. } = &entries[id as usize];
            if is_needed[id as usize] {
                needs.iter().chain(scope).for_each(|&needed| is_needed[needed as usize] = true);
                contents.entry(*scope).or_default().push(id);
            }
        }
        let (mut bytes, mut scope) = (Vec::new(), None);
        loop {
            match (contents.get_mut(&scope).and_then(Vec::pop), scope) {
                (Some(id), _) => {
                    let Entry { kind, bytes: place, .. } = &entries[id as usize];
                    if *kind != Kind::Facts {
                        proof::write(&Step::Open, &mut bytes);
                    }
                    spool.seek(SeekFrom::Start(place.start))?;
                    Read::by_ref(spool).take(place.end - place.start).read_to_end(&mut bytes)?;
                    match kind {
                        Kind::Scope => scope = Some(id),
                        Kind::Lemma => proof::write(&(Step::Learn(id), Step::Close), &mut bytes),
                        Kind::Facts => {}
                    }
                }
                (None, Some(finished)) => {
                    proof::write(&Step::Close, &mut bytes);
                    scope = entries[finished as usize].scope;
                }
                (None, None) => {
                    proof::write(&(Step::Use(conclusion), Step::End), &mut bytes);
                    return out.write_all(&bytes);
                }
            }
            out.write_all(&bytes)?;
            bytes.clear();
        }
    }
}
