//! A network that is read once, and the jobs on it.

use std::path::PathBuf;

use icpsolve::{Error, Norm, Stop, attack, checker};
use pyo3::prelude::*;

use crate::arguments::{Images, Model, Polytopes, Settings, choice, regions};
use crate::call::interruptibly;
use crate::results::{Attack, Confirmation, Robustness, Verification};

/// The numbers of pixels, the relative limit, the selection, the search, its order and the background.
type Method = (Vec<usize>, Option<String>, String, String, String, Option<Images>);

#[pyclass(frozen)]
pub struct Network(pub icpsolve::Network);

#[pymethods]
impl Network {
    #[new]
    fn new(py: Python, model: Model) -> PyResult<Self> {
        let onnx = model.onnx();
        interruptibly(py, Stop::default(), None, move || onnx.read()).map(Self)
    }

    #[getter]
    fn input_shape(&self) -> Vec<usize> {
        self.0.input_shape()
    }

    /// The positions of the outputs that a call gives. A label beside the classes' scores is left out.
    #[getter]
    fn shown_outputs(&self) -> (usize, usize) {
        let (all, scores) = (self.0.output_tensors(), self.0.classifier().output_tensors());
        let Some(at) = all.iter().position(|tensor| scores == std::slice::from_ref(tensor)) else {
            return (0, self.0.output_count());
        };
        let start = all[..at].iter().map(|(_, size)| size).sum();
        (start, start + all[at].1)
    }

    fn attack(
        &self,
        py: Python,
        images: Images,
        method: Method,
        out: Option<PathBuf>,
        settings: Settings,
    ) -> PyResult<Vec<Attack>> {
        let (network, images, mut options) =
            (self.0.clone(), images.convert(py)?, attack::Options::default());
        let (pixels, relative, select, search, order, background) = method;
        (options.pixels, options.relative, options.refine_outputs) = (pixels, relative, false);
        options.select = choice("select", attack::Select::NAMES, &select)?;
        options.search = choice("search", attack::Search::NAMES, &search)?;
        options.order = choice("order", attack::Order::NAMES, &order)?;
        options.background = background.map(|images| images.convert(py)).transpose()?;
        settings.run_with_status(py, move |settings, status| {
            let (batch, mut all) = (images.read(&network)?, Vec::new());
            attack::run(&batch, &options, &settings, |finding| {
                out.iter().try_for_each(|folder| finding.save(folder))?;
                all.push(finding);
                status.count(all.len(), batch.rows().len());
                Ok::<(), Error>(())
            })?;
            all.sort_by_key(|finding| finding.row);
            Ok(all.into_iter().map(|finding| Attack::new(finding, batch.warnings())).collect())
        })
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
        question: (Option<String>, bool, String),
        out: Option<PathBuf>,
        settings: Settings,
    ) -> PyResult<Vec<Robustness>> {
        let (network, images) = (self.0.clone(), images.convert(py)?);
        let (epsilon, radius, norm) = question;
        let norm = choice("norm", Norm::NAMES, &norm)?;
        settings.run_with_status(py, move |mut settings, status| {
            settings.norm = norm;
            let (batch, mut all) = (images.read(&network)?, Vec::new());
            batch.robust(epsilon.as_deref(), radius, &settings, |found| {
                all.push(found);
                status.count(all.len(), batch.rows().len());
                Ok::<(), Error>(())
            })?;
            all.sort_by_key(|found| found.row);
            if let Some(folder) = out {
                let saved = all.iter().try_for_each(|found| batch.save_counterexample(found, &folder));
                // The answers outlive a folder that cannot be written.
                if let Err(error) = saved.and_then(|()| batch.save_summary(&all, &folder)) {
                    log::error!(target: "icpsolve", "{error}");
                    all.iter_mut().for_each(|found| found.warnings.push(error.to_string()));
                }
            }
            Ok(all.into_iter().map(|found| Robustness::new(found, &batch)).collect())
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
        norm: &str,
        settings: Settings,
    ) -> PyResult<Vec<Confirmation>> {
        let (network, images) = (self.0.clone(), images.convert(py)?);
        let norm = choice("norm", Norm::NAMES, norm)?;
        settings.run_with_status(py, move |mut settings, status| {
            settings.norm = norm;
            let (batch, mut all) = (images.read(&network)?, Vec::new());
            checker::images::<Error>(folder, &batch, epsilon.as_deref(), &settings, |found| {
                all.push(Confirmation::new(found, Some(&batch)));
                status.count(all.len(), batch.rows().len());
                Ok(())
            })?;
            Ok(all)
        })
    }
}
