//! The turns of descents and bounds on each box, and the bisection of those that stay open.

use std::sync::{Arc, OnceLock};

use fastrand::Rng;

use super::conditions::{Conditions, Settled};
use super::descent::Descent;
use super::goals::Goals;
use super::region::Region;
use super::report::Report;
use super::zonotope::Zonotope;
use super::{is_heavy, is_large};
use crate::formula::tensor::Application;
use crate::formula::{Assignment, Effort, Formula, Plan, Term, Value};
use crate::numbers::Interval;
use crate::pool;
use crate::solver::tunables::{self, Turn};
use crate::solver::{Deadline, Listener, Options, witness};

pub struct Query<'a> {
    pub application: &'a Application,
    formula: &'a Formula,
    constraints: &'a [Term],
    pub conditions: Conditions,
    options: &'a Options,
    pub deadline: &'a Deadline,
    report: Report<'a>,
    knowledge: OnceLock<Knowledge>,
}

/// What holds in the whole box.
pub struct Knowledge {
    pub ranges: Ranges,
    pub settled: Settled,
}

/// The ranges of the activations' operands and results, by layer and neuron.
type Ranges = Arc<[Vec<Interval>]>;

/// What ends the work, other than a refutation.
pub enum Ending {
    Witness(Assignment),
    /// Time or the turns have run out.
    Exhausted,
    /// A point meets the conditions and is no witness, so those say too little, or it is a tie.
    Misread,
}

impl Ending {
    pub fn is_open(&self) -> bool {
        !matches!(self, Self::Witness(_))
    }
}

/// A box that is still to be refuted, with what it inherits.
#[derive(Clone)]
struct Part {
    region: Region,
    depth: usize,
    /// Upper bounds on the goals.
    bounds: Vec<f64>,
    ranges: Ranges,
    /// For each varying input, how much of the loss it causes.
    smears: Vec<(usize, f64)>,
}

impl<'a> Query<'a> {
    /// `None` unless the constraints hold the inputs in a box, or if the search is better at that box.
    pub fn read(
        application: &'a Application,
        (formula, constraints): (&'a Formula, &'a [Term]),
        options: &'a Options,
        deadline: &'a Deadline,
        listener: Option<&'a Listener>,
    ) -> Option<(Self, Region)> {
        let (region, others) = Region::read(formula, constraints, &application.inputs)?;
        // The search bisects with cuts, which pays more than tensors do where all neurons fit the cache.
        let layers = &application.layers;
        (!layers.is_dense()
            || is_large(layers)
            || region.varying().nth(tunables::MAX_BISECTED_INPUTS).is_some())
        .then_some(())?;
        let conditions = Conditions::read(formula, &others, &application.outputs);
        let (report, knowledge) = (Report::new(application, formula, listener), OnceLock::new());
        Some((
            Self { application, formula, constraints, conditions, options, deadline, report, knowledge },
            region,
        ))
    }

    pub fn finish(self) -> (Report<'a>, Option<Knowledge>) {
        (self.report, self.knowledge.into_inner())
    }

    /// `Ok` is a refutation.
    pub fn search(&self, region: Region) -> Result<(), Ending> {
        let (threads, mut rng) = (self.options.threads, Rng::with_seed(self.options.seed));
        let (bounds, varying) =
            (vec![f64::INFINITY; self.conditions.goals.len()], Vec::from_iter(region.varying()));
        let is_narrow = varying.len() <= tunables::MAX_BISECTED_INPUTS;
        if is_heavy(&self.application.layers) && !is_narrow {
            let steps = tunables::FIRST_DESCENT_ON_HEAVY;
            self.try_descent(
                &Descent { region: &region, bounds: &bounds, corners: None, steps, threads },
                &mut rng,
            )?;
        }
        let mut root = Part { region, depth: 0, bounds, ranges: Ranges::default(), smears: Vec::new() };
        let mut goals =
            Goals::new(self, &root.region, root.bounds.clone(), threads).ok_or(Ending::Exhausted)?;
        let mut zonotope = is_narrow.then(|| Zonotope::new(&goals.relaxed, &varying));
        let first = if is_narrow { tunables::TURNS_BEFORE_BISECTION } else { tunables::TURNS_ON_MANY_INPUTS };
        if self.take_turns(first, &root, &mut goals, zonotope.as_mut(), &mut rng)? {
            return Ok(());
        }
        let is_beyond_search = is_large(&self.application.layers)
            || goals.relaxed.loose_count() > *tunables::COUPLED_NEURONS.end();
        if is_beyond_search
            && !is_narrow
            && goals.central_margin() < 0.0
            && self.take_turns(tunables::LAST_TURNS, &root, &mut goals, None, &mut rng)?
        {
            return Ok(());
        }
        root.smears = varying.into_iter().zip(zonotope.map_or(Vec::new(), |own| own.smears)).collect();
        (root.ranges, root.bounds) = (goals.relaxed.ranges().into(), goals.into_bounds());
        let settled = self.conditions.settled(&root.bounds);
        self.knowledge.get_or_init(|| Knowledge { ranges: root.ranges.clone(), settled });
        let mut workers: Vec<Rng> = (0..threads).map(|_| rng.fork()).collect();
        pool::drain(self.bisect(root)?, &mut workers, |rng, part, donor| {
            let mut open = vec![part];
            while let Some(part) = open.pop().filter(|_| !donor.has_failed()) {
                open.extend(self.examine(part, rng)?.into_iter().flatten());
                if open.len() > 1 {
                    donor.donate(|| open.remove(0));
                }
            }
            Ok(())
        })
    }

