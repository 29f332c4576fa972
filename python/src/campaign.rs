//! Campaigns.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use icpsolve::campaign::{self, Progress, Slurm};
use icpsolve::{Dossier, Encoding, Engine, Event, Sums};
use pyo3::prelude::*;

use crate::arguments::{Settings, choice};
use crate::call::raise;

#[derive(FromPyObject)]
pub struct Plan {
    program: PathBuf,
    jobs: Option<NonZeroUsize>,
    memory: u64,
    check: bool,
    engines: Vec<String>,
    encodings: Vec<String>,
    sums: Vec<String>,
    flags: Vec<String>,
    sbatch: Option<String>,
    /// The folder for a dossier.
    report: Option<PathBuf>,
}

/// The row, the configuration, the verdict and the seconds.
type Measurement = (usize, String, String, f64);

/// Gives the measurements, how many are pending, and the faults.
#[pyfunction]
pub fn bench(
    py: Python,
    suite: PathBuf,
    out: PathBuf,
    plan: Plan,
    settings: Settings,
) -> PyResult<(Vec<Measurement>, usize, Vec<String>)> {
    let (report, mut options) = (plan.report.clone(), plan.options()?);
    settings.run_with_status(py, move |settings, status| {
        (options.timeout, options.stop) = (settings.timeout, settings.stop.clone());
        let dossier = report.map(Dossier::create).transpose()?;
        let results = campaign::run(suite, out, &options, |progress| match progress {
            Progress::Advanced { done, total, .. } => status.count(done, total),
            Progress::Warning(warning) => status.observe(Event::Warning(&warning)),
            _ => {}
        })?;
        let mut faults = results.faults();
        if results.pending() == 0 {
            results.save_report()?;
            if let Some(mut dossier) = dossier {
                dossier.add_campaign(&results, &settings)?;
                faults.extend(dossier.faults());
                dossier.save(&options.program)?;
            }
        }
        let all =
            results.measurements().map(|own| (own.row(), own.configuration(), own.verdict(), own.seconds()));
        Ok((all.collect(), results.pending(), faults))
    })
}

impl Plan {
    fn options(self) -> PyResult<campaign::Options> {
        fn choices<T: Copy>(argument: &str, table: &[(&str, T)], given: &[String]) -> PyResult<Vec<T>> {
            given.iter().map(|name| choice(argument, table, name)).collect()
        }
        let mut options = campaign::Options::new(self.program);
        (options.jobs, options.memory_megabytes) = (self.jobs, self.memory);
        options.keep_proofs = self.report.is_some();
        (options.check, options.flags) = (self.check, self.flags);
        options.engines = choices("engines", Engine::NAMES, &self.engines)?;
        options.encodings = choices("encodings", Encoding::NAMES, &self.encodings)?;
        options.sums = choices("sums", Sums::NAMES, &self.sums)?;
        if let Some(text) = self.sbatch {
            options.slurm.insert(Slurm::default()).add_options(&text).map_err(raise)?;
        }
        Ok(options)
    }
}
