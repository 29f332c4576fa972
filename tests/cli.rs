//! What holds for every command: Ctrl-C, closed pipes, full disks, scarce memory and upper-case suffixes.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

const FERMAT: &str = "DECL int x, y, z; EXPR x > 0; y > 0; x^3 + y^3 = z^3;";
const FERMAT_SMT: &str = "(declare-const x Int) (declare-const y Int) (declare-const z Int)
    (assert (and (> x 0) (> y 0) (= (+ (* x x x) (* y y y)) (* z z z)))) (check-sat) (check-sat)";
const COUNTER: &str = "DECL int [0, 1000000000] n; INIT n = 0; TRANS n' = n + 1; TARGET n = 1000000000;";

/// A quick call of each command, and the file that it writes.
const CALLS: [(&str, Option<&str>); 13] = [
    ("easy.hys", None),
    ("easy.smt2 --proof easy.proof", Some("easy.proof")),
    ("verify severe.vnnlib --network etcs.onnx --proof severe.proof", Some("severe.proof")),
    ("check severe.proof severe.vnnlib --network etcs.onnx", None),
    ("export severe.vnnlib --network etcs.onnx", None),
    (
        "robust images.csv --network mnist.onnx --row 0 --epsilon 0.5 --out out",
        Some("out/row0_counterexample.csv"),
    ),
    ("attack images.csv --network mnist.onnx --row 1 --out out", Some("out/row1_attack.csv")),
    ("reach severe.vnnlib --network etcs.onnx --out stars.json", Some("stars.json")),
    ("reach severe.vnnlib --network etcs.onnx --plot stars.svg", Some("stars.svg")),
    ("explore easy.gym", None),
    ("bench suite.csv --out out", Some("out/results.csv")),
    ("supports --onnx-operators", None),
    ("completions bash", None),
];

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, file) in [
            ("etcs.onnx", "etcs/etcs_2x12.onnx"),
            ("deep.onnx", "etcs/etcs_5x100.onnx"),
            ("mnist.onnx", "mnist/mnist_392_196.onnx"),
            ("severe.vnnlib", "vnnlib/etcs_severe.vnnlib"),
            ("images.csv", "images.csv"),
        ] {
            let original = Path::new(env!("CARGO_MANIFEST_DIR")).join("benchmarks").join(file);
            std::os::unix::fs::symlink(original, folder.0.path().join(name)).unwrap();
        }
        folder.write("easy.hys", "DECL float [0, 1] x; EXPR x > 2;");
        folder.write("easy.smt2", "(declare-const x Real) (assert (< (* x x) 0)) (check-sat)");
        folder.write("easy.gym", "if (x > 0) return 1; return 0;");
        folder.write("suite.csv", ",easy.hys,60\n");
        folder
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), content).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    /// `call` is a shell's command line after the program's name, and `setting` comes before it.
    fn command(&self, setting: &str, call: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("{setting}\nexec \"$0\" {call}"), env!("CARGO_BIN_EXE_icpsolve")]);
        command.current_dir(&self.0).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, setting: &str, call: &str, status: i32) -> (String, String) {
        texts(self.command(setting, call).output().unwrap(), status, call)
    }

    /// Returns once the program is reading standard input, which is left open.
    fn start(&self, call: &str, input: &[u8]) -> Child {
        let mut child = self.command("", call).stdin(Stdio::piped()).spawn().unwrap();
        let more_than_a_pipe_holds = vec![b'\n'; 1 << 17];
        child.stdin.as_mut().unwrap().write_all(&[&more_than_a_pipe_holds, input].concat()).unwrap();
        child
    }

    fn assert_no_drafts(&self) {
        let drafts = Command::new("find").arg(self.0.path()).args(["-name", "*.part"]).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&drafts.stdout), "");
    }
}

fn texts(output: Output, status: i32, call: &str) -> (String, String) {
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{call}: {stderr}");
    (stdout, stderr)
}

fn press_ctrl_c(child: &Child) {
    assert!(
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
    );
}

