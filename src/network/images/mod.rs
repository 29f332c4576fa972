//! A classifier's labelled inputs from CSV, IDX and PNG files, with exact values. A row of a table
//! counts as an image too, and its features as pixels.

mod error;
mod header;
mod idx;
mod marks;
mod picture;
mod scaling;
mod table;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use prost::bytes::Bytes;

pub use error::ImageError;
use error::{Fault, about};
pub use header::Column;
pub use picture::Layout;
pub use scaling::is_picture;
use scaling::{Origin, Scaling};

use crate::input;
use crate::numbers::Number;

/// In one file.
const MAX_IMAGES: usize = 10_000_000;

/// What a file leaves open.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// An IDX or text file with a class for each image.
    pub labels: Option<PathBuf>,
    /// The column of a CSV file that holds the class: a name, a position from 0, `last`, or `none`.
    pub label_column: Option<String>,
    /// How many classes the network has. It tells which columns could be the labels.
    pub classes: Option<usize>,
    /// The label of each class, if the model has a label output.
    pub class_names: Vec<String>,
    /// For regression: how far an output may move. A table then has no labels, but may have a target.
    pub tolerance: Option<Number>,
    /// What pixels are divided by.
    pub scale: Option<Number>,
    /// The values that a scaled pixel can take.
    pub range: Option<(Number, Number)>,
}

impl Reading {
    /// The class that a label means: its position among the model's labels, or without those, its value.
    fn class(&self, label: &str) -> Option<usize> {
        let number = table::value(label);
        let is_meant = |name: &String| name == label || (number.is_some() && name.parse().ok() == number);
        if self.class_names.is_empty() { class(number?) } else { self.class_names.iter().position(is_meant) }
    }

    /// The same for labels that can only be numbers. Where the model's are texts, they are positions.
    fn classes(&self, labels: &[usize]) -> Result<Vec<usize>, Fault> {
        if self.class_names.iter().all(|name| name.parse::<f64>().is_err()) {
            return Ok(labels.into());
        }
        labels.iter().map(|label| self.known_class(&label.to_string())).collect()
    }

    fn known_class(&self, label: &str) -> Result<usize, Fault> {
        self.class(label).ok_or_else(|| self.unknown("the label".into(), label))
    }

    fn unknown(&self, subject: String, label: &str) -> Fault {
        Fault::UnknownLabel(format!("{subject} {label:?}"), format!("{:?}", self.class_names))
    }
}

/// A label for each image, from no file.
#[derive(Clone, Debug)]
pub enum Labels {
    Numbers(Vec<usize>),
    Texts(Vec<String>),
}

/// One image before scaling, in a form far smaller than its exact numbers.
enum Pixels {
    /// An IDX file's images are slices of that file.
    Bytes(Bytes),
    /// All finite.
    Doubles(Box<[f64]>),
    /// Valid numerals with a space after each.
    Decimals(Box<str>),
}

impl Pixels {
    fn from_doubles(values: &[f64]) -> Result<Self, Fault> {
        if values.iter().all(|&value| f64::from(value as u8) == value) {
            return Ok(Self::Bytes(values.iter().map(|&value| value as u8).collect()));
        }
        let finite = values.iter().all(|value| value.is_finite());
        finite.then(|| Self::Doubles(values.into())).ok_or(Fault::NotFinite)
    }

    fn numbers(&self) -> Vec<Number> {
        match self {
            Self::Bytes(bytes) => bytes.iter().map(|&byte| i32::from(byte).into()).collect(),
            Self::Doubles(values) => values.iter().filter_map(|&value| Number::from_f64(value)).collect(),
            Self::Decimals(text) => text.split_terminator(' ').flat_map(Number::from_decimal).collect(),
        }
    }
}

/// What the reader of one format found.
#[derive(Default)]
struct Contents {
    images: Vec<Pixels>,
    /// Empty if the format has none.
    labels: Vec<usize>,
    layout: Option<Layout>,
    label_column: Option<Column>,
    names: Vec<String>,
    origin: Origin,
}

pub struct Images {
    images: Vec<Pixels>,
    labels: Vec<usize>,
    /// The column that was taken for the labels, and the file that they come from if it is another.
    pub label_column: Option<Column>,
    pub labels_file: Option<PathBuf>,
    /// What pixels are divided by.
    pub scale: Number,
    /// The values that a scaled pixel can take, where known. An ε-box is clipped to them.
    pub range: Option<(Number, Number)>,
    pub layout: Layout,
    /// The name of each input's column, if a header has them all.
    pub names: Vec<String>,
    /// Whether those are the names of features, so that no picture of a row means anything.
    pub is_table: bool,
    pub warnings: Vec<String>,
}

impl Images {
    /// Reads at least one image for a network whose input has this shape.
    pub fn read(path: &Path, reading: &Reading, shape: &[usize]) -> Result<Self, ImageError> {
        let contents = read_contents(path, reading, shape).map_err(about(path))?;
        let companion = || contents.labels.is_empty().then(|| idx::companion(path)).flatten();
        let labels_file = reading.labels.clone().or_else(companion);
        Self::new(path, contents, labels_file, reading, shape)
    }

