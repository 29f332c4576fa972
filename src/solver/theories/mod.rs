//! The theories, which deduce bounds and conflicts from the trail, and their one interface.
//!
//! Each works on the part of the program that it understands, and treats any other variable as one
//! that merely has bounds. So they cooperate through the trail alone. Clauses and intervals are
//! cheap, and run after every decision. All others take turns, which the scheduler hands out.

pub mod algebra;
mod clauses;
mod complete;
pub mod composites;
mod context;
mod explain;
pub mod intervals;
pub mod relaxation;
pub mod simplex;
mod taylor;

use std::sync::Arc;

pub use context::{Advice, Context, Log, Role};
pub use explain::{Explainer, Explanation, Theories};

use super::cdcl::{Activities, Conflict, Trail};
use super::falsify::Guess;
use super::limit::Limit;
use super::program::Program;
use super::program::univariate::Univariates;
use super::tunables::{self, Policy};
use crate::formula::Sort;
use crate::numbers::Interval;
use crate::proof::Step;
use crate::proof::literal::{Literal, Side, Var};

/// The theories that take turns, the cheapest first. One that has nothing to read gives `None`.
pub fn start_all<'a>(setup: &mut Setup<'a, '_>) -> Vec<Option<Box<dyn Theory + 'a>>> {
    let mut exact = [simplex::theory::start(setup), complete::start(setup)];
    // On integers the simplex may branch without end, and would leave no turn to `complete`.
    if setup.program.sorts.contains(&Sort::Int) {
        exact.reverse();
    }
    let [first_exact, second_exact] = exact;
    let theories = [
        // A new theory needs a line here, and its `mod` line above.
        composites::start(setup),
        first_exact,
        second_exact,
        // The relaxation may find conflict after conflict, and would leave no turn to this one.
        taylor::start(setup),
        relaxation::start(setup),
        algebra::theory::start(setup),
    ];
    theories.into_iter().filter(Option::is_some).collect()
}

/// A propagator in the sense of lazy clause generation (Ohrimenko, Stuckey and Codish, 2009).
///
/// The contract that `unsat` rests on: at no point of the real numbers do all literals of a conflict
/// hold, and wherever the reasons of a deduction hold, so does its literal. "Point" means any values
/// of the free variables, with each other variable at the value of its operator. A theory may always
/// find nothing.
pub trait Theory: Fork + Send {
    /// For the statistics.
    fn name(&self) -> &'static str;

    /// Takes one turn. Deduced bounds go on the trail by [`Context::deduce`], and the work done is
    /// added to [`Context::ticks`]. All literals of a conflict hold on the trail.
    fn propagate(&mut self, context: &mut Context) -> Result<Finding, Conflict>;

    /// Adds the reasons of one of its own deductions. They were all true before that deduction.
    fn explain(&self, _explanation: Explanation) {
        unreachable!("a theory that deduces bounds explains them")
    }

    /// Whether its conflicts and deductions come with steps for the checker. If not, a certificate
    /// that would need one of them says so and claims nothing.
    fn has_certificates(&self) -> bool {
        false
    }

    /// The steps that lead the checker from the reasons of a deduction to its literal.
    fn proof_steps(&self, _deduction: u32) -> Vec<Step> {
        Vec::new()
    }

    /// The trail has just lost entries, so forget whatever rests on those.
    fn backtrack(&mut self, _trail: &Trail) {}

    /// Whether a turn could find anything that the last one did not.
    fn is_ready(&mut self, _trail: &Trail) -> bool {
        true
    }

    /// An open literal that the search should decide as if it were a Boolean.
    fn choice(&self, _trail: &Trail, _activities: &Activities) -> Option<Literal> {
        None
    }

    /// How the scheduler treats it.
    fn policy(&self) -> Policy {
        tunables::ANY_THEORY
    }

    /// Encloses a variable, if the theory keeps bounds off the trail. This only guides the search.
    fn range(&self, _var: Var) -> Interval {
        Interval::ENTIRE
    }

    /// An upper bound on a side at the solutions in the present box. This only serves reports of progress.
    fn supremum(&mut self, _side: Side) -> f64 {
        f64::INFINITY
    }

    /// Ends the query, and leaves in `kept` what the next one can use.
    fn finish(self: Box<Self>, _kept: &mut Kept) {}
}

/// What a turn gives back, apart from a conflict. The engine sees new bounds for itself.
#[derive(Debug)]
pub enum Finding {
    Nothing,
    /// The theory has more to do once the cheaper ones have come to rest.
    Unfinished,
    /// A decision that the theory needs in order to go on.
    Branch(Literal),
    /// A solution of the theory's own part, which may or may not solve the rest.
    Point(Guess),
    /// The advised point is worth this many starts and steps of gradient descent.
    Promising {
        lanes: usize,
        steps: usize,
    },
}

/// What a theory starts a query from.
pub struct Setup<'a, 'b> {
    pub program: &'a Program,
    pub limit: &'a Limit,
    /// It holds the assertions and the assumptions.
    pub trail: &'b Trail,
    pub kept: &'b mut Kept,
    /// Whether a certificate is being written.
    pub certifies: bool,
    /// The subgraphs that are functions of one variable.
    pub univariates: Arc<Univariates>,
}

/// What the theories that take turns keep from one query to the next.
#[derive(Clone, Debug, Default)]
pub struct Kept {
    pub simplex: simplex::linear_part::LinearPart,
}

/// Gives each worker thread a copy of its own. Every theory that is `Clone` has this.
pub trait Fork {
    fn fork<'a>(&self) -> Box<dyn Theory + 'a>
    where
        Self: 'a;
}

impl<T: Theory + Clone> Fork for T {
    fn fork<'a>(&self) -> Box<dyn Theory + 'a>
    where
        Self: 'a,
    {
        Box::new(self.clone())
    }
}

impl Clone for Box<dyn Theory + '_> {
    fn clone(&self) -> Self {
        (**self).fork()
    }
}
