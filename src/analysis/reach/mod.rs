//! The outputs that a network can reach, as star sets.
//!
//! A star set is the image of a polytope, its predicate, under an affine map, which is given by a centre
//! and a basis (Tran et al., "Star-Based Reachability Analysis of Deep Neural Networks", 2019). An
//! affine layer changes only that map. A neuron that is not linear on a star either splits it in two,
//! or is relaxed, which adds a variable to the predicate. The modes that choose between the two are
//! NeVer2's (Demarchi, Guidotti, Pulina and Tacchella, Soft Computing 28, 2024).
//!
//! The property is multiplied out into `cases`, each with an `input_star`. A `pass` takes each `star`
//! through the `layers` and tests it against the unsafe region, and `cegar` chooses the splits for the
//! next pass. An `unsat` rests on `affine`, `form`, `polytope`, `relaxation` and `star`, which round
//! outward. A `sat` is the solver's checked witness.

mod affine;
mod cases;
mod cegar;
mod form;
mod input_star;
mod layers;
mod pass;
mod plot;
mod polytope;
mod projection;
mod relaxation;
mod softmax;
mod split_policy;
mod star;
mod star_file;
mod stars;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

pub use stars::{StarSet, Stars};

use super::classifier::softmax_logits;
use crate::formula::{Assignment, Formula, Term, TermMap, Value};
use crate::solver::{Deadline, Outcome, Restarts, StandaloneFalsifier};
use input_star::InputStar;
use layers::Layers;
use pass::{Pass, PassResult, Task};
use split_policy::SplitPolicy;
use star::Star;

/// The most entries in a star's basis: its neurons times its variables.
const MAX_CELLS: usize = 1 << 26;

/// Which neurons split a star. All others are relaxed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// No neuron splits, so each input polytope gives one star.
    None,
    /// In each layer, the neuron whose relaxation has the largest area splits.
    #[default]
    Mixed,
    /// In each round, the six neurons of the network with the largest relevance times area split.
    CegarPs,
    /// In each round and layer, the neuron with the largest relevance times area splits.
    CegarMr,
    /// Every unstable ReLU splits. Sigmoid and tanh split in rounds, by their area.
    Complete,
}

#[derive(Clone, Debug)]
pub struct Parameters {
    pub mode: Mode,
    /// The most rounds of refining the stars that meet the unsafe region.
    pub rounds: Option<usize>,
    /// How many neurons a pass splits in each layer, or under `CegarPs` in all.
    pub splits: Option<usize>,
    pub falsify: bool,
    pub threads: usize,
    pub seed: u64,
    pub deadline: Deadline,
    /// Whether to keep the stars themselves.
    pub keeps_stars: bool,
    /// The two coordinates on which to project each star, for a plot. The inputs count first.
    pub plane: Option<[usize; 2]>,
}

/// Constraints on named inputs and outputs, which together describe a violation.
pub struct Specification {
    pub formula: Formula,
    pub constraints: Vec<Term>,
    pub inputs: Vec<(String, Term)>,
    pub outputs: Vec<(String, Term)>,
    /// For an output that is a variable in the constraints, its term over the inputs.
    pub stand_ins: TermMap<Term>,
}

/// Why stars cannot take on a specification.
#[derive(Debug, thiserror::Error)]
pub enum Unsupported {
    #[error("reach takes affine, ReLU, sigmoid and tanh layers, but the network has {0}; try `verify`")]
    Operator(String),
    #[error(
        "reach takes linear comparisons joined by `and`, `or` and `not`, but the property has more; try `verify`"
    )]
    Property,
    #[error("the property has too many combinations of alternatives for reach; try `verify`")]
    TooManyCases,
    #[error("reach needs a bounded input set, but `{name}` has no {side} bound")]
    Unbounded { name: String, side: &'static str },
    #[error("reach takes no number beyond 1e100")]
    Huge,
    #[error("a star of {variables} inputs and {neurons} neurons is too large for reach; try `verify`")]
    TooLarge { variables: usize, neurons: usize },
    #[error("the time ran out before the first pass")]
    Timeout,
}

/// Why a pass ended early.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Halt {
    Timeout,
    Overflow,
    /// A counterexample has made the rest needless.
    Refuted,
}

pub struct Report {
    pub outcome: Outcome,
    /// The stars of the last pass that was completed, if there is one.
    pub set: Option<Stars>,
    pub rounds: usize,
    /// Whether a later pass was begun and given up.
    pub is_cut_short: bool,
}

/// A specification that is ready for the passes.
pub struct Reach {
    specification: Specification,
    parameters: Parameters,
    layers: Layers,
    input_stars: Vec<InputStar>,
    falsifier: StandaloneFalsifier,
}

impl Specification {
    /// The terms with each output's variable replaced by what the network computes.
    fn substituted(&self, terms: &[Term]) -> Vec<Term> {
        terms.iter().map(|term| *self.stand_ins.get(term).unwrap_or(term)).collect()
    }

    /// The inputs' names, and then the outputs'.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.inputs.iter().chain(&self.outputs).map(|(name, _)| name.as_str())
    }
}

fn check_time(deadline: &Deadline) -> Result<(), Halt> {
    if deadline.is_past() { Err(Halt::Timeout) } else { Ok(()) }
}

