//! The options that say what networks compute with.

use icpsolve::{Arithmetic, Settings};

use super::options::one_of;

/// What follows `unknown` where rounding decides.
pub const RUNTIME_DEPENDENT: &str = "The answer depends on the runtime: its rounding errors can decide at this point. \
    No point was found that fails in every runtime.";

#[derive(clap::Args)]
pub struct ArithmeticOptions {
    /// `float` covers every rounding error of the networks' element types [default: real, unless a VNN-LIB
    /// query declares such a type, or a certificate records it]
    #[arg(long, value_parser = one_of(Arithmetic::NAMES))]
    arithmetic: Option<Arithmetic>,
    /// In floating point, how far library functions such as tanh may err, in units in the last place
    #[arg(long, value_name = "ULPS", value_parser = units, default_value_t = Settings::default().library_error)]
    library_error: f64,
}

impl ArithmeticOptions {
    pub fn apply_to(&self, settings: &mut Settings) {
        (settings.arithmetic, settings.library_error) = (self.arithmetic, self.library_error);
    }
}

fn units(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|value| (0.0..=1e9).contains(value)).ok_or("expected a number from 0 to 1e9")
}
