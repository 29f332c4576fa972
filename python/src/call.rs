//! Runs a call of the library while Python stays responsive.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use icpsolve::{Error, ErrorKind, Stop};
use pyo3::exceptions::{PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::progress::Bar;

/// How often Python gets to run its signal handlers.
const PULSE: Duration = Duration::from_millis(20);
const PULSES_PER_REDRAW: u32 = 12;

/// Runs `job` on another thread, and waits without the interpreter's lock. If a signal handler raises, as
/// that of Ctrl-C does, this requests the `stop` and raises too once the job has ended.
pub fn interruptibly<T: Send + 'static>(
    py: Python,
    stop: Stop,
    bar: Option<Bar>,
    job: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    let (running, mut ended) = mpsc::channel();
    let worker = thread::Builder::new().spawn(move || {
        let _running = running;
        job()
    })?;
    let waited = wait(py, &mut ended, bar.as_ref());
    let waited = waited.and(bar.map_or(Ok(()), |bar| bar.clear(py)));
    if waited.is_err() {
        stop.request();
        // Reading does not heed the stop, and a pipe may never end. A second signal gives up on the job.
        wait(py, &mut ended, None)?;
    }
    let result = py.detach(|| worker.join());
    waited?;
    result
        .map_err(|_| PyRuntimeError::new_err("icpsolve has a bug; standard error says where"))?
        .map_err(raise)
}

fn wait(py: Python, ended: &mut Receiver<()>, bar: Option<&Bar>) -> PyResult<()> {
    let mut pulses = 0;
    loop {
        let ended = &mut *ended;
        if py.detach(move || ended.recv_timeout(PULSE)) != Err(RecvTimeoutError::Timeout) {
            return Ok(());
        }
        py.check_signals()?;
        pulses = (pulses + 1) % PULSES_PER_REDRAW;
        bar.filter(|_| pulses == 0).map(|bar| bar.show(py)).transpose()?;
    }
}

pub fn raise(error: Error) -> PyErr {
    match error.kind() {
        ErrorKind::System => PyOSError::new_err(error.to_string()),
        _ => PyValueError::new_err(error.to_string()),
    }
}
