//! Operators that only move elements. Each runs as it does for a circuit, on new inputs, and the result shows
//! where every element went.

use super::{Builder, Varying, layout_of};
use crate::formula::tensor::Operator;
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
        // Each operand, with the number of its first input.
        let (mut sources, mut count) = (Vec::new(), 0);
        for (name, x) in node.input.iter().zip(operands).filter_map(|(name, x)| Some((name, x.as_ref()?))) {
            let numbers = count..count + self.layout(x).size();
            let inputs =
                Tensor::new(x.shape.clone(), numbers.clone().map(|number| run.circuit.input(number)));
            run.tensors.insert(name, inputs.into());
            sources.push((x, count));
            count = numbers.end;
        }
        run.circuit.check().and_then(|()| run.node(node)).ok()?;
        let mut results = Vec::new();
        for name in node.output.iter().filter(|&name| run.used.contains(&**name)) {
            let tensor = run.tensors.get(&**name)?.plain()?;
            if tensor.is_known() {
                continue;
            }
            let origin = |element: Element| match element {
                Element::Wire(wire) => run.circuit.input_number(wire).map(Some),
                element => (element == Element::ZERO).then_some(None),
            };
            let origins: Vec<Option<usize>> = tensor.elements().map(origin).collect::<Option<_>>()?;
            let shape = Some(tensor.shape.clone()).filter(|_| tensor.integers.is_none())?;
            let mut total = None;
            for &(x, first) in &sources {
                let (budget, size) = (&mut run.circuit.budget, self.layout(x).size());
                let offset = |origin: &Option<usize>| {
                    origin.and_then(|at| at.checked_sub(first)).filter(|&at| at < size)
                };
                let offsets: Vec<Option<usize>> = origins.iter().map(offset).collect();
                let part = if offsets.iter().copied().eq((0..size).map(Some)) {
                    Varying { shape: shape.clone(), ..*x }
                } else {
                    let (before, after) = (self.layout(x), layout_of(&shape));
                    let source = |neuron| offsets[after.offset(neuron)].map(|at| before.neuron(at) as u32);
                    let gather = Operator::Gather((0..after.size()).map(source).collect());
                    self.push(gather, vec![x.layer], shape.clone(), budget)?
                };
                total = Some(total.map_or(Some(part.clone()), |total| self.add(&total, &part, budget))?);
            }
            results.push((name.as_str(), total?));
        }
        Some(results)
    }
}
