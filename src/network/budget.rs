//! The limit on a whole network, since a few bytes of a graph can ask for any amount of work.
//!
//! Costs are estimates in bytes: the memory that a thing takes here and in a formula, or more for
//! one that is slow to make. Freeing a thing refunds nothing, so the limit bounds time too.

use super::error::Fault;
use crate::numbers::Number;

const MEGABYTE: usize = 1 << 20;
/// A network may cost `BASE`, plus `FOR_EACH_WEIGHT` for each stored weight, up to `MAXIMUM`.
const BASE: usize = 1000 * MEGABYTE;
const FOR_EACH_WEIGHT: usize = 4096;
const MAXIMUM: usize = 16_000 * MEGABYTE;
/// This counts the weights in the file and those in its external data together.
const MAX_WEIGHTS: usize = 1 << 28;
/// Repeated squaring would make a constant of any size from a few nodes.
const MAX_CONSTANT_BITS: usize = 1 << 16;

/// The cost of a gate, and of the term that it becomes.
pub const GATE: usize = 192;
/// The cost of a neuron that stays in its tensor.
pub const NEURON: usize = 64;
/// The cost of an element of a tensor, or of a summand.
pub const ELEMENT: usize = 16;
/// The cost of a weight in a row, or of reading a stored element.
pub const WEIGHT: usize = 8;
/// The cost of a rational that is no double, apart from its digits.
const RATIO: usize = 256;

#[derive(Clone, Debug, Default)]
pub struct Budget {
    spent: usize,
    weights: usize,
    has_vast_constant: bool,
}

impl Budget {
    pub fn spend(&mut self, bytes: usize) {
        self.spent = self.spent.saturating_add(bytes);
    }

    /// Pays for arithmetic on this number, which is quadratic in its length.
    #[inline]
    pub fn handle(&mut self, value: &Number) {
        if value.as_f64().is_none() {
            self.spend(RATIO + (value.bits() / 64 + 4).pow(2));
            self.has_vast_constant |= value.bits() > MAX_CONSTANT_BITS;
        }
    }

    pub fn afford(&mut self, bytes: usize) -> Result<(), Fault> {
        self.spend(bytes);
        self.check()
    }

    /// Admits stored weights, unless the budget is spent already.
    pub fn store(&mut self, weights: usize) -> Result<(), Fault> {
        self.check()?;
        let total = self.weights.saturating_add(weights);
        if total > MAX_WEIGHTS {
            return Err(Fault::TooLarge(format!("a network of {total} weights"), MAX_WEIGHTS, "weights"));
        }
        self.weights = total;
        Ok(())
    }

    fn limit(&self) -> usize {
        MAXIMUM.min(BASE + FOR_EACH_WEIGHT * self.weights)
    }

    #[inline]
    pub fn is_spent(&self) -> bool {
        self.has_vast_constant || self.spent > self.limit()
    }

    pub fn check(&self) -> Result<(), Fault> {
        if self.has_vast_constant {
            Err(Fault::TooLarge("the exact value of a constant".into(), MAX_CONSTANT_BITS, "bits"))
        } else if self.is_spent() {
            Err(Fault::TooLarge(
                "the network".into(),
                self.limit() / MEGABYTE,
                "MB of tensors and operations",
            ))
        } else {
            Ok(())
        }
    }
}
