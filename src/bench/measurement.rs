//! What a campaign learns about one query.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Sat,
    Unsat,
    Candidate,
    Unknown,
    Timeout,
    Memout,
    Error,
}

impl Verdict {
    pub const ALL: [Self; 7] =
        [Self::Sat, Self::Unsat, Self::Candidate, Self::Unknown, Self::Timeout, Self::Memout, Self::Error];

    pub fn is_decided(self) -> bool {
        matches!(self, Self::Sat | Self::Unsat)
    }

    pub fn contradicts(self, other: Self) -> bool {
        self.is_decided() && other.is_decided() && self != other
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Check {
    Confirmed,
    /// There is no certificate, or its check ran out of time or memory.
    Unchecked,
    Refused,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measurement {
    pub verdict: Verdict,
    /// The time of the whole process. Its three parts below are missing if the solver gave no statistics.
    pub seconds: f64,
    pub read_seconds: Option<f64>,
    pub lower_seconds: Option<f64>,
    /// The search alone, without the lowering.
    pub solve_seconds: Option<f64>,
    pub peak_megabytes: f64,
    pub decisions: Option<u64>,
    pub conflicts: Option<u64>,
    /// These three are for a decided query in a campaign that checks its answers.
    pub check: Option<Check>,
    pub check_seconds: Option<f64>,
    pub proof_megabytes: Option<f64>,
    pub remark: String,
    /// The checksum of the executable. A stored result may lack it, and then its campaign gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build: Option<u32>,
    /// True if the answer is `unsat` only because no input meets the constraints on the inputs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vacuous: Option<bool>,
    /// Whether somebody else stopped the process, so that the error says nothing about the query.
    #[serde(skip)]
    pub is_cut_off: bool,
}

impl Measurement {
    pub fn is_vacuous(&self) -> bool {
        self.vacuous == Some(true)
    }
}

/// A time to about three digits, with its unit.
pub fn duration(seconds: f64) -> String {
    let (value, unit) = if seconds < 0.9995 { (seconds * 1e3, "ms") } else { (seconds, "s") };
    let places = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.places$} {unit}")
}
