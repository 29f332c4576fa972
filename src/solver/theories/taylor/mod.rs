//! Branch and prune with Taylor models, for smooth constraints on a few bounded inputs. It has no certificates,
//! and so stays out of a query that is to have one.
//!
//! A Taylor model's error falls with the cube of a box's width, and that of the relaxation with the square.
//! So far fewer boxes prove a tight inequality. They are also cheap, because the theory keeps them off the trail:
//! it divides the query's first box by itself, a little further in each turn, and its one conflict ends the query.
//! It goes toward a solution first. If there is one, it therefore soon meets a box that it cannot refute, and retires.

mod enclose;
mod prune;
mod tape;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex, MutexGuard};

use super::{Context, Finding, Setup, Theory};
use crate::formula::{Function, Sort, Value};
use crate::numbers::Interval;
use crate::numbers::kernel::vectorise;
use crate::solver::cdcl::{Conflict, Trail};
use crate::solver::program::Op;
use crate::solver::tunables::{self, Policy};
use enclose::{Enclosure, enclose};
use prune::{Pruned, prune};
use tape::{Operation, Tape, can_move};

/// For at most `N` inputs.
#[derive(Clone)]
struct BranchAndPrune<const N: usize> {
    tape: Arc<Tape>,
    /// The tape rests on so many entries of the trail, which the search never undoes.
    premises: usize,
    /// All workers share it.
    frontier: Arc<Mutex<Frontier<N>>>,
    values: Vec<Enclosure<N>>,
    ticks_per_box: u64,
}

struct Frontier<const N: usize> {
    /// Each with its case.
    waiting: Vec<(usize, [Interval; N])>,
    /// The boxes that are not refuted yet, including those in a worker's hands.
    open: usize,
    is_stuck: bool,
}

pub fn start<'a>(setup: &mut Setup<'a, '_>) -> Option<Box<dyn Theory + 'a>> {
    let (program, trail) = (setup.program, setup.trail);
    let ranges = program.free.iter().map(|&var| trail.range(var));
    // Splitting refutes the same boxes in the end, and with a certificate.
    if setup.certifies
        || program.size() + program.weights > tunables::MAX_TAYLOR_SIZE
        || !(1..=tunables::MAX_TAYLOR_INPUTS)
            .contains(&ranges.filter(|&own| own.is_bounded() && can_move(own)).count())
        || !program.ops.iter().any(is_curved)
    {
        return None;
    }
    let tape = Tape::new(program, trail)?;
    // The work on a model grows with the square of its symbols, so there are a few sizes.
    Some(match tape.inputs.len() {
        ..=3 => Box::new(BranchAndPrune::<3>::new(tape, trail)),
        4..=6 => Box::new(BranchAndPrune::<6>::new(tape, trail)),
        7..=tunables::MAX_TAYLOR_INPUTS => {
            Box::new(BranchAndPrune::<{ tunables::MAX_TAYLOR_INPUTS }>::new(tape, trail))
        }
        _ => return None,
    })
}

/// On a piecewise linear program, the second order adds nothing to the relaxation's lines.
fn is_curved(op: &Op) -> bool {
    match op {
        Op::Apply(function, _) => !function.is_step() && !matches!(function, Function::Abs | Function::Relu),
        _ => matches!(op, Op::Product(_)),
    }
}

impl<const N: usize> BranchAndPrune<N> {
    fn new(tape: Tape, trail: &Trail) -> Self {
        let waiting = Vec::from_iter((0..tape.cases.len()).rev().map(|case| (case, tape.first_box())));
        let passes = |operation: &Operation| match operation {
            Operation::Sum(summands, _) => 2 + summands.len() / 2,
            Operation::Apply(..) => 2 + tunables::COEFFICIENTS_PER_FUNCTION / (N * N + 20),
            Operation::Product(_) => 3,
            _ => 1,
        };
        let passes = tape.nodes.iter().map(|node| passes(&node.operation)).sum::<usize>()
            + 8 * tape.cases.iter().map(Vec::len).max().unwrap_or(0);
        Self {
            tape: Arc::new(tape),
            premises: trail.entries().len(),
            frontier: Arc::new(Mutex::new(Frontier { open: waiting.len(), waiting, is_stuck: false })),
            values: Vec::new(),
            ticks_per_box: 1 + (passes * (N * N + 20) / tunables::COEFFICIENTS_PER_TICK) as u64,
        }
    }

    fn frontier(&self) -> MutexGuard<'_, Frontier<N>> {
        self.frontier.lock().expect("nothing panics with the lock held")
    }

    fn point(&self, inputs: &[Interval; N], context: &Context) -> Finding {
        let value = |var| match self.tape.inputs.iter().position(|&(own, _)| own == var) {
            Some(index) => Value::Within(inputs[index]),
            None if context.program.sort(var) == Sort::Bool => {
                Value::Truth(context.trail.truth(var) == Some(true))
            }
            None => Value::Within(context.trail.range(var)),
        };
        Finding::Point(context.program.inputs.iter().map(|&(term, var)| (term, value(var))).collect())
    }
}

impl<const N: usize> Theory for BranchAndPrune<N> {
    fn name(&self) -> &'static str {
        "taylor"
    }

    fn propagate(&mut self, context: &mut Context) -> Result<Finding, Conflict> {
        while context.ticks < context.budget && !context.limit.is_reached() {
            let Some((case, inputs)) = self.frontier().waiting.pop() else { break };
            context.ticks += self.ticks_per_box;
            let pruned = vectorise(
                #[inline(always)]
                || enclose(&self.tape, &inputs, &mut self.values),
            )
            .map_or(Pruned::Refuted, |()| prune(&self.tape, case, &inputs, &self.values));
            let mut frontier = self.frontier();
            match pruned {
                Pruned::Refuted => frontier.open -= 1,
                Pruned::Narrowed(smaller) => frontier.waiting.push((case, smaller)),
                Pruned::Halved(halves) => {
                    frontier.waiting.extend(halves.map(|half| (case, half)));
                    frontier.open += 1;
                }
                Pruned::Stuck => {
                    frontier.is_stuck = true;
                    return Ok(self.point(&inputs, context));
                }
            }
        }
        if self.frontier().open > 0 {
            return Ok(Finding::Nothing);
        }
        Err(Conflict::among(
            context.trail.entries()[..self.premises].iter().map(|entry| entry.literal).collect(),
        ))
    }

    fn is_ready(&mut self, _: &Trail) -> bool {
        !self.frontier().is_stuck
    }

    fn policy(&self) -> Policy {
        if N <= 6 { tunables::TAYLOR } else { tunables::TAYLOR_ON_MANY_INPUTS }
    }
}
