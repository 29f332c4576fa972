//! Chooses the split that promises to remove most of what the lines lose.

use super::cuts::Cut;
use super::outline::{Dependence, FEW_AXES, Outline, kink};
use super::pass::Pass;
use crate::proof::literal::Var;
use crate::solver::program::{Op, Step};

/// A variable, and where to cut its range.
#[derive(Clone, Copy, Debug)]
pub struct Split {
    pub var: Var,
    pub point: f64,
}

/// Operators, and what the lines of each one lose.
type Losses = [(Var, f64)];

fn costliest(losses: impl Iterator<Item = (Var, f64)>) -> Option<(Var, f64)> {
    losses.filter(|&(_, loss)| loss > 0.0).max_by(|a, b| a.1.total_cmp(&b.1))
}

/// The pass had shared lines, and the goal in its first lane.
pub fn after_plain_pass(pass: &mut Pass, outline: &Outline, cuts: &[Cut]) -> Option<Split> {
    let loss = |y: Var| (y, pass.coefficient(y, 0).abs() * outline.gap(y));
    let losses: Vec<(Var, f64)> = pass.loose_operators(outline).map(loss).collect();
    if outline.axes.len() > FEW_AXES {
        return split_operand(costliest(losses.into_iter())?.0, outline);
    }
    let (var, score) = costliest_direction(pass, &losses, outline, cuts)?;
    // Halving a direction removes only part of its score, but a split at a kink removes the chord.
    let is_chord =
        |(y, _): &(Var, f64)| kink(outline.program.op(*y)).is_some() && pass.coefficient(*y, 0) > 0.0;
    match costliest(losses.into_iter().filter(is_chord)) {
        Some((y, loss)) if loss > 2.0 * score => split_operand(y, outline),
        _ => Some(Split { var, point: outline.bounds.range(var).centre() }),
    }
}

/// A tuned line that touches the graph where the bound is reached loses next to nothing.
pub fn after_tuning(pass: &Pass, lane: usize, outline: &Outline) -> Option<Split> {
    let loss = |y: Var| {
        let (factor, op) = (pass.coefficient(y, lane), outline.program.op(y));
        match (kink(op).map(|x| outline.bounds.range(x)), op, &outline.fans[y.index()]) {
            (Some(x), ..) => -x.lo * x.hi / x.width() * if factor > 0.0 { factor } else { -0.1 * factor },
            (_, &Op::Apply(function, x), Some(_)) => {
                let [wanted, slope, offset] =
                    [&pass.wanted, &pass.slopes, &pass.values].map(|table| table.row(y.index())[lane]);
                let point = wanted.max(outline.bounds.range(x).lo).min(outline.bounds.range(x).hi);
                let excess = slope * point + offset - function.with(|rules| rules.value(point));
                let bent = outline.shadow_of[y.index()].map_or(0.0, |_| pass.bends.loss(y, lane));
                factor * excess + bent + 0.01 * factor.abs() * outline.gap(y)
            }
            _ => factor.abs() * outline.gap(y),
        }
    };
    split_operand(costliest(pass.loose_operators(outline).map(|y| (y, loss(y))))?.0, outline)
}

fn split_operand(y: Var, outline: &Outline) -> Option<Split> {
    let halve = |var: Var| Split { var, point: outline.bounds.range(var).centre() };
    let width = |var: Var| outline.bounds.range(var).width() / outline.bounds.range(var).magnitude();
    match *outline.program.op(y) {
        ref op if let Some(var) = kink(op) => Some(Split { var, point: 0.0 }),
        Op::Apply(_, x) => Some(halve(x)),
        Op::Product([a, b]) => Some(halve(if width(a) >= width(b) { a } else { b })),
        _ => None,
    }
}

