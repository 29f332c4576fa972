//! Smooth stand-ins for the slopes of signs, as in backward pass differentiable approximation (Athalye et al., 2018).
//!
//! The forward pass stays exact. In the backward pass `sign(x)` counts as `x / (w + |x|)`, where the width `w`
//! follows from how far `x` varies in the region. So a descent works on the signs that it can flip.

use super::Sample;
use crate::formula::Function;
use crate::proof::literal::Var;
use crate::solver::program::{Op, Program};
use crate::solver::tunables;

/// The arguments of a program's signs, layer by layer.
#[derive(Clone)]
pub struct Steps(Vec<Vec<Var>>);

impl Steps {
    pub fn of(program: &Program) -> Self {
        let layers = program.layers.iter().map(|layer| program.sign_arguments(layer.clone()).collect());
        Self(layers.filter(|layer: &Vec<Var>| !layer.is_empty()).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Sets the widths, from a sample that has been evaluated at random points.
    pub fn measure(&self, program: &Program, sample: &mut Sample) {
        let is_sign = |x: Var| matches!(program.op(x), Op::Apply(Function::Sign, _));
        sample.widths.resize(program.size(), 0.0);
        for layer in &self.0 {
            let spreads: Vec<f64> =
                layer.iter().map(|x| spread(&sample.values.row(x.index())[..sample.lanes])).collect();
            // A few points leave many arguments unmoved that a descent can move.
            let least = tunables::LEAST_STEP_SPREAD * spreads.iter().sum::<f64>() / layer.len() as f64;
            for (&x, spread) in layer.iter().zip(spreads) {
                // Binarising layers write sign(sign(x) + 0.1) so as to avoid 0. The outer sign is no second step.
                let is_outer = matches!(program.op(x).operands(), &[inner] if is_sign(inner));
                let width = if is_outer { 1.0 } else { tunables::STEP_WIDTH * (spread + least) };
                sample.widths[x.index()] = if width.is_normal() { width } else { 0.0 };
            }
        }
    }
}

/// The standard deviation.
fn spread(values: &[f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64).sqrt()
}
