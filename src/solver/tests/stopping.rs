//! A stop from another thread.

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
            std::thread::sleep(std::time::Duration::from_millis(30));
            stop.request();
        });
        assert!(matches!(solver.solve(&[], None), Outcome::Unknown));
    }
}
