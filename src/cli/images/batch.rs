//! The rows of an image file that a command works through.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;

use super::ImageOptions;
use crate::analysis::batch::choose_rows;
use crate::analysis::workers::distribute;
use crate::cli::{Failure, progress};
use crate::network::images::Images;

pub fn rows(text: &str) -> Result<RangeInclusive<usize>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let ends = first.parse().ok().zip(last.parse().ok()).filter(|(first, last)| first <= last);
    ends.map(|(first, last)| first..=last).ok_or("expected a row or a range of rows, as in 7 or 0-99")
}

/// The images for a network's input of this shape, and the chosen rows.
pub fn read_rows(
    path: &Path,
    options: &ImageOptions,
    shape: &[usize],
    rows: Option<RangeInclusive<usize>>,
) -> Result<(Images, Vec<usize>), Failure> {
    let images = Images::read(path, &options.reading(), shape)?;
    let rows = choose_rows(&images, rows).map_err(|misfit| format!("{}: {misfit}", path.display()))?;
    Ok((images, rows))
}

/// Has workers examine the rows under a progress bar. `report` gets the results in the rows' order.
pub fn for_each_row<T: Send, W: FnMut(usize) -> T>(
    rows: &[usize],
    workers: usize,
    worker: impl Fn() -> W + Sync,
    mut report: impl FnMut(usize, T) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let by_job = || {
        let mut examine = worker();
        move |job: usize| examine(rows[job])
    };
    let (bar, mut waiting, mut reported) = (progress::bar(rows.len()), BTreeMap::new(), 0);
    distribute(rows.len(), workers, by_job, |job, result| {
        bar.inc(1);
        waiting.insert(job, result);
        while let Some(result) = waiting.remove(&reported) {
            bar.suspend(|| report(rows[reported], result))?;
            reported += 1;
        }
        Ok(())
    })
}
