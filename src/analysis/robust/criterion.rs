//! What a counterexample near a row has to meet. The solver and the checker both get their query from here.

use crate::analysis::classifier::Classifier;
use crate::formula::{Formula, Term};
use crate::network::Network;
use crate::network::properties::{Norm, rival_wins};
use crate::numbers::Number;

#[derive(Clone, Copy)]
pub struct Criterion<'a> {
    pub network: &'a Network,
    pub classifier: &'a Classifier,
    /// The values that an input can take.
    pub range: Option<&'a (Number, Number)>,
    pub norm: Norm,
    /// How far each input may move at the radius 1, unless that is 1 for all.
    pub units: Option<&'a [Number]>,
    /// For regression: how far an output may move. Then there are no labels.
    pub tolerance: Option<&'a Number>,
}

impl Criterion<'_> {
    /// `formula` has grown from the classifier's, and `scores` are the terms that tell its classes apart.
    pub fn constraints(
        &self,
        formula: &mut Formula,
        scores: &[Term],
        pixels: &[Number],
        label: usize,
        radius: &Number,
    ) -> Vec<Term> {
        let mut constraints =
            self.norm.ball(formula, &self.classifier.inputs, pixels, (radius, self.units), self.range);
        let Some(tolerance) = self.tolerance else {
            constraints.push(rival_wins(formula, scores, label, 0..scores.len()));
            return constraints;
        };
        let (changes, [low, high]) =
            (self.changes(formula, pixels), [-tolerance, tolerance.clone()].map(|end| formula.constant(end)));
        let escapes =
            changes.into_iter().flat_map(|change| [formula.less(change, low), formula.less(high, change)]);
        let escapes: Vec<Term> = escapes.collect();
        constraints.push(formula.or(escapes));
        constraints
    }

    /// Each output less its exact value at the row.
    pub fn changes(&self, formula: &mut Formula, pixels: &[Number]) -> Vec<Term> {
        let row: Vec<Term> = pixels.iter().map(|pixel| formula.constant(pixel.clone())).collect();
        let (at_row, _) = self.network.apply_classifier(formula, &row);
        self.classifier
            .outputs
            .iter()
            .zip(at_row)
            .map(|(&output, fixed)| formula.subtract(output, fixed))
            .collect()
    }
}
