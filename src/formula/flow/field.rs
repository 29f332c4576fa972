//! The right side of a differential equation, as a list of operations on Taylor series.

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::{Auditor, Step};
use crate::formula::{Formula, Function, Jump, Node, Sort, Term, TermMap};
use crate::numbers::Interval;

/// The derivatives of a power are its lower powers, each an operation of its own.
const MAX_DEGREE: u32 = 1000;

/// Each refers to others by their positions.
#[derive(Clone, Debug)]
pub(super) enum Operation {
    /// An operand: a moving variable, or after those a held term.
    Operand(usize),
    Sum(Vec<(f64, usize)>, Interval),
    Product([usize; 2]),
    /// The `slope` may stand later, since a coefficient needs only its lower ones.
    Apply {
        function: Function,
        x: usize,
        slope: usize,
    },
    /// The derivative of a function with a kink, which is constant on each side.
    Kink(Function, usize),
    /// The second if the first, which is held, is 1, and the third if it is 0.
    Choose([usize; 3]),
}

/// A field as it was read, in terms of the formula that it was made in.
#[derive(Debug, Default)]
pub struct Equations {
    /// The moving variables, one for each rate, and then the held terms.
    pub operands: Vec<Term>,
    pub rates: Vec<Term>,
    pub watched: Vec<Term>,
}

#[derive(Debug, Default)]
pub struct Field {
    pub equations: Equations,
    /// Once this is set, no piece counts for more than the auditor can prove.
    pub auditor: OnceLock<Box<dyn Auditor>>,
    /// Tests plant a fault by scaling each remainder.
    #[cfg(test)]
    pub remainder_share: OnceLock<f64>,
    pub(super) operations: Vec<Operation>,
    /// For each moving variable, its derivative.
    pub(super) rates: Vec<usize>,
    pub(super) watched: Vec<usize>,
    /// The outputs of one step are asked for one by one, so the last boxes are remembered, by their bits.
    pub(super) steps: Mutex<FxHashMap<Vec<[u64; 2]>, Arc<Step>>>,
}

struct Builder<'a> {
    formula: &'a mut Formula,
    operations: Vec<Operation>,
    operands: Vec<Term>,
    /// The operation of each term that moves, and of each held one that is used.
    moving: TermMap<usize>,
    held: TermMap<usize>,
    reciprocals: FxHashMap<usize, usize>,
    /// Smooth functions that lack their slopes, each with its argument.
    open: Vec<(usize, Function, Term)>,
}

impl Field {
    pub fn new(
        formula: &mut Formula,
        variables: &[Term],
        rates: &[Term],
        watched: &[Term],
    ) -> Result<Arc<Self>, Jump> {
        let (held, reciprocals, open) = Default::default();
        let mut builder = Builder {
            formula,
            operations: (0..variables.len()).map(Operation::Operand).collect(),
            operands: variables.into(),
            moving: variables.iter().copied().zip(0..).collect(),
            held,
            reciprocals,
            open,
        };
        let [own_rates, own_watched] = [rates, watched]
            .map(|terms| terms.iter().map(|&term| builder.add(term)).collect::<Result<Vec<_>, _>>());
        while let Some((place, function, x)) = builder.open.pop() {
            let term = builder.formula.slope(function, x).ok_or(Jump::Step)?;
            let own = builder.add(term)?;
            if let Operation::Apply { slope, .. } = &mut builder.operations[place] {
                *slope = own;
            }
        }
        let equations =
            Equations { operands: builder.operands, rates: rates.into(), watched: watched.into() };
        let (operations, rates, watched) = (builder.operations, own_rates?, own_watched?);
        Ok(Self { equations, operations, rates, watched, ..Self::default() }.into())
    }
}

