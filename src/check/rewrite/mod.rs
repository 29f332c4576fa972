//! Ties the input's terms to the certificate's variables: a number to a linear form that equals it,
//! and a Boolean to a literal that is equivalent to it.

mod axioms;
mod definitions;
mod logic;
mod numbers;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::bounds::Bounds;
use super::polynomial::Polynomial;
use super::variables::Variables;
use super::{Checked, require};
use crate::formula::{Formula, Node, Sort, Term, TermMap, Weights};
use crate::numbers::Number;
use crate::proof::literal::{Literal, Var};
use crate::proof::{Axiom, Form, Operator, Step};

#[derive(Default)]
pub struct Meanings {
    /// The asserted constraints and their conjuncts, each with its truth value.
    asserted: FxHashSet<(Term, bool)>,
    forms: TermMap<Form>,
    /// A comparison may mean both a Boolean variable and a bound on a number.
    booleans: TermMap<Literal>,
    inequalities: TermMap<Literal>,
    /// The addresses of lists of terms and of variables that are known to be equal.
    equal_lists: FxHashSet<[usize; 2]>,
}

/// All that the check of one rewrite may use.
#[derive(Clone, Copy)]
struct Known<'a> {
    formula: &'a Formula,
    meanings: &'a Meanings,
    variables: &'a Variables,
    bounds: &'a Bounds,
}

/// The truth values that follow from those terms being true, without a case distinction.
fn conjuncts(formula: &Formula, terms: &[Term]) -> FxHashSet<(Term, bool)> {
    let (mut found, mut open): (FxHashSet<_>, Vec<_>) = Default::default();
    open.extend(terms.iter().map(|&term| (term, true)));
    while let Some((term, truth)) = open.pop() {
        match (formula.node(term), truth) {
            _ if !found.insert((term, truth)) => {}
            (Node::Not(inner), _) => open.push((*inner, !truth)),
            (Node::And(parts), true) | (Node::Or(parts), false) => {
                open.extend(parts.iter().map(|&part| (part, truth)))
            }
            _ => {}
        }
    }
    found
}

impl Meanings {
    /// Takes these constraints as true from now on.
    pub fn assert(&mut self, formula: &Formula, constraints: &[Term], bounds: &mut Bounds) {
        let conjuncts = conjuncts(formula, constraints);
        conjuncts.iter().for_each(|&conjunct| self.enforce(conjunct, bounds));
        self.asserted.extend(conjuncts);
    }

    /// Narrows the ranges by these constraints, which hold only in the current scope.
    pub fn assume(&self, formula: &Formula, constraints: &[Term], bounds: &mut Bounds) {
        conjuncts(formula, constraints).into_iter().for_each(|conjunct| self.enforce(conjunct, bounds));
    }

    fn literals(&self, term: Term) -> impl Iterator<Item = Literal> {
        [&self.booleans, &self.inequalities].into_iter().filter_map(move |table| table.get(&term).copied())
    }

    fn enforce(&self, (term, truth): (Term, bool), bounds: &mut Bounds) {
        self.literals(term).for_each(|literal| bounds.assert(if truth { literal } else { !literal }));
    }

    pub fn rewrite(
        &mut self,
        step: &Step,
        formula: &Formula,
        variables: &Variables,
        bounds: &mut Bounds,
    ) -> Checked {
        let known = Known { formula, meanings: self, variables, bounds };
        let (term, form) = match *step {
            Step::Means { term, comparison } => {
                let term = variables.term(term)?;
                require(known.means(term, comparison)?, "the literal does not mean what the term does")?;
                return self.set_literal(term, comparison.literal, variables, bounds);
            }
            Step::Solve { variable, equation, form: None } => {
                let variable = variables.term(variable)?;
                let literal = known.other_side(variable, variables.term(equation)?)?;
                return self.set_literal(variable, literal, variables, bounds);
            }
            Step::Equal { term, ref form, hints } => {
                let term = variables.term(term)?;
                match known.as_same_row(term, &form.into()) {
                    Some(lists) => _ = self.equal_lists.insert(lists),
                    None => {
                        require(known.equals(term, &form.into(), hints)?, "the form does not equal the term")?
                    }
                }
                (term, form)
            }
            Step::Solve { variable, equation, form: Some(ref form) } => {
                let variable = variables.term(variable)?;
                known.solves(variable, variables.term(equation)?, &form.into())?;
                (variable, form)
            }
            Step::Cases { variable, guard, then, otherwise, ref form } => {
                let variable = variables.term(variable)?;
                let first = known.case(variable, guard, then)?;
                let second =
                    otherwise.map_or(known.value(variable), |case| known.case(variable, !guard, case))?;
                require(
                    known.is_choice(&form.into(), guard, &first, &second),
                    "the form is not that choice",
                )?;
                (variable, form)
            }
            _ => return Err("this is no rewrite"),
        };
        self.forms.insert(term, form.clone());
        Ok(())
    }

