//! Which nodes of a graph have to run, and in which order.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::operators;
use super::proto::{Graph, Node};
use crate::network::error::Fault;

/// The nodes that the `wanted` tensors depend on, each after those that it reads from. It is an error
/// if some have operators that cannot be read, and that error names them all.
pub fn needed<'a>(
    graph: &'a Graph,
    wanted: impl Iterator<Item = &'a String>,
) -> Result<Vec<&'a Node>, Fault> {
    let mut live: FxHashSet<&String> = wanted.collect();
    let mut nodes = sorted(graph)?;
    nodes.reverse();
    nodes.retain(|node| {
        let is_needed = node.output.iter().filter(|name| live.remove(name)).count() > 0;
        live.extend(node.input.iter().filter(|name| is_needed && !name.is_empty()));
        is_needed
    });
    nodes.reverse();
    let unsupported = nodes.iter().filter(|node| operators::find(node).is_none());
    let names: BTreeSet<String> =
        unsupported.map(|node| operators::full_name(node).escape_debug().collect()).collect();
    match names.len() {
        0 => Ok(nodes),
        count => {
            let noun = if count == 1 { "operator" } else { "operators" };
            Err(Fault::Unsupported(format!("{noun}: {:.2000}", Vec::from_iter(names).join(", "))))
        }
    }
}

/// A topological order. A graph that is in order already, as the specification asks, stays as it is.
fn sorted(graph: &Graph) -> Result<Vec<&Node>, Fault> {
    let given = graph
        .input
        .iter()
        .map(|input| &input.name)
        .chain(graph.initializer.iter().map(|tensor| &tensor.name));
    let given: FxHashSet<&String> = given.collect();
    let (mut producers, mut repeated) = (FxHashMap::default(), None);
    for (index, node) in graph.node.iter().enumerate() {
        for name in node.output.iter().filter(|name| !name.is_empty()) {
            if given.contains(name) || *producers.entry(name).or_insert(index) != index {
                repeated = Some(name);
            }
        }
    }
    // For each node: `None` until it is reached, and then whether it has its place.
    let (mut is_placed, mut order) = (vec![None; graph.node.len()], Vec::new());
    let mut stack: Vec<(usize, usize)> = (0..graph.node.len()).rev().map(|index| (index, 0)).collect();
    while let Some((index, next)) = stack.pop() {
        if is_placed[index] == Some(true) {
            continue;
        }
        let input = graph.node[index].input.get(next);
        is_placed[index] = Some(input.is_none());
        let Some(name) = input else {
            order.push(&graph.node[index]);
            continue;
        };
        stack.push((index, next + 1));
        match (producers.get(name).map(|&producer| (producer, is_placed[producer])), repeated) {
            (Some((_, Some(false))), _) => return Err(Fault::Cycle(name.clone())),
            // With the nodes out of order, nothing says which of two tensors of one name is meant.
            (Some((_, None)), Some(name)) => return Err(Fault::Invalid(format!("a second tensor {name:?}"))),
            (Some((producer, None)), None) => stack.push((producer, 0)),
            _ => {}
        }
    }
    Ok(order)
}
