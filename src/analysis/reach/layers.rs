//! The solver's program, cut into the layers that a star passes through: an affine map, and then an
//! activation for each neuron.
//!
//! A star holds only one layer's values, so a value that skips a layer passes through it as a neuron
//! without an activation.

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Unsupported;
use super::affine::Affine;
use crate::formula::{Formula, Function, Sort, Term};
use crate::numbers::{Interval, Number};
use crate::proof::literal::Var;
use crate::solver::program::{Op, Program, Row, Step};
use crate::solver::{Deadline, lower_terms};

/// The variables of one layer, in the order of its neurons.
type Neurons = IndexSet<Var, FxBuildHasher>;

#[derive(Debug, Default)]
pub struct Layer {
    pub affine: Affine,
    pub activations: Vec<Option<Function>>,
    /// Neurons are numbered through the whole network. This is the first one here.
    pub first: usize,
}

/// There is at least one layer, and the last one gives the outputs.
#[derive(Debug)]
pub struct Layers(pub Vec<Layer>);

impl Layers {
    pub fn new(
        formula: Formula,
        inputs: &[Term],
        outputs: &[Term],
        deadline: &Deadline,
    ) -> Result<Self, Unsupported> {
        let lowered = lower_terms(formula, &[inputs, outputs].concat(), deadline);
        let (mut program, mut vars) = lowered.ok_or(Unsupported::Timeout)?;
        let (mut neurons, order) = (vars.split_off(inputs.len()), rectify(&mut program));
        let schedule = Schedule::new(&program, &order)?;
        let count = neurons.iter().map(|var| schedule.depths[var.index()]).fold(1, usize::max);
        let mut layers = Vec::new();
        for depth in (1..=count).rev() {
            let mut below = if depth == 1 { vars.iter().copied().collect() } else { Neurons::default() };
            layers.push(schedule.layer(depth, &neurons, &mut below)?);
            neurons = below.into_iter().collect();
        }
        if neurons.len() > vars.len() {
            return Err(Unsupported::Operator("a value that its inputs do not determine".into()));
        }
        layers.reverse();
        let mut first = 0;
        for layer in &mut layers {
            layer.first = first;
            first += layer.activations.len();
        }
        Ok(Self(layers))
    }

    pub fn widest(&self) -> usize {
        self.0.iter().map(|layer| layer.activations.len()).fold(1, usize::max)
    }

    pub fn outputs(&self) -> usize {
        self.0[self.0.len() - 1].activations.len()
    }

    pub fn neurons(&self) -> usize {
        self.0.iter().map(|layer| layer.activations.len()).sum()
    }

    /// The range of an output's activation, which holds whatever its argument is.
    pub fn activation_range(&self, output: usize) -> Interval {
        let activation = self.0[self.0.len() - 1].activations[output];
        activation.map_or(Interval::ENTIRE, |function| function.enclose(Interval::ENTIRE))
    }

    /// The point itself and then each layer's values, in floating point.
    pub fn values(&self, point: &[f64]) -> Vec<Vec<f64>> {
        let mut values = vec![point.to_vec()];
        for Layer { affine, activations, .. } in &self.0 {
            let sums = affine.linear_part(&values[values.len() - 1]);
            let sums = sums.iter().zip(affine.constants()).map(|(sum, constant)| sum + constant);
            let activate = |(x, f): (f64, &Option<Function>)| f.map_or(x, |f| f.with(|rules| rules.value(x)));
            values.push(sums.zip(activations).map(activate).collect());
        }
        values
    }
}

/// The layer in which each variable of a program is computed.
struct Schedule<'a> {
    program: &'a Program,
    /// The inputs are at depth 0.
    depths: Vec<usize>,
    /// Encloses each variable that depends on no input, such as a root in a batch normalisation.
    constants: FxHashMap<Var, Interval>,
}

impl<'a> Schedule<'a> {
    /// `order` lists the results of the operators, operands first.
    fn new(program: &'a Program, order: &[Var]) -> Result<Self, Unsupported> {
        let mut schedule = Self { program, depths: vec![0; program.size()], constants: FxHashMap::default() };
        for &var in order {
            let value = schedule.constant(var);
            schedule.constants.extend(value.map(|value| (var, value)));
            schedule.depths[var.index()] = schedule.depth(var).map_err(Unsupported::Operator)?;
        }
        Ok(schedule)
    }

