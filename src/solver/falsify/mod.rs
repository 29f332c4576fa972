//! The falsifier: projected gradient descent (PGD; Madry et al., 2018) from many starts, one in each
//! SIMD lane. It only proposes points.
//!
//! In each step a lane picks a constraint that it breaks, follows the connectives down to one
//! comparison, moves toward satisfying that, and is projected back into the box.

mod ball;
mod hopping;
mod sample;
mod standalone;
mod steps;

use std::cell::OnceCell;
use std::sync::Arc;

use fastrand::Rng;

pub use sample::{Guess, Sample};
pub use standalone::{Restarts, StandaloneFalsifier};

use super::cdcl::Trail;
use super::limit::Limit;
use super::norm_ball::NormBall;
use super::program::{Op, Program, Step};
use crate::formula::Sort;
use crate::numbers::Interval;
use crate::numbers::kernel::GROUP;
use crate::proof::literal::{Literal, Var};
use crate::solver::tunables;
use hopping::{Record, Records};
use steps::Steps;

/// Where to look, and for how long.
pub struct Attempt<'a> {
    /// A range for each of the program's free numbers.
    pub region: &'a [Interval],
    /// Where the first lane starts, if not at the centre.
    pub hint: &'a [(Var, f64)],
    pub lanes: usize,
    pub steps: usize,
}

#[derive(Clone)]
pub struct Falsifier<'a> {
    program: &'a Program,
    /// The constraints other than bounds on free variables, in the order in which the program computes them.
    pub goals: Vec<Literal>,
    /// For each goal, whether it depends on a network.
    reads_network: Vec<bool>,
    /// For each of the program's free numbers, whether such a goal depends on it.
    feeds_network: Vec<bool>,
    /// The ball that a network's inputs lie in, if any. It is looked for on the first trail.
    ball: OnceCell<Option<Arc<NormBall>>>,
    steps: Steps,
    pub sample: Sample<'a>,
    pub rng: Rng,
    /// Whether a descent goes on as far inside as it can, where rounding errors cannot undo a solution.
    pub goes_deep: bool,
    attempts: usize,
    records: Records,
    /// Whether the last attempt came much closer to a solution than any before.
    pub has_progressed: bool,
    /// For each lane, the share of the box that its first step may cross.
    reaches: Vec<f64>,
}

impl<'a> Falsifier<'a> {
    pub fn new(program: &'a Program, assumptions: &[Literal], seed: u64) -> Self {
        let is_goal = |literal: &Literal| match program.op(literal.var()) {
            Op::Atom(atom) => *program.op(atom.var) != Op::Free,
            op => *op != Op::Free,
        };
        let mut goals: Vec<Literal> =
            program.facts.iter().chain(assumptions).copied().filter(is_goal).collect();
        goals.sort_by_key(|goal| program.steps_through(goal.var()));
        let after_network = after_networks(program);
        let reads_network: Vec<bool> = goals.iter().map(|goal| after_network[goal.var().index()]).collect();
        let network_goals = goals.iter().filter(|goal| after_network[goal.var().index()]);
        let is_read = sample::below(program, network_goals);
        let feeds_network = program.free.iter().map(|var| is_read[var.index()]).collect();
        let (sample, rng) = (Sample::new(program, &goals), Rng::with_seed(seed));
        Self {
            program,
            goals,
            reads_network,
            feeds_network,
            ball: OnceCell::new(),
            steps: Steps::of(program),
            sample,
            rng,
            goes_deep: false,
            attempts: 0,
            records: Records::default(),
            has_progressed: false,
            reaches: Vec::new(),
        }
    }

    /// The goals by which a point's margin is measured, or else the others. Where some read a network, the
    /// others only say which points count.
    pub fn goals_measured(&self, is_measured: bool) -> impl Iterator<Item = Literal> {
        let has_network = self.reads_network.contains(&true);
        let goals = self.goals.iter().zip(&self.reads_network);
        goals.filter(move |&(_, &reads)| (reads == has_network) == is_measured).map(|(&goal, _)| goal)
    }