/// Each call, in text and in JSON, has to end with this line and the statistics.
fn assert_ctrl_c_is_answered(folder: &Folder, calls: &[(&str, &[u8], &str)], is_reading: bool) {
    let interrupt = |call: &str, input| {
        let mut child = folder.start(call, input);
        let _held_open = child.stdin.take().filter(|_| is_reading);
        press_ctrl_c(&child);
        texts(child.wait_with_output().unwrap(), 0, call)
    };
    for &(call, input, verdict) in calls {
        let (text, statistics) = interrupt(call, input);
        assert_eq!(text.lines().filter(|line| line.contains(verdict)).count(), 1, "{call}: {text}");
        assert!(statistics.contains("solve_seconds"), "{call}: {statistics}");
        let (lines, _) = interrupt(&format!("{call} --json"), input);
        let last: Value = serde_json::from_str(lines.lines().last().unwrap()).unwrap();
        assert!(last["verdict"] == "unknown" && last["interrupted"] == true, "{call}: {last}");
        assert!(last["stats"]["read_seconds"].is_number(), "{call}: {last}");
    }
}

#[test]
fn ctrl_c_ends_a_search() {
    let folder = Folder::new();
    let (severe, images) = (folder.read("severe.vnnlib"), folder.read("images.csv"));
    let paths: String = (0..40).map(|index| format!("if (x{index} > 0) s = s + 1;\n")).collect();
    let calls: [(&str, &[u8], &str); _] = [
        ("-", FERMAT.as_bytes(), "UNKNOWN"),
        ("-", COUNTER.as_bytes(), "UNKNOWN ("),
        ("-", FERMAT_SMT.as_bytes(), "unknown"),
        ("verify - --network deep.onnx --engine icp", &severe, "unknown"),
        ("robust - --network mnist.onnx --epsilon 0.01 --engine icp --threads 1", &images, "1 undecided"),
        ("explore -", paths.as_bytes(), "unknown"),
    ];
    assert_ctrl_c_is_answered(&folder, &calls, false);
}

#[test]
fn ctrl_c_ends_the_reading_of_a_file() {
    let calls: [(&str, &[u8], &str); _] = [
        ("-", b"DECL", "UNKNOWN (interrupted)"),
        ("-", b"(assert", "unknown"),
        ("verify - --network etcs.onnx", b"", "unknown"),
        ("reach - --network etcs.onnx", b"", "unknown"),
        ("robust - --network mnist.onnx --epsilon 0.01", b"", "unknown"),
        ("attack - --network mnist.onnx", b"", "unknown"),
        ("explore -", b"", "unknown"),
    ];
    assert_ctrl_c_is_answered(&Folder::new(), &calls, true);
}

#[test]
fn ctrl_c_costs_no_older_file() {
    let folder = Folder::new();
    folder.run("", "easy.smt2 --proof old", 0);
    let old = folder.read("old");
    for (call, input, status) in [
        ("- --proof old", FERMAT_SMT, 0),
        ("- --proof old", "(assert", 0),
        ("export - --network etcs.onnx -o old", "", 130),
        ("check old -", "", 130),
    ] {
        let mut child = folder.start(call, input.as_bytes());
        let _held_open = child.stdin.take();
        press_ctrl_c(&child);
        texts(child.wait_with_output().unwrap(), status, call);
        assert_eq!(folder.read("old"), old, "{call}");
        folder.assert_no_drafts();
    }
}

