//! The options that all jobs share.

use std::path::PathBuf;
use std::time::Duration;

use super::{Error, ErrorKind, Observer};
use crate::bench::Run;
pub use crate::formula::Encoding;
pub use crate::network::Arithmetic;
pub use crate::network::properties::Norm;
use crate::network::{Numerics, Runtime};
use crate::pool::{MAX_THREADS, cores};
use crate::solver::Options;
pub use crate::solver::{Engine, Stop, Sums};
pub use crate::syntax::hys::Dialect;
pub use crate::syntax::objective::Direction;

/// Allocators reserve about 100 MB of addresses for each thread. The rest of this is for the thread's
/// data, and for the job's large stack.
const BYTES_PER_THREAD: u64 = 256 << 20;

/// How a job runs. The defaults are those of the command line, and a job ignores what does not apply to it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// Counts from the call, but for a batch of images from the start of each image.
    pub timeout: Option<Duration>,
    /// Without a number, one for each core. Under `ulimit -v`, at most one for each 256 MB.
    pub threads: Option<usize>,
    /// With one thread and one seed, a job repeats exactly.
    pub seed: u64,
    /// A request, through a clone of this, ends the job early.
    pub stop: Stop,
    /// Hears of warnings and progress while the job runs.
    pub observer: Observer,
    /// Where to write a certificate of the answer: a file, or for a batch of images a folder.
    pub proof: Option<PathBuf>,
    /// If a timeout or a stop ends `solve` or `verify`, this folder gets the parts of the search as
    /// `suite.csv`. A [campaign](crate::campaign) runs those, and joins their verdicts.
    pub remainder: Option<PathBuf>,
    /// A part's file from such a folder. The answer is then about that part of the query alone.
    pub part: Option<PathBuf>,
    /// A term to minimise or maximise over all solutions, in the notation of the input.
    pub objective: Option<(Direction, String)>,
    /// The norm in which `robust`, and the check of its certificates, measure a radius.
    pub norm: Norm,
    /// What networks compute with. Without a choice, that is `Real`, unless a VNN-LIB 2.0 query
    /// declares a floating-point type. A check then takes the arithmetic from its certificate.
    pub arithmetic: Option<Arithmetic>,
    /// In floating point, the largest error of a library function such as `exp`, in units in the last place.
    pub library_error: f64,

    pub engine: Engine,
    /// Without one, sigmoids are dedicated, and the full engine recognises those that are spelled out.
    pub encoding: Option<Encoding>,
    /// Without one, `Flat` under the full engine and `Balanced` under `Icp`.
    pub sums: Option<Sums>,
    /// Whether to apply the exact rewrites.
    pub rewrite: bool,
    /// Whether to search for witnesses along gradients.
    pub falsify: bool,
    /// Whether learned clauses are kept. Without that, the search only jumps back.
    pub learning: bool,

    /// How to read a `.hys` file.
    pub dialect: Dialect,
    /// The first depth of model checking.
    pub start_depth: usize,
    /// Where to draw the runs of a transition system, as SVG.
    pub plot: Option<PathBuf>,
    /// The two variables of that picture. Without them, it shows the first one over `time`, or else the first two.
    pub axes: Option<[String; 2]>,
    /// iSAT's `--msw`: split no interval narrower than this, and stop at the first candidate.
    pub min_width: Option<f64>,
    /// iSAT's `--mpr`: drop a deduced bound that gains no more than this.
    pub min_progress: Option<f64>,
    /// Whether to report a [`Candidate`](crate::Verdict::Candidate) with its box, in place of `Unknown`.
    pub candidates: bool,

    /// Skips freeing the solver, which is quicker for a process that ends after this job.
    pub leak_memory: bool,
    /// Whether the checker gives the values of each solution that it confirms.
    pub(crate) shows_witness: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            timeout: None,
            threads: None,
            seed: 0,
            stop: Stop::default(),
            observer: Observer::default(),
            proof: None,
            remainder: None,
            part: None,
            objective: None,
            norm: Norm::Infinity,
            arithmetic: None,
            library_error: Runtime::LIBRARY_ERROR,
            engine: Engine::Full,
            encoding: None,
            sums: None,
            rewrite: true,
            falsify: true,
            learning: true,
            dialect: Dialect::Ordinary,
            start_depth: 0,
            plot: None,
            axes: None,
            min_width: None,
            min_progress: None,
            candidates: false,
            leak_memory: false,
            shows_witness: false,
        }
    }
}

