//! One query of a job, which may be a part of a larger one and may leave parts for later.

use std::path::Path;

use super::job::{Decision, Job};
use super::{Error, ErrorKind, Onnx, Verdict};
use crate::analysis::part::Part;
use crate::bench::{RemainderFolder, Subject};
use crate::formula::{Formula, Term};
use crate::network::Applied;
use crate::proof::{Cube, QueryKind};
use crate::solver::Solver;
use crate::syntax::objective::Objective;

/// A formula with one query about it.
pub(super) struct Query<'a> {
    pub formula: Formula,
    pub assertions: Vec<Term>,
    pub assumptions: Vec<Term>,
    pub objectives: Vec<Objective>,
    /// One whose outputs are variables of the formula. There are then no assumptions, objectives or parts.
    pub network: Option<Applied>,
    /// The file and the networks that it was read from.
    pub origin: (&'a Path, &'a [Onnx]),
}

impl Job<'_> {
    pub(super) fn read_part(&self) -> Result<Option<Part>, Error> {
        let read = |path: &Path| Part::read(path).map_err(ErrorKind::Text.about(path.display()));
        self.settings.part.as_deref().map(read).transpose()
    }

    /// For the jobs that have no parts.
    pub(super) fn refuse_parts(&self, job: &str) -> Result<(), Error> {
        if self.settings.part.is_none() && self.settings.remainder.is_none() {
            return Ok(());
        }
        Err(ErrorKind::Setting
            .with(format_args!("only a single query has parts and a remainder, and not {job}")))
    }

    /// Decides the query, and writes its certificate and its remainder. Also gives why one of those failed.
    pub(super) fn answer(&self, query: Query) -> Result<(Solver, Decision, Option<Error>), Error> {
        let Query { mut formula, assertions, mut assumptions, objectives, network, origin } = query;
        if !objectives.is_empty() {
            self.refuse_parts("an optimisation")?;
        }
        let has_parts = self.settings.part.is_some() || self.settings.remainder.is_some();
        let constraints = if has_parts { [&assertions[..], &assumptions].concat() } else { Vec::new() };
        let mut cube = None;
        if let Some((part, path)) = self.read_part()?.zip(self.settings.part.as_ref()) {
            let own = part.constraints(&mut formula, &constraints);
            assumptions.extend(own.map_err(ErrorKind::Setting.about(path.display()))?);
            cube = Some(part.cube);
        }
        let folder = self
            .settings
            .remainder
            .as_deref()
            .map(|folder| self.prepare_remainder(folder, origin))
            .transpose()?;
        self.end_reading();
        let mut certificate = self.certificate()?;
        let mut solver = Solver::new(formula, self.options.clone());
        solver.assert(&assertions);
        drop(assertions);
        let decision = match &network {
            Some(network) => {
                certificate.note_tensors();
                self.decide_with_network(&mut solver, network)
            }
            None => self.decide(&mut solver, &assumptions, &objectives, self.deadline),
        };
        let is_cut_short = match self.verdict(&decision.outcome) {
            Verdict::Sat | Verdict::Unsat => false,
            verdict => verdict == Verdict::Timeout || self.options.stop.is_requested(),
        };
        let saved = folder.filter(|_| is_cut_short).map(|folder| {
            let parts = Part::all(&solver, &constraints, cube.as_ref().unwrap_or(&Cube::default()));
            folder.save(&parts, self.elapsed())
        });
        let kind = cube.map_or(QueryKind::Constraints, QueryKind::Cube);
        certificate.add_unless_optimised(kind, &solver, &decision.outcome, objectives.first().copied());
        let unsaved = saved.and_then(Result::err).map(ErrorKind::Write.because());
        Ok((solver, decision, unsaved.or(self.finish(certificate))))
    }

    fn prepare_remainder(
        &self,
        folder: &Path,
        (input, networks): (&Path, &[Onnx]),
    ) -> Result<RemainderFolder, Error> {
        let file = |path: Option<&Path>| {
            let found = path.filter(|path| path.is_file()).and_then(|path| std::path::absolute(path).ok());
            let text = found.and_then(|path| path.into_os_string().into_string().ok());
            text.ok_or_else(|| {
                ErrorKind::Setting.with("a remainder needs inputs that are files, with names in UTF-8")
            })
        };
        let networks = networks.iter().map(|model| Ok((model.0.name.clone(), file(model.path())?)));
        let subject = Subject {
            networks: networks.collect::<Result<_, Error>>()?,
            input: file(Some(input))?,
            flags: self.settings.question_flags(),
        };
        RemainderFolder::create(folder, subject).map_err(ErrorKind::Write.because())
    }
}
