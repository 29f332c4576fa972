//! What `robust` prints for each image, and for all of them.

use std::collections::BTreeMap;

use icpsolve::{Batch, Event, Norm, Robustness, Status, Verdict};
use serde_json::json;

use crate::cli::images::{RowReport, in_norm};
use crate::cli::reply::Reply;

const STATUSES: [Status; 4] = [Status::Robust, Status::Broken, Status::Misclassified, Status::Undecided];

pub struct Report {
    batch: Batch,
    epsilon: Option<f64>,
    norm: Norm,
    asks_radius: bool,
    /// What is known about the rows that are still being examined.
    so_far: BTreeMap<usize, Robustness>,
    statuses: Vec<Status>,
    /// One for each image, and zero for an image without a proof.
    safe_radii: Vec<f64>,
}

impl Report {
    pub fn new(batch: &Batch, epsilon: Option<f64>, norm: Norm, asks_radius: bool) -> Self {
        let (so_far, statuses, safe_radii) = Default::default();
        Self { batch: batch.clone(), epsilon, norm, asks_radius, so_far, statuses, safe_radii }
    }

    fn outcome(&self, found: &Robustness) -> String {
        let rival = found.rival.map(|class| format!(" as {class}")).unwrap_or_default();
        if found.is_misclassified() {
            return format!("misclassified{rival}");
        }
        let mut parts: Vec<String> = found.status.iter().map(|status| status.name().into()).collect();
        if !self.asks_radius {
            return parts.concat() + &rival;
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
        let mut reply = Reply::new(found.verdict, &found.statistics).with("row", row).with("label", label);
        reply = reply.with("norm", self.norm.name());
        if let Some(status) = found.status {
            reply = reply.with("status", status.name());
        }
        if self.asks_radius {
            reply = reply.with("radius", json!([found.safe_radius, found.broken_radius]));
        }
        if let Some((_, class)) = found.counterexample {
            reply = reply.with("class", class).with_model(found.model.clone());
        }
        (reply, format!("row {row}, label {label}: {} ({seconds:.3} s)\n", self.outcome(found)))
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
        let label = label.map(|label| format!(", label {label}")).unwrap_or_default();
        (reply, format!("row {row}{label}: undecided ({seconds:.3} s)\n"))
    }

    fn summary(&mut self) -> String {
        let (mut text, total) = (String::new(), self.safe_radii.len());
        let norm = in_norm(self.norm);
        if self.asks_radius {
            self.safe_radii.sort_by(f64::total_cmp);
            let (least, median) = (self.safe_radii[0], self.safe_radii[(total - 1) / 2]);
            text += &format!("certified radius{norm}: least {least}, median {median}\n");
        }
        if let Some(epsilon) = self.epsilon {
            let count = |status| self.statuses.iter().filter(|&&found| found == status).count();
            let counts = STATUSES.map(|status| format!("{} {}", count(status), status.name())).join(", ");
            let robust = count(Status::Robust);
            let percent = 100.0 * robust as f64 / total as f64;
            text += &format!(
                "{counts}\ncertified accuracy at ε = {epsilon}{norm}: {percent:.2}% ({robust} of {total})\n"
            );
        }
        text
    }
}
