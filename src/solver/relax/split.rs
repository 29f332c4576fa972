//! Chooses the split that promises to remove most of what the lines lose.

use super::cuts::{Cut, FEW_AXES};
use super::outline::{Dependence, Outline};
use super::pass::Pass;
use crate::formula::Function;
use crate::solver::literal::Var;
use crate::solver::program::{Op, Step};

/// A variable, and where to cut its range.
#[derive(Clone, Copy, Debug)]
pub struct Split {
    pub var: Var,
    pub point: f64,
}

/// After a pass with shared lines whose first lane held the goal.
pub fn choose(pass: &mut Pass, outline: &Outline, cuts: &[Cut]) -> Option<Split> {
    let loss = |y: Var| {
        (
            y,
            pass.coefficient(y, 0).abs()
                * outline.gap(y)
                * if outline.links[y.index()]
                    .operand
                    .is_some_and(|x| outline.dependence[x.index()] < Dependence::Nonlinear)
                {
                    crate::solver::knob("F1", 1.0)
                } else {
                    1.0
                },
        )
    };
    let losses: Vec<(Var, f64)> =
        pass.loose_operators(outline).map(loss).filter(|&(_, loss)| loss > 0.0).collect();
    if outline.axes.len() <= FEW_AXES {
        return widest_direction(pass, &losses, outline, cuts);
    }
    split_operand(losses.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))?.0, outline)
}

/// After a tuned pass. A line that touches the graph where the bound is reached loses nothing.
pub fn costliest_operator(pass: &Pass, lane: usize, outline: &Outline) -> Option<Split> {
    let wanted = |y: Var, x: Var, margin: f64| {
        let range = outline.bounds.range(x);
        pass.wanted.row(y.index())[lane]
            .max(range.lo + margin * range.width())
            .min(range.hi - margin * range.width())
    };
    let loss = |y: Var| {
        let (factor, gap) = (pass.coefficient(y, lane), outline.gap(y));
        match (outline.program.op(y), &outline.fans[y.index()]) {
            (_, Some(fans)) if fans.is_kink => {
                let range =
                    outline.bounds.range(outline.links[y.index()].operand.expect("fans have an operand"));
                let height = if crate::solver::knob("KH", 1.0) > 0.0 {
                    -range.lo * range.hi / range.width()
                } else {
                    gap
                };
                factor.abs() * height * if factor > 0.0 { 1.0 } else { crate::solver::knob("KL", 0.1) }
            }
            (&Op::Apply(function, x), Some(_)) => {
                let point = wanted(y, x, 0.0);
                let line = pass.slopes.row(y.index())[lane] * point + pass.values.row(y.index())[lane];
                let bent = outline.shadow_of[y.index()].map_or(0.0, |_| pass.bends.loss(y, lane));
                (factor * (line - function.with(|rules| rules.value(point))) + bent)
                    * if outline.dependence[x.index()] == Dependence::Nonlinear {
                        1.0
                    } else {
                        crate::solver::knob("FL", 1.0)
                    }
                    + crate::solver::knob("SG", 0.01) * factor.abs() * gap
            }
            _ => factor.abs() * gap,
        }
    };
    let (y, _) = pass
        .loose_operators(outline)
        .map(|y| (y, loss(y)))
        .filter(|&(_, loss)| loss > 0.0)
        .max_by(|a, b| a.1.total_cmp(&b.1))?;
    match (outline.program.op(y), &outline.fans[y.index()]) {
        (&Op::Apply(_, x), Some(fans)) if !fans.is_kink => {
            Some(Split { var: x, point: wanted(y, x, crate::solver::knob("SM", 0.5)) })
        }
        _ => split_operand(y, outline),
    }
}

fn split_operand(y: Var, outline: &Outline) -> Option<Split> {
    let halve = |var: Var| Split { var, point: outline.bounds.range(var).centre() };
    let width = |var: Var| outline.bounds.range(var).width() / outline.bounds.range(var).magnitude();
    match *outline.program.op(y) {
        Op::Apply(Function::Relu | Function::Abs, var) | Op::Max([_, _, var]) => {
            Some(Split { var, point: 0.0 })
        }
        Op::Apply(_, x) => Some(halve(x)),
        Op::Product([a, b]) => Some(halve(if width(a) >= width(b) { a } else { b })),
        _ => None,
    }
}

/// Shares each operator's loss among the directions along which its operands vary: the axes, and
/// the constrained linear terms. A network that depends on `x - y` is then split along that.
fn widest_direction(
    pass: &mut Pass,
    losses: &[(Var, f64)],
    outline: &Outline,
    cuts: &[Cut],
) -> Option<Split> {
    let count = outline.axes.len();
    let radius =
        |var: Var| if outline.bounds.is_tame(var) { 0.5 * outline.bounds.range(var).width() } else { 0.0 };
    let slanted = crate::solver::knob("SL", 1.0) > 0.0;
    let mut slants: Vec<(Var, Vec<f64>)> = Vec::new();
    for cut in cuts {
        let var = cut.source.var();
        if slanted
            && outline.dependence[var.index()] < Dependence::Nonlinear
            && slants.iter().all(|slant| slant.0 != var)
        {
            slants.push((
                var,
                cut.slopes.iter().zip(&outline.axes).map(|(slope, &axis)| slope * radius(axis)).collect(),
            ));
        }
    }
    spread_axes(pass, outline, radius);
    let pw = crate::solver::knob("PW", 2.0) as i32;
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
            let total: f64 = parts.iter().sum();
            if total > 0.0 {
                scores
                    .iter_mut()
                    .zip(&parts)
                    .for_each(|(score, part)| *score += loss * (part / total).powi(pw));
            }
        }
    }
    let gw = crate::solver::knob("GW", 0.0);
    if gw > 0.0 {
        let total: f64 = scores.iter().sum();
        let g: Vec<f64> = outline.axes.iter().map(|&a| pass.coefficient(a, 0).abs() * radius(a)).collect();
        let gs: f64 = g.iter().sum::<f64>() + 1e-100;
        scores.iter_mut().zip(g).for_each(|(s, g)| *s += gw * total * g / gs);
    } // DEBUG
    let directions = outline.axes.iter().copied().chain(slants.iter().map(|slant| slant.0));
    let (var, score) =
        directions.zip(scores).filter(|&(_, score)| score > 0.0).max_by(|a, b| a.1.total_cmp(&b.1))?;
    // A split at a kink removes all of its loss, and halving a direction only a part of its score.
    let kinks = losses.iter().filter(|(y, _)| {
        matches!(outline.program.op(*y), Op::Apply(Function::Relu | Function::Abs, _) | Op::Max(_))
    });
    let kinks = kinks.filter(|(y, _)| pass.coefficient(*y, 0) > 0.0 || crate::solver::knob("KN", 0.0) > 0.0);
    match kinks.max_by(|a, b| a.1.total_cmp(&b.1)) {
        Some(&(y, loss)) if loss * crate::solver::knob("KK", 0.0) > score => split_operand(y, outline),
        _ => Some(Split { var, point: outline.bounds.range(var).centre() }),
    }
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
                for (x, slope) in mean.into_iter().chain(link.second) {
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
