//! Campaigns: every instance of a suite under every configuration, each in a process of its own.

mod campaign;
mod checksum;
mod configuration;
mod error;
mod guard;
mod journal;
pub mod local;
mod measurement;
mod plot;
mod process;
mod remainder;
mod report;
mod results;
mod run;
pub mod slurm;
mod suite;

pub use campaign::{Campaign, Cell};
pub use configuration::Configuration;
pub use error::BenchError;
pub use journal::Journal;
pub use measurement::Verdict;
pub use remainder::{RemainderFolder, Subject, admit_parts};
pub use report::write_report;
pub use results::{Results, Row};
pub use run::Run;
pub use suite::read_suite;

/// What a running campaign tells its caller.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Progress {
    /// The folder already holds `done` of the campaign's `total` results.
    #[non_exhaustive]
    Resumed { done: usize, total: usize },
    /// Slurm has taken an array of so many tasks, under this job number.
    #[non_exhaustive]
    Submitted { job: String, tasks: usize },
    /// Of the `total` queries that this call waits for, `done` have ended, and `failed` of those fail
    /// the campaign.
    #[non_exhaustive]
    Advanced { done: usize, total: usize, failed: usize },
    /// Something went wrong that does not end the campaign.
    Warning(String),
}
