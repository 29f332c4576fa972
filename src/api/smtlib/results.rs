//! Words what the last check has found: models, optima, cores and statistics.

use std::time::Duration;

use indexmap::IndexSet;

use super::interpreter::Interpreter;
use crate::analysis::optimise::Optimum;
use crate::analysis::{model, unsat_core};
use crate::api::Statistics;
use crate::api::job::Job;
use crate::formula::{Assignment, Node, Sort, Term, Value};
use crate::numbers::{Interval, Number};
use crate::solver::Outcome;
use crate::syntax::objective::{Direction, Objective};
use crate::syntax::smtlib::{Declared, Request, SortedTerm, write};

pub struct LastCheck {
    pub outcome: Outcome,
    /// With their labels, and with the solver's terms.
    pub objectives: Vec<(String, Objective)>,
    pub optima: Vec<Optimum>,
    pub assumptions: Vec<Term>,
    /// For reading, and for solving.
    pub seconds: (f64, f64),
}

impl Interpreter {
    /// Why the request cannot be met, if it asks for what the last check did not give.
    pub(super) fn lacks_result(&self, request: &Request) -> Option<String> {
        let (thing, verdict) = match (request, self.last.as_ref().map(|last| &last.outcome)) {
            (Request::GetModel | Request::GetValue(_), Some(Outcome::Sat(_))) => return None,
            (Request::GetModel | Request::GetValue(_), _) => ("model", "sat"),
            (Request::GetUnsatCore | Request::GetUnsatAssumptions, Some(Outcome::Unsat)) => return None,
            (Request::GetUnsatCore | Request::GetUnsatAssumptions, _) => ("core", "unsat"),
            _ => return None,
        };
        Some(format!(
            "there is no {thing}: the last command to check or change the assertions gave no `{verdict}`"
        ))
    }

    fn witness(&self) -> &Assignment {
        let Some(LastCheck { outcome: Outcome::Sat(witness), .. }) = &self.last else {
            unreachable!("the caller has seen the witness")
        };
        witness
    }

    /// The terms' values in SMT-LIB's notation.
    pub(super) fn values(&mut self, terms: &[SortedTerm]) -> Vec<String> {
        let copies =
            self.incremental.copy(&self.formula, &terms.iter().map(|own| own.term).collect::<Vec<_>>());
        let values = model::values(self.incremental.solver.formula(), &copies, self.witness());
        values.iter().zip(terms).map(|(value, own)| write::value(value, own.sort)).collect()
    }

    pub(super) fn model(&mut self) -> String {
        let variables = self.script.variables.iter().map(|&(_, term)| SortedTerm::of(&self.formula, term));
        let values = self.values(&variables.collect::<Vec<_>>());
        let definition = |((name, variable), value): (&(String, Term), String)| {
            format!("  (define-fun {name} () {:?} {value})\n", self.formula.sort(*variable))
        };
        let constants = self.script.variables.iter().zip(values).map(definition);
        let functions = self.script.functions.iter().map(|function| self.table(function));
        format!("(\n{})", constants.chain(functions).collect::<String>())
    }

