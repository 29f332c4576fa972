//! All clauses in one array of words, so that propagation reads little memory.
//!
//! A bound takes 16 bytes, but the literal of a Boolean is known by its side alone. So a clause holds a
//! one-word code for each literal, and only the bounds on numbers stand in a table beside it.

use std::ops::Not;

use super::Trail;
use crate::proof::literal::{Literal, Side};

/// The side of a Boolean or, with this bit, a place in the table. The lowest bit negates either.
const IS_BOUND: u32 = 1 << 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code(u32);

impl Not for Code {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Table(Vec<Literal>);

impl Table {
    fn encode(&mut self, literal: Literal, trail: &Trail) -> Code {
        if trail.is_truth_value(literal) {
            return Code(literal.side.index() as u32);
        }
        self.0.push(literal);
        Code(IS_BOUND | (2 * (self.0.len() - 1)) as u32)
    }

    #[inline(always)]
    fn boolean(code: Code) -> Option<Side> {
        (code.0 < IS_BOUND).then(|| Side::at(code.0))
    }

    #[inline]
    pub fn literal(&self, code: Code) -> Literal {
        Self::boolean(code).map_or_else(|| self.bound(code), Side::boolean)
    }

    /// The side on which a tighter bound can make the literal false.
    #[inline(always)]
    pub fn threat(&self, code: Code) -> Side {
        Self::boolean(!code).unwrap_or_else(|| !self.bound(code).side)
    }

    #[inline]
    fn bound(&self, code: Code) -> Literal {
        let stored = self.0[(code.0 - IS_BOUND) as usize / 2];
        if code.0.is_multiple_of(2) { stored } else { !stored }
    }

    #[inline]
    pub fn holds(&self, code: Code, trail: &Trail) -> bool {
        if code.0 < IS_BOUND { trail.has_entry(code.0 as usize) } else { trail.holds(self.bound(code)) }
    }
}

/// A clause is its length, its number and then its codes. The literal of a unit stands twice.
#[derive(Clone, Debug, Default)]
pub struct Arena {
    words: Vec<Code>,
    pub table: Table,
}

impl Arena {
    /// Gives the place of the clause.
    pub fn push(&mut self, id: u32, literals: impl Iterator<Item = Literal>, trail: &Trail) -> u32 {
        let place = self.words.len();
        self.words.extend([Code(0), Code(id)]);
        self.words.extend(literals.map(|literal| self.table.encode(literal, trail)));
        if self.words.len() == place + 3 {
            self.words.push(self.words[place + 2]);
        }
        self.words[place] = Code((self.words.len() - place - 2) as u32);
        u32::try_from(place).expect("the clauses are thinned out long before")
    }

    #[inline]
    pub fn id(&self, place: u32) -> u32 {
        self.words[place as usize + 1].0
    }

    #[inline]
    pub fn codes(&self, place: u32) -> &[Code] {
        &self.words[place as usize + 2..][..self.words[place as usize].0 as usize]
    }

    #[inline]
    pub fn codes_mut(&mut self, place: u32) -> (&mut [Code], &Table) {
        let length = self.words[place as usize].0 as usize;
        (&mut self.words[place as usize + 2..][..length], &self.table)
    }

    #[inline]
    pub fn literals(&self, place: u32) -> impl Iterator<Item = Literal> {
        let codes = self.codes(place);
        let is_unit = codes.len() == 2 && codes[0] == codes[1];
        codes[usize::from(is_unit)..].iter().map(|&code| self.table.literal(code))
    }

    pub fn size(&self) -> usize {
        self.words.len()
    }
}
