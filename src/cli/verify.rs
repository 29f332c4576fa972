//! `icpsolve verify`: decides a VNN-LIB property of ONNX networks.

use std::path::PathBuf;
use std::process::ExitCode;

use super::answer::Answer;
use super::optimise::{self, Bounds};
use super::property::Networks;
use super::query::QueryOptions;
use super::watchdog::Watchdog;
use super::{Failure, abandon, clock};
use crate::analysis::model;
use crate::analysis::property::Property;
use crate::formula::Value;
use crate::proof::Query;
use crate::solver::{Outcome, Solver};
use crate::syntax::vnnlib::Tensor;

#[derive(clap::Args)]
pub struct Args {
    /// A VNN-LIB 1.0 or 2.0 file, which may be gzipped; `-` is standard input
    property: PathBuf,
    #[command(flatten)]
    networks: Networks,
    #[command(flatten)]
    query: QueryOptions,
}

pub fn run(Args { property, networks, query }: Args) -> Result<ExitCode, Failure> {
    let options = &query.options;
    let watchdog = Watchdog::start(options, last_words);
    let Property { formula, constraints, objective, named, tensors, .. } =
        networks.property(&property, &query.goal)?;
    let read_seconds = clock::end_reading();
    let mut certificate = query.certificate()?;
    let mut solver = Solver::new(formula, query.solver());
    solver.assert(&constraints);
    drop(watchdog);
    let overrun = |outcome: &Outcome, bounds: Bounds| last_words(outcome) + &bounds.line("; ");
    let (outcome, bounds) =
        optimise::solve(&mut solver, &[], objective, options, options.deadline(), overrun);
    certificate.add(Query::Constraints, &solver, &outcome);
    let solve_seconds = clock::elapsed() - read_seconds;
    let mut answer = bounds.add_to(Answer::new(&outcome, read_seconds, solve_seconds, solver.statistics()));
    if let Outcome::Sat(witness) | Outcome::Candidate(witness) = &outcome {
        let (names, terms): (Vec<_>, Vec<_>) = named.into_iter().unzip();
        answer.model = names.into_iter().zip(model::values(solver.formula(), &terms, witness)).collect();
    }
    answer.print(options, || text(&outcome, &answer.model, &tensors) + &bounds.line("; "))?;
    abandon(solver);
    certificate.finish()?;
    Ok(ExitCode::SUCCESS)
}

pub fn last_words(outcome: &Outcome) -> String {
    text(outcome, &[], &[])
}

/// The verdict as VNN-LIB words it, with any counterexample.
pub fn text(outcome: &Outcome, model: &[(String, Value)], tensors: &[Tensor]) -> String {
    match outcome {
        Outcome::Sat(_) if tensors.is_empty() => format!("sat\n{}", pairs(model)),
        Outcome::Sat(_) => format!("sat\n{}", by_tensor(model, tensors)),
        Outcome::Unsat => "unsat\n".into(),
        Outcome::Candidate(_) | Outcome::Unknown => "unknown\n".into(),
        Outcome::Timeout => "timed-out\n".into(),
    }
}

/// A counterexample as VNN-COMP writes it.
fn pairs(model: &[(String, Value)]) -> String {
    let pairs: Vec<String> =
        model.iter().map(|(name, value)| format!("({name} {})", decimal(value))).collect();
    format!("({})\n", pairs.join("\n "))
}

/// A counterexample as VNN-LIB 2.0 writes it.
fn by_tensor(model: &[(String, Value)], tensors: &[Tensor]) -> String {
    let (mut text, mut values) = (String::new(), model.iter());
    for tensor in tensors {
        let shape: Vec<String> = tensor.shape.iter().map(usize::to_string).collect();
        text += &format!("{} {} [{}]\n", tensor.name, tensor.element_type, shape.join(","));
        text.extend(values.by_ref().take(tensor.size()).map(|(_, value)| decimal(value) + "\n"));
    }
    text
}

/// VNN-LIB 2.0 has no exponents.
fn decimal(value: &Value) -> String {
    let point = model::double(value);
    if point.fract() == 0.0 { format!("{point:.1}") } else { point.to_string() }
}
