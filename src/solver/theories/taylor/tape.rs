//! The constraints as functions of a few bounded inputs, in an order in which they can be evaluated.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::formula::{Function, Sort};
use crate::numbers::Interval;
use crate::proof::literal::{Literal, Side, Var};
use crate::solver::cdcl::{Reason, Trail};
use crate::solver::program::{Op, Program, Step};
use crate::solver::theories::composites::is_stand_in;
use crate::solver::tunables;

/// Operands are positions on the tape. A Boolean is a number that is 0 or 1.
pub enum Operation {
    /// Any number in the node's range.
    Constant,
    /// By its position among the inputs.
    Input(usize),
    /// Each weight is at most one rounding from the truth.
    Sum(Vec<(f64, usize)>, Interval),
    Product([usize; 2]),
    Apply(Function, usize),
    /// The larger of the first two; the third is the first minus the second.
    Max([usize; 3]),
    Ite([usize; 3]),
    /// The operand lies in the first range where this is false, and in the second where it is true.
    Atom(usize, [Interval; 2]),
    /// Each operand, and the value that it has to have.
    All(Vec<(usize, f64)>),
}

pub struct Node {
    pub operation: Operation,
    /// Its range on the trail.
    pub range: Interval,
}

/// `sign * node <= limit`
pub struct Constraint {
    pub node: usize,
    pub sign: f64,
    pub limit: f64,
}

#[derive(Default)]
pub struct Tape {
    pub nodes: Vec<Node>,
    pub inputs: Vec<(Var, Interval)>,
    /// A solution meets all constraints of some case. There is one for each part of a disjunction.
    pub cases: Vec<Vec<Constraint>>,
    places: FxHashMap<Var, usize>,
}

/// Whether a range is more than a constant that rounding has widened.
pub fn can_move(range: Interval) -> bool {
    !range.is_bounded() || range.width() > tunables::MAX_FIXED_WIDTH * range.magnitude()
}

impl Tape {
    /// `None` if the constraints depend on anything that boxes of the inputs do not settle.
    pub fn new(program: &Program, trail: &Trail) -> Option<Self> {
        let (mut tape, cases) = (Self::default(), cases(program, trail));
        let mut is_goal = vec![false; program.size()];
        cases.iter().flatten().for_each(|goal| is_goal[goal.var().index()] = true);
        // A Boolean with a value is not evaluated, unless it is a goal.
        let is_settled =
            |var: Var| program.sort(var) == Sort::Bool && trail.truth(var).is_some() && !is_goal[var.index()];
        let free = (0..program.size() as u32).map(Var).filter(|&var| *program.op(var) == Op::Free);
        let vars = || free.clone().chain(program.steps.iter().flat_map(Step::outputs).copied());
        let mut is_needed = is_goal.clone();
        for var in vars().rev() {
            match equal(program, trail, var) {
                _ if !is_needed[var.index()] || is_settled(var) => {}
                Some(other) => is_needed[other.index()] = true,
                None => program.op(var).dependencies().for_each(|operand| is_needed[operand.index()] = true),
            }
        }
        for var in vars().filter(|var| is_needed[var.index()]) {
            let place = match equal(program, trail, var) {
                Some(other) => *tape.places.get(&other)?,
                None => {
                    let operation = if is_settled(var) {
                        Operation::Constant
                    } else {
                        tape.operation(program, trail, var)?
                    };
                    tape.nodes.push(Node { operation, range: Interval::ENTIRE });
                    tape.nodes.len() - 1
                }
            };
            tape.nodes[place].range = tape.nodes[place].range.intersect(trail.range(var));
            tape.places.insert(var, place);
        }
        let constraint = |goal: &Literal| {
            Some(Constraint {
                node: *tape.places.get(&goal.var())?,
                sign: goal.side.sign(),
                limit: goal.value,
            })
        };
        tape.cases =
            cases.iter().map(|goals| goals.iter().map(constraint).collect()).collect::<Option<_>>()?;
        let is_bent = |node: &Node| matches!(node.operation, Operation::Product(_) | Operation::Apply(..));
        (!tape.inputs.is_empty() && tape.nodes.iter().any(is_bent)).then_some(tape)
    }

    /// Symbols beyond the inputs are zero.
    pub fn first_box<const N: usize>(&self) -> [Interval; N] {
        std::array::from_fn(|i| self.inputs.get(i).map_or(Interval::ZERO, |&(_, range)| range))
    }

