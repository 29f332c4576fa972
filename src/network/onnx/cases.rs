//! Tensors whose shape depends on the input, as that of a slice at a computed position does.
//!
//! Such a tensor has a variant for each value of the integers that decide it. Each node that reads it runs
//! once for each distinct variant, until the results have one shape again. Those are then merged into one
//! tensor, whose elements choose among the variants.

use rustc_hash::FxHashMap;

use super::proto::Node;
use crate::network::budget::ELEMENT;
use crate::network::circuit::{Circuit, Element, Wire};
use crate::network::error::Fault;
use crate::network::tensor::{Tensor, count, unravel};

/// Larger variants are seldom equal, and comparing them would take long.
const MAX_COMPARED: usize = 1024;

/// An integer that decides the variant. Each value beyond an end has the variant of that end.
#[derive(Clone, Copy)]
struct Selector {
    wire: Wire,
    first: i64,
    last: i64,
}

#[derive(Clone)]
pub struct Cases {
    selectors: Vec<Selector>,
    /// For each combination of their values, in row-major order, its variant. Where a runtime fails, there is none.
    table: Vec<Option<usize>>,
    variants: Vec<Tensor>,
}

impl From<Tensor> for Cases {
    fn from(tensor: Tensor) -> Self {
        Self { selectors: Vec::new(), table: vec![Some(0)], variants: vec![tensor] }
    }
}

impl Selector {
    fn count(&self) -> usize {
        (self.last - self.first + 1) as usize
    }
}

/// The same selectors once each, with room for the values of all their repeats.
fn united(selectors: impl Iterator<Item = Selector>) -> Vec<Selector> {
    let mut all: Vec<Selector> = Vec::new();
    for new in selectors {
        match all.iter_mut().find(|old| old.wire == new.wire) {
            Some(old) => (old.first, old.last) = (old.first.min(new.first), old.last.max(new.last)),
            None => all.push(new),
        }
    }
    all
}

/// Each combination of the selectors' values, in row-major order.
fn combinations(
    circuit: &mut Circuit,
    selectors: &[Selector],
) -> Result<impl Iterator<Item = Vec<(Wire, i64)>> + use<>, Fault> {
    let (shape, selectors): (Vec<usize>, Vec<Selector>) =
        selectors.iter().map(|own| (own.count(), *own)).unzip();
    circuit.budget.afford(count(&shape)? * (1 + shape.len()) * ELEMENT)?;
    Ok((0..count(&shape)?).map(move |case| {
        let values = selectors.iter().zip(unravel(case, &shape));
        values.map(|(selector, step)| (selector.wire, selector.first + step as i64)).collect()
    }))
}

fn value_of(wire: Wire, values: &[(Wire, i64)]) -> i64 {
    values.iter().find(|(own, _)| *own == wire).expect("each selector has a value").1
}

impl Cases {
    /// If there is only one case, its tensor.
    pub fn plain(&self) -> Option<&Tensor> {
        self.variants.first().filter(|_| self.selectors.is_empty())
    }

    pub fn map(&self, function: impl FnMut(&Tensor) -> Tensor) -> Self {
        Self { variants: self.variants.iter().map(function).collect(), ..self.clone() }
    }

    pub fn is_floating(&self) -> bool {
        self.variants.iter().any(|variant| variant.integers.is_none())
    }

    /// Splits the starts and the ends of a Slice into the cases of their values.
    pub fn split_positions(
        circuit: &mut Circuit,
        node: &Node,
        inputs: &mut [Option<Self>],
    ) -> Result<(), Fault> {
        let [Some(data), Some(starts), Some(ends), rest @ ..] = inputs else { return Ok(()) };
        if node.op_type != "Slice" {
            return Ok(());
        }
        let axes = rest.first().and_then(|axes| axes.as_ref()?.plain());
        let is_sliced = |axis: usize, rank: usize| {
            let names = [axis as i64, axis as i64 - rank as i64].map(Element::whole);
            axes.is_none_or(|axes| axes.elements().any(|given| names.contains(&given)))
        };
        let extents = data.variants.iter().flat_map(|data| {
            (0..data.rank()).filter(|&axis| is_sliced(axis, data.rank())).map(|axis| data.shape[axis])
        });
        let extent = extents.max().unwrap_or(0);
        for positions in [starts, ends] {
            if let Some(tensor) = positions.plain().filter(|tensor| !tensor.is_known()) {
                *positions = Self::of_positions(circuit, tensor, extent)?;
            }
        }
        Ok(())
    }

    /// A slice clamps its positions to an axis, so beyond that extent they all act alike.
    fn of_positions(circuit: &mut Circuit, positions: &Tensor, extent: usize) -> Result<Self, Fault> {
        let mut selectors = Vec::new();
        for position in positions.elements() {
            let Element::Wire(wire) = position else { continue };
            let (wire, shift) = circuit.as_shifted(wire);
            let (reach, range) = (extent as i64 + 1, circuit.range(&Element::Wire(wire)));
            let [first, last] =
                [-reach, reach].map(|end| (end - shift).min(range.hi as i64).max(range.lo as i64));
            selectors.push(Selector { wire, first, last });
        }
        let selectors = united(selectors.into_iter());
        let mut variants = Vec::new();
        for values in combinations(circuit, &selectors)? {
            circuit.budget.afford(positions.cost())?;
            variants.push(positions.map(|position| match position {
                Element::Wire(wire) => {
                    let (wire, shift) = circuit.as_shifted(wire);
                    Element::whole(value_of(wire, &values).saturating_add(shift))
                }
                constant => constant,
            }));
        }
        Ok(Self { selectors, table: (0..variants.len()).map(Some).collect(), variants })
    }

