//! Properties of networks, from a VNN-LIB file or from numbers.

use std::path::Path;
use std::time::{Duration, Instant};

use super::job::Job;
use super::query::Query;
use super::{Arithmetic, Error, ErrorKind, Network, Onnx, Progress, Settings, Statistics, Value, Verdict};
use crate::analysis::model;
use crate::analysis::property::{Property, PropertyError, Whole};
use crate::analysis::vacuity::{InputRegion, Trust};
use crate::formula::{Formula, Linear, Term};
use crate::numbers::Number;
use crate::solver::{Deadline, Engine, Options, Outcome};
use crate::syntax::objective::Objective;
use crate::syntax::vnnlib;

/// The search for an input that meets the constraints may take as long as the job has so far, or
/// else this long. It comes after the answer, so it should not hold that up for much longer.
const VACUITY_TIME: Duration = Duration::from_millis(500);

/// Just before the deadline, that search still gets this long, which is enough for crossed bounds.
const LEAST_VACUITY_TIME: Duration = Duration::from_millis(50);

/// Whether a property can be violated: `Unsat` proves that it holds.
///
/// Two are equal if they give the same answer, whatever their statistics.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verification {
    pub verdict: Verdict,
    /// Whether the verdict is `Unsat` because no input meets the constraints on the inputs. Such a
    /// proof says nothing about the network.
    pub vacuous: bool,
    /// `Float` if any network was read so.
    pub arithmetic: Arithmetic,
    /// Whether the verdict is `Unknown` because it depends on how a runtime rounds. The fields for a
    /// counterexample then hold the point to try.
    pub runtime_dependent: bool,
    /// For `Sat`, the counterexample in the nearest doubles: tensor after tensor, in row-major order.
    pub inputs: Vec<f64>,
    /// For `Sat`, the outputs there. One that is only loosely enclosed is NaN, and `model` has its range.
    pub outputs: Vec<f64>,
    /// For `Sat`, every input and output under the property's name for it, exact or enclosed.
    pub model: Vec<(String, Value)>,
    /// In floating point, `model` encloses the values of all runtimes. This then has those without any
    /// rounding, as `outputs` does, and is otherwise empty.
    pub nominal_model: Vec<(String, Value)>,
    /// How a VNN-LIB 2.0 query groups `model`. Other properties have no tensors.
    pub tensors: Vec<Tensor>,
    /// Bounds on the optimum, if the settings have an objective and the query is not refuted.
    pub optimum: Option<(f64, f64)>,
    /// Whether those bounds are as close as the tolerance asks.
    pub converged: bool,
    /// Without a verdict or an objective: how far the search came.
    pub progress: Option<Progress>,
    pub statistics: Statistics,
    pub warnings: Vec<String>,
    /// Why the certificate or the remainder could not be written.
    pub proof_error: Option<Error>,
}

impl PartialEq for Verification {
    fn eq(&self, other: &Self) -> bool {
        (self.verdict, self.vacuous, &self.model, self.optimum)
            == (other.verdict, other.vacuous, &other.model, other.optimum)
    }
}

/// A tensor as a VNN-LIB 2.0 query declares it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tensor {
    pub name: String,
    pub element_type: String,
    pub shape: Vec<usize>,
}

impl Tensor {
    pub(super) fn of(declared: &vnnlib::Tensor) -> Self {
        let vnnlib::Tensor { name, element_type, shape, .. } = declared.clone();
        Self { name, element_type, shape }
    }
}

/// The outputs `y` with `weights · y <= bound`.
#[derive(Clone, Debug, PartialEq)]
pub struct Halfspace {
    pub weights: Vec<f64>,
    pub bound: f64,
}

/// Decides a VNN-LIB 1.0 or 2.0 file, as `icpsolve verify` does.
pub fn verify(
    property: impl AsRef<Path>,
    networks: &[Onnx],
    settings: &Settings,
) -> Result<Verification, Error> {
    let path = property.as_ref();
    settings.run(|job| job.verify(job.read_property(path, networks, job.whole())?, (path, networks)))
}

