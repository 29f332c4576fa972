//! Sums that a runtime rounds. Their errors depend on each summand's magnitude, so nothing is folded.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Form, Lowering};
use crate::formula::{Rounded, Sort, Term};
use crate::numbers::Number;
use crate::proof::literal::Var;
use crate::solver::program::{Op, RoundedRow, Row};

impl Lowering {
    pub(super) fn lower_rounded(&mut self, term: Term, Rounded { sum, tolerance, .. }: &Rounded) -> Form {
        if self.ignores_rounding {
            return self.lower_sum(sum);
        }
        let address = sum.operands.as_ptr().addr();
        if !self.rounded_lists.contains_key(&address) {
            let operands = self.distinct_variables(&sum.operands);
            self.rounded_lists.insert(address, operands);
        }
        let row = Row::new(self.rounded_lists[&address].clone(), sum.weights.clone(), sum.constant.clone());
        let rounded = RoundedRow { row: row.into(), tolerance: *tolerance, term };
        self.program.add(Op::Rounded(rounded.into()), Sort::Real).into()
    }

    /// A row's operands are distinct, so one that repeats gets a copy. The list is not interned, which
    /// keeps exact rows out of the blocks of rounded ones.
    pub(super) fn distinct_variables(&mut self, terms: &[Term]) -> Arc<[Var]> {
        let mut seen = FxHashSet::default();
        let variable = |&term: &Term| {
            let form = self.form(term).into_owned();
            let var = self.variable(&form);
            if seen.insert(var) {
                return var;
            }
            let copy = self.short_row(&[(var, Number::ONE)], Number::ZERO);
            self.program.add(Op::Row(copy.into()), Sort::Real)
        };
        terms.iter().map(variable).collect()
    }
}
