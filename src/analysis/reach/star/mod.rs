//! A star on its way through the network.
//!
//! The invariant: for each input of the region that satisfies the cuts, some point of the polytope
//! puts every form within its radius of that neuron's true value. A split keeps it for the two
//! parts together, and every other step for the star alone.

mod bound;
mod relax;

use std::sync::Arc;

use super::affine::Scratch;
use super::form::Forms;
use super::layers::{Layer, Layers};
use super::polytope::Polytope;
use super::region::Region;
use super::strips::Strips;
use super::tactic::Tactic;
use super::{Clock, Halt};
use crate::formula::Function;
use crate::numbers::Interval;

/// With up to this many variables, a tight box saves more LPs than it costs.
const FEW_VARIABLES: usize = 10;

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
        clock: &Clock,
        mut fork: impl FnMut(Self),
    ) -> Result<bool, Halt> {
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

    fn enter<'a>(&mut self, layer: &'a Layer, scratch: &mut Scratch<'a>) -> Result<bool, Halt> {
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

    /// The place in `pending` and the point of the next split.
    fn next_split(&mut self, layer: &Layer, clock: &Clock) -> Result<Option<(usize, f64)>, Halt> {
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
}
