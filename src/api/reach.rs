//! The outputs that a network can reach, as star sets. This is what `icpsolve reach` computes.
//!
//! ```no_run
//! use icpsolve::{Onnx, Settings, reach};
//!
//! let mut options = reach::Options::default();
//! (options.mode, options.plot) = (reach::Mode::Complete, true);
//! let found = reach::run("p.vnnlib", &[Onnx::file("net.onnx")], &options, &Settings::default())?;
//! if let Some(set) = &found.set {
//!     set.ranges.iter().for_each(|(output, range)| println!("{output} in {range}"));
//!     set.save_plot("stars.svg")?;
//! }
//! # Ok::<(), icpsolve::Error>(())
//! ```

use std::fmt;
use std::path::Path;

use super::job::Job;
use super::{Error, ErrorKind, Event, Onnx, Settings, Statistics, Tensor, Value, Verdict, files};
use crate::analysis::property::Property;
pub use crate::analysis::reach::{Mode, StarSet};
use crate::analysis::reach::{Parameters, Reach, Report, Specification, Stars, Unsupported};
use crate::formula;
use crate::solver::{self, Deadline, Outcome};

/// How to refine the stars, and what to keep of them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    pub mode: Mode,
    /// The most rounds of refinement. Without a number, they go on until there is a verdict.
    pub rounds: Option<usize>,
    /// How many neurons split in each layer, or under [`Mode::CegarPs`] in all. The default is 1, or 6.
    pub splits: Option<usize>,
    /// Whether to keep every star in memory, for [`ReachSet::star_sets`] and [`ReachSet::save_stars`].
    pub keep_stars: bool,
    /// Whether to project every star on a plane, for [`ReachSet::save_plot`].
    pub plot: bool,
    /// The axes of that plane, each the name of an input or output, or the number of an output.
    /// The default is the first two outputs.
    pub axes: Option<[String; 2]>,
}

/// What [`run`] found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Reachability {
    /// `Unsat` proves that no output is unsafe.
    pub verdict: Verdict,
    /// Whether the verdict is `Unsat` because no input meets the constraints on the inputs.
    pub vacuous: bool,
    /// For `Sat`, every input and output of the counterexample.
    pub model: Vec<(String, Value)>,
    /// How a VNN-LIB 2.0 query groups `model`.
    pub tensors: Vec<Tensor>,
    /// It holds under every verdict, and is missing only if the time ran out in the first pass.
    pub set: Option<ReachSet>,
    /// The rounds of refinement that were completed.
    pub rounds: usize,
    /// Whether a further pass through the network was begun and given up.
    pub is_cut_short: bool,
    pub statistics: Statistics,
    pub warnings: Vec<String>,
}

/// A union of stars that holds the outputs of all inputs.
#[non_exhaustive]
pub struct ReachSet {
    /// The number of stars.
    pub stars: usize,
    /// The number of those that could not be proved to miss the unsafe region.
    pub unsafe_stars: usize,
    /// Whether no neuron was relaxed, so that the stars hold nothing else, up to rounding.
    pub is_exact: bool,
    /// A proved range for each output. There is none if there is no star.
    pub ranges: Vec<(String, Value)>,
    reach: Box<Reach>,
    inner: Stars,
    verdict: Verdict,
    /// The counterexample's inputs and then its outputs, as far as they are close to one double.
    witness: Vec<Option<f64>>,
}

/// Encloses the outputs over the input set of a VNN-LIB file, and tests them against its unsafe region.
///
/// Of the settings, those of the solver's search do not apply. Stars have no certificates, so
/// [`Settings::proof`] is refused.
pub fn run(
    property: impl AsRef<Path>,
    networks: &[Onnx],
    options: &Options,
    settings: &Settings,
) -> Result<Reachability, Error> {
    if settings.proof.is_some() {
        return Err(ErrorKind::Setting.with("proof: reach writes no certificate; `verify` does"));
    }
    if options.splits == Some(0) {
        return Err(ErrorKind::Setting.with("splits: expected 1 or more"));
    }
    let path = property.as_ref();
    settings.refuse_float("reach")?;
    settings.run(|job| job.reach(job.announce(Property::read_apart(path, &Onnx::files(networks)))?, options))
}

