//! The rows of an image file that a command works through.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;

use super::ImageOptions;
use crate::analysis::batch::{choose_rows, range, scale};
use crate::cli::options::Options;
use crate::cli::watchdog::Watchdog;
use crate::cli::{Failure, output, progress, signals};
use crate::network::images::{Images, Reading};
use crate::pool::distribute;

pub use crate::api::album::Album;

pub fn watch_reading(options: &Options) -> Watchdog {
    Watchdog::over_reading(options)
}

impl ImageOptions {
    pub fn reading(&self) -> Reading {
        Reading {
            labels: self.labels.clone(),
            label_column: self.label.clone(),
            classes: Some(10),
            scale: self.scale.as_ref().and_then(|text| scale(text).ok()),
            range: self.range.as_ref().and_then(|(low, high)| range(&format!("{low},{high}")).ok()),
        }
    }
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
/// After Ctrl-C no row starts, unless none has yet.
pub fn for_each_row<T: Send, W: FnMut(usize) -> T>(
    rows: &[usize],
    workers: usize,
    worker: impl Fn() -> W + Sync,
    mut report: impl FnMut(usize, T) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let by_job = || {
        let mut examine = worker();
        move |job: usize| (job == 0 || !signals::is_interrupted()).then(|| examine(rows[job]))
    };
    let (bar, mut waiting, mut reported) = (progress::bar(rows.len()), BTreeMap::new(), 0);
    distribute(rows.len(), workers, by_job, |job, result| {
        bar.inc(1);
        waiting.extend(result.map(|result| (job, result)));
        while let Some(result) = waiting.remove(&reported) {
            bar.suspend(|| report(rows[reported], result))?;
            reported += 1;
        }
        Ok::<(), Failure>(())
    })?;
    drop(bar);
    if signals::is_interrupted() {
        output::remark(format_args!("interrupted after {reported} of {} images", rows.len()));
    }
    Ok(())
}
