//! The command line. Each command parses its arguments, calls the library, and prints the result.

mod arithmetic;
mod attack;
mod bench;
mod check;
mod clock;
mod completions;
mod dossier;
mod explore;
mod export;
mod images;
mod objective;
mod options;
mod output;
mod progress;
mod property;
mod query;
mod reach;
mod reply;
mod robust;
mod signals;
mod smtlib;
mod solve;
mod supports;
mod verify;
mod watchdog;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;
use std::sync::LazyLock;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};
use log::{Level, LevelFilter};

/// Bad input, which ends the program with status 1.
type Failure = Box<dyn std::error::Error + Send + Sync>;

#[derive(Parser)]
#[command(
    version,
    about,
    arg_required_else_help = true,
    after_help = examples(&["train.hys", "verify brakes.vnnlib --network train.onnx", "help robust"])
        + "\n`icpsolve [OPTIONS] FILE` is short for `icpsolve solve [OPTIONS] FILE`."
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print the solver's name
    #[arg(long, exclusive = true)]
    name: bool,
    /// Log progress to standard error; repeat for more
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    verbose: u8,
}

// Building the options of all commands would take a tenth of a short query's time.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Solve a .hys or .smt2 file
    #[command(after_help = examples(&["train.hys --timeout 60", "solve circle.smt2 --minimize x --json"]))]
    Solve(solve::Args),
    /// Check a VNN-LIB property of an ONNX network
    #[command(after_help = examples(&["verify brakes.vnnlib --network train.onnx --proof brakes.proof"]))]
    Verify(verify::Args),
    /// Check a certificate against the input that it is about
    #[command(after_help = examples(&["check brakes.proof brakes.vnnlib --network train.onnx"]))]
    Check(check::Args),
    /// Write a network and a property as a .hys formula
    #[command(after_help = examples(&["export brakes.vnnlib --network train.onnx -o brakes.hys", "export --image digits.csv --row 3 --epsilon 2/255 --network mnist.onnx -o three.hys"]))]
    Export(export::Args),
    /// Prove or refute a classifier's robustness, image by image
    #[command(after_help = examples(&["robust digits.csv --network mnist.onnx --epsilon 0.01 --out pictures"]))]
    Robust(robust::Args),
    /// Find the paths that a program can take
    #[command(after_help = examples(&["explore coin.gym --random 'x=bernoulli(0.25)'"]))]
    Explore(explore::Args),
    /// Enclose the outputs that a network can reach, as star sets
    #[command(after_help = examples(&["reach brakes.vnnlib --network train.onnx --refine complete --plot stars.svg"]))]
    Reach(reach::Args),
    /// Find adversarial examples that change only a few inputs
    #[command(after_help = examples(&["attack digits.csv --network mnist.onnx --pixels 1,4,16 --out pictures"]))]
    Attack(attack::Args),
    /// Run a campaign of queries and write a report
    #[command(after_help = examples(&["bench instances.csv --out campaign --jobs 2 --engine full,icp", "bench instances.csv --out campaign --timeout 14400 --slurm --sbatch '--partition=long'"]))]
    Bench(bench::Args),
    #[command(hide = true)]
    BenchTask(bench::Task),
    /// Answer a VNN-LIB 2.0 question about capabilities
    #[command(after_help = examples(&["supports --onnx-operators"]))]
    Supports(supports::Args),
    /// Print a script that completes commands and options in a shell
    #[command(after_help = examples(&["completions bash > ~/.local/share/bash-completion/completions/icpsolve", "completions fish > ~/.config/fish/completions/icpsolve.fish"]))]
    Completions(completions::Args),
}

fn examples(calls: &[&str]) -> String {
    calls.iter().fold("Examples:\n".into(), |text, call| text + "  icpsolve " + call + "\n")
}