impl Builder<'_> {
    fn push(&mut self, operation: Operation) -> usize {
        self.operations.push(operation);
        self.operations.len() - 1
    }

    fn add(&mut self, root: Term) -> Result<usize, Jump> {
        let inputs =
            |term| if self.moving.contains_key(&term) { &[] } else { self.formula.node(term).operands() };
        for term in Formula::postorder(&[root], inputs) {
            let node = self.formula.node(term).clone();
            if !self.moving.contains_key(&term) && node.operands().iter().any(|x| self.moving.contains_key(x))
            {
                let place = self.operation(node)?;
                self.moving.insert(term, place);
            }
        }
        Ok(self.place(root))
    }

    /// For a term whose moving parts have been added.
    fn place(&mut self, term: Term) -> usize {
        if let Some(&place) = self.moving.get(&term).or(self.held.get(&term)) {
            return place;
        }
        let operation = match self.formula.as_constant(term) {
            Some(value) => Operation::Sum(Vec::new(), value.enclosure()),
            None => {
                let is_truth = self.formula.sort(term) == Sort::Bool;
                self.operands.push(if is_truth { self.formula.indicator(term) } else { term });
                Operation::Operand(self.operands.len() - 1)
            }
        };
        let place = self.push(operation);
        self.held.insert(term, place);
        place
    }

    fn operation(&mut self, node: Node) -> Result<usize, Jump> {
        let of: Vec<usize> = node.operands().iter().map(|&x| self.place(x)).collect();
        let operation = match node {
            Node::Sum(sum) => {
                let mut summands = Vec::new();
                for (weight, &x) in sum.weights.iter().zip(&of) {
                    // A weight must be within one rounding of a double, or else it is a factor.
                    summands.push(if weight.is_zero() || weight.nearest().is_normal() {
                        (weight.nearest(), x)
                    } else {
                        let factor = self.push(Operation::Sum(Vec::new(), weight.enclosure()));
                        (1.0, self.push(Operation::Product([factor, x])))
                    });
                }
                Operation::Sum(summands, sum.constant.enclosure())
            }
            Node::Product(_) => Operation::Product([of[0], of[1]]),
            Node::Quotient(_) => Operation::Product([of[0], self.reciprocal(of[1])]),
            Node::Apply(function @ (Function::Relu | Function::Abs), _) => {
                return Ok(self.kinked(function, of[0]));
            }
            Node::Apply(Function::Power(MAX_DEGREE..) | Function::Root(MAX_DEGREE..), _) => {
                return Err(Jump::Degree);
            }
            Node::Apply(function, x) => {
                self.open.push((self.operations.len(), function, x));
                Operation::Apply { function, x: of[0], slope: 0 }
            }
            Node::Max(_) | Node::Min(_) => {
                let sign = if let Node::Max(_) = node { 1.0 } else { -1.0 };
                let excess = self.push(Operation::Sum(vec![(sign, of[0]), (-sign, of[1])], Interval::ZERO));
                Operation::Sum(
                    vec![(1.0, of[1]), (sign, self.kinked(Function::Relu, excess))],
                    Interval::ZERO,
                )
            }
            Node::Ite(_) => Operation::Choose([of[0], of[1], of[2]]),
            Node::Rounded(_) => return Err(Jump::Rounding),
            _ => return Err(Jump::Step),
        };
        Ok(self.push(operation))
    }

    fn kinked(&mut self, function: Function, x: usize) -> usize {
        let slope = self.push(Operation::Kink(function, x));
        self.push(Operation::Apply { function, x, slope })
    }

    /// `y = 1/x` has the slope `-y·y`.
    fn reciprocal(&mut self, x: usize) -> usize {
        if let Some(&y) = self.reciprocals.get(&x) {
            return y;
        }
        let y = self.operations.len();
        let reciprocal = Operation::Apply { function: Function::Reciprocal, x, slope: y + 2 };
        self.operations.extend([
            reciprocal,
            Operation::Product([y, y]),
            Operation::Sum(vec![(-1.0, y + 1)], Interval::ZERO),
        ]);
        self.reciprocals.insert(x, y);
        y
    }
}
