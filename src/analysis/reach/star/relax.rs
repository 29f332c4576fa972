//! Replaces the neurons that were neither settled nor split by their strips.

use super::Star;
use crate::analysis::reach::form::{Form, Forms, Span};
use crate::analysis::reach::layers::Layers;
use crate::analysis::reach::polytope::Polytope;
use crate::analysis::reach::strips::Strips;
use crate::analysis::reach::{Clock, Halt, MAX_CELLS};

/// Beyond this many cells in the simplex's tableau, a relaxed neuron gets just its chord's strip.
const MAX_TABLEAU: usize = 400_000;

/// A curve that is this close to its chord gets no variable.
const THIN: f64 = 1e-8;

impl Star {
    /// Ends the present layer. False proves that no input belongs to the star.
    pub(super) fn relax(&mut self, layers: &Layers, clock: &Clock) -> Result<bool, Halt> {
        let pending = std::mem::take(&mut self.pending);
        if pending.is_empty() || pending.iter().any(|neuron| neuron.range.is_empty()) {
            return Ok(pending.is_empty());
        }
        self.is_exact = false;
        let variables = self.polytope.variables() + pending.len();
        let has_room = variables * layers.widest() <= MAX_CELLS;
        let tableau = variables * (self.polytope.height() + 2 * pending.len());
        let constrains = tableau <= MAX_TABLEAU && !self.tactic.is_hasty;
        let mut lines = vec![None; self.forms.len()];
        for neuron in pending {
            clock.check()?;
            let strips = Strips::new(neuron.function, neuron.range);
            let band =
                Some(strips.band(strips.chord)).filter(|band| band.is_bounded()).ok_or(Halt::Overflow)?;
            let mut span = Span::covering(band.lo, band.hi);
            span.variable = (has_room && span.half > THIN).then(|| self.polytope.add_variable());
            lines[neuron.index] = Some((strips.chord, span));
            let number = layers.0[self.depth - 1].first + neuron.index;
            self.areas.extend(self.gain(&neuron, &strips).map(|area| (number, area)));
            let x = self.forms.get(neuron.index);
            if constrains && span.variable.is_some() && !constrain(&mut self.polytope, x, span, &strips) {
                return Ok(false);
            }
        }
        let mut relaxed = Forms::zeros(self.forms.len(), self.polytope.variables());
        for (index, (x, line)) in self.forms.iter().zip(lines).enumerate() {
            match line {
                Some((slope, span)) => relaxed.set_line(index, slope, x, span),
                None => relaxed.set(index, x),
            }
        }
        self.forms = relaxed;
        Ok(true)
    }
}

/// Adds the further strips of a neuron whose value is `chord * x + span`.
fn constrain(polytope: &mut Polytope, x: Form, span: Span, strips: &Strips) -> bool {
    strips.further_slopes().into_iter().all(|slope| {
        let mut side = Forms::zeros(1, polytope.variables());
        side.set_line(0, strips.chord - slope, x, span);
        polytope.restrict(side.get(0), strips.band(slope))
    })
}
