//! Carries out the commands that need a solver, and words their responses.

use std::time::Instant;

use super::Response;
use super::options::Options;
use super::results::LastCheck;
use crate::analysis::certificate::Certificate;
use crate::analysis::incremental::Incremental;
use crate::api::job::Job;
use crate::api::{Answer, Error, ErrorKind, Statistics, Verdict};
use crate::formula::{Formula, Term};
use crate::proof::QueryKind;
use crate::solver::{self, Outcome};
use crate::syntax::objective::Objective;
use crate::syntax::sexpr;
use crate::syntax::smtlib::{self, Request, Script, write};
use crate::syntax::source::{Source, SyntaxError};

const UNSUPPORTED: &str = "unsupported";

pub struct Interpreter {
    pub certificate: Certificate,
    pub gives_models: bool,
    /// When the last check ended, in seconds since the start of the job.
    pub last_check_seconds: f64,
    options: Options,
    pub(super) script: Script,
    /// The script's terms. The solver adds none, so the checker builds the very same from the text.
    pub(super) formula: Formula,
    pub(super) incremental: Incremental,
    /// Until the assertions change.
    pub(super) last: Option<LastCheck>,
    /// Whether the script has been told that any error ends it.
    has_promised_exit: bool,
}

impl Interpreter {
    pub fn new(job: &Job) -> Result<Self, Error> {
        job.refuse_parts("a session")?;
        Ok(Self {
            certificate: job.certificate()?,
            gives_models: true,
            last_check_seconds: 0.0,
            options: Options::default(),
            script: Script::default(),
            formula: Formula::default(),
            incremental: Incremental::new(job.options.clone()),
            last: None,
            has_promised_exit: false,
        })
    }

    /// Gives the response to the command in `text`, and whether the script goes on.
    pub fn execute(&mut self, job: &Job, source: &Source, text: &str) -> (Response, bool) {
        let (response, goes_on) = self.carry_out(job, source, text).unwrap_or_else(|error| {
            let SyntaxError { file, line, column, message, .. } = &error;
            let text = Some(error_response(&format!("{file}:{line}:{column}: {message}")));
            let error = Some(ErrorKind::Text.with(error));
            (Response { text, error, ..Response::default() }, self.options.print_success)
        });
        (Response { channel: self.options.regular_channel.clone(), ..response }, goes_on)
    }

    fn carry_out(
        &mut self,
        job: &Job,
        source: &Source,
        mut text: &str,
    ) -> Result<(Response, bool), SyntaxError> {
        let Some(tree) = sexpr::read(&mut text).map_err(|fault| fault.in_source(source))? else {
            return Ok((Response::default(), false));
        };
        let request = self.script.read(&mut self.formula, tree.root());
        let request = request.map_err(|fault| fault.in_source(source))?;
        let (goes_on, was_printing) = (!matches!(request, Request::Exit), self.options.print_success);
        let text = match request {
            Request::Check(assumptions) => return self.check(job, &assumptions),
            // Many scripts ask for a model after every check, whatever its verdict. That leaves the
            // assertions as they are, so it ends only a script that was told to expect it.
            _ if let Some(reason) = self.lacks_result(&request) => {
                if self.has_promised_exit && !self.options.print_success {
                    return Err(source.error(tree.text(), reason));
                }
                Some(error_response(&reason))
            }
            Request::GetObjectives => Some(self.objectives()),
            Request::GetUnsatCore => Some(self.core(job, true)),
            Request::GetUnsatAssumptions => Some(self.core(job, false)),
            Request::GetModel => Some(self.model()),
            Request::GetValue(asked) => {
                let values = self.values(&asked.iter().map(|&(_, term)| term).collect::<Vec<_>>());
                let pairs = asked.iter().zip(values).map(|((text, _), value)| format!("({text} {value})"));
                Some(format!("({})", pairs.collect::<Vec<_>>().join(" ")))
            }
            Request::GetInfo(":all-statistics") => Some(self.statistics()),
            Request::GetInfo(name) => {
                Some(self.info(name).map_or(UNSUPPORTED.into(), |text| format!("({name} {text})")))
            }
            Request::GetOption(name) => {
                Some(self.options.get(&self.script, name).unwrap_or(UNSUPPORTED.into()))
            }
            Request::Echo(text) => Some(text.text().into()),
            Request::Unsupported => Some(UNSUPPORTED.into()),
            Request::SetOption(name, value) => {
                let is_supported = self.options.set(&mut self.script, name, value);
                (!is_supported.map_err(|fault| fault.in_source(source))?).then(|| UNSUPPORTED.into())
            }
            Request::Nothing | Request::Exit => None,
            Request::Changed => {
                self.last = None;
                None
            }
            Request::ResetAssertions | Request::Reset => {
                if matches!(request, Request::Reset) {
                    (self.script, self.options, self.formula) = Default::default();
                }
                self.incremental.restart(job.options.clone());
                self.last = None;
                None
            }
        };
        let acknowledge = was_printing || self.options.print_success;
        let text = text.or_else(|| acknowledge.then(|| "success".into()));
        Ok((Response { text, ..Response::default() }, goes_on))
    }

