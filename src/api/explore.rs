//! Symbolic execution: the paths that a program can take. This is what `icpsolve explore` computes.
//!
//! ```
//! use icpsolve::{Error, Input, Settings, explore};
//!
//! let mut options = explore::Options::default();
//! options.random.push(("die".into(), "uniform(1,6)".parse()?));
//! let program = Input::Text("if (die > 4) return 1; return 0;");
//! let summary = explore::run(program, &options, &Settings::default(), |path| {
//!     println!("{}", path.condition);
//!     Ok::<(), Error>(())
//! })?;
//! assert_eq!(summary.expectation.unwrap().mean.unwrap().to_string(), "1/3");
//! # Ok::<(), Error>(())
//! ```

use std::str::FromStr;
use std::time::Duration;

use super::job::Job;
use super::{Error, ErrorKind, Input, Settings, Statistics, Value, Verdict};
use crate::analysis::explore::{self, Binding, ExploredPath, Explorer, Parameters, Status};
pub use crate::analysis::explore::{Branch, Ending};
use crate::numbers::Number;
use crate::solver::Deadline;
use crate::syntax::gym::Program;
use crate::syntax::source::Source;

const BRANCH_TIMEOUT: Duration = Duration::from_secs(10);

/// What the program's inputs are.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Whether the inputs are integers, and integers divide as in C.
    pub integers: bool,
    /// The inputs that are drawn at random, independently of each other.
    pub random: Vec<(String, Distribution)>,
    /// The inputs that are fixed to an exact number.
    pub fixed: Vec<(String, Value)>,
    /// The time for one branch, and for one path's probability. The default is a quarter of
    /// [`Settings::timeout`], or without one 10 s.
    pub branch_timeout: Option<Duration>,
}

/// A distribution over whole numbers. It is parsed from `uniform(LOW,HIGH)`, `bernoulli(P)` or
/// `binomial(N,P)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Distribution(explore::Family);

/// A path from the program's start to its end, or to a branch that no input takes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Path {
    /// `Sat` for a feasible path, and `Unsat` for a dead branch. Otherwise neither was shown.
    pub verdict: Verdict,
    /// The path condition, as an expression of the language over the inputs.
    pub condition: String,
    pub route: Vec<Branch>,
    pub ending: Ending,
    /// For `Sat`, all inputs. Where there are ranges, some point in them takes the path.
    pub model: Vec<(String, Value)>,
    /// The returned value at the model.
    pub returns: Option<Value>,
    /// With random inputs, the path's probability. An undecided path may have none.
    pub probability: Option<Value>,
    /// The path's summand in the expected return value.
    pub contribution: Option<Value>,
    /// The ordinary inputs in the condition. The probability is the one at their values in the model.
    pub given: Vec<String>,
    /// They count from the start of the run.
    pub statistics: Statistics,
}

/// The totals over all paths.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    pub feasible_paths: usize,
    pub undecided_paths: usize,
    /// Both sides of each `if` that a path reaches.
    pub branches: usize,
    pub feasible_branches: usize,
    pub dead_branches: usize,
    /// False if the time limit or a stop has left paths unexplored.
    pub is_complete: bool,
    /// It needs random inputs, and a run that is complete.
    pub expectation: Option<Expectation>,
    pub statistics: Statistics,
    pub warnings: Vec<String>,
}

/// The distribution of the returned value.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Expectation {
    /// The ordinary inputs on which it may depend. If there are any, the other fields are empty.
    pub depends_on: Vec<String>,
    /// The mean over the runs that return a value, if any can.
    pub mean: Option<Value>,
    /// Each returned value with its probability, if every path returns a constant.
    pub outcomes: Vec<(Value, Value)>,
    /// The probability that no value is returned, unless it is zero.
    pub failure: Option<Value>,
}

/// Explores a program in Gymbo's language, depth first, and hands each path and each dead branch to
/// `each` as it is found. The first error of `each` ends the run.
///
/// Dead branches have no certificates, so [`Settings::proof`] is refused.
pub fn run<E: From<Error> + Send>(
    program: Input,
    options: &Options,
    settings: &Settings,
    mut each: impl FnMut(Path) -> Result<(), E> + Send,
) -> Result<Summary, E> {
    if settings.proof.is_some() {
        return Err(ErrorKind::Setting.with("proof: explore writes no certificate").into());
    }
    settings.refuse_float("explore")?;
    settings.run(|job| {
        let source = read(program)?;
        let program = Program::read(&source).map_err(ErrorKind::Text.because())?;
        program.warnings.iter().for_each(|warning| job.warn(warning));
        let deadline = Deadline::new(job.deadline, &settings.stop);
        let Some(bindings) = options.bindings(&program, &deadline)? else {
            return Ok(Summary::new(job, &explore::Totals::default(), &Default::default()));
        };
        job.end_reading();
        let quarter = settings.timeout.map(|timeout| timeout / 4);
        let parameters = Parameters {
            integers: options.integers,
            bindings,
            solver: job.options.clone(),
            branch_timeout: options.branch_timeout.or(quarter).unwrap_or(BRANCH_TIMEOUT),
            deadline: job.deadline,
        };
        let mut explorer = Explorer::new(&program, parameters);
        loop {
            let path = explorer.next_path();
            explorer.take_warnings().iter().for_each(|warning| job.warn(warning));
            let Some(path) = path.map_err(ErrorKind::Text.because())? else { break };
            if path.probability.as_ref().is_some_and(|own| own.is_cut_short) && !settings.stop.is_requested()
            {
                job.warn(format_args!(
                    "path {} has too many random values to count them in the time for one branch, so it \
                     gets a range; narrow the distributions, or raise --branch-timeout",
                    explorer.summary.feasible_paths + explorer.summary.undecided_paths
                ));
            }
            each(Path::new(path, job.statistics(explorer.statistics())))?;
        }
        let summary = Summary::new(job, &explorer.summary, explorer.statistics());
        job.discard(explorer);
        Ok(summary)
    })
}

