//! The clause store, with unit propagation by two watched literals.
//!
//! A clause watches its first two literals. It sits in the list of each one's opposite side,
//! since only a tighter bound there can make the literal false.

use std::cmp::Reverse;
use std::mem::take;

use super::arena::{Arena, Code};
use super::{Conflict, Learned, Reason, Trail};
use crate::proof::literal::{Literal, Side};
use crate::solver::tunables::{self, CLAUSE_OVERHEAD};

#[derive(Clone, Debug, Default)]
struct Clause {
    /// In the arena. It has none if nothing watches it, as once it is deleted.
    place: Option<u32>,
    length: usize,
    /// For a learned clause: its glue, which is the number of levels in it, and the conflict that last used it.
    learned: Option<(u32, u64)>,
    /// It rests on the query's assumptions, or on a box that was set aside.
    temporary: bool,
    origin: Origin,
}

#[derive(Clone, Copy, Debug)]
pub enum Origin {
    /// The program's clause at this position.
    Program(usize),
    /// With its lemma, if a certificate is being written.
    Learned(Option<u32>),
}

impl Default for Origin {
    fn default() -> Self {
        Self::Learned(None)
    }
}

#[derive(Clone, Copy, Debug)]
struct Watch {
    watched: Code,
    /// Another literal of the clause. While it holds, the clause need not be read.
    blocker: Code,
    place: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Clauses {
    clauses: Vec<Clause>,
    arena: Arena,
    /// The words of the arena that deleted clauses take.
    garbage: usize,
    vacant: Vec<u32>,
    /// By side, up to the last one that a clause has watched.
    watches: Vec<Vec<Watch>>,
    /// The trail entries before this have been propagated.
    head: usize,
    /// The weight of the learned clauses, and how often they have been thinned out.
    load: usize,
    reductions: usize,
    clock: u64,
}

impl Clauses {
    #[inline(always)]
    fn watch(&mut self, watch: Watch, trail: &mut Trail) {
        let side = self.arena.table.threat(watch.watched);
        trail.set_watched(side, true);
        if side.index() >= self.watches.len() {
            self.watches.resize_with(side.index() + 1, Vec::new);
        }
        self.watches[side.index()].push(watch);
    }

    /// Adds one of the program's clauses, at level 0.
    pub fn add(&mut self, index: usize, literals: &[Literal], trail: &mut Trail) -> Result<(), Conflict> {
        if literals.iter().any(|&literal| trail.holds(literal)) {
            return Ok(());
        }
        let open: Vec<Literal> = literals.iter().copied().filter(|&literal| !trail.holds(!literal)).collect();
        let clause = Clause { origin: Origin::Program(index), ..Clause::default() };
        if open.len() > 1 {
            self.store(clause, &open, trail);
            return Ok(());
        }
        // It is kept only to say where the bound came from.
        let id = self.store(clause, &[], trail);
        trail.assign(*open.first().unwrap_or(&literals[0]), Reason::Clause(id))
    }

    /// Adds a clause, and asserts its first literal if all the others are false.
    pub fn learn(&mut self, learned: Learned, lemma: Option<u32>, trail: &mut Trail) -> Result<(), Conflict> {
        self.clock += 1;
        self.load += learned.literals.len() + CLAUSE_OVERHEAD;
        let (usage, temporary) = (Some((learned.levels, self.clock)), learned.temporary);
        let clause =
            Clause { learned: usage, temporary, origin: Origin::Learned(lemma), ..Clause::default() };
        let id = self.store(clause, &learned.literals, trail);
        let is_unit = learned.literals[1..].iter().all(|&literal| trail.holds(!literal));
        if is_unit { trail.assign(learned.literals[0], Reason::Clause(id)) } else { Ok(()) }
    }

