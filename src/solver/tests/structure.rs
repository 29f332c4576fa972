//! Each kind of structure is found, its step checks, and that step proves nothing false.

use std::time::Duration;

use fastrand::Rng;

use super::certified::{Refutation, certify, mutate, opening, transplant, verdict};
use super::for_each_seed;
use crate::check::Verdict;
use crate::formula::{Assignment, Formula, Function, Linear, Sort, Term, Value};
use crate::numbers::Number;
use crate::numbers::tests::exact;
use crate::proof::Step;
use crate::solver::{Options, Outcome, Solver};

/// No query that is meant to be decided comes near this.
const LIMIT: Duration = Duration::from_secs(60);

pub fn within(formula: &mut Formula, x: Term, lo: f64, hi: f64) -> [Term; 2] {
    [at_least(formula, x, lo), at_most(formula, x, hi)]
}

fn at_least(formula: &mut Formula, x: Term, limit: f64) -> Term {
    let limit = formula.constant(exact(limit));
    formula.less_equal(limit, x)
}

fn at_most(formula: &mut Formula, x: Term, limit: f64) -> Term {
    let limit = formula.constant(exact(limit));
    formula.less_equal(x, limit)
}

/// Variables in [lo, hi], and their bounds.
fn inputs(formula: &mut Formula, count: usize, lo: f64, hi: f64) -> (Vec<Term>, Vec<Term>) {
    let inputs: Vec<Term> = (0..count).map(|i| formula.variable(&format!("x{i}"), Sort::Real)).collect();
    let bounds = inputs.iter().flat_map(|&x| within(formula, x, lo, hi)).collect();
    (inputs, bounds)
}

fn row(formula: &mut Formula, operands: &[Term], weight: &mut impl FnMut() -> f32) -> Term {
    let summands = operands.iter().map(|&x| (exact(weight().into()), x)).collect();
    formula.sum(Linear { summands, constant: exact(weight().into()) })
}

fn layer(
    formula: &mut Formula,
    inputs: &[Term],
    width: usize,
    function: Function,
    weight: &mut impl FnMut() -> f32,
) -> Vec<Term> {
    let sums: Vec<Term> = (0..width).map(|_| row(formula, inputs, weight)).collect();
    sums.into_iter().map(|sum| formula.apply(function, sum)).collect()
}

/// One hidden layer, and one output.
fn network(
    formula: &mut Formula,
    inputs: &[Term],
    width: usize,
    function: Function,
    mut weight: impl FnMut() -> f32,
) -> Term {
    let hidden = layer(formula, inputs, width, function, &mut weight);
    row(formula, &hidden, &mut weight)
}

/// The steps of a refutation that the checker has confirmed.
fn refutation(formula: &Formula, constraints: &[Term]) -> Vec<Step> {
    let (outcome, bytes) = certify(formula, constraints, &Options::default(), LIMIT);
    assert!(matches!(outcome, Outcome::Unsat), "{outcome:?}");
    assert_eq!(verdict(formula, constraints, &bytes).unwrap(), Verdict::Unsat);
    Refutation::decode(&bytes).steps
}

/// The output at a vertex of [-1, 1]ⁿ that no single flip improves.
fn local_maximum(formula: &Formula, inputs: &[Term], output: Term) -> f64 {
    let value = |signs: &[f64]| {
        let values = inputs.iter().zip(signs).map(|(&x, &sign)| (x, Value::Exact(exact(sign)))).collect();
        formula.evaluate(&[output], &Assignment { values, ..Assignment::default() })[0].enclosure().lo
    };
    let (mut signs, mut best) = (vec![1.0; inputs.len()], f64::MIN);
    for index in (0..inputs.len()).cycle().take(4 * inputs.len()) {
        signs[index] *= -1.0;
        let flipped = value(&signs);
        signs[index] *= if flipped > best { 1.0 } else { -1.0 };
        best = best.max(flipped);
    }
    best
}

