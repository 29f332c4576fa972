//! Confirms a solution by evaluating the constraints as read.

use super::{Checked, Surroundings, require};
use crate::formula::{Assignment, Evaluation, Formula, Linear, Pivot, Plan, Sort, Term, TermMap, Value};
use crate::numbers::{Interval, Surd};
use crate::proof::{Built, Given, Root, TermNumber, Terms, Witness};

/// Gives the point that it has confirmed.
pub fn check(
    formula: &mut Formula,
    constraints: &[Term],
    mut terms: Terms,
    witness: Witness,
    Surroundings { network, helpers, is_late }: &Surroundings,
) -> Checked<Assignment> {
    for built in &witness.terms {
        let term = build(formula, &terms, built)?;
        terms.0.push(term);
    }
    let mut point = assignment(formula, &terms, witness)?;
    if let Some(network) = network {
        network
            .complete(&mut point, 1 + helpers, &|| is_late.as_ref().is_some_and(|is_late| is_late()))
            .ok_or("it gives the network no exact inputs")?;
    }
    let sides = point.pivots.iter().flat_map(|pivot| pivot.sides);
    let roots: Vec<Term> = constraints.iter().copied().chain(sides).collect();
    let plan = Plan::new(formula, point.definitions.clone(), &roots, <[_]>::to_vec);
    let follows_inputs =
        |&term: &Term| plan.inputs(term).iter().all(|&input| plan.slot(input) < plan.slot(term));
    require(plan.order.iter().all(follows_inputs), "the definitions form a cycle")?;

    // An integer's definition has to come out whole.
    let may_be_broken = |x: &&Term| {
        point
            .definitions
            .get(x)
            .is_some_and(|&value| formula.sort(**x) == Sort::Int && formula.sort(value) != Sort::Int)
    };
    let mut open: Vec<Term> =
        constraints.iter().chain(plan.order.iter().filter(may_be_broken)).copied().collect();
    let mut settle = |evaluation: &Evaluation| {
        open.retain(|&term| match evaluation.value(term) {
            Value::Exact(value) => !value.is_integer(),
            value => *value != Value::Truth(true),
        });
        open.is_empty()
    };
    let holds = if point.pivots.is_empty() {
        plan.efforts(&point).any(|effort| settle(&plan.evaluate(&point, effort)))
    } else {
        settle(&plan.at_root(&point).ok_or("the ranges are not proved to hold a root")?)
    };
    require(holds, "a constraint is false there, or cannot be shown to be true").map(|()| point)
}

/// The term with this number, if it is of this kind.
fn term(formula: &Formula, terms: &Terms, number: TermNumber, is_boolean: bool) -> Checked<Term> {
    let term = terms.get(number).ok_or("the input has no such term")?;
    require((formula.sort(term) == Sort::Bool) == is_boolean, "a term has the wrong sort").map(|()| term)
}

fn build(formula: &mut Formula, terms: &Terms, built: &Built) -> Checked<Term> {
    let (number, boolean) = (|x| term(formula, terms, x, false), |x| term(formula, terms, x, true));
    Ok(match *built {
        Built::Variable(sort) => formula.variable("built", sort),
        Built::Sum(ref summands, ref constant) => {
            let summands: Vec<_> = summands
                .iter()
                .map(|(weight, x)| Ok((weight.clone(), number(*x)?)))
                .collect::<Checked<_>>()?;
            // Folding constants would let a short file build vast ones.
            require(
                summands.iter().all(|&(_, x)| formula.as_constant(x).is_none()),
                "a summand is a constant",
            )?;
            formula.sum(Linear { summands, constant: constant.clone() })
        }
        Built::Not(operand) => boolean(operand).map(|operand| formula.not(operand))?,
        Built::Or(ref parts) => {
            let parts = parts.iter().map(|&part| boolean(part)).collect::<Checked<Vec<_>>>()?;
            formula.or(parts)
        }
        Built::Ite([condition, a, b]) => {
            let (condition, a, b) = (boolean(condition)?, number(a)?, number(b)?);
            formula.ite(condition, a, b)
        }
    })
}

fn assignment(formula: &Formula, terms: &Terms, witness: Witness) -> Checked<Assignment> {
    let (mut values, mut definitions, mut pivots) = (TermMap::default(), TermMap::default(), Vec::new());
    let mut surds = TermMap::default();
    for (number, given) in witness.values {
        let key = term(formula, terms, number, matches!(given, Given::Truth(_)))?;
        values.insert(
            key,
            match given {
                Given::Truth(truth) => Value::Truth(truth),
                Given::Number(value) if formula.sort(key) == Sort::Real || value.is_integer() => {
                    Value::Exact(value)
                }
                Given::Surd(terms) => {
                    require(
                        formula.is_variable(key) && formula.sort(key) == Sort::Real,
                        "only a real variable can be a sum of roots",
                    )?;
                    let surd = Surd::of_terms(&terms).ok_or("a sum of roots is too large")?;
                    let value = Value::Within(surd.enclosure());
                    surds.insert(key, surd);
                    value
                }
                Given::Number(_) => return Err("an integer's value is not whole"),
            },
        );
    }
    for [variable, value] in witness.definitions {
        let variable = terms
            .get(variable)
            .filter(|&term| formula.is_variable(term))
            .ok_or("only variables have definitions")?;
        definitions.insert(variable, term(formula, terms, value, formula.sort(variable) == Sort::Bool)?);
    }
    for Root { sides: [a, b], variable, range: [lo, hi] } in witness.roots {
        let [a, b, variable] = [a, b, variable].map(|number| term(formula, terms, number, false));
        let (sides, variable) = ([a?, b?], variable?);
        let is_free = formula.is_variable(variable) && !definitions.contains_key(&variable);
        require(is_free && formula.sort(variable) == Sort::Real, "a root's variable is not free and real")?;
        require(lo.is_finite() && hi.is_finite() && lo <= hi, "a range is empty, unbounded or NaN")?;
        let is_new = values.insert(variable, Value::Within(Interval::closed(lo, hi))).is_none();
        require(is_new, "a root's variable has two values")?;
        pivots.push(Pivot { sides, variable });
    }
    Ok(Assignment { values, definitions: definitions.into(), total: true, pivots, surds })
}
