//! The signals that the program catches. The watchdog acts on Ctrl-C.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use icpsolve::Stop;
use signal_hook::consts::{SIGABRT, SIGINT, SIGTERM};
use signal_hook::flag;

/// Ends every query of the process.
pub static STOP: LazyLock<Stop> = LazyLock::new(Stop::default);

static INTERRUPT: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
static IS_FATAL: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub fn catch() -> io::Result<()> {
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, IS_FATAL.clone())?;
        flag::register_usize(signal, INTERRUPT.clone(), signal as usize)?;
    }
    // When memory runs out, the runtime says so and then aborts. That is a failure, and needs no core dump.
    flag::register_conditional_shutdown(SIGABRT, 1, Arc::new(AtomicBool::new(true)))?;
    // Once this is caught, a write beyond `ulimit -f` fails as it does on a full disk.
    #[cfg(unix)]
    flag::register(signal_hook::consts::SIGXFSZ, Arc::<AtomicBool>::default())?;
    Ok(())
}

/// Whether Ctrl-C or SIGTERM has come.
pub fn is_interrupted() -> bool {
    INTERRUPT.load(Ordering::SeqCst) != 0
}

/// The exit status by which shells report the signal that has come.
pub fn status() -> u8 {
    128 + INTERRUPT.load(Ordering::SeqCst) as u8
}

/// From now on, Ctrl-C and SIGTERM end the process at once.
pub fn make_fatal() {
    IS_FATAL.store(true, Ordering::SeqCst);
}
