//! Holds the work on tensors against the same network as terms, and against points of the box.

mod generator;

use std::time::{Duration, Instant};

use fastrand::Rng;

use super::descent::Descent;
use super::goals::Goals;
use super::region::Region;
use super::turns::Query;
use super::zonotope::Zonotope;
use crate::formula::{Assignment, Formula, Term, Value};
use crate::network::{Applied, declare_inputs};
use crate::numbers::tests::exact;
use crate::numbers::{Interval, Number};
use crate::solver::tests::for_each_seed;
use crate::solver::tunables::Sweep;
use crate::solver::{Deadline, Options, Outcome, Solver};
use generator::{Head, random_model};

struct Instance {
    formula: Formula,
    network: Applied,
    /// The bounds on the inputs.
    constraints: Vec<Term>,
}

impl Instance {
    fn new(rng: &mut Rng) -> Self {
        Self::with(rng, 0.7, Head::None)
    }

    /// Some inputs are fixed, at numbers that are no doubles.
    fn with(rng: &mut Rng, scale: f32, head: Head) -> Self {
        let (mut formula, layered) =
            (Formula::default(), random_model(rng, scale, head).layered().expect("it has layers"));
        let inputs = declare_inputs(&mut formula, layered.input.size());
        let (share, radius, mut constraints) = ([0.05, 1.0][rng.usize(..2)], rng.i32(1..300), Vec::new());
        for &input in &inputs {
            let (centre, radius) = (rng.i32(-1000..1000), if rng.f64() < share { radius } else { 0 });
            let end = |end: i32| formula.constant(Number::from(end).checked_div(&1000.into()).unwrap());
            let [low, high] = [centre - radius, centre + radius].map(end);
            constraints.extend([formula.less_equal(low, input), formula.less_equal(input, high)]);
        }
        Self { network: layered.apply(&mut formula, &inputs), formula, constraints }
    }

    fn with_query<T>(&self, constraints: &[Term], work: impl FnOnce(&Query, &Region) -> T) -> T {
        let (options, deadline) = (Options::default(), Deadline::default());
        let read =
            Query::read(&self.network.application, (&self.formula, constraints), &options, &deadline, None);
        let (query, region) = read.expect("there is a box");
        work(&query, &region)
    }

    /// The constraints, and that an output reaches `threshold`.
    fn reaching(&mut self, output: usize, threshold: f64) -> Vec<Term> {
        let threshold = self.formula.constant(exact(threshold));
        [&self.constraints[..], &[self.formula.less_equal(threshold, self.network.outputs[output])]].concat()
    }

    fn solve(&self, constraints: &[Term], rng: &mut Rng) -> (Solver, Outcome) {
        let options = Options { threads: 2, seed: rng.u64(..), ..Options::default() };
        let mut solver = Solver::new(self.formula.clone(), options);
        solver.assert(constraints);
        let outcome =
            solver.solve_with_network(&self.network, Some(Instant::now() + Duration::from_millis(300)));
        (solver, outcome)
    }

    /// A corner of the box, by neuron.
    fn corner(&self, rng: &mut Rng) -> Vec<Number> {
        self.with_query(&self.constraints, |_, region| {
            let end = |at: usize| region.near(at, [region.range(at).lo, region.range(at).hi][rng.usize(..2)]);
            (0..self.network.application.inputs.len()).map(end).collect()
        })
    }

    /// The model's outputs at a point.
    fn outputs(&self, point: Vec<Number>) -> Vec<Interval> {
        let application = &self.network.application;
        let values = application.inputs.iter().copied().zip(point.into_iter().map(Value::Exact)).collect();
        let mut point = Assignment { values, ..Assignment::default() };
        application.complete(&mut point, 1, &|| false).unwrap();
        self.formula.evaluate(&self.network.outputs, &point).iter().map(Value::enclosure).collect()
    }

