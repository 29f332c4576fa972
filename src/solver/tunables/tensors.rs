//! The tunables of the work on whole tensors.

use std::ops::RangeInclusive;

/// A sweep up the layers, and then the goals' passes. The numbers are rounds of tuning.
#[derive(Clone, Copy, Debug)]
pub struct Sweep {
    /// For the operands of activations. `None` leaves them as they are.
    pub inner: Option<usize>,
    pub goal: usize,
    pub v_bounds: bool,
    /// With one, only the neurons that matter to the open goals get passes.
    pub focus: Option<Focusing>,
}

/// The *need* is the largest share of its loss that a goal has to shed.
#[derive(Clone, Copy, Debug)]
pub struct Focusing {
    /// From this need on, the sweep is left out.
    pub max_need: f64,
    /// The share of each layer's loss that gets passes is `least + factor * need`, or all of it from
    /// [`MAX_NEED_FOR_FOCUS`](super::MAX_NEED_FOR_FOCUS) on.
    pub least: f64,
    pub factor: f64,
}

#[derive(Clone, Copy, Debug)]
pub enum Turn {
    Sweep(Sweep),
    /// With so many steps.
    Descent(usize),
}

const fn plain(inner: Option<usize>, goal: usize) -> Turn {
    Turn::Sweep(Sweep { inner, goal, v_bounds: false, focus: None })
}

const fn shaped(inner: Option<usize>, goal: usize) -> Turn {
    Turn::Sweep(Sweep { inner, goal, v_bounds: true, focus: None })
}

const fn focused(
    inner: Option<usize>,
    goal: usize,
    v_bounds: bool,
    [max_need, least, factor]: [f64; 3],
) -> Turn {
    Turn::Sweep(Sweep { inner, goal, v_bounds, focus: Some(Focusing { max_need, least, factor }) })
}

const ANY_NEED: f64 = f64::INFINITY;

/// From cheap to dear, since most queries end at the first few.
pub const TURNS_ON_MANY_INPUTS: &[Turn] = &[
    plain(None, 0),
    Turn::Descent(1),
    focused(Some(0), 0, false, [0.4, 0.3, 1.5]),
    focused(Some(0), 0, false, [ANY_NEED, 1.0, 0.0]),
    Turn::Descent(8),
    focused(None, 20, false, [0.12, 0.0, 0.0]),
    focused(None, 30, true, [0.2, 0.0, 0.0]),
    focused(Some(3), 30, true, [0.2, 0.6, 0.0]),
    Turn::Descent(20),
    focused(Some(6), 40, true, [ANY_NEED, 0.955, 0.0]),
    focused(Some(20), 80, true, [0.1, 1.0, 0.0]),
];
/// These follow where the loose neurons are too many for a quadratic bound, which is the search's best means.
pub const LAST_TURNS: &[Turn] = &[Turn::Descent(60), focused(Some(20), 80, true, [ANY_NEED, 1.0, 0.0])];
/// Each switch that is settled counts, so none has the focus.
pub const TURNS_ON_SWITCHES: &[Turn] =
    &[plain(None, 0), plain(Some(0), 0), shaped(None, 30), shaped(Some(3), 30)];
/// A half of a box is cheaper than tuning the inner bounds. Its descent only tries the corners that the bounds point to.
pub const TURNS_BEFORE_BISECTION: &[Turn] = &[plain(Some(0), 10), Turn::Descent(10)];
pub const TURNS_AFTER_BISECTION: &[Turn] = &[plain(Some(0), 10), Turn::Descent(0)];

/// Up to so many varying inputs, a zonotope bounds the first box, and boxes are bisected.
pub const MAX_BISECTED_INPUTS: usize = 64;
/// A box that is still open at this depth holds a tie or needs several goals at once, and the search is better at both.
pub const MAX_BISECTIONS: usize = 40;
/// The search also takes over a smaller network at once, and after so many splits any query that would need this many in all.
pub const MIN_BISECTED_MULTIPLICATIONS: usize = 1_000_000;
pub const TRIAL_BISECTIONS: u64 = 100;
pub const MAX_EXPECTED_BISECTIONS: f64 = 10_000.0;
/// A row of a zonotope takes 128 bytes, and a layer can double their number.
pub const MAX_ZONOTOPE_ROWS: usize = 4_000_000;

/// A network with more multiplications is *large*, and never becomes terms.
pub const MAX_MULTIPLICATIONS_AS_TERMS: usize = 500_000_000;
/// A large network is also *heavy*, as is one with more nonlinear terms than this. Its bounds need seconds before they
/// begin, so a descent of so many steps comes first.
pub const MAX_NONLINEAR_TERMS: usize = 1_000_000;
pub const FIRST_DESCENT_ON_HEAVY: RangeInclusive<usize> = 3..=10;
/// A shorter descent shrinks its steps as if it had so many.
pub const MIN_DECAY_STEPS: usize = 10;

/// If an output's enclosure at the centre is wider than this share of its size, the centre is evaluated with more bits.
pub const MAX_CENTRE_WIDTH: f64 = 1e-4;
/// A range that gains less than this share of its width is not worth new lines.
pub const MIN_DEVIATION_GAIN: f64 = 1e-3;
/// A thread draws so many neurons' lines at a time, and starting one pays from so many products with a row of lanes.
pub const LINES_PER_JOB: usize = 2048;
pub const MIN_SHARED_ROW_WORK: usize = 250_000;