    /// Defines a function by its values at the witness's calls. It is zero or false everywhere else.
    fn table(&self, Declared { name, domain, call }: &Declared) -> String {
        let (formula, sort) = (self.incremental.solver.formula(), self.formula.sort(*call));
        let symbol =
            |node: &Node| if let Node::Unspecified(call) = node { Some(call.0.clone()) } else { None };
        let own = self.formula.below(&[*call]).into_iter().find_map(|x| symbol(self.formula.node(x)));
        let mut calls = self.witness().partial_keys(formula);
        calls.retain(|&x| symbol(formula.node(x)) == own && formula.node(x).operands().len() == domain.len());
        calls.sort_unstable();
        let rows = calls.iter().flat_map(|call| formula.node(*call).operands().iter().chain([call]));
        let values = model::values(formula, &rows.copied().collect::<Vec<_>>(), self.witness());
        let word = |value: &Value, sort: Sort| match sort {
            Sort::Bool => (value.enclosure().hi > 0.0).to_string(),
            _ => write::value(value, sort),
        };
        let case = |row: &[Value]| {
            let tests = domain
                .iter()
                .zip(row)
                .enumerate()
                .map(|(i, (&own, x))| format!("(= x!{i} {})", word(x, own)));
            let tests = tests.collect::<Vec<_>>().join(" ");
            let condition = if domain.len() == 1 { tests } else { format!("(and {tests})") };
            format!("(ite {condition} {} ", word(&row[domain.len()], sort))
        };
        let cases: IndexSet<String> = values.chunks(domain.len() + 1).map(case).collect();
        let parameters: Vec<String> =
            domain.iter().enumerate().map(|(i, own)| format!("(x!{i} {own:?})")).collect();
        let (otherwise, ends) = (word(&Value::Exact(Number::ZERO), sort), ")".repeat(cases.len()));
        let (parameters, cases) = (parameters.join(" "), String::from_iter(cases));
        format!("  (define-fun {name} ({parameters}) {sort:?} {cases}{otherwise}{ends})\n")
    }

    /// In z3's layout. An optimum that is not known exactly is an interval.
    pub(super) fn objectives(&self) -> String {
        let optima = self.last.as_ref().map_or(&[][..], |last| &last.optima);
        let objectives = self.last.iter().flat_map(|last| &last.objectives);
        let lines = objectives.enumerate().map(|(index, (label, objective))| {
            let sort = self.incremental.solver.formula().sort(objective.term);
            let end = |end: f64| match Number::from_f64(end) {
                Some(value) => write::number(&value, sort),
                None => if end > 0.0 { "oo" } else { "(* (- 1) oo)" }.into(),
            };
            let value = match optima.get(index) {
                Some(Optimum { exact: Some(value), .. }) => write::number(value, sort),
                Some(Optimum { is_unbounded: true, .. }) => {
                    end(if objective.direction == Direction::Maximise {
                        f64::INFINITY
                    } else {
                        f64::NEG_INFINITY
                    })
                }
                optimum => {
                    let bounds = optimum.map_or(Interval::ENTIRE, |own| own.bounds);
                    format!("(interval {} {})", end(bounds.lo), end(bounds.hi))
                }
            };
            format!(" ({label} {value})\n")
        });
        format!("(objectives\n{})", lines.collect::<String>())
    }

    /// Some of the assumptions, and perhaps of the named assertions, that contradict all other assertions.
    pub(super) fn core(&self, job: &Job, has_names: bool) -> String {
        let (last, (outermost, pushed)) =
            (self.last.as_ref().expect("it was refuted"), self.script.assertions());
        let (mut fixed, mut members) = ([outermost, pushed].concat(), Vec::new());
        for (place, name) in self.script.named.iter().filter(|_| has_names) {
            members.push((std::mem::replace(&mut fixed[*place], Term::TRUE), &name[..]));
        }
        members.extend(last.assumptions.iter().copied().zip(self.script.assumed.iter().map(String::as_str)));
        let (terms, names): (Vec<Term>, Vec<&str>) = members.into_iter().unzip();
        let (options, time) = (self.incremental.solver.options(), Duration::from_secs_f64(last.seconds.1));
        let places = unsat_core::shrink(&self.formula, &fixed, &terms, options, time, job.deadline);
        format!("({})", places.into_iter().map(|place| names[place]).collect::<Vec<_>>().join(" "))
    }

    /// The times of the last check, and the counts over all checks so far.
    pub(super) fn statistics(&self) -> String {
        let (reading, solving) = self.last.as_ref().map_or((0.0, 0.0), |last| last.seconds);
        let figures = Statistics::new(reading, solving, &self.incremental.statistics()).figures();
        let pairs = figures.iter().map(|(name, figure)| format!(":{} {figure}", name.replace('_', "-")));
        format!("({})", pairs.collect::<Vec<_>>().join("\n "))
    }
}
