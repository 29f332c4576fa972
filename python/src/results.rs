//! The library's results as plain values. Each struct reaches Python as a dictionary.

use std::collections::BTreeMap;

use icpsolve::{Batch, Column, Statistics, Status, Value, Verdict, attack, checker, explore, reach};
use pyo3::prelude::*;

/// Doubles as `numpy.frombuffer` takes them.
type Doubles = Vec<u8>;
/// The truth value, the exact number, the bounds and the nearest double.
pub type PlainValue = (Option<bool>, Option<String>, (f64, f64), Option<f64>);
type Named = Vec<(String, PlainValue)>;

pub fn plain(value: &Value) -> PlainValue {
    (value.as_bool(), value.exact(), value.bounds(), value.point())
}

fn named(model: &[(String, Value)]) -> Named {
    model.iter().map(|(name, value)| (name.clone(), plain(value))).collect()
}

/// The values of a solution, which are kept as they are for evaluating further terms.
#[pyclass(frozen)]
pub struct Model(pub Vec<(String, Value)>);

#[pymethods]
impl Model {
    fn values(&self) -> Named {
        named(&self.0)
    }
}

fn doubles(values: &[f64]) -> Doubles {
    values.iter().flat_map(|value| value.to_ne_bytes()).collect()
}

/// What every job reports beside its answer.
#[derive(IntoPyObject)]
struct Notes {
    statistics: BTreeMap<String, f64>,
    warnings: Vec<String>,
    proof_error: Option<String>,
}

impl Notes {
    fn new(statistics: &Statistics, warnings: Vec<String>, proof_error: Option<icpsolve::Error>) -> Self {
        let proof_error = proof_error.map(|error| error.to_string());
        proof_error.iter().for_each(|error| log::error!(target: "icpsolve", "{error}"));
        Self { statistics: statistics.figures().into_iter().collect(), warnings, proof_error }
    }
}

/// The share of the search that is closed, the ends of the margin, and the closest point.
type Progress = Option<(f64, (f64, f64), Named)>;

fn progress(found: Option<icpsolve::Progress>) -> Progress {
    found.map(|own| (own.proved, own.margin, named(&own.closest)))
}

#[derive(IntoPyObject)]
enum ColumnKey {
    Name(String),
    Position(usize),
}

impl ColumnKey {
    fn of(column: &Column) -> Self {
        column.name.clone().map_or(Self::Position(column.position), Self::Name)
    }
}

#[derive(IntoPyObject)]
pub struct Verification {
    verdict: &'static str,
    vacuous: bool,
    arithmetic: &'static str,
    runtime_dependent: bool,
    inputs: Doubles,
    outputs: Doubles,
    bounds: Vec<(String, (f64, f64))>,
    progress: Progress,
    notes: Notes,
}

impl From<icpsolve::Verification> for Verification {
    fn from(found: icpsolve::Verification) -> Self {
        Self {
            verdict: found.verdict.name(),
            vacuous: found.vacuous,
            arithmetic: found.arithmetic.name(),
            runtime_dependent: found.runtime_dependent,
            inputs: doubles(&found.inputs),
            outputs: doubles(&found.outputs),
            bounds: found.model.into_iter().map(|(name, value)| (name, value.bounds())).collect(),
            progress: progress(found.progress),
            notes: Notes::new(&found.statistics, found.warnings, found.proof_error),
        }
    }
}

#[derive(IntoPyObject)]
pub struct Robustness {
    row: usize,
    label: usize,
    status: Option<&'static str>,
    safe_radius: Option<f64>,
    broken_radius: Option<f64>,
    counterexample: Option<Doubles>,
    rival: Option<usize>,
    seconds: f64,
    scale: f64,
    label_column: Option<ColumnKey>,
    point_to_try: Option<Doubles>,
    label_name: Option<String>,
    rival_name: Option<String>,
    changes: Vec<(String, f64, f64)>,
    notes: Notes,
}

impl Robustness {
    pub fn new(found: icpsolve::Robustness, batch: &Batch) -> Self {
        let name =
            |class: usize| batch.class_names().get(class).filter(|_| batch.tolerance().is_none()).cloned();
        Self {
            point_to_try: found.point_to_try.as_deref().map(doubles),
            label_name: name(found.label),
            rival_name: found.counterexample.as_ref().and_then(|&(_, rival)| name(rival)),
            changes: found.changes,
            row: found.row,
            label: found.label,
            status: found.status.map(Status::name),
            safe_radius: found.safe_radius,
            broken_radius: found.broken_radius,
            counterexample: found.counterexample.as_ref().map(|(pixels, _)| doubles(pixels)),
            rival: found.counterexample.map(|(_, rival)| rival),
            seconds: found.seconds,
            scale: found.scale,
            label_column: found.label_column.as_ref().map(ColumnKey::of),
            notes: Notes::new(&found.statistics, found.warnings, found.proof_error),
        }
    }
}

#[derive(IntoPyObject)]
pub struct Answer {
    verdict: &'static str,
    runtime_dependent: bool,
    model: Model,
    converged: bool,
    optimum: Option<(f64, f64)>,
    depth: Option<usize>,
    safe: bool,
    induction_failure: Named,
    progress: Progress,
    notes: Notes,
}

