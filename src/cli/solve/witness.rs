//! The values of a solution, as a list, as a table, or in iSAT3's layout.

use super::isat::IsatOptions;
use crate::analysis::model;
use crate::formula::{Formula, Term, TermSet, Value};
use crate::numbers::{Interval, Number};
use crate::solver::Outcome;
use crate::syntax::hys::HexFloat;

/// Up to this many variables are all shown, the intermediate ones too.
const FEW: usize = 20;

/// An exact value with more characters than this is shown as the nearest double.
const MAX_EXACT_LENGTH: usize = 24;

/// The significant digits of a rounded value in a table.
const TABLE_DIGITS: usize = 8;

/// Empty unless the outcome has an assignment.
#[derive(Default)]
pub struct Witness {
    values: Vec<Value>,
    /// Whether a variable has a definition and only feeds another, as a neuron does.
    is_intermediate: Vec<bool>,
}

impl Witness {
    pub fn of(outcome: &Outcome, formula: &Formula, variables: &[Term]) -> Self {
        let (Outcome::Sat(assignment) | Outcome::Candidate(assignment)) = outcome else {
            return Self::default();
        };
        let definitions = &assignment.definitions;
        let feeding = formula.below(&definitions.values().copied().collect::<Vec<_>>());
        let feeding: TermSet = feeding.into_iter().filter(|term| definitions.contains_key(term)).collect();
        Self {
            values: model::values(formula, variables, assignment),
            is_intermediate: variables.iter().map(|variable| feeding.contains(variable)).collect(),
        }
    }

    /// Every value, under the name for its position.
    pub fn named(&self, name: impl Fn(usize) -> String) -> Vec<(String, Value)> {
        self.values.iter().enumerate().map(|(index, value)| (name(index), value.clone())).collect()
    }

    /// `model` is from [`Witness::named`]. Like iSAT3, `-I` shows values only under `-v`.
    pub fn list(&self, model: &[(String, Value)], isat: &IsatOptions) -> String {
        let (verbose, hex) = (log::log_enabled!(log::Level::Info), isat.print_hex);
        if isat.imitate {
            let entry = |(name, value): &(String, Value)| format!("{name}:\n    {}\n", isat_text(value, hex));
            return model.iter().filter(|_| verbose).map(entry).collect();
        }
        let shows_all = verbose || model.len() <= FEW;
        let shown = model.iter().zip(&self.is_intermediate).filter(|(_, hidden)| shows_all || !**hidden);
        let mut lines: Vec<String> = shown
            .map(|((name, value), _)| {
                let link = if matches!(value, Value::Within(_)) { "in" } else { "=" };
                format!("{name} {link} {}\n", text(value, hex))
            })
            .collect();
        if lines.len() < model.len() {
            let hidden = model.len() - lines.len();
            lines.push(format!("({hidden} more variables follow from these; -v and --json show them)\n"));
        }
        lines.concat()
    }

    /// One row for each step, and a column for each name.
    pub fn table(&self, names: &[&str], isat: &IsatOptions) -> String {
        if self.values.is_empty() {
            return String::new();
        }
        let mut rows = vec![["step"].iter().chain(names).map(ToString::to_string).collect::<Vec<_>>()];
        for (step, values) in self.values.chunks(names.len()).enumerate() {
            let cells =
                values.iter().map(|value| if isat.print_hex { text(value, true) } else { cell(value) });
            rows.push([step.to_string()].into_iter().chain(cells).collect());
        }
        let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..=names.len()).map(width).collect();
        let pad = |(cell, &width): (&String, &usize)| " ".repeat(width - cell.len()) + cell;
        rows.iter()
            .map(|row| row.iter().zip(&widths).map(pad).collect::<Vec<_>>().join("  ") + "\n")
            .collect()
    }
}

fn text(value: &Value, hex: bool) -> String {
    match value {
        Value::Truth(value) => value.to_string(),
        Value::Undecided => "undecided".into(),
        Value::Exact(number) => match (number.as_f64(), number.to_string()) {
            (Some(double), _) if hex => HexFloat(double).to_string(),
            (_, exact) if exact.len() <= MAX_EXACT_LENGTH => exact,
            (Some(double), _) => format!("{double:?}"),
            (None, exact) if !number.enclosure().is_bounded() => exact,
            (None, _) => format!("~{:?}", number.nearest()),
        },
        Value::Within(range) if hex => bracketed(*range, |end| HexFloat(end).to_string()),
        Value::Within(range) => range.to_string(),
    }
}

/// Short: `~` marks a rounded value, and an enclosure whose ends round alike.
fn cell(value: &Value) -> String {
    let round = |value: f64| format!("{value:.*e}", TABLE_DIGITS - 1).parse().unwrap_or(value);
    let (range, full) = (value.enclosure(), text(value, false));
    if full.len() <= TABLE_DIGITS + 2 {
        full
    } else if round(range.lo) == round(range.hi) {
        format!("~{:?}", round(range.lo))
    } else {
        format!("~[{:?}, {:?}]", round(range.lo), round(range.hi))
    }
}

fn isat_text(value: &Value, hex: bool) -> String {
    if let Value::Truth(_) | Value::Undecided = value {
        return text(value, hex);
    }
    let in_full = |end: f64| match Number::from_f64(end) {
        Some(number) if !hex => number.to_string(),
        _ => HexFloat(end).to_string(),
    };
    let range = value.enclosure();
    let remark =
        if range.is_point() { "point interval".into() } else { format!("width {:?}", range.width()) };
    format!("{} -- {remark}", bracketed(range, in_full))
}

fn bracketed(range: Interval, finite: impl Fn(f64) -> String) -> String {
    let [lo, hi] =
        [range.lo, range.hi].map(|end| if end.is_finite() { finite(end) } else { end.to_string() });
    format!("{}{lo},{hi}{}", if range.lo_open { '(' } else { '[' }, if range.hi_open { ')' } else { ']' })
}
