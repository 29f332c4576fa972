//! A path's probability, and its summand in the expected return value.
//!
//! Both are means of products. Factors that share no random input are independent, so each group
//! is counted on its own, and once for all paths.

use std::time::Instant;

use rustc_hash::FxHashMap;

use super::Chance;
use super::arithmetic::Terms;
use super::count::{self, ONE, add, multiply};
use super::inputs::Inputs;
use crate::formula::{Assignment, Formula, Term, Value};

pub struct Question<'a> {
    pub conditions: &'a [Term],
    pub returned: Option<Term>,
    /// An undecided path has none.
    pub model: Option<&'a [Value]>,
    pub deadline: Option<Instant>,
}

#[derive(Default)]
pub struct Scales {
    /// The means of groups that hold no ordinary input, and whether each was cut short.
    known: FxHashMap<Vec<Term>, (Value, bool)>,
    is_cut_short: bool,
}

impl Scales {
    pub fn weigh<'a>(&mut self, terms: &Terms, inputs: &mut Inputs<'a>, question: &Question) -> Chance<'a> {
        let ordinary = |terms: &[Term]| -> Vec<&'a str> {
            let below = inputs.below(terms).into_iter();
            below.filter(|&input| !inputs.is_random(input)).map(|input| inputs.list[input].name).collect()
        };
        let mut chance = Chance {
            given: ordinary(question.conditions),
            returned_inputs: ordinary(question.returned.as_slice()),
            returns_constant: inputs.below(question.returned.as_slice()).is_empty(),
            ..Chance::default()
        };
        if question.model.is_none() && !(chance.given.is_empty() && chance.returned_inputs.is_empty()) {
            return chance;
        }
        // The model meets the conditions on ordinary inputs alone.
        let is_open = |&term: &Term| {
            question.model.is_none() || inputs.below(&[term]).into_iter().any(|input| inputs.is_random(input))
        };
        let conditions: Vec<Term> = question.conditions.iter().copied().filter(is_open).collect();
        let probability = self.mean(&terms.formula, inputs, &conditions, question);
        chance.contribution = question.returned.map(|returned| {
            let sum = terms.open(returned);
            let constant = multiply(&Value::Exact(sum.constant), &probability);
            sum.summands.into_iter().fold(constant, |total, (weight, summand)| {
                inputs.learn(&terms.formula, summand);
                let mean =
                    self.mean(&terms.formula, inputs, &[&conditions[..], &[summand]].concat(), question);
                add(&total, &multiply(&Value::Exact(weight), &mean))
            })
        });
        Chance {
            probability: Some(probability),
            is_cut_short: std::mem::take(&mut self.is_cut_short),
            ..chance
        }
    }

    fn mean(&mut self, formula: &Formula, inputs: &Inputs, factors: &[Term], question: &Question) -> Value {
        let mut product = ONE;
        for group in inputs.groups(factors, |input| inputs.is_random(input)) {
            let (mean, is_cut_short) = match self.known.get(&group) {
                Some(known) => known.clone(),
                None => self.count(formula, inputs, group, question),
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
        question: &Question,
    ) -> (Value, bool) {
        let below = inputs.below(&group);
        let random = below.iter().map(|&input| &inputs.list[input]);
        let random = random.filter_map(|input| Some((input.term, input.distribution.as_ref()?)));
        let assignment =
            question.model.map_or_else(Assignment::default, |model| inputs.assignment(&group, model));
        let counted = count::mean(formula, &group, random, assignment, question.deadline);
        if below.into_iter().all(|input| inputs.is_random(input)) {
            self.known.insert(group, counted.clone());
        }
        counted
    }
}
