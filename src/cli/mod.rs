//! The command line: one file for each command, and all printing.

mod attack;
mod bench;
mod check;
mod explore;
mod export;
mod images;
mod optimise;
mod options;
mod output;
mod progress;
mod proof;
mod property;
mod reach;
mod robust;
mod smtlib;
mod solve;
mod supports;
mod verify;
mod watchdog;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::LazyLock;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};
use log::LevelFilter;

use crate::analysis::workers::on_large_stack;

/// Bad input, which ends the program with status 1.
type Failure = Box<dyn std::error::Error + Send + Sync>;

#[derive(Parser)]
#[command(
    version,
    about,
    arg_required_else_help = true,
    after_help = "`icpsolve [OPTIONS] FILE` is short for `icpsolve solve [OPTIONS] FILE`."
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

#[derive(Subcommand)]
enum Command {
    /// Solve a .hys or .smt2 file
    Solve(solve::Args),
    /// Check a VNN-LIB property of an ONNX network
    Verify(verify::Args),
    /// Check a certificate against the input that it is about
    Check(check::Args),
    /// Write a network and a property as a .hys formula
    Export(export::Args),
    /// Prove or refute a classifier's robustness, image by image
    Robust(robust::Args),
    /// Find the paths that a program can take
    Explore(explore::Args),
    /// Enclose the outputs that a network can reach, as star sets
    Reach(reach::Args),
    /// Find adversarial examples that change only a few inputs
    Attack(attack::Args),
    /// Run a campaign of queries and write a report
    Bench(bench::Args),
    /// Answer a VNN-LIB 2.0 question about capabilities
    Supports(supports::Args),
}

pub fn main() -> ExitCode {
    LazyLock::force(&options::START);
    let cli = Cli::parse_from(with_command(std::env::args_os().collect()));
    if cli.command.is_none() && !cli.name {
        Cli::command().error(ErrorKind::MissingSubcommand, "a command or a file is required").exit();
    }
    let levels = [LevelFilter::Warn, LevelFilter::Info, LevelFilter::Debug];
    let level = levels.get(usize::from(cli.verbose)).copied().unwrap_or(LevelFilter::Trace);
    env_logger::Builder::new().filter_level(level).format_target(false).parse_default_env().init();
    let result = on_large_stack(|| run(cli.command)).unwrap_or_else(|failure| Err(failure.into()));
    result.unwrap_or_else(|failure| {
        output::complain(failure);
        ExitCode::FAILURE
    })
}

fn run(command: Option<Command>) -> Result<ExitCode, Failure> {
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
        Command::Supports(args) => supports::run(args),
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

/// Leaves a large structure for the end of the process to free, which is far quicker.
fn abandon<T>(structure: T) {
    std::mem::forget(structure);
}