/// Looks for inputs within their `(low, high)` ends whose outputs lie in one of the `unsafe_regions`,
/// each an intersection of halfspaces. A double is its exact value, and an infinite end is no bound.
pub fn verify_box(
    network: &Network,
    ends: &[(f64, f64)],
    unsafe_regions: &[Vec<Halfspace>],
    settings: &Settings,
) -> Result<Verification, Error> {
    settings.run(|job| {
        job.verify(job.box_property(network, ends, unsafe_regions, job.whole())?, (Path::new(""), &[]))
    })
}

impl Job<'_> {
    /// Tensors serve one plain query. Only the search has optima, parts, certificates of refutations, and the options
    /// that choose its methods.
    pub(super) fn whole(&self) -> Whole {
        let (Options { engine, encoding, sums, rewrite, min_width, min_progress, certify, .. }, settings) =
            (&self.options, self.settings);
        let is_plain = (*engine, *encoding, *sums, *rewrite) == (Engine::Full, None, None, true)
            && min_width.or(*min_progress).is_none();
        match (is_plain, &settings.objective, &settings.part, &settings.remainder) {
            (true, None, None, None) if *certify => Whole::Large,
            (true, None, None, None) => Whole::All,
            _ => Whole::None,
        }
    }

    pub(super) fn read_property(
        &self,
        path: &Path,
        networks: &[Onnx],
        whole: Whole,
    ) -> Result<Property, Error> {
        self.announce(Property::read(
            path,
            &Onnx::files(networks),
            self.goal().as_ref(),
            self.numerics(),
            whole,
        ))
    }

    /// Passes on the warnings of a property that has been read.
    pub(super) fn announce(&self, property: Result<Property, PropertyError>) -> Result<Property, Error> {
        let property = property.map_err(refusal)?;
        property.warnings.iter().for_each(|warning| self.warn(warning));
        Ok(property)
    }

    /// The property that [`verify_box`] describes.
    pub(super) fn box_property(
        &self,
        network: &Network,
        ends: &[(f64, f64)],
        unsafe_regions: &[Vec<Halfspace>],
        whole: Whole,
    ) -> Result<Property, Error> {
        // An empty box or list would make the property hold for no reason of the network's.
        if unsafe_regions.is_empty() {
            return Err(ErrorKind::Operand.with("there is no unsafe region"));
        }
        let is_empty =
            |&(low, high): &(f64, f64)| !(low <= high && low < f64::INFINITY && high > f64::NEG_INFINITY);
        if let Some(index) = ends.iter().position(is_empty) {
            let (low, high) = ends[index];
            let cause = format_args!("input {index}: no number lies from {low} to {high}");
            return Err(ErrorKind::Operand.with(cause));
        }
        check_count("inputs", network.input_count(), "the box", ends.len())?;
        let network = &network.reading(self.numerics(), whole)?;
        network.warnings().iter().for_each(|warning| self.warn(warning));
        let (mut property, inputs, outputs) = Property::about(network);
        let Property { formula, constraints, objective, .. } = &mut property;
        for (&input, &(low, high)) in inputs.iter().zip(ends) {
            let [low, high] = [low, high].map(|end| Number::from_f64(end).map(|end| formula.constant(end)));
            constraints.extend(low.map(|low| formula.less_equal(low, input)));
            constraints.extend(high.map(|high| formula.less_equal(input, high)));
        }
        let mut regions = Vec::new();
        for region in unsafe_regions {
            let sides: Result<Vec<_>, _> = region.iter().map(|side| side.holds(formula, &outputs)).collect();
            regions.push(formula.and(sides?));
        }
        constraints.push(formula.or(regions));
        let read_term = |term: &_| vnnlib::read_objective(term, formula, &inputs, &outputs);
        *objective = Objective::read(self.goal().as_ref(), read_term).map_err(ErrorKind::Text.because())?;
        Ok(property)
    }

    /// For a property that was refuted: whether no input meets its constraints on the inputs. It warns
    /// if so, and also if that stays open.
    pub(super) fn is_vacuous(&self, region: &InputRegion) -> bool {
        self.judge_region(region, Trust::Solver)
    }

    pub(super) fn judge_region(&self, region: &InputRegion, trust: Trust) -> bool {
        let now = Instant::now();
        let left = self.deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(now));
        let time = VACUITY_TIME.max(self.elapsed()).min(left).max(LEAST_VACUITY_TIME);
        let is_empty = region.is_empty(&Deadline::new(now.checked_add(time), &self.options.stop), trust);
        match is_empty {
            Some(true) => self.warn(
                "no input meets the constraints on the inputs, so `unsat` says nothing about the network",
            ),
            Some(false) => {}
            None => self.warn(
                "no input was found that meets the constraints on the inputs, so `unsat` may be vacuous",
            ),
        }
        is_empty == Some(true)
    }

    fn verify(&self, property: Property, origin: (&Path, &[Onnx])) -> Result<Verification, Error> {
        let Property {
            formula,
            constraints,
            objective,
            named,
            inputs,
            outputs,
            tensors,
            region,
            network,
            ..
        } = property;
        let query = Query {
            formula,
            assertions: constraints,
            assumptions: Vec::new(),
            objectives: Vec::from_iter(objective),
            network,
            origin,
        };
        let (solver, decision, proof_error) = self.answer(query)?;
        let vacuous = matches!(decision.outcome, Outcome::Unsat) && self.is_vacuous(&region);
        let statistics = self.statistics(solver.statistics());
        let progress = self.progress(&decision, &solver, named.iter().cloned());
        let (mut model, mut nominal_model, mut doubles) = (Vec::new(), Vec::new(), [Vec::new(), Vec::new()]);
        let is_float = solver.formula().has_rounding();
        if let Some(assignment) = self.assignment(&decision.outcome) {
            let (names, terms): (Vec<_>, Vec<_>) = named.into_iter().unzip();
            let all = [&terms[..], &inputs, &outputs].concat();
            let mut values = model::values(solver.formula(), &all, assignment);
            let named = |values: &[_]| names.iter().cloned().zip(values.iter().cloned().map(Value)).collect();
            model = named(&values);
            if is_float {
                values = solver.formula().evaluate_nominally(&all, assignment);
                nominal_model = named(&values);
            }
            let ports = &values[terms.len()..];
            doubles = [&ports[..inputs.len()], &ports[inputs.len()..]].map(Value::doubles);
        }
        self.discard(solver);
        let [inputs, outputs] = doubles;
        Ok(Verification {
            verdict: self.verdict(&decision.outcome),
            vacuous,
            arithmetic: if is_float { Arithmetic::Float } else { Arithmetic::Real },
            runtime_dependent: matches!(decision.outcome, Outcome::Borderline(_)),
            nominal_model,
            inputs,
            outputs,
            model,
            tensors: tensors.iter().map(Tensor::of).collect(),
            optimum: decision.optimum,
            converged: decision.converged,
            progress,
            statistics,
            warnings: self.warnings(),
            proof_error,
        })
    }
}

