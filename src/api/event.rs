//! What a job tells its caller while it runs.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use super::{Direction, Progress, Robustness, Verdict};

/// A step in a running job.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// Something that the user should know, such as that a model computes in float16.
    Warning(&'a str),
    /// The input is read, and solving begins.
    Read,
    /// Model checking begins with this depth.
    Depth(usize),
    /// The optimum is now proved to lie between these two bounds.
    Optimum(Direction, f64, f64),
    /// How far a query has come. A long search says so a few times a second.
    Progress(&'a Progress),
    /// Work on this row of a batch begins.
    Row(usize),
    /// What is known so far about a row whose robustness is being examined.
    Robustness(&'a Robustness),
    /// The search is over. Values and the certificate are still to be worked out.
    Decided(Verdict),
}

type Listener = Mutex<dyn FnMut(Event) + Send>;

/// Hears of a job's [`Event`]s, one at a time and on the job's threads. The default passes warnings
/// to the `log` crate, and ignores the rest.
#[derive(Clone, Default)]
pub struct Observer(Option<Arc<Listener>>);

impl Observer {
    pub fn new(listener: impl FnMut(Event) + Send + 'static) -> Self {
        Self(Some(Arc::new(Mutex::new(listener))))
    }

    pub(super) fn notify(&self, event: Event) {
        match (&self.0, event) {
            (Some(listener), _) => listener.lock().unwrap_or_else(PoisonError::into_inner)(event),
            (None, Event::Warning(warning)) => log::warn!("{warning}"),
            (None, _) => {}
        }
    }
}

impl fmt::Debug for Observer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Observer").finish_non_exhaustive()
    }
}
