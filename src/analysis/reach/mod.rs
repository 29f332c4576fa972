//! The outputs that a network can reach, as star sets: affine images of polytopes.
//!
//! The method is NeVer2's (Demarchi, Guidotti, Pulina and Tacchella, Soft Computing 28, 2024). A `pass`
//! takes each `star` through the `layers`; a `tactic` says which neurons split it, and the others are
//! enclosed in `strips`. An `unsat` rests on `affine`, `polytope`, `strips` and `star`, which round
//! outward. A `sat` is the solver's checked witness.

mod affine;
mod cases;
mod cover;
mod form;
mod layers;
mod pass;
mod polytope;
mod region;
mod shadow;
mod star;
mod strips;
mod suspect;
mod tactic;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

pub use cover::{Cover, Record};
pub use shadow::Polygon;

use crate::formula::{Assignment, Formula, Term, TermMap, Value};
use crate::solver::{Deadline, Hunt, Hunter, Outcome};
use layers::Layers;
use pass::{Harvest, Job, Pass};
use region::Region;
use star::Star;
use tactic::Tactic;

/// The most neurons times variables in one star.
const MAX_CELLS: usize = 1 << 26;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    None,
    Mixed,
    CegarPs,
    CegarMr,
    Complete,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub mode: Mode,
    /// The most rounds of refining the stars that meet the unsafe region.
    pub rounds: Option<usize>,
    /// How many neurons a pass splits in each layer, or under `CegarPs` in all.
    pub splits: Option<usize>,
    pub falsify: bool,
    pub threads: usize,
    pub seed: u64,
    pub clock: Clock,
    /// Whether to keep the stars themselves.
    pub records: bool,
    /// The two coordinates on which to keep their shadows. The inputs count first.
    pub plane: Option<[usize; 2]>,
}

#[derive(Clone, Debug, Default)]
pub struct Clock(pub Deadline);

/// Constraints on named inputs and outputs, which together describe a violation.
pub struct Question {
    pub formula: Formula,
    pub constraints: Vec<Term>,
    pub inputs: Vec<(String, Term)>,
    pub outputs: Vec<(String, Term)>,
    /// For an output that is a variable in the constraints, its term over the inputs.
    pub stand_ins: TermMap<Term>,
}

/// Why stars cannot take on a question.
#[derive(Debug, thiserror::Error)]
pub enum Unfit {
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
    #[error("the time ran out before the input set was bounded")]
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

pub struct Findings {
    pub outcome: Outcome,
    /// The stars of the last pass that ended, if any did.
    pub cover: Option<Cover>,
    pub rounds: usize,
    /// Whether a later pass was begun and given up.
    pub is_cut_short: bool,
}

pub struct Reach<'a> {
    question: &'a Question,
    settings: &'a Settings,
    layers: Layers,
    regions: Vec<Region>,
    hunter: Hunter,
}

impl Question {
    fn meanings(&self, terms: &[Term]) -> Vec<Term> {
        terms.iter().map(|term| *self.stand_ins.get(term).unwrap_or(term)).collect()
    }

    /// The inputs' names, and then the outputs'.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.inputs.iter().chain(&self.outputs).map(|(name, _)| name.as_str())
    }
}

impl Clock {
    fn check(&self) -> Result<(), Halt> {
        if self.0.is_past() { Err(Halt::Timeout) } else { Ok(()) }
    }
}

impl<'a> Reach<'a> {
    pub fn new(question: &'a Question, settings: &'a Settings) -> Result<Self, Unfit> {
        let terms = |named: &[(String, Term)]| named.iter().map(|&(_, term)| term).collect::<Vec<_>>();
        let (inputs, outputs) = (terms(&question.inputs), terms(&question.outputs));
        let layers = Layers::new(&mut question.formula.clone(), &inputs, &question.meanings(&outputs))?;
        let mut regions = Vec::new();
        for case in cases::cases(&question.formula, &question.constraints, &inputs, &outputs)? {
            regions.extend(Region::new(case, question, layers.widest(), &settings.clock.0)?);
        }
        let mut formula = question.formula.clone();
        let constraints = formula.substitute(&question.constraints, question.stand_ins.clone());
        let hunter = Hunter::new(formula, &constraints, &inputs);
        Ok(Self { question, settings, layers, regions, hunter })
    }

