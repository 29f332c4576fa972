//! The fragment of the program that exact arithmetic can afford, which the simplex and the algebra read.
//!
//! Rationals grow with each pivot, so the layers of a network are left out, together with their
//! activations. To the rest of the program, the result of a step that is left out is a variable with
//! bounds. That forgets only how the variable is defined, so a conflict in the fragment is a
//! conflict in the program. Choosing the fragment reads no weight.

use bitvec::vec::BitVec;
use rustc_hash::FxHashMap;

use crate::formula::Function;
use crate::proof::literal::Var;
use crate::solver::program::{Block, Op, Program, Step};
use crate::solver::tunables::{
    MAX_FRAGMENT_SIZE, MAX_NEURONS_IN_ROW, MAX_ROW_IN_ACTIVATION, MAX_SMALL_LAYER, MIN_NEURONS,
};

#[derive(Clone, Debug, Default)]
pub struct Fragment {
    /// The results of the steps that are left out.
    opaque: BitVec,
    /// The rows of the layers, and what the activations make of them.
    neurons: BitVec,
    /// The variables that an arithmetic step of the fragment reads or writes.
    used: BitVec,
    /// The variables that an atom of the fragment compares with a constant.
    compared: BitVec,
    /// The number of the program's steps that have been sorted in.
    steps: usize,
    size: usize,
    /// Whether the fragment holds an operator that is not linear.
    pub is_nonlinear: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Activation {
    PiecewiseLinear,
    Smooth,
}

impl Fragment {
    pub fn new(program: &Program) -> Self {
        let mut fragment = Self::default();
        fragment.grow(program);
        fragment
    }

    /// Sorts in the steps that the program has gained, and gives them. Earlier choices stand.
    pub fn grow<'a>(&mut self, program: &'a Program) -> &'a [Step] {
        let steps = &program.steps[std::mem::replace(&mut self.steps, program.steps.len())..];
        for marks in [&mut self.opaque, &mut self.neurons, &mut self.used, &mut self.compared] {
            marks.resize(program.size(), false);
        }
        let feeds = activations_fed(program, steps);
        let mut candidates = Vec::new();
        for step in steps {
            match step {
                Step::Block(block) if is_layer(block, &feeds) => mark(&mut self.neurons, &block.outputs),
                _ if self.is_activation(program, step) => mark(&mut self.neurons, step.outputs()),
                Step::Block(block) if self.is_output_layer(block) || program.is_rounded(block) => {}
                Step::Single(var) if program.op(*var).operands().is_empty() => {
                    if let Op::Atom(atom) = program.op(*var) {
                        self.compared.set(atom.var.index(), true);
                    }
                    continue;
                }
                _ => candidates.push(step),
            }
            mark(&mut self.opaque, step.outputs());
        }
        candidates.sort_by_key(|step| size(program, step));
        for step in candidates {
            if self.size + size(program, step) > MAX_FRAGMENT_SIZE {
                break;
            }
            self.size += size(program, step);
            self.is_nonlinear |= matches!(step, Step::Single(var) if !matches!(program.op(*var), Op::Ite(_)));
            step.outputs().iter().for_each(|var| self.opaque.set(var.index(), false));
            mark(&mut self.used, step.outputs());
            mark(&mut self.used, program.operands(step));
        }
        steps
    }

    /// The operator that defines `var` as far as the fragment knows.
    pub fn op<'a>(&self, program: &'a Program, var: Var) -> &'a Op {
        if is_marked(&self.opaque, var) { &Op::Free } else { program.op(var) }
    }

    /// Whether an arithmetic step of the fragment reads or writes `var`.
    pub fn uses(&self, var: Var) -> bool {
        is_marked(&self.used, var)
    }

    /// Whether only steps that are left out have a use for the bounds of `var`.
    pub fn ignores(&self, program: &Program, var: Var) -> bool {
        !self.uses(var) && !is_marked(&self.compared, var) && !program.touching[var.index()].is_empty()
    }

    /// Whether a step works on single neurons and on nothing else.
    fn is_activation(&self, program: &Program, step: &Step) -> bool {
        let is_neuron = |var: Var| self.neurons[var.index()];
        match step {
            Step::Block(block) => {
                // A row that no step reads is a constraint, such as one between two outputs.
                block.outputs.iter().all(|output| program.touching[output.index()].len() > 1)
                    && (1..=MAX_ROW_IN_ACTIVATION).contains(&block.operands.len())
                    && block.operands.iter().copied().all(is_neuron)
            }
            Step::Single(var) => {
                let is_constant =
                    |var: Var| matches!(program.op(var), Op::Row(row) if row.operands.is_empty());
                let mut varying = program.op(*var).dependencies().filter(|&var| !is_constant(var)).peekable();
                varying.peek().is_some() && varying.all(is_neuron)
            }
        }
    }

    fn is_output_layer(&self, block: &Block) -> bool {
        block.operands.iter().filter(|var| self.neurons[var.index()]).nth(MAX_NEURONS_IN_ROW).is_some()
    }
}

/// For each variable that these steps turn into the argument of a function other than a power, the
/// harder kind among those functions.
fn activations_fed(program: &Program, steps: &[Step]) -> FxHashMap<Var, Activation> {
    let mut feeds = FxHashMap::<Var, Activation>::default();
    for step in steps.iter().rev() {
        let own = match step {
            Step::Block(block) if block.operands.len() > MAX_ROW_IN_ACTIVATION => continue,
            Step::Block(_) => None,
            Step::Single(var) => match program.op(*var) {
                Op::Apply(Function::Relu | Function::Abs, _) | Op::Max(_) => {
                    Some(Activation::PiecewiseLinear)
                }
                Op::Apply(Function::Power(_), _) => None,
                Op::Apply(..) | Op::Approximated(_) => Some(Activation::Smooth),
                _ => None,
            },
        };
        let later = step.outputs().iter().filter_map(|output| feeds.get(output).copied());
        if let Some(kind) = later.chain(own).max() {
            for &operand in program.operands(step) {
                feeds.entry(operand).and_modify(|known| *known = kind.max(*known)).or_insert(kind);
            }
        }
    }
    feeds
}

fn is_layer(block: &Block, feeds: &FxHashMap<Var, Activation>) -> bool {
    let is_small = block.outputs.len() * block.operands.len() <= MAX_SMALL_LAYER;
    let counts =
        |output: &&Var| feeds.get(output).is_some_and(|&kind| kind == Activation::Smooth || !is_small);
    block.is_dense() && block.outputs.iter().filter(counts).count() >= MIN_NEURONS
}

fn size(program: &Program, step: &Step) -> usize {
    step.outputs().len() * program.operands(step).len()
}

fn mark(marks: &mut BitVec, vars: &[Var]) {
    vars.iter().for_each(|var| marks.set(var.index(), true));
}

/// A variable that is newer than the fragment has no mark.
fn is_marked(marks: &BitVec, var: Var) -> bool {
    marks.get(var.index()).is_some_and(|mark| *mark)
}

#[cfg(test)]
mod tests;
