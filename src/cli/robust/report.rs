//! What `robust` prints for each image, and for all of them.

use serde_json::json;

use crate::analysis::robust::{Bracket, Finding, Question, Status};
use crate::cli::answer::Answer;
use crate::network::images::Images;
use crate::numbers::Number;
use crate::solver::Outcome;

const STATUSES: [Status; 4] = [Status::Robust, Status::Broken, Status::Misclassified, Status::Undecided];

pub fn answer(row: usize, finding: &Finding, question: &Question, read_seconds: f64) -> Answer {
    let status = question.status(finding);
    let example = finding.counterexample(status);
    let outcome = match (status, example) {
        (_, Some(_)) => &Outcome::Sat(Default::default()),
        (Some(Status::Robust), _) => &Outcome::Unsat,
        (Some(_), _) => &finding.doubt,
        (None, _) => &Outcome::Unknown,
    };
    let mut answer = Answer::new(outcome, read_seconds, finding.seconds, &finding.statistics);
    answer = answer.with("row", row).with("label", finding.label);
    if let Some(status) = status {
        answer = answer.with("status", status.name());
    }
    if question.asks_radius() {
        let Bracket { proved, broken } = &finding.bracket;
        answer = answer.with("radius", json!([proved, broken].map(|end| end.as_ref().map(Number::nearest))));
    }
    if let Some(example) = example {
        for (letter, values) in [("X", &example.inputs), ("Y", &example.scores)] {
            let named =
                values.iter().enumerate().map(|(at, value)| (format!("{letter}_{at}"), value.clone()));
            answer.model.extend(named);
        }
        answer = answer.with("class", example.class);
    }
    answer
}

pub fn line(row: usize, finding: &Finding, question: &Question) -> String {
    let status = question.status(finding);
    let class = finding.example.as_ref().map(|example| format!(" as {}", example.class)).unwrap_or_default();
    let mut parts = Vec::new();
    if finding.is_misclassified() {
        parts.push(format!("misclassified{class}"));
    } else if question.asks_radius() {
        let Bracket { proved, broken } = &finding.bracket;
        parts.extend(status.map(|status| status.name().into()));
        parts.extend(proved.iter().map(|radius| format!("safe up to {}", radius.nearest())));
        parts.push(broken.as_ref().map_or("no counterexample found".into(), |radius| {
            format!("counterexample at {}{class}", radius.nearest())
        }));
    } else {
        parts.extend(status.map(|status| format!("{}{class}", status.name())));
    }
    format!("row {row}, label {}: {} ({:.3} s)\n", finding.label, parts.join(", "), finding.seconds)
}

/// What the closing lines need of the findings.
#[derive(Default)]
pub struct Tally {
    images: usize,
    statuses: Vec<Status>,
    /// Zero for an image without a proof.
    proved_radii: Vec<f64>,
}

impl Tally {
    pub fn add(&mut self, finding: &Finding, question: &Question) {
        self.images += 1;
        self.statuses.extend(question.status(finding));
        self.proved_radii.push(finding.bracket.proved.as_ref().map_or(0.0, Number::nearest));
    }

    pub fn summary(mut self, question: &Question, images: &Images) -> String {
        let mut text = match &images.range {
            Some((low, high)) => format!("\npixels stay within [{}, {}]\n", low.nearest(), high.nearest()),
            None => "\npixels have no range, so the boxes are not clipped\n".into(),
        };
        if images.label(0).is_none() {
            text += "the labels are the network's own answers\n";
        }
        if question.asks_radius() {
            self.proved_radii.sort_by(f64::total_cmp);
            let (least, median) = (self.proved_radii[0], self.proved_radii[(self.images - 1) / 2]);
            text += &format!("certified radius: least {least}, median {median}\n");
        }
        if let Some(epsilon) = question.epsilon() {
            let count = |status| self.statuses.iter().filter(|&&found| found == status).count();
            let counts = STATUSES.map(|status| format!("{} {}", count(status), status.name())).join(", ");
            let (robust, total, epsilon) = (count(Status::Robust), self.images, epsilon.nearest());
            let percent = 100.0 * robust as f64 / total as f64;
            text += &format!(
                "{counts}\ncertified accuracy at ε = {epsilon}: {percent:.2}% ({robust} of {total})\n"
            );
        }
        text
    }
}
