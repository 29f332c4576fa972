//! The Taylor coefficients of a solution, with the checker's own table of derivatives.

use rustc_hash::FxHashMap;

use super::model::Model;
use crate::formula::flow::Equations;
use crate::formula::{Formula, Function, Node, Sort, Term, TermMap};
use crate::numbers::Interval;

/// A gate reads earlier ones, by their positions.
#[derive(Debug)]
enum Gate {
    Operand(usize),
    Sum(Vec<(Interval, usize)>, Interval),
    Product(usize, usize),
    Apply(Function, usize),
    /// The derivative of `relu` or `abs`.
    Side(Function, usize),
    /// The second where the first, which is held, is 1, and the third where it is 0.
    Choice([usize; 3]),
    /// Anything that may jump.
    Unknown,
}

/// The equations' right sides, closed under derivatives.
#[derive(Debug, Default)]
pub struct Circuit {
    gates: Vec<Gate>,
    applications: FxHashMap<(Function, usize), usize>,
    /// For each application, the function's derivative at its argument.
    derivatives: FxHashMap<usize, usize>,
    pub rates: Vec<usize>,
    pub watched: Vec<usize>,
}

impl Circuit {
    pub fn new(formula: &mut Formula, Equations { operands, rates, watched }: &Equations) -> Self {
        let mut circuit = Self { gates: (0..operands.len()).map(Gate::Operand).collect(), ..Self::default() };
        let (variables, held) = operands.split_at(rates.len());
        let is_held = !formula.below(held).iter().any(|term| variables.contains(term));
        let given = if is_held { operands } else { variables };
        let mut places: TermMap<usize> = given.iter().copied().zip(0..).collect();
        let parts = |term| {
            let is_leaf = places.contains_key(&term) || formula.sort(term) == Sort::Bool;
            if is_leaf { &[] } else { formula.node(term).operands() }
        };
        for term in Formula::postorder(&[&rates[..], watched].concat(), parts) {
            let place = if formula.sort(term) == Sort::Bool {
                places.get(&formula.indicator(term)).copied().unwrap_or_else(|| circuit.push(Gate::Unknown))
            } else {
                places.get(&term).copied().unwrap_or_else(|| circuit.read(formula.node(term), |x| places[&x]))
            };
            places.insert(term, place);
        }
        // A derivative may apply further functions, which get theirs in turn.
        let mut y = 0;
        while let Some(gate) = circuit.gates.get(y) {
            if let Gate::Apply(function, x) = *gate {
                let derivative = circuit.derivative(function, x, y);
                circuit.derivatives.insert(y, derivative);
            }
            y += 1;
        }
        [circuit.rates, circuit.watched] =
            [rates, watched].map(|terms| terms.iter().map(|term| places[term]).collect());
        circuit
    }

    fn push(&mut self, gate: Gate) -> usize {
        self.gates.push(gate);
        self.gates.len() - 1
    }

    fn sum<const N: usize>(&mut self, summands: [(f64, usize); N], constant: f64) -> usize {
        let summands = summands.map(|(weight, x)| (Interval::point(weight), x));
        self.push(Gate::Sum(summands.into(), Interval::point(constant)))
    }

    fn apply(&mut self, function: Function, x: usize) -> usize {
        if function == Function::Power(1) {
            return x;
        }
        let place = *self.applications.entry((function, x)).or_insert(self.gates.len());
        self.gates.extend((place == self.gates.len()).then_some(Gate::Apply(function, x)));
        place
    }

    fn read(&mut self, node: &Node, of: impl Fn(Term) -> usize) -> usize {
        let gate = match *node {
            Node::Constant(ref value) => Gate::Sum(Vec::new(), value.enclosure()),
            Node::Sum(ref sum) => {
                let summands = sum.summands().map(|(weight, x)| (weight.enclosure(), of(x)));
                Gate::Sum(summands.collect(), sum.constant.enclosure())
            }
            Node::Product([a, b]) => Gate::Product(of(a), of(b)),
            Node::Quotient([a, b]) => Gate::Product(of(a), self.apply(Function::Reciprocal, of(b))),
            Node::Apply(function, x) if !function.is_step() => return self.apply(function, of(x)),
            Node::Max(pair) | Node::Min(pair) => {
                let ([a, b], sign) = (pair.map(of), if matches!(node, Node::Max(_)) { 1.0 } else { -1.0 });
                let lead = self.sum([(sign, a), (-sign, b)], 0.0);
                let gain = self.apply(Function::Relu, lead);
                return self.sum([(1.0, b), (sign, gain)], 0.0);
            }
            Node::Ite(parts) => Gate::Choice(parts.map(of)),
            _ => Gate::Unknown,
        };
        self.push(gate)
    }

