//! `icpsolve attack`: finds adversarial examples that change only a few inputs.

mod report;

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use super::images::{Album, ImageOptions, for_each_row, read_rows, rows, watch_reading};
use super::options::{Options, one_of};
use super::{Failure, clock, output};
use crate::analysis::attack::{Attacker, Freedom, Order, Search, Select, Strategy, Victim, singles};
use crate::analysis::batch::{epsilon, input_shape, share_threads};
use crate::network::Network;
use crate::network::images::{Images, Reading};
use crate::numbers::Number;
use crate::solver;
use report::Tally;

/// The searches that ask the solver need not end by themselves.
const SOLVER_LIMIT: Duration = Duration::from_secs(10);

/// DeepSHAP runs the network on each image of its background.
const MAX_BACKGROUND: usize = 128;

const SELECTIONS: &[(&str, Select)] =
    &[("gradient", Select::Gradient), ("shap", Select::Shap), ("random", Select::Random)];
const SEARCHES: &[(&str, Search)] =
    &[("greedy", Search::Greedy), ("concolic", Search::Concolic), ("solve", Search::Solve)];
const ORDERS: &[(&str, Order)] = &[("queue", Order::Queue), ("stack", Order::Stack)];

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
    relative: Option<Number>,
    /// How to choose the inputs: anew after each move, by their DeepSHAP values, or at random
    #[arg(long, default_value = "gradient", value_parser = one_of(SELECTIONS))]
    select: Select,
    /// The images that `--select shap` compares with [default: IMAGES]
    #[arg(long, value_name = "FILE")]
    background: Option<PathBuf>,
    /// How to find their values: move by move, path by path, or by one query, which can prove that there are none
    #[arg(long, default_value = "greedy", value_parser = one_of(SEARCHES))]
    search: Search,
    /// Whether `--search concolic` turns at the oldest or the newest branch [default: queue]
    #[arg(long, value_parser = one_of(ORDERS))]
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
    let watchdog = watch_reading(&args.options);
    let network = Network::read(&args.network)?;
    let shape = input_shape(&network).map_err(|misfit| format!("{}: {misfit}", args.network.display()))?;
    let (images, rows) = read_rows(&args.images, &args.reading, shape, args.row.clone())?;
    let (workers, solver) = share_threads(args.options.solver(), &rows);
    let strategy = args.strategy(&images, shape, solver)?;
    let album = args.out.as_deref().map(|folder| Album::open(folder, &images)).transpose()?;
    let victim = Victim::new(network);
    let worker = || {
        let (mut attacker, images) = (Attacker::new(&victim, &strategy), &images);
        move |row: usize| attacker.attack(&images.pixels(row), row)
    };

    drop(watchdog);
    // The first answer carries the time for reading, so that the answers' times add up.
    let (mut read_seconds, mut tally) = (clock::elapsed(), Tally::default());
    for_each_row(&rows, workers, worker, |row, finding| {
        if let (Some(album), Some(attack), Some(label)) = (&album, &finding.attack, finding.original.class) {
            album.save_attack(row, label, &attack.changes)?;
        }
        tally.add(&finding);
        let answer = report::answer(row, &finding, std::mem::take(&mut read_seconds));
        answer.print(&args.options, || report::line(row, &finding, answer.is_interrupted))
    })?;
    if !args.options.json {
        output::print(tally.summary(&strategy))?;
    }
    super::abandon(victim);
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

    fn strategy(
        &self,
        images: &Images,
        shape: &[usize],
        solver: solver::Options,
    ) -> Result<Strategy, Failure> {
        let freedom = Freedom::new(images.range.clone(), self.relative.clone()).ok_or_else(|| {
            let file = self.images.display();
            format!("{file}: the inputs have no known range; give --range LO,HI or --relative SHARE")
        })?;
        let mut counts: Vec<usize> = self.pixels.iter().map(|count| count.get()).collect();
        counts.sort_unstable();
        counts.dedup();
        let background = match &self.background {
            _ if self.select != Select::Shap => Vec::new(),
            Some(path) => {
                sample(&Images::read(path, &Reading { labels: None, ..self.reading.reading() }, shape)?)
            }
            // An image does not differ from itself.
            None if images.count() == 1 => vec![vec![0.0; shape.iter().product()]],
            None => sample(images),
        };
        let (select, search, order) = (self.select, self.search, self.order.unwrap_or(Order::Queue));
        let limit = self.options.timeout.or((search != Search::Greedy).then_some(SOLVER_LIMIT));
        Ok(Strategy { counts, freedom, select, background, search, order, limit, solver })
    }
}

/// Images from all over the file, which may be sorted by class.
fn sample(images: &Images) -> Vec<Vec<f32>> {
    let rows = (0..images.count()).step_by(images.count().div_ceil(MAX_BACKGROUND));
    rows.map(|row| singles(&images.pixels(row))).collect()
}
