//! What the constraints' Taylor models say about one box.

use std::array::from_fn;

use super::enclose::{Enclosure, shares};
use super::tape::Tape;
use crate::numbers::{Interval, Taylor};
use crate::solver::tunables;

pub enum Pruned<const N: usize> {
    Refuted,
    /// All solutions lie in this much smaller box.
    Narrowed([Interval; N]),
    /// All solutions lie in these two. The second is the likelier to hold one.
    Halved([[Interval; N]; 2]),
    /// All constraints hold, or no split is worth while.
    Stuck,
}

/// A constraint that may hold or fail in the box.
struct Open<const N: usize> {
    /// It is at most zero at a solution.
    excess: Taylor<N>,
    least: f64,
    blame: [f64; N],
}

/// `values` enclose the tape's nodes on the box `inputs`.
pub fn prune<const N: usize>(
    tape: &Tape,
    case: usize,
    inputs: &[Interval; N],
    values: &[Enclosure<N>],
) -> Pruned<N> {
    let (mut open, mut narrowed) = (Vec::new(), *inputs);
    for constraint in &tape.cases[case] {
        let Enclosure { model, blame, .. } = &values[constraint.node];
        if model.range().scaled(constraint.sign).hi > constraint.limit {
            let excess = Taylor::sum([(constraint.sign, model)], Interval::point(-constraint.limit));
            let Some(least) = narrow(&excess, inputs, &mut narrowed) else { return Pruned::Refuted };
            open.push(Open { excess, least, blame: *blame });
        }
    }
    let nearness = |own: &Open<N>| (-own.least / own.excess.radius()).min(f64::MAX);
    open.sort_by(|a, b| nearness(a).total_cmp(&nearness(b)));
    let Some((nearest, others)) = open.split_first() else { return Pruned::Stuck };
    // Where two constraints nearly touch, only a combination of them is bounded to the second order.
    let mut joined = nearest.excess.clone();
    for Open { excess, .. } in others.iter().take(tunables::MAX_JOINED_CONSTRAINTS) {
        if let Some(multiplier) = multiplier(&joined, excess) {
            joined = Taylor::sum([(1.0, &joined), (multiplier, excess)], Interval::ZERO);
            if narrow(&joined, inputs, &mut narrowed).is_none() {
                return Pruned::Refuted;
            }
        }
    }
    if narrow(&joined.less_squares(), inputs, &mut narrowed).is_none() {
        return Pruned::Refuted;
    }
    let width = |ranges: &[Interval; N], i: usize| ranges[i].width() / tape.inputs[i].1.width();
    let wide = || (0..tape.inputs.len()).filter(|&i| width(inputs, i) > tunables::TAYLOR_RESOLUTION);
    let left = |i: usize| width(&narrowed, i) / width(inputs, i);
    if wide().map(left).product::<f64>() < tunables::VOLUME_AFTER_NARROWING {
        return Pruned::Narrowed(narrowed);
    }
    let scores = scores(&open, from_fn(|i| if i < tape.inputs.len() { width(inputs, i) } else { 0.0 }));
    let best = |key: &dyn Fn(usize) -> f64| {
        (0..tape.inputs.len()).filter(|&i| key(i) > 0.0).max_by(|&a, &b| key(a).total_cmp(&key(b)))
    };
    let Some(input) = best(&|i| scores[i] * left(i)).or_else(|| best(&|i| width(inputs, i))) else {
        return Pruned::Stuck;
    };
    let (range, middle) = (narrowed[input], narrowed[input].centre());
    if width(inputs, input) <= tunables::TAYLOR_RESOLUTION || middle <= range.lo || middle >= range.hi {
        return Pruned::Stuck;
    }
    let mut halves = [narrowed; 2];
    (halves[0][input], halves[1][input]) =
        (Interval::closed(range.lo, middle), Interval::closed(middle, range.hi));
    if joined.slopes()[input] > 0.0 {
        halves.reverse();
    }
    Pruned::Halved(halves)
}

/// Narrows the box to where `excess` can be at most zero, as Makino and Berz's linear dominated bounder does.
/// Gives a lower bound on the excess, or `None` if nothing is left.
fn narrow<const N: usize>(
    excess: &Taylor<N>,
    inputs: &[Interval; N],
    narrowed: &mut [Interval; N],
) -> Option<f64> {
    let minimum = excess.minimum();
    if minimum.bound > 0.0 {
        return None;
    }
    for (i, rise) in
        minimum.rises.into_iter().enumerate().filter(|(_, rise)| 2.0 * rise.abs() > -minimum.bound)
    {
        let (centre, radius) = inputs[i].ball();
        let symbol = Interval::point(-rise.signum()).widened((-minimum.bound / rise.abs()).next_up());
        let range = narrowed[i].intersect(Interval::point(centre) + symbol.scaled(radius));
        narrowed[i] = Some(range).filter(|range| !range.is_empty())?;
    }
    Some(minimum.bound)
}

/// The positive multiple of `b` that raises the first-order bound on `a` most, if any does. That bound is
/// concave and piecewise linear in the multiple, with a corner wherever a slope cancels.
fn multiplier<const N: usize>(a: &Taylor<N>, b: &Taylor<N>) -> Option<f64> {
    let slopes = || a.slopes().iter().zip(b.slopes());
    let offset = b.centre() - b.radius() + slopes().map(|(_, b)| b.abs()).sum::<f64>();
    let bound = |by: f64| by * offset - slopes().map(|(a, b)| (a + by * b).abs()).sum::<f64>();
    let corners = slopes().map(|(a, b)| -a / b).filter(|&by| by > 0.0 && by.is_finite());
    corners.filter(|&by| bound(by) > bound(0.0)).max_by(|&x, &y| bound(x).total_cmp(&bound(y)))
}

/// What halving each input promises. If only the error keeps some constraint from failing everywhere, that
/// constraint chooses. Otherwise all do, and one whose border crosses the box also weighs its slopes.
/// Each counts by the relative `widths` of the inputs that it chooses, or else a border would be followed without end.
fn scores<const N: usize>(open: &[Open<N>], widths: [f64; N]) -> [f64; N] {
    let score = |Open { excess, least, blame }: &Open<N>| {
        let (error, crosses) = (excess.error(), f64::from(least + 2.0 * excess.error() < 0.0));
        let moves =
            |i: usize| excess.slopes()[i].abs() + excess.curvature()[i].iter().map(|x| x.abs()).sum::<f64>();
        if error.is_finite() { shares(from_fn(|i| error * blame[i] + crosses * moves(i))) } else { *blame }
    };
    let promising = open.iter().find(|own| own.least + own.excess.error() > 0.0);
    let choosers = promising.map_or(open, std::slice::from_ref);
    choosers.iter().map(score).fold([0.0; N], |total, own| {
        let weight: f64 = own.iter().zip(widths).map(|(share, width)| share * width).sum();
        from_fn(|i| total[i] + weight * own[i])
    })
}