impl From<icpsolve::Answer> for Answer {
    fn from(found: icpsolve::Answer) -> Self {
        Self {
            verdict: found.verdict.name(),
            runtime_dependent: found.runtime_dependent,
            model: Model(found.model),
            converged: found.converged,
            optimum: found.optimum,
            depth: found.depth,
            safe: found.safe,
            induction_failure: named(&found.induction_failure),
            progress: progress(found.progress),
            notes: Notes::new(&found.statistics, found.warnings, found.proof_error),
        }
    }
}

impl Answer {
    /// The answer of a `Problem`.
    pub fn of_query(verdict: Verdict, model: Vec<(String, Value)>, statistics: &Statistics) -> Self {
        let (verdict, model, notes) =
            (verdict.name(), Model(model), Notes::new(statistics, Vec::new(), None));
        Self {
            verdict,
            runtime_dependent: false,
            model,
            converged: false,
            optimum: None,
            depth: None,
            safe: false,
            induction_failure: Vec::new(),
            progress: None,
            notes,
        }
    }
}

#[derive(IntoPyObject)]
pub struct Attack {
    row: usize,
    status: &'static str,
    label: Option<usize>,
    rival: Option<usize>,
    changes: Option<Vec<(usize, PlainValue)>>,
    safe_pixels: Option<Vec<usize>>,
    notes: Notes,
}

impl Attack {
    pub fn new(found: attack::Finding, warnings: &[String]) -> Self {
        let changes =
            |example: &attack::Example| example.changes.iter().map(|(at, new)| (*at, plain(new))).collect();
        Self {
            row: found.row,
            status: found.status.name(),
            label: found.label,
            rival: found.example.as_ref().map(|example| example.class),
            changes: found.example.as_ref().map(changes),
            safe_pixels: found.safe_pixels,
            notes: Notes::new(&found.statistics, warnings.into(), None),
        }
    }
}

#[derive(IntoPyObject)]
pub struct Reachability {
    verdict: &'static str,
    vacuous: bool,
    ranges: Vec<(String, (f64, f64))>,
    stars: usize,
    is_exact: bool,
    model: Named,
    notes: Notes,
}

impl From<reach::Reachability> for Reachability {
    fn from(found: reach::Reachability) -> Self {
        let ranges = found.set.iter().flat_map(|set| &set.ranges);
        Self {
            verdict: found.verdict.name(),
            vacuous: found.vacuous,
            ranges: ranges.map(|(name, range)| (name.clone(), range.bounds())).collect(),
            stars: found.set.as_ref().map_or(0, |set| set.stars),
            is_exact: found.set.as_ref().is_some_and(|set| set.is_exact),
            model: named(&found.model),
            notes: Notes::new(&found.statistics, found.warnings, None),
        }
    }
}

/// The verdict, the condition, the inputs, the returned value and the probability.
type ProgramPath = (&'static str, String, Named, Option<PlainValue>, Option<PlainValue>);

#[derive(IntoPyObject)]
pub struct Exploration {
    paths: Vec<ProgramPath>,
    is_complete: bool,
    mean: Option<PlainValue>,
    notes: Notes,
}

impl Exploration {
    pub fn new(paths: Vec<explore::Path>, summary: explore::Summary) -> Self {
        let path = |own: explore::Path| {
            let [returns, probability] =
                [own.returns, own.probability].map(|value| value.as_ref().map(plain));
            (own.verdict.name(), own.condition, named(&own.model), returns, probability)
        };
        Self {
            paths: paths.into_iter().map(path).collect(),
            is_complete: summary.is_complete,
            mean: summary.expectation.and_then(|expectation| expectation.mean).as_ref().map(plain),
            notes: Notes::new(&summary.statistics, summary.warnings, None),
        }
    }
}

/// Its fields are those of the Python class.
#[derive(IntoPyObject)]
pub struct Confirmation {
    verdict: &'static str,
    arithmetic: &'static str,
    uncertified: Option<String>,
    vacuous: bool,
    depths: Option<(usize, usize)>,
    safe: bool,
    row: Option<usize>,
    label: Option<usize>,
    safe_radius: Option<f64>,
    broken_radius: Option<f64>,
    scale: Option<f64>,
    label_column: Option<ColumnKey>,
    warnings: Vec<String>,
}

impl Confirmation {
    pub fn new(found: checker::Confirmation, batch: Option<&Batch>) -> Self {
        let (row, label) = found.image.unzip();
        Self {
            verdict: found.verdict.name(),
            arithmetic: found.arithmetic.name(),
            uncertified: found.uncertified,
            vacuous: found.vacuous,
            depths: found.depths.map(|depths| depths.into_inner()),
            safe: found.safe,
            row,
            label,
            safe_radius: found.safe_radius.as_ref().and_then(Value::point),
            broken_radius: found.broken_radius.as_ref().and_then(Value::point),
            scale: batch.and_then(|batch| batch.scale().point()),
            label_column: batch.and_then(Batch::label_column).map(ColumnKey::of),
            warnings: found.warnings,
        }
    }
}
