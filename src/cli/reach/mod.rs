//! `icpsolve reach`: the outputs that a network can reach, and whether any is unsafe.

mod plot;
mod star_file;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::error::ErrorKind;
use serde_json::{Map, json};

use super::answer::{self, Answer};
use super::options::{Options, one_of};
use super::property::Networks;
use super::watchdog::{self, Watchdog, or_json};
use super::{Failure, abandon, clock, output};
use crate::analysis::property::Property;
use crate::analysis::reach::{Clock, Cover, Findings, Mode, Question, Reach, Settings, Unfit};
use crate::numbers::Interval;
use crate::solver::{Deadline, Engine, Outcome, Statistics};
use star_file::StarFile;

const MODES: &[(&str, Mode)] = &[
    ("none", Mode::None),
    ("mixed", Mode::Mixed),
    ("cegar-ps", Mode::CegarPs),
    ("cegar-mr", Mode::CegarMr),
    ("complete", Mode::Complete),
];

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
    #[arg(long, value_name = "MODE", default_value = "mixed", value_parser = one_of(MODES))]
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
    let watchdog = Watchdog::until(deadline, options, or_json(options.json, answer::last_words));
    let Property { formula, constraints, named, tensors, stand_ins, .. } = Property::read_apart(
        &args.property,
        &args.networks.models().into_iter().map(|model| model.0).collect::<Vec<_>>(),
    )?;
    let stand_ins = stand_ins.unwrap_or_default();
    let (inputs, outputs) = named.iter().cloned().partition(|(_, term)| !stand_ins.contains_key(term));
    let question = Question { formula, constraints, inputs, outputs, stand_ins };
    let settings = args.settings(&question)?;
    let read_seconds = clock::end_reading();
    let reach = match Reach::new(&question, &settings) {
        Err(Unfit::Timeout) => {
            drop(watchdog);
            let words = or_json(options.json, answer::last_words)(&watchdog::outcome());
            return answer::print_bare(options, &words).map(|()| ExitCode::SUCCESS);
        }
        other => other?,
    };
    let findings = reach.run();
    drop(watchdog);
    let Findings { outcome, cover, rounds, .. } = &findings;
    let mut answer =
        Answer::new(outcome, read_seconds, clock::elapsed() - read_seconds, &Statistics::default());
    if let Outcome::Sat(witness) = outcome {
        let (names, terms): (Vec<_>, Vec<_>) = named.into_iter().unzip();
        answer.model = names.into_iter().zip(reach.values(&terms, witness)).collect();
    }
    if let Some(cover) = cover {
        let ranges: Map<_, _> = ranges(&question, cover)
            .map(|(name, range)| (name.into(), json!([range.lo, range.hi])))
            .collect();
        answer = answer.with("stars", cover.stars).with("unsafe_stars", cover.unsafe_stars);
        answer = answer.with("exact", cover.is_exact).with("rounds", *rounds).with("ranges", ranges);
    }
    answer.print(options, || {
        answer::vnnlib_text(outcome, &answer.model, &tensors) + &summary(&question, &findings)
    })?;
    let Some(cover) = cover else {
        args.out
            .iter()
            .chain(&args.plot)
            .for_each(|path| log::warn!("there are no stars for {}", path.display()));
        return Ok(ExitCode::SUCCESS);
    };
    if let Some(path) = &args.out {
        output::save(path, |file| {
            Ok(serde_json::to_writer(file, &StarFile::new(&question, &reach, cover, answer.verdict))?)
        })?;
    }
    if let Some((path, plane)) = args.plot.as_ref().zip(settings.plane) {
        let names: Vec<&str> = question.names().collect();
        let picture = plot::draw(&reach, cover, plane, plane.map(|place| names[place]), &answer.model);
        output::save(path, |file| file.write_all(picture.as_bytes()))?;
    }
    abandon(findings);
    Ok(ExitCode::SUCCESS)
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

    fn settings(&self, question: &Question) -> Result<Settings, Failure> {
        let solver = self.options.solver();
        Ok(Settings {
            mode: self.refine,
            rounds: self.rounds,
            splits: self.splits.map(NonZeroUsize::get),
            falsify: solver.falsify,
            threads: solver.threads,
            seed: solver.seed,
            clock: Clock(Deadline::new(self.options.deadline(), &solver.stop)),
            records: self.out.is_some(),
            plane: self.plot.as_ref().map(|_| plot::plane(question, &self.axes)).transpose()?,
        })
    }
}

fn ranges<'a>(question: &'a Question, cover: &'a Cover) -> impl Iterator<Item = (&'a str, Interval)> {
    let names = question.outputs.iter().map(|(name, _)| name.as_str());
    names.zip(cover.ranges.iter().copied()).filter(|(_, range)| !range.is_empty())
}

/// The lines after the verdict. They are comments, so a reader of VNN-LIB's answers can skip them.
fn summary(question: &Question, findings: &Findings) -> String {
    let Some(cover) = &findings.cover else { return String::new() };
    if cover.stars == 0 {
        return "; 0 stars: the property admits no input\n".into();
    }
    let counted = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let stars = counted(cover.stars, if cover.is_exact { "exact star" } else { "star" });
    let mut text = format!("; {stars}, {} meeting the unsafe region", cover.unsafe_stars);
    if findings.rounds > 0 {
        text += &format!(", after {}", counted(findings.rounds, "round"));
    }
    text += if findings.is_cut_short { "; further refinement was given up\n" } else { "\n" };
    text.extend(ranges(question, cover).map(|(name, range)| format!("; {name} in {range}\n")));
    text
}
