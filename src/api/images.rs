//! The inputs of a classifier: images, or the rows of a table.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::job::Job;
use super::{Error, ErrorKind, Event, Network, Norm, Value};
use crate::analysis::batch;
use crate::analysis::classifier::Classifier;
use crate::analysis::robust::Criterion;
pub use crate::network::images::Column;
use crate::network::images::{self, Labels, Reading};
use crate::numbers::Number;
use crate::pool::distribute;
use crate::solver::Options;

/// A batch displays so many names of its columns.
const SHOWN_NAMES: usize = 16;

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
    column_names: Vec<String>,
    labels: Option<Labels>,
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
        Self { labels: Some(Labels::Numbers(labels)), ..self }
    }

    /// The same as texts, which are the model's own labels or the [`class_names`](Self::class_names).
    pub fn text_labels(self, labels: Vec<String>) -> Self {
        Self { labels: Some(Labels::Texts(labels)), ..self }
    }

    /// The header of [`values`](Self::values), with a name for each input. A file has its own.
    pub fn column_names(self, column_names: Vec<String>) -> Self {
        Self { column_names, ..self }
    }

    /// An IDX or text file with a class for each image.
    pub fn labels_file(mut self, path: impl AsRef<Path>) -> Self {
        self.reading.labels = Some(path.as_ref().into());
        self
    }

    /// The column of a CSV file that holds the class: its name in the header, its position counted
    /// from 0, `last`, or `none` for a table without labels.
    pub fn label_column(mut self, column: &str) -> Self {
        self.reading.label_column = Some(column.into());
        self
    }

    /// The label of each class in the order of the network's outputs, for a model that has no label output.
    pub fn class_names(mut self, names: Vec<String>) -> Self {
        self.reading.class_names = names;
        self
    }

    /// For regression: in place of a class, [`robust`](crate::robust) defends that each output stays within
    /// this distance of its value at the row. A table may have a column for the target, which is not used.
    pub fn tolerance(mut self, distance: &str) -> Result<Self, Error> {
        self.reading.tolerance =
            Some(batch::epsilon(distance).map_err(ErrorKind::Setting.about("tolerance"))?);
        Ok(self)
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
        let Self { path, values, column_names, labels, reading, rows } = self;
        let network = &network.classifier();
        let terms = network.terms()?;
        let shape = batch::input_shape(&terms).map_err(|cause| network.misfit(cause))?;
        if reading.tolerance.is_some()
            && (labels.is_some() || reading.labels.is_some() || !reading.class_names.is_empty())
        {
            return Err(
                ErrorKind::Setting.with("a tolerance is for regression, which has no labels or classes")
            );
        }
        let (classes, class_names) = (Some(terms.class_count()), class_names(&reading.class_names, network)?);
        let reading = Reading { classes, class_names, ..reading.clone() };
        let images = match values {
            Some(values) => images::Images::from_values(path, (values, column_names), &reading, shape),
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
        Ok(Batch {
            network: network.clone(),
            terms,
            images: images.into(),
            path: path.clone(),
            reading,
            rows,
            warnings,
        })
    }
}

/// The names that were given, unless they do not fit the network, or else the network's own.
fn class_names(given: &[String], network: &Network) -> Result<Vec<String>, Error> {
    let terms = network.terms()?;
    let (own, count) = (terms.class_names(), terms.class_count());
    let fault = match given.len() {
        0 => return Ok(own.into()),
        _ if !own.is_empty() && own != given => format!("the model has labels of its own, which are {own:?}"),
        length if length != count => format!("{length} were given, but the network has {count}"),
        _ if (1..count).any(|at| given[..at].contains(&given[at])) => "two have the same name".into(),
        _ => return Ok(given.into()),
    };
    Err(ErrorKind::Setting.about("classes")(fault))
}

/// [`Images`] as they were read for a classifier. A clone is cheap.
///
/// It displays as lines that say how they were read: the scale, the range and the labels.
#[derive(Clone)]
pub struct Batch {
    pub(super) network: Network,
    pub(super) terms: Arc<crate::network::Network>,
    pub(super) images: Arc<images::Images>,
    /// What messages call the images.
    pub(super) path: PathBuf,
    reading: Reading,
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

    /// The label of each class, if the model has a label output or they were given. A class is its position
    /// in this list.
    pub fn class_names(&self) -> &[String] {
        &self.reading.class_names
    }

