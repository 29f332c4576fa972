//! Holds the time limit and answers Ctrl-C even where nobody looks, as while reading a file.

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::options::Options;
use super::{answer, output, signals};
use crate::solver::Outcome;

const POLL: Duration = Duration::from_millis(10);

/// How long a command has to notice the deadline or Ctrl-C itself, and to answer with its statistics.
const TIMEOUT_GRACE: Duration = Duration::from_millis(50);
const INTERRUPT_GRACE: Duration = Duration::from_millis(500);

/// A signal this soon after the first is no second one: `timeout` sends each twice.
const ECHO: Duration = Duration::from_millis(100);

static WATCH: Mutex<Option<Watch>> = Mutex::new(None);

enum Watch {
    Query {
        deadline: Option<Instant>,
        options: Options,
        last_words: Box<dyn FnOnce(&Outcome) -> String + Send>,
    },
    Chore {
        last_words: Box<dyn FnOnce() -> String + Send>,
    },
}

/// Prints a last answer and ends the process just after a deadline or Ctrl-C, unless it is dropped first.
/// Drop it before printing the real answer: exactly one of the two then appears. There is one at a time.
#[must_use]
pub struct Watchdog(());

impl Watchdog {
    /// Keeps `--timeout`. `text` words the outcome, `Timeout` or `Unknown`, for a run without `--json`.
    pub fn start(options: &Options, text: impl FnOnce(&Outcome) -> String + Send + 'static) -> Self {
        Self::until(options.deadline(), options, or_json(options.json, text))
    }

    /// `last_words` gives all that is to be printed, with its line ends.
    pub fn until(
        deadline: Option<Instant>,
        options: &Options,
        last_words: impl FnOnce(&Outcome) -> String + Send + 'static,
    ) -> Self {
        *watch() =
            Some(Watch::Query { deadline, options: options.clone(), last_words: Box::new(last_words) });
        Self(())
    }

    /// For a command that is of no use half done, so that Ctrl-C is a failure.
    pub fn over_chore(last_words: impl FnOnce() -> String + Send + 'static) -> Self {
        *watch() = Some(Watch::Chore { last_words: Box::new(last_words) });
        Self(())
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // If the watchdog has woken, this waits for the end of the process.
        *watch() = None;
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
            if let Some(due) = watch.take_if(|watch| watch.is_due(waited)) {
                due.end();
            }
        }
    };
    thread::Builder::new().spawn(patrol).map(drop)
}

impl Watch {
    /// `waited` is the time since Ctrl-C.
    fn is_due(&self, waited: Duration) -> bool {
        match self {
            Self::Query { deadline, .. } => {
                waited > INTERRUPT_GRACE
                    || deadline.is_some_and(|deadline| deadline.elapsed() > TIMEOUT_GRACE)
            }
            Self::Chore { .. } => waited > ECHO,
        }
    }

    fn end(self) -> ! {
        // Printing can block.
        signals::make_fatal();
        match self {
            Self::Query { options, last_words, .. } => {
                let _nothing_follows = io::stdout().lock();
                let printed = answer::print_bare(&options, &last_words(&outcome()));
                output::exit(printed.inspect_err(|failure| output::complain(failure)).is_err().into())
            }
            Self::Chore { last_words } => {
                // Without words there is no need to wait for standard output, which the chore may hold.
                let _ = Some(last_words()).filter(|words| !words.is_empty()).map(output::print);
                output::remark("interrupted");
                output::exit(signals::status())
            }
        }
    }
}

/// That of a query which was cut short.
pub fn outcome() -> Outcome {
    if signals::is_interrupted() { Outcome::Unknown } else { Outcome::Timeout }
}

/// Last words: the JSON line, or else `text`.
pub fn or_json(as_json: bool, text: impl FnOnce(&Outcome) -> String) -> impl FnOnce(&Outcome) -> String {
    move |outcome| if as_json { format!("{}\n", answer::bare_json(outcome)) } else { text(outcome) }
}

fn watch() -> MutexGuard<'static, Option<Watch>> {
    WATCH.lock().unwrap_or_else(PoisonError::into_inner)
}