/// Shares each operator's loss among the directions along which its operands vary: the axes, and
/// the constrained linear terms. A network that depends on `x - y` is then split along that.
fn costliest_direction(
    pass: &mut Pass,
    losses: &Losses,
    outline: &Outline,
    cuts: &[Cut],
) -> Option<(Var, f64)> {
    let count = outline.axes.len();
    let radius =
        |var: Var| if outline.bounds.is_tame(var) { 0.5 * outline.bounds.range(var).width() } else { 0.0 };
    let mut slants: Vec<(Var, Vec<f64>)> = Vec::new();
    for cut in cuts {
        let var = cut.source.var();
        if outline.dependence[var.index()] < Dependence::Nonlinear
            && slants.iter().all(|slant| slant.0 != var)
        {
            let slopes = cut.slopes.iter().zip(&outline.axes).map(|(slope, &axis)| slope * radius(axis));
            slants.push((var, slopes.collect()));
        }
    }
    spread_axes(pass, outline, radius);
    let mut scores = vec![0.0; count + slants.len()];
    let (mut parts, mut rest) = (scores.clone(), vec![0.0; count]);
    for &(y, loss) in losses {
        let link = &outline.links[y.index()];
        let factor = link.second.filter(|_| matches!(outline.program.op(y), Op::Product(_))).map(|(x, _)| x);
        for x in link.operand.into_iter().chain(factor) {
            rest.copy_from_slice(&pass.values.row(x.index())[..count]);
            for (part, (var, slant)) in parts[count..].iter_mut().zip(&slants) {
                *part = take_multiple(&mut rest, slant, radius(*var)) * radius(*var);
            }
            parts.iter_mut().zip(&rest).for_each(|(part, rest)| *part = rest.abs());
            let total = parts.iter().sum::<f64>() + f64::MIN_POSITIVE;
            for (score, part) in scores.iter_mut().zip(&parts) {
                *score += loss * (part / total).powi(2);
            }
        }
    }
    costliest(outline.axes.iter().copied().chain(slants.iter().map(|slant| slant.0)).zip(scores))
}

/// Subtracts the multiple of `slant` that leaves the least variation, at `price` for each unit.
fn take_multiple(rest: &mut [f64], slant: &[f64], price: f64) -> f64 {
    let cost = |by: f64| {
        by.abs() * price + rest.iter().zip(slant).map(|(rest, slant)| (rest - by * slant).abs()).sum::<f64>()
    };
    let cancelling =
        rest.iter().zip(slant).filter(|(_, slant)| **slant != 0.0).map(|(rest, slant)| rest / slant);
    let best =
        [0.0].into_iter().chain(cancelling).map(|by| (cost(by), by)).min_by(|a, b| a.0.total_cmp(&b.0));
    let by = best.map_or(0.0, |(_, by)| by);
    rest.iter_mut().zip(slant).for_each(|(rest, slant)| *rest -= by * slant);
    by.abs()
}

/// Fills lane `i` of the pass's values with how far each variable moves along axis `i`.
fn spread_axes(pass: &mut Pass, outline: &Outline, radius: impl Fn(Var) -> f64) {
    pass.values.reshape(outline.program.size(), outline.axes.len().max(1));
    pass.leaves.iter().for_each(|leaf| pass.values.row_mut(leaf.index()).fill(0.0));
    for (lane, &axis) in outline.axes.iter().enumerate() {
        pass.values.row_mut(axis.index())[lane] = radius(axis);
    }
    let (mut weights, mut outputs) = (Vec::new(), Vec::new());
    for position in (0..pass.visited.len()).rev() {
        let index = pass.visited[position] as usize;
        let step = &outline.program.steps[index];
        step.outputs().iter().for_each(|y| pass.values.row_mut(y.index()).fill(0.0));
        match (step, &outline.matrices[index]) {
            (Step::Single(y), _) => {
                let link = &outline.links[y.index()];
                let mean = link.operand.map(|x| (x, link.above.slope.midpoint(link.below.slope)));
                for (x, slope) in
                    mean.into_iter().chain(link.second.map(|(x, [above, below])| (x, above.midpoint(below))))
                {
                    pass.values.add_multiple(x.index(), slope, y.index());
                }
            }
            (_, Some(matrix)) if matrix.is_open => {
                weights.clear();
                outputs.clear();
                for (&y, row) in step.outputs().iter().zip(&matrix.weights).filter(|(y, _)| pass.is_live(**y))
                {
                    weights.push(&row[..]);
                    outputs.push(y);
                }
                pass.multiplier.apply(&weights, &matrix.operands, &outputs, &mut pass.values);
            }
            _ => {}
        }
    }
}
