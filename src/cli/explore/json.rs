//! Paths and their summary, as lines of JSON.

use serde_json::{Map, Value as Json, json};

use super::text::{decimal, fraction};
use crate::analysis::explore::{Ending, Finding, Status, Summary};
use crate::cli::answer::{Answer, json_value};
use crate::formula::Value;

/// `answer` brings the times and the statistics.
pub fn finding(mut answer: Answer, finding: Finding) -> serde_json::Result<String> {
    let Finding { status, condition, route, ending, model, returns, chance } = finding;
    answer.verdict = match status {
        Status::Feasible => "sat",
        Status::Dead => "unsat",
        Status::Unknown => "unknown",
        Status::TimedOut => "timeout",
    };
    answer = answer.with("condition", condition).with("route", json!(route));
    answer = match ending {
        Ending::Return { line, expression } => {
            answer.with("end", "return").with("line", line).with("expression", expression)
        }
        Ending::DivisionByZero { line } => answer.with("end", "division by zero").with("line", line),
        Ending::End => answer.with("end", "no return"),
        Ending::Branch(turn) => answer.with("end", "dead branch").with("line", turn.line),
    };
    if status == Status::Feasible {
        let exact_model: Map<_, _> =
            model.iter().map(|(name, value)| ((*name).into(), exact(value, decimal))).collect();
        answer = answer
            .with("returns", returns.as_ref().map(json_value))
            .with("exact_returns", returns.map(|value| exact(&value, decimal)))
            .with("exact_model", exact_model);
        answer.model = model.into_iter().map(|(name, value)| (name.into(), value)).collect();
    }
    if let Some(chance) = chance {
        answer = answer
            .with("probability", chance.probability.map(|value| exact(&value, fraction)))
            .with("contribution", chance.contribution.map(|value| exact(&value, fraction)))
            .with("given", chance.given);
    }
    Ok(serde_json::to_string(&answer)? + "\n")
}

pub fn summary(summary: &Summary) -> String {
    let mut fields = json!({
        "feasible_paths": summary.feasible_paths,
        "undecided_paths": summary.undecided_paths,
        "branches": summary.branches,
        "feasible_branches": summary.feasible_branches,
        "dead_branches": summary.dead_branches,
    });
    if let Some(totals) = summary.expectation() {
        let mean = totals.mean().filter(|_| totals.ordinary_inputs.is_empty());
        fields["expected"] = mean.map(|value| exact(&value, fraction)).into();
        fields["depends_on"] = totals.ordinary_inputs.iter().copied().collect();
    }
    format!("{}\n", json!({"summary": fields}))
}

/// An exact number as a string, or else `[low, high]`.
fn exact(value: &Value, write: fn(&Value) -> String) -> Json {
    if value.exact().is_some() { write(value).into() } else { json_value(value) }
}
