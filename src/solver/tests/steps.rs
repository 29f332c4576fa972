//! Networks behind casts, which are enumerated, and networks with signs.

use std::time::{Duration, Instant};

use fastrand::Rng;

use super::certified::{certify, verdict};
use super::for_each_seed;
use crate::check::Verdict;
use crate::formula::evaluate::Cells;
use crate::formula::{Formula, Function, Sort, Sum, Term, Tolerance};
use crate::numbers::{Interval, Number};
use crate::proof::{self, Claim, Cut, Reader};
use crate::solver::{Options, Outcome, Solver};

const AMPLE: Duration = Duration::from_secs(30);

fn number(formula: &mut Formula, value: f64) -> Term {
    formula.constant(Number::from_f64(value).unwrap())
}

fn bounded(formula: &mut Formula, [low, high]: [f64; 2], constraints: &mut Vec<Term>) -> Term {
    let x = formula.variable(&format!("x{}", formula.size()), Sort::Real);
    let [low, high] = [low, high].map(|end| number(formula, end));
    constraints.extend([formula.less_equal(low, x), formula.less_equal(x, high)]);
    x
}

/// Dense layers with the weights 1 and -1, of which the last has one row.
struct Layers(Vec<Vec<Vec<f64>>>, Function);

impl Layers {
    fn new(widths: &[usize], activation: Function, rng: &mut Rng) -> Self {
        let mut row = |length| (0..length).map(|_| if rng.bool() { 1.0 } else { -1.0 }).collect();
        Self(widths.windows(2).map(|pair| (0..pair[1]).map(|_| row(pair[0])).collect()).collect(), activation)
    }

    fn write(&self, formula: &mut Formula, mut terms: Vec<Term>) -> Term {
        for layer in &self.0 {
            let operands = formula.operand_list(&terms);
            let neuron = |row: &Vec<f64>| {
                let weights = row.iter().map(|&weight| Number::from_f64(weight).unwrap()).collect();
                let sum = formula.row(Sum { operands: operands.clone(), weights, constant: Number::ZERO });
                if layer.len() > 1 { formula.apply(self.1, sum) } else { sum }
            };
            terms = layer.iter().map(neuron).collect();
        }
        terms[0]
    }

    fn value(&self, inputs: Vec<f64>) -> f64 {
        self.0.iter().fold(inputs, |values, layer| {
            let sums = layer.iter().map(|row| row.iter().zip(&values).map(|(weight, x)| weight * x).sum());
            sums.map(|sum| if layer.len() > 1 { self.1.with(|rules| rules.value(sum)) } else { sum })
                .collect()
        })[0]
    }
}

/// A fixed image of 6 x 6 pixels, one of which is blanked at a position that two real inputs give. Returns the
/// ranges, the network's output, and its largest value.
fn patched_image(formula: &mut Formula, rng: &mut Rng) -> (Vec<Term>, Term, f64) {
    let (mut constraints, layers) = (Vec::new(), Layers::new(&[36, 40, 20, 1], Function::Relu, rng));
    let position = [Function::Floor, Function::Round].map(|cast| {
        let x = bounded(formula, [0.0, 7.0], &mut constraints);
        formula.apply(cast, x)
    });
    let image: Vec<f64> = (0..36).map(|_| rng.u8(1..).into()).collect();
    let pixel = |(index, &value): (u8, &f64)| {
        let x = bounded(formula, [value; 2], &mut constraints);
        let [row, column, zero] = [index / 6, index % 6, 0].map(|at| number(formula, at.into()));
        let tests = [formula.equal(position[0], row), formula.equal(position[1], column)];
        let is_hit = formula.and(tests);
        formula.ite(is_hit, zero, x)
    };
    let pixels = (0..).zip(&image).map(pixel).collect();
    let blanked = |hit| (0..36).map(|index| if index == hit { 0.0 } else { image[index] }).collect();
    let largest = (0..=36).map(|hit| layers.value(blanked(hit))).fold(f64::MIN, f64::max);
    (constraints, layers.write(formula, pixels), largest)
}