    fn store(&mut self, clause: Clause, literals: &[Literal], trail: &mut Trail) -> u32 {
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.clauses.push(Clause::default());
            self.clauses.len() as u32 - 1
        });
        let place = (!literals.is_empty()).then(|| self.attach(id, literals.iter().copied(), trail));
        self.clauses[id as usize] = Clause { place, length: literals.len(), ..clause };
        id
    }

    fn attach(&mut self, id: u32, literals: impl Iterator<Item = Literal>, trail: &mut Trail) -> u32 {
        let place = self.arena.push(id, literals, trail);
        let [first, second] = [0, 1].map(|index| self.arena.codes(place)[index]);
        self.watch(Watch { watched: first, blocker: second, place }, trail);
        if first != second {
            self.watch(Watch { watched: second, blocker: first, place }, trail);
        }
        place
    }

    pub fn origin(&self, id: u32) -> Origin {
        self.clauses[id as usize].origin
    }

    /// The lemmas of all learned clauses that have not been deleted.
    pub fn lemmas(&self) -> impl Iterator<Item = u32> {
        self.clauses.iter().filter_map(|clause| match clause.origin {
            Origin::Learned(lemma) => lemma,
            Origin::Program(_) => None,
        })
    }

    #[inline]
    pub fn literals(&self, id: u32) -> impl Iterator<Item = Literal> {
        self.clauses[id as usize].place.into_iter().flat_map(|place| self.arena.literals(place))
    }

    pub fn is_temporary(&self, id: u32) -> bool {
        self.clauses[id as usize].temporary
    }

    /// Conflict analysis has needed this clause, which keeps it from deletion for a while.
    pub fn note_use(&mut self, id: u32) {
        if let Some((_, last_used)) = &mut self.clauses[id as usize].learned {
            *last_used = self.clock;
        }
    }

    pub fn propagate_units(&mut self, trail: &mut Trail) -> Result<(), Conflict> {
        while let Some(entry) = trail.entries().get(self.head) {
            let side = entry.literal.side;
            self.head += 1;
            if trail.is_watched(side)
                && let Some(list) = self.watches.get_mut(side.index())
            {
                let mut list = take(list);
                let result = self.visit(&mut list, trail);
                list.append(&mut self.watches[side.index()]);
                trail.set_watched(side, !list.is_empty());
                self.watches[side.index()] = list;
                result?;
            }
        }
        Ok(())
    }

    /// Moves each watch off a false literal if it can, and asserts the other watched one if not.
    #[inline]
    fn visit(&mut self, list: &mut Vec<Watch>, trail: &mut Trail) -> Result<(), Conflict> {
        let (mut kept, mut next, mut result) = (0, 0, Ok(()));
        while let Some(&(mut watch)) = list.get(next) {
            next += 1;
            if !self.arena.table.holds(watch.blocker, trail) && self.arena.table.holds(!watch.watched, trail)
            {
                let (codes, table) = self.arena.codes_mut(watch.place);
                let [first, second, rest @ ..] = codes else { unreachable!("a clause has two codes") };
                watch.blocker = if *first == watch.watched { *second } else { *first };
                if !table.holds(watch.blocker, trail) {
                    if let Some(other) = rest.iter_mut().find(|code| !table.holds(!**code, trail)) {
                        (*first, *second, *other) = (watch.blocker, *other, watch.watched);
                        let watched = *second;
                        self.watch(Watch { watched, ..watch }, trail);
                        continue;
                    }
                    let reason = Reason::Clause(self.arena.id(watch.place));
                    if let Err(conflict) = trail.assign(self.arena.table.literal(watch.blocker), reason) {
                        (result, next) = (Err(conflict), next - 1);
                        break;
                    }
                }
            }
            list[kept] = watch;
            kept += 1;
        }
        list.drain(kept..next);
        result
    }

    pub fn rewind(&mut self, trail: &Trail) {
        self.head = self.head.min(trail.entries().len());
    }

    /// Ends a query, at level 0. The units that stay valid become facts.
    pub fn drop_temporary(&mut self, trail: &mut Trail) -> Result<(), Conflict> {
        let is_unit = |clause: &Clause| clause.length == 1;
        let units = (0..).zip(&self.clauses).filter(|(_, clause)| is_unit(clause) && !clause.temporary);
        let result = units
            .flat_map(|(id, _)| self.literals(id))
            .try_for_each(|unit| trail.assign(unit, Reason::Given));
        self.delete(trail, |_, clause| clause.temporary || is_unit(clause));
        result
    }

    /// Once learned clauses weigh too much, deletes half of them: those of high glue (Audemard and Simon, 2009),
    /// and among equals those that were used least recently. Short ones with low glue stay, and so do reasons.
    pub fn reduce(&mut self, trail: &mut Trail) {
        if self.load < tunables::FIRST_CLAUSE_LOAD + tunables::CLAUSE_LOAD_STEP * self.reductions {
            return;
        }
        self.reductions += 1;
        let locked = self.locked(trail);
        let merit = |clause: &Clause| {
            let (glue, last_used) = clause.learned?;
            let may_go = glue > tunables::KEPT_GLUE || clause.length > tunables::KEPT_LENGTH;
            may_go.then_some((Reverse(glue.min(tunables::MAX_TELLING_GLUE)), last_used))
        };
        let mut merits: Vec<_> = self.clauses.iter().filter_map(merit).collect();
        merits.sort_unstable();
        let median = merits.get(merits.len() / 2).copied();
        self.delete(trail, |id, clause| !locked[id] && merit(clause).is_some_and(|own| Some(own) <= median));
        // The limit has to stay well above what could not be deleted.
        self.reductions = self.reductions.max(self.load * 5 / (4 * tunables::CLAUSE_LOAD_STEP));
    }

    /// Deletes every learned clause that is longer than this, and is no reason.
    pub fn forget(&mut self, length: usize, trail: &mut Trail) {
        let locked = self.locked(trail);
        self.delete(trail, |id, clause| !locked[id] && clause.length > length);
    }

    fn locked(&self, trail: &Trail) -> Vec<bool> {
        let mut locked = vec![false; self.clauses.len()];
        for entry in trail.entries() {
            if let Reason::Clause(id) = entry.reason {
                locked[id as usize] = true;
            }
        }
        locked
    }

    fn delete(&mut self, trail: &mut Trail, doomed: impl Fn(usize, &Clause) -> bool) {
        let mut lists: Vec<Side> = Vec::new();
        for (id, clause) in self.clauses.iter_mut().enumerate() {
            if clause.learned.is_some() && doomed(id, clause) {
                self.load -= clause.length + CLAUSE_OVERHEAD;
                self.garbage += clause.length + 2;
                let watched = clause.place.into_iter().flat_map(|place| self.arena.literals(place).take(2));
                lists.extend(watched.map(|literal| !literal.side));
                *clause = Clause::default();
                self.vacant.push(id as u32);
            }
        }
        lists.sort_unstable();
        lists.dedup();
        for side in lists {
            let list = &mut self.watches[side.index()];
            list.retain(|watch| self.clauses[self.arena.id(watch.place) as usize].place.is_some());
            trail.set_watched(side, !list.is_empty());
        }
        if 3 * self.garbage > self.arena.size() {
            self.compact(trail);
        }
    }

    /// Copies the clauses into a new arena. Each keeps its number and its watched literals.
    fn compact(&mut self, trail: &mut Trail) {
        let old = take(&mut self.arena);
        self.garbage = 0;
        self.watches.iter_mut().for_each(Vec::clear);
        for id in 0..self.clauses.len() {
            let place =
                self.clauses[id].place.map(|place| self.attach(id as u32, old.literals(place), trail));
            self.clauses[id].place = place;
        }
    }
}
