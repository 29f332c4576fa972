//! The options of the commands that answer queries about one input.

use std::path::PathBuf;

use super::Failure;
use super::optimise::Goal;
use super::options::Options;
use crate::analysis::certificate::Certificate;
use crate::solver;

#[derive(clap::Args)]
pub struct QueryOptions {
    #[command(flatten)]
    pub goal: Goal,
    /// Write a certificate of the answer here, for `icpsolve check`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["minimize", "maximize"])]
    proof: Option<PathBuf>,
    #[command(flatten)]
    pub options: Options,
}

impl QueryOptions {
    pub fn certificate(&self) -> Result<Certificate, Failure> {
        Ok(Certificate::create(self.proof.as_deref())?)
    }

    pub fn solver(&self) -> solver::Options {
        solver::Options { certify: self.proof.is_some(), ..self.options.solver() }
    }
}
