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

/// The time that reading took. The first call marks its end.
pub fn read_seconds() -> f64 {
    *READ_SECONDS.get_or_init(elapsed)
}
