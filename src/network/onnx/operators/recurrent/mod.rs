//! RNN, LSTM and GRU, unrolled over their sequences.

mod cell;
mod functions;
mod gates;

pub use cell::Kind;

use crate::network::circuit::{Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::{Call, extents, unsupported_mode};
use crate::network::tensor::{Tensor, count};
use cell::Cell;

/// The position of `initial_h` among the inputs. An LSTM's `initial_c` follows it.
const INITIAL_STATE: usize = 5;

struct Sizes {
    steps: usize,
    batch: usize,
    inputs: usize,
    directions: usize,
    hidden: usize,
}

/// Gives the hidden state of every step, and then each part of the last state.
pub fn unroll(call: &Call, circuit: &mut Circuit, kind: Kind) -> Result<Vec<Tensor>, Fault> {
    let reversals: &[bool] = match call.text("direction", "forward") {
        "forward" => &[false],
        "reverse" => &[true],
        "bidirectional" => &[false, true],
        other => return Err(unsupported_mode("direction", other)),
    };
    let batch_first = call.flag("layout", false);
    let sizes = Sizes::new(call, batch_first, reversals.len())?;
    let Sizes { steps, batch, inputs, directions, hidden } = sizes;
    // Where a sample's vector lies among the `vectors` that each sample has.
    let place = |vector: usize, vectors: usize, sample: usize| {
        if batch_first { sample * vectors + vector } else { vector * batch + sample }
    };
    let (all_shape, last_shape) = if batch_first {
        (vec![batch, steps, directions, hidden], vec![batch, directions, hidden])
    } else {
        (vec![steps, directions, batch, hidden], vec![directions, batch, hidden])
    };
    let mut all = vec![Element::ZERO; count(&all_shape)?];
    let initial = |part| initial_state(call.optional(INITIAL_STATE + part), &last_shape);
    let mut last = (0..kind.state_parts()).map(initial).collect::<Result<Vec<_>, _>>()?;

    let (sequence, lengths) = (call.input(0)?, sizes.lengths(call)?);
    for (direction, cell) in Cell::for_each_direction(call, kind, &sizes)?.iter().enumerate() {
        for (sample, &length) in lengths.iter().enumerate() {
            let start = place(direction, directions, sample) * hidden;
            let mut state: Vec<_> = last.iter_mut().map(|part| &mut part[start..][..hidden]).collect();
            for turn in 0..length {
                let step = if reversals[direction] { length - 1 - turn } else { turn };
                let first = place(step, steps, sample) * inputs;
                let x: Vec<Element> = (first..first + inputs).map(|offset| sequence.get(offset)).collect();
                cell.advance(circuit, &x, &mut state);
                circuit.budget.check()?;
                let first = place(step * directions + direction, steps * directions, sample) * hidden;
                all[first..][..hidden].clone_from_slice(state[0]);
            }
        }
    }
    let last = last.into_iter().map(|part| sequence.like(last_shape.clone(), part));
    Ok([sequence.like(all_shape, all)].into_iter().chain(last).collect())
}

fn initial_state(given: Option<&Tensor>, shape: &[usize]) -> Result<Vec<Element>, Fault> {
    match given {
        Some(tensor) if tensor.shape == shape => Ok(tensor.elements().collect()),
        Some(tensor) => Err(Fault::Mismatch(tensor.shape.clone(), shape.into())),
        None => Ok(vec![Element::ZERO; count(shape)?]),
    }
}

impl Sizes {
    fn new(call: &Call, batch_first: bool, directions: usize) -> Result<Self, Fault> {
        let (sequence, recurrence) = (&call.input(0)?.shape, &call.input(2)?.shape);
        let (&[outer, inner, inputs], &[_, _, hidden]) = (&sequence[..], &recurrence[..]) else {
            return Err(Fault::Mismatch(sequence.clone(), recurrence.clone()));
        };
        if sequence.contains(&0) || hidden == 0 {
            return Err(Fault::Unsupported("empty sequence or state".into()));
        }
        if let Some(stated) = call.integer("hidden_size")
            && extents("hidden_size", &[stated])? != [hidden]
        {
            return Err(Fault::Invalid(format!("hidden_size = {stated}, for the shape {recurrence:?},")));
        }
        let (steps, batch) = if batch_first { (inner, outer) } else { (outer, inner) };
        Ok(Self { steps, batch, inputs, directions, hidden })
    }

    /// How many steps of each sample count. Runtimes differ on the last state of an empty one.
    fn lengths(&self, call: &Call) -> Result<Vec<usize>, Fault> {
        let Some(given) = call.constants("sequence_lens", 4)? else {
            return Ok(vec![self.steps; self.batch]);
        };
        let fits = |length: &f64| (1.0..=self.steps as f64).contains(length);
        if given.len() != self.batch || !given.iter().all(fits) {
            return Err(Fault::Invalid(format!("sequence_lens = {given:?}")));
        }
        Ok(given.into_iter().map(|length| length as usize).collect())
    }
}
