//! The course of a search on a network, where the relaxation does most of the work.

use super::backoff::Backoff;
use super::examine::Step;
use super::{Move, Search};
use crate::numbers::Interval;
use crate::proof::literal::{Side, Var};
use crate::solver::program::Op;
use crate::solver::theories::relaxation::{Effort, Split};

/// A step of the work on a network before the first decision.
#[derive(Clone, Copy, Debug)]
enum Stage {
    Relax(Effort),
    Falsify { lanes: usize, steps: usize },
}

const fn relax(inner: Option<usize>, goal: usize) -> Stage {
    Stage::Relax(Effort { inner, goal, shadows: false, is_fresh: true })
}

const fn bend(inner: Option<usize>, goal: usize) -> Stage {
    Stage::Relax(Effort { inner, goal, shadows: true, is_fresh: true })
}

const FEW_AXES_STAGES: &[Stage] = &[
    relax(None, 0),
    Stage::Falsify { lanes: 8, steps: 10 },
    relax(Some(0), 0),
    Stage::Falsify { lanes: 32, steps: 20 },
];

const MANY_AXES_STAGES: &[Stage] = &[
    relax(None, 0),
    relax(None, 6),
    Stage::Falsify { lanes: 8, steps: 5 },
    relax(Some(0), 0),
    relax(None, 30),
    Stage::Falsify { lanes: 16, steps: 40 },
    bend(None, 40),
    bend(Some(6), 40),
    Stage::Falsify { lanes: 32, steps: 60 },
    bend(Some(20), 80),
];

/// The efforts for each box after those stages.
const FEW_AXES_EFFORT: Effort = Effort { inner: Some(0), goal: 0, shadows: false, is_fresh: false };
const MANY_AXES_EFFORT: Effort = Effort { inner: None, goal: 6, ..FEW_AXES_EFFORT };

#[derive(Clone)]
pub struct Progress {
    stage: usize,
    /// The free numbers' ranges when the last stage ran.
    first_region: Vec<Interval>,
    descent: Backoff,
    global_descent: Backoff,
}

impl Default for Progress {
    fn default() -> Self {
        Self {
            stage: 0,
            first_region: Vec::new(),
            descent: Backoff::up_to(40),
            global_descent: Backoff::up_to(400),
        }
    }
}

impl Search<'_> {
    pub(super) const NETWORK_STEPS: [fn(&mut Self) -> Step; 6] = [
        Self::choose_box,
        Self::run_stage,
        Self::bound_network,
        Self::decide_guard,
        Self::decide_boolean,
        Self::follow_advice,
    ];

    /// Where the inputs lie in one of several boxes, picks one before any work on the network.
    fn choose_box(&mut self) -> Step {
        let Some(relaxation) =
            self.relaxation.as_mut().filter(|relaxation| self.progress.stage == 0 || relaxation.is_uprooted)
        else {
            return Ok(None);
        };
        let (program, trail) = (self.query.program, &self.state.trail);
        let bounds_input =
            |side: &Side| matches!(program.op(side.var()), Op::Atom(atom) if program.is_free(atom.var));
        let is_box = |&gate: &Var| {
            let is_wanted = trail.truth(gate).is_none() && program.enforced[gate.is_true().side.index()];
            is_wanted
                && matches!(program.op(gate), Op::All(sides) if sides.iter().filter(|side| bounds_input(side)).count() >= 2)
        };
        if program.free.iter().any(|&var| !trail.range(var).is_bounded())
            && let Some(gate) = program.booleans.iter().copied().find(is_box)
        {
            return Ok(Some(Move::Decide(gate.is_true())));
        }
        relaxation.take_root(trail);
        self.progress.stage = 0;
        Ok(None)
    }

    fn run_stage(&mut self) -> Step {
        let has_few_axes = self.relaxation.as_ref().is_some_and(|relaxation| relaxation.has_few_axes());
        let stages = if has_few_axes { FEW_AXES_STAGES } else { MANY_AXES_STAGES };
        let Some(&stage) = stages.get(self.progress.stage) else { return Ok(None) };
        log::debug!("{stage:?}");
        self.progress.stage += 1;
        self.progress.first_region = self.region();
        let found = match stage {
            Stage::Relax(effort) => self.relax(effort).map(|()| None)?,
            Stage::Falsify { lanes, steps } => self.falsify(&self.region(), lanes, steps),
        };
        Ok(found.or(Some(Move::Propagate)))
    }

    fn bound_network(&mut self) -> Step {
        let Some(relaxation) = &mut self.relaxation else { return Ok(None) };
        if !relaxation.has_news(&self.state.trail) {
            return Ok(None);
        }
        let effort = if relaxation.has_few_axes() { FEW_AXES_EFFORT } else { MANY_AXES_EFFORT };
        self.relax(effort)?;
        Ok(self.hunt().or(Some(Move::Propagate)))
    }

    /// The earliest open guard, since the relaxation sees nothing that lies behind it.
    fn decide_guard(&mut self) -> Step {
        let open = self.query.program.guards.iter().find(|&&guard| self.state.trail.truth(guard).is_none());
        Ok(open.map(|&guard| Move::Decide(self.state.activities.preferred(guard))))
    }

    fn follow_advice(&mut self) -> Step {
        let Some(relaxation) = &self.relaxation else { return Ok(None) };
        let Some(Split { var, point }) = relaxation.advice.split else { return Ok(None) };
        log::trace!("level {}: split {} at {point}", self.state.trail.level(), relaxation.range(var));
        let is_above = relaxation.advice.point.iter().any(|&(axis, value)| axis == var && value > point);
        let literal = if is_above { !var.upper().at_most(point) } else { var.upper().at_most(point) };
        let is_wide = relaxation.range(var).width() > 1e-11 * (1.0 + point.abs());
        Ok((is_wide && self.state.trail.is_open(literal)).then_some(Move::Decide(literal)))
    }

    /// Tests the box's likeliest points. Now and then, takes gradient steps in it or in the first one.
    fn hunt(&mut self) -> Option<Move> {
        if self.progress.descent.is_due() {
            self.falsify(&self.region(), 8, 8)
        } else if self.progress.global_descent.is_due() {
            self.falsify(&self.progress.first_region.clone(), 32, 20)
        } else {
            self.falsify(&self.region(), 2, 0)
        }
    }
}
