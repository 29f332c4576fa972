//! Row-major tensors of constants and wires, and the index arithmetic that operators share.

use std::rc::Rc;

use prost::bytes::Bytes;

use super::budget::{ELEMENT, WEIGHT};
use super::circuit::Element;
use super::error::Fault;
use crate::formula::Weights;
use crate::numbers::Number;

/// The most elements of a tensor that is computed, rather than stored in the file.
pub const MAX_ELEMENTS: usize = 1 << 24;
const MAX_RANK: usize = 32;

/// Clones share their elements.
#[derive(Clone, Debug)]
pub struct Tensor {
    pub shape: Vec<usize>,
    /// `None` for a floating-point type, which stands for the reals.
    pub integers: Option<Integers>,
    data: Data,
}

/// An integer type, in two's complement.
#[derive(Clone, Copy, Debug)]
pub struct Integers {
    pub bits: u32,
    pub signed: bool,
    /// A text stands for its position in the list that the model stores.
    pub is_text: bool,
}

impl Integers {
    pub const BOOLEAN: Self = Self::new(1, false);
    pub const INT64: Self = Self::new(64, true);
    pub const TEXT: Self = Self { is_text: true, ..Self::INT64 };

    pub const fn new(bits: u32, signed: bool) -> Self {
        Self { bits, signed, is_text: false }
    }
}

#[derive(Clone, Debug)]
enum Data {
    /// Finite little-endian float32 values, left where the file was read.
    Singles(Bytes),
    Elements(Rc<[Element]>),
}

/// Finite little-endian float32 values.
#[derive(Clone, Debug)]
pub struct Singles(Bytes);

impl Singles {
    #[inline]
    pub fn get(&self, offset: usize) -> f32 {
        f32::from_le_bytes(self.0.as_chunks().0[offset])
    }
}

impl Tensor {
    pub fn new(shape: Vec<usize>, elements: impl IntoIterator<Item = Element>) -> Self {
        Self { shape, integers: None, data: Data::Elements(elements.into_iter().collect()) }
    }

    pub fn from_singles(shape: Vec<usize>, bytes: Bytes) -> Result<Self, Fault> {
        let values = || bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
        // A count has no early exit, so it runs in vector registers.
        if values().filter(|value| !value.is_finite()).count() > 0 {
            return Self::from_floats(shape, values().map(f64::from));
        }
        Ok(Self { shape, integers: None, data: Data::Singles(bytes) })
    }

    pub fn from_floats(shape: Vec<usize>, values: impl IntoIterator<Item = f64>) -> Result<Self, Fault> {
        Ok(Self::new(shape, values.into_iter().map(Element::from_float).collect::<Result<Vec<_>, _>>()?))
    }

    pub fn from_integers(shape: Vec<usize>, values: impl IntoIterator<Item = i64>) -> Self {
        Self::new(shape, values.into_iter().map(Element::whole)).typed(Some(Integers::INT64))
    }

    pub fn scalar(value: Number) -> Self {
        Self::new(Vec::new(), [Element::Known(value)])
    }

    /// A tensor of the same type.
    pub fn like(&self, shape: Vec<usize>, elements: impl IntoIterator<Item = Element>) -> Self {
        Self::new(shape, elements).typed(self.integers)
    }