    fn constant(&self, var: Var) -> Option<Interval> {
        let known = |operand: Var| self.constants.get(&operand).copied();
        match *self.program.op(var) {
            Op::Row(ref row) => (0..row.operands.len()).try_fold(row.constant.enclosure(), |sum, index| {
                Some(sum + row.weighted(index, known(row.operands[index])?))
            }),
            Op::Apply(function, x) => {
                known(x).filter(|&x| function.is_defined_on(x)).map(|x| function.enclose(x))
            }
            Op::Product([a, b]) => Some(known(a)? * known(b)?),
            _ => None,
        }
    }

    /// The constant factor of a product, and the other one.
    fn multiple(&self, var: Var) -> Option<(Interval, Var)> {
        let Op::Product([a, b]) = *self.program.op(var) else { return None };
        [(a, b), (b, a)].into_iter().find_map(|(factor, x)| Some((*self.constants.get(&factor)?, x)))
    }

    /// The depth of `var`, or a description of its operator if stars cannot pass that.
    fn depth(&self, var: Var) -> Result<usize, String> {
        let depth = |operand: &Var| self.depths[operand.index()];
        match *self.program.op(var) {
            Op::Row(ref row) => Ok(1 + row.operands.iter().map(depth).fold(0, usize::max)),
            // An activation shares the layer of the row that is its argument.
            Op::Apply(function, x) if is_activation(function) => {
                Ok(depth(&x) + usize::from(!matches!(self.program.op(x), Op::Row(_))))
            }
            _ if self.constants.contains_key(&var) => Ok(1),
            _ if let Some((_, x)) = self.multiple(var) => Ok(1 + depth(&x)),
            Op::Apply(Function::Exp, _) => {
                Err("an exponential, as in a softmax that does not give all the outputs".into())
            }
            Op::Apply(Function::Reciprocal, _) => Err("a division by a variable or by zero".into()),
            Op::Product(_) | Op::Apply(Function::Power(_), _) => Err("a product of two variables".into()),
            Op::Apply(function, _) => Err(format!("the function {function:?}")),
            // The `Ite` that needs this Boolean is refused, unless one of its operands has a better name.
            Op::Atom(_) | Op::All(_) => Ok(0),
            _ => Err("a comparison".into()),
        }
    }

    /// Computes the `neurons` that are due at this depth and passes the others on. Their operands join `below`.
    fn layer(&self, depth: usize, neurons: &[Var], below: &mut Neurons) -> Result<Layer, Unsupported> {
        let is_due = |var: Var| self.depths[var.index()] == depth;
        let mut place = |var: Var| below.insert_full(var).0;
        let (mut layer, mut lists) = (Layer::default(), FxHashMap::default());
        for &neuron in neurons {
            let (activation, argument) = match *self.program.op(neuron) {
                Op::Apply(function, x) if is_due(neuron) && is_activation(function) => (Some(function), x),
                _ => (None, neuron),
            };
            match self.program.op(argument) {
                _ if !is_due(argument) => layer.affine.push_row(&[place(argument)], &[1.0], 0.0),
                Op::Row(row) => {
                    let places = || row.operands.iter().map(|&operand| place(operand)).collect();
                    let operands: &Vec<usize> = lists.entry(row.operands.as_ptr()).or_insert_with(places);
                    layer.affine.push_row(operands, &row.weights, row.constant.nearest())
                }
                _ if let Some(&value) = self.constants.get(&argument) => {
                    layer.affine.push_multiple(value, None)
                }
                _ => {
                    let (factor, x) = self.multiple(argument).expect("every other operator was refused");
                    layer.affine.push_multiple(factor, Some(place(x)))
                }
            }?;
            layer.activations.push(activation);
        }
        Ok(layer)
    }
}

fn is_activation(function: Function) -> bool {
    matches!(function, Function::Relu | Function::Sigmoid | Function::Tanh | Function::Softplus)
}

/// Restates each maximum and absolute value by a ReLU. Gives the results of all operators, operands first.
fn rectify(program: &mut Program) -> Vec<Var> {
    let mut order = Vec::new();
    for var in std::mem::take(&mut program.steps).iter().flat_map(Step::outputs).copied() {
        // max(a, b) is b + relu(a - b), and |x| is -x + 2 relu(x).
        let restated = match *program.op(var) {
            Op::Max([_, b, excess]) => Some((b, excess, [1, 1])),
            Op::Apply(Function::Abs, x) => Some((x, x, [-1, 2])),
            _ => None,
        };
        if let Some((base, argument, weights)) = restated {
            let relu = program.add(Op::Apply(Function::Relu, argument), Sort::Real);
            let row =
                Row::new([base, relu].into(), weights.into_iter().map(Number::from).collect(), Number::ZERO);
            program.ops[var.index()] = Op::Row(Arc::new(row));
            order.push(relu);
        }
        order.push(var);
    }
    order
}
