//! What one operator allows on a box.

use super::bounds::Bounds;
use super::variables::{Row, Variables};
use super::{Checked, require};
use crate::numbers::{Interval, Number};
use crate::proof::Operator;
use crate::proof::literal::{Literal, Side, Var};

/// Longer rows are summed in round-to-nearest, with an error bound.
pub const SHORT: usize = 16;

/// Encloses a variable, given its operands' ranges.
pub fn image(variables: &Variables, bounds: &Bounds, y: Var) -> Interval {
    let of = |x: Var| bounds.range(x);
    match *variables.operator(y) {
        _ if let Some((row, radius)) = variables.row_on(y, of) => interval_sum(row, of).widened(radius),
        Operator::Apply(function, x) => function.enclose(of(x)),
        Operator::Flow(_, ref operands) => variables.flow(y).enclose(operands.iter().copied().map(of)),
        Operator::Product([a, b]) => of(a) * of(b),
        Operator::Max([a, b, _]) => of(a).max(of(b)),
        Operator::Ite([guard, a, _]) if bounds.holds(guard.is_true()) => of(a),
        Operator::Ite([guard, _, b]) if bounds.holds(!guard.is_true()) => of(b),
        Operator::Ite([_, a, b]) => of(a).hull(of(b)),
        _ => Interval::ENTIRE,
    }
}

/// Asserts the literal if the operator that defines `y` cannot hold without it.
pub fn narrow(variables: &Variables, bounds: &mut Bounds, y: Var, literal: Literal) -> Checked {
    bounds.open();
    bounds.assert(!literal);
    let follows = bounds.is_refuted() || is_broken(variables, bounds, y);
    bounds.close()?;
    require(follows, "the bound does not follow from the operator")?;
    bounds.assert(literal);
    Ok(())
}

/// Whether no point of the box satisfies the operator that defines `y`.
fn is_broken(variables: &Variables, bounds: &Bounds, y: Var) -> bool {
    let of = |x: Var| bounds.range(x);
    let misses = |range: Interval| range.intersect(of(y)).is_empty();
    let (is_true, is_false) = (|x: Var| bounds.holds(x.is_true()), |x: Var| bounds.holds(!x.is_true()));
    match *variables.operator(y) {
        _ if let Some((row, radius)) = variables.row_on(y, of) => {
            let Some(error) = Number::from_f64(radius) else { return false };
            let exceeds = |sign: Number| {
                let summands = row.summands().chain([(y, Number::MINUS_ONE)]).map(|(x, w)| (x, &w * &sign));
                is_positive(bounds, summands, &(&row.constant * &sign) - &error, true)
            };
            misses(
                row.rounded
                    .as_ref()
                    .filter(|_| row.operands.len() > SHORT)
                    .map_or_else(|| interval_sum(row, of), |long| long.sum(of).0)
                    .widened(radius),
            ) || exceeds(Number::ONE)
                || exceeds(Number::MINUS_ONE)
        }
        Operator::Apply(function, x) if function.is_defined_on(of(x)) => {
            function.with(|rules| misses(rules.image(of(x))) || rules.preimage(of(y), of(x)).is_empty())
        }
        Operator::Flow(..) => misses(image(variables, bounds, y)),
        Operator::Product([a, b]) => {
            let lacks = |x: Var, factor: Var| of(y).cofactor(of(factor), of(x)).is_empty();
            misses(of(a) * of(b)) || lacks(a, b) || lacks(b, a)
        }
        Operator::Max([a, b, excess]) => {
            let loses = |x: Var, other: Var, lead: Interval| {
                lead.hi <= 0.0 || misses(of(x).intersect(of(other).and_above()))
            };
            loses(a, b, of(excess)) && loses(b, a, -of(excess)) && misses(of(a).intersect(of(b)))
        }
        Operator::Ite([guard, a, b]) => {
            (is_false(guard) || misses(of(a))) && (is_true(guard) || misses(of(b)))
        }
        Operator::Atom { var, ref limit, strict } => {
            (is_true(y) && is_positive(bounds, [(var, Number::ONE)], -limit, !strict))
                || (is_false(y) && is_positive(bounds, [(var, Number::MINUS_ONE)], limit.clone(), strict))
        }
        Operator::All(ref sides) => {
            let holds = |side: Side| bounds.holds(side.boolean());
            (is_true(y) && sides.iter().any(|&side| holds(!side)))
                || (is_false(y) && sides.iter().all(|&side| holds(side)))
        }
        _ => false,
    }
}

/// Whether the sum is positive on the whole box, or if not `strictly`, at least zero. This is exact.
fn is_positive(
    bounds: &Bounds,
    summands: impl IntoIterator<Item = (Var, Number)>,
    mut least: Number,
    mut strictly: bool,
) -> bool {
    for (x, weight) in summands.into_iter().filter(|(_, weight)| !weight.is_zero()) {
        let range = if weight.is_negative() { -bounds.range(x) } else { bounds.range(x) };
        let Some(end) = Number::from_f64(range.lo) else { return false };
        least = &least + &(&weight.abs() * &end);
        strictly &= !range.lo_open;
    }
    least > Number::ZERO || (least.is_zero() && !strictly)
}

fn interval_sum(row: &Row, range: impl Fn(Var) -> Interval) -> Interval {
    row.summands().fold(row.constant.enclosure(), |sum, (x, weight)| sum + weight.enclosure() * range(x))
}
