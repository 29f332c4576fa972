//! A path's probability, and its summand in the expected return value.
//!
//! Both are means of products. Factors that share no random input are independent, so each group
//! is counted on its own, and once for all paths.

use rustc_hash::FxHashMap;

use super::PathProbability;
use super::arithmetic::Terms;
use super::count::{self, ONE, add, multiply};
use super::inputs::Inputs;
use crate::formula::{Assignment, Formula, Term, Value};
use crate::solver::Deadline;

pub struct PathTerms<'a> {
    pub conditions: &'a [Term],
    pub returned: Option<Term>,
    /// The values of the ordinary inputs. An undecided path has none.
    pub model: Option<&'a [Value]>,
    pub deadline: &'a Deadline,
}

#[derive(Default)]
pub struct Probabilities {
    /// The means of groups that hold no ordinary input, and whether each was cut short.
    known: FxHashMap<Vec<Term>, (Value, bool)>,
    is_cut_short: bool,
}

impl Probabilities {
    pub fn of_path<'a>(
        &mut self,
        terms: &Terms,
        inputs: &mut Inputs<'a>,
        path: &PathTerms,
    ) -> PathProbability<'a> {
        let ordinary = |terms: &[Term]| -> Vec<&'a str> {
            let below = inputs.below(terms).into_iter();
            below.filter(|&input| !inputs.is_random(input)).map(|input| inputs.list[input].name).collect()
        };
        let mut result = PathProbability {
            given: ordinary(path.conditions),
            returned_inputs: ordinary(path.returned.as_slice()),
            returns_constant: inputs.below(path.returned.as_slice()).is_empty(),
            ..PathProbability::default()
        };
        if path.model.is_none() && !(result.given.is_empty() && result.returned_inputs.is_empty()) {
            return result;
        }
        // A condition on ordinary inputs alone holds at the model, so it is a factor of 1.
        let is_open = |&term: &Term| {
            path.model.is_none() || inputs.below(&[term]).into_iter().any(|input| inputs.is_random(input))
        };
        let conditions: Vec<Term> = path.conditions.iter().copied().filter(is_open).collect();
        let probability = self.mean(&terms.formula, inputs, &conditions, path);
        result.contribution = path.returned.map(|returned| {
            let sum = terms.open(returned);
            let constant = multiply(&Value::Exact(sum.constant), &probability);
            sum.summands.into_iter().fold(constant, |total, (weight, summand)| {
                inputs.index(&terms.formula, summand);
                let mean = self.mean(&terms.formula, inputs, &[&conditions[..], &[summand]].concat(), path);
                add(&total, &multiply(&Value::Exact(weight), &mean))
            })
        });
        PathProbability {
            value: Some(probability),
            is_cut_short: std::mem::take(&mut self.is_cut_short),
            ..result
        }
    }

    fn mean(&mut self, formula: &Formula, inputs: &Inputs, factors: &[Term], path: &PathTerms) -> Value {
        let mut product = ONE;
        for group in inputs.groups(factors, |input| inputs.is_random(input)) {
            let (mean, is_cut_short) = match self.known.get(&group) {
                Some(known) => known.clone(),
                None => self.count(formula, inputs, group, path),
            };
            self.is_cut_short |= is_cut_short;
            product = multiply(&product, &mean);
        }
        product
    }

    fn count(
        &mut self,
        formula: &Formula,
        inputs: &Inputs,
        group: Vec<Term>,
        path: &PathTerms,
    ) -> (Value, bool) {
        let below = inputs.below(&group);
        let random = below.iter().map(|&input| &inputs.list[input]);
        let random = random.filter_map(|input| Some((input.term, input.distribution.as_ref()?)));
        let assignment =
            path.model.map_or_else(Assignment::default, |model| inputs.assignment(&group, model));
        let counted = count::mean(formula, &group, random, assignment, path.deadline);
        if below.into_iter().all(|input| inputs.is_random(input)) {
            self.known.insert(group, counted.clone());
        }
        counted
    }
}
