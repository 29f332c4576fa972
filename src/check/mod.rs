//! The checker of certificates. It starts from the formula as read, never searches, and works out
//! every bound itself, with arithmetic of its own.
//! `docs/proof-format.md` says what each step has to satisfy.

mod algebra;
mod bounds;
mod cells;
mod flow;
mod intervals;
mod polynomial;
mod refutation;
mod relaxation;
mod rewrite;
mod rounded;
mod scoped;
mod variables;
mod witness;

use std::io::BufRead;
use std::sync::Arc;

use crate::formula::tensor::Application;
use crate::formula::{Assignment, Formula, Node, Term};
use crate::proof::{Claim, Context, Name, Names, ReadError, Reader, Terms, Version};
pub use flow::audit_flows;
use refutation::Knowledge;

/// The test for a common root takes cubic time.
const MAX_ROOTS: usize = 500;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Unreadable(#[from] ReadError),
    #[error("step {0} cannot be read: {1}")]
    UnreadableStep(u64, ReadError),
    #[error("step {number} ({name}) is not justified: {reason}")]
    Step { number: u64, name: String, reason: Reason },
    #[error("{0}; before that, step {1} fell short of the bound that it claims")]
    AfterShortfall(Box<Refusal>, u64),
    #[error("it names a term that the input lacks, so it was written for another input")]
    UnknownName,
    #[error("it takes constraints for granted that this query lacks")]
    Context,
    #[error("it does not refute each part of a disjunction of the input exactly once")]
    Cases,
    #[error("the enumeration fails: {0}")]
    Cells(Reason),
    #[error("the witness fails: {0}")]
    Witness(Reason),
    #[error("it has more than the limit of {0} {1}")]
    TooMany(usize, &'static str),
}

/// What a section has been found to show.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Sat,
    Unsat,
    /// It claims nothing, for this reason.
    Nothing(String),
}

/// Why something is not justified.
type Reason = &'static str;
type Checked<T = ()> = Result<T, Reason>;

fn require(condition: bool, reason: Reason) -> Checked {
    condition.then_some(()).ok_or(reason)
}

/// Checks the sections of one certificate, in their order.
///
/// A section may build on the ones before it, so all of them must be checked against the same
/// formula, which may grow in between. A new formula needs a new checker.
#[derive(Default)]
pub struct Checker {
    names: Names,
    /// The constraints that `knowledge` rests on.
    asserted: Vec<Term>,
    knowledge: Knowledge,
    /// The last point that it has confirmed, for whoever wants to show it.
    pub witness: Option<Assignment>,
    pub surroundings: Surroundings,
}

/// What stays the same for all sections.
#[derive(Clone, Default)]
pub struct Surroundings {
    /// The network that gives some variables their values. A refutation does not need it.
    pub network: Option<Arc<Application>>,
    /// How many threads may work besides the caller's.
    pub helpers: usize,
    /// Ends the evaluation of that network early.
    pub is_late: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
}

impl Checker {
    pub fn within(surroundings: Surroundings) -> Self {
        Self { surroundings, ..Self::default() }
    }

    fn forget(&mut self) {
        *self = Self::within(self.surroundings.clone());
    }

    /// Checks the reader's next claim against these constraints.
    pub fn check(
        &mut self,
        formula: &mut Formula,
        constraints: &[Term],
        reader: &mut Reader<impl BufRead>,
    ) -> Result<Verdict, Refusal> {
        // A refused section may stop anywhere, so nothing of it may stay.
        self.check_section(formula, constraints, reader).inspect_err(|_| self.forget())
    }

    /// Whether the checker has reached every bound that the sections claim.
    #[cfg(test)]
    pub fn meets_all_claims(&self) -> bool {
        self.knowledge.first_shortfall.is_none()
    }

    fn check_section(
        &mut self,
        formula: &mut Formula,
        constraints: &[Term],
        reader: &mut Reader<impl BufRead>,
    ) -> Result<Verdict, Refusal> {
        match reader.read()? {
            Claim::Cases { disjunction, batch } => {
                self.forget();
                check_cases(formula, constraints, disjunction as usize, batch as usize, reader)
            }
            claim => self.check_claim(claim, formula, constraints, reader),
        }
    }

