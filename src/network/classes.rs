//! A network as a classifier. Its outputs may be scores, probabilities, a label, or one number for two classes.

use std::borrow::Cow;

use super::circuit::{Element, Wire};
use super::{Network, Port};
use crate::formula::{Assignment, Formula, Term};
use crate::numbers::Number;

#[derive(Clone, Debug, Default)]
pub struct Classes {
    /// The class is the first one with the highest of these.
    pub scores: Vec<Wire>,
    /// If an output is a label: the label of each class.
    pub names: Vec<String>,
    /// If there is a single output: the value above which it means class 1.
    pub threshold: Option<Number>,
}

impl Network {
    /// The same network with one output, for the jobs on classifiers. A label gives way to the output that
    /// has a number for each class, or else to the scores that it is chosen by.
    pub fn classifier(&self) -> Cow<'_, Self> {
        let mut network = Cow::Borrowed(self);
        let count = self.classes.names.len();
        if count > 0 && (self.outputs.len(), self.results.len()) != (1, count) {
            let wires = self
                .outputs
                .iter()
                .scan(&self.results[..], |rest, port| Some((port, rest.split_off(..port.size())?)));
            let scores = Port { name: "scores".into(), shape: vec![1, count] };
            let shown = wires.into_iter().find(|(port, _)| port.size() == count);
            let (port, wires) = shown.unwrap_or((&scores, &self.classes.scores));
            (network.to_mut().outputs, network.to_mut().results) = (vec![port.clone()], wires.into());
        } else if let ([_], None) = (&self.results[..], &self.classes.threshold) {
            network.to_mut().compare_with(self.threshold());
        }
        network
    }

    /// This network as a classifier, if the other reading of its model is one. Rounding can take a
    /// probability below zero, so the threshold is the other's.
    pub(super) fn with_view_of(mut self, other: &Self) -> Self {
        if let Some(threshold) = &other.classes.threshold {
            self.compare_with(threshold.clone());
        }
        if self.outputs == other.outputs { self } else { self.classifier().into_owned() }
    }

    /// Makes two classes of the single output.
    fn compare_with(&mut self, threshold: Number) {
        self.classes.scores = vec![self.circuit.wire(Element::Known(threshold.clone())), self.results[0]];
        self.classes.threshold = Some(threshold);
    }

    /// A single output is a probability if it can never be negative, and otherwise a logit.
    fn threshold(&self) -> Number {
        let mut formula = Formula::default();
        let (_, outputs) = self.declare(&mut formula);
        let range = formula.evaluate(&outputs, &Assignment::default())[0].enclosure();
        Number::from_f64(if range.lo >= 0.0 { 0.5 } else { 0.0 }).expect("it is finite")
    }

    /// The label of each class, if the model has a label output. Otherwise there are none.
    pub fn class_names(&self) -> &[String] {
        &self.classes.names
    }

    /// For a [`Self::classifier`].
    pub fn class_count(&self) -> usize {
        self.classes.scores.len()
    }

    /// For a [`Self::classifier`] with a single output, the value above which that means class 1.
    pub fn class_threshold(&self) -> Option<&Number> {
        self.classes.threshold.as_ref()
    }

    /// The outputs of a [`Self::classifier`] for as many inputs as it takes, and a score for each class.
    pub fn apply_classifier(&self, formula: &mut Formula, inputs: &[Term]) -> (Vec<Term>, Vec<Term>) {
        let mut outputs =
            self.circuit.write(formula, inputs, &[&self.results[..], &self.classes.scores].concat());
        let scores = outputs.split_off(self.results.len());
        (outputs, scores)
    }
}
