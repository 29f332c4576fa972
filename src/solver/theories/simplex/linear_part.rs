//! The linear part of the program in exact arithmetic. It ends cycles such as `x < y < x`, on
//! which intervals never converge, and gives rational points.
//!
//! The simplex follows the trail, as far as that concerns the [`Fragment`]. A term gets its column only
//! once something bounds it, and the result of a nonlinear operator is a column with bounds.

use std::mem::take;

use rustc_hash::{FxHashMap, FxHashSet};

use super::fragment::Fragment;
use super::{FarkasTerm, Feasibility, Simplex};
use crate::formula::{Function, Sort, Value};
use crate::numbers::Number;
use crate::proof::literal::{Literal, Var};
use crate::proof::{Fact, Law};
use crate::solver::cdcl::{Cause, Conflict, Entry, Reason, Trail};
use crate::solver::limit::Deadline;
use crate::solver::program::{Op, Program, Step};
use crate::solver::proof_log::Derivation;
use crate::solver::theories::Finding;
use crate::solver::tunables::{PIECES_PER_OPERATOR, SIMPLEX_BOUND_BITS};

/// One linear piece of an operator, as the term `result - slope * operand`. It is zero on that piece.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Piece {
    result: Var,
    slope: Number,
    operand: Var,
}

/// Some trail entries of one level, and the simplex's mark from before it took them in.
#[derive(Clone, Debug)]
struct Batch {
    entries: std::ops::Range<usize>,
    mark: usize,
}

#[derive(Clone, Debug, Default)]
pub struct LinearPart {
    fragment: Fragment,
    simplex: Simplex,
    columns: Vec<Option<usize>>,
    pieces: FxHashMap<Piece, usize>,
    piece_of: FxHashMap<usize, Piece>,
    /// The results of the operators that are linear under some bounds.
    operators: Vec<Var>,
    /// The variables with a column of their own, not a row.
    leaves: Vec<Var>,
    batches: Vec<Batch>,
    /// For each of the simplex's bounds, the literals behind it.
    reasons: Vec<[Literal; 2]>,
}

/// What a check reads.
#[derive(Clone, Copy)]
struct Context<'a> {
    program: &'a Program,
    trail: &'a Trail,
    deadline: &'a Deadline,
}

impl LinearPart {
    /// Starts a query. It reads the whole trail again, since an atom that already has a value may only now
    /// be enforced.
    pub fn grow(&mut self, program: &Program) {
        self.backtrack(0);
        let results = self.fragment.grow(program).iter().flat_map(Step::outputs);
        self.operators.extend(results.filter(|&&y| match self.fragment.op(program, y) {
            Op::Free => false,
            op => matches!(op, Op::Product(_)) || kink(program, y).is_some(),
        }));
    }

    /// Keeps only what follows from the first `length` entries of the trail.
    pub fn backtrack(&mut self, length: usize) {
        while let Some(batch) = self.batches.pop_if(|batch| batch.entries.end > length) {
            self.simplex.retract(batch.mark);
            self.reasons.truncate(batch.mark);
        }
    }

    pub fn work(&self) -> u64 {
        self.simplex.work
    }

    /// Each check looks at all of these.
    pub fn operator_count(&self) -> usize {
        self.operators.len()
    }

    /// Gives `false` if the simplex gave up, as it does after `budget` ticks of pivoting; the next check
    /// then goes on from there. A conflict has its cause only if it `records`.
    pub fn check(
        &mut self,
        program: &Program,
        trail: &Trail,
        budget: u64,
        deadline: &Deadline,
        records: bool,
    ) -> Result<bool, Conflict> {
        let context = Context { program, trail, deadline };
        self.columns.resize(program.size(), None);
        let mut start = self.batches.last().map_or(0, |batch| batch.entries.end);
        for level in trail.entries()[start..].chunk_by(|a, b| a.level == b.level) {
            self.batches.push(Batch { entries: start..start + level.len(), mark: self.simplex.mark() });
            self.load(context, level);
            start += level.len();
        }
        // These bounds join the last batch, so they are retracted no later than their conditions.
        (0..self.operators.len()).for_each(|index| self.load_operator(context, self.operators[index]));
        let feasibility = self.simplex.check_within(1000 + 10 * self.columns.len(), budget, deadline);
        if deadline.is_past() {
            self.forget_tableau();
            return Ok(false);
        }
        match feasibility {
            Feasibility::Infeasible(tags) => {
                let literals = tags.into_iter().flat_map(|tag| self.reasons[tag as usize]).collect();
                let terms =
                    || self.simplex.contradiction().into_iter().map(|term| self.derivation(program, term));
                let cause = if records { Derivation::combination(terms()).into() } else { Cause::Bounds };
                Err(Conflict { literals, cause })
            }
            feasibility => Ok(feasibility == Feasibility::Feasible),
        }
    }

