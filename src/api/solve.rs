//! The answer to a whole `.hys` file or SMT-LIB script.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use super::job::{Decision, Job};
use super::query::Query;
use super::read::FirstCheck;
use super::{Error, ErrorKind, Event, Onnx, Progress, Settings, Statistics, Value, Verdict};
use crate::analysis::model_check::{Depths, ModelChecker};
use crate::analysis::{language, model};
use crate::formula::{Formula, Term};
use crate::solver::{Outcome, Solver};
use crate::syntax::hys::{Model, Problem, TransitionSystem, Variable};
use crate::syntax::objective::Objective;
use crate::syntax::sexpr;
use crate::syntax::smtlib::{self, head};
use crate::syntax::source::{Source, SyntaxError};

/// A `.hys` formula or an SMT-LIB script. The suffix tells which, or else the first character.
#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    /// A `.gz` file is unpacked.
    File(&'a Path),
    /// Networks' paths start at the working directory.
    Text(&'a str),
}

/// An [`Input`] that is open, so that its language is known. A pipe can be opened only once.
pub struct Document(pub(crate) language::Input);

/// What [`solve`] found.
///
/// Two are equal if they give the same answer, whatever their statistics.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Answer {
    /// For a transition system, `Sat` says that a run reaches the target.
    pub verdict: Verdict,
    /// Whether the verdict is `Unknown` because it depends on how a runtime rounds in a network. `model` is
    /// then the point or the run to try.
    pub runtime_dependent: bool,
    /// For `Sat`, each declared variable. Those of a run are named `x@0`, `x@1` and so on.
    pub model: Vec<(String, Value)>,
    /// For each entry of `model`, whether an equation defines it and another uses it, as with a neuron.
    pub is_intermediate: Vec<bool>,
    /// Bounds on the optimum, if there is an objective and the query is not refuted.
    pub optimum: Option<(f64, f64)>,
    /// Whether those bounds are as close as the tolerance asks.
    pub converged: bool,
    /// Whether the first objective is proved to have no finite optimum.
    pub unbounded: bool,
    /// The depth at which the check of a transition system ended.
    pub depth: Option<usize>,
    /// Whether no run of a transition system reaches the target, even beyond that depth.
    pub safe: bool,
    /// Without a verdict or a last depth: a step that keeps induction from proving `safe`. It leads from a state `x@0`
    /// outside the target, which may be unreachable, to a state `x@1` inside. Otherwise this is empty.
    pub induction_failure: Vec<(String, Value)>,
    /// Without a verdict, an objective or a transition system: how far the search came.
    pub progress: Option<Progress>,
    pub statistics: Statistics,
    pub warnings: Vec<String>,
    /// Why the certificate, the remainder or the plot could not be written.
    pub proof_error: Option<Error>,
}

impl PartialEq for Answer {
    fn eq(&self, other: &Self) -> bool {
        (self.verdict, &self.model, self.optimum, self.depth, self.safe)
            == (other.verdict, &other.model, other.optimum, other.depth, other.safe)
    }
}

/// Answers as `icpsolve solve` does. A script may have at most one check. A transition system is
/// checked up to `max_depth`, or without one until there is an answer.
pub fn solve(input: Input, max_depth: Option<usize>, settings: &Settings) -> Result<Answer, Error> {
    settings.run(|job| job.solve(input.open()?, max_depth))
}

impl Input<'_> {
    /// Reads as much as it takes to tell the language.
    pub fn open(self) -> Result<Document, Error> {
        let opened = match self {
            Self::File(path) => language::open(path).map_err(ErrorKind::Text.because())?,
            Self::Text(text) if language::is_smtlib(text.as_bytes()) => {
                language::Input::SmtLib(Box::new(io::Cursor::new(text.to_owned())), "text".into())
            }
            Self::Text(text) => language::Input::Hys(Source::new("text", text)),
        };
        Ok(Document(opened))
    }
}

impl Document {
    /// Whether this is an SMT-LIB script, and not a `.hys` file.
    pub fn is_smtlib(&self) -> bool {
        matches!(self.0, language::Input::SmtLib(..))
    }

    /// The same as [`solve`].
    pub fn solve(self, max_depth: Option<usize>, settings: &Settings) -> Result<Answer, Error> {
        settings.run(|job| job.solve(self, max_depth))
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Document").field("is_smtlib", &self.is_smtlib()).finish_non_exhaustive()
    }
}

