//! `icpsolve robust`: proves or refutes a classifier's robustness, image by image.

mod report;

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::ExitCode;

use super::images::{
    Album, ImageOptions, certificate_path, for_each_row, read_with_classifier, rows, watch_reading,
};
use super::options::Options;
use super::{Failure, clock, output};
use crate::analysis::batch::{epsilon, share_threads};
use crate::analysis::certificate::Certificate;
use crate::analysis::robust::{Classifier, Examiner, Question};
use crate::numbers::Number;
use crate::solver;
use report::Tally;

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
    let (network, images, rows) =
        read_with_classifier(&args.network, &args.images, &args.reading, args.row.clone())?;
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
        let example = finding.example.as_ref().filter(|_| !finding.is_misclassified());
        if let Some((album, example)) = album.as_ref().zip(example) {
            let inputs: Vec<f64> = example.inputs.iter().map(|input| input.enclosure().centre()).collect();
            album.save_counterexample(row, finding.label, &inputs)?;
        }
        tally.add(&finding, &question);
        let answer = report::answer(row, &finding, &question, std::mem::take(&mut read_seconds));
        answer.print(&args.options, || report::line(row, &finding, &question))
    })?;
    if !args.options.json {
        output::print(tally.summary(&question, &images))?;
    }
    Ok(ExitCode::SUCCESS)
}
