//! How many threads the process can afford.

use crate::pool::cores;

/// Allocators reserve about 100 MB of addresses for each thread. The rest is for its data, and for the main stack.
const BYTES_PER_THREAD: u64 = 256 << 20;

/// The wanted number or one for each core, but no more than fit under `ulimit -v`.
pub fn affordable(wanted: Option<u16>) -> usize {
    let room = address_space().map_or(usize::MAX, |bytes| (bytes / BYTES_PER_THREAD).max(1) as usize);
    wanted.map_or_else(cores, usize::from).min(room)
}

/// Known on Linux only.
fn address_space() -> Option<u64> {
    let limits = std::fs::read_to_string("/proc/self/limits").ok()?;
    limits
        .lines()
        .find_map(|line| line.strip_prefix("Max address space"))?
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}
