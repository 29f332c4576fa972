//! `icpsolve bench`, as its users run it.

#[path = "bench/remainder.rs"]
mod remainder;
#[cfg(target_os = "linux")]
#[path = "bench/slurm.rs"]
mod slurm;

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

const SAT: &str = "DECL float [0, 1] x; EXPR x > 0.5;";
const UNSAT: &str = "DECL float [0, 1] x; EXPR x > 2;";
const ENDLESS: &str = "DECL int x, y, z; EXPR x > 0; y > 0; x^3 + y^3 = z^3;";
const HEADER: &str = "network,input,timeout,expected,flags\n";
const BOTH: &str = ",sat.hys,60,sat,\n,unsat.hys,60,unsat,\n";

struct Folder(TempDir);

impl Folder {
    fn with_suite(rows: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("sat.hys", SAT);
        folder.write("unsat.hys", UNSAT);
        folder.write("suite.csv", &format!("{HEADER}{rows}"));
        folder
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn command(&self, options: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_icpsolve"));
        command.current_dir(&self.0).args(["bench", "suite.csv"]).args(options.split(' '));
        // Where the stand-ins for Slurm are.
        let path = std::env::var("PATH").unwrap();
        command.env("PATH", format!("{}:{path}", self.0.path().join("bin").display()));
        command
    }

    /// Checks the exit status, and gives standard error.
    fn bench(&self, options: &str, status: i32) -> String {
        let Output { status: found, stderr, .. } = self.command(options).output().unwrap();
        let stderr = String::from_utf8(stderr).unwrap();
        assert_eq!(found.code(), Some(status), "{stderr}");
        stderr
    }

    /// These columns of each result, with spaces between them.
    fn table(&self, out: &str, columns: &[&str]) -> Vec<String> {
        let mut reader = csv::Reader::from_path(self.0.path().join(out).join("results.csv")).unwrap();
        let rows = reader.deserialize::<HashMap<String, String>>().map(Result::unwrap);
        rows.map(|row| columns.iter().map(|&name| &*row[name]).collect::<Vec<_>>().join(" ")).collect()
    }
}

/// Waits until a child of this process works on this file, and gives its number.
#[cfg(target_os = "linux")]
fn await_solver(parent: u32, file: &str) -> u32 {
    let is_solver = |process: &u32| {
        let read = |name| fs::read_to_string(format!("/proc/{process}/{name}")).unwrap_or_default();
        read("status").contains(&format!("PPid:\t{parent}\n")) && read("cmdline").contains(file)
    };
    for _ in 0..6000 {
        let processes = fs::read_dir("/proc").unwrap().flatten();
        let mut numbers = processes.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        if let Some(solver) = numbers.find(is_solver) {
            return solver;
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    panic!("no solver started on {file}");
}

#[cfg(target_os = "linux")]
fn signal(name: &str, process: u32) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {process}")]).status().unwrap().success());
}

#[test]
fn every_combination_runs_and_is_plotted() {
    let folder = Folder::with_suite(BOTH);
    folder.bench("--out out --engine full,icp --sums flat,chain,flat --jobs 3 --no-rewrite -- --seed 4", 0);
    let names = ["full-flat", "full-chain", "icp-flat", "icp-chain"];
    let expected = ["sat", "unsat"].map(|verdict| names.map(|name| format!("{name} {verdict}")));
    assert_eq!(folder.table("out", &["configuration", "verdict"]), expected.concat());
    for parts in folder.table("out", &["seconds", "read_seconds", "lower_seconds", "solve_seconds"]) {
        let parts: Vec<f64> = parts.split(' ').map(|part| part.parse().unwrap()).collect();
        assert!(parts[0] >= parts[1..].iter().sum(), "{parts:?}");
    }
    let page = folder.read("out/report.html");
    assert_eq!(page.matches("<svg").count(), 1 + 4);
    assert!(page.contains(&folder.read("out/full-flat_vs_icp-flat.svg")));
    assert!(page.contains(&folder.read("out/solved.svg")));
    assert!(!page.contains("src=") && !page.contains("href="));
}

#[test]
fn a_competition_list_has_no_header() {
    let folder = Folder::with_suite("");
    let benchmarks = Path::new(env!("CARGO_MANIFEST_DIR")).join("benchmarks");
    fs::copy(benchmarks.join("etcs/etcs_2x12.onnx"), folder.0.path().join("net.onnx")).unwrap();
    let property = fs::File::open(benchmarks.join("vnnlib/etcs_a.vnnlib")).unwrap();
    let mut packed = flate2::read::GzEncoder::new(property, Default::default());
    std::io::copy(&mut packed, &mut fs::File::create(folder.0.path().join("a.vnnlib.gz")).unwrap()).unwrap();
    folder.write("suite.csv", "\u{feff}net.onnx,a.vnnlib,60\r\n\r\n,,\r\nnet.onnx, a.vnnlib.gz, 60.5");
    folder.bench("--out out", 0);
    assert_eq!(folder.table("out", &["row", "verdict"]), ["0 sat", "1 sat"]);
}

#[test]
fn a_suite_may_come_from_a_spreadsheet() {
    let folder = Folder::with_suite("");
    let header = "sep=;\r\nNightly runs, 2024\r\n\r\nInput;Timeout;Notes;Expected;Network;Flags\r\n";
    folder.write(
        "suite.csv",
        &format!("{header}sat.hys;60,5;easy, quick;SAT\r\n;;;\r\nunsat.hys;60;;unsat\r\n"),
    );
    folder.bench("--out out", 0);
    assert_eq!(folder.table("out", &["expected", "verdict"]), ["sat sat", "unsat unsat"]);
    assert!(folder.read("out/report.html").contains("60 to 60.5 s"));
}

#[test]
fn a_wrong_answer_is_flagged_and_fails_also_after_resuming() {
    let folder = Folder::with_suite(",sat.hys,60,unsat,\n,unsat.hys,60,,\n");
    for _ in 0..2 {
        assert!(folder.bench("--out out", 1).contains("row 0 (sat.hys) under default: sat contradicts"));
        assert_eq!(folder.table("out", &["verdict", "contradicts"]), ["sat the known answer", "unsat "]);
        assert!(folder.read("out/report.html").contains("This campaign failed"));
    }
}

#[test]
fn results_cut_anywhere_resume_to_the_same_table() {
    let folder = Folder::with_suite(BOTH);
    let (options, columns) = ("--out out --engine full,icp", ["row", "input", "configuration", "verdict"]);
    folder.bench(options, 0);
    let (whole, table) = (folder.read("out/results.csv"), folder.table("out", &columns));
    for cut in [0, 10, whole.find('\n').unwrap() + 1, whole.len() / 2, whole.len() - 3, whole.len()] {
        folder.write("out/results.csv", &whole[..cut]);
        folder.bench(options, 0);
        assert_eq!(folder.table("out", &columns), table);
        let kept = whole[..cut].rfind('\n').unwrap_or(0);
        assert!(folder.read("out/results.csv").starts_with(&whole[..kept]), "finished queries ran again");
    }
}

#[test]
fn a_killed_campaign_gives_the_table_of_an_unbroken_one() {
    let folder = Folder::with_suite(&BOTH.repeat(20));
    let mut campaign = folder.command("--out killed --jobs 2").stdout(Stdio::null()).spawn().unwrap();
    let results = folder.0.path().join("killed/results.csv");
    while fs::read_to_string(&results).unwrap_or_default().lines().count() < 20 {
        assert!(campaign.try_wait().unwrap().is_none_or(|status| status.success()));
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    campaign.kill().unwrap();
    campaign.wait().unwrap();
    // A child that was just starting holds the folder's lock for a moment more.
    fs::File::open(results.with_file_name("campaign.json")).unwrap().lock().unwrap();
    assert!(folder.bench("--out killed", 0).contains("resuming"));
    folder.bench("--out unbroken", 0);
    let columns = ["row", "network", "input", "configuration", "expected", "verdict", "contradicts"];
    assert_eq!(folder.table("killed", &columns), folder.table("unbroken", &columns));
}

#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_stops_the_queries_and_keeps_those_that_are_done() {
    let folder = Folder::with_suite(",sat.hys,60,,\n,endless.hys,60,,\n,unsat.hys,60,,\n");
    folder.write("endless.hys", ENDLESS);
    let mut campaign = folder.command("--out out").stderr(Stdio::null()).spawn().unwrap();
    let solver = await_solver(campaign.id(), "endless.hys");
    signal("INT", campaign.id());
    assert_eq!(campaign.wait().unwrap().code(), Some(130));
    assert!(!Path::new(&format!("/proc/{solver}")).exists());
    assert_eq!(folder.table("out", &["row", "verdict"]), ["0 sat"]);
    folder.write("endless.hys", SAT);
    assert!(folder.bench("--out out", 0).contains("resuming: 1 of 3"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_killed_campaign_takes_its_queries_and_their_folders_with_it() {
    let (folder, temporary) = (Folder::with_suite(",endless.hys,600,,\n"), tempfile::tempdir().unwrap());
    folder.write("endless.hys", ENDLESS);
    let mut campaign = folder.command("--out out --check").env("TMPDIR", temporary.path()).spawn().unwrap();
    let solver = await_solver(campaign.id(), "endless.hys");
    // A process that has ended has no command line, even before its new parent has waited for it.
    let is_running = || fs::read(format!("/proc/{solver}/cmdline")).is_ok_and(|line| !line.is_empty());
    let has_files = || fs::read_dir(&temporary).unwrap().next().is_some();
    assert!(is_running() && has_files());
    campaign.kill().unwrap();
    campaign.wait().unwrap();
    let is_gone = (0..6000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        !is_running() && !has_files()
    });
    assert!(is_gone);
}

#[test]
fn a_competition_list_may_name_several_networks() {
    let folder = Folder::with_suite("");
    let network = Path::new(env!("CARGO_MANIFEST_DIR")).join("benchmarks/etcs/etcs_2x12.onnx");
    fs::copy(network, folder.0.path().join("a net.onnx")).unwrap();
    folder.write(
        "two.vnnlib",
        "(vnnlib-version <2.0>)
         (declare-network f (declare-input X real [3]) (declare-output Y real [2]))
         (declare-network g (declare-input U real [3]) (declare-output V real [2]))
         (assert (and (<= 0 X[0] 1) (<= 0 X[1] 1) (<= 0 X[2] 1) (<= 0 U[0] 1) (<= 0 U[1] 1) (<= 0 U[2] 1)))
         (assert (> (- Y[0] V[0]) 1000000))",
    );
    let networks = "[('f', 'a net.onnx'), ('g', 'a net.onnx')]";
    folder.write("suite.csv", &format!("\"{networks}\",./two.vnnlib,60\n"));
    folder.bench("--out out --check", 0);
    assert_eq!(folder.table("out", &["verdict", "check"]), ["unsat confirmed"]);

    let mut script =
        Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/vnncomp/run_instance.sh"));
    script.env("ICPSOLVE", env!("CARGO_BIN_EXE_icpsolve")).current_dir(&folder.0);
    assert!(script.args(["v1", "test", networks, "two.vnnlib", "result", "60"]).status().unwrap().success());
    assert_eq!(folder.read("result"), "unsat\n");
}

#[test]
fn campaigns_do_not_mix() {
    let folder = Folder::with_suite(BOTH);
    folder.bench("--out out", 0);
    let results = folder.read("out/results.csv");
    for (option, cause) in
        [("--engine icp", "configurations"), ("--timeout 5", "time limits"), ("--seed 1", "flags")]
    {
        let complaint = folder.bench(&format!("--out out {option}"), 1);
        assert!(complaint.contains("another campaign") && complaint.contains(cause), "{complaint}");
    }
    let running = fs::File::open(folder.0.path().join("out/campaign.json")).unwrap();
    running.lock().unwrap();
    assert!(folder.bench("--out out", 1).contains("is running"));
    assert_eq!(folder.read("out/results.csv"), results);
}

#[test]
fn errors_and_changed_files_run_again() {
    let folder = Folder::with_suite(",missing.hys,60,,\n,sat.hys,60,,\n");
    assert!(folder.bench("--out out", 1).contains("missing.hys"));
    assert_eq!(folder.table("out", &["verdict"]), ["error", "sat"]);
    folder.write("missing.hys", SAT);
    folder.write("sat.hys", UNSAT);
    folder.bench("--out out", 0);
    assert_eq!(folder.table("out", &["verdict"]), ["sat", "unsat"]);
}

#[cfg(unix)]
#[test]
fn names_stay_text() {
    let folder = Folder::with_suite(",=1+1,60,,\n,<b>x,60,,\n,--help.hys,60,,\n,\"a,\"\"b\nc.hys\",60,,\n");
    for name in ["=1+1", "<b>x", "--help.hys", "a,\"b\nc.hys"] {
        folder.write(name, SAT);
    }
    folder.command("--out out --engine full,icp").output().unwrap();
    let inputs = ["'=1+1", "<b>x", "'--help.hys", "a,\"b c.hys"].map(|name| [name; 2]).concat();
    assert_eq!(folder.table("out", &["input"]), inputs);
    assert_eq!(folder.table("out", &["verdict"])[4..], ["sat"; 4]);
    for file in ["out/report.html", "out/full_vs_icp.svg"] {
        let markup = folder.read(file);
        assert!(markup.contains("&lt;b&gt;x") && !markup.contains("<b>x"));
    }
}

#[test]
fn limits_give_their_verdicts() {
    let folder = Folder::with_suite(",sat.hys,60,sat,\n");
    folder.bench("--out small --memory 1", 0);
    assert_eq!(folder.table("small", &["verdict"]), ["memout"]);
    let names: Vec<String> = (0..100_000).map(|index| format!("x{index}")).collect();
    folder.write("sat.hys", &format!("DECL float [0, 1] {}; EXPR {} > 1;", names.join(","), names.join("+")));
    folder.bench("--out short --timeout 0", 0);
    assert_eq!(folder.table("short", &["verdict"]), ["timeout"]);
}

#[test]
fn bad_suites_name_their_fault() {
    let folder = Folder::with_suite("");
    for (suite, cause) in [
        ("", "no instances"),
        ("only.onnx\n", "line 1: expected the columns"),
        (",a.hys,1\n,a.hys,soon\n", "line 2: the timeout \"soon\""),
        (";a.hys;3,600\n", "the timeout \"3,600\""),
        (",a.hys,1,,--seed\0\n", "NUL"),
        (",a.hys,1,holds\n", "\"holds\" is not sat"),
        (",a.hys,1,,--minimize 'x\n", "quotation"),
        ("input,timeout,expectd\n", "no column \"expectd\""),
    ] {
        folder.write("suite.csv", suite);
        let complaint = folder.bench("--out out", 1);
        assert!(complaint.contains("suite.csv") && complaint.contains(cause), "{complaint}");
    }
    folder.bench("--out out --engine fast", 2);
    folder.bench("--out out --jobs 0", 2);
}
