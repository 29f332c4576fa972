//! Bounded model checking through the command line.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

fn counter(trans: &str, target: &str) -> String {
    format!(
        "DECL int n; boole odd; INIT n = 0; !odd; TRANS n' = n + 1; odd' <-> !odd; {trans} TARGET {target};"
    )
}

fn check_file(path: &Path, flags: &str) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_icpsolve"));
    let limit = if flags.contains("--timeout") { "" } else { "--timeout 60" };
    let output =
        command.arg(path).args(flags.split_whitespace().chain(limit.split_whitespace())).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn check(model: &str, flags: &str) -> String {
    let file = tempfile::NamedTempFile::with_suffix(".hys").unwrap();
    std::fs::write(&file, model).unwrap();
    check_file(file.path(), flags)
}

fn answer(model: &str, flags: &str) -> Value {
    serde_json::from_str(&check(model, &format!("--json {flags}"))).unwrap()
}

fn verdict(model: &str, flags: &str) -> Value {
    let answer = answer(model, flags);
    json!([answer["verdict"], answer["depth"]])
}

#[test]
fn the_trace_has_a_row_for_each_step() {
    let expected = "step  n    odd\n   0  0  false\n   1  1   true\n   2  2  false\n\
                    This run reaches the target at depth 2.\nUNSAFE\n";
    assert_eq!(check(&counter("", "n >= 2"), ""), expected);
    assert_eq!(
        answer(&counter("", "odd"), "")["model"],
        json!({"n@0": 0, "odd@0": false, "n@1": 1, "odd@1": true})
    );
    assert!(check(&counter("", "odd"), "-I -v").ends_with("odd@1:\n    true\nUNSAFE\n"));
}

#[test]
fn the_target_must_hold_at_exactly_a_depth_in_the_range() {
    let model = counter("", "n = 3");
    assert_eq!(verdict(&model, "--max-depth 3"), json!(["sat", 3]));
    assert_eq!(verdict(&model, "--start-depth 3"), json!(["sat", 3]));
    assert_eq!(verdict(&model, "--max-depth 2"), json!(["unsat", 2]));
    assert_eq!(verdict(&model, "--start-depth 4 --max-depth 6"), json!(["unsat", 6]));
    assert_eq!(check(&model, "-I --max-depth 2"), "UNKNOWN\n");
}

#[test]
fn a_system_is_safe_when_its_runs_end_or_its_target_is_empty() {
    assert_eq!(check(&counter("n < 5;", "n > 9"), "-I"), "SAFE\n");
    assert_eq!(check(&counter("", "n > 1 and n < 2"), "-I"), "SAFE\n");
    assert_eq!(check("DECL boole p; INIT p; !p; TRANS TARGET p;", "-I --max-depth 4"), "SAFE\n");
    // The last state of a run has no successor, and still counts.
    assert_eq!(verdict(&counter("n < 5;", "n = 5"), ""), json!(["sat", 5]));
}

#[test]
fn ranges_hold_at_every_step() {
    let model = |target| format!("DECL int [0, 3] n; INIT n = 0; TRANS TARGET {target};");
    assert_eq!(verdict(&model("n = 3"), "--max-depth 2"), json!(["sat", 1]));
    assert_eq!(verdict(&model("n > 3"), "--max-depth 2"), json!(["unsat", 2]));
}

#[test]
fn only_a_static_variable_keeps_its_value() {
    let model =
        |kind| format!("DECL {kind} int [2, 3] k; int n; INIT n = 0; TRANS n' = n + k; TARGET n = 5;");
    assert_eq!(verdict(&model(""), "--max-depth 4"), json!(["sat", 2]));
    assert_eq!(verdict(&model("static"), "--max-depth 4"), json!(["unsat", 4]));
}

#[test]
fn a_depth_without_a_proof_is_never_refuted() {
    // This holds for x = 1, but no enclosure of sin(x) can show it.
    let model =
        "DECL float [1, 1] x; int n; INIT n = 0; TRANS n' = n + 1; TARGET n = 1 and sin(x)^2 + cos(x)^2 = 1;";
    let answer = answer(model, "--max-depth 3");
    assert_ne!(answer["verdict"], "unsat");
    assert_eq!(answer["depth"], 1);
}

#[test]
fn an_endless_search_ends_at_the_time_limit() {
    assert_eq!(check(&counter("", "n < 0"), "-I"), "SAFE\n");
    // No induction proves this, since every lower number leads there.
    assert!(check(&counter("", "n = -1"), "--timeout 0.3").ends_with("TIMEOUT\n"));
}

#[test]
fn an_objective_is_taken_at_the_last_step() {
    let model = "DECL int [1, 3] k; int n; INIT n = 0; TRANS n' = n + k; TARGET n >= 4;";
    let answer = answer(model, "--maximize n");
    assert_eq!(json!([answer["depth"], answer["bounds"], answer["model"]["n@2"]]), json!([2, [6.0, 6.0], 6]));
}

#[test]
fn a_network_drives_a_train() {
    let run = |name: &str| -> Value {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("benchmarks/loop").join(name);
        serde_json::from_str(&check_file(&path, "--json --max-depth 14")).unwrap()
    };
    assert_eq!(run("etcs_2x12_gap220.hys")["verdict"], "unsat");
    let answer = run("etcs_2x12_gap260.hys");
    assert_eq!(answer["verdict"], "sat");
    let entry = |name: &str, step: u64| &answer["model"][format!("{name}@{step}")];
    let value = |name, step| entry(name, step).as_f64().or(entry(name, step)[0].as_f64()).unwrap();
    let (mut speed, mut head) = (value("v", 0), value("head", 0));
    for step in 0..answer["depth"].as_u64().unwrap() {
        let next = if entry("brake", step) == true { (speed - 3.5).max(0.0) } else { speed };
        (speed, head) = (next, head + 2.5 * (speed + next));
        assert!((head - value("head", step + 1)).abs() < 1e-6);
    }
    assert!(30000.0 - head < 260.0 + 1e-6);
}
