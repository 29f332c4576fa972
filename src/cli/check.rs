//! `icpsolve check`: holds a certificate against the input that it is about.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::ExitCode;

use icpsolve::checker::{self, Confirmation};
use icpsolve::{Arithmetic, Dialect, Input, Norm, Observer, Settings, Value, Verdict};
use serde_json::{Map, Value as Json, json};

use super::arithmetic::ArithmeticOptions;
use super::dossier::{self, Report};
use super::images::{ImageOptions, epsilon, radii, reading_fields, rows, with_tolerance};
use super::objective::Bounds;
use super::options::one_of;
use super::property::Networks;
use super::watchdog::{self, Watchdog, json_or};
use super::{Failure, clock, output};

#[derive(clap::Args)]
#[command(mut_arg("files", |arg| arg.required(false)))]
pub struct Args {
    /// What `--proof` wrote: a file, which may be gzipped, or for `robust` a folder
    proof: PathBuf,
    /// The .hys, .smt2 or VNN-LIB file, or the images
    file: PathBuf,
    #[command(flatten)]
    networks: Networks,
    /// Print one JSON object for each answer, and nothing else
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    report: Report,
    /// Read a .hys file as `isat3 -I` does
    #[arg(short = 'I')]
    imitate: bool,
    /// The first depth that model checking has to cover
    #[arg(long, value_name = "N", default_value_t = 0)]
    start_depth: u32,
    /// The last depth that it has to cover [default: as far as the certificate goes]
    #[arg(long, value_name = "N")]
    max_depth: Option<u32>,
    /// Confirm only this part of a remainder
    #[arg(long, value_name = "FILE")]
    part: Option<PathBuf>,
    /// The radius that each image's answer has to settle [default: report the certified radii]
    #[arg(long, value_name = "E", value_parser = radii, allow_negative_numbers = true)]
    epsilon: Option<String>,
    /// For regression: how far each output may move
    #[arg(long, value_name = "D", value_parser = epsilon, allow_negative_numbers = true)]
    tolerance: Option<String>,
    /// The norm of that radius
    #[arg(long, default_value = "inf", value_parser = one_of(Norm::NAMES))]
    norm: Norm,
    /// Only this image or these, counted from 0
    #[arg(long, value_name = "N[-M]", value_parser = rows)]
    row: Option<RangeInclusive<usize>>,
    #[command(flatten)]
    arithmetic: ArithmeticOptions,
    #[command(flatten)]
    reading: ImageOptions,
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    let last_words = json_or(args.json, |_, _| "unknown\n".into());
    let _watchdog = Watchdog::over_task(|| last_words(Verdict::Unknown, Bounds::default()));
    let mut settings = Settings::default();
    settings.dialect = if args.imitate { Dialect::Isat } else { Dialect::Ordinary };
    (settings.start_depth, settings.norm) = (args.start_depth as usize, args.norm);
    args.arithmetic.apply_to(&mut settings);
    settings.part = args.part.clone();
    (settings.observer, settings.leak_memory) = (Observer::new(watchdog::observe), true);

    let mut is_complete = true;
    let mut print = |found: Confirmation, reading: Map<String, Json>| {
        is_complete &= found.uncertified.is_none();
        let line = if args.json { json_object(&found, reading).to_string() } else { found.to_string() };
        output::print(line + "\n")
    };
    let (Args { proof, file, .. }, models) = (&args, args.networks.models());
    let draft = args.report.start(args.networks.paths().chain([file]), &mut Some(proof.clone()))?;
    if proof.is_dir() {
        let batch = with_tolerance(args.reading.images(file, args.row.clone())?, &args.tolerance)?
            .read(&args.networks.only()?)?;
        if !args.json {
            output::remark(&batch);
        }
        let mut fields = reading_fields(&batch);
        fields.insert("norm".into(), args.norm.name().into());
        let each = |found| print(found, fields.clone());
        checker::images(proof, &batch, args.epsilon.as_deref(), &settings, each)?;
        dossier::finish(draft, &settings, |dossier, proof, settings| {
            dossier.add_images(proof, &batch, args.epsilon.as_deref(), settings)
        })?;
    } else if args.epsilon.is_some()
        || args.tolerance.is_some()
        || args.row.is_some()
        || args.norm != Norm::Infinity
    {
        let proof = proof.display();
        return Err(format!("{proof}: for images, give the folder that `robust --proof` filled").into());
    } else if models.is_empty() {
        let max_depth = args.max_depth.map(|depth| depth as usize);
        checker::formula(proof, Input::File(file), max_depth, &settings, |found| print(found, Map::new()))?;
        dossier::finish(draft, &settings, |dossier, proof, settings| {
            dossier.add_formula(proof, file, max_depth, settings)
        })?;
    } else {
        print(checker::property(proof, file, &models, &settings)?, Map::new())?;
        dossier::finish(draft, &settings, |dossier, proof, settings| {
            dossier.add_property(proof, file, &models, settings)
        })?;
    }
    Ok(if is_complete { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// `reading` has the fields that say how images were read.
fn json_object(found: &Confirmation, reading: Map<String, Json>) -> Json {
    let mut object = json!({"verdict": found.verdict.name(), "seconds": clock::elapsed()});
    if let Some(reason) = &found.uncertified {
        object["uncertified"] = json!(reason);
    }
    if found.arithmetic == Arithmetic::Float {
        object["arithmetic"] = found.arithmetic.name().into();
    }
    if found.vacuous {
        object["vacuous"] = true.into();
    }
    if let Some(depths) = &found.depths {
        object["depth"] = json!(depths.end());
        if found.verdict == Verdict::Unsat {
            object["safe"] = found.safe.into();
        }
    }
    if let Some((row, label)) = found.image {
        let radii = [&found.safe_radius, &found.broken_radius].map(|end| end.as_ref().and_then(Value::point));
        (object["row"], object["label"], object["radius"]) = (row.into(), label.into(), json!(radii));
    }
    reading.into_iter().for_each(|(name, value)| object[name] = value);
    object
}
