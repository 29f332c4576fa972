//! The sweep up the layers that tightens the operands of activations by backward passes.

use super::backward::Pass;
use super::relaxed::Relaxed;
use super::sheet::{LANES, Sheet};
use super::zonotope::Zonotope;
use crate::formula::Function;
use crate::formula::tensor::{Operator, is_activation};
use crate::numbers::Interval;
use crate::pool;
use crate::solver::theories::relaxation::focus::bar_for_share;
use crate::solver::tunables::{self, Sweep};

/// A neuron, and 1 for its upper bound or -1 for its lower one.
type Target = (usize, f32);

/// For each layer and neuron, its part in what the lines lose on the way to the open goals.
pub struct Focus {
    pub losses: Vec<Vec<f32>>,
    /// The share of each layer's loss that gets passes.
    pub share: f64,
}

impl Focus {
    /// Keeps the fewest of a layer's neurons that have this share of its loss. One that no goal reaches is never kept,
    /// and one whose loss has overflowed always is.
    fn narrow(&self, layer: usize, neurons: &mut Vec<usize>, share: f64) {
        let loss = |neuron: usize| self.losses[layer].get(neuron).copied().unwrap_or(0.0);
        let bar = if share < 1.0 {
            bar_for_share(neurons.iter().map(|&at| loss(at)).collect(), share)
        } else {
            0.0
        };
        neurons.retain(|&at| loss(at).is_nan() || (loss(at) >= bar && loss(at) != 0.0));
    }
}

impl Relaxed<'_> {
    /// Without a focus, all loose neurons take part. Gives whether it was completed before the deadline.
    pub fn sweep(
        &mut self,
        sweep: Sweep,
        focus: Option<&Focus>,
        mut zonotope: Option<&mut Zonotope>,
    ) -> bool {
        if sweep.v_bounds {
            self.forget_enclosures();
        }
        for layer in 1..self.layers.len() {
            if self.deadline.is_past() {
                return false;
            }
            let chosen = |own: &Self, share: fn(&Focus) -> f64| {
                let mut loose = own.loose_neurons(layer);
                focus.inspect(|focus| focus.narrow(layer, &mut loose, share(focus)));
                loose
            };
            if let Some(rounds) = sweep.inner {
                self.tighten_operands(layer, chosen(self, |focus| focus.share), rounds);
            }
            self.update(layer);
            if sweep.goal > 0 || sweep.inner > Some(0) {
                self.make_tunable(layer, chosen(self, |_| 1.0));
            }
            if sweep.v_bounds
                && matches!(self.layers[layer].operator, Operator::Apply(own) if is_activation(own))
            {
                let mut neurons = chosen(self, |focus| focus.share.max(tunables::ENCLOSED_SHARE));
                neurons.retain(|&at| self.bounds[layer].tunable[at].is_some());
                self.enclose_operands(layer, &neurons);
            }
            zonotope.iter_mut().for_each(|zonotope| zonotope.narrow(self, layer));
        }
        true
    }

    pub fn loose_count(&self) -> usize {
        (1..self.layers.len()).map(|layer| self.loose_neurons(layer).len()).sum()
    }

    fn loose_neurons(&self, layer: usize) -> Vec<usize> {
        let is_function = matches!(self.layers[layer].operator, Operator::Apply(_));
        let size = if is_function { self.layers[layer].layout.size() } else { 0 };
        (0..size).filter(|&neuron| self.is_loose(layer, neuron)).collect()
    }

    /// For a ReLU the end that is nearer to zero goes first. It often settles the sign, and the other is then needless.
    fn tighten_operands(&mut self, layer: usize, mut neurons: Vec<usize>, rounds: usize) {
        let x = self.layers[layer].operands[0];
        if neurons.is_empty() || self.is_one_sum(x) {
            return;
        }
        let is_relu = matches!(self.layers[layer].operator, Operator::Apply(Function::Relu));
        if !is_relu || neurons.len() <= LANES {
            return self.tighten(x, neurons.iter().flat_map(|&at| [(at, 1.0), (at, -1.0)]).collect(), rounds);
        }
        let nearer = |at: usize| {
            -(self.bounds[x].centres[at].lo + self.bounds[x].deviations[at].centre()).signum() as f32
        };
        let mut signs = vec![0.0; self.layers[x].layout.size()];
        neurons.iter().for_each(|&at| signs[at] = nearer(at));
        self.tighten(x, neurons.iter().map(|&at| (at, signs[at])).collect(), rounds);
        neurons.retain(|&at| self.is_loose(layer, at));
        self.tighten(x, neurons.iter().map(|&at| (at, -signs[at])).collect(), rounds);
    }

    /// Whether each neuron of a layer is one sum over the inputs, so that intervals lose nothing.
    fn is_one_sum(&self, layer: usize) -> bool {
        let below = |&layer: &usize| self.layers[layer].operands.first().copied();
        let mut chain = std::iter::successors(Some(layer), below).map(|layer| &self.layers[layer].operator);
        let is_plain = |operator: &&Operator| {
            matches!(operator, Operator::Input | Operator::Scale(_) | Operator::Gather(_))
        };
        chain.find(|own| !is_plain(own)).is_none_or(|own| matches!(own, Operator::Convolve(_)))
            && chain.all(|own| is_plain(&own))
    }

    /// Neighbours share a pass, so that it covers little more than one receptive field.
    fn tighten(&mut self, layer: usize, targets: Vec<Target>, rounds: usize) {
        let batches = targets.len().div_ceil(LANES);
        let threads = if batches == 1 { self.threads } else { 1 };
        let found = pool::map(
            targets.chunks(LANES),
            &mut vec![(); self.threads.min(batches.max(1))],
            |(), targets| {
                let objectives =
                    Sheet::of(targets.iter().zip(0..).map(|(&(at, sign), lane)| (at as u32, lane, sign)));
                let bounds = || Pass::new(self, threads).maximise((layer, &objectives), rounds, |_, _| false);
                (!self.deadline.is_past()).then(|| (targets, bounds()))
            },
        );
        for (&(neuron, sign), bound) in
            found.into_iter().flat_map(|(targets, bounds)| targets.iter().zip(bounds))
        {
            let side = Interval::closed(f64::NEG_INFINITY, bound);
            let both = self.bounds[layer].deviations[neuron].intersect(if sign > 0.0 { side } else { -side });
            self.narrow(layer, neuron, both);
        }
    }
}
