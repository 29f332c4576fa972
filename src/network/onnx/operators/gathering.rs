//! Operators that read or write at indices, which may depend on the input.

use crate::network::circuit::{Binary, Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::{Call, extents, position, unsupported_mode};
use crate::network::tensor::{Tensor, count, strides, unravel};

/// The place of one element: an offset, plus for some axes an index that has this extent and stride.
struct Address {
    offset: usize,
    indices: Vec<(Element, usize, usize)>,
}

impl Address {
    fn new(shape: &[usize], index: impl IntoIterator<Item = Element>) -> Result<Self, Fault> {
        let mut address = Self { offset: 0, indices: Vec::new() };
        for ((index, &extent), stride) in index.into_iter().zip(shape).zip(strides(shape)) {
            match index.known() {
                Some(index) => address.offset += stride * position("index", index.nearest() as i64, extent)?,
                None if extent == 0 => return Err(Fault::Invalid("an index into nothing".into())),
                None => address.indices.push((index, extent, stride)),
            }
        }
        Ok(address)
    }

    /// The element that lies `shift` after this address.
    fn read(&self, circuit: &mut Circuit, data: &Tensor, shift: usize) -> Result<Element, Fault> {
        let Some(((index, extent, stride), rest)) = self.indices.split_first() else {
            return Ok(data.get(self.offset + shift));
        };
        circuit.budget.afford(extent * crate::network::budget::ELEMENT)?;
        let rest = Self { offset: self.offset, indices: rest.into() };
        let entries = (0..*extent).map(|at| rest.read(circuit, data, shift + at * stride));
        let entries = entries.collect::<Result<Vec<_>, _>>()?;
        Ok(circuit.select(index, &entries))
    }

    /// Each offset that this address may have, with a Boolean for whether it does.
    fn candidates(&self, circuit: &mut Circuit) -> Result<Vec<(usize, Element)>, Fault> {
        let mut candidates = vec![(self.offset, Element::ONE)];
        for (index, extent, stride) in &self.indices {
            let marks: Vec<Element> = (0..*extent).map(|at| mark(circuit, index, at, *extent)).collect();
            for (offset, holds) in std::mem::take(&mut candidates) {
                circuit.budget.check()?;
                let both = marks.iter().map(|mark| circuit.multiply(holds.clone(), mark.clone()));
                candidates.extend((offset..).step_by(*stride.max(&1)).zip(both));
            }
        }
        Ok(candidates)
    }
}

/// 1 if `index` names this place, from the start or from the end, and otherwise 0.
fn mark(circuit: &mut Circuit, index: &Element, place: usize, extent: usize) -> Element {
    let marks = [0, extent].map(|back| circuit.is_at(index.clone(), place as i64 - back as i64));
    circuit.total(marks)
}

fn whole(index: usize) -> Element {
    Element::whole(index as i64)
}

pub fn gather(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let input = call.input(0)?;
    take(circuit, input, call.input(1)?, call.axis(0, input.rank())?)
}

pub fn take(circuit: &mut Circuit, input: &Tensor, indices: &Tensor, axis: usize) -> Result<Tensor, Fault> {
    let (outer, inner) = (&input.shape[..axis], &input.shape[axis + 1..]);
    let shape = [outer, &indices.shape, inner].concat();
    let mut elements = Vec::with_capacity(count(&shape)?);
    let (extent, run) = (input.shape[axis], inner.iter().product());
    let addresses = indices.elements().map(|index| Address::new(&[extent, run], [index]));
    let addresses = addresses.collect::<Result<Vec<_>, _>>()?;
    for slab in 0..outer.iter().product() {
        for address in &addresses {
            for shift in 0..run {
                elements.push(address.read(circuit, input, slab * extent * run + shift)?);
            }
        }
    }
    Ok(input.like(shape, elements))
}

/// The addresses of GatherElements and ScatterElements: each index replaces one coordinate of its own place.
fn element_addresses(call: &Call) -> Result<Vec<Address>, Fault> {
    let (data, indices) = (call.input(0)?, call.input(1)?);
    let axis = call.axis(0, data.rank())?;
    if indices.rank() != data.rank() {
        return Err(Fault::Mismatch(data.shape.clone(), indices.shape.clone()));
    }
    let address = |offset: usize| {
        let mut index: Vec<Element> = unravel(offset, &indices.shape).into_iter().map(whole).collect();
        index[axis] = indices.get(offset);
        Address::new(&data.shape, index)
    };
    (0..indices.size()).map(address).collect()
}

/// The addresses of GatherND and ScatterND, the shape of all that they address, and the size of one slice.
fn slice_addresses(call: &Call, batch_axes: usize) -> Result<(Vec<Address>, Vec<usize>, usize), Fault> {
    let (data, indices) = (call.input(0)?, call.input(1)?);
    let split = indices
        .shape
        .split_last()
        .filter(|&(depth, outer)| batch_axes <= outer.len() && batch_axes + depth <= data.rank());
    let (&depth, outer) = split.ok_or_else(|| Fault::Mismatch(data.shape.clone(), indices.shape.clone()))?;
    let address = |tuple: usize| {
        let batch = unravel(tuple, outer).into_iter().take(batch_axes).map(whole);
        Address::new(&data.shape, batch.chain((0..depth).map(|at| indices.get(tuple * depth + at))))
    };
    let inner = &data.shape[batch_axes + depth..];
    let shape = [outer, inner].concat();
    count(&shape)?;
    Ok(((0..outer.iter().product()).map(address).collect::<Result<_, _>>()?, shape, inner.iter().product()))
}

pub fn gather_elements(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    read(circuit, call.input(0)?, (element_addresses(call)?, call.input(1)?.shape.clone(), 1))
}

pub fn gather_slices(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let batch_axes = extents("batch_dims", &[call.integer("batch_dims").unwrap_or(0)])?[0];
    read(circuit, call.input(0)?, slice_addresses(call, batch_axes)?)
}

type Slices = (Vec<Address>, Vec<usize>, usize);

fn read(circuit: &mut Circuit, data: &Tensor, (addresses, shape, run): Slices) -> Result<Tensor, Fault> {
    let places = addresses.iter().flat_map(|address| (0..run).map(move |shift| (address, shift)));
    let elements = places.map(|(address, shift)| address.read(circuit, data, shift));
    Ok(data.like(shape, elements.collect::<Result<Vec<_>, _>>()?))
}

pub fn scatter_elements(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    write(call, circuit, (element_addresses(call)?, call.input(1)?.shape.clone(), 1))
}

pub fn scatter_slices(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    write(call, circuit, slice_addresses(call, 0)?)
}

/// Of several updates to one place, the last wins, unless a reduction combines them.
fn write(call: &Call, circuit: &mut Circuit, (addresses, shape, run): Slices) -> Result<Tensor, Fault> {
    let (data, updates) = (call.input(0)?, call.input(2)?.reshape(shape)?);
    let combine: fn(&mut Circuit, Element, Element) -> Element = match call.text("reduction", "none") {
        "none" => |_, _, new| new,
        "add" => |circuit, old, new| circuit.total([old, new]),
        "mul" => Circuit::multiply,
        "max" => |circuit, old, new| circuit.binary(Binary::Max, old, new),
        "min" => |circuit, old, new| circuit.binary(Binary::Min, old, new),
        other => return Err(unsupported_mode("reduction", other)),
    };
    let mut elements: Vec<Element> = data.elements().collect();
    for (slice, address) in addresses.iter().enumerate() {
        for (offset, is_hit) in address.candidates(circuit)? {
            circuit.budget.check()?;
            for (shift, old) in elements[offset..][..run].iter_mut().enumerate() {
                let new = combine(circuit, old.clone(), updates.get(slice * run + shift));
                *old = circuit.choose(is_hit.clone(), new, old.clone());
            }
        }
    }
    let result = data.like(data.shape.clone(), elements);
    let may_overflow = matches!(call.text("reduction", "none"), "add" | "mul");
    Ok(if may_overflow { super::integers::wrapped(circuit, result) } else { result })
}

pub fn one_hot(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let (indices, values) = (call.input(0)?, call.input(2)?.reshape(vec![2])?);
    let depth = extents("depth", &[call.constant_integer("depth", 1)?.unwrap_or(-1)])?[0];
    let (rank, shape) = (indices.rank(), [&indices.shape[..], &[depth]].concat());
    let mut order: Vec<usize> = (0..rank).collect();
    order.insert(call.axis(-1, rank + 1)?, rank);
    let (off, rise) = (values.get(0), circuit.subtract(values.get(1), values.get(0)));
    let mut elements = Vec::with_capacity(count(&shape)?);
    for index in indices.elements() {
        let index =
            if indices.integers.is_some() { index } else { super::integers::truncate(circuit, index) };
        for place in 0..depth {
            let is_hit = mark(circuit, &index, place, depth);
            let lift = circuit.multiply(rise.clone(), is_hit);
            elements.push(circuit.total([off.clone(), lift]));
        }
    }
    Ok(values.like(shape, elements).permute(&order))
}
