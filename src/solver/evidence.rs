//! What a solver keeps for its certificate, from one query to the next.
//!
//! Each query gives one section. A section builds on the earlier ones if all of those were written,
//! so a step of model checking adds only what is new. Once a query is left out, the checker cannot
//! know its terms. From then on each query starts afresh, without the clauses of the earlier ones.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};

use super::lower::{Lowering, Preamble};
use super::outcome::Outcome;
use super::proof_log::{self, Store};
use crate::formula::{Formula, Term};
use crate::proof::{self, Claim, Context};

#[derive(Default)]
pub struct Evidence {
    /// How many assertions the last query had.
    asserted: usize,
    preamble: Preamble,
    /// How many of the preamble's numbered terms the written refutations have named.
    named: usize,
    store: Arc<Store>,
    /// Whether the last query builds on the ones before it.
    continues: bool,
    /// A query has been left out of the certificate.
    has_gap: bool,
    /// What became of the last query. There is none at first.
    last: Mutex<Option<Written>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Written {
    Nothing,
    /// A section that shows the checker the query's terms, but has no steps.
    Terms,
    Refutation,
}

impl Evidence {
    /// Names a query's terms. Gives `false` if the search must forget what it has learned.
    pub fn begin_query(&mut self, formula: &Formula, assertions: &[Term], assumptions: &[Term]) -> bool {
        let last = self.last.get_mut().unwrap_or_else(PoisonError::into_inner).replace(Written::Nothing);
        self.has_gap |= last == Some(Written::Nothing) || self.store.loss().is_some();
        self.continues = last.is_some() && !self.has_gap;
        if !self.continues {
            (self.asserted, self.named, self.preamble, self.store) = Default::default();
        } else if last == Some(Written::Refutation) {
            self.store.mark_written();
            self.named = self.preamble.numbered().len();
        }
        self.preamble.name_terms(formula, &[&assertions[self.asserted..], assumptions].concat());
        self.asserted = assertions.len();
        self.continues
    }

    /// Ties what the program has gained to the terms. Gives the store for the search, unless there
    /// can be no refutation.
    pub fn describe(&mut self, lowering: &Lowering) -> Option<&Arc<Store>> {
        match lowering.describe(&mut self.preamble, Arc::make_mut(&mut self.store)) {
            Ok(()) => return Some(&self.store),
            Err(reason) => self.store.give_up(reason.into()),
        }
        None
    }

    /// Writes the claim for the last query, whose outcome this is, and what backs it. Gives the
    /// reason if it claims nothing.
    pub fn write(
        &self,
        formula: &Formula,
        outcome: &Outcome,
        out: &mut dyn Write,
    ) -> io::Result<Option<String>> {
        let (names, mut witnessed) = (&self.preamble.names, Vec::new());
        let claim = match outcome {
            Outcome::Sat(point) => proof_log::describe(formula, names, point, &mut witnessed)
                .map_or_else(|| Claim::Nothing("the format cannot state this witness".into()), Claim::Sat),
            Outcome::Unsat => self.store.gap().map_or(Claim::Unsat, Claim::Nothing),
            _ => Claim::Undecided,
        };
        let mut bytes = proof::encode(&claim);
        let (terms, written, gap) = match claim {
            Claim::Nothing(reason) => return out.write_all(&bytes).map(|()| Some(reason)),
            Claim::Unsat => (&self.preamble.numbered()[self.named..], Written::Refutation, None),
            Claim::Sat(_) => (&witnessed[..], Written::Terms, None),
            Claim::Undecided | Claim::Cases { .. } | Claim::Cells { .. } => {
                (&[][..], Written::Terms, Some("the query is undecided".into()))
            }
        };
        let context =
            Context { continues: self.continues, asserted: self.asserted as u32, names: terms.len() as u32 };
        proof::write(&context, &mut bytes);
        terms.iter().for_each(|&term| proof::write(&names.name(term), &mut bytes));
        out.write_all(&bytes)?;
        if written == Written::Refutation {
            self.store.write_refutation(out)?;
        }
        let last = &mut *self.last.lock().unwrap_or_else(PoisonError::into_inner);
        // A job may report a timeout that came before its next query.
        *last = last.map(|before| if before == Written::Refutation { before } else { written });
        Ok(gap)
    }

    /// The names of the last query's terms.
    pub fn names(&self) -> &proof::Names {
        &self.preamble.names
    }

    #[cfg(test)]
    pub fn store(&self) -> &Store {
        &self.store
    }
}
