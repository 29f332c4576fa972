//! A second search, for witnesses only, in which enough variables are small integers that the
//! rest is linear. After Borralleras et al., "SAT Modulo Linear Arithmetic for Solving Polynomial
//! Constraints" (2012). It has a state of its own, so nothing that it learns reaches a proof.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::scheduler::Task;
use super::{Move, Search, State, assume};
use crate::formula::{Assignment, Function, Sort};
use crate::numbers::Interval;
use crate::proof::literal::Var;
use crate::solver::cdcl::{Conflict, Reason, TheoryId};
use crate::solver::program::{Op, Program, Step};
use crate::solver::theories::{Finding, Setup, simplex};
use crate::solver::tunables;

/// The only theory that takes turns here.
const SIMPLEX: TheoryId = TheoryId(0);

#[derive(Clone)]
pub struct Grid<'a> {
    search: Search<'a>,
    factors: Vec<Var>,
    radii: std::slice::Iter<'static, f64>,
    is_in_stage: bool,
}

impl<'a> Grid<'a> {
    /// One for each distinct choice of the factors. Factors that many products share keep the grid small. Those that
    /// have a sign are often multipliers, as in Farkas's lemma, where 0 and 1 are enough whatever the other numbers are.
    pub fn all(main: &Search<'a>) -> VecDeque<Self> {
        let program = main.query.program;
        let ranges = program.free.iter().zip(main.assumed_region.iter());
        let signed: FxHashSet<Var> =
            ranges.filter(|(_, range)| range.lo >= 0.0 || range.hi <= 0.0).map(|(&var, _)| var).collect();
        let mut choices = vec![factors(program, &FxHashSet::default()), factors(program, &signed)];
        choices.dedup();
        choices.into_iter().map(|factors| Self::new(main, factors)).collect()
    }

    fn new(main: &Search<'a>, factors: Vec<Var>) -> Self {
        let program = main.query.program;
        let (mut sorts, mut state) = (program.sorts.clone(), State::default());
        factors.iter().for_each(|var| sorts[var.index()] = Sort::Int);
        state.trail.grow(&sorts);
        let limit = &main.round.limit;
        state.catch_up(program, limit);
        let simplex = simplex::theory::start(&mut Setup {
            univariates: Default::default(),
            program,
            limit,
            trail: &state.trail,
            kept: &mut state.kept,
            certifies: false,
        });
        let search = Search::with_theories(main.query, main.round, state, vec![simplex]);
        #[cfg(test)]
        let search = Search { is_grid: true, ..search };
        Self { search, factors, radii: tunables::GRID_RADII.iter(), is_in_stage: false }
    }

    /// Goes on from where it stopped, for about `budget` ticks. Also gives the ticks that it took.
    pub fn advance(&mut self, budget: u64) -> (Option<Assignment>, u64) {
        let start = self.search.scheduler.total();
        let witness = self.search_until(start + budget);
        (witness, self.search.scheduler.total() - start)
    }

    pub fn is_exhausted(&self) -> bool {
        !self.is_in_stage && self.radii.len() == 0
    }

    fn search_until(&mut self, end: u64) -> Option<Assignment> {
        while self.search.scheduler.total() < end && !self.search.round.limit.is_reached() {
            if !self.is_in_stage {
                let radius = *self.radii.next()?;
                self.is_in_stage = self.begin_stage(radius).is_ok();
                continue;
            }
            match self.search.propagate().and_then(|()| self.next_move()) {
                Ok(Move::Propagate) => {}
                Ok(Move::Decide(literal)) => self.search.decide(literal),
                Ok(Move::Stop(witness)) => return Some(witness),
                Ok(Move::SetAside) => self.is_in_stage = self.search.learn(self.search.decisions(), false),
                Err(conflict) => self.is_in_stage = self.search.learn(conflict, true),
            }
        }
        None
    }

    fn begin_stage(&mut self, radius: f64) -> Result<(), Conflict> {
        self.search.backtrack(0);
        let Search { state, query, round, .. } = &mut self.search;
        state.end_query(query.program);
        if state.is_refuted {
            return Err(Conflict::among(Vec::new()));
        }
        assume(query, state, &round.limit)?;
        for &var in &self.factors {
            let range = state.trail.range(var);
            let centre = range.lo.max(0.0).min(range.hi);
            let bounds = var.within(Interval::closed(centre - radius, centre + radius));
            bounds.into_iter().try_for_each(|bound| state.trail.assign(bound, Reason::Given))?;
        }
        Ok(())
    }

    fn next_move(&mut self) -> Result<Move, Conflict> {
        let search = &mut self.search;
        if let Some(task) = search.due_turn(SIMPLEX, true) {
            search.run_theory(task, true)?;
        }
        if search.restart_if_due() {
            return Ok(Move::Propagate);
        }
        search.is_deciding_booleans = true;
        if let Some(literal) = search.next_boolean() {
            return Ok(Move::Decide(literal));
        }
        let State { trail, activities, .. } = &search.state;
        let fixing = |&var: &Var| {
            let range = trail.range(var);
            let nearest = range.lo.max(0.0).min(range.hi);
            var.sides()
                .into_iter()
                .map(|side| side.at_most(side.sign() * nearest))
                .find(|&bound| trail.is_open(bound))
        };
        let open = self.factors.iter().rev().filter_map(fixing);
        if let Some(bound) =
            open.max_by(|a, b| activities.recent(a.var()).total_cmp(&activities.recent(b.var())))
        {
            return Ok(Move::Decide(bound));
        }
        search.is_deciding_booleans = false;
        Ok(match search.run_theory(Task::Theory(SIMPLEX), false)? {
            Finding::Branch(literal) => Move::Decide(literal),
            Finding::Point(guess) => search.check(&guess, false).unwrap_or(Move::SetAside),
            _ => Move::SetAside,
        })
    }
}

/// Free variables whose values leave the program piecewise linear. Of a product's two factors,
/// they fix the one that is `preferred`, or else the one that more products share.
fn factors(program: &Program, preferred: &FxHashSet<Var>) -> Vec<Var> {
    let (mut is_fixed, mut uses) = (vec![false; program.size()], vec![0.0; program.size()]);
    let outputs = || program.steps.iter().flat_map(Step::outputs).copied();
    for y in outputs().rev() {
        let own = uses[y.index()] + f64::from(matches!(program.op(y), Op::Product(_)));
        program.op(y).operands().iter().for_each(|x| uses[x.index()] += own);
    }
    let fix = |is_fixed: &mut [bool], var: Var| {
        let mut open = vec![var];
        while let Some(var) = open.pop() {
            if !std::mem::replace(&mut is_fixed[var.index()], true) {
                open.extend(program.op(var).operands());
            }
        }
    };
    for y in outputs() {
        match *program.op(y) {
            Op::Product([a, b]) if !is_fixed[a.index()] && !is_fixed[b.index()] => {
                let merit = |x: Var| (preferred.contains(&x), uses[x.index()]);
                fix(&mut is_fixed, if merit(a) >= merit(b) { a } else { b })
            }
            Op::Apply(Function::Relu | Function::Abs | Function::Floor, _) => {}
            Op::Apply(_, x) => fix(&mut is_fixed, x),
            _ => {}
        }
        if !program.is_free(y) && program.op(y).operands().iter().all(|x| is_fixed[x.index()]) {
            is_fixed[y.index()] = true;
        }
    }
    program.free.iter().copied().filter(|var| is_fixed[var.index()]).collect()
}
