//! Operators that only move elements. Each runs as it does for a circuit, on new inputs, and the result shows
//! where every element went.

use super::{Builder, Varying, layout_of};
use crate::formula::tensor::Operator;
use crate::network::budget::Budget;
use crate::network::circuit::Element;
use crate::network::onnx::Run;
use crate::network::onnx::proto::Node;
use crate::network::tensor::Tensor;

/// Whether an operator may do so. Whether it does, as `Resize` can, shows in its result.
pub fn is_moving(node: &Node) -> bool {
    const MOVING: &str = "Cast Concat DepthToSpace Dropout Expand Flatten Gather Identity Pad Reshape Resize Shape \
                          Slice SpaceToDepth Split Squeeze Tile Transpose Unsqueeze Upsample";
    MOVING.split(' ').any(|name| name == node.op_type)
}

impl Builder {
    /// Gives the results that vary. The others stay among the run's constants.
    pub(super) fn trace<'a>(
        &mut self,
        run: &mut Run<'a>,
        node: &'a Node,
        operands: &[Option<Varying>],
    ) -> Option<Vec<(&'a str, Varying)>> {
        let named =
            node.input.iter().zip(operands).filter_map(|(name, x)| Some((name.as_str(), x.as_ref()?)));
        self.stand_in(run, named);
        run.circuit.check().and_then(|()| run.node(node)).ok()?;
        let (sources, mut results) = (Vec::from_iter(operands.iter().flatten()), Vec::new());
        for name in node.output.iter().filter(|&name| run.used.contains(&**name)) {
            let tensor = run.tensors.get(&**name)?.plain()?;
            if tensor.is_known() {
                continue;
            }
            let origin = |element: Element| match element {
                Element::Wire(wire) => run.circuit.input_number(wire).map(Some),
                element => element.known().map(|_| None),
            };
            let origins: Vec<Option<usize>> = tensor.elements().map(origin).collect::<Option<_>>()?;
            let shape = Some(tensor.shape.clone()).filter(|_| tensor.integers.is_none())?;
            let constants =
                tensor.map(|element| element.known().cloned().map_or(Element::ZERO, Element::Known));
            let mut result = self.gather(&sources, &origins, &shape, &mut run.circuit.budget)?;
            if constants.has_more_nonzeros(0) {
                result = self.shifted(&result, &constants, &mut run.circuit.budget)?;
            }
            results.push((name.as_str(), result));
        }
        Some(results)
    }

    /// A layer with these values.
    pub(super) fn constant(&mut self, values: &Tensor, budget: &mut Budget) -> Option<Varying> {
        let zeros =
            self.push(Operator::Gather(vec![None; values.size()]), vec![0], values.shape.clone(), budget)?;
        self.shifted(&zeros, values, budget)
    }

    /// Lets new inputs of the circuit stand for these tensors, numbered from zero. Gives their count.
    pub(super) fn stand_in<'a, 'b>(
        &self,
        run: &mut Run<'a>,
        tensors: impl Iterator<Item = (&'a str, &'b Varying)>,
    ) -> usize {
        tensors.fold(0, |first, (name, x)| {
            let numbers = first..first + self.layout(x).size();
            let inputs =
                Tensor::new(x.shape.clone(), numbers.clone().map(|number| run.circuit.input(number)));
            run.tensors.insert(name, inputs.into());
            numbers.end
        })
    }

    /// A tensor whose elements come from these places in the `sources`, counted through all, or else are zero.
    pub(super) fn gather(
        &mut self,
        sources: &[&Varying],
        origins: &[Option<usize>],
        shape: &[usize],
        budget: &mut Budget,
    ) -> Option<Varying> {
        let (mut total, mut first) = (None, 0);
        for &x in sources {
            let (before, after) = (self.layout(x), layout_of(shape));
            let offset =
                |origin: &Option<usize>| (*origin)?.checked_sub(first).filter(|&at| at < before.size());
            let offsets: Vec<Option<usize>> = origins.iter().map(offset).collect();
            let part = if offsets.iter().copied().eq((0..before.size()).map(Some)) {
                Varying { shape: shape.into(), ..*x }
            } else {
                let source = |neuron| offsets[after.offset(neuron)].map(|at| before.neuron(at) as u32);
                let gather = Operator::Gather((0..after.size()).map(source).collect());
                self.push(gather, vec![x.layer], shape.into(), budget)?
            };
            total =
                Some(total.map_or(Some(part.clone()), |total| self.combine("Add", &total, &part, budget))?);
            first += before.size();
        }
        total
    }
}
