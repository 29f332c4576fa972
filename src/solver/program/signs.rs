//! The signs in a program. They are the activations of a binarised network, or else the choices after one.

use std::ops::Range;

use super::{Op, Program};
use crate::formula::Function;
use crate::proof::literal::Var;
use crate::solver::tunables;

impl Program {
    /// The arguments of the signs among these steps.
    pub fn sign_arguments(&self, steps: Range<usize>) -> impl Iterator<Item = Var> {
        self.steps[steps].iter().filter_map(|step| match *self.op(step.outputs()[0]) {
            Op::Apply(Function::Sign, x) => Some(x),
            _ => None,
        })
    }

    pub fn is_binarised(&self) -> bool {
        let signs = self.sign_arguments(0..self.steps.len()).count();
        signs > tunables::MAX_SIGNS_OF_CHOICES.max(self.dense_rows / tunables::DENSE_ROWS_PER_SIGN)
    }
}
