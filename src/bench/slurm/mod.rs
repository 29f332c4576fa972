//! Runs a campaign as Slurm job arrays, with a task for each query.
//!
//! The nodes share a file system with us, but no file has two writers. Each task leaves one result, all at
//! once, and only the campaign's own process touches the journal. A task that is neither in the queue nor
//! has left a result is lost, whatever the cause.

mod array;
mod commands;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

pub use array::run_task;
pub use commands::Submission;

use super::campaign::Query;
use super::error::{BenchError, about};
use super::journal::Journal;
use crate::solver::Stop;
use array::Array;
use commands::Needs;

/// The arrays of a campaign. They stay until it is complete, so a resumed one runs no error again before then.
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

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Records the results that tasks have left.
    pub fn collect(&self, journal: &mut Journal) -> Result<(), BenchError> {
        for array in &self.arrays {
            for (index, query) in array.wanted(&journal.results) {
                if let Some(measurement) = array.result(index) {
                    journal.record(query, measurement)?;
                }
            }
        }
        Ok(())
    }

    /// Collects, and gives the queries whose results are still on their way, each with its array's job number.
    pub fn survey(&self, journal: &mut Journal) -> Result<BTreeMap<Query, String>, BenchError> {
        let open = || self.arrays.iter().filter(|array| !array.wanted(&journal.results).is_empty());
        // The queue comes first: a task that ended between the two looks would pass for lost.
        let mut live = commands::live_tasks(&open().map(Array::name).collect::<Vec<_>>())?;
        self.collect(journal)?;
        let mut awaited = BTreeMap::new();
        for array in &self.arrays {
            for (index, query) in array.wanted(&journal.results) {
                awaited.extend(live.remove(&(array.name().into(), index)).map(|job| (query, job)));
            }
        }
        Ok(awaited)
    }

    /// Submits an array for each kind of need, or several where one would be too long. `on_job` hears each
    /// one's job number and length.
    pub fn submit(
        &mut self,
        queries: &[Query],
        submission: &Submission,
        journal: &Journal,
        stop: &Stop,
        mut on_job: impl FnMut(&str, usize),
    ) -> Result<(), BenchError> {
        if queries.is_empty() {
            return Ok(());
        }
        let length = submission.longest_array()?;
        fs::create_dir_all(&self.folder).map_err(about(&self.folder))?;
        let mut alike: BTreeMap<Needs, Vec<Query>> = BTreeMap::new();
        for &query in queries {
            alike.entry(Needs::of(&journal.results.campaign.run(query))).or_default().push(query);
        }
        for (needs, queries) in &alike {
            for queries in queries.chunks(length).take_while(|_| !stop.is_requested()) {
                let array = Array::create(&self.folder, queries, journal)?;
                // Should Slurm have taken the job after all, its tasks find no plan and end at once.
                let job = submission.submit(&array, needs).inspect_err(|_| array.remove())?;
                on_job(&job, queries.len());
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
