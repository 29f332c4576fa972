//! What a campaign asks: a row for each instance, and a column for each configuration.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::configuration::Configuration;
use super::run::Run;
use super::suite::Instance;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Query {
    pub row: usize,
    pub column: usize,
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
    pub fn run(&self, query: Query) -> Run {
        let Instance { network, input, seconds, flags, .. } = &self.instances[query.row];
        let varied = self.configurations[query.column].flags().map(String::from);
        Run {
            program: self.program.clone(),
            network: network.as_ref().map(|file| file.path.clone()),
            input: input.path.clone(),
            flags: varied.chain(flags.iter().chain(&self.flags).cloned()).collect(),
            // A run may travel as JSON, which has no infinity.
            seconds: seconds.min(f64::MAX),
            megabytes: self.memory_megabytes,
            checks: self.checks,
        }
    }
}