    /// Takes one image after another from `values`, and scales them as a file's. Errors call them `name`.
    /// Any `names`, one for each input, count as a header.
    pub fn from_values(
        name: &Path,
        (values, names): (&[f64], &[String]),
        reading: &Reading,
        shape: &[usize],
    ) -> Result<Self, ImageError> {
        let inputs = shape.iter().product();
        let image = |values: &[f64]| match values.len() {
            found if found == inputs => Pixels::from_doubles(values),
            found => Err(Fault::Size { found, inputs }),
        };
        let images =
            values.chunks(inputs.max(1)).map(image).collect::<Result<_, _>>().map_err(about(name))?;
        if !names.is_empty() && names.len() != inputs {
            return Err(about(name)(Fault::Size { found: names.len(), inputs }));
        }
        let contents = Contents {
            images,
            names: names.into(),
            origin: header::origin(names.iter()),
            ..Contents::default()
        };
        Self::new(name, contents, reading.labels.clone(), reading, shape)
    }

    /// Replaces the labels of the images that errors call `name`.
    pub fn relabel(&mut self, name: &Path, labels: &Labels, reading: &Reading) -> Result<(), ImageError> {
        let classes = match labels {
            Labels::Numbers(labels) => reading.classes(labels),
            Labels::Texts(labels) => labels.iter().map(|label| reading.known_class(label)).collect(),
        };
        let classes = classes.map_err(about(name))?;
        if classes.len() != self.count() {
            return Err(about(name)(Fault::LabelCount { labels: classes.len(), images: self.count() }));
        }
        (self.labels, self.labels_file) = (classes, None);
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.images.len()
    }

    /// `None` if the images came without labels.
    pub fn label(&self, row: usize) -> Option<usize> {
        self.labels.get(row).copied()
    }

    /// The scaled pixels, in the order of the network's inputs.
    pub fn pixels(&self, row: usize) -> Vec<Number> {
        self.images[row].numbers().iter().filter_map(|pixel| pixel.checked_div(&self.scale)).collect()
    }

    fn new(
        name: &Path,
        contents: Contents,
        labels_file: Option<PathBuf>,
        reading: &Reading,
        shape: &[usize],
    ) -> Result<Self, ImageError> {
        let Contents { images, mut labels, layout, label_column, names, origin } = contents;
        if let Some(file) = &labels_file {
            labels = read_labels(file, images.len(), reading).map_err(about(file))?;
        }
        let Scaling { scale, range, warning } =
            Scaling::new(&images, origin, reading, shape).map_err(about(name))?;
        if let (Some(wanted), None) =
            (reading.label_column.as_ref().filter(|own| *own != "none"), &label_column)
        {
            return Err(about(name)(Fault::NoSuchColumn(
                wanted.clone(),
                "only a CSV file has columns".into(),
            )));
        }
        let warnings = warning.iter().map(|warning| format!("{}: {warning}", name.display())).collect();
        let layout = layout.unwrap_or_else(|| Layout::of_input(shape));
        let is_table = !names.is_empty() && (origin == Origin::Features || !is_picture(shape));
        Ok(Self {
            images,
            labels,
            label_column,
            labels_file,
            scale,
            range,
            layout,
            names,
            is_table,
            warnings,
        })
    }
}

fn read_contents(path: &Path, reading: &Reading, shape: &[usize]) -> Result<Contents, Fault> {
    let bytes = Bytes::from(input::read(path)?);
    if bytes.starts_with(picture::SIGNATURE) {
        picture::read(&bytes, shape)
    } else if let Some(array) = idx::Array::parse(&bytes)? {
        array.images(shape)
    } else {
        table::read(as_text(&bytes)?, reading, shape)
    }
}

fn read_labels(path: &Path, images: usize, reading: &Reading) -> Result<Vec<usize>, Fault> {
    let bytes = input::read(path)?.into();
    let labels: Option<Vec<usize>> = match idx::Array::parse(&bytes)? {
        Some(array) => {
            let labels: Option<Vec<usize>> = array.values().take(MAX_IMAGES + 1).map(class).collect();
            labels.map(|labels| reading.classes(&labels)).transpose()?
        }
        None if !reading.class_names.is_empty() => {
            // A label may have spaces in it, so a line counts as one where it can.
            let lines = as_text(&bytes)?.lines().map(str::trim).flat_map(|line| match reading.class(line) {
                Some(_) => vec![line],
                None => line.split_whitespace().collect(),
            });
            Some(
                lines
                    .take(MAX_IMAGES + 1)
                    .map(|label| reading.known_class(label))
                    .collect::<Result<_, _>>()?,
            )
        }
        None => as_text(&bytes)?
            .split_whitespace()
            .take(MAX_IMAGES + 1)
            .map(|word| class(word.parse().ok()?))
            .collect(),
    };
    match labels.ok_or(Fault::BadLabel)? {
        labels if labels.len() == images => Ok(labels),
        labels if labels.len() > MAX_IMAGES => Err(Fault::TooMany),
        labels => Err(Fault::LabelCount { labels: labels.len(), images }),
    }
}

fn class(value: f64) -> Option<usize> {
    (f64::from(value as u32) == value).then_some(value as usize)
}

fn as_text(bytes: &[u8]) -> Result<&str, Fault> {
    Ok(str::from_utf8(bytes).map_err(|_| Fault::UnknownFormat)?.trim_start_matches('\u{feff}'))
}
