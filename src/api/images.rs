//! The inputs of a classifier: images, or the rows of a table.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::job::Job;
use super::{Error, ErrorKind, Event, Network, Value};
use crate::analysis::batch;
pub use crate::network::images::Column;
use crate::network::images::{self, Reading};
use crate::pool::distribute;
use crate::solver::Options;

/// Images or the rows of a table, and how to read them.
///
/// Whole numbers from 0 to 255 are divided by 255 where they are clearly pixels, and otherwise need a
/// [`scale`](Self::scale). A number in a text is a decimal or a fraction, such as `0.01` or `2/255`, and
/// is taken exactly.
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

    /// The column of a CSV file that holds the class: its name in the header, its position counted
    /// from 0, or `last`.
    pub fn label_column(mut self, column: &str) -> Self {
        self.reading.label_column = Some(column.into());
        self
    }

    /// Divides the pixels by this.
    pub fn scale(mut self, divisor: &str) -> Result<Self, Error> {
        self.reading.scale = Some(batch::scale(divisor).map_err(ErrorKind::Setting.about("scale"))?);
        Ok(self)
    }

    /// Clips each ε-box to this range of scaled pixels.
    pub fn range(mut self, low: &str, high: &str) -> Result<Self, Error> {
        let range = batch::range(&format!("{low},{high}"));
        self.reading.range = Some(range.map_err(ErrorKind::Setting.about("range"))?);
        Ok(self)
    }

    /// Only these images, counted from 0.
    pub fn rows(self, rows: RangeInclusive<usize>) -> Self {
        Self { rows: Some(rows), ..self }
    }

    /// Reads the images as inputs of this classifier.
    pub fn read(&self, network: &Network) -> Result<Batch, Error> {
        let Self { path, values, labels, reading, rows } = self;
        let network = &network.classifier();
        let shape = batch::input_shape(&network.inner).map_err(|cause| network.misfit(cause))?;
        let (classes, class_names) = (Some(network.inner.class_count()), network.inner.class_names().into());
        let reading = Reading { classes, class_names, ..reading.clone() };
        let images = match values {
            Some(values) => images::Images::from_values(path, values, &reading, shape),
            None => images::Images::read(path, &reading, shape),
        };
        let mut images = images.map_err(ErrorKind::Images.because())?;
        if let Some(labels) = labels {
            images.relabel(path, labels, &reading).map_err(ErrorKind::Images.because())?;
        }
        if rows.as_ref().is_some_and(RangeInclusive::is_empty) {
            return Err(ErrorKind::Setting.with("rows: expected at least one"));
        }
        let rows = batch::choose_rows(&images, rows.clone());
        let rows = rows.map_err(ErrorKind::Images.about(path.display()))?;
        let warnings = [network.warnings(), &images.warnings].concat();
        Ok(Batch { network: network.clone(), images: images.into(), path: path.clone(), rows, warnings })
    }
}

/// [`Images`] as they were read for a classifier. A clone is cheap.
///
/// It displays as lines that say how they were read: the scale, the range and the labels.
#[derive(Clone)]
pub struct Batch {
    pub(super) network: Network,
    pub(super) images: Arc<images::Images>,
    /// What messages call the images.
    pub(super) path: PathBuf,
    rows: Vec<usize>,
    warnings: Vec<String>,
}

impl Batch {
    /// The chosen rows in rising order. There is at least one.
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    /// The class that came with a row.
    pub fn label(&self, row: usize) -> Option<usize> {
        self.images.label(row)
    }

    /// The label of each class, if the model has a label output. A class is its position in this list.
    pub fn class_names(&self) -> &[String] {
        self.network.inner.class_names()
    }

    /// The column of a CSV file that was taken for the labels, and so is no input.
    pub fn label_column(&self) -> Option<&Column> {
        self.images.label_column.as_ref()
    }

    /// What the numbers were divided by.
    pub fn scale(&self) -> Value {
        Value::of(self.images.scale.clone())
    }

    /// The range to which the scaled numbers are held, if there is one.
    pub fn range(&self) -> Option<(Value, Value)> {
        self.images.range.clone().map(|(low, high)| (Value::of(low), Value::of(high)))
    }

    /// What a user should know about the network and the images. Each job repeats these.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// For jobs that defend labels: each label is a class.
    pub(super) fn check_classes(&self) -> Result<(), Error> {
        let checked = batch::check_labels(&self.images, &self.rows, &self.network.inner);
        checked.map_err(ErrorKind::Images.about(self.path.display()))
    }

    /// Repeats the warnings, and has workers examine the rows. `worker` makes one from its share of the
    /// solver's options, and `each` gets the results as they come. After a stop, only the first row starts.
    pub(super) fn distribute<T: Send, E, W: FnMut(usize) -> T>(
        &self,
        job: &Job,
        worker: impl Fn(Options) -> W + Sync,
        mut each: impl FnMut(T) -> Result<(), E>,
    ) -> Result<(), E> {
        self.warnings.iter().for_each(|warning| job.warn(warning));
        job.end_reading();
        let (workers, options) = batch::share_threads(job.options.clone(), &self.rows);
        let by_index = || {
            let (mut examine, worker, options) = (None, &worker, &options);
            move |index: usize| {
                (index == 0 || !options.stop.is_requested()).then(|| {
                    job.notify(Event::Row(self.rows[index]));
                    examine.get_or_insert_with(|| worker(options.clone()))(self.rows[index])
                })
            }
        };
        distribute(self.rows.len(), workers, by_index, |_, result| result.map_or(Ok(()), &mut each))
    }
}

impl fmt::Display for Batch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let images::Images { scale, range, label_column, labels_file, .. } = &*self.images;
        match scale.as_f64() {
            Some(1.0) => writeln!(out, "scale 1: the values keep their units")?,
            _ => writeln!(out, "scale {scale}: the values are divided by it")?,
        }
        match range {
            Some((low, high)) => writeln!(out, "inputs stay within [{}, {}]", low.nearest(), high.nearest())?,
            None => writeln!(out, "inputs have no range, so the boxes are not clipped")?,
        }
        if let Some(threshold) = self.network.inner.class_threshold() {
            writeln!(out, "the output means class 1 above {}, and otherwise class 0", threshold.nearest())?;
        }
        if (0..).zip(self.class_names()).any(|(class, name): (usize, _)| *name != class.to_string()) {
            writeln!(out, "the classes count from 0 through the labels {:?}", self.class_names())?;
        }
        match (labels_file, label_column) {
            (Some(file), None) => write!(out, "the labels are from {}", file.display()),
            (Some(file), Some(column)) => {
                write!(out, "the labels are from {}, in place of {column}", file.display())
            }
            (None, Some(column)) => write!(out, "the labels are in {column}"),
            (None, None) if self.label(0).is_some() => write!(out, "the labels were given"),
            (None, None) => write!(out, "the labels are the network's own answers"),
        }
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Batch").field("path", &self.path).field("rows", &self.rows).finish_non_exhaustive()
    }
}
