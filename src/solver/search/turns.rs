//! What happens once clauses and intervals have come to rest: the theories that are due take their
//! turns, then the searches for a witness, and if nothing comes of those, the search branches.

use super::scheduler::Task;
use super::{Move, Search, State};
use crate::solver::cdcl::{Conflict, TheoryId};
use crate::solver::theories::{Context, Finding, Log, Theories, relaxation};
use crate::solver::tunables;

/// A turn gives the next move, or leaves that to the turns after it.
pub(super) type Turn = Result<Option<Move>, Conflict>;

impl Search<'_> {
    pub(super) fn next_move(&mut self) -> Result<Move, Conflict> {
        if let Some(witness) = self.try_first_points() {
            return Ok(witness);
        }
        if self.restart_if_due() || self.import_clauses()? {
            return Ok(Move::Propagate);
        }
        let boolean = self.next_boolean();
        // The grid does not depend on the box, and a theory that refutes every box would leave it no turn.
        if self.grids.is_some()
            && let Some(witness) = self.search_grid_if_due()
        {
            return Ok(witness);
        }
        // The leader goes last, since it nearly always has a move, and the others are seldom due.
        let leader = self.scheduler.leader();
        for id in self.theory_ids().filter(|&id| Some(id) != leader).chain(leader) {
            if let Some(task) = self.due_turn(id, boolean.is_some())
                && let Some(next) = self.take_turn(task, boolean.is_some())?
            {
                return Ok(next);
            }
        }
        self.is_deciding_booleans = boolean.is_some();
        // Deciding a Boolean is cheaper than a descent, unless a leader has a turn after each decision.
        if (boolean.is_none() || self.scheduler.leader().is_some())
            && let Some(witness) = self.search_for_witness(boolean.is_some())
        {
            return Ok(witness);
        }
        boolean.map_or_else(|| self.split(), |literal| Ok(Move::Decide(literal)))
    }

    pub(super) fn theory_ids(&self) -> impl Iterator<Item = TheoryId> + use<> {
        (0..self.theories.len() as u8).map(TheoryId)
    }

    /// The account on which a theory has a turn now, if it has one.
    pub(super) fn due_turn(&mut self, id: TheoryId, has_open_booleans: bool) -> Option<Task> {
        let (late, early) = (Task::Theory(id), Task::EarlyTheory(id));
        let may_run_late = !has_open_booleans || self.scheduler.leader().is_some();
        let may_run_early = self.is_deciding_booleans && self.scheduler.policy(late).runs_early;
        let (task, _) = [(late, may_run_late), (early, may_run_early)]
            .into_iter()
            .find(|&(task, may_run)| may_run && self.scheduler.is_due(task))?;
        self.theories[id.index()].as_mut()?.is_ready(&self.state.trail).then_some(task)
    }

    /// Runs a theory and acts on what it finds.
    fn take_turn(&mut self, task: Task, has_open_booleans: bool) -> Turn {
        let before = self.state.trail.entries().len();
        let finding = self.run_theory(task, has_open_booleans)?;
        if self.state.trail.entries().len() > before && matches!(finding, Finding::Nothing) {
            return Ok(Some(Move::Propagate));
        }
        Ok(match finding {
            Finding::Nothing => None,
            Finding::Unfinished => Some(Move::Propagate),
            Finding::Branch(literal) => Some(Move::Decide(literal)),
            Finding::Point(guess) => self.repair_or_check(&guess),
            Finding::Promising { lanes, steps } => self.follow_hint(lanes, steps).or(Some(Move::Propagate)),
        })
    }

    /// Gives a theory its turn, and books that.
    pub(super) fn run_theory(&mut self, task: Task, has_open_booleans: bool) -> Result<Finding, Conflict> {
        let (Task::Theory(id) | Task::EarlyTheory(id)) = task else { unreachable!("it is a theory's task") };
        let mut theory = self.theories[id.index()].take().expect("turns do not nest");
        let State { trail, clauses, intervals, logger, .. } = &mut self.state;
        let (theories, before) = (Theories { clauses, intervals, scheduled: &self.theories }, trail.assigned);
        let mut context = Context {
            budget: self.scheduler.budget(task),
            role: self.scheduler.role(task),
            threads: self.threads,
            base: self.base,
            has_open_booleans: has_open_booleans || task != Task::Theory(id),
            log: logger.as_mut().map(|logger| Log { logger, theories }),
            theory: id,
            ..Context::new(self.query.program, trail, &self.round.limit)
        };
        let result = theory.propagate(&mut context);
        let Context { ticks, has_paid, advice, .. } = context;
        let deduced = self.state.trail.assigned - before;
        if (result.is_err() || deduced > 0) && !theory.has_certificates() {
            self.record(|logger, _| logger.give_up(theory.name()));
        }
        if theory.name() == relaxation::NAME && ticks > 0 {
            self.statistics.relaxations += 1;
            self.statistics.relaxation_conflicts += u64::from(result.is_err());
        }
        self.theories[id.index()] = Some(theory);
        let is_fruitful = has_paid && matches!(result, Err(_) | Ok(Finding::Branch(_)));
        self.scheduler.end_turn(task, 1 + ticks + tunables::TICKS_PER_BOUND * deduced, is_fruitful);
        if result.is_err() || deduced > 0 {
            self.last_deducer = Some(task);
        }
        if let Some(advice) = advice {
            self.advice = advice;
        }
        result
    }

    /// Before a box is set aside, a theory that has hardly run gets a turn, whether or not it is due.
    pub(super) fn last_resort(&mut self) -> Turn {
        for id in self.theory_ids() {
            let task = Task::Theory(id);
            // A later round may yet find a refutation that has a certificate.
            let would_lose_proof = self.query.store.is_some()
                && self.round.resolution > 0.0
                && self.theories[id.index()].as_ref().is_some_and(|theory| !theory.has_certificates());
            if self.scheduler.turns(task) < tunables::LAST_RESORT_TURNS
                && !would_lose_proof
                && self.theories[id.index()].as_mut().is_some_and(|theory| theory.is_ready(&self.state.trail))
                && let Some(next) = self.take_turn(task, false)?
            {
                return Ok(Some(next));
            }
        }
        Ok(None)
    }
}
