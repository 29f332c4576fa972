//! A dossier that Python fills, one certificate after another.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use icpsolve::{Error, Norm};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arguments::{Images, Models, Settings, choice, networks};
use crate::call::raise;
use crate::network::Network;

/// It is empty once it is saved.
#[pyclass(frozen)]
pub struct Dossier(Arc<Mutex<Option<icpsolve::Dossier>>>);

#[pymethods]
impl Dossier {
    #[new]
    fn new(folder: PathBuf) -> PyResult<Self> {
        Ok(Self(Arc::new(Mutex::new(Some(icpsolve::Dossier::create(folder).map_err(raise)?)))))
    }

    fn next_inputs(&self, py: Python, settings: Settings) -> PyResult<PathBuf> {
        self.with(py, settings, |dossier, _| dossier.next_inputs())
    }

    fn add_property(
        &self,
        py: Python,
        proof: PathBuf,
        path: PathBuf,
        models: Models,
        settings: Settings,
    ) -> PyResult<()> {
        let networks = networks(models);
        self.with(py, settings, move |dossier, settings| {
            dossier.add_property(proof, path, &networks, &settings)
        })
    }

    fn add_formula(
        &self,
        py: Python,
        proof: PathBuf,
        path: PathBuf,
        max_depth: Option<usize>,
        settings: Settings,
    ) -> PyResult<()> {
        self.with(py, settings, move |dossier, settings| {
            dossier.add_formula(proof, path, max_depth, &settings)
        })
    }

    fn add_images(
        &self,
        py: Python,
        folder: PathBuf,
        network: &Network,
        images: Images,
        ball: (Option<String>, String),
        settings: Settings,
    ) -> PyResult<()> {
        let (epsilon, norm) = ball;
        let (network, images, norm) =
            (network.0.clone(), images.convert(py)?, choice("norm", Norm::NAMES, &norm)?);
        self.with(py, settings, move |dossier, mut settings| {
            settings.norm = norm;
            dossier.add_images(folder, &images.read(&network)?, epsilon.as_deref(), &settings)
        })
    }

    /// Gives the page's path, and a sentence for each certificate that was refused.
    fn save(&self, py: Python, program: PathBuf) -> PyResult<(PathBuf, Vec<String>)> {
        py.detach(|| {
            let dossier = self.0.lock().unwrap_or_else(PoisonError::into_inner).take().ok_or_else(saved)?;
            let faults = dossier.faults();
            Ok((dossier.save(program).map_err(raise)?, faults))
        })
    }
}

impl Dossier {
    fn with<T: Send + 'static>(
        &self,
        py: Python,
        settings: Settings,
        job: impl FnOnce(&mut icpsolve::Dossier, icpsolve::Settings) -> Result<T, Error> + Send + 'static,
    ) -> PyResult<T> {
        let shared = self.0.clone();
        let done = settings.run_with_status(py, move |settings, _| {
            let mut dossier = shared.lock().unwrap_or_else(PoisonError::into_inner);
            dossier.as_mut().map(|dossier| job(dossier, settings)).transpose()
        });
        done?.ok_or_else(saved)
    }
}

fn saved() -> PyErr {
    PyValueError::new_err("the dossier has been saved already")
}