    /// The results of a node, given how to `run` it on ordinary tensors.
    pub fn run(
        circuit: &mut Circuit,
        inputs: &[Option<Self>],
        mut run: impl FnMut(&mut Circuit, Vec<Option<Tensor>>) -> Result<Vec<Tensor>, Fault>,
    ) -> Result<Vec<Self>, Fault> {
        let selectors = united(inputs.iter().flatten().flat_map(|input| input.selectors.iter().copied()));
        let (mut variants, mut rows) = (Vec::<Vec<Tensor>>::new(), Vec::new());
        let (mut known, mut failure) = (FxHashMap::<Vec<usize>, Option<Vec<usize>>>::default(), None);
        for values in combinations(circuit, &selectors)? {
            circuit.budget.afford(inputs.len() * ELEMENT)?;
            let Some(key) =
                inputs.iter().flatten().map(|input| input.variant(&values)).collect::<Option<Vec<_>>>()
            else {
                rows.push(None);
                continue;
            };
            if !known.contains_key(&key) {
                let mut chosen = key.iter();
                let tensors =
                    inputs.iter().map(|input| Some(input.as_ref()?.variants[*chosen.next()?].clone()));
                let row = match run(circuit, tensors.collect()) {
                    Ok(results) => {
                        variants.resize(results.len(), Vec::new());
                        Some(
                            variants
                                .iter_mut()
                                .zip(results)
                                .map(|(all, new)| intern(circuit, all, new))
                                .collect(),
                        )
                    }
                    Err(fault @ (Fault::Mismatch(..) | Fault::Invalid(_))) => {
                        failure.get_or_insert(fault);
                        None
                    }
                    Err(fault) => return Err(fault),
                };
                known.insert(key.clone(), row);
            }
            rows.push(known[&key].clone());
        }
        if rows.iter().all(Option::is_none) {
            return Err(failure.unwrap_or(Fault::Invalid("every position of a slice".into())));
        }
        let result = |(index, variants): (usize, Vec<Tensor>)| {
            let table = rows.iter().map(|row| row.as_ref().map(|row| row[index])).collect();
            let cases = Self { selectors: selectors.clone(), table, variants };
            // Constant integers may yet be needed as shapes or as indices.
            let is_needed =
                cases.variants.iter().all(|variant| variant.integers.is_some() && variant.is_known());
            let merges = cases.variants.len() == 1 || (cases.has_one_shape() && !is_needed);
            if merges { cases.merge(circuit).map(Self::from) } else { Ok(cases) }
        };
        variants.into_iter().enumerate().map(result).collect()
    }

    fn variant(&self, values: &[(Wire, i64)]) -> Option<usize> {
        let step =
            |own: &Selector| (value_of(own.wire, values).clamp(own.first, own.last) - own.first) as usize;
        self.table[self.selectors.iter().fold(0, |case, own| case * own.count() + step(own))]
    }

    fn has_one_shape(&self) -> bool {
        self.variants.iter().all(|variant| variant.shape == self.variants[0].shape)
    }

    /// One tensor for all cases. Where a runtime fails, it has the values of a neighbouring case.
    pub fn merge(&self, circuit: &mut Circuit) -> Result<Tensor, Fault> {
        let first = &self.variants[0];
        if self.variants.len() == 1 {
            return Ok(first.clone());
        } else if !self.has_one_shape() {
            return Err(Fault::NotConstant("the shape".into()));
        }
        let (mut merged, mut previous) = (Vec::<Element>::new(), Vec::new());
        for offset in 0..first.size() {
            let values: Vec<Element> = self.variants.iter().map(|variant| variant.get(offset)).collect();
            // Neighbouring elements mostly vary alike.
            merged.push(match merged.last().filter(|_| values == previous) {
                Some(last) => last.clone(),
                None => {
                    circuit.budget.afford(self.table.len() * ELEMENT)?;
                    choose(circuit, &self.selectors, &self.table, &values).expect("some case has a variant")
                }
            });
            previous = values;
        }
        Ok(first.like(first.shape.clone(), merged))
    }
}

/// The position of `new` among the variants, to which it is added if need be.
fn intern(circuit: &mut Circuit, variants: &mut Vec<Tensor>, new: Tensor) -> usize {
    let compared = if new.size() <= MAX_COMPARED { &variants[..] } else { &[] };
    circuit.budget.spend(compared.len() * (1 + new.size()));
    let equal = compared.iter().position(|old| old.shape == new.shape && old.elements().eq(new.elements()));
    equal.unwrap_or_else(|| {
        variants.push(new);
        variants.len() - 1
    })
}

/// The value of the variant that the selectors pick from the table, unless the table has none at all.
fn choose(
    circuit: &mut Circuit,
    selectors: &[Selector],
    table: &[Option<usize>],
    values: &[Element],
) -> Option<Element> {
    let Some((selector, rest)) = selectors.split_first() else { return Some(values[table[0]?].clone()) };
    let parts = (selector.first..).zip(table.chunks(table.len() / selector.count()));
    let mut pieces: Vec<_> =
        parts.filter_map(|(start, part)| Some((start, choose(circuit, rest, part, values)?))).collect();
    pieces.dedup_by(|(_, later), (_, earlier)| later == earlier);
    (!pieces.is_empty()).then(|| circuit.piecewise(&Element::Wire(selector.wire), &pieces))
}
