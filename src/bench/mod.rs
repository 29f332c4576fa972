//! Campaigns: every instance of a suite under every configuration, each in a process of its own.

mod campaign;
mod checksum;
mod configuration;
mod error;
mod journal;
mod measurement;
mod plot;
mod process;
mod report;
mod results;
mod run;
pub mod slurm;
mod suite;

pub use campaign::{Campaign, Query};
pub use configuration::Configuration;
pub use journal::Journal;
pub use report::write_report;
pub use results::Results;
pub use suite::read_suite;
