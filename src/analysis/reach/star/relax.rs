//! Relaxes the neurons that are neither stable nor split.

use super::Star;
use crate::analysis::reach::form::{AffineForm, AffineForms, Noise};
use crate::analysis::reach::layers::Layers;
use crate::analysis::reach::polytope::Polytope;
use crate::analysis::reach::relaxation::NeuronRelaxation;
use crate::analysis::reach::{Halt, MAX_CELLS, check_time};
use crate::solver::Deadline;

/// Beyond this many cells in the simplex's tableau, a relaxed neuron gets just the two lines along its chord.
const MAX_TABLEAU: usize = 400_000;

/// A curve that is this close to its chord gets no variable.
const THIN: f64 = 1e-8;

impl Star {
    /// Ends the present layer. False proves that no input belongs to the star.
    pub(super) fn relax(&mut self, layers: &Layers, deadline: &Deadline) -> Result<bool, Halt> {
        let pending = std::mem::take(&mut self.pending);
        if pending.is_empty() || pending.iter().any(|neuron| neuron.range.is_empty()) {
            return Ok(pending.is_empty());
        }
        self.is_exact = false;
        let variables = self.polytope.variables() + pending.len();
        let has_room = variables * layers.widest() <= MAX_CELLS;
        let tableau = variables * (self.polytope.height() + 2 * pending.len());
        let constrains = tableau <= MAX_TABLEAU && !self.policy.is_zonotope;
        let mut lines = vec![None; self.forms.len()];
        for neuron in pending {
            check_time(deadline)?;
            let relaxation = NeuronRelaxation::new(neuron.function, neuron.range);
            let offsets = Some(relaxation.offsets(relaxation.chord))
                .filter(|offsets| offsets.is_bounded())
                .ok_or(Halt::Overflow)?;
            let mut noise = Noise::covering(offsets.lo, offsets.hi);
            noise.variable = (has_room && noise.half > THIN).then(|| self.polytope.add_variable());
            lines[neuron.index] = Some((relaxation.chord, noise));
            let number = layers.0[self.depth - 1].first + neuron.index;
            self.areas.extend(self.gain(&neuron, &relaxation).map(|area| (number, area)));
            let x = self.forms.get(neuron.index);
            if constrains && noise.variable.is_some() && !constrain(&mut self.polytope, x, noise, &relaxation)
            {
                return Ok(false);
            }
        }
        let mut relaxed = AffineForms::zeros(self.forms.len(), self.polytope.variables());
        for (index, (x, line)) in self.forms.iter().zip(lines).enumerate() {
            match line {
                Some((slope, noise)) => relaxed.set_line(index, slope, x, noise),
                None => relaxed.set(index, x),
            }
        }
        self.forms = relaxed;
        Ok(true)
    }
}

/// Adds the lines with further slopes for a neuron whose value is `chord * x + noise`.
fn constrain(polytope: &mut Polytope, x: AffineForm, noise: Noise, relaxation: &NeuronRelaxation) -> bool {
    relaxation.further_slopes().into_iter().all(|slope| {
        let mut side = AffineForms::zeros(1, polytope.variables());
        side.set_line(0, relaxation.chord - slope, x, noise);
        polytope.restrict(side.get(0), relaxation.offsets(slope))
    })
}
