//! What an integer type does to a result: it drops the fraction, and wraps around.

use crate::formula::{Function, Relation};
use crate::network::circuit::{Binary, Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::Call;
use crate::network::tensor::{Integers, Tensor};
use crate::numbers::{Interval, Number};

/// Drops the fractions, if the type is an integer one.
pub fn truncated(circuit: &mut Circuit, result: Tensor) -> Tensor {
    if result.integers.is_some() { result.map(|x| truncate(circuit, x)) } else { result }
}

/// Drops the bits that an integer type has no room for.
pub fn wrapped(circuit: &mut Circuit, result: Tensor) -> Tensor {
    let Some(integers) = result.integers else { return result };
    let [least, end] = range(integers);
    let period = &end - &least;
    let room = Interval::new(least.nearest(), false, end.nearest(), true);
    result.map(|x| {
        if x.known().is_some_and(|value| (&least..&end).contains(&value)) || circuit.range(&x).is_subset(room)
        {
            return x;
        }
        let excess = circuit.subtract(x.clone(), Element::Known(least.clone()));
        let ratio = circuit.divide(excess, Element::Known(period.clone()));
        let turns = circuit.apply(Function::Floor, ratio);
        let remainder = circuit.sum([(Number::ONE, x.clone()), (-&period, turns.clone())]);
        // The remainder alone is the right value, but it carries the huge weight `period` even where nothing
        // wraps, and a gradient through it is zero. So `x` itself stands where it fits.
        let fits = circuit.binary(Binary::Compare(Relation::Equal), turns, Element::ZERO);
        let result = circuit.choose(fits, x.clone(), remainder);
        if integers.bits == 64 && circuit.is_shifted(&x) {
            circuit.note_shift(&result, &x, &Number::ZERO);
        }
        result
    })
}

/// The same values in another integer type.
pub fn converted(circuit: &mut Circuit, input: &Tensor, target: Integers) -> Tensor {
    let result = input.clone().typed(Some(target));
    let [least, end] = range(target);
    let result = match input.integers.map(range) {
        Some([own_least, own_end]) if least <= own_least && own_end <= end => return result,
        Some(_) => result,
        None => {
            let whole = truncated(circuit, result);
            watch_range(circuit, &whole);
            whole
        }
    };
    wrapped(circuit, result)
}

/// A float beyond an integer type's range has no specified conversion. Processors wrap it, saturate it or give the
/// least value, so a verdict for every runtime has to rule it out.
fn watch_range(circuit: &mut Circuit, result: &Tensor) {
    let Some(integers) = result.integers.filter(|_| circuit.rounding.runtime.is_some()) else { return };
    let [_, end] = range(integers);
    for x in result.elements() {
        circuit.watch(x.clone(), end.nearest() - 0.5);
        if !integers.signed {
            let deficit = circuit.exactly(|circuit| {
                let negated = circuit.negate(x);
                circuit.apply(Function::Relu, negated)
            });
            circuit.watch(deficit, 0.5);
        }
    }
}

/// onnxruntime computes these operators on integers in doubles, and converts the result. That is exact only for
/// moderate numbers.
pub fn watch_doubles(call: &Call, circuit: &mut Circuit, result: &Tensor) -> Result<(), Fault> {
    const MODERATE: f64 = (1u64 << 50) as f64;
    let name = call.node.op_type.as_str();
    let is_through_doubles = match name {
        "ReduceMax" | "ReduceMin" => false,
        _ => name.starts_with("Reduce") || name == "Pow" || (name == "Mod" && call.flag("fmod", false)),
    };
    if is_through_doubles && result.integers.is_some() && circuit.rounding.runtime.is_some() {
        let input = call.input(0)?;
        let summands = (input.size() / result.size().max(1)).max(1) as f64;
        let limit = if name == "ReduceL2" { MODERATE.sqrt() } else { MODERATE } / summands;
        input.elements().for_each(|x| circuit.watch(x, limit));
        result.elements().for_each(|x| circuit.watch(x, MODERATE));
        watch_range(circuit, result);
    }
    Ok(())
}

/// The least value, and one more than the greatest.
pub fn range(Integers { bits, signed, .. }: Integers) -> [Number; 2] {
    let count = (1u128 << bits) as f64;
    let ends = if signed { [-count / 2.0, count / 2.0] } else { [0.0, count] };
    ends.map(|end| Number::from_f64(end).expect("the ends are finite"))
}

/// Rounds toward zero: `floor(relu(x)) - floor(relu(-x))`.
pub fn truncate(circuit: &mut Circuit, x: Element) -> Element {
    let [above, below] = [x.clone(), circuit.negate(x)].map(|x| {
        let part = circuit.apply(Function::Relu, x);
        circuit.apply(Function::Floor, part)
    });
    circuit.subtract(above, below)
}
