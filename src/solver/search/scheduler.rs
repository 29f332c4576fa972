//! Shares the effort among the theories and the searches for a witness, by what each has lately paid.
//!
//! Effort is counted in ticks and never timed, as in CaDiCaL, so a run on one thread repeats exactly.
//! After a fruitless turn that cost `c` ticks, a task waits until the rest of the search has done
//! `gap * c` ticks. The gap grows with each such turn and shrinks with each that pays. It is bounded,
//! so no task starves.
//!
//! A theory that advises splits may also lead. Its lead grows by one with each conflict that it finds,
//! and shrinks by one with each that another finds. While it lasts, that theory has a turn on every
//! box, and the gaps of all other tasks are stretched.

use crate::solver::cdcl::TheoryId;
use crate::solver::program::Program;
use crate::solver::statistics::{Effort, Statistics};
use crate::solver::theories::{Role, Theory};
use crate::solver::tunables::{self, Policy};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// Deciding, splitting and learning.
    Search,
    Clauses,
    Intervals,
    /// Gradient descent in the current box, and in the first one.
    LocalDescent,
    GlobalDescent,
    LeastSquares,
    Grid,
    /// Checking a point that seems to be a solution, and moving one onto the equations first.
    Check,
    Repair,
    /// A theory's turn once the Booleans have their values.
    Theory(TheoryId),
    /// Its turn while some have none. That pays at another rate, so it has an account of its own.
    EarlyTheory(TheoryId),
}

/// The tasks that every search has, in the order of their accounts.
const BUILT_IN: [(Task, &str, Policy); 9] = [
    (Task::Search, "search", tunables::ALWAYS),
    (Task::Clauses, "clauses", tunables::ALWAYS),
    (Task::Intervals, "intervals", tunables::ALWAYS),
    (Task::LocalDescent, "falsifier", tunables::LOCAL_DESCENT),
    (Task::GlobalDescent, "falsifier", tunables::GLOBAL_DESCENT),
    (Task::LeastSquares, "least_squares", tunables::LEAST_SQUARES),
    (Task::Grid, "grid", tunables::GRID),
    (Task::Check, "witness", tunables::WITNESS_CHECK),
    (Task::Repair, "witness", tunables::WITNESS_REPAIR),
];

#[derive(Clone, Debug)]
struct Account {
    effort: Effort,
    policy: Policy,
    start_up: u64,
    turns: u64,
    /// The fruitless turns, halved by each turn that paid.
    failures: u32,
    /// The clock at the end of the last turn, and what that turn cost if it was fruitless.
    ended: u64,
    wasted: u64,
    /// Its parts of the scheduler's clock and of its conflicts.
    paid: u64,
    conflicts: u64,
}

#[derive(Clone, Debug)]
pub struct Scheduler {
    accounts: Vec<Account>,
    /// The ticks of all work but the fruitless turns, which therefore cannot make each other due.
    clock: u64,
    total: u64,
    conflicts: u64,
    /// The theory that may lead, and its lead.
    contender: Option<TheoryId>,
    lead: u32,
    is_frugal: bool,
}

