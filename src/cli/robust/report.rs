//! What `robust` prints for each image, and for all of them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use icpsolve::{Batch, Error, Event, Norm, Robustness, Status, Value, Verdict};
use serde_json::json;

use crate::cli::images::{RowReport, in_norm};
use crate::cli::reply::Reply;

const STATUSES: [Status; 4] = [Status::Robust, Status::Broken, Status::Misclassified, Status::Undecided];
/// A counterexample's line names so many of its changes.
const SHOWN_CHANGES: usize = 6;

pub struct Report {
    batch: Batch,
    epsilon: Option<String>,
    norm: Norm,
    asks_radius: bool,
    /// What is known about the rows that are still being examined.
    so_far: BTreeMap<usize, Robustness>,
    statuses: Vec<Status>,
    /// One for each image, and zero for an image without a proof.
    safe_radii: Vec<f64>,
    /// The folder for the summary, and the results for it.
    out: Option<(PathBuf, Vec<Robustness>)>,
}

impl Report {
    pub fn new(
        batch: &Batch,
        epsilon: Option<String>,
        norm: Norm,
        asks_radius: bool,
        out: Option<PathBuf>,
    ) -> Self {
        let (so_far, statuses, safe_radii) = Default::default();
        let out = out.map(|folder| (folder, Vec::new()));
        Self { batch: batch.clone(), epsilon, norm, asks_radius, so_far, statuses, safe_radii, out }
    }

    /// A class as the file spells it. A name from a file cannot pass for a line of its own.
    fn class(&self, class: usize) -> String {
        self.batch
            .class_names()
            .get(class)
            .map_or(class.to_string(), |name| name.replace(char::is_control, " "))
    }

    /// The start of a row's line. Regression has no label.
    fn heading(&self, row: usize, label: Option<usize>) -> String {
        let label = label.filter(|_| self.batch.tolerance().is_none());
        format!(
            "row {row}{}",
            label.map(|label| format!(", label {}", self.class(label))).unwrap_or_default()
        )
    }

    fn outcome(&self, found: &Robustness) -> String {
        let rival = match (found.rival, self.batch.tolerance()) {
            (None, _) => String::new(),
            (Some(class), None) => format!(" as {}", self.class(class)),
            (Some(output), Some(_)) => format!(" in Y_{output}"),
        };
        if found.is_misclassified() {
            return format!("misclassified{rival}");
        }
        let mut parts: Vec<String> = found.status.iter().map(|status| status.name().into()).collect();
        if !self.asks_radius {
            let cause = if found.point_to_try.is_some() { ", as it depends on the runtime" } else { "" };
            return parts.concat() + &rival + cause;
        }
        parts.extend(found.safe_radius.map(|radius| format!("safe up to {radius}")));
        parts.push(match found.broken_radius {
            Some(radius) => format!("counterexample at {radius}{rival}"),
            None => "no counterexample found".into(),
        });
        parts.join(", ")
    }
}

impl RowReport for Report {
    type Finding = Robustness;

    fn note(&mut self, event: Event) {
        if let Event::Robustness(found) = event {
            self.so_far.insert(found.row, found.clone());
        }
    }

