//! Halves the box of initial states until each part's tube misses the target, and tries single runs on the way.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use fastrand::Rng;

use super::values::Pass;
use super::{Reach, Shares, Tubes, halves};
use crate::pool;
use crate::proof::{Cover, Trial};
use crate::solver::Options;

/// Each of the first boxes that fail gets a single run, and after those one in so many.
const TRIALS: [usize; 2] = [16, 4];

/// A single run goes on long after a wide tube has failed. So the runs get this many steps, and then one for so many of
/// the tubes' steps.
const TRIAL_STEPS: [usize; 2] = [1000, 3];

/// The inputs of the steps, such as the moment of a `during`, are tried at these shares of their ranges.
const INPUT_SHARES: [f64; 5] = [1.0, 0.5, 0.0, 0.25, 0.75];

/// After a run is found, smaller depths get as much time again, and at least this.
const LEAST_TIME_AFTER_RUN: Duration = Duration::from_millis(100);

/// A tube whose errors are so many times its variable's size and its dependence on the start is given up.
const DIVERGENCE: f64 = 20.0;

/// Narrower shares of a range are not halved, and the tree has no more boxes than this.
const MIN_WIDTH: f64 = 1e-9;
const MAX_BOXES: usize = 1 << 20;

pub struct Found {
    /// No run is in the target at the cover's depths.
    pub cover: Option<Cover>,
    pub trial: Option<Trial>,
    /// Whether more time would not help.
    pub is_finished: bool,
}

struct Node {
    /// The first depth that its own tube leaves open.
    open: usize,
    /// The input that is halved, and the first of the two halves.
    split: Option<(usize, usize)>,
}

/// What a single run shows.
enum Probe {
    Clear,
    Reaches(Trial),
    /// Even its tube may meet the target at this depth, so no box around it can do better.
    Blocked(usize),
}

/// The tree of boxes so far. It lasts from one turn to the next.
pub struct Search {
    pub last: usize,
    /// The first depth that is not worth looking at, since a run reaches the target there or no box can exclude it.
    horizon: usize,
    nodes: Vec<Node>,
    /// The boxes that have no tube yet.
    queue: VecDeque<(usize, Shares)>,
    tube_steps: usize,
    trial_steps: usize,
}

impl Search {
    pub fn new(tubes: &Tubes, last: usize) -> Self {
        let (nodes, queue) = (vec![Node { open: 0, split: None }], VecDeque::from([(0, tubes.whole())]));
        Self { last, horizon: last + 1, nodes, queue, tube_steps: 0, trial_steps: 0 }
    }

    /// Looks at the depths from `first` on, which is no less than in the turns before.
    pub fn resume(&mut self, tubes: &Tubes, first: usize, options: &Options, mut until: Instant) -> Found {
        let Self { last, horizon, nodes, queue, tube_steps, trial_steps } = self;
        let (started, mut trial) = (Instant::now(), None);
        while !queue.is_empty()
            && *horizon > first
            && nodes.len() < MAX_BOXES
            && Instant::now() < until
            && !tubes.deadline.is_past()
        {
            let wave: Vec<(usize, Shares)> =
                queue.drain(..queue.len().min(4 * options.threads - 3)).collect();
            let may_probe = *trial_steps <= TRIAL_STEPS[0] + *tube_steps / TRIAL_STEPS[1];
            let examine = |(): &mut (), (index, shares): (usize, Shares)| {
                let reach = tubes.follow(&shares, [first, *horizon - 1], |_, pass| !tubes.has_diverged(pass));
                let is_probed =
                    may_probe && reach.open < *horizon && (index < TRIALS[0] || index % TRIALS[1] == 0);
                let rng = &mut Rng::with_seed(options.seed ^ index as u64);
                let probe = is_probed.then(|| tubes.probe(&shares, [first, *horizon - 1], rng));
                Some((index, shares, reach, probe))
            };
            for (index, shares, reach, probe) in pool::map(wave, &mut vec![(); options.threads], examine) {
                *tube_steps += reach.open;
                *trial_steps += if probe.is_some() { *horizon } else { 0 };
                match probe.unwrap_or(Probe::Clear) {
                    Probe::Reaches(found) if (found.depth as usize) < *horizon => {
                        until = until.min(Instant::now() + started.elapsed().max(LEAST_TIME_AFTER_RUN));
                        (*horizon, trial) = (found.depth as usize, Some(found));
                    }
                    Probe::Blocked(depth) if !tubes.deadline.is_past() => *horizon = depth.min(*horizon),
                    _ => {}
                }
                log::debug!("the tube of box {index} is clear before depth {}", reach.open);
                nodes[index].open = reach.open;
                match (reach.open < *horizon).then(|| tubes.culprit(&shares, &reach)) {
                    Some(Some(input)) => {
                        nodes[index].split = Some((input, nodes.len()));
                        queue.extend((nodes.len()..).zip(halves(&shares, input)));
                        nodes.extend([(); 2].map(|()| Node { open: 0, split: None }));
                    }
                    Some(None) => *horizon = reach.open,
                    None => {}
                }
            }
        }
        log::info!(
            "the tubes of {} boxes took {:.3} s",
            nodes.len() - queue.len(),
            started.elapsed().as_secs_f64()
        );
        Found {
            cover: cover(nodes, first),
            trial,
            is_finished: *horizon <= first || (queue.is_empty() && *horizon <= *last),
        }
    }
}

