//! Runs an SMT-LIB script, and answers each command before it reads the next.

mod settings;

use std::io::Read;
use std::mem;
use std::process::ExitCode;
use std::time::Instant;

pub use settings::Settings;

use super::answer::Answer;
use super::optimise;
use super::options::Options;
use super::query::QueryOptions;
use super::watchdog::Watchdog;
use super::{Failure, abandon, clock, output};
use crate::analysis::certificate::Certificate;
use crate::analysis::model;
use crate::formula::{Assignment, Formula, Term, Value};
use crate::proof::Query;
use crate::solver::{Outcome, Solver};
use crate::syntax::sexpr;
use crate::syntax::smtlib::{self, Request, Script, Stream, write};
use crate::syntax::source::{Source, SyntaxError};

/// Runs the script in `input`, which errors call `name`. It starts its own watchdog.
pub fn run(input: impl Read, name: &str, query: &QueryOptions) -> Result<ExitCode, Failure> {
    let mut stream = Stream::new(name, input);
    let mut session = Session::new(query)?;
    let (mut status, mut is_first) = (ExitCode::SUCCESS, true);
    loop {
        let (source, text) = stream.next_command().map_err(|error| format!("cannot read {name}: {error}"))?;
        if mem::take(&mut is_first) && matches!(sexpr::token(text), Ok(None)) {
            return Err(format!("{name} has no commands").into());
        }
        match session.execute(source, text).map_err(|failure| failure.downcast::<SyntaxError>()) {
            Ok(true) => {}
            Ok(false) => break,
            Err(Err(failure)) => return Err(failure),
            Err(Ok(error)) => {
                let SyntaxError { file, line, column, message, .. } = &*error;
                session.refuse(&format!("{file}:{line}:{column}: {message}"))?;
                // Only a client that awaits each response knows that later verdicts lack this command.
                if !session.settings.print_success || query.options.json {
                    return Err(error);
                }
                status = ExitCode::FAILURE;
            }
        }
    }
    session.watchdog = None;
    mem::take(&mut session.certificate).finish()?;
    abandon(session);
    Ok(status)
}

struct Session<'a> {
    query: &'a QueryOptions,
    certificate: Certificate,
    settings: Settings,
    script: Script,
    solver: Solver,
    /// How many of the outermost assertions the solver has.
    asserted: usize,
    /// The outcome of the last check, until the assertions change.
    outcome: Option<Outcome>,
    /// When the last check ended, in seconds since the start.
    idle_since: f64,
    /// Keeps the time limit between checks.
    watchdog: Option<Watchdog>,
}

impl<'a> Session<'a> {
    fn new(query: &'a QueryOptions) -> Result<Self, Failure> {
        Ok(Self {
            query,
            certificate: query.certificate()?,
            settings: Settings::default(),
            script: Script::default(),
            solver: Solver::new(Formula::default(), query.solver()),
            asserted: 0,
            outcome: None,
            idle_since: 0.0,
            watchdog: Some(watch(&query.options, true)),
        })
    }

    /// Returns whether the script goes on.
    fn execute(&mut self, source: &Source, mut text: &str) -> Result<bool, Failure> {
        let Some(tree) = sexpr::read(&mut text).map_err(|fault| fault.in_source(source))? else {
            return Ok(false);
        };
        let request = self.script.read(self.solver.formula_mut(), tree.root());
        let request = request.map_err(|fault| fault.in_source(source))?;
        let (goes_on, was_printing) = (!matches!(request, Request::Exit), self.settings.print_success);
        let unsupported = || "unsupported".to_string();
        let response = match request {
            Request::Check(assumptions) => return self.check(&assumptions),
            Request::GetModel => Some(self.model()),
            Request::GetValue(terms) => Some(self.valuation(&terms)),
            Request::GetInfo(name) => {
                Some(self.info(name).map_or_else(unsupported, |text| format!("({name} {text})")))
            }
            Request::GetOption(name) => {
                Some(self.settings.get(&self.script, name).unwrap_or_else(unsupported))
            }
            Request::Echo(text) => Some(text.text().into()),
            Request::Unsupported => Some(unsupported()),
            Request::SetOption(name, value) => {
                let known = self.settings.set(&mut self.script, name, value);
                (!known.map_err(|fault| fault.in_source(source))?).then(unsupported)
            }
            Request::Nothing | Request::Exit => None,
            Request::Changed => {
                self.outcome = None;
                None
            }
            Request::ResetAssertions => {
                let formula = self.solver.formula().clone();
                self.restart(formula);
                None
            }
            Request::Reset => {
                (self.script, self.settings) = Default::default();
                self.restart(Formula::default());
                None
            }
        };
        let acknowledge = was_printing || self.settings.print_success;
        if let Some(response) = response.or_else(|| acknowledge.then(|| "success".into())) {
            self.respond(&response)?;
        }
        Ok(goes_on)
    }

    fn restart(&mut self, formula: Formula) {
        (self.solver, self.asserted, self.outcome) = (Solver::new(formula, self.query.solver()), 0, None);
    }

    fn respond(&self, response: &str) -> Result<(), Failure> {
        if self.query.options.json { Ok(()) } else { output::print(format_args!("{response}\n")) }
    }

