//! One pass through the network: stars go to the outputs in parallel, where each is tested against
//! the unsafe region.

use std::collections::VecDeque;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::affine::Scratch;
use super::cegar::AbstractCounterexample;
use super::polytope::Polytope;
use super::projection::project;
use super::star::Star;
use super::stars::{StarSet, Stars};
use super::{Halt, Reach, check_time};
use crate::formula::Assignment;
use crate::numbers::Interval;
use crate::numbers::lp::Cutoff;
use crate::pool;
use crate::solver::Restarts;

/// A long pass lets the falsifier try again after every so many stars.
const STARS_PER_SEARCH: usize = 2048;

pub enum Task {
    /// Starts a star from the inputs again, with further splits.
    Refine(AbstractCounterexample),
    /// Takes a star through its remaining layers.
    Finish(Box<Star>),
}

/// The stars that a pass has brought to the outputs.
pub struct PassResult {
    /// Those that are safe, or that no split could tighten.
    pub settled: Stars,
    /// Those that meet the unsafe region, but perhaps only because of what was relaxed.
    pub open: Stars,
    /// One for each open star.
    pub counterexamples: Vec<AbstractCounterexample>,
}

pub struct Pass<'a> {
    reach: &'a Reach,
    witness: &'a OnceLock<Assignment>,
    stars: AtomicUsize,
}

struct Worker<'a> {
    scratch: Scratch<'a>,
    result: PassResult,
}

impl<'a> Pass<'a> {
    pub fn run(
        reach: &'a Reach,
        tasks: Vec<Task>,
        witness: &'a OnceLock<Assignment>,
    ) -> Result<PassResult, Halt> {
        let pass = Self { reach, witness, stars: AtomicUsize::new(0) };
        let set = || Stars::new(reach.specification.outputs.len());
        let result = || PassResult { settled: set(), open: set(), counterexamples: Vec::new() };
        let worker = |_| Worker { scratch: Scratch::default(), result: result() };
        let mut workers: Vec<Worker> = (0..reach.parameters.threads).map(worker).collect();
        pool::drain(tasks.into_iter().rev(), &mut workers, |worker, task, donor| {
            // A worker goes depth first, and donates its oldest task, which is likely its largest.
            let mut own = VecDeque::from([task]);
            while let Some(task) = own.pop_back().filter(|_| !donor.has_failed()) {
                pass.work(worker, task, &mut own)?;
                if own.len() > 1 {
                    donor.donate(|| own.pop_front().expect("there are two tasks"));
                }
            }
            Ok(())
        })?;
        let mut all = result();
        for Worker { result, .. } in workers {
            all.settled.absorb(result.settled);
            all.open.absorb(result.open);
            all.counterexamples.extend(result.counterexamples);
        }
        Ok(all)
    }

    fn work(&self, worker: &mut Worker<'a>, task: Task, tasks: &mut VecDeque<Task>) -> Result<(), Halt> {
        let Reach { layers, input_stars, parameters, .. } = self.reach;
        check_time(&parameters.deadline)?;
        let mut star = match task {
            Task::Finish(star) => *star,
            Task::Refine(_) if self.witness.get().is_some() => return Err(Halt::Refuted),
            Task::Refine(counterexample) => {
                let policy = counterexample.policy(layers, parameters);
                Star::new(
                    counterexample.input_star,
                    &input_stars[counterexample.input_star],
                    counterexample.splits,
                    policy,
                )
            }
        };
        let fork = |other| tasks.push_back(Task::Finish(Box::new(other)));
        if !star.finish(layers, &mut worker.scratch, &parameters.deadline, fork)? {
            return Ok(());
        }
        let count = self.stars.fetch_add(1, Ordering::Relaxed) + 1;
        if count.is_multiple_of(STARS_PER_SEARCH) {
            self.reach.falsify(
                star.input_star,
                Restarts { start: &[], lanes: 16, steps: 20, seed: count as u64 },
                self.witness,
            );
        }
        self.check_safety(star, count, worker)
    }

