//! The way back from a literal to a condition on a term as it was read.

use super::{Form, Lowered, Lowering};
use crate::formula::Sort;
use crate::numbers::Number;
use crate::proof::literal::Literal;
use crate::proof::{Names, Test};
use crate::solver::program::Op;

impl Lowering {
    /// A test on a named term, and the truth value that it has exactly where the literal holds.
    pub fn test_for(&self, literal: Literal, names: &Names) -> Option<(Test, bool)> {
        let (own, row) = (Form::from(literal.var()), self.expand(literal.var()));
        let mut terms = self.formula.terms().filter(|&term| self.is_lowered(term) && names.contains(term));
        terms.find_map(|term| match self.lowered(term)? {
            Lowered::Truth(own) => Some((Test::IsTrue(names.name(term)), self.agreement(literal, *own)?)),
            _ if self.program.sort(literal.var()) == Sort::Bool => None,
            number => {
                let form = number.form()?;
                let form = if *form == row { &own } else { &form };
                let weight = match &form.summands[..] {
                    [(var, weight)] if *var == literal.var() => weight,
                    _ => return None,
                };
                // The term is `slope * side + constant`, and the literal bounds the side from above.
                let slope = if literal.side.is_upper() { weight.clone() } else { -weight };
                let limit = &(&slope * &Number::from_f64(literal.value)?) + &form.constant;
                let is_rising = !slope.is_negative();
                let test = if literal.strict == is_rising { Test::Below } else { Test::AtMost };
                Some((test(names.name(term), limit), is_rising))
            }
        })
    }

    /// `true` if the literal says just what the Boolean does, and `false` if it says the opposite.
    fn agreement(&self, literal: Literal, boolean: Literal) -> Option<bool> {
        let is_positive = !boolean.side.is_upper();
        if literal.var() == boolean.var() {
            return [boolean, !boolean].contains(&literal).then_some(literal == boolean);
        }
        let Op::Atom(atom) = self.program.op(boolean.var()) else { return None };
        let bound = atom.consequence(is_positive);
        let is_exact = !bound == atom.consequence(!is_positive);
        (is_exact && [bound, !bound].contains(&literal)).then_some(literal == bound)
    }
}
