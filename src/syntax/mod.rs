//! Readers with located errors, and the `.hys` writer.

pub mod gym;
pub mod hys;
mod limit;
mod network_path;
pub mod objective;
pub mod sexpr;
pub mod smtlib;
pub mod source;
#[cfg(test)]
mod tests;
mod token;
pub mod vnnlib;
