//! Random networks on random polytopes, held against exact arithmetic. `SEEDS=1000..2000` tries more.

use std::ops::Range;

use fastrand::Rng;

use super::{Mode, Parameters, Reach, Report, Specification, StarSet};
use crate::analysis::model;
use crate::formula::{Assignment, Formula, Function, Linear, Sort, Term, Value};
use crate::numbers::{Interval, Number};
use crate::solver::{self, Outcome, Solver};

const MODES: [Mode; 5] = [Mode::None, Mode::Mixed, Mode::CegarPs, Mode::CegarMr, Mode::Complete];

fn seeds(count: u64) -> Range<u64> {
    let given = std::env::var("SEEDS").ok();
    let ends = given.as_ref().and_then(|seeds| seeds.split_once(".."));
    ends.map_or(0..count, |(first, end)| first.parse().unwrap()..end.parse().unwrap())
}

fn exact(value: f64) -> Number {
    Number::from_f64(value).unwrap()
}

fn fraction(numerator: i32, denominator: i32) -> Number {
    Number::from(numerator).checked_div(&denominator.into()).unwrap()
}

/// A network, and an input polytope that holds some known points, often on its boundary.
struct Trial {
    rng: Rng,
    formula: Formula,
    inputs: Vec<Term>,
    outputs: Vec<Term>,
    polytope: Vec<Term>,
    points: Vec<Vec<Number>>,
    /// Whether the network is piecewise linear and rational.
    is_rational: bool,
}

impl Trial {
    fn new(seed: u64) -> Self {
        let (mut rng, mut formula) = (Rng::with_seed(seed), Formula::default());
        let inputs: Vec<Term> = (0..rng.usize(1..=3)).map(|_| formula.variable("x", Sort::Real)).collect();
        let (scale, offset) = [(1.0, 0), (1.0, 0), (1e-6, 1), (30.0, 0), (1.0, 100_000)][rng.usize(..5)];
        let mut coordinate = |_| &(&fraction(rng.i32(-9..=9), 6) * &exact(scale)) + &offset.into();
        let points = (0..4).map(|_| inputs.iter().map(&mut coordinate).collect()).collect();
        let (outputs, polytope) = Default::default();
        let mut trial =
            Self { rng, formula, inputs, outputs, polytope, points, is_rational: seed.is_multiple_of(2) };
        trial.grow_network(offset);
        trial.grow_polytope();
        trial
    }

    /// Small whole weights make neurons coincide, cancel and touch zero.
    fn row(&mut self, operands: &[Term]) -> Term {
        let kind = self.rng.u8(..8);
        let mut weight = || match kind {
            0..3 => self.rng.i32(-1..=1).into(),
            3 => fraction(self.rng.i32(-20..=20), 7),
            4 => exact((self.rng.f64() - 0.5) * 10f64.powi(self.rng.i32(-9..4))),
            _ => exact(4.0 * self.rng.f64() - 2.0),
        };
        let summands = operands.iter().map(|&operand| (weight(), operand)).collect();
        self.formula.sum(Linear { summands, constant: weight() })
    }

    fn neuron(&mut self, operands: &[Term]) -> Term {
        let sum = self.row(operands);
        match (self.rng.u8(..12), self.is_rational) {
            (0, _) => sum,
            (1, _) => self.formula.max(sum, operands[0]),
            (2, _) => self.formula.min(sum, operands[0]),
            (3, _) => self.formula.apply(Function::Abs, sum),
            (4, false) => {
                let two = self.formula.constant(2.into());
                let root = self.formula.apply(Function::Root(2), two);
                if self.rng.bool() {
                    self.formula.divide(sum, root)
                } else {
                    self.formula.multiply(sum, root)
                }
            }
            (5, false) => {
                let (one, negated) = (self.formula.constant(Number::ONE), self.formula.negate(sum));
                let decay = self.formula.apply(Function::Exp, negated);
                let divisor = self.formula.add(one, decay);
                self.formula.divide(one, divisor)
            }
            (6..8, false) => self.formula.apply(Function::Sigmoid, sum),
            (8..11, false) => self.formula.apply(Function::Tanh, sum),
            _ => self.formula.apply(Function::Relu, sum),
        }
    }

