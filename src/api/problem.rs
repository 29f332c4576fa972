//! Building, solving and reading a problem. Every term from outside is checked here.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{fmt, mem};

use super::{Error, ErrorKind, Network, Settings, Statistics, Value, Verdict};
use crate::analysis::model;
use crate::formula::{self, Assignment, Formula, Sort};
use crate::network::Numerics;
use crate::numbers::Number;
use crate::solver::{Options, Outcome, Solver};
use crate::syntax::smtlib::{self, Symbols};
use crate::syntax::source::Source;

/// A Boolean or a number within one [`Problem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    problem: u64,
    inner: formula::Term,
}

/// Named variables, terms over them, and assertions. It can be solved and extended in any order.
pub struct Problem {
    /// Tells this problem's terms from all others.
    identity: u64,
    solver: Solver,
    symbols: Symbols,
    assertions: Vec<formula::Term>,
    /// How many of the assertions the solver has.
    asserted: usize,
    solve_seconds: f64,
    witness: Option<Assignment>,
    numerics: Numerics,
}

impl Problem {
    /// A problem with no variables and no assertions.
    pub fn new() -> Self {
        Self::from_parts(Formula::default(), Symbols::default(), Vec::new())
    }

    pub(super) fn from_parts(formula: Formula, symbols: Symbols, assertions: Vec<formula::Term>) -> Self {
        static NEXT_IDENTITY: AtomicU64 = AtomicU64::new(0);
        let identity = NEXT_IDENTITY.fetch_add(1, Ordering::Relaxed);
        let solver = Solver::new(formula, Options::default());
        Self {
            identity,
            solver,
            symbols,
            assertions,
            asserted: 0,
            solve_seconds: 0.0,
            witness: None,
            numerics: Numerics::default(),
        }
    }

    /// Answers later queries with the settings' engine, encoding, threads, seed, stop and other options
    /// of the search. The assertions stay, and what earlier queries have learned is lost.
    /// The arithmetic holds for the networks that are applied from now on.
    pub fn configure(&mut self, settings: &Settings) -> Result<(), Error> {
        if [&settings.proof, &settings.remainder, &settings.part].iter().any(|path| path.is_some())
            || settings.objective.is_some()
        {
            return Err(ErrorKind::Setting.with(
                "a Problem neither writes proofs nor optimises, and has no parts; `solve` does all that",
            ));
        }
        self.solver = Solver::new(self.solver.formula().clone(), settings.options()?);
        self.numerics = settings.numerics();
        self.solver.listener = Some(settings.observer.listener());
        (self.asserted, self.solve_seconds) = (0, 0.0);
        Ok(())
    }

    /// The cost of all queries since the problem was made or configured.
    pub fn statistics(&self) -> Statistics {
        Statistics::new(0.0, self.solve_seconds, self.solver.statistics())
    }

    /// Declares a real variable.
    pub fn real(&mut self, name: &str) -> Result<Term, Error> {
        self.declare(name, Sort::Real)
    }

    /// Declares an integer variable.
    pub fn integer(&mut self, name: &str) -> Result<Term, Error> {
        self.declare(name, Sort::Int)
    }

    /// Declares a Boolean variable.
    pub fn boolean(&mut self, name: &str) -> Result<Term, Error> {
        self.declare(name, Sort::Bool)
    }

    /// The variable with this name.
    pub fn variable(&self, name: &str) -> Result<Term, Error> {
        let definition = self.symbols.get(name).filter(|definition| definition.parameters.is_empty());
        let missing = || ErrorKind::Name.with(smtlib::Cause::Undeclared(name.into()));
        definition.map(|definition| self.own(definition.body)).ok_or_else(missing)
    }

    /// The exact value of a double. The double `0.1` is not one tenth; `parse("0.1")` is.
    pub fn constant(&mut self, value: f64) -> Result<Term, Error> {
        let number = Number::from_f64(value);
        let number =
            number.ok_or_else(|| ErrorKind::Operand.with(format_args!("{value} is not a real number")))?;
        let term = self.solver.formula_mut().constant(number);
        Ok(self.own(term))
    }

    /// Applies a function by its SMT-LIB name, such as `"+"`, `"<="`, `"or"` or `"sigmoid"`.
    /// `"forall"` and `"exists"` take variables and then the body. Outside that term the variables stay free.
    pub fn apply(&mut self, function: &str, operands: &[Term]) -> Result<Term, Error> {
        let operands = self.inner(operands)?;
        let term = smtlib::apply(self.solver.formula_mut(), function, &operands);
        Ok(self.own(term.map_err(ErrorKind::Operand.because())?))
    }

    /// Reads one term over the declared names, in SMT-LIB's notation.
    pub fn parse(&mut self, text: &str) -> Result<Term, Error> {
        let (source, names) = (Source::new("term", text), self.symbols.count());
        let term = self.symbols.lone_term(self.solver.formula_mut(), &source, None);
        let term = term.inspect_err(|_| self.symbols.truncate(names));
        Ok(self.own(term.map_err(ErrorKind::Text.because())?))
    }

