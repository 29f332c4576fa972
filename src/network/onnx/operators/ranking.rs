//! Operators that pick elements by their order of size. Among equals, the first wins.

use super::reduction::reduce;
use crate::network::circuit::{Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::Call;
use crate::network::tensor::{Integers, Tensor};

/// The elements, or their opposites, so that the best is the largest.
fn merits(circuit: &mut Circuit, elements: &[Element], prefers_largest: bool) -> Vec<Element> {
    if prefers_largest {
        elements.into()
    } else {
        elements.iter().map(|x| circuit.negate(x.clone())).collect()
    }
}

/// ArgMax or ArgMin.
pub fn position_of_best(call: &Call, circuit: &mut Circuit, prefers_largest: bool) -> Result<Tensor, Fault> {
    let input = call.input(0)?;
    let (axis, prefers_last) = (call.axis(0, input.rank())?, call.flag("select_last_index", false));
    let position = |circuit: &mut Circuit, line: &[Element]| {
        let (mut merits, last) = (merits(circuit, line, prefers_largest), line.len().checked_sub(1)?);
        if !prefers_last {
            return Some(circuit.leader(&merits));
        }
        merits.reverse();
        let from_end = circuit.leader(&merits);
        Some(circuit.subtract(Element::whole(last as i64), from_end))
    };
    let positions = reduce(circuit, input, |other| other == axis, call.flag("keepdims", true), position)?;
    Ok(positions.typed(Some(Integers::INT64)))
}

pub fn hardmax(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    Ok(call.input(0)?.map_groups(super::softmax::axes(call, call.input(0)?.rank())?, |scores| {
        circuit.mark_leader(&scores)
    }))
}

/// The best values along an axis, in their order, and their positions.
pub fn top_k(call: &Call, circuit: &mut Circuit) -> Result<Vec<Tensor>, Fault> {
    let input = call.input(0)?;
    let (axis, prefers_largest) = (call.axis(-1, input.rank())?, call.flag("largest", true));
    if !call.flag("sorted", true) {
        return Err(Fault::Unsupported("unsorted result, whose order each runtime chooses".into()));
    }
    let wanted =
        call.integer("k").or(call.constant_integer("K", 1)?).ok_or_else(|| Fault::Missing("`K`".into()))?;
    let kept = usize::try_from(wanted).ok().filter(|&kept| kept <= input.shape[axis]);
    let kept = kept.ok_or_else(|| Fault::Invalid(format!("K = {wanted}, of {},", input.shape[axis])))?;
    circuit.budget.afford(input.cost().saturating_mul(input.shape[axis]))?;
    let mut sorted_values = Vec::new();
    let positions = input.map_groups(
        |other| other == axis,
        |line| {
            let merits = merits(circuit, &line, prefers_largest);
            let ranks: Vec<Element> = (0..line.len()).map(|index| rank(circuit, &merits, index)).collect();
            let position = |place: i64| {
                let marks: Vec<Element> =
                    ranks.iter().map(|rank| circuit.is_at(rank.clone(), place)).collect();
                let position = circuit.sum((0..).map(Into::into).zip(marks));
                circuit.within(position, 0.0, line.len() as f64 - 1.0)
            };
            let positions: Vec<Element> = (0..kept as i64).map(position).collect();
            sorted_values.push(positions.iter().map(|position| circuit.select(position, &line)).collect());
            positions
        },
    );
    let mut sorted_values = sorted_values.into_iter();
    let values = input.map_groups(|other| other == axis, |_| sorted_values.next().unwrap_or_default());
    [values, positions.typed(Some(Integers::INT64))].iter().map(|result| result.pick(axis, 0..kept)).collect()
}

/// How many elements come before the one at `index`.
fn rank(circuit: &mut Circuit, merits: &[Element], index: usize) -> Element {
    let mut ahead = Vec::new();
    for (other, merit) in merits.iter().enumerate().filter(|&(other, _)| other != index) {
        ahead.push(if other > index {
            circuit.exceeds(merit.clone(), merits[index].clone())
        } else {
            let is_behind = circuit.exceeds(merits[index].clone(), merit.clone());
            circuit.subtract(Element::ONE, is_behind)
        });
    }
    circuit.total(ahead)
}
