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

    /// Hears of the library's events.
    fn note(&mut self, _event: Event) {}

    /// Words a result, and counts it for the summary.
    fn add(&mut self, finding: &Self::Finding) -> (Reply, String);

    /// The same for a row that the watchdog gives up on. `reply` has its verdict, its time and its `row`.
    fn add_unfinished(&mut self, row: usize, reply: Reply) -> (Reply, String);

    /// The closing lines. They follow those that say how the images were read.
    fn summary(&mut self) -> String;
}

/// Takes the results of a batch in any order.
pub struct Printer<R>(Mutex<State<R>>);

struct State<R> {
    report: R,
    batch: Batch,
    options: Options,
    limit: Option<Duration>,
    bar: ProgressBar,
    /// The rows that have started and have no result, with their starts.
    running: BTreeMap<usize, Instant>,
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
    let printer = Arc::new(Printer(Mutex::new(State {
        report,
        batch: batch.clone(),
        options: options.clone(),
        limit,
        bar: progress::bar(batch.rows().len()),
        running: BTreeMap::from([(batch.rows()[0], start)]),
        waiting: BTreeMap::new(),
        printed: 0,
        read_seconds: clock::end_reading(),
        unwritten: None,
    })));
    let listener = printer.clone();
    settings.observer = Observer::new(move |event| listener.state().note(event));
    let watchdog = Watchdog::over_batch(printer.clone());
    let done = job(settings, &printer);
    drop(watchdog);
    printer.state().bar.finish_and_clear();
    done.and_then(|()| printer.state().conclude())
}

impl<R: RowReport> Printer<R> {
    /// Prints what can be printed now, and then lets `save` write the row's files.
    pub fn add(
        &self,
        row: usize,
        finding: &R::Finding,
        save: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Failure> {
        let mut state = self.state();
        let worded = state.report.add(finding);
        state.print_in_order(row, worded)?;
        let saved = save();
        state.unwritten = state.unwritten.take().or(saved.err());
        Ok(())
    }

    fn state(&self) -> MutexGuard<'_, State<R>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<R: RowReport> Overrun for Printer<R> {
    fn conclude_if_overdue(&self, is_interrupted: bool) -> Option<Result<(), Failure>> {
        // Whoever holds the lock may be waiting for standard output, and the watchdog must not wait too.
        let mut state = self.0.try_lock().ok()?;
        let limit = state.limit.map_or(Duration::MAX, |limit| limit.saturating_add(BATCH_GRACE));
        let started = state.printed + state.waiting.len() + state.running.len();
        let is_overdue = started == state.batch.rows().len()
            && state.running.values().all(|start| start.elapsed() > limit);
        if !is_interrupted && !is_overdue {
            return None;
        }
        signals::make_fatal();
        let concluded = state.give_up().and_then(|()| state.conclude());
        // No late result may follow the summary.
        mem::forget(state);
        Some(concluded)
    }
}

impl<R: RowReport> State<R> {
    fn note(&mut self, event: Event) {
        match event {
            Event::Row(row) => _ = self.running.entry(row).or_insert_with(Instant::now),
            Event::Warning(warning) => self.bar.suspend(|| output::warn(warning)),
            _ => self.report.note(event),
        }
    }

    fn print_in_order(&mut self, row: usize, worded: (Reply, String)) -> Result<(), Failure> {
        self.bar.inc(1);
        self.running.remove(&row);
        self.waiting.insert(row, worded);
        while let Some(next) = self.batch.rows().get(self.printed).and_then(|row| self.waiting.remove(row)) {
            self.print(next)?;
        }
        Ok(())
    }

    fn print(&mut self, (mut reply, line): (Reply, String)) -> Result<(), Failure> {
        reply.statistics.read_seconds = mem::take(&mut self.read_seconds);
        reply.extra.extend(reading_fields(&self.batch));
        self.printed += 1;
        self.bar.suspend(|| reply.print(&self.options, || line))
    }

    fn give_up(&mut self) -> Result<(), Failure> {
        self.bar.finish_and_clear();
        for (row, start) in mem::take(&mut self.running) {
            let mut statistics = Statistics::default();
            statistics.solve_seconds =
                (start.elapsed().as_secs_f64()).min(clock::elapsed() - clock::end_reading());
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
        self.unwritten.take().map_or(Ok(()), |error| Err(error.into()))
    }
}
