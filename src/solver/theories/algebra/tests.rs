//! Constraints are planted around a point, so any conflict is a fault.

use fastrand::Rng;

use crate::formula::{FUNCTIONS, Formula, Sort, Term};
use crate::numbers::Number;
use crate::solver::lower::Lowering;
use crate::solver::options::Options;
use crate::solver::search::State;

/// Terms with their values at the point. Few functions in each formula make related applications likely.
fn planted_terms(formula: &mut Formula, rng: &mut Rng) -> Vec<(Term, f64)> {
    let mut terms: Vec<_> =
        (0..2).map(|_| (formula.variable("x", Sort::Real), f64::from(rng.i32(-6..=6)) / 4.0)).collect();
    let functions = [(); 2].map(|()| FUNCTIONS[rng.usize(..FUNCTIONS.len())]);
    while terms.len() < 12 {
        let [(a, x), (b, y)] = [terms.len().min(5), terms.len()].map(|count| terms[rng.usize(..count)]);
        let function = functions[rng.usize(..2)];
        let new = match rng.u8(..9) {
            0 => (formula.add(a, b), x + y),
            1 => (formula.subtract(a, b), x - y),
            2 => (formula.negate(a), -x),
            3 => (formula.multiply(a, b), x * y),
            4 => (formula.max(a, b), x.max(y)),
            _ if !function.is_defined_on(crate::numbers::Interval::closed(y - 0.01, y + 0.01)) => continue,
            _ => (formula.apply(function, b), function.with(|rules| rules.value(y))),
        };
        terms.extend((new.1.abs() < 20.0).then_some(new));
    }
    terms
}

#[test]
fn a_planted_solution_is_never_refuted() {
    for seed in 0..1500 {
        let (rng, mut formula) = (&mut Rng::with_seed(seed), Formula::default());
        let mut constraints = Vec::new();
        for (index, (term, value)) in planted_terms(&mut formula, rng).into_iter().enumerate() {
            for sign in [-1.0, 1.0] {
                // The variables' values are exact, so their bounds may touch.
                let slack = [if index < 2 { 0.0 } else { 0.02 }, 0.02, 0.5, 100.0][rng.usize(..4)];
                let limit = sign * ((sign * value + slack) * 64.0).ceil() / 64.0;
                let limit = formula.constant(Number::from_f64(limit).unwrap());
                let (low, high) = if sign < 0.0 { (limit, term) } else { (term, limit) };
                constraints.push(formula.less_equal(low, high));
            }
        }
        let (mut lowering, mut state) = (Lowering::new(formula, &Options::default()), State::default());
        lowering.assert(&constraints);
        lowering.assume(&[]);
        state.catch_up(&lowering.program, &Default::default());
        assert!(!state.is_refuted, "seed {seed}");
        let (conflict, _) = super::refute(
            &lowering.program,
            &state.trail,
            state.trail.entries().len(),
            10_000,
            &Default::default(),
        );
        assert!(conflict.is_none(), "seed {seed}");
    }
}
