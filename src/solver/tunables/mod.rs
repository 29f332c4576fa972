//! Every number that tunes the search, each with its reason. No verdict rests on any of them.
//!
//! Work is counted in ticks. A tick is about a tenth of a microsecond.

use std::time::Duration;

mod exact;
mod logic;
mod progress;
mod relaxation;
mod structure;
mod taylor;
mod tensors;
mod types;
mod witness;

pub use exact::*;
pub use logic::*;
pub use progress::*;
pub use relaxation::*;
pub use structure::*;
pub use taylor::*;
pub use tensors::*;
pub use types::{PerSize, Policy, Share, Stage, Strength};
pub use witness::*;

// ---- The scheduler ----

/// For work that is never rationed.
pub const ALWAYS: Policy = Policy { max_gap: 0.0, max_stretch: 1, ..ANY_THEORY };
/// A theory that never pays falls to a thirteenth of the effort, within about ten turns.
pub const ANY_THEORY: Policy = Policy {
    first: 0,
    min_gap: 0.0,
    max_gap: 12.0,
    patience: 3.0,
    max_stretch: 32,
    late_relief: 1,
    start_up: PerSize { variable: 0, weight: 0 },
    budget_share: 0.125,
    runs_early: false,
    head_start: None,
};
/// A conflict before all Booleans are decided saves so much that it may take a third of the effort.
pub const EARLY_TURN: Policy = Policy { max_gap: 2.0, patience: 5.0, ..SIMPLEX };
pub const RELAXATION: Policy = ANY_THEORY;
/// A turn revises only what has changed, so it is due nearly at once. Beside a leader, which has better
/// bounds on the same functions, it waits.
pub const COMPOSITES: Policy = Policy {
    min_gap: 0.05,
    patience: 10.0,
    max_stretch: 800,
    start_up: ALGEBRA.start_up,
    runs_early: true,
    ..ANY_THEORY
};
/// Where something is nonlinear, the linear part seldom changes its answer from one box to the next.
pub const SIMPLEX: Policy = Policy {
    min_gap: 0.25,
    max_gap: 24.0,
    max_stretch: 128,
    start_up: ALGEBRA.start_up,
    runs_early: true,
    ..ANY_THEORY
};
/// Where all is linear, the simplex decides each assignment of the Booleans, and nothing else does.
pub const SIMPLEX_ALONE: Policy = Policy { runs_early: true, ..ALWAYS };
/// The algebra settles what splitting never would, so it keeps a seventh of the effort. It waits a
/// little at first, since intervals end most queries sooner than it could multiply them out.
pub const ALGEBRA: Policy = Policy {
    first: 3_000,
    min_gap: 1.0,
    max_gap: 6.0,
    patience: 16.0,
    max_stretch: 64,
    start_up: PerSize { variable: 2, weight: 0 },
    ..ANY_THEORY
};
/// Least squares and the grid find the witnesses of equations, which descent and centres miss. They read every weight.
pub const LEAST_SQUARES: Policy =
    Policy { first: 1_500, max_stretch: 128, start_up: PerSize { variable: 10, weight: 2 }, ..ALGEBRA };
pub const GRID: Policy = Policy { first: 10_000, budget_share: 0.5, ..LEAST_SQUARES };
/// A repair is dearer than those and succeeds less often. It may read every weight in rationals.
pub const WITNESS_REPAIR: Policy = Policy {
    first: 0,
    min_gap: 2.0,
    max_gap: 12.0,
    patience: 9.0,
    start_up: PerSize { variable: 10, weight: 20 },
    ..LEAST_SQUARES
};
/// Descent reads the whole program, so a leader does not make it much less useful.
pub const LOCAL_DESCENT: Policy = Policy { max_gap: 14.0, max_stretch: 5, ..ANY_THEORY };
/// Fresh starts in the first box keep finding witnesses long after descent in a small box has stopped.
pub const GLOBAL_DESCENT: Policy = Policy { max_gap: 9.0, patience: 12.0, ..LOCAL_DESCENT };
pub const WITNESS_CHECK: Policy = Policy { max_stretch: 1, ..ANY_THEORY };