impl Job<'_> {
    pub(super) fn depths(&self, max: Option<usize>) -> Result<Depths, Error> {
        let start = self.settings.start_depth;
        if max.is_some_and(|max| max < start) {
            return Err(ErrorKind::Setting.with("start_depth is greater than max_depth"));
        }
        Ok(Depths { start, max })
    }

    /// Reads a `.hys` file and the settings' objective, and passes on its warnings.
    pub(super) fn read_hys(&self, source: &Source) -> Result<(Model, Option<Objective>), Error> {
        let mut model = Model::read_for(source, self.settings.dialect, self.numerics().runtime())
            .map_err(ErrorKind::Text.because())?;
        let objective = Objective::read(self.goal().as_ref(), |term| model.read_term(term));
        model.warnings.iter().for_each(|warning| self.warn(warning));
        Ok((model, objective.map_err(ErrorKind::Text.because())?))
    }

    fn solve(&self, document: Document, max_depth: Option<usize>) -> Result<Answer, Error> {
        let depths = self.depths(max_depth)?;
        let path = PathBuf::from(match &document.0 {
            language::Input::Hys(source) => &source.name[..],
            language::Input::SmtLib(_, name) => name,
        });
        let origin = (path.as_path(), &[][..]);
        // Leaving an arm frees the text and the table of names before the search.
        let (Model { formula, variables, problem, .. }, objective) = match document.0 {
            language::Input::Hys(source) => self.read_hys(&source)?,
            language::Input::SmtLib(reader, name) => {
                let text = io::read_to_string(reader);
                let text = text.map_err(ErrorKind::Text.about(format!("cannot read {name}")))?;
                let read = self.read_script(&Source::new(name, text), origin);
                let (query, variables) = read.map_err(ErrorKind::Text.because())?;
                return self.solve_query(query, variables);
            }
        };
        if self.settings.plot.is_some() && !matches!(problem, Problem::System(_)) {
            return Err(ErrorKind::Setting.with("only a transition system has a plot"));
        }
        match problem {
            Problem::Constraints(assertions) => {
                let (assumptions, objectives) = (Vec::new(), Vec::from_iter(objective));
                self.solve_query(
                    Query { formula, assertions, assumptions, objectives, network: None, origin },
                    variables,
                )
            }
            Problem::System(system) => self.check_system(formula, system, &variables, objective, depths),
        }
    }

    fn read_script<'a>(
        &self,
        source: &Source,
        origin: (&'a Path, &'a [Onnx]),
    ) -> Result<(Query<'a>, Vec<Variable>), SyntaxError> {
        let FirstCheck { mut formula, mut script, assumptions, mut rest } = FirstCheck::read(source)?;
        while let Some(tree) = sexpr::read(&mut rest).map_err(|fault| fault.in_source(source))? {
            let command = head(tree.root(), "a command such as (get-model)");
            match command.map_err(|fault| fault.in_source(source))?.0 {
                "check-sat" | "check-sat-assuming" | "check-sat-using" => {
                    return Err(source.error(tree.text(), "only an SMT-LIB session answers a second check"));
                }
                "exit" => break,
                _ => {}
            }
        }
        let read_term = |term: &Source| smtlib::read_objective(term, &mut formula, &mut script.symbols);
        let goal = Objective::read(self.goal().as_ref(), read_term)?;
        let (_, objectives) = script.objectives(&mut formula, goal);
        let (outermost, pushed) = script.assertions();
        let variables = script.variables.iter();
        let variables =
            variables.map(|(name, term)| Variable { name: name.trim_matches('|').into(), term: *term });
        let (assertions, assumptions) = (outermost.into(), [pushed, &assumptions].concat());
        Ok((
            Query { formula, assertions, assumptions, objectives, network: None, origin },
            variables.collect(),
        ))
    }

    fn solve_query(&self, query: Query, variables: Vec<Variable>) -> Result<Answer, Error> {
        let (solver, decision, proof_error) = self.answer(query)?;
        let variables = variables.into_iter().map(|own| (own.name.to_string(), own.term));
        let answer = Answer { proof_error, ..Answer::new(self, &decision, &solver, variables) };
        self.discard((solver, decision));
        Ok(answer)
    }

    fn check_system(
        &self,
        formula: Formula,
        system: TransitionSystem,
        variables: &[Variable],
        objective: Option<Objective>,
        depths: Depths,
    ) -> Result<Answer, Error> {
        self.refuse_parts("a transition system")?;
        self.end_reading();
        let mut certificate = self.certificate()?;
        let target = system.target_at_rest.clone();
        let mut checker = ModelChecker::new(
            formula,
            system,
            variables.iter().map(|own| own.term).collect(),
            self.options.clone(),
        );
        let canvas =
            self.settings.plot.as_ref().map(|path| self.canvas(path, &checker, variables)).transpose()?;
        let on_depth = |depth| self.notify(Event::Depth(depth));
        let report = checker.check(depths, self.deadline, &mut certificate, on_depth);
        let (depth, mut decision) = (report.depth, Decision::from(report.outcome));
        let mut values = report.run;
        if let (Some(objective), Outcome::Sat(_)) = (objective, &decision.outcome) {
            // The objective is taken at the last step, over the runs that reach the target at this depth.
            let objective = Objective { term: checker.at(&[objective.term], depth)[0], ..objective };
            let target = checker.target_at(depth);
            let best = self.decide(checker.solver(), &target, &[objective], self.deadline);
            values = values.filter(|_| !matches!(best.outcome, Outcome::Sat(_)));
            let outcome = if let Outcome::Sat(_) = best.outcome { best.outcome } else { decision.outcome };
            decision = Decision { outcome, ..best };
        } else {
            self.notify(Event::Decided(self.verdict(&decision.outcome)));
        }
        let unplotted = canvas.and_then(|canvas| self.draw(canvas, &checker, &target, depth).err());
        let proof_error = self.finish(certificate).or(unplotted);
        let steps =
            if self.assignment(&decision.outcome).is_some() && values.is_none() { depth + 1 } else { 0 };
        let run: Vec<_> = (0..steps).flat_map(|step| state_at(&mut checker, variables, step)).collect();
        let mut answer = Answer::new(self, &decision, checker.solver(), run);
        let named = |states: Vec<Vec<crate::formula::Value>>| -> Vec<(String, Value)> {
            let names =
                (0..).flat_map(|step| variables.iter().map(move |own| format!("{}@{step}", own.name)));
            states.into_iter().flatten().map(Value).zip(names).map(|(value, name)| (name, value)).collect()
        };
        if let Some(values) = values {
            answer.model = named(values);
            answer.is_intermediate = vec![false; answer.model.len()];
        }
        let failure = checker
            .induction
            .failure
            .take()
            .filter(|_| !matches!(answer.verdict, Verdict::Sat | Verdict::Unsat));
        answer.induction_failure = named(failure.into_iter().flatten().collect());
        self.discard(checker);
        Ok(Answer { depth: Some(depth), safe: report.is_final, proof_error, ..answer })
    }
}

