//! What keeps a campaign from running.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum BenchError {
    #[error("{}: {}", .0.display(), .1)]
    Io(PathBuf, io::Error),
    #[error("{}: {}", .0.display(), .1)]
    Suite(PathBuf, SuiteError),
    #[error("{}: another campaign is running in this folder", .0.display())]
    Busy(PathBuf),
    #[error("{} holds the results of another campaign (not the same {}); choose another --out", .0.display(), .1)]
    OtherCampaign(PathBuf, String),
    #[error("{} holds a suite already; choose another folder for the remainder", .0.display())]
    OtherRemainder(PathBuf),
    #[error("cannot run {0}, which --slurm needs: {1}")]
    NoSlurm(String, io::Error),
    #[error("{0} failed: {1}")]
    Slurm(String, String),
    #[error("set SLURM_CLUSTERS in place of SBATCH_CLUSTERS, which squeue does not read")]
    SbatchClusters,
    #[error(
        "tasks were submitted with SLURM_CLUSTERS={0:?}; resume with the same value, so that they are found"
    )]
    OtherCluster(String),
    #[error("this task has no result, because {0}")]
    Lost(String),
}

#[derive(Debug, thiserror::Error)]
pub enum SuiteError {
    #[error(transparent)]
    Csv(#[from] csv::Error),
    #[error("line {0}: expected the columns network, input, timeout, and optionally expected and flags")]
    NoInput(u64),
    #[error(
        "line {0}: there is no column {1:?}; the columns are network, input, timeout, expected and flags"
    )]
    UnknownColumn(u64, String),
    #[error("line {0}: the timeout {1:?} is not a number of seconds; correct it, or give --timeout")]
    Timeout(u64, String),
    #[error("line {0}: the expected answer {1:?} is not sat, unsat or empty")]
    Expected(u64, String),
    #[error("line {0}: the flags hold a quotation that does not end, or a NUL")]
    Flags(u64),
    #[error("some rows are parts of a remainder, but not all rows are parts of the same query")]
    MixedParts,
    #[error("a part of the remainder is missing, so these rows do not cover the whole query")]
    MissingPart,
    #[error("there are no instances")]
    Empty,
}

/// Names the file in an error about it.
pub fn about<E: Into<io::Error>>(path: &Path) -> impl FnOnce(E) -> BenchError {
    move |error| BenchError::Io(path.into(), error.into())
}
