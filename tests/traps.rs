//! Inputs on which floating-point solvers answer wrongly. An undecided answer passes, the opposite never.

mod smtlib_support;

use std::fs;

use smtlib_support::answers;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/traps");

fn refuse_opposite(arguments: &[&str], expected: &[&str]) {
    for engine in ["full", "icp"] {
        let answers = answers(&[arguments, &["--engine", engine, "--timeout", "0.5"]].concat(), "");
        assert!(!answers.is_empty(), "{arguments:?}");
        for (answer, &expected) in answers.iter().zip(expected) {
            let opposite = if expected == "sat" { "unsat" } else { "sat" };
            assert_ne!(answer["verdict"], opposite, "{arguments:?} under {engine}");
        }
    }
}

/// The paths and stems of the traps with this suffix.
fn traps(suffix: &str) -> Vec<(String, String)> {
    let names = fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let named = |name: String| Some((format!("{FOLDER}/{name}"), name.strip_suffix(suffix)?.into()));
    let traps: Vec<_> = names.filter_map(named).collect();
    assert!(!traps.is_empty());
    traps
}

/// A file's first line gives its verdicts, and why: `; unsat sat: ...`.
#[test]
fn formulas() {
    for (path, _) in traps(".smt2") {
        let text = fs::read_to_string(&path).unwrap();
        let expected: Vec<&str> = text[1..text.find(':').unwrap()].split_whitespace().collect();
        assert_eq!(expected.len(), text.matches("(check-sat)").count(), "{path}");
        refuse_opposite(&[&path], &expected);
    }
}

/// A property's name starts with its network's and ends with its verdict.
#[test]
fn networks() {
    for (path, stem) in traps(".vnnlib") {
        let words: Vec<&str> = stem.split('_').collect();
        let (network, _) = traps(".onnx").into_iter().find(|(_, name)| name.starts_with(words[0])).unwrap();
        refuse_opposite(&["verify", &path, "--network", &network], &words[words.len() - 1..]);
    }
}
