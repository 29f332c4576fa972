//! `icpsolve robust`: proves or refutes a classifier's robustness, image by image.

mod report;

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::ExitCode;

use icpsolve::{Network, Norm, Robustness, Value};

use super::Failure;
use super::images::{ImageOptions, epsilon, rows, run_batch};
use super::options::{Options, one_of};
use super::watchdog::Watchdog;
use report::Report;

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
    epsilon: Option<String>,
    /// What ε limits: the largest change of a pixel (inf), the Euclidean distance (2), or the sum of the changes (1)
    #[arg(long, default_value = "inf", value_parser = one_of(Norm::NAMES))]
    norm: Norm,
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
    let Args { images, network, epsilon, norm, radius, row, out, proof, reading, options } = args;
    let watchdog = Watchdog::over_reading(&options);
    let batch = reading.images(&images, row)?.read(&Network::read(network)?)?;
    drop(watchdog);
    let nearest_epsilon = epsilon.as_ref().and_then(|text| text.parse::<Value>().ok()?.point());
    let limit = options.timeout.or(radius.then_some(Robustness::RADIUS_TIMEOUT));
    run_batch(
        &batch,
        &options,
        limit,
        Report::new(&batch, nearest_epsilon, norm, radius),
        |mut settings, printer| {
            (settings.proof, settings.norm) = (proof, norm);
            batch.robust(epsilon.as_deref(), radius, &settings, |found| {
                printer.add(found.row, &found, || {
                    let saved = out.iter().try_for_each(|folder| batch.save_counterexample(&found, folder));
                    found.proof_error.clone().map_or(saved, Err)
                })
            })
        },
    )?;
    Ok(ExitCode::SUCCESS)
}
