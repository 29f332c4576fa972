//! Matrix products. With constant weights, each neuron is one row over a list that its layer shares.

use rustc_hash::FxHashMap;

use crate::network::circuit::{Circuit, Element};
use crate::network::error::Fault;
use crate::network::onnx::call::Call;
use crate::network::tensor::{Tensor, broadcast, broadcast_strides, count, strided};
use crate::numbers::Number;

/// A matrix with fewer than one nonzero entry in this many is sparse, as is a graph's incidence
/// matrix. Its rows list only the operands that count.
const SPARSE: usize = 32;

pub fn matmul(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    product(circuit, call.input(0)?, call.input(1)?)
}

/// The product of two stacks of matrices, as in NumPy's `matmul`.
pub fn product(circuit: &mut Circuit, a: &Tensor, b: &Tensor) -> Result<Tensor, Fault> {
    let mut product = multiply(circuit, &Vectors::rows(a)?, &Vectors::columns(b)?)?;
    // A vector counts as a matrix of one row or column, whose extra axis goes again.
    let rows_axis = product.rank() - 2;
    if b.rank() == 1 {
        product.shape.pop();
    }
    if a.rank() == 1 {
        product.shape.remove(rows_axis);
    }
    Ok(product)
}

pub fn gemm(call: &Call, circuit: &mut Circuit) -> Result<Tensor, Fault> {
    let (a, b) = (call.input(0)?, call.input(1)?);
    if a.rank() != 2 || b.rank() != 2 {
        return Err(Fault::Mismatch(a.shape.clone(), b.shape.clone()));
    }
    let left = if call.flag("transA", false) { Vectors::columns(a) } else { Vectors::rows(a) }?;
    let right = if call.flag("transB", false) { Vectors::rows(b) } else { Vectors::columns(b) }?;
    let (alpha, beta) = (call.number("alpha", 1.0)?, call.number("beta", 1.0)?);
    let (product, zero) = (multiply(circuit, &left, &right)?, Tensor::scalar(Number::ZERO));
    let summands = [&product, call.optional(2).unwrap_or(&zero)];
    let result = Tensor::zip(summands, |[x, bias]| circuit.sum([(alpha.clone(), x), (beta.clone(), bias)]))?;
    Ok(result.typed(a.integers))
}

/// The rows or the columns of a stack of matrices.
struct Vectors<'a> {
    tensor: &'a Tensor,
    stack: &'a [usize],
    /// How many vectors a matrix has, and how far apart they start.
    count: usize,
    spacing: usize,
    /// How many elements a vector has, and how far apart they lie.
    length: usize,
    step: usize,
}

impl<'a> Vectors<'a> {
    fn rows(tensor: &'a Tensor) -> Result<Self, Fault> {
        let (stack, count, length) = match tensor.shape[..] {
            [] => return Err(Fault::Invalid("a scalar factor".into())),
            [length] => (&[][..], 1, length),
            [ref stack @ .., count, length] => (stack, count, length),
        };
        Ok(Self { tensor, stack, count, spacing: length, length, step: 1 })
    }

    fn columns(tensor: &'a Tensor) -> Result<Self, Fault> {
        let rows = Self::rows(tensor)?;
        let columns = Self { count: rows.length, spacing: 1, length: rows.count, step: rows.length, ..rows };
        Ok(if tensor.rank() == 1 { rows } else { columns })
    }

    /// For each element of a product of this shape, where its vector starts. The vectors vary along `axis`.
    fn starts(&self, shape: &[usize], axis: usize) -> Vec<usize> {
        let mut strides = broadcast_strides(self.stack, shape.len() - 2);
        strides.iter_mut().for_each(|stride| *stride *= self.count * self.length);
        strides.extend([0, 0]);
        strides[axis] = self.spacing;
        strided(shape, &strides)
    }

    fn offsets(&self, start: usize) -> impl Iterator<Item = usize> {
        (0..self.length).map(move |index| start + index * self.step)
    }

    fn elements(&self, start: usize) -> impl Iterator<Item = Element> {
        self.offsets(start).map(|offset| self.tensor.get(offset))
    }

    fn is_sparse(&self) -> bool {
        !self.tensor.has_more_nonzeros(self.tensor.size() / SPARSE)
    }
}

fn multiply(circuit: &mut Circuit, left: &Vectors, right: &Vectors) -> Result<Tensor, Fault> {
    if left.length != right.length {
        return Err(Fault::Mismatch(left.tensor.shape.clone(), right.tensor.shape.clone()));
    }
    let shape = [broadcast(left.stack, right.stack)?, vec![left.count, right.count]].concat();
    let room_for_all_products = count(&[count(&shape)?, left.length]);
    let mut sides =
        [(left, left.starts(&shape, shape.len() - 2)), (right, right.starts(&shape, shape.len() - 1))];
    sides.sort_by_cached_key(|(side, _)| side.tensor.is_known());
    let [(operands, operand_starts), (weights, weight_starts)] = sides;
    let pairs = operand_starts.into_iter().zip(weight_starts);
    let is_layer = left.length > 0 && weights.tensor.is_known() && !operands.tensor.is_known();
    if is_layer && (room_for_all_products.is_err() || !weights.is_sparse()) {
        let (mut lists, mut matrices) = (FxHashMap::default(), FxHashMap::default());
        let neuron = |(operand_start, weight_start): (usize, usize)| {
            let list =
                *lists.entry(operand_start).or_insert_with(|| circuit.list(operands.elements(operand_start)));
            let first = weight_start - weight_start % (weights.count * weights.length);
            let matrix = matrices.entry(first).or_insert_with(|| {
                weights.tensor.vectors(
                    first,
                    [weights.count, weights.spacing],
                    [weights.length, weights.step],
                )
            });
            let row = &matrix[(weight_start - first) / weights.spacing];
            circuit.budget.check().map(|()| circuit.row(list, row.clone(), Number::ZERO))
        };
        return Ok(left.tensor.like(shape, pairs.map(neuron).collect::<Result<Vec<_>, _>>()?));
    }
    room_for_all_products?;
    let dot = |(operand_start, weight_start)| {
        circuit.dot(weights.elements(weight_start).zip(operands.elements(operand_start)))
    };
    Ok(left.tensor.like(shape, pairs.map(dot)))
}