    fn check_claim(
        &mut self,
        claim: Claim,
        formula: &mut Formula,
        constraints: &[Term],
        reader: &mut Reader<impl BufRead>,
    ) -> Result<Verdict, Refusal> {
        if let Claim::Nothing(reason) = claim {
            return Ok(Verdict::Nothing(reason));
        }
        if let Claim::Cells { integers, tree } = claim {
            self.forget();
            return cells::check(formula, constraints, &integers, &tree)
                .map(|()| Verdict::Unsat)
                .map_err(Refusal::Cells);
        }
        let terms = match reader.version() {
            Version::One => {
                let terms = formula.below(constraints);
                self.forget();
                self.assert(formula, constraints, &terms);
                terms
            }
            Version::Two => self.read_context(formula, constraints, reader)?,
        };
        match claim {
            Claim::Unsat => {
                let assumptions = &constraints[self.asserted.len()..];
                self.knowledge.relaxation.set_threads(1 + self.surroundings.helpers);
                self.knowledge
                    .refute(formula, &self.names, terms, assumptions, reader)
                    .map(|()| Verdict::Unsat)
            }
            Claim::Sat(witness) if witness.roots.len() > MAX_ROOTS => {
                Err(Refusal::TooMany(MAX_ROOTS, "roots"))
            }
            Claim::Sat(witness) => {
                self.witness = Some(
                    witness::check(formula, constraints, Terms(terms), witness, &self.surroundings)
                        .map_err(Refusal::Witness)?,
                );
                Ok(Verdict::Sat)
            }
            Claim::Cases { .. } | Claim::Cells { .. } => Err(Refusal::Cases),
            Claim::Nothing(_) | Claim::Undecided => Ok(Verdict::Nothing("the query is undecided".into())),
        }
    }

    /// Takes in what the query adds to the earlier ones. Gives the terms that the section names.
    fn read_context(
        &mut self,
        formula: &Formula,
        constraints: &[Term],
        reader: &mut Reader<impl BufRead>,
    ) -> Result<Vec<Term>, Refusal> {
        let context: Context = reader.read()?;
        if !context.continues {
            self.forget();
        }
        // All that is known so far follows from `self.asserted`, so this query must have those too.
        let asserted = constraints.get(..context.asserted as usize);
        let added = asserted.and_then(|all| all.strip_prefix(&self.asserted[..])).ok_or(Refusal::Context)?;
        let new_terms = self.names.extend(formula, &constraints[self.asserted.len()..]);
        self.assert(formula, added, &new_terms);
        if context.names as usize > self.names.count() {
            return Err(Refusal::UnknownName);
        }
        (0..context.names)
            .map(|_| self.names.term(reader.read::<Name>()?).ok_or(Refusal::UnknownName))
            .collect()
    }

    fn assert(&mut self, formula: &Formula, constraints: &[Term], new_terms: &[Term]) {
        self.asserted.extend(constraints);
        self.knowledge.assert(formula, constraints, new_terms);
    }
}

/// A disjunction is false if each batch of its parts is.
fn check_cases(
    formula: &mut Formula,
    constraints: &[Term],
    position: usize,
    size: usize,
    reader: &mut Reader<impl BufRead>,
) -> Result<Verdict, Refusal> {
    let parts = match constraints.get(position).map(|&term| formula.node(term)) {
        Some(Node::Or(parts)) if size > 0 => parts.clone(),
        _ => return Err(Refusal::Cases),
    };
    let (mut open, mut constraints): (Vec<_>, _) =
        (parts.chunks(size).map(Some).collect(), constraints.to_vec());
    for _ in 0..open.len() {
        let batch =
            open.get_mut(reader.read::<u32>()? as usize).and_then(Option::take).ok_or(Refusal::Cases)?;
        constraints[position] = formula.or(batch.iter().copied());
        if Checker::default().check_claim(reader.read()?, formula, &constraints, reader)? != Verdict::Unsat {
            return Err(Refusal::Cases);
        }
    }
    Ok(Verdict::Unsat)
}