    pub fn typed(self, integers: Option<Integers>) -> Self {
        Self { integers, ..self }
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn get(&self, offset: usize) -> Element {
        match &self.data {
            Data::Singles(bytes) => {
                let value = f32::from_le_bytes(bytes.as_chunks().0[offset]);
                Element::Known(Number::from_f64(value.into()).expect("stored values are finite"))
            }
            Data::Elements(elements) => elements[offset].clone(),
        }
    }

    /// `None` unless each element is exactly a finite float32.
    pub fn singles(&self) -> Option<Singles> {
        if let Data::Singles(bytes) = &self.data {
            return Some(Singles(bytes.clone()));
        }
        let single = |element: Element| {
            let value = element.known()?.as_f64()?;
            (f64::from(value as f32) == value).then(|| (value as f32).to_le_bytes())
        };
        Some(Singles(self.elements().map(single).collect::<Option<Vec<_>>>()?.concat().into()))
    }

    pub fn elements(&self) -> impl Iterator<Item = Element> {
        (0..self.size()).map(|offset| self.get(offset))
    }

    /// The budget's cost of making or reading it. An empty axis counts as 1, since loops still run over the others.
    pub fn cost(&self) -> usize {
        let each = if matches!(self.data, Data::Singles(_)) { WEIGHT } else { ELEMENT };
        self.shape.iter().map(|&extent| extent.max(1)).product::<usize>() * each
    }

    pub fn is_known(&self) -> bool {
        match &self.data {
            Data::Singles(_) => true,
            Data::Elements(elements) => elements.iter().all(|element| element.known().is_some()),
        }
    }

    pub fn has_more_nonzeros(&self, count: usize) -> bool {
        match &self.data {
            Data::Singles(bytes) => bytes
                .as_chunks()
                .0
                .iter()
                .filter(|&&word| f32::from_le_bytes(word) != 0.0)
                .nth(count)
                .is_some(),
            Data::Elements(elements) => elements.iter().filter(|&x| *x != Element::ZERO).nth(count).is_some(),
        }
    }

    /// The first infinite element.
    pub fn infinity(&self) -> Option<f64> {
        match &self.data {
            Data::Singles(_) => None,
            Data::Elements(elements) => elements.iter().find_map(Element::as_infinity),
        }
    }

    /// The constants at these offsets of a tensor that [`Tensor::is_known`].
    pub fn weights(&self, offsets: impl Iterator<Item = usize>) -> Weights {
        match &self.data {
            Data::Singles(bytes) => {
                let values = bytes.as_chunks().0;
                Weights::Doubles(offsets.map(|offset| f32::from_le_bytes(values[offset]).into()).collect())
            }
            Data::Elements(elements) => {
                offsets.map(|offset| elements[offset].known().expect("the tensor is known").clone()).collect()
            }
        }
    }

    /// The weights of `count` vectors of one `length`. They start `spacing` apart, from `start` on, and their
    /// elements lie `step` apart.
    pub fn vectors(
        &self,
        start: usize,
        [count, spacing]: [usize; 2],
        [length, step]: [usize; 2],
    ) -> Vec<Weights> {
        let vector = |index: usize| self.weights((0..length).map(|at| start + index * spacing + at * step));
        let (Data::Singles(bytes), 1) = (&self.data, spacing) else {
            return (0..count).map(vector).collect();
        };
        // Columns are read a cache line at a time, since one by one they would load each line many times.
        const BAND: usize = 16;
        let (values, whole) = (&bytes.as_chunks::<4>().0[start..], count / BAND * BAND);
        let (mut band, mut vectors) = (vec![[[0; 4]; BAND]; length], Vec::with_capacity(count));
        for first in (0..whole).step_by(BAND) {
            for (line, at) in band.iter_mut().zip((first..).step_by(step)) {
                line.copy_from_slice(&values[at..at + BAND]);
            }
            let column =
                |at: usize| band.iter().map(|line| f64::from(f32::from_le_bytes(line[at]))).collect();
            vectors.extend((0..BAND).map(column).map(Weights::Doubles));
        }
        vectors.extend((whole..count).map(vector));
        vectors
    }

    pub fn reshape(&self, shape: Vec<usize>) -> Result<Self, Fault> {
        if checked_size(&shape)? != self.size() {
            return Err(Fault::Mismatch(self.shape.clone(), shape));
        }
        Ok(Self { shape, ..self.clone() })
    }

    pub fn map(&self, function: impl FnMut(Element) -> Element) -> Self {
        self.like(self.shape.clone(), self.elements().map(function))
    }

    /// Combines tensors element by element, broadcasting them as NumPy does.
    pub fn zip<const N: usize>(
        tensors: [&Self; N],
        mut function: impl FnMut([Element; N]) -> Element,
    ) -> Result<Self, Fault> {
        let shape = tensors.iter().try_fold(Vec::new(), |shape, tensor| broadcast(&shape, &tensor.shape))?;
        let size = count(&shape)?;
        let offsets = tensors.map(|tensor| strided(&shape, &broadcast_strides(&tensor.shape, shape.len())));
        let operands = |index: usize| std::array::from_fn(|which| tensors[which].get(offsets[which][index]));
        // The result has the type of the last tensor, since the first may be a Boolean condition.
        let integers = tensors.iter().map(|tensor| tensor.integers).reduce(Option::and).flatten();
        Ok(Self::new(shape, (0..size).map(operands).map(&mut function)).typed(integers))
    }

    /// The view of this shape in which a step along each axis moves by its stride.
    pub fn view(&self, shape: Vec<usize>, strides: &[usize]) -> Self {
        let offsets = strided(&shape, strides);
        self.like(shape, offsets.into_iter().map(|offset| self.get(offset)))
    }

    /// The same elements, with these axes in the places of the first, the second and so on.
    pub fn permute(&self, order: &[usize]) -> Self {
        let permute = |values: &[usize]| order.iter().map(|&axis| values[axis]).collect::<Vec<_>>();
        self.view(permute(&self.shape), &permute(&strides(&self.shape)))
    }

    /// Keeps these indices along one axis. `fill` stands in for those that are `None`.
    pub fn pick_or(&self, axis: usize, indices: &[Option<usize>], fill: &Element) -> Result<Self, Fault> {
        let mut shape = self.shape.clone();
        shape[axis] = indices.len();
        let mut elements = Vec::with_capacity(count(&shape)?);
        if indices.is_empty() {
            return Ok(self.like(shape, elements));
        }
        let run: usize = shape[axis + 1..].iter().product();
        for outer in 0..shape[..axis].iter().product() {
            for index in indices {
                let start = index.map(|index| (outer * self.shape[axis] + index) * run);
                elements.extend((0..run).map(|inner| start.map_or(fill.clone(), |at| self.get(at + inner))));
            }
        }
        Ok(self.like(shape, elements))
    }

    /// Keeps these indices along one axis.
    pub fn pick(&self, axis: usize, indices: impl Iterator<Item = usize>) -> Result<Self, Fault> {
        self.pick_or(axis, &indices.map(Some).collect::<Vec<_>>(), &Element::ZERO)
    }

    /// The offsets of the elements, grouped so that only the `inner` axes vary within a group.
    pub fn groups(&self, inner: impl Fn(usize) -> bool) -> impl Iterator<Item = Vec<usize>> {
        let offsets = |wanted: bool| {
            let extent = |axis: usize| if inner(axis) == wanted { self.shape[axis] } else { 1 };
            strided(&(0..self.rank()).map(extent).collect::<Vec<_>>(), &strides(&self.shape))
        };
        let within = offsets(true);
        offsets(false).into_iter().map(move |start| within.iter().map(|offset| start + offset).collect())
    }

    pub fn at(&self, offsets: &[usize]) -> Vec<Element> {
        offsets.iter().map(|&offset| self.get(offset)).collect()
    }

    /// Replaces each of the [`Self::groups`] by as many elements.
    pub fn map_groups(
        &self,
        inner: impl Fn(usize) -> bool,
        mut function: impl FnMut(Vec<Element>) -> Vec<Element>,
    ) -> Self {
        let mut output = vec![Element::ZERO; self.size()];
        for group in self.groups(inner) {
            group.iter().zip(function(self.at(&group))).for_each(|(&offset, value)| output[offset] = value);
        }
        self.like(self.shape.clone(), output)
    }

    /// A list of values, or a single one, shaped to broadcast along one axis of this rank.
    pub fn along(&self, axis: usize, rank: usize) -> Result<Self, Fault> {
        self.reshape((0..rank).map(|other| if other == axis { self.size() } else { 1 }).collect())
    }

    pub fn is_text(&self) -> bool {
        self.integers.is_some_and(|integers| integers.is_text)
    }
}

/// The index of the element at this offset.
pub fn unravel(offset: usize, shape: &[usize]) -> Vec<usize> {
    shape.iter().zip(strides(shape)).map(|(extent, stride)| offset / stride % extent).collect()
}

pub fn finite(value: f64) -> Result<Number, Fault> {
    Number::from_f64(value).ok_or(Fault::NotFinite(value))
}

/// The number of elements, unless it overflows. The other axes of an empty tensor must be within the limit too.
pub fn checked_size(shape: &[usize]) -> Result<usize, Fault> {
    check_rank(shape.len())?;
    match shape.iter().try_fold(1usize, |size, &extent| size.checked_mul(extent.max(1))) {
        Some(size) if !shape.contains(&0) => Ok(size),
        Some(..=MAX_ELEMENTS) => Ok(0),
        _ => Err(too_large(shape)),
    }
}

/// The number of elements, if there is room for them.
pub fn count(shape: &[usize]) -> Result<usize, Fault> {
    Some(checked_size(shape)?).filter(|&size| size <= MAX_ELEMENTS).ok_or_else(|| too_large(shape))
}

pub fn check_rank(rank: usize) -> Result<(), Fault> {
    if rank > MAX_RANK { Err(Fault::TooLarge(format!("a rank of {rank}"), MAX_RANK, "axes")) } else { Ok(()) }
}

fn too_large(shape: &[usize]) -> Fault {
    Fault::TooLarge(format!("the shape {shape:?}"), MAX_ELEMENTS, "elements")
}

pub fn strides(shape: &[usize]) -> Vec<usize> {
    let mut strides = vec![1; shape.len()];
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis] * shape[axis];
    }
    strides
}

