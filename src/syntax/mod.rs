//! Readers with located errors, and the `.hys` writer.

pub mod hys;
pub mod objective;
pub mod sexpr;
pub mod smtlib;
pub mod source;
pub mod vnnlib;
