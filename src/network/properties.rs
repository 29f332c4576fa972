//! The built-in properties. Like a VNN-LIB file, each describes a violation.

use crate::formula::Relation::{Equal, Less, LessEqual};
use crate::formula::{Formula, Function, Linear, Term};
use crate::numbers::Number;

/// A region of the ETCS study. The inputs are the speed of the train behind, the position of its
/// head, and the position of the rear of the train ahead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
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
    /// Says that the trains are in this region and that the network does not advise braking.
    pub(crate) fn violation(
        self,
        formula: &mut Formula,
        inputs: [Term; 3],
        [cruise, brake]: [Term; 2],
    ) -> Vec<Term> {
        let top_speed = Number::from_decimal("83.4").expect("a valid numeral");
        let ends = [top_speed, 50_000.into(), 50_000.into()].map(|high| (Number::ZERO, high));
        let mut constraints = in_box(formula, &inputs, &ends);
        let [speed, head, rear] = inputs;
        let gap = formula.subtract(rear, head);
        let [zero, slow, fast, fastest, safety, near, first, second, last] =
            [0, 20, 25, 80, 400, 800, 15_000, 35_000, 49_600].map(|value| formula.constant(value.into()));
        let region: &[_] = match self {
            Self::A => &[],
            Self::B => &[(head, Less, rear)],
            Self::C => &[(fast, Less, speed), (head, Equal, first), (rear, Equal, second)],
            Self::D => &[(fast, Less, speed), (head, Less, near), (rear, Less, near)],
            Self::Severe => &[
                (slow, Less, speed),
                (speed, LessEqual, fastest),
                (head, LessEqual, last),
                (zero, LessEqual, gap),
                (gap, LessEqual, safety),
            ],
        };
        constraints.extend(region.iter().map(|&(a, relation, b)| formula.compare(relation, a, b)));
        constraints.push(formula.less(brake, cruise));
        constraints
    }
}

/// How the distance between two inputs is measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Norm {
    /// The largest change of any one number, which makes a ball a box.
    #[default]
    Infinity,
    /// The Euclidean distance.
    Two,
    /// The sum of the changes.
    One,
}

impl Norm {
    /// Each choice under its name on the command line.
    pub const NAMES: &[(&str, Self)] = &[("inf", Self::Infinity), ("2", Self::Two), ("1", Self::One)];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }

    /// At least the length of a vector of so many ones.
    pub(crate) fn diagonal(self, dimension: usize) -> usize {
        match self {
            Self::Infinity => 1,
            Self::Two => dimension.isqrt() + 1,
            Self::One => dimension,
        }
    }

    /// Says that `inputs` lie within `radius` of `pixels`, and within `range`. With `units`, each change
    /// counts in its own, and an input whose unit is zero is fixed.
    pub(crate) fn ball(
        self,
        formula: &mut Formula,
        inputs: &[Term],
        pixels: &[Number],
        (radius, units): (&Number, Option<&[Number]>),
        range: Option<&(Number, Number)>,
    ) -> Vec<Term> {
        let mut constraints = in_box(formula, inputs, &epsilon_box(pixels, (radius, units), range));
        let (function, limit) = match self {
            Self::Infinity => return constraints,
            Self::Two => (Function::Power(2), radius * radius),
            Self::One => (Function::Abs, radius.clone()),
        };
        let summand = |(at, (&input, pixel)): (usize, (&Term, &Number))| {
            let scale = units.map_or(Some(Number::ONE), |units| Number::ONE.checked_div(&units[at]))?;
            let change = formula.affine(scale.clone(), input, -&(pixel * &scale));
            Some((Number::ONE, formula.apply(function, change)))
        };
        let summands = inputs.iter().zip(pixels).enumerate().filter_map(summand).collect();
        let (total, limit) =
            (formula.sum(Linear { summands, constant: Number::ZERO }), formula.constant(limit));
        constraints.push(formula.less_equal(total, limit));
        constraints
    }
}

/// The exact ends of the ε-box around `pixels`, clipped to `range`. With `units`, ε counts in those.
pub fn epsilon_box(
    pixels: &[Number],
    (epsilon, units): (&Number, Option<&[Number]>),
    range: Option<&(Number, Number)>,
) -> Vec<(Number, Number)> {
    let clip = |end: Number| match range {
        Some((low, high)) => end.max(low.clone()).min(high.clone()),
        None => end,
    };
    let ends = |(at, pixel): (usize, &Number)| {
        let reach = units.map_or(epsilon.clone(), |units| epsilon * &units[at]);
        (clip(pixel - &reach), clip(pixel + &reach))
    };
    pixels.iter().enumerate().map(ends).collect()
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