pub fn main() -> ExitCode {
    LazyLock::force(&clock::START);
    let cli = Cli::parse_from(with_command(std::env::args_os().collect()));
    if cli.command.is_none() && !cli.name {
        Cli::command().error(ErrorKind::MissingSubcommand, "a command or a file is required").exit();
    }
    let levels = [LevelFilter::Warn, LevelFilter::Info, LevelFilter::Debug];
    let level = levels.get(usize::from(cli.verbose)).copied().unwrap_or(LevelFilter::Trace);
    let mut logger = env_logger::Builder::new();
    logger.format(|out, record| match record.level() {
        Level::Warn => writeln!(out, "warning: {}", record.args()),
        level => writeln!(out, "[{level:<5}] {}", record.args()),
    });
    logger.filter_level(level).parse_default_env().init();
    run(cli.command).unwrap_or_else(|failure| {
        output::complain(failure);
        ExitCode::FAILURE
    })
}

fn run(command: Option<Command>) -> Result<ExitCode, Failure> {
    signals::catch()
        .and_then(|()| watchdog::spawn())
        .map_err(|error| format!("cannot watch for Ctrl-C: {error}"))?;
    let Some(command) = command else {
        return output::print(concat!(env!("CARGO_PKG_NAME"), "\n")).map(|()| ExitCode::SUCCESS);
    };
    match command {
        Command::Solve(args) => solve::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Check(args) => check::run(args),
        Command::Export(args) => export::run(args),
        Command::Robust(args) => robust::run(args),
        Command::Explore(args) => explore::run(args),
        Command::Reach(args) => reach::run(args),
        Command::Attack(args) => attack::run(args),
        Command::Bench(args) => bench::run(args),
        Command::BenchTask(task) => task.run(),
        Command::Supports(args) => supports::run(args),
        Command::Completions(args) => completions::run(args, Cli::command()),
    }
}

/// Puts `solve` before arguments that name no command.
fn with_command(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let is_verbose = |word: &str| matches!(word, "-v" | "-vv" | "-vvv" | "--verbose");
    let is_own = |word: &str| matches!(word, "help" | "-h" | "--help" | "-V" | "--version" | "--name");
    let first = arguments.iter().skip(1).map(|word| word.to_string_lossy()).find(|word| !is_verbose(word));
    if first.is_some_and(|word| !is_own(&word) && !Command::has_subcommand(&word)) {
        arguments.insert(1, "solve".into());
    }
    arguments
}

/// The end of a command that has printed its answer, but may have failed to write a file.
fn status(unwritten: Option<icpsolve::Error>) -> Result<ExitCode, Failure> {
    unwritten.map_or(Ok(ExitCode::SUCCESS), |error| Err(error.into()))
}

/// Leaves a large structure for the end of the process to free, which is far quicker.
fn abandon<T>(structure: T) {
    std::mem::forget(structure);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_shows_an_example_that_is_a_valid_call() {
        let mut program = Cli::command();
        program.clone().debug_assert();
        let descriptions = |program: &clap::Command| {
            let visible = program.get_subcommands().filter(|own| !own.is_hide_set());
            visible.map(|own| own.get_about().unwrap().to_string()).collect::<Vec<_>>()
        };
        let listed = descriptions(&program);
        program = program.disable_help_subcommand(true);
        program.build();
        assert_eq!(descriptions(&program), listed, "a command's options have replaced its description");
        for command in program.get_subcommands_mut().filter(|command| !command.is_hide_set()) {
            let help = command.render_help().to_string();
            let (_, calls) = help.split_once("Examples:\n").expect("the help has examples");
            assert!(!calls.trim().is_empty());
            for call in calls.lines() {
                let words = shlex::split(call).unwrap().into_iter().take_while(|word| word != ">");
                let parsed =
                    Cli::command().try_get_matches_from(with_command(words.map(Into::into).collect()));
                assert_eq!(parsed.unwrap().subcommand_name(), Some(command.get_name()), "{call}");
            }
        }
    }
}