#[test]
fn a_quadratic_bound_checks_and_never_excludes_a_known_value() {
    let mut coupled = 0;
    for_each_seed(3, |rng| {
        let (mut formula, function) = (Formula::default(), [Function::Tanh, Function::Relu][rng.usize(..2)]);
        let (inputs, bounds) = inputs(&mut formula, 40, -1.0, 1.0);
        let output = network(&mut formula, &inputs, 60, function, || 0.6 * (rng.f32() - 0.5));
        let reached = local_maximum(&formula, &inputs, output);
        let [near, far] = [reached, reached + 2.0]
            .map(|limit| [&bounds[..], &[at_least(&mut formula, output, limit)]].concat());
        let blind = Options { falsify: false, ..Options::default() };
        assert!(!matches!(certify(&formula, &near, &blind, LIMIT / 200).0, Outcome::Unsat));

        let mut steps = refutation(&formula, &far);
        let Some(index) = steps.iter().position(|step| matches!(step, Step::Quadratic(_))) else { return };
        coupled += 1;
        let own = opening(&formula, &near, &Options::default());
        assert!(transplant(&mut steps, &own.steps));
        for round in 0..20 {
            let (mut forged, mut step) = (steps.clone(), vec![steps[index].clone()]);
            (0..round % 4).for_each(|_| mutate(&mut step, rng));
            forged.splice(index..=index, step);
            assert!(verdict(&formula, &near, &Refutation { steps: forged, ..own.clone() }.encode()).is_err());
        }
    });
    assert!(coupled > 0);
}

/// Every other network has a choice among its neurons, which has no lines until its guard is decided.
#[test]
fn refinement_checks_and_never_excludes_a_known_value() {
    let (mut cuts, mut splits, mut has_choice) = (0, 0, false);
    for_each_seed(8, |rng| {
        let (mut formula, mut weight) = (Formula::default(), || 1.1 * (rng.f32() - 0.5));
        let (inputs, bounds) = inputs(&mut formula, 26, -1.0, 1.0);
        let mut hidden = layer(&mut formula, &inputs, 9, Function::Relu, &mut weight);
        has_choice = !has_choice;
        if has_choice {
            let sum = row(&mut formula, &inputs, &mut weight);
            let (guard, [high, low]) =
                (at_least(&mut formula, sum, 0.0), [2.1, 1.9].map(|x| formula.constant(exact(x))));
            hidden.push(formula.ite(guard, high, low));
        }
        let hidden = layer(&mut formula, &hidden, 9, Function::Relu, &mut weight);
        let output = network(&mut formula, &hidden, 9, Function::Relu, weight);
        let reached = local_maximum(&formula, &inputs, output);
        let [near, far] = [reached, reached + 0.1]
            .map(|limit| [&bounds[..], &[at_least(&mut formula, output, limit)]].concat());
        let blind = Options { falsify: false, ..Options::default() };
        assert!(!matches!(certify(&formula, &near, &blind, LIMIT / 100).0, Outcome::Unsat));

        let (outcome, bytes) = certify(&formula, &far, &Options::default(), LIMIT);
        assert!(verdict(&formula, &far, &bytes).is_ok(), "{outcome:?}");
        for step in
            matches!(outcome, Outcome::Unsat).then(|| Refutation::decode(&bytes).steps).into_iter().flatten()
        {
            let Step::Bound(lanes) = step else { continue };
            let inner = || lanes.iter().filter(|lane| lane.goal.is_some());
            cuts += inner().filter(|lane| !lane.cuts.is_empty()).count();
            splits += inner().filter(|lane| !lane.constraints.is_empty()).count();
        }
    });
    assert!(cuts > 0 && splits > 0, "{cuts} bounds use a cut, and {splits} a split");
}

