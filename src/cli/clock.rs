//! The time since the process started.

use std::sync::{LazyLock, OnceLock};
use std::time::Instant;

/// `main` reads it first.
pub static START: LazyLock<Instant> = LazyLock::new(Instant::now);

static READ_SECONDS: OnceLock<f64> = OnceLock::new();

/// In seconds.
pub fn elapsed() -> f64 {
    START.elapsed().as_secs_f64()
}

/// Gives the time that reading took. Only the first call counts.
pub fn end_reading() -> f64 {
    *READ_SECONDS.get_or_init(elapsed)
}
