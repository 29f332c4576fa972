//! A star on its way through the network.
//!
//! The invariant: for each input of the region that satisfies the cuts, some point of the polytope
//! puts every form within its radius of that neuron's true value. A split keeps it for the two
//! parts together, and every other step for the star alone.

use std::sync::Arc;

use super::affine::Scratch;
use super::form::{Form, Forms, Span};
use super::layers::{Layer, Layers};
use super::polytope::Polytope;
use super::region::Region;
use super::simplex::Enough;
use super::strips::Strips;
use super::tactic::Tactic;
use super::{Clock, MAX_CELLS, Stop};
use crate::formula::Function;
use crate::interval::Interval;

/// With up to this many variables, a tight box saves more LPs than it costs.
const FEW_VARIABLES: usize = 10;

/// Beyond this many cells in the simplex's tableau, a relaxed neuron gets just its chord's strip.
const MAX_TABLEAU: usize = 400_000;

/// A curve that is this close to its chord gets no variable.
const THIN: f64 = 1e-8;

/// The range to which a split confines a neuron's argument.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    neuron: usize,
    range: Interval,
}

/// A neuron of the present layer whose form is still its argument.
#[derive(Clone, Copy, Debug)]
struct Pending {
    index: usize,
    function: Function,
    range: Interval,
    is_split: bool,
}

#[derive(Clone)]
pub struct Star {
    pub region: usize,
    pub polytope: Polytope,
    pub forms: Forms,
    pub cuts: Vec<Cut>,
    /// The relaxed neurons that a split could tighten.
    pub areas: Vec<(usize, f64)>,
    pub is_exact: bool,
    tactic: Arc<Tactic>,
    /// The number of layers entered.
    depth: usize,
    pending: Vec<Pending>,
    splits_left: usize,
    /// The number of cuts when the box was last tightened.
    boxed: usize,
}

impl Star {
    /// The cuts take effect as it reaches their layers.
    pub fn new(number: usize, region: &Region, cuts: Vec<Cut>, tactic: Tactic) -> Self {
        Self {
            region: number,
            polytope: region.polytope.clone(),
            forms: region.inputs.clone(),
            cuts,
            areas: Vec::new(),
            is_exact: true,
            tactic: Arc::new(tactic),
            depth: 0,
            pending: Vec::new(),
            splits_left: 0,
            boxed: 0,
        }
    }

