//! Campaigns: every instance of a suite under every configuration, each in a process of its own.
//!
//! [`run`] does what `icpsolve bench` does, and either can resume the other's folder.

use std::fmt;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Encoding, Engine, Error, ErrorKind, Stop, Sums, Verdict};
pub use crate::bench::Progress;
use crate::bench::slurm::{self, Arrays, Submission};
use crate::bench::{self, BenchError, Campaign, Cell, Configuration, Journal};

/// How a campaign runs. Each combination of `engines`, `encodings` and `sums` is a configuration, and
/// an empty list leaves that option at its default.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The path of the `icpsolve` executable that answers the queries.
    pub program: PathBuf,
    /// The time limit of each query. Without one, the suite gives it.
    pub timeout: Option<Duration>,
    /// The memory limit of each query.
    pub memory_megabytes: u64,
    /// How many queries run at once. Without a number, one does, or as many as Slurm starts.
    pub jobs: Option<NonZeroUsize>,
    /// Whether each answer comes with a certificate, which is then checked.
    pub check: bool,
    /// Whether each answer's certificate is kept in the campaign's folder, as a [`Dossier`](crate::Dossier) needs. Those of a
    /// remainder are also kept under `check`.
    pub keep_proofs: bool,
    pub engines: Vec<Engine>,
    pub encodings: Vec<Encoding>,
    pub sums: Vec<Sums>,
    /// Further command-line arguments for every query.
    pub flags: Vec<String>,
    /// Runs the queries on a cluster.
    pub slurm: Option<Slurm>,
    /// A request ends the local queries, or the wait for the cluster. The results so far are kept.
    pub stop: Stop,
}

impl Options {
    /// The defaults of the command line, with this executable.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self {
            program: program.into(),
            timeout: None,
            memory_megabytes: 8192,
            jobs: None,
            check: false,
            keep_proofs: false,
            engines: Vec::new(),
            encodings: Vec::new(),
            sums: Vec::new(),
            flags: Vec::new(),
            slurm: None,
            stop: Stop::default(),
        }
    }

    fn campaign(&self, suite: &Path, folder: &Path) -> Result<Campaign, BenchError> {
        fn names<T: PartialEq>(table: &[(&str, T)], choices: &[T]) -> Vec<String> {
            let name = |choice: &T| table.iter().find(|(_, own)| own == choice).map(|&(name, _)| name.into());
            choices.iter().filter_map(name).collect()
        }
        let mut instances = bench::read_suite(suite, self.timeout.map(|limit| limit.as_secs_f64()))?;
        bench::admit_parts(&mut instances, suite, self.check || self.keep_proofs)?;
        let keeps_proofs = self.keep_proofs || (self.check && instances[0].part.is_some());
        Ok(Campaign {
            // The dot keeps the path from being read as an option.
            proofs: keeps_proofs.then(|| Path::new(".").join(folder).join("proofs")),
            program: std::path::absolute(&self.program).unwrap_or_else(|_| self.program.clone()),
            instances,
            suite: suite.into(),
            configurations: Configuration::product(&[
                ("--engine", &names(Engine::NAMES, &self.engines)),
                ("--encoding", &names(Encoding::NAMES, &self.encodings)),
                ("--sums", &names(Sums::NAMES, &self.sums)),
            ]),
            flags: self.flags.clone(),
            memory_megabytes: self.memory_megabytes,
            checks: self.check,
        })
    }
}

/// How the queries go to a Slurm cluster, as the tasks of job arrays.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Slurm {
    /// The most tasks in an array. Without a number, as many as the cluster allows.
    pub array_size: Option<NonZeroUsize>,
    /// Whether to return without waiting for the tasks. A later call collects their results.
    pub detach: bool,
    options: Vec<String>,
}

impl Slurm {
    /// Adds options for `sbatch`, split into words as a shell would. It refuses those that would hide
    /// the tasks from the campaign.
    pub fn add_options(&mut self, text: &str) -> Result<(), Error> {
        self.options.extend(Submission::parse_options(text).map_err(ErrorKind::Setting.because())?);
        Ok(())
    }
}

