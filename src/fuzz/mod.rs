//! Entry points for fuzzing, one for each reader. `.fuzz/` drives them with libFuzzer, and the test
//! here with seeded mutations. Any bytes must end in a result or an error, soon and in little memory.

mod certificate;
mod onnx;
#[cfg(test)]
mod tests;
mod text;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub struct Reader {
    pub name: &'static str,
    /// Reads the bytes and briefly uses the result. Says whether they were accepted.
    pub run: fn(&[u8]) -> bool,
    /// Inputs that it accepts.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub const READERS: &[Reader] = &[
    Reader { name: "hys", run: text::hys, seeds: || files(&[".fuzz/seeds", "benchmarks/loop"], "hys") },
    Reader { name: "smtlib", run: text::smtlib, seeds: || files(&[".fuzz/seeds", "tests/traps"], "smt2") },
    Reader { name: "vnnlib", run: text::vnnlib, seeds: || files(&[".fuzz/seeds"], "vnnlib") },
    Reader {
        name: "program",
        run: text::program,
        seeds: || files(&[".fuzz/seeds", "benchmarks/programs"], "gym"),
    },
    Reader { name: "onnx", run: onnx::run, seeds: onnx::seeds },
    Reader { name: "certificate", run: certificate::run, seeds: certificate::seeds },
];

/// A path within the repository.
fn project_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The contents of the files with this suffix in these folders of the repository, in a fixed order.
fn files(folders: &[&str], suffix: &str) -> Vec<Vec<u8>> {
    let entries = folders.iter().flat_map(|folder| fs::read_dir(project_path(folder)).expect("a folder"));
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.expect("an entry").path()).collect();
    paths.retain(|path| path.extension().is_some_and(|found| found == suffix));
    paths.sort();
    paths.iter().map(|path| fs::read(path).expect("a file")).collect()
}

/// A deadline that leaves time for lowering and the first steps of a search.
fn soon() -> Option<Instant> {
    Some(Instant::now() + Duration::from_millis(2))
}
