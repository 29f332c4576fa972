//! `--proof`, for the commands that answer queries about one input.

use std::path::PathBuf;

use super::Failure;
use crate::analysis::certificate::Certificate;
use crate::solver;

#[derive(clap::Args)]
pub struct Proof {
    /// Write a certificate of the answer here, for `icpsolve check`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["minimize", "maximize"])]
    proof: Option<PathBuf>,
}

impl Proof {
    pub fn create(&self) -> Result<Certificate, Failure> {
        Ok(Certificate::create(self.proof.as_deref())?)
    }

    pub fn applied_to(&self, options: solver::Options) -> solver::Options {
        solver::Options { certify: self.proof.is_some(), ..options }
    }
}
