//! Holds the work on tensors against the same network as terms, and against points of the box.

mod generator;

use fastrand::Rng;

use super::descent::Descent;
use super::goals::Goals;
use super::turns::Query;
use super::zonotope::Zonotope;
use crate::formula::{Assignment, Formula, Term, Value};
use crate::network::{Applied, declare_inputs};
use crate::numbers::tests::exact;
use crate::numbers::{Interval, Number};
use crate::solver::tests::for_each_seed;
use crate::solver::tunables::Sweep;
use crate::solver::{Deadline, Options, Outcome, Solver};
use generator::random_model;

struct Instance {
    formula: Formula,
    network: Applied,
    /// The bounds on the inputs.
    constraints: Vec<Term>,
}

impl Instance {
    /// Some inputs are fixed, at numbers that are no doubles.
    fn new(rng: &mut Rng) -> Self {
        let (mut formula, layered) =
            (Formula::default(), random_model(rng).layered().expect("it has layers"));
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

    fn with_query<T>(
        &self,
        constraints: &[Term],
        work: impl FnOnce(&Query, &super::region::Region) -> T,
    ) -> T {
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

    /// A point at which an output is high, and the values of all layers there.
    fn peak(&mut self, output: usize, rng: &mut Rng) -> (Vec<Number>, Vec<Vec<Interval>>) {
        let constraints = self.reaching(output, 1e3);
        let point: Vec<Number> = self.with_query(&constraints, |query, region| {
            let attempt =
                Descent { region, bounds: &[f64::INFINITY; 2], corners: None, steps: 15, threads: 1 };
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
                assert!(meets(value.enclosure(), rough) && rough.width() < 1e-9, "{value:?} and {rough}");
                assert!(meets(value.enclosure(), fine) && fine.width() < 1e-14, "{value:?} and {fine}");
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
fn verdicts_agree_with_the_peak() {
    let mut verdicts = [0; 2];
    for_each_seed(60, |rng| {
        let mut instance = Instance::new(rng);
        let (_, values) = instance.peak(0, rng);
        let peak = values[values.len() - 1][0].lo;
        for threshold in [peak - 1e-3, peak + 0.05] {
            let constraints = instance.reaching(0, threshold);
            let options = Options { threads: 2, seed: rng.u64(..), ..Options::default() };
            let mut solver = Solver::new(instance.formula.clone(), options);
            solver.assert(&constraints);
            let deadline = std::time::Instant::now() + std::time::Duration::from_millis(300);
            match solver.solve_with_network(&instance.network, Some(deadline)) {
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
