//! The files that jobs write.

use std::io::{self, Write};
use std::path::Path;

use super::{Error, ErrorKind};
use crate::analysis::certificate::WRITING;
use crate::atomic_file;

/// For a process that is about to exit while jobs still run. It waits for a certificate's current
/// section, keeps the files that are complete so far, and removes the unfinished ones. From then on,
/// a job that tries to write a file blocks.
pub fn prepare_exit() {
    let writing = WRITING.lock();
    atomic_file::close_all();
    std::mem::forget(writing);
}

/// Writes the whole file, or leaves the older one.
pub fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    atomic_file::save(path, write).map_err(unwritable(path))
}

pub fn create_folder(folder: &Path) -> Result<(), Error> {
    std::fs::create_dir_all(folder).map_err(unwritable(folder))
}

pub fn unwritable(path: &Path) -> impl Fn(io::Error) -> Error {
    ErrorKind::Write.about(format!("cannot write {}", path.display()))
}
