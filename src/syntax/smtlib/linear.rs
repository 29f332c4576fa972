//! `+`, `-`, `*` and `/`, whose results stay open as sums.

use indexmap::IndexMap;

use super::operand::Operand;
use crate::formula::{Formula, Function, Linear, Term};
use crate::numbers::Number;
use crate::syntax::limit::{Budget, Excess};

type Computed = Result<Linear, Excess>;

/// The first operand, plus `sign` times each other one.
pub fn sum(formula: &Formula, budget: &mut Budget, sign: &Number, operands: &mut [Operand]) -> Computed {
    let mut total = operands[0].take_linear(formula);
    for operand in &mut operands[1..] {
        budget.add(&mut total, sign, operand.take_linear(formula))?;
    }
    Ok(total)
}

/// Gathers the constant factors into one weight, and equal factors into powers.
pub fn product(formula: &mut Formula, budget: &mut Budget, operands: &mut [Operand]) -> Computed {
    let (mut weight, mut factors) = (Number::ONE, Vec::new());
    for operand in operands {
        let factor = operand.take_linear(formula);
        match &factor.summands[..] {
            [] => weight = budget.product(&weight, &factor.constant)?,
            [(inner, term)] if factor.constant.is_zero() => {
                weight = budget.product(&weight, inner)?;
                factors.push(Linear::from(*term));
            }
            _ => factors.push(factor),
        }
    }
    if factors.len() > 1 {
        let mut counts = IndexMap::<Term, usize>::new();
        factors.drain(..).for_each(|factor| *counts.entry(formula.sum(factor)).or_default() += 1);
        // Only variables are sorted. The number of any other term can depend on what a solver has added to
        // the formula, and the checker must arrive at the same order without that.
        counts
            .sort_by_key(|&term, _| (!formula.is_variable(term), formula.is_variable(term).then_some(term)));
        let mut total = None;
        for (term, count) in counts {
            let exponent = u32::try_from(count).map_err(|_| Excess::Expansion)?;
            let power = formula.apply(Function::Power(exponent), term);
            total = Some(total.map_or(power, |total| formula.multiply(total, power)));
        }
        factors.extend(total.map(Linear::from));
    }
    budget.scaled(factors.pop().unwrap_or(Number::ONE.into()), &weight)
}

pub fn quotient(formula: &mut Formula, budget: &mut Budget, operands: &mut [Operand]) -> Computed {
    let mut result = operands[0].take_linear(formula);
    for operand in &mut operands[1..] {
        let divisor = operand.term(formula);
        result = match formula.as_constant(divisor).and_then(|value| Number::ONE.checked_div(value)) {
            Some(factor) => budget.scaled(result, &factor)?,
            None => {
                let dividend = formula.sum(result);
                formula.divide(dividend, divisor).into()
            }
        };
    }
    Ok(result)
}
