//! The order in which inputs are freed. One that cannot move is never among them.

use super::greedy::{moves, take_best};
use super::probe::Probe;
use super::surrogate::WIDTH;

/// The largest signed values first: those inputs speak most for the label.
pub fn by_shap(probe: &Probe, values: &[f32]) -> Vec<usize> {
    let mut inputs = probe.movable();
    inputs.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    inputs
}

pub fn at_random(probe: &Probe, seed: u64) -> Vec<usize> {
    let mut inputs = probe.movable();
    fastrand::Rng::with_seed(seed).shuffle(&mut inputs);
    inputs
}

/// Each is the best to move once those before it have moved.
pub fn by_gradient(probe: &mut Probe, count: usize) -> Vec<usize> {
    let (mut others, mut changes) = (probe.movable(), Vec::new());
    while changes.len() < count && !probe.is_late() {
        let trials = take_best(&mut moves(probe, &changes, &others), WIDTH);
        let Some((change, _)) = probe.best(&changes, &trials) else { break };
        others.retain(|&input| input != change.0);
        changes.push(change);
    }
    changes.into_iter().map(|(input, _)| input).chain(others).collect()
}
