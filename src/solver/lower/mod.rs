//! Lowering is the preprocessor: it turns terms into a [`Program`].
//!
//! 1. `definitions` finds the equations that define variables, so that a network becomes a function
//!    of its inputs.
//! 2. Each number becomes a linear [`Form`] over the program's variables. `arithmetic` and `partial`
//!    make a variable for each nonlinear operator, and `rows` one for each long sum.
//! 3. `compare` turns each comparison into a bound on one variable, and `logic` turns connectives into clauses.
//! 4. `differences` gives a second form to the rows that subtract two copies of one computation.
//! 5. `schedule` orders the operators into layers.
//!
//! Every rewrite is exact. `journal` and `declare` record the rewrites for a certificate.
//!
//! Lowering a large network takes seconds, so it watches the deadline. Whatever it has left undone
//! waits in a [`Backlog`] for the next query, and no search sees the program before that is empty.

mod arithmetic;
mod compare;
mod declare;
mod definitions;
mod differences;
mod form;
mod journal;
mod logic;
mod partial;
mod preamble;
mod restate;
mod rounded;
mod rows;
mod schedule;
mod softmax;
mod terms;

use std::borrow::Cow;
use std::collections::VecDeque;
use std::num::NonZeroU32;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use logic::conjuncts;
pub use terms::lower_terms;

use self::form::Form;
use self::journal::Journal;
pub use self::preamble::Preamble;
use super::limit::Deadline;
use super::options::{Engine, Options, Runtimes, Sums};
use super::program::{Op, Program, Row};
use crate::formula::{Encoding, Formula, Node, Sort, Term, TermMap};
use crate::numbers::Interval;
use crate::proof::Hints;
use crate::proof::literal::{Literal, Var};

#[derive(Clone, Debug)]
enum Lowered {
    /// A free variable has no form stored, since a huge formula consists mostly of those.
    Free(Var),
    Number(Box<Form>),
    Truth(Literal),
}

impl Lowered {
    fn form(&self) -> Option<Cow<'_, Form>> {
        match self {
            &Self::Free(var) => Some(Cow::Owned(var.into())),
            Self::Number(form) => Some(Cow::Borrowed(form)),
            Self::Truth(_) => None,
        }
    }
}

/// The work that remains, by its stage.
#[derive(Default)]
struct Backlog {
    /// Assertions that have not been searched for definitions.
    assertions: Vec<Term>,
    /// Variables whose definitions have not been lowered.
    defined: Vec<Term>,
    /// Asserted constraints that have no literal.
    constraints: Vec<Term>,
    /// Layers of operators that have no steps.
    layers: VecDeque<Vec<Var>>,
}

/// The deadline is looked at after so many constraints, most of which are plain bounds.
const CONSTRAINTS_BETWEEN_CHECKS: usize = 1024;

/// Owns the formula, and extends the program as constraints arrive.
pub struct Lowering {
    pub formula: Formula,
    pub program: Program,
    /// The variables that equal a term, and the asserted constraints that remain besides.
    pub definitions: Arc<TermMap<Term>>,
    pub constraints: Vec<Term>,
    /// Ranges that terms are known to have wherever the assertions hold. The next query moves them into the program.
    pub ranges: Vec<(Term, Interval)>,
    backlog: Backlog,
    encoding: Option<Encoding>,
    sums: Sums,
    rewrite: bool,
    ignores_rounding: bool,
    lowered: Vec<Lowered>,
    /// For each term, its position in `lowered`, counted from 1. An asserted inequality has none, since it
    /// becomes a bound directly.
    places: Vec<Option<NonZeroU32>>,
    known: FxHashMap<Op, Var>,
    operand_lists: FxHashSet<Arc<[Var]>>,
    /// The variables for the operands of a long sum, by the address of that list, which the rows of a
    /// layer share. It is `None` if two operands have the same variable, or the same source.
    lowered_lists: FxHashMap<usize, Option<Arc<[Var]>>>,
    /// The same for rounded sums.
    rounded_lists: FxHashMap<usize, Arc<[Var]>>,
    /// Rows as they were before they became trees or chains.
    reshaped: FxHashMap<Var, Arc<Row>>,
    unspecified: Vec<partial::Application>,
    /// Variables that constraints need and that may lack a step so far.
    needed: Vec<Var>,
    scheduled: Vec<bool>,
    /// The variables before this one have been searched for differences.
    matched: usize,
    /// Only for certificates. The hints are for the term that is being lowered.
    journal: Option<Journal>,
    hints: Hints,
}