fn state_at(checker: &mut ModelChecker, variables: &[Variable], step: usize) -> Vec<(String, Term)> {
    let terms: Vec<Term> = variables.iter().map(|variable| variable.term).collect();
    let names = variables.iter().map(|variable| format!("{}@{step}", variable.name));
    names.zip(checker.at(&terms, step)).collect()
}

impl Answer {
    pub(super) fn new(
        job: &Job,
        decision: &Decision,
        solver: &Solver,
        variables: impl IntoIterator<Item = (String, Term)>,
    ) -> Self {
        let statistics = job.statistics(solver.statistics());
        let (mut model, mut is_intermediate, mut progress) = Default::default();
        if let Some(assignment) = job.assignment(&decision.outcome) {
            let (names, terms): (Vec<_>, Vec<_>) = variables.into_iter().unzip();
            let values = model::values(solver.formula(), &terms, assignment);
            model = names.into_iter().zip(values.into_iter().map(Value)).collect();
            is_intermediate = model::intermediate(solver.formula(), &terms, assignment);
        } else {
            progress = job.progress(decision, solver, variables);
        }
        Self {
            verdict: job.verdict(&decision.outcome),
            model,
            is_intermediate,
            runtime_dependent: matches!(decision.outcome, Outcome::Borderline(_)),
            optimum: decision.optimum,
            converged: decision.converged,
            unbounded: decision.optima.first().is_some_and(|own| own.is_unbounded),
            depth: None,
            safe: false,
            induction_failure: Vec::new(),
            progress,
            statistics,
            warnings: job.warnings(),
            proof_error: None,
        }
    }
}