    /// The script goes on unless a stop has cut this check short.
    fn check(&mut self, job: &Job, assumptions: &[Term]) -> Result<(Response, bool), SyntaxError> {
        job.end_reading();
        let read_term =
            |term: &Source| smtlib::read_objective(term, &mut self.formula, &mut self.script.symbols);
        let goal = Objective::read(job.goal().as_ref(), read_term)?;
        let (labels, mut objectives) = self.script.objectives(&mut self.formula, goal);
        let started = job.elapsed().as_secs_f64();
        let own_deadline = self.options.time_limit().and_then(|limit| Instant::now().checked_add(limit));
        let deadline = own_deadline.into_iter().chain(job.deadline).min();
        let seed = if self.options.random_seed == 0 { job.options.seed } else { self.options.random_seed };
        if seed != self.incremental.solver.options().seed {
            self.incremental.restart(solver::Options { seed, ..job.options.clone() });
        }

        let (outermost, pushed) = self.script.assertions();
        let terms: Vec<Term> = objectives.iter().map(|own| own.term).collect();
        let mut copies =
            self.incremental.prepare(&self.formula, outermost, &[pushed, assumptions, &terms].concat());
        objectives
            .iter_mut()
            .zip(copies.drain(copies.len() - terms.len()..))
            .for_each(|(own, term)| own.term = term);
        let objective = objectives.first().copied();
        let decision = job.decide(&mut self.incremental.solver, &copies, &objectives, deadline);
        self.certificate.add_unless_optimised(
            QueryKind::Constraints,
            &self.incremental.solver,
            &decision.outcome,
            objective,
        );

        let mut variables = Vec::new();
        if self.gives_models && !matches!(decision.outcome, Outcome::Unsat) {
            let names = self.script.variables.iter().map(|(name, _)| name.trim_matches('|').into());
            variables.extend(names.zip(self.incremental.copy(&self.formula, &self.script.variable_terms())));
        }
        let solver = &self.incremental.solver;
        let (read_seconds, solve_seconds) =
            (started - self.last_check_seconds, job.elapsed().as_secs_f64() - started);
        let statistics = Statistics::new(read_seconds, solve_seconds, &self.incremental.statistics());
        let answer = Answer { statistics, ..Answer::new(job, &decision, solver, variables) };
        let is_decided = matches!(answer.verdict, Verdict::Sat | Verdict::Unsat);
        let is_complete = is_decided && (answer.optimum.is_none() || answer.converged);
        self.last = Some(LastCheck {
            outcome: decision.outcome,
            objectives: labels.into_iter().zip(objectives).collect(),
            optima: decision.optima,
            assumptions: assumptions.into(),
            seconds: (read_seconds, solve_seconds),
        });
        self.last_check_seconds = job.elapsed().as_secs_f64();
        let response = Response {
            text: Some(if is_decided { answer.verdict.name() } else { "unknown" }.into()),
            answer: Some(answer),
            direction: objective.map(|objective| objective.direction),
            ..Response::default()
        };
        Ok((response, is_complete || !job.options.stop.is_requested()))
    }

    fn info(&mut self, name: &str) -> Option<String> {
        Some(match name {
            ":name" => write::string(env!("CARGO_PKG_NAME")),
            ":version" => write::string(env!("CARGO_PKG_VERSION")),
            ":authors" => write::string(concat!("the ", env!("CARGO_PKG_NAME"), " developers")),
            ":assertion-stack-levels" => self.script.depth().to_string(),
            ":error-behavior" => {
                self.has_promised_exit = !self.options.print_success;
                if self.has_promised_exit { "immediate-exit" } else { "continued-execution" }.into()
            }
            ":reason-unknown" => match self.last.as_ref()?.outcome {
                Outcome::Timeout => "timeout".into(),
                Outcome::Candidate(_) | Outcome::Borderline(_) | Outcome::Unknown => "incomplete".into(),
                Outcome::Sat(_) | Outcome::Unsat => return None,
            },
            _ => return None,
        })
    }
}

fn error_response(reason: &str) -> String {
    format!("(error {})", write::string(reason))
}
