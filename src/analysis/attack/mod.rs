//! Adversarial examples that change only a few inputs: attacks in the L0 norm.
//!
//! The searches run a float32 surrogate of the network and only propose. An attack counts once the
//! classifier has confirmed it over the real numbers, and only the solver can show that there is none.

mod concolic;
mod greedy;
mod probe;
mod select;
mod subproblem;
mod surrogate;
#[cfg(test)]
mod tests;
mod threat_model;

use std::time::{Duration, Instant};

pub use concolic::Order;
pub use probe::singles;
pub use surrogate::Surrogate;
pub use threat_model::ThreatModel;

use super::classifier::{Prediction, Predictor};
use crate::network::Network;
use crate::numbers::Number;
use crate::solver::{Deadline, Options, Statistics};
use probe::{Change, Probe};
use subproblem::{Solution, Subproblem};

/// How the inputs that may change are chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Select {
    /// Each is the best to move, once those before it have moved.
    #[default]
    Gradient,
    /// Those with the largest signed DeepSHAP values for the class.
    Shap,
    /// Any, by the seed.
    Random,
}

/// How their values are found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Search {
    /// One move of one input at a time.
    #[default]
    Greedy,
    /// Concolic testing, path by path.
    Concolic,
    /// One query to the solver. Only this can prove that there are none.
    Solve,
}

/// What to try on each image.
pub struct Strategy {
    /// How many inputs to free, in rising order.
    pub counts: Vec<usize>,
    pub threat_model: ThreatModel,
    pub select: Select,
    /// The inputs that DeepSHAP compares with.
    pub background: Vec<Vec<f32>>,
    pub search: Search,
    pub order: Order,
    /// For each image. The counts share what is left in proportion to their sizes.
    pub limit: Option<Duration>,
    /// Whether the outputs have to be tight, and not only the class known.
    pub refine_outputs: bool,
}

pub struct Attack {
    /// The count at which it was found.
    pub count: usize,
    /// The inputs that differ, in rising order, with their new values.
    pub changes: Vec<(usize, Number)>,
    /// Its class is known, and is not the image's.
    pub prediction: Prediction,
}

/// How the attack on one image ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// The changed image has another class, over the real numbers.
    Attacked,
    /// Proved: no values of the chosen inputs change the class. Other inputs may.
    Proved,
    /// The search ended or was stopped, which proves nothing.
    NoneFound,
    /// The image's time ran out.
    OutOfTime,
    /// The image's own class could not be established.
    Unclear,
}

impl Status {
    /// As the command line prints it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Attacked => "attacked",
            Self::Proved => "chosen pixels safe",
            Self::NoneFound => "none found",
            Self::OutOfTime => "out of time",
            Self::Unclear => "class unclear",
        }
    }
}

pub struct Finding {
    pub status: Status,
    /// `None` if there was no time for it.
    pub original: Option<Prediction>,
    pub attack: Option<Attack>,
    /// Inputs of which it is proved that no values of them change the class.
    pub safe: Option<Vec<usize>>,
    pub shap: Option<Vec<f32>>,
    pub seconds: f64,
    pub statistics: Statistics,
}

/// The classifier under attack, in the three forms that the solver, the confirmation and the searches read.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub network: &'a Network,
    pub predictor: &'a Predictor<'a>,
    pub surrogate: &'a Surrogate<'a>,
}

/// Attacks one image after another, on one thread.
pub struct Attacker<'a> {
    target: Target<'a>,
    strategy: &'a Strategy,
    solver: Options,
    probe: Probe<'a>,
    /// That of the whole image. The probe's is that of the present count.
    deadline: Deadline,
}

impl<'a> Attacker<'a> {
    pub fn new(target: Target<'a>, strategy: &'a Strategy, solver: Options) -> Self {
        Self { target, strategy, solver, probe: Probe::new(target.surrogate), deadline: Deadline::default() }
    }

    /// `row` varies the random choices from image to image.
    pub fn attack(&mut self, pixels: &[Number], row: usize) -> Finding {
        let start = Instant::now();
        self.deadline =
            Deadline::new(self.strategy.limit.and_then(|limit| start.checked_add(limit)), &self.solver.stop);
        self.probe.deadline = self.deadline.clone();
        let original = self.predict(pixels);
        let mut finding = Finding {
            status: if original.is_some() { Status::Unclear } else { self.status_without_result() },
            original,
            attack: None,
            safe: None,
            shap: None,
            seconds: 0.0,
            statistics: Statistics::default(),
        };
        if let Some(label) = finding.original.as_ref().and_then(Prediction::class) {
            self.probe.load(pixels, &self.strategy.threat_model, label);
            let ranking = self.rank(row, &mut finding);
            let status = ranking.and_then(|ranking| self.try_counts(pixels, &ranking, &mut finding));
            finding.status = status.unwrap_or_else(|| self.status_without_result());
        }
        Finding { seconds: start.elapsed().as_secs_f64(), ..finding }
    }

    fn predict(&self, point: &[Number]) -> Option<Prediction> {
        let predict = if self.strategy.refine_outputs { Predictor::predict } else { Predictor::classify };
        predict(self.target.predictor, point, &self.deadline)
    }

