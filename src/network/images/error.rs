//! What can be wrong with a file of images.

use std::io;
use std::path::{Path, PathBuf};

use super::MAX_IMAGES;
use crate::numbers::LiteralError;

#[derive(Debug, thiserror::Error)]
#[error("{}: {fault}", path.display())]
pub struct ImageError {
    path: PathBuf,
    fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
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
    #[error(
        "line {line}: the label {text:?} is not a class number; if the class is in another column, name that with --label. Labels that are texts need --classes, and regression needs --tolerance"
    )]
    NotAClass { line: u64, text: String },
    #[error(
        "line {line} has a label and {found} pixels, but the network has {inputs} inputs{}",
        if found + 1 == *inputs { "; if there are no labels, give --label none" } else if found > inputs { "; remove the columns that are no inputs" } else { "" }
    )]
    RowLength { line: u64, found: usize, inputs: usize },
    #[error("line {line} has {found} values, but the network has {inputs} inputs")]
    Width { line: u64, found: usize, inputs: usize },
    #[error(
        "the rows have more columns than the network has inputs; name the target's with --label, as in --label last"
    )]
    DoubtfulTarget,
    #[error("an image has {found} values, but the network has {inputs} inputs")]
    Size { found: usize, inputs: usize },
    #[error("an image has the shape {found:?}, but the network takes {wanted:?}")]
    Shape { found: Vec<usize>, wanted: Vec<usize> },
    #[error(
        "the network's input shape {0:?} does not tell whether the colours come first or last; give the pixels as CSV, in the network's order"
    )]
    ColourOrder(Vec<usize>),
    #[error(
        "it is not clear which column holds the class, since {0}; name it with --label, as in --label {1}"
    )]
    DoubtfulLabel(String, String),
    #[error("--label {0}: {1}")]
    NoSuchColumn(String, String),
    #[error(
        "all values are whole numbers from 0 to 255, but {0}; give --scale 1 to keep their units, or --scale 255 if they are pixels"
    )]
    DoubtfulScale(&'static str),
    #[error("a pixel is infinite or NaN")]
    NotFinite,
    #[error("{0:.200} is none of the model's, which are {1:.400}")]
    UnknownLabel(String, String),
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

pub fn about(path: &Path) -> impl Fn(Fault) -> ImageError {
    move |fault| ImageError { path: path.into(), fault }
}
