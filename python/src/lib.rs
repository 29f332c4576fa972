//! `icpsolve._native`: carries plain values between the Python package and the library.
//! `icpsolve/_native.pyi` has the types as Python sees them.

mod arguments;
mod call;
mod campaign;
mod dossier;
mod jobs;
mod network;
mod problem;
mod progress;
mod results;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    // The library's warnings go to Python's `logging`. Only the first import can install a logger.
    let logger = pyo3_log::Logger::new(module.py(), pyo3_log::Caching::Nothing)?;
    logger.filter(log::LevelFilter::Warn).install().ok();
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<dossier::Dossier>()?;
    module.add_class::<network::Network>()?;
    module.add_class::<problem::Problem>()?;
    module.add_class::<results::Model>()?;
    module.add_function(wrap_pyfunction!(jobs::verify, module)?)?;
    module.add_function(wrap_pyfunction!(jobs::solve, module)?)?;
    module.add_function(wrap_pyfunction!(jobs::optimise, module)?)?;
    module.add_function(wrap_pyfunction!(jobs::run_script, module)?)?;
    module.add_function(wrap_pyfunction!(jobs::reach, module)?)?;
    module.add_function(wrap_pyfunction!(jobs::explore, module)?)?;
    module.add_function(wrap_pyfunction!(jobs::export, module)?)?;
    module.add_function(wrap_pyfunction!(jobs::check_property, module)?)?;
    module.add_function(wrap_pyfunction!(jobs::check_formula, module)?)?;
    module.add_function(wrap_pyfunction!(campaign::bench, module)?)
}
