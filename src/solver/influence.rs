//! How strongly each variable moves the nonlinear operators that it feeds along linear paths. Times
//! the variable's width, this is its smear (Kearfott and Novoa, 1990) on the first layer of a network.

use super::program::{Program, Step};
use super::tunables;

#[derive(Clone, Copy, Debug, Default)]
pub struct Influence {
    /// The sum of the absolute slopes of those operators' operands.
    pub weight: f64,
    /// The operators that it reaches through a row.
    pub operators: f64,
}

impl Influence {
    pub fn feeds_layer(self) -> bool {
        self.operators >= tunables::MIN_LAYER_WIDTH
    }
}

/// By variable. A block of many rows is estimated from an even sample of them.
pub fn influences(program: &Program) -> Vec<Influence> {
    let mut influences = vec![Influence::default(); program.size()];
    let (mut direct, mut totals) = (vec![0.0; program.size()], Vec::new());
    for step in program.steps.iter().rev() {
        let Step::Block(block) = step else {
            for operand in program.operands(step) {
                influences[operand.index()].weight += 1.0;
                direct[operand.index()] = 1.0;
            }
            continue;
        };
        totals.clear();
        totals.resize(block.operands.len(), 0.0);
        let stride = block.rows.len().div_ceil(tunables::INFLUENCE_ROWS);
        for (y, row) in block.outputs.iter().zip(&block.rows).step_by(stride) {
            let outer = influences[y.index()].weight * stride as f64;
            totals
                .iter_mut()
                .zip(row.weights.iter())
                .for_each(|(total, weight)| *total += outer * weight.abs());
        }
        let operators: f64 =
            block.outputs.iter().map(|y| influences[y.index()].operators + direct[y.index()]).sum();
        for (x, total) in block.operands.iter().zip(&totals) {
            influences[x.index()].weight += total;
            influences[x.index()].operators += operators;
        }
    }
    influences
}