fn exceeding(formula: &mut Formula, ranges: &[Term], output: Term, limit: f64) -> Vec<Term> {
    let limit = number(formula, limit);
    [ranges, &[formula.less(limit, output)]].concat()
}

#[test]
fn the_positions_of_a_patch_are_enumerated_with_a_certificate() {
    for_each_seed(6, |rng| {
        let mut formula = Formula::default();
        let (ranges, output, largest) = patched_image(&mut formula, rng);
        let options = Options { threads: rng.usize(1..4), ..Options::default() };
        let [broken, holding] =
            [largest - 0.5, largest].map(|limit| exceeding(&mut formula, &ranges, output, limit));

        let mut solver = Solver::new(formula.clone(), options.clone());
        assert!(matches!(solver.solve(&broken, None), Outcome::Sat(_)));
        assert_eq!(solver.statistics().propagations, 0, "the search has not run");
        let (_, bytes) = certify(&formula, &broken, &options, AMPLE);
        assert_eq!(verdict(&formula, &broken, &bytes).unwrap(), Verdict::Sat);

        let (_, bytes) = certify(&formula, &holding, &options, AMPLE);
        assert!(matches!(Reader::new(&bytes[..]).unwrap().read().unwrap(), Claim::Cells { .. }));
        assert_eq!(verdict(&formula, &holding, &bytes).unwrap(), Verdict::Unsat);
        assert!(verdict(&formula, &broken, &bytes).is_err());
    });
}

