//! Chooses the split that promises to remove most of what the lines lose. An operator's loss is the gap
//! between its lines times its coefficient in the goal, much as in BaBSR (Bunel et al., 2020).

use super::backward::BackwardPass;
use super::cuts::Cut;
use super::relaxed::{Dependence, Relaxed};
use crate::proof::literal::Var;
use crate::solver::program::Op;
use crate::solver::tunables;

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

/// After a pass that used the shared lines, with the goal in its first lane.
pub fn after_plain_pass(pass: &mut BackwardPass, relaxed: &Relaxed, cuts: &[Cut]) -> Option<Split> {
    let loss = |y: Var| (y, pass.coefficient(y, 0).abs() * relaxed.gap(y));
    let losses: Vec<(Var, f64)> = pass.loose_operators(relaxed).map(loss).collect();
    if !relaxed.splits_inputs {
        return operand_or_input(pass, 0, &losses, relaxed);
    }
    let (var, score) = costliest_direction(pass, &losses, relaxed, cuts)?;
    // A ReLU with a positive coefficient is bounded by its chord, and a split at the kink removes that
    // loss whole.
    let is_chord = |(y, _): &(Var, f64)| relaxed.kink(*y).is_some() && pass.coefficient(*y, 0) > 0.0;
    match costliest(losses.into_iter().filter(is_chord)) {
        Some((y, loss)) if loss > tunables::KINK_HANDICAP * score => split_operand(y, relaxed),
        _ => Some(Split { var, point: relaxed.bounds.range(var).centre() }),
    }
}

/// After tuning, a line's loss is measured where the bound is reached. A tangent there loses next to
/// nothing, so a hundredth of the gap breaks ties. Also gives the largest loss.
pub fn after_tuning(pass: &BackwardPass, lane: usize, relaxed: &Relaxed) -> (Option<Split>, f64) {
    let loss = |y: Var| {
        let (factor, op) = (pass.coefficient(y, lane), relaxed.program.op(y));
        match (
            relaxed.kink(y).map(|x| relaxed.bounds.range(x)),
            relaxed.argument(y),
            &relaxed.tunable[y.index()],
        ) {
            (Some(x), ..) => {
                let (gap, weight) =
                    (-x.lo * x.hi / x.width(), factor.max(-tunables::LOSS_BELOW_KINK * factor));
                (1.0 - pass.v_bounds.share(y, lane)) * gap * weight + pass.v_bounds.loss(y, lane)
            }
            (_, Some(x), Some(_)) => {
                let [alpha, slope, offset] =
                    [&pass.alpha, &pass.slopes, &pass.values].map(|table| table.row(y.index())[lane]);
                let point = alpha.max(relaxed.bounds.range(x).lo).min(relaxed.bounds.range(x).hi);
                let value = relaxed.composites.value(y, point).unwrap_or_else(|| match op {
                    Op::Apply(function, _) => function.with(|rules| rules.value(point)),
                    _ => unreachable!("only these two have an argument"),
                });
                let excess = slope * point + offset - value;
                factor * excess + pass.v_bounds.loss(y, lane) + 0.01 * factor.abs() * relaxed.gap(y)
            }
            _ => factor.abs() * relaxed.gap(y),
        }
    };
    let losses: Vec<(Var, f64)> = pass.loose_operators(relaxed).map(|y| (y, loss(y))).collect();
    (operand_or_input(pass, lane, &losses, relaxed), losses.iter().fold(0.0, |most, own| own.1.max(most)))
}

/// Lets the operator that loses most compete with the input that moves the objective most. An input
/// with the share `p` of that movement is credited with `p²` of all losses, as in `costliest_direction`.
fn operand_or_input(pass: &BackwardPass, lane: usize, losses: &Losses, relaxed: &Relaxed) -> Option<Split> {
    let (y, loss) = costliest(losses.iter().copied())?;
    let bounded = relaxed.inputs.iter().copied().filter(|&input| relaxed.bounds.is_bounded(input));
    let smears = bounded
        .map(|input| (input, pass.coefficient(input, lane).abs() * relaxed.bounds.range(input).width()));
    let all_smears: f64 = smears.clone().map(|(_, smear)| smear).sum();
    let all_losses: f64 = losses.iter().map(|&(_, loss)| loss).sum();
    match costliest(smears) {
        Some((var, smear)) if (smear / all_smears).powi(2) * all_losses > loss => {
            Some(Split { var, point: relaxed.bounds.range(var).centre() })
        }
        _ => split_operand(y, relaxed),
    }
}

fn split_operand(y: Var, relaxed: &Relaxed) -> Option<Split> {
    let halve = |var: Var| Split { var, point: relaxed.bounds.range(var).centre() };
    let width = |var: Var| relaxed.bounds.range(var).width() / relaxed.bounds.range(var).magnitude();
    match *relaxed.program.op(y) {
        _ if let Some(var) = relaxed.kink(y) => Some(Split { var, point: 0.0 }),
        _ if let Some(x) = relaxed.argument(y) => Some(halve(x)),
        Op::Row(ref row) if relaxed.bent_difference(y).is_some() => row
            .operands
            .iter()
            .filter(|&&copy| relaxed.is_loose(copy))
            .find_map(|&copy| split_operand(copy, relaxed)),
        Op::Product([a, b]) => Some(halve(if width(a) >= width(b) { a } else { b })),
        _ => None,
    }
}

