//! The part of the table that tunes branch and prune with Taylor models.

use super::{ALGEBRA, Policy};

/// Its turns are fruitless until the last, and it retires soon where it cannot succeed. So it has most of the
/// effort for about two seconds, and a good part after that. A leader ends short searches sooner, but its boxes grow
/// faster in number.
pub const TAYLOR: Policy = Policy {
    first: 5_000,
    min_gap: 0.08,
    max_gap: 0.4,
    patience: 400.0,
    max_stretch: 2000,
    late_relief: 8,
    budget_share: 0.5,
    ..ALGEBRA
};
/// With more than six inputs it succeeds less often, and takes longer to retire.
pub const TAYLOR_ON_MANY_INPUTS: Policy = Policy { min_gap: 0.5, max_gap: 1.0, ..TAYLOR };
/// The boxes grow exponentially with the inputs, and the work on each with their square.
pub const MAX_TAYLOR_INPUTS: usize = 10;
/// Each part of a disjunction gets boxes of its own, up to so many.
pub const MAX_TAYLOR_CASES: usize = 64;
/// In variables and weights. Beyond it, a box takes a millisecond, and the relaxation's matrix products do better.
pub const MAX_TAYLOR_SIZE: usize = 30_000;
/// As a share of an input's first width. In a narrower box, the error is mostly that of rounding.
pub const TAYLOR_RESOLUTION: f64 = 1e-8;
/// A box that has been narrowed to less than this share is enclosed again before it is halved.
pub const VOLUME_AFTER_NARROWING: f64 = 0.4;
/// So many constraints may be added to the one that is nearest to failing. At most one for each input can matter.
pub const MAX_JOINED_CONSTRAINTS: usize = MAX_TAYLOR_INPUTS;
/// What a pass over a model's coefficients costs, and the derivatives of a function in the same unit.
pub const COEFFICIENTS_PER_TICK: usize = 150;
pub const COEFFICIENTS_PER_FUNCTION: usize = 900;
