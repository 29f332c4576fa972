//! States the program's variables in a certificate, each after its operands.

use rustc_hash::{FxHashMap, FxHashSet};

use super::definitions::Source;
use super::journal::Journal;
use super::partial::Application;
use super::{Form, Lowering, Preamble};
use crate::formula::{Function, Node, Term, Weights};
use crate::proof::literal::{Literal, Var};
use crate::proof::{self, Hints, Operands, Operator, RowWeights, Step, TermNumber};
use crate::solver::program::{Op, Row};
use crate::solver::proof_log::{StepBuffer, Store};

/// What the variables that are defined so far let a later one refer to. Lists are known by their
/// addresses, which stay the same since terms and rows are never dropped.
#[derive(Default)]
pub struct Declarations {
    /// A sum with these weights.
    sums: FxHashMap<usize, Term>,
    /// A row with these operands, whose weights are those of a sum with those operands or of none.
    rows: FxHashMap<(usize, Option<usize>), Var>,
    /// The variables that an `Enclose` step has bounded.
    enclosed: FxHashSet<Var>,
}

/// What the new free variables stand for.
#[derive(Default)]
struct Meanings<'a> {
    inputs: FxHashMap<Var, TermNumber>,
    unspecified: FxHashMap<Var, &'a Application>,
}

impl From<&Form> for proof::Form {
    fn from(form: &Form) -> Self {
        Self { summands: form.summands.to_vec(), constant: form.constant.clone() }
    }
}

impl Lowering {
    /// Numbers the variables that the store lacks, and gives the steps that define them. `terms` are
    /// those that are described with them.
    pub(super) fn define_variables(
        &self,
        journal: &Journal,
        terms: &[(Term, Hints)],
        preamble: &mut Preamble,
        store: &mut Store,
    ) -> StepBuffer {
        let (first, numbers, mut meanings) = (store.numbers.len(), &preamble.numbers, Meanings::default());
        meanings.unspecified.extend(self.unspecified.iter().map(|call| (call.value, call)));
        let inputs = self.program.inputs.iter().filter(|(_, var)| var.index() >= first);
        meanings.inputs.extend(inputs.filter_map(|(term, var)| Some((*var, *numbers.get(term)?))));
        for &(term, _) in terms {
            if let Some(Source::Cases { otherwise: Some(stand_in), .. }) = journal.sources.get(&term) {
                meanings.inputs.insert(self.form(*stand_in).summands[0].0, numbers[&term]);
            }
            if let Node::Sum(sum) = self.formula.node(term)
                && let Weights::Doubles(weights) = &sum.weights
            {
                preamble.declarations.sums.insert(weights.as_ptr().addr(), term);
            }
        }
        let order = self.definition_order(first, &meanings);
        store.numbers.resize(self.program.size(), Literal::TRUE.var());
        order.iter().zip(first as u32..).for_each(|(var, number)| store.numbers[var.index()] = Var(number));
        let mut buffer = StepBuffer::default();
        for &var in &order {
            store.write(&mut buffer, Step::Define(Box::new(self.operator(var, &meanings, preamble))));
        }
        let mut enclosed = self.below_evident_signs(&order, &mut preamble.declarations.enclosed);
        enclosed.sort_unstable_by_key(|var| store.numbers[var.index()]);
        enclosed.into_iter().for_each(|var| store.write(&mut buffer, Step::Enclose(var)));
        buffer
    }

    /// The variables from `first` on, each after its operands. Following the program's steps keeps a
    /// layer's rows together, which speeds up the checker's back-substitution.
    fn definition_order(&self, first: usize, meanings: &Meanings) -> Vec<Var> {
        let program = &self.program;
        let scheduled = program.steps.iter().flat_map(|step| step.outputs()).copied();
        let (mut order, mut is_seen, mut done_list) = (Vec::new(), vec![true; first], std::ptr::null());
        is_seen.resize(program.size(), false);
        for var in
            scheduled.filter(|var| var.index() >= first).chain((first as u32..program.size() as u32).map(Var))
        {
            let mut open = vec![(var, false)];
            while let Some((var, has_operands)) = open.pop() {
                let op = program.op(var);
                if has_operands {
                    order.push(var);
                    done_list = op.operands().as_ptr();
                } else if !std::mem::replace(&mut is_seen[var.index()], true) {
                    open.push((var, true));
                    if op.nominal_row().is_none_or(|row| row.operands.as_ptr() != done_list) {
                        open.extend(op.dependencies().rev().map(|operand| (operand, false)));
                    }
                    open.extend(program.difference(var).map(|difference| (difference.change(), false)));
                    let arguments =
                        meanings.unspecified.get(&var).into_iter().flat_map(|call| &call.arguments);
                    open.extend(
                        arguments.flat_map(|form| &form.summands).map(|&(operand, _)| (operand, false)),
                    );
                }
            }
        }
        order
    }