impl Reach {
    pub fn new(specification: Specification, parameters: Parameters) -> Result<Self, Unsupported> {
        let deadline = &parameters.deadline;
        let terms = |named: &[(String, Term)]| named.iter().map(|&(_, term)| term).collect::<Vec<_>>();
        let (inputs, outputs) = (terms(&specification.inputs), terms(&specification.outputs));
        let (mut formula, mut results) = (specification.formula.clone(), specification.substituted(&outputs));
        // The stars of a softmax hold its logits after the outputs, since those compare without any loss.
        let logits = softmax_logits(&formula, &results);
        if let Some(logits) = &logits {
            results = [&softmax::probabilities(&mut formula, logits)[..], logits].concat();
        }
        let layers = Layers::new(formula, &inputs, &results, deadline)?;
        let mut input_stars = Vec::new();
        for mut case in cases::cases(&specification.formula, &specification.constraints, &inputs, &outputs)? {
            check_time(deadline).or(Err(Unsupported::Timeout))?;
            if logits.is_some() {
                case.compare_logits(inputs.len(), outputs.len());
            }
            input_stars.extend(InputStar::new(case, &specification, layers.widest(), deadline)?);
        }
        let mut formula = specification.formula.clone();
        let constraints = formula.substitute(&specification.constraints, specification.stand_ins.clone());
        let falsifier =
            StandaloneFalsifier::new(formula, &constraints, &inputs, deadline).ok_or(Unsupported::Timeout)?;
        Ok(Self { specification, parameters, layers, input_stars, falsifier })
    }

    pub fn specification(&self) -> &Specification {
        &self.specification
    }

    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The values of inputs and outputs at a counterexample.
    pub fn values(&self, terms: &[Term], witness: &Assignment) -> Vec<Value> {
        super::model::values(self.falsifier.formula(), &self.specification.substituted(terms), witness)
    }

    pub fn input_set(&self) -> Vec<StarSet> {
        let record = |(number, input_star): (usize, &InputStar)| {
            StarSet::new(input_star.inputs.iter(), &input_star.polytope, number)
        };
        self.input_stars.iter().enumerate().map(record).collect()
    }

    pub fn run(&self) -> Report {
        let witness = OnceLock::new();
        for input_star in 0..self.input_stars.len() {
            let lanes = (64 / self.input_stars.len()).max(8);
            self.falsify(input_star, Restarts { start: &[], lanes, steps: 30, seed: 0 }, &witness);
        }
        let (mut last, mut rounds) = (None, 0);
        let halt = self.refine(&mut last, &mut rounds, &witness).err();
        let set = last.map(|PassResult { mut settled, open, .. }| {
            settled.absorb(open);
            settled
        });
        let outcome = match witness.into_inner() {
            Some(witness) => Outcome::Sat(witness),
            None if set.as_ref().is_some_and(|set| set.unsafe_stars == 0) => Outcome::Unsat,
            None if self.parameters.deadline.stop.is_requested() => Outcome::Unknown,
            None if halt == Some(Halt::Timeout) => Outcome::Timeout,
            None => Outcome::Unknown,
        };
        if halt == Some(Halt::Overflow) {
            log::warn!("the stars' numbers grew beyond 1e100");
        }
        Report { outcome, set, rounds, is_cut_short: halt.is_some() }
    }

    /// Makes pass after pass. `last` always covers the whole input set, so it stands if one is given up.
    fn refine(
        &self,
        last: &mut Option<PassResult>,
        rounds: &mut usize,
        witness: &OnceLock<Assignment>,
    ) -> Result<(), Halt> {
        let whole = |policy: SplitPolicy| {
            let star = |(number, input_star)| Star::new(number, input_star, Vec::new(), policy.clone());
            let tasks =
                self.input_stars.iter().enumerate().map(star).map(|star| Task::Finish(Box::new(star)));
            Pass::run(self, tasks.collect(), witness)
        };
        // A zonotope needs no LP, and gives some ranges in case the time runs out.
        *last = whole(SplitPolicy::zonotope()).ok();
        let result = last.insert(whole(SplitPolicy::first_pass(&self.parameters))?);
        let most = match self.parameters.mode {
            Mode::None | Mode::Mixed => 0,
            _ => self.parameters.rounds.unwrap_or(usize::MAX),
        };
        while *rounds < most && !result.counterexamples.is_empty() && witness.get().is_none() {
            log::info!(
                "round {}: refining {} stars, {} settled",
                *rounds + 1,
                result.open.stars,
                result.settled.stars
            );
            let tasks = result.counterexamples.drain(..).map(Task::Refine).collect();
            let next = Pass::run(self, tasks, witness)?;
            result.settled.absorb(next.settled);
            (result.open, result.counterexamples) = (next.open, next.counterexamples);
            *rounds += 1;
        }
        Ok(())
    }

    /// Lets the falsifier search the box around an input star, unless there is a witness already.
    fn falsify(&self, input_star: usize, restarts: Restarts, witness: &OnceLock<Assignment>) {
        if self.parameters.falsify && witness.get().is_none() && !self.parameters.deadline.is_past() {
            let restarts = Restarts { seed: restarts.seed.wrapping_add(self.parameters.seed), ..restarts };
            if let Some(found) = self.falsifier.search(
                &self.input_stars[input_star].ranges,
                restarts,
                &self.parameters.deadline,
            ) {
                keep(found, witness);
            }
        }
    }

    /// Keeps this input as the witness if the exact check confirms it.
    fn confirm(&self, input: &[f64], witness: &OnceLock<Assignment>) {
        if let Some(found) = self.falsifier.confirm(input, &self.parameters.deadline) {
            keep(found, witness);
        }
    }
}

fn keep(found: Assignment, witness: &OnceLock<Assignment>) {
    if witness.set(found).is_ok() {
        log::info!("found a counterexample; the stars go on, for the ranges");
    }
}
