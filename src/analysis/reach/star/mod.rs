//! A star on its way through the network.
//!
//! The invariant: for each point of the input star that satisfies the splits, some point of the polytope
//! puts every form within its radius of that neuron's true value. A split keeps it for the two
//! parts together, and every other step for the star alone.

mod bound;
mod relax;

use std::sync::Arc;

use super::Halt;
use super::affine::Scratch;
use super::form::AffineForms;
use super::input_star::InputStar;
use super::layers::{Layer, Layers};
use super::polytope::Polytope;
use super::relaxation::NeuronRelaxation;
use super::split_policy::SplitPolicy;
use crate::formula::Function;
use crate::numbers::Interval;
use crate::solver::Deadline;

/// With up to this many variables, contracting the box saves more LPs than it costs.
const FEW_VARIABLES: usize = 10;

/// The range to which a split confines a neuron's argument.
#[derive(Clone, Copy, Debug)]
pub struct SplitConstraint {
    neuron: usize,
    range: Interval,
}

/// A neuron of the present layer whose activation is yet to be applied, so its form is its argument.
#[derive(Clone, Copy, Debug)]
struct Pending {
    index: usize,
    function: Function,
    range: Interval,
    is_split: bool,
}

#[derive(Clone)]
pub struct Star {
    pub input_star: usize,
    pub polytope: Polytope,
    pub forms: AffineForms,
    pub splits: Vec<SplitConstraint>,
    /// The relaxed neurons that a split could tighten, each with the area of its relaxation.
    pub areas: Vec<(usize, f64)>,
    pub is_exact: bool,
    policy: Arc<SplitPolicy>,
    /// The number of layers entered.
    depth: usize,
    pending: Vec<Pending>,
    splits_left: usize,
    /// The number of splits when the box was last contracted.
    contracted_at: usize,
}

impl Star {
    /// The splits take effect as it reaches their layers.
    pub fn new(
        number: usize,
        input_star: &InputStar,
        splits: Vec<SplitConstraint>,
        policy: SplitPolicy,
    ) -> Self {
        Self {
            input_star: number,
            polytope: input_star.polytope.clone(),
            forms: input_star.inputs.clone(),
            splits,
            areas: Vec::new(),
            is_exact: true,
            policy: Arc::new(policy),
            depth: 0,
            pending: Vec::new(),
            splits_left: 0,
            contracted_at: 0,
        }
    }

    /// Goes on to the outputs, and hands the other part of each split to `fork`. False proves that
    /// no input belongs to this part.
    pub fn finish<'a>(
        &mut self,
        layers: &'a Layers,
        scratch: &mut Scratch<'a>,
        deadline: &Deadline,
        mut fork: impl FnMut(Self),
    ) -> Result<bool, Halt> {
        loop {
            let remains = match self.depth.checked_sub(1).map(|present| &layers.0[present]) {
                Some(layer) if !self.pending.is_empty() => match self.next_split(layer, deadline)? {
                    Some((place, point)) => self.split(layer, place, point, &mut fork),
                    None => self.relax(layers, deadline)?,
                },
                _ if self.depth == layers.0.len() => return Ok(true),
                _ => self.enter(&layers.0[self.depth], scratch, deadline)?,
            };
            if !remains {
                return Ok(false);
            }
        }
    }

    /// Applies the next layer's affine map and its stable ReLUs. False proves that the star is empty.
    fn enter<'a>(
        &mut self,
        layer: &'a Layer,
        scratch: &mut Scratch<'a>,
        deadline: &Deadline,
    ) -> Result<bool, Halt> {
        self.forms = layer.affine.apply(
            |index| self.forms.get(index),
            self.polytope.variables(),
            scratch,
            deadline,
        )?;
        (self.depth, self.splits_left) = (self.depth + 1, self.policy.per_layer);
        let is_linear = layer.activations.iter().all(Option::is_none);
        if !is_linear && self.contracted_at < self.splits.len() && self.polytope.variables() <= FEW_VARIABLES
        {
            self.polytope.contract();
            self.contracted_at = self.splits.len();
        }
        let here = layer.first..layer.first + layer.activations.len();
        let splits: Vec<SplitConstraint> =
            self.splits.iter().copied().filter(|split| here.contains(&split.neuron)).collect();
        if !splits
            .iter()
            .all(|split| self.polytope.restrict(self.forms.get(split.neuron - layer.first), split.range))
        {
            return Ok(false);
        }
        for (index, &activation) in layer.activations.iter().enumerate() {
            let Some(function) = activation else { continue };
            let own = splits.iter().filter(|split| split.neuron == layer.first + index);
            let range = own.fold(self.polytope.box_range(self.forms.get(index)), |range, split| {
                range.intersect(split.range)
            });
            let neuron = Pending { index, function, range, is_split: false };
            if !self.apply_if_stable(neuron) {
                self.pending.push(neuron);
            }
        }
        Ok(true)
    }

    /// The place in `pending` and the point of the next split.
    fn next_split(&mut self, layer: &Layer, deadline: &Deadline) -> Result<Option<(usize, f64)>, Halt> {
        if self.policy.splits_every_relu
            && let Some(place) = self.next_unstable_relu(deadline)?
        {
            return Ok(Some((place, 0.0)));
        }
        self.bound_all(deadline)?;
        let candidate = |(place, neuron): (usize, &Pending)| {
            let weight = self.policy.weight(layer.first + neuron.index);
            let is_eligible =
                self.splits_left > 0 && weight > 0.0 && !neuron.is_split && !neuron.range.is_empty();
            let relaxation = is_eligible.then(|| NeuronRelaxation::new(neuron.function, neuron.range))?;
            Some((weight * self.gain(neuron, &relaxation)?, place, relaxation.split_point()))
        };
        let best = self.pending.iter().enumerate().filter_map(candidate).max_by(|a, b| a.0.total_cmp(&b.0));
        self.splits_left -= usize::from(best.is_some());
        Ok(best.map(|(_, place, point)| (place, point)))
    }

    /// The area that relaxing a neuron adds, unless rounding alone accounts for it.
    fn gain(&self, neuron: &Pending, relaxation: &NeuronRelaxation) -> Option<f64> {
        let (area, width) = (relaxation.area(), neuron.range.width());
        (area > 1e-14 * width && width > 16.0 * self.forms.get(neuron.index).radius).then_some(area)
    }

    fn split(&mut self, layer: &Layer, place: usize, point: f64, fork: &mut impl FnMut(Self)) -> bool {
        let confine = |star: &mut Self, range: Interval| {
            let neuron = &mut star.pending[place];
            (neuron.range, neuron.is_split) = (neuron.range.intersect(range), true);
            star.splits.push(SplitConstraint { neuron: layer.first + neuron.index, range });
            star.polytope.restrict(star.forms.get(neuron.index), range)
        };
        let mut other = self.clone();
        if confine(&mut other, Interval::point(point).and_above()) {
            fork(other);
        }
        confine(self, Interval::point(point).and_below())
    }
}