#[test]
fn positive_slopes_prove_monotonicity_with_no_margin() {
    let mut formula = Formula::default();
    let (inputs, mut constraints) = inputs(&mut formula, 4, 0.0, 1.0);
    let [before, after] = [0, 1].map(|first| {
        let mut rng = Rng::with_seed(0);
        network(&mut formula, &[inputs[first], inputs[2], inputs[3]], 8, Function::Sigmoid, || {
            0.1 + rng.f32()
        })
    });
    constraints.extend([formula.less(inputs[0], inputs[1]), formula.less_equal(after, before)]);
    assert!(refutation(&formula, &constraints).iter().any(|step| matches!(step, Step::Slopes { .. })));
}

#[test]
fn slopes_prove_a_lipschitz_constant_down_to_no_distance() {
    let mut formula = Formula::default();
    let (inputs, ranges) = inputs(&mut formula, 4, 0.0, 1.0);
    // With all weights at 1/2, both slopes are 2·sigmoid'(1/2) at the origin, and lower elsewhere.
    let slope = 0.47;
    let [first, second] =
        [0, 2].map(|at| network(&mut formula, &inputs[at..at + 2], 8, Function::Sigmoid, || 0.5));
    let rise = formula.subtract(first, second);
    let [near, far] = [0, 1].map(|at| {
        let step = formula.subtract(inputs[at], inputs[at + 2]);
        formula.apply(Function::Abs, step)
    });
    let half = formula.affine(Number::from_f64(0.5).unwrap(), far, Number::ZERO);
    for (norm, least) in [(formula.max(near, half), 3.0 * slope), (formula.add(near, half), 2.0 * slope)] {
        let [holding, broken] = [1.01, 0.9].map(|share| {
            let limit = formula.affine(Number::from_f64(share * least).unwrap(), norm, Number::ZERO);
            [&ranges[..], &[formula.less(limit, rise)]].concat()
        });
        assert!(refutation(&formula, &holding).iter().any(|step| matches!(step, Step::Slopes { .. })));
        let (outcome, _) = certify(&formula, &broken, &Options::default(), LIMIT);
        assert!(matches!(outcome, Outcome::Sat(_)));
    }
}

#[test]
fn a_lipschitz_constant_is_found_beside_an_output_layer_of_any_width() {
    // The output layers dissolve into the constraint, into a row of their own, or not at all.
    for width in [3, 8, 16, 24] {
        let mut formula = Formula::default();
        let (inputs, ranges) = inputs(&mut formula, 6, -1.0, 1.0);
        let [first, second] = [0, 3].map(|at| {
            let mut rng = Rng::with_seed(1);
            network(&mut formula, &inputs[at..at + 3], width, Function::Tanh, || rng.f32() - 0.5)
        });
        let rise = formula.subtract(first, second);
        let [a, b, c] = [0, 1, 2].map(|at| {
            let step = formula.subtract(inputs[at], inputs[at + 3]);
            formula.apply(Function::Abs, step)
        });
        for join in [Formula::max, Formula::add] {
            let pair = join(&mut formula, a, b);
            let norm = join(&mut formula, pair, c);
            // No weight exceeds 1/2, so no slope exceeds a quarter of the width.
            let limit = formula.affine((width as i32).into(), norm, Number::ZERO);
            let constraints = [&ranges[..], &[formula.less(limit, rise)]].concat();
            let steps = refutation(&formula, &constraints);
            assert!(steps.iter().any(|step| matches!(step, Step::Slopes { .. })), "{width}");
        }
    }
}

#[test]
fn a_function_of_one_variable_has_an_inverse() {
    // Each summand is 0 at both ends of [0, 1] and positive between, so no x can be near a half.
    let mut formula = Formula::default();
    let (inputs, mut constraints) = inputs(&mut formula, 9, 0.0, 1.0);
    let tent = |&x: &Term| {
        let line = formula.affine(2.into(), x, Number::MINUS_ONE);
        let [rising, falling] = [x, line].map(|z| formula.apply(Function::Relu, z));
        (Number::ONE, formula.subtract(rising, falling))
    };
    let summands = inputs.iter().map(tent).collect();
    let tents = formula.sum(Linear { summands, constant: Number::ZERO });
    let total = formula
        .sum(Linear { summands: inputs.iter().map(|&x| (Number::ONE, x)).collect(), constant: Number::ZERO });
    constraints.extend(within(&mut formula, total, 0.25, 0.75));
    constraints.push(at_most(&mut formula, tents, 0.125));
    assert!(refutation(&formula, &constraints).iter().any(|step| matches!(step, Step::NarrowComposite(_))));
}

