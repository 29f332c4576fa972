//! The folder of one job array: its plan, its script, and a result and a log for each task.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::commands::chosen_clusters;
use crate::atomic_file;
use crate::bench::campaign::Cell;
use crate::bench::checksum;
use crate::bench::error::{BenchError, about};
use crate::bench::guard::Guard;
use crate::bench::journal::Journal;
use crate::bench::measurement::Measurement;
use crate::bench::results::Results;
use crate::bench::run::Run;
use crate::solver::Stop;

const PREFIX: &str = "icpsolve-";
const PLAN: &str = "plan.json";
const SCRIPT: &str = "task.sh";

/// Paths reach the script as arguments, so no shell reads them as code.
const SCRIPT_TEXT: &str = "#!/bin/sh\nexec \"$1\" bench-task \"$2\" \"$SLURM_ARRAY_TASK_ID\"\n";

pub struct Array {
    folder: PathBuf,
    plan: Plan,
}

#[derive(Serialize, Deserialize)]
struct Plan {
    /// The checksums of the campaign's description, and of the solver that submitted the array.
    campaign: u32,
    build: u32,
    /// The value of `SLURM_CLUSTERS` at the submission, if the plan records it.
    clusters: Option<String>,
    /// Where relative paths start.
    directory: PathBuf,
    tasks: Vec<Task>,
}

#[derive(Serialize, Deserialize)]
struct Task {
    #[serde(rename = "query")]
    cell: Cell,
    /// The checksum of the query's files.
    checksum: u32,
    run: Run,
}

impl Array {
    /// The folder's random name is also the job's. It is on disk before the job exists, so no job goes unknown.
    pub fn create(parent: &Path, cells: &[Cell], journal: &Journal) -> Result<Self, BenchError> {
        let campaign = &journal.results.campaign;
        let task = |&cell: &Cell| Task {
            cell,
            checksum: campaign.instances[cell.row].checksum(),
            run: campaign.run(cell),
        };
        let folder = parent.join(format!("{PREFIX}{:012x}", fastrand::u64(..1 << 48)));
        let create = || -> io::Result<Plan> {
            let plan = Plan {
                campaign: journal.identity,
                build: checksum::of_build(&campaign.program),
                clusters: Some(chosen_clusters()),
                directory: std::env::current_dir()?,
                tasks: cells.iter().map(task).collect(),
            };
            fs::create_dir(&folder)?;
            atomic_file::save(&folder.join(SCRIPT), |out| out.write_all(SCRIPT_TEXT.as_bytes()))?;
            atomic_file::save(&folder.join(PLAN), |out| Ok(serde_json::to_writer(out, &plan)?))?;
            Ok(plan)
        };
        Ok(Self { plan: create().map_err(about(&folder))?, folder })
    }

    /// Gives nothing for a folder that is no array's.
    pub fn open(folder: &Path) -> Result<Option<Self>, BenchError> {
        let is_named =
            folder.file_name().and_then(|name| name.to_str()).is_some_and(|name| name.starts_with(PREFIX));
        (is_named && folder.join(PLAN).exists()).then(|| Self::read(folder)).transpose()
    }

    fn read(folder: &Path) -> Result<Self, BenchError> {
        let path = folder.join(PLAN);
        let plan = serde_json::from_slice(&fs::read(&path).map_err(about(&path))?).map_err(about(&path))?;
        Ok(Self { folder: folder.into(), plan })
    }

    pub fn belongs_to(&self, journal: &Journal) -> bool {
        self.plan.campaign == journal.identity
    }

    pub fn clusters(&self) -> Option<&str> {
        self.plan.clusters.as_deref()
    }

    pub fn name(&self) -> &str {
        self.folder.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn length(&self) -> usize {
        self.plan.tasks.len()
    }

    /// The script, and its arguments.
    pub fn call(&self) -> [PathBuf; 3] {
        [self.folder.join(SCRIPT), self.plan.tasks[0].run.program.clone(), self.folder.clone()]
    }

    /// The index and the cell of each task whose result is missing, unless its files have changed since.
    pub fn wanted(&self, results: &Results) -> Vec<(usize, Cell)> {
        let is_wanted = |Task { cell, checksum, .. }: &Task| {
            !results.measured.contains_key(cell)
                && results.campaign.instances[cell.row].checksum() == *checksum
        };
        let tasks = self.plan.tasks.iter().enumerate();
        tasks.filter(|(_, task)| is_wanted(task)).map(|(index, task)| (index, task.cell)).collect()
    }

    /// A result that cannot be read counts as missing.
    pub fn result(&self, index: usize) -> Option<Measurement> {
        let result: Measurement = serde_json::from_slice(&fs::read(self.result_path(index)).ok()?).ok()?;
        Some(Measurement { build: result.build.or(Some(self.plan.build)), ..result })
    }

    pub fn remove(&self) {
        let _ = fs::remove_dir_all(&self.folder);
    }

    fn result_path(&self, index: usize) -> PathBuf {
        self.folder.join(format!("{index}.json"))
    }
}

/// What a node does for one task. It succeeds only if it leaves a result. A fault of the node leaves none,
/// so that the task is submitted again.
pub fn run_task(folder: &Path, index: usize, stop: &Stop) -> Result<(), BenchError> {
    let array = Array::read(&std::path::absolute(folder).map_err(about(folder))?)?;
    let Plan { directory, tasks, .. } = &array.plan;
    let lost = |cause: &str| BenchError::Lost(cause.into());
    let Task { checksum, run, .. } = tasks.get(index).ok_or_else(|| lost("the array is shorter"))?;
    std::env::set_current_dir(directory).map_err(about(directory))?;
    if checksum::combined(run.files().map(|path| checksum::of_file(path))) != *checksum {
        return Err(lost("its files have changed since it was submitted, or this node cannot read them"));
    }
    let measurement = run.measure(&Guard::start(run.checks).map_err(about(&std::env::temp_dir()))?, stop)?;
    if measurement.is_cut_off {
        return Err(lost("it was stopped from outside"));
    }
    let path = array.result_path(index);
    atomic_file::save(&path, |out| Ok(serde_json::to_writer(out, &measurement)?)).map_err(about(&path))
}
