//! Prints the results of a batch in the order of its rows, under a progress bar.

use std::collections::BTreeMap;
use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use icpsolve::{Batch, Error, Event, Observer, Settings, Statistics};
use indicatif::ProgressBar;

use super::reading_fields;
use crate::cli::options::Options;
use crate::cli::reply::Reply;
use crate::cli::watchdog::{self, BATCH_GRACE, Overrun, Watchdog};
use crate::cli::{Failure, clock, output, progress, signals};

/// How a command words its results. Each result is a reply and a line of text.
pub trait RowReport: Send + 'static {
    type Finding;

    /// Hears of the library's events, except for those that come while something is being printed.
    fn note(&mut self, _event: Event) {}

    /// Words a result, and counts it for the summary.
    fn add(&mut self, finding: &Self::Finding) -> (Reply, String);

    /// The same for a row that the watchdog gives up on. `reply` has its verdict, its time and its `row`.
    fn add_unfinished(&mut self, row: usize, reply: Reply) -> (Reply, String);

    /// The closing lines. They follow those that say how the images were read.
    fn summary(&mut self) -> String;

    /// Writes the files that are about all rows.
    fn save(&self) -> Result<(), Error> {
        Ok(())
    }
}

/// Takes the results of a batch in any order.
pub struct Printer<R> {
    /// This is locked while printing, which can block. A worker must not spend its row's time waiting for it.
    state: Mutex<State<R>>,
    /// The rows that have started and have no result, with their starts.
    running: Mutex<BTreeMap<usize, Instant>>,
    limit: Option<Duration>,
}

struct State<R> {
    report: R,
    batch: Batch,
    options: Options,
    bar: ProgressBar,
    /// The results that wait for an earlier row's.
    waiting: BTreeMap<usize, (Reply, String)>,
    printed: usize,
    /// The first reply carries this, so that the replies' times add up.
    read_seconds: f64,
    /// The first failure to write a file, which waits until all verdicts are printed.
    unwritten: Option<Error>,
}

/// Runs `job`, which gives each result to the printer. `limit` is the time for each row. If the last
/// rows overrun it, or any overruns Ctrl-C, the watchdog reports them as unfinished and ends the process.
/// It also ends it once all rows are printed, so a caller with more to do gives no `limit`.
pub fn run_batch<R: RowReport>(
    batch: &Batch,
    options: &Options,
    limit: Option<Duration>,
    report: R,
    job: impl FnOnce(Settings, &Printer<R>) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let (mut settings, mut start) = (options.settings(), Instant::now());
    if batch.rows().len() == 1 && options.timeout.is_some() {
        // One image is one query, whose limit covers reading too.
        start = *clock::START;
    } else {
        settings.timeout = options.timeout;
    }
    let bar = progress::bar(batch.rows().len());
    let state = Mutex::new(State {
        report,
        batch: batch.clone(),
        options: options.clone(),
        bar: bar.clone(),
        waiting: BTreeMap::new(),
        printed: 0,
        read_seconds: clock::end_reading(),
        unwritten: None,
    });
    // The first row counts as running while the library prepares the network.
    let printer = Arc::new(Printer { state, running: Mutex::new([(batch.rows()[0], start)].into()), limit });
    let (listener, warning_bar) = (printer.clone(), bar.clone());
    settings.observer = Observer::new(move |event| match event {
        Event::Row(row) => _ = lock(&listener.running).entry(row).or_insert_with(Instant::now),
        Event::Warning(warning) => warning_bar.suspend(|| output::warn(warning)),
        _ => _ = listener.state.try_lock().map(|mut state| state.report.note(event)),
    });
    let watchdog = Watchdog::over_batch(printer.clone());
    let done = job(settings, &printer);
    drop(watchdog);
    bar.finish_and_clear();
    done.and_then(|()| lock(&printer.state).conclude())
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<R: RowReport> Printer<R> {
    /// Prints what can be printed now, and then lets `save` write the row's files.
    pub fn add(
        &self,
        row: usize,
        finding: &R::Finding,
        save: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Failure> {
        let mut state = lock(&self.state);
        lock(&self.running).remove(&row);
        let worded = state.report.add(finding);
        state.print_in_order(row, worded)?;
        let saved = save();
        state.unwritten = state.unwritten.take().or(saved.err());
        Ok(())
    }
}

impl<R: RowReport> Overrun for Printer<R> {
    fn conclude_if_overdue(&self, is_interrupted: bool) -> Option<Result<(), Failure>> {
        // Whoever holds the lock may be waiting for standard output, and the watchdog must not wait too.
        let mut state = self.state.try_lock().ok()?;
        let running = lock(&self.running).clone();
        let have_overrun = |limit: Duration| {
            running.values().all(|start| start.elapsed() > limit.saturating_add(BATCH_GRACE))
        };
        let have_all_started =
            state.printed + state.waiting.len() + running.len() == state.batch.rows().len();
        let is_overdue = have_all_started && self.limit.is_some_and(have_overrun);
        if !is_interrupted && !is_overdue {
            return None;
        }
        signals::make_fatal();
        let concluded = state.give_up(running).and_then(|()| state.conclude());
        // No late result may follow the summary.
        mem::forget(state);
        Some(concluded)
    }
}

impl<R: RowReport> State<R> {
    fn print_in_order(&mut self, row: usize, worded: (Reply, String)) -> Result<(), Failure> {
        self.bar.inc(1);
        self.waiting.insert(row, worded);
        while let Some(next) = self.batch.rows().get(self.printed).and_then(|row| self.waiting.remove(row)) {
            self.print(next)?;
        }
        Ok(())
    }

    fn print(&mut self, (mut reply, line): (Reply, String)) -> Result<(), Failure> {
        reply.statistics.read_seconds = mem::take(&mut self.read_seconds);
        reply.extra.extend(reading_fields(&self.batch));
        self.bar.suspend(|| reply.print(&self.options, || line))?;
        // A row that failed to print does not count, so that the watchdog never takes the batch for done.
        self.printed += 1;
        Ok(())
    }

    fn give_up(&mut self, running: BTreeMap<usize, Instant>) -> Result<(), Failure> {
        self.bar.finish_and_clear();
        for (row, start) in running {
            let mut statistics = Statistics::default();
            statistics.solve_seconds =
                start.elapsed().as_secs_f64().min(clock::elapsed() - clock::end_reading());
            let reply = Reply::new(watchdog::verdict(), &statistics).with("row", row);
            let worded = self.report.add_unfinished(row, reply);
            self.print_in_order(row, worded)?;
        }
        Ok(())
    }

    fn conclude(&mut self) -> Result<(), Failure> {
        // After Ctrl-C, a row may have ended although an earlier one never started.
        mem::take(&mut self.waiting).into_values().try_for_each(|worded| self.print(worded))?;
        if signals::is_interrupted() {
            let (printed, rows) = (self.printed, self.batch.rows().len());
            output::remark(format_args!("interrupted after {printed} of {rows} images"));
        }
        if !self.options.json {
            output::print(format_args!("\n{}\n{}", self.batch, self.report.summary()))?;
        }
        self.unwritten.take().or(self.report.save().err()).map_or(Ok(()), |error| Err(error.into()))
    }
}
