//! What the tests of `verify` and `export` share: a scratch folder with a small network in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// The weights of `net.onnx`, which gives relu(x0 + x1) and relu(x0 - x1).
pub const WEIGHTS: [f32; 4] = [1.0, 1.0, 1.0, -1.0];

/// A model in which the inputs times a 2 x 2 matrix give `z`, and the node `last` applies `operator`.
pub fn network(weights: [f32; 4], operator: &str) -> Vec<u8> {
    let number = |tag: u8, value: u8| vec![tag << 3, value];
    let field = |tag: u32, parts: &[&[u8]]| {
        let mut encoded = Vec::new();
        prost::encoding::bytes::encode(tag, &parts.concat(), &mut encoded);
        encoded
    };
    let text = |tag: u32, text: &str| field(tag, &[text.as_bytes()]);
    let shape = field(2, &[&field(1, &[&text(2, "batch")]), &field(1, &[&number(1, 2)])]);
    let typed = field(2, &[&field(1, &[&number(1, 1), &shape])]);
    let data = field(9, &[&weights.map(f32::to_le_bytes).concat()]);
    let graph = [
        field(1, &[&text(1, "x"), &text(1, "w"), &text(2, "z"), &text(4, "MatMul")]),
        field(1, &[&text(1, "z"), &text(2, "y"), &text(3, "last"), &text(4, operator)]),
        field(5, &[&number(1, 2), &number(1, 2), &number(2, 1), &text(8, "w"), &data]),
        field(11, &[&text(1, "x"), &typed]),
        field(12, &[&text(1, "y"), &typed]),
    ];
    [number(1, 8), field(7, &[&graph.concat()]), field(8, &[&number(2, 13)])].concat()
}

/// A VNN-LIB 1.0 property of two inputs in [0, 1] and two outputs.
pub fn property(violation: &str) -> String {
    let declarations = ["X_0", "X_1", "Y_0", "Y_1"].map(|name| format!("(declare-const {name} Real)\n"));
    declarations.concat() + &format!("(assert (and (<= 0 X_0 1) (<= 0 X_1 1)))\n(assert {violation})\n")
}

pub fn bundled(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap()).with("net.onnx", network(WEIGHTS, "Relu"))
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::write(self.path(name), content).unwrap();
        self
    }

    /// Adds a copy of a file under `benchmarks/`.
    pub fn with_benchmark(self, name: &str, path: &str) -> Self {
        self.with(name, fs::read(bundled("benchmarks").join(path)).unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_icpsolve"));
        command.current_dir(&self.0).args(arguments.split(' '));
        command
    }

    /// What a call that succeeds prints.
    pub fn text(&self, arguments: &str) -> String {
        let output = self.command(arguments).output().unwrap();
        assert!(output.status.success(), "{arguments}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn answer(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{arguments} --json --timeout 120"))).unwrap()
    }

    /// Checks that a call ends with this status, names this cause, and gives no answer.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, code: i32, cause: &str) {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        let message = String::from_utf8(stderr).unwrap();
        assert!(status.code() == Some(code) && message.contains(cause), "{arguments}: {status}, {message}");
        assert!(stdout.is_empty());
    }
}
