//! The checker of certificates. It starts from the formula as read, never searches, and works out
//! every bound itself. `docs/proof-format.md` says what each step has to satisfy.

mod algebra;
mod bounds;
mod intervals;
mod polynomial;
mod relax;
mod rewrite;
mod rounded;
mod scoped;
mod variables;
mod witness;

use std::io::BufRead;

use crate::formula::{Formula, Term};
use crate::proof::literal::Literal;
use crate::proof::{Claim, Part, ReadError, Reader, Step, Terms};
use bounds::Bounds;
use relax::Relaxation;
use rewrite::Meanings;
use variables::Variables;

const MAX_SCOPES: usize = 1_000_000;
/// A refutation may define so many variables, and four more for each operand in the input.
const SPARE_VARIABLES: usize = 4_000_000;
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

/// Checks the reader's next claim against these constraints.
pub fn check(
    formula: &mut Formula,
    constraints: &[Term],
    reader: &mut Reader<impl BufRead>,
) -> Result<Verdict, Refusal> {
    let terms = Terms::of(formula, constraints);
    match reader.read()? {
        Claim::Nothing(reason) => Ok(Verdict::Nothing(reason)),
        Claim::Sat(witness) if witness.roots.len() > MAX_ROOTS => Err(Refusal::TooMany(MAX_ROOTS, "roots")),
        Claim::Sat(witness) => witness::check(formula, constraints, terms, witness)
            .map(|()| Verdict::Sat)
            .map_err(Refusal::Witness),
        Claim::Unsat => Refutation::new(formula, constraints, &terms).follow(reader).map(|()| Verdict::Unsat),
    }
}

/// Any solution of the constraints gives each variable a value. All that is known here is true of
/// those values, provided that the assumptions are.
struct Refutation<'a> {
    variables: Variables<'a>,
    meanings: Meanings<'a>,
    bounds: Bounds,
    relaxation: Relaxation,
    max_variables: usize,
}

impl<'a> Refutation<'a> {
    fn new(formula: &'a Formula, constraints: &[Term], terms: &'a Terms) -> Self {
        let operands: usize = terms.0.iter().map(|&term| formula.node(term).operands().len()).sum();
        let mut refutation = Self {
            variables: Variables::new(formula, terms),
            meanings: Meanings::new(formula, constraints),
            bounds: Bounds::default(),
            relaxation: Relaxation::default(),
            max_variables: SPARE_VARIABLES + 4 * operands,
        };
        refutation.make_room();
        refutation.bounds.assert(Literal::TRUE);
        refutation
    }

    /// For the newest variable.
    fn make_room(&mut self) {
        self.bounds.add_variable(self.variables.newest_sort());
        self.relaxation.add_variable();
    }

    fn follow(mut self, reader: &mut Reader<impl BufRead>) -> Result<(), Refusal> {
        for number in 0.. {
            let mut step: Step = reader.read().map_err(|error| Refusal::UnreadableStep(number, error))?;
            self.vet(&mut step).and_then(|()| self.take(&step)).map_err(|reason| {
                let name = format!("{step:?}").chars().take_while(char::is_ascii_alphabetic).collect();
                Refusal::Step { number, name, reason }
            })?;
            match step {
                Step::End => break,
                Step::Open if self.bounds.depth() > MAX_SCOPES => {
                    return Err(Refusal::TooMany(MAX_SCOPES, "open scopes"));
                }
                Step::Define(_) if self.variables.count() > self.max_variables => {
                    return Err(Refusal::TooMany(self.max_variables, "variables"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn vet(&self, step: &mut Step) -> Checked {
        let mut fault = None;
        step.visit(|part| match part {
            Part::Var(var) if var.index() >= self.variables.count() => {
                fault = Some("a variable is not defined")
            }
            Part::Double(value) | Part::Multiplier(value) if !value.is_finite() => {
                fault = Some("a number is NaN or infinite")
            }
            Part::Multiplier(value) if *value < 0.0 => fault = Some("a multiplier is negative"),
            _ => {}
        });
        fault.map_or(Ok(()), Err)
    }

    fn take(&mut self, step: &Step) -> Checked {
        let Self { variables, meanings, bounds, relaxation, .. } = self;
        match step {
            Step::End => {
                require(bounds.is_outermost(), "a scope is still open")?;
                require(bounds.is_refuted(), "there is no contradiction")
            }
            Step::Open => {
                bounds.open();
                relaxation.open();
                Ok(())
            }
            Step::Close => bounds.close().map(|()| relaxation.close()),
            Step::Learn(name) => bounds.learn(*name),
            Step::Define(operator) => variables.define(operator).map(|()| self.make_room()),
            // Everything follows from a contradiction.
            _ if bounds.is_refuted() => Ok(()),
            Step::Equal { .. } | Step::Means { .. } | Step::Solve { .. } | Step::Cases { .. } => {
                require(bounds.is_outermost(), "a rewrite stands inside a scope")?;
                meanings.rewrite(step, variables, bounds)
            }
            Step::Axiom(axiom) => meanings.axiom(axiom, variables, bounds).map(|()| bounds.refute()),
            Step::Assume(literal) => bounds.assume(*literal),
            Step::Use(name) => bounds.propagate(*name),
            Step::Narrow { by, literal } => intervals::narrow(variables, bounds, *by, *literal),
            Step::Enclose(var) => {
                bounds.narrow(*var, intervals::image(variables, bounds, *var));
                relaxation.erase(*var);
                Ok(())
            }
            Step::Draw(var, slopes) => relaxation.draw(variables, bounds, *var, *slopes),
            Step::Bound(lanes) => relaxation.bound(variables, bounds, lanes),
            Step::Cut(lanes) => relaxation.cut(variables, bounds, lanes),
            Step::Shadow(vars) => relaxation.cast_shadows(variables, bounds, vars),
            Step::Algebra(facts) => algebra::refute(variables, bounds, facts).map(|()| bounds.refute()),
        }
    }
}
