//! Holds the time limit even where nobody looks at the clock, as while reading a file.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::output;
use crate::analysis::certificate::WRITING;

/// How long the solver has to notice the deadline itself, and to answer with its statistics.
const GRACE: Duration = Duration::from_millis(50);

/// Prints a last answer and ends the process just after a deadline, unless it is dropped first.
/// Drop it before printing the real answer: exactly one of the two then appears.
#[must_use]
pub struct Watchdog(Option<(mpsc::Sender<()>, JoinHandle<()>)>);

impl Watchdog {
    /// `last_words` gives the text to print, with its line ends.
    pub fn start(deadline: Option<Instant>, last_words: impl FnOnce() -> String + Send + 'static) -> Self {
        Self(deadline.map(|deadline| {
            let (leash, held) = mpsc::channel();
            let watch = move || {
                let patience = deadline.saturating_duration_since(Instant::now()).saturating_add(GRACE);
                if held.recv_timeout(patience) == Err(RecvTimeoutError::Timeout) {
                    let _writing = WRITING.lock();
                    let printed =
                        output::print(last_words()).inspect_err(|failure| output::complain(failure));
                    std::process::exit(printed.is_err().into());
                }
            };
            (leash, thread::spawn(watch))
        }))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Some((leash, thread)) = self.0.take() {
            drop(leash);
            // If the watchdog has woken, this waits for the end of the process.
            let _ = thread.join();
        }
    }
}
