//! Progress on standard error: a bar on a terminal, and lines in the log.

use std::sync::{Mutex, MutexGuard, PoisonError};

use icpsolve::{Progress, Value};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::{clock, output};

/// A query that ends sooner shows no progress.
const QUIET_SECONDS: f64 = 1.0;
/// The pause between two lines in the log is this share of the time so far, so that hours fill few lines.
const LOG_PAUSE: f64 = 0.1;
const BAR_STEPS: u64 = 1000;
/// Of a longer point, only so many values at each end are printed.
const END_VALUES: usize = 12;

/// The running query's last report, and how it is shown.
struct Shown {
    latest: Progress,
    bar: Option<ProgressBar>,
    next_log_seconds: f64,
}

static SHOWN: Mutex<Option<Shown>> = Mutex::new(None);

fn shown() -> MutexGuard<'static, Option<Shown>> {
    SHOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn show(news: &Progress) {
    let (mut guard, seconds) = (shown(), clock::elapsed());
    let (mut bar, mut next_log_seconds) =
        guard.take().map_or((None, QUIET_SECONDS), |old| (old.bar, old.next_log_seconds));
    let is_logged = log::log_enabled!(log::Level::Info);
    if is_logged && seconds >= next_log_seconds {
        log::info!("after {seconds:.0} s, {news}");
        next_log_seconds = seconds + (LOG_PAUSE * seconds).max(QUIET_SECONDS);
    } else if !is_logged && seconds >= QUIET_SECONDS {
        let bar = bar.get_or_insert_with(|| {
            styled(BAR_STEPS, "{bar:16} {elapsed}  {wide_msg}").with_elapsed(clock::START.elapsed())
        });
        bar.set_position((news.proved * BAR_STEPS as f64) as u64);
        bar.set_message(news.to_string());
    }
    *guard = Some(Shown { latest: news.clone(), bar, next_log_seconds });
}

pub fn latest() -> Option<Progress> {
    shown().as_ref().map(|shown| shown.latest.clone())
}

/// Takes the query's bar away.
pub fn end() {
    shown().take().and_then(|shown| shown.bar).iter().for_each(ProgressBar::finish_and_clear);
}

/// Says how far a query without a verdict has come.
pub fn conclude(progress: &Progress) {
    output::remark(progress);
    let pair = |(name, value): &(String, Value)| match value.point().filter(|_| !value.is_boolean()) {
        Some(point) => format!("{name} = {point:?}"),
        None => format!("{name} = {value}"),
    };
    let pairs = |values: &[(String, Value)]| values.iter().map(pair).collect::<Vec<_>>().join(", ");
    match (&progress.closest[..], progress.closest.len()) {
        ([], _) => {}
        (all, count) if count <= 2 * END_VALUES => {
            output::remark(format_args!("closest point: {}", pairs(all)))
        }
        (all, count) => output::remark(format_args!(
            "closest point: {}, ..., {} (--json has all {count} values)",
            pairs(&all[..END_VALUES]),
            pairs(&all[count - END_VALUES..])
        )),
    }
}

/// The bar goes when it is dropped. Print through its `suspend`.
pub fn bar(steps: usize) -> ProgressBar {
    styled(steps as u64, "{bar:32} {pos}/{len}  {elapsed}, about {eta} left  {msg}")
}

fn styled(steps: u64, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let bar = ProgressBar::new(steps).with_style(style);
    if !bar.is_hidden() {
        bar.enable_steady_tick(std::time::Duration::from_millis(250));
    }
    bar.with_finish(ProgressFinish::AndClear)
}