    fn refuse(&self, reason: &str) -> Result<(), Failure> {
        self.respond(&error(reason))
    }

    /// Returns whether the script goes on, which it does unless Ctrl-C has cut this check short.
    fn check(&mut self, assumptions: &[Term]) -> Result<bool, Failure> {
        clock::end_reading();
        let options = &self.query.options;
        let read_term = |source: &Source| {
            smtlib::read_objective(source, self.solver.formula_mut(), &mut self.script.symbols)
        };
        let objective = self.query.goal.read(read_term)?.or(self.script.objective);
        let (started, limit) = (clock::elapsed(), self.settings.time_limit());
        let own_deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
        let deadline = own_deadline.into_iter().chain(options.deadline()).min();
        let (outermost, pushed) = self.script.assertions();
        self.solver.assert(&outermost[mem::replace(&mut self.asserted, outermost.len())..]);
        self.watchdog = None;
        let assumptions = [pushed, assumptions].concat();
        let overrun = |_: &Outcome, bounds: optimise::Bounds| format!("unknown\n{}", bounds.line("; "));
        let (outcome, bounds) =
            optimise::solve(&mut self.solver, &assumptions, objective, options, deadline, overrun);
        match objective {
            Some(_) => self.certificate.skip(Query::Constraints, "the check has an objective"),
            None => self.certificate.add(Query::Constraints, &self.solver, &outcome),
        }
        let (read_seconds, solve_seconds) = (started - self.idle_since, clock::elapsed() - started);
        let mut answer =
            bounds.add_to(Answer::new(&outcome, read_seconds, solve_seconds, self.solver.statistics()));
        if let (true, Outcome::Sat(witness) | Outcome::Candidate(witness)) = (options.json, &outcome) {
            let names = self.script.variables.iter().map(|(name, _)| name.trim_matches('|').into());
            answer.model = names.zip(self.values(witness, &self.script.variable_terms())).collect();
        }
        let verdict =
            if matches!(outcome, Outcome::Sat(_) | Outcome::Unsat) { answer.verdict } else { "unknown" };
        answer.print(options, || format!("{verdict}\n{}", bounds.line("; ")))?;
        let in_time = options.deadline().is_none_or(|deadline| Instant::now() < deadline);
        (self.outcome, self.idle_since) = (Some(outcome), clock::elapsed());
        self.watchdog = (!answer.is_interrupted).then(|| watch(options, in_time));
        Ok(!answer.is_interrupted)
    }

    fn values(&self, witness: &Assignment, terms: &[Term]) -> Vec<Value> {
        model::values(self.solver.formula(), terms, witness)
    }

    /// One entry for each term, made from its position and its value.
    fn entries(
        &self,
        terms: &[Term],
        entry: impl Fn(usize, String) -> String,
    ) -> Result<Vec<String>, String> {
        let Some(Outcome::Sat(witness)) = &self.outcome else {
            return Err(error(
                "there is no model: the last command to check or change the assertions gave no `sat`",
            ));
        };
        let sorts = terms.iter().map(|&term| self.solver.formula().sort(term));
        let values = self.values(witness, terms).into_iter().zip(sorts);
        Ok(values
            .enumerate()
            .map(|(index, (value, sort))| entry(index, write::value(&value, sort)))
            .collect())
    }

    fn model(&self) -> String {
        let definitions = self.entries(&self.script.variable_terms(), |index, value| {
            let (name, variable) = &self.script.variables[index];
            format!("  (define-fun {name} () {:?} {value})\n", self.solver.formula().sort(*variable))
        });
        definitions.map_or_else(|error| error, |definitions| format!("(\n{})", definitions.concat()))
    }

    fn valuation(&self, asked: &[(sexpr::Sexpr, Term)]) -> String {
        let terms: Vec<Term> = asked.iter().map(|&(_, term)| term).collect();
        let pairs = self.entries(&terms, |index, value| format!("({} {value})", asked[index].0));
        pairs.map_or_else(|error| error, |pairs| format!("({})", pairs.join(" ")))
    }

    fn info(&self, name: &str) -> Option<String> {
        Some(match name {
            ":name" => write::string(env!("CARGO_PKG_NAME")),
            ":version" => write::string(env!("CARGO_PKG_VERSION")),
            ":authors" => write::string(concat!("the ", env!("CARGO_PKG_NAME"), " developers")),
            ":assertion-stack-levels" => self.script.depth().to_string(),
            ":error-behavior" if self.settings.print_success => "continued-execution".into(),
            ":error-behavior" => "immediate-exit".into(),
            ":reason-unknown" => match self.outcome.as_ref()? {
                Outcome::Timeout => "timeout".into(),
                Outcome::Candidate(_) | Outcome::Unknown => "incomplete".into(),
                Outcome::Sat(_) | Outcome::Unsat => return None,
            },
            _ => return None,
        })
    }
}

fn error(reason: &str) -> String {
    format!("(error {})", write::string(reason))
}

/// A watchdog that reports the timeout only if that is `news`.
fn watch(options: &Options, news: bool) -> Watchdog {
    if news {
        Watchdog::start(options, |_| "unknown\n".into())
    } else {
        Watchdog::until(options.deadline(), options, |_| String::new())
    }
}
