//! Runs a campaign's queries on this machine.

use super::Progress;
use super::error::{BenchError, about};
use super::guard::Guard;
use super::journal::Journal;
use super::run::Run;
use crate::pool::distribute;
use crate::solver::Stop;

/// Runs the queries that have no result yet, `jobs` at once.
pub fn run(
    journal: &mut Journal,
    jobs: usize,
    stop: &Stop,
    notify: &mut dyn FnMut(Progress),
) -> Result<(), BenchError> {
    let (campaign, pending) = (&journal.results.campaign, journal.results.pending());
    let runs: Vec<Run> = pending.iter().map(|&cell| campaign.run(cell)).collect();
    let guard = Guard::start(campaign.checks).map_err(about(&std::env::temp_dir()))?;
    let (mut done, total, mut failed) = (0, pending.len(), 0);
    notify(Progress::Advanced { done, total, failed });
    let worker = || |job: usize| (!stop.is_requested()).then(|| runs[job].measure(&guard, stop));
    distribute(total, jobs, worker, |job, measurement| {
        if let Some(measurement) = measurement.transpose()?
            && !(measurement.is_cut_off && stop.is_requested())
        {
            journal.record(pending[job], measurement)?;
            done += 1;
            failed += usize::from(journal.results.fault(pending[job]).is_some());
            notify(Progress::Advanced { done, total, failed });
        }
        Ok(())
    })
}