    fn operation(&mut self, program: &Program, trail: &Trail, var: Var) -> Option<Operation> {
        let (place, range) = (|var: Var| self.places[&var], trail.range(var));
        let is_constant = |var: Var| matches!(self.nodes[place(var)].operation, Operation::Constant);
        Some(match program.op(var) {
            // A component's program may lack the steps of an operand.
            op if !op.dependencies().all(|operand| self.places.contains_key(&operand)) => return None,
            Op::Approximated(_) | Op::Rounded(_) | Op::Flow(_) => return None,
            Op::Free if !can_move(range) || is_stand_in(program, trail, var) => Operation::Constant,
            // An open Boolean may be either in every box.
            Op::Free if program.sort(var) == Sort::Bool => Operation::Constant,
            Op::Free if program.sort(var) != Sort::Real || range.magnitude() > tunables::VAST_WIDTH => {
                return None;
            }
            Op::Free => {
                self.inputs.push((var, range));
                Operation::Input(self.inputs.len() - 1)
            }
            op if op.dependencies().all(is_constant) => Operation::Constant,
            Op::Row(row) => {
                let summands =
                    row.weights.iter().zip(row.operands.iter()).filter(|(weight, _)| **weight != 0.0);
                Operation::Sum(
                    summands.map(|(&weight, &x)| (weight, place(x))).collect(),
                    row.constant.enclosure(),
                )
            }
            Op::Product(pair) => Operation::Product(pair.map(place)),
            Op::Apply(function, x) => Operation::Apply(*function, place(*x)),
            Op::Max(triple) => Operation::Max(triple.map(place)),
            Op::Ite(triple) => Operation::Ite(triple.map(place)),
            Op::Atom(atom) => {
                let [no, yes] = [false, true].map(|truth| atom.consequence(truth));
                let above = Interval::new(-no.value, no.strict, f64::INFINITY, true);
                Operation::Atom(
                    place(atom.var),
                    [above, Interval::new(f64::NEG_INFINITY, true, yes.value, yes.strict)],
                )
            }
            Op::All(sides) => {
                let wanted = |side: &Side| f64::from(side.boolean() == side.var().is_true());
                Operation::All(sides.iter().map(|side| (place(side.var()), wanted(side))).collect())
            }
        })
    }
}

/// The goals, once for each open part of their longest disjunction. As a Boolean, that would give no slopes to narrow
/// a box by, or to combine with those of the other goals.
fn cases(program: &Program, trail: &Trail) -> Vec<Vec<Literal>> {
    let mut goals = goals(program, trail);
    let parts = |goal: &Literal| match program.op(goal.var()) {
        Op::All(sides) if *goal == !goal.var().is_true() && sides.len() <= tunables::MAX_TAYLOR_CASES => {
            &sides[..]
        }
        _ => &[],
    };
    let longest = (0..goals.len()).max_by_key(|&at| parts(&goals[at]).len());
    let Some(longest) = longest.filter(|&at| !parts(&goals[at]).is_empty()) else { return vec![goals] };
    let open = parts(&goals.remove(longest)).iter().filter(|side| !trail.holds(side.boolean()));
    let as_bound = |literal: Literal| match program.op(literal.var()) {
        Op::Atom(atom) => atom.consequence(literal == literal.var().is_true()),
        _ => literal,
    };
    let conjuncts = |part: Literal| match program.op(part.var()) {
        Op::All(sides) if part == part.var().is_true() => {
            sides.iter().map(|side| as_bound(side.boolean())).collect()
        }
        _ => vec![as_bound(part)],
    };
    open.map(|side| [conjuncts(!side.boolean()), goals.clone()].concat()).collect()
}

/// The asserted and assumed literals, with comparisons as bounds and conjunctions taken apart.
fn goals(program: &Program, trail: &Trail) -> Vec<Literal> {
    let given = trail.entries().iter().filter(|entry| entry.reason == Reason::Given);
    let mut seen: FxHashSet<Var> = program.lemmas.iter().map(|lemma| lemma.literal.var()).collect();
    let (mut open, mut goals) = (Vec::from_iter(given.map(|entry| entry.literal)), Vec::new());
    while let Some(literal) = open.pop() {
        let var = literal.var();
        match program.op(var) {
            Op::Free => {}
            _ if program.sort(var) == Sort::Bool && !seen.insert(var) => {}
            Op::Atom(atom) => open.extend(trail.truth(var).map(|truth| atom.consequence(truth))),
            Op::All(sides) if trail.truth(var) == Some(true) => {
                open.extend(sides.iter().map(|side| side.boolean()))
            }
            _ if trail.holds(literal) && literal.value.is_finite() => goals.push(literal),
            _ => {}
        }
    }
    goals
}

/// An earlier variable that has the same value, given the bounds on this one's operands and theirs.
fn equal(program: &Program, trail: &Trail, var: Var) -> Option<Var> {
    match *program.op(var) {
        Op::Ite([guard, a, b]) => trail.truth(guard).map(|truth| if truth { a } else { b }),
        Op::Apply(Function::Power(exponent), root) => {
            let mut root = root;
            while let Some(other) =
                matches!(program.op(root), Op::Ite(_)).then(|| equal(program, trail, root)).flatten()
            {
                root = other;
            }
            let Op::Apply(function, x) = *program.op(root) else { return None };
            (function == Function::Root(exponent) && function.is_defined_on(trail.range(x))).then_some(x)
        }
        _ => None,
    }
}
