//! The tunables of the linear relaxation.

use super::{Share, Stage, Strength};

/// Inputs are split if the directions below hold this share of the total smear. What the other inputs
/// hold stays in every bound, however often those are halved.
pub const MIN_SMEAR_IN_DIRECTIONS: f64 = 0.95;
/// Choosing a split or a multiplier costs the square of the inputs considered, so only the weightiest are.
pub const MAX_DIRECTIONS: usize = 16;
/// A split at a kink has to promise this many times what the best input does, since it helps one neuron only.
pub const KINK_HANDICAP: f64 = 2.0;

/// At the root, bounds and descents alternate from cheap to dear, since most queries end at the first few.
pub const BEFORE_INPUT_SPLITS: &[Stage] = &[
    Stage::lines(None, 0),
    Stage::Descend { lanes: 8, steps: 10 },
    Stage::lines(Some(0), 0),
    Stage::Descend { lanes: 16, steps: 10 },
];
/// Splits of operands gain little each, so here the root is tuned for much longer.
pub const BEFORE_OPERAND_SPLITS: &[Stage] = &[
    Stage::lines(None, 0),
    Stage::lines(Some(0), 0).on(Share::ByNeed { least: 0.2, factor: 1.0 }),
    Stage::lines(None, 6),
    Stage::Descend { lanes: 8, steps: 5 },
    Stage::lines(Some(0), 0).on(Share::ByNeed { least: 0.3, factor: 1.5 }),
    Stage::lines(Some(0), 0),
    Stage::lines(None, 30),
    Stage::Descend { lanes: 16, steps: 40 },
    Stage::v_bounds(None, 40).on(Share::Fixed(ENCLOSED_SHARE)),
    Stage::v_bounds(Some(3), 40).on(Share::ByNeed { least: 0.6, factor: 0.0 }),
    Stage::Descend { lanes: 32, steps: 60 },
    Stage::v_bounds(Some(6), 40).on(Share::Fixed(0.97)),
    Stage::QUADRATIC,
    Stage::Bound(FIRST_REFINEMENT),
    Stage::Bound(FIRST_REFINEMENT),
    Stage::Bound(FIRST_REFINEMENT),
    Stage::v_bounds(Some(20), 80),
    Stage::QUADRATIC,
];
/// Descents and the tuning of inner bounds have had their turns on whole tensors, so what those lack comes first.
pub const AFTER_TENSORS: &[Stage] = &[
    Stage::lines(None, 0),
    Stage::QUADRATIC,
    Stage::Descend { lanes: 32, steps: 60 },
    Stage::v_bounds(Some(0), 40),
    Stage::Bound(FIRST_REFINEMENT),
    Stage::Bound(FIRST_REFINEMENT),
    Stage::Bound(FIRST_REFINEMENT),
    Stage::v_bounds(Some(20), 80),
    Stage::QUADRATIC,
];
/// In a stage with a focus, the operators with this share of the loss get V-shaped bounds. The others are
/// about a third of a convolution's neurons.
pub const ENCLOSED_SHARE: f64 = 0.97;
/// The gaps overstate the loss about twice, so a goal that needs to shed this share of it needs to shed nearly
/// all. Neither a few tighter operands nor tuning can do that.
pub const MAX_NEED_FOR_FOCUS: f64 = 0.4;
pub const MAX_NEED_FOR_TUNING: f64 = 0.45;
/// A narrower box narrows every operand, so all are bounded anew.
pub const AFTER_INPUT_SPLIT: Strength = Strength { inner: Some(0), is_fresh: false, ..Strength::INTERVALS };
/// A product's central plane is loosest at the corners of the box, where bounds are reached. Among at least so many
/// products, tuning the planes saves two fifths of the boxes.
pub const AFTER_SPLIT_OF_FACTORS: Strength = Strength { goal: 3, ..AFTER_INPUT_SPLIT };
pub const MIN_TUNED_PRODUCTS: usize = 8;
/// A split operand hardly changes the others, so only the goal's tuning goes on. With six rounds, the multipliers
/// can lag behind a deep dive, which then takes thousands of splits.
pub const AFTER_OPERAND_SPLIT: Strength = Strength { inner: None, goal: 8, ..AFTER_INPUT_SPLIT };

/// A refinement at the root has only the goal's cut to use. After splits, each lane's multipliers need more rounds.
const FIRST_REFINEMENT: Strength = Strength {
    inner: Some(3),
    focus: Some(Share::Fixed(0.95)),
    is_refinement: true,
    goal: 40,
    ..Strength::INTERVALS
};
pub const REFINEMENT: Strength =
    Strength { inner: Some(5), focus: None, goal: 12, is_fresh: false, ..FIRST_REFINEMENT };
/// A box is refined only if it lacks this many times what its best split promises, so that a whole tree is still to come.
pub const MIN_SPLITS_FOR_REFINEMENT: f64 = 2.0;
/// A refinement pays if it gains this share of that promise. After so many in a row that do not, the plain
/// turns get this many times its cost before the next.
pub const PAYING_REFINEMENT: f64 = 0.5;
pub const MAX_FAILED_REFINEMENTS: u32 = 4;
pub const GAP_OF_REFINEMENT: u64 = 8;
/// Each lane of a refinement has multipliers for the latest so many splits.
pub const MAX_REFINING_SPLITS: usize = 8;
/// The goal's cut is used if its value at the centre of the box is below this share of its reach. A shallower
/// one leaves each operand nearly its whole range.
pub const MAX_CENTRE_OF_CUT: f64 = 0.5;

