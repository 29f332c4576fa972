//! Symbolic execution: the paths through a program, depth first and true side first.
//!
//! The path so far has a model. At a fork, that model takes one side for free, and the solver is
//! asked about the other. A branch is dead only if the solver proves it so.

mod arithmetic;
mod chance;
mod count;
mod decide;
mod distribution;
mod finding;
mod inputs;
mod machine;
mod query;
mod summary;
mod undo;

use std::time::{Duration, Instant};

pub use distribution::Distribution;
pub use finding::{Chance, Ending, Finding, Status, Turn};
pub use inputs::Binding;
pub use summary::{Expectation, Summary};

use crate::formula::{Term, Value};
use crate::solver::{self, Deadline, Statistics};
use crate::syntax::gym::Program;
use crate::syntax::source::SyntaxError;
use chance::Scales;
use decide::Decider;
use inputs::Inputs;
use machine::{Machine, Pause};
use undo::Undoable;

pub struct Settings {
    pub integers: bool,
    /// For inputs, by their positions among the program's names.
    pub bindings: Vec<(usize, Binding)>,
    pub solver: solver::Options,
    /// The time for one branch, and for one path's probability.
    pub patience: Duration,
    pub deadline: Option<Instant>,
}

/// One side of a fork, and the way back to that fork.
struct Side {
    condition: Term,
    /// A check of divisors is no turn.
    turn: Option<Turn>,
    next: Next,
    depth: usize,
    turns: usize,
    memory: undo::Mark,
    model: undo::Mark,
    doubts: Vec<(Term, Status)>,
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
    scales: Scales,
    patience: Duration,
    deadline: Deadline,
    /// The sides that are still to be explored, the next one last.
    sides: Vec<Side>,
    conditions: Vec<Term>,
    route: Vec<Turn>,
    /// A value for each input. It meets all conditions that are not connected to a doubt.
    model: Undoable<Value>,
    /// The conditions that the solver could not decide.
    doubts: Vec<(Term, Status)>,
    pub summary: Summary<'a>,
}

impl<'a> Explorer<'a> {
    pub fn new(program: &'a Program<'a>, settings: Settings) -> Self {
        let Settings { integers, bindings, solver, patience, deadline } = settings;
        let deadline = Deadline::new(deadline, &solver.stop);
        let mut machine = Machine::new(program, integers);
        let inputs = Inputs::new(program, &mut machine, bindings);
        let mut explorer = Self {
            model: inputs.first_model().into(),
            summary: Summary::new(inputs.has_random()),
            machine,
            inputs,
            decider: Decider::new(solver),
            scales: Scales::default(),
            patience,
            deadline,
            sides: Vec::new(),
            conditions: Vec::new(),
            route: Vec::new(),
            doubts: Vec::new(),
        };
        explorer.postpone(Term::TRUE, None, Next::Address(0));
        explorer
    }

