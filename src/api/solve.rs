//! The answer to a whole `.hys` file or SMT-LIB script.

use std::io;
use std::path::Path;
use std::time::Instant;

use super::read::FirstCheck;
use super::{Error, ErrorKind, Settings, Value, Verdict};
use crate::analysis::certificate::Certificate;
use crate::analysis::model_check::{Depths, ModelChecker};
use crate::analysis::optimise::optimise;
use crate::analysis::{language, model};
use crate::formula::{Formula, Term};
use crate::solver::{Options, Outcome, Solver};
use crate::syntax::hys::{Dialect, Model, Problem, Variable};
use crate::syntax::sexpr;
use crate::syntax::smtlib::head;
use crate::syntax::source::{Source, SyntaxError};

/// A `.hys` formula or an SMT-LIB script. The suffix tells which, or else the first character.
#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    /// A `.gz` file is unpacked.
    File(&'a Path),
    /// Networks' paths start at the working directory.
    Text(&'a str),
}

/// What [`solve`] found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Answer {
    /// For a transition system, `Sat` says that a run reaches the target.
    pub verdict: Verdict,
    /// For `Sat`, each declared variable. Those of a run are named `x@0`, `x@1` and so on.
    pub model: Vec<(String, Value)>,
    /// Bounds on the optimum, if the script has an objective and is not refuted.
    pub optimum: Option<(f64, f64)>,
    /// The depth at which the check of a transition system ended.
    pub depth: Option<usize>,
    /// Whether no run of a transition system reaches the target, even beyond that depth.
    pub safe: bool,
}

/// Answers as `icpsolve solve` does. A script may have at most one check. A transition system is
/// checked up to `max_depth`, or without one until there is an answer.
pub fn solve(input: Input, max_depth: Option<usize>, settings: &Settings) -> Result<Answer, Error> {
    settings.run(|options, deadline| {
        let (source, is_smtlib) = input.read().map_err(ErrorKind::Text.because())?;
        let answer = match is_smtlib {
            true => solve_script(&source, options, deadline),
            false => solve_hys(&source, max_depth, options, deadline),
        };
        answer.map_err(ErrorKind::Text.because())
    })
}

impl Input<'_> {
    /// The text, and whether it is SMT-LIB.
    fn read(self) -> Result<(Source, bool), String> {
        Ok(match self {
            Self::Text(text) => (Source::new("text", text), language::is_smtlib(text.as_bytes())),
            Self::File(path) => match language::open(path)? {
                language::Input::Hys(source) => (source, false),
                language::Input::SmtLib(reader, name) => {
                    let text =
                        io::read_to_string(reader).map_err(|error| format!("cannot read {name}: {error}"))?;
                    (Source::new(name, text), true)
                }
            },
        })
    }
}

fn solve_script(source: &Source, options: Options, deadline: Option<Instant>) -> Result<Answer, SyntaxError> {
    let FirstCheck { formula, script, assumptions, mut rest } = FirstCheck::read(source)?;
    while let Some(tree) = sexpr::read(&mut rest).map_err(|fault| fault.in_source(source))? {
        match head(tree.root(), "a command such as (get-model)").map_err(|fault| fault.in_source(source))?.0 {
            "check-sat" | "check-sat-assuming" => {
                return Err(source.error(tree.text(), "only the command line answers a second check"));
            }
            "exit" => break,
            _ => {}
        }
    }
    let (outermost, pushed) = script.assertions();
    let (mut solver, assumptions) = (Solver::new(formula, options), [pushed, &assumptions].concat());
    solver.assert(outermost);
    let (outcome, bounds) = match script.objective {
        Some(objective) => {
            let optimum = optimise(&mut solver, &assumptions, objective, deadline, |_| {});
            (optimum.outcome, Some((optimum.bounds.lo + 0.0, optimum.bounds.hi + 0.0)))
        }
        None => (solver.solve(&assumptions, deadline), None),
    };
    let variables = script.variables.iter().map(|(name, term)| (name.trim_matches('|').into(), *term));
    let optimum = bounds.filter(|_| !matches!(outcome, Outcome::Unsat));
    Ok(Answer { optimum, ..Answer::new(&outcome, solver.formula(), variables) })
}

fn solve_hys(
    source: &Source,
    max_depth: Option<usize>,
    options: Options,
    deadline: Option<Instant>,
) -> Result<Answer, SyntaxError> {
    let Model { formula, variables, problem, warnings, .. } = Model::read(source, Dialect::Ordinary)?;
    warnings.iter().for_each(|warning| log::warn!("{warning}"));
    match problem {
        Problem::Constraints(constraints) => {
            let mut solver = Solver::new(formula, options);
            solver.assert(&constraints);
            let variables = variables.iter().map(|variable| (variable.name.to_string(), variable.term));
            Ok(Answer::new(&solver.solve(&[], deadline), solver.formula(), variables))
        }
        Problem::System(system) => {
            let mut checker = ModelChecker::new(formula, system, options);
            let depths = Depths { start: 0, max: max_depth };
            let report = checker.check(depths, deadline, &mut Certificate::default(), |_| {});
            let steps = if let Outcome::Sat(_) = report.outcome { report.depth + 1 } else { 0 };
            let run: Vec<_> = (0..steps).flat_map(|step| state_at(&mut checker, &variables, step)).collect();
            let answer = Answer::new(&report.outcome, checker.solver().formula(), run);
            Ok(Answer { depth: Some(report.depth), safe: report.is_final, ..answer })
        }
    }
}

fn state_at(checker: &mut ModelChecker, variables: &[Variable], step: usize) -> Vec<(String, Term)> {
    let terms: Vec<Term> = variables.iter().map(|variable| variable.term).collect();
    let names = variables.iter().map(|variable| format!("{}@{step}", variable.name));
    names.zip(checker.at(&terms, step)).collect()
}

impl Answer {
    fn new(
        outcome: &Outcome,
        formula: &Formula,
        variables: impl IntoIterator<Item = (String, Term)>,
    ) -> Self {
        let mut model = Vec::new();
        if let Outcome::Sat(witness) = outcome {
            let (names, terms): (Vec<_>, Vec<_>) = variables.into_iter().unzip();
            model.extend(
                names.into_iter().zip(model::values(formula, &terms, witness).into_iter().map(Value)),
            );
        }
        Self { verdict: Verdict::of(outcome), model, optimum: None, depth: None, safe: false }
    }
}
