//! Properties of networks, from a VNN-LIB file or from numbers.

use std::path::Path;
use std::time::Instant;

use super::{Error, ErrorKind, Network, Onnx, Settings, Verdict};
use crate::analysis::model;
use crate::analysis::property::{Misfit, Property, PropertyError};
use crate::formula::{Formula, Linear, Term};
use crate::numbers::Number;
use crate::solver::{Options, Outcome, Solver};

/// Whether a property can be violated: `Unsat` proves that it holds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Verification {
    pub verdict: Verdict,
    /// For `Sat`, the counterexample in the nearest doubles: tensor after tensor, in row-major order.
    pub inputs: Vec<f64>,
    /// For `Sat`, the outputs there.
    pub outputs: Vec<f64>,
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
    let (path, files): (_, Vec<_>) =
        (property.as_ref(), networks.iter().map(|onnx| onnx.0.clone()).collect());
    settings.run(|options, deadline| {
        Ok(decide(Property::read(path, &files, None).map_err(refusal)?, options, deadline))
    })
}

/// Looks for inputs within their `(low, high)` ends whose outputs lie in one of the `unsafe_regions`,
/// each an intersection of halfspaces. A double is its exact value, and an infinite end is no bound.
pub fn verify_box(
    network: &Network,
    ends: &[(f64, f64)],
    unsafe_regions: &[Vec<Halfspace>],
    settings: &Settings,
) -> Result<Verification, Error> {
    // An empty box or list would make the property hold for no reason of the network's.
    if unsafe_regions.is_empty() {
        return Err(ErrorKind::Operand.with("there is no unsafe region"));
    }
    let is_empty =
        |&(low, high): &(f64, f64)| !(low <= high && low < f64::INFINITY && high > f64::NEG_INFINITY);
    if let Some(index) = ends.iter().position(is_empty) {
        let (low, high) = ends[index];
        return Err(
            ErrorKind::Operand.with(format_args!("input {index}: no number lies from {low} to {high}"))
        );
    }
    check_count("inputs", network.input_count(), "the box", ends.len())?;
    settings.run(|options, deadline| {
        let (mut property, inputs, outputs) = Property::about(&network.0);
        let Property { formula, constraints, .. } = &mut property;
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
        Ok(decide(property, options, deadline))
    })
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

fn decide(property: Property, options: Options, deadline: Option<Instant>) -> Verification {
    let mut solver = Solver::new(property.formula, options);
    solver.assert(&property.constraints);
    let (outcome, count) = (solver.solve(&[], deadline), property.inputs.len());
    let (mut inputs, mut outputs) = Default::default();
    if let Outcome::Sat(witness) = &outcome {
        let values = model::values(solver.formula(), &[property.inputs, property.outputs].concat(), witness);
        [inputs, outputs] = [&values[..count], &values[count..]].map(model::doubles);
    }
    Verification { verdict: Verdict::of(&outcome), inputs, outputs }
}

fn refusal(error: PropertyError) -> Error {
    match error {
        PropertyError::Unreadable(..) | PropertyError::Syntax(_) => ErrorKind::Text.with(error),
        // The messages of these two speak of the command line's flags.
        PropertyError::Misfit(Misfit::Unnamed(_)) => {
            ErrorKind::Network.with("the query declares several networks, so each model needs its name")
        }
        PropertyError::Misfit(Misfit::OneFile(name)) => {
            ErrorKind::Network.with(format_args!("the network `{name}` needs exactly one model"))
        }
        PropertyError::Network(_) | PropertyError::Misfit(_) => ErrorKind::Network.with(error),
    }
}
