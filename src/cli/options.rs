//! The options that all solving commands share.

use std::time::{Duration, Instant};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use icpsolve::{Encoding, Engine, Observer, Settings, Sums};

use super::clock::START;
use super::signals::STOP;
use super::watchdog;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Solver options")]
pub struct Options {
    /// Give up after this long, reading included [default: never]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// Use this many threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=Settings::MAX_THREADS as i64))]
    pub threads: Option<u16>,
    /// Seed the random choices; runs on one thread repeat exactly
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Print one JSON object for each query, and nothing else
    #[arg(long)]
    pub json: bool,
    /// Print times and counts to standard error
    #[arg(long)]
    pub stats: bool,
    /// `icp` is iSAT's algorithm; `full` adds rewrites, linear relaxation and gradient search
    #[arg(long, default_value = "full", value_parser = one_of(Engine::NAMES))]
    pub engine: Engine,
    /// How to state each sigmoid [default: dedicated]
    #[arg(long, value_parser = one_of(Encoding::NAMES))]
    pub encoding: Option<Encoding>,
    /// The shape of sums [default: flat, but balanced under `--engine icp`]
    #[arg(long, value_parser = one_of(Sums::NAMES))]
    pub sums: Option<Sums>,
    /// Leave out the exact rewrites
    #[arg(long)]
    pub no_rewrite: bool,
    /// Leave out the gradient search for witnesses
    #[arg(long)]
    pub no_falsify: bool,
    /// Keep no learned clause beyond its backjump
    #[arg(long)]
    pub no_learning: bool,
}

impl Options {
    /// For a job that starts now. Its timeout is what is left of `--timeout`.
    pub fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.timeout = self.timeout.map(|timeout| timeout.saturating_sub(START.elapsed()));
        (settings.threads, settings.seed) = (self.threads.map(usize::from), self.seed);
        (settings.engine, settings.encoding, settings.sums) = (self.engine, self.encoding, self.sums);
        (settings.rewrite, settings.falsify) = (!self.no_rewrite, !self.no_falsify);
        settings.learning = !self.no_learning;
        (settings.stop, settings.observer) = (STOP.clone(), Observer::new(watchdog::observe));
        (settings.candidates, settings.leak_memory) = (true, true);
        settings
    }

    /// The time limit, counted from the start of the process.
    pub fn deadline(&self) -> Option<Instant> {
        START.checked_add(self.timeout?)
    }
}

/// Parses an option whose values are the names in this table.
pub fn one_of<T: Copy + Send + Sync>(table: &'static [(&str, T)]) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(table.iter().map(|&(name, _)| name)).try_map(|given| {
        table.iter().find(|(name, _)| *name == given).map(|&(_, value)| value).ok_or("no such choice")
    })
}

/// Parses a time limit. One too long to count is no limit.
pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let value = text.parse().ok().filter(|&value: &f64| value >= 0.0);
    let value = value.ok_or("expected a number of seconds that is not negative")?;
    Ok(Duration::try_from_secs_f64(value).unwrap_or(Duration::MAX))
}
