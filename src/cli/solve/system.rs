//! The answer to a model checking problem.

use std::time::Duration;

use indicatif::ProgressBar;

use super::witness::Witness;
use super::{Query, verdict_line};
use crate::analysis::certificate::Certificate;
use crate::analysis::model_check::{ModelChecker, Report};
use crate::cli::optimise::Bounds;
use crate::cli::watchdog::Watchdog;
use crate::cli::{Failure, abandon};
use crate::formula::{Formula, Term};
use crate::solver::Outcome;
use crate::syntax::hys::TransitionSystem;
use crate::syntax::objective::Objective;

/// A search that ends sooner shows no progress.
const QUIET_TIME: Duration = Duration::from_millis(500);

impl Query<'_> {
    pub(super) fn check(
        &self,
        formula: Formula,
        system: TransitionSystem,
        watchdog: Watchdog,
        certificate: &mut Certificate,
    ) -> Result<(), Failure> {
        let (options, isat) = (&self.args.query.options, &self.args.isat);
        let mut checker = ModelChecker::new(formula, system, self.args.solver());
        let progress = ProgressBar::new_spinner();
        let mut report = checker.check(isat.depths(), options.deadline(), certificate, |depth| {
            if progress.elapsed() > QUIET_TIME {
                progress.set_message(format!("depth {depth}"));
            }
        });
        progress.finish_and_clear();
        drop(watchdog);
        let bounds = self.improve(&mut checker, &mut report);

        let has_trace = matches!(report.outcome, Outcome::Sat(_) | Outcome::Candidate(_));
        let (steps, terms) = (if has_trace { report.depth + 1 } else { 0 }, self.terms());
        let copies: Vec<Term> = (0..steps).flat_map(|step| checker.at(&terms, step)).collect();
        let names: Vec<&str> = self.variables.iter().map(|variable| &*variable.name).collect();
        let answer = self.answer(&report.outcome, checker.solver());
        let mut answer = bounds.add_to(answer.with("depth", report.depth).with("safe", report.is_final));
        let witness = Witness::of(&report.outcome, checker.solver().formula(), &copies);
        answer.model =
            witness.named(|index| format!("{}@{}", names[index % names.len()], index / names.len()));
        answer.print(options, || {
            let trace = if isat.imitate {
                witness.list(&answer.model, isat)
            } else {
                witness.table(&names, isat) + &explanation(&report, isat.depths().start)
            };
            trace + &bounds.line("") + &verdict(&report)
        })?;
        abandon(checker);
        Ok(())
    }

    /// Optimises the objective at the last step, over the runs that reach the target at this depth.
    fn improve(&self, checker: &mut ModelChecker, report: &mut Report) -> Bounds {
        let (Some(objective), Outcome::Sat(_)) = (self.objective, &report.outcome) else {
            return Bounds::default();
        };
        let objective = Objective { term: checker.at(&[objective.term], report.depth)[0], ..objective };
        let target = checker.target_at(report.depth);
        let (outcome, bounds) = self.solve(checker.solver(), &target, Some(objective));
        if let Outcome::Sat(_) = outcome {
            report.outcome = outcome;
        }
        bounds
    }
}

fn verdict(report: &Report) -> String {
    match report.outcome {
        Outcome::Sat(_) => "UNSAFE\n".into(),
        Outcome::Unsat if report.is_final => "SAFE\n".into(),
        // To iSAT3's users a bare UNKNOWN says that every depth was refuted.
        Outcome::Unsat => "UNKNOWN\n".into(),
        Outcome::Unknown => format!("UNKNOWN (depth {} is undecided)\n", report.depth),
        _ => verdict_line(&report.outcome),
    }
}

fn explanation(report: &Report, start: usize) -> String {
    let depth = report.depth;
    match report.outcome {
        Outcome::Sat(_) => format!("This run reaches the target at depth {depth}.\n"),
        Outcome::Candidate(_) => format!("A run near this one may reach the target at depth {depth}.\n"),
        Outcome::Unsat if report.is_final => {
            format!("No run reaches the target at any depth from {start} on.\n")
        }
        Outcome::Unsat => format!("No run reaches the target at any depth from {start} to {depth}.\n"),
        Outcome::Unknown => String::new(),
        Outcome::Timeout => format!("The time ran out at depth {depth}.\n"),
    }
}
