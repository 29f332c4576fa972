//! The part of the table that tunes how points are proposed and repaired. A size is a number of operands.

// ---- The falsifier ----

/// Where more inputs of networks than this can move, a step follows only the signs of their slopes, as PGD
/// does in an L∞ ball. Among so many inputs the best point lies near a vertex of the box.
pub const MIN_SIGN_STEP_INPUTS: usize = 32;
/// The margin that a network's counterexample should have, so that it replays in single precision.
pub const REPLAY_MARGIN: f64 = 1e-4;
/// Over an attempt, the trust region shrinks from the whole box to this share of it.
pub const FINAL_TRUST: f64 = 0.02;
/// For this share of an attempt the lanes spread over the alternatives of a disjunction, and then each
/// follows its best. The alternative that is nearest at the start is often not the one that can be reached.
pub const SPREAD_SHARE: f64 = 0.7;
/// In a wider range, uniform samples and steps would hardly ever come near the small numbers that solve
/// most formulas.
pub const VAST_WIDTH: f64 = 1e6;
/// The lanes of a descent beyond these start near one of the best points so far, of which so many are kept.
pub const FRESH_LANES: usize = 16;
pub const HOPPING_POINTS: usize = 8;
/// A descent has paid if it leaves no more than this share of the least violation so far.
pub const PROGRESS_OF_DESCENT: f64 = 0.95;
/// A hop is between this share of the box and all of it. The descent after it takes short steps, so
/// that it stays in that basin.
pub const SHORTEST_HOP: f64 = 0.003;
pub const REACH_AFTER_HOP: f64 = 0.4;
/// The width of a sign's stand-in, in standard deviations of its argument. That deviation counts as higher by
/// this share of the mean in its layer.
pub const STEP_WIDTH: f64 = 3.0;
pub const LEAST_STEP_SPREAD: f64 = 0.1;
/// A network is binarised if it has more signs than the choice of a class takes, and one for so many dense rows.
/// Pooling leaves one for four.
pub const MAX_SIGNS_OF_CHOICES: usize = 16;
pub const DENSE_ROWS_PER_SIGN: usize = 8;
/// Only the first attempts propose a point at which doubles overflow, since checking one needs many bits.
pub const OVERFLOW_ATTEMPTS: usize = 2;
/// A point that seems to miss a constraint by more than this is not worth an exact check.
pub const HOPELESS_MISS: f64 = 1e-9;

// ---- Levenberg-Marquardt ----

/// These keep the table of derivatives at 16 MB, and a step's factorisation at about 10 ms.
pub const MAX_FIT_DERIVATIVES: usize = 2_000_000;
pub const MAX_FIT_UNKNOWNS: usize = 400;
/// A fit that needs more steps does better to start afresh.
pub const MAX_FIT_STEPS: usize = 100;
/// The distance, in units of the variables, that a strict comparison should keep from its border, so that
/// rounding the point does not break it.
pub const FIT_CLEARANCE: f64 = 1e-5;
/// The distance from all borders together at which the repair of a witness takes over.
pub const FIT_TOLERANCE: f64 = 1e-9;

// ---- The repair of a witness ----

/// A larger formula gets no repairs and no search for a simpler witness, since each takes many evaluations.
pub const MAX_REPAIR_SIZE: usize = 100_000;
/// A larger formula gets one round of repairs in place of three.
pub const SMALL_REPAIR_SIZE: usize = 2000;
/// Branches whose relative errors differ by less than this are tied, since a small move can swap them.
pub const BRANCH_TIE: f64 = 1e-6;
/// Beyond these, the exact simplex costs more than a new guess. Its work is the pivots times the size.
pub const MAX_LINEAR_REPAIR_SIZE: usize = 10_000;
pub const MAX_LINEAR_REPAIR_COLUMNS: usize = 3000;
pub const MAX_LINEAR_REPAIR_WORK: usize = 200_000;
/// Gauss-Newton needs a handful of steps at a regular root, and gains one bit a step at a double one.
pub const MAX_NEWTON_STEPS: usize = 30;
/// In operations on doubles, which makes some tens of milliseconds for a polish and for the choice of a
/// square system.
pub const MAX_NEWTON_WORK: usize = 50_000_000;
pub const MAX_ELIMINATION_WORK: usize = 20_000_000;
/// An inequality with less relative slack than this may be broken by the next step, so it is watched.
pub const NEARLY_ACTIVE: f64 = 1e-5;
/// A weak inequality with less room than this cannot hold on a whole box, so it is proved as an equation.
pub const ACTIVE: f64 = 1e-13;
/// Krawczyk's test takes cubic time in the number of equations.
pub const MAX_ROOT_EQUATIONS: usize = 200;
/// The relative radii of the boxes around a root. A box must be wider than the rounding of the
/// equations, and so narrow that the other constraints hold all over it.
pub const ROOT_RADII: [f64; 4] = [2e-15, 1e-13, 1e-11, 1e-8];
/// Sums of square roots are guessed for at most so many variables, since each of them has to be recognised.
pub const MAX_SURD_UNKNOWNS: usize = 40;
/// So many may be pinned to integers first, which is enough to fix a rigid motion in the plane or a rotation in space.
pub const MAX_PINNED_UNKNOWNS: usize = 3;
/// The two leading coefficients of a guessed polynomial together, and how far its root may be from the value. At a
/// tangency a value has only half of its digits, and one in a few hundred is then taken for a root by chance.
pub const MAX_SURD_COEFFICIENT: i32 = 40;
pub const SURD_TOLERANCE: f64 = 3e-8;
pub const TICKS_PER_SURD: usize = 80;

/// After a point at which rounding decides, the search for a witness may take so many times as long as the
/// query has so far, and at least this long. It cannot end by itself where exact arithmetic barely fails.
pub const TIME_PAST_BORDERLINE: u32 = 4;
pub const LEAST_TIME_PAST_BORDERLINE: std::time::Duration = std::time::Duration::from_secs(2);

/// What it costs to copy and lower a term for the test of such a point, which rations those tests.
pub const TICKS_TO_LOWER_A_TERM: u64 = 30;
