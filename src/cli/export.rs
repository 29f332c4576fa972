//! `icpsolve export`: writes a network and a property as one `.hys` formula.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::images::{ImageOptions, read_rows};
use super::optimise::Goal;
use super::options::{ENCODINGS, one_of};
use super::property::Networks;
use super::watchdog::Watchdog;
use super::{Failure, abandon, output};
use crate::analysis::batch;
use crate::analysis::property::Property;
use crate::formula::Encoding;
use crate::input;
use crate::network::properties::{self, Scenario};
use crate::numbers::Number;
use crate::syntax::hys;

const SCENARIOS: &[(&str, Scenario)] = &[
    ("a", Scenario::A),
    ("b", Scenario::B),
    ("c", Scenario::C),
    ("d", Scenario::D),
    ("severe", Scenario::Severe),
];

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subject").required(true))]
#[command(mut_group("ImageOptions", |group| group.conflicts_with_all(NOT_IMAGE)))]
pub struct Args {
    /// A VNN-LIB 1.0 or 2.0 file
    #[arg(group = "subject")]
    property: Option<PathBuf>,
    #[command(flatten)]
    networks: Networks,
    /// The file to write; a `.gz` file is packed, and `-` is standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// How to state each sigmoid
    #[arg(long, default_value = "dedicated", value_parser = one_of(ENCODINGS))]
    encoding: Encoding,
    /// In place of a file: can the network fail to advise braking in this ETCS scenario?
    #[arg(long, group = "subject", value_name = "SCENARIO", value_parser = one_of(SCENARIOS))]
    etcs: Option<Scenario>,
    /// In place of a file: can a rival class win near an image of this CSV, IDX or PNG file?
    #[arg(long, group = "subject", value_name = "IMAGES", requires = "epsilon")]
    image: Option<PathBuf>,
    /// Which image, counted from 0
    #[arg(long, value_name = "N", default_value_t = 0, conflicts_with_all = NOT_IMAGE)]
    row: usize,
    /// How far each pixel may move, in the network's input units
    #[arg(long, value_parser = batch::epsilon, allow_negative_numbers = true, conflicts_with_all = NOT_IMAGE)]
    epsilon: Option<Number>,
    /// The one rival class [default: all]
    #[arg(long, value_name = "CLASS", conflicts_with_all = NOT_IMAGE)]
    rival: Option<usize>,
    #[command(flatten)]
    image_options: ImageOptions,
}

const NOT_IMAGE: [&str; 2] = ["property", "etcs"];

#[derive(Debug, thiserror::Error)]
enum Misfit {
    #[error("an ETCS network has 3 inputs and 2 outputs, but this one has {0} and {1}")]
    Etcs(usize, usize),
    #[error("a classifier has one input tensor and at least two outputs")]
    Classifier,
    #[error("there is no class {class}: the network has {count} outputs, counted from 0")]
    Class { class: usize, count: usize },
    #[error("class {0} is the image's label, so it is no rival")]
    OwnRival(usize),
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    let _watchdog = Watchdog::over_chore(String::new);
    let labels = args.image_options.reading().labels;
    let inputs = args.networks.paths().chain(&args.property).chain(&args.image).chain(&labels);
    output::check_destinations(Some(&args.output).filter(|&path| path != "-"), inputs)?;
    let (property, subject) =
        match (&args.property, args.etcs, args.image.as_ref().zip(args.epsilon.as_ref())) {
            (Some(path), ..) => (args.networks.property(path, &Goal::default())?, file_name(path)),
            (_, Some(scenario), _) => {
                (etcs(&args.networks, scenario)?, format!("ETCS scenario {scenario:?}"))
            }
            (.., Some((path, epsilon))) => robustness(&args, path, epsilon)?,
            _ => unreachable!("clap requires a subject"),
        };
    let networks: Vec<String> = args.networks.paths().map(|path| file_name(path)).collect();
    let header =
        format!("Network: {}\nProperty: {subject}\nA solution violates the property.", networks.join(", "));
    let Property { formula, constraints, named, .. } = &property;
    let write = |out: &mut dyn Write| {
        let mut out = BufWriter::new(out);
        hys::write(&mut out, formula, constraints, named, args.encoding, &header)?;
        out.flush()
    };
    save(&args.output, write)?;
    abandon(property);
    Ok(ExitCode::SUCCESS)
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn etcs(networks: &Networks, scenario: Scenario) -> Result<Property, Failure> {
    let (mut property, inputs, outputs) = Property::about(&networks.only()?);
    let (Ok(inputs), Ok(outputs)) = (inputs[..].try_into(), outputs[..].try_into()) else {
        return Err(Misfit::Etcs(inputs.len(), outputs.len()).into());
    };
    property.constraints = scenario.violation(&mut property.formula, inputs, outputs);
    Ok(property)
}

/// The property, and its description.
fn robustness(args: &Args, path: &Path, epsilon: &Number) -> Result<(Property, String), Failure> {
    let (network, row) = (args.networks.only()?, args.row);
    let ([port], count @ 2..) = (network.inputs(), network.output_size()) else {
        return Err(Misfit::Classifier.into());
    };
    let (images, _) = read_rows(path, &args.image_options, &port.shape, Some(row..=row))?;
    let (mut property, inputs, scores) = Property::about(&network);
    let (formula, pixels) = (&mut property.formula, images.pixels(row));
    let label =
        images.label(row).unwrap_or_else(|| properties::predicted_class(formula, &inputs, &scores, &pixels));
    if let Some(class) = [label].into_iter().chain(args.rival).find(|&class| class >= count) {
        return Err(Misfit::Class { class, count }.into());
    }
    let (rivals, who) = match args.rival {
        Some(rival) if rival == label => return Err(Misfit::OwnRival(label).into()),
        Some(rival) => (rival..rival + 1, format!("class {rival}")),
        None => (0..count, "every other class".into()),
    };
    let ends = properties::epsilon_box(&pixels, epsilon, images.range.as_ref());
    property.constraints = properties::in_box(formula, &inputs, &ends);
    property.constraints.push(properties::rival_wins(formula, &scores, label, rivals));
    Ok((property, format!("class {label} beats {who} within {epsilon} of row {row} of {}", file_name(path))))
}

fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    if path == Path::new("-") {
        return output::stream(write);
    }
    if !input::is_packed(path) {
        return output::save(path, write);
    }
    output::save(path, |file| {
        let mut packer = flate2::write::GzEncoder::new(file, flate2::Compression::fast());
        write(&mut packer).and_then(|()| packer.try_finish())
    })
}
