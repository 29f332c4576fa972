//! `icpsolve verify`: decides a VNN-LIB property of ONNX networks.

use std::path::PathBuf;
use std::process::ExitCode;

use icpsolve::{Arithmetic, Tensor, Value, Verdict};

use super::arithmetic::RUNTIME_DEPENDENT;
use super::objective::Bounds;
use super::output;
use super::property::Networks;
use super::query::QueryOptions;
use super::reply::Reply;
use super::{Failure, dossier};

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
    let last_words = |verdict, bounds: Bounds| text(verdict, &[], &[]) + &bounds.line("; ");
    let watchdog = query.watchdog(last_words);
    let (mut settings, models) = (query.settings(), networks.models());
    let draft = query.report.start(networks.paths().chain([&property]), &mut settings.proof)?;
    let found = icpsolve::verify(&property, &models, &settings)?;
    drop(watchdog);
    let bounds = query.goal.bounds(found.optimum, found.converged);
    let mut reply = Reply::only(found.verdict, &found.statistics).with_bounds(bounds).with_model(found.model);
    reply.progress = found.progress;
    if found.vacuous {
        reply = reply.with("vacuous", true);
    }
    if found.arithmetic == Arithmetic::Float {
        reply = reply.with("arithmetic", found.arithmetic.name());
    }
    if found.runtime_dependent {
        reply = reply.with("runtime_dependent", true);
    }
    let shown = if found.nominal_model.is_empty() { &reply.model } else { &found.nominal_model };
    reply.print(&query.options, || text(found.verdict, shown, &found.tensors) + &bounds.line("; "))?;
    // The standard lets nothing follow `unknown`.
    if found.runtime_dependent && !query.options.json {
        output::remark(format_args!("{RUNTIME_DEPENDENT}\n{}", point(shown, &found.tensors).trim_end()));
    }
    let status = query.conclude(found.proof_error)?;
    dossier::finish(draft, &settings, |dossier, proof, settings| {
        dossier.add_property(proof, property, &models, settings)
    })?;
    Ok(status)
}

/// The verdict as VNN-LIB words it, with any counterexample.
pub fn text(verdict: Verdict, model: &[(String, Value)], tensors: &[Tensor]) -> String {
    match verdict {
        Verdict::Sat => format!("sat\n{}", point(model, tensors)),
        Verdict::Unsat => "unsat\n".into(),
        Verdict::Timeout => "timed-out\n".into(),
        _ => "unknown\n".into(),
    }
}

fn point(model: &[(String, Value)], tensors: &[Tensor]) -> String {
    if tensors.is_empty() { pairs(model) } else { by_tensor(model, tensors) }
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
        text.extend(
            values.by_ref().take(tensor.shape.iter().product()).map(|(_, value)| decimal(value) + "\n"),
        );
    }
    text
}

/// VNN-LIB 2.0 has no exponents. It has no ranges either, but any one number from a wide range would
/// mislead.
fn decimal(value: &Value) -> String {
    match (value.point(), value.bounds()) {
        (Some(point), _) if point.fract() == 0.0 => format!("{point:.1}"),
        (Some(point), _) => point.to_string(),
        (None, (low, high)) => format!("[{:?}, {:?}]", low + 0.0, high + 0.0),
    }
}
