//! What an unfinished search reports as closed holds no solution.

use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::formula::{Assignment, Formula, Function, Linear, Sort, Term, Value};
use crate::numbers::Number;
use crate::proof::{Cube, Names};
use crate::solver::{Engine, Options, Outcome, Solver};

/// Equations over sums of whole numbers that one random point meets, and that take a search to solve.
fn planted(rng: &mut Rng) -> (Formula, Vec<Term>, Assignment) {
    let (mut formula, mut constraints, mut point) = (Formula::default(), Vec::new(), Assignment::default());
    let [low, high] = [-1, 2].map(|end| formula.constant(end.into()));
    let mut summands = Vec::new();
    for index in 0..8 {
        let x = formula.variable(&format!("x{index}"), Sort::Int);
        constraints.extend([formula.less_equal(low, x), formula.less_equal(x, high)]);
        point.values.insert(x, Value::Exact(rng.i32(-1..=2).into()));
        let shifted = formula.affine(Number::from(-3), x, Number::ONE);
        summands.extend([x, formula.apply(Function::Abs, shifted)]);
    }
    let summands = summands.into_iter().map(|term| (rng.i32(-90_000..90_000).into(), term)).collect();
    let sum = formula.sum(Linear { summands, constant: Number::ZERO });
    let target = formula.evaluate(&[sum], &point)[0].exact().unwrap().clone();
    let target = formula.constant(target);
    constraints.push(formula.equal(sum, target));
    (formula, constraints, point)
}

/// The time limits double, so that some fall in the middle of the search on any machine.
#[test]
fn the_cubes_cover_the_query_and_a_solution_lies_in_an_open_one() {
    let mut closed = 0;
    for seed in 0..8 {
        let (formula, constraints, point) = planted(&mut Rng::with_seed(seed));
        let (engine, threads) =
            ([Engine::Full, Engine::Icp][seed as usize % 2], 1 + seed as usize / 2 % 2 * 2);
        for milliseconds in (0..8).map(|doublings| 2 << doublings) {
            let options = Options { engine, threads, falsify: false, ..Options::default() };
            let mut solver = Solver::new(formula.clone(), options);
            solver.listener = Some(Arc::new(|_, _| {}));
            solver.assert(&constraints);
            let deadline = Instant::now() + Duration::from_millis(milliseconds);
            if !matches!(solver.solve(&[], Some(deadline)), Outcome::Timeout) {
                break;
            }
            let names = Names::of(&formula, &constraints);
            let (cubes, mut formula) = (solver.remainder(&names), formula.clone());
            assert!(Cube::cover(cubes.iter().map(|(cube, _)| cube)));
            let holds_point = |(cube, _): &&(Cube, bool)| {
                let tests = cube.constraints(&mut formula, &names).unwrap();
                formula.evaluate(&tests, &point).iter().all(|value| *value == Value::Truth(true))
            };
            let states: Vec<bool> =
                cubes.iter().filter(holds_point).map(|&(_, is_closed)| is_closed).collect();
            assert_eq!(states, [false], "seed {seed}");
            assert!((0.0..1.0).contains(&solver.ledger.proved()) && solver.ledger.margin().1 >= 0.0);
            closed += cubes.iter().filter(|(_, is_closed)| *is_closed).count();
        }
    }
    assert!(closed > 0);
}
