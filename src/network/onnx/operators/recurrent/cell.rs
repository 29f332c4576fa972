//! One step of an RNN, an LSTM or a GRU, in one direction.

use super::Sizes;
use super::functions::Activation;
use super::gates::Gates;
use crate::formula::Function::{self, Sigmoid, Tanh};
use crate::network::circuit::{Binary, Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::Call;
use crate::network::tensor::Tensor;
use crate::numbers::Number;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Rnn,
    Lstm,
    Gru,
}

impl Kind {
    /// The hidden state, and for an LSTM its memory too.
    pub fn state_parts(self) -> usize {
        if self == Self::Lstm { 2 } else { 1 }
    }

    /// The number of gates, and the default activations.
    fn gates_and_activations(self) -> (usize, &'static [Function]) {
        match self {
            Self::Rnn => (1, &[Tanh]),
            Self::Lstm => (4, &[Sigmoid, Tanh, Tanh]),
            Self::Gru => (3, &[Sigmoid, Tanh]),
        }
    }
}

pub struct Cell {
    wiring: Wiring,
    activations: Vec<Activation>,
    clip: Option<Number>,
}

enum Wiring {
    Rnn(Gates),
    /// The gates come in the order input, output, forget, cell. The first three have peepholes.
    Lstm {
        gates: Gates,
        peepholes: Vec<Number>,
        is_coupled: bool,
    },
    /// The update gate comes before the reset gate.
    Gru {
        gates: Gates,
        proposal: Proposal,
    },
}

/// Where a GRU's reset gate acts: on the state, or on its weighted sum.
enum Proposal {
    ResetFirst(Gates),
    LinearFirst { of_input: Gates, of_state: Gates },
}

impl Cell {
    pub fn for_each_direction(call: &Call, kind: Kind, sizes: &Sizes) -> Result<Vec<Self>, Fault> {
        let (&Sizes { directions, inputs, hidden, .. }, (gates, usual)) =
            (sizes, kind.gates_and_activations());
        let rows = gates * hidden;
        let required = |name, index, shape: &[usize]| {
            parameter(call, name, index, shape)?.ok_or_else(|| Fault::Missing(format!("the input `{name}`")))
        };
        let w = required("W", 1, &[directions, rows, inputs])?;
        let r = required("R", 2, &[directions, rows, hidden])?;
        let b = parameter(call, "B", 3, &[directions, 2 * rows])?;
        let p = parameter(call, "P", 7, &[directions, 3 * hidden])?;
        let activations = Activation::read(call, usual, directions)?;
        let clip = call.attribute("clip").map(|_| call.number("clip", 0.0)).transpose()?;
        if let Some(clip) = clip.as_ref().filter(|&clip| *clip <= Number::ZERO) {
            return Err(Fault::Invalid(format!("clip = {}", clip.nearest())));
        }

        let cell = |(direction, activations): (usize, &[Activation])| {
            let (first, end) = (direction * rows, (direction + 1) * rows);
            let input_bias = |row: usize| entry(b, first + row);
            let state_bias = |row: usize| entry(b, end + row);
            let joint = |rows| Gates::new(&[w, r], rows, |row| [input_bias(row), state_bias(row)]);
            let wiring = match kind {
                Kind::Rnn => Wiring::Rnn(joint(first..end)),
                Kind::Lstm => Wiring::Lstm {
                    gates: joint(first..end),
                    peepholes: (0..3 * hidden).map(|at| entry(p, direction * 3 * hidden + at)).collect(),
                    is_coupled: call.flag("input_forget", false),
                },
                Kind::Gru => {
                    let last = end - hidden..end;
                    let proposal = if call.flag("linear_before_reset", false) {
                        let of_input = Gates::new(&[w], last.clone(), |row| [input_bias(row), Number::ZERO]);
                        Proposal::LinearFirst {
                            of_input,
                            of_state: Gates::new(&[r], last, |row| [state_bias(row), Number::ZERO]),
                        }
                    } else {
                        Proposal::ResetFirst(joint(last))
                    };
                    Wiring::Gru { gates: joint(first..end - hidden), proposal }
                }
            };
            Self { wiring, activations: activations.into(), clip: clip.clone() }
        };
        Ok(activations.chunks(usual.len()).enumerate().map(cell).collect())
    }