/// The least budget of an open-ended turn. Less would go to setting up.
pub const MIN_BUDGET: u64 = 15_000;
/// A conflict that costs this many of the other tasks' conflicts counts as a fruitless turn.
pub const MAX_PRICE_OF_CONFLICT: u64 = 16;
/// A fruitless turn counts once more for each so many ticks, so that a dear task backs off at once.
pub const TICKS_PER_FAILURE: u64 = 100_000;
/// If its early turns find only one in n conflicts, a theory may get a gap of n over this, as far as [`ANY_THEORY`] may.
pub const CONFLICTS_PER_GAP: f64 = 8.0;
/// Each conflict of a lead stretches the other tasks' gaps by this much, so a small layer costs them little.
pub const STRETCH_PER_LEAD: u64 = 4;
/// About a second.
pub const LONG_SEARCH_TICKS: u64 = 5_000_000;
/// However long a lead lasts, every task keeps one part in this many of the effort.
pub const MAX_STRETCHED_GAP: f64 = 400.0;
/// Even on the largest network, this many conflicts by the others show that the relaxation is not needed on every box.
pub const MAX_HEAD_START: u32 = 200;
/// How far a lead can grow beyond its head start. It is short, so that it is soon lost again.
pub const MAX_EARNED_LEAD: u32 = 0;
/// A leading relaxation files its runs for the certificate only with at most this many variables for
/// each dense row. That keeps a network's certificate small, but it lengthens the clauses of other formulas.
pub const MAX_SIZE_PER_DENSE_ROW: usize = 32;
/// A box that is set aside rules out `unsat`, so each theory has had this many turns before that.
pub const LAST_RESORT_TURNS: u64 = 2;

// ---- What things cost, from profiles on one core with AVX2 ----

/// One output of a differential equation, on a box or at a point.
pub const TICKS_PER_FLOW: u64 = 1_000;
pub const TICKS_PER_BOUND: u64 = 2;
pub const TICKS_PER_DECISION: u64 = 5;
pub const TICKS_PER_CONFLICT: u64 = 30;
/// The products of a weight with one group of SIMD lanes that fit in a tick.
pub const WEIGHTS_PER_TICK: u64 = 150;
/// The operators that the falsifier evaluates in a tick, for one lane. Visiting an operator costs two lanes more.
pub const EVALUATIONS_PER_TICK: u64 = 24;
/// An operator in a backward pass costs as much as this many weights.
pub const WORK_PER_OPERATOR: usize = 16;
/// The lines of one operator, and its table of tangents.
pub const TICKS_PER_LINE_PAIR: u64 = 2;
pub const TICKS_PER_TANGENT_TABLE: u64 = 12;
/// What a run of the relaxation, and one of least squares, costs on even the smallest program.
pub const TICKS_PER_RUN: u64 = 40;
pub const LEAST_SQUARES_OVERHEAD: u64 = 150;
/// Interval propagation and backward passes read the clock after about a millisecond at most.
pub const OPERANDS_PER_CLOCK_CHECK: usize = 10_000;
pub const WORK_PER_CLOCK_CHECK: usize = 1_000_000;

// ---- The search ----

