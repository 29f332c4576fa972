//! What keeps a short text from costing much time or memory. `docs/limits.md` states each figure.

use crate::formula::{Formula, Linear, MAX_CONSTANT_BITS, Term};
use crate::numbers::Number;

/// It bounds the time for which a sum is copied from bracket to bracket.
pub const MAX_HYS_NESTING: usize = 50_000;
/// Generated files nest `let` tens of thousands deep.
pub const MAX_LIST_NESTING: usize = 250_000;
/// The parser of programs recurses once for each level.
pub const MAX_PROGRAM_NESTING: usize = 5000;

pub const MAX_TENSORS: usize = 10_000;
pub const MAX_AXES: usize = 64;

/// Arithmetic on constants up to this size is cheap, and so costs no steps.
const FREE_BITS: usize = 4096;
const FIRST_STEPS: usize = 5_000_000;
const STEPS_PER_BYTE: usize = 100;
/// Moving a summand to another sum is this much cheaper than computing with it.
const MOVES_PER_STEP: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Excess {
    #[error("brackets and operators are nested deeper than the limit of {0}")]
    Nesting(usize),
    #[error("this number takes more than the limit of {0} bits")]
    Bits(usize),
    #[error("the query declares more than the limit of {MAX_TENSORS} tensors")]
    Tensors,
    #[error("this shape has more than the limit of {MAX_AXES} axes")]
    Axes,
    #[error(
        "written out, the text's calls, sums and long constants pass the limit of {FIRST_STEPS} steps, \
         and {STEPS_PER_BYTE} more for each byte"
    )]
    Expansion,
}

/// The steps that a reader has left for work that its text's length does not bound. A step is a
/// term or an operand that is copied, a weight that is scaled, or a byte of a long constant.
#[derive(Debug)]
pub struct Budget(usize);

impl Default for Budget {
    fn default() -> Self {
        Self(FIRST_STEPS)
    }
}

impl Budget {
    /// Adds the steps that this much text is worth.
    pub fn allow_for(&mut self, text: &str) {
        self.0 = self.0.saturating_add(STEPS_PER_BYTE.saturating_mul(text.len()));
    }

    pub fn spend(&mut self, steps: usize) -> Result<(), Excess> {
        self.0 = self.0.checked_sub(steps).ok_or(Excess::Expansion)?;
        Ok(())
    }

    /// Pays for having computed `number`.
    #[inline]
    pub fn admit(&mut self, number: &Number) -> Result<(), Excess> {
        match number.ratio_bits() {
            ..=FREE_BITS => Ok(()),
            bits @ ..=MAX_CONSTANT_BITS => self.spend(bits / 8),
            _ => Err(Excess::Bits(MAX_CONSTANT_BITS)),
        }
    }

    /// Pays for `term` if it was folded to a constant.
    pub fn admit_term(&mut self, formula: &Formula, term: Term) -> Result<(), Excess> {
        formula.as_constant(term).map_or(Ok(()), |value| self.admit(value))
    }

    /// Pays for dividing or comparing long constants, which is slow however short the result is.
    pub fn admit_operands(&mut self, formula: &Formula, operands: &[Term]) -> Result<(), Excess> {
        let bits = |term: Term| formula.as_constant(term).map_or(0, Number::ratio_bits);
        let shorter = operands.windows(2).map(|pair| bits(pair[0]).min(bits(pair[1])));
        self.spend(shorter.filter(|&bits| bits > FREE_BITS).map(|bits| (bits / 512).pow(2)).sum())
    }

    pub fn product(&mut self, a: &Number, b: &Number) -> Result<Number, Excess> {
        let product = a * b;
        self.admit(&product).map(|()| product)
    }

    /// Adds `sign * other` to `sum`.
    pub fn add(&mut self, sum: &mut Linear, sign: &Number, other: Linear) -> Result<(), Excess> {
        self.spend(other.summands.len() / MOVES_PER_STEP)?;
        let keeps_constant = other.constant.is_zero();
        sum.add(sign, other);
        if keeps_constant { Ok(()) } else { self.admit(&sum.constant) }
    }

    pub fn scaled(&mut self, mut linear: Linear, factor: &Number) -> Result<Linear, Excess> {
        self.spend(linear.summands.len())?;
        for number in linear.summands.iter_mut().map(|(weight, _)| weight).chain([&mut linear.constant]) {
            *number = self.product(number, factor)?;
        }
        Ok(linear)
    }
}
