//! Linear terms as rows, trees or chains.

use std::sync::Arc;

use super::{Form, Lowering};
use crate::formula::{Sort, Sum, Term, Weights};
use crate::numbers::Number;
use crate::proof::literal::Var;
use crate::solver::options::Sums;
use crate::solver::program::{Op, Row};
use crate::solver::tunables::MAX_SUMMANDS_OF_ONE_SOURCE;

/// Sums up to this long dissolve into the sums around them. Longer ones become rows at once.
pub const SHORT: usize = 16;

impl Lowering {
    pub(super) fn lower_sum(&mut self, sum: &Sum) -> Form {
        if sum.operands.len() > SHORT
            && let Weights::Doubles(weights) = &sum.weights
            && (!self.rewrite
                || weights.iter().filter(|&&weight| weight != 0.0).nth(sparse(weights.len())).is_some())
            && let Some(operands) = self.lower_list(sum)
        {
            return self.row(Row::new(operands, sum.weights.clone(), sum.constant.clone())).into();
        }
        let parts = sum.summands().map(|(weight, term)| (weight, self.form(term)));
        let form = Form::combine(parts, sum.constant.clone());
        if form.summands.len() <= SHORT {
            return form;
        }
        let form = self.gather_by_source(form);
        self.variable(&form).into()
    }

    /// The one variable that `var` is computed from by a few functions and shifts, which may be itself.
    fn source(&self, var: Var) -> Var {
        let below =
            |&var: &Var| if let &[only] = self.program.op(var).operands() { Some(only) } else { None };
        std::iter::successors(Some(var), below).take(4).last().unwrap_or(var)
    }

    /// The positions of the variables that share their source with a few others, source by source.
    fn shared_sources(&self, vars: impl Iterator<Item = Var>) -> Vec<Vec<usize>> {
        let is_function = |var: &Var| self.rewrite && matches!(self.program.op(*var), Op::Apply(..));
        let mut sources: Vec<(Var, usize)> = vars
            .zip(0..)
            .filter(|(var, _)| is_function(var))
            .map(|(var, at)| (self.source(var), at))
            .collect();
        sources.sort_unstable();
        let groups = sources
            .chunk_by(|a, b| a.0 == b.0)
            .filter(|group| (2..=MAX_SUMMANDS_OF_ONE_SOURCE).contains(&group.len()));
        groups.map(|group| group.iter().map(|&(_, at)| at).collect()).collect()
    }

    /// Gives the summands that are functions of one variable a row of their own, which makes them one function.
    fn gather_by_source(&mut self, mut form: Form) -> Form {
        let groups = self.shared_sources(form.summands.iter().map(|&(var, _)| var));
        for group in &groups {
            let take = |&at: &usize| {
                (form.summands[at].0, std::mem::replace(&mut form.summands[at].1, Number::ZERO))
            };
            let part = Form::new(group.iter().map(take).collect(), Number::ZERO);
            form.summands.push((self.variable(&part), Number::ONE));
        }
        if groups.is_empty() { form } else { Form::new(form.summands.into_vec(), form.constant) }
    }

    fn lower_list(&mut self, sum: &Sum) -> Option<Arc<[Var]>> {
        let address = sum.operands.as_ptr() as usize;
        if !self.lowered_lists.contains_key(&address) {
            let vars: Vec<Var> = sum.operands.iter().map(|&term| self.variable_for(term)).collect();
            let mut sorted = vars.clone();
            sorted.sort_unstable();
            let is_plain = sorted.windows(2).all(|pair| pair[0] != pair[1])
                && self.shared_sources(vars.iter().copied()).is_empty();
            let list = is_plain.then(|| self.operand_list(&vars));
            self.lowered_lists.insert(address, list);
        }
        self.lowered_lists[&address].clone()
    }

    pub(super) fn operand_list(&mut self, vars: &[Var]) -> Arc<[Var]> {
        self.operand_lists.get(vars).cloned().unwrap_or_else(|| {
            let list: Arc<[Var]> = vars.into();
            self.operand_lists.insert(list.clone());
            list
        })
    }

    pub(super) fn row(&mut self, row: Row) -> Var {
        let whole = row.constant.is_integer() && row.exact.iter().all(|weight| weight.is_integer());
        let sort = if whole { self.common_sort(&row.operands) } else { Sort::Real };
        self.intern(Op::Row(Arc::new(row)), sort)
    }

