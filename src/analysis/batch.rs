//! What the jobs on a batch of images share: their numbers, their rows and their threads.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::network::Network;
use crate::network::images::Images;
use crate::numbers::Number;
use crate::solver::Options;

/// Parses ε, as in `0.01` or `2/255`.
pub fn epsilon(text: &str) -> Result<Number, &'static str> {
    number(text).filter(|value| !value.is_negative()).ok_or("expected a number that is not negative")
}

/// Parses a radius for each named input, as in `age=2,bmi=0.5`, and gives the others zero. `names` are
/// those of a header, and `X_3` always means input 3.
pub fn radii(text: &str, names: &[String], inputs: usize) -> Result<Vec<Number>, String> {
    let (mut radii, mut rest) = (vec![None; inputs], text);
    while !rest.trim().is_empty() {
        // A name may hold a comma, and a number never does.
        let (name, after) =
            rest.split_once('=').ok_or_else(|| format!("expected NAME=E, not {:?}", rest.trim()))?;
        let radius;
        (radius, rest) = after.split_once(',').unwrap_or((after, ""));
        let name = name.trim();
        let named = |is_same: fn(&str, &str) -> bool| {
            (0..names.len()).filter(|&at| is_same(&names[at], name)).collect::<Vec<_>>()
        };
        let numbered =
            name.strip_prefix("X_").and_then(|index| index.parse().ok()).filter(|&index| index < inputs);
        let candidates = [named(|a, b| a == b), named(str::eq_ignore_ascii_case), Vec::from_iter(numbered)];
        let input = match candidates.iter().find(|found| !found.is_empty()).map(Vec::as_slice) {
            Some(&[only]) => only,
            Some(_) => {
                return Err(format!(
                    "several columns are named {name:?}; write X_0 for the first input, and so on"
                ));
            }
            None if names.is_empty() => {
                return Err(format!(
                    "the inputs have no header, so they are X_0 to X_{}, and not {name:?}",
                    inputs - 1
                ));
            }
            None => return Err(format!("no input is named {name:?}; they are {:.600}", names.join(", "))),
        };
        if radii[input].replace(epsilon(radius).map_err(|cause| format!("{name}: {cause}"))?).is_some() {
            return Err(format!("{name:?} has two radii"));
        }
    }
    Ok(radii.into_iter().map(|radius| radius.unwrap_or(Number::ZERO)).collect())
}

/// Parses what pixels are divided by.
pub fn scale(text: &str) -> Result<Number, &'static str> {
    number(text).filter(|value| *value > Number::ZERO).ok_or("expected a positive number")
}

/// Parses the values that a pixel can take, as in `0,1`.
pub fn range(text: &str) -> Result<(Number, Number), &'static str> {
    let ends = text.split_once(',').and_then(|(low, high)| number(low).zip(number(high)));
    ends.filter(|(low, high)| low < high).ok_or("expected two rising numbers, as in 0,1")
}

/// A decimal or a fraction, within the range of doubles.
pub fn number(text: &str) -> Option<Number> {
    let (numerator, denominator) = text.split_once('/').unwrap_or((text, "1"));
    let decimal = |text: &str| Number::from_decimal(text.trim()).ok();
    decimal(numerator)?.checked_div(&decimal(denominator)?).filter(|value| value.enclosure().is_bounded())
}

/// The shape of the images that a classifier takes. One output is enough where it tells two classes apart.
pub fn input_shape(network: &Network) -> Result<&[usize], &'static str> {
    match (network.inputs(), network.outputs(), network.output_size()) {
        ([input], [_], 1..) => Ok(&input.shape),
        _ => Err(
            "a classifier has one input tensor, and either a label output or one output tensor that is not empty",
        ),
    }
}

/// The wanted rows, or else all.
pub fn choose_rows(images: &Images, wanted: Option<RangeInclusive<usize>>) -> Result<Vec<usize>, String> {
    let last = images.count() - 1;
    let rows = wanted.unwrap_or(0..=last);
    if *rows.end() > last {
        return Err(format!("there is no row {}; the rows are 0 to {last}", rows.end()));
    }
    Ok(rows.collect())
}

/// Refuses a label that is none of the network's classes.
pub fn check_labels(images: &Images, rows: &[usize], network: &Network) -> Result<(), String> {
    let last = network.class_count() - 1;
    for &row in rows {
        if let Some(label) = images.label(row).filter(|&label| label > last) {
            return Err(format!(
                "row {row} has the label {label}, but the network's classes are 0 to {last}; regression needs --tolerance"
            ));
        }
    }
    Ok(())
}

/// Where an image's certificate lies in a folder of them.
pub fn certificate_path(folder: &Path, row: usize) -> PathBuf {
    folder.join(format!("row_{row}.proof"))
}

/// The number of workers for these rows, and the options of each one's solver.
pub fn share_threads(options: Options, rows: &[usize]) -> (usize, Options) {
    let workers = options.threads.min(rows.len());
    (workers, Options { threads: options.threads / workers, ..options })
}