    /// Goes on to the outputs, and hands the other part of each split to `fork`. False proves that
    /// no input belongs to this part.
    pub fn finish<'a>(
        &mut self,
        layers: &'a Layers,
        scratch: &mut Scratch<'a>,
        clock: Clock,
        mut fork: impl FnMut(Self),
    ) -> Result<bool, Stop> {
        loop {
            let remains = match self.depth.checked_sub(1).map(|present| &layers.0[present]) {
                Some(layer) if !self.pending.is_empty() => match self.next_split(layer, clock)? {
                    Some((place, point)) => self.split(layer, place, point, &mut fork),
                    None => self.relax(layers, clock)?,
                },
                _ if self.depth == layers.0.len() => return Ok(true),
                _ => self.enter(&layers.0[self.depth], scratch)?,
            };
            if !remains {
                return Ok(false);
            }
        }
    }

    fn enter<'a>(&mut self, layer: &'a Layer, scratch: &mut Scratch<'a>) -> Result<bool, Stop> {
        self.forms = layer.affine.apply(|index| self.forms.get(index), self.polytope.variables(), scratch)?;
        (self.depth, self.splits_left) = (self.depth + 1, self.tactic.per_layer);
        let is_linear = layer.activations.iter().all(Option::is_none);
        if !is_linear && self.boxed < self.cuts.len() && self.polytope.variables() <= FEW_VARIABLES {
            self.polytope.tighten();
            self.boxed = self.cuts.len();
        }
        let here = layer.first..layer.first + layer.activations.len();
        let cuts: Vec<Cut> = self.cuts.iter().copied().filter(|cut| here.contains(&cut.neuron)).collect();
        if !cuts.iter().all(|cut| self.polytope.restrict(self.forms.get(cut.neuron - layer.first), cut.range))
        {
            return Ok(false);
        }
        for (index, &activation) in layer.activations.iter().enumerate() {
            let Some(function) = activation else { continue };
            let own = cuts.iter().filter(|cut| cut.neuron == layer.first + index);
            let range =
                own.fold(self.polytope.rough(self.forms.get(index)), |range, cut| range.intersect(cut.range));
            let neuron = Pending { index, function, range, is_split: false };
            if !self.settle(neuron) {
                self.pending.push(neuron);
            }
        }
        Ok(true)
    }

    /// Applies a ReLU whose sign is known, and says whether it was one. Rounding alone is no reason
    /// for a split: an overlap of that size goes into the radius.
    fn settle(&mut self, Pending { index, function, range, .. }: Pending) -> bool {
        let overlap = range.hi.min(-range.lo).max(0.0);
        if function != Function::Relu || overlap > 8.0 * self.forms.get(index).radius {
            return false;
        }
        if range.hi <= -range.lo {
            self.forms.clear(index);
        }
        if overlap > 0.0 {
            self.forms.blur(index, overlap);
        }
        true
    }

    /// Narrows a neuron's range from above, or for a negative `sign` from below.
    fn bound(&mut self, place: usize, sign: f64, enough: Enough) {
        let Pending { index, function, range, .. } = &mut self.pending[place];
        if *function != Function::Relu || (range.lo < 0.0 && 0.0 < range.hi) {
            let below = Interval::closed(
                f64::NEG_INFINITY,
                self.polytope.highest(self.forms.get(*index), sign, enough),
            );
            *range = range.intersect(if sign > 0.0 { below } else { -below });
        }
    }

    /// Settles ReLUs until one turns out to have both signs, and gives its place in `pending`.
    fn next_kink(&mut self, clock: Clock) -> Result<Option<usize>, Stop> {
        while let Some(place) = self.pending.iter().rposition(|neuron| neuron.function == Function::Relu) {
            clock.check()?;
            // The sign that the present point lacks is the one that may not occur.
            let form = self.forms.get(self.pending[place].index);
            let first = if self.polytope.present(form) > 0.0 { -1.0 } else { 1.0 };
            let enough = Enough { below: 0.0, above: 8.0 * form.radius };
            [first, -first].into_iter().for_each(|sign| self.bound(place, sign, enough));
            if !self.settle(self.pending[place]) {
                return Ok(Some(place));
            }
            self.pending.remove(place);
        }
        Ok(None)
    }

    /// Finds the range of each pending neuron, and settles those that it can. The next LP is always
    /// the one that the last point suits best, as it is likely to need few pivots.
    fn bound_all(&mut self, clock: Clock) -> Result<(), Stop> {
        let ends: Vec<(usize, f64)> =
            (0..self.pending.len()).flat_map(|place| [(place, 1.0), (place, -1.0)]).collect();
        for batch in ends.chunks(if self.polytope.height() > 32 { 200 } else { 1 }) {
            let mut batch = batch.to_vec();
            while !batch.is_empty() {
                clock.check()?;
                let point = self.polytope.point();
                let fit = |(position, &(place, sign)): (usize, &(usize, f64))| {
                    let form = Form { centre: 0.0, ..self.forms.get(self.pending[place].index) };
                    (position, sign * form.at(&point) / form.magnitude())
                };
                let best = batch.iter().enumerate().map(fit).max_by(|a, b| a.1.total_cmp(&b.1));
                let (place, sign) = batch.swap_remove(best.map_or(0, |(position, _)| position));
                let is_kink = self.pending[place].function == Function::Relu;
                self.bound(place, sign, if is_kink { Enough::below(0.0) } else { Enough::NEVER });
            }
        }
        let mut pending = std::mem::take(&mut self.pending);
        pending.retain(|&neuron| !self.settle(neuron));
        self.pending = pending;
        Ok(())
    }

    /// The place in `pending` and the point of the next split.
    fn next_split(&mut self, layer: &Layer, clock: Clock) -> Result<Option<(usize, f64)>, Stop> {
        if self.tactic.every_kink
            && let Some(place) = self.next_kink(clock)?
        {
            return Ok(Some((place, 0.0)));
        }
        self.bound_all(clock)?;
        let candidate = |(place, neuron): (usize, &Pending)| {
            let weight = self.tactic.weight(layer.first + neuron.index);
            let is_eligible =
                self.splits_left > 0 && weight > 0.0 && !neuron.is_split && !neuron.range.is_empty();
            let strips = is_eligible.then(|| Strips::new(neuron.function, neuron.range))?;
            Some((weight * self.gain(neuron, &strips)?, place, strips.split_point()))
        };
        let best = self.pending.iter().enumerate().filter_map(candidate).max_by(|a, b| a.0.total_cmp(&b.0));
        self.splits_left -= usize::from(best.is_some());
        Ok(best.map(|(_, place, point)| (place, point)))
    }

    /// The area that relaxing a neuron adds, unless that is all down to rounding.
    fn gain(&self, neuron: &Pending, strips: &Strips) -> Option<f64> {
        let (area, width) = (strips.area(), neuron.range.width());
        (area > 1e-14 * width && width > 16.0 * self.forms.get(neuron.index).radius).then_some(area)
    }

    fn split(&mut self, layer: &Layer, place: usize, point: f64, fork: &mut impl FnMut(Self)) -> bool {
        let confine = |star: &mut Self, range: Interval| {
            let neuron = &mut star.pending[place];
            (neuron.range, neuron.is_split) = (neuron.range.intersect(range), true);
            star.cuts.push(Cut { neuron: layer.first + neuron.index, range });
            star.polytope.restrict(star.forms.get(neuron.index), range)
        };
        let mut other = self.clone();
        if confine(&mut other, Interval::point(point).and_above()) {
            fork(other);
        }
        confine(self, Interval::point(point).and_below())
    }

    /// Replaces the pending neurons by their strips.
    fn relax(&mut self, layers: &Layers, clock: Clock) -> Result<bool, Stop> {
        let pending = std::mem::take(&mut self.pending);
        if pending.is_empty() || pending.iter().any(|neuron| neuron.range.is_empty()) {
            return Ok(pending.is_empty());
        }
        self.is_exact = false;
        let variables = self.polytope.variables() + pending.len();
        let has_room = variables * layers.widest() <= MAX_CELLS;
        let is_small =
            !self.tactic.is_hasty && variables * (self.polytope.height() + 2 * pending.len()) <= MAX_TABLEAU;
        let mut relaxed =
            Forms::zeros(self.forms.len(), if has_room { variables } else { self.polytope.variables() });
        let mut pending = pending.into_iter().peekable();
        for index in 0..self.forms.len() {
            let x = self.forms.get(index);
            let Some(neuron) = pending.next_if(|neuron| neuron.index == index) else {
                relaxed.set(index, x);
                continue;
            };
            clock.check()?;
            let strips = Strips::new(neuron.function, neuron.range);
            let band = strips.band(strips.chord);
            if !band.is_bounded() {
                return Err(Stop::Overflow);
            }
            let mut span = Span::covering(band.lo, band.hi);
            span.variable = (has_room && span.half > THIN).then(|| self.polytope.add_variable());
            relaxed.set_line(index, strips.chord, x, span);
            let number = layers.0[self.depth - 1].first + index;
            self.areas.extend(self.gain(&neuron, &strips).map(|area| (number, area)));
            if is_small && span.variable.is_some() && !constrain(&mut self.polytope, x, span, &strips) {
                return Ok(false);
            }
        }
        self.forms = relaxed;
        Ok(true)
    }
}

/// Adds the further strips of a neuron whose value is `chord * x + span`.
fn constrain(polytope: &mut Polytope, x: Form, span: Span, strips: &Strips) -> bool {
    strips.further_slopes().into_iter().all(|slope| {
        let mut side = Forms::zeros(1, polytope.variables());
        side.set_line(0, strips.chord - slope, x, span);
        polytope.restrict(side.get(0), strips.band(slope))
    })
}
