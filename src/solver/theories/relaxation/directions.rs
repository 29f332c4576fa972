//! The inputs of the relaxation, and whether splitting them promises enough.
//!
//! Halving an input narrows every operand, by half of that input's share of the total smear. Where a
//! few inputs hold nearly all of it, splitting those and bounding all layers anew pays, as in ReluVal
//! and nnenum. Where it is spread widely, the search splits operands and tunes multipliers, as in β-CROWN.

use super::relaxed::Relaxed;
use crate::numbers::Interval;
use crate::proof::literal::Var;
use crate::solver::cdcl::Trail;
use crate::solver::program::Program;
use crate::solver::theories::composites::is_stand_in;
use crate::solver::tunables;

/// The free numbers that are not fixed, apart from the stand-ins.
pub fn varying_inputs(program: &Program, trail: &Trail) -> Vec<Var> {
    let varies = |&var: &Var| match trail.range(var) {
        range if range.is_bounded() => range.width() > tunables::MAX_FIXED_WIDTH * range.magnitude(),
        _ => !is_stand_in(program, trail, var),
    };
    program.free.iter().copied().filter(varies).collect()
}

/// Whether the inputs with the largest smears hold nearly all of the total. `weights` are the inputs'
/// influences. An unbounded input counts like the largest bounded one, and if none has any smear, all count alike.
pub fn is_smear_concentrated(weights: &[f64], ranges: impl Iterator<Item = Interval>) -> bool {
    let mut smears: Vec<f64> =
        weights.iter().zip(ranges).map(|(weight, range)| weight * range.width()).collect();
    let largest = smears.iter().copied().filter(|smear| smear.is_finite()).fold(0.0, f64::max);
    smears.iter_mut().for_each(|smear| *smear = (*smear / largest).min(1.0));
    smears.sort_unstable_by(|a, b| b.total_cmp(a));
    let held: f64 = smears.iter().take(tunables::MAX_DIRECTIONS).sum();
    held >= tunables::MIN_SMEAR_IN_DIRECTIONS * smears.iter().sum::<f64>()
}

impl Relaxed<'_> {
    /// Picks the inputs with the largest smears on the current box.
    pub fn choose_directions(&mut self) {
        self.directions.clear();
        self.directions.extend(0..self.inputs.len());
        if self.inputs.len() > tunables::MAX_DIRECTIONS {
            let smear = |&index: &usize| match self.inputs[index] {
                input if self.bounds.is_bounded(input) => {
                    self.influences[index] * self.bounds.range(input).width()
                }
                _ => 0.0,
            };
            self.directions
                .select_nth_unstable_by(tunables::MAX_DIRECTIONS, |a, b| smear(b).total_cmp(&smear(a)));
            self.directions.truncate(tunables::MAX_DIRECTIONS);
            self.directions.sort_unstable();
        }
    }

    /// The inputs that [`Self::choose_directions`] picked.
    pub fn direction_vars(&self) -> impl Iterator<Item = Var> {
        self.directions.iter().map(|&index| self.inputs[index])
    }
}
