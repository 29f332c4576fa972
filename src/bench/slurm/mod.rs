//! Runs a campaign as Slurm job arrays, with a task for each query.
//!
//! The nodes share a file system with us, but no file has two writers. Each task leaves one result, all at
//! once, and only the campaign's own process touches the journal. A task that is neither in the queue nor
//! has left a result is lost, whatever the cause.

mod array;
mod commands;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use array::run_task;
pub use commands::Submission;

use super::Progress;
use super::campaign::Cell;
use super::error::{BenchError, about};
use super::journal::Journal;
use crate::solver::Stop;
use array::Array;
use commands::Needs;

/// The pause between two looks at the queue grows, to spare the controller.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How soon a pause notices a stop.
const POLL: Duration = Duration::from_millis(20);

/// The arrays of a campaign. Their folders stay until it is complete, so a task that ended in an error
/// is not submitted again each time that the campaign resumes.
pub struct Arrays {
    folder: PathBuf,
    arrays: Vec<Array>,
}

impl Arrays {
    /// `out` is the journal's folder.
    pub fn open(out: &Path, journal: &Journal) -> Result<Self, BenchError> {
        let folder = std::path::absolute(out.join("slurm")).map_err(about(out))?;
        let mut arrays = Vec::new();
        if folder.is_dir() {
            for entry in fs::read_dir(&folder).map_err(about(&folder))? {
                arrays.extend(Array::open(&entry.map_err(about(&folder))?.path())?);
            }
        }
        arrays.retain(|array| array.belongs_to(journal));
        Ok(Self { folder, arrays })
    }

    /// Submits the queries that have neither a result nor a task, and waits unless it is to detach.
    /// Gives the numbers of the jobs from which results are still to come.
    pub fn run(
        &mut self,
        submission: &Submission,
        journal: &mut Journal,
        stop: &Stop,
        notify: &mut dyn FnMut(Progress),
    ) -> Result<BTreeSet<String>, BenchError> {
        let awaited = self.survey(journal)?;
        let mut missing = journal.results.pending();
        missing.retain(|cell| !awaited.contains_key(cell));
        let (total, mut pause) = (awaited.len() + missing.len(), FIRST_PAUSE);
        let mut jobs: BTreeSet<String> = awaited.into_values().collect();
        self.submit(&missing, submission, journal, stop, |job, tasks| {
            notify(Progress::Submitted { job: job.into(), tasks });
            jobs.insert(job.into());
        })?;
        while !jobs.is_empty() && !submission.detach && sleep(pause, stop) {
            pause = (pause + pause / 4).min(LONGEST_PAUSE);
            match self.survey(journal) {
                Ok(awaited) => {
                    let (done, failed) =
                        (total.saturating_sub(awaited.len()), journal.results.faults().len());
                    notify(Progress::Advanced { done, total, failed });
                    jobs = awaited.into_values().collect();
                }
                // A busy controller is no reason to give up a wait of days.
                Err(error @ BenchError::Slurm(..)) => notify(Progress::Warning(error.to_string())),
                Err(error) => return Err(error),
            }
        }
        self.collect(journal).map(|()| jobs)
    }

    /// Records the results that tasks have left.
    pub fn collect(&self, journal: &mut Journal) -> Result<(), BenchError> {
        for array in &self.arrays {
            for (index, cell) in array.wanted(&journal.results) {
                if let Some(measurement) = array.result(index) {
                    journal.record(cell, measurement)?;
                }
            }
        }
        Ok(())
    }

    /// Collects, and gives the queries whose results are still on their way, each with its array's job number.
    fn survey(&self, journal: &mut Journal) -> Result<BTreeMap<Cell, String>, BenchError> {
        let open = || self.arrays.iter().filter(|array| !array.wanted(&journal.results).is_empty());
        commands::check_clusters(open())?;
        // The queue comes first: a task that ended between the two looks would pass for lost.
        let mut live = commands::live_tasks(&open().map(Array::name).collect::<Vec<_>>())?;
        self.collect(journal)?;
        let mut awaited = BTreeMap::new();
        for array in &self.arrays {
            for (index, cell) in array.wanted(&journal.results) {
                awaited.extend(live.remove(&(array.name().into(), index)).map(|job| (cell, job)));
            }
        }
        Ok(awaited)
    }

    /// Submits an array for each kind of need, or several where one would be too long. `on_job` hears each
    /// one's job number and length.
    fn submit(
        &mut self,
        cells: &[Cell],
        submission: &Submission,
        journal: &Journal,
        stop: &Stop,
        mut on_job: impl FnMut(&str, usize),
    ) -> Result<(), BenchError> {
        if cells.is_empty() {
            return Ok(());
        }
        let length = submission.longest_array()?;
        fs::create_dir_all(&self.folder).map_err(about(&self.folder))?;
        let mut alike: BTreeMap<Needs, Vec<Cell>> = BTreeMap::new();
        for &cell in cells {
            alike.entry(Needs::of(&journal.results.campaign.run(cell))).or_default().push(cell);
        }
        for (needs, cells) in &alike {
            for cells in cells.chunks(length).take_while(|_| !stop.is_requested()) {
                let array = Array::create(&self.folder, cells, journal)?;
                // Should Slurm have taken the job after all, its tasks find no plan and end at once.
                let job = submission.submit(&array, needs).inspect_err(|_| array.remove())?;
                on_job(&job, cells.len());
                self.arrays.push(array);
                // With a table, though an empty one, the folder is no longer free for another campaign.
                journal.create_table()?;
            }
        }
        Ok(())
    }

    /// For a complete campaign. What cannot be removed does no harm.
    pub fn remove(self) {
        if !self.arrays.is_empty() {
            self.arrays.iter().for_each(Array::remove);
            let _ = fs::remove_dir(&self.folder);
        }
    }
}

/// Returns false if a stop cuts the pause short.
fn sleep(pause: Duration, stop: &Stop) -> bool {
    let start = Instant::now();
    while start.elapsed() < pause && !stop.is_requested() {
        std::thread::sleep(POLL);
    }
    !stop.is_requested()
}