fn read(program: Input) -> Result<Source, Error> {
    match program {
        Input::Text(text) => Ok(Source::new("text", text)),
        Input::File(path) => Source::read(path)
            .map_err(ErrorKind::Text.about(format!("cannot read {}", Source::name_of(path)))),
    }
}

impl Options {
    /// Each binding with its variable's position among the program's names, unless the deadline comes first.
    fn bindings(
        &self,
        program: &Program,
        deadline: &Deadline,
    ) -> Result<Option<Vec<(usize, Binding)>>, Error> {
        let (inputs, mut bindings) = (program.inputs(), Vec::new());
        let position = |name: &str, earlier: &[(usize, Binding)]| {
            let fault = match inputs.iter().find(|&&input| program.names[input] == name) {
                Some(input) if earlier.iter().any(|(other, _)| other == input) => {
                    return Err(
                        ErrorKind::Name.with(format_args!("--random and --set name `{name}` more than once"))
                    );
                }
                Some(&input) => return Ok(input),
                None if program.names.contains(name) => "is assigned before it is read",
                None => "does not occur",
            };
            Err(ErrorKind::Name
                .with(format_args!("{}: `{name}` {fault}, so it is no input", program.source.name)))
        };
        for (name, Distribution(distribution)) in &self.random {
            let input = position(name, &bindings)?;
            let Some(weights) = distribution.weights(deadline) else { return Ok(None) };
            bindings.push((input, Binding::Random(weights)));
        }
        for (name, value) in &self.fixed {
            let (input, value) = (position(name, &bindings)?, exact(value)?);
            if self.integers && !value.is_integer() {
                let cause = format_args!("under --integers, --set must give `{name}` a whole number");
                return Err(ErrorKind::Setting.with(cause));
            }
            bindings.push((input, Binding::Fixed(value)));
        }
        Ok(Some(bindings))
    }
}

fn exact(value: &Value) -> Result<Number, Error> {
    value
        .0
        .exact()
        .cloned()
        .ok_or_else(|| ErrorKind::Setting.with(format_args!("{value} is no exact number")))
}

impl FromStr for Distribution {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        explore::Family::parse(text).map(Self).map_err(ErrorKind::Text.because())
    }
}

impl Path {
    fn new(path: ExploredPath, statistics: Statistics) -> Self {
        let probability = path.probability.unwrap_or_default();
        Self {
            verdict: match path.status {
                Status::Feasible => Verdict::Sat,
                Status::Dead => Verdict::Unsat,
                Status::Unknown => Verdict::Unknown,
                Status::TimedOut => Verdict::Timeout,
            },
            condition: path.condition,
            route: path.route,
            ending: path.ending,
            model: path.model.into_iter().map(|(name, value)| (name.into(), Value(value))).collect(),
            returns: path.returns.map(Value),
            probability: probability.value.map(Value),
            contribution: probability.contribution.map(Value),
            given: probability.given.into_iter().map(Into::into).collect(),
            statistics,
        }
    }
}

impl Summary {
    fn new(job: &Job, totals: &explore::Totals, counts: &crate::solver::Statistics) -> Self {
        Self {
            feasible_paths: totals.feasible_paths,
            undecided_paths: totals.undecided_paths,
            branches: totals.branches,
            feasible_branches: totals.feasible_branches,
            dead_branches: totals.dead_branches,
            is_complete: totals.is_complete,
            expectation: totals.expectation().map(Expectation::new),
            statistics: job.statistics(counts),
            warnings: job.warnings(),
        }
    }
}

impl Expectation {
    fn new(totals: &explore::ReturnTotals) -> Self {
        let depends_on: Vec<String> = totals.ordinary_inputs.iter().map(|&name| name.into()).collect();
        if !depends_on.is_empty() {
            return Self { depends_on, ..Self::default() };
        }
        let outcomes = totals.outcomes.iter().flatten();
        Self {
            depends_on,
            mean: totals.mean().map(Value),
            outcomes: outcomes
                .map(|(value, share)| (Value::of(value.clone()), Value(share.clone())))
                .collect(),
            failure: (totals.failure.enclosure().hi > 0.0).then(|| Value(totals.failure.clone())),
        }
    }
}

impl Value {
    /// A number that is known exactly, as a whole number or as a fraction in lowest terms, such as `3/16`.
    pub fn fraction(&self) -> Option<String> {
        self.0.exact().map(|number| number.to_ratio().to_string())
    }
}
