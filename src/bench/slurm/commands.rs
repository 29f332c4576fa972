//! What `sbatch`, `squeue` and `scontrol` are told, and what they answer.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::Command;

use super::array::Array;
use crate::bench::error::BenchError;
use crate::bench::run::Run;

/// What a task gets beyond its query's limits. The task enforces those itself, so a timeout is a result.
/// If Slurm ended the task first, it would count as lost.
const SPARE_MINUTES: u64 = 2;
const SPARE_MEGABYTES: u64 = 512;

/// Slurm refuses much longer limits, and takes zero for none.
const MOST_MINUTES: u64 = 365 * 24 * 60;

/// No result comes of a task in one of these states. `COMPLETED` is not among them: such a task has written
/// its result, which a network file system may be slow to show.
const DEAD: [&str; 8] =
    ["BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"];

/// What all tasks of an array ask for.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Needs {
    minutes: u64,
    cpus: u16,
    megabytes: u64,
}

impl Needs {
    pub fn of(run: &Run) -> Self {
        let minutes = ((run.longest_seconds() / 60.0).ceil() as u64).saturating_add(SPARE_MINUTES);
        Self {
            minutes: if minutes > MOST_MINUTES { 0 } else { minutes },
            cpus: run.threads().and_then(|count| count.parse().ok()).unwrap_or(1).max(1),
            megabytes: run.megabytes.saturating_add(SPARE_MEGABYTES),
        }
    }
}

/// How the user wants arrays to be submitted.
pub struct Submission {
    /// The user's options for `sbatch`, which override the [`Needs`].
    pub options: Vec<String>,
    /// The most tasks in an array, and the most of those that run at once.
    pub length: Option<NonZeroUsize>,
    pub at_once: Option<NonZeroUsize>,
    /// Whether to return without waiting for the tasks.
    pub detach: bool,
}

impl Submission {
    /// Splits options for `sbatch` into words, and refuses those that would hide the tasks from `squeue`.
    pub fn parse_options(text: &str) -> Result<Vec<String>, String> {
        let words = shlex::split(text).ok_or("a quotation does not end")?;
        let find = |long: &[&str], short: &[char]| words.iter().find(|word| spells(word, long, short));
        if let Some(word) = find(&["array", "job-name", "wrap"], &['a', 'J']) {
            return Err(format!("the campaign sets {word} itself"));
        }
        if let Some(word) = find(&["clusters"], &['M']) {
            return Err(format!("in place of {word}, set SLURM_CLUSTERS, which squeue reads too"));
        }
        Ok(words)
    }

    pub(super) fn longest_array(&self) -> Result<usize, BenchError> {
        let settings = answer(Command::new("scontrol").args(["show", "config"]))?.to_lowercase();
        let limits = settings.split(['\n', ',']).filter_map(|setting| {
            let mut words = setting.rsplit(['=', ' ']).filter(|word| !word.is_empty());
            let (value, name) = words.next().zip(words.next())?;
            matches!(name, "maxarraysize" | "max_array_tasks").then(|| value.parse().ok())?
        });
        match limits.chain(self.length.map(NonZeroUsize::get)).min() {
            Some(length @ 1..) => Ok(length),
            _ => Err(BenchError::Slurm(
                "scontrol".into(),
                "it shows no MaxArraySize that allows job arrays".into(),
            )),
        }
    }

    /// Gives the job's number.
    pub(super) fn submit(&self, array: &Array, needs: &Needs) -> Result<String, BenchError> {
        let mut sbatch = Command::new("sbatch");
        sbatch.args([format!("--time={}", needs.minutes), format!("--cpus-per-task={}", needs.cpus)]);
        // sbatch refuses two kinds of memory request.
        if !self.options.iter().any(|option| option.starts_with("--mem-per-")) {
            sbatch.arg(format!("--mem={}M", needs.megabytes));
        }
        sbatch.args(["--open-mode=append", &format!("--output={}", log_pattern(array.folder()))]);
        sbatch.args(&self.options);
        let throttle = self.at_once.map(|count| format!("%{count}")).unwrap_or_default();
        sbatch.arg(format!("--array=0-{}{throttle}", array.length() - 1));
        sbatch.args([&format!("--job-name={}", array.name()), "--parsable"]).args(array.call());
        Ok(answer(&mut sbatch)?.trim().split(';').next().unwrap_or_default().into())
    }
}

/// Whether `sbatch` takes `word` for one of these options. It parses with `getopt_long`, which accepts
/// the start of a long name, and a short option after others that take no value.
fn spells(word: &str, long: &[&str], short: &[char]) -> bool {
    const WITHOUT_VALUE: [char; 6] = ['H', 'O', 'Q', 's', 'v', 'W'];
    match word.strip_prefix("--").and_then(|rest| rest.split('=').next()) {
        Some(start) => long.iter().any(|name| name.starts_with(start)),
        None => word
            .strip_prefix('-')
            .is_some_and(|rest| rest.trim_start_matches(WITHOUT_VALUE).starts_with(short)),
    }
}

/// The clusters that all of Slurm's commands address. The empty text stands for the local one.
pub fn chosen_clusters() -> String {
    std::env::var("SLURM_CLUSTERS").unwrap_or_default()
}

/// Makes sure that `squeue` looks where `sbatch` submits, and where it submitted these arrays.
/// Otherwise their tasks would pass for lost, and be submitted twice.
pub fn check_clusters<'a>(arrays: impl Iterator<Item = &'a Array>) -> Result<(), BenchError> {
    let chosen = chosen_clusters();
    if std::env::var("SBATCH_CLUSTERS").is_ok_and(|own| !own.is_empty() && own != chosen) {
        return Err(BenchError::SbatchClusters);
    }
    let other = arrays.filter_map(Array::clusters).find(|&clusters| clusters != chosen);
    other.map_or(Ok(()), |clusters| Err(BenchError::OtherCluster(clusters.into())))
}

/// The tasks of the named arrays that may yet give a result, by name and index, with their job numbers.
pub fn live_tasks(names: &[&str]) -> Result<HashMap<(String, usize), String>, BenchError> {
    if names.is_empty() {
        return Ok(HashMap::new());
    }
    let mut squeue = Command::new("squeue");
    squeue.args(["--noheader", "--all", "--array", "--states=all", "--format=%j %K %T %F"]);
    squeue.arg(format!("--name={}", names.join(",")));
    // The user's own filters would hide tasks, which would then be submitted twice.
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"SQUEUE_")) {
        squeue.env_remove(name);
    }
    let task = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [name, index, state, job] if !DEAD.contains(&state) => {
            Some(((name.into(), index.parse().ok()?), job.into()))
        }
        _ => None,
    };
    Ok(answer(&mut squeue)?.lines().filter_map(task).collect())
}

/// Slurm fills in `%a`, unless the pattern has a backslash: then it fills in nothing, and the tasks share a log.
fn log_pattern(folder: &Path) -> String {
    let folder = folder.to_string_lossy();
    if folder.contains('\\') {
        format!("{}/all.log", folder.replace('\\', r"\\"))
    } else {
        format!("{}/%a.log", folder.replace('%', "%%"))
    }
}

fn answer(command: &mut Command) -> Result<String, BenchError> {
    let name = command.get_program().to_string_lossy().into_owned();
    match command.output() {
        Err(error) => Err(BenchError::NoSlurm(name, error)),
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into()),
        Ok(output) => Err(BenchError::Slurm(name, String::from_utf8_lossy(&output.stderr).trim().into())),
    }
}