/// Shares each operator's loss among the directions along which its operands vary, and gives the
/// direction with the most. A direction with the share `p` of an operand's width gets `p²` of the loss,
/// since halving it helps only where it dominates. Besides the inputs, each constrained linear term is a
/// direction, so a network that depends on `x - y` is split along that diagonal.
fn costliest_direction(
    pass: &mut BackwardPass,
    losses: &Losses,
    relaxed: &Relaxed,
    cuts: &[Cut],
) -> Option<(Var, f64)> {
    let count = relaxed.directions.len();
    let radius =
        |var: Var| if relaxed.bounds.is_bounded(var) { 0.5 * relaxed.bounds.range(var).width() } else { 0.0 };
    let mut diagonals: Vec<(Var, Vec<f64>)> = Vec::new();
    for cut in cuts {
        let var = cut.source.var();
        if relaxed.dependence[var.index()] < Dependence::Nonlinear
            && diagonals.iter().all(|diagonal| diagonal.0 != var)
        {
            let slopes =
                relaxed.directions.iter().map(|&index| cut.slopes[index] * radius(relaxed.inputs[index]));
            diagonals.push((var, slopes.collect()));
        }
    }
    spread_inputs(pass, relaxed, radius);
    let mut scores = vec![0.0; count + diagonals.len()];
    let (mut parts, mut rest) = (scores.clone(), vec![0.0; count]);
    for &(y, loss) in losses {
        let linear = &relaxed.lines[y.index()];
        let factor =
            linear.second.filter(|_| matches!(relaxed.program.op(y), Op::Product(_))).map(|(x, _)| x);
        for x in relaxed.bent_difference(y).or(linear.operand).into_iter().chain(factor) {
            rest.copy_from_slice(&pass.values.row(x.index())[..count]);
            for (part, (var, diagonal)) in parts[count..].iter_mut().zip(&diagonals) {
                *part = take_multiple(&mut rest, diagonal, radius(*var)) * radius(*var);
            }
            parts.iter_mut().zip(&rest).for_each(|(part, rest)| *part = rest.abs());
            let total = parts.iter().sum::<f64>() + f64::MIN_POSITIVE;
            for (score, part) in scores.iter_mut().zip(&parts) {
                *score += loss * (part / total).powi(2);
            }
        }
    }
    costliest(relaxed.direction_vars().chain(diagonals.iter().map(|diagonal| diagonal.0)).zip(scores))
}

/// Subtracts the multiple of `diagonal` from `rest` that leaves the least L1 norm, where each unit of
/// that multiple costs `price`. Gives the size of the multiple.
fn take_multiple(rest: &mut [f64], diagonal: &[f64], price: f64) -> f64 {
    let cost = |by: f64| {
        by.abs() * price
            + rest.iter().zip(diagonal).map(|(rest, diagonal)| (rest - by * diagonal).abs()).sum::<f64>()
    };
    let cancelling = rest
        .iter()
        .zip(diagonal)
        .filter(|(_, diagonal)| **diagonal != 0.0)
        .map(|(rest, diagonal)| rest / diagonal);
    let best =
        [0.0].into_iter().chain(cancelling).map(|by| (cost(by), by)).min_by(|a, b| a.0.total_cmp(&b.0));
    let by = best.map_or(0.0, |(_, by)| by);
    rest.iter_mut().zip(diagonal).for_each(|(rest, diagonal)| *rest -= by * diagonal);
    by.abs()
}

/// A forward pass through the mean slopes. Lane `i` of the values then says how far each variable moves
/// along direction `i`.
fn spread_inputs(pass: &mut BackwardPass, relaxed: &Relaxed, radius: impl Fn(Var) -> f64) {
    pass.values.reshape(relaxed.program.size(), relaxed.directions.len().max(1));
    // The lines of a difference depend on the two copies, which the pass need not have gone through.
    let (program, takes_all) = (relaxed.program, !relaxed.program.differences.is_empty());
    let (leaves, steps): (_, Vec<u32>) = match takes_all {
        true => (&program.free, (0..program.steps.len() as u32).collect()),
        false => (&pass.leaves, pass.visited.iter().rev().copied().collect()),
    };
    leaves.iter().for_each(|leaf| pass.values.row_mut(leaf.index()).fill(0.0));
    for (lane, input) in relaxed.direction_vars().enumerate() {
        pass.values.row_mut(input.index())[lane] = radius(input);
    }
    let (mut weights, mut outputs) = (Vec::new(), Vec::new());
    for index in steps.into_iter().map(|index| index as usize) {
        let step = &program.steps[index];
        step.outputs().iter().for_each(|y| pass.values.row_mut(y.index()).fill(0.0));
        match (step, &relaxed.matrices[index]) {
            (_, None) => {
                let y = step.outputs()[0];
                let linear = &relaxed.lines[y.index()];
                let mean = linear.operand.map(|x| (x, linear.above.slope.midpoint(linear.below.slope)));
                for (x, slope) in mean
                    .into_iter()
                    .chain(linear.second.map(|(x, [above, below])| (x, above.midpoint(below))))
                {
                    pass.values.add_multiple(x.index(), slope, y.index());
                }
            }
            (_, Some(matrix)) if matrix.is_substitutable => {
                weights.clear();
                outputs.clear();
                for (&y, row) in
                    step.outputs().iter().zip(&matrix.weights).filter(|(y, _)| takes_all || pass.is_live(**y))
                {
                    weights.push(&row[..]);
                    outputs.push(y);
                }
                pass.multiplier.apply(&weights, &matrix.columns, &outputs, &mut pass.values);
            }
            _ => {}
        }
    }
}
