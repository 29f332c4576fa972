//! `icpsolve robust`: proves or refutes a classifier's robustness, image by image.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;

use super::answer::Answer;
use super::images::{Album, ImageOptions, for_each_row, read_rows, rows, watch_reading};
use super::options::Options;
use super::{Failure, clock, output};
use crate::analysis::batch::{check_labels, epsilon, image_shape, share_threads};
use crate::analysis::certificate::Certificate;
use crate::analysis::robust::{Bracket, Classifier, Examiner, Finding, Question, Status};
use crate::interval::Number;
use crate::network::Network;
use crate::network::images::Images;
use crate::solver::{self, Outcome};

const STATUSES: [Status; 4] = [Status::Robust, Status::Broken, Status::Misclassified, Status::Undecided];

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
    let watchdog = watch_reading(&args.options);
    let (network, images, rows) = read(&args.network, &args.images, &args.reading, args.row.clone())?;
    let classifier = Classifier::new(&{ network }, images.range.clone());
    let album = args.out.as_deref().map(|folder| Album::open(folder, &images)).transpose()?;
    if let Some(folder) = &args.proof {
        output::create_folder(folder)?;
    }
    let question = Question::new(args.epsilon.clone(), args.radius, args.options.timeout);
    let (workers, options) = share_threads(args.options.solver(), &rows);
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

    drop(watchdog);
    // The first answer carries the time for reading, so that the answers' times add up.
    let (mut read_seconds, mut tally) = (clock::elapsed(), Tally::default());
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
    let shape = image_shape(&network).map_err(|misfit| format!("{model}: {misfit}"))?;
    let (images, rows) = read_rows(images, reading, shape, rows)?;
    check_labels(&images, &rows, &network).map_err(|misfit| format!("{file}: {misfit}"))?;
    Ok((network, images, rows))
}

pub fn certificate_path(folder: &Path, row: usize) -> PathBuf {
    folder.join(format!("row_{row}.proof"))
}

impl Args {
    fn answer(&self, row: usize, finding: &Finding, status: Option<Status>, read_seconds: f64) -> Answer {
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
