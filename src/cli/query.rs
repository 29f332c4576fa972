//! The options of the commands that answer queries about one input.

use std::path::PathBuf;

use icpsolve::Settings;

use super::objective::Goal;
use super::options::Options;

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
    pub fn settings(&self) -> Settings {
        let mut settings = self.options.settings();
        (settings.proof, settings.objective) = (self.proof.clone(), self.goal.objective());
        settings
    }
}