    /// Tests a star at the outputs, tries its unsafe points as counterexamples, and files it.
    fn check_safety(&self, mut star: Star, count: usize, worker: &mut Worker<'a>) -> Result<(), Halt> {
        let Reach { layers, input_stars, parameters, .. } = self.reach;
        let (input_star, result) = (&input_stars[star.input_star], &mut worker.result);
        let (mut input, mut bad_inputs) = (None, Vec::new());
        for overlap in self.overlaps(&star, &mut worker.scratch)? {
            check_time(&parameters.deadline)?;
            let Some(mut overlap) = overlap else { continue };
            if parameters.keeps_stars && star.is_exact {
                bad_inputs.push(StarSet::new(input_star.inputs.iter(), &overlap, star.input_star));
            }
            if self.witness.get().is_none() {
                let start = input.insert(input_star.input_at(&overlap.inner_point()));
                self.reach.confirm(start, self.witness);
                self.reach.falsify(
                    star.input_star,
                    Restarts { start, lanes: 8, steps: 10, seed: count as u64 },
                    self.witness,
                );
            }
            input.get_or_insert_default();
        }
        let is_open = input.is_some() && !star.areas.is_empty();
        let set = if is_open { &mut result.open } else { &mut result.settled };
        set.stars += 1;
        set.unsafe_stars += usize::from(input.is_some());
        set.is_exact &= star.is_exact;
        set.bad_inputs.extend(bad_inputs);
        for (output, (range, form)) in set.ranges.iter_mut().zip(star.forms.iter()).enumerate() {
            check_time(&parameters.deadline)?;
            // Most stars lie inside the range so far, which takes fewer pivots to show than their own range.
            let lo = -star.polytope.upper_bound(form, -1.0, Cutoff::below(-range.lo));
            let hi = star.polytope.upper_bound(form, 1.0, Cutoff::below(range.hi));
            *range = range.hull(Interval::closed(lo, hi).intersect(layers.activation_range(output)));
        }
        if parameters.keeps_stars {
            let record =
                StarSet::new(star.forms.iter().take(set.ranges.len()), &star.polytope, star.input_star);
            set.star_sets.push(StarSet { is_unsafe: Some(input.is_some()), ..record });
        }
        if let Some(plane) = parameters.plane {
            let axes = plane.map(|place| input_star.coordinate(place, &star.forms));
            set.projections.push((project(&mut star.polytope, axes), input.is_some()));
        }
        result
            .counterexamples
            .extend(input.filter(|_| is_open).map(|input| AbstractCounterexample::new(star, input)));
        Ok(())
    }

    /// For each unsafe polytope, the star's points in it, or None if there provably are none.
    fn overlaps<'s>(
        &'s self,
        star: &'s Star,
        scratch: &mut Scratch<'a>,
    ) -> Result<impl Iterator<Item = Option<Polytope>> + use<'a, 's>, Halt> {
        let (input_star, layers) = (&self.reach.input_stars[star.input_star], &self.reach.layers);
        let coordinate = |place| input_star.coordinate(place, &star.forms);
        let sides = input_star.left_sides.apply(
            coordinate,
            star.polytope.variables(),
            scratch,
            &self.reach.parameters.deadline,
        )?;
        Ok(input_star.case.unsafe_polytopes.iter().map(move |conjunction| {
            if conjunction.iter().any(|&number| star.polytope.box_range(sides.get(number)).lo > 0.0) {
                return None;
            }
            let mut overlap = star.polytope.clone();
            if !conjunction.iter().all(|&number| overlap.restrict(sides.get(number), -Interval::NONNEGATIVE))
            {
                return None;
            }
            // Intervals have open ends, so they can tell that a star only touches a strict condition.
            let range = |place: usize| match place.checked_sub(input_star.ranges.len()) {
                Some(output) => {
                    overlap.box_range(coordinate(place)).intersect(layers.activation_range(output))
                }
                None => input_star.ranges[place],
            };
            conjunction
                .iter()
                .all(|&number| input_star.case.conditions[number].may_hold(range))
                .then_some(overlap)
        }))
    }
}
