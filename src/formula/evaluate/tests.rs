//! What is said of a box, by any reasoning, must hold at its points by plain interval arithmetic.

use fastrand::Rng;

use super::{Assignment, Effort, Plan, Value};
use crate::formula::{Formula, Function, Sort, Term};
use crate::numbers::Interval;
use crate::numbers::tests::exact;

/// Grows terms in pairs of one shape, since those are what structure can compare.
fn grow(formula: &mut Formula, terms: &mut Vec<Term>, rng: &mut Rng) {
    use Function::*;
    let functions = [Sigmoid, Relu, Abs, Exp, Exp, Log, Power(2), Power(3), Root(2), Sin, Asin, Floor];
    let (shape, function) = (rng.u8(..11), rng.choice(functions).unwrap());
    let (factor, constant) = (rng.i32(-2..=2), rng.i32(-1..=1));
    let shared = terms[rng.usize(..terms.len())];
    for _ in 0..2 {
        let other = terms[rng.usize(..terms.len())];
        terms.push(match shape {
            0 => formula.add(shared, other),
            1 => formula.affine(factor.into(), other, constant.into()),
            2 => formula.multiply(shared, other),
            3 => formula.divide(shared, other),
            4 => formula.divide(other, shared),
            5 => formula.min(shared, other),
            6 => formula.max(shared, other),
            7 => {
                let condition = formula.less(shared, terms[0]);
                formula.ite(condition, other, shared)
            }
            _ => formula.apply(function, other),
        });
    }
}

#[test]
fn values_and_signs_on_a_box_hold_at_its_points() {
    let rng = &mut Rng::with_seed(1);
    let mut settled_by_structure = 0;
    for _ in 0..1500 {
        let mut formula = Formula::default();
        let variables = ["x", "y", "z"].map(|name| formula.variable(name, Sort::Real));
        let mut terms = variables.to_vec();
        (0..6).for_each(|_| grow(&mut formula, &mut terms, rng));
        let (mut wide, mut point) =
            (Assignment { total: true, ..Assignment::default() }, Assignment::default());
        for &term in terms.iter().filter(|&&term| formula.is_partial(term)) {
            wide.values.insert(term, Value::Exact(rng.i32(-2..=2).into()));
        }
        point.clone_from(&wide);
        for variable in variables {
            let x = f64::from(rng.i32(-4..=4)) / 2.0;
            let range = Interval::closed(x - rng.f64() * f64::from(rng.u8(..2)), x + f64::from(rng.u8(..2)));
            wide.values.insert(variable, Value::enclosed(range));
            point.values.insert(variable, Value::Exact(exact(x)));
        }
        let plan = Plan::new(&formula, wide.definitions.clone(), &terms, <[_]>::to_vec);
        let (on_box, at_point) =
            (plan.evaluate(&wide, Effort::AllRows), plan.evaluate(&point, Effort::Intervals));
        let precise = plan.evaluate(&point, Effort::Bits(96));
        for &a in &terms {
            assert!(!precise.range(a).intersect(on_box.range(a)).intersect(at_point.range(a)).is_empty());
            assert!(!on_box.range(a).intersect(at_point.range(a)).is_empty());
            let alone = formula.evaluate(&[a], &point)[0].enclosure();
            assert!(!alone.intersect(at_point.range(a)).is_empty(), "the roots changed a value");
            for &b in terms.iter().filter(|&&b| b != a) {
                let (sign, difference) = (on_box.sign(a, b), at_point.range(a) - at_point.range(b));
                assert!(!sign.intersect(difference).is_empty(), "{sign} against {difference} in {formula:?}");
                assert!(!sign.intersect(precise.sign(a, b)).is_empty(), "{sign} in {formula:?}");
                let overlap = (on_box.range(a) - on_box.range(b)).contains(0.0);
                settled_by_structure += usize::from(overlap && !sign.contains(0.0));
            }
        }
    }
    assert!(settled_by_structure > 1000, "{settled_by_structure}");
}

#[test]
fn a_long_row_is_summed_exactly_when_a_comparison_needs_it() {
    let mut formula = Formula::default();
    let operands: Vec<Term> = (0..10_000).map(|_| formula.variable("x", Sort::Real)).collect();
    let values = operands.iter().map(|&x| (x, Value::Exact(exact(0.1)))).collect();
    let summands = operands.iter().map(|&x| (3.into(), x)).collect();
    let sum = formula.sum(crate::formula::Linear { summands, constant: 0.into() });
    let total = formula.constant(&exact(0.1) * &30_000.into());
    let equation = formula.equal(sum, total);
    let point = Assignment { values, ..Assignment::default() };
    assert_eq!(formula.evaluate(&[equation], &point), [Value::Truth(true)]);
}

#[test]
fn values_are_tight_at_any_magnitude() {
    for logit in [800.0, -800.0, 1e6, -1e15] {
        let mut formula = Formula::default();
        let [x, y] = ["x", "y"].map(|name| formula.variable(name, Sort::Real));
        let [first, second] = [x, y].map(|z| formula.apply(Function::Exp, z));
        let (total, shifted) = (formula.add(first, second), formula.affine(1.into(), first, 1.into()));
        let [offset, softplus] = [total, shifted].map(|z| formula.apply(Function::Log, z));
        let terms = [formula.divide(first, total), formula.subtract(y, offset), softplus];
        let values = [(x, logit), (y, logit + 1.0)].map(|(z, value)| (z, Value::Exact(exact(value))));
        let point = Assignment { values: values.into_iter().collect(), ..Assignment::default() };
        let expected = [0.268_941_421_369_995_1, -0.313_261_687_518_222_8, logit.max(0.0)];
        for (value, expected) in formula.evaluate(&terms, &point).iter().zip(expected) {
            assert!(
                value.is_tight() && (value.enclosure().centre() - expected).abs() < 1e-9,
                "{value:?} at {logit}"
            );
        }
    }
}

/// The logistic map doubles an enclosure's width with each step.
#[test]
fn a_long_recurrence_gets_more_bits() {
    let mut formula = Formula::default();
    let x = formula.variable("x", Sort::Real);
    let last = (0..200).fold(x, |state, _| {
        let rest = formula.affine((-4).into(), state, 4.into());
        formula.multiply(state, rest)
    });
    let values = [(x, Value::Exact(exact(0.125)))].into_iter().collect();
    let value = formula.evaluate(&[last], &Assignment { values, ..Assignment::default() }).remove(0);
    // From mpmath, with 500 digits.
    assert!(value.is_tight() && (value.enclosure().centre() - 0.97151797775981).abs() < 1e-12, "{value:?}");
}
