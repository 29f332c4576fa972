//! Writes a file beside its place and then renames it, so that no half-written file replaces a good one.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempPath;

/// Known to the whole process, which may have to end while other threads are writing.
static OPEN: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

/// Writes the whole file, or leaves the older one.
pub fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut file = AtomicFile::create(path)?;
    write(&mut file.out)?;
    file.out.flush()?;
    file.set_complete(true);
    file.close()
}

/// For a process that is about to exit: closes every open file, and lets no other start.
pub fn close_all() {
    let mut open = open();
    open.drain(..).for_each(|entry| drop(entry.settle()));
    std::mem::forget(open);
}

/// A temporary file. When it is closed or dropped, it replaces its target if it is marked as complete,
/// and is removed otherwise.
pub struct AtomicFile {
    pub out: BufWriter<File>,
    /// A device or a pipe has no temporary file: renaming would replace it, so it is written directly.
    registration: Option<Registration>,
}

impl AtomicFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        let buffered = |file| BufWriter::with_capacity(1 << 16, file);
        let older = path.metadata().ok();
        if older.as_ref().is_some_and(|older| !older.is_file()) {
            return Ok(Self { out: buffered(File::create(path)?), registration: None });
        }
        if older.is_some() {
            // Renaming alone would ignore that a file is write-protected.
            File::options().write(true).open(path)?;
        }
        let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let mut open = open();
        let mut names = tempfile::Builder::new();
        names.prefix(".icpsolve-").suffix(".part");
        let folder = target.parent().unwrap_or(&target);
        let (file, temporary) = names.make_in(folder, |temporary| File::create_new(temporary))?.into_parts();
        // Not every file system has permissions.
        let _ = older.map(|older| file.set_permissions(older.permissions()));
        let registration = Some(Registration(temporary.to_path_buf()));
        open.push(Entry { temporary, target, is_complete: false });
        Ok(Self { out: buffered(file), registration })
    }

    /// Says whether what has been flushed so far makes a good file.
    pub fn set_complete(&self, is_complete: bool) {
        let mut open = open();
        if let Some(at) = self.registration.as_ref().and_then(|registration| registration.position(&open)) {
            open[at].is_complete = is_complete;
        }
    }

    pub fn close(self) -> io::Result<()> {
        drop(self.out);
        self.registration.map_or(Ok(()), |registration| registration.settle())
    }
}

/// The path of a temporary file, by which its entry in [`OPEN`] is found.
struct Registration(PathBuf);

impl Registration {
    fn position(&self, open: &[Entry]) -> Option<usize> {
        open.iter().position(|entry| *entry.temporary == self.0)
    }

    fn settle(&self) -> io::Result<()> {
        let mut open = open();
        self.position(&open).map_or(Ok(()), |at| open.swap_remove(at).settle())
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let _ = self.settle();
    }
}

struct Entry {
    temporary: TempPath,
    target: PathBuf,
    is_complete: bool,
}

impl Entry {
    fn settle(self) -> io::Result<()> {
        if !self.is_complete {
            return Ok(());
        }
        // Some file systems report a full disk only now. The wait is worth it if an older file is at stake.
        if self.target.exists() {
            File::options().write(true).open(&self.temporary)?.sync_all()?;
        }
        self.temporary.persist(&self.target).map_err(|failure| failure.error)
    }
}

fn open() -> MutexGuard<'static, Vec<Entry>> {
    OPEN.lock().unwrap_or_else(PoisonError::into_inner)
}
