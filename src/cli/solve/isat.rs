//! iSAT3's own options.

use clap::error::ErrorKind;
use icpsolve::{Dialect, Settings};

const ISAT_MIN_WIDTH: f64 = 0.1;
const ISAT_MIN_PROGRESS: f64 = 0.05;

#[derive(clap::Args)]
#[command(next_help_heading = "iSAT3 options, for .hys files")]
pub struct IsatOptions {
    /// Act as `isat3 -I`: its reading of -x^2, y^4/2, 010 and 1 < x < 2, its defaults and its output
    #[arg(short = 'I')]
    pub imitate: bool,
    /// Split no interval narrower than this, and stop at a candidate [default under -I: 0.1]
    #[arg(long, value_name = "WIDTH", value_parser = length)]
    msw: Option<f64>,
    /// Drop a deduced bound that gains no more than this [default under -I: 0.05]
    #[arg(long, visible_alias = "prabs", value_name = "PROGRESS", value_parser = length)]
    mpr: Option<f64>,
    /// The first depth of model checking
    #[arg(long, value_name = "N", default_value_t = 0)]
    start_depth: u32,
    /// The last depth of model checking [default: none]
    #[arg(long, value_name = "N")]
    max_depth: Option<u32>,
    /// Accepted for iSAT3's sake: exp2, exp10, log, log2 and log10 are always available
    #[arg(long)]
    extended_hys_syntax: bool,
    /// Print values as hexadecimal floats
    #[arg(long)]
    pub print_hex: bool,
    /// Print no warnings about the input
    #[arg(short = 'n')]
    pub no_warnings: bool,
}

impl IsatOptions {
    /// Ends the program as for any other bad usage if the options contradict each other.
    pub fn check_usage(&self) {
        if self.max_depth.is_some_and(|max| max < self.start_depth) {
            clap::Error::raw(ErrorKind::ArgumentConflict, "--start-depth is greater than --max-depth\n")
                .exit();
        }
    }

    pub fn max_depth(&self) -> Option<usize> {
        self.max_depth.map(|max| max as usize)
    }

    pub fn applied_to(&self, mut settings: Settings) -> Settings {
        settings.dialect = if self.imitate { Dialect::Isat } else { Dialect::Ordinary };
        settings.start_depth = self.start_depth as usize;
        settings.min_width = self.msw.or(self.imitate.then_some(ISAT_MIN_WIDTH));
        settings.min_progress = self.mpr.or(self.imitate.then_some(ISAT_MIN_PROGRESS));
        settings
    }
}

fn length(text: &str) -> Result<f64, &'static str> {
    let value = text.parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0);
    value.ok_or("expected a number that is not negative")
}
