//! The files of adversarial examples: pictures of an image, or tables for a row with named columns.

use std::path::Path;

use super::{Batch, Error, ErrorKind, Robustness, files};
use crate::input::as_cell;
use crate::network::images::Layout;
use crate::numbers::Number;

/// A folder for the examples of one batch.
pub struct ExampleFolder<'a> {
    folder: &'a Path,
    batch: &'a Batch,
}

/// An original and a changed input, in shades from 0 to 1.
pub struct Pictures {
    pub layout: Layout,
    pub original: Vec<f64>,
    pub changed: Vec<f64>,
    /// Grey is no change, and black and white are the largest.
    pub difference: Vec<f64>,
    pub largest_change: f64,
}

impl Pictures {
    /// Without a `range`, the least value is black and the greatest white.
    pub fn new(layout: Layout, range: Option<&(Number, Number)>, original: &[f64], changed: &[f64]) -> Self {
        let both = || original.iter().chain(changed).copied();
        let (black, white) = match range {
            Some((low, high)) => (low.nearest(), high.nearest()),
            None => (both().fold(f64::MAX, f64::min), both().fold(f64::MIN, f64::max)),
        };
        let shades = |values: &[f64]| values.iter().map(|value| (value - black) / (white - black)).collect();
        let changes = || changed.iter().zip(original).map(|(after, before)| after - before);
        let largest_change = changes().fold(0.0, |largest, change| change.abs().max(largest));
        let difference =
            changes().map(|change| 0.5 + 0.5 * change / largest_change.max(f64::MIN_POSITIVE)).collect();
        Self { layout, original: shades(original), changed: shades(changed), difference, largest_change }
    }
}

impl<'a> ExampleFolder<'a> {
    pub fn open(folder: &'a Path, batch: &'a Batch) -> Result<Self, Error> {
        files::create_folder(folder)?;
        Ok(Self { folder, batch })
    }

    /// Saves the example, and its difference from the original.
    pub fn save_counterexample(&self, row: usize, label: usize, changed: &[f64]) -> Result<(), Error> {
        self.save(row, label, ["counterexample", "difference"], changed, None)
    }

    /// Saves the example, and its changed pixels in white.
    pub fn save_attack(&self, row: usize, label: usize, changes: &[(usize, Number)]) -> Result<(), Error> {
        let mut changed = self.batch.original(row);
        let mut marks = vec![0.0; changed.len()];
        for (input, value) in changes {
            (changed[*input], marks[*input]) = (value.nearest(), 1.0);
        }
        self.save(row, label, ["attack", "pixels"], &changed, Some(&marks))
    }

    pub fn save_summary(&self, results: &[Robustness]) -> Result<(), Error> {
        let is_regression = self.batch.tolerance().is_some();
        let class =
            |class: usize| if is_regression { format!("Y_{class}") } else { self.batch.class_name(class) };
        let radius = |radius: Option<f64>| radius.map(|radius| radius.to_string()).unwrap_or_default();
        let line = |found: &Robustness| {
            vec![
                found.row.to_string(),
                if is_regression { String::new() } else { class(found.label) },
                found.status.map(|status| status.name().into()).unwrap_or_default(),
                radius(found.safe_radius),
                radius(found.broken_radius),
                found.rival.map(class).unwrap_or_default(),
                format!("{:.3}", found.seconds),
            ]
        };
        let mut results = Vec::from_iter(results);
        results.sort_by_key(|found| found.row);
        let header = ["row", "label", "status", "safe_radius", "broken_radius", "rival", "seconds"];
        save_table(&self.folder.join("summary.csv"), &header, results.into_iter().map(line))
    }

    /// The third picture shows the `marks`, or else the difference.
    fn save(
        &self,
        row: usize,
        label: usize,
        [name, third]: [&str; 2],
        changed: &[f64],
        marks: Option<&[f64]>,
    ) -> Result<(), Error> {
        let (images, path) = (&self.batch.images, |name: &str| self.folder.join(format!("row{row}_{name}")));
        let (mut header, mut cells) =
            (images.names.clone(), Vec::from_iter(changed.iter().map(f64::to_string)));
        if self.batch.tolerance().is_none() {
            header.insert(
                0,
                images.label_column.as_ref().and_then(|column| column.name.clone()).unwrap_or("label".into()),
            );
            cells.insert(0, self.batch.class_name(label));
        }
        let header: Vec<&str> = header.iter().filter(|_| images.is_table).map(String::as_str).collect();
        save_table(&path(&format!("{name}.csv")), &header, [cells])?;
        if images.is_table {
            let line = |(name, from, to): (String, f64, f64)| {
                vec![name, from.to_string(), to.to_string(), (to - from).to_string()]
            };
            return save_table(
                &path("changes.csv"),
                &["column", "original", name, "change"],
                self.batch.changes(row, changed).into_iter().map(line),
            );
        }
        let pictures =
            Pictures::new(images.layout, images.range.as_ref(), &self.batch.original(row), changed);
        let shades = [&pictures.original[..], &pictures.changed, marks.unwrap_or(&pictures.difference)];
        let exact =
            ["original", name, third].into_iter().zip(shades.map(|shades| images.layout.encode(shades)));
        for (name, bytes) in exact.chain([("enlarged", images.layout.encode_enlarged(&shades))]) {
            let bytes = bytes.map_err(ErrorKind::Write.because())?;
            files::save(&path(&format!("{name}.png")), |out| out.write_all(&bytes))?;
        }
        Ok(())
    }
}

/// An empty `header` is left out.
pub fn save_table(
    path: &Path,
    header: &[&str],
    rows: impl IntoIterator<Item = Vec<String>>,
) -> Result<(), Error> {
    let header = (!header.is_empty()).then(|| header.iter().map(|&name| name.into()).collect());
    files::save(path, |out| {
        let mut writer = csv::Writer::from_writer(out);
        header
            .into_iter()
            .chain(rows)
            .try_for_each(|row: Vec<String>| writer.write_record(row.iter().map(|cell| as_cell(cell))))?;
        writer.flush()
    })
}
