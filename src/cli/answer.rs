//! What all commands answer alike: the JSON object and the statistics.

use std::io;

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Map, Value as Json, json};

use super::options::Options;
use super::output::{print, remark, stream};
use super::watchdog::Watchdog;
use super::{Failure, signals};
use crate::formula::Value;
use crate::solver::{Outcome, Statistics};
use crate::syntax::vnnlib;
use icpsolve::Verdict;

/// The name of a verdict in JSON.
pub fn verdict(outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::Sat(_) => "sat",
        Outcome::Unsat => "unsat",
        Outcome::Candidate(_) => "candidate",
        Outcome::Unknown => "unknown",
        Outcome::Timeout => "timeout",
    }
}

/// The answer to one query.
#[derive(Clone, Debug)]
pub struct Answer {
    pub verdict: &'static str,
    /// Empty unless there is a witness or a candidate.
    pub model: Vec<(String, Value)>,
    pub read_seconds: f64,
    pub solve_seconds: f64,
    pub statistics: Statistics,
    /// Whether Ctrl-C has cut the query short.
    pub is_interrupted: bool,
    /// Further fields of the JSON object, such as `depth`, `bounds` and `row`.
    pub extra: Map<String, Json>,
}

impl Answer {
    pub fn new(outcome: &Outcome, read_seconds: f64, solve_seconds: f64, statistics: &Statistics) -> Self {
        Self {
            verdict: verdict(outcome),
            model: Vec::new(),
            read_seconds,
            solve_seconds,
            statistics: statistics.clone(),
            is_interrupted: signals::is_interrupted()
                && matches!(outcome, Outcome::Unknown | Outcome::Candidate(_)),
            extra: Map::new(),
        }
    }

    pub fn with(mut self, field: &str, value: impl Into<Json>) -> Self {
        self.extra.insert(field.into(), value.into());
        self
    }

    /// Prints the JSON line or else `text`, and the statistics if they are asked for.
    pub fn print(&self, options: &Options, text: impl FnOnce() -> String) -> Result<(), Failure> {
        if options.json {
            stream(|out| {
                serde_json::to_writer(&mut *out, self).map_err(io::Error::from).and_then(|()| writeln!(out))
            })?;
        } else {
            print(text())?;
        }
        if options.stats || (self.is_interrupted && !options.json) {
            print_statistics(self.stats());
        }
        Ok(())
    }

    fn stats(&self) -> Map<String, Json> {
        let mut stats = times(self.read_seconds, self.solve_seconds);
        if let Json::Object(counts) = json!(self.statistics) {
            stats.extend(counts);
        }
        stats
    }
}

/// A model can have millions of values, so they are written as they come.
impl Serialize for Answer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Model<'a>(&'a [(String, Value)]);
        impl Serialize for Model<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_map(self.0.iter().map(|(name, value)| (name, json_value(value))))
            }
        }
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("verdict", self.verdict)?;
        object.serialize_entry("seconds", &(self.read_seconds + self.solve_seconds))?;
        if self.is_interrupted {
            object.serialize_entry("interrupted", &true)?;
        }
        self.extra.iter().try_for_each(|(field, value)| object.serialize_entry(field, value))?;
        if matches!(self.verdict, "sat" | "candidate") {
            object.serialize_entry("model", &Model(&self.model))?;
        }
        object.serialize_entry("stats", &self.stats())?;
        object.end()
    }
}

/// A Boolean, the double nearest to an exact number, or `[low, high]`. JSON has no infinity, so
/// a missing end is `null`, as is a Boolean that could be either.
pub fn json_value(value: &Value) -> Json {
    match value {
        Value::Truth(value) => json!(value),
        Value::Undecided => Json::Null,
        Value::Exact(number) => {
            let whole = number.as_f64().filter(|value| value.fract() == 0.0 && value.abs() < 1e15);
            whole.map_or_else(|| json!(number.nearest()), |value| json!(value as i64))
        }
        Value::Within(range) => json!([range.lo, range.hi]),
    }
}

pub use super::reply::print_bare;

pub fn outcome() -> Outcome {
    if signals::is_interrupted() { Outcome::Unknown } else { Outcome::Timeout }
}

pub fn or_json(as_json: bool, text: impl FnOnce(&Outcome) -> String) -> impl FnOnce(&Outcome) -> String {
    move |outcome| match as_json {
        true => super::reply::bare_json(Verdict::of(outcome), Default::default()),
        false => text(outcome),
    }
}

impl Watchdog {
    pub fn start(options: &Options, text: impl FnOnce(&Outcome) -> String + Send + 'static) -> Self {
        Self::over_query(options, |_, _| text(&outcome()))
    }

    pub fn until(
        deadline: Option<std::time::Instant>,
        options: &Options,
        last_words: impl FnOnce(&Outcome) -> String + Send + 'static,
    ) -> Self {
        Self::over_query_until(deadline, options, |_, _| last_words(&outcome()))
    }
}

impl Options {
    pub fn solver(&self) -> crate::solver::Options {
        self.settings().options().expect("clap has checked the options")
    }
}

pub fn last_words(outcome: &Outcome) -> String {
    vnnlib_text(outcome, &[], &[])
}

pub fn vnnlib_text(outcome: &Outcome, model: &[(String, Value)], tensors: &[vnnlib::Tensor]) -> String {
    let model: Vec<_> =
        model.iter().map(|(name, value)| (name.clone(), icpsolve::Value(value.clone()))).collect();
    let tensors: Vec<_> = tensors.iter().map(icpsolve::Tensor::of).collect();
    super::verify::text(Verdict::of(outcome), &model, &tensors)
}

fn times(read_seconds: f64, solve_seconds: f64) -> Map<String, Json> {
    Map::from_iter([
        ("read_seconds".into(), read_seconds.into()),
        ("solve_seconds".into(), solve_seconds.into()),
    ])
}

fn print_statistics(stats: Map<String, Json>) {
    for (name, value) in stats {
        let fraction = value.as_f64().filter(|_| value.is_f64());
        let value = fraction.map_or_else(|| value.to_string(), |seconds| format!("{seconds:.6}"));
        remark(format_args!("{name:<24}{value:>12}"));
    }
}
