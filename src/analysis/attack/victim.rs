//! The network under attack, and its class at a point.

use super::enclose::EVALUATIONS;
use super::scores::{escapes, scores};
use super::tape::Tape;
use crate::formula::{Assignment, Formula, Term, Value};
use crate::network::Network;
use crate::numbers::{Interval, Number};

pub struct Victim {
    pub(super) network: Network,
    pub(super) tape: Tape,
}

/// What the network makes of one point, over the real numbers.
pub struct Response {
    /// `None` if the evaluation cannot tell which score is first.
    pub class: Option<usize>,
    /// Approximate, and NaN where unknown.
    pub outputs: Vec<f64>,
}

impl Victim {
    /// The network must have an output.
    pub fn new(network: Network) -> Self {
        let mut formula = Formula::default();
        let (inputs, outputs) = network.declare(&mut formula);
        let scores = scores(&mut formula, &outputs);
        Self { tape: Tape::new(&formula, &inputs, &scores, &outputs), network }
    }

    pub(super) fn respond(&self, point: &[Number]) -> Response {
        for mut scores in EVALUATIONS.iter().filter_map(|evaluate| evaluate(&self.tape, point)) {
            let outputs = scores.drain(self.tape.scores.len()..).map(|(centre, _)| centre).collect();
            let reached = scores.iter().map(|(_, range)| range.lo).fold(f64::MIN, f64::max);
            let contenders: Vec<usize> =
                (0..scores.len()).filter(|&class| scores[class].1.hi >= reached).collect();
            if let [class] = contenders[..] {
                return Response { class: Some(class), outputs };
            }
        }
        self.respond_exactly(point)
    }

    /// Settles ties, which no enclosure can.
    fn respond_exactly(&self, point: &[Number]) -> Response {
        let mut formula = Formula::default();
        let inputs: Vec<Term> = point.iter().map(|input| formula.constant(input.clone())).collect();
        let outputs = self.network.apply(&mut formula, &inputs).expect("images are read to fit the network");
        let scores = scores(&mut formula, &outputs);
        let losses: Vec<Term> =
            (0..scores.len()).map(|class| escapes(&mut formula, &scores, class)).collect();
        let values = formula.evaluate(&[&losses[..], &outputs].concat(), &Assignment::default());
        let (losses, outputs) = values.split_at(losses.len());
        let near = |range: Interval| {
            if range.width() <= 1e-6 * range.centre().abs().max(1.0) { range.centre() } else { f64::NAN }
        };
        let class = losses.iter().position(|loss| *loss == Value::Truth(false));
        Response { class, outputs: outputs.iter().map(Value::enclosure).map(near).collect() }
    }
}
