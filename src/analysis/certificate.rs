//! A certificate file, which gains a section for each query of a job.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::draft::Draft;
use crate::proof::{self, Claim, MAGIC, Query};
use crate::solver::{Outcome, Solver};

/// Held while a section is being written, so that the end of the process does not cut one short.
pub static WRITING: Mutex<()> = Mutex::new(());

#[derive(Debug, thiserror::Error)]
#[error("cannot write the certificate {}: {}", .0.display(), .1)]
pub struct CertificateError(PathBuf, io::Error);

/// The default writes nothing. A failure to write waits for `finish`, so that no answer is lost.
#[derive(Default)]
pub struct Certificate(Option<(PathBuf, io::Result<Draft>)>);

impl Certificate {
    /// It replaces no file but an older certificate, and that only once it has an answer.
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
            let mut draft = Draft::create(path)?;
            proof::write_header(&mut draft.out)?;
            draft.out.flush()?;
            draft.set_fit(start.is_empty());
            Ok(draft)
        };
        let file = create().map_err(|error| CertificateError(path.into(), error))?;
        Ok(Self(Some((path.into(), Ok(file)))))
    }

    pub fn is_wanted(&self) -> bool {
        self.0.is_some()
    }

    /// Adds the solver's last query, whose outcome this is.
    pub fn add(&mut self, query: Query, solver: &Solver, outcome: &Outcome) {
        let is_answer = matches!(outcome, Outcome::Sat(_) | Outcome::Unsat);
        self.write(query, is_answer, |out| Ok(solver.certify(outcome, out)?.filter(|_| is_answer)));
    }

    /// Adds a query whose answer has no certificate.
    pub fn skip(&mut self, query: Query, reason: &str) {
        self.write(query, true, |out| {
            out.write_all(&proof::encode(&Claim::Nothing(reason.into()))).map(|()| Some(reason.into()))
        });
    }

    fn write(
        &mut self,
        query: Query,
        is_answer: bool,
        claim: impl FnOnce(&mut dyn Write) -> io::Result<Option<String>>,
    ) {
        let Some((_, file)) = &mut self.0 else { return };
        let Ok(draft) = file else { return };
        let (_writing, out) = (WRITING.lock(), &mut draft.out);
        let written = out.write_all(&proof::encode(&query)).and_then(|()| claim(out));
        match written.and_then(|gap| out.flush().map(|()| gap)) {
            Ok(gap) => {
                gap.inspect(|reason| log::warn!("this answer has no certificate: {reason}"));
                if is_answer {
                    draft.set_fit(true);
                }
            }
            Err(error) => {
                draft.set_fit(false);
                *file = Err(error);
            }
        }
    }

    pub fn finish(self) -> Result<(), CertificateError> {
        self.0.map_or(Ok(()), |(path, file)| {
            file.and_then(Draft::close).map_err(|error| CertificateError(path, error))
        })
    }
}
