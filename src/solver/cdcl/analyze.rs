//! First-UIP conflict analysis over bounds.
//!
//! Each trail entry remembers the strongest literal that the conflict needs of it, which is often
//! weaker than the entry's own bound and so makes the learned clause more general.

use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::Trail;
use crate::proof::literal::Literal;

#[derive(Debug)]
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
        assumed: usize,
        mut explain: impl FnMut(usize, &mut Vec<Literal>) -> bool,
    ) -> Option<Learned> {
        self.needed.resize(self.needed.len().max(trail.entries().len()), None);
        (self.reasons, self.temporary) = (conflict, false);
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
        let (mut literals, mut levels, mut sides) = (Vec::new(), Vec::new(), FxHashSet::default());
        while let Some(position) = self.open.pop() {
            // A later literal on the same side implies this one.
            if let Some(literal) = self.needed[position].take().filter(|literal| sides.insert(literal.side)) {
                literals.push(!literal);
                levels.push(level(position));
            }
        }
        let backjump = levels.get(1).copied().unwrap_or(assumed);
        levels.dedup();
        Some(Learned { literals, backjump, levels: levels.len() as u32, temporary: self.temporary })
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
