//! `icpsolve._native`: carries plain values between the Python package and the library.
//! `icpsolve/_native.pyi` has the types as Python sees them.

mod arguments;
mod call;
mod results;

use std::path::PathBuf;

use icpsolve::{Error, Input, Stop, checker};
use pyo3::prelude::*;

use arguments::{Images, Model, Models, Polytopes, Settings, networks, regions};
use call::interruptibly;
use results::{Answer, Confirmation, Robustness, Verification};

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    // The library's warnings go to Python's `logging`. Only the first import can install a logger.
    let logger = pyo3_log::Logger::new(module.py(), pyo3_log::Caching::Nothing)?;
    logger.filter(log::LevelFilter::Warn).install().ok();
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Network>()?;
    module.add_function(wrap_pyfunction!(verify, module)?)?;
    module.add_function(wrap_pyfunction!(solve, module)?)?;
    module.add_function(wrap_pyfunction!(check_property, module)?)?;
    module.add_function(wrap_pyfunction!(check_formula, module)?)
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
        &self,
        py: Python,
        ends: Vec<(f64, f64)>,
        polytopes: Polytopes,
        settings: Settings,
    ) -> PyResult<Verification> {
        let (network, regions) = (self.0.clone(), regions(polytopes));
        settings
            .run(py, move |settings| Ok(icpsolve::verify_box(&network, &ends, &regions, settings)?.into()))
    }

    fn robust(
        &self,
        py: Python,
        images: Images,
        epsilon: Option<String>,
        radius: bool,
        settings: Settings,
    ) -> PyResult<Vec<Robustness>> {
        let (network, images) = (self.0.clone(), images.convert(py)?);
        settings.run(py, move |settings| {
            let results = icpsolve::robust(&network, &images, epsilon.as_deref(), radius, settings)?;
            Ok(results.into_iter().map(Robustness::from).collect())
        })
    }

    fn check_box(
        &self,
        py: Python,
        proof: PathBuf,
        ends: Vec<(f64, f64)>,
        polytopes: Polytopes,
        settings: Settings,
    ) -> PyResult<Confirmation> {
        let (network, regions) = (self.0.clone(), regions(polytopes));
        settings.run(py, move |settings| {
            Ok(Confirmation::new(checker::box_property(proof, &network, &ends, &regions, settings)?, None))
        })
    }

    fn check_images(
        &self,
        py: Python,
        folder: PathBuf,
        images: Images,
        epsilon: Option<String>,
        settings: Settings,
    ) -> PyResult<Vec<Confirmation>> {
        let (network, images) = (self.0.clone(), images.convert(py)?);
        settings.run(py, move |settings| {
            let (batch, mut all) = (images.read(&network)?, Vec::new());
            checker::images::<Error>(folder, &batch, epsilon.as_deref(), settings, |found| {
                all.push(Confirmation::new(found, Some(&batch)));
                Ok(())
            })?;
            Ok(all)
        })
    }
}

#[pyfunction]
fn verify(py: Python, path: PathBuf, models: Models, settings: Settings) -> PyResult<Verification> {
    let networks = networks(models);
    settings.run(py, move |settings| Ok(icpsolve::verify(path, &networks, settings)?.into()))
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
        Ok(icpsolve::solve(input, max_depth, settings)?.into())
    })
}

#[pyfunction]
fn check_property(
    py: Python,
    proof: PathBuf,
    path: PathBuf,
    models: Models,
    settings: Settings,
) -> PyResult<Confirmation> {
    let networks = networks(models);
    settings.run(py, move |settings| {
        Ok(Confirmation::new(checker::property(proof, path, &networks, settings)?, None))
    })
}

/// Checks the certificate against the file, or without one against the text.
#[pyfunction]
fn check_formula(
    py: Python,
    proof: PathBuf,
    path: Option<PathBuf>,
    text: String,
    max_depth: Option<usize>,
    settings: Settings,
) -> PyResult<Vec<Confirmation>> {
    settings.run(py, move |settings| {
        let (input, mut all) = (path.as_deref().map_or(Input::Text(&text), Input::File), Vec::new());
        checker::formula::<Error>(proof, input, max_depth, settings, |found| {
            all.push(Confirmation::new(found, None));
            Ok(())
        })?;
        Ok(all)
    })
}
