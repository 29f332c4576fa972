//! Every line and every table of tangents of every function, against exact or high-precision values.

use astro_float::Consts;
use fastrand::Rng;

use super::lines::{Curve, Graph, Line};
use crate::formula::{FUNCTIONS, Function, reference};
use crate::numbers::tests::{double, exact};
use crate::numbers::{Interval, Number, round};
use crate::solver::tests::for_each_seed;

/// A range on which the relaxation draws lines: wide or narrow, near zero or far from it.
fn range(function: Function, rng: &mut Rng) -> Interval {
    loop {
        let a = double(rng);
        let b = if rng.bool() { double(rng) } else { a + rng.f64() * 10f64.powi(rng.i32(-16..2)) };
        let x = Interval::closed(a.min(b), a.max(b));
        if function.is_defined_on(x) && x.hull(function.enclose(x)).magnitude() <= round::HUGE {
            return x;
        }
    }
}

/// Where `line` comes closest to the graph, by ever finer grids.
fn closest(function: Function, line: Line, sign: f64, mut x: Interval) -> f64 {
    let gap = |at: f64| sign * (line.at(at) - function.with(|rules| rules.value(at)));
    let mut best = x.lo;
    for _ in 0..14 {
        let step = x.width() / 8.0;
        let grid = (0..=8).map(|index| (x.lo + f64::from(index) * step).min(x.hi));
        best = grid.min_by(|&a, &b| gap(a).total_cmp(&gap(b))).unwrap();
        x = x.intersect(Interval::closed(best - step, best + step));
    }
    best
}

/// The enclosure settles most points. The reference is dear, and settles those where a line touches.
fn check(function: Function, line: Line, sign: f64, at: f64, constants: &mut Consts) {
    let height = &(&exact(line.slope) * &exact(at)) + &exact(line.offset);
    let clears = |value: &Number| if sign > 0.0 { height >= *value } else { height <= *value };
    let image = function.enclose(Interval::point(at));
    assert!(
        clears(&exact(if sign > 0.0 { image.hi } else { image.lo }))
            || clears(&reference(function, at, constants)),
        "{line:?} is on the wrong side of {function:?} at {at:e}"
    );
}

#[test]
fn every_line_bounds_its_function() {
    let constants = &mut Consts::new().unwrap();
    for_each_seed(150, |rng| {
        for function in FUNCTIONS {
            let x = range(function, rng);
            let curve = Curve::new(function, x);
            for sign in [1.0, -1.0] {
                for line in curve.tangents(sign).lines.into_iter().chain([curve.line(sign)]) {
                    let inner = [0.0, x.lo + rng.f64() * x.width(), closest(function, line, sign, x)];
                    for at in [x.lo, x.hi].into_iter().chain(inner).filter(|&at| x.contains(at)) {
                        check(function, line, sign, at, constants);
                    }
                }
            }
        }
    });
}

#[test]
fn lines_close_in_on_a_narrow_range() {
    for function in FUNCTIONS {
        let curve = Curve::new(function, Interval::closed(0.6, 0.601));
        let gap = curve.line(1.0).at(0.6005) - curve.line(-1.0).at(0.6005);
        assert!((0.0..1e-5).contains(&gap), "{function:?}: {gap}");
    }
}
