//! Stops and deadlines.

use std::time::{Duration, Instant};

use crate::formula::{Formula, Function, Sort};
use crate::numbers::Number;
use crate::solver::{Options, Outcome, Solver, Stop};

#[test]
fn a_stop_ends_an_endless_query_as_unknown() {
    let mut formula = Formula::default();
    let (one, most) = (formula.constant(Number::ONE), formula.constant(1_000_000_000.into()));
    let mut fermat = Vec::new();
    let [a, b, c] = ["a", "b", "c"].map(|name| {
        let base = formula.variable(name, Sort::Int);
        fermat.extend([formula.less_equal(one, base), formula.less_equal(base, most)]);
        formula.apply(Function::Power(5), base)
    });
    let sum = formula.add(a, b);
    fermat.push(formula.equal(sum, c));
    for threads in [1, 2] {
        let stop = Stop::default();
        let options = Options { threads, stop: stop.clone(), ..Options::default() };
        let mut solver = Solver::new(formula.clone(), options);
        solver.assert(&fermat);
        std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(30));
            stop.request();
        });
        assert!(matches!(solver.solve(&[], None), Outcome::Unknown));
    }
}

#[test]
fn lowering_that_a_deadline_cuts_short_goes_on_at_the_next_query() {
    // Each variable is the one before it plus one, so a lost definition or bound would make this satisfiable.
    let mut formula = Formula::default();
    let chain: Vec<_> = (0..3000).map(|_| formula.variable("x", Sort::Real)).collect();
    let (zero, end) = (formula.constant(Number::ZERO), formula.constant(2999.into()));
    let mut constraints = vec![formula.less_equal(zero, chain[0]), formula.less(chain[2999], end)];
    for pair in chain.windows(2) {
        let next = formula.affine(Number::ONE, pair[0], Number::ONE);
        constraints.extend([formula.equal(pair[1], next), formula.less_equal(zero, pair[1])]);
    }
    let mut solver = Solver::new(formula, Options::default());
    solver.assert(&constraints);
    assert!(matches!(solver.solve(&[], Some(Instant::now())), Outcome::Timeout));
    assert_eq!(solver.lowering.program.size(), 1);
    let mut outcomes =
        (1..).map(|step| solver.solve(&[], Some(Instant::now() + Duration::from_micros(50 * step))));
    assert!(matches!(outcomes.find(|outcome| !matches!(outcome, Outcome::Timeout)), Some(Outcome::Unsat)));
}
