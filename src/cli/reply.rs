//! What all commands answer alike: the JSON object and the statistics.

use std::io;

use icpsolve::{Progress, Statistics, Value, Verdict};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Map, Value as Json, json};

use super::objective::Bounds;
use super::options::Options;
use super::output::{print, remark, stream};
use super::{Failure, clock, progress, signals};

/// What is printed for one query.
#[derive(Clone, Debug)]
pub struct Reply {
    pub verdict: Verdict,
    /// Empty unless there is a witness or a candidate.
    pub model: Vec<(String, Value)>,
    pub progress: Option<Progress>,
    pub statistics: Statistics,
    /// Whether Ctrl-C has cut the query short.
    pub is_interrupted: bool,
    /// Further fields of the JSON object, such as `depth`, `bounds` and `row`.
    pub extra: Map<String, Json>,
}

impl Reply {
    pub fn new(verdict: Verdict, statistics: &Statistics) -> Self {
        Self {
            verdict,
            model: Vec::new(),
            progress: None,
            statistics: statistics.clone(),
            is_interrupted: signals::is_interrupted()
                && matches!(verdict, Verdict::Unknown | Verdict::Candidate),
            extra: Map::new(),
        }
    }

    /// For the one query of a process, whose time for reading counts from the start of the process.
    pub fn only(verdict: Verdict, statistics: &Statistics) -> Self {
        let mut reply = Self::new(verdict, statistics);
        reply.statistics.read_seconds = clock::end_reading();
        reply
    }

    pub fn with(mut self, field: &str, value: impl Into<Json>) -> Self {
        self.extra.insert(field.into(), value.into());
        self
    }

    pub fn with_model(self, model: Vec<(String, Value)>) -> Self {
        Self { model, ..self }
    }

    pub fn with_bounds(mut self, bounds: Bounds) -> Self {
        self.is_interrupted |= signals::is_interrupted() && bounds.are_wide();
        self.extra.extend(bounds.fields());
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
            self.progress.iter().for_each(progress::conclude);
        }
        if options.stats || (self.is_interrupted && !options.json) {
            print_figures(&self.statistics.figures());
        }
        Ok(())
    }
}

/// A model can have millions of values, so they are written as they come.
impl Serialize for Reply {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Model<'a>(&'a [(String, Value)]);
        impl Serialize for Model<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
            }
        }
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("verdict", self.verdict.name())?;
        object.serialize_entry("seconds", &(self.statistics.read_seconds + self.statistics.solve_seconds))?;
        if self.is_interrupted {
            object.serialize_entry("interrupted", &true)?;
        }
        self.extra.iter().try_for_each(|(field, value)| object.serialize_entry(field, value))?;
        if matches!(self.verdict, Verdict::Sat | Verdict::Candidate) || !self.model.is_empty() {
            object.serialize_entry("model", &Model(&self.model))?;
        }
        self.progress.iter().try_for_each(|progress| object.serialize_entry("progress", progress))?;
        object.serialize_entry("stats", &self.statistics)?;
        object.end()
    }
}

/// The JSON line for a query that was cut short before the library could give its counts.
pub fn bare_json(verdict: Verdict, bounds: Bounds) -> String {
    let mut object = json!({"verdict": verdict.name(), "seconds": clock::elapsed()});
    if signals::is_interrupted() {
        object["interrupted"] = true.into();
        object["stats"] = times_so_far().into_iter().collect();
    }
    bounds.fields().for_each(|(name, value)| object[name] = value);
    progress::latest().into_iter().for_each(|latest| object["progress"] = json!(latest));
    format!("{object}\n")
}

/// Prints the words for such a query, and after Ctrl-C its times.
pub fn print_bare(options: &Options, words: &str) -> Result<(), Failure> {
    let latest = progress::latest();
    progress::end();
    print(words)?;
    latest.iter().filter(|_| !options.json).for_each(progress::conclude);
    if signals::is_interrupted() && (options.stats || !options.json) {
        print_figures(&times_so_far());
    }
    Ok(())
}

fn times_so_far() -> [(String, f64); 2] {
    let read_seconds = clock::end_reading();
    [("read_seconds".into(), read_seconds), ("solve_seconds".into(), clock::elapsed() - read_seconds)]
}

fn print_figures(figures: &[(String, f64)]) {
    let width = figures.iter().map(|(name, _)| name.len()).fold(24, usize::max);
    for (name, figure) in figures {
        let decimals = if figure.fract() == 0.0 && !name.ends_with("seconds") { 0 } else { 6 };
        remark(format_args!("{name:<width$}{figure:>12.decimals$}"));
    }
}
