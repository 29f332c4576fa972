//! `icpsolve robust`: proves or refutes a classifier's robustness, image by image.

mod report;

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use icpsolve::{Network, Norm, Robustness};

use super::images::{ImageOptions, epsilon, radii, rows, run_batch, with_tolerance};
use super::options::{Options, one_of};
use super::watchdog::Watchdog;
use super::{Failure, dossier};
use report::Report;

#[derive(clap::Args)]
#[command(mut_arg("timeout", |arg| arg.help("Give up on an image after this long [default: never, but 10 with --radius]")))]
pub struct Args {
    /// A CSV file (a label and the pixels or features), an IDX file or a PNG
    images: PathBuf,
    /// The classifier, or with --tolerance any network
    #[arg(long, value_name = "NET.onnx")]
    network: PathBuf,
    /// How far each pixel may move, in the network's input units, as in 0.01 or 2/255. With a radius
    /// for some columns, as in age=2,bmi=0.5, the others are fixed
    #[arg(long, value_name = "E|NAME=E,...", value_parser = radii, required_unless_present = "radius", allow_negative_numbers = true)]
    epsilon: Option<String>,
    /// What ε limits: the largest change of a pixel (inf), the Euclidean distance (2), or the sum of the changes (1)
    #[arg(long, default_value = "inf", value_parser = one_of(Norm::NAMES))]
    norm: Norm,
    /// For regression: each output has to stay within D of its value at the row
    #[arg(long, value_name = "D", value_parser = epsilon, allow_negative_numbers = true)]
    tolerance: Option<String>,
    /// Bracket the largest safe ε between a proof and a counterexample
    #[arg(long)]
    radius: bool,
    /// Only this image or these, counted from 0
    #[arg(long, value_name = "N[-M]", value_parser = rows)]
    row: Option<RangeInclusive<usize>>,
    /// Save each counterexample here with what it changes, and summary.csv
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write a certificate for each image here, for `icpsolve check`
    #[arg(long, value_name = "DIR")]
    proof: Option<PathBuf>,
    #[command(flatten)]
    report: dossier::Report,
    #[command(flatten)]
    arithmetic: super::arithmetic::ArithmeticOptions,
    #[command(flatten)]
    reading: ImageOptions,
    #[command(flatten)]
    options: Options,
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    let Args {
        images,
        network,
        epsilon,
        norm,
        tolerance,
        radius,
        row,
        out,
        mut proof,
        report,
        arithmetic,
        reading,
        options,
    } = args;
    let watchdog = Watchdog::over_reading(&options);
    let batch = with_tolerance(reading.images(&images, row)?, &tolerance)?.read(&Network::read(&network)?)?;
    drop(watchdog);
    let draft = report.start([&images, &network], &mut proof)?;
    let limit = options.timeout.unwrap_or(if radius { Robustness::RADIUS_TIMEOUT } else { Duration::MAX });
    let limit = draft.is_none().then_some(limit);
    let words = Report::new(&batch, epsilon.clone(), norm, radius, out.clone());
    run_batch(&batch, &options, limit, words, |mut settings, printer| {
        (settings.proof, settings.norm) = (proof, norm);
        arithmetic.apply_to(&mut settings);
        batch.robust(epsilon.as_deref(), radius, &settings, |found| {
            printer.add(found.row, &found, || {
                let saved = out.iter().try_for_each(|folder| batch.save_counterexample(&found, folder));
                found.proof_error.clone().map_or(saved, Err)
            })
        })
    })?;
    let mut settings = options.settings();
    settings.norm = norm;
    arithmetic.apply_to(&mut settings);
    dossier::finish(draft, &settings, |dossier, proof, settings| {
        dossier.add_images(proof, &batch, epsilon.as_deref(), settings)
    })?;
    Ok(ExitCode::SUCCESS)
}