impl Scheduler {
    pub fn new(theories: &[Option<Box<dyn Theory + '_>>], program: &Program, certifies: bool) -> Self {
        let policies = || {
            theories.iter().flatten().map(|theory| {
                let (policy, waits) = (theory.policy(), certifies && !theory.has_certificates());
                (
                    theory.name(),
                    Policy {
                        first: if waits { tunables::DELAY_WITHOUT_CERTIFICATES } else { policy.first },
                        ..policy
                    },
                )
            })
        };
        let both = policies().flat_map(|(name, policy)| [(name, policy), (name, tunables::EARLY_TURN)]);
        let open = |(name, policy): (_, Policy)| Account {
            start_up: policy.start_up.variable * program.size() as u64
                + policy.start_up.weight * program.weights as u64,
            effort: Effort::of(name),
            policy,
            turns: 0,
            failures: 0,
            ended: 0,
            wasted: 0,
            paid: 0,
            conflicts: 0,
        };
        let accounts = BUILT_IN.into_iter().map(|(_, name, policy)| (name, policy)).chain(both).map(open);
        let head_starts =
            (0..).zip(policies()).filter_map(|(id, (_, policy))| Some((id, policy.head_start?)));
        let best = head_starts.max_by_key(|&(_, lead)| lead);
        let (contender, lead) = (best.map(|(id, _)| TheoryId(id)), best.map_or(0, |(_, lead)| lead));
        Self {
            accounts: accounts.collect(),
            clock: 0,
            total: 0,
            conflicts: 0,
            contender,
            lead,
            is_frugal: false,
        }
    }

    #[inline]
    fn index(task: Task) -> usize {
        match task {
            Task::Theory(id) => BUILT_IN.len() + 2 * id.index(),
            Task::EarlyTheory(id) => BUILT_IN.len() + 2 * id.index() + 1,
            _ => BUILT_IN.iter().position(|&(own, ..)| own == task).expect("the table lists all other tasks"),
        }
    }

    pub fn policy(&self, task: Task) -> &Policy {
        &self.accounts[Self::index(task)].policy
    }

    pub fn turns(&self, task: Task) -> u64 {
        self.accounts[Self::index(task)].turns
    }

    /// All ticks so far.
    pub fn total(&self) -> u64 {
        self.total
    }

    pub fn leader(&self) -> Option<TheoryId> {
        self.contender.filter(|_| self.lead > 0)
    }

    /// Ends the lead, and gives the least share to each task that has found no conflict. That suits a worker beside
    /// one that runs them all as usual.
    pub fn become_frugal(&mut self) {
        (self.lead, self.is_frugal) = (0, true);
    }

    pub fn role(&self, task: Task) -> Role {
        match self.leader() {
            None => Role::Equal,
            Some(leader) if task == Task::Theory(leader) => Role::Leading,
            Some(_) => Role::Following,
        }
    }

    /// By how much the lead stretches a task's gaps. A short lead stretches them little.
    fn stretch(&self, policy: &Policy) -> u64 {
        let relief = if self.total < tunables::LONG_SEARCH_TICKS { 1 } else { policy.late_relief };
        (1 + tunables::STRETCH_PER_LEAD * u64::from(self.lead) / relief).min(policy.max_stretch)
    }

    pub fn is_due(&self, task: Task) -> bool {
        let Account { policy, start_up, turns, failures, ended, wasted, conflicts, .. } =
            &self.accounts[Self::index(task)];
        let stretch =
            if self.is_frugal && *conflicts == 0 { policy.max_stretch } else { self.stretch(policy) };
        match self.role(task) {
            Role::Leading => true,
            Role::Following if *turns == 0 && *start_up > 0 => {
                self.total >= (policy.first + start_up) * stretch
            }
            _ if *turns == 0 => self.total >= policy.first,
            _ => {
                let gap = policy.min_gap + (f64::from(failures.saturating_sub(1)) / policy.patience).powi(2);
                let rarity = self.conflicts as f64 / (conflicts + 1) as f64 / tunables::CONFLICTS_PER_GAP;
                let is_early = matches!(task, Task::EarlyTheory(_));
                let max_gap = if is_early {
                    rarity.clamp(policy.max_gap, tunables::ANY_THEORY.max_gap)
                } else {
                    policy.max_gap
                };
                let gap = (gap.min(max_gap) * stretch as f64).min(tunables::MAX_STRETCHED_GAP);
                (self.clock - ended) as f64 >= gap * *wasted as f64
            }
        }
    }

    /// The ticks that an open-ended turn may take. They grow with the search, so that no fixed
    /// budget is too small for ever.
    pub fn budget(&self, task: Task) -> u64 {
        let policy = self.policy(task);
        tunables::MIN_BUDGET + (self.clock as f64 * policy.budget_share) as u64 / self.stretch(policy)
    }

    /// Books work that is not rationed.
    #[inline]
    pub fn charge(&mut self, task: Task, ticks: u64) {
        self.accounts[Self::index(task)].effort.ticks += ticks;
        self.clock += ticks;
        self.total += ticks;
    }

    /// Books a turn. The leader's turn always counts as paid, since the next split rests on it.
    pub fn end_turn(&mut self, task: Task, ticks: u64, has_paid: bool) {
        let is_theory = matches!(task, Task::Theory(_) | Task::EarlyTheory(_));
        let is_worth_it = has_paid
            && (!is_theory || ticks <= self.fair_price(task).saturating_mul(tunables::MAX_PRICE_OF_CONFLICT));
        let is_wasted = !is_worth_it && self.role(task) != Role::Leading;
        self.charge(task, ticks);
        let account = &mut self.accounts[Self::index(task)];
        account.paid += if is_wasted { 0 } else { ticks };
        account.wasted = if is_wasted { ticks } else { 0 };
        account.failures = if is_wasted {
            account.failures.saturating_add(1 + (ticks / tunables::TICKS_PER_FAILURE) as u32)
        } else {
            account.failures / 2
        };
        account.turns += 1;
        self.clock -= account.wasted;
        account.ended = self.clock;
    }

    /// The ticks that the other tasks need for a conflict, if they find most of them.
    fn fair_price(&self, task: Task) -> u64 {
        let Account { paid, conflicts, .. } = self.accounts[Self::index(task)];
        let others = self.conflicts - conflicts;
        if others > conflicts { (self.clock - paid) / others } else { u64::MAX }
    }

    /// Books a conflict.
    pub fn credit(&mut self, task: Task) {
        let account = &mut self.accounts[Self::index(task)];
        (account.conflicts, self.conflicts) = (account.conflicts + 1, self.conflicts + 1);
        account.effort.conflicts += 1;
        self.lead = match account.policy.head_start {
            Some(head_start) if self.contender.is_some_and(|id| task == Task::Theory(id)) => {
                (self.lead + 1).min(head_start + tunables::MAX_EARNED_LEAD)
            }
            _ => self.lead.saturating_sub(1),
        };
    }

    /// Moves the ticks and conflicts since the last report into the statistics.
    pub fn report(&mut self, statistics: &mut Statistics) {
        for Account { effort, .. } in &mut self.accounts {
            statistics.add_effort(std::mem::replace(effort, Effort::of(effort.name)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of a task whose turns cost 100 ticks, beside a search that does 10 between offers.
    fn share(task: Task, pays_every: u64) -> f64 {
        let mut scheduler = Scheduler::new(&[], &Program::default(), false);
        for _ in 0..1_000_000 {
            scheduler.charge(Task::Search, 10);
            if scheduler.is_due(task) {
                scheduler.end_turn(task, 100, (scheduler.turns(task) + 1).is_multiple_of(pays_every));
            }
        }
        100.0 * scheduler.turns(task) as f64 / scheduler.total() as f64
    }

    #[test]
    fn a_task_that_never_pays_falls_to_its_least_share_and_no_further() {
        for task in [Task::LocalDescent, Task::LeastSquares, Task::Grid] {
            let least = 1.0 / (1.0 + Scheduler::new(&[], &Program::default(), false).policy(task).max_gap);
            assert!((0.9 * least..1.1 * least).contains(&share(task, u64::MAX)), "{task:?}");
        }
    }

    #[test]
    fn a_task_that_pays_now_and_then_keeps_most_of_the_effort() {
        assert!(share(Task::LocalDescent, 3) > 0.5);
    }
}
