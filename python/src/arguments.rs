//! Python's arguments, and the library's values for them.

use std::path::PathBuf;
use std::time::Duration;

use icpsolve::{Arithmetic, Encoding, Engine, Halfspace, Observer, Onnx, Sums};
use pyo3::buffer::PyBuffer;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::call::{interruptibly, raise};
use crate::progress::{Bar, Status};

#[derive(FromPyObject)]
pub struct Settings {
    timeout: Option<f64>,
    threads: Option<usize>,
    seed: u64,
    engine: String,
    encoding: Option<String>,
    sums: Option<String>,
    proof: Option<PathBuf>,
    remainder: Option<PathBuf>,
    arithmetic: Option<String>,
    library_error: Option<f64>,
    bar: Option<Py<PyAny>>,
}

impl Settings {
    /// The library's settings. Their observer writes to `status`.
    pub fn convert(&self, status: &Status) -> PyResult<icpsolve::Settings> {
        let mut settings = icpsolve::Settings::default();
        settings.timeout = self.timeout();
        (settings.threads, settings.seed, settings.proof) = (self.threads, self.seed, self.proof.clone());
        settings.remainder = self.remainder.clone();
        settings.engine = choice("engine", Engine::NAMES, &self.engine)?;
        settings.encoding =
            self.encoding.as_ref().map(|name| choice("encoding", Encoding::NAMES, name)).transpose()?;
        settings.sums = self.sums.as_ref().map(|name| choice("sums", Sums::NAMES, name)).transpose()?;
        settings.arithmetic =
            self.arithmetic.as_ref().map(|name| choice("arithmetic", Arithmetic::NAMES, name)).transpose()?;
        settings.library_error = self.library_error.unwrap_or(settings.library_error);
        let status = status.clone();
        settings.observer = Observer::new(move |event| status.observe(event));
        Ok(settings)
    }

    /// A time too long to count is no limit.
    pub fn timeout(&self) -> Option<Duration> {
        self.timeout.map(|time| Duration::try_from_secs_f64(time).unwrap_or(Duration::MAX))
    }

    pub fn bar<'a>(&'a self, status: &'a Status) -> Option<Bar<'a>> {
        self.bar.as_ref().map(|bar| Bar { bar, status })
    }

    pub fn run<T: Send + 'static>(
        self,
        py: Python,
        job: impl FnOnce(&icpsolve::Settings) -> Result<T, icpsolve::Error> + Send + 'static,
    ) -> PyResult<T> {
        self.run_with_status(py, |settings, _| job(&settings))
    }

    /// For a job that changes the settings, or knows more about its progress than their observer.
    pub fn run_with_status<T: Send + 'static>(
        self,
        py: Python,
        job: impl FnOnce(icpsolve::Settings, Status) -> Result<T, icpsolve::Error> + Send + 'static,
    ) -> PyResult<T> {
        let status = Status::default();
        let (settings, own) = (self.convert(&status)?, status.clone());
        interruptibly(py, settings.stop.clone(), self.bar(&status), move || job(settings, own))
    }
}

pub fn choice<T: Copy>(argument: &str, choices: &[(&str, T)], given: &str) -> PyResult<T> {
    choices.iter().find(|(name, _)| *name == given).map(|&(_, value)| value).ok_or_else(|| {
        let names: Vec<&str> = choices.iter().map(|&(name, _)| name).collect();
        PyValueError::new_err(format!("{argument}: expected one of {names:?}, not {given:?}"))
    })
}

#[derive(FromPyObject)]
pub enum Model {
    Bytes(PyBackedBytes),
    File(PathBuf),
}

impl Model {
    pub fn onnx(self) -> Onnx {
        match self {
            Self::Bytes(bytes) => Onnx::bytes(&*bytes),
            Self::File(path) => Onnx::file(path),
        }
    }
}

/// Models, each with its name in a VNN-LIB 2.0 query if it has one.
pub type Models = Vec<(Option<String>, Model)>;

pub fn networks(models: Models) -> Vec<Onnx> {
    let onnx = |(name, model): (Option<String>, Model)| match name {
        Some(name) => model.onnx().named(&name),
        None => model.onnx(),
    };
    models.into_iter().map(onnx).collect()
}

/// For each polytope, the weights and the bound of each of its sides.
pub type Polytopes = Vec<Vec<(Vec<f64>, f64)>>;

pub fn regions(polytopes: Polytopes) -> Vec<Vec<Halfspace>> {
    let side = |(weights, bound)| Halfspace { weights, bound };
    polytopes.into_iter().map(|sides| sides.into_iter().map(side).collect()).collect()
}

#[derive(FromPyObject)]
enum Pixels {
    Array(PyBuffer<f64>),
    File(PathBuf),
}

#[derive(FromPyObject)]
enum Labels {
    List(Vec<usize>),
    File(PathBuf),
    Texts(Vec<String>),
}

#[derive(FromPyObject)]
pub struct Images {
    pixels: Pixels,
    labels: Option<Labels>,
    label_column: Option<String>,
    scale: Option<String>,
    range: Option<(String, String)>,
    rows: Option<(usize, usize)>,
    columns: Vec<String>,
    classes: Vec<String>,
    tolerance: Option<String>,
}

impl Images {
    pub fn convert(self, py: Python) -> PyResult<icpsolve::Images> {
        let mut images = match self.pixels {
            Pixels::Array(array) => icpsolve::Images::values(array.to_vec(py)?),
            Pixels::File(path) => icpsolve::Images::file(path),
        };
        images = match self.labels {
            Some(Labels::List(labels)) => images.labels(labels),
            Some(Labels::File(path)) => images.labels_file(path),
            Some(Labels::Texts(labels)) => images.text_labels(labels),
            None => images,
        };
        images = images.column_names(self.columns).class_names(self.classes);
        if let Some(distance) = self.tolerance {
            images = images.tolerance(&distance).map_err(raise)?;
        }
        if let Some(column) = self.label_column {
            images = images.label_column(&column);
        }
        if let Some(divisor) = self.scale {
            images = images.scale(&divisor).map_err(raise)?;
        }
        if let Some((low, high)) = self.range {
            images = images.range(&low, &high).map_err(raise)?;
        }
        if let Some((first, last)) = self.rows {
            images = images.rows(first..=last);
        }
        Ok(images)
    }
}
