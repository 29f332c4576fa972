//! Encloses all solutions from a zonotope, [piece](super::piece) by piece of a step (Lohner, 1987).
//!
//! A piece is an affine map with an error, which holds on the zonotope's hull. It is applied to the zonotope
//! itself, so that no box is wrapped around another.

use std::sync::{Arc, PoisonError};

use super::piece::Start;
use super::{Field, Output};
use crate::numbers::{Affine, Interval};

/// The order of the remainder for sets, and for starts narrower than `POINT` of their size.
const ORDERS: [usize; 2] = [4, 10];
const POINT: f64 = 1e-7;

/// A step with more pieces than this is given up.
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
            let start = Start::new(self, &state, order);
            for (index, value) in start.watched().into_iter().enumerate() {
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
            let Some(piece) = start.piece(length) else { break };
            watches
                .iter_mut()
                .zip(piece.floors)
                .for_each(|(watch, floor)| watch.floor = watch.floor.min(floor));
            let offsets: Vec<Affine> = state.iter().map(Affine::centred).collect();
            for (x, map) in state.iter_mut().zip(piece.ends) {
                let used = map
                    .slopes()
                    .iter()
                    .zip(&start.sides)
                    .zip(&offsets)
                    .filter(|((slope, _), _)| **slope != 0.0);
                let summands = used.map(|((slope, [_, radius]), offset)| (slope / radius, offset));
                *x = Affine::sum(summands, Interval::point(map.centre()).widened(map.error()));
            }
            // All lengths are powers of two, so this is exact.
            (left, length) = (left - piece.length, piece.length);
            if left == 0.0 && watches.is_empty() {
                Affine::reduce(&mut state, shared, kept);
                return finished(state, count, watches);
            }
            if piece.has_room && length < longest && left % (2.0 * length) == 0.0 {
                length *= 2.0;
            }
        }
        Step::default()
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
