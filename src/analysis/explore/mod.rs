//! Symbolic execution: the paths through a program, depth first and true side first.
//!
//! The path so far has a model. At a fork, that model takes one side for free, and the solver is
//! asked about the other. A branch is dead only if the solver proves it so. As in KLEE, the solver
//! gets only the conditions that share inputs with the new one, and its answers are cached.

mod arithmetic;
mod count;
mod decide;
mod distribution;
mod inputs;
mod machine;
mod model_search;
mod path;
mod probability;
mod summary;
mod undo;

use std::time::{Duration, Instant};

pub use distribution::{Family, WeightTable};
pub use inputs::Binding;
pub use path::{Branch, Ending, ExploredPath, PathProbability, Status};
pub use summary::{ReturnTotals, Totals};

use crate::formula::{Term, Value};
use crate::solver::{self, Deadline, Statistics};
use crate::syntax::gym::Program;
use crate::syntax::source::SyntaxError;
use decide::Decider;
use inputs::Inputs;
use machine::{Machine, Pause};
use probability::Probabilities;
use undo::Undoable;

pub struct Parameters {
    pub integers: bool,
    /// For inputs, by their positions among the program's names.
    pub bindings: Vec<(usize, Binding)>,
    pub solver: solver::Options,
    /// The time for one branch, and for one path's probability.
    pub branch_timeout: Duration,
    pub deadline: Option<Instant>,
}

/// A side of a fork that is yet to be explored, with the state to restore at that fork.
struct Pending {
    condition: Term,
    /// It is missing where the fork only tests for a division by zero.
    branch: Option<Branch>,
    next: Next,
    depth: usize,
    branches: usize,
    memory: undo::Mark,
    model: undo::Mark,
    undecided: Vec<(Term, Status)>,
}

#[derive(Clone, Copy)]
enum Next {
    Address(usize),
    DivisionByZero { line: usize },
}

pub struct Explorer<'a> {
    machine: Machine<'a>,
    inputs: Inputs<'a>,
    decider: Decider,
    probabilities: Probabilities,
    branch_timeout: Duration,
    deadline: Deadline,
    /// The sides that are still to be explored, the next one last.
    worklist: Vec<Pending>,
    conditions: Vec<Term>,
    route: Vec<Branch>,
    /// A value for each input. It meets all conditions but those that share inputs with an undecided one.
    model: Undoable<Value>,
    /// The conditions that the solver could not decide.
    undecided: Vec<(Term, Status)>,
    pub summary: Totals<'a>,
}

impl<'a> Explorer<'a> {
    pub fn new(program: &'a Program<'a>, parameters: Parameters) -> Self {
        let Parameters { integers, bindings, solver, branch_timeout, deadline } = parameters;
        let deadline = Deadline::new(deadline, &solver.stop);
        let mut machine = Machine::new(program, integers);
        let inputs = Inputs::new(program, &mut machine, bindings);
        let mut explorer = Self {
            model: inputs.first_model().into(),
            summary: Totals::new(inputs.has_random()),
            machine,
            inputs,
            decider: Decider::new(solver),
            probabilities: Probabilities::default(),
            branch_timeout,
            deadline,
            worklist: Vec::new(),
            conditions: Vec::new(),
            route: Vec::new(),
            undecided: Vec::new(),
        };
        explorer.postpone(Term::TRUE, None, Next::Address(0));
        explorer
    }

