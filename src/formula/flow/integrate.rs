//! Encloses all solutions from a zonotope, piece by piece of a step (Moore, 1966; Lohner, 1987).
//!
//! A piece counts only once a box is proved to hold every solution for its whole length. The Taylor polynomial
//! is then taken in affine arithmetic on the hull of the start, and Lagrange's remainder on that box. This gives an
//! affine map with an error, which is applied to the zonotope, so that no box is wrapped around another.

use std::sync::{Arc, PoisonError};

use super::series::Series;
use super::{Field, Output};
use crate::numbers::{Affine, Interval};

/// The order of the remainder for sets, and for starts narrower than `POINT` of their size.
const ORDERS: [usize; 2] = [4, 10];
const POINT: f64 = 1e-7;

/// A remainder may be this share of its variable's radius over a whole step, or this share of its size.
const TOLERANCES: [f64; 2] = [1e-3, 1e-14];

/// Shorter pieces are not tried for accuracy's sake, or not at all. Nor are more than so many.
const SHORTEST_PIECES: [f64; 2] = [1.0 / 1024.0, 1.0 / 65536.0];
const MAX_PIECES: usize = 8192;

/// A watched term is bounded on each piece's box, so those are at most this long.
const WATCHED_PIECE: f64 = 1.0 / 16.0;

/// The symbols that a step keeps for its own errors, for each moving variable.
const SYMBOLS_PER_VARIABLE: usize = 4;

const REMEMBERED_BOXES: usize = 1024;

/// What is proved about all solutions over one step.
#[derive(Debug, Default)]
pub struct Step {
    /// The moving variables at the end. There are none unless every solution lasts that long.
    ends: Vec<Affine>,
    dips: Vec<Interval>,
}

impl Step {
    pub fn output(&self, output: Output) -> Affine {
        match output {
            Output::State(index) => self.ends.get(index).cloned().unwrap_or(Affine::ANYTHING),
            Output::Dip(index) => self.dips.get(index).map_or(Affine::ANYTHING, |&dip| dip.into()),
            Output::Exists if !self.ends.is_empty() => Interval::ONE.into(),
            Output::Exists | Output::Open => Interval::closed(0.0, 1.0).into(),
        }
    }

    /// Renames the symbols from `first` on. Gives one more than the last symbol.
    pub fn shift(&mut self, first: usize, start: usize) -> usize {
        self.ends = std::mem::take(&mut self.ends).into_iter().map(|end| end.shifted(first, start)).collect();
        self.ends.iter().map(|end| end.slopes().len()).fold(start, usize::max)
    }
}

/// What the pieces so far show about a watched term.
struct Watch {
    /// No minimum inside the step lies below this.
    floor: f64,
    /// The term takes a value that is no higher.
    lowest: f64,
    first: Interval,
    last: Interval,
}

impl Field {
    /// The operands' own symbols come first, in their order.
    pub(super) fn on_box(&self, ranges: Vec<Interval>) -> Arc<Step> {
        let key: Vec<[u64; 2]> = ranges.iter().map(|range| [range.lo, range.hi].map(f64::to_bits)).collect();
        let steps = || self.steps.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(step) = steps().get(&key) {
            return step.clone();
        }
        let operands = ranges.iter().enumerate().map(|(symbol, &range)| Affine::from(range).named(symbol));
        let (step, mut steps) = (Arc::new(self.integrate(operands.collect(), ranges.len())), steps());
        if steps.len() >= REMEMBERED_BOXES {
            steps.clear();
        }
        steps.insert(key, step.clone());
        step
    }

    /// The results share the symbols before `shared` with the operands. Their later ones have a new meaning.
    pub fn integrate(&self, mut state: Vec<Affine>, shared: usize) -> Step {
        let (count, longest) = (self.rates.len(), if self.watched.is_empty() { 1.0 } else { WATCHED_PIECE });
        let is_point = state.iter().all(|x| x.radius() <= POINT * (1.0 + x.centre().abs()));
        let (order, kept) = (ORDERS[usize::from(is_point)], SYMBOLS_PER_VARIABLE * count);
        let (mut left, mut length, mut watches) = (1.0, longest, Vec::<Watch>::new());
        for _ in 0..MAX_PIECES {
            let hull: Vec<Affine> = state
                .iter()
                .enumerate()
                .map(|(symbol, x)| Affine::new(x.centre(), Vec::new(), x.radius()).named(symbol))
                .collect();
            let start = Series::new(self, &hull, order.max(2) - 1);
            for (index, &term) in self.watched.iter().enumerate() {
                let value = start.of(term, 0).range();
                watches.extend((index == watches.len()).then_some(Watch {
                    floor: 1.0,
                    lowest: value.hi,
                    first: value,
                    last: value,
                }));
                (watches[index].lowest, watches[index].last) = (watches[index].lowest.min(value.hi), value);
            }
            if left == 0.0 {
                return finished(state, count, watches);
            }
            Affine::reduce(&mut state, shared, kept);
            let Some((maps, whole, has_room)) = self.piece(&hull, &start, order, &mut length) else { break };
            for (watch, &term) in watches.iter_mut().zip(&self.watched) {
                // A minimum needs a slope of zero, and no downward bend.
                let [value, slope, bend] = [0, 1, 2].map(|power| whole.of(term, power).range());
                if slope.contains(0.0) && bend.hi >= 0.0 {
                    watch.floor = watch.floor.min(value.lo);
                }
            }
            let offsets: Vec<Affine> = state.iter().map(Affine::centred).collect();
            for (x, map) in state.iter_mut().zip(maps) {
                let radius = |symbol: usize| hull[symbol].slopes().last().copied().unwrap_or(1.0);
                let summands = map
                    .slopes()
                    .iter()
                    .enumerate()
                    .map(|(symbol, slope)| (slope / radius(symbol), &offsets[symbol]));
                *x = Affine::sum(summands, Interval::point(map.centre()).widened(map.error()));
            }
            // All lengths are powers of two, so this is exact.
            left -= length;
            if left == 0.0 && watches.is_empty() {
                Affine::reduce(&mut state, shared, kept);
                return finished(state, count, watches);
            }
            if has_room && length < longest && left % (2.0 * length) == 0.0 {
                length *= 2.0;
            }
        }
        Step::default()
    }