impl Job<'_> {
    fn reach(&self, property: Property, options: &Options) -> Result<Reachability, Error> {
        let Property { formula, constraints, named, tensors, stand_ins, region, .. } = property;
        let stand_ins = stand_ins.unwrap_or_default();
        let (inputs, outputs) = named.iter().cloned().partition(|(_, term)| !stand_ins.contains_key(term));
        let specification = Specification { formula, constraints, inputs, outputs, stand_ins };
        let plane = options.plot.then(|| specification.plane(options.axes.as_ref()));
        let parameters = Parameters {
            mode: options.mode,
            rounds: options.rounds,
            splits: options.splits,
            falsify: self.options.falsify,
            threads: self.options.threads,
            seed: self.options.seed,
            deadline: Deadline::new(self.deadline, &self.options.stop),
            keeps_stars: options.keep_stars,
            plane: plane.transpose().map_err(ErrorKind::Setting.because())?,
        };
        self.end_reading();
        let reach = match Reach::new(specification, parameters) {
            Ok(reach) => Some(Box::new(reach)),
            Err(Unsupported::Timeout) => None,
            Err(cause @ (Unsupported::Operator(_) | Unsupported::TooLarge { .. })) => {
                return Err(ErrorKind::Network.with(cause));
            }
            Err(cause) => return Err(ErrorKind::Text.with(cause)),
        };
        let Report { outcome, set, rounds, is_cut_short } = match &reach {
            Some(reach) => reach.run(),
            None => {
                let outcome =
                    if self.options.stop.is_requested() { Outcome::Unknown } else { Outcome::Timeout };
                Report { outcome, set: None, rounds: 0, is_cut_short: true }
            }
        };
        let verdict = self.verdict(&outcome);
        self.notify(Event::Decided(verdict));
        let (mut model, mut witness) = (Vec::new(), Vec::new());
        if let (Some(reach), Outcome::Sat(assignment)) = (&reach, &outcome) {
            let (names, terms): (Vec<_>, Vec<_>) = named.into_iter().unzip();
            model = names.into_iter().zip(reach.values(&terms, assignment).into_iter().map(Value)).collect();
            let is_output = |term| reach.specification().stand_ins.contains_key(term);
            let mut points: Vec<_> = terms.iter().map(is_output).zip(&model).collect();
            points.sort_by_key(|&(is_output, _)| is_output);
            witness = points.into_iter().map(|(_, (_, value))| value.point()).collect();
        }
        Ok(Reachability {
            verdict,
            vacuous: verdict == Verdict::Unsat && self.is_vacuous(&region),
            model,
            tensors: tensors.iter().map(Tensor::of).collect(),
            set: reach.zip(set).map(|(reach, set)| ReachSet::new(reach, set, verdict, witness)),
            rounds,
            is_cut_short,
            statistics: self.statistics(&solver::Statistics::default()),
            warnings: self.warnings(),
        })
    }
}

impl ReachSet {
    fn new(reach: Box<Reach>, inner: Stars, verdict: Verdict, witness: Vec<Option<f64>>) -> Self {
        let named = reach.specification().outputs.iter().zip(&inner.ranges);
        let ranges = named
            .filter(|(_, range)| !range.is_empty())
            .map(|((name, _), &range)| (name.clone(), Value(formula::Value::Within(range))))
            .collect();
        let Stars { stars, unsafe_stars, is_exact, .. } = inner;
        Self { stars, unsafe_stars, is_exact, ranges, reach, inner, verdict, witness }
    }

    /// The stars themselves, if [`Options::keep_stars`] asked for them.
    pub fn star_sets(&self) -> Option<&[StarSet]> {
        self.reach.parameters().keeps_stars.then_some(&self.inner.star_sets[..])
    }

    /// Writes the input set, the stars and, if they are exact, the inputs that violate the property,
    /// as JSON. It needs [`Options::keep_stars`].
    pub fn save_stars(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.star_sets().ok_or_else(|| ErrorKind::Setting.with("saving the stars needs `keep_stars`"))?;
        files::save(path.as_ref(), |out| self.reach.write_stars(&self.inner, self.verdict.name(), out))
    }

    /// Draws the stars, the unsafe region and sampled points as SVG. It needs [`Options::plot`].
    pub fn save_plot(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let picture = self.reach.plot(&self.inner, &self.witness);
        let picture = picture.ok_or_else(|| ErrorKind::Setting.with("saving a plot needs `plot`"))?;
        files::save(path.as_ref(), |out| out.write_all(picture.as_bytes()))
    }
}

impl fmt::Debug for ReachSet {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("ReachSet")
            .field("stars", &self.stars)
            .field("unsafe_stars", &self.unsafe_stars)
            .field("is_exact", &self.is_exact)
            .field("ranges", &self.ranges)
            .finish_non_exhaustive()
    }
}

impl Mode {
    /// Each choice under its name on the command line.
    pub const NAMES: &[(&str, Self)] = &[
        ("none", Self::None),
        ("mixed", Self::Mixed),
        ("cegar-ps", Self::CegarPs),
        ("cegar-mr", Self::CegarMr),
        ("complete", Self::Complete),
    ];
}