    /// A point that seems to satisfy all constraints. Otherwise the sample holds the last points.
    pub fn search(&mut self, attempt: &Attempt, trail: &Trail, limit: &Limit) -> Option<Guess> {
        self.start(attempt, trail);
        let network_goal = self.reads_network.iter().rposition(|&reads| reads).map(|last| self.goals[last]);
        let (mut marginal, mut most_room, mut best) = (None, 0.0, None);
        let enough = if self.goes_deep { f64::INFINITY } else { tunables::REPLAY_MARGIN };
        for step in 0..=attempt.steps {
            self.sample.evaluate();
            let holds = |&lane: &usize| self.goals.iter().all(|&goal| self.sample.margin(goal, lane) > 0.0);
            let room = |lane: usize| {
                let deepest = network_goal.or(self.goals.last().copied());
                deepest.map_or(enough, |goal| self.sample.margin(goal, lane).min(enough))
            };
            if let Some(lane) =
                (0..attempt.lanes).filter(holds).rev().max_by(|&a, &b| room(a).total_cmp(&room(b)))
                && (!self.goes_deep || room(lane) > most_room)
            {
                (marginal, most_room) = (Some(self.sample.guess(lane)), room(lane));
                if (network_goal.is_none() && !self.goes_deep) || room(lane) >= enough {
                    break;
                }
            }
            if attempt.steps > 0 && attempt.lanes > 1 {
                self.note_best(&mut best);
            }
            if step == attempt.steps || limit.is_reached() {
                break;
            }
            self.descend(attempt, step as f64 / attempt.steps as f64, trail);
        }
        self.has_progressed = best.is_some_and(|best| self.records.offer(best));
        // After testing a single point, the search reads every value, to see which bounds the point breaks.
        if attempt.lanes == 1 {
            self.sample.evaluate_the_rest();
        }
        marginal.or_else(|| {
            (attempt.steps > 0 && self.attempts <= tunables::OVERFLOW_ATTEMPTS)
                .then(|| self.overflowed_point())?
        })
    }

    /// Replaces `best` by the sample's best point, if that is better and would be kept.
    fn note_best(&self, best: &mut Option<Record>) {
        let bar = best.as_ref().map_or(self.records.threshold(), |best| best.margin);
        let margin = |lane: usize| {
            let margins = self.goals.iter().map(|&goal| self.sample.margin(goal, lane));
            Some((
                margins.into_iter().try_fold(f64::MAX, |least, own| (own > bar).then(|| least.min(own)))?,
                lane,
            ))
        };
        if let Some((margin, lane)) =
            (0..self.sample.lanes).filter_map(margin).max_by(|a, b| a.0.total_cmp(&b.0))
        {
            let point = self.program.free.iter().map(|&var| self.sample.value(var, lane)).collect();
            *best = Some(Record { margin, point });
        }
    }

    /// The last search's point that comes closest to its worst goal, with a preference for meeting the plain ones.
    pub fn closest(&self) -> Option<Guess> {
        let worst = |lane: usize, is_measured| {
            self.goals_measured(is_measured).map(|goal| self.sample.margin(goal, lane)).fold(0.0, f64::min)
        };
        let order = |&a: &usize, &b: &usize| {
            worst(a, false).total_cmp(&worst(b, false)).then(worst(a, true).total_cmp(&worst(b, true)))
        };
        (0..self.sample.lanes).max_by(order).map(|lane| self.sample.guess(lane))
    }

    /// A point at which each goal holds or is beyond the range of doubles. Only the witness check can
    /// tell whether it is a solution.
    fn overflowed_point(&self) -> Option<Guess> {
        let may_hold = |margin: f64| margin > 0.0 || margin <= f64::MIN;
        let is_open = |&lane: &usize| self.goals.iter().all(|&goal| may_hold(self.sample.margin(goal, lane)));
        (0..self.sample.lanes).find(is_open).map(|lane| self.sample.guess(lane))
    }

    fn start(&mut self, &Attempt { region, hint, lanes, steps }: &Attempt, trail: &Trail) {
        let program = self.program;
        self.sample.reshape(lanes);
        self.attempts += usize::from(steps > 0);
        if steps > 0 && lanes >= GROUP && !self.steps.is_empty() {
            self.scatter(region, 0);
            self.sample.evaluate();
            self.steps.measure(program, &mut self.sample);
        }
        // Among many inputs, a random start is no better than the centre until that has failed.
        let centred = if self.attempts <= 1 && self.takes_sign_steps(region) { lanes } else { 2 };
        self.scatter(region, centred);
        self.reaches.clear();
        self.reaches.resize(lanes, 1.0);
        for lane in tunables::FRESH_LANES..lanes {
            let Some((point, share)) = self.records.pick(&mut self.rng) else { break };
            let near = |(&value, &range)| value + share * radius(range, value) * (2.0 * self.rng.f64() - 1.0);
            let start: Vec<f64> = point.iter().zip(region).map(near).collect();
            for ((&var, &range), value) in program.free.iter().zip(region).zip(start) {
                self.set(var, lane, value, range);
            }
            self.reaches[lane] = share.sqrt() * tunables::REACH_AFTER_HOP;
        }
        hint.iter().for_each(|&(var, value)| self.set(var, 0, value, trail.range(var)));
        self.ball(trail).into_iter().for_each(|ball| ball::pull_inside(&ball, trail, &mut self.sample));
        for &var in program.booleans.iter().filter(|&&var| program.is_free(var)) {
            for margin in self.sample.values.row_mut(var.index()) {
                *margin = if trail.truth(var).unwrap_or_else(|| self.rng.bool()) { 1.0 } else { -1.0 };
            }
        }
    }

