//! `icpsolve._native`: carries plain values between the Python package and the library.
//! `icpsolve/_native.pyi` has the types as Python sees them.

mod call;

use std::path::PathBuf;
use std::time::Duration;

use icpsolve::{Halfspace, Input, Onnx, Stop, Value, Verdict, Verification};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use call::{interruptibly, raise};

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    // The library's warnings go to Python's `logging`. Only the first import can install a logger.
    let logger = pyo3_log::Logger::new(module.py(), pyo3_log::Caching::Nothing)?;
    logger.filter(log::LevelFilter::Warn).install().ok();
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Network>()?;
    module.add_function(wrap_pyfunction!(verify, module)?)?;
    module.add_function(wrap_pyfunction!(solve, module)?)
}

#[derive(FromPyObject)]
struct Settings {
    timeout: Option<f64>,
    threads: Option<usize>,
    seed: u64,
}

impl Settings {
    fn run<T: Send + 'static>(
        self,
        py: Python,
        job: impl FnOnce(&icpsolve::Settings) -> Result<T, icpsolve::Error> + Send + 'static,
    ) -> PyResult<T> {
        let mut settings = icpsolve::Settings::default();
        // A time too long to count is no limit.
        settings.timeout =
            self.timeout.map(|time| Duration::try_from_secs_f64(time).unwrap_or(Duration::MAX));
        (settings.threads, settings.seed) = (self.threads, self.seed);
        interruptibly(py, settings.stop.clone(), move || job(&settings))
    }
}

#[derive(FromPyObject)]
enum Model {
    Bytes(PyBackedBytes),
    File(PathBuf),
}

impl Model {
    fn onnx(self) -> Onnx {
        match self {
            Self::Bytes(bytes) => Onnx::bytes(&*bytes),
            Self::File(path) => Onnx::file(path),
        }
    }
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
}

#[derive(FromPyObject)]
struct Images {
    pixels: Pixels,
    labels: Option<Labels>,
    scale: Option<String>,
    range: Option<(String, String)>,
    rows: Option<(usize, usize)>,
}

impl Images {
    fn convert(self, py: Python) -> PyResult<icpsolve::Images> {
        let mut images = match self.pixels {
            Pixels::Array(array) => icpsolve::Images::values(array.to_vec(py)?),
            Pixels::File(path) => icpsolve::Images::file(path),
        };
        images = match self.labels {
            Some(Labels::List(labels)) => images.labels(labels),
            Some(Labels::File(path)) => images.labels_file(path),
            None => images,
        };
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

/// Doubles as `numpy.frombuffer` takes them.
type Doubles = Vec<u8>;
type PlainVerification = (&'static str, Doubles, Doubles);
type PlainValue = (Option<bool>, Option<String>, (f64, f64));

#[derive(IntoPyObject)]
struct Robustness {
    row: usize,
    label: usize,
    status: Option<&'static str>,
    safe_radius: Option<f64>,
    broken_radius: Option<f64>,
    counterexample: Option<Doubles>,
    rival: Option<usize>,
    seconds: f64,
}

#[derive(IntoPyObject)]
struct Answer {
    verdict: &'static str,
    model: Vec<(String, PlainValue)>,
    optimum: Option<(f64, f64)>,
    depth: Option<usize>,
    safe: bool,
}

#[pyclass(frozen)]
struct Network(icpsolve::Network);

#[pymethods]
impl Network {
    #[new]
    fn new(py: Python, model: Model) -> PyResult<Self> {
        let onnx = model.onnx();
        interruptibly(py, Stop::default(), move || onnx.read()).map(Self)
    }

    #[getter]
    fn input_shape(&self) -> Vec<usize> {
        self.0.input_shape()
    }

    fn verify(
        this: Py<Self>,
        py: Python,
        ends: Vec<(f64, f64)>,
        regions: Vec<Vec<(Vec<f64>, f64)>>,
        settings: Settings,
    ) -> PyResult<PlainVerification> {
        let side = |(weights, bound)| Halfspace { weights, bound };
        let regions: Vec<Vec<_>> =
            regions.into_iter().map(|sides| sides.into_iter().map(side).collect()).collect();
        settings.run(py, move |settings| {
            icpsolve::verify_box(&this.get().0, &ends, &regions, settings).map(plain)
        })
    }

    fn robust(
        this: Py<Self>,
        py: Python,
        images: Images,
        epsilon: Option<String>,
        radius: bool,
        settings: Settings,
    ) -> PyResult<Vec<Robustness>> {
        let images = images.convert(py)?;
        let plain = |found: icpsolve::Robustness| Robustness {
            row: found.row,
            label: found.label,
            status: found.status.map(icpsolve::Status::name),
            safe_radius: found.safe_radius,
            broken_radius: found.broken_radius,
            counterexample: found.counterexample.as_ref().map(|(pixels, _)| doubles(pixels)),
            rival: found.counterexample.map(|(_, rival)| rival),
            seconds: found.seconds,
        };
        settings.run(py, move |settings| {
            let results = icpsolve::robust(&this.get().0, &images, epsilon.as_deref(), radius, settings)?;
            Ok(results.into_iter().map(plain).collect())
        })
    }
}

#[pyfunction]
fn verify(
    py: Python,
    path: PathBuf,
    models: Vec<(Option<String>, Model)>,
    settings: Settings,
) -> PyResult<PlainVerification> {
    let onnx = |(name, model): (Option<String>, Model)| match name {
        Some(name) => model.onnx().named(&name),
        None => model.onnx(),
    };
    let networks: Vec<Onnx> = models.into_iter().map(onnx).collect();
    settings.run(py, move |settings| icpsolve::verify(path, &networks, settings).map(plain))
}

/// Solves the file, or without one the text.
#[pyfunction]
fn solve(
    py: Python,
    path: Option<PathBuf>,
    text: String,
    max_depth: Option<usize>,
    settings: Settings,
) -> PyResult<Answer> {
    settings.run(py, move |settings| {
        let input = path.as_deref().map_or(Input::Text(&text), Input::File);
        let icpsolve::Answer { verdict, model, optimum, depth, safe, .. } =
            icpsolve::solve(input, max_depth, settings)?;
        let plain = |(name, value): (String, Value)| (name, (value.as_bool(), value.exact(), value.bounds()));
        Ok(Answer {
            verdict: name(verdict),
            model: model.into_iter().map(plain).collect(),
            optimum,
            depth,
            safe,
        })
    })
}

fn plain(found: Verification) -> PlainVerification {
    (name(found.verdict), doubles(&found.inputs), doubles(&found.outputs))
}

fn doubles(values: &[f64]) -> Doubles {
    values.iter().flat_map(|value| value.to_ne_bytes()).collect()
}

fn name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Sat => "sat",
        Verdict::Unsat => "unsat",
        Verdict::Timeout => "timeout",
        _ => "unknown",
    }
}