impl Halfspace {
    fn holds(&self, formula: &mut Formula, outputs: &[Term]) -> Result<Term, Error> {
        check_count("outputs", outputs.len(), "a constraint", self.weights.len())?;
        let exact = |value: f64| {
            let fault =
                || ErrorKind::Operand.with(format_args!("a constraint holds {value}, which is not finite"));
            Number::from_f64(value).ok_or_else(fault)
        };
        // Each side gets its positive weights, so that two outputs are compared as they stand.
        let [mut left, mut right] = [Number::ZERO, exact(self.bound)?].map(Linear::from);
        for (&weight, &output) in self.weights.iter().zip(outputs).filter(|(weight, _)| **weight != 0.0) {
            let side = if weight > 0.0 { &mut left } else { &mut right };
            side.summands.push((exact(weight)?.abs(), output));
        }
        let (left, right) = (formula.sum(left), formula.sum(right));
        Ok(formula.less_equal(left, right))
    }
}

fn check_count(side: &str, expected: usize, subject: &str, given: usize) -> Result<(), Error> {
    if given == expected {
        return Ok(());
    }
    Err(ErrorKind::Network.with(format_args!("the network has {expected} {side}, but {subject} has {given}")))
}

fn refusal(error: PropertyError) -> Error {
    match error {
        PropertyError::Unreadable(..) | PropertyError::Syntax(_) => ErrorKind::Text.with(error),
        PropertyError::Network(_) | PropertyError::Misfit(_) => ErrorKind::Network.with(error),
    }
}