    /// The row that defines `var`, whatever shape it has been given since.
    pub(super) fn row_of(&self, var: Var) -> Option<&Arc<Row>> {
        let current = if let Op::Row(row) = self.program.op(var) { Some(row) } else { None };
        self.reshaped.get(&var).or(current)
    }

    /// The form of the row that defines `var`, or else `var` itself.
    pub(super) fn expand(&self, var: Var) -> Form {
        self.row_of(var).map_or(var.into(), |row| Form::new(row.summands().collect(), row.constant.clone()))
    }

    /// The form for a defined variable. A sum becomes a variable of the program, so that it can have bounds
    /// of its own. A scaled and shifted copy of another variable needs none.
    pub(super) fn named(&mut self, form: Form) -> Form {
        if form.summands.len() > 1 { self.variable(&form).into() } else { form }
    }

    /// A variable that equals a term that has been lowered.
    pub(super) fn variable_for(&mut self, term: Term) -> Var {
        let form = self.form(term).into_owned();
        self.variable(&form)
    }

    /// A variable that equals `form`.
    pub(super) fn variable(&mut self, form: &Form) -> Var {
        if let [(var, weight)] = &form.summands[..]
            && *weight == Number::ONE
        {
            if form.constant.is_zero() {
                return *var;
            }
            if let Some(row) = self.row_of(*var).filter(|row| row.operands.len() > SHORT) {
                return self.row(Row { constant: &row.constant + &form.constant, ..Row::clone(row) });
            }
        }
        if form.summands.iter().any(|(_, weight)| is_extreme(weight)) {
            let summands =
                form.summands.iter().map(|(var, weight)| self.without_extreme_weight(*var, weight)).collect();
            return self.variable(&Form::new(summands, form.constant.clone()));
        }
        let row = self.short_row(&form.summands, form.constant.clone());
        self.row(row)
    }

    pub(super) fn short_row(&mut self, summands: &[(Var, Number)], constant: Number) -> Row {
        let operands = self.operand_list(&summands.iter().map(|&(var, _)| var).collect::<Vec<_>>());
        Row::new(operands, summands.iter().map(|(_, weight)| weight.clone()).collect(), constant)
    }

    /// A row's weights must be within one rounding of a double. So a weight near or beyond the range of
    /// doubles becomes the constant factor of a product, which intervals can enclose.
    fn without_extreme_weight(&mut self, var: Var, weight: &Number) -> (Var, Number) {
        if !is_extreme(weight) {
            return (var, weight.clone());
        }
        let factor = self.variable(&weight.clone().into());
        (self.intern(Op::Product([factor, var]), Sort::Real), Number::ONE)
    }

    /// Gives the row that defines `var` the shape that the options ask for.
    pub(super) fn reshape(&mut self, var: Var) {
        let Op::Row(row) = self.program.op(var).clone() else { return };
        if self.sums == Sums::Flat || row.operands.len() <= 2 {
            return;
        }
        let add = |lowering: &mut Self, pair: &[(Var, Number)]| {
            let row = Op::Row(Arc::new(lowering.short_row(pair, Number::ZERO)));
            (lowering.program.add(row, Sort::Real), Number::ONE)
        };
        let mut level: Vec<(Var, Number)> = row.summands().collect();
        if self.sums == Sums::Chain {
            let last = level.split_off(level.len() - 1);
            level = level
                .into_iter()
                .reduce(|total, next| add(self, &[total, next]))
                .into_iter()
                .chain(last)
                .collect();
        }
        while level.len() > 2 {
            level = level
                .chunks(2)
                .map(|pair| if pair.len() == 2 { add(self, pair) } else { pair[0].clone() })
                .collect();
        }
        self.program.ops[var.index()] = Op::Row(Arc::new(self.short_row(&level, row.constant.clone())));
        self.reshaped.insert(var, row);
    }
}

/// A row of this length with no more weights than this is written without its zeros. Intervals then have
/// short reasons for it, as for a clause.
fn sparse(length: usize) -> usize {
    SHORT.min(length / 3)
}

fn is_extreme(weight: &Number) -> bool {
    weight.as_f64().is_none() && !(1e-200..1e200).contains(&weight.enclosure().magnitude())
}
