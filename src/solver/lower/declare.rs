//! States the program's variables in a certificate, each after its operands.

use rustc_hash::FxHashMap;

use super::definitions::Source;
use super::journal::Journal;
use super::partial::Application;
use super::{Form, Lowering};
use crate::formula::{Function, Node, TermMap, Weights};
use crate::numbers::Interval;
use crate::proof::literal::{Literal, Var};
use crate::proof::{self, Operands, Operator, RowWeights, Step, TermNumber};
use crate::solver::program::{Op, Row};
use crate::solver::proof_log::{Draft, Store};

/// What the certificate can refer to, and so need not spell out.
#[derive(Default)]
struct Known<'a> {
    inputs: FxHashMap<Var, TermNumber>,
    unspecified: FxHashMap<Var, &'a Application>,
    /// By their addresses: a sum with these weights, and a row with these operands.
    weights: FxHashMap<*const f64, TermNumber>,
    operands: FxHashMap<*const Var, Var>,
}

impl From<&Form> for proof::Form {
    fn from(form: &Form) -> Self {
        Self { summands: form.summands.to_vec(), constant: form.constant.clone() }
    }
}

impl Lowering {
    pub(super) fn define_variables(
        &self,
        journal: &Journal,
        numbers: &TermMap<TermNumber>,
    ) -> (Store, Draft) {
        let mut known = Known::default();
        known.unspecified.extend(self.unspecified.iter().map(|application| (application.value, application)));
        known
            .inputs
            .extend(self.program.inputs.iter().filter_map(|(term, var)| Some((*var, *numbers.get(term)?))));
        for (variable, source) in &journal.sources {
            if let Source::Cases { otherwise: Some(stand_in), .. } = source {
                known.inputs.insert(self.form(*stand_in).summands[0].0, numbers[variable]);
            }
        }
        for (term, _) in &journal.terms {
            if let (Node::Sum(sum), Some(&number)) = (self.formula.node(*term), numbers.get(term))
                && let Weights::Doubles(weights) = &sum.weights
            {
                known.weights.insert(weights.as_ptr(), number);
            }
        }
        let order = self.definition_order(&known);
        let mut names = vec![Literal::TRUE.var(); self.program.size()];
        order.iter().zip(1..).for_each(|(var, name)| names[var.index()] = Var(name));
        let (store, mut draft) = (Store::new(names), Draft::default());
        order
            .iter()
            .for_each(|&var| store.write(&mut draft, Step::Define(Box::new(self.operator(var, &mut known)))));
        let enclosed = self.below_evident_signs(&order);
        order
            .iter()
            .filter(|var| enclosed[var.index()])
            .for_each(|&var| store.write(&mut draft, Step::Enclose(var)));
        (store, draft)
    }

    /// The order of the steps keeps a layer's rows together, which speeds the checker's passes.
    fn definition_order(&self, known: &Known) -> Vec<Var> {
        let program = &self.program;
        let scheduled = program.steps.iter().flat_map(|step| step.outputs()).copied();
        let (mut order, mut is_seen, mut done_list) =
            (Vec::new(), vec![false; program.size()], std::ptr::null());
        is_seen[Literal::TRUE.var().index()] = true;
        for var in scheduled.chain((0..program.size() as u32).map(Var)) {
            let mut open = vec![(var, false)];
            while let Some((var, has_operands)) = open.pop() {
                let op = program.op(var);
                if has_operands {
                    order.push(var);
                    done_list = op.operands().as_ptr();
                } else if !std::mem::replace(&mut is_seen[var.index()], true) {
                    open.push((var, true));
                    if !matches!(op, Op::Row(row) if row.operands.as_ptr() == done_list) {
                        open.extend(op.dependencies().rev().map(|operand| (operand, false)));
                    }
                    let arguments = known.unspecified.get(&var).into_iter().flat_map(|call| &call.arguments);
                    open.extend(
                        arguments.flat_map(|form| &form.summands).map(|&(operand, _)| (operand, false)),
                    );
                }
            }
        }
        order
    }

    /// Marks all that a divisor or a factor is computed from, if rewrites may have used its sign.
    fn below_evident_signs(&self, order: &[Var]) -> Vec<bool> {
        let mut marks = vec![false; self.program.size()];
        for &var in order.iter().rev() {
            let op = self.program.op(var);
            if marks[var.index()] {
                op.operands().iter().for_each(|x| marks[x.index()] = true);
            } else if matches!(op, Op::Product(_) | Op::Apply(Function::Reciprocal, _)) {
                let has_sign = |range: Interval| !range.contains(0.0);
                op.operands()
                    .iter()
                    .for_each(|&x| marks[x.index()] |= has_sign(self.evident_range(&x.into(), 4)));
            }
        }
        marks
    }

    fn operator(&self, var: Var, known: &mut Known) -> Operator {
        let sort = self.program.sort(var);
        match *self.program.op(var) {
            Op::Free if let Some(call) = known.unspecified.get(&var) => {
                Operator::Outside(call.symbol.clone(), call.arguments.iter().map(Into::into).collect(), sort)
            }
            Op::Free | Op::Approximated(_) => {
                known.inputs.get(&var).map_or(Operator::Free(sort), |&term| Operator::Input(term))
            }
            Op::Row(ref row) => Operator::Row(known.row(var, row)),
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
}

impl Known<'_> {
    fn row(&mut self, var: Var, row: &Row) -> proof::Row {
        let first = *self.operands.entry(row.operands.as_ptr()).or_insert(var);
        let sum = self.weights.get(&row.weights.as_ptr());
        proof::Row {
            operands: if first == var {
                Operands::Listed(row.operands.to_vec())
            } else {
                Operands::Like(first)
            },
            weights: sum
                .map_or_else(|| RowWeights::Listed(row.exact.iter().collect()), |&sum| RowWeights::Like(sum)),
            constant: row.constant.clone(),
        }
    }
}
