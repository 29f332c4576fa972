//! The solver's private modules, compiled from their own source, and a timer.

#[path = "../../src/pool/mod.rs"]
pub mod pool;

#[path = "../../src/numbers/mod.rs"]
pub mod numbers;

#[path = "../../src/proof"]
pub mod proof {
    pub mod literal;
}

use std::time::{Duration, Instant};

/// The seconds of the quickest call among many. Other load on the machine can only slow a call.
pub fn quickest(mut work: impl FnMut()) -> f64 {
    let (start, mut best) = (Instant::now(), Duration::MAX);
    while start.elapsed() < Duration::from_millis(300) {
        let call = Instant::now();
        work();
        best = best.min(call.elapsed());
    }
    best.as_secs_f64()
}
