//! `icpsolve export`: writes a network and a property as one `.hys` formula.

use std::path::PathBuf;
use std::process::ExitCode;

use icpsolve::{Encoding, Export, Scenario};

use super::images::{ImageOptions, radii};
use super::options::one_of;
use super::property::Networks;
use super::watchdog::Watchdog;
use super::{Failure, abandon, output};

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
    #[arg(long, default_value = "dedicated", value_parser = one_of(Encoding::NAMES))]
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
    #[arg(long, value_parser = radii, allow_negative_numbers = true, conflicts_with_all = NOT_IMAGE)]
    epsilon: Option<String>,
    /// The one rival class [default: all]
    #[arg(long, value_name = "CLASS", conflicts_with_all = NOT_IMAGE)]
    rival: Option<usize>,
    #[command(flatten)]
    image_options: ImageOptions,
}

const NOT_IMAGE: [&str; 2] = ["property", "etcs"];

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    let _watchdog = Watchdog::over_task(String::new);
    let Args { property, networks, image, image_options, .. } = &args;
    let inputs = networks.paths().chain(property).chain(image).chain(&image_options.labels);
    let file = Some(&args.output).filter(|&path| path != "-");
    output::check_destinations(file, inputs)?;
    let export = match (property, args.etcs, image.as_ref().zip(args.epsilon.as_ref())) {
        (Some(path), ..) => Export::property(path, &networks.models())?,
        (_, Some(scenario), _) => Export::etcs(&networks.only()?, scenario)?,
        (.., Some((path, epsilon))) => {
            let batch = image_options.images(path, Some(args.row..=args.row))?.read(&networks.only()?)?;
            if file.is_some() {
                output::remark(&batch);
            }
            Export::image(&batch, epsilon, args.rival)?
        }
        _ => unreachable!("clap requires a subject"),
    };
    let export = export.encoding(args.encoding);
    export.warnings().iter().for_each(output::warn);
    match file {
        Some(path) => export.save(path)?,
        None => output::stream(|out| export.write(out))?,
    }
    abandon(export);
    Ok(ExitCode::SUCCESS)
}
