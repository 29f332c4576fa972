//! Adversarial examples that change only a few inputs.
//!
//! The searches run a float32 copy of the network and only propose. An attack counts once `victim`
//! has confirmed it over the real numbers, and only the solver can show that there is none.

mod concolic;
mod enclose;
mod freedom;
mod greedy;
mod lanes;
mod probe;
mod query;
mod scores;
mod select;
mod tape;
#[cfg(test)]
mod tests;
mod victim;

use std::time::{Duration, Instant};

pub use concolic::Order;
pub use freedom::Freedom;
pub use probe::singles;
pub use victim::Victim;

use crate::numbers::Number;
use crate::solver::{Deadline, Options, Statistics};
use probe::{Change, Probe};
use query::{Query, Reply};
use victim::Response;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Select {
    Shap,
    Random,
    Gradient,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Search {
    Greedy,
    Concolic,
    Solve,
}

pub struct Strategy {
    /// How many inputs to free, in rising order.
    pub counts: Vec<usize>,
    pub freedom: Freedom,
    pub select: Select,
    /// The inputs that DeepSHAP compares with.
    pub background: Vec<Vec<f32>>,
    pub search: Search,
    pub order: Order,
    /// For each image. The counts share what is left in proportion to their sizes.
    pub limit: Option<Duration>,
    pub solver: Options,
}

pub struct Attack {
    /// The count at which it was found.
    pub count: usize,
    /// The inputs that differ, in rising order, with their new values.
    pub changes: Vec<(usize, Number)>,
    /// Its class is known, and is not the image's.
    pub response: Response,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Attacked,
    /// All the inputs that were freed are safe. The others may not be.
    Proved,
    NoneFound,
    OutOfTime,
    /// The image's own class could not be established.
    Unclear,
}

pub struct Finding {
    pub status: Status,
    pub original: Response,
    pub attack: Option<Attack>,
    /// Inputs of which it is proved that no values of them change the class.
    pub safe: Option<Vec<usize>>,
    pub shap: Option<Vec<f32>>,
    pub seconds: f64,
    pub statistics: Statistics,
}

/// One thread's scratch space.
pub struct Attacker<'a> {
    victim: &'a Victim,
    strategy: &'a Strategy,
    probe: Probe<'a>,
}

impl<'a> Attacker<'a> {
    pub fn new(victim: &'a Victim, strategy: &'a Strategy) -> Self {
        Self { victim, strategy, probe: Probe::new(&victim.tape) }
    }

    /// `row` varies the random choices from image to image.
    pub fn attack(&mut self, pixels: &[Number], row: usize) -> Finding {
        let start = Instant::now();
        let mut finding = Finding {
            status: Status::Unclear,
            original: self.victim.respond(pixels),
            attack: None,
            safe: None,
            shap: None,
            seconds: 0.0,
            statistics: Statistics::default(),
        };
        if let Some(label) = finding.original.class {
            self.probe.aim(pixels, &self.strategy.freedom, label);
            let end = self.strategy.limit.and_then(|limit| start.checked_add(limit));
            self.probe.deadline = Deadline::new(end, &self.strategy.solver.stop);
            let ranking = self.rank(row, &mut finding);
            finding.status = self.free_in_turn(pixels, &ranking, &mut finding);
        }
        Finding { seconds: start.elapsed().as_secs_f64(), ..finding }
    }

    /// Whether the search chooses among all inputs as it moves.
    fn is_roaming(&self) -> bool {
        (self.strategy.select, self.strategy.search) == (Select::Gradient, Search::Greedy)
    }

    fn rank(&mut self, row: usize, finding: &mut Finding) -> Vec<usize> {
        let Strategy { counts, background, solver, .. } = self.strategy;
        match self.strategy.select {
            Select::Shap => {
                let values = finding.shap.insert(self.probe.shap(background));
                select::by_shap(&self.probe, values)
            }
            Select::Random => select::at_random(&self.probe, solver.seed.rotate_left(32) ^ row as u64),
            Select::Gradient if self.is_roaming() => self.probe.movable(),
            Select::Gradient => select::by_gradient(&mut self.probe, counts[counts.len() - 1]),
        }
    }

    fn free_in_turn(&mut self, pixels: &[Number], ranking: &[usize], finding: &mut Finding) -> Status {
        let (counts, deadline) = (&self.strategy.counts, self.probe.deadline.at);
        // A roaming search passes through the smaller counts on its way.
        let first = if self.is_roaming() { counts.len() - 1 } else { 0 };
        let last = counts.partition_point(|&count| count < ranking.len()).clamp(first, counts.len() - 1);
        let mut is_proved = false;
        for turn in first..=last {
            let (now, count) = (Instant::now(), counts[turn].min(ranking.len()));
            let share =
                counts[turn] as f64 / counts[turn..=last].iter().map(|&count| count as f64).sum::<f64>();
            self.probe.deadline.at =
                deadline.map(|end| now + end.saturating_duration_since(now).mul_f64(share));
            let free = if self.is_roaming() { ranking } else { &ranking[..count] };
            is_proved = false;
            match self.search(pixels, free, count, &mut finding.statistics) {
                Found::Attack(changes, response) => {
                    let least = counts.partition_point(|&count| count < changes.len());
                    let count = counts[if self.is_roaming() { least } else { turn }];
                    finding.attack = Some(Attack { count, changes, response });
                    return Status::Attacked;
                }
                Found::Proof => (finding.safe, is_proved) = (Some(free.into()), true),
                Found::Nothing => {}
            }
        }
        match (is_proved, self.probe.is_late()) {
            (true, _) => Status::Proved,
            (_, true) if !self.strategy.solver.stop.is_requested() => Status::OutOfTime,
            _ => Status::NoneFound,
        }
    }

    fn search(
        &mut self,
        pixels: &[Number],
        free: &[usize],
        count: usize,
        statistics: &mut Statistics,
    ) -> Found {
        let (strategy, deadline) = (self.strategy, self.probe.deadline.at);
        let mut solve = |query: Query| query.solve(&strategy.solver, deadline, statistics);
        let (start, witness) = match strategy.search {
            _ if self.probe.is_late() => return Found::Nothing,
            Search::Greedy => (Some(Vec::new()), None),
            Search::Concolic => (concolic::explore(&mut self.probe, free, strategy.order, solve), None),
            Search::Solve => {
                let ends: Vec<_> = free.iter().map(|&input| strategy.freedom.ends(&pixels[input])).collect();
                let mut query = Query::new(&ends);
                query.demand_escape(&self.victim.network, pixels, free, self.probe.label);
                match solve(query) {
                    Reply::Point(point) => (Some(self.probe.rounded(free, &point)), Some(point)),
                    Reply::Impossible => return Found::Proof,
                    Reply::Undecided => return Found::Nothing,
                }
            }
        };
        // The solver's points lie next to a tie, so they too climb on, until their lead is clear.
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
            let (low, high) = self.strategy.freedom.ends(&pixels[*input]);
            point[*input] = (low..=high).contains(value).then(|| value.clone())?;
        }
        let response = self.victim.respond(&point);
        (response.class? != self.probe.label).then_some(Found::Attack(changes, response))
    }
}

enum Found {
    Attack(Vec<(usize, Number)>, Response),
    Proof,
    Nothing,
}

fn exact(changes: &[Change]) -> Vec<(usize, Number)> {
    changes.iter().filter_map(|&(input, value)| Some((input, Number::from_f64(value.into())?))).collect()
}
