//! A certificate file, which gains a section for each query of a job.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::proof::{self, Claim, MAGIC, Query};
use crate::solver::{Outcome, Solver};

/// Held while a section is being written, so that a time limit does not cut one short.
pub static WRITING: Mutex<()> = Mutex::new(());

#[derive(Debug, thiserror::Error)]
#[error("cannot write the certificate {}: {}", .0.display(), .1)]
pub struct CertificateError(PathBuf, io::Error);

/// The default writes nothing. A failure to write waits for `finish`, so that no answer is lost.
#[derive(Default)]
pub struct Certificate(Option<(PathBuf, io::Result<BufWriter<File>>)>);

impl Certificate {
    /// It replaces no file but an older certificate.
    pub fn create(path: Option<&Path>) -> Result<Self, CertificateError> {
        let Some(path) = path else { return Ok(Self(None)) };
        let create = || {
            let mut start = Vec::new();
            if path.is_file() {
                File::open(path)?.take(MAGIC.len() as u64).read_to_end(&mut start)?;
            }
            if !MAGIC.starts_with(&start) {
                return Err(io::Error::other("the file exists, and is no certificate"));
            }
            let mut file = File::create(path)?;
            proof::write_header(&mut file).map(|()| BufWriter::with_capacity(1 << 16, file))
        };
        let file = create().map_err(|error| CertificateError(path.into(), error))?;
        Ok(Self(Some((path.into(), Ok(file)))))
    }

    pub fn is_wanted(&self) -> bool {
        self.0.is_some()
    }

    /// Adds the solver's last query, whose outcome this is.
    pub fn add(&mut self, query: Query, solver: &Solver, outcome: &Outcome) {
        self.write(query, |out| {
            let gap = solver.certify(outcome, out)?;
            Ok(gap.filter(|_| matches!(outcome, Outcome::Sat(_) | Outcome::Unsat)))
        });
    }

    /// Adds a query whose answer has no certificate.
    pub fn skip(&mut self, query: Query, reason: &str) {
        self.write(query, |out| {
            out.write_all(&proof::encode(&Claim::Nothing(reason.into()))).map(|()| Some(reason.into()))
        });
    }

    fn write(&mut self, query: Query, claim: impl FnOnce(&mut dyn Write) -> io::Result<Option<String>>) {
        let Some((_, file)) = &mut self.0 else { return };
        let Ok(out) = file else { return };
        let _writing = WRITING.lock();
        match out
            .write_all(&proof::encode(&query))
            .and_then(|()| claim(out))
            .and_then(|gap| out.flush().map(|()| gap))
        {
            Ok(Some(reason)) => log::warn!("this answer has no certificate: {reason}"),
            Ok(None) => {}
            Err(error) => *file = Err(error),
        }
    }

    pub fn finish(self) -> Result<(), CertificateError> {
        self.0.map_or(Ok(()), |(path, file)| file.map(drop).map_err(|error| CertificateError(path, error)))
    }
}
