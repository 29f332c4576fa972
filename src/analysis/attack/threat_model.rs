//! The threat model: how far an attack may move an input.

use crate::numbers::Number;

/// At least one of the two limits is present.
pub struct ThreatModel {
    range: Option<(Number, Number)>,
    /// A share of the input's own magnitude.
    relative: Option<Number>,
}

impl ThreatModel {
    pub fn new(range: Option<(Number, Number)>, relative: Option<Number>) -> Option<Self> {
        (range.is_some() || relative.is_some()).then_some(Self { range, relative })
    }

    /// The exact ends for an input of this value.
    pub fn ends(&self, value: &Number) -> (Number, Number) {
        let reach = self.relative.as_ref().map(|share| share * &value.abs());
        let near = reach.map(|reach| (value - &reach, value + &reach));
        let limits = near.into_iter().chain(self.range.clone());
        limits.reduce(|a, b| (a.0.max(b.0), a.1.min(b.1))).expect("there is a limit")
    }

    /// The outermost float32 values within the ends, if there are two.
    pub fn singles(&self, value: &Number) -> Option<[f32; 2]> {
        let (low, high) = self.ends(value);
        let (low, high) = (single_above(low.enclosure().hi), -single_above(-high.enclosure().lo));
        (low < high).then_some([low, high])
    }
}

fn single_above(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) < value { nearest.next_up() } else { nearest }
}
