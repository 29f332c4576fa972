//! Labelled images from CSV, IDX and PNG files, with exact pixel values.

mod idx;
mod marks;
mod picture;
mod table;
#[cfg(test)]
mod tests;

use std::io;
use std::path::{Path, PathBuf};

use prost::bytes::Bytes;

pub use picture::Layout;

use crate::input;
use crate::numbers::{LiteralError, Number};

/// In one file.
const MAX_IMAGES: usize = 10_000_000;

/// What a file leaves open.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// An IDX or text file with a class for each image.
    pub labels: Option<PathBuf>,
    /// What pixels are divided by.
    pub scale: Option<Number>,
    /// The values that a scaled pixel can take.
    pub range: Option<(Number, Number)>,
}

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct ImageError {
    path: PathBuf,
    problem: Problem,
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Csv(#[from] csv::Error),
    #[error("not a readable PNG image: {0}")]
    Png(#[from] png::DecodingError),
    #[error("neither IDX, PNG nor UTF-8 text")]
    UnknownFormat,
    #[error("the image has transparent pixels; save it without them")]
    Transparent,
    #[error("the IDX header does not match the length of the file")]
    IdxLength,
    #[error("line {line}, column {column}: {text:?} is not a number")]
    NotANumber { line: u64, column: usize, text: String },
    #[error("line {line}, column {column}: {}", LiteralError::TooLarge)]
    LongNumber { line: u64, column: usize },
    #[error(
        "line {line}: the mark in {text:?} may separate thousands or decimals; save the file with commas between the cells, decimal points, and no thousands separators"
    )]
    Grouped { line: u64, text: String },
    #[error("line {line}: the label {text:?} is not a class number")]
    NotAClass { line: u64, text: String },
    #[error("line {line} has a label and {found} pixels, but the network has {inputs} inputs")]
    RowLength { line: u64, found: usize, inputs: usize },
    #[error("an image has {found} values, but the network has {inputs} inputs")]
    Size { found: usize, inputs: usize },
    #[error("a pixel is infinite or NaN")]
    NotFinite,
    #[error("a label is not a class number")]
    BadLabel,
    #[error("there are {labels} labels for {images} images")]
    LabelCount { labels: usize, images: usize },
    #[error("there are no images")]
    Empty,
    #[error("the file has more than the limit of {MAX_IMAGES} images or labels")]
    TooMany,
    #[error("line {line} is longer than the limit for this network, which is {limit} bytes")]
    LongLine { line: u64, limit: usize },
    #[error("the scale must be positive")]
    Scale,
    #[error("the scaled pixels reach from {0} to {1}, which is outside --range")]
    OutsideRange(f64, f64),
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
    fn from_doubles(values: &[f64]) -> Result<Self, Problem> {
        if values.iter().all(|&value| f64::from(value as u8) == value) {
            return Ok(Self::Bytes(values.iter().map(|&value| value as u8).collect()));
        }
        let finite = values.iter().all(|value| value.is_finite());
        finite.then(|| Self::Doubles(values.into())).ok_or(Problem::NotFinite)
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
    /// The brightest possible pixel, if the format fixes it.
    white: Option<i32>,
}

pub struct Images {
    images: Vec<Pixels>,
    labels: Vec<usize>,
    scale: Number,
    /// The values that a scaled pixel can take, where known. An ε-box is clipped to them.
    pub range: Option<(Number, Number)>,
    pub layout: Layout,
}

impl Images {
    /// Reads at least one image for a network whose input has this shape.
    pub fn read(path: &Path, reading: &Reading, shape: &[usize]) -> Result<Self, ImageError> {
        let mut contents = read_contents(path, shape).map_err(about(path))?;
        let companion = || contents.labels.is_empty().then(|| idx::companion(path)).flatten();
        if let Some(labels) = reading.labels.clone().or_else(companion) {
            contents.labels = read_labels(&labels, contents.images.len()).map_err(about(&labels))?;
        }
        Self::scaled(contents, reading, shape).map_err(about(path))
    }

    /// Takes one image after another from `values`, and scales them as a file's. Errors call them `name`.
    pub fn from_values(
        name: &Path,
        values: &[f64],
        reading: &Reading,
        shape: &[usize],
    ) -> Result<Self, ImageError> {
        let inputs = shape.iter().product();
        let image = |values: &[f64]| match values.len() {
            found if found == inputs => Pixels::from_doubles(values),
            found => Err(Problem::Size { found, inputs }),
        };
        let images =
            values.chunks(inputs.max(1)).map(image).collect::<Result<_, _>>().map_err(about(name))?;
        let mut contents = Contents { images, ..Contents::default() };
        if let Some(labels) = &reading.labels {
            contents.labels = read_labels(labels, contents.images.len()).map_err(about(labels))?;
        }
        Self::scaled(contents, reading, shape).map_err(about(name))
    }

    /// Replaces the labels of the images that errors call `name`.
    pub fn relabel(&mut self, name: &Path, labels: Vec<usize>) -> Result<(), ImageError> {
        if labels.len() != self.count() {
            return Err(about(name)(Problem::LabelCount { labels: labels.len(), images: self.count() }));
        }
        self.labels = labels;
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

    fn scaled(contents: Contents, reading: &Reading, shape: &[usize]) -> Result<Self, Problem> {
        let Contents { images, labels, layout, white } = contents;
        let (darkest, brightest) = extremes(&images).ok_or(Problem::Empty)?;
        let all_bytes = images.iter().all(|image| matches!(image, Pixels::Bytes(_)));
        if all_bytes && white.is_none() && brightest == Number::ONE && reading.scale.is_none() {
            log::warn!("all pixels are 0 or 1, and are divided by 255; --scale 1 keeps them as they are");
        }
        let in_unit_range = reading.scale.is_none() && !darkest.is_negative() && brightest <= Number::ONE;
        let white = white.or(all_bytes.then_some(255)).or(in_unit_range.then_some(1)).map(Number::from);
        let scale = reading.scale.clone().or(white.clone()).unwrap_or(Number::ONE);
        let factor =
            Number::ONE.checked_div(&scale).filter(|_| !scale.is_negative()).ok_or(Problem::Scale)?;
        let range = reading.range.clone().or(white.map(|white| (Number::ZERO, &white * &factor)));
        let (darkest, brightest) = (&darkest * &factor, &brightest * &factor);
        if range.as_ref().is_some_and(|(low, high)| darkest < *low || brightest > *high) {
            return Err(Problem::OutsideRange(darkest.nearest(), brightest.nearest()));
        }
        Ok(Self { images, labels, scale, range, layout: layout.unwrap_or_else(|| Layout::of_input(shape)) })
    }
}

fn about(path: &Path) -> impl Fn(Problem) -> ImageError {
    move |problem| ImageError { path: path.into(), problem }
}

fn extremes(images: &[Pixels]) -> Option<(Number, Number)> {
    let ends = images.iter().filter_map(|image| match image {
        Pixels::Bytes(bytes) => {
            Some((i32::from(*bytes.iter().min()?).into(), i32::from(*bytes.iter().max()?).into()))
        }
        _ => {
            let numbers = image.numbers();
            Some((numbers.iter().min()?.clone(), numbers.iter().max()?.clone()))
        }
    });
    ends.reduce(|(low, high), (other_low, other_high)| (low.min(other_low), high.max(other_high)))
}

fn read_contents(path: &Path, shape: &[usize]) -> Result<Contents, Problem> {
    let (bytes, inputs) = (Bytes::from(input::read(path)?), shape.iter().product());
    if bytes.starts_with(picture::SIGNATURE) {
        picture::read(&bytes, shape)
    } else if let Some(array) = idx::Array::parse(&bytes)? {
        array.images(inputs)
    } else {
        table::read(as_text(&bytes)?, inputs)
    }
}

fn read_labels(path: &Path, images: usize) -> Result<Vec<usize>, Problem> {
    let bytes = input::read(path)?.into();
    let labels: Option<Vec<usize>> = match idx::Array::parse(&bytes)? {
        Some(array) => array.values().take(MAX_IMAGES + 1).map(class).collect(),
        None => as_text(&bytes)?
            .split_whitespace()
            .take(MAX_IMAGES + 1)
            .map(|word| class(word.parse().ok()?))
            .collect(),
    };
    match labels.ok_or(Problem::BadLabel)? {
        labels if labels.len() == images => Ok(labels),
        labels if labels.len() > MAX_IMAGES => Err(Problem::TooMany),
        labels => Err(Problem::LabelCount { labels: labels.len(), images }),
    }
}

fn class(value: f64) -> Option<usize> {
    (f64::from(value as u32) == value).then_some(value as usize)
}

fn as_text(bytes: &[u8]) -> Result<&str, Problem> {
    Ok(str::from_utf8(bytes).map_err(|_| Problem::UnknownFormat)?.trim_start_matches('\u{feff}'))
}
