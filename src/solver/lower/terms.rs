//! A program for some numeric terms, without any constraint. It serves jobs that have methods of their own.

use super::Lowering;
use crate::formula::{Formula, Term};
use crate::proof::literal::Var;
use crate::solver::limit::Deadline;
use crate::solver::options::Options;
use crate::solver::program::Program;

/// Gives the program and a variable for each term, unless the deadline passes first.
pub fn lower_terms(formula: Formula, terms: &[Term], deadline: &Deadline) -> Option<(Program, Vec<Var>)> {
    let mut lowering = Lowering::new(formula, &Options::default());
    lowering.lower_before(terms, deadline)?;
    let vars: Vec<Var> = terms.iter().map(|&term| lowering.variable_for(term)).collect();
    lowering.needed.extend(&vars);
    lowering.schedule(deadline)?;
    Some((lowering.program, vars))
}
