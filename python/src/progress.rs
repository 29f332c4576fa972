//! How far a job has come. Its threads note that here, and the waiting thread shows it in Python.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use icpsolve::Event;
use pyo3::prelude::*;

/// The share of the work that is done if that is known, and words about it.
type Line = (Option<f64>, String);

#[derive(Clone, Default)]
pub struct Status(Arc<Mutex<Line>>);

impl Status {
    pub fn observe(&self, event: Event) {
        match event {
            Event::Warning(warning) => log::warn!(target: "icpsolve", "{warning}"),
            Event::Depth(depth) => *self.line() = (None, format!("depth {depth}")),
            Event::Optimum(_, low, high) => *self.line() = (None, format!("optimum in [{low}, {high}]")),
            Event::Progress(progress) => *self.line() = (Some(progress.proved), progress.to_string()),
            _ => {}
        }
    }

    pub fn count(&self, done: usize, total: usize) {
        *self.line() = (Some(done as f64 / total.max(1) as f64), format!("{done} of {total}"));
    }

    fn line(&self) -> MutexGuard<'_, Line> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The package's `Bar`, and what it shows.
pub struct Bar<'a> {
    pub bar: &'a Py<PyAny>,
    pub status: &'a Status,
}

impl Bar<'_> {
    pub fn show(&self, py: Python) -> PyResult<()> {
        let line = self.status.line().clone();
        self.bar.call_method1(py, "show", line).map(drop)
    }

    pub fn clear(&self, py: Python) -> PyResult<()> {
        self.bar.call_method0(py, "clear").map(drop)
    }
}
