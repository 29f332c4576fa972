//! The linear part of the program in exact arithmetic. It ends cycles such as `x < y < x`, on
//! which intervals never converge, and gives rational points.

use std::time::Instant;

use rustc_hash::FxHashSet;

use super::cdcl::{Conflict, Reason, Trail};
use super::falsify::Guess;
use super::literal::{Literal, Var};
use super::program::{Op, Program};
use super::simplex::{Feasibility, Simplex};
use crate::formula::{Function, Sort, Value};
use crate::interval::Number;

/// A piecewise linear operator equals a piece wherever `condition` holds.
#[derive(Clone, Debug)]
struct Piece {
    /// The column for the operator's result minus the piece.
    difference: usize,
    condition: Literal,
    /// The result is never below this piece.
    is_floor: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Exact {
    simplex: Simplex,
    columns: Vec<Option<usize>>,
    pieces: Vec<[Piece; 2]>,
    integers: Vec<Var>,
    steps: usize,
}

pub enum Finding {
    /// The point breaks integrality or a piecewise operator, and this decision would exclude it.
    Branch(Literal),
    Point(Guess),
    Nothing,
}

impl Exact {
    pub fn check(
        &mut self,
        program: &Program,
        trail: &Trail,
        deadline: Option<Instant>,
    ) -> Result<Finding, Conflict> {
        self.grow(program);
        let reasons = self.load(program, trail);
        match self.simplex.check(1000 + 10 * self.columns.len(), deadline) {
            Feasibility::Infeasible(tags) => {
                Err(Conflict(tags.into_iter().map(|tag| reasons[tag as usize]).collect()))
            }
            Feasibility::Feasible => Ok(self.inspect(program, trail)),
            Feasibility::GaveUp => Ok(Finding::Nothing),
        }
    }

    fn column(&mut self, var: Var, program: &Program) -> usize {
        if self.columns[var.index()].is_none() {
            self.columns[var.index()] = Some(match program.op(var) {
                Op::Row(row) => {
                    let summands: Vec<_> =
                        row.summands().map(|(x, weight)| (self.column(x, program), weight)).collect();
                    self.simplex.add_row(&summands, &row.constant)
                }
                _ => self.simplex.add_column(),
            });
            self.integers.extend(
                (program.sort(var) == Sort::Int && !matches!(program.op(var), Op::Row(_))).then_some(var),
            );
        }
        self.columns[var.index()].expect("it has just been added")
    }

    fn grow(&mut self, program: &Program) {
        self.columns.resize(program.size(), None);
        let outputs = program.steps[self.steps..].iter().flat_map(|step| step.outputs());
        for &y in program.free.iter().chain(outputs).filter(|&&y| program.sort(y) != Sort::Bool) {
            let result = self.column(y, program);
            let sides = |x: Var| [x.lower().at_most(0.0), x.upper().at_most(0.0)];
            let (pieces, conditions) = match *program.op(y) {
                Op::Apply(Function::Relu, x) => ([(x, Number::MINUS_ONE), (x, Number::ZERO)], sides(x)),
                Op::Apply(Function::Abs, x) => ([(x, Number::MINUS_ONE), (x, Number::ONE)], sides(x)),
                Op::Max([a, b, excess]) => ([a, b].map(|x| (x, Number::MINUS_ONE)), sides(excess)),
                Op::Ite([guard, a, b]) => {
                    ([a, b].map(|x| (x, Number::MINUS_ONE)), [guard.is_true(), !guard.is_true()])
                }
                _ => continue,
            };
            let pieces = [0, 1].map(|index| {
                let (x, weight) = pieces[index].clone();
                let summands = [(result, Number::ONE), (self.column(x, program), weight)];
                let difference = self.simplex.add_row(&summands, &Number::ZERO);
                Piece {
                    difference,
                    condition: conditions[index],
                    is_floor: !matches!(program.op(y), Op::Ite(_)),
                }
            });
            self.pieces.push(pieces);
        }
        self.steps = program.steps.len();
    }

    /// Gives the simplex the trail's bounds, and returns the literal behind each tag. A bound
    /// that a row deduced adds nothing unless it was rounded to an integer.
    fn load(&mut self, program: &Program, trail: &Trail) -> Vec<Literal> {
        let Self { simplex, columns, pieces, .. } = self;
        simplex.clear_bounds();
        let (mut reasons, mut done) = (Vec::new(), FxHashSet::default());
        let mut bound = |column: usize, upper: bool, value: &Number, strict: bool, reason: Literal| {
            simplex.bound(column, upper, value, strict, reasons.len() as u32);
            reasons.push(reason);
        };
        for entry in trail.entries().iter().rev() {
            let literal @ Literal { side, value, strict } = entry.literal;
            let is_implied =
                matches!(entry.reason, Reason::Operator(y) if matches!(program.op(y), Op::Row(_)));
            match (program.op(side.var()), columns[side.var().index()]) {
                (Op::Atom(atom), _) if program.enforced[side.index()] => {
                    let (column, truth) =
                        (columns[atom.var.index()].expect("an atom's term is needed"), !side.is_upper());
                    bound(column, truth, &atom.limit, atom.strict == truth, literal);
                }
                (_, Some(column))
                    if (!is_implied || program.sort(side.var()) == Sort::Int) && done.insert(side) =>
                {
                    if let Some(value) = Number::from_f64(side.sign() * value) {
                        bound(column, side.is_upper(), &value, strict, literal);
                    }
                }
                _ => {}
            }
        }
        for &Piece { difference, condition, is_floor } in pieces.iter().flatten() {
            if is_floor || trail.holds(condition) {
                bound(
                    difference,
                    false,
                    &Number::ZERO,
                    false,
                    if is_floor { Literal::TRUE } else { condition },
                );
            }
            if trail.holds(condition) {
                bound(difference, true, &Number::ZERO, false, condition);
            }
        }
        reasons
    }

    fn inspect(&self, program: &Program, trail: &Trail) -> Finding {
        let values = self.simplex.values();
        let value = |var: Var| self.columns[var.index()].map_or(&Number::ZERO, |column| &values[column]);
        let kinks =
            self.pieces.iter().filter(|pair| pair.iter().all(|piece| !values[piece.difference].is_zero()));
        let fractions = self.integers.iter().filter(|&&var| !value(var).is_integer()).map(|&var| {
            let below = var.upper().at_most(value(var).floor().nearest());
            if value(var).is_negative() { !below } else { below }
        });
        let mut branches = kinks.map(|pair| pair[0].condition).chain(fractions);
        if let Some(branch) = branches.find(|&branch| trail.is_open(branch)) {
            return Finding::Branch(branch);
        }
        let entry = |var: Var| match program.sort(var) {
            Sort::Bool => Value::Truth(trail.truth(var) == Some(true)),
            _ => Value::Exact(value(var).clone()),
        };
        Finding::Point(program.inputs.iter().map(|&(term, var)| (term, entry(var))).collect())
    }
}
