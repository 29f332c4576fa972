//! The cut that a norm ball gives for one objective.
//!
//! The ball is an upper bound on a row of squares or absolute values with positive weights. Each of
//! those lies above its tangents: |t| >= σt for any |σ| <= 1, and t² >= σt - σ²/4 for any σ. The
//! checker picks the tangents by itself, since they follow from the objective and the multiplier.

use super::LinearBound;
use crate::check::bounds::Bounds;
use crate::check::variables::Variables;
use crate::check::{Checked, require};
use crate::formula::Function;
use crate::numbers::{Interval, round};
use crate::proof::Operator;
use crate::proof::literal::Var;

/// A linear bound that is at least zero at every solution, and whose multiple cancels as much of `objective` as it can.
pub fn cut(
    variables: &Variables,
    bounds: &Bounds,
    sum: Var,
    multiplier: f64,
    objective: &LinearBound,
) -> Checked<LinearBound> {
    let rounded = |var: Var| variables.row(var).and_then(|row| row.rounded.as_ref());
    let row = rounded(sum).ok_or("a ball is no row")?;
    let limit = bounds.limit(sum.upper());
    let (mut terms, mut offset, mut size) =
        (Vec::new(), limit - row.constant.lo, limit.abs() + row.constant.magnitude());
    for (&summand, &weight) in row.operands.iter().zip(row.weights.iter()) {
        let &Operator::Apply(function @ (Function::Abs | Function::Power(2)), deviation) =
            variables.operator(summand)
        else {
            return Err("a summand of a ball is neither a square nor an absolute value");
        };
        let (x, scale, shift) = match rounded(deviation) {
            Some(line) if line.operands.len() == 1 => (line.operands[0], line.weights[0], line.constant),
            _ => (deviation, 1.0, Interval::ZERO),
        };
        let is_moderate =
            [weight, scale.abs(), 1.0 + shift.magnitude()].iter().all(|size| (1e-31..1e31).contains(size));
        require(is_moderate, "a weight of a ball is not positive, or is extreme")?;
        let (deviations, reach) =
            (bounds.range(x).scaled(scale) + shift, scale.abs() * bounds.magnitude(x)? + shift.magnitude());
        let (least, most) = match function {
            Function::Abs => {
                (if deviations.lo > 0.0 { 1.0 } else { -1.0 }, if deviations.hi < 0.0 { -1.0 } else { 1.0 })
            }
            _ => (2.0 * deviations.lo, 2.0 * deviations.hi),
        };
        let own = objective
            .terms
            .binary_search_by(|(other, _)| x.cmp(other))
            .map_or(0.0, |index| objective.terms[index].1);
        let slope = (own / (multiplier * weight * scale)).max(least).min(most);
        let drop = if function == Function::Abs { 0.0 } else { 0.25 * slope * slope };
        terms.push((x, -weight * slope * scale));
        offset += weight * (drop - slope * if slope > 0.0 { shift.lo } else { shift.hi });
        // A product that underflows loses less than this adds, since its factors are moderate.
        size += weight * (drop + slope.abs() * reach) + round::UNDERFLOW;
    }
    // Each summand is made by at most six roundings, two of them in its weight and its scale.
    Ok(LinearBound { roundings: terms.len() + 8, terms, offset, size })
}
