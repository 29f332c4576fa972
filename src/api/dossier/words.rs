//! What a dossier says in plain words.

use super::entry::{Outcome, Subject};
use crate::api::checker::Confirmation;
use crate::api::{Batch, Norm, Settings, Value};

pub fn finding(subject: &Subject, outcome: Outcome, found: &Confirmation) -> String {
    let sentence = match (subject, outcome, &found.depths) {
        (Subject::Images(batch), ..) => return row(batch, outcome, found),
        (_, Outcome::Proved, Some(depths)) => {
            return format!("No run of {} or more steps reaches the target.", depths.start());
        }
        (_, Outcome::Bounded, Some(depths)) => {
            let (first, last) = (depths.start(), depths.end());
            return format!(
                "No run of {first} to {last} steps reaches the target. Nothing is proved about longer runs."
            );
        }
        (_, Outcome::Violated, Some(depths)) => {
            return format!("A run of {} steps reaches the target.", depths.end());
        }
        (_, _, Some(depths)) => return format!("Nothing is proved about runs of {} steps.", depths.end()),
        (Subject::Property, Outcome::Proved, _) => {
            "The property holds: no input within the stated region gives outputs that meet the stated violation."
        }
        (_, Outcome::Proved, _) => "No values of the variables meet all the stated constraints.",
        (_, Outcome::Solved, _) => {
            "The values below meet all the stated constraints. If those describe a failure, this is a counterexample."
        }
        (_, Outcome::Violated, _) => {
            "The property fails: the input below lies in the stated region, and its outputs meet the stated violation."
        }
        (_, Outcome::Vacuous, _) => {
            "No input lies in the stated region, so the proof says nothing about the network."
        }
        _ => return undecided(found),
    };
    sentence.into()
}

fn undecided(found: &Confirmation) -> String {
    format!(
        "Nothing is proved either way. The checker says: {}.",
        found.uncertified.as_deref().unwrap_or("no verdict")
    )
}

fn row(batch: &Batch, outcome: Outcome, found: &Confirmation) -> String {
    let label = found.image.map(|(_, label)| batch.class_name(label)).unwrap_or_default();
    let (kept, lost) = match batch.tolerance() {
        Some(_) => ("The outputs stay within the tolerance".into(), "An output leaves the tolerance".into()),
        None => (format!("The class {label} is kept"), format!("The class {label} is lost")),
    };
    let is_at_row = found.broken_radius.as_ref().and_then(Value::point) == Some(0.0);
    match outcome {
        _ if is_at_row => format!("The row itself is not clearly given its class {label}."),
        Outcome::Proved => format!("{kept}."),
        Outcome::Violated => format!("{lost}."),
        Outcome::Bracketed => {
            let safe = found.safe_radius.iter().map(|radius| format!("{kept} up to the radius {radius}."));
            let broken =
                found.broken_radius.iter().map(|radius| format!("{lost} within the radius {radius}."));
            safe.chain(broken).collect::<Vec<_>>().join(" ")
        }
        _ => undecided(found),
    }
}

/// The property that `robust` decides, sentence by sentence.
pub fn robustness(batch: &Batch, epsilon: Option<&str>, norm: Norm) -> Vec<String> {
    let changes = match norm {
        Norm::Infinity => "the largest change of any one input",
        Norm::Two => "the Euclidean distance from the row",
        Norm::One => "the sum of the changes of all inputs",
    };
    let region = match epsilon {
        Some(radii) if radii.contains('=') => {
            format!(
                "These columns may change: {radii}. All others are fixed. With each change divided by its column's number, {changes} is at most 1."
            )
        }
        Some(radius) => format!("In the network's input units, {changes} is at most {radius}."),
        None => format!("The radius limits {changes}, in the network's input units."),
    };
    let claim = match batch.tolerance() {
        Some(tolerance) => {
            format!("each output of the network stays within {tolerance} of its value at the row")
        }
        None => "the row's class scores higher than every other class".into(),
    };
    let (first, last) = (batch.rows()[0], batch.rows()[batch.rows().len() - 1]);
    vec![
        format!(
            "For each of the rows {first} to {last}, counted from 0, and every input near that row, {claim}."
        ),
        region,
        format!("How the file was read: {}.", batch.to_string().replace('\n', "; ")),
    ]
}

pub fn assumptions(subject: &Subject, settings: &Settings, is_float: bool) -> Vec<String> {
    let real = "The arithmetic is that of the real numbers. A decimal is its exact value, and a weight is the exact value of its \
        float. A runtime that computes in float32 or float16 rounds, and that rounding is not covered.";
    let float = format!(
        "Each network computes in its own floating-point types, with any order of summation, fused or not, and with library \
        functions that err by at most {} units in the last place. A runtime that uses coarser types or other algorithms is not \
        covered. All outside the networks is about real numbers.",
        settings.library_error
    );
    let arithmetic = if is_float { &float } else { real };
    let scope = match subject {
        Subject::Formula => {
            "The formula is taken as written. Whether it describes the real system and the real requirement is not examined. \
            A division by zero, or a function outside its domain, may have any value."
        }
        Subject::Property => {
            "The network is its ONNX graph as written. Inputs outside the stated region, any processing before or after the \
            graph, and whether the property is the right one, are not examined."
        }
        Subject::Images(_) => {
            "The network is its ONNX graph as written. Only the surroundings of these rows are covered, so nothing follows \
            for other inputs. Inputs vary continuously, even in a column of whole numbers."
        }
    };
    let trust = "The solver's search is not trusted. What is trusted is the checker, the readers of the files and the interval arithmetic \
        that it shares with the solver, the compiler, and IEEE 754 arithmetic in the processor.";
    [arithmetic, scope, trust].map(String::from).into()
}