    /// Shortens `length` until a piece is valid and accurate. Gives each variable's end in the symbols of the `hull`,
    /// the series on a box that holds the whole piece, and whether a longer one might have done.
    fn piece(
        &self,
        hull: &[Affine],
        start: &Series,
        order: usize,
        length: &mut f64,
    ) -> Option<(Vec<Affine>, Series<'_>, bool)> {
        let variables = 0..self.rates.len();
        variables.clone().all(|x| hull[x].is_bounded() && start.rate(x, 1).is_bounded()).then_some(())?;
        while *length >= SHORTEST_PIECES[1] {
            if let Some(region) = self.region(hull, start, *length) {
                let whole = Series::new(self, &region, order);
                // Across a kink or at a root's zero, only the lowest derivatives exist.
                let exists = |&power: &usize| variables.clone().all(|x| whole.rate(x, power).is_bounded());
                let order = (1..=order).take_while(exists).last()?;
                let weight = |power: usize| length.powi(power as i32) / power as f64;
                let end = |x: usize| {
                    let terms = (1..order).map(|power| (weight(power), start.rate(x, power)));
                    Affine::sum(
                        terms.chain([(1.0, &hull[x]), (weight(order), whole.rate(x, order))]),
                        Interval::ZERO,
                    )
                };
                let ends: Vec<Affine> = variables.clone().map(end).collect();
                let excess = |(x, end): (usize, &Affine)| {
                    let allowed =
                        TOLERANCES[0] * *length * end.radius() + TOLERANCES[1] * (1.0 + end.centre().abs());
                    weight(order) * whole.rate(x, order).radius() / allowed
                };
                let excess = ends.iter().enumerate().map(excess).fold(0.0, f64::max);
                if excess <= 1.0 || *length <= SHORTEST_PIECES[0] {
                    return Some((ends, whole, excess < 0.05));
                }
            }
            *length /= 2.0;
        }
        None
    }

    /// A box that no solution leaves within this time. The Picard operator maps it into its own interior, so a
    /// solution cannot reach its border, even where there are several. By Peano's theorem there is at least one.
    fn region(&self, hull: &[Affine], start: &Series, length: f64) -> Option<Vec<Affine>> {
        let reach = |series: &Series, x: usize| {
            hull[x].range() + Interval::closed(0.0, length) * series.rate(x, 1).range()
        };
        let mut ranges: Vec<Interval> = (0..self.rates.len()).map(|x| reach(start, x)).collect();
        for _ in 0..4 {
            for (range, own) in ranges.iter_mut().zip(hull) {
                *range = range.widened(
                    0.2 * (range.width() - 2.0 * own.radius()).max(0.0) + 1e-12 * (1.0 + range.magnitude()),
                );
            }
            let held = hull[ranges.len()..].iter().map(Affine::range);
            let region: Vec<Affine> = ranges.iter().copied().chain(held).map(Affine::from).collect();
            let (series, mut is_inside) = (Series::new(self, &region, 1), true);
            for (x, range) in ranges.iter_mut().enumerate() {
                let reached = reach(&series, x);
                is_inside &= range.lo < reached.lo && reached.hi < range.hi;
                *range = reached;
            }
            if is_inside {
                return Some(
                    ranges
                        .iter()
                        .copied()
                        .map(Affine::from)
                        .chain(region[ranges.len()..].iter().cloned())
                        .collect(),
                );
            }
        }
        None
    }
}

fn finished(mut ends: Vec<Affine>, count: usize, watches: Vec<Watch>) -> Step {
    ends.truncate(count);
    let dip = |Watch { floor, lowest, first, last }| {
        Interval::closed(floor, if lowest < first.lo.min(last.lo) { lowest.clamp(floor, 1.0) } else { 1.0 })
    };
    if ends.iter().all(Affine::is_bounded) {
        Step { ends, dips: watches.into_iter().map(dip).collect() }
    } else {
        Step::default()
    }
}
