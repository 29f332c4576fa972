//! What a job has cost.

use serde::Serialize;
use serde_json::Value as Json;

use crate::solver;

/// The times and the counts of a job. It serializes as the `stats` of the command line's JSON.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Statistics {
    pub read_seconds: f64,
    pub solve_seconds: f64,
    #[serde(flatten)]
    counts: solver::Statistics,
}

impl Statistics {
    pub(super) fn new(read_seconds: f64, solve_seconds: f64, counts: &solver::Statistics) -> Self {
        Self { read_seconds, solve_seconds, counts: counts.clone() }
    }

    /// Every figure under its name, such as `conflicts`. The name of a figure in a group has the
    /// group's name and a dot before it. Later releases may add figures.
    pub fn figures(&self) -> Vec<(String, f64)> {
        let mut figures = Vec::new();
        flatten("", &serde_json::json!(self), &mut figures);
        figures
    }

    /// The figure with this name.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.figures().into_iter().find_map(|(own, figure)| (own == name).then_some(figure))
    }
}

impl PartialEq for Statistics {
    fn eq(&self, other: &Self) -> bool {
        self.figures() == other.figures()
    }
}

fn flatten(prefix: &str, group: &Json, figures: &mut Vec<(String, f64)>) {
    for (name, value) in group.as_object().into_iter().flatten() {
        match value.as_f64() {
            Some(figure) => figures.push((format!("{prefix}{name}"), figure)),
            None => flatten(&format!("{prefix}{name}."), value, figures),
        }
    }
}
