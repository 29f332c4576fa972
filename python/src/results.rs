//! The library's results as plain values. Each struct reaches Python as a dictionary.

use std::collections::BTreeMap;

use icpsolve::{Batch, Column, Statistics, Status, Value, checker};
use pyo3::prelude::*;

/// Doubles as `numpy.frombuffer` takes them.
type Doubles = Vec<u8>;
/// The truth value, the exact number and the bounds.
type PlainValue = (Option<bool>, Option<String>, (f64, f64));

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
    inputs: Doubles,
    outputs: Doubles,
    bounds: Vec<(String, (f64, f64))>,
    notes: Notes,
}

impl From<icpsolve::Verification> for Verification {
    fn from(found: icpsolve::Verification) -> Self {
        Self {
            verdict: found.verdict.name(),
            vacuous: found.vacuous,
            inputs: doubles(&found.inputs),
            outputs: doubles(&found.outputs),
            bounds: found.model.into_iter().map(|(name, value)| (name, value.bounds())).collect(),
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
    notes: Notes,
}

impl From<icpsolve::Robustness> for Robustness {
    fn from(found: icpsolve::Robustness) -> Self {
        Self {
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
    model: Vec<(String, PlainValue)>,
    optimum: Option<(f64, f64)>,
    depth: Option<usize>,
    safe: bool,
    notes: Notes,
}

impl From<icpsolve::Answer> for Answer {
    fn from(found: icpsolve::Answer) -> Self {
        let plain = |(name, value): (String, Value)| (name, (value.as_bool(), value.exact(), value.bounds()));
        Self {
            verdict: found.verdict.name(),
            model: found.model.into_iter().map(plain).collect(),
            optimum: found.optimum,
            depth: found.depth,
            safe: found.safe,
            notes: Notes::new(&found.statistics, found.warnings, found.proof_error),
        }
    }
}

/// Its fields are those of the Python class.
#[derive(IntoPyObject)]
pub struct Confirmation {
    verdict: &'static str,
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