    /// Gives the halves of a box, unless it is refuted.
    fn examine(&self, part: Part, rng: &mut Rng) -> Result<Option<[Part; 2]>, Ending> {
        let mut goals = Goals::new(self, &part.region, part.bounds.clone(), 1).ok_or(Ending::Exhausted)?;
        goals.relaxed.inherit(&part.ranges);
        if self.take_turns(tunables::TURNS_AFTER_BISECTION, &part, &mut goals, None, rng)? {
            self.report.close(part.depth);
            return Ok(None);
        }
        self.bisect(Part { ranges: goals.relaxed.ranges().into(), bounds: goals.into_bounds(), ..part })
            .map(Some)
    }

    fn bisect(&self, mut part: Part) -> Result<[Part; 2], Ending> {
        let widest = part.smears.iter_mut().max_by(|a, b| a.1.total_cmp(&b.1));
        let (input, smear) =
            widest.filter(|_| part.depth < tunables::MAX_BISECTIONS).ok_or(Ending::Exhausted)?;
        *smear /= 2.0;
        // The search can also split neurons, which pays where few are loose.
        let (layers, (splits, closed)) = (&self.application.layers, self.report.split());
        let is_stalling =
            splits > tunables::TRIAL_BISECTIONS && splits as f64 > closed * tunables::MAX_EXPECTED_BISECTIONS;
        if !is_large(layers)
            && (is_stalling || layers.multiplications() < tunables::MIN_BISECTED_MULTIPLICATIONS)
        {
            return Err(Ending::Exhausted);
        }
        Ok(part.region.halves(*input).map(|region| Part { region, depth: part.depth + 1, ..part.clone() }))
    }

    /// Gives whether the box is refuted. A zonotope joins the first sweep.
    fn take_turns(
        &self,
        mut turns: &[Turn],
        Part { region, depth, .. }: &Part,
        goals: &mut Goals,
        mut zonotope: Option<&mut Zonotope>,
        rng: &mut Rng,
    ) -> Result<bool, Ending> {
        let threads = goals.relaxed.threads;
        // No bound on a goal could refute a box whose centre meets the conditions.
        if goals.central_margin() >= 0.0 {
            let has_switches = !self.conditions.switches.is_empty() && *depth == 0;
            if !(has_switches && goals.fails_at_centre()) {
                let attempt = Descent { region, bounds: &goals.bounds, corners: None, steps: 3..=3, threads };
                return self.try_descent(&attempt, rng).and(Err(Ending::Misread));
            }
            turns = tunables::TURNS_ON_SWITCHES;
        }
        for &turn in turns {
            if goals.is_refuted() {
                return Ok(true);
            } else if self.deadline.is_past() {
                return Err(Ending::Exhausted);
            }
            match turn {
                Turn::Descent(steps) => {
                    let corners = goals.corners.as_ref();
                    self.try_descent(
                        &Descent { region, bounds: &goals.bounds, corners, steps: steps..=steps, threads },
                        rng,
                    )?;
                }
                Turn::Sweep(sweep) if goals.sweep(sweep, zonotope.take()) => {
                    self.report.sweep((*depth == 0).then(|| goals.margin()));
                    let excesses = || Vec::from_iter(goals.open().into_iter().map(|goal| goals.bounds[goal]));
                    log::debug!(
                        "{sweep:?} leaves {} bounds too high, by {:.3?}",
                        excesses().len(),
                        excesses()
                    );
                }
                Turn::Sweep(_) => {}
            }
        }
        Ok(goals.is_refuted())
    }

    /// Whether intervals show a constraint to be false, where the neurons of the last layer have these ranges.
    pub fn fails_within(&self, ranges: impl Iterator<Item = Interval>, settled: Settled) -> bool {
        let mut formula = self.formula.clone();
        let constants = settled.constants(&mut formula);
        let (rest, ranges) = (formula.substitute(self.constraints, constants), ranges.map(Value::enclosed));
        let values = self.application.outputs.iter().copied().zip(ranges).collect();
        let (ranges, plan) = (
            Assignment { values, ..Assignment::default() },
            Plan::new(&formula, Arc::default(), &rest, |_| Vec::new()),
        );
        let evaluation = plan.evaluate(&ranges, Effort::Intervals);
        rest.iter().any(|&constraint| evaluation.value(constraint).truth() == Some(false))
    }

    /// It ends the work if a point meets the conditions, unless switches may still show that there is no witness.
    fn try_descent(&self, attempt: &Descent, rng: &mut Rng) -> Result<(), Ending> {
        let Some(best) = self.options.falsify.then(|| self.descend(attempt, rng)).flatten() else {
            return Ok(());
        };
        let values = || {
            let exact =
                |(neuron, &value): (usize, &f32)| Value::Exact(attempt.region.near(neuron, value.into()));
            self.application.inputs.iter().copied().zip(best.point.iter().enumerate().map(exact))
        };
        if best.margin < 0.0 {
            self.report.descent(best.margin, || values().collect());
            return Ok(());
        }
        self.report.witness_check();
        let mut point = Assignment { values: values().collect(), total: true, ..Assignment::default() };
        self.application
            .complete(&mut point, attempt.threads, &|| self.deadline.is_past())
            .ok_or(Ending::Exhausted)?;
        match witness::checked(self.formula, self.constraints, point, self.deadline) {
            Some(witness) => Err(Ending::Witness(witness)),
            None if self.conditions.switches.is_empty() => Err(Ending::Misread),
            None => Ok(()),
        }
    }
}
