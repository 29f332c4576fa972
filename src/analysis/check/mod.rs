//! The last step of checking a certificate: which constraints each of its sections has to answer, and
//! what the sections add up to. This is trusted like `crate::check`, and uses nothing of the search.

mod images;
mod script;
mod system;

use std::io::{self, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

pub use images::ImageChecker;
pub use script::ScriptChecker;
pub use system::{Span, system};

use super::model;
use crate::check::{Checker, Refusal, Surroundings, Verdict};
use crate::formula::{Formula, Term, Value};
use crate::input;
use crate::network::Arithmetic;
use crate::network::properties::Norm;
use crate::proof::{Cube, Names, QueryKind, Reader};
use crate::solver::Deadline;

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// The certificate cannot be read, or is refused.
    #[error("{0}")]
    Certificate(String),
    #[error("{0}")]
    Script(String),
    #[error("the check was stopped, or ran out of time, before the end of the certificate")]
    Stopped,
}

/// The sections of one certificate.
pub struct Sections {
    name: String,
    reader: Reader<BufReader<Timed>>,
    /// It knows terms of the formula that the sections are checked against, so it must not outlive that.
    checker: Checker,
    count: usize,
    deadline: Deadline,
    /// The part of the query that the certificate has to answer. By default, that is all of it.
    pub part: Option<Cube>,
    /// If solutions are to be shown: the terms to evaluate, or with none of those, all variables.
    pub shown: Option<Vec<(String, Term)>>,
    /// Their values at the last solution that was confirmed.
    pub solution: Vec<(String, Value)>,
    /// The error of library functions, if the sections so far are about floating point.
    library_error: Option<f64>,
    /// Whether they are about a network that has stayed whole.
    pub is_on_tensors: bool,
    /// What [`Self::arithmetic`] has read ahead.
    ahead: Option<Option<QueryKind>>,
}

/// A stream that fails once the deadline has passed. The checker reads step by step, so this ends it.
struct Timed(input::Stream, Deadline);

impl Read for Timed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.is_past() { Err(io::ErrorKind::TimedOut.into()) } else { self.0.read(buffer) }
    }
}

impl Sections {
    pub fn open(path: &Path, deadline: Deadline) -> Result<Self, Fault> {
        let name = path.display().to_string();
        let stream = input::open_any_length(path);
        let stream = stream.map_err(|error| Fault::Certificate(format!("cannot read {name}: {error}")))?;
        let own = deadline.clone();
        let is_late = move || own.is_past();
        match Reader::new(BufReader::with_capacity(1 << 16, Timed(stream, deadline.clone()))) {
            Ok(reader) => Ok(Self {
                name,
                reader,
                checker: Checker::within(Surroundings {
                    is_late: Some(Arc::new(is_late)),
                    ..Surroundings::default()
                }),
                count: 0,
                deadline,
                part: None,
                shown: None,
                solution: Vec::new(),
                library_error: None,
                is_on_tensors: false,
                ahead: None,
            }),
            Err(_) if deadline.is_past() => Err(Fault::Stopped),
            Err(error) => Err(Fault::Certificate(format!("{name}: {error}"))),
        }
    }

    pub fn surroundings(&mut self) -> &mut Surroundings {
        &mut self.checker.surroundings
    }

    /// The arithmetic that the certificate records.
    pub fn arithmetic(&mut self) -> Result<Arithmetic, Fault> {
        self.ahead = Some(self.next()?);
        Ok(if self.library_error.is_some() { Arithmetic::Float } else { Arithmetic::Real })
    }

    /// Checks a certificate that answers one query, which has these constraints.
    pub fn check_only(&mut self, formula: &mut Formula, constraints: &[Term]) -> Result<Verdict, Fault> {
        let verdict = self.check_next(formula, constraints)?;
        self.end().map(|()| verdict)
    }

    fn refusal(&self, cause: impl std::fmt::Display) -> Fault {
        if self.deadline.is_past() {
            return Fault::Stopped;
        }
        Fault::Certificate(format!("{} is refused in section {}: {cause}", self.name, self.count))
    }

    /// The query of the next section, if there is one.
    fn next(&mut self) -> Result<Option<QueryKind>, Fault> {
        if let Some(query) = self.ahead.take() {
            return Ok(query);
        }
        self.count += 1;
        loop {
            let query = self
                .reader
                .is_at_end()
                .and_then(|is_over| (!is_over).then(|| self.reader.read()).transpose());
            match query.map_err(|error| self.refusal(error))? {
                Some(QueryKind::Float { library_error }) => self.library_error = Some(library_error),
                Some(QueryKind::Tensors) => self.is_on_tensors = true,
                query => return Ok(query),
            }
        }
    }

    /// Checks the rest of the section whose query was just read.
    fn check(&mut self, formula: &mut Formula, constraints: &[Term]) -> Result<Verdict, Fault> {
        self.compare_arithmetic(formula)?;
        let verdict = self
            .checker
            .check(formula, constraints, &mut self.reader)
            .map_err(|refusal| self.refusal(refusal))?;
        if let Some((point, shown)) = self.checker.witness.take().zip(self.shown.as_ref()) {
            self.solution = model::named(formula, constraints, shown, &point);
        }
        Ok(verdict)
    }

    fn compare_arithmetic(&self, formula: &Formula) -> Result<(), Fault> {
        Err(self.refusal(match (self.library_error, formula.library_error()) {
            (own, wanted) if own == wanted => return Ok(()),
            (None, _) => "it is about real numbers, and not about floating point".into(),
            (_, None) => {
                "it is about networks that compute in floating point, and not about real numbers".into()
            }
            (Some(own), Some(wanted)) => format!("it assumes a library error of {own}, and not of {wanted}"),
        }))
    }

    fn check_next(&mut self, formula: &mut Formula, constraints: &[Term]) -> Result<Verdict, Fault> {
        match self.next()? {
            Some(QueryKind::Constraints) => self.check(formula, constraints),
            Some(QueryKind::Cube(cube)) => self.check_cubes(formula, constraints, cube),
            Some(_) => Err(self.misfit()),
            None => Ok(Verdict::Nothing("the file ends before this query".into())),
        }
    }

    /// Checks the rest of the file, which answers one query part by part, beginning with this cube.
    fn check_cubes(
        &mut self,
        formula: &mut Formula,
        constraints: &[Term],
        mut cube: Cube,
    ) -> Result<Verdict, Fault> {
        let (names, mut refuted) = (Names::of(formula, constraints), Vec::new());
        loop {
            let own = cube.constraints(formula, &names).ok_or_else(|| self.refusal(Refusal::UnknownName))?;
            match self.check(formula, &[constraints, &own].concat())? {
                Verdict::Unsat => refuted.push(cube),
                other => return Ok(other),
            }
            cube = match self.next()? {
                Some(QueryKind::Cube(next)) => next,
                Some(_) => return Err(self.misfit()),
                None => break,
            };
        }
        if self.part.as_ref().is_some_and(|part| refuted.contains(part)) || Cube::cover(&refuted) {
            return Ok(Verdict::Unsat);
        }
        Err(Fault::Certificate(format!("{} is refused: its parts do not cover the whole query", self.name)))
    }

    fn end(&mut self) -> Result<(), Fault> {
        self.next()?.map_or(Ok(()), |_| Err(self.misfit()))
    }

    fn other_norm(&self, norm: Norm) -> Fault {
        self.refusal(format_args!("its radii are in another norm; check it with the norm {}", norm.name()))
    }

    fn misfit(&self) -> Fault {
        self.refusal("it answers a query that this input and these options do not ask here")
    }
}
