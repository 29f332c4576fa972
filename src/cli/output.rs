//! What all commands print alike: the JSON answer, the statistics, and errors.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Map, Value as Json, json};

use super::Failure;
use super::options::{Options, START};
use crate::formula::Value;
use crate::solver::{Outcome, Statistics};

/// Writes to standard output at once.
pub fn print(text: impl Display) -> Result<(), Failure> {
    stream(|out| out.write_all(text.to_string().as_bytes()))
}

/// Lets `write` fill standard output. When the reader has gone, the program ends quietly.
pub fn stream(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
        result => result.map_err(|error| format!("cannot write to standard output: {error}").into()),
    }
}

/// Writes a line to standard error. A failure to do so has nowhere to go.
pub fn remark(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

pub fn complain(failure: impl Display) {
    remark(format_args!("error: {failure}"));
}

/// Seconds since the process started.
pub fn elapsed() -> f64 {
    START.elapsed().as_secs_f64()
}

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
    /// Further fields of the JSON object, such as `depth`, `bounds` and `row`.
    pub extra: Map<String, Json>,
}

impl Answer {
    pub fn new(outcome: &Outcome, read_seconds: f64, solve_seconds: f64, statistics: &Statistics) -> Self {
        let (verdict, statistics) = (verdict(outcome), statistics.clone());
        Self { verdict, model: Vec::new(), read_seconds, solve_seconds, statistics, extra: Map::new() }
    }

    /// The watchdog's JSON line. It cannot know how the time was spent, so it has no `stats`.
    pub fn interrupted() -> String {
        format!("{}\n", json!({"verdict": verdict(&Outcome::Timeout), "seconds": elapsed()}))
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
        if options.stats {
            for (name, value) in self.stats() {
                let fraction = value.as_f64().filter(|_| value.is_f64());
                let value = fraction.map_or_else(|| value.to_string(), |seconds| format!("{seconds:.6}"));
                remark(format_args!("{name:<24}{value:>12}"));
            }
        }
        Ok(())
    }

    fn stats(&self) -> Map<String, Json> {
        let mut stats = Map::new();
        stats.insert("read_seconds".into(), self.read_seconds.into());
        stats.insert("solve_seconds".into(), self.solve_seconds.into());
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