    /// The next path or dead branch, until there are no more or the time is up.
    pub fn next_finding(&mut self) -> Result<Option<Finding<'a>>, SyntaxError> {
        while !self.deadline.is_past() {
            let Some(side) = self.sides.pop() else { break };
            if let Some(finding) = self.follow(side)? {
                self.summary.add(&finding);
                return Ok(Some(finding));
            }
        }
        self.summary.is_complete = self.sides.is_empty();
        Ok(None)
    }

    pub fn statistics(&self) -> &Statistics {
        &self.decider.statistics
    }

    /// The warnings that running the program has raised since the last call.
    pub fn take_warnings(&mut self) -> Vec<SyntaxError> {
        std::mem::take(&mut self.machine.warnings)
    }

    fn postpone(&mut self, condition: Term, turn: Option<Turn>, next: Next) {
        self.sides.push(Side {
            condition,
            turn,
            next,
            depth: self.conditions.len(),
            turns: self.route.len(),
            memory: self.machine.memory.mark(),
            model: self.model.mark(),
            doubts: self.doubts.clone(),
        });
    }

    /// Goes back to the side's fork, and from there to the next fork or to the path's end.
    fn follow(&mut self, side: Side) -> Result<Option<Finding<'a>>, SyntaxError> {
        self.conditions.truncate(side.depth);
        self.route.truncate(side.turns);
        self.route.extend(side.turn);
        self.machine.memory.undo(side.memory);
        self.model.undo(side.model);
        self.doubts = side.doubts;
        let status = self.assume(side.condition);
        if side.turn.is_some() {
            self.summary.add_branch(status);
        }
        let address = match (status, side.next) {
            (Status::Dead, _) => return Ok(side.turn.map(|turn| self.finding(status, Ending::Branch(turn)))),
            (_, Next::DivisionByZero { line }) => {
                return Ok(Some(self.path(status, Ending::DivisionByZero { line }, None)));
            }
            (_, Next::Address(address)) => address,
        };
        match self.machine.run(address)? {
            Pause::Branch { condition, line, then, otherwise } => {
                let negation = self.machine.terms.formula.not(condition);
                self.postpone(negation, Some(Turn { line, taken: false }), Next::Address(otherwise));
                self.postpone(condition, Some(Turn { line, taken: true }), Next::Address(then));
            }
            Pause::Hazard { condition, line, next } => {
                let negation = self.machine.terms.formula.not(condition);
                self.postpone(negation, None, Next::Address(next));
                self.postpone(condition, None, Next::DivisionByZero { line });
            }
            Pause::Return { value, line } => {
                let expression = self.machine.terms.expression(value);
                return Ok(Some(self.path(status, Ending::Return { line, expression }, Some(value))));
            }
            Pause::End => return Ok(Some(self.path(status, Ending::End, None))),
        }
        Ok(None)
    }

    /// Adds a condition to the path.
    fn assume(&mut self, condition: Term) -> Status {
        if condition != Term::TRUE && !self.conditions.contains(&condition) {
            self.conditions.push(condition);
            match self.mend_model(condition) {
                Ok(()) => {}
                Err(Status::Dead) => return Status::Dead,
                Err(status) => self.doubts.push((condition, status)),
            }
        }
        self.doubts.first().map_or(Status::Feasible, |&(_, status)| status)
    }

    /// Makes the model meet the last condition, and those that share inputs with it.
    fn mend_model(&mut self, last: Term) -> Result<(), Status> {
        if last == Term::FALSE {
            return Err(Status::Dead);
        }
        self.inputs.learn(&self.machine.terms.formula, last);
        // A further condition may settle a doubt, so only a path without any is spared the solver.
        if self.doubts.is_empty() && self.value(last) == Value::Truth(true) {
            return Ok(());
        }
        let group = self.inputs.groups(&self.conditions, |_| true).pop().expect("there is a condition");
        self.doubts.retain(|(doubt, _)| !group.contains(doubt));
        let (is_part, deadline) = (group.len() < self.conditions.len(), self.next_deadline());
        let values =
            self.decider.decide(&mut self.machine.terms.formula, &self.inputs, group, is_part, deadline)?;
        values.into_iter().for_each(|(input, value)| self.model.set(input, value));
        Ok(())
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.deadline.at.into_iter().chain(Instant::now().checked_add(self.patience)).min()
    }

    /// The value at the model of a term that [`Inputs::learn`] has seen.
    fn value(&self, term: Term) -> Value {
        let assignment = self.inputs.assignment(&[term], &self.model);
        self.machine.terms.formula.evaluate(&[term], &assignment).remove(0)
    }

    fn finding(&self, status: Status, ending: Ending) -> Finding<'a> {
        let (condition, route) = (self.machine.terms.conjunction(&self.conditions), self.route.clone());
        Finding { status, condition, route, ending, model: Vec::new(), returns: None, chance: None }
    }

    fn path(&mut self, status: Status, ending: Ending, returned: Option<Term>) -> Finding<'a> {
        let mut path = self.finding(status, ending);
        returned.inspect(|&term| self.inputs.learn(&self.machine.terms.formula, term));
        if status == Status::Feasible {
            path.model = self.inputs.names().zip(self.model.iter().cloned()).collect();
            path.returns = returned.map(|term| self.value(term));
        }
        if self.inputs.has_random() {
            let (model, deadline) =
                ((status == Status::Feasible).then_some(&self.model[..]), self.next_deadline());
            let question = chance::Question { conditions: &self.conditions, returned, model, deadline };
            path.chance = Some(self.scales.weigh(&self.machine.terms, &mut self.inputs, &question));
        }
        path
    }
}
