//! `icpsolve attack`: finds adversarial examples that change only a few inputs.

mod report;

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use icpsolve::attack::{self, Order, Search, Select};
use icpsolve::{Error, Network};

use super::Failure;
use super::images::{ImageOptions, epsilon, rows, run_batch};
use super::options::{Options, one_of};
use super::watchdog::Watchdog;
use report::Report;

#[derive(clap::Args)]
#[command(
    mut_arg("timeout", |arg| arg.help("Give up on an image after this long [default: 10, but never with --search greedy]")),
    mut_arg("range", |arg| arg.help("Keep changed inputs within this [default: the scaled range of the pixels' format]")),
    mut_arg("labels", |arg| arg.hide(true))
)]
pub struct Args {
    /// A CSV file (a label, then the pixels), an IDX file or a PNG
    images: PathBuf,
    /// The classifier, with a score for each class, or one output that means class 1 above 0.5
    #[arg(long, value_name = "NET.onnx")]
    network: PathBuf,
    /// How many inputs to free, in turn
    #[arg(long, value_name = "K,...", value_delimiter = ',', default_value = "1,4,8,16,32")]
    pixels: Vec<NonZeroUsize>,
    /// Move an input by at most this share of its value, as in 0.2
    #[arg(long, value_name = "SHARE", value_parser = epsilon, allow_negative_numbers = true)]
    relative: Option<String>,
    /// How to choose the inputs: anew after each move, by their DeepSHAP values, or at random
    #[arg(long, default_value = "gradient", value_parser = one_of(Select::NAMES))]
    select: Select,
    /// The images that `--select shap` compares with [default: IMAGES]
    #[arg(long, value_name = "FILE")]
    background: Option<PathBuf>,
    /// How to find their values: move by move, path by path, or by one query, which can prove that there are none
    #[arg(long, default_value = "greedy", value_parser = one_of(Search::NAMES))]
    search: Search,
    /// Whether `--search concolic` negates the oldest or the newest branch [default: queue]
    #[arg(long, value_parser = one_of(Order::NAMES))]
    order: Option<Order>,
    /// Only this image or these, counted from 0
    #[arg(long, value_name = "N[-M]", value_parser = rows)]
    row: Option<RangeInclusive<usize>>,
    /// Save each attack here, beside its original and the changed pixels
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    reading: ImageOptions,
    #[command(flatten)]
    options: Options,
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    args.refuse_idle_options();
    let watchdog = Watchdog::over_reading(&args.options);
    let batch = args.reading.images(&args.images, args.row.clone())?.read(&Network::read(&args.network)?)?;
    drop(watchdog);
    let (method, out) = (args.method()?, &args.out);
    let limit = args.options.timeout.or(method.default_timeout()).or(Some(Duration::MAX));
    run_batch(&batch, &args.options, limit, Report::new(&method), |settings, printer| {
        attack::run(&batch, &method, &settings, |finding| {
            printer.add(finding.row, &finding, || out.iter().try_for_each(|folder| finding.save(folder)))
        })
    })?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    /// An option without effect would pass one method's results off as another's.
    fn refuse_idle_options(&self) {
        let needs = [
            (self.order.is_some() && self.search != Search::Concolic, "--order needs --search concolic\n"),
            (self.background.is_some() && self.select != Select::Shap, "--background needs --select shap\n"),
        ];
        if let Some((_, need)) = needs.iter().find(|(is_idle, _)| *is_idle) {
            clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, need).exit();
        }
    }

    fn method(&self) -> Result<attack::Options, Error> {
        let mut method = attack::Options::default();
        method.pixels = self.pixels.iter().map(|count| count.get()).collect();
        // Only the JSON shows the outputs.
        method.refine_outputs = self.options.json;
        method.relative = self.relative.clone();
        (method.select, method.search, method.order) =
            (self.select, self.search, self.order.unwrap_or_default());
        let background = self.background.as_deref().map(|path| self.reading.images_without_labels_file(path));
        method.background = background.transpose()?;
        Ok(method)
    }
}
