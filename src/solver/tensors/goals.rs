//! Upper bounds on the goals in one box.

use super::backward::{Pass, Totals, sum_rows};
use super::conditions::Settled;
use super::region::Region;
use super::relaxed::{Bounds, Relaxed};
use super::sheet::{LANES, Sheet};
use super::sweep::Focus;
use super::turns::Query;
use super::zonotope::Zonotope;
use crate::numbers::Interval;
use crate::pool;
use crate::solver::tunables::{self, Focusing, Sweep};

pub struct Goals<'a> {
    query: &'a Query<'a>,
    pub relaxed: Relaxed<'a>,
    /// For each goal: its value at the centre, and an upper bound.
    values: Vec<Interval>,
    pub bounds: Vec<f64>,
    /// The coefficients of the inputs in the latest bounds on the first goals.
    pub corners: Option<Sheet>,
    /// Until the next sweep: the neurons' losses, and the need.
    losses: Option<(Vec<Vec<f32>>, f64)>,
}

impl<'a> Goals<'a> {
    /// Gives `None` at the deadline.
    pub fn new(query: &'a Query<'a>, region: &Region, bounds: Vec<f64>, threads: usize) -> Option<Self> {
        let relaxed = Relaxed::new(&query.application.layers, region, threads, query.deadline)?;
        let centres = &relaxed.bounds[relaxed.layers.output_layer()].centres;
        let values = query.conditions.goals.iter().map(|goal| goal.at(|neuron| centres[neuron])).collect();
        Some(Self { query, relaxed, values, bounds, corners: None, losses: None })
    }

    pub fn into_bounds(self) -> Vec<f64> {
        self.bounds
    }

    fn estimates(&self) -> Vec<f64> {
        self.values.iter().map(|value| value.centre()).collect()
    }

    /// The conditions' margin at the centre.
    pub fn central_margin(&self) -> f64 {
        self.query.conditions.margin(&self.estimates())
    }

    /// Whether the centre meets the conditions, so that only settled switches can refute the box.
    fn needs_switches(&self) -> bool {
        self.central_margin() >= 0.0
    }

    fn last(&self) -> &Bounds {
        &self.relaxed.bounds[self.relaxed.layers.output_layer()]
    }

    pub fn fails_at_centre(&self) -> bool {
        self.query.fails_within(self.last().centres.iter().copied(), Settled::default())
    }

    pub fn is_refuted(&self) -> bool {
        let settled = || self.query.conditions.settled(&self.bounds);
        self.margin() < 0.0
            || (self.needs_switches() && self.query.fails_within(self.last().ranges(), settled()))
    }

    /// An upper bound on their margin. The box is refuted if it is negative.
    pub fn margin(&self) -> f64 {
        self.query.conditions.margin(&self.bounds)
    }

    /// The goals to refute, the one with the highest bound first.
    pub fn open(&self) -> Vec<usize> {
        let (conditions, values) = (&self.query.conditions, self.estimates());
        let mut open = conditions.to_refute(&self.bounds, &values);
        if self.needs_switches() {
            open = conditions.switches.clone();
            open.retain(|&goal| values[goal] < 0.0 && self.bounds[goal] >= 0.0);
        }
        let order = |goal: usize| [self.bounds[goal], self.values[goal].hi];
        open.sort_by(|&a, &b| order(b)[0].total_cmp(&order(a)[0]).then(order(b)[1].total_cmp(&order(a)[1])));
        open
    }

    /// The goals' weights in single precision, and for each what a bound on those lacks.
    fn objectives(&self, goals: &[usize]) -> (Sheet, Vec<Interval>) {
        let (weights, outputs) =
            (|goal: usize| &self.query.conditions.goals[goal].weights, self.relaxed.layers.output_layer());
        let entries = goals.iter().zip(0..).flat_map(|(&goal, lane)| {
            weights(goal).iter().map(move |&(neuron, weight)| (neuron, lane, weight.centre() as f32))
        });
        let (sheet, deviations) = (Sheet::of(entries), &self.relaxed.bounds[outputs].deviations);
        let rest = |(lane, &goal): (usize, &usize)| {
            let mut all: Vec<(u32, Interval)> = weights(goal).clone();
            all.sort_by_key(|&(neuron, _)| neuron);
            all.chunk_by(|a, b| a.0 == b.0).fold(self.values[goal], |sum, same| {
                let taken = sheet.rows[sheet.neurons.partition_point(|&other| other < same[0].0)].0[lane];
                let taken = if taken.is_finite() { Interval::point(taken.into()) } else { Interval::ENTIRE };
                sum + same.iter().fold(-taken, |rest, &(_, weight)| rest + weight)
                    * deviations[same[0].0 as usize]
            })
        };
        let rests = goals.iter().enumerate().map(rest).collect();
        (sheet, rests)
    }

