//! The tunables for the structure that is found in a program.

/// The most operators in one composite function, counted as in a tree. Exported activations have up to about 20.
pub const MAX_COMPOSITE_SIZE: u16 = 100;
/// A longer row begins a new layer, even in a network that has a single input.
pub const MAX_ROW_IN_COMPOSITE: usize = 8;
/// A polygon of this many cells is off by a few hundredths of the gap between its lines.
pub const MIN_CELLS: usize = 16;
/// A function that this many neurons share gets finer cells, since each cell is worked out once for all.
pub const MIN_SHARERS: usize = 8;
pub const SHARED_CELLS: usize = 96;
/// But not below this exponent of the spacing, where the neurons' ranges would seldom share a cell.
pub const FINEST_SHARED_SPACING: i16 = -8;
/// The share of a hull's turning that lies beyond each end of its table of tangents.
pub const TANGENT_TAIL: f64 = 0.05;

/// A ball in fewer dimensions is served as well by its cut and by splitting its inputs.
pub const MIN_BALL_DIMENSION: usize = 4;
/// A ball that has room for this share of the box's farthest corner excludes too little to pay.
pub const MAX_BALL_SHARE: f64 = 0.99;
/// The multiplier of a ball is sought within this factor of the largest that can be best. So many
/// bisections find it to 0.3%, which costs an L1 bound as much and an L2 bound far less.
pub const BALL_MULTIPLIER_RANGE: f64 = 1.0 / 65536.0;
pub const BALL_BISECTIONS: usize = 12;
/// The falsifier keeps to this share of a ball's room, so that its points stay inside when rounded to singles.
pub const INNER_BALL: f64 = 0.9999;
