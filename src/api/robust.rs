//! A classifier's robustness, image by image.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::{Error, ErrorKind, Network, Settings};
pub use crate::analysis::robust::Status;
use crate::analysis::robust::{Classifier, Examiner, Finding, Question};
use crate::analysis::{batch, model};
use crate::network::images::{self, Reading};
use crate::numbers::Number;
use crate::pool::distribute;

/// Images, and how to read them. Unless told otherwise, whole numbers from 0 to 255 are divided by 255.
///
/// A number in a text is a decimal or a fraction, such as `0.01` or `2/255`, and is taken exactly.
#[derive(Clone, Debug, Default)]
pub struct Images {
    /// With `values`, only a name.
    path: PathBuf,
    values: Option<Vec<f64>>,
    labels: Option<Vec<usize>>,
    reading: Reading,
    rows: Option<RangeInclusive<usize>>,
}

impl Images {
    /// A CSV, IDX or PNG file.
    pub fn file(path: impl AsRef<Path>) -> Self {
        Self { path: path.as_ref().into(), ..Self::default() }
    }

    /// One image after another, each in the order of the network's inputs.
    pub fn values(values: Vec<f64>) -> Self {
        Self { values: Some(values), ..Self::file("images") }
    }

    /// A class for each image. Without any labels, the network's own answers are defended.
    pub fn labels(self, labels: Vec<usize>) -> Self {
        Self { labels: Some(labels), ..self }
    }

    /// An IDX or text file with a class for each image.
    pub fn labels_file(mut self, path: impl AsRef<Path>) -> Self {
        self.reading.labels = Some(path.as_ref().into());
        self
    }

    /// Divides the pixels by this.
    pub fn scale(mut self, divisor: &str) -> Result<Self, Error> {
        self.reading.scale = Some(batch::scale(divisor).map_err(out_of_range("scale"))?);
        Ok(self)
    }

    /// Clips each ε-box to this range of scaled pixels.
    pub fn range(mut self, low: &str, high: &str) -> Result<Self, Error> {
        self.reading.range = Some(batch::range(&format!("{low},{high}")).map_err(out_of_range("range"))?);
        Ok(self)
    }

    /// Only these images, counted from 0.
    pub fn rows(self, rows: RangeInclusive<usize>) -> Self {
        Self { rows: Some(rows), ..self }
    }

    /// The images and the chosen rows, of which there is at least one.
    fn read(&self, network: &Network) -> Result<(images::Images, Vec<usize>), Error> {
        let Self { path, values, labels, reading, rows } = self;
        let shape = batch::image_shape(&network.0).map_err(ErrorKind::Network.because())?;
        let images = match values {
            Some(values) => images::Images::from_values(path, values, reading, shape),
            None => images::Images::read(path, reading, shape),
        };
        let mut images = images.map_err(ErrorKind::Images.because())?;
        if let Some(labels) = labels {
            images.relabel(path, labels.clone()).map_err(ErrorKind::Images.because())?;
        }
        if rows.as_ref().is_some_and(RangeInclusive::is_empty) {
            return Err(out_of_range("rows")("expected at least one"));
        }
        let misfit = |misfit| ErrorKind::Images.with(format_args!("{}: {misfit}", path.display()));
        let rows = batch::choose_rows(&images, rows.clone()).map_err(misfit)?;
        batch::check_labels(&images, &rows, &network.0).map_err(misfit)?;
        Ok((images, rows))
    }
}

/// What was found out about one image. Its numbers are the nearest doubles.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Robustness {
    pub row: usize,
    pub label: usize,
    /// At the given ε, if there was one.
    pub status: Option<Status>,
    /// The largest radius that was proved safe.
    pub safe_radius: Option<f64>,
    /// The smallest radius within which a counterexample was found.
    pub broken_radius: Option<f64>,
    /// Scaled pixels, and the class that scores at least as high there as the label.
    pub counterexample: Option<(Vec<f64>, usize)>,
    pub seconds: f64,
}

/// Decides for each image whether the label holds when every scaled pixel may move by `epsilon`, as
/// `icpsolve robust` does. With `radius`, it also brackets the largest safe ε, for 10 s an image unless
/// the settings have a timeout. After a stop, the images that were not finished are missing.
pub fn robust(
    network: &Network,
    images: &Images,
    epsilon: Option<&str>,
    radius: bool,
    settings: &Settings,
) -> Result<Vec<Robustness>, Error> {
    let epsilon = epsilon.map(batch::epsilon).transpose().map_err(out_of_range("epsilon"))?;
    if epsilon.is_none() && !radius {
        return Err(ErrorKind::Setting.with("give an epsilon, or ask for the radius"));
    }
    let question = &Question::new(epsilon, radius, settings.timeout);
    settings.run(|options, _| {
        let (images, rows) = &images.read(network)?;
        let classifier = Classifier::new(&network.0, images.range.clone());
        let (workers, options) = batch::share_threads(options, rows);
        let worker = || {
            let mut examiner = Examiner::new(&classifier, &options);
            move |job: usize| examiner.examine(&images.pixels(rows[job]), images.label(rows[job]), question)
        };
        let mut results = Vec::new();
        let _: Result<(), ()> = distribute(rows.len(), workers, worker, |job, finding| {
            if settings.stop.is_requested() {
                return Err(());
            }
            results.push(Robustness::new(rows[job], &finding, question));
            Ok(())
        });
        results.sort_by_key(|result| result.row);
        Ok(results)
    })
}

impl Robustness {
    fn new(row: usize, finding: &Finding, question: &Question) -> Self {
        let status = question.status(finding);
        let example = finding.counterexample(status);
        Self {
            row,
            label: finding.label,
            status,
            safe_radius: finding.bracket.proved.as_ref().map(Number::nearest),
            broken_radius: finding.bracket.broken.as_ref().map(Number::nearest),
            counterexample: example.map(|example| (model::doubles(&example.inputs), example.class)),
            seconds: finding.seconds,
        }
    }
}

fn out_of_range(name: &str) -> impl Fn(&str) -> Error {
    move |expected| ErrorKind::Setting.with(format_args!("{name}: {expected}"))
}
