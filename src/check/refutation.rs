//! Follows the steps of a refutation, one at a time.

use std::io::BufRead;

use super::bounds::Bounds;
use super::relaxation::Relaxation;
use super::rewrite::Meanings;
use super::variables::Variables;
use super::{Checked, Refusal, algebra, intervals, require};
use crate::formula::{Formula, Term};
use crate::proof::{Names, Part, Reader, Step};

const MAX_SCOPES: usize = 1_000_000;
/// A certificate may define so many variables, and four more for each operand in the input.
const SPARE_VARIABLES: usize = 4_000_000;

/// Any solution of the asserted constraints gives each variable a value. All that is known here is
/// true of those values, provided that the literals assumed in the open scopes are.
#[derive(Default)]
pub struct Knowledge {
    variables: Variables,
    meanings: Meanings,
    bounds: Bounds,
    pub relaxation: Relaxation,
    /// The number of operands in the input so far.
    operands: usize,
    /// The first step whose bound came out weaker than it claims. The checker goes on with the
    /// bound that it has proved, which may well be enough.
    pub first_shortfall: Option<u64>,
}

/// What the steps of one section are about.
#[derive(Clone, Copy)]
struct Input<'a> {
    formula: &'a Formula,
    names: &'a Names,
    /// The query's constraints that are not asserted.
    assumptions: &'a [Term],
}

impl Knowledge {
    /// Takes these constraints as true from now on. `new_terms` are those that the input has gained.
    pub fn assert(&mut self, formula: &Formula, constraints: &[Term], new_terms: &[Term]) {
        self.operands += new_terms.iter().map(|&term| formula.node(term).operands().len()).sum::<usize>();
        self.meanings.assert(formula, constraints, &mut self.bounds);
    }

    /// Checks that the reader's steps refute the asserted constraints together with `assumptions`.
    /// For those steps, `terms` take the next numbers.
    pub fn refute(
        &mut self,
        formula: &Formula,
        names: &Names,
        terms: Vec<Term>,
        assumptions: &[Term],
        reader: &mut Reader<impl BufRead>,
    ) -> Result<(), Refusal> {
        self.variables.terms.0.extend(terms);
        self.first_shortfall = None;
        let max_variables = SPARE_VARIABLES + 4 * self.operands;
        for number in 0.. {
            let mut step: Step = reader.read().map_err(|error| Refusal::UnreadableStep(number, error))?;
            self.validate(&mut step)
                .and_then(|()| self.take(number, &step, Input { formula, names, assumptions }))
                .map_err(|reason| self.refusal(number, &step, reason))?;
            match step {
                Step::End | Step::Conclude(_) => break,
                Step::Open if self.bounds.depth() > MAX_SCOPES => {
                    return Err(Refusal::TooMany(MAX_SCOPES, "open scopes"));
                }
                Step::Define(_) if self.variables.count() > max_variables => {
                    return Err(Refusal::TooMany(max_variables, "variables"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn refusal(&self, number: u64, step: &Step, reason: super::Reason) -> Refusal {
        let name: String = format!("{step:?}").chars().take_while(char::is_ascii_alphabetic).collect();
        let refusal = Refusal::Step { number, name: name.replace("Unpacked", ""), reason };
        match self.first_shortfall {
            Some(earlier) => Refusal::AfterShortfall(refusal.into(), earlier),
            None => refusal,
        }
    }

    /// Tests what every rule takes for granted about a step's variables and numbers.
    fn validate(&self, step: &mut Step) -> Checked {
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

    fn take(&mut self, number: u64, step: &Step, input: Input) -> Checked {
        let Self { variables, meanings, bounds, relaxation, first_shortfall, .. } = self;
        let Input { formula, names, assumptions } = input;
        match step {
            Step::End => {
                require(bounds.is_outermost(), "a scope is still open")?;
                require(bounds.is_refuted(), "there is no contradiction")
            }
            Step::Conclude(clause) => {
                require(bounds.is_outermost(), "a scope is still open")?;
                bounds.open();
                meanings.assume(formula, assumptions, bounds);
                bounds.propagate(*clause).or_else(|reason| require(bounds.is_refuted(), reason))?;
                require(bounds.is_refuted(), "there is no contradiction")?;
                bounds.close()
            }
            Step::Open => {
                bounds.open();
                relaxation.open();
                Ok(())
            }
            Step::Close => bounds.close().map(|()| relaxation.close()),
            Step::Learn(name) => bounds.learn(*name),
            Step::Define(operator) => {
                bounds.add_variable(variables.define(formula, names, operator)?);
                relaxation.add_variable();
                Ok(())
            }
            // Everything follows from a contradiction.
            _ if bounds.is_refuted() => Ok(()),
            Step::Equal { .. } | Step::Means { .. } | Step::Solve { .. } | Step::Cases { .. } => {
                require(bounds.is_outermost(), "a rewrite stands inside a scope")?;
                meanings.rewrite(step, formula, variables, bounds)
            }
            Step::Axiom(axiom) => meanings.axiom(axiom, formula, variables, bounds).map(|()| bounds.refute()),
            Step::Assume(literal) => bounds.assume(*literal),
            Step::Use(name) => bounds.propagate(*name),
            Step::Narrow { by, literal } => intervals::narrow(variables, bounds, *by, *literal),
            Step::Enclose(var) => {
                bounds.narrow(*var, intervals::image(variables, bounds, *var));
                relaxation.erase(*var);
                Ok(())
            }
            Step::Draw(var, slopes) => relaxation.draw(variables, bounds, *var, *slopes),
            Step::Bound(lanes) | Step::UnpackedBound(lanes) => {
                if !relaxation.bound(variables, bounds, lanes)? {
                    log::info!("step {number} falls short of the bound that it claims");
                    first_shortfall.get_or_insert(number);
                }
                Ok(())
            }
            Step::DrawComposite(lines) => relaxation.draw_composite(variables, bounds, lines),
            Step::DrawDifference(lines) => relaxation.draw_difference(variables, bounds, lines),
            Step::Slopes { goal, leaves } => {
                relaxation.narrow_by_slopes(variables, bounds, *goal, leaves);
                Ok(())
            }
            Step::Quadratic(bound) => relaxation.bound_quadratically(variables, bounds, bound),
            Step::NarrowComposite(lines) => relaxation.narrow_composite(variables, bounds, lines),
            Step::Cut(lanes) => relaxation.cut(variables, bounds, lanes),
            Step::Affine(vars) => relaxation.enclose_affinely(variables, bounds, vars),
            Step::Algebra(facts) => algebra::refute(variables, bounds, facts).map(|()| bounds.refute()),
        }
    }
}
