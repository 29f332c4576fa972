//! The built-in properties. Like a VNN-LIB file, each describes a violation.

use crate::formula::{Assignment, Formula, Term, Value};
use crate::interval::Number;

/// A region of the ETCS study. The inputs are the speed of the train behind, the position of its
/// head, and the position of the rear of the train ahead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scenario {
    /// Anywhere on the track.
    A,
    /// The trains have not passed each other.
    B,
    /// Fast, and 20 km apart.
    C,
    /// Fast, and both on the first 800 m.
    D,
    /// Fast, and within the safety distance of 400 m.
    Severe,
}

impl Scenario {
    /// Says that the trains are in this region and that the network need not advise braking.
    pub fn violation(
        self,
        formula: &mut Formula,
        inputs: [Term; 3],
        [cruise, brake]: [Term; 2],
    ) -> Vec<Term> {
        let ranges = match self {
            Self::A | Self::B => [("0", "83.4"), ("0", "50000"), ("0", "50000")],
            Self::C => [("25", "83.4"), ("15000", "15000"), ("35000", "35000")],
            Self::D => [("25", "83.4"), ("0", "800"), ("0", "800")],
            Self::Severe => [("20", "80"), ("0", "49600"), ("0", "50000")],
        };
        let decimal = |text| Number::from_decimal(text).expect("a valid numeral");
        let mut constraints =
            in_box(formula, &inputs, &ranges.map(|(low, high)| (decimal(low), decimal(high))));
        let [_, head, rear] = inputs;
        match self {
            Self::B => constraints.push(formula.less_equal(head, rear)),
            Self::Severe => {
                let gap = formula.subtract(rear, head);
                constraints.extend(in_box(formula, &[gap], &[(Number::ZERO, 400.into())]));
            }
            Self::A | Self::C | Self::D => {}
        }
        constraints.push(formula.less_equal(brake, cruise));
        constraints
    }
}

/// The exact ends of the ε-box around `pixels`, clipped to `range`.
pub fn epsilon_box(
    pixels: &[Number],
    epsilon: &Number,
    range: Option<&(Number, Number)>,
) -> Vec<(Number, Number)> {
    let clip = |end: Number| match range {
        Some((low, high)) => end.max(low.clone()).min(high.clone()),
        None => end,
    };
    pixels.iter().map(|pixel| (clip(pixel - epsilon), clip(pixel + epsilon))).collect()
}

/// Says that each term lies between its two ends.
pub fn in_box(formula: &mut Formula, terms: &[Term], ends: &[(Number, Number)]) -> Vec<Term> {
    let bounds = |(&term, (low, high)): (&Term, &(Number, Number))| {
        let (low, high) = (formula.constant(low.clone()), formula.constant(high.clone()));
        [formula.less_equal(low, term), formula.less_equal(term, high)]
    };
    terms.iter().zip(ends).flat_map(bounds).collect()
}

/// Says that one of `rivals`, other than `label` itself, scores at least as high as `label`.
pub fn rival_wins(
    formula: &mut Formula,
    scores: &[Term],
    label: usize,
    rivals: impl IntoIterator<Item = usize>,
) -> Term {
    let rivals = rivals.into_iter().filter(|&rival| rival != label);
    let wins: Vec<Term> = rivals.map(|rival| formula.less_equal(scores[label], scores[rival])).collect();
    formula.or(wins)
}

/// The first class with the highest score when the variables `inputs` are `pixels`.
pub fn predicted_class(formula: &Formula, inputs: &[Term], scores: &[Term], pixels: &[Number]) -> usize {
    let values = inputs.iter().copied().zip(pixels.iter().cloned().map(Value::Exact)).collect();
    let scores = formula.evaluate(scores, &Assignment { values, ..Assignment::default() });
    let score = |class: usize| scores[class].enclosure().centre();
    (0..scores.len()).fold(0, |best, class| if score(class) > score(best) { class } else { best })
}
