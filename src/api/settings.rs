//! What `verify`, `robust` and `solve` share.

use std::time::{Duration, Instant};

use super::{Error, ErrorKind, Stop};
use crate::pool::{MAX_THREADS, cores, on_large_stack};
use crate::solver::Options;

/// How a job runs. The defaults are those of the command line.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// Counts from the call, but for [`robust`](crate::robust) from the start of each image.
    pub timeout: Option<Duration>,
    /// Without a number, one for each core.
    pub threads: Option<usize>,
    /// With one thread and one seed, a job repeats exactly.
    pub seed: u64,
    /// A request, through a clone of this, ends the job early.
    pub stop: Stop,
}

impl Settings {
    /// Runs a job as the command line would, given the solver's options and the deadline.
    pub(super) fn run<T: Send>(
        &self,
        job: impl FnOnce(Options, Option<Instant>) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        if self.threads.is_some_and(|threads| !(1..=MAX_THREADS.into()).contains(&threads)) {
            return Err(ErrorKind::Setting.with(format_args!("threads: expected 1 to {MAX_THREADS}")));
        }
        let threads = self.threads.unwrap_or_else(cores);
        let options = Options { threads, seed: self.seed, stop: self.stop.clone(), ..Options::default() };
        let deadline = self.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        on_large_stack(|| job(options, deadline)).map_err(ErrorKind::System.because())?
    }
}
