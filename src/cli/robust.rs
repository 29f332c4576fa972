//! `icpsolve robust`: proves or refutes a classifier's robustness, image by image.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use serde_json::json;

use super::Failure;

use super::images::{Album, ImageOptions, epsilon, for_each_row, read_rows, rows, share_threads};
use super::options::Options;
use super::output::{self, Answer};
use crate::analysis::certificate::Certificate;
use crate::analysis::robust::{Bracket, Classifier, Examiner, Finding, Question, Status};
use crate::interval::Number;
use crate::network::Network;
use crate::network::images::Images;
use crate::solver::{self, Outcome};

/// A search for the radius always meets queries that are too hard, so it needs some limit.
const RADIUS_LIMIT: Duration = Duration::from_secs(10);

const STATUSES: [(Status, &str); 4] = [
    (Status::Robust, "robust"),
    (Status::Broken, "broken"),
    (Status::Misclassified, "misclassified"),
    (Status::Undecided, "undecided"),
];

#[derive(clap::Args)]
#[command(mut_arg("timeout", |arg| arg.help("Give up on an image after this long [default: never, but 10 with --radius]")))]
pub struct Args {
    /// A CSV file (a label, then the pixels), an IDX file or a PNG
    images: PathBuf,
    /// The classifier, with an output for each class
    #[arg(long, value_name = "NET.onnx")]
    network: PathBuf,
    /// How far each pixel may move, in the network's input units, as in 0.01 or 2/255
    #[arg(long, value_name = "E", value_parser = epsilon, required_unless_present = "radius", allow_negative_numbers = true)]
    epsilon: Option<Number>,
    /// Bracket the largest safe ε between a proof and a counterexample
    #[arg(long)]
    radius: bool,
    /// Only this image or these, counted from 0
    #[arg(long, value_name = "N[-M]", value_parser = rows)]
    row: Option<RangeInclusive<usize>>,
    /// Save each counterexample here, beside its original and their difference
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write a certificate for each image here, for `icpsolve check`
    #[arg(long, value_name = "DIR")]
    proof: Option<PathBuf>,
    #[command(flatten)]
    reading: ImageOptions,
    #[command(flatten)]
    options: Options,
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    let (network, images, rows) = read(&args.network, &args.images, &args.reading, args.row.clone())?;
    let classifier = Classifier::new(&{ network }, images.range.clone());
    let album = args.out.as_deref().map(|folder| Album::open(folder, &images)).transpose()?;
    if let Some(folder) = &args.proof {
        std::fs::create_dir_all(folder).map_err(|error| format!("{}: {error}", folder.display()))?;
    }
    let question = match (args.epsilon.clone(), args.options.timeout) {
        (Some(epsilon), limit) if !args.radius => Question::Robust { epsilon, limit },
        (epsilon, limit) => Question::Radius { epsilon, limit: limit.unwrap_or(RADIUS_LIMIT) },
    };
    let (workers, options) = share_threads(&args.options, &rows);
    let options = solver::Options { certify: args.proof.is_some(), ..options };
    let worker = || {
        let mut examiner = Examiner::new(&classifier, &options);
        let (images, question, folder) = (&images, &question, &args.proof);
        move |row: usize| {
            let path = folder.as_ref().map(|folder| certificate_path(folder, row));
            examiner.certificate = Certificate::create(path.as_deref())?;
            let finding = examiner.examine(&images.pixels(row), images.label(row), question);
            std::mem::take(&mut examiner.certificate).finish().map(|()| finding)
        }
    };

