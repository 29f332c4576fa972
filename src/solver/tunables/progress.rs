//! The tunables for following a search, and for handing on what it leaves open.

use std::time::Duration;

pub const REPORT_PERIOD: Duration = Duration::from_millis(200);
/// A bound on the margin takes at most so many backward passes, and intervals serve for the rest.
pub const MARGIN_PASSES: usize = 16;
/// It is renewed only once the ticks have grown by this factor, so that its share of the time vanishes.
pub const MARGIN_TICK_GROWTH: f64 = 1.25;
/// It looks through so many nested connectives.
pub const MARGIN_DEPTH: usize = 4;
/// A part of a remainder has at most so many splits.
pub const MAX_PART_DEPTH: usize = 256;
/// Each part pays for its own root. So a subtree stays whole if less than this share of all conflicts was in it.
pub const MIN_PART_WORK: f64 = 1.0 / 32.0;
/// With more free variables, no closest point is kept. Its copies would add a tenth to the memory of such a formula.
pub const MAX_INPUTS_OF_CLOSEST: usize = 1 << 18;
/// The closest point is evaluated after the time limit, so only in a program with at most so many variables, where
/// 32 weights count as one. That takes about a third of a second.
pub const MAX_SIZE_OF_CLOSEST: usize = 200_000;