    fn add(&mut self, found: &Robustness) -> (Reply, String) {
        let Robustness { row, label, seconds, .. } = *found;
        self.so_far.remove(&row);
        self.statuses.extend(found.status);
        self.safe_radii.push(found.safe_radius.unwrap_or(0.0));
        let mut reply = Reply::new(found.verdict, &found.statistics).with("row", row);
        let is_regression = self.batch.tolerance().is_some();
        if !is_regression {
            reply = reply.with("label", label);
        }
        if let Some((_, results)) = &mut self.out {
            let mut kept = found.clone();
            (kept.model, kept.counterexample) = Default::default();
            results.push(kept);
        }
        reply = reply.with("norm", self.norm.name());
        if let Some(status) = found.status {
            reply = reply.with("status", status.name());
        }
        if self.asks_radius {
            reply = reply.with("radius", json!([found.safe_radius, found.broken_radius]));
        }
        if let Some((_, class)) = found.counterexample {
            reply = reply
                .with(if is_regression { "output" } else { "class" }, class)
                .with_model(found.model.clone());
        }
        if !found.changes.is_empty() {
            let changes = found.changes.iter().map(|(name, from, to)| (name.clone(), json!([from, to])));
            reply = reply.with("changes", serde_json::Map::from_iter(changes));
        }
        if let Some(point) = &found.point_to_try {
            let named = |(name, &x)| Some((name, Value::from_f64(x)?));
            let model = self.batch.input_names().into_iter().zip(point).filter_map(named).collect();
            reply = reply.with("runtime_dependent", true).with_model(model);
        }
        let (heading, outcome) = (self.heading(row, Some(label)), self.outcome(found));
        (reply, format!("{heading}: {outcome} ({seconds:.3} s)\n{}", changes(&found.changes)))
    }

    fn add_unfinished(&mut self, row: usize, mut reply: Reply) -> (Reply, String) {
        let seconds = reply.statistics.solve_seconds;
        if let Some(mut found) = self.so_far.remove(&row) {
            if found.verdict == Verdict::Timeout {
                found.verdict = reply.verdict;
            }
            (found.seconds, found.statistics) = (seconds, reply.statistics);
            return self.add(&found);
        }
        let label = self.batch.label(row);
        reply = reply.with("label", label).with("norm", self.norm.name());
        self.safe_radii.push(0.0);
        if self.epsilon.is_some() {
            self.statuses.push(Status::Undecided);
            reply = reply.with("status", Status::Undecided.name());
        }
        if self.asks_radius {
            reply = reply.with("radius", json!([null, null]));
        }
        (reply, format!("{}: undecided ({seconds:.3} s)\n", self.heading(row, label)))
    }

    fn summary(&mut self) -> String {
        let (mut text, total) = (String::new(), self.safe_radii.len());
        let norm = in_norm(self.norm);
        if self.asks_radius {
            self.safe_radii.sort_by(f64::total_cmp);
            let (least, median) = (self.safe_radii[0], self.safe_radii[(total - 1) / 2]);
            let unit = if self.epsilon.as_ref().is_some_and(|text| text.contains('=')) {
                ", in multiples of ε"
            } else {
                ""
            };
            text += &format!("certified radius{norm}{unit}: least {least}, median {median}\n");
        }
        if let Some(text_of_epsilon) = &self.epsilon {
            let nearest = text_of_epsilon.parse::<Value>().ok().and_then(|value| value.point());
            let epsilon = nearest.map_or(format!("({text_of_epsilon})"), |value| value.to_string());
            let measure = if self.batch.tolerance().is_some() { "share" } else { "accuracy" };
            let count = |status| self.statuses.iter().filter(|&&found| found == status).count();
            let counts = STATUSES.map(|status| format!("{} {}", count(status), status.name())).join(", ");
            let robust = count(Status::Robust);
            let percent = 100.0 * robust as f64 / total as f64;
            text += &format!(
                "{counts}\ncertified {measure} at ε = {epsilon}{norm}: {percent:.2}% ({robust} of {total})\n"
            );
        }
        text
    }

    fn save(&self) -> Result<(), Error> {
        self.out.iter().try_for_each(|(folder, results)| self.batch.save_summary(results, folder))
    }
}

/// A line with what a counterexample changes in a table's row, if anything.
fn changes(all: &[(String, f64, f64)]) -> String {
    let change = |(name, from, to): &(String, f64, f64)| {
        format!("{} {from} -> {}", name.replace(char::is_control, " "), *to as f32)
    };
    let more = (all.len() > SHOWN_CHANGES).then(|| format!("and {} more", all.len() - SHOWN_CHANGES));
    let parts: Vec<String> = all.iter().take(SHOWN_CHANGES).map(change).chain(more).collect();
    if parts.is_empty() { String::new() } else { format!("    {}\n", parts.join(", ")) }
}
