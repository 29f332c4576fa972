//! The rows of an image file that a command works through.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::ImageOptions;
use crate::analysis::batch::{check_labels, choose_rows, image_shape};
use crate::cli::options::Options;
use crate::cli::watchdog::{Watchdog, or_json};
use crate::cli::{Failure, output, progress, signals};
use crate::network::Network;
use crate::network::images::Images;
use crate::pool::distribute;

pub fn rows(text: &str) -> Result<RangeInclusive<usize>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let ends = first.parse().ok().zip(last.parse().ok()).filter(|(first, last)| first <= last);
    ends.map(|(first, last)| first..=last).ok_or("expected a row or a range of rows, as in 7 or 0-99")
}

/// Answers Ctrl-C while the files are read. `--timeout` is for each image.
pub fn watch_reading(options: &Options) -> Watchdog {
    Watchdog::until(None, options, or_json(options.json, |_| "unknown\n".into()))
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

/// A classifier, the images for it, and the chosen rows.
pub fn read_with_classifier(
    network: &Path,
    images: &Path,
    reading: &ImageOptions,
    rows: Option<RangeInclusive<usize>>,
) -> Result<(Network, Images, Vec<usize>), Failure> {
    let (model, file, network) = (network.display(), images.display(), Network::read(network)?);
    let shape = image_shape(&network).map_err(|misfit| format!("{model}: {misfit}"))?;
    let (images, rows) = read_rows(images, reading, shape, rows)?;
    check_labels(&images, &rows, &network).map_err(|misfit| format!("{file}: {misfit}"))?;
    Ok((network, images, rows))
}

pub fn certificate_path(folder: &Path, row: usize) -> PathBuf {
    folder.join(format!("row_{row}.proof"))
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