/// Runs the queries of `suite` that have no result in `folder` yet, and records each in its `results.csv`.
pub fn run(
    suite: impl AsRef<Path>,
    folder: impl AsRef<Path>,
    options: &Options,
    mut notify: impl FnMut(Progress),
) -> Result<Results, Error> {
    let folder = folder.as_ref();
    let mut journal = Journal::open(options.campaign(suite.as_ref(), folder)?, folder)?;
    let mut arrays = Arrays::open(folder, &journal)?;
    arrays.collect(&mut journal)?;
    let done = journal.results.measured.len();
    if done > 0 {
        notify(Progress::Resumed { done, total: done + journal.results.pending().len() });
    }
    let mut slurm_jobs = Vec::new();
    if let Some(Slurm { array_size, detach, options: words }) = options.slurm.clone() {
        let submission = Submission { options: words, length: array_size, at_once: options.jobs, detach };
        slurm_jobs.extend(arrays.run(&submission, &mut journal, &options.stop, &mut notify)?);
    } else {
        let jobs = options.jobs.map_or(1, NonZeroUsize::get);
        bench::local::run(&mut journal, jobs, &options.stop, &mut notify)?;
    }
    if !journal.results.measured.is_empty() {
        journal.tidy()?;
    }
    if journal.results.pending().is_empty() {
        arrays.remove();
        journal.results.join_certificates()?;
    }
    Ok(Results { table: journal.results, folder: folder.into(), slurm_jobs })
}

/// Runs one task of the job array in `folder`, as a node does for `icpsolve bench-task`. It changes the
/// working directory of the process to that from which the array was submitted.
pub fn run_task(folder: impl AsRef<Path>, index: usize, stop: &Stop) -> Result<(), Error> {
    Ok(slurm::run_task(folder.as_ref(), index, stop)?)
}

impl From<BenchError> for Error {
    fn from(error: BenchError) -> Self {
        ErrorKind::Campaign.with(error)
    }
}

/// What a campaign has found so far. It displays as a line of totals for each configuration.
pub struct Results {
    pub(super) table: bench::Results,
    folder: PathBuf,
    slurm_jobs: Vec<String>,
}

impl Results {
    /// The queries that have a result, in the suite's order.
    pub fn measurements(&self) -> impl ExactSizeIterator<Item = Measurement<'_>> {
        self.table.measured.keys().map(|&cell| Measurement { table: &self.table, cell })
    }

    /// How many queries have no result yet. The same call runs or collects them.
    pub fn pending(&self) -> usize {
        self.table.pending().len()
    }

    /// The numbers of the Slurm jobs from which results are still to come.
    pub fn slurm_jobs(&self) -> &[String] {
        &self.slurm_jobs
    }

    /// A sentence for each query that ended in an error, has a refused certificate, or contradicts the
    /// known answer or another configuration.
    pub fn faults(&self) -> Vec<String> {
        self.table.faults()
    }

    /// A sentence for each row that no configuration has settled: it has no verdict, its `unsat` is
    /// vacuous, or the campaign checks its answers and has not confirmed this one.
    pub fn undecided(&self) -> Vec<String> {
        self.table.undecided()
    }

    /// If the suite is a [remainder](crate::Settings::remainder): the verdict on the whole query.
    pub fn joined(&self) -> Option<Verdict> {
        self.table.joined().map(|joined| match joined.verdict {
            bench::Verdict::Sat => Verdict::Sat,
            bench::Verdict::Unsat => Verdict::Unsat,
            _ => Verdict::Unknown,
        })
    }

    /// Writes `report.html` and its plots into the campaign's folder, and gives the page's path.
    pub fn save_report(&self) -> Result<PathBuf, Error> {
        Ok(bench::write_report(&self.table, &self.folder)?)
    }
}

impl fmt::Display for Results {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.table.fmt(out)
    }
}

/// The result of one query. It serialises as the object that `icpsolve bench --json` prints.
pub struct Measurement<'a> {
    table: &'a bench::Results,
    cell: Cell,
}

impl Measurement<'_> {
    /// The instance's row in the suite, from 0.
    pub fn row(&self) -> usize {
        self.cell.row
    }

    /// A name such as `icp-dedicated`.
    pub fn configuration(&self) -> String {
        self.table.campaign.configurations[self.cell.column].to_string()
    }

    /// The name of the solver's verdict, or `memout` or `error`.
    pub fn verdict(&self) -> String {
        self.table.measured[&self.cell].verdict.to_string()
    }

    /// The time of the whole process.
    pub fn seconds(&self) -> f64 {
        self.table.measured[&self.cell].seconds
    }
}

impl serde::Serialize for Measurement<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serde_json::json!(self.table.measured[&self.cell]);
        object["row"] = self.row().into();
        object["configuration"] = self.configuration().into();
        object["contradicts"] = self.table.contradicted(self.cell).into();
        object.serialize(serializer)
    }
}