    /// A deadline may cut the loading or a pivot short, so the next query has to start afresh.
    fn forget_tableau(&mut self) {
        let (fragment, operators, work) = (take(&mut self.fragment), take(&mut self.operators), self.work());
        *self = Self { fragment, operators, ..Self::default() };
        self.simplex.work = work;
    }

    /// A derived fact, and the multiple of it that equals this term.
    fn derivation(
        &self,
        program: &Program,
        FarkasTerm { column, upper, tag, multiple }: FarkasTerm,
    ) -> (Derivation, Number) {
        let ([first, second], leaf) = (self.reasons[tag as usize], |fact: Fact| Derivation::new(fact, &[]));
        let Some(piece @ &Piece { result, operand, .. }) = self.piece_of.get(&column) else {
            let is_atom = matches!(program.op(first.var()), Op::Atom(_));
            return (leaf(if is_atom { Fact::Atom(first.side) } else { Fact::Bound(first) }), multiple);
        };
        let derivation = match kink(program, result) {
            Some([(other, _), _]) => {
                leaf(Fact::Piece { var: result, second: *piece != other, equal: first != Literal::TRUE })
            }
            None => {
                let fixed = Derivation::new(
                    Fact::Squeeze([0, 1]),
                    &[&leaf(Fact::Bound(second)), &leaf(Fact::Bound(first))],
                );
                let product = Derivation::law(Law::Definition, &[result], &[]);
                Derivation::sum([
                    (product, vec![(Vec::new(), Number::ONE)]),
                    (fixed, vec![(vec![operand], Number::ONE)]),
                ])
            }
        };
        (derivation, if upper { -&multiple } else { multiple })
    }

    /// The column of `var`, which is added with those of its operands if it has none.
    fn column(&mut self, var: Var, Context { program, deadline, .. }: Context) -> usize {
        let mut open = Vec::new();
        let mut next = Some(var);
        while let Some(y) = next.or_else(|| open.pop()) {
            next = None;
            match self.fragment.op(program, y) {
                _ if self.columns[y.index()].is_some() => {}
                // In a long recurrence, each row takes longer than the one before.
                Op::Row(row) if !deadline.is_past() => {
                    let known = row.summands().map(|(x, weight)| Some((self.columns[x.index()]?, weight)));
                    match known.collect::<Option<Vec<_>>>() {
                        Some(summands) => {
                            self.simplex.work += summands.len() as u64;
                            self.columns[y.index()] = Some(self.simplex.add_row(&summands, &row.constant))
                        }
                        None => open.extend([y].iter().chain(row.operands.iter().rev())),
                    }
                }
                _ => {
                    self.columns[y.index()] = Some(self.simplex.add_column());
                    self.leaves.push(y);
                }
            }
        }
        self.columns[var.index()].expect("it has just been added")
    }

    fn bound(&mut self, column: usize, upper: bool, value: &Number, strict: bool, reasons: [Literal; 2]) {
        self.simplex.bound(column, upper, value, strict, self.reasons.len() as u32);
        self.reasons.resize(self.simplex.mark(), reasons);
    }

    /// Asserts the tightest bounds among these entries. One that a row of the fragment deduced is skipped,
    /// as the tableau implies it, unless it was rounded to an integer.
    fn load(&mut self, context: Context, entries: &[Entry]) {
        let (Context { program, trail, .. }, mut done) = (context, FxHashSet::default());
        for &Entry { literal, reason, .. } in entries.iter().rev() {
            let (side, var) = (literal.side, literal.var());
            let literal = match (program.op(var), reason) {
                (Op::Atom(atom), _) if self.fragment.ignores(program, atom.var) => continue,
                (Op::Atom(atom), _) if program.enforced[side.index()] => {
                    let (column, truth) = (self.column(atom.var, context), !side.is_upper());
                    self.bound(column, truth, &atom.limit, atom.strict == truth, [literal, Literal::TRUE]);
                    continue;
                }
                _ if program.sort(var) == Sort::Bool || self.fragment.ignores(program, var) => continue,
                (_, Reason::Given | Reason::Clause(_)) => literal,
                _ if trail.is_whole(var) => literal,
                (_, Reason::Operator(y)) if matches!(self.fragment.op(program, y), Op::Row(_)) => continue,
                _ => literal.shortened(SIMPLEX_BOUND_BITS),
            };
            if let Some(value) = Number::from_f64(side.sign() * literal.value).filter(|_| done.insert(side)) {
                let column = self.column(var, context);
                self.bound(column, side.is_upper(), &value, literal.strict, [literal, Literal::TRUE]);
            }
        }
    }