    fn grow_network(&mut self, offset: i32) {
        let centred = |&input: &Term| self.formula.affine(Number::ONE, input, (-offset).into());
        let mut layer: Vec<Term> = self.inputs.iter().map(centred).collect();
        for _ in 0..self.rng.usize(1..=3) {
            let skipped = self.rng.bool().then_some(layer[0]);
            layer = (0..self.rng.usize(1..=4)).map(|_| self.neuron(&layer)).chain(skipped).collect();
        }
        self.outputs = vec![self.row(&layer), self.neuron(&layer)];
    }

    fn grow_polytope(&mut self) {
        let mut sides = self.inputs.clone();
        if let [x, y, ..] = sides[..]
            && self.rng.bool()
        {
            // No bound of its own is left on either.
            (sides[0], sides[1]) = (self.formula.add(x, y), self.formula.subtract(x, y));
        }
        sides.extend(self.rng.bool().then(|| self.row(&self.inputs.clone())));
        for side in sides {
            let values =
                self.points.iter().map(|point| self.values(&[side], point)[0].exact().unwrap().clone());
            let values: Vec<Number> = values.collect();
            let [lo, hi] = [values.iter().min(), values.iter().max()]
                .map(|end| self.formula.constant(end.unwrap().clone()));
            self.polytope.extend([self.formula.less_equal(lo, side), self.formula.less_equal(side, hi)]);
        }
    }

    fn values(&self, terms: &[Term], point: &[Number]) -> Vec<Value> {
        let values = self.inputs.iter().copied().zip(point.iter().cloned().map(Value::Exact)).collect();
        model::values(&self.formula, terms, &Assignment { values, ..Assignment::default() })
    }

    /// A violation that this point commits with nothing to spare.
    fn plant(&mut self, point: &[Number]) -> Term {
        let mut conditions = Vec::new();
        for _ in 0..self.rng.usize(1..=3) {
            let subject = match self.rng.usize(..4) {
                output @ 0..2 => self.outputs[output],
                _ => self.row(&[self.outputs[0], self.outputs[1], self.inputs[0]]),
            };
            let subject = if self.rng.bool() { subject } else { self.formula.negate(subject) };
            let value = &self.values(&[subject], point)[0];
            let limit =
                self.formula.constant(value.exact().cloned().unwrap_or_else(|| exact(value.enclosure().hi)));
            conditions.push(self.formula.less_equal(subject, limit));
        }
        self.formula.and(conditions)
    }

    fn specification(&self, violation: Term) -> Specification {
        let named = |terms: &[Term]| terms.iter().map(|&term| (String::new(), term)).collect();
        let constraints = [&self.polytope[..], &[violation]].concat();
        Specification {
            stand_ins: Default::default(),
            formula: self.formula.clone(),
            constraints,
            inputs: named(&self.inputs),
            outputs: named(&self.outputs),
        }
    }
}

/// The falsifier would hide a lost solution. Also gives the input stars.
fn run(specification: Specification, mode: Mode, rounds: Option<usize>) -> (Report, Vec<StarSet>) {
    let (splits, deadline, plane) = Default::default();
    let parameters = Parameters {
        mode,
        rounds,
        splits,
        falsify: false,
        threads: 2,
        seed: 0,
        deadline,
        keeps_stars: true,
        plane,
    };
    let reach = Reach::new(specification, parameters).unwrap();
    (reach.run(), reach.input_set())
}

/// Whether one point of the first star's predicate gives each star its values. The solver decides
/// this in rationals, so the stars' own LPs have no say.
fn holds(stars: &[(&StarSet, &[Value])]) -> bool {
    let (StarSet { bounds, constraints, limits, .. }, mut formula) = (stars[0].0, Formula::default());
    let variables: Vec<Term> = bounds.iter().map(|_| formula.variable("a", Sort::Real)).collect();
    let mut facts = Vec::new();
    let mut within = |slopes: &[f64], variables: &[Term], ends: [Number; 2]| {
        let summands = slopes.iter().map(|&slope| exact(slope)).zip(variables.iter().copied()).collect();
        let sum = formula.sum(Linear { summands, constant: Number::ZERO });
        let [lo, hi] = ends.map(|end| formula.constant(end));
        facts.extend([formula.less_equal(lo, sum), formula.less_equal(sum, hi)]);
    };
    bounds.iter().zip(&variables).for_each(|(ends, &variable)| within(&[1.0], &[variable], ends.map(exact)));
    constraints.iter().zip(limits).for_each(|(slopes, ends)| within(slopes, &variables, ends.map(exact)));
    for (star, values) in stars {
        for (index, value) in values.iter().enumerate() {
            let Interval { lo, hi, .. } = value.enclosure();
            let [lo, hi] = [lo, hi]
                .map(|end| &value.exact().cloned().unwrap_or(exact(end)) - &exact(star.centre[index]));
            let radius = exact(star.radius[index]);
            within(&star.basis[index], &variables, [&lo - &radius, &hi + &radius]);
        }
    }
    matches!(solve(formula, &facts), Outcome::Sat(_))
}

