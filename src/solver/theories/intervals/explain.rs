//! The bounds from which an operator deduced a trail entry, read back from that moment.

use super::operators::is_monotone;
use crate::proof::literal::{Literal, Side, Var};
use crate::solver::cdcl::Trail;
use crate::solver::program::{Op, Row, Step};
use crate::solver::theories::Explanation;
use crate::solver::tunables;

/// What the earlier explanations for one conflict have covered.
#[derive(Clone, Debug, Default)]
pub struct CoveredBlock {
    /// The step whose operands were all given as reasons, and the latest entry among those.
    covered: Option<(usize, usize)>,
    last_step: usize,
}

pub fn explain(explanation: Explanation) {
    let y = Var(explanation.deduction());
    let Explanation { program, trail, position, reasons, covered } = explanation;
    let deduced = trail.entries()[position].literal.side;
    let op = program.op(y);
    if let Some(row) = op.nominal_row()
        && deduced.var() == y
        && row.operands.len() > tunables::MAX_ROW_EXPLAINED_ALONE
        && matches!(&program.steps[program.steps_through(y) - 1], Step::Block(block) if block.rows.len() > 1)
        && covered.covers(program.steps_through(y), row, trail, position, reasons)
    {
        return;
    }
    let mut because = |side: Side| reasons.extend(trail.bound_before(side, position));
    let alike = |var: Var| var.side_for(deduced.sign());
    let guard_value = |guard: Var| {
        trail
            .bound_before(guard.lower(), position)
            .map(|_| true)
            .or_else(|| trail.bound_before(guard.upper(), position).map(|_| false))
    };
    match *op {
        Op::Row(ref row) => row_reasons(row, y, deduced).for_each(because),
        Op::Apply(function, x) if is_monotone(function) => {
            because(alike(if deduced.var() == y { x } else { y }))
        }
        Op::Ite([guard, a, b]) if deduced.var() == guard => {
            let excluded = if deduced.is_upper() { a } else { b };
            [excluded, y].into_iter().flat_map(Var::sides).for_each(because);
        }
        Op::Ite([guard, a, b]) => match guard_value(guard) {
            Some(first) => {
                guard.sides().into_iter().for_each(&mut because);
                because(alike(if deduced.var() != y {
                    y
                } else if first {
                    a
                } else {
                    b
                }));
            }
            None => [alike(a), alike(b)].into_iter().for_each(because),
        },
        _ => {
            op.operands().iter().flat_map(|operand| operand.sides()).for_each(&mut because);
            if deduced.var() != y || matches!(op, Op::Max(_)) {
                y.sides().into_iter().for_each(because);
            }
        }
    }
}

impl CoveredBlock {
    /// When a conflict needs several rows of one block, nearly all of its operands' bounds are
    /// among the reasons. Giving them all once saves reading each row's weights.
    fn covers(
        &mut self,
        step: usize,
        row: &Row,
        trail: &Trail,
        position: usize,
        reasons: &mut Vec<Literal>,
    ) -> bool {
        if self.covered.is_some_and(|(covered, latest)| covered == step && latest < position) {
            return true;
        }
        if std::mem::replace(&mut self.last_step, step) != step {
            return false;
        }
        let mut latest = 0;
        for side in row.operands.iter().flat_map(|operand| operand.sides()) {
            if let Some((at, entry)) = trail.history(side).find(|&(at, _)| at < position) {
                latest = latest.max(at);
                reasons.push(entry.literal);
            }
        }
        self.covered = Some((step, latest));
        true
    }
}

/// Seen as `0 = row - y`, a bound on one summand follows from the opposite ends of all others.
fn row_reasons(row: &Row, y: Var, deduced: Side) -> impl Iterator<Item = Side> {
    let summands = move || row.operands.iter().copied().zip(row.weights.iter().copied()).chain([(y, -1.0)]);
    let own = summands().rfind(|&(var, _)| var == deduced.var()).map_or(1.0, |(_, weight)| weight.signum());
    let others = summands().filter(move |&(var, weight)| var != deduced.var() && weight != 0.0);
    others.map(move |(var, weight)| var.side_for(-own * deduced.sign() * weight))
}
