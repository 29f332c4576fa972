//! States a witness in the terms of a certificate.

use crate::formula::{Assignment, Formula, Node, Term, TermMap, Value};
use crate::proof::{Built, Given, Names, Root, TermNumber, Witness};

/// Leaves the terms that take the first numbers in `named`. Gives `None` if the witness rests on a
/// term that the format cannot state.
pub fn describe(
    formula: &Formula,
    names: &Names,
    point: &Assignment,
    named: &mut Vec<Term>,
) -> Option<Witness> {
    let mut definitions: Vec<(Term, Term)> =
        point.definitions.iter().map(|(&x, &term)| (x, term)).filter(|&(x, _)| names.contains(x)).collect();
    definitions.sort_unstable();
    let sides = point.pivots.iter().flat_map(|pivot| pivot.sides);
    let wanted: Vec<Term> = definitions.iter().map(|&(_, term)| term).chain(sides).collect();
    let operands = |term: Term| if names.contains(term) { &[] } else { formula.node(term).operands() };
    let below = Formula::postorder(&wanted, operands);
    let mentioned = below.iter().chain(point.values.keys()).chain(definitions.iter().map(|(x, _)| x));
    named.extend(mentioned.filter(|&&term| names.contains(term)));
    named.sort_unstable();
    named.dedup();
    let mut numbers: TermMap<TermNumber> = named.iter().copied().zip(0..).collect();
    let mut witness = Witness::default();
    for term in below {
        let number = |operand: &Term| numbers[operand];
        witness.terms.push(match formula.node(term) {
            _ if numbers.contains_key(&term) => continue,
            Node::Variable(_) => Built::Variable(formula.sort(term)),
            Node::Constant(value) => Built::Sum(Vec::new(), value.clone()),
            Node::Sum(sum) => Built::Sum(
                sum.summands().map(|(weight, x)| (weight, number(&x))).collect(),
                sum.constant.clone(),
            ),
            Node::Not(operand) => Built::Not(number(operand)),
            Node::Or(parts) => Built::Or(parts.iter().map(number).collect()),
            Node::Ite(triple) => Built::Ite(triple.each_ref().map(number)),
            _ => return None,
        });
        numbers.insert(term, numbers.len() as TermNumber);
    }
    witness.definitions = definitions.iter().map(|(x, term)| [numbers[x], numbers[term]]).collect();
    for (term, value) in &point.values {
        match (numbers.get(term), value) {
            (Some(&number), Value::Truth(truth)) => witness.values.push((number, Given::Truth(*truth))),
            (Some(&number), Value::Exact(value)) => {
                witness.values.push((number, Given::Number(value.clone())))
            }
            (Some(&number), _) if let Some(surd) = point.surd(*term) => {
                let terms = surd.terms().map(|(radicand, weight)| (radicand, weight.clone()));
                witness.values.push((number, Given::Surd(terms.collect())))
            }
            _ => {}
        }
    }
    witness.values.sort_unstable_by_key(|&(number, _)| number);
    for pivot in &point.pivots {
        let (range, variable) = (point.values[&pivot.variable].enclosure(), *numbers.get(&pivot.variable)?);
        witness.roots.push(Root {
            sides: pivot.sides.map(|side| numbers[&side]),
            variable,
            range: [range.lo, range.hi],
        });
    }
    Some(witness)
}
