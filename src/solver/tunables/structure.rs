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

/// A sum is searched for functions of one variable if at most so many summands share a source.
pub const MAX_SUMMANDS_OF_ONE_SOURCE: usize = 4;
/// The bounds that a composite puts on the trail are widened by this share. Their negations then leave a
/// clear gap to what the next deduction finds, and the checker has room to round otherwise.
pub const COMPOSITE_MARGIN: f64 = 1e-9;

/// A gap of this share of the range contains its centre, and either side of it is a good bisection.
pub const MIN_GAP: f64 = 0.5;

/// A disjunction of so many boxes is decided in batches, each as a formula of its own. In one formula,
/// each box would cost time in proportion to all boxes.
pub const MIN_BOXES_FOR_BATCHES: usize = 64;
/// Each box of a batch slows the others a little, and each batch lowers the network anew. So a batch has
/// one box for so many terms of the other constraints, within these limits.
pub const TERMS_PER_BOX: usize = 32;
pub const BOXES_PER_BATCH: [usize; 2] = [32, 256];
/// The search decides a formula with fewer operations than this as fast as an enumeration would.
pub const MIN_COST_FOR_ENUMERATION: usize = 2000;
/// Only one in so many terms may read a varying input past the casts, or else those hide too little.
pub const TERMS_PER_EXPOSED_TERM: usize = 8;
/// A conversion to an integer type is two casts, one for each sign.
pub const MAX_ENUMERATED_CASTS: usize = 32;
/// Division of a whole tensor by one number would give each quotient a congruence lemma with a dozen others.
pub const MAX_TIED_WITH_ONE_DOMAIN: usize = 8;

/// A softmax of n logits takes n² exponentials in pairwise form, and each needs two backward passes.
pub const MAX_PAIRWISE_SOFTMAX: usize = 12;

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

/// A difference of two copies is sought up to so many operators below a constraint. Deeper down, as in
/// the maxima of a pooling layer, rows look like differences far more often than they are.
pub const MAX_DEPTH_OF_DIFFERENCE: usize = 8;
/// A norm's last magnitude lies at most this far below it, even in a balanced tree of maxima over an image.
pub const MAX_DEPTH_OF_NORM: usize = 20;
/// Matching recurses once for each operator on a path, so this bounds the stack.
pub const MAX_DEPTH_OF_COPIES: usize = 1_000;
/// Two unrelated rows of random weights leave 0.7 of their weight, and pruning half of a row leaves 0.15.
pub const MAX_UNCANCELLED_SHARE: f64 = 0.4;
/// Two summands are candidates for a pair if one weight is at most three times the other.
pub const MAX_DISTANCE_OF_COPIES: f64 = 0.5;
/// Matching by likeness takes the square of this for each row.
pub const MAX_GREEDY_SUMMANDS: usize = 256;
/// Matching ends after about ten milliseconds of failures.
pub const MAX_WASTED_SUMMANDS: usize = 200_000;
/// Lines in a difference's change are used unless they lie this many times as far apart as those of the
/// two copies. The copies' lines bring the looseness of all earlier layers with them.
pub const BONUS_FOR_CHANGES: f64 = 8.0;
/// A difference of two inputs that is narrower than this share of their widths is taken by its range.
pub const MAX_TIED_SHARE: f64 = 0.25;

/// Fewer neurons than this are split in no time. The factorisation for more takes seconds.
pub const COUPLED_NEURONS: std::ops::RangeInclusive<usize> = 16..=4_000;
/// The rows of a quadratic bound take up to 128 MB.
pub const MAX_COUPLING_ENTRIES: usize = 16_000_000;
/// So many neighbouring rows share a list of the sources that they read, and threads share a product with so many entries.
pub const ROWS_PER_BAND: usize = 48;
pub const MIN_SHARED_ENTRIES: usize = 1_000_000;
/// Early rounds underestimate the norm, and a factorisation costs a round for every fifty neurons. So it waits until the
/// norm may be higher by the share 1 / round, for each so many neurons.
pub const NEURONS_PER_CAUTION: f64 = 300.0;
/// A quadratic bound is proved on at least so many cells of each graph, and tuned on so many points.
pub const COUPLED_CELLS: usize = 128;
pub const COUPLED_POINTS: usize = 40;
/// The power iteration falls short of the squared norm by about this share.
pub const NORM_ALLOWANCE: f64 = 0.01;
/// Tuning ends once the bound is too high by this many times what the later half of the rounds has gained.
pub const QUADRATIC_OPTIMISM: f64 = 2.0;
/// It also ends if the bound is still too high by this many times what the lines left.
pub const MAX_LAG_BEHIND_LINES: f64 = 4.0;
pub const MIN_QUADRATIC_ROUNDS: usize = 32;
/// A bound that keeps this share of what the lines left is far out of reach.
pub const HOPELESS_SHARE: f64 = 0.2;
pub const MAX_QUADRATIC_ROUNDS: usize = 2_048;
/// The soft maxima start at this temperature, in units of each term's size, and cool as 1 / (1 + t / rounds).
/// A warm start finds the distributions quickly, and the last temperature costs under a percent of the bound.
pub const FIRST_TEMPERATURE: f64 = 0.2;
pub const COOLING_ROUNDS: f64 = 15.0;
pub const LAST_TEMPERATURE: f64 = 0.004;
/// An operand's squared deviation starts at about a third of the weight of its neuron's.
pub const FIRST_LOG_PULL: f64 = -1.0;
/// Adam's rates for the three kinds of multiplier, and the gradient below which it counts as noise.
/// They halve within so many rounds. All were tuned on sigmoid MNIST classifiers.
pub const QUADRATIC_RATES: [f64; 3] = [0.05, 0.28, 0.1];
pub const QUADRATIC_NOISE: f64 = 0.1;
pub const QUADRATIC_DECAY_ROUNDS: f64 = 60.0;
/// The singular vectors move with each step, so Adam's usual momentum would overshoot.
pub const QUADRATIC_MEMORIES: [f64; 2] = [0.3, 0.9];

/// A variable of the latest conflicts counts as this much wider for each of them, when one is to be halved.
pub const ACTIVITY_IN_BISECTION: f64 = 0.02;

/// The sieve gives symbols to so many inputs of a box. With more, bisection seldom ends.
pub const MAX_SIEVE_SYMBOLS: usize = 4;
/// Each of its passes computes every term that any box tests, so there may be only so many.
pub const MAX_SIEVED_TERMS: usize = 256;
/// The most parts of one box that each of its rounds tries.
pub const PARTS_PER_BOX: [usize; 4] = [32, 512, 8192, 131_072];
/// Each box that it refutes allows it so many more parts, which cost about what a search of that box would.
pub const CREDIT_PER_BOX: usize = 1024;
/// A part that survives so many bisections probably holds a solution.
pub const MAX_SIEVE_DEPTH: usize = 40;
/// A thread takes so many boxes at a time.
pub const BOXES_PER_SIFTING: usize = 64;