    fn status_without_result(&self) -> Status {
        if self.probe.is_late() && !self.solver.stop.is_requested() {
            Status::OutOfTime
        } else {
            Status::NoneFound
        }
    }

    /// Whether the search chooses among all inputs as it moves.
    fn is_adaptive(&self) -> bool {
        (self.strategy.select, self.strategy.search) == (Select::Gradient, Search::Greedy)
    }

    /// The inputs in the order in which they are freed. `None` if the deadline passes.
    fn rank(&mut self, row: usize, finding: &mut Finding) -> Option<Vec<usize>> {
        let Strategy { counts, background, select, .. } = self.strategy;
        Some(match select {
            Select::Shap => {
                let values = finding.shap.insert(self.probe.shap(background)?);
                select::by_shap(&self.probe, values)
            }
            Select::Random => select::at_random(&self.probe, self.solver.seed.rotate_left(32) ^ row as u64),
            Select::Gradient if self.is_adaptive() => self.probe.movable(),
            Select::Gradient => select::by_gradient(&mut self.probe, counts[counts.len() - 1]),
        })
    }

    /// Frees ever more inputs. Gives a status if that ends in an attack or a proof.
    fn try_counts(&mut self, pixels: &[Number], ranking: &[usize], finding: &mut Finding) -> Option<Status> {
        let counts = &self.strategy.counts;
        // An adaptive search passes through the smaller counts on its way.
        let first = if self.is_adaptive() { counts.len() - 1 } else { 0 };
        let last = counts.partition_point(|&count| count < ranking.len()).clamp(first, counts.len() - 1);
        let mut status = None;
        for round in first..=last {
            let (now, count) = (Instant::now(), counts[round].min(ranking.len()));
            let share =
                counts[round] as f64 / counts[round..=last].iter().map(|&count| count as f64).sum::<f64>();
            self.probe.deadline.at =
                self.deadline.at.map(|end| now + end.saturating_duration_since(now).mul_f64(share));
            let free = if self.is_adaptive() { ranking } else { &ranking[..count] };
            status = None;
            match self.search(pixels, free, count, &mut finding.statistics) {
                Found::Attack(changes, prediction) => {
                    let least = counts.partition_point(|&count| count < changes.len());
                    let count = counts[if self.is_adaptive() { least } else { round }];
                    finding.attack = Some(Attack { count, changes, prediction });
                    return Some(Status::Attacked);
                }
                Found::Proof => (finding.safe, status) = (Some(free.into()), Some(Status::Proved)),
                Found::Nothing => {}
            }
        }
        status
    }

    fn search(
        &mut self,
        pixels: &[Number],
        free: &[usize],
        count: usize,
        statistics: &mut Statistics,
    ) -> Found {
        let (strategy, deadline) = (self.strategy, self.probe.deadline.at);
        let mut solve = |problem: Subproblem| problem.solve(&self.solver, deadline, statistics);
        let (start, witness) = match strategy.search {
            _ if self.probe.is_late() => return Found::Nothing,
            Search::Greedy => (Some(Vec::new()), None),
            Search::Concolic => (concolic::explore(&mut self.probe, free, strategy.order, solve), None),
            Search::Solve => {
                let ends: Vec<_> =
                    free.iter().map(|&input| strategy.threat_model.ends(&pixels[input])).collect();
                let mut problem = Subproblem::new(&ends);
                problem.require_other_class(self.target.network, pixels, free, self.probe.label);
                match solve(problem) {
                    Solution::Point(point) => (Some(self.probe.rounded(free, &point)), Some(point)),
                    Solution::Impossible => return Found::Proof,
                    Solution::Undecided => return Found::Nothing,
                }
            }
        };
        // The solver's points lie next to a tie, so they too climb on, until their margin is safe.
        let climbed = start.and_then(|start| greedy::climb(&mut self.probe, start, free, count));
        let shrunk = climbed.map(|changes| exact(&greedy::shrink(&mut self.probe, changes)));
        let unrounded = witness.map(|point| free.iter().copied().zip(point).collect());
        let mut proposals = shrunk.into_iter().chain(unrounded);
        proposals.find_map(|changes| self.confirm(pixels, changes)).unwrap_or(Found::Nothing)
    }

    fn confirm(&self, pixels: &[Number], mut changes: Vec<(usize, Number)>) -> Option<Found> {
        changes.retain(|(input, value)| *value != pixels[*input]);
        changes.sort();
        let mut point = pixels.to_vec();
        for (input, value) in &changes {
            let (low, high) = self.strategy.threat_model.ends(&pixels[*input]);
            point[*input] = (low..=high).contains(value).then(|| value.clone())?;
        }
        let prediction = self.predict(&point)?;
        (prediction.class()? != self.probe.label).then_some(Found::Attack(changes, prediction))
    }
}

enum Found {
    Attack(Vec<(usize, Number)>, Prediction),
    Proof,
    Nothing,
}

fn exact(changes: &[Change]) -> Vec<(usize, Number)> {
    changes.iter().filter_map(|&(input, value)| Some((input, Number::from_f64(value.into())?))).collect()
}
