//! `icpsolve solve`: decides a `.hys` or `.smt2` file.

mod isat;
mod system;
mod witness;

use std::path::PathBuf;
use std::process::ExitCode;

use super::answer::Answer;
use super::optimise::{self, Bounds};
use super::query::QueryOptions;
use super::watchdog::Watchdog;
use super::{Failure, abandon, clock, output, smtlib};
use crate::analysis::certificate::Certificate;
use crate::analysis::language::{self, Input};
use crate::formula::{Formula, Term};
use crate::proof;
use crate::solver::{self, Outcome, Solver};
use crate::syntax::hys::{Model, Problem, Variable};
use crate::syntax::objective::Objective;
use isat::IsatOptions;
use witness::Witness;

#[derive(clap::Args)]
pub struct Args {
    /// A .hys or .smt2 file, which may be gzipped; `-` is standard input
    file: PathBuf,
    #[command(flatten)]
    query: QueryOptions,
    #[command(flatten)]
    isat: IsatOptions,
}

/// What a `.hys` file and the command line ask, beside the problem itself.
struct Query<'a> {
    args: &'a Args,
    variables: Vec<Variable>,
    objective: Option<Objective>,
    read_seconds: f64,
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    args.isat.check_usage();
    let watchdog = Watchdog::start(&args.query.options, last_words);
    let mut model = match language::open(&args.file)? {
        Input::Hys(source) => Model::read(&source, args.isat.dialect())?,
        Input::SmtLib(reader, name) => {
            drop(watchdog);
            return smtlib::run(reader, &name, &args.query);
        }
    };
    let objective = args.query.goal.read(|source| model.read_term(source))?;
    model.warnings.iter().filter(|_| !args.isat.no_warnings).for_each(output::warn);
    // Leaving this block frees the table of names.
    let Model { formula, variables, problem, .. } = { model };
    let query = Query { args: &args, variables, objective, read_seconds: clock::end_reading() };
    let mut certificate = args.query.certificate()?;
    match problem {
        Problem::Constraints(constraints) => {
            query.decide(formula, &constraints, watchdog, &mut certificate)?
        }
        Problem::System(system) => query.check(formula, system, watchdog, &mut certificate)?,
    }
    certificate.finish()?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn solver(&self) -> solver::Options {
        self.isat.applied_to(self.query.solver())
    }
}

impl Query<'_> {
    fn decide(
        &self,
        formula: Formula,
        constraints: &[Term],
        watchdog: Watchdog,
        certificate: &mut Certificate,
    ) -> Result<(), Failure> {
        let (options, isat) = (&self.args.query.options, &self.args.isat);
        let mut solver = Solver::new(formula, self.args.solver());
        solver.assert(constraints);
        drop(watchdog);
        let (outcome, bounds) = self.solve(&mut solver, &[], self.objective);
        certificate.add(proof::Query::Constraints, &solver, &outcome);
        let mut answer = bounds.add_to(self.answer(&outcome, &solver));
        let witness = Witness::of(&outcome, solver.formula(), &self.terms());
        answer.model = witness.named(|index| self.variables[index].name.to_string());
        answer.print(options, || {
            witness.list(&answer.model, isat) + &bounds.line("") + &verdict_line(&outcome)
        })?;
        abandon((solver, answer));
        Ok(())
    }

    /// This keeps the time limit by itself.
    fn solve(
        &self,
        solver: &mut Solver,
        assumptions: &[Term],
        objective: Option<Objective>,
    ) -> (Outcome, Bounds) {
        let text = |outcome: &Outcome, bounds: Bounds| bounds.line("") + &last_words(outcome);
        let options = &self.args.query.options;
        optimise::solve(solver, assumptions, objective, options, options.deadline(), text)
    }

    fn answer(&self, outcome: &Outcome, solver: &Solver) -> Answer {
        Answer::new(outcome, self.read_seconds, clock::elapsed() - self.read_seconds, solver.statistics())
    }

    fn terms(&self) -> Vec<Term> {
        self.variables.iter().map(|variable| variable.term).collect()
    }
}

/// The file may hold a transition system, where a bare UNKNOWN would say that every depth was refuted.
fn last_words(outcome: &Outcome) -> String {
    if let Outcome::Unknown = outcome { "UNKNOWN (interrupted)\n".into() } else { verdict_line(outcome) }
}

/// iSAT3 has no time limit, and so no line for it.
fn verdict_line(outcome: &Outcome) -> String {
    let verdict = match outcome {
        Outcome::Sat(_) => "SATISFIABLE",
        Outcome::Unsat => "UNSATISFIABLE",
        Outcome::Candidate(_) => "CANDIDATE SOLUTION",
        Outcome::Unknown => "UNKNOWN",
        Outcome::Timeout => "TIMEOUT",
    };
    format!("{verdict}\n")
}