    /// Asserts the linear pieces of an operator that the present bounds select.
    fn load_operator(&mut self, context: Context, result: Var) {
        let Context { program, trail, .. } = context;
        if let Op::Product([a, b]) = *program.op(result) {
            for (fixed, operand) in [(a, b), (b, a)] {
                let range = trail.range(fixed);
                let slope = Number::from_f64(range.lo).filter(|_| range.is_point());
                if let Some(slope) =
                    slope.filter(|slope| !slope.is_zero() && !trail.range(operand).is_point())
                {
                    self.bound_piece(
                        context,
                        Piece { result, slope, operand },
                        &[false, true],
                        fixed.within(range),
                    );
                }
            }
        }
        for (piece, condition) in kink(program, result).into_iter().flatten() {
            if !matches!(program.op(result), Op::Ite(_)) {
                self.bound_piece(context, piece.clone(), &[false], [Literal::TRUE; 2]);
            }
            if trail.holds(condition) {
                self.bound_piece(context, piece, &[false, true], [condition, Literal::TRUE]);
            }
        }
    }

    /// Bounds the piece by zero: from above for `true` in `sides`, from below for `false`.
    fn bound_piece(&mut self, context: Context, piece: Piece, sides: &[bool], reasons: [Literal; 2]) {
        let is_full = self.pieces.len() > PIECES_PER_OPERATOR * self.operators.len();
        let column = match self.pieces.get(&piece) {
            Some(&column) => column,
            None if is_full && matches!(context.program.op(piece.result), Op::Product(_)) => return,
            None => {
                let [result, operand] = [piece.result, piece.operand].map(|var| self.column(var, context));
                let column =
                    self.simplex.add_row(&[(result, Number::ONE), (operand, -&piece.slope)], &Number::ZERO);
                self.piece_of.insert(column, piece.clone());
                *self.pieces.entry(piece).or_insert(column)
            }
        };
        sides.iter().for_each(|&upper| self.bound(column, upper, &Number::ZERO, false, reasons));
    }

    /// After a check that succeeded, gives a decision that excludes the simplex's point if that violates
    /// integrality or a piecewise operator. Otherwise it gives the point, which is a guess: it meets the
    /// linear constraints of the fragment, and perhaps no others.
    pub fn inspect(&self, program: &Program, trail: &Trail) -> Finding {
        let values = self.simplex.values();
        let value = |var: Var| match self.columns[var.index()] {
            Some(column) => values[column].clone(),
            None if self.fragment.ignores(program, var) => {
                let centre = trail.range(var).centre();
                Number::from_f64(if trail.is_whole(var) { centre.floor() } else { centre })
                    .unwrap_or(Number::ZERO)
            }
            None => Number::ZERO,
        };
        let is_off =
            |(piece, _): &(Piece, _)| self.pieces.get(piece).is_none_or(|&column| !values[column].is_zero());
        let kinks = self
            .operators
            .iter()
            .filter(|&&y| !matches!(program.op(y), Op::Ite(_)))
            .filter_map(|&y| kink(program, y))
            .filter(|pair| pair.iter().all(is_off));
        let integers = self.leaves.iter().filter(|&&var| trail.is_whole(var)).map(|&var| (var, value(var)));
        let fractions = integers.filter(|(_, value)| !value.is_integer()).map(|(var, value)| {
            let below = var.upper().at_most(value.floor().nearest());
            if value.is_negative() { !below } else { below }
        });
        let mut branches = kinks.map(|[(_, condition), _]| condition).chain(fractions);
        if let Some(branch) = branches.find(|&branch| trail.is_open(branch)) {
            return Finding::Branch(branch);
        }
        let entry = |var: Var| match program.sort(var) {
            Sort::Bool => Value::Truth(trail.truth(var) == Some(true)),
            _ => Value::Exact(value(var)),
        };
        Finding::Point(program.inputs.iter().map(|&(term, var)| (term, entry(var))).collect())
    }
}

/// The two pieces of a piecewise linear operator, each with the condition for following it.
fn kink(program: &Program, result: Var) -> Option<[(Piece, Literal); 2]> {
    let signs = |x: Var| [x.lower().at_most(0.0), x.upper().at_most(0.0)];
    let (operands, slope, [first, second]) = match *program.op(result) {
        Op::Apply(Function::Relu, x) => ([x, x], Number::ZERO, signs(x)),
        Op::Apply(Function::Abs, x) => ([x, x], Number::MINUS_ONE, signs(x)),
        Op::Max([a, b, excess]) => ([a, b], Number::ONE, signs(excess)),
        Op::Ite([guard, a, b]) => ([a, b], Number::ONE, [guard.is_true(), !guard.is_true()]),
        _ => return None,
    };
    Some([
        (Piece { result, slope: Number::ONE, operand: operands[0] }, first),
        (Piece { result, slope, operand: operands[1] }, second),
    ])
}
