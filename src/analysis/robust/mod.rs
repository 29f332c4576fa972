//! Whether a classifier keeps an image's label on a whole ε-box.

mod bracket;
mod criterion;
mod examiner;

use std::time::Duration;

pub use bracket::Bracket;
pub use criterion::Criterion;
pub use examiner::Examiner;

use crate::formula::Value;
use crate::numbers::Number;
use crate::solver::{Outcome, Statistics};

/// What to find out about each image, and the time for it.
pub enum Question {
    Robust {
        epsilon: Number,
        limit: Option<Duration>,
    },
    /// The largest safe ε. If there is an `epsilon`, it is tried first.
    Radius {
        epsilon: Option<Number>,
        limit: Duration,
    },
}

impl Question {
    /// A search for the radius always meets queries that are too hard, so it needs some limit.
    pub const RADIUS_LIMIT: Duration = Duration::from_secs(10);

    /// Without an `epsilon`, only the radius is left to ask for.
    pub fn new(epsilon: Option<Number>, radius: bool, limit: Option<Duration>) -> Self {
        match epsilon {
            Some(epsilon) if !radius => Self::Robust { epsilon, limit },
            epsilon => Self::Radius { epsilon, limit: limit.unwrap_or(Self::RADIUS_LIMIT) },
        }
    }

    pub fn epsilon(&self) -> Option<&Number> {
        match self {
            Self::Robust { epsilon, .. } => Some(epsilon),
            Self::Radius { epsilon, .. } => epsilon.as_ref(),
        }
    }

    fn asks_radius(&self) -> bool {
        matches!(self, Self::Radius { .. })
    }

    fn limit(&self) -> Option<Duration> {
        match self {
            Self::Robust { limit, .. } => *limit,
            Self::Radius { limit, .. } => Some(*limit),
        }
    }

    /// The answer at its ε, if it has one.
    pub fn status(&self, finding: &Finding) -> Option<Status> {
        self.epsilon().map(|epsilon| finding.status(epsilon))
    }
}

/// An input on which a rival scores at least as high as the label.
pub struct Example {
    pub inputs: Vec<Value>,
    pub scores: Vec<Value>,
    /// The best rival, or for regression the output that has moved most.
    pub class: usize,
}

pub struct Finding {
    pub label: usize,
    pub bracket: Bracket,
    /// Within the bracket's broken radius of the image.
    pub example: Option<Example>,
    /// The last outcome that decided nothing.
    pub undecided: Outcome,
    /// Inputs at which rounding decides, within the first radius that had any.
    pub borderline: Option<Vec<Value>>,
    pub seconds: f64,
    pub statistics: Statistics,
}

/// Whether an image keeps its label on an ε-box.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Proved: the label's score is the only highest one on the whole box.
    Robust,
    /// A checked input in the box gives another class a score at least as high.
    Broken,
    /// The image itself does.
    Misclassified,
    /// Neither was shown.
    Undecided,
}

impl Status {
    /// As the command line prints it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Robust => "robust",
            Self::Broken => "broken",
            Self::Misclassified => "misclassified",
            Self::Undecided => "undecided",
        }
    }
}

impl Finding {
    /// The example, unless it lies beyond the ε that has this status.
    pub fn counterexample(&self, status: Option<Status>) -> Option<&Example> {
        self.example.as_ref().filter(|_| !matches!(status, Some(Status::Robust | Status::Undecided)))
    }

    pub fn is_misclassified(&self) -> bool {
        self.bracket.broken == Some(Number::ZERO)
    }

    pub fn status(&self, epsilon: &Number) -> Status {
        match self.bracket.is_safe(epsilon) {
            Some(true) => Status::Robust,
            Some(false) if self.is_misclassified() => Status::Misclassified,
            Some(false) => Status::Broken,
            None => Status::Undecided,
        }
    }
}
