//! `icpsolve explore`: the paths that a program can take.

mod bindings;
mod json;
mod text;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use super::answer::Answer;
use super::options::{Options, seconds};
use super::watchdog::{self, Watchdog, or_json};
use super::{Failure, abandon, clock, output};
use crate::analysis::explore::{Explorer, Settings, Status};
use crate::solver::Outcome;
use crate::syntax::gym::Program;
use crate::syntax::source::Source;
use bindings::Bindings;

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Args {
    /// A program in Gymbo's language, which may be gzipped; `-` is standard input
    program: PathBuf,
    /// Take the inputs for integers, and divide integers as C does
    #[arg(long)]
    integers: bool,
    #[command(flatten)]
    bindings: Bindings,
    /// Leave a branch undecided after this long [default: 10, or a quarter of --timeout]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    branch_timeout: Option<Duration>,
    /// With --json, also print the dead branches and the summary
    #[arg(long, requires = "json")]
    all: bool,
    #[command(flatten)]
    options: Options,
}

pub fn run(
    Args { program, integers, bindings, branch_timeout, all, options }: Args,
) -> Result<ExitCode, Failure> {
    let (json, deadline) = (options.json, options.deadline());
    let watchdog = Watchdog::start(&options, text::cut_short);
    let source = read(&program)?;
    let program = Program::read(&source)?;
    program.warnings.iter().for_each(output::warn);
    let bindings = bindings.resolve(&program, integers)?;
    let patience = branch_timeout.or(options.timeout.map(|timeout| timeout / 4)).unwrap_or(PATIENCE);
    let read_seconds = clock::end_reading();
    let mut explorer = Explorer::new(
        &program,
        Settings { integers, bindings, solver: options.solver(), patience, deadline },
    );
    let answer = |explorer: &Explorer| {
        Answer::new(&Outcome::Unknown, read_seconds, clock::elapsed() - read_seconds, explorer.statistics())
    };
    loop {
        let finding = explorer.next_finding();
        explorer.take_warnings().iter().for_each(output::warn);
        let Some(finding) = finding? else { break };
        let number = explorer.summary.feasible_paths + explorer.summary.undecided_paths;
        if finding.chance.as_ref().is_some_and(|chance| chance.is_cut_short) {
            output::warn(format_args!(
                "path {number} has too many random values to count them in {patience:?}, so it gets \
                 a range; narrow the distributions, or raise --branch-timeout"
            ));
        }
        if !json {
            output::print(text::finding(&finding, number))?;
        } else if all || finding.status != Status::Dead {
            output::print(json::finding(answer(&explorer), finding)?)?;
        }
    }
    drop(watchdog);
    let summary = &explorer.summary;
    let ending = match (json, all) {
        (false, _) => text::summary(summary),
        (true, true) => json::summary(summary),
        (true, false) => String::new(),
    };
    let ending = || {
        if summary.is_complete {
            ending
        } else {
            ending + &or_json(json, text::cut_short)(&watchdog::outcome())
        }
    };
    answer(&explorer).print(&Options { json: false, ..options }, ending)?;
    abandon(explorer);
    Ok(ExitCode::SUCCESS)
}

fn read(path: &Path) -> Result<Source, Failure> {
    Source::read(path).map_err(|error| format!("cannot read {}: {error}", Source::name_of(path)).into())
}
