//! Removes the literals of a learned clause that its others imply through clauses (Sörensson and Biere, 2009).
//!
//! The reasons of other deductions are long and dear to work out, so those count as decisions here.

use super::{Clauses, Reason, Trail};
use crate::proof::literal::Literal;
use crate::solver::tunables::MAX_MINIMISING_DEPTH;

#[derive(Clone, Debug, Default)]
pub struct Minimiser {
    /// By trail position: whether the clause's literals imply the entry, once that is known.
    verdicts: Vec<Option<bool>>,
    visited: Vec<usize>,
}

/// The clause as it was learned.
#[derive(Clone, Copy)]
pub struct Cut<'a> {
    pub trail: &'a Trail,
    pub clauses: &'a Clauses,
    /// By trail position: the true literal that the clause denies.
    pub needed: &'a [Option<Literal>],
    /// A bit for each level in it, modulo 64.
    pub levels: u64,
    pub assumed: usize,
}

impl Minimiser {
    /// Whether the entry follows from earlier literals of the cut. If it does, `temporary` becomes true where
    /// that rests on an assumption.
    pub fn is_implied(&mut self, position: usize, cut: &Cut, depth: usize, temporary: &mut bool) -> bool {
        if self.verdicts.len() <= position {
            self.verdicts.resize(cut.trail.entries().len(), None);
        }
        if let Some(known) = self.verdicts[position] {
            return known;
        }
        let entry = cut.trail.entries()[position];
        let Reason::Clause(id) = entry.reason else { return false };
        if depth > MAX_MINIMISING_DEPTH || cut.levels >> (entry.level % 64) & 1 == 0 {
            return false;
        }
        let mut rests_on_query = cut.clauses.is_temporary(id);
        let is_implied =
            cut.clauses.literals(id).filter(|other| other.side != entry.literal.side).all(|other| {
                let Some(origin) = cut.trail.origin(!other) else { return true };
                let level = cut.trail.entries()[origin].level as usize;
                rests_on_query |= (1..=cut.assumed).contains(&level);
                level <= cut.assumed
                    || cut.needed[origin].is_some_and(|needed| needed.implies(!other))
                    || self.is_implied(origin, cut, depth + 1, temporary)
            });
        *temporary |= is_implied && rests_on_query;
        self.verdicts[position] = Some(is_implied);
        self.visited.push(position);
        is_implied
    }

    /// Ends a clause. `implied` gets the positions that were found to be so.
    pub fn finish(&mut self, implied: &mut Vec<usize>) {
        implied.clear();
        implied
            .extend(self.visited.drain(..).filter(|&position| self.verdicts[position].take() == Some(true)));
    }
}
