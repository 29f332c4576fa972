//! One pass through the network: stars go to the outputs in parallel, and are judged there.

use std::collections::VecDeque;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::affine::Scratch;
use super::cover::{Cover, Record};
use super::polytope::Polytope;
use super::shadow::shadow;
use super::star::Star;
use super::suspect::Suspect;
use super::{Halt, Reach};
use crate::formula::Assignment;
use crate::numbers::Interval;
use crate::numbers::lp::Cutoff;
use crate::pool;
use crate::solver::Hunt;

/// A long pass lets the falsifier try again after every so many stars.
const STARS_PER_HUNT: usize = 2048;

pub enum Job {
    Refine(Suspect),
    Finish(Box<Star>),
}

/// The stars of a pass.
pub struct Harvest {
    /// Those that are safe, or that no split could tighten.
    pub settled: Cover,
    pub open: Cover,
    /// One for each open star.
    pub suspects: Vec<Suspect>,
}

pub struct Pass<'a> {
    reach: &'a Reach<'a>,
    witness: &'a OnceLock<Assignment>,
    stars: AtomicUsize,
}

struct Worker<'a> {
    scratch: Scratch<'a>,
    harvest: Harvest,
}

impl<'a> Pass<'a> {
    pub fn run(reach: &'a Reach, jobs: Vec<Job>, witness: &'a OnceLock<Assignment>) -> Result<Harvest, Halt> {
        let pass = Self { reach, witness, stars: AtomicUsize::new(0) };
        let cover = || Cover::new(reach.question.outputs.len());
        let harvest = || Harvest { settled: cover(), open: cover(), suspects: Vec::new() };
        let worker = |_| Worker { scratch: Scratch::default(), harvest: harvest() };
        let mut workers: Vec<Worker> = (0..reach.settings.threads).map(worker).collect();
        pool::drain(jobs.into_iter().rev(), &mut workers, |worker, job, donor| {
            // A worker goes depth first, and donates its oldest job, which is likely its largest.
            let mut own = VecDeque::from([job]);
            while let Some(job) = own.pop_back().filter(|_| !donor.has_failed()) {
                pass.work(worker, job, &mut own)?;
                if own.len() > 1 {
                    donor.donate(|| own.pop_front().expect("there are two jobs"));
                }
            }
            Ok(())
        })?;
        let mut all = harvest();
        for Worker { harvest, .. } in workers {
            all.settled.absorb(harvest.settled);
            all.open.absorb(harvest.open);
            all.suspects.extend(harvest.suspects);
        }
        Ok(all)
    }

    fn work(&self, worker: &mut Worker<'a>, job: Job, jobs: &mut VecDeque<Job>) -> Result<(), Halt> {
        let Reach { layers, regions, settings, .. } = self.reach;
        settings.clock.check()?;
        let mut star = match job {
            Job::Finish(star) => *star,
            Job::Refine(_) if self.witness.get().is_some() => return Err(Halt::Refuted),
            Job::Refine(suspect) => {
                let tactic = suspect.tactic(layers, settings);
                Star::new(suspect.region, &regions[suspect.region], suspect.cuts, tactic)
            }
        };
        let fork = |other| jobs.push_back(Job::Finish(Box::new(other)));
        if !star.finish(layers, &mut worker.scratch, &settings.clock, fork)? {
            return Ok(());
        }
        let count = self.stars.fetch_add(1, Ordering::Relaxed) + 1;
        if count.is_multiple_of(STARS_PER_HUNT) {
            self.reach.hunt(
                star.region,
                Hunt { start: &[], lanes: 16, steps: 20, seed: count as u64 },
                self.witness,
            );
        }
        self.judge(star, count, worker)
    }

    fn judge(&self, mut star: Star, count: usize, worker: &mut Worker<'a>) -> Result<(), Halt> {
        let Reach { layers, regions, settings, .. } = self.reach;
        let (region, harvest) = (&regions[star.region], &mut worker.harvest);
        let (mut input, mut bad_inputs) = (None, Vec::new());
        for hazard in self.hazards(&star, &mut worker.scratch)? {
            settings.clock.check()?;
            let Some(mut overlap) = hazard else { continue };
            if settings.records && star.is_exact {
                bad_inputs.push(Record::new(&region.inputs, &overlap, star.region));
            }
            if self.witness.get().is_none() {
                let start = input.insert(region.input_at(&overlap.inner_point()));
                self.reach.confirm(start, self.witness);
                self.reach.hunt(
                    star.region,
                    Hunt { start, lanes: 8, steps: 10, seed: count as u64 },
                    self.witness,
                );
            }
            input.get_or_insert_default();
        }
        let is_open = input.is_some() && !star.areas.is_empty();
        let cover = if is_open { &mut harvest.open } else { &mut harvest.settled };
        cover.stars += 1;
        cover.unsafe_stars += usize::from(input.is_some());
        cover.is_exact &= star.is_exact;
        cover.bad_inputs.extend(bad_inputs);
        for (output, (range, form)) in cover.ranges.iter_mut().zip(star.forms.iter()).enumerate() {
            settings.clock.check()?;
            // Most stars lie inside the range so far, and that is quicker to show than their own.
            let lo = -star.polytope.highest(form, -1.0, Cutoff::below(-range.lo));
            let hi = star.polytope.highest(form, 1.0, Cutoff::below(range.hi));
            *range = range.hull(Interval::closed(lo, hi).intersect(layers.evident_range(output)));
        }
        if settings.records {
            let record = Record::new(&star.forms, &star.polytope, star.region);
            cover.records.push(Record { is_unsafe: Some(input.is_some()), ..record });
        }
        if let Some(plane) = settings.plane {
            let axes = plane.map(|place| region.coordinate(place, &star.forms));
            cover.shadows.push((shadow(&mut star.polytope, axes), input.is_some()));
        }
        harvest.suspects.extend(input.filter(|_| is_open).map(|input| Suspect::new(star, input)));
        Ok(())
    }

    /// For each unsafe polytope, the star's points in it, or None if there provably are none.
    fn hazards<'s>(
        &'s self,
        star: &'s Star,
        scratch: &mut Scratch<'a>,
    ) -> Result<impl Iterator<Item = Option<Polytope>> + use<'a, 's>, Halt> {
        let (region, layers) = (&self.reach.regions[star.region], &self.reach.layers);
        let coordinate = |place| region.coordinate(place, &star.forms);
        let sides = region.left_sides.apply(coordinate, star.polytope.variables(), scratch)?;
        Ok(region.case.hazards.iter().map(move |hazard| {
            if hazard.iter().any(|&number| star.polytope.rough(sides.get(number)).lo > 0.0) {
                return None;
            }
            let mut overlap = star.polytope.clone();
            if !hazard.iter().all(|&number| overlap.restrict(sides.get(number), -Interval::NONNEGATIVE)) {
                return None;
            }
            // Intervals have open ends, so they can tell that a star only touches a strict condition.
            let range = |place: usize| match place.checked_sub(region.ranges.len()) {
                Some(output) => overlap.rough(coordinate(place)).intersect(layers.evident_range(output)),
                None => region.ranges[place],
            };
            hazard.iter().all(|&number| region.case.conditions[number].may_hold(range)).then_some(overlap)
        }))
    }
}
