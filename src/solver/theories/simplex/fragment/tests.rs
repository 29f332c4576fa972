//! The simplex and the algebra refute small constraints beside a network, at a cost that does not
//! grow with its weights.

use fastrand::Rng;

use crate::formula::{Formula, Function, Linear, Sort, Term};
use crate::numbers::Number;
use crate::solver::limit::Deadline;
use crate::solver::lower::Lowering;
use crate::solver::options::Options;
use crate::solver::search::State;
use crate::solver::theories::algebra;
use crate::solver::theories::simplex::linear_part::LinearPart;

/// Gives the output of a network with two hidden layers, and adds bounds on its inputs.
fn network(formula: &mut Formula, width: usize, activation: Function, constraints: &mut Vec<Term>) -> Term {
    let rng = &mut Rng::with_seed(1);
    let mut layer: Vec<Term> = (0..width).map(|_| formula.variable("input", Sort::Real)).collect();
    let [low, high] = [-1, 1].map(|end| formula.constant(end.into()));
    for &input in &layer {
        constraints.extend([formula.less_equal(low, input), formula.less_equal(input, high)]);
    }
    let mut row = |formula: &mut Formula, operands: &[Term]| {
        let summand = |&operand| (Number::from_f64(f64::from(rng.f32()) - 0.5).unwrap(), operand);
        formula.sum(Linear { summands: operands.iter().map(summand).collect(), constant: Number::ZERO })
    };
    for _ in 0..2 {
        let rows: Vec<Term> = (0..width).map(|_| row(formula, &layer)).collect();
        layer = rows.into_iter().map(|row| formula.apply(activation, row)).collect();
    }
    row(formula, &layer)
}

/// Calls `refute` on `x < y` and what `more` makes of x, y and z, where x is a network's output or
/// only stands beside one. It gives its ticks, which must stay below a few for each neuron.
fn beside_networks(more: fn(&mut Formula, [Term; 3]) -> [Term; 2], refute: fn(&Lowering, &State) -> u64) {
    for (width, activation) in [(12, Function::Sigmoid), (12, Function::Relu), (250, Function::Tanh)] {
        for is_related in [false, true] {
            let (mut formula, mut constraints) = (Formula::default(), Vec::new());
            let output = network(&mut formula, width, activation, &mut constraints);
            let [free, y, z] = ["x", "y", "z"].map(|name| formula.variable(name, Sort::Real));
            let (x, zero) = (if is_related { output } else { free }, formula.constant(Number::ZERO));
            constraints.extend([formula.less(zero, output), formula.less(x, y)]);
            constraints.extend(more(&mut formula, [x, y, z]));
            let (mut lowering, mut state) = (Lowering::new(formula, &Options::default()), State::default());
            lowering.assert(&constraints);
            lowering.assume(&[]);
            state.catch_up(&lowering.program, &Default::default());
            assert!(!state.is_refuted, "intervals alone should not refute it");
            let ticks = refute(&lowering, &state);
            assert!(width < 100 || ticks < 10 * width as u64, "{ticks} ticks");
        }
    }
}

#[test]
fn the_simplex_ends_a_cycle_beside_a_network() {
    beside_networks(
        |formula, [x, y, z]| [formula.less(y, z), formula.less(z, x)],
        |Lowering { program, .. }, state| {
            let mut linear_part = LinearPart::default();
            linear_part.grow(program);
            assert!(linear_part.check(program, &state.trail, 10_000, &Deadline::default(), false).is_err());
            linear_part.work()
        },
    );
}

#[test]
fn the_algebra_multiplies_out_beside_a_network() {
    beside_networks(
        |formula, [x, y, z]| {
            let (zero, [xz, yz]) = (formula.constant(Number::ZERO), [x, y].map(|a| formula.multiply(a, z)));
            [formula.less(zero, z), formula.less(yz, xz)]
        },
        |Lowering { program, .. }, State { trail, .. }| {
            let length = trail.entries().len();
            let (conflict, ticks) = algebra::refute(program, trail, length, 200_000, &Deadline::default());
            assert!(conflict.is_some());
            ticks
        },
    );
}