    /// Gives `false` if the goals need too much for this sweep.
    pub fn sweep(&mut self, sweep: Sweep, zonotope: Option<&mut Zonotope>) -> bool {
        let mut focus = None;
        if let Some(Focusing { max_need, least, factor }) = sweep.focus {
            let (losses, need) = self.losses.take().unwrap_or_else(|| self.find_losses());
            if need >= max_need {
                self.losses = Some((losses, need));
                return false;
            }
            let share = if need < tunables::MAX_NEED_FOR_FOCUS { least + factor * need } else { 1.0 };
            // No pass gets beyond an unbounded neuron, so the losses before it would seem to be zero.
            let is_bounded = self.open().iter().all(|&goal| self.bounds[goal].is_finite());
            focus = is_bounded.then_some(Focus { losses, share });
        }
        self.losses = None;
        // A sweep that the deadline has cut short leaves layers without lines.
        if self.relaxed.sweep(sweep, focus.as_ref(), zonotope) {
            self.tighten(sweep.goal);
        }
        true
    }

    /// Bounds the open goals by intervals, and then by backward passes. One batch shows whether the others are worth theirs.
    fn tighten(&mut self, rounds: usize) {
        let Bounds { centres, deviations, .. } = &self.relaxed.bounds[self.relaxed.layers.output_layer()];
        for goal in self.open() {
            let range = self.query.conditions.goals[goal].at(|neuron| centres[neuron] + deviations[neuron]);
            self.bounds[goal] = self.bounds[goal].min(range.hi);
        }
        let mut open = self.open();
        let rest = open.split_off(open.len().min(LANES));
        self.corners = self.tighten_some(&open, rounds);
        if self.needs_switches() || open.iter().any(|&goal| self.bounds[goal] < 0.0) {
            self.tighten_some(&rest, rounds);
        }
    }

    fn tighten_some(&mut self, goals: &[usize], rounds: usize) -> Option<Sheet> {
        let (relaxed, is_lone) = (&self.relaxed, goals.len() <= LANES);
        let (workers, threads) = if is_lone { (1, relaxed.threads) } else { (relaxed.threads, 1) };
        let found = pool::map(goals.chunks(LANES), &mut vec![(); workers], |(), goals| {
            (!relaxed.deadline.is_past()).then_some(())?;
            let ((objectives, rests), mut pass) = (self.objectives(goals), Pass::new(relaxed, threads));
            let mut earlier = [f64::INFINITY; LANES];
            let is_done = |round: usize, best: &Totals| {
                let is_due = round.is_power_of_two() && round >= tunables::MIN_GOAL_ROUNDS;
                let prospect = |lane: usize| {
                    if is_due { tunables::GOAL_OPTIMISM * (earlier[lane] - best[lane]) } else { f64::MAX }
                };
                let has_hope = rests
                    .iter()
                    .enumerate()
                    .any(|(lane, rest)| (0.0..=prospect(lane)).contains(&(best[lane] + rest.hi)));
                earlier = if round.is_power_of_two() { *best } else { earlier };
                !has_hope
            };
            let maxima = pass.maximise((relaxed.layers.output_layer(), &objectives), rounds, is_done);
            let bounds = rests
                .iter()
                .zip(maxima)
                .map(|(&rest, most)| (rest + Interval::closed(f64::NEG_INFINITY, most)).hi);
            Some((goals.iter().copied().zip(bounds).collect::<Vec<_>>(), pass.inputs))
        });
        let mut corners = None;
        for (bounds, inputs) in found {
            bounds.into_iter().for_each(|(goal, bound)| self.bounds[goal] = self.bounds[goal].min(bound));
            corners.get_or_insert(inputs);
        }
        corners
    }

    /// Weighs the neurons by one pass for the goals that are furthest from a refutation. Also gives the largest
    /// share of its loss that one of those has to shed.
    fn find_losses(&self) -> (Vec<Vec<f32>>, f64) {
        let (relaxed, mut goals) = (&self.relaxed, self.open());
        goals.truncate(LANES);
        let (mut totals, mut loose) = ([0.0; LANES], vec![Sheet::default(); relaxed.layers.len()]);
        let mut note = |layer: usize, sheet: &Sheet| {
            let neurons =
                sheet.neurons.iter().copied().filter(|&at| relaxed.is_loose(layer, at as usize)).collect();
            loose[layer] = sheet.pick(neurons, Some);
            sum_rows(
                &mut totals,
                &mut loose[layer],
                #[inline(always)]
                |neuron, row| {
                    *row = row.abs() * relaxed.gap(layer, neuron);
                    *row
                },
            );
        };
        Pass::new(relaxed, relaxed.threads).substitute(
            relaxed.layers.output_layer(),
            self.objectives(&goals).0,
            None,
            &mut note,
        );
        let needs: Vec<f64> =
            goals.iter().zip(totals).map(|(&goal, total)| (self.bounds[goal] / total).min(1.0)).collect();
        let weights: Vec<f32> =
            needs.iter().zip(totals).map(|(need, total)| (need / total.max(1e-30)) as f32).collect();
        let of_layer = |sheet: Sheet| {
            let mut losses = vec![0.0; sheet.neurons.last().map_or(0, |&last| last as usize + 1)];
            sheet.iter().for_each(|(at, row)| {
                losses[at] = row.0.iter().zip(&weights).map(|(loss, weight)| loss * weight).sum()
            });
            losses
        };
        (loose.into_iter().map(of_layer).collect(), needs.into_iter().fold(0.0, f64::max))
    }
}
