//! `icpsolve explore`: the paths that a program can take.

mod json;
mod text;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use icpsolve::explore::{self, Distribution};
use icpsolve::{Input, Value, Verdict};

use super::objective::Bounds;
use super::options::{Options, seconds};
use super::reply::Reply;
use super::watchdog::{self, Watchdog, json_or};
use super::{Failure, output};

#[derive(clap::Args)]
pub struct Args {
    /// A program in Gymbo's language, which may be gzipped; `-` is standard input
    program: PathBuf,
    /// Take the inputs for integers, and divide integers as C does
    #[arg(long)]
    integers: bool,
    /// Draw an input from uniform(LOW,HIGH), bernoulli(P) or binomial(N,P); repeat it, or join with `;`
    #[arg(long, value_name = "NAME=DISTRIBUTION", value_delimiter = ';', value_parser = random)]
    random: Vec<(String, Distribution)>,
    /// Fix an input; repeat it, or join with `;`
    #[arg(long, value_name = "NAME=NUMBER", value_delimiter = ';', value_parser = fixed)]
    set: Vec<(String, Value)>,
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
    Args { program, integers, random, set, branch_timeout, all, options }: Args,
) -> Result<ExitCode, Failure> {
    let (mut inputs, json) = (explore::Options::default(), options.json);
    (inputs.integers, inputs.random, inputs.fixed) = (integers, random, set);
    inputs.branch_timeout = branch_timeout;
    let watchdog = Watchdog::over_query(&options, text::cut_short);
    let mut number = 0;
    let summary = explore::run(Input::File(&program), &inputs, &options.settings(), |path| {
        number += usize::from(path.verdict != Verdict::Unsat);
        match json {
            false => output::print(text::path(&path, number)),
            true if all || path.verdict != Verdict::Unsat => {
                output::print(json::path(path, !inputs.random.is_empty())?)
            }
            true => Ok(()),
        }
    })?;
    drop(watchdog);
    let mut ending = match (json, all) {
        (false, _) => text::summary(&summary),
        (true, true) => json::summary(&summary),
        (true, false) => String::new(),
    };
    if !summary.is_complete {
        ending += &json_or(json, text::cut_short)(watchdog::verdict(), Bounds::default());
    }
    Reply::only(Verdict::Unknown, &summary.statistics)
        .print(&Options { json: false, ..options }, || ending)?;
    Ok(ExitCode::SUCCESS)
}

fn random(text: &str) -> Result<(String, Distribution), String> {
    let (name, call) =
        text.split_once('=').ok_or("expected a name and a distribution, as in die=uniform(1,6)")?;
    Ok((name.trim().into(), call.parse::<Distribution>().map_err(|error| error.to_string())?))
}

fn fixed(text: &str) -> Result<(String, Value), String> {
    let (name, value) = text.split_once('=').ok_or("expected a name and a number, as in speed=25")?;
    let refusal = |_| format!("`{}` is not a number like 6, 0.25 or 1/3, below 1e308", value.trim());
    Ok((name.trim().into(), value.parse().map_err(refusal)?))
}
