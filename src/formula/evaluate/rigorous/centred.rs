//! The mean value form in a runtime's rounding errors.
//!
//! Intervals let each layer magnify the errors by its weights' absolute values. Slopes keep their signs, so
//! this form is narrower by orders of magnitude in a deep network.

use std::cell::{Cell, OnceCell};

use rustc_hash::FxHashMap;

use super::Evaluation;
use crate::formula::Term;
use crate::formula::evaluate::gradient::error_gradient;
use crate::formula::evaluate::{Effort, Slot, Value};
use crate::numbers::Interval;

/// Each form costs a reverse pass, so an evaluation has only so many.
const MAX_FORMS: usize = 64;

#[derive(Default)]
pub(super) struct Errors {
    /// The largest error of each rounded sum so far, by its slot's index.
    pub radii: FxHashMap<usize, f64>,
    /// The range of each slot if all errors are zero.
    nominal: OnceCell<Vec<Interval>>,
    forms: Cell<usize>,
}

impl Evaluation<'_> {
    /// Encloses a weighted sum of slots for all errors.
    pub(super) fn centred(&self, summands: &[(Slot, f64)]) -> Option<Interval> {
        let Errors { radii, nominal, forms } = &self.errors;
        // The form starts from the values without errors, but it may take an error to reach a cell.
        let applies = self.effort != Effort::Intervals && !radii.is_empty() && self.cell.is_empty();
        if !applies || forms.replace(forms.get() + 1) >= MAX_FORMS {
            return None;
        }
        let slopes = error_gradient(self.plan, self, summands)?;
        let nominal = nominal.get_or_init(|| {
            self.plan.evaluate(self.assignment, Effort::Nominal).values.iter().map(Value::enclosure).collect()
        });
        let centre = summands.iter().map(|&(x, weight)| nominal[x].scaled(weight));
        let changes = slopes.into_iter().map(|(y, slope)| slope * Interval::ZERO.widened(radii[&y.index()]));
        centre.chain(changes).reduce(|a, b| a + b)
    }

    /// A term's value, narrowed by the mean value form if rounding has made it wide.
    pub fn centred_value(&self, term: Term) -> Value {
        let value = self.value(term);
        let is_wide = matches!(value, Value::Within(_)) && !value.is_tight();
        let centred = is_wide.then(|| self.centred(&[(self.plan.slot(term), 1.0)])).flatten();
        centred.map_or_else(|| value.clone(), |range| value.meet(&Value::Within(range)))
    }
}
