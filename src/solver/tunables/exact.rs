//! The limits of the simplex and the algebra. Both compute in rationals, whose length can explode.

use super::Policy;

// ---- The fragment of the program that they read ----

/// The most weights and operators in the fragment. Loading that many takes a few milliseconds.
pub const MAX_FRAGMENT_SIZE: usize = 40_000;
/// A dense block is a layer of a network, and is left out, if this many of its rows feed an activation.
pub const MIN_NEURONS: usize = 4;
/// A layer with at most this many weights stays if its activations are piecewise linear, as in a
/// small sum of absolute values. The simplex decides those exactly.
pub const MAX_SMALL_LAYER: usize = 64;
/// A row over more neurons than this is a network's output. Lowering dissolves a shorter one into
/// the constraints that mention it, and those have to stay.
pub const MAX_NEURONS_IN_ROW: usize = 16;
/// Rows up to this long count as part of an activation, as `x / sqrt(2)` does in GELU.
pub const MAX_ROW_IN_ACTIVATION: usize = 2;

// ---- The simplex ----

/// A check gives up on a pivot that would update more entries than this, since the tableau has filled in.
pub const MAX_PIVOT_ENTRIES: usize = 200_000;
/// A check gives up once a pivot leaves a coefficient with more bits than this. Each further pivot
/// would take time quadratic in that length.
pub const MAX_COEFFICIENT_BITS: usize = 1 << 13;
/// A row is repaired without a pivot only if it and the column have at most this many entries. With more, the
/// attempt seldom succeeds.
pub const MAX_PATCHED_ENTRIES: usize = 4;
/// With long numbers one pivot can last for seconds, so it reads the clock after this many entries.
pub const ENTRIES_PER_CLOCK_CHECK: usize = 256;
/// A bound from a nonlinear operator is rounded outward to this many bits, which keeps the rationals short.
pub const SIMPLEX_BOUND_BITS: u32 = 16;
/// A product gets a row for each value at which a factor is fixed, and rows are never removed. So
/// there are at most this many of them for each operator, on average.
pub const PIECES_PER_OPERATOR: usize = 12;

// ---- The algebra ----

/// A larger polynomial is not multiplied out, and its variable stands for it. The cost of a product
/// grows with the square of the terms.
pub const MAX_TERMS: usize = 150;
pub const MAX_DEGREE: usize = 16;
/// Products multiply the lengths of bounds too, so the algebra rounds them further than the simplex does.
pub const ALGEBRA_BOUND_BITS: u32 = 8;
/// An application of a function is related to at most this many earlier ones, which keeps the number
/// of pairs linear.
pub const MAX_RELATIVES: usize = 24;
/// Each round of products may use the monomials that the one before brought in, so each has many more facts.
pub const PRODUCT_ROUNDS: usize = 3;
/// Completing the square takes cubic time, so it is not tried on a quadratic with more terms than this.
pub const MAX_QUADRATIC_TERMS: usize = 60;
/// This many violated facts join the simplex between two checks. A check often repairs the others for free.
pub const FACTS_PER_CHECK: usize = 12;
/// The algebra first looks at its budget after this many pivots, and then after twice as many each time.
pub const FIRST_PIVOTS: usize = 20;
/// The most bits in a polynomial times its degree for Sturm's test. Beyond that, the remainders grow too long.
pub const MAX_STURM_SIZE: usize = 15_000;

// ---- The complete procedures ----

/// They need no boxes, so a turn ends a query or is lost. Hence the turns are few and grow quickly.
pub const COMPLETE: Policy =
    Policy { first: 6_000, min_gap: 0.75, max_gap: 2.0, patience: 8.0, budget_share: 1.0, ..super::ALGEBRA };
/// Multiplying out, and clearing denominators, may each exceed a turn's budget by so many ticks. On a transformer they would take seconds.
pub const FREE_READING_TICKS: u64 = 200_000;
pub const TICKS_PER_CLEARED_TERM: u64 = 8;
/// While a certificate is being written, a theory that has none waits for so many ticks, about two seconds.
pub const DELAY_WITHOUT_CERTIFICATES: u64 = 20_000_000;
/// The result of a transcendental function is free there, so a conflict is either plain or absent.
pub const MAX_TICKS_BESIDE_FUNCTIONS: u64 = 50_000;
/// The precision of a function's value in a box that is a few doubles wide. The lines through it hold about 106 bits.
pub const PRECISE_LINE_BITS: usize = 128;
/// Where turn after turn meets the same constraints, up to so many turns in a row are left out.
pub const LONGEST_REST: u32 = 255;
/// The share of a turn for each attempt that comes before the one that is complete.
pub const SHARE_OF_A_RELAXATION: f64 = 0.25;
/// A group of constraints is remembered, since it comes again in each box.
pub const MAX_KEPT_GROUPS: usize = 1000;
/// A fractional power such as x^1.7 brings in degrees that products of facts could not afford.
pub const MAX_STATED_DEGREE: usize = 64;
/// A polynomial that is not multiplied out is a free variable to them, which hides all conflicts with it.
pub const MAX_STATED_TERMS: usize = 1000;
/// A substitution or the clearing of a denominator is left undone if it makes a polynomial longer than this.
pub const MAX_SUBSTITUTED_TERMS: usize = 600;
/// Projection is doubly exponential in the number of variables, and the search recurses once for each.
pub const MAX_COVERED_VARIABLES: usize = 150;
/// Residues are enumerated, so the work is this to the power of the number of variables.
pub const MAX_MODULUS: u64 = 64;
/// The usual choice. Nearer to 1 reduces a lattice further, and takes longer.
pub const LOVASZ_FACTOR: f64 = 0.9;
/// It only has to keep the numbers in such rows small, without outweighing a row that has a width.
pub const WEIGHT_OF_AN_UNBOUNDED_ROW: f64 = 1e-24;
/// A long computation looks at the clock about once a millisecond.
pub const TICKS_PER_CLOCK_CHECK: u64 = 8192;
