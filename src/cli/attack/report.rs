//! What `attack` prints for each image, and for all of them.

use serde_json::Value as Json;

use crate::analysis::attack::{Finding, Search, Status, Strategy};
use crate::cli::answer::Answer;
use crate::formula::Value;
use crate::solver::Outcome;

const STATUSES: [Status; 5] =
    [Status::Attacked, Status::Proved, Status::NoneFound, Status::OutOfTime, Status::Unclear];

fn name(status: Status) -> &'static str {
    match status {
        Status::Attacked => "attacked",
        Status::Proved => "chosen pixels safe",
        Status::NoneFound => "none found",
        Status::OutOfTime => "out of time",
        Status::Unclear => "class unclear",
    }
}

pub fn answer(row: usize, finding: &Finding, read_seconds: f64) -> Answer {
    // A proof covers only the chosen pixels, so no image is `unsat`.
    let outcome = match finding.status {
        Status::Attacked => Outcome::Sat(Default::default()),
        Status::OutOfTime => Outcome::Timeout,
        Status::Proved | Status::NoneFound | Status::Unclear => Outcome::Unknown,
    };
    let mut answer = Answer::new(&outcome, read_seconds, finding.seconds, &finding.statistics)
        .with("row", row)
        .with("status", name(finding.status))
        .with("label", finding.original.class)
        .with("outputs", &finding.original.outputs[..]);
    let changes = finding.attack.iter().flat_map(|attack| &attack.changes);
    answer.model =
        changes.clone().map(|(input, value)| (format!("X_{input}"), Value::Exact(value.clone()))).collect();
    answer = answer.with("pixels", changes.map(|(input, _)| *input).collect::<Json>());
    if let Some(attack) = &finding.attack {
        answer = answer.with("k", attack.count).with("class", attack.response.class);
        answer = answer.with("attack_outputs", &attack.response.outputs[..]);
    }
    if let Some(safe) = &finding.safe {
        answer = answer.with("safe_pixels", &safe[..]);
    }
    if let Some(values) = &finding.shap {
        answer = answer.with("shap", &values[..]);
    }
    answer
}

pub fn line(row: usize, finding: &Finding, is_interrupted: bool) -> String {
    let label = finding.original.class.map(|label| format!(", class {label}")).unwrap_or_default();
    let mut parts = vec![name(finding.status).to_owned()];
    if let Some((attack, class)) =
        finding.attack.as_ref().and_then(|attack| Some((attack, attack.response.class?)))
    {
        let changes =
            attack.changes.iter().map(|(input, value)| format!("X_{input} = {}", value.nearest() as f32));
        parts[0] = format!("becomes {class} with {}", changes.collect::<Vec<_>>().join(", "));
    }
    if let Some(safe) = &finding.safe {
        parts.push(format!("proved that no attack changes only {safe:?}"));
    }
    parts.extend(is_interrupted.then(|| "interrupted".into()));
    format!("row {row}{label}: {} ({:.3} s)\n", parts.join("; "), finding.seconds)
}

/// What the closing lines need of the findings.
#[derive(Default)]
pub struct Tally {
    statuses: Vec<Status>,
    /// For each attack, the count at which it was found and the inputs that it changes.
    counts: Vec<usize>,
    sizes: Vec<usize>,
    attack_seconds: f64,
    /// The largest count that is safe, for each image with a proof.
    proofs: Vec<usize>,
}

impl Tally {
    pub fn add(&mut self, finding: &Finding) {
        self.statuses.push(finding.status);
        // An image may have fewer inputs that can move than the last count.
        let reach =
            |safe: &Vec<usize>| if finding.status == Status::Proved { usize::MAX } else { safe.len() };
        self.proofs.extend(finding.safe.as_ref().map(reach));
        if let Some(attack) = &finding.attack {
            self.counts.push(attack.count);
            self.sizes.push(attack.changes.len());
            self.attack_seconds += finding.seconds;
        }
    }

    pub fn summary(mut self, strategy: &Strategy) -> String {
        let (mut text, images) = (String::from("\n"), self.statuses.len());
        for &count in &strategy.counts {
            let attacked = self.counts.iter().filter(|&&found| found <= count).count();
            let percent = 100.0 * attacked as f64 / images as f64;
            text += &format!("k = {count}: {percent:.2}% attacked ({attacked} of {images})");
            if strategy.search == Search::Solve {
                let proved = self.proofs.iter().filter(|&&safe| safe >= count).count();
                text += &format!(", chosen pixels proved safe in {proved}");
            }
            text += "\n";
        }
        let tallies =
            STATUSES.map(|status| (self.statuses.iter().filter(|&&found| found == status).count(), status));
        let tallies = tallies.iter().filter(|(count, _)| *count > 0);
        text += &tallies
            .map(|&(count, status)| format!("{count} {}", name(status)))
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
