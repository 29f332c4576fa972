//! The types of the table's entries.

/// How the scheduler rations a task. A gap is the wait after a fruitless turn, as a multiple of what
/// that turn cost, so a task at the gap `g` has about `1 / (1 + g)` of the effort.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    /// The ticks of the whole search before its first turn.
    pub first: u64,
    /// After `n` further fruitless turns the gap is `min_gap + (n / patience)²`, up to `max_gap`.
    pub min_gap: f64,
    pub max_gap: f64,
    pub patience: f64,
    /// The most by which another theory's lead multiplies the gap.
    pub max_stretch: u64,
    /// The stretch is divided by this once the search has proved to be long.
    pub late_relief: u64,
    /// About the ticks of its first turn for each of the program's variables and weights. Beside a
    /// leader, that turn waits as if it had been wasted already.
    pub start_up: PerSize,
    /// An open-ended turn may take this share of the search's ticks so far.
    pub budget_share: f64,
    /// Whether it also gets turns while Booleans are open.
    pub runs_early: bool,
    /// For a theory that advises splits and so may lead: its lead, in conflicts, at the start.
    pub head_start: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct PerSize {
    pub variable: u64,
    pub weight: u64,
}

/// How hard a run of the relaxation tries. The numbers are rounds of tuning.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Strength {
    /// For the operands of inner operators. `None` leaves those to intervals.
    pub inner: Option<usize>,
    /// Which of those operands get passes, if not all.
    pub focus: Option<Share>,
    /// Whether their passes use the splits and the goal's cut.
    pub is_refinement: bool,
    /// For the constraints.
    pub goal: usize,
    /// Whether to compute affine enclosures, which let all later tuning use V-shaped bounds. At the root only.
    pub v_bounds: bool,
    /// Whether to try a quadratic bound against each constraint and atom that is still open.
    pub is_quadratic: bool,
    /// Whether tuning starts from scratch.
    pub is_fresh: bool,
}

impl Strength {
    /// Only draws the lines, on the ranges that intervals give.
    pub const INTERVALS: Self = Self {
        inner: None,
        focus: None,
        is_refinement: false,
        goal: 0,
        v_bounds: false,
        is_quadratic: false,
        is_fresh: true,
    };
}

/// The share of each layer's loss whose operators get tighter operands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Share {
    /// If the goals need to shed too much of their loss, all operators take part.
    Fixed(f64),
    /// It grows with the share of their loss that the goals need to shed. If they need too much, the stage
    /// is left out.
    ByNeed { least: f64, factor: f64 },
}

/// One turn of a leading relaxation before the first split.
#[derive(Clone, Copy, Debug)]
pub enum Stage {
    Bound(Strength),
    /// Asks the falsifier for a descent.
    Descend {
        lanes: usize,
        steps: usize,
    },
}

impl Stage {
    pub const fn lines(inner: Option<usize>, goal: usize) -> Self {
        Self::Bound(Strength { inner, goal, ..Strength::INTERVALS })
    }

    pub const fn on(self, share: Share) -> Self {
        match self {
            Self::Bound(strength) => Self::Bound(Strength { focus: Some(share), ..strength }),
            descent => descent,
        }
    }

    pub const QUADRATIC: Self = Self::Bound(Strength { is_quadratic: true, ..Strength::INTERVALS });

    pub const fn v_bounds(inner: Option<usize>, goal: usize) -> Self {
        Self::Bound(Strength { inner, goal, v_bounds: true, ..Strength::INTERVALS })
    }
}
