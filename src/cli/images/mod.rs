//! What the commands that read images share.

mod batch;
mod pictures;

use std::path::PathBuf;

pub use batch::{certificate_path, for_each_row, read_rows, read_with_classifier, rows, watch_reading};
pub use pictures::Album;

use crate::analysis::batch::{range, scale};
use crate::network::images::Reading;
use crate::numbers::Number;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Image options")]
pub struct ImageOptions {
    /// An IDX or text file with a class for each image [default: the IDX file's companion, else the
    /// network's own answer]
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// Divide pixels by this [default: 255 for whole numbers from 0 to 255, else 1]
    #[arg(long, value_name = "DIVISOR", value_parser = scale, allow_negative_numbers = true)]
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
