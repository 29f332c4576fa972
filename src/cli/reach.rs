//! `icpsolve reach`: the outputs that a network can reach, and whether any is unsafe.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::error::ErrorKind;
use icpsolve::Engine;
use icpsolve::reach::{self, Mode, ReachSet, Reachability};
use serde_json::{Map, json};

use super::options::{Options, one_of};
use super::property::Networks;
use super::reply::Reply;
use super::watchdog::{Watchdog, json_or};
use super::{Failure, output, signals, verify};

/// The shared options that steer the solver's search, which stars do not use.
const SEARCH_OPTIONS: [&str; 4] = ["engine", "encoding", "sums", "no_rewrite"];

/// Stars that run out of time still have ranges to tell, so the watchdog gives them longer.
const GRACE: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
#[command(mut_args(|arg| if SEARCH_OPTIONS.contains(&arg.get_id().as_str()) { arg.hide(true) } else { arg }))]
pub struct Args {
    /// A VNN-LIB 1.0 or 2.0 file, which may be gzipped; `-` is standard input
    property: PathBuf,
    #[command(flatten)]
    networks: Networks,
    /// Which neurons split a star; the others are relaxed
    #[arg(long, value_name = "MODE", default_value = "mixed", value_parser = one_of(Mode::NAMES))]
    refine: Mode,
    /// Refine the stars that meet the unsafe region at most this often [default: until decided]
    #[arg(long, value_name = "N")]
    rounds: Option<usize>,
    /// Split this many neurons of each layer, or under cegar-ps of the network [default: 1, or 6]
    #[arg(long, value_name = "N")]
    splits: Option<NonZeroUsize>,
    /// Save the stars as JSON
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Draw the stars, the unsafe region and sampled points as SVG
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// The two outputs to draw, by name or number; an input's name works too [default: the first two]
    #[arg(long, num_args = 2, value_names = ["ACROSS", "UP"], requires = "plot")]
    axes: Vec<String>,
    #[command(flatten)]
    options: Options,
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    args.refuse_idle_options();
    output::check_destinations(
        args.out.iter().chain(&args.plot),
        args.networks.paths().chain([&args.property]),
    )?;
    let options = &args.options;
    let deadline = options.deadline().and_then(|deadline| deadline.checked_add(GRACE));
    let last_words = json_or(options.json, |verdict, _| verify::text(verdict, &[], &[]));
    let watchdog = Watchdog::over_query_until(deadline, options, last_words);
    let found = reach::run(&args.property, &args.networks.models(), &args.refinement(), &options.settings())?;
    drop(watchdog);
    reply(&found)
        .print(options, || verify::text(found.verdict, &found.model, &found.tensors) + &summary(&found))?;
    let status = args.save(found.set.as_ref());
    super::abandon(found);
    Ok(status)
}

impl Args {
    /// An option that would change nothing is bad usage.
    fn refuse_idle_options(&self) {
        let Options { engine, encoding, sums, no_rewrite, .. } = self.options;
        let complaint = match self.refine {
            _ if engine != Engine::Full || encoding.is_some() || sums.is_some() || no_rewrite => {
                "--engine, --encoding, --sums and --no-rewrite do not apply to reach\n"
            }
            Mode::None | Mode::Mixed if self.rounds.is_some() => {
                "--rounds needs --refine cegar-ps, cegar-mr or complete\n"
            }
            Mode::None if self.splits.is_some() => "--splits does not apply to --refine none\n",
            _ => return,
        };
        clap::Error::raw(ErrorKind::ArgumentConflict, complaint).exit()
    }

    fn refinement(&self) -> reach::Options {
        let mut options = reach::Options::default();
        (options.mode, options.rounds) = (self.refine, self.rounds);
        options.splits = self.splits.map(NonZeroUsize::get);
        (options.keep_stars, options.plot) = (self.out.is_some(), self.plot.is_some());
        options.axes = self.axes.last_chunk().cloned();
        options
    }

    /// Tries each file, even if the other one fails.
    fn save(&self, set: Option<&ReachSet>) -> ExitCode {
        let Some(set) = set else {
            for path in self.out.iter().chain(&self.plot) {
                output::warn(format_args!("there are no stars for {}", path.display()));
            }
            return ExitCode::SUCCESS;
        };
        // A signal that ended the search leaves time for the files. One that comes now ends the writing.
        let _watchdog = (!signals::is_interrupted()).then(|| Watchdog::over_task(String::new));
        let stars = self.out.iter().map(|path| set.save_stars(path));
        let saved = stars.chain(self.plot.iter().map(|path| set.save_plot(path)));
        let mut status = ExitCode::SUCCESS;
        for failure in saved.filter_map(Result::err) {
            output::complain(failure);
            status = ExitCode::FAILURE;
        }
        status
    }
}

fn reply(found: &Reachability) -> Reply {
    let mut reply = Reply::only(found.verdict, &found.statistics).with_model(found.model.clone());
    if found.vacuous {
        reply = reply.with("vacuous", true);
    }
    let Some(set) = &found.set else { return reply };
    let ranges: Map<_, _> = set.ranges.iter().map(|(name, range)| (name.clone(), json!(range))).collect();
    reply = reply.with("stars", set.stars).with("unsafe_stars", set.unsafe_stars);
    reply.with("exact", set.is_exact).with("rounds", found.rounds).with("ranges", ranges)
}

/// The lines after the verdict. They are comments, so a reader of VNN-LIB's answers can skip them.
fn summary(found: &Reachability) -> String {
    let Some(set) = &found.set else { return String::new() };
    if set.stars == 0 {
        return "; 0 stars: the property admits no input\n".into();
    }
    let counted = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let stars = counted(set.stars, if set.is_exact { "exact star" } else { "star" });
    let mut text = format!("; {stars}, {} meeting the unsafe region", set.unsafe_stars);
    if found.rounds > 0 {
        text += &format!(", after {}", counted(found.rounds, "round"));
    }
    text += if found.is_cut_short { "; further refinement was given up\n" } else { "\n" };
    text.extend(set.ranges.iter().map(|(name, range)| format!("; {name} in {range}\n")));
    text
}
