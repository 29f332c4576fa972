//! Jobs built on the solver.

pub mod attack;
pub mod batch;
pub mod certificate;
pub mod check;
pub mod classifier;
pub mod explore;
pub mod incremental;
pub mod induction;
pub mod language;
pub mod model;
pub mod model_check;
pub mod optimise;
pub mod part;
pub mod property;
pub mod reach;
pub mod robust;
pub mod tube;
pub mod unsat_core;
pub mod vacuity;