    /// Rewrites may have used the sign of a divisor or a factor of these variables. Gives all that such
    /// an operand is computed from, unless it is `enclosed` already.
    fn below_evident_signs(&self, vars: &[Var], enclosed: &mut FxHashSet<Var>) -> Vec<Var> {
        let ops = vars.iter().map(|&var| self.program.op(var));
        let operands = ops
            .filter(|op| matches!(op, Op::Product(_) | Op::Apply(Function::Reciprocal, _)))
            .flat_map(|op| op.operands().iter().copied());
        let mut open: Vec<Var> =
            operands.filter(|&x| !self.evident_range(&x.into(), 4).contains(0.0)).collect();
        let mut found = Vec::new();
        while let Some(var) = open.pop() {
            if enclosed.insert(var) {
                found.push(var);
                open.extend(self.program.op(var).operands().iter().filter(|x| !enclosed.contains(x)));
            }
        }
        found
    }

    fn operator(&self, var: Var, meanings: &Meanings, preamble: &mut Preamble) -> Operator {
        let sort = self.program.sort(var);
        match *self.program.op(var) {
            Op::Free if let Some(call) = meanings.unspecified.get(&var) => {
                Operator::Outside(call.symbol.clone(), call.arguments.iter().map(Into::into).collect(), sort)
            }
            Op::Free | Op::Approximated(_) => {
                meanings.inputs.get(&var).map_or(Operator::Free(sort), |&term| Operator::Input(term))
            }
            Op::Row(ref row) => Operator::Row(self.row_definition(var, row, preamble)),
            Op::Flow(ref call) => {
                let term = preamble.numbers.get(&call.term);
                term.map_or(Operator::Free(sort), |&term| Operator::Flow(term, call.operands.to_vec()))
            }
            Op::Rounded(ref rounded) => {
                let Some(&term) = preamble.numbers.get(&rounded.term) else { return Operator::Free(sort) };
                let operands = &rounded.row.operands;
                match *preamble.declarations.rows.entry((operands.as_ptr().addr(), None)).or_insert(var) {
                    first if first == var => Operator::Rounded(term, Operands::Listed(operands.to_vec())),
                    first => Operator::Rounded(term, Operands::Like(first)),
                }
            }
            Op::Apply(function, x) => Operator::Apply(function, x),
            Op::Product(pair) => Operator::Product(pair),
            Op::Max(triple) => Operator::Max(triple),
            Op::Ite(triple) => Operator::Ite(triple),
            Op::Atom(ref atom) => {
                Operator::Atom { var: atom.var, limit: atom.limit.clone(), strict: atom.strict }
            }
            Op::All(ref sides) => Operator::All(sides.to_vec()),
        }
    }

    /// Borrows the weights from a sum of the input, and the operands from an earlier row, where it can.
    fn row_definition(&self, var: Var, row: &Row, preamble: &mut Preamble) -> proof::Row {
        let Preamble { names, numbers, declarations, .. } = preamble;
        let sum = declarations.sums.get(&row.weights.as_ptr().addr());
        let summands = sum.map(|&sum| self.formula.node(sum).operands());
        let key = (row.operands.as_ptr().addr(), summands.map(|list| list.as_ptr().addr()));
        let operands = match *declarations.rows.entry(key).or_insert(var) {
            first if first != var => Operands::Like(first),
            _ => Operands::Listed(match summands.and_then(|list| names.order(list)) {
                Some(order) => order.into_iter().map(|position| row.operands[position]).collect(),
                None => row.operands.to_vec(),
            }),
        };
        let listed = || RowWeights::Listed(row.exact.iter().collect());
        let weights = sum.map_or_else(listed, |sum| RowWeights::Like(numbers[sum]));
        proof::Row { operands, weights, constant: row.constant.clone() }
    }
}
