//! The library's `Problem`. Python knows a term by its position in a list.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use icpsolve::{Error, Stop, Term, Verdict};
use pyo3::prelude::*;

use crate::arguments::Settings;
use crate::call::{interruptibly, raise};
use crate::network::Network;
use crate::progress::Status;
use crate::results::{Answer, Model, PlainValue, plain};

#[pyclass]
#[derive(Default)]
pub struct Problem {
    /// A query's thread can outlive the call, after a second Ctrl-C.
    inner: Arc<Mutex<icpsolve::Problem>>,
    terms: Vec<Term>,
    variables: Vec<(String, Term)>,
    stop: Stop,
    status: Status,
}

#[pymethods]
impl Problem {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn configure(&mut self, settings: Settings) -> PyResult<()> {
        let settings = settings.convert(&self.status)?;
        self.stop = settings.stop.clone();
        lock(&self.inner).configure(&settings).map_err(raise)
    }

    fn declare(&mut self, name: String, sort: &str) -> PyResult<usize> {
        let position = self.build(|problem| match sort {
            "bool" => problem.boolean(&name),
            "int" => problem.integer(&name),
            _ => problem.real(&name),
        })?;
        self.variables.push((name, self.terms[position]));
        Ok(position)
    }

    fn constant(&mut self, value: f64) -> PyResult<usize> {
        self.build(|problem| problem.constant(value))
    }

    fn parse(&mut self, text: &str) -> PyResult<usize> {
        self.build(|problem| problem.parse(text))
    }

    fn apply(&mut self, function: &str, operands: Vec<usize>) -> PyResult<usize> {
        let operands = self.at(operands);
        self.build(|problem| problem.apply(function, &operands))
    }

    fn apply_network(&mut self, network: &Network, inputs: Vec<usize>) -> PyResult<Vec<usize>> {
        let outputs = lock(&self.inner).apply_network(&network.0, &self.at(inputs)).map_err(raise)?;
        let first = self.terms.len();
        self.terms.extend(outputs);
        Ok((first..self.terms.len()).collect())
    }

    fn require(&self, conditions: Vec<usize>) -> PyResult<()> {
        self.at(conditions).into_iter().try_for_each(|term| lock(&self.inner).assert(term)).map_err(raise)
    }

    fn solve(&self, py: Python, assumptions: Vec<usize>, settings: Settings) -> PyResult<Answer> {
        let (inner, variables) = (self.inner.clone(), self.variables.clone());
        let (assumptions, limit) = (self.at(assumptions), settings.timeout());
        interruptibly(py, self.stop.clone(), settings.bar(&self.status), move || {
            let mut problem = lock(&inner);
            let verdict = problem.solve_assuming(&assumptions, limit)?;
            let known = variables.into_iter().filter(|_| verdict == Verdict::Sat);
            let model = known.map(|(name, term)| Ok((name, problem.value(term)?)));
            Ok(Answer::of_query(verdict, model.collect::<Result<_, Error>>()?, &problem.statistics()))
        })
    }

    fn evaluate(&self, py: Python, terms: Vec<usize>, model: Option<&Model>) -> PyResult<Vec<PlainValue>> {
        let (terms, model) = (self.at(terms), model.map_or(&[][..], |model| &model.0));
        let values = py.detach(|| lock(&self.inner).evaluate(&terms, model)).map_err(raise)?;
        Ok(values.iter().map(plain).collect())
    }
}

impl Problem {
    fn at(&self, positions: Vec<usize>) -> Vec<Term> {
        positions.into_iter().map(|position| self.terms[position]).collect()
    }

    fn build(&mut self, term: impl FnOnce(&mut icpsolve::Problem) -> Result<Term, Error>) -> PyResult<usize> {
        self.terms.push(term(&mut lock(&self.inner)).map_err(raise)?);
        Ok(self.terms.len() - 1)
    }
}

fn lock(problem: &Mutex<icpsolve::Problem>) -> MutexGuard<'_, icpsolve::Problem> {
    problem.lock().unwrap_or_else(PoisonError::into_inner)
}
