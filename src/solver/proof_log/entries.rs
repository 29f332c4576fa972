//! The entries of a refutation, and which of them needs which.
//!
//! Each entry counts its references: from later entries, and from the search. One without any can
//! never reach a certificate, so it is freed at once. This is the eager form of the trimming that
//! DRAT checkers do afterwards.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::mem::take;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::spool::Spool;
use crate::proof::{self, Step};

/// An entry's number, which is also the name of its clause. That of a freed entry is given again.
pub type Id = u32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A scope that assumes a part of the search space: a query's assumptions, or a worker's cube.
    /// The entries in it may need later ones outside, but nothing outside needs them until it is refuted.
    Cube,
    /// A scope with one run of the relaxation. The entries in it need nothing outside.
    Run,
    /// Its steps end in a contradiction, which gives a clause.
    Lemma,
    /// Its steps hold for all later entries in the same scope.
    Facts,
}

#[derive(Debug)]
struct Entry {
    kind: Kind,
    scope: Option<Id>,
    /// Whether it is a cube or lies in one.
    is_in_cube: bool,
    /// An earlier section of the certificate has it, and the checker still knows what it shows.
    is_written: bool,
    references: u32,
    /// It needs only entries with a lower serial number.
    serial: u64,
    needs: Box<[Id]>,
    place: Range<u64>,
}

#[derive(Debug, Default)]
pub struct Entries {
    slots: Vec<Entry>,
    vacant: Vec<Id>,
    serial: u64,
    spool: Spool,
    /// Why the steps are gone, if they are. The entries are still counted, so that every [`Id`] stays valid.
    pub loss: Option<String>,
}

impl Entries {
    /// The new entry has one reference, which belongs to the caller.
    pub fn add(&mut self, kind: Kind, scope: Option<Id>, needs: Box<[Id]>, bytes: &[u8]) -> Id {
        needs.iter().chain(&scope).for_each(|&needed| self.retain(needed));
        let written = if self.loss.is_none() { self.spool.write(bytes) } else { Ok(0..0) };
        let place = written.unwrap_or_else(|error| {
            let folder = tempfile::env::temp_dir();
            self.lose(format!("cannot keep its steps in {}: {error}", folder.display()));
            0..0
        });
        let is_in_cube = kind == Kind::Cube || scope.is_some_and(|scope| self.is_in_cube(scope));
        self.serial += 1;
        let entry = Entry {
            kind,
            scope,
            is_in_cube,
            is_written: false,
            references: 1,
            serial: self.serial,
            needs,
            place,
        };
        let Some(id) = self.vacant.pop() else {
            self.slots.push(entry);
            return self.slots.len() as Id - 1;
        };
        self.slots[id as usize] = entry;
        id
    }

    /// Warns that there will be no refutation, and gives the disk space back.
    pub fn lose(&mut self, reason: String) {
        if self.loss.is_none() {
            log::warn!("the search goes on, but `unsat` will have no certificate: {reason}");
            self.slots.iter_mut().for_each(|entry| entry.place = 0..0);
            (self.spool, self.loss) = (Spool::default(), Some(reason));
        }
    }

    fn entry(&self, id: Id) -> &Entry {
        &self.slots[id as usize]
    }

    pub fn scope(&self, id: Id) -> Option<Id> {
        self.entry(id).scope
    }

    pub fn is_in_cube(&self, id: Id) -> bool {
        self.entry(id).is_in_cube
    }

    pub fn retain(&mut self, id: Id) {
        self.slots[id as usize].references += 1;
    }

    /// Gives up one reference to each of these entries.
    pub fn release(&mut self, mut ids: Vec<Id>) {
        while let Some(id) = ids.pop() {
            let entry = &mut self.slots[id as usize];
            entry.references -= 1;
            if entry.references == 0 {
                ids.extend(take(&mut entry.needs).into_iter().chain(entry.scope));
                self.spool.free(take(&mut entry.place));
                self.vacant.push(id);
            }
        }
    }

    /// Notes that the certificate now has these entries. The checker keeps lemmas and facts outside
    /// all scopes, so their steps and all that they needed can go.
    pub fn mark_written(&mut self, ids: &[Id]) {
        let mut released = Vec::new();
        for &id in ids {
            let entry = &mut self.slots[id as usize];
            if entry.scope.is_none() && matches!(entry.kind, Kind::Lemma | Kind::Facts) {
                entry.is_written = true;
                released.extend(take(&mut entry.needs));
                self.spool.free(take(&mut entry.place));
            }
        }
        self.release(released);
    }

    /// These entries and all that they need, but for those that are written. The latest come first.
    pub fn closure(&self, mut open: Vec<Id>) -> Vec<Id> {
        let mut found = FxHashSet::default();
        while let Some(id) = open.pop() {
            let entry = self.entry(id);
            if !entry.is_written && found.insert(id) {
                open.extend(entry.needs.iter().chain(&entry.scope));
            }
        }
        let mut found: Vec<Id> = found.into_iter().collect();
        found.sort_unstable_by_key(|&id| Reverse(self.entry(id).serial));
        found
    }

    /// Writes the steps of a closure, each entry after all that it needs and each scope in one piece.
    pub fn write(&mut self, closure: &[Id], out: &mut dyn Write) -> io::Result<()> {
        let mut contents = self.contents(closure);
        let (mut bytes, mut scope) = (Vec::new(), None);
        loop {
            match (contents.get_mut(&scope).and_then(Vec::pop), scope) {
                (Some(id), _) => {
                    let Entry { kind, ref place, .. } = self.slots[id as usize];
                    if kind != Kind::Facts {
                        proof::write(&Step::Open, &mut bytes);
                    }
                    self.spool.read(place.clone(), &mut bytes)?;
                    match kind {
                        Kind::Cube | Kind::Run => scope = Some(id),
                        Kind::Lemma => proof::write(&(Step::Learn(id), Step::Close), &mut bytes),
                        Kind::Facts => {}
                    }
                }
                (None, Some(finished)) => {
                    proof::write(&Step::Close, &mut bytes);
                    scope = self.scope(finished);
                }
                (None, None) => return Ok(()),
            }
            out.write_all(&bytes)?;
            bytes.clear();
        }
    }

    /// Each scope's entries, the last to be written first. A cube stands where its latest entry does,
    /// after all that its entries need. Everything else stands where it was made.
    fn contents(&self, closure: &[Id]) -> FxHashMap<Option<Id>, Vec<Id>> {
        let (mut contents, mut placed) = (FxHashMap::<_, Vec<Id>>::default(), FxHashSet::default());
        for &id in closure {
            if self.entry(id).kind != Kind::Cube {
                contents.entry(self.scope(id)).or_default().push(id);
            }
            let around = std::iter::successors(Some(id), |&inner| self.scope(inner));
            // Only scopes are marked. Those around a marked one are marked too.
            let is_scope = |&id: &Id| matches!(self.entry(id).kind, Kind::Cube | Kind::Run);
            for scope in around.filter(is_scope).take_while(|&scope| placed.insert(scope)) {
                if self.entry(scope).kind == Kind::Cube {
                    contents.entry(self.scope(scope)).or_default().push(scope);
                }
            }
        }
        contents
    }

    /// The bytes that the spool takes.
    #[cfg(test)]
    pub fn size(&self) -> u64 {
        self.spool.size()
    }
}
