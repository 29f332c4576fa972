//! The short encodings of format 2, for the steps that make up most of a long certificate.
//! They lose nothing.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::literal::{Side, Var};
use super::{Lane, Tuned};

/// The slopes of `relu` are mostly 0 or 1.
#[derive(Serialize, Deserialize)]
enum Slope {
    Zero,
    One,
    Other(f64),
}

impl From<f64> for Slope {
    fn from(value: f64) -> Self {
        match value {
            0.0 => Self::Zero,
            1.0 => Self::One,
            _ => Self::Other(value),
        }
    }
}

impl From<Slope> for f64 {
    fn from(slope: Slope) -> Self {
        match slope {
            Slope::Zero => 0.0,
            Slope::One => 1.0,
            Slope::Other(value) => value,
        }
    }
}

/// The anchors of consecutive variables.
#[derive(Serialize, Deserialize)]
enum Anchors {
    Singles(Vec<f32>),
    Doubles(Vec<f64>),
}

impl Anchors {
    fn new(run: &[(Var, f64)]) -> Self {
        let values = run.iter().map(|&(_, value)| value);
        if values.clone().all(|value| f64::from(value as f32) == value) {
            Self::Singles(values.map(|value| value as f32).collect())
        } else {
            Self::Doubles(values.collect())
        }
    }

    fn into_doubles(self) -> Vec<f64> {
        match self {
            Self::Singles(values) => values.into_iter().map(f64::from).collect(),
            Self::Doubles(values) => values,
        }
    }
}

/// A [`Lane`], whose anchors stand in runs, each with its first variable.
#[derive(Serialize, Deserialize)]
struct Packed {
    goal: Option<Side>,
    claim: Option<f64>,
    constraints: Vec<(Side, f64)>,
    cuts: Vec<(u32, f64)>,
    tuned: Vec<Tuned>,
    anchors: Vec<(Var, Anchors)>,
    ball: Option<(Var, f64)>,
}

impl From<&Lane> for Packed {
    fn from(lane: &Lane) -> Self {
        let Lane { goal, claim, constraints, cuts, tuned, anchors, ball } = lane.clone();
        let runs = anchors.chunk_by(|(x, _), (y, _)| x.0.checked_add(1) == Some(y.0));
        let anchors = runs.map(|run| (run[0].0, Anchors::new(run)));
        Self { goal, claim, constraints, cuts, tuned, ball, anchors: anchors.collect() }
    }
}

impl From<Packed> for Lane {
    fn from(Packed { goal, claim, constraints, cuts, tuned, anchors, ball }: Packed) -> Self {
        let run = |(first, values): (Var, Anchors)| (first.0..=u32::MAX).map(Var).zip(values.into_doubles());
        Self {
            goal,
            claim,
            constraints,
            cuts,
            tuned,
            ball,
            anchors: anchors.into_iter().flat_map(run).collect(),
        }
    }
}

pub mod slopes {
    use super::*;

    pub fn serialize<S: Serializer>(slopes: &[f64; 2], serializer: S) -> Result<S::Ok, S::Error> {
        slopes.map(Slope::from).serialize(serializer)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(deserializer: D) -> Result<[f64; 2], D::Error> {
        Ok(<[Slope; 2]>::deserialize(deserializer)?.map(f64::from))
    }
}

pub mod lanes {
    use super::*;

    pub fn serialize<S: Serializer>(lanes: &[Lane], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(lanes.iter().map(Packed::from))
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Vec<Lane>, D::Error> {
        Ok(Vec::<Packed>::deserialize(deserializer)?.into_iter().map(Lane::from).collect())
    }
}
