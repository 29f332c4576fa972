//! Under test, holds each deduction of a search against points whose values are known.

use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;

use super::{Move, Search};
use crate::numbers::Interval;
use crate::proof::literal::Literal;
use crate::solver::cdcl::{Conflict, Learned, Reason};
use crate::solver::tests::{Audit, Point};
use crate::solver::theories::{Explainer, Theories};

impl Search<'_> {
    /// Checks what led to a step. It may put another decision in the step's place.
    pub(super) fn audit_step(&self, step: Result<Move, Conflict>) -> Result<Move, Conflict> {
        let Some(audit) = &self.query.program.audit else { return step };
        let count = audit.steps.fetch_add(1, Relaxed);
        if count >= audit.budget {
            self.round.limit.settle();
        }
        let rng = &mut Rng::with_seed(count as u64);
        let nearby = Point::random(self.query.program, |var| self.state.trail.range(var), rng);
        self.audit_reasons(audit, &nearby, rng);
        match step {
            Err(Conflict { ref literals, .. }) => self.audit_lemma(audit, literals, &nearby, rng),
            Ok(Move::Stop(_)) => return self.detour(audit, rng).map(Move::Decide).map_or(step, Ok),
            Ok(Move::Decide(_)) if rng.u8(..4) == 0 => {
                return self.detour(audit, rng).map(Move::Decide).map_or(step, Ok);
            }
            Ok(Move::Propagate) => self.audit_ranges(&[&audit.planted, &nearby]),
            Ok(_) => {}
        }
        step
    }

    /// A clause holds at the planted solution, unless it rests on something that does not.
    pub(super) fn audit_clause(&self, learned: &Learned) {
        let Some(audit) = self.query.program.audit.as_ref().filter(|_| !self.is_grid) else { return };
        let granted = self.state.trail.entries().iter().filter(|entry| entry.level > 0);
        let mut granted = granted.take_while(|entry| entry.level as usize <= self.base);
        if !learned.temporary
            || (self.round.set_aside.load(Relaxed) == 0
                && granted.all(|entry| audit.planted.satisfies(entry.literal)))
        {
            audit.clauses.fetch_add(1, Relaxed);
            audit.shared_clauses.fetch_add(usize::from(self.base > 1), Relaxed);
            let is_excluded = learned.literals.iter().all(|&literal| audit.planted.satisfies(!literal));
            assert!(!is_excluded, "{learned:?} excludes the solution");
        }
    }

    /// Explains the entries of the current level, whether or not a conflict needs them.
    fn audit_reasons(&self, audit: &Audit, nearby: &Point, rng: &mut Rng) {
        let (program, trail) = (self.query.program, &self.state.trail);
        let theories = Theories {
            clauses: &self.state.clauses,
            intervals: &self.state.intervals,
            scheduled: &self.theories,
        };
        for (position, entry) in trail.entries().iter().enumerate().rev() {
            if trail.level() > 1 && (entry.level as usize) < trail.level() {
                break;
            }
            let mut reasons = Vec::new();
            if matches!(entry.reason, Reason::Given | Reason::Clause(_)) {
                continue;
            }
            Explainer::new(program, trail, theories).explain(position, &mut reasons);
            let is_earlier = |&reason: &Literal| trail.origin(reason).is_none_or(|origin| origin < position);
            assert!(reasons.iter().all(is_earlier), "{entry:?} comes before one of {reasons:?}");
            reasons.push(!entry.literal);
            if rng.usize(..trail.entries().len()) < 4 {
                self.audit_lemma(audit, &reasons, nearby, rng);
            } else {
                audit.refuse(&reasons, &[nearby]);
            }
        }
    }

    /// The operators alone rule these literals out, so no point at all satisfies them.
    fn audit_lemma(&self, audit: &Audit, literals: &[Literal], nearby: &Point, rng: &mut Rng) {
        audit.refuse(literals, &[nearby, &Point::aimed_at(self.query.program, literals, rng)]);
    }

    /// The bounds that theories keep off the trail keep each point that the trail keeps.
    fn audit_ranges(&self, points: &[&Point]) {
        for (theory, point) in
            self.theories.iter().flatten().flat_map(|theory| points.iter().map(move |point| (theory, point)))
        {
            if self.state.trail.entries().iter().all(|entry| point.satisfies(entry.literal)) {
                for &var in self.query.program.steps.iter().flat_map(|step| step.outputs()) {
                    let range = theory.range(var);
                    assert!(!range.intersect(point.range(var)).is_empty(), "{range} lacks {var:?}");
                }
            }
        }
    }

    /// A split of any number, often right at its planted value, where rounding has no room to hide.
    fn detour(&self, audit: &Audit, rng: &mut Rng) -> Option<Literal> {
        let program = self.query.program;
        let inner = program.steps.iter().flat_map(|step| step.outputs());
        let vars: Vec<_> = if rng.bool() { inner.collect() } else { program.free.iter().collect() };
        let &var = rng.choice(vars)?;
        let middle = Interval::point(self.state.trail.range(var).centre());
        let kept = var.within(if rng.bool() { audit.planted.range(var) } else { middle })[rng.usize(..2)];
        let literal = if rng.u8(..3) == 0 { !kept } else { kept };
        (literal.value.is_finite() && self.state.trail.is_open(literal)).then_some(literal)
    }
}