#[test]
fn an_enumeration_with_a_gap_is_refused() {
    let mut formula = Formula::default();
    let (ranges, output, largest) = patched_image(&mut formula, &mut Rng::with_seed(0));
    let constraints = exceeding(&mut formula, &ranges, output, largest);
    let (_, bytes) = certify(&formula, &constraints, &Options::default(), AMPLE);
    let Ok(Claim::Cells { integers, tree }) = Reader::new(&bytes[..]).unwrap().read() else {
        panic!("no cells")
    };
    let real = proof::Names::of(&formula, &constraints).name(output);
    for (integers, tree, cause) in [
        (integers.clone(), tree[..tree.len() - 1].to_vec(), "leaves a cell open"),
        (integers.clone(), [&tree[..], &[None]].concat(), "after its last leaf"),
        (integers.clone(), vec![None], "no constraint fails"),
        (integers, vec![Some(Cut { position: 2, last: 0 })], "about no integer"),
        (vec![real], tree, "no such cast"),
    ] {
        let mut bytes = Vec::new();
        proof::write_header(&mut bytes).unwrap();
        proof::write(&Claim::Cells { integers, tree }, &mut bytes);
        let refusal = verdict(&formula, &constraints, &bytes).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn a_cell_that_only_a_rounding_error_reaches_is_not_refuted() {
    let (mut formula, mut constraints) = (Formula::default(), Vec::new());
    let x = bounded(&mut formula, [0.0, 4.9], &mut constraints);
    let blurred = |formula: &mut Formula, x: Term| {
        let (operands, weights) = (formula.operand_list(&[x]), [Number::ONE].into_iter().collect());
        let tolerance = Tolerance { absolute: 0.25, ..Tolerance::EXACT };
        formula.rounded(Sum { operands, weights, constant: Number::ZERO }, tolerance, 4.0)
    };
    let converted = blurred(&mut formula, x);
    let position = formula.apply(Function::Floor, converted);
    let output = blurred(&mut formula, position);
    let cells = |formula: &mut Formula, limit: f64| {
        let constraints = exceeding(formula, &constraints, output, limit);
        let cells = Cells::new(formula, &constraints);
        [4.0, 5.0].map(|value| cells.is_refuted(&[(position, Interval::point(value))]))
    };
    assert_eq!(cells(&mut formula, 5.0), [true, false]);
    assert_eq!(cells(&mut formula, 5.5), [true, true]);
}

#[test]
fn a_position_that_another_constraint_rules_out_is_left_to_the_search() {
    let mut formula = Formula::default();
    let (ranges, output, largest) = patched_image(&mut formula, &mut Rng::with_seed(1));
    let mut constraints = exceeding(&mut formula, &ranges, output, largest - 0.5);
    let [x, y] = [0, 2].map(|index| formula.node(ranges[index]).operands()[1]);
    constraints.extend([formula.less(x, y), formula.less(y, x)]);
    let (_, bytes) = certify(&formula, &constraints, &Options::default(), AMPLE);
    assert!(matches!(Reader::new(&bytes[..]).unwrap().read().unwrap(), Claim::Unsat));
    assert_eq!(verdict(&formula, &constraints, &bytes).unwrap(), Verdict::Unsat);
}

#[test]
fn a_binarised_network_is_attacked_before_it_is_relaxed() {
    for_each_seed(4, |rng| {
        let (mut formula, mut ranges) = (Formula::default(), Vec::new());
        let layers = Layers::new(&[64, 64, 48, 1], Function::Sign, rng);
        let centre: Vec<f64> = (0..64).map(|_| rng.i8(..).into()).collect();
        let inputs =
            centre.iter().map(|x| bounded(&mut formula, [x - 24.0, x + 24.0], &mut ranges)).collect();
        let output = layers.write(&mut formula, inputs);
        let mut vertex = || centre.iter().map(|x| x + if rng.bool() { 24.0 } else { -24.0 }).collect();
        let best_of_many = (0..1000).map(|_| layers.value(vertex())).fold(f64::MIN, f64::max);
        let constraints = exceeding(&mut formula, &ranges, output, best_of_many - 1.0);
        let mut solver = Solver::new(formula, Options::default());
        assert!(matches!(solver.solve(&constraints, Some(Instant::now() + AMPLE)), Outcome::Sat(_)));
        assert_eq!(solver.statistics().relaxations, 0);
    });
}

#[test]
fn a_count_of_choices_is_bounded_without_a_decision() {
    let (mut formula, mut ranges, rng) = (Formula::default(), Vec::new(), &mut Rng::with_seed(0));
    let inputs: Vec<Term> = (0..40).map(|_| bounded(&mut formula, [999.0, 1001.0], &mut ranges)).collect();
    let (zero, one) = (number(&mut formula, 0.0), number(&mut formula, 1.0));
    let mut count = zero;
    for _ in 0..12 {
        // All ReLUs are on, and the second half is the first plus an eighth of one input. So the lead is
        // 1002 less that input, which only a backward pass can see.
        let mut layers = Layers::new(&[40, 8, 1], Function::Relu, rng);
        layers.0[0].iter_mut().flatten().for_each(|weight| *weight += 2.0);
        layers.0[0].extend_from_within(..);
        layers.0[0][8..].iter_mut().for_each(|row| row[0] += 0.125);
        layers.0[1][0] = [[1.0; 8], [-1.0; 8]].concat();
        let lead = layers.write(&mut formula, inputs.clone());
        let lead = formula.affine(Number::ONE, lead, 1002.into());
        let sign = formula.apply(Function::Sign, lead);
        let is_right = formula.equal(sign, one);
        let hit = formula.indicator(is_right);
        count = formula.add(count, hit);
    }
    let limit = number(&mut formula, 10.0);
    let constraints = [&ranges[..], &[formula.less_equal(count, limit)]].concat();
    let mut solver = Solver::new(formula.clone(), Options::default());
    assert!(matches!(solver.solve(&constraints, Some(Instant::now() + AMPLE)), Outcome::Unsat));
    assert_eq!(solver.statistics().decisions, 0);
    let (_, bytes) = certify(&formula, &constraints, &Options::default(), AMPLE);
    assert_eq!(verdict(&formula, &constraints, &bytes).unwrap(), Verdict::Unsat);
}