#[test]
fn a_softmax_ignores_what_moves_all_logits_alike() {
    let mut formula = Formula::default();
    let (inputs, mut constraints) = inputs(&mut formula, 40, -1.0, 1.0);
    let mut share = |own: usize| {
        let summands =
            inputs.iter().enumerate().map(|(i, &x)| (Number::from(1 + i32::from(i == own)), x)).collect();
        let logit = formula.sum(Linear { summands, constant: Number::ZERO });
        (Number::ONE, formula.apply(Function::Exp, logit))
    };
    let summands: Vec<_> = (0..3).map(&mut share).collect();
    let (first, total) = (summands[0].1, formula.sum(Linear { summands, constant: Number::ZERO }));
    let probability = formula.divide(first, total);
    // The greatest value is 1 / (1 + 2 / e²), or 0.787.
    constraints.push(at_least(&mut formula, probability, 0.79));
    assert!(!refutation(&formula, &constraints).is_empty());
    *constraints.last_mut().unwrap() = at_least(&mut formula, probability, 0.78);
    assert!(matches!(certify(&formula, &constraints, &Options::default(), LIMIT).0, Outcome::Sat(_)));
}

/// Two hundred small boxes on a diagonal, and that the output reaches `limit` in one of them.
fn boxes(limit: f64) -> (Formula, Vec<Term>) {
    let mut formula = Formula::default();
    let inputs = ["x", "y"].map(|name| formula.variable(name, Sort::Real));
    let output = network(&mut formula, &inputs, 8, Function::Relu, || 1.0);
    let own = |index: i32| {
        let bounds = inputs.map(|x| within(&mut formula, x, index.into(), f64::from(index) + 0.5));
        formula.and(bounds.concat())
    };
    let boxes: Vec<Term> = (0..200).map(own).collect();
    let constraints = vec![formula.or(boxes), at_least(&mut formula, output, limit)];
    (formula, constraints)
}

#[test]
fn batches_of_boxes_leave_none_out() {
    let (greatest, options) = (8.0 * (2.0 * 199.5 + 1.0) + 1.0, Options { threads: 2, ..Options::default() });
    let (formula, constraints) = boxes(greatest - 1.0);
    let (outcome, bytes) = certify(&formula, &constraints, &options, LIMIT);
    assert!(matches!(outcome, Outcome::Sat(_)));
    assert_eq!(verdict(&formula, &constraints, &bytes).unwrap(), Verdict::Sat);

    let (safe, safe_constraints) = boxes(greatest + 1.0);
    for (formula, constraints, is_safe) in [(&formula, &constraints, false), (&safe, &safe_constraints, true)]
    {
        let mut sifting = Solver::new(formula.clone(), options.clone());
        sifting.assert(constraints);
        assert!(matches!(
            (sifting.solve(&[], None), is_safe),
            (Outcome::Sat(_), false) | (Outcome::Unsat, true)
        ));
        assert!(sifting.statistics().efforts.iter().any(|own| own.name == "sieve" && own.conflicts >= 199));
    }
    let (_, bytes) = certify(&safe, &safe_constraints, &options, LIMIT);
    assert_eq!(verdict(&safe, &safe_constraints, &bytes).unwrap(), Verdict::Unsat);
    assert!(verdict(&formula, &constraints, &bytes).is_err());
    assert!(
        (1..20).all(|part| verdict(&safe, &safe_constraints, &bytes[..bytes.len() * part / 20]).is_err())
    );
}