fn solve(formula: Formula, constraints: &[Term]) -> Outcome {
    let mut solver = Solver::new(formula, solver::Options::default());
    solver.assert(constraints);
    solver.solve(&[], None)
}

fn exact_values(point: &[Number]) -> Vec<Value> {
    point.iter().cloned().map(Value::Exact).collect()
}

#[test]
fn sampled_outputs_lie_in_the_stars_in_every_mode() {
    let mut refined = 0;
    for seed in seeds(60) {
        let mut trial = Trial::new(seed);
        let mean = |axis| &(&trial.points[0][axis] + &trial.points[1][axis]) * &fraction(1, 2);
        trial.points.push((0..trial.inputs.len()).map(mean).collect());
        // Just beyond the samples lies what takes refinement to decide.
        let tops = trial.points.iter().map(|point| trial.values(&trial.outputs, point)[0].enclosure().hi);
        let limit = trial.formula.constant(exact(tops.fold(f64::MIN, f64::max) + 1e-3));
        let violation = trial.formula.less(limit, trial.outputs[0]);
        for mode in MODES {
            let (report, input_stars) = run(trial.specification(violation), mode, Some(2));
            let set = report.set.unwrap();
            refined += report.rounds;
            assert_eq!(set.stars, set.star_sets.len());
            for point in &trial.points {
                let (inputs, outputs) = (exact_values(point), trial.values(&trial.outputs, point));
                let is_in = |star: &StarSet| holds(&[(star, &outputs), (&input_stars[star.input], &inputs)]);
                assert!(set.star_sets.iter().any(is_in), "seed {seed}, {mode:?}: {point:?} is lost");
                for (range, output) in set.ranges.iter().zip(&outputs) {
                    assert!(!range.intersect(output.enclosure()).is_empty(), "seed {seed}, {mode:?}");
                }
            }
        }
    }
    assert!(refined > 0);
}

#[test]
fn a_violation_with_nothing_to_spare_is_never_proved_away() {
    for seed in seeds(400) {
        let mut trial = Trial::new(seed);
        let point = trial.points[0].clone();
        let violation = trial.plant(&point);
        for mode in MODES {
            let (Report { outcome, set, .. }, _) = run(trial.specification(violation), mode, Some(2));
            let set = set.unwrap();
            assert!(set.unsafe_stars > 0 && !matches!(outcome, Outcome::Unsat), "seed {seed}, {mode:?}");
            if mode == Mode::Complete && trial.is_rational {
                let is_bad = |star: &StarSet| holds(&[(star, &exact_values(&point))]);
                assert!(set.is_exact && set.bad_inputs.iter().any(is_bad), "seed {seed}");
            }
        }
    }
}

#[test]
fn exact_ranges_are_the_solvers_and_refinement_decides_on_both_sides() {
    for seed in seeds(120) {
        let mut trial = Trial::new(2 * seed);
        let set = run(trial.specification(Term::TRUE), Mode::Complete, None).0.set.unwrap();
        let range = set.ranges[0];
        let step = 1e-5 * (1.0 + range.magnitude());
        for (limit, is_reached) in [(range.hi - step, true), (range.hi + step, false)] {
            let limit = trial.formula.constant(exact(limit));
            let violation = trial.formula.less_equal(limit, trial.outputs[0]);
            let specification = trial.specification(violation);
            let ours = [Mode::CegarPs, Mode::CegarMr, Mode::Complete]
                .map(|mode| run(trial.specification(violation), mode, None).0.outcome);
            for outcome in
                ours.into_iter().chain([solve(specification.formula.clone(), &specification.constraints)])
            {
                let agrees = if is_reached {
                    matches!(outcome, Outcome::Sat(_))
                } else {
                    matches!(outcome, Outcome::Unsat)
                };
                assert!(agrees, "seed {seed}: {outcome:?}");
            }
        }
    }
}
