//! Finds the variables that are inputs.

use bitvec::prelude::{BitVec, bitvec};
use rustc_hash::FxHashMap;

use super::{Operation, Program};

impl Program<'_> {
    /// The variables that some path reads before it assigns them, in order.
    pub fn inputs(&self) -> Vec<usize> {
        let everything = bitvec![1; self.names.len()];
        let (mut inputs, mut unassigned) = (!everything.clone(), everything);
        // For each target of a jump ahead, the variables that may be unassigned on arrival.
        let mut arriving = FxHashMap::<usize, BitVec>::default();
        for (address, instruction) in self.code.iter().enumerate() {
            if let Some(joining) = arriving.remove(&address) {
                unassigned |= joining;
            }
            match instruction.operation {
                Operation::Load(variable) if unassigned[variable] => inputs.set(variable, true),
                Operation::Store(variable) => unassigned.set(variable, false),
                Operation::Branch(target) | Operation::Jump(target) => {
                    let joining = arriving.entry(target).or_insert_with(|| unassigned.clone());
                    *joining |= &unassigned;
                }
                _ => {}
            }
            if let Operation::Jump(_) | Operation::Return = instruction.operation {
                unassigned.fill(false);
            }
        }
        inputs.iter_ones().collect()
    }
}