/// After so many rounds, a goal's tuning ends if it lacks this many times what the later half of them has gained.
pub const MIN_GOAL_ROUNDS: usize = 8;
pub const GOAL_OPTIMISM: f64 = 3.0;
/// A block's fixed operands are folded into its constants if at most this share is left. That copies the
/// other weights, which the positions of a convolution have shared so far. So a program with more than so
/// many weights takes the second share.
pub const SHARE_LEFT_BY_FOLDING: [f64; 2] = [0.67, 0.1];
pub const MAX_WEIGHTS_TO_COPY: usize = 2_000_000;

/// The lanes of one backward pass: few enough that a layer's coefficients stay in the cache.
pub const BATCH_LANES: usize = 32;
/// More goals than this, as a thousand classes or the pixels of a segmentation are, choose no focus. Until the inner
/// operands have had their passes, a few such goals show whether the others are worth theirs.
pub const MAX_GOALS_ON_INTERVALS: usize = 256;
/// Starting a thread pays from about this many multiplications.
pub const MIN_SHARED_WORK: usize = 4_000_000;
/// The gaps in a table of tangents. Each costs every lane of a tuned pass two multiplications.
pub const TANGENT_GAPS: usize = 6;
/// Tuning moves α by this share in its first round, and by half as much after so many rounds.
pub const FIRST_LEARNING_RATE: f64 = 0.6;
pub const LEARNING_RATE_ROUNDS: f64 = 5.0;
/// A product's α moves by this multiple of that share, if the lane's point lies at a corner.
pub const PRODUCT_LEARNING_RATE: f64 = 0.5;
/// Tuning that resumes in the next box goes on as from this round, since it starts near the optimum.
pub const RESUMED_ROUND: usize = 4;
/// A goal that the search has just chosen starts from nothing, and all its splits build on the result.
pub const ROUNDS_FOR_NEW_GOAL: usize = 80;
/// A ReLU that is bounded from below loses little, so its gap counts by this share.
pub const LOSS_BELOW_KINK: f64 = 0.02;
/// The step of β in the first lane, as a share of the main constraint's width. Each further lane doubles it.
pub const SMALLEST_BETA_STEP: f64 = 0.01;
/// For each lane, the share of the last box's multipliers that it starts from. Those of a refuted box may be so
/// large that they make the next bound a hundred times worse than the root's.
pub const RESUMED_SHARES: [f64; 8] = [1.0, 1.0, 0.0, 1.0, 0.5, 1.0, 1.0, 1.0];
/// The sides of the polygon around a smooth function. Its error falls with their square. A program with more
/// than so many variables takes the second number, since there the polygons cost as much as the weights.
pub const POLYGON_SEGMENTS: [usize; 2] = [20, 10];
pub const MAX_SIZE_FOR_FINE_POLYGONS: usize = 10_000;
/// The most slopes in all affine enclosures, which take 64 MB.
pub const MAX_ENCLOSURE_ENTRIES: usize = 4_000_000;
/// As a share of the operand's width. With a vaguer enclosure, no V-shaped bound beats the chord.
pub const MAX_ENCLOSURE_ERROR: f64 = 0.3;
/// The LP over the cuts is dense, so it has at most this many entries and rows.
pub const MAX_CUT_ENTRIES: usize = 200_000;
pub const MAX_CUTS: usize = 200;
/// With more columns, that LP costs more than the rounds of tuning that it saves.
pub const MAX_LP_COLUMNS: usize = 100;
/// The cuts that tighten every pass, and how many of them one lane takes. Each costs every lane of every pass.
pub const MAX_KEPT_CUTS: usize = 8;
pub const LAGRANGIAN_STEPS: usize = 3;
/// The goal's cut is tuned for so many rounds, and a lane's multiplier for it found in so many bisections.
pub const GOAL_CUT_ROUNDS: usize = 12;
pub const CUT_BISECTIONS: usize = 9;
/// If the cuts leave this many times the room that the lines lose, a constraint is probably missing from the LP.
pub const SUSPICIOUS_SLACK: f64 = 2.0;
/// Each bound that is imported from the trail lengthens the reasons, so it has to gain this share of
/// the width. A constraint may end the search, and so needs less.
pub const MIN_IMPORTED_GAIN: f64 = 0.01;
pub const MIN_IMPORTED_CONSTRAINT_GAIN: f64 = 1e-6;
/// An exported bound has a long reason, so it has to gain this share of the width.
pub const MIN_EXPORTED_GAIN: f64 = 0.1;
/// Relative to its magnitude, a range this narrow is a constant that rounding has widened.
pub const MAX_FIXED_WIDTH: f64 = 1e-13;
/// An operator whose result is narrower than this loses too little to be worth a pass or a split.
pub const MIN_LOOSE_WIDTH: f64 = 1e-9;
/// Relative to its magnitude, a narrower range is mostly the error term, so its split is not advised.
pub const MIN_ADVISED_WIDTH: f64 = 1e-11;