/// The fewest boxes that show as much as the whole tree does.
fn cover(nodes: &[Node], first: usize) -> Option<Cover> {
    let mut best: Vec<usize> = nodes.iter().map(|node| node.open).collect();
    for (index, node) in nodes.iter().enumerate().rev() {
        if let Some((_, half)) = node.split {
            best[index] = best[index].max(best[half].min(best[half + 1]));
        }
    }
    let (mut splits, mut open) = (Vec::new(), vec![0]);
    while let Some(index) = open.pop() {
        let split = nodes[index].split.filter(|_| nodes[index].open < best[0]);
        splits.push(split.map(|(input, _)| input as u32));
        open.extend(split.into_iter().flat_map(|(_, half)| [half + 1, half]));
    }
    (best[0] > first).then(|| Cover { first: first as u32, last: best[0] as u32 - 1, splits })
}

impl Tubes<'_> {
    fn has_diverged(&self, pass: &Pass) -> bool {
        let forms =
            pass.recipe().results.iter().filter_map(|&term| pass.cell(term).quantity()).map(|own| &own.form);
        forms.filter(|form| form.is_bounded()).any(|form| {
            let linear: f64 = form.slopes().iter().take(self.first_symbols()).map(|slope| slope.abs()).sum();
            form.radius() > DIVERGENCE * (1.0 + form.centre().abs() + linear)
        })
    }

    /// The input to halve. Where the errors blame none, it is the one that has been halved least.
    fn culprit(&self, shares: &Shares, reach: &Reach) -> Option<usize> {
        let width = |input: usize| shares[input][1] - shares[input][0];
        let inputs = (0..shares.len())
            .filter(|&input| self.machine.init.inputs[input].is_wide() && width(input) > MIN_WIDTH);
        let score = |&input: &usize| reach.blame[input] + 1e-12 * width(input);
        inputs.max_by(|a, b| score(a).total_cmp(&score(b)))
    }

    /// Follows a corner of the box, since the worst runs mostly start at one.
    fn probe(&self, shares: &Shares, [first, last]: [usize; 2], rng: &mut Rng) -> Probe {
        let is_centre = rng.u8(..8) == 0;
        let pick = |&[low, high]: &[f64; 2]| {
            if is_centre {
                low.midpoint(high)
            } else if rng.bool() {
                low
            } else {
                high
            }
        };
        let start: Vec<f64> = shares.iter().map(pick).collect();
        let open =
            self.follow(&start.iter().map(|&share| [share; 2]).collect(), [first, last], |_, _| true).open;
        if open > last {
            return Probe::Clear;
        }
        let attempt = |&share: &f64| {
            let trial = Trial {
                depth: last as u32,
                start: start.clone(),
                inputs: vec![share; self.machine.step.inputs.len()],
            };
            let (depth, _) =
                self.run(&trial).enumerate().skip(first).find(|(_, pass)| pass.meets_target())?;
            Some(Trial { depth: depth as u32, ..trial })
        };
        INPUT_SHARES.iter().find_map(attempt).map_or(Probe::Blocked(open), Probe::Reaches)
    }
}
