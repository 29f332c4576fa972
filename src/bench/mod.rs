//! Campaigns: every instance of a suite under every configuration, each in a process of its own.

mod checking;
mod configuration;
mod journal;
pub mod markup;
pub mod plot;
mod process;
mod report;
mod results;
mod suite;

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use configuration::Configuration;
pub use journal::Journal;

pub use report::write_report;
pub use results::{Query, Results};
pub use suite::read_suite;

use checking::Check;
use process::{Measurement, Verdict};
use suite::Instance;

#[derive(Debug, thiserror::Error)]
pub enum BenchError {
    #[error("{}: {}", .0.display(), .1)]
    Io(PathBuf, io::Error),
    #[error("{}: {}", .0.display(), .1)]
    Suite(PathBuf, suite::SuiteError),
    #[error("{}: another campaign is running in this folder", .0.display())]
    Busy(PathBuf),
    #[error("{} holds the results of another campaign (not the same {}); choose another --out", .0.display(), .1)]
    OtherCampaign(PathBuf, String),
}

/// Names the file in an error about it.
fn about<E: Into<io::Error>>(path: &Path) -> impl FnOnce(E) -> BenchError {
    move |error| BenchError::Io(path.into(), error.into())
}

pub struct Campaign {
    /// The solver's executable.
    pub program: PathBuf,
    pub suite: PathBuf,
    pub instances: Vec<Instance>,
    pub configurations: Vec<Configuration>,
    /// Given to every query.
    pub flags: Vec<String>,
    pub memory_megabytes: u64,
    /// Whether the checker confirms each answer.
    pub checks: bool,
}

impl Campaign {
    /// Fails only if the process cannot be run at all.
    pub fn measure(&self, query: Query) -> Result<Measurement, BenchError> {
        let instance = &self.instances[query.row];
        let mut command = Command::new(&self.program);
        match &instance.network {
            Some(network) => command.arg("verify").arg("--network").arg(&network.path),
            None => command.arg("solve"),
        };
        command.arg(&instance.input.path).args(["--json", "--timeout", &instance.seconds.to_string()]);
        let flags = || instance.flags.iter().chain(&self.flags);
        // Times compare best on one thread.
        if !flags().any(|flag| flag.starts_with("--threads")) {
            command.args(["--threads", "1"]);
        }
        command.args(self.configurations[query.column].flags()).args(flags());
        let proof = self
            .checks
            .then(tempfile::NamedTempFile::new)
            .transpose()
            .map_err(about(&std::env::temp_dir()))?;
        proof.iter().for_each(|file| _ = command.arg("--proof").arg(file.path()));
        let megabytes = self.memory_megabytes;
        let mut measured =
            process::measure(command, instance.seconds, megabytes).map_err(about(&self.program))?;
        if let Some(proof) = proof.filter(|_| measured.verdict.is_decided()) {
            let flags: Vec<&String> = flags().collect();
            checking::check(&self.program, instance, &flags, proof.path(), megabytes, &mut measured)
                .map_err(about(&self.program))?;
        }
        Ok(measured)
    }
}

fn checksum(path: &Path) -> io::Result<u32> {
    let mut file = flate2::CrcReader::new(std::fs::File::open(path)?);
    io::copy(&mut file, &mut io::sink())?;
    Ok(file.crc().sum())
}
