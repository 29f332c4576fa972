//! The files of an adversarial example.

use std::path::Path;

use super::{Error, ErrorKind, files};
use crate::network::images::Images;
use crate::numbers::Number;

/// A folder for the examples of one file of images.
pub struct ExampleFolder<'a> {
    folder: &'a Path,
    images: &'a Images,
}

impl<'a> ExampleFolder<'a> {
    pub fn open(folder: &'a Path, images: &'a Images) -> Result<Self, Error> {
        files::create_folder(folder)?;
        Ok(Self { folder, images })
    }

    /// Saves the example, and its difference from the original.
    pub fn save_counterexample(&self, row: usize, label: usize, changed: &[f64]) -> Result<(), Error> {
        self.save_pair(row, label, "counterexample", changed)?;
        let difference: Vec<f64> =
            changed.iter().zip(self.original(row)).map(|(after, before)| after - before).collect();
        // Grey is no change, and black and white are the largest.
        let largest = difference.iter().fold(f64::MIN_POSITIVE, |largest, change| change.abs().max(largest));
        self.draw(row, "difference", &difference, (-largest, largest))
    }

    /// Saves the example, and its changed pixels in white.
    pub fn save_attack(&self, row: usize, label: usize, changes: &[(usize, Number)]) -> Result<(), Error> {
        let mut changed = self.original(row);
        let mut marks = vec![0.0; changed.len()];
        for (input, value) in changes {
            (changed[*input], marks[*input]) = (value.nearest(), 1.0);
        }
        self.save_pair(row, label, "attack", &changed)?;
        self.draw(row, "pixels", &marks, (0.0, 1.0))
    }

    fn original(&self, row: usize) -> Vec<f64> {
        self.images.pixels(row).iter().map(Number::nearest).collect()
    }

    /// Writes the original and the example as PNG, and the example's unrounded inputs as a CSV row.
    fn save_pair(&self, row: usize, label: usize, name: &str, changed: &[f64]) -> Result<(), Error> {
        let original = self.original(row);
        let both = || original.iter().chain(changed).copied();
        let shades = match &self.images.range {
            Some((low, high)) => (low.nearest(), high.nearest()),
            None => (both().fold(f64::MAX, f64::min), both().fold(f64::MIN, f64::max)),
        };
        self.draw(row, "original", &original, shades)?;
        self.draw(row, name, changed, shades)?;
        let cells: Vec<String> = changed.iter().map(f64::to_string).collect();
        self.write(row, &format!("{name}.csv"), format!("{label},{}\n", cells.join(",")).as_bytes())
    }

    fn draw(&self, row: usize, name: &str, values: &[f64], (black, white): (f64, f64)) -> Result<(), Error> {
        let levels: Vec<f64> = values.iter().map(|value| (value - black) / (white - black)).collect();
        self.write(
            row,
            &format!("{name}.png"),
            &self.images.layout.encode(&levels).map_err(ErrorKind::Write.because())?,
        )
    }

    fn write(&self, row: usize, name: &str, bytes: &[u8]) -> Result<(), Error> {
        files::save(&self.folder.join(format!("row{row}_{name}")), |out| out.write_all(bytes))
    }
}
