//! What `attack` prints for each image, and for all of them.

use std::collections::BTreeSet;

use icpsolve::attack::{Finding, Options, Search, Status};
use icpsolve::{Value, Verdict};
use serde_json::Value as Json;

use crate::cli::images::RowReport;
use crate::cli::reply::Reply;

const STATUSES: [Status; 5] =
    [Status::Attacked, Status::Proved, Status::NoneFound, Status::OutOfTime, Status::Unclear];

/// What the closing lines need of the findings.
#[derive(Default)]
pub struct Report {
    /// The values of k.
    counts: BTreeSet<usize>,
    can_prove: bool,
    statuses: Vec<Status>,
    /// For each attack, the k at which it was found and the number of inputs that it changes.
    found_at: Vec<usize>,
    sizes: Vec<usize>,
    attack_seconds: f64,
    /// The largest k that is safe, for each image with a proof.
    proofs: Vec<usize>,
}

impl Report {
    pub fn new(method: &Options) -> Self {
        let counts = method.pixels.iter().copied().collect();
        Self { counts, can_prove: method.search == Search::Solve, ..Self::default() }
    }
}

impl RowReport for Report {
    type Finding = Finding;

    fn add(&mut self, finding: &Finding) -> (Reply, String) {
        self.statuses.push(finding.status);
        // An image may have fewer inputs that can move than the last k.
        let reach =
            |safe: &Vec<usize>| if finding.status == Status::Proved { usize::MAX } else { safe.len() };
        self.proofs.extend(finding.safe_pixels.as_ref().map(reach));
        if let Some(example) = &finding.example {
            self.found_at.push(example.k);
            self.sizes.push(example.changes.len());
            self.attack_seconds += finding.statistics.solve_seconds;
        }
        let reply = reply(finding);
        let line = line(finding.row, finding.label, outcome(finding), &reply);
        (reply, line)
    }

    fn add_unfinished(&mut self, row: usize, reply: Reply) -> (Reply, String) {
        let status = if reply.verdict == Verdict::Timeout { Status::OutOfTime } else { Status::NoneFound };
        self.statuses.push(status);
        let reply = reply.with("status", status.name()).with("label", Json::Null);
        let reply = reply.with("outputs", doubles(&[])).with("pixels", Json::Array(Vec::new()));
        let line = line(row, None, status.name().into(), &reply);
        (reply, line)
    }

    fn summary(&mut self) -> String {
        let (mut text, images) = (String::new(), self.statuses.len());
        for &count in &self.counts {
            let attacked = self.found_at.iter().filter(|&&found| found <= count).count();
            let percent = 100.0 * attacked as f64 / images as f64;
            text += &format!("k = {count}: {percent:.2}% attacked ({attacked} of {images})");
            if self.can_prove {
                let proved = self.proofs.iter().filter(|&&safe| safe >= count).count();
                text += &format!(", chosen pixels proved safe in {proved}");
            }
            text += "\n";
        }
        let tallies =
            STATUSES.map(|status| (self.statuses.iter().filter(|&&found| found == status).count(), status));
        let tallies = tallies.iter().filter(|(count, _)| *count > 0);
        text += &tallies
            .map(|(count, status)| format!("{count} {}", status.name()))
            .collect::<Vec<_>>()
            .join(", ");
        self.sizes.sort_unstable();
        if let Some(most) = self.sizes.last() {
            let attacks = self.sizes.len();
            let median = (self.sizes[(attacks - 1) / 2] + self.sizes[attacks / 2]) as f64 / 2.0;
            let milliseconds = 1e3 * self.attack_seconds / attacks as f64;
            text += &format!(
                "\npixels changed: median {median}, most {most}; mean time of an attack: {milliseconds:.2} ms"
            );
        }
        text + "\n"
    }
}

fn reply(finding: &Finding) -> Reply {
    let changes = finding.example.iter().flat_map(|example| &example.changes);
    let mut reply = Reply::new(finding.verdict(), &finding.statistics)
        .with("row", finding.row)
        .with("status", finding.status.name())
        .with("label", finding.label)
        .with("outputs", doubles(&finding.outputs))
        .with("pixels", changes.clone().map(|(input, _)| *input).collect::<Json>())
        .with_model(changes.map(|(input, value)| (format!("X_{input}"), value.clone())).collect());
    if let Some(example) = &finding.example {
        reply = reply.with("k", example.k).with("class", example.class);
        reply = reply.with("attack_outputs", doubles(&example.outputs));
    }
    if let Some(safe) = &finding.safe_pixels {
        reply = reply.with("safe_pixels", &safe[..]);
    }
    if let Some(values) = &finding.shap {
        reply = reply.with("shap", &values[..]);
    }
    reply
}

/// A value that is only loosely enclosed is `null`.
fn doubles(values: &[Value]) -> Json {
    values.iter().map(Value::point).collect()
}

fn outcome(finding: &Finding) -> String {
    let mut text = finding.status.name().to_owned();
    if let Some(example) = &finding.example {
        let change = |(input, value): &(usize, Value)| match value.point() {
            Some(double) => format!("X_{input} = {}", double as f32),
            None => format!("X_{input} = {value}"),
        };
        let changes: Vec<String> = example.changes.iter().map(change).collect();
        text = format!("becomes {} with {}", example.class, changes.join(", "));
    }
    if let Some(safe) = &finding.safe_pixels {
        text += &format!("; proved that no attack changes only {safe:?}");
    }
    text
}

fn line(row: usize, label: Option<usize>, outcome: String, reply: &Reply) -> String {
    let label = label.map(|label| format!(", class {label}")).unwrap_or_default();
    let interruption = if reply.is_interrupted { "; interrupted" } else { "" };
    format!("row {row}{label}: {outcome}{interruption} ({:.3} s)\n", reply.statistics.solve_seconds)
}