/// The offset of each index of `shape`, in row-major order.
pub fn strided(shape: &[usize], strides: &[usize]) -> Vec<usize> {
    shape.iter().zip(strides).fold(vec![0], |starts, (&extent, &stride)| {
        starts.iter().flat_map(|start| (0..extent).map(move |index| start + index * stride)).collect()
    })
}

/// The shape to which two shapes broadcast.
pub fn broadcast(a: &[usize], b: &[usize]) -> Result<Vec<usize>, Fault> {
    let extent = |shape: &[usize], back: usize| shape.iter().rev().nth(back).copied().unwrap_or(1);
    let common = |back: usize| match (extent(a, back), extent(b, back)) {
        (1, other) | (other, 1) => Ok(other),
        (x, y) if x == y => Ok(x),
        _ => Err(Fault::Mismatch(a.into(), b.into())),
    };
    (0..a.len().max(b.len())).rev().map(common).collect()
}

/// The strides of `shape` when it is broadcast to this rank.
pub fn broadcast_strides(shape: &[usize], rank: usize) -> Vec<usize> {
    let own = shape.iter().zip(strides(shape)).map(|(&extent, stride)| if extent == 1 { 0 } else { stride });
    std::iter::repeat_n(0, rank - shape.len()).chain(own).collect()
}
