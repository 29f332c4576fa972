//! A progress bar on standard error, which shows only on a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// The bar goes when it is dropped. Print through its `suspend`.
pub fn bar(steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:32} {pos}/{len}  {elapsed}, about {eta} left  {msg}");
    let bar = ProgressBar::new(steps as u64).with_style(style.expect("the template is valid"));
    if !bar.is_hidden() {
        bar.enable_steady_tick(std::time::Duration::from_millis(250));
    }
    bar.with_finish(ProgressFinish::AndClear)
}