    /// Puts so many lanes at the centre of the region, and the others anywhere in it.
    fn scatter(&mut self, region: &[Interval], centred: usize) {
        for (&var, &range) in self.program.free.iter().zip(region) {
            for lane in 0..self.sample.lanes {
                let value = if lane < centred { range.centre() } else { self.random(range) };
                self.set(var, lane, value, range);
            }
        }
    }

    /// A sphere or a shell is no ball, and without a network the ordinary steps do as well.
    fn ball(&self, trail: &Trail) -> Option<Arc<NormBall>> {
        let is_solid = |ball: &NormBall| trail.range(ball.sum).lo <= ball.constant;
        let find = || self.reads_network.contains(&true).then(|| NormBall::find(self.program, trail))?;
        self.ball.get_or_init(|| find().filter(is_solid).map(Arc::new)).clone()
    }

    fn takes_sign_steps(&self, region: &[Interval]) -> bool {
        let inputs = region.iter().zip(&self.feeds_network);
        inputs.filter(|&(range, &feeds)| feeds && range.width() > 1e-12).count()
            > tunables::MIN_SIGN_STEP_INPUTS
    }

    /// A random start. It favours the ends of the range and, in a vast range, numbers near zero, where
    /// witnesses often lie.
    fn random(&mut self, range: Interval) -> f64 {
        let (share, kind) = (self.rng.f64(), self.rng.u8(..8));
        match kind {
            0 if range.lo.is_finite() => range.lo,
            1 if range.hi.is_finite() => range.hi,
            _ if range.width() < tunables::VAST_WIDTH || (range.is_bounded() && kind < 5) => {
                range.lo + share * range.width()
            }
            _ => range.lo.max(0.0).min(range.hi) + (2.0 * share - 1.0) * 10f64.powi(self.rng.i32(0..3)),
        }
    }

    fn set(&mut self, var: Var, lane: usize, value: f64, range: Interval) {
        let value = if self.program.sort(var) == Sort::Int { value.round() } else { value };
        self.sample.values.row_mut(var.index())[lane] = value.max(range.lo).min(range.hi);
    }

    /// One step of every lane. `progress` runs from 0 to 1 over an attempt.
    fn descend(&mut self, attempt: &Attempt, progress: f64, trail: &Trail) {
        self.sample.clear_gradients();
        let needs: Vec<f64> =
            (0..attempt.lanes).map(|lane| self.seed_gradient(lane, progress, trail)).collect();
        self.sample.differentiate();
        let by_sign = self.takes_sign_steps(attempt.region);
        let trust = tunables::FINAL_TRUST.powf(progress);
        let within_ball =
            self.ball(trail).map(|ball| (ball::Steps::new(&ball, trail, &self.sample, trust), ball));
        let free = || self.program.free.iter().copied().zip(attempt.region.iter().copied());
        let mut norms = vec![0.0; attempt.lanes];
        for (var, range) in free() {
            let (values, slopes) =
                (self.sample.values.row(var.index()), self.sample.gradients.row_mut(var.index()));
            for ((norm, &value), slope) in norms.iter_mut().zip(values).zip(slopes) {
                let is_blocked = if *slope > 0.0 { value >= range.hi } else { value <= range.lo };
                *slope = if is_blocked { 0.0 } else { *slope * radius(range, value) };
                *norm += *slope * *slope;
            }
        }
        // Each step is a little longer than the one that would just satisfy its comparison if that were
        // linear.
        let trusts: Vec<f64> = self.reaches.iter().map(|reach| reach * trust).collect();
        let stride = |((need, norm), &trust): ((f64, f64), &f64)| {
            (need * (1.1 + 0.8 * self.rng.f64()) / norm + 1e-3 * trust).min(trust) / norm
        };
        let strides: Vec<f64> =
            needs.into_iter().zip(norms.into_iter().map(f64::sqrt)).zip(&trusts).map(stride).collect();
        for (var, range) in free().filter(|(_, range)| range.lo < range.hi) {
            let is_whole = self.program.sort(var) == Sort::Int;
            let (values, slopes) =
                (self.sample.values.row_mut(var.index()), self.sample.gradients.row(var.index()));
            for ((value, &slope), (&stride, &trust)) in
                values.iter_mut().zip(slopes).zip(strides.iter().zip(&trusts))
            {
                let change = match stride.is_normal() {
                    false => trust * (self.rng.f64() - 0.5),
                    true if by_sign && slope != 0.0 => trust.copysign(slope),
                    true => stride * slope,
                };
                let moved = *value + change * radius(range, *value);
                *value = if is_whole { (moved + self.rng.f64()).floor() } else { moved }
                    .max(range.lo)
                    .min(range.hi);
            }
        }
        within_ball.into_iter().for_each(|(steps, ball)| steps.take(&ball, &mut self.sample));
    }

