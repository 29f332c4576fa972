//! `minimize`, `maximize` and `assert-soft`, as z3 and OptiMathSAT have them.

use indexmap::IndexMap;

use super::{Cause, Fault, Script};
use crate::formula::{Formula, Linear, Sort};
use crate::numbers::Number;
use crate::syntax::objective::{Direction, Objective};
use crate::syntax::sexpr::{Items, Sexpr};

#[derive(Debug)]
pub struct Wish {
    /// The text of the term, or the `:id`.
    label: String,
    /// For a soft constraint, the term is 1 where it is broken.
    objective: Objective,
    /// Only a soft constraint has one.
    weight: Option<Number>,
}

impl Script {
    pub(super) fn wish<'a>(
        &mut self,
        formula: &mut Formula,
        command: Sexpr<'a>,
        word: &str,
        mut items: Items<'a>,
    ) -> Result<(), Fault<'a>> {
        let (is_soft, text) = (word == "assert-soft", items.next());
        let text = text.ok_or(command.fault(Cause::Expected("one term to optimise")))?;
        let term = self.symbols.term(formula, text, Some(if is_soft { Sort::Bool } else { Sort::Real }))?;
        let (mut label, mut weight) = (text.to_string(), None);
        let mut objective = Objective { direction: Direction::Minimise, term };
        if is_soft {
            let broken = formula.not(term);
            (label, weight, objective.term) = (String::new(), Some(Number::ONE), formula.indicator(broken));
        } else if word == "maximize" {
            objective.direction = Direction::Maximise;
        }
        while let Some(key) = items.next() {
            match (key.text(), items.next()) {
                (":id", Some(id)) => label = id.to_string(),
                (":weight" | ":dweight", Some(value)) if is_soft => {
                    let term = self.symbols.term(formula, value, Some(Sort::Real))?;
                    let number =
                        formula.as_constant(term).ok_or(value.fault(Cause::Expected("a constant")))?;
                    weight = Some(number.clone());
                }
                _ if is_soft => return Err(key.fault(Cause::Expected(":weight NUMBER or :id NAME"))),
                _ => return Err(command.fault(Cause::Expected("one term to optimise"))),
            }
        }
        self.wishes.push(Wish { label, objective, weight });
        Ok(())
    }

    /// The objectives with their labels, in order of priority. One that is `given` from outside replaces them.
    ///
    /// The soft constraints with one `:id` make one objective, at the place of the first: the total weight of
    /// those that are broken.
    pub fn objectives(
        &self,
        formula: &mut Formula,
        given: Option<Objective>,
    ) -> (Vec<String>, Vec<Objective>) {
        if let Some(objective) = given {
            return (vec!["objective".into()], vec![objective]);
        }
        let mut sums = IndexMap::<(&str, Option<usize>), (Direction, Linear)>::new();
        for (place, Wish { label, objective, weight }) in self.wishes.iter().enumerate() {
            let entry = sums.entry((label, weight.is_none().then_some(place)));
            let (_, sum) = entry.or_insert((objective.direction, Number::ZERO.into()));
            sum.summands.push((weight.clone().unwrap_or(Number::ONE), objective.term));
        }
        let objective = |((label, _), (direction, sum)): ((&str, _), _)| {
            (String::from(label), Objective { direction, term: formula.sum(sum) })
        };
        sums.into_iter().map(objective).unzip()
    }
}
