//! The top of a run: what the relaxation says about the constraints and the undecided atoms.

use rustc_hash::FxHashSet;

use super::backward::{Choice, Summand};
use super::beta::BetaSearch;
use super::bounds::Empty;
use super::cuts::{self, Cut};
use super::relaxed::Dependence;
use super::sweep::Target;
use super::{Relaxation, split};
use crate::numbers::kernel::GROUP;
use crate::numbers::lp::Deepest;
use crate::proof::literal::{Literal, Side, Var};
use crate::proof::{Lane, Step};
use crate::solver::cdcl::{Conflict, Trail};
use crate::solver::program::{Op, Program};
use crate::solver::theories::{Context, Role};
use crate::solver::tunables::{self, BATCH_LANES, MAX_CUTS, MAX_KEPT_CUTS, Strength};

impl Relaxation<'_> {
    /// Gives the variables of constraints that cannot hold together, or leaves advice.
    pub(super) fn test_constraints(&mut self, strength: Strength) -> Result<(), Vec<Var>> {
        let sources = self.constraints();
        // Tuning that resumes has multipliers already, so a large LP for a second guess is not worth its cost.
        let skips_lp =
            strength.goal > 0 && !strength.is_fresh && self.relaxed.inputs.len() > tunables::MAX_LP_COLUMNS;
        let mut combination = if skips_lp {
            sources.into_iter().map(|side| (side, 0.0)).collect()
        } else {
            self.test_cuts(&sources, strength)?
        };
        // Then the point is a solution, or a constraint is missing. No split would help.
        let is_too_easy =
            self.suggestion.split.is_none() || self.suggestion.slack > tunables::SUSPICIOUS_SLACK;
        if strength.goal == 0 && is_too_easy && !self.relied.is_empty() {
            let forgotten = self.forgotten_constraints();
            if !forgotten.is_empty() {
                self.test_cuts(&[self.constraints(), forgotten].concat(), strength)?;
            }
        }
        if combination.is_empty() || strength.goal == 0 {
            return Ok(());
        }
        // The main constraint is the deepest one, or at the start the deepest that counts.
        let main = combination
            .iter()
            .position(|&(_, weight)| weight > 0.0)
            .filter(|_| strength.is_fresh)
            .unwrap_or(0);
        combination.swap(0, main);
        let scale = if combination[0].1 > 0.0 { 1.0 / combination[0].1 } else { 0.0 };
        combination.iter_mut().for_each(|(_, weight)| *weight = (*weight * scale).min(1e9));
        if let Some(constraints) =
            self.beta.refute(&self.relaxed, &combination, strength.goal, !strength.is_fresh, self.limit)
        {
            let BetaSearch { pass, lane, .. } = &self.beta;
            let choices =
                self.relaxed.trace.is_some().then(|| pass.choices(&self.relaxed, *lane, Choice::Tuned(0), 0));
            return Err(self.refuted(
                &constraints,
                Lane { constraints: constraints.clone(), ..choices.unwrap_or_default() },
            ));
        }
        if strength.is_fresh {
            log::debug!("tuning leaves the constraints a slack of {:.3}", self.beta.best);
        }
        if self.relaxed.splits_inputs {
            return Ok(());
        }
        self.suggestion.point = self.beta.point(&self.relaxed);
        (self.suggestion.split, self.suggestion.promise) =
            split::after_tuning(&self.beta.pass, self.beta.lane, &self.relaxed);
        Ok(())
    }

    /// Tests the cuts of these constraints, and gives each one's multiplier in the tightest combination.
    fn test_cuts(&mut self, sources: &[Side], strength: Strength) -> Result<Vec<(Side, f64)>, Vec<Var>> {
        let cuts = self.draw_cuts(sources);
        if cuts.is_empty() {
            return Ok(Vec::new());
        }
        let multipliers = self.solve_cuts(&cuts);
        let combination: Vec<(Side, f64)> =
            cuts.iter().map(|cut| cut.source).zip(multipliers.iter().copied()).collect();
        let used: Vec<(Side, f64)> =
            combination.iter().copied().filter(|&(_, weight)| weight > 0.0).collect();
        if cuts::refute(&cuts, &multipliers, &self.relaxed) {
            let first = self
                .relaxed
                .record_cuts(used.iter().map(|&(side, _)| Lane::of_constraint(side)))
                .unwrap_or(0);
            let cuts = (first..).zip(used.iter().map(|&(_, weight)| weight)).collect();
            return Err(self.refuted(&used, Lane { cuts, ..Lane::default() }));
        }
        if (used.len() > 1 || self.relaxed.ball.is_some()) && self.refute_jointly(&used) {
            let choices = self.batches.own().choices(&self.relaxed, 0, Choice::Shared, 0);
            return Err(self.refuted(&used, Lane { constraints: used.clone(), ..choices }));
        }
        if self.relaxed.splits_inputs {
            self.keep(&cuts).map_err(|Empty(var)| vec![var])?;
        }
        if strength.goal == 0 || self.relaxed.splits_inputs {
            self.bound_combination(&used);
            self.suggestion.split = split::after_plain_pass(self.batches.own(), &self.relaxed, &cuts);
        }
        Ok(combination)
    }

    /// Records the lane that refutes this combination of constraints, and gives their variables.
    fn refuted(&mut self, combination: &[(Side, f64)], lane: Lane) -> Vec<Var> {
        self.relaxed.record(|| Step::Bound(vec![lane]));
        combination.iter().map(|(side, _)| side.var()).collect()
    }

    /// The bounds that say more than their operands do, the latest steps first. The first becomes the main one, so those come
    /// last that merely say that another goal has been refuted.
    pub(super) fn constraints(&self) -> Vec<Side> {
        let relaxed = &self.relaxed;
        let sides =
            relaxed.program.steps.iter().rev().flat_map(|step| step.outputs()).flat_map(|var| var.sides());
        let binding =
            sides.filter(|&side| relaxed.bounds.is_binding(side) && relaxed.is_substitutable(side.var()));
        // Every pass ends on the ball anyway. Its own cut serves only to shrink the box.
        let ball = relaxed.ball.as_ref().filter(|_| !relaxed.splits_inputs).map(|ball| ball.sum.upper());
        let mut sides: Vec<Side> = binding.filter(|&side| Some(side) != ball).collect();
        if !relaxed.splits_inputs {
            sides.sort_by_key(|side| self.opposites.contains(side));
        }
        sides.truncate((tunables::MAX_CUT_ENTRIES / (relaxed.inputs.len() + 1)).clamp(1, MAX_CUTS));
        sides
    }

    /// The bounds that keep an operand to one side of its kink, but fail in a part of the box.
    /// They came from cuts that newer ones have replaced, and the lines are wrong where they fail.
    fn forgotten_constraints(&mut self) -> Vec<Side> {
        let relaxed = &self.relaxed;
        let operators = relaxed.program.steps.iter().flat_map(|step| step.outputs());
        let operands = operators.filter_map(|&y| relaxed.kink(y)).filter(|&x| relaxed.is_substitutable(x));
        let is_stabilising =
            |&side: &Side| relaxed.bounds.limit(side) <= 0.0 && !relaxed.bounds.is_binding(side);
        let sides: Vec<Side> = operands.flat_map(Var::sides).filter(is_stabilising).collect();
        let cuts = self.draw_cuts(&sides);
        cuts.iter().filter(|cut| cut.cuts_box(&self.relaxed)).map(|cut| cut.source).take(MAX_CUTS).collect()
    }

    fn draw_cuts(&mut self, sources: &[Side]) -> Vec<Cut> {
        let (relaxed, pass) = (&self.relaxed, self.batches.own());
        let mut cuts = Vec::new();
        for chunk in sources.chunks(BATCH_LANES) {
            let summand = |(lane, &side): (usize, &Side)| Summand { lane, side: !side, weight: 1.0 };
            let objective: Vec<Summand> = chunk.iter().enumerate().map(summand).collect();
            pass.run(relaxed, &objective, chunk.len(), Choice::Shared);
            let read = |((lane, &side), loss)| {
                Some(Cut { loss, ..pass.cut(lane, relaxed, side, relaxed.bounds.limit(side))? })
            };
            cuts.extend(chunk.iter().enumerate().zip(pass.losses(relaxed)).filter_map(read));
        }
        cuts
    }

    /// Gives the cuts' multipliers, and advises the point that they leave most room at.
    fn solve_cuts(&mut self, cuts: &[Cut]) -> Vec<f64> {
        let Deepest { multipliers, point, depth } = cuts::deepest_point(cuts, &self.relaxed);
        self.suggestion.slack = depth;
        let bounds = &self.relaxed.bounds;
        let place = |(&input, share): (&Var, f64)| {
            bounds
                .is_bounded(input)
                .then(|| (input, bounds.range(input).centre() + 0.5 * share * bounds.range(input).width()))
        };
        self.suggestion.point = self.relaxed.inputs.iter().zip(point).filter_map(place).collect();
        multipliers
    }

    fn bound_combination(&mut self, combination: &[(Side, f64)]) {
        let objective: Vec<Summand> =
            combination.iter().map(|&(side, weight)| Summand { lane: 0, side: !side, weight }).collect();
        self.batches.own().run(&self.relaxed, &objective, 1, Choice::Shared);
    }

    /// Passes a combination of constraints back as one objective, so that its parts cancel before any
    /// line is chosen.
    fn refute_jointly(&mut self, combination: &[(Side, f64)]) -> bool {
        self.bound_combination(combination);
        let maximum = self.batches.own().maxima(&self.relaxed, &[]).next();
        maximum.is_some_and(|own| self.relaxed.bounds.with_constants(own, combination.iter().copied()) < 0.0)
    }

    /// Keeps the cuts that bite for the passes to come, and narrows the box and the constrained
    /// linear terms by them.
    fn keep(&mut self, cuts: &[Cut]) -> Result<(), Empty> {
        self.cuts = cuts
            .iter()
            .rev()
            .filter(|cut| cut.cuts_box(&self.relaxed))
            .take(MAX_KEPT_CUTS)
            .cloned()
            .collect();
        self.relaxed.record_kept_cuts(self.cuts.iter().map(|cut| Lane::of_constraint(cut.source)));
        for cut in self.cuts.iter() {
            if !self.relied.contains(&cut.source.var()) {
                self.relied.push(cut.source.var());
            }
        }
        self.shrink_box()?;
        let is_linear =
            |cut: &&Cut| self.relaxed.dependence[cut.source.var().index()] < Dependence::Nonlinear;
        let targets: Vec<Target> =
            cuts.iter().filter(is_linear).map(|cut| (!cut.source, f64::NEG_INFINITY)).collect();
        self.tighten(&targets, 0)
    }

    /// Puts on the trail what the other theories can use: the atoms that are ruled out, and the shrunken box.
    pub(super) fn export(&mut self, context: &mut Context, strength: Strength) -> Result<(), Conflict> {
        // Once the Booleans make all constraints true, the other atoms do not matter in this box.
        let is_settled = context.role == Role::Leading && !context.has_open_booleans && !strength.is_fresh;
        let mut atoms = self.open_choices(context.trail);
        if !is_settled {
            atoms.extend(self.open_atoms(context.trail));
        }
        let targets = self.targets_against(atoms.iter().copied());
        self.has_inner_bounds |= strength.inner.is_some();
        self.tighten_goals(&targets, strength.goal).map_err(|Empty(var)| self.conflict(vec![var]))?;
        for bound in atoms {
            if (!bound).side.at_most(self.relaxed.bounds.limit(!bound.side)).implies(!bound)
                && !context.trail.holds(!bound)
            {
                self.deduce(!bound, context)?;
            }
        }
        // While the relaxation leads, it makes the splits itself, and nobody else would profit.
        if context.role == Role::Leading || !self.relaxed.splits_inputs {
            return Ok(());
        }
        for side in self.relaxed.direction_vars().flat_map(Var::sides).collect::<Vec<_>>() {
            let (limit, width) = (self.relaxed.bounds.limit(side), context.trail.range(side.var()).width());
            if context.trail.bound(side).value - limit > tunables::MIN_EXPORTED_GAIN * width {
                self.deduce(side.at_most(limit), context)?;
            }
        }
        Ok(())
    }

    /// While only intervals bound the inner operands, one batch shows whether many goals are worth their passes.
    fn tighten_goals(&mut self, targets: &[Target], rounds: usize) -> Result<(), Empty> {
        let is_trial = !self.has_inner_bounds && targets.len() > tunables::MAX_GOALS_ON_INTERVALS;
        let (first, rest) = targets.split_at(if is_trial { GROUP } else { targets.len() });
        self.tighten(first, rounds)?;
        if first.iter().any(|&(side, enough)| self.relaxed.bounds.limit(side) < enough) && is_trial {
            self.tighten(rest, rounds)?;
        }
        Ok(())
    }

    /// What would refute a constraint or an undecided atom by itself.
    pub(super) fn open_targets(&self, trail: &Trail) -> Vec<Target> {
        let constraints =
            self.constraints().into_iter().map(|side| side.at_most(self.relaxed.bounds.limit(side)));
        self.targets_against(constraints.chain(self.open_choices(trail)).chain(self.open_atoms(trail)))
    }

    fn targets_against(&self, bounds: impl Iterator<Item = Literal>) -> Vec<Target> {
        let is_worthwhile = |&(side, enough): &Target| {
            self.relaxed.bounds.limit(side) >= enough && self.relaxed.is_substitutable(side.var())
        };
        bounds.map(|bound| ((!bound).side, (!bound).value)).filter(is_worthwhile).collect()
    }

    /// The choices after a network count as atoms, since only intervals can follow their exact values further.
    fn open_choices(&self, trail: &Trail) -> Vec<Literal> {
        let choices = self.choices.iter().filter(|&&x| trail.range(x).contains(0.0));
        let bounds = choices.flat_map(|x| x.sides()).map(|side| side.at_most(0.0));
        bounds.filter(|&bound| !trail.holds(bound)).collect()
    }

    /// The bounds that undecided atoms would impose, where those could make a clause true.
    fn open_atoms(&self, trail: &Trail) -> Vec<Literal> {
        let program = self.relaxed.program;
        let open = program.booleans.iter().filter(|&&var| trail.truth(var).is_none());
        open.flat_map(|&var| consequences(program, var)).filter(|&bound| !trail.holds(bound)).collect()
    }
}

/// The sides that are opposite to one that a clause can ask to bound, and that none asks for themselves.
pub(super) fn opposites(program: &Program) -> FxHashSet<Side> {
    let asked: FxHashSet<Side> = program
        .booleans
        .iter()
        .flat_map(|&var| consequences(program, var))
        .chain(program.facts.iter().copied())
        .map(|bound| bound.side)
        .collect();
    asked.iter().map(|&side| !side).filter(|side| !asked.contains(side)).collect()
}

/// For an atom, the bounds that it would impose with each value that could make a clause true.
fn consequences(program: &Program, var: Var) -> impl Iterator<Item = Literal> {
    let values = [(true, var.is_true()), (false, !var.is_true())].into_iter();
    values.filter_map(move |(truth, literal)| match program.op(var) {
        Op::Atom(atom) if program.enforced[literal.side.index()] => Some(atom.consequence(truth)),
        _ => None,
    })
}
