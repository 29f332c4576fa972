//! Jobs built on the solver.

pub mod attack;
pub mod certificate;
pub mod explore;
pub mod model;
pub mod model_check;
pub mod optimise;
pub mod reach;
pub mod robust;
pub mod workers;
