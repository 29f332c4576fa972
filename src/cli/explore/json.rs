//! Paths and their summary, as lines of JSON.

use icpsolve::explore::{Ending, Path, Summary};
use icpsolve::{Value, Verdict};
use serde_json::{Map, Value as Json, json};

use crate::cli::reply::Reply;

pub fn path(path: Path, has_random_inputs: bool) -> serde_json::Result<String> {
    let mut reply = Reply::only(path.verdict, &path.statistics);
    reply = reply.with("condition", path.condition).with("route", json!(path.route));
    reply = match path.ending {
        Ending::Return { line, expression } => {
            reply.with("end", "return").with("line", line).with("expression", expression)
        }
        Ending::DivisionByZero { line } => reply.with("end", "division by zero").with("line", line),
        Ending::DeadBranch(branch) => reply.with("end", "dead branch").with("line", branch.line),
        _ => reply.with("end", "no return"),
    };
    if path.verdict == Verdict::Sat {
        let exact_model: Map<_, _> =
            path.model.iter().map(|(name, value)| (name.clone(), exact(value, Value::exact))).collect();
        reply = reply
            .with("returns", json!(path.returns))
            .with("exact_returns", path.returns.map(|value| exact(&value, Value::exact)))
            .with("exact_model", exact_model)
            .with_model(path.model);
    }
    if has_random_inputs && path.verdict != Verdict::Unsat {
        reply = reply
            .with("probability", path.probability.map(|value| exact(&value, Value::fraction)))
            .with("contribution", path.contribution.map(|value| exact(&value, Value::fraction)))
            .with("given", path.given);
    }
    Ok(serde_json::to_string(&reply)? + "\n")
}

pub fn summary(summary: &Summary) -> String {
    let mut fields = json!({
        "feasible_paths": summary.feasible_paths,
        "undecided_paths": summary.undecided_paths,
        "branches": summary.branches,
        "feasible_branches": summary.feasible_branches,
        "dead_branches": summary.dead_branches,
    });
    if let Some(expectation) = &summary.expectation {
        fields["expected"] = expectation.mean.as_ref().map(|value| exact(value, Value::fraction)).into();
        fields["depends_on"] = json!(expectation.depends_on);
    }
    format!("{}\n", json!({"summary": fields}))
}

/// An exact number as the string that `write` gives, or else `[low, high]`.
fn exact(value: &Value, write: fn(&Value) -> Option<String>) -> Json {
    write(value).map_or_else(|| json!(value), Json::from)
}
