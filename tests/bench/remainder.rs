//! A query that is stopped, and finished from its remainder.

use std::fs;
use std::process::Command;

use serde_json::Value as Json;

use super::Folder;

const QUERY: [&str; 3] = ["severe.vnnlib", "--network", "a net.onnx"];

impl Folder {
    /// Gives the exit status, standard output and standard error.
    pub fn run(&self, before: &str, query: &[&str]) -> (i32, String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_icpsolve"));
        let output = command.current_dir(&self.0).args(before.split(' ')).args(query).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        (output.status.code().unwrap(), stdout, stderr)
    }

    pub fn copy(&self, source: &str, name: &str) {
        fs::copy(format!("{}/{source}", env!("CARGO_MANIFEST_DIR")), self.0.path().join(name)).unwrap();
    }
}

/// Intervals alone take long on this query, and the full engine then finishes its parts at once.
fn stopped_run() -> (Folder, Json) {
    for timeout in (0..8).map(|doublings| 0.1 * f64::from(1 << doublings)) {
        let folder = Folder::with_suite("");
        folder.copy("benchmarks/vnnlib/etcs_severe.vnnlib", QUERY[0]);
        folder.copy("benchmarks/etcs/etcs_2x25.onnx", QUERY[2]);
        let call = format!("verify --engine icp --threads 2 --json --remainder rest --timeout {timeout}");
        let answer: Json = serde_json::from_str(&folder.run(&call, &QUERY).1).unwrap();
        assert_eq!(answer["verdict"], "timeout");
        if folder.read("rest/suite.csv").contains("closed_") {
            return (folder, answer);
        }
    }
    panic!("no part was closed");
}

#[test]
fn the_parts_join_into_one_checked_verdict_and_none_may_be_missing() {
    let (folder, answer) = stopped_run();
    let progress = &answer["progress"];
    let [low, high] = [0, 1].map(|end| progress["margin"][end].as_f64().unwrap());
    let outputs = ["Y_0", "Y_1"].map(|name| progress["closest"][name][0].as_f64().unwrap());
    assert!(
        progress["proved"].as_f64().unwrap() > 0.0 && low < 0.0 && 0.0 <= high && outputs[0] < outputs[1]
    );

    let suite = folder.read("rest/suite.csv");
    let (status, totals, _) = folder.run("bench rest/suite.csv --out open --require-decided", &[]);
    assert!(status == 0 && totals.contains("the whole query: unsat\n"), "{totals}");
    assert_eq!(folder.table("open", &["verdict"]).len(), suite.matches("open_").count());
    let (_, totals, _) = folder.run("bench rest/suite.csv --out all --check --jobs 2", &[]);
    assert!(totals.contains("the whole query: unsat, confirmed by the checker"), "{totals}");
    assert_eq!(folder.run("check all/joined.proof", &QUERY).1, "confirmed: unsat\n");

    let (status, _, error) = folder.run("check all/proofs/row_0_default.proof", &QUERY);
    assert!(status == 1 && error.contains("do not cover"), "{error}");
    for left_out in [1, suite.lines().count() - 1] {
        let rows = suite.lines().enumerate().filter(|&(line, _)| line != left_out);
        folder.write("rest/fewer.csv", &rows.map(|(_, row)| format!("{row}\n")).collect::<String>());
        let (status, _, error) = folder.run("bench rest/fewer.csv --out fewer", &[]);
        assert!(status == 1 && error.contains("a part of the remainder is missing"), "{error}");
    }
    assert!(folder.run("verify --remainder rest", &QUERY).2.contains("holds a suite already"));
    folder.copy("benchmarks/etcs/etcs_2x12.onnx", QUERY[2]);
    assert!(folder.run("verify --part rest/open_0.part", &QUERY).2.contains("a part of another query"));
}

#[test]
fn a_solution_in_one_part_answers_a_script() {
    let folder = Folder::with_suite("");
    folder.write("root.smt2", "(declare-const x Real) (assert (= (* x x) 4)) (check-sat)");
    assert_eq!(folder.run("root.smt2 --timeout 0 --remainder rest", &[]).1, "unknown\n");
    let (_, totals, _) = folder.run("bench rest/suite.csv --out out --check", &[]);
    assert!(totals.contains("the whole query: sat, confirmed"), "{totals}");
    assert_eq!(folder.run("check out/joined.proof root.smt2", &[]).1, "confirmed: sat\n");
}

#[test]
fn a_gate_takes_named_networks_and_fails_on_open_and_vacuous_rows() {
    let rows = "f=a.onnx 'g=b c.onnx',same.vnnlib,60,unsat,\n,unsat.hys,60,,\n";
    let folder = Folder::with_suite(rows);
    ["a.onnx", "b c.onnx"].iter().for_each(|name| folder.copy("benchmarks/etcs/etcs_2x12.onnx", name));
    let query = "(vnnlib-version <2.0>)
        (declare-network f (declare-input X real [3]) (declare-output Y real [2]))
        (declare-network g (declare-input U real [3]) (declare-output V real [2]))
        (assert (and (== X[0] U[0]) (== X[1] U[1]) (== X[2] U[2]) (> Y[0] V[0])))";
    folder.write("same.vnnlib", query);
    folder.bench("--out decided --require-decided", 0);
    folder.write("same.vnnlib", &format!("{query} (assert (< X[0] U[0]))"));
    folder.write("unsat.hys", super::ENDLESS);
    folder.write("suite.csv", &rows.replace(",60,,", ",0.1,,"));
    folder.bench("--out open", 0);
    let errors = folder.bench("--out open --require-decided", 1);
    assert!(
        errors.contains("no input meets") && errors.contains("row 1 (unsat.hys) is not decided"),
        "{errors}"
    );
}