impl Lowering {
    pub fn new(formula: Formula, options: &Options) -> Self {
        let full = options.engine == Engine::Full;
        let mut program = Program::default();
        program.add(Op::Free, Sort::Bool);
        program.clauses.push(Box::new([Literal::TRUE]));
        Self {
            formula,
            program,
            definitions: Arc::default(),
            constraints: Vec::new(),
            ranges: Vec::new(),
            backlog: Backlog::default(),
            encoding: options.encoding,
            sums: options.sums.unwrap_or(if full { Sums::Flat } else { Sums::Balanced }),
            rewrite: full && options.rewrite,
            ignores_rounding: options.runtimes == Runtimes::Exact,
            rounded_lists: FxHashMap::default(),
            lowered: Vec::new(),
            places: Vec::new(),
            known: FxHashMap::default(),
            operand_lists: FxHashSet::default(),
            lowered_lists: FxHashMap::default(),
            reshaped: FxHashMap::default(),
            unspecified: Vec::new(),
            needed: Vec::new(),
            scheduled: Vec::new(),
            matched: 0,
            journal: options.certify.then(Journal::default),
            hints: Hints::default(),
        }
    }

    /// Adds constraints for good. They are lowered at the next query, where those that define a new
    /// variable become its definition.
    pub fn assert(&mut self, constraints: &[Term]) {
        self.backlog.assertions.extend(constraints);
    }

    /// Completes the program for a query. Gives the conjuncts of `constraints`, and a literal for each.
    #[cfg(test)]
    pub fn assume(&mut self, constraints: &[Term]) -> (Vec<Term>, Vec<Literal>) {
        self.assume_before(constraints, &Deadline::default()).expect("this deadline never comes")
    }

    /// Like [`Self::assume`], but gives nothing if the deadline passes first.
    pub fn assume_before(
        &mut self,
        constraints: &[Term],
        deadline: &Deadline,
    ) -> Option<(Vec<Term>, Vec<Literal>)> {
        // Earlier definitions must be lowered before the search for more, which takes a variable that
        // has not been lowered for a new one.
        self.lower_backlog(deadline)?;
        self.find_definitions(deadline)?;
        self.lower_backlog(deadline)?;
        let conjuncts = logic::conjuncts(&mut self.formula, constraints);
        self.lower_operands(&conjuncts, deadline)?;
        let literals = self.literals(&conjuncts);
        if self.rewrite && self.sums == Sums::Flat {
            self.find_differences(deadline);
        }
        for (term, range) in std::mem::take(&mut self.ranges) {
            let var = self.lowered(term).is_some().then(|| self.variable_for(term));
            self.program.ranges.extend(var.map(|var| (var, range)));
        }
        self.schedule(deadline)?;
        Some((conjuncts, literals))
    }

    fn find_definitions(&mut self, deadline: &Deadline) -> Option<()> {
        let conjuncts = logic::conjuncts(&mut self.formula, &self.backlog.assertions);
        let places = &self.places;
        let is_new = |term: Term| places.get(term.index()).is_none_or(Option::is_none);
        let definitions::Found { definitions, remaining, disjunctions } =
            definitions::find(&mut self.formula, conjuncts, &is_new, self.rewrite, deadline)?;
        Arc::make_mut(&mut self.definitions)
            .extend(definitions.iter().map(|&(variable, term, _)| (variable, term)));
        self.backlog.assertions = Vec::new();
        self.backlog.defined = definitions.iter().map(|&(variable, ..)| variable).collect();
        self.backlog.constraints = remaining;
        if let Some(journal) = &mut self.journal {
            journal.sources.extend(definitions.into_iter().map(|(variable, _, source)| (variable, source)));
            journal.disjunctions.extend(disjunctions);
        }
        Some(())
    }

