//! What the commands that read images share.

mod batch;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

pub use batch::{RowReport, run_batch};
use icpsolve::{Batch, Error, Images, Value};
use serde_json::{Map, Value as Json, json};

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Image options")]
pub struct ImageOptions {
    /// The CSV column with the class: its name, its position counted from 0, `last` or `none` [default: the
    /// one that is beyond doubt]
    #[arg(long, value_name = "COLUMN")]
    label: Option<String>,
    /// An IDX or text file with a class for each image [default: the IDX file's companion, else the
    /// network's own answer]
    #[arg(long, value_name = "FILE")]
    pub labels: Option<PathBuf>,
    /// The label of each class in the order of the outputs, where labels are texts [default: the model's own]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    classes: Vec<String>,
    /// Divide the values by this [default: 255 for an image's whole numbers from 0 to 255, else 1]
    #[arg(long, value_name = "DIVISOR", value_parser = scale, allow_negative_numbers = true)]
    scale: Option<String>,
    /// Clip the ε-box to this [default: the scaled range of the pixels' format]
    #[arg(long, value_name = "LO,HI", value_parser = range, allow_hyphen_values = true)]
    range: Option<(String, String)>,
}

impl ImageOptions {
    /// These rows of a file, or else all.
    pub fn images(&self, path: &Path, rows: Option<RangeInclusive<usize>>) -> Result<Images, Error> {
        let mut images = self.images_without_labels_file(path)?;
        if let Some(file) = &self.labels {
            images = images.labels_file(file);
        }
        Ok(rows.into_iter().fold(images, Images::rows))
    }

    /// For a second file of the same form, which `--labels` is not about.
    pub fn images_without_labels_file(&self, path: &Path) -> Result<Images, Error> {
        let mut images =
            Images::file(path).class_names(self.classes.iter().map(|name| name.trim().into()).collect());
        if let Some(column) = &self.label {
            images = images.label_column(column);
        }
        if let Some(divisor) = &self.scale {
            images = images.scale(divisor)?;
        }
        if let Some((low, high)) = &self.range {
            images = images.range(low, high)?;
        }
        Ok(images)
    }
}

pub fn with_tolerance(images: Images, tolerance: &Option<String>) -> Result<Images, Error> {
    tolerance.iter().try_fold(images, |images, distance| images.tolerance(distance))
}

/// The JSON fields that say how the images were read. `label_column` is what `--label` would take.
pub fn reading_fields(batch: &Batch) -> Map<String, Json> {
    let column = batch.label_column().map(|column| match &column.name {
        Some(name) => json!(name),
        None => json!(column.position),
    });
    let fields =
        [("scale", json!(batch.scale())), ("range", json!(batch.range())), ("label_column", json!(column))];
    let names = Some(batch.class_names())
        .filter(|names| !names.is_empty())
        .map(|names| ("class_names", json!(names)));
    let tolerance = batch.tolerance().map(|distance| ("tolerance", json!(distance)));
    fields.into_iter().chain(names).chain(tolerance).map(|(name, value)| (name.into(), value)).collect()
}

pub fn rows(text: &str) -> Result<RangeInclusive<usize>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let ends = first.parse().ok().zip(last.parse().ok()).filter(|(first, last)| first <= last);
    ends.map(|(first, last)| first..=last).ok_or("expected a row or a range of rows, as in 7 or 0-99")
}

// The library takes exact numbers as text. These try them first, so that a slip counts as bad usage.

pub fn epsilon(text: &str) -> Result<String, &'static str> {
    let value = text.parse::<Value>().ok().filter(|value| value.bounds().0 >= 0.0);
    value.map(|_| text.into()).ok_or("expected a number that is not negative")
}

/// One radius, or one for each of some columns. Their names wait for the file.
pub fn radii(text: &str) -> Result<String, &'static str> {
    if text.contains('=') { Ok(text.into()) } else { epsilon(text) }
}

fn scale(text: &str) -> Result<String, Error> {
    Images::default().scale(text).map(|_| text.into())
}

fn range(text: &str) -> Result<(String, String), Error> {
    let (low, high) = text.split_once(',').unwrap_or((text, ""));
    Images::default().range(low, high).map(|_| (low.into(), high.into()))
}

/// Words to follow a radius, unless that is the half-width of a box.
pub fn in_norm(norm: icpsolve::Norm) -> String {
    if norm == icpsolve::Norm::Infinity { String::new() } else { format!(" in the L{} norm", norm.name()) }
}
