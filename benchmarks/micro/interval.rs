//! The cost of one outward-rounded interval operation.

use std::hint::black_box;

use micro::numbers::Interval;
use micro::quickest;

/// Enough operands that the processor cannot learn their signs by heart.
const PAIRS: usize = 16_384;

fn main() {
    let (signed, unit) = (operands(-8.0, 8.0), operands(0.0, 1.0));
    println!("| Operation | Nanoseconds |\n| --- | --- |");
    report("x + y", &signed, |x, y| x + y);
    report("x * y", &signed, |x, y| x * y);
    report("x / y", &signed, |x, y| x / y);
    report("constant * x", &signed, |x, y| x.scaled(y.lo));
    report("intersection", &signed, Interval::intersect);
    report("x^2", &signed, |x, _| x.power(2));
    report("sqrt", &unit, |x, _| x.root(2));
    report("exp", &signed, |x, _| x.exp());
    report("ln", &unit, |x, _| x.ln());
    report("sigmoid", &signed, |x, _| x.sigmoid());
    report("inverse sigmoid", &unit, |x, _| x.logit());
    report("tanh", &signed, |x, _| x.tanh());
    report("sin", &signed, |x, _| x.sin());
}

fn operands(lo: f64, hi: f64) -> Vec<(Interval, Interval)> {
    let mut random = fastrand::Rng::with_seed(0);
    let mut interval = || {
        let [a, b] = [(); 2].map(|()| lo + (hi - lo) * random.f64());
        Interval::closed(a.min(b), a.max(b))
    };
    (0..PAIRS).map(|_| (interval(), interval())).collect()
}

fn report(name: &str, operands: &[(Interval, Interval)], operation: impl Fn(Interval, Interval) -> Interval) {
    let seconds = quickest(|| {
        for &(x, y) in black_box(operands) {
            black_box(operation(x, y));
        }
    });
    println!("| {name} | {:.1} |", 1e9 * seconds / operands.len() as f64);
}
