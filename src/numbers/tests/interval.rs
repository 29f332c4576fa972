//! The basic operations against inari for their ends, and against rationals for open ends.

use fastrand::Rng;

use super::{assert_holds, double, exact, member};
use crate::numbers::{Interval, Number, round};

fn closure(x: Interval) -> inari::Interval {
    if x.is_empty() { inari::Interval::EMPTY } else { (x.lo, x.hi).try_into().unwrap() }
}

fn is_tiny(end: f64) -> bool {
    end != 0.0 && end.abs() < 1e-279
}

#[test]
fn ends_equal_the_tightest_ones_except_near_underflow() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..30_000 {
        let (a, b, factor) = (member(rng).1, member(rng).1, double(rng));
        let (x, y) = (closure(a), closure(b));
        let radicand = a.intersect(Interval::NONNEGATIVE);
        let cases = [
            ("add", a + b, x + y),
            ("sub", a - b, x - y),
            ("mul", a * b, x * y),
            ("div", a / b, x / y),
            ("neg", -a, -x),
            ("scaled", a.scaled(factor), x * closure(Interval::point(factor))),
            ("abs", a.abs(), x.abs()),
            ("min", a.min(b), x.min(y)),
            ("max", a.max(b), x.max(y)),
            ("square", a.power(2), x.sqr()),
            ("root", a.root(2), closure(radicand).sqrt()),
            ("hull", a.hull(b), x.convex_hull(y)),
        ];
        for (name, ours, reference) in cases {
            let case = || format!("{name} of {a}, {b}, {factor:e}: {ours} against {reference:?}");
            assert!(reference.subset(closure(ours)), "{}", case());
            for (end, tightest) in
                [(closure(ours).inf(), reference.inf()), (closure(ours).sup(), reference.sup())]
            {
                let near_underflow = is_tiny(end) || is_tiny(tightest) || is_tiny(a.lo) || is_tiny(a.hi);
                let is_next = end == tightest.next_up() || end == tightest.next_down();
                // The error term of a sum with the largest double can overflow.
                let near_overflow = [a.lo, a.hi, b.lo, b.hi].iter().any(|end| end.abs() == f64::MAX);
                assert!(end == tightest || (is_next && (near_underflow || near_overflow)), "{}", case());
            }
        }
    }
}

#[test]
fn every_operation_holds_the_exact_result() {
    let rng = &mut Rng::with_seed(2);
    for _ in 0..10_000 {
        let ((x, a), (y, b), factor, n) = (member(rng), member(rng), double(rng), rng.u32(1..6));
        let check = |name: &str, range, value: &Number| {
            assert_holds(range, value, format_args!("{name} of {a}, {b}, {factor:e}, {n}"));
        };
        check("add", a + b, &(&x + &y));
        check("sub", a - b, &(&x - &y));
        check("mul", a * b, &(&x * &y));
        check("scaled", a.scaled(factor), &(&x * &exact(factor)));
        check("cofactor", super::around(rng, (&x * &y).enclosure()).cofactor(b, a), &x);
        check("abs", a.abs(), &x.abs());
        check("min", a.min(b), (&x).min(&y));
        check("max", a.max(b), (&x).max(&y));
        check("floor", a.floor(), &x.floor());
        check("hull", a.hull(b), &y);
        let power = x.checked_power(n, usize::MAX).unwrap();
        check("power", a.power(n), &power);
        check("root", power.enclosure().root(n), &if n % 2 == 0 { x.abs() } else { x.clone() });
        x.checked_div(&y).inspect(|quotient| check("div", a / b, quotient));
        if x.is_integer() {
            check("integers", a.integers(), &x);
        }
        assert_eq!(x.enclosure().is_subset(a.intersect(b)), x.enclosure().is_subset(b));
    }
}

#[test]
fn open_ends_stay_open_and_exact_results_stay_exact() {
    let (unit, closed) = (Interval::open(0.0, 1.0), Interval::closed(0.0, 1.0));
    assert_eq!(unit + closed, Interval::open(0.0, 2.0));
    assert_eq!(unit * closed, Interval::new(0.0, false, 1.0, true));
    assert_eq!(Interval::ONE / unit, Interval::open(1.0, f64::INFINITY));
    assert_eq!(Interval::ZERO * Interval::ENTIRE, Interval::ZERO);
    assert_eq!(Interval::point(-27.0).root(3), Interval::point(-3.0));
    assert_eq!(Interval::open(-2.0, 3.0).integers(), Interval::closed(-1.0, 2.0));
    assert_eq!(Interval::ENTIRE.sigmoid(), unit);
    assert_eq!(Interval::POSITIVE.sigmoid(), Interval::open(0.5, 1.0));
    assert_eq!(Interval::point(0.5).logit(), Interval::ZERO);
    assert!(!Interval::point(1e-200).power(2).contains(0.0));
    let empty = Interval::closed(2.5, 2.25);
    let results =
        [unit.integers(), unit / Interval::ZERO, empty + unit, empty * unit, empty.floor(), empty.sin()];
    assert!(results.iter().all(|result| result.is_empty()));
}

#[test]
fn the_a_priori_bound_covers_a_dot_product() {
    let rng = &mut Rng::with_seed(3);
    for _ in 0..1000 {
        let pairs: Vec<_> = (0..rng.usize(1..12)).map(|_| (double(rng), double(rng))).collect();
        let products = || pairs.iter().map(|(a, b)| a * b);
        let bound = round::above(products().sum(), products().map(f64::abs).sum(), pairs.len());
        let total = pairs.iter().fold(Number::ZERO, |total, &(a, b)| &total + &(&exact(a) * &exact(b)));
        assert_holds(Interval::closed(f64::NEG_INFINITY, bound), &total, format_args!("{pairs:?}"));
    }
}