    /// A point at which an output is high, and the values of all layers there.
    fn peak(&mut self, output: usize, rng: &mut Rng) -> (Vec<Number>, Vec<Vec<Interval>>) {
        let constraints = self.reaching(output, 1e3);
        let point: Vec<Number> = self.with_query(&constraints, |query, region| {
            let attempt =
                Descent { region, bounds: &[f64::INFINITY; 2], corners: None, steps: 15..=15, threads: 1 };
            let best = query.descend(&attempt, rng).unwrap();
            best.point.iter().enumerate().map(|(neuron, &value)| region.near(neuron, value.into())).collect()
        });
        let values =
            self.network.application.layers.enclose(&point, (&|_| true, &|_| true), 1, &|| false).unwrap();
        (point, values)
    }
}

fn meets(a: Interval, b: Interval) -> bool {
    !a.intersect(b).is_empty()
}

#[test]
fn layers_have_the_values_of_the_terms() {
    for_each_seed(150, |rng| {
        let mut instance = Instance::new(rng);
        let (point, values) = instance.peak(0, rng);
        let (application, terms) =
            (&instance.network.application, instance.network.spell_out(&mut instance.formula).unwrap());
        let tries = std::cell::Cell::new(0);
        let after_intervals = |_| tries.replace(tries.get() + 1) > 0;
        let balls = application.layers.enclose(&point, (&|_| true, &after_intervals), 2, &|| false).unwrap();
        let inputs = application.inputs.iter().copied().zip(point.into_iter().map(Value::Exact));
        let assignment = Assignment { values: inputs.collect(), ..Assignment::default() };
        let outputs = application.outputs.iter().map(|y| terms.outputs[y]).collect();
        for (layer, terms) in terms.operands.into_iter().chain([(application.layers.output_layer(), outputs)])
        {
            for (neuron, value) in instance.formula.evaluate(&terms, &assignment).into_iter().enumerate() {
                let (rough, fine) = (values[layer][neuron], balls[layer][neuron]);
                // Products and normalisations magnify both the values and their errors.
                let [most_rough, most_fine] = if application.layers.is_plain() {
                    [1e-9, 1e-14]
                } else {
                    [1e-6, 1e-14 * (1.0 + fine.magnitude())]
                };
                assert!(
                    meets(value.enclosure(), rough) && rough.width() < most_rough,
                    "{value:?} and {rough}"
                );
                assert!(meets(value.enclosure(), fine) && fine.width() < most_fine, "{value:?} and {fine}");
            }
        }
    });
}

#[test]
fn every_sweep_keeps_the_highest_point_that_descent_finds() {
    let (mut gaps, mut first_gaps) = (0.0, 0.0);
    for_each_seed(60, |rng| {
        let mut instance = Instance::new(rng);
        let output = rng.usize(..instance.network.outputs.len());
        let (_, values) = instance.peak(output, rng);
        let layers = instance.network.application.layers.clone();
        let peak = values[layers.output_layer()][layers.output().neuron(output)];
        let constraints = instance.reaching(output, peak.hi + 1e-9);
        instance.with_query(&constraints, |query, region| {
            let mut goals = Goals::new(query, region, vec![f64::INFINITY; 2], 2).unwrap();
            let varying = Vec::from_iter(region.varying());
            let mut zonotope = rng.bool().then(|| Zonotope::new(&goals.relaxed, &varying));
            let sweeps = [(None, 0, false), (Some(0), 5, false), (Some(3), 10, true), (Some(10), 30, true)];
            for (inner, goal, v_bounds) in sweeps {
                goals.sweep(Sweep { inner, goal, v_bounds, focus: None }, zonotope.take().as_mut());
                assert!(goals.margin() >= -2e-9, "the peak is cut off by {}", goals.margin());
                for (ranges, values) in goals.relaxed.ranges().iter().zip(&values) {
                    assert!(ranges.iter().zip(values).all(|(&range, &value)| meets(range, value)));
                }
                first_gaps += if inner.is_none() { goals.margin().min(1.0) } else { 0.0 };
            }
            gaps += goals.margin().min(1.0);
        });
    });
    assert!(gaps < 0.75 * first_gaps, "tuning leaves {gaps} of {first_gaps}");
}

#[test]
fn a_point_beyond_the_box_moves_to_its_nearest_end() {
    for_each_seed(5, |rng| {
        let instance = Instance::new(rng);
        instance.with_query(&instance.constraints, |_, region| {
            for (neuron, range) in region.varying().map(|neuron| (neuron, region.range(neuron))) {
                for (end, excess) in [(range.lo, -1e-5), (range.hi, 1e-5)] {
                    let near = region.near(neuron, end + excess).nearest();
                    assert!(
                        range.lo < near && near < range.hi && (near - end).abs() < 1e-6,
                        "{near} in {range}"
                    );
                }
            }
        });
    });
}