impl Settings {
    /// The largest number of [`threads`](Self::threads).
    pub const MAX_THREADS: usize = MAX_THREADS as usize;

    /// The command line's options for those settings that change what a file means.
    pub(super) fn question_flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        flags.extend((self.dialect == Dialect::Isat).then(|| "-I".into()));
        flags.extend((self.start_depth > 0).then(|| format!("--start-depth={}", self.start_depth)));
        flags.extend(self.arithmetic.map(|arithmetic| format!("--arithmetic={}", arithmetic.name())));
        let is_stated = self.library_error != Runtime::LIBRARY_ERROR;
        flags.extend(is_stated.then(|| format!("--library-error={}", self.library_error)));
        flags
    }

    /// The reverse of that, for a query of a campaign.
    pub(super) fn from_flags(run: &Run) -> Self {
        let dialect =
            if run.flags.iter().any(|flag| flag == "-I") { Dialect::Isat } else { Dialect::Ordinary };
        let name: Option<String> = run.value("--arithmetic");
        Self {
            dialect,
            start_depth: run.value("--start-depth").unwrap_or(0),
            arithmetic: Arithmetic::NAMES
                .iter()
                .find(|(own, _)| name.as_deref() == Some(own))
                .map(|&(_, value)| value),
            library_error: run.value("--library-error").unwrap_or(Runtime::LIBRARY_ERROR),
            ..Self::default()
        }
    }

    pub(super) fn numerics(&self) -> Numerics {
        Numerics { arithmetic: self.arithmetic, library_error: self.library_error }
    }

    /// For the jobs that know only real numbers. Ignoring the setting would promise too much.
    pub(super) fn refuse_float(&self, job: &str) -> Result<(), Error> {
        match self.arithmetic {
            Some(Arithmetic::Float) => {
                Err(ErrorKind::Setting.with(format_args!("{job} has no floating-point arithmetic")))
            }
            _ => Ok(()),
        }
    }

    /// The solver's options, unless a setting is out of its range.
    pub(super) fn options(&self) -> Result<Options, Error> {
        if self.threads.is_some_and(|threads| !(1..=Self::MAX_THREADS).contains(&threads)) {
            return Err(ErrorKind::Setting.with(format_args!("threads: expected 1 to {MAX_THREADS}")));
        }
        for (name, length) in [
            ("min_width", self.min_width),
            ("min_progress", self.min_progress),
            ("library_error", Some(self.library_error)),
        ] {
            if length.is_some_and(|length| !(0.0..f64::INFINITY).contains(&length)) {
                return Err(ErrorKind::Setting.about(name)("expected a number that is not negative"));
            }
        }
        if self.library_error > 1e9 {
            return Err(ErrorKind::Setting.about("library_error")("expected at most 1e9"));
        }
        let room = address_space().map_or(usize::MAX, |bytes| (bytes / BYTES_PER_THREAD).max(1) as usize);
        Ok(Options {
            engine: self.engine,
            encoding: self.encoding,
            sums: self.sums,
            rewrite: self.rewrite,
            falsify: self.falsify,
            learning: self.learning,
            threads: self.threads.unwrap_or_else(cores).min(room),
            seed: self.seed,
            min_width: self.min_width,
            min_progress: self.min_progress,
            certify: self.proof.is_some(),
            stop: self.stop.clone(),
            ..Options::default()
        })
    }
}

/// The limit that `ulimit -v` sets, which is known on Linux only.
fn address_space() -> Option<u64> {
    let limits = std::fs::read_to_string("/proc/self/limits").ok()?;
    let line = limits.lines().find_map(|line| line.strip_prefix("Max address space"))?;
    line.split_whitespace().next()?.parse().ok()
}

impl Engine {
    /// Each choice under its name on the command line.
    pub const NAMES: &[(&str, Self)] = &[("full", Self::Full), ("icp", Self::Icp)];
}

impl Encoding {
    /// Each choice under its name on the command line.
    pub const NAMES: &[(&str, Self)] = &[
        ("dedicated", Self::Dedicated),
        ("compositional", Self::Compositional),
        ("approximate", Self::Approximate),
    ];
}

impl Sums {
    /// Each choice under its name on the command line.
    pub const NAMES: &[(&str, Self)] =
        &[("flat", Self::Flat), ("balanced", Self::Balanced), ("chain", Self::Chain)];
}
