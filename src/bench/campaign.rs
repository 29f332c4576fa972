//! What a campaign asks: a row for each instance, and a column for each configuration.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::configuration::Configuration;
use super::run::Run;
use super::suite::{Instance, Networks};

/// One query: the row of its instance, and the column of its configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cell {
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
    /// The folder that keeps the certificates, if they are wanted afterwards.
    pub proofs: Option<PathBuf>,
}

impl Campaign {
    pub fn proof(&self, Cell { row, column }: Cell) -> Option<PathBuf> {
        Some(self.proofs.as_ref()?.join(format!("row_{row}_{}.proof", self.configurations[column])))
    }

    pub fn run(&self, cell: Cell) -> Run {
        let Instance { network, input, seconds, flags, part, .. } = &self.instances[cell.row];
        let varied = self.configurations[cell.column].flags().map(String::from);
        let named = network.iter().flat_map(Networks::named);
        Run {
            program: self.program.clone(),
            network: network.as_ref().and_then(Networks::only).map(|file| file.path.clone()),
            named_networks: named.map(|(name, file)| (name.clone(), file.path.clone())).collect(),
            input: input.path.clone(),
            flags: varied.chain(flags.iter().chain(&self.flags).cloned()).collect(),
            // A run may travel as JSON, which has no infinity.
            seconds: seconds.min(f64::MAX),
            megabytes: self.memory_megabytes,
            checks: self.checks,
            part: part.as_ref().map(|file| file.path.clone()),
            proof: self.proof(cell),
        }
    }
}
