//! Paths and their summary, for people.

use std::fmt::Write;

use crate::analysis::explore::{Ending, Expectation, Finding, Status, Summary};
use crate::cli::answer;
use crate::formula::Value;
use crate::solver::Outcome;

/// A fraction with more characters does not show its size at a glance.
const SHORT_FRACTION: usize = 9;

/// `number` counts the paths so far.
pub fn finding(finding: &Finding, number: usize) -> String {
    let Finding { status, condition, ending, model, returns, chance, .. } = finding;
    let title = match status {
        Status::Feasible => format!("path {number}"),
        Status::Dead => "dead".into(),
        Status::Unknown => format!("path {number}, undecided"),
        Status::TimedOut => format!("path {number}, undecided in the time allowed"),
    };
    let mut text = match ending {
        Ending::Return { line, expression } => format!("{title}: returns {expression} in line {line}\n"),
        Ending::DivisionByZero { line } => format!("{title}: divides by zero in line {line}\n"),
        Ending::End => format!("{title}: ends without a return\n"),
        Ending::Branch(turn) => format!("{title}: the {} side of the if in line {}\n", turn.taken, turn.line),
    };
    let mut row = |label: &str, content: &str| {
        writeln!(text, "  {label:<12} {content}").expect("a string takes any text")
    };
    row("condition", condition);
    if !model.is_empty() {
        let values: Vec<String> =
            model.iter().map(|(name, value)| format!("{name} {}", link(value))).collect();
        row("input", &values.join(", "));
    }
    if let (Ending::Return { expression, .. }, Some(value)) = (ending, returns.as_ref().map(decimal))
        && *expression != value
    {
        row("returns", &value);
    }
    if let Some(chance) = chance
        && let Some(probability) = &chance.probability
    {
        let given = if chance.given.is_empty() {
            String::new()
        } else {
            format!(" at this {}", chance.given.join(", "))
        };
        row("probability", &(readable(probability) + &given));
    }
    text
}

pub fn cut_short(outcome: &Outcome) -> String {
    format!("{}: the remaining paths are not explored\n", answer::verdict(outcome))
}

pub fn summary(summary: &Summary) -> String {
    let Summary { feasible_paths, undecided_paths, branches, feasible_branches, dead_branches, .. } = summary;
    let undecided_branches = branches - feasible_branches - dead_branches;
    let counts = format!(
        "paths: {feasible_paths} feasible, {undecided_paths} undecided\n\
         branches: {feasible_branches} feasible, {dead_branches} dead, {undecided_branches} undecided\n"
    );
    counts + &summary.expectation().map_or_else(String::new, expectation)
}

fn expectation(totals: &Expectation) -> String {
    if !totals.ordinary_inputs.is_empty() {
        let names = Vec::from_iter(totals.ordinary_inputs.iter().copied()).join(", ");
        return format!(
            "the expected return value may depend on {names}; give values with --set or --random\n"
        );
    }
    let outcome = |(value, chance)| format!("returns {value} with probability {}\n", readable(chance));
    let mut text: String = totals.outcomes.iter().flatten().map(outcome).collect();
    let may_fail = totals.failure.enclosure().hi > 0.0;
    if may_fail {
        text += &format!("returns nothing with probability {}\n", readable(&totals.failure));
    }
    let proviso = if may_fail { ", where there is one" } else { "" };
    text.extend(totals.mean().map(|mean| format!("expected return value{proviso}: {}\n", readable(&mean))));
    text
}

fn readable(value: &Value) -> String {
    match (value, fraction(value)) {
        (Value::Exact(number), exact) if exact.len() > SHORT_FRACTION && !number.is_integer() => {
            format!("about {:?}, exactly {exact}", number.nearest())
        }
        (_, text) => text,
    }
}

fn link(value: &Value) -> String {
    format!("{} {}", if value.exact().is_some() { "=" } else { "in" }, decimal(value))
}

/// Never rounded, since a rounded input may take another path. A decimal that does not end is a fraction.
pub fn decimal(value: &Value) -> String {
    value.exact().map_or_else(|| value.enclosure().to_string(), ToString::to_string)
}

pub fn fraction(value: &Value) -> String {
    value.exact().map_or_else(|| value.enclosure().to_string(), |number| number.to_ratio().to_string())
}