    /// The values of inputs and outputs at a counterexample.
    pub fn values(&self, terms: &[Term], witness: &Assignment) -> Vec<Value> {
        super::model::values(self.hunter.formula(), &self.question.meanings(terms), witness)
    }

    pub fn input_stars(&self) -> Vec<Record> {
        let record =
            |(number, region): (usize, &Region)| Record::new(&region.inputs, &region.polytope, number);
        self.regions.iter().enumerate().map(record).collect()
    }

    pub fn run(&self) -> Findings {
        let witness = OnceLock::new();
        for region in 0..self.regions.len() {
            let lanes = (64 / self.regions.len()).max(8);
            self.hunt(region, Hunt { start: &[], lanes, steps: 30, seed: 0 }, &witness);
        }
        let (mut last, mut rounds) = (None, 0);
        let halt = self.refine(&mut last, &mut rounds, &witness).err();
        let cover = last.map(|Harvest { mut settled, open, .. }| {
            settled.absorb(open);
            settled
        });
        let outcome = match witness.into_inner() {
            Some(witness) => Outcome::Sat(witness),
            None if cover.as_ref().is_some_and(|cover| cover.unsafe_stars == 0) => Outcome::Unsat,
            None if self.settings.clock.0.stop.is_requested() => Outcome::Unknown,
            None if halt == Some(Halt::Timeout) => Outcome::Timeout,
            None => Outcome::Unknown,
        };
        if halt == Some(Halt::Overflow) {
            log::warn!("the stars' numbers grew beyond 1e100");
        }
        Findings { outcome, cover, rounds, is_cut_short: halt.is_some() }
    }

    /// Makes pass after pass. `last` always covers the whole input set, so it stands if one is given up.
    fn refine(
        &self,
        last: &mut Option<Harvest>,
        rounds: &mut usize,
        witness: &OnceLock<Assignment>,
    ) -> Result<(), Halt> {
        let whole = |tactic: Tactic| {
            let star = |(number, region)| Star::new(number, region, Vec::new(), tactic.clone());
            let jobs = self.regions.iter().enumerate().map(star).map(|star| Job::Finish(Box::new(star)));
            Pass::run(self, jobs.collect(), witness)
        };
        // This takes next to no time, and gives some ranges should the time run out.
        *last = whole(Tactic::hasty()).ok();
        let harvest = last.insert(whole(Tactic::opening(self.settings))?);
        let most = match self.settings.mode {
            Mode::None | Mode::Mixed => 0,
            _ => self.settings.rounds.unwrap_or(usize::MAX),
        };
        while *rounds < most && !harvest.suspects.is_empty() && witness.get().is_none() {
            log::info!(
                "round {}: refining {} stars, {} settled",
                *rounds + 1,
                harvest.open.stars,
                harvest.settled.stars
            );
            let jobs = harvest.suspects.drain(..).map(Job::Refine).collect();
            let next = Pass::run(self, jobs, witness)?;
            harvest.settled.absorb(next.settled);
            (harvest.open, harvest.suspects) = (next.open, next.suspects);
            *rounds += 1;
        }
        Ok(())
    }

    /// Lets the falsifier search a region, unless there is a witness already.
    fn hunt(&self, region: usize, hunt: Hunt, witness: &OnceLock<Assignment>) {
        if self.settings.falsify && witness.get().is_none() && self.settings.clock.check().is_ok() {
            let hunt = Hunt { seed: hunt.seed.wrapping_add(self.settings.seed), ..hunt };
            if let Some(found) =
                self.hunter.search(&self.regions[region].ranges, hunt, &self.settings.clock.0)
            {
                keep(found, witness);
            }
        }
    }

    fn confirm(&self, input: &[f64], witness: &OnceLock<Assignment>) {
        if let Some(found) = self.hunter.confirm(input) {
            keep(found, witness);
        }
    }
}

fn keep(found: Assignment, witness: &OnceLock<Assignment>) {
    if witness.set(found).is_ok() {
        log::info!("found a counterexample; the stars go on, for the ranges");
    }
}