    /// The next path or dead branch, until there are no more or the time is up.
    pub fn next_path(&mut self) -> Result<Option<ExploredPath<'a>>, SyntaxError> {
        while !self.deadline.is_past() {
            let Some(pending) = self.worklist.pop() else { break };
            if let Some(path) = self.follow(pending)? {
                self.summary.add(&path);
                return Ok(Some(path));
            }
        }
        self.summary.is_complete = self.worklist.is_empty();
        Ok(None)
    }

    pub fn statistics(&self) -> &Statistics {
        &self.decider.statistics
    }

    /// The warnings that running the program has raised since the last call.
    pub fn take_warnings(&mut self) -> Vec<SyntaxError> {
        std::mem::take(&mut self.machine.warnings)
    }

    fn postpone(&mut self, condition: Term, branch: Option<Branch>, next: Next) {
        self.worklist.push(Pending {
            condition,
            branch,
            next,
            depth: self.conditions.len(),
            branches: self.route.len(),
            memory: self.machine.memory.mark(),
            model: self.model.mark(),
            undecided: self.undecided.clone(),
        });
    }

    /// Goes back to the side's fork, and from there to the next fork or to the path's end.
    fn follow(&mut self, pending: Pending) -> Result<Option<ExploredPath<'a>>, SyntaxError> {
        self.conditions.truncate(pending.depth);
        self.route.truncate(pending.branches);
        self.route.extend(pending.branch);
        self.machine.memory.undo(pending.memory);
        self.model.undo(pending.model);
        self.undecided = pending.undecided;
        let status = self.assume(pending.condition);
        if pending.branch.is_some() {
            self.summary.add_branch(status);
        }
        let address = match (status, pending.next) {
            (Status::Dead, _) => {
                return Ok(pending.branch.map(|branch| self.describe(status, Ending::DeadBranch(branch))));
            }
            (_, Next::DivisionByZero { line }) => {
                return Ok(Some(self.conclude(status, Ending::DivisionByZero { line }, None)));
            }
            (_, Next::Address(address)) => address,
        };
        match self.machine.run(address)? {
            Pause::Branch { condition, line, then, otherwise } => {
                let negation = self.machine.terms.formula.not(condition);
                self.postpone(negation, Some(Branch { line, taken: false }), Next::Address(otherwise));
                self.postpone(condition, Some(Branch { line, taken: true }), Next::Address(then));
            }
            Pause::DivisorCheck { condition, line, next } => {
                let negation = self.machine.terms.formula.not(condition);
                self.postpone(negation, None, Next::Address(next));
                self.postpone(condition, None, Next::DivisionByZero { line });
            }
            Pause::Return { value, line } => {
                let expression = self.machine.terms.expression(value);
                return Ok(Some(self.conclude(status, Ending::Return { line, expression }, Some(value))));
            }
            Pause::End => return Ok(Some(self.conclude(status, Ending::End, None))),
        }
        Ok(None)
    }

    /// Adds a condition to the path.
    fn assume(&mut self, condition: Term) -> Status {
        if condition != Term::TRUE && !self.conditions.contains(&condition) {
            self.conditions.push(condition);
            match self.repair_model(condition) {
                Ok(()) => {}
                Err(Status::Dead) => return Status::Dead,
                Err(status) => self.undecided.push((condition, status)),
            }
        }
        self.undecided.first().map_or(Status::Feasible, |&(_, status)| status)
    }

    /// Makes the model meet the last condition, and those that share inputs with it.
    fn repair_model(&mut self, last: Term) -> Result<(), Status> {
        if last == Term::FALSE {
            return Err(Status::Dead);
        }
        self.inputs.index(&self.machine.terms.formula, last);
        // A further condition may make an undecided one easy, so a path with one always goes to the solver.
        if self.undecided.is_empty() && self.value(last) == Value::Truth(true) {
            return Ok(());
        }
        let group = self.inputs.groups(&self.conditions, |_| true).pop().expect("there is a condition");
        self.undecided.retain(|(condition, _)| !group.contains(condition));
        let (is_part, deadline) = (group.len() < self.conditions.len(), self.next_deadline());
        let values =
            self.decider.decide(&mut self.machine.terms.formula, &self.inputs, group, is_part, deadline)?;
        values.into_iter().for_each(|(input, value)| self.model.set(input, value));
        Ok(())
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.deadline.at.into_iter().chain(Instant::now().checked_add(self.branch_timeout)).min()
    }

    /// The value at the model of a term that [`Inputs::index`] has seen.
    fn value(&self, term: Term) -> Value {
        let assignment = self.inputs.assignment(&[term], &self.model);
        self.machine.terms.formula.evaluate(&[term], &assignment).remove(0)
    }

    fn describe(&self, status: Status, ending: Ending) -> ExploredPath<'a> {
        let (condition, route) = (self.machine.terms.conjunction(&self.conditions), self.route.clone());
        ExploredPath { status, condition, route, ending, model: Vec::new(), returns: None, probability: None }
    }

    /// Describes a path that has come to its end, with its model and its probability.
    fn conclude(&mut self, status: Status, ending: Ending, returned: Option<Term>) -> ExploredPath<'a> {
        let mut path = self.describe(status, ending);
        returned.inspect(|&term| self.inputs.index(&self.machine.terms.formula, term));
        if status == Status::Feasible {
            path.model = self.inputs.names().zip(self.model.iter().cloned()).collect();
            path.returns = returned.map(|term| self.value(term));
        }
        if self.inputs.has_random() {
            let model = (status == Status::Feasible).then_some(&self.model[..]);
            let deadline = &Deadline::new(self.next_deadline(), &self.deadline.stop);
            let terms = probability::PathTerms { conditions: &self.conditions, returned, model, deadline };
            path.probability =
                Some(self.probabilities.of_path(&self.machine.terms, &mut self.inputs, &terms));
        }
        path
    }
}
