//! Random systems, integrated in many small Runge-Kutta steps, stay inside their enclosures.

use fastrand::Rng;

use super::{Field, Output};
use crate::formula::{Formula, Function, Linear, Sort};
use crate::numbers::{Interval, Number};

const FUNCTIONS: [Function; 8] = [
    Function::Sin,
    Function::Cos,
    Function::Tanh,
    Function::Sigmoid,
    Function::Atan,
    Function::Softplus,
    Function::Power(2),
    Function::Abs,
];

/// Its error is about 1e-13 on smooth systems, and 1e-7 across a kink.
fn runge_kutta(rates: impl Fn([f64; 2]) -> [f64; 2], mut state: [f64; 2], time: f64) -> [f64; 2] {
    let step = time / 1000.0;
    for _ in 0..1000 {
        let ahead = |slopes: [f64; 2], share: f64| rates([0, 1].map(|i| state[i] + share * step * slopes[i]));
        let first = rates(state);
        let second = ahead(first, 0.5);
        let third = ahead(second, 0.5);
        let fourth = ahead(third, 1.0);
        state = [0, 1].map(|i| state[i] + step / 6.0 * (first[i] + 2.0 * (second[i] + third[i]) + fourth[i]));
    }
    state
}

#[test]
fn every_run_lies_in_its_enclosure_at_every_moment() {
    let mut narrow = 0;
    for seed in 0..60 {
        let (mut rng, mut formula) = (Rng::with_seed(seed), Formula::default());
        let [x, y, length] = ["x", "y", "length"].map(|name| formula.variable(name, Sort::Real));
        let shapes =
            [0, 1].map(|_| (FUNCTIONS[rng.usize(..FUNCTIONS.len())], [0; 3].map(|_| 2.0 * rng.f64() - 1.0)));
        // Each rate is a·f(other) + b·own + c·x·y.
        let rates = [(x, y, shapes[0]), (y, x, shapes[1])].map(|(own, other, (function, weights))| {
            let terms = [formula.apply(function, other), own, formula.multiply(x, y)];
            let summands = weights.into_iter().filter_map(Number::from_f64).zip(terms).collect();
            let rate = formula.sum(Linear { summands, constant: Number::ZERO });
            formula.multiply(length, rate)
        });
        let numeric = |state: [f64; 2]| {
            [0, 1].map(|own| {
                let (function, [a, b, c]) = shapes[own];
                a * function.with(|rules| rules.value(state[1 - own]))
                    + b * state[own]
                    + c * state[0] * state[1]
            })
        };
        let (field, _) = Field::new(&mut formula, &[x, y], &rates, &[]).unwrap();
        let radius = [0.0, 0.01, 0.1][seed as usize % 3];
        let starts = [0, 1].map(|_| Interval::point(2.0 * rng.f64() - 1.0).widened(radius));
        let ranges = [starts[0], starts[1], Interval::point(0.2 + 0.6 * rng.f64()).widened(radius)];
        let step = field.on_box(ranges.into());
        let room = if shapes.iter().any(|(function, _)| *function == Function::Abs) { 1e-6 } else { 1e-11 };
        for _ in 0..8 {
            let symbols =
                [0; 3].map(|_| if rng.bool() { 2.0 * rng.f64() - 1.0 } else { [-1.0, 1.0][rng.usize(..2)] });
            let [first, second, time] =
                [0, 1, 2].map(|i| ranges[i].centre() + symbols[i] * ranges[i].width() / 2.0);
            for (index, value) in runge_kutta(numeric, [first, second], time).into_iter().enumerate() {
                // The form must hold at these very values of the operands' symbols.
                let form = step.output(Output::State(index));
                let linear: f64 =
                    form.slopes().iter().zip(symbols).map(|(slope, symbol)| slope * symbol).sum();
                let rest = form.slopes().iter().skip(3).map(|slope| slope.abs()).sum::<f64>() + form.error();
                assert!(
                    (value - form.centre() - linear).abs() <= rest + room,
                    "seed {seed}: {value} and {form:?}"
                );
                narrow += usize::from(rest <= radius + 100.0 * room);
            }
        }
    }
    assert!(narrow > 800, "{narrow}");
}