#[test]
fn verdicts_agree_with_the_peak() {
    let mut verdicts = [0; 2];
    for_each_seed(60, |rng| {
        let mut instance = Instance::new(rng);
        let (_, values) = instance.peak(0, rng);
        let peak = values[values.len() - 1][0].lo;
        for threshold in [peak - 1e-3, peak + 0.05] {
            let constraints = instance.reaching(0, threshold);
            let (solver, outcome) = instance.solve(&constraints, rng);
            match outcome {
                Outcome::Unsat => {
                    assert!(threshold > peak);
                    verdicts[0] += 1;
                }
                Outcome::Sat(point) => {
                    let reached = solver.formula().evaluate(&instance.network.outputs[..1], &point);
                    assert!(reached[0].enclosure().lo >= threshold);
                    verdicts[1] += 1;
                }
                _ => {}
            }
        }
    });
    assert!(verdicts.iter().all(|&count| count > 0), "{verdicts:?}");
}

#[test]
fn ranges_hold_the_corners_where_single_precision_overflows_or_underflows() {
    for_each_seed(60, |rng| {
        let scale = [1e-36, 1e-12, 1e6, 1e18][rng.usize(..4)];
        let mut instance = Instance::with(rng, scale, Head::None);
        let (layers, corner) = (instance.network.application.layers.clone(), instance.corner(rng));
        let values = layers.enclose(&corner, (&|_| true, &|_| true), 1, &|| false).unwrap();
        let constraints = instance.reaching(0, 1e300);
        instance.with_query(&constraints, |query, region| {
            let mut goals = Goals::new(query, region, vec![f64::INFINITY; 2], 1).unwrap();
            let mut zonotope = Zonotope::new(&goals.relaxed, &Vec::from_iter(region.varying()));
            goals.sweep(Sweep { inner: Some(2), goal: 2, v_bounds: true, focus: None }, Some(&mut zonotope));
            for (ranges, values) in goals.relaxed.ranges().iter().zip(&values) {
                assert!(ranges.iter().zip(values).all(|(&range, &value)| meets(range, value)));
            }
        });
    });
}

#[test]
fn a_comparison_of_probabilities_is_decided_by_their_logits() {
    let mut verdicts = [0; 2];
    for_each_seed(40, |rng| {
        let head = Head::Normalised(["Softmax", "LogSoftmax"][rng.usize(..2)]);
        let mut instance = Instance::with(rng, 0.7, head);
        let outputs = instance.outputs(instance.corner(rng));
        let [low, high] = if outputs[0].lo < outputs[1].lo { [0, 1] } else { [1, 0] };
        for [a, b] in [[low, high], [high, low]] {
            let order = instance.formula.less_equal(instance.network.outputs[a], instance.network.outputs[b]);
            let (solver, outcome) = instance.solve(&[&instance.constraints[..], &[order]].concat(), rng);
            assert!(a == high || !matches!(outcome, Outcome::Unsat), "the corner is a solution");
            verdicts[usize::from(matches!(outcome, Outcome::Unsat))] += usize::from(solver.is_on_tensors);
        }
    });
    assert!(verdicts.iter().all(|&count| count > 0), "{verdicts:?}");
}

#[test]
fn settled_comparisons_bound_a_count_of_labels() {
    let mut refuted = 0;
    for_each_seed(40, |rng| {
        let mut instance = Instance::with(rng, 0.7, Head::Count);
        let count = instance.outputs(instance.corner(rng))[0].lo;
        for threshold in [count, count + 3.0] {
            let constraints = instance.reaching(0, threshold);
            let (solver, outcome) = instance.solve(&constraints, rng);
            assert!(threshold > count || !matches!(outcome, Outcome::Unsat), "the corner is a solution");
            refuted += usize::from(solver.is_on_tensors && matches!(outcome, Outcome::Unsat));
        }
    });
    assert!(refuted > 0);
}
