//! Runs the binary on a script.

use std::io::{Seek, Write};
use std::process::{Command, Output};

use serde_json::Value;

/// Runs `icpsolve ARGUMENTS` in the project's root, with `input` as its standard input.
pub fn run(arguments: &[&str], input: &str) -> Output {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).unwrap();
    file.rewind().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_icpsolve"));
    command.current_dir(env!("CARGO_MANIFEST_DIR")).args(arguments).stdin(file).output().unwrap()
}

/// The objects that a successful run prints under `--json`.
pub fn answers(arguments: &[&str], input: &str) -> Vec<Value> {
    let output = run(&[arguments, &["--json", "--threads", "1"]].concat(), input);
    assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    str::from_utf8(&output.stdout).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
