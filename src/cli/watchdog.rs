//! Holds the time limit and answers Ctrl-C even where the library cannot, as while it reads a file.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use icpsolve::{Event, Verdict};

use super::objective::Bounds;
use super::options::Options;
use super::{Failure, clock, output, progress, reply, signals};

const POLL: Duration = Duration::from_millis(10);

/// How long a query has to notice the deadline or Ctrl-C itself, and to answer with its statistics.
const TIMEOUT_GRACE: Duration = Duration::from_millis(50);
const INTERRUPT_GRACE: Duration = Duration::from_millis(500);

/// The same for a batch, in both cases. It loses less, since the watchdog knows the results so far.
pub const BATCH_GRACE: Duration = Duration::from_millis(150);

/// A signal this soon after the first is no second one: `timeout` sends each twice.
const ECHO: Duration = Duration::from_millis(100);

static WATCH: Mutex<Option<Watch>> = Mutex::new(None);

enum Watch {
    Query {
        deadline: Option<Instant>,
        interrupt_grace: Duration,
        options: Options,
        /// The latest bounds on the optimum.
        bounds: Bounds,
        last_words: Box<dyn FnOnce(Verdict, Bounds) -> String + Send>,
    },
    Task {
        last_words: Box<dyn FnOnce() -> String + Send>,
    },
    Batch(Arc<dyn Overrun>),
}

/// A batch as the watchdog sees it.
pub trait Overrun: Send + Sync {
    /// If the batch is only waiting for rows that should have ended, prints what is left to print.
    fn conclude_if_overdue(&self, is_interrupted: bool) -> Option<Result<(), Failure>>;
}

/// Prints a last answer and ends the process just after a deadline or Ctrl-C, unless it is dropped first.
/// Drop it before printing the real answer: exactly one of the two then appears. There is one at a time.
#[must_use]
pub struct Watchdog(());

impl Watchdog {
    /// Keeps `--timeout` until the library reports that the search is over. `text` words the verdict,
    /// `Timeout` or `Unknown`, for a run without `--json`.
    pub fn over_query(
        options: &Options,
        text: impl FnOnce(Verdict, Bounds) -> String + Send + 'static,
    ) -> Self {
        Self::over_query_until(options.deadline(), options, json_or(options.json, text))
    }

    /// `last_words` gives all that is to be printed, with its line ends.
    pub fn over_query_until(
        deadline: Option<Instant>,
        options: &Options,
        last_words: impl FnOnce(Verdict, Bounds) -> String + Send + 'static,
    ) -> Self {
        Self::query(deadline, INTERRUPT_GRACE, options, Box::new(last_words))
    }

    /// Answers Ctrl-C while a batch's files are read. Its `--timeout` is for each image.
    pub fn over_reading(options: &Options) -> Self {
        Self::query(None, BATCH_GRACE, options, Box::new(json_or(options.json, |_, _| "unknown\n".into())))
    }

    /// For a command that is of no use half done, so that Ctrl-C is a failure.
    pub fn over_task(last_words: impl FnOnce() -> String + Send + 'static) -> Self {
        Self::set(Watch::Task { last_words: Box::new(last_words) })
    }

    pub fn over_batch(batch: Arc<dyn Overrun>) -> Self {
        Self::set(Watch::Batch(batch))
    }

    fn query(
        deadline: Option<Instant>,
        interrupt_grace: Duration,
        options: &Options,
        last_words: Box<dyn FnOnce(Verdict, Bounds) -> String + Send>,
    ) -> Self {
        let (options, bounds) = (options.clone(), Bounds::default());
        Self::set(Watch::Query { deadline, interrupt_grace, options, bounds, last_words })
    }

    fn set(new: Watch) -> Self {
        *watch() = Some(new);
        Self(())
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // If the watchdog has woken, this waits for the end of the process.
        *watch() = None;
    }
}

/// What every command does with the library's events.
pub fn observe(event: Event) {
    match event {
        Event::Warning(warning) => output::warn(warning),
        Event::Read => _ = clock::end_reading(),
        Event::Optimum(direction, low, high) => {
            if let Some(Watch::Query { bounds, .. }) = &mut *watch() {
                *bounds = Bounds::new(Some(direction), Some((low, high)), false);
            }
        }
        // An answer that came in time is not lost to the time that its certificate takes.
        Event::Decided(_) => {
            watch().take_if(|watch| matches!(watch, Watch::Query { .. }));
            progress::end();
        }
        Event::Progress(news) => progress::show(news),
        _ => {}
    }
}

/// Starts the thread behind every watchdog, which also passes Ctrl-C on to the queries.
pub fn spawn() -> io::Result<()> {
    let patrol = || {
        let mut interrupted = None;
        loop {
            thread::sleep(POLL);
            if signals::is_interrupted() {
                signals::STOP.request();
                interrupted.get_or_insert_with(Instant::now);
            }
            let waited = interrupted.map_or(Duration::ZERO, |since| since.elapsed());
            if waited > ECHO {
                signals::make_fatal();
            }
            let mut watch = watch();
            *watch = watch.take().map(|watch| watch.end_if_due(waited));
        }
    };
    thread::Builder::new().spawn(patrol).map(drop)
}

impl Watch {
    /// Ends the process, or gives the watch back. `waited` is the time since Ctrl-C.
    fn end_if_due(self, waited: Duration) -> Self {
        let is_past = |deadline: Option<Instant>| deadline.is_some_and(|end| end.elapsed() > TIMEOUT_GRACE);
        match self {
            Self::Query { deadline, interrupt_grace, options, bounds, last_words }
                if waited > interrupt_grace || is_past(deadline) =>
            {
                // Printing can block.
                signals::make_fatal();
                let _nothing_follows = io::stdout().lock();
                exit_after(reply::print_bare(&options, &last_words(verdict(), bounds)))
            }
            Self::Task { last_words } if waited > ECHO => {
                // Without words there is no need to wait for standard output, which the task may hold.
                let _ = Some(last_words()).filter(|words| !words.is_empty()).map(output::print);
                output::remark("interrupted");
                output::exit(signals::status())
            }
            Self::Batch(ref batch) => match batch.conclude_if_overdue(waited > BATCH_GRACE) {
                Some(printed) => exit_after(printed),
                None => self,
            },
            _ => self,
        }
    }
}

fn exit_after(printed: Result<(), Failure>) -> ! {
    output::exit(printed.inspect_err(|failure| output::complain(failure)).is_err().into())
}

/// The verdict of a query that was cut short.
pub fn verdict() -> Verdict {
    if signals::is_interrupted() { Verdict::Unknown } else { Verdict::Timeout }
}

/// Last words: the JSON line, or else `text`.
pub fn json_or(
    as_json: bool,
    text: impl FnOnce(Verdict, Bounds) -> String,
) -> impl FnOnce(Verdict, Bounds) -> String {
    move |verdict, bounds| if as_json { reply::bare_json(verdict, bounds) } else { text(verdict, bounds) }
}

fn watch() -> MutexGuard<'static, Option<Watch>> {
    WATCH.lock().unwrap_or_else(PoisonError::into_inner)
}
