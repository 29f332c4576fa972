//! `bench --slurm`: submits what is missing, and collects the results.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use crate::bench::Journal;
use crate::bench::slurm::{self, Arrays, Submission};
use crate::cli::{Failure, output, progress, signals};

/// The pause between two looks at the queue grows, to spare the controller.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const NAP: Duration = Duration::from_millis(20);

#[derive(clap::Args)]
#[command(next_help_heading = "On a cluster")]
pub struct Cluster {
    /// Run each query as a task of a Slurm job array, and wait for the results
    #[arg(long)]
    pub slurm: bool,
    /// Submit and collect, but do not wait; the same command collects the rest later
    #[arg(long, requires = "slurm")]
    detach: bool,
    /// Options for sbatch, as in '--partition=long --account=lab'
    #[arg(long, value_name = "OPTIONS", requires = "slurm", allow_hyphen_values = true)]
    #[arg(value_parser = Submission::parse_options)]
    sbatch: Vec<std::vec::Vec<String>>,
    /// Put at most this many tasks in an array [default: as many as the cluster allows]
    #[arg(long, value_name = "N", requires = "slurm")]
    array_size: Option<NonZeroUsize>,
}

/// The arguments with which a job array's script calls the program.
#[derive(clap::Args)]
pub struct Task {
    array: PathBuf,
    index: usize,
}

impl Task {
    pub fn run(self) -> Result<ExitCode, Failure> {
        slurm::run_task(&self.array, self.index, &signals::STOP)?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Cluster {
    /// Gives the exit status for the case that results are still missing.
    pub fn run(
        &self,
        arrays: &mut Arrays,
        journal: &mut Journal,
        at_once: Option<u16>,
    ) -> Result<u8, Failure> {
        let mut awaited = arrays.survey(journal)?;
        let mut missing = journal.results.pending();
        missing.retain(|query| !awaited.contains_key(query));
        let mut jobs: BTreeSet<String> = awaited.values().cloned().collect();
        let submission = Submission { options: self.sbatch.concat(), length: self.array_size, at_once };
        arrays.submit(&missing, &submission, journal, &signals::STOP, |job, tasks| {
            output::remark(format_args!("submitted job {job}, an array of {tasks}"));
            jobs.insert(job.into());
        })?;

        let (total, mut pause) = (awaited.len() + missing.len(), FIRST_PAUSE);
        let bar = progress::bar(total);
        while !jobs.is_empty() && !self.detach && sleep(pause) {
            pause = (pause + pause / 4).min(LONGEST_PAUSE);
            match arrays.survey(journal) {
                Ok(left) => {
                    awaited = left;
                    jobs = awaited.values().cloned().collect();
                    bar.set_position(total.saturating_sub(awaited.len()) as u64);
                }
                // A busy controller is no reason to give up a wait of days.
                Err(error) if error.is_slurms() => bar.suspend(|| log::warn!("{error}")),
                Err(error) => return Err(error.into()),
            }
        }
        drop(bar);
        arrays.collect(journal)?;

        let missing = journal.results.pending().len();
        if missing > 0 && jobs.is_empty() && !signals::is_interrupted() {
            let logs = arrays.folder().display();
            output::complain(format_args!(
                "{missing} of the tasks ended without a result; their logs are in {logs}"
            ));
        } else if missing > 0 && !jobs.is_empty() {
            output::remark(format_args!(
                "the tasks go on; `scancel {}` ends them",
                Vec::from_iter(jobs).join(" ")
            ));
        }
        Ok((!self.detach).into())
    }
}

/// Returns false on Ctrl-C.
fn sleep(pause: Duration) -> bool {
    let start = Instant::now();
    while start.elapsed() < pause && !signals::is_interrupted() {
        std::thread::sleep(NAP);
    }
    !signals::is_interrupted()
}
