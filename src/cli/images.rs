//! What the commands that read images share.

mod batch;
mod pictures;

use std::path::PathBuf;

pub use batch::{for_each_row, read_rows, rows, share_threads};
pub use pictures::Album;

use crate::interval::Number;
use crate::network::images::Reading;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Image options")]
pub struct ImageOptions {
    /// An IDX or text file with a class for each image [default: the IDX file's companion, else the
    /// network's own answer]
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// Divide pixels by this [default: 255 for whole numbers from 0 to 255, else 1]
    #[arg(long, value_name = "DIVISOR", value_parser = positive, allow_negative_numbers = true)]
    scale: Option<Number>,
    /// Clip the ε-box to this [default: the scaled range of the pixels' format]
    #[arg(long, value_name = "LO,HI", value_parser = range, allow_hyphen_values = true)]
    range: Option<(Number, Number)>,
}

impl ImageOptions {
    pub fn reading(&self) -> Reading {
        Reading { labels: self.labels.clone(), scale: self.scale.clone(), range: self.range.clone() }
    }
}

/// Parses ε, as in `0.01` or `2/255`.
pub fn epsilon(text: &str) -> Result<Number, &'static str> {
    number(text).filter(|value| !value.is_negative()).ok_or("expected a number that is not negative")
}

fn positive(text: &str) -> Result<Number, &'static str> {
    number(text).filter(|value| *value > Number::ZERO).ok_or("expected a positive number")
}

fn range(text: &str) -> Result<(Number, Number), &'static str> {
    let ends = text.split_once(',').and_then(|(low, high)| number(low).zip(number(high)));
    ends.filter(|(low, high)| low < high).ok_or("expected two rising numbers, as in 0,1")
}

/// A decimal or a fraction, within the range of doubles.
pub fn number(text: &str) -> Option<Number> {
    let (numerator, denominator) = text.split_once('/').unwrap_or((text, "1"));
    let decimal = |text: &str| Number::from_decimal(text.trim()).ok();
    decimal(numerator)?.checked_div(&decimal(denominator)?).filter(|value| value.enclosure().is_bounded())
}