    /// Replaces each part of the state by its value after the input `x`.
    pub fn advance(&self, circuit: &mut Circuit, x: &[Element], state: &mut [&mut [Element]]) {
        let hidden = state[0].len();
        match &self.wiring {
            Wiring::Rnn(gates) => {
                for (unit, sum) in gates.apply(circuit, &[x, state[0]]).into_iter().enumerate() {
                    state[0][unit] = self.activate(circuit, 0, sum);
                }
            }
            Wiring::Lstm { gates, peepholes, is_coupled } => {
                let sums = gates.apply(circuit, &[x, state[0]]);
                for unit in 0..hidden {
                    let gate = |circuit: &mut Circuit, gate: usize, memory: &Element| {
                        let at = gate * hidden + unit;
                        let sum = circuit
                            .sum([(Number::ONE, sums[at].clone()), (peepholes[at].clone(), memory.clone())]);
                        self.activate(circuit, 0, sum)
                    };
                    let old = state[1][unit].clone();
                    let input = gate(circuit, 0, &old);
                    let proposed = self.activate(circuit, 1, sums[3 * hidden + unit].clone());
                    let memory = if *is_coupled {
                        blend(circuit, old, proposed, input)
                    } else {
                        let forget = gate(circuit, 2, &old);
                        let parts = [circuit.multiply(forget, old), circuit.multiply(input, proposed)];
                        circuit.total(parts)
                    };
                    let output = gate(circuit, 1, &memory);
                    let squashed = self.activations[2].apply(circuit, memory.clone());
                    (state[0][unit], state[1][unit]) = (circuit.multiply(output, squashed), memory);
                }
            }
            Wiring::Gru { gates, proposal } => {
                let sums = gates.apply(circuit, &[x, state[0]]);
                let gates: Vec<Element> =
                    sums.into_iter().map(|sum| self.activate(circuit, 0, sum)).collect();
                let (update, reset) = gates.split_at(hidden);
                for (unit, sum) in proposal.sums(circuit, x, state[0], reset).into_iter().enumerate() {
                    let proposed = self.activate(circuit, 1, sum);
                    state[0][unit] = blend(circuit, proposed, state[0][unit].clone(), update[unit].clone());
                }
            }
        }
    }

    fn activate(&self, circuit: &mut Circuit, function: usize, mut sum: Element) -> Element {
        if let Some(clip) = &self.clip {
            sum = circuit.binary(Binary::Max, sum, Element::Known(-clip));
            sum = circuit.binary(Binary::Min, sum, Element::Known(clip.clone()));
        }
        self.activations[function].apply(circuit, sum)
    }
}

impl Proposal {
    fn sums(
        &self,
        circuit: &mut Circuit,
        x: &[Element],
        state: &[Element],
        reset: &[Element],
    ) -> Vec<Element> {
        let gated = |circuit: &mut Circuit, values: &[Element]| -> Vec<Element> {
            reset
                .iter()
                .zip(values)
                .map(|(gate, value)| circuit.multiply(gate.clone(), value.clone()))
                .collect()
        };
        match self {
            Self::ResetFirst(gates) => {
                let kept = gated(circuit, state);
                gates.apply(circuit, &[x, &kept])
            }
            Self::LinearFirst { of_input, of_state } => {
                let (fresh, recalled) = (of_input.apply(circuit, &[x]), of_state.apply(circuit, &[state]));
                let kept = gated(circuit, &recalled);
                fresh.into_iter().zip(kept).map(|(fresh, kept)| circuit.total([fresh, kept])).collect()
            }
        }
    }
}

/// `from + share * (to - from)`, which has one product.
fn blend(circuit: &mut Circuit, from: Element, to: Element, share: Element) -> Element {
    let way = circuit.subtract(to, from.clone());
    let covered = circuit.multiply(share, way);
    circuit.total([from, covered])
}

/// The input at `index`, if there is one. It must be a constant of this shape.
fn parameter<'a>(
    call: &'a Call,
    name: &str,
    index: usize,
    shape: &[usize],
) -> Result<Option<&'a Tensor>, Fault> {
    match call.optional(index) {
        Some(tensor) if !tensor.is_known() => Err(Fault::NotConstant(format!("the input `{name}`"))),
        Some(tensor) if tensor.shape != shape => {
            Err(Fault::Invalid(format!("the shape {:?} of `{name}`, in place of {shape:?},", tensor.shape)))
        }
        tensor => Ok(tensor),
    }
}

/// An absent parameter is zero.
fn entry(parameter: Option<&Tensor>, offset: usize) -> Number {
    parameter.and_then(|tensor| tensor.get(offset).known().cloned()).unwrap_or(Number::ZERO)
}