    fn set_literal(
        &mut self,
        term: Term,
        literal: Literal,
        variables: &Variables,
        bounds: &mut Bounds,
    ) -> Checked {
        let is_boolean = variables.sort(literal.var()) == Sort::Bool;
        let table = if is_boolean { &mut self.booleans } else { &mut self.inequalities };
        table.entry(term).or_insert(literal);
        for (truth, fact) in [(true, literal), (false, !literal)] {
            if self.asserted.contains(&(term, truth)) {
                bounds.assert(fact);
            }
        }
        Ok(())
    }

    pub fn axiom(&self, axiom: &Axiom, formula: &Formula, variables: &Variables, bounds: &Bounds) -> Checked {
        let is_broken = Known { formula, meanings: self, variables, bounds }.breaks(axiom)?;
        require(is_broken, "the literals that hold do not contradict the axiom")
    }
}

impl<'a> Known<'a> {
    fn node(self, term: Term) -> &'a Node {
        self.formula.node(term)
    }

    fn literal(self, term: Term) -> Checked<Literal> {
        match *self.node(term) {
            Node::Not(operand) => Ok(!self.literal(operand)?),
            _ => self.meanings.literals(term).next().ok_or("an operand has no literal yet"),
        }
    }

    fn value(self, term: Term) -> Checked<Polynomial> {
        self.expand([(Number::ONE, term)], None).map(|(value, _)| value)
    }

    /// A sum of terms as a polynomial, plus a multiple of the term `unknown`.
    fn expand(
        self,
        summands: impl IntoIterator<Item = (Number, Term)>,
        unknown: Option<Term>,
    ) -> Checked<(Polynomial, Number)> {
        let add = |open: &mut BTreeMap<Term, Number>, (weight, term): (Number, Term)| {
            open.entry(term).and_modify(|total| *total = &*total + &weight).or_insert(weight);
        };
        let (mut open, mut total, mut multiple) = (BTreeMap::new(), Polynomial::default(), Number::ZERO);
        summands.into_iter().for_each(|summand| add(&mut open, summand));
        // Operands are older than their terms, so each term comes up once.
        while let Some((term, weight)) = open.pop_last() {
            match (self.meanings.forms.get(&term), self.node(term)) {
                _ if Some(term) == unknown => multiple = weight,
                (Some(form), _) => total = total.plus(&weight, &form.into()),
                (_, Node::Constant(value)) => total = total.plus(&weight, &value.clone().into()),
                (_, Node::Sum(sum)) => {
                    sum.summands().for_each(|(factor, x)| add(&mut open, (&factor * &weight, x)));
                    total = total.plus(&weight, &sum.constant.clone().into());
                }
                _ => return Err("an operand has no form yet"),
            }
        }
        Ok((total, multiple))
    }

    /// The addresses of the two lists of operands, if the sum and the row share their weights and
    /// agree in all else. This spares a layer the exact arithmetic.
    fn as_same_row(self, term: Term, form: &Polynomial) -> Option<[usize; 2]> {
        let var = form.as_variable()?;
        let (sum, row) = match (self.node(term), self.variables.operator(var)) {
            (Node::Rounded(rounded), &Operator::Rounded(site, _))
                if self.variables.term(site) == Ok(term) =>
            {
                (&rounded.sum, self.variables.inexact_row(var)?)
            }
            (Node::Sum(sum), _) => {
                let row = self.variables.row(var)?;
                let (Weights::Doubles(own), Weights::Doubles(other)) = (&sum.weights, &row.exact) else {
                    return None;
                };
                (std::sync::Arc::ptr_eq(own, other) && sum.constant == row.constant)
                    .then_some((&**sum, row))?
            }
            _ => return None,
        };
        let lists = [sum.operands.as_ptr().addr(), row.operands.as_ptr().addr()];
        let is_equal = |(&term, &var): (&Term, &Var)| {
            self.value(term).is_ok_and(|x| self.variables.same(&x, &var.into()))
        };
        let is_same = self.meanings.equal_lists.contains(&lists)
            || sum.operands.iter().zip(&*row.operands).all(is_equal);
        is_same.then_some(lists)
    }
}