/// Each round sets boxes aside once they are this narrow, as a share of the first box, and ends after
/// so many. Finer rounds follow, since a box that is set aside rules out `unsat`.
pub const ROUNDS: [(f64, usize); 4] = [(1e-6, 30), (1e-10, 100), (1e-14, 300), (0.0, 3000)];
/// The ticks for which independent components are searched together. Most queries end within that, and
/// it is about what it costs to set them apart.
pub const JOINT_BUDGET: u64 = 30_000;
pub const JOINT_BUDGET_PER_VARIABLE: u64 = 20;
/// Each turn of a component starts afresh but for its clauses, so this growth wastes at most a third.
pub const BUDGET_GROWTH: u64 = 4;
/// Each component that is set apart costs a copy of the program's tables.
pub const MAX_COMPONENTS: usize = 8;
/// A shorter search is not worth starting a thread for.
pub const SOLO_TIME: Duration = Duration::from_millis(4);
/// Among Booleans, each part of a search has to learn most clauses for itself. Divided before the activities have
/// settled, a short refutation takes up to three times the conflicts.
pub const TIME_BEFORE_DIVIDING_BOOLEANS: Duration = Duration::from_secs(3);
/// Until then, and after so many conflicts, the threads are a portfolio that exchanges clauses up to this length.
pub const CONFLICTS_BEFORE_PORTFOLIO: u64 = 10;
pub const MAX_EXCHANGED_LENGTH: usize = 30;
/// Each worker of a portfolio has to propagate the clauses of all.
pub const MAX_PORTFOLIO: usize = 8;
/// The unit of the Luby sequence, as in MiniSat.
pub const RESTART_CONFLICTS: u64 = 100;
/// After so many restarts the unit is the longer one. Early restarts undo bad first choices, but a hard
/// refutation takes fewer conflicts in long runs.
pub const EARLY_RESTARTS: u64 = 15;
pub const LATE_RESTART_CONFLICTS: u64 = 1500;
/// As in MiniSat.
pub const ACTIVITY_DECAY: f64 = 0.95;
/// After the early restarts. A longer memory saves about a sixth of the conflicts of a hard refutation.
pub const LATE_ACTIVITY_DECAY: f64 = 0.99;
/// A Boolean with less than this share of one bump has had no part in recent conflicts, and is decided
/// only if a constraint depends on it.
pub const STALE_ACTIVITY: f64 = 1e-3;
/// A number with a gap starts with this share of one bump.
pub const PRIOR_ACTIVITY: f64 = 0.01;
/// Learned clauses are halved once their literals exceed this load, which then grows by a step. On random
/// 3-SAT, a step of 10,000 saves few conflicts and makes each one dearer.
pub const FIRST_CLAUSE_LOAD: usize = 100_000;
pub const CLAUSE_LOAD_STEP: usize = 1_500;
/// Beside a leader, a long clause is hardly more than the decisions of its box, and never applies again. So
/// those are forgotten after so many conflicts.
pub const CONFLICTS_REMEMBERED_BY_LEADER: u64 = 64;
/// What a clause weighs beyond its literals, since its watches are visited at every bound on their sides.
pub const CLAUSE_OVERHEAD: usize = 30;
/// A learned clause within both of these is never deleted. The glue is Glucose's; the length keeps out
/// clauses that hold a whole layer's bounds.
pub const KEPT_GLUE: u32 = 2;
pub const KEPT_LENGTH: usize = 8;
/// Beyond this, glue says little about a clause, and its last use says more.
pub const MAX_TELLING_GLUE: u32 = 30;
/// Minimising a clause recurses this deep at most. Longer chains are rare.
pub const MAX_MINIMISING_DEPTH: usize = 100;
/// After this many decisions without a conflict, the leader's splits have to bear on a broken constraint.
pub const LONG_DIVE: u64 = 12;
/// A wider first range counts as this wide, so that an unbounded variable is not split for ever.
pub const MAX_FIRST_WIDTH: f64 = 1e3;
/// The approximate encoding's staircase around a sigmoid has no finer steps than this.
pub const STAIR_RESOLUTION: f64 = 1e-3;
/// A variable that reaches this many operators through rows moves them all, so its influence says more than its width.
pub const MIN_LAYER_WIDTH: f64 = 10.0;
/// This many rows of a block estimate an influence well enough, and spare reading all weights.
pub const INFLUENCE_ROWS: usize = 48;

// ---- The searches for a witness ----

/// A program with more variables opens with a descent in one lane. Eight would take 32 MB and more,
/// and a huge formula that is easy should need little memory beyond its own.
pub const MAX_SIZE_FOR_FIRST_LANES: usize = 500_000;

/// The lanes and steps of the descent that opens a query, and of the later ones.
pub const FIRST_DESCENT: (usize, usize) = (8, 20);
pub const LOCAL_DESCENT_SIZE: (usize, usize) = (8, 8);
pub const GLOBAL_DESCENT_SIZE: (usize, usize) = (32, 20);
/// A descent of more ticks than this has to wait for so many times as much other work. One that the
/// relaxation asks for at its root is shortened instead, but not below these steps.
pub const FREE_DESCENT: u64 = 1_500_000;
pub const SEARCH_PER_DESCENT: u64 = 10;
pub const ROOT_PER_DESCENT: u64 = 5;
pub const MIN_DESCENT_STEPS: usize = 3;
/// A descent mends one constraint in a step, so with more Booleans than this the first one only samples.
pub const MAX_BOOLEANS_FOR_DESCENT: usize = 200;
/// `--engine icp` tests the halves along this many variables first. More found nothing more on the ETCS networks.
pub const FIRST_HALVES: usize = 4;
/// The grid's integers stay this near to zero, in one stage after another. Most solutions are small.
pub const GRID_RADII: [f64; 6] = [1.0, 2.0, 4.0, 8.0, 32.0, 1024.0];

// ---- Intervals ----

/// A cycle such as `x < y < x` could go on narrowing for ever.
pub const MAX_SWEEPS: usize = 40;
/// A bound that gains less than this share of the width is not worth waking the neighbours for.
pub const MIN_GAIN: f64 = 0.02;
/// Only a first sweep narrows a range that is this much finer than the round's resolution.
pub const FLOOR_OF_RESOLUTION: f64 = 0.05;
/// A lone row up to this long is summed term by term, which keeps open ends. A longer one is a dot product.
pub const MAX_SHORT_ROW: usize = 64;
/// From this length on, a dot product is worth its set-up for the row of a neuron. Where its end comes within
/// this share of the row's magnitude of a bound, the row is summed term by term after all.
pub const MIN_NEURON_ROW: usize = 5;
pub const MAX_TIE: f64 = 1e-13;
/// For a row longer than this, a conflict that needs two rows of its block gets all operands as reasons, which saves reading weights.
pub const MAX_ROW_EXPLAINED_ALONE: usize = 8;