    /// The network's outputs on these inputs. Both list tensor after tensor, each in row-major order.
    pub fn apply_network(&mut self, network: &Network, inputs: &[Term]) -> Result<Vec<Term>, Error> {
        let inputs = self.inner(inputs)?;
        if inputs.iter().any(|&input| self.is_boolean(input)) {
            return Err(ErrorKind::Operand.with("a network's input must be a number, not a Boolean"));
        }
        let network = network.under(self.numerics)?;
        let outputs =
            network.apply(self.solver.formula_mut(), &inputs).map_err(ErrorKind::Network.because())?;
        network.warnings().iter().for_each(|warning| log::warn!("{warning}"));
        Ok(outputs.into_iter().map(|output| self.own(output)).collect())
    }

    /// Requires a Boolean term to hold from now on.
    pub fn assert(&mut self, condition: Term) -> Result<(), Error> {
        self.assertions.extend(self.conditions(&[condition])?);
        self.witness = None;
        Ok(())
    }

    /// Decides the assertions, on the calling thread and within the time limit, if there is one.
    pub fn solve(&mut self, limit: Option<Duration>) -> Verdict {
        self.decide(&[], limit)
    }

    /// Like [`solve`](Self::solve), with Boolean terms that must hold in this query only.
    pub fn solve_assuming(
        &mut self,
        assumptions: &[Term],
        limit: Option<Duration>,
    ) -> Result<Verdict, Error> {
        Ok(self.decide(&self.conditions(assumptions)?, limit))
    }

    /// The value of any term in the solution that the last query found.
    pub fn value(&self, term: Term) -> Result<Value, Error> {
        let terms = self.inner(&[term])?;
        let missing = || ErrorKind::NoModel.with("there is no model until a query answers Sat");
        let witness = self.witness.as_ref().ok_or_else(missing)?;
        Ok(Value(model::values(self.solver.formula(), &terms, witness).remove(0)))
    }

    /// The values of terms where the variables have those of a `model`, such as an [`Answer`](super::Answer)'s.
    /// A variable that the model lacks may be anything, and names that this problem lacks are ignored.
    pub fn evaluate(&self, terms: &[Term], model: &[(String, Value)]) -> Result<Vec<Value>, Error> {
        let (terms, formula) = (self.inner(terms)?, self.solver.formula());
        let mut assignment = Assignment::default();
        for (name, value) in model {
            let Some(variable) = self.variable(name).ok().filter(|own| formula.is_variable(own.inner)) else {
                continue;
            };
            if value.is_boolean() != self.is_boolean(variable.inner) {
                return Err(ErrorKind::Operand.with(format_args!("`{name}` cannot have the value {value}")));
            }
            assignment.values.insert(variable.inner, value.0.clone());
        }
        Ok(formula.evaluate(&terms, &assignment).into_iter().map(Value).collect())
    }

    fn decide(&mut self, assumptions: &[formula::Term], limit: Option<Duration>) -> Verdict {
        let started = Instant::now();
        self.solver.assert(&self.assertions[mem::replace(&mut self.asserted, self.assertions.len())..]);
        let outcome = self.solver.solve(assumptions, limit.and_then(|limit| started.checked_add(limit)));
        self.solve_seconds += started.elapsed().as_secs_f64();
        let verdict = Verdict::of(&outcome).without_candidate();
        self.witness = if let Outcome::Sat(witness) = outcome { Some(witness) } else { None };
        verdict
    }

    fn declare(&mut self, name: &str, sort: Sort) -> Result<Term, Error> {
        let variable = self.solver.formula_mut().variable(name, sort);
        self.symbols.bind(name, variable).map_err(ErrorKind::Name.because())?;
        Ok(self.own(variable))
    }

    fn own(&self, inner: formula::Term) -> Term {
        Term { problem: self.identity, inner }
    }

    fn inner(&self, terms: &[Term]) -> Result<Vec<formula::Term>, Error> {
        if terms.iter().any(|term| term.problem != self.identity) {
            return Err(ErrorKind::ForeignTerm.with("the term belongs to another problem"));
        }
        Ok(terms.iter().map(|term| term.inner).collect())
    }

    fn conditions(&self, terms: &[Term]) -> Result<Vec<formula::Term>, Error> {
        let terms = self.inner(terms)?;
        if !terms.iter().all(|&term| self.is_boolean(term)) {
            return Err(ErrorKind::Operand.with("a condition must be a Boolean, not a number"));
        }
        Ok(terms)
    }

    fn is_boolean(&self, term: formula::Term) -> bool {
        self.solver.formula().sort(term) == Sort::Bool
    }
}

impl Default for Problem {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Problem").field("terms", &self.solver.formula().size()).finish_non_exhaustive()
    }
}