    /// Picks the comparison that a lane descends on, and sets its adjoint. Gives by how much it is broken.
    fn seed_gradient(&mut self, lane: usize, progress: f64, trail: &Trail) -> f64 {
        // Plain constraints are cheap to meet, so a random one of those comes first. A network's goals
        // follow in their order, since in a control loop the later ones depend on the earlier.
        let goals = self.goals.iter().zip(&self.reads_network);
        let mut broken = goals.filter(|&(&goal, _)| self.sample.margin(goal, lane) < 0.0);
        let mut plain = broken.clone().filter(|&(_, &reads_network)| !reads_network);
        let chosen = match plain.clone().count() {
            0 => broken.next(),
            count => plain.nth(self.rng.usize(..count)),
        };
        let is_insatiable = self.goes_deep && chosen.is_none();
        let Some(&(mut goal)) = chosen.map(|(goal, _)| goal).or(self.goals.last()) else { return 0.0 };
        loop {
            let truth = !goal.side.is_upper();
            let margin = |literal: &Literal| self.sample.margin(*literal, lane);
            goal = match self.program.op(goal.var()) {
                Op::Atom(atom) => atom.consequence(truth),
                Op::All(sides) if truth => {
                    let parts = sides.iter().map(|&side| side.boolean());
                    parts.min_by(|a, b| margin(a).total_cmp(&margin(b))).expect("a gate has operands")
                }
                Op::All(sides) => {
                    // Fresh lanes first spread over the alternatives, and then each follows its best.
                    let open =
                        sides.iter().map(|&side| (!side).boolean()).filter(|&part| !trail.holds(!part));
                    let own = (lane + self.attempts * self.sample.lanes) % open.clone().count().max(1);
                    let best = || open.clone().max_by(|a, b| margin(a).total_cmp(&margin(b)));
                    let Some(part) = (if progress < tunables::SPREAD_SHARE && self.reaches[lane] == 1.0 {
                        open.clone().nth(own)
                    } else {
                        best()
                    }) else {
                        return 0.0;
                    };
                    part
                }
                _ if self.program.sort(goal.var()) == Sort::Bool => {
                    self.sample.values.row_mut(goal.var().index())[lane] = -goal.side.sign();
                    return 0.0;
                }
                _ => {
                    let need = if is_insatiable { f64::INFINITY } else { (-margin(&goal)).max(0.0) };
                    self.sample.gradients.row_mut(goal.var().index())[lane] = -goal.side.sign();
                    return need;
                }
            };
        }
    }
}

/// How far a variable may sensibly move from `value`.
#[inline]
fn radius(range: Interval, value: f64) -> f64 {
    (0.5 * range.width()).min(if range.width() < tunables::VAST_WIDTH { f64::MAX } else { 1.0 + value.abs() })
}

/// For each variable, whether it depends on a network: on an activation of a dense block's output.
fn after_networks(program: &Program) -> Vec<bool> {
    let (mut after_layer, mut after_network) = (vec![false; program.size()], vec![false; program.size()]);
    for step in &program.steps {
        let op = program.op(step.outputs()[0]);
        let reads = |marks: &[bool]| op.dependencies().any(|var| marks[var.index()]);
        let is_layer = matches!(step, Step::Block(block) if block.is_dense()) || reads(&after_layer);
        let is_activation = matches!(op, Op::Apply(..) | Op::Approximated(_) | Op::Max(_) | Op::Ite(_));
        let is_network = is_layer && (is_activation || reads(&after_network));
        for var in step.outputs() {
            (after_layer[var.index()], after_network[var.index()]) = (is_layer, is_network);
        }
    }
    after_network
}
