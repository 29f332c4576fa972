//! `bench --slurm` against stand-ins for Slurm's commands. `scripts/check_slurm.sh` uses the real ones.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use super::{BOTH, ENDLESS, Folder, SAT, await_solver, signal};

/// Queues each task as a file with its line of `squeue`, or runs it at once if there is a file `eager`.
const SBATCH: &str = r#"
[ -e full ] && { echo 'sbatch: error: too many jobs' >&2; exit 1; }
echo "$@" >> calls
job=$(($(wc -l < calls)))
while [ $# -gt 3 ]; do
    case $1 in --array=0-*) last=${1#*=0-} ;; --job-name=*) name=${1#*=} ;; esac
    shift
done
printf '%s\n' "$@" > "job_$job"
for index in $(seq 0 "${last%\%*}"); do
    if [ -e eager ]; then (cd / && SLURM_ARRAY_TASK_ID=$index sh "$@")
    else echo "$name $index PENDING $job" > "task_${job}_$index"; fi
done
echo "$job;cluster"
"#;
const SQUEUE: &str = r#"
[ -e down ] && { echo 'squeue: error: no controller' >&2; exit 1; }
[ -n "$SQUEUE_PARTITION" ] || cat task_* 2> /dev/null || true
"#;
const SCONTROL: &str =
    "echo 'MaxArraySize    = 100'; echo 'SchedulerParameters     = max_array_tasks=3,defer'";

const DETACHED: &str = "--out out --slurm --detach";

impl Folder {
    fn with_cluster(rows: &str) -> Self {
        let folder = Self::with_suite(rows);
        fs::create_dir(folder.0.path().join("bin")).unwrap();
        for (name, script) in [("sbatch", SBATCH), ("squeue", SQUEUE), ("scontrol", SCONTROL)] {
            folder.write(&format!("bin/{name}"), &format!("#!/bin/sh\n{script}\n"));
            fs::set_permissions(folder.0.path().join("bin").join(name), fs::Permissions::from_mode(0o755))
                .unwrap();
        }
        folder
    }

    /// Takes a task off the queue, as the command that a node runs.
    fn task(&self, job: usize, index: usize) -> Command {
        fs::remove_file(self.0.path().join(format!("task_{job}_{index}"))).unwrap();
        let mut command = Command::new("sh");
        command.args(self.read(&format!("job_{job}")).lines()).env("SLURM_ARRAY_TASK_ID", index.to_string());
        command.current_dir("/").stderr(Stdio::null());
        command
    }

    fn finish(&self, job: usize, index: usize) -> bool {
        self.task(job, index).status().unwrap().success()
    }

    fn calls(&self) -> Vec<String> {
        self.read("calls").lines().map(String::from).collect()
    }
}

#[test]
fn a_cluster_gives_the_table_of_a_local_run() {
    let folder = Folder::with_cluster(&format!("{BOTH},$(touch%a).hys,inf,,\n,missing.hys,60,,\n"));
    folder.write("$(touch%a).hys", SAT);
    folder.write("eager", "");
    let out = "it's\t\"$HOME\"%j";
    for place in ["local".into(), format!("{out} --slurm")] {
        assert!(folder.bench(&format!("--out {place} --engine full,icp --check"), 1).contains("missing.hys"));
    }
    let columns = ["row", "input", "configuration", "verdict", "decisions", "check", "remark", "checksum"];
    assert_eq!(folder.table(out, &columns), folder.table("local", &columns));
    assert_eq!(folder.table(out, &["verdict"])[4], "sat");
    let files = |out: &str| -> std::collections::BTreeSet<_> {
        fs::read_dir(folder.0.path().join(out)).unwrap().map(|entry| entry.unwrap().file_name()).collect()
    };
    assert_eq!(files(out), files("local"));
    assert!(folder.calls()[0].contains("\"$HOME\"%%j/slurm/"));
}

#[test]
fn arrays_ask_for_what_their_queries_need() {
    let folder = Folder::with_cluster(&format!("{BOTH}{BOTH},sat.hys,14400,,--threads 4\n"));
    folder
        .bench(&format!("{DETACHED} --memory 1000 --jobs 2 --sbatch --partition=long --sbatch=--time=9"), 0);
    let starts = [(4, 1, "0-2%2"), (4, 1, "0-0%2"), (243, 4, "0-0%2")];
    assert_eq!(folder.calls().len(), starts.len());
    for (call, (minutes, cpus, array)) in folder.calls().iter().zip(starts) {
        assert!(call.starts_with(&format!("--time={minutes} --cpus-per-task={cpus} --mem=1512M ")), "{call}");
        assert!(call.contains(&format!("--partition=long --time=9 --array={array} ")), "{call}");
    }
    folder.bench("--out other --slurm --detach --array-size 2 --sbatch=--mem-per-cpu=1G", 0);
    assert!(folder.calls()[3].contains("--array=0-1 ") && !folder.calls()[3].contains("--mem="));
    for option in ["--array=1", "--arr=1", "-Jname", "--clusters=far", "--cluster=far", "-HMfar", "'open"] {
        folder.bench(&format!("{DETACHED} --sbatch={option}"), 2);
    }
}

#[test]
fn only_lost_tasks_are_submitted_again() {
    let folder = Folder::with_cluster(&format!("{BOTH}{BOTH},missing.hys,60,,\n"));
    folder.bench(DETACHED, 0);
    assert!(folder.finish(1, 0) && folder.finish(2, 1));
    folder.write("task_1_1", &folder.read("task_1_1").replace("PENDING", "CANCELLED"));
    drop(folder.task(1, 2));
    folder.write("task_2_0", &folder.read("task_2_0").replace("PENDING", "RUNNING"));
    for _ in 0..2 {
        assert!(folder.command(DETACHED).env("SQUEUE_PARTITION", "other").output().unwrap().status.success());
        assert_eq!(folder.table("out", &["row", "verdict"]), ["0 sat", "4 error"]);
        assert!(folder.calls().len() == 3 && folder.calls()[2].contains("--array=0-1 "));
    }
    assert!(folder.bench(&format!("{DETACHED} --seed 1"), 1).contains("another campaign"));
    assert!(folder.finish(2, 0) && folder.finish(3, 0) && folder.finish(3, 1));
    folder.bench(DETACHED, 1);
    assert_eq!(folder.table("out", &["verdict"]), ["sat", "unsat", "sat", "unsat", "error"]);
}

#[test]
fn tasks_are_never_sought_on_another_cluster_than_their_own() {
    let folder = Folder::with_cluster(BOTH);
    let complaint = |variables: &[&str]| {
        let mut command = folder.command(&format!("{DETACHED} --sbatch=--cluster-constraint=gpu"));
        let output = command.envs(variables.iter().map(|name| (name, "far"))).output().unwrap();
        (!output.status.success()).then(|| String::from_utf8(output.stderr).unwrap())
    };
    assert!(complaint(&["SBATCH_CLUSTERS"]).unwrap().contains("set SLURM_CLUSTERS"));
    assert_eq!(complaint(&["SLURM_CLUSTERS"]), None);
    assert_eq!(complaint(&["SLURM_CLUSTERS", "SBATCH_CLUSTERS"]), None);
    assert!(complaint(&[]).unwrap().contains("submitted with SLURM_CLUSTERS=\"far\""));
    assert_eq!(folder.calls().len(), 1);
}

#[test]
fn a_result_about_other_files_does_not_count() {
    let folder = Folder::with_cluster(",sat.hys,60,,\n,sat.hys,60,,\n");
    folder.bench(DETACHED, 0);
    assert!(folder.finish(1, 0));
    folder.write("sat.hys", super::UNSAT);
    assert!(!folder.finish(1, 1));
    folder.write("eager", "");
    folder.bench("--out out --slurm", 0);
    assert_eq!(folder.table("out", &["verdict"]), ["unsat", "unsat"]);
}

/// Slurm signals all processes of a task, and the solver may get it first.
#[test]
fn a_task_that_is_stopped_leaves_no_result() {
    let folder = Folder::with_cluster(&",endless.hys,60,,\n".repeat(3));
    folder.write("endless.hys", ENDLESS);
    folder.bench(DETACHED, 0);
    for (index, (name, is_for_solver)) in
        [("TERM", false), ("TERM", true), ("KILL", true)].into_iter().enumerate()
    {
        let mut task = folder.task(1, index).spawn().unwrap();
        let solver = await_solver(task.id(), "endless.hys");
        signal(name, if is_for_solver { solver } else { task.id() });
        assert_eq!(task.wait().unwrap().code(), Some(1));
    }
    assert!(folder.bench(DETACHED, 0).contains("an array of 3"));
    assert!(folder.table("out", &["verdict"]).is_empty());
}

#[test]
fn slurms_refusals_are_passed_on() {
    let folder = Folder::with_cluster(BOTH);
    folder.write("full", "");
    // A refused campaign does not hold on to its folder.
    assert!(folder.bench(&format!("{DETACHED} --memory 999999"), 1).contains("too many jobs"));
    fs::remove_file(folder.0.path().join("full")).unwrap();
    folder.bench(DETACHED, 0);
    folder.write("down", "");
    assert!(folder.bench(DETACHED, 1).contains("no controller"));
    assert_eq!(folder.calls().len(), 1);
    let without = folder.command("--out other --slurm").env("PATH", folder.0.path()).output().unwrap();
    assert!(String::from_utf8_lossy(&without.stderr).contains("which --slurm needs"));
}

#[test]
fn a_wait_that_ends_with_lost_tasks_fails() {
    let folder = Folder::with_cluster(BOTH);
    folder.write("bin/squeue", "#!/bin/sh\n");
    assert!(folder.bench("--out out --slurm", 1).contains("2 of the tasks ended without a result"));
    folder.bench("--out out", 0);
    assert_eq!(folder.table("out", &["verdict"]), ["sat", "unsat"]);
}
