//! The limits for uninterpreted functions and quantifiers.

/// An application of a partial function gets a congruence lemma with at most this many earlier ones.
pub const MAX_TIES: usize = 12;
/// One of an uninterpreted function gets a lemma with each earlier one, until the program has this many.
/// More would take longer to lower than most queries take to decide.
pub const MAX_FUNCTION_TIES: usize = 100_000;

/// Each alternation of quantifiers is a solver inside a solver, which takes room on the stack.
pub const MAX_ALTERNATIONS: usize = 64;
/// A quantifier starts with at most this many instances at the arguments of uninterpreted functions.
pub const MAX_MATCHED_INSTANCES: usize = 400;
/// An integer is instantiated by a bound plus an offset up to this. A larger one would hardly recur.
pub const MAX_INSTANCE_OFFSET: i32 = 64;