    fn lower_backlog(&mut self, deadline: &Deadline) -> Option<()> {
        // Lowering all definitions, used or not, keeps later ones from closing a cycle.
        self.lower_before(&self.backlog.defined.clone(), deadline)?;
        self.backlog.defined = Vec::new();
        self.lower_operands(&self.backlog.constraints.clone(), deadline)?;
        let constraints = std::mem::take(&mut self.backlog.constraints);
        self.program.facts.reserve(constraints.len());
        let mut rest = &constraints[..];
        while !rest.is_empty() && !deadline.is_past() {
            let (some, others) = rest.split_at(rest.len().min(CONSTRAINTS_BETWEEN_CHECKS));
            let facts = self.literals(some);
            self.program.facts.extend(facts);
            self.constraints.extend(some);
            rest = others;
        }
        self.backlog.constraints = rest.to_vec();
        rest.is_empty().then_some(())
    }

    fn lowered(&self, term: Term) -> Option<&Lowered> {
        self.places[term.index()].map(|place| &self.lowered[place.get() as usize - 1])
    }

    fn is_lowered(&self, term: Term) -> bool {
        self.places.get(term.index()).is_some_and(Option::is_some)
    }

    /// For the few terms that lowering builds itself, which it cannot leave half done.
    fn lower(&mut self, roots: &[Term]) {
        self.lower_before(roots, &Deadline::default());
    }

    fn lower_before(&mut self, roots: &[Term], deadline: &Deadline) -> Option<()> {
        let order = Formula::postorder(roots, |term| match self.definitions.get(&term) {
            _ if self.is_lowered(term) => &[],
            Some(definition) => std::slice::from_ref(definition),
            None => self.formula.node(term).operands(),
        });
        // A table that grows hashes its rows anew, and so reads weights from all over the memory.
        self.known
            .reserve(order.iter().filter(|&&term| !self.formula.node(term).operands().is_empty()).count());
        for term in order {
            if !self.is_lowered(term) {
                if deadline.is_past() {
                    return None;
                }
                self.hints = Hints::default();
                let lowered = self.lower_node(term);
                self.journal.iter_mut().for_each(|journal| journal.terms.push((term, self.hints)));
                self.places.resize(self.formula.size(), None);
                self.lowered.push(lowered);
                self.places[term.index()] = NonZeroU32::new(self.lowered.len() as u32);
            }
        }
        Some(())
    }

    fn lower_node(&mut self, term: Term) -> Lowered {
        let sort = self.formula.sort(term);
        match (self.formula.node(term).clone(), self.definitions.get(&term).copied()) {
            (_, Some(definition)) if sort == Sort::Bool => Lowered::Truth(self.truth(definition)),
            (_, Some(definition)) => Lowered::Number(self.named(self.form(definition).into_owned()).into()),
            (Node::Variable(_), None) => {
                let var = self.program.add(Op::Free, sort);
                self.program.inputs.push((term, var));
                if sort == Sort::Bool { Lowered::Truth(var.is_true()) } else { Lowered::Free(var) }
            }
            (node, None) if sort == Sort::Bool => Lowered::Truth(self.lower_boolean(&node)),
            (node, None) => Lowered::Number(self.lower_number(term, &node).into()),
        }
    }

    fn form(&self, term: Term) -> Cow<'_, Form> {
        self.lowered(term).and_then(Lowered::form).expect("numeric operands are lowered first")
    }

    fn truth(&self, term: Term) -> Literal {
        match self.lowered(term) {
            Some(&Lowered::Truth(literal)) => literal,
            _ => unreachable!("Boolean operands are lowered first"),
        }
    }

    /// The variable for this operator. Equal operators share one.
    fn intern(&mut self, op: Op, sort: Sort) -> Var {
        *self.known.entry(op).or_insert_with_key(|op| self.program.add(op.clone(), sort))
    }

    /// `Int` if all of these variables are integers, and otherwise `Real`.
    fn common_sort(&self, vars: &[Var]) -> Sort {
        if vars.iter().all(|&var| self.program.sort(var) == Sort::Int) { Sort::Int } else { Sort::Real }
    }
}
