//! A certificate file, which gains a section for each query of a job.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::atomic_file::AtomicFile;
use crate::formula::Formula;
use crate::proof::{self, Claim, MAGIC, QueryKind};
use crate::solver::{Outcome, Solver};
use crate::syntax::objective::Objective;

/// Held while a section is being written, so that the end of the process does not cut one short.
pub static WRITING: Mutex<()> = Mutex::new(());

#[derive(Debug, thiserror::Error)]
#[error("cannot write the certificate {}: {}", .0.display(), .1)]
pub struct CertificateError(PathBuf, io::Error);

/// The default writes nothing. A failure to write waits for `finish`, so that no answer is lost.
#[derive(Default)]
pub struct Certificate {
    file: Option<(PathBuf, io::Result<AtomicFile>)>,
    warnings: Vec<String>,
    /// Whether it has recorded that its networks compute in floating point.
    is_float: bool,
}

impl Certificate {
    /// It replaces an older certificate only once it has an answer. The one error that does not wait is
    /// that the path names a file of another kind, which is a slip that could cost an input.
    pub fn create(path: Option<&Path>) -> Result<Self, CertificateError> {
        let Some(path) = path else { return Ok(Self::default()) };
        let mut start = Vec::new();
        let read_start = || File::open(path)?.take(MAGIC.len() as u64).read_to_end(&mut start);
        let older = path.is_file().then(read_start).transpose();
        if !MAGIC.starts_with(&start) {
            let cause = io::Error::other("the file exists, and is no certificate");
            return Err(CertificateError(path.into(), cause));
        }
        let file = older.and_then(|_| {
            let mut file = AtomicFile::create(path)?;
            proof::write_header(&mut file.out)?;
            file.out.flush()?;
            file.set_complete(start.is_empty());
            Ok(file)
        });
        Ok(Self { file: Some((path.into(), file)), ..Self::default() })
    }

    pub fn is_wanted(&self) -> bool {
        self.file.is_some()
    }

    /// The message that `finish` is going to give, if writing has failed.
    pub fn failure(&self) -> Option<String> {
        let (path, file) = self.file.as_ref()?;
        let cause = io::Error::other(file.as_ref().err()?.to_string());
        Some(CertificateError(path.clone(), cause).to_string())
    }

    /// What has been logged about answers without a certificate.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Like `add`, but an optimum has no certificate.
    pub fn add_unless_optimised(
        &mut self,
        query: QueryKind,
        solver: &Solver,
        outcome: &Outcome,
        objective: Option<Objective>,
    ) {
        match objective {
            Some(_) => self.skip(query, "the check has an objective"),
            None => self.add(query, solver, outcome),
        }
    }

    /// Adds the solver's last query, whose outcome this is.
    pub fn add(&mut self, query: QueryKind, solver: &Solver, outcome: &Outcome) {
        self.note_arithmetic(solver.formula());
        let is_answer = matches!(outcome, Outcome::Sat(_) | Outcome::Unsat);
        self.write(query, is_answer, |out| Ok(solver.certify(outcome, out)?.filter(|_| is_answer)));
    }

    /// Adds a section that is its own claim about a system in this formula.
    pub fn add_claim(&mut self, claim: QueryKind, formula: &Formula) {
        self.note_arithmetic(formula);
        self.write(claim, true, |_| Ok(None));
    }

    /// The later sections are about a network that has stayed whole.
    pub fn note_tensors(&mut self) {
        self.write(QueryKind::Tensors, false, |_| Ok(None));
    }

    fn note_arithmetic(&mut self, formula: &Formula) {
        if let Some(library_error) = formula.library_error()
            && !std::mem::replace(&mut self.is_float, true)
        {
            self.write(QueryKind::Float { library_error }, false, |_| Ok(None));
        }
    }

    /// Adds a query whose answer has no certificate.
    pub fn skip(&mut self, query: QueryKind, reason: &str) {
        self.write(query, true, |out| {
            out.write_all(&proof::encode(&Claim::Nothing(reason.into()))).map(|()| Some(reason.into()))
        });
    }

    fn write(
        &mut self,
        query: QueryKind,
        is_answer: bool,
        claim: impl FnOnce(&mut dyn Write) -> io::Result<Option<String>>,
    ) {
        let Some((_, file)) = &mut self.file else { return };
        let Ok(output) = file else { return };
        let (_writing, out) = (WRITING.lock(), &mut output.out);
        let written = out.write_all(&proof::encode(&query)).and_then(|()| claim(out));
        match written.and_then(|gap| out.flush().map(|()| gap)) {
            Ok(gap) => {
                let warning = gap.map(|reason| format!("this answer has no certificate: {reason}"));
                self.warnings.extend(warning.inspect(|warning| log::warn!("{warning}")));
                if is_answer {
                    output.set_complete(true);
                }
            }
            Err(error) => {
                output.set_complete(false);
                *file = Err(error);
            }
        }
    }

    pub fn finish(self) -> Result<(), CertificateError> {
        self.file.map_or(Ok(()), |(path, file)| {
            file.and_then(AtomicFile::close).map_err(|error| CertificateError(path, error))
        })
    }
}