    /// For regression, how far an output may move.
    pub fn tolerance(&self) -> Option<Value> {
        self.reading.tolerance.clone().map(Value::of)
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

    /// A class as a file of labels spells it.
    pub(super) fn class_name(&self, class: usize) -> String {
        self.class_names().get(class).cloned().unwrap_or_else(|| class.to_string())
    }

    /// The header's names, or else `X_0`, `X_1` and so on.
    pub fn input_names(&self) -> Vec<String> {
        let name =
            |input: usize| self.images.names.get(input).cloned().unwrap_or_else(|| format!("X_{input}"));
        (0..self.network.input_count()).map(name).collect()
    }

    /// A row's inputs as the nearest doubles.
    pub(super) fn original(&self, row: usize) -> Vec<f64> {
        self.images.pixels(row).iter().map(Number::nearest).collect()
    }

    /// The name of each input that differs from the row's, and its old and new value.
    pub(super) fn changes(&self, row: usize, changed: &[f64]) -> Vec<(String, f64, f64)> {
        let all = self.input_names().into_iter().zip(self.original(row)).zip(changed);
        all.map(|((name, from), &to)| (name, from, to)).filter(|(_, from, to)| from != to).collect()
    }

    /// Reads ε. One that names columns is the radius 1, with a unit for each input.
    pub(super) fn radius(&self, epsilon: &str) -> Result<(Number, Option<Vec<Number>>), Error> {
        let read = match epsilon.contains('=') {
            true => batch::radii(epsilon, &self.images.names, self.network.input_count())
                .map(|units| (Number::ONE, Some(units))),
            false => batch::epsilon(epsilon).map(|radius| (radius, None)).map_err(String::from),
        };
        read.map_err(ErrorKind::Setting.about("epsilon"))
    }

    pub(super) fn criterion<'a>(
        &'a self,
        classifier: &'a Classifier,
        norm: Norm,
        units: Option<&'a [Number]>,
    ) -> Criterion<'a> {
        let (range, tolerance) = (self.images.range.as_ref(), self.reading.tolerance.as_ref());
        Criterion { network: &self.terms, classifier, range, norm, units, tolerance }
    }

    /// The command line's options that read the file in this way, apart from a file of labels.
    pub(super) fn flags(&self) -> Vec<String> {
        let Reading { label_column, class_names, tolerance, scale, range, .. } = &self.reading;
        let is_given = !class_names.is_empty() && self.terms.class_names().is_empty();
        let flags = [
            Some(format!("--row={}-{}", self.rows[0], self.rows[self.rows.len() - 1])),
            label_column.as_ref().map(|column| format!("--label={column}")),
            is_given.then(|| format!("--classes={}", class_names.join(","))),
            tolerance.as_ref().map(|distance| format!("--tolerance={distance}")),
            scale.as_ref().map(|divisor| format!("--scale={divisor}")),
            range.as_ref().map(|(low, high)| format!("--range={low},{high}")),
        ];
        flags.into_iter().flatten().collect()
    }

    /// The same rows from the files as they are now.
    pub(super) fn read_again(&self) -> Result<Self, Error> {
        let rows = self.rows[0]..=self.rows[self.rows.len() - 1];
        let images = Images { reading: self.reading.clone(), ..Images::file(&self.path).rows(rows) };
        let again = images.read(&Network::read(&self.network.path)?)?;
        let is_same = self.rows.iter().all(|&row| again.label(row) == self.label(row));
        is_same
            .then_some(again)
            .ok_or_else(|| ErrorKind::Images.with("the labels are not those of the files"))
    }

    /// For the jobs that know only classes.
    pub(super) fn refuse_tolerance(&self) -> Result<(), Error> {
        self.tolerance()
            .map_or(Ok(()), |_| Err(ErrorKind::Setting.with("tolerance: this job is only for classifiers")))
    }

    /// For jobs that defend labels: each label is a class.
    pub(super) fn check_classes(&self) -> Result<(), Error> {
        let checked = batch::check_labels(&self.images, &self.rows, &self.terms);
        checked.map_err(ErrorKind::Images.about(self.path.display()))
    }

    /// Repeats the warnings that apply in the job's arithmetic.
    pub(super) fn warn(&self, job: &Job) {
        let of_network = match job.numerics().runtime() {
            Some(_) => self.terms.warnings_of_runtimes(),
            None => self.network.warnings(),
        };
        of_network.iter().chain(&self.images.warnings).for_each(|warning| job.warn(warning));
    }

    /// Repeats the warnings, and has workers examine the rows. `worker` makes one from its share of the
    /// solver's options, and `each` gets the results as they come. After a stop, only the first row starts.
    pub(super) fn distribute<T: Send, E, W: FnMut(usize) -> T>(
        &self,
        job: &Job,
        worker: impl Fn(Options) -> W + Sync,
        mut each: impl FnMut(T) -> Result<(), E>,
    ) -> Result<(), E> {
        self.warn(job);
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
        if self.images.is_table {
            // A model does not name its features, so only the reader can see that their order is wrong.
            let (shown, rest) = self.images.names.split_at(self.images.names.len().min(SHOWN_NAMES));
            let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            writeln!(out, "the inputs are, in this order, {shown:?}{more}")?;
        }
        if let Some(tolerance) = self.tolerance() {
            label_column
                .iter()
                .try_for_each(|column| writeln!(out, "the target, in {column}, is not used"))?;
            return write!(out, "each output has to stay within {tolerance} of its value at the row");
        }
        if let Some(threshold) = self.terms.class_threshold() {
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
