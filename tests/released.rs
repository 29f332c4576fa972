//! What earlier releases stored still opens, and their calls still get the same answers.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        if entry.path().is_dir() {
            copy_folder(&entry.path(), &to.join(entry.file_name()));
        } else {
            fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}

/// A copy of each release's folder, since opening a campaign writes to it.
fn releases() -> Vec<TempDir> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/released");
    let folders = fs::read_dir(root).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    let copy = |folder: std::path::PathBuf| {
        let copy = tempfile::tempdir().unwrap();
        copy_folder(&folder, copy.path());
        copy
    };
    let copies: Vec<TempDir> = folders.map(copy).collect();
    assert!(!copies.is_empty());
    copies
}

/// The standard output of a call that must succeed.
fn run(folder: &TempDir, call: &str) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_icpsolve"));
    let output = command.current_dir(folder).args(call.split(' ')).output().unwrap();
    assert!(output.status.success(), "{call}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn read_json(folder: &TempDir, name: &str) -> Value {
    serde_json::from_slice(&fs::read(folder.path().join(name)).unwrap()).unwrap()
}

/// The name of each field at any depth, such as `stats.conflicts`. A list has the fields of its members.
fn fields(value: &Value) -> BTreeSet<String> {
    let below = |(name, inner): (&String, &Value)| {
        fields(inner).iter().map(|field| format!("{name}.{field}")).chain([name.clone()]).collect::<Vec<_>>()
    };
    match value {
        Value::Object(object) => object.iter().flat_map(below).collect(),
        Value::Array(members) => members.iter().flat_map(fields).collect(),
        _ => BTreeSet::new(),
    }
}

#[derive(serde::Deserialize)]
struct Call {
    call: String,
    verdicts: Vec<Value>,
    fields: BTreeSet<String>,
}

#[test]
fn certificates_check_and_calls_keep_their_verdicts_and_fields() {
    for folder in releases() {
        let calls: Vec<Call> = serde_json::from_value(read_json(&folder, "calls.json")).unwrap();
        for Call { call, verdicts, fields: promised } in calls {
            let output = run(&folder, &format!("{call} --json"));
            let answers: Vec<Value> =
                output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
            assert!(answers.iter().map(|answer| &answer["verdict"]).eq(&verdicts), "{call}: {output}");
            let found = fields(answers.last().unwrap());
            assert!(promised.is_subset(&found), "{call} lacks {:?}", promised.difference(&found));
        }
    }
}

#[test]
fn a_star_file_keeps_its_fields() {
    for folder in releases() {
        run(&folder, "reach relu.vnnlib --network relu.onnx --refine complete --out new.json");
        let (stored, new) = (read_json(&folder, "stars.json"), read_json(&folder, "new.json"));
        assert!(fields(&stored).is_subset(&fields(&new)), "{new}");
        for field in ["verdict", "exact", "inputs", "outputs", "input_stars"] {
            assert_eq!(stored[field], new[field], "{field}");
        }
    }
}

fn results(folder: &TempDir) -> Vec<HashMap<String, String>> {
    let mut reader = csv::Reader::from_path(folder.path().join("campaign/results.csv")).unwrap();
    reader.deserialize().map(Result::unwrap).collect()
}

const BENCH: &str = "bench suite.csv --out campaign --engine full,icp --check";

#[test]
fn a_campaign_opens_with_every_cell() {
    for folder in releases() {
        let stored = results(&folder);
        run(&folder, BENCH);
        let opened = results(&folder);
        assert_eq!(opened.len(), stored.len());
        for (old, new) in stored.iter().zip(&opened) {
            assert!(old.iter().all(|(column, cell)| new[column] == *cell), "{old:?} became {new:?}");
        }
        assert!(!fs::read_to_string(folder.path().join("campaign/report.html")).unwrap().contains("builds"));
    }
}

#[test]
fn a_campaign_that_another_build_began_says_which_build_gave_each_row() {
    for folder in releases() {
        let table = folder.path().join("campaign/results.csv");
        let first_two: String = fs::read_to_string(&table).unwrap().split_inclusive('\n').take(3).collect();
        fs::write(&table, first_two).unwrap();
        // The second run reads back what the first one recorded.
        for _ in 0..2 {
            run(&folder, BENCH);
            let builds: Vec<String> = results(&folder).iter().map(|row| row["build"].clone()).collect();
            let (old, new) = (&builds[0], &builds[2]);
            assert!(old != new && builds.iter().eq([old, old, new, new, new, new]), "{builds:?}");
            let report = fs::read_to_string(folder.path().join("campaign/report.html")).unwrap();
            assert!(report.contains("2 builds") && report.contains(old) && report.contains(new));
        }
    }
}