    /// The derivative of `y = function(x)`.
    fn derivative(&mut self, function: Function, x: usize, y: usize) -> usize {
        use Function::*;
        let mut with_square = |of: usize, factor: f64, constant: f64| {
            let square = self.apply(Power(2), of);
            self.sum([(factor, square)], constant)
        };
        let (outer, inner) = match function {
            Exp => return y,
            Tanh => return with_square(y, -1.0, 1.0),
            Reciprocal => return with_square(y, -1.0, 0.0),
            Sigmoid => {
                let square = self.apply(Power(2), y);
                return self.sum([(1.0, y), (-1.0, square)], 0.0);
            }
            Cos => {
                let sine = self.apply(Sin, x);
                return self.sum([(-1.0, sine)], 0.0);
            }
            Power(degree) => {
                let lower = self.apply(Power(degree - 1), x);
                return self.sum([(degree.into(), lower)], 0.0);
            }
            Erf => {
                let exponent = with_square(x, -1.0, 0.0);
                let bell = (Interval::point(2.0) / Interval::PI.root(2), self.apply(Exp, exponent));
                return self.push(Gate::Sum(vec![bell], Interval::ZERO));
            }
            Relu | Abs => return self.push(Gate::Side(function, x)),
            Floor | Round | Sign | Residual => return self.push(Gate::Unknown),
            Sin => (Cos, x),
            Log => (Reciprocal, x),
            Softplus => (Sigmoid, x),
            Atan => (Reciprocal, with_square(x, 1.0, 1.0)),
            Asin => {
                let radicand = with_square(x, -1.0, 1.0);
                (Reciprocal, self.apply(Root(2), radicand))
            }
            Root(degree) => {
                let lower = self.apply(Power(degree - 1), y);
                (Reciprocal, self.sum([(degree.into(), lower)], 0.0))
            }
        };
        self.apply(outer, inner)
    }

    /// For so many powers of time, each gate's coefficient. One that may not exist is unbounded.
    pub fn expand(&self, operands: &[Model], powers: usize) -> Vec<Vec<Model>> {
        let mut rows: Vec<Vec<Model>> = Vec::new();
        for power in 0..powers {
            rows.push(Vec::with_capacity(self.gates.len()));
            for place in 0..self.gates.len() {
                let coefficient = self.coefficient(place, operands, &rows);
                rows[power].push(coefficient);
            }
        }
        rows
    }

    /// A gate's entry in the last row.
    fn coefficient(&self, place: usize, operands: &[Model], rows: &[Vec<Model>]) -> Model {
        let (power, mut total) = (rows.len() - 1, Model::from(Interval::ZERO));
        let share = |part: usize| Interval::point(part as f64) / Interval::point(power as f64);
        match self.gates[place] {
            Gate::Operand(index) if power == 0 => return operands[index].clone(),
            Gate::Operand(index) => {
                self.rates.get(index).iter().for_each(|&&x| total.add(share(1), &rows[power - 1][x]))
            }
            Gate::Sum(ref summands, constant) => {
                total = if power == 0 { constant.into() } else { total };
                summands.iter().for_each(|&(weight, x)| total.add(weight, &rows[power][x]));
            }
            Gate::Product(a, b) => {
                (0..=power)
                    .for_each(|own| total.add_product(Interval::ONE, &rows[own][a], &rows[power - own][b]));
            }
            Gate::Apply(function, x) if power == 0 => return rows[0][x].apply(function),
            // This compares the coefficients in y' = f'(x) x'.
            Gate::Apply(_, x) if rows[0][place].range().is_bounded() => {
                let derivative = self.derivatives[&place];
                (1..=power).for_each(|own| {
                    total.add_product(share(own), &rows[own][x], &rows[power - own][derivative])
                });
            }
            Gate::Side(function, x) if power == 0 => return function.slopes(rows[0][x].range()).into(),
            Gate::Side(_, x) if rows[0][x].range().abs().lo > 0.0 => {}
            Gate::Choice([condition, a, b]) => {
                let [is_first, is_second] =
                    [0.0, 1.0].map(|other| !rows[0][condition].range().contains(other));
                return match self.gates[condition] {
                    Gate::Unknown => Interval::ENTIRE.into(),
                    _ if is_first || is_second => rows[power][if is_first { a } else { b }].clone(),
                    _ => rows[power][a].range().hull(rows[power][b].range()).into(),
                };
            }
            Gate::Apply(..) | Gate::Side(..) | Gate::Unknown => return Interval::ENTIRE.into(),
        }
        total
    }
}
