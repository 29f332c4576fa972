//! The clause store, with unit propagation by two watched literals.
//!
//! A clause watches its first two literals. It sits in the list of each one's opposite side,
//! since only a tighter bound there can make the literal false.

use super::{Conflict, Learned, Reason, Trail};
use crate::proof::literal::{Literal, Side};
use crate::solver::tunables::{self, CLAUSE_OVERHEAD};

#[derive(Clone, Debug, Default)]
struct Clause {
    /// Empty if nothing watches the clause, as once it is deleted.
    literals: Box<[Literal]>,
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
    /// The watched literal is false once this holds.
    trigger: Literal,
    clause: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Clauses {
    clauses: Vec<Clause>,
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
    fn watches(&self, side: Side) -> &[Watch] {
        self.watches.get(side.index()).map_or(&[], Vec::as_slice)
    }

    fn watch(&mut self, watch: Watch, trail: &mut Trail) {
        trail.set_watched(watch.trigger.side, true);
        let side = watch.trigger.side.index();
        self.watches.resize_with(self.watches.len().max(side + 1), Vec::new);
        self.watches[side].push(watch);
    }

    /// Adds one of the program's clauses, at level 0.
    pub fn add(&mut self, index: usize, literals: &[Literal], trail: &mut Trail) -> Result<(), Conflict> {
        if literals.iter().any(|&literal| trail.holds(literal)) {
            return Ok(());
        }
        let open: Box<[Literal]> =
            literals.iter().copied().filter(|&literal| !trail.holds(!literal)).collect();
        let clause = Clause { origin: Origin::Program(index), ..Clause::default() };
        if open.len() > 1 {
            self.store(Clause { literals: open, ..clause }, trail);
            return Ok(());
        }
        // It is kept only to say where the bound came from.
        let id = self.store(clause, trail);
        trail.assign(*open.first().unwrap_or(&literals[0]), Reason::Clause(id))
    }

    /// Adds a clause whose literals are false but for the first, and asserts that one.
    pub fn learn(&mut self, learned: Learned, lemma: Option<u32>, trail: &mut Trail) -> Result<(), Conflict> {
        self.clock += 1;
        self.load += learned.literals.len() + CLAUSE_OVERHEAD;
        let asserted = learned.literals[0];
        let usage = Some((learned.levels, self.clock));
        let id = self.store(
            Clause {
                literals: learned.literals.into(),
                learned: usage,
                temporary: learned.temporary,
                origin: Origin::Learned(lemma),
            },
            trail,
        );
        trail.assign(asserted, Reason::Clause(id))
    }

    fn store(&mut self, clause: Clause, trail: &mut Trail) -> u32 {
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.clauses.push(Clause::default());
            self.clauses.len() as u32 - 1
        });
        for &literal in clause.literals.iter().take(2) {
            self.watch(Watch { trigger: !literal, clause: id }, trail);
        }
        self.clauses[id as usize] = clause;
        id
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

    pub fn literals(&self, id: u32) -> &[Literal] {
        &self.clauses[id as usize].literals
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
            let bound = entry.literal;
            self.head += 1;
            let mut next = 0;
            while let Some(&watch) = self.watches(bound.side).get(next) {
                if !bound.implies(watch.trigger) || self.keeps_watching(watch, trail)? {
                    next += 1;
                } else {
                    self.watches[bound.side.index()].swap_remove(next);
                    trail.set_watched(bound.side, !self.watches(bound.side).is_empty());
                }
            }
        }
        Ok(())
    }

    /// Moves the watch off a false literal if it can, and asserts the other watched one if not.
    fn keeps_watching(&mut self, watch: Watch, trail: &mut Trail) -> Result<bool, Conflict> {
        let literals = &mut self.clauses[watch.clause as usize].literals;
        if literals.len() > 1 && literals[0] == !watch.trigger {
            literals.swap(0, 1);
        }
        if trail.holds(literals[0]) {
            return Ok(true);
        }
        let Some(other) = (2..literals.len()).find(|&index| !trail.holds(!literals[index])) else {
            return trail.assign(literals[0], Reason::Clause(watch.clause)).map(|()| true);
        };
        literals.swap(1, other);
        let trigger = !literals[1];
        self.watch(Watch { trigger, ..watch }, trail);
        Ok(false)
    }

    pub fn rewind(&mut self, trail: &Trail) {
        self.head = self.head.min(trail.entries().len());
    }

    /// Ends a query, at level 0. The units that stay valid become facts.
    pub fn drop_temporary(&mut self, trail: &mut Trail) -> Result<(), Conflict> {
        let is_unit = |clause: &Clause| clause.literals.len() == 1;
        let units = self.clauses.iter().filter(|clause| is_unit(clause) && !clause.temporary);
        let result = units.into_iter().try_for_each(|unit| trail.assign(unit.literals[0], Reason::Given));
        self.delete(trail, |_, clause| clause.temporary || is_unit(clause));
        result
    }

    /// Once learned clauses weigh too much, deletes the half that was used least recently,
    /// except short ones with low glue, and those that are reasons.
    pub fn reduce(&mut self, trail: &mut Trail) {
        if self.load < tunables::FIRST_CLAUSE_LOAD + tunables::CLAUSE_LOAD_STEP * self.reductions {
            return;
        }
        self.reductions += 1;
        let mut locked = vec![false; self.clauses.len()];
        for entry in trail.entries() {
            if let Reason::Clause(id) = entry.reason {
                locked[id as usize] = true;
            }
        }
        let age = |clause: &Clause| {
            clause.learned.filter(|&(levels, _)| {
                levels > tunables::KEPT_GLUE || clause.literals.len() > tunables::KEPT_LENGTH
            })
        };
        let mut uses: Vec<u64> =
            self.clauses.iter().filter_map(age).map(|(_, last_used)| last_used).collect();
        uses.sort_unstable();
        let median = uses.get(uses.len() / 2).copied().unwrap_or(0);
        self.delete(trail, |id, clause| {
            !locked[id] && age(clause).is_some_and(|(_, last_used)| last_used <= median)
        });
        // The limit has to stay well above what could not be deleted.
        self.reductions = self.reductions.max(self.load * 5 / (4 * tunables::CLAUSE_LOAD_STEP));
    }

    fn delete(&mut self, trail: &mut Trail, doomed: impl Fn(usize, &Clause) -> bool) {
        let mut lists = Vec::new();
        for (id, clause) in self.clauses.iter_mut().enumerate() {
            if clause.learned.is_some() && doomed(id, clause) {
                self.load -= clause.literals.len() + CLAUSE_OVERHEAD;
                lists.extend(clause.literals.iter().take(2).map(|literal| !literal.side));
                *clause = Clause::default();
                self.vacant.push(id as u32);
            }
        }
        lists.sort_unstable();
        lists.dedup();
        for side in lists {
            self.watches[side.index()]
                .retain(|watch| !self.clauses[watch.clause as usize].literals.is_empty());
            trail.set_watched(side, !self.watches(side).is_empty());
        }
    }
}
