//! A counterexample's files.

use std::path::Path;

use crate::analysis::robust::Example;
use crate::cli::Failure;
use crate::interval::Number;
use crate::network::images::Images;

/// Writes the original, the counterexample and their difference as PNG, and the counterexample's
/// unrounded inputs as a CSV row.
pub fn save(
    folder: &Path,
    images: &Images,
    row: usize,
    label: usize,
    example: &Example,
) -> Result<(), Failure> {
    let write = |name: &str, bytes: &[u8]| {
        let path = folder.join(format!("row{row}_{name}"));
        std::fs::write(&path, bytes).map_err(|error| format!("{}: {error}", path.display()))
    };
    let original: Vec<f64> = images.pixels(row).iter().map(Number::nearest).collect();
    let changed: Vec<f64> = example.inputs.iter().map(|input| input.enclosure().centre()).collect();
    let difference: Vec<f64> = changed.iter().zip(&original).map(|(after, before)| after - before).collect();

    let both = || original.iter().chain(&changed).copied();
    let shades = match &images.range {
        Some((low, high)) => (low.nearest(), high.nearest()),
        None => (both().fold(f64::MAX, f64::min), both().fold(f64::MIN, f64::max)),
    };
    // Grey is no change, and black and white are the largest.
    let largest = difference.iter().fold(f64::MIN_POSITIVE, |largest, change| change.abs().max(largest));
    for (name, values, (black, white)) in [
        ("original.png", &original, shades),
        ("counterexample.png", &changed, shades),
        ("difference.png", &difference, (-largest, largest)),
    ] {
        let levels: Vec<f64> = values.iter().map(|value| (value - black) / (white - black)).collect();
        write(name, &images.layout.encode(&levels)?)?;
    }
    let cells: Vec<String> = changed.iter().map(f64::to_string).collect();
    Ok(write("counterexample.csv", format!("{label},{}\n", cells.join(",")).as_bytes())?)
}
