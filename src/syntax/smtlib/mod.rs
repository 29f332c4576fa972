//! SMT-LIB 2.7: commands, and the terms that VNN-LIB shares.

mod declare;
mod fault;
mod linear;
mod objective;
mod operand;
mod operator;
mod partial;
mod script;
mod sorts;
mod stream;
mod symbols;
mod term;
#[cfg(test)]
mod tests;
mod wishes;
pub mod write;

pub use declare::Declared;
pub use fault::{Cause, Fault, arguments, head};
pub use objective::read_objective;
pub use operator::apply;
pub use script::{Request, Script};
pub use stream::Stream;
pub use symbols::{SortedTerm, Symbols};
