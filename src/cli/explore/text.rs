//! Paths and their summary, for people. An input is never rounded, since it might then take another path.

use std::fmt::Write;

use icpsolve::explore::{Ending, Expectation, Path, Summary};
use icpsolve::{Value, Verdict};

use crate::cli::objective::Bounds;

/// A fraction with more characters does not show its size at a glance.
const SHORT_FRACTION: usize = 9;

/// `number` counts the paths so far.
pub fn path(path: &Path, number: usize) -> String {
    let Path { verdict, condition, ending, model, returns, probability, given, .. } = path;
    let title = match verdict {
        Verdict::Sat => format!("path {number}"),
        Verdict::Unsat => "dead".into(),
        Verdict::Timeout => format!("path {number}, undecided in the time allowed"),
        _ => format!("path {number}, undecided"),
    };
    let mut text = match ending {
        Ending::Return { line, expression } => format!("{title}: returns {expression} in line {line}\n"),
        Ending::DivisionByZero { line } => format!("{title}: divides by zero in line {line}\n"),
        Ending::DeadBranch(side) => {
            format!("{title}: the {} side of the if in line {}\n", side.taken, side.line)
        }
        _ => format!("{title}: ends without a return\n"),
    };
    let mut row = |label: &str, content: &str| {
        writeln!(text, "  {label:<12} {content}").expect("a string takes any text")
    };
    row("condition", condition);
    if !model.is_empty() {
        let input = |(name, value): &(String, Value)| {
            format!("{name} {} {value}", if value.is_exact() { "=" } else { "in" })
        };
        row("input", &model.iter().map(input).collect::<Vec<_>>().join(", "));
    }
    if let (Ending::Return { expression, .. }, Some(value)) = (ending, returns.as_ref().map(Value::to_string))
        && *expression != value
    {
        row("returns", &value);
    }
    if let Some(probability) = probability {
        let given = if given.is_empty() { String::new() } else { format!(" at this {}", given.join(", ")) };
        row("probability", &(readable(probability) + &given));
    }
    text
}

pub fn cut_short(verdict: Verdict, _: Bounds) -> String {
    format!("{}: the remaining paths are not explored\n", verdict.name())
}

pub fn summary(summary: &Summary) -> String {
    let Summary { feasible_paths, undecided_paths, branches, feasible_branches, dead_branches, .. } = summary;
    let undecided_branches = branches - feasible_branches - dead_branches;
    let counts = format!(
        "paths: {feasible_paths} feasible, {undecided_paths} undecided\n\
         branches: {feasible_branches} feasible, {dead_branches} dead, {undecided_branches} undecided\n"
    );
    counts + &summary.expectation.as_ref().map_or_else(String::new, expectation)
}

fn expectation(Expectation { depends_on, mean, outcomes, failure, .. }: &Expectation) -> String {
    if !depends_on.is_empty() {
        let names = depends_on.join(", ");
        return format!(
            "the expected return value may depend on {names}; give values with --set or --random\n"
        );
    }
    let outcome =
        |(value, share): &(Value, Value)| format!("returns {value} with probability {}\n", readable(share));
    let mut text: String = outcomes.iter().map(outcome).collect();
    text.extend(
        failure.iter().map(|share| format!("returns nothing with probability {}\n", readable(share))),
    );
    let proviso = if failure.is_some() { ", where there is one" } else { "" };
    text.extend(mean.iter().map(|mean| format!("expected return value{proviso}: {}\n", readable(mean))));
    text
}

/// A fraction or a range. A long fraction also gets its nearest double, if one is near.
fn readable(value: &Value) -> String {
    match (value.fraction(), value.point().filter(|point| point.is_normal())) {
        (Some(exact), Some(point)) if exact.len() > SHORT_FRACTION && exact.contains('/') => {
            format!("about {point:?}, exactly {exact}")
        }
        (exact, _) => exact.unwrap_or_else(|| value.to_string()),
    }
}