    // The first answer carries the time for reading, so that the answers' times add up.
    let (mut read_seconds, mut tally) = (output::elapsed(), Tally::default());
    for_each_row(&rows, workers, worker, |row, finding| {
        let finding = finding?;
        let status = args.epsilon.as_ref().map(|epsilon| finding.status(epsilon));
        let example = finding.example.as_ref().filter(|_| !finding.is_misclassified());
        if let Some((album, example)) = album.as_ref().zip(example) {
            let inputs: Vec<f64> = example.inputs.iter().map(|input| input.enclosure().centre()).collect();
            album.save_counterexample(row, finding.label, &inputs)?;
        }
        tally.add(&finding, status);
        let answer = args.answer(row, &finding, status, std::mem::take(&mut read_seconds));
        answer.print(&args.options, || args.line(row, &finding, status))
    })?;
    if !args.options.json {
        output::print(tally.summary(&args, &images))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// A classifier, the images for it, and the chosen rows.
pub fn read(
    network: &Path,
    images: &Path,
    reading: &ImageOptions,
    rows: Option<RangeInclusive<usize>>,
) -> Result<(Network, Images, Vec<usize>), Failure> {
    let (model, file, network) = (network.display(), images.display(), Network::read(network)?);
    let classes = network.output_size();
    let ([input], [_], 2..) = (network.inputs(), network.outputs(), classes) else {
        let needed = "one input tensor, and one output tensor with a score for each of two or more classes";
        return Err(format!("{model}: a classifier has {needed}").into());
    };
    let (images, rows) = read_rows(images, reading, &input.shape, rows)?;
    for &row in &rows {
        if let Some(label) = images.label(row).filter(|&label| label >= classes) {
            let known = format!("the network's classes are 0 to {}", classes - 1);
            return Err(format!("{file}: row {row} has the label {label}, but {known}").into());
        }
    }
    Ok((network, images, rows))
}

pub fn certificate_path(folder: &Path, row: usize) -> PathBuf {
    folder.join(format!("row_{row}.proof"))
}

impl Args {
    fn answer(&self, row: usize, finding: &Finding, status: Option<Status>, read_seconds: f64) -> Answer {
        let example =
            finding.example.as_ref().filter(|_| !matches!(status, Some(Status::Robust | Status::Undecided)));
        let outcome = match (status, example) {
            (_, Some(_)) => &Outcome::Sat(Default::default()),
            (Some(Status::Robust), _) => &Outcome::Unsat,
            (Some(_), _) => &finding.doubt,
            (None, _) => &Outcome::Unknown,
        };
        let mut answer = Answer::new(outcome, read_seconds, finding.seconds, &finding.statistics);
        answer = answer.with("row", row).with("label", finding.label);
        if let Some(status) = status {
            answer = answer.with("status", name(status));
        }
        if self.radius {
            let Bracket { proved, broken } = &finding.bracket;
            answer =
                answer.with("radius", json!([proved, broken].map(|end| end.as_ref().map(Number::nearest))));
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

    fn line(&self, row: usize, finding: &Finding, status: Option<Status>) -> String {
        let class =
            finding.example.as_ref().map(|example| format!(" as {}", example.class)).unwrap_or_default();
        let mut parts = Vec::new();
        if finding.is_misclassified() {
            parts.push(format!("misclassified{class}"));
        } else if self.radius {
            let Bracket { proved, broken } = &finding.bracket;
            parts.extend(status.map(|status| name(status).into()));
            parts.extend(proved.iter().map(|radius| format!("safe up to {}", radius.nearest())));
            parts.push(broken.as_ref().map_or("no counterexample found".into(), |radius| {
                format!("counterexample at {}{class}", radius.nearest())
            }));
        } else {
            parts.extend(status.map(|status| format!("{}{class}", name(status))));
        }
        format!("row {row}, label {}: {} ({:.3} s)\n", finding.label, parts.join(", "), finding.seconds)
    }
}

fn name(status: Status) -> &'static str {
    STATUSES.iter().find(|(known, _)| *known == status).map_or("", |(_, name)| name)
}

/// What the closing lines need of the findings.
#[derive(Default)]
struct Tally {
    images: usize,
    statuses: Vec<Status>,
    /// Zero for an image without a proof.
    proved_radii: Vec<f64>,
}

impl Tally {
    fn add(&mut self, finding: &Finding, status: Option<Status>) {
        self.images += 1;
        self.statuses.extend(status);
        self.proved_radii.push(finding.bracket.proved.as_ref().map_or(0.0, Number::nearest));
    }

    fn summary(mut self, args: &Args, images: &Images) -> String {
        let mut text = match &images.range {
            Some((low, high)) => format!("\npixels stay within [{}, {}]\n", low.nearest(), high.nearest()),
            None => "\npixels have no range, so the boxes are not clipped\n".into(),
        };
        if images.label(0).is_none() {
            text += "the labels are the network's own answers\n";
        }
        if args.radius {
            self.proved_radii.sort_by(f64::total_cmp);
            let (least, median) = (self.proved_radii[0], self.proved_radii[(self.images - 1) / 2]);
            text += &format!("certified radius: least {least}, median {median}\n");
        }
        if let Some(epsilon) = &args.epsilon {
            let count = |status| self.statuses.iter().filter(|&&found| found == status).count();
            let counts = STATUSES.map(|(status, name)| format!("{} {name}", count(status))).join(", ");
            let (robust, total, epsilon) = (count(Status::Robust), self.images, epsilon.nearest());
            let percent = 100.0 * robust as f64 / total as f64;
            text += &format!(
                "{counts}\ncertified accuracy at ε = {epsilon}: {percent:.2}% ({robust} of {total})\n"
            );
        }
        text
    }
}
