//! Writes a file beside its place and then renames it, so that no half-written file replaces a good one.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempPath;

/// Known to the whole process, which may have to end while other threads hold drafts.
static OPEN: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

/// Writes the whole file, or leaves the older one.
pub fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut draft = Draft::create(path)?;
    write(&mut draft.out)?;
    draft.out.flush()?;
    draft.set_fit(true);
    draft.close()
}

/// For a process that is about to exit: closes every draft, and lets no other start.
pub fn close_all() {
    let mut open = open();
    open.drain(..).for_each(|entry| drop(entry.settle()));
    std::mem::forget(open);
}

/// When a draft is closed or dropped, it takes its place if it is marked as fit, and else goes.
pub struct Draft {
    pub out: BufWriter<File>,
    /// A device or a pipe has none. Renaming would replace it, so it is written directly.
    ticket: Option<Ticket>,
}

impl Draft {
    pub fn create(path: &Path) -> io::Result<Self> {
        let buffered = |file| BufWriter::with_capacity(1 << 16, file);
        let older = path.metadata().ok();
        if older.as_ref().is_some_and(|older| !older.is_file()) {
            return Ok(Self { out: buffered(File::create(path)?), ticket: None });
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
        let (file, draft) = names.make_in(folder, |draft| File::create_new(draft))?.into_parts();
        // Not every file system has permissions.
        let _ = older.map(|older| file.set_permissions(older.permissions()));
        let ticket = Some(Ticket(draft.to_path_buf()));
        open.push(Entry { draft, target, is_fit: false });
        Ok(Self { out: buffered(file), ticket })
    }

    /// Says whether what has been flushed so far makes a good file.
    pub fn set_fit(&self, is_fit: bool) {
        let mut open = open();
        if let Some(at) = self.ticket.as_ref().and_then(|ticket| ticket.position(&open)) {
            open[at].is_fit = is_fit;
        }
    }

    pub fn close(self) -> io::Result<()> {
        drop(self.out);
        self.ticket.map_or(Ok(()), |ticket| ticket.settle())
    }
}

/// The path of a draft, which finds its entry.
struct Ticket(PathBuf);

impl Ticket {
    fn position(&self, open: &[Entry]) -> Option<usize> {
        open.iter().position(|entry| *entry.draft == self.0)
    }

    fn settle(&self) -> io::Result<()> {
        let mut open = open();
        self.position(&open).map_or(Ok(()), |at| open.swap_remove(at).settle())
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let _ = self.settle();
    }
}

struct Entry {
    draft: TempPath,
    target: PathBuf,
    is_fit: bool,
}

impl Entry {
    fn settle(self) -> io::Result<()> {
        if !self.is_fit {
            return Ok(());
        }
        // Some file systems report a full disk only now. The wait pays where there is a file to lose.
        if self.target.exists() {
            File::options().write(true).open(&self.draft)?.sync_all()?;
        }
        self.draft.persist(&self.target).map_err(|failure| failure.error)
    }
}

fn open() -> MutexGuard<'static, Vec<Entry>> {
    OPEN.lock().unwrap_or_else(PoisonError::into_inner)
}
