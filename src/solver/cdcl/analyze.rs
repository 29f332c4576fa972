//! First-UIP conflict analysis over bounds.
//!
//! Each trail entry remembers the strongest literal that the conflict needs of it, which is often
//! weaker than the entry's own bound and so makes the learned clause more general.

use std::collections::BinaryHeap;

use super::minimise::{Cut, Minimiser};
use super::{Clauses, Trail};
use crate::proof::literal::{Literal, Var};

#[derive(Clone, Debug)]
pub struct Learned {
    /// The asserting literal, then one of the backjump level, then the rest. No side repeats.
    pub literals: Vec<Literal>,
    pub backjump: usize,
    pub levels: u32,
    /// It omits literals of the assumed levels, or follows from a clause that does.
    pub temporary: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Analyzer {
    needed: Vec<Option<Literal>>,
    open: BinaryHeap<usize>,
    reasons: Vec<Literal>,
    temporary: bool,
    /// The positions of the clause's literals, the latest first.
    cut: Vec<usize>,
    minimiser: Minimiser,
    /// The further entries that the last clause resolves away. Each has a clause for its reason.
    pub implied: Vec<usize>,
}

impl Analyzer {
    /// Learns from a conflict, or gives `None` if it rests on the levels up to `assumed` alone.
    ///
    /// `explain` adds the literals that imply the entry at a position, and says whether that
    /// step is temporary. It is called for falling positions.
    pub fn analyze(
        &mut self,
        conflict: Vec<Literal>,
        trail: &Trail,
        clauses: &Clauses,
        assumed: usize,
        mut explain: impl FnMut(usize, &mut Vec<Literal>) -> bool,
    ) -> Option<Learned> {
        self.needed.resize(self.needed.len().max(trail.entries().len()), None);
        self.implied.clear();
        self.reasons.extend(conflict);
        self.temporary = false;
        let level = |position: usize| trail.entries()[position].level as usize;
        loop {
            self.require_reasons(trail, assumed);
            let latest = *self.open.peek()?;
            self.open.pop();
            // The negation of a bound that crossed its opposite is known already.
            let crosses = latest + 1 == trail.entries().len()
                && self.needed[latest].is_some_and(|literal| trail.holds(!literal));
            if !crosses && self.open.peek().is_none_or(|&next| level(next) < level(latest)) {
                self.open.push(latest);
                break;
            }
            self.needed[latest] = None;
            self.temporary |= explain(latest, &mut self.reasons);
        }
        self.cut.clear();
        while let Some(position) = self.open.pop() {
            // A later literal on the same side implies this one.
            let mut later =
                trail.history(trail.entries()[position].literal.side).take_while(|&(at, _)| at > position);
            if later.any(|(at, _)| self.needed[at].is_some()) {
                self.needed[position] = None;
            } else {
                self.cut.push(position);
            }
        }
        let levels = self.cut.iter().fold(0, |levels, &position| levels | 1 << (level(position) % 64));
        let cut = Cut { trail, clauses, needed: &self.needed, levels, assumed };
        let (mut literals, mut levels) =
            (Vec::with_capacity(self.cut.len()), Vec::with_capacity(self.cut.len()));
        for &position in &self.cut {
            if literals.is_empty() || !self.minimiser.is_implied(position, &cut, 0, &mut self.temporary) {
                literals.extend(self.needed[position].map(|literal| !literal));
                levels.push(level(position));
            }
        }
        self.minimiser.finish(&mut self.implied);
        self.cut.iter().for_each(|&position| self.needed[position] = None);
        let backjump = levels.get(1).copied().unwrap_or(assumed);
        levels.dedup();
        Some(Learned { literals, backjump, levels: levels.len() as u32, temporary: self.temporary })
    }

    /// The variables of the last clause, with those that minimising has removed.
    pub fn involved<'a>(&'a self, trail: &'a Trail) -> impl Iterator<Item = Var> + 'a {
        self.cut.iter().map(|&position| trail.entries()[position].literal.var())
    }

    fn require_reasons(&mut self, trail: &Trail, assumed: usize) {
        for literal in self.reasons.drain(..) {
            let Some(position) = trail.origin(literal) else { continue };
            let level = trail.entries()[position].level as usize;
            if level <= assumed {
                self.temporary |= level > 0;
                continue;
            }
            match &mut self.needed[position] {
                Some(needed) if literal.implies(*needed) => *needed = literal,
                Some(_) => {}
                slot => {
                    *slot = Some(literal);
                    self.open.push(position);
                }
            }
        }
    }
}