#[test]
fn a_second_ctrl_c_ends_a_program_that_cannot_print() {
    let folder = Folder::new();
    let echoes = format!("(echo \"{}\")", "long ".repeat(1 << 15));
    let mut child = folder.start("-", echoes.as_bytes());
    std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    while child.try_wait().unwrap().is_none() {
        press_ctrl_c(&child);
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    assert_eq!(child.wait().unwrap().signal(), Some(2));
}

#[test]
fn closed_pipes_and_full_devices_give_no_panic() {
    let folder = Folder::new();
    let closed_pipe = || std::io::pipe().unwrap().1;
    for (call, _) in CALLS {
        folder.run("", &format!("{call} 2> /dev/full"), 0);
        let (_, complaint) = folder.run("", &format!("{call} > /dev/full"), 1);
        assert!(complaint.contains("cannot write to standard output: No space"), "{call}: {complaint}");
        let mut command = folder.command("", &format!("-v {call}"));
        texts(command.stdout(closed_pipe()).stderr(closed_pipe()).output().unwrap(), 0, call);
        folder.assert_no_drafts();
    }
    folder.run("", "missing.hys > /dev/full 2>&1", 1);
    folder.run("", "easy.hys --stats --proof /dev/null 2> /dev/full", 0);
    assert!(
        folder.run("", "export severe.vnnlib --network etcs.onnx -o /dev/full", 1).1.contains("No space")
    );
}

#[test]
fn a_full_disk_costs_no_older_file() {
    let folder = Folder::new();
    let export = ("export severe.vnnlib --network etcs.onnx -o out.hys.gz", Some("out.hys.gz"));
    for (call, file) in CALLS.into_iter().chain([export]).filter_map(|(call, file)| Some((call, file?))) {
        folder.run("", call, 0);
        let whole = folder.read(file);
        // One block lets the larger files begin.
        let blocks = usize::from(whole.len() > 1024);
        let (_, complaint) = folder.run(&format!("ulimit -f {blocks}"), call, 1);
        assert!(complaint.contains(file) && complaint.contains("File too large"), "{call}: {complaint}");
        assert_eq!(folder.read(file), whole, "{call}");
        folder.assert_no_drafts();
    }
}

#[test]
fn a_replaced_file_keeps_its_links_and_its_mode() {
    let folder = Folder::new();
    folder.run(
        "touch real; chmod 640 real; ln -s real link",
        "export severe.vnnlib --network etcs.onnx -o link",
        0,
    );
    let real = fs::metadata(folder.0.path().join("real")).unwrap();
    assert!(real.len() > 0 && std::os::unix::fs::MetadataExt::mode(&real) & 0o777 == 0o640);
}

#[test]
fn two_gigabytes_of_address_space_are_enough_to_start() {
    let folder = Folder::new();
    for (call, _) in CALLS {
        folder.run("ulimit -v 2097152", call, 0);
    }
    folder.write("fermat.hys", FERMAT);
    let (verdict, complaint) = folder.run("ulimit -v 2097152", "fermat.hys --threads 128 --timeout 0.5", 0);
    let is_progress =
        |line: &str| line.contains("of the search is closed") || line.starts_with("closest point");
    assert!(verdict == "TIMEOUT\n" && complaint.lines().all(is_progress), "{verdict}{complaint}");
}

#[test]
fn running_out_of_memory_is_a_failure_with_a_message() {
    let folder = Folder::new();
    folder.write("counter.hys", COUNTER);
    let (_, complaint) = folder.run("ulimit -v 800000", "counter.hys --start-depth 1000000000", 1);
    assert!(complaint.starts_with("memory allocation of"), "{complaint}");
}

#[test]
fn suffixes_count_in_upper_case_too() {
    let folder = Folder::new();
    let pack = "gzip < easy.hys > A.HYS.GZ; cp easy.smt2 A.SMT2; gzip < etcs.onnx > A.ONNX.gz";
    assert_eq!(folder.run(pack, "A.HYS.GZ", 0).0, "UNSATISFIABLE\n");
    assert_eq!(folder.run("", "A.SMT2", 0).0, "unsat\n");
    assert_eq!(folder.run("", "verify severe.vnnlib --network A.ONNX.gz", 0).0, "unsat\n");
    assert!(folder.run("", "A.ONNX.gz", 1).1.contains("icpsolve verify"));
    assert!(folder.run("cp easy.hys B.SMT2", "B.SMT2", 1).0.starts_with("(error"));
    folder.run("", "export severe.vnnlib --network etcs.onnx -o B.HYS.GZ", 0);
    assert_eq!(folder.run("gzip -t < B.HYS.GZ || exit", "B.HYS.GZ", 0).0, "UNSATISFIABLE\n");
}

#[test]
fn bash_completes_an_option() {
    let folder = Folder::new();
    folder.run("", "completions bash > script", 0);
    let complete = "source ./script; COMP_WORDS=(icpsolve bench --slu) COMP_CWORD=2; \
                    _icpsolve icpsolve --slu bench; echo ${COMPREPLY[*]}";
    let output = Command::new("bash").args(["-c", complete]).current_dir(&folder.0).output().unwrap();
    assert_eq!(texts(output, 0, complete).0, "--slurm\n");
}

#[test]
fn a_script_without_commands_is_refused() {
    let folder = Folder::new();
    folder.write("empty.smt2", "; nothing\n");
    assert_eq!(folder.run("", "empty.smt2", 1).1, "error: empty.smt2 has no commands\n");
}
