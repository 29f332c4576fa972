//! The options of the commands that answer queries about one input.

use std::path::PathBuf;
use std::process::ExitCode;

use icpsolve::{Error, Settings, Verdict};

use super::arithmetic::ArithmeticOptions;
use super::dossier::Report;
use super::objective::{Bounds, Goal};
use super::options::Options;
use super::watchdog::Watchdog;
use super::{Failure, output, status};

#[derive(clap::Args)]
#[command(mut_arg("report", |arg| arg.conflicts_with_all(["minimize", "maximize", "part"])))]
pub struct QueryOptions {
    #[command(flatten)]
    pub goal: Goal,
    /// Write a certificate of the answer here, for `icpsolve check`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["minimize", "maximize"])]
    proof: Option<PathBuf>,
    /// On a timeout or a signal, write the parts of the search as DIR/suite.csv, for `icpsolve bench`
    #[arg(long, value_name = "DIR", conflicts_with_all = ["minimize", "maximize"])]
    remainder: Option<PathBuf>,
    /// Answer only for this part of a remainder
    #[arg(long, value_name = "FILE", conflicts_with_all = ["minimize", "maximize"])]
    part: Option<PathBuf>,
    #[command(flatten)]
    pub report: Report,
    #[command(flatten)]
    arithmetic: ArithmeticOptions,
    #[command(flatten)]
    pub options: Options,
}

impl QueryOptions {
    pub fn settings(&self) -> Settings {
        let mut settings = self.options.settings();
        (settings.proof, settings.objective) = (self.proof.clone(), self.goal.objective());
        (settings.remainder, settings.part) = (self.remainder.clone(), self.part.clone());
        self.arithmetic.apply_to(&mut settings);
        settings
    }

    pub fn has_parts(&self) -> bool {
        self.remainder.is_some() || self.part.is_some()
    }

    /// Whether a watchdog may end the process at the time limit. It must not while files are still due.
    pub fn is_hurried(&self) -> bool {
        self.remainder.is_none() && !self.report.is_wanted()
    }

    pub fn watchdog(
        &self,
        text: impl FnOnce(Verdict, Bounds) -> String + Send + 'static,
    ) -> Option<Watchdog> {
        self.is_hurried().then(|| Watchdog::over_query(&self.options, text))
    }

    /// Ends a command that has printed its answer, but may have failed to write a file.
    pub fn conclude(&self, unwritten: Option<Error>) -> Result<ExitCode, Failure> {
        let suite = self.remainder.as_ref().map(|folder| folder.join("suite.csv"));
        if let Some(suite) = suite.filter(|suite| suite.exists() && !self.options.json) {
            output::remark(format_args!("`icpsolve bench {} --out DIR` goes on from here", suite.display()));
        }
        status(unwritten)
    }
}
