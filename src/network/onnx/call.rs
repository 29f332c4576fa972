//! What an operator sees of its node: the inputs and the attributes, checked.

use std::cell::Cell;
use std::path::Path;
use std::rc::Rc;

use super::{proto, stored};
use crate::network::budget::Budget;
use crate::network::circuit::Element;
use crate::network::error::Fault;
use crate::network::tensor::{MAX_ELEMENTS, Tensor, check_rank, finite};
use crate::numbers::Number;

/// Attributes that change no value in inference, for the operators and modes that are supported.
const IRRELEVANT: &[&str] = &[
    "broadcast",
    "consumed_inputs",
    "extrapolation_value",
    "is_test",
    "momentum",
    "ratio",
    "round_mode",
    "saturate",
    "seed",
    "softmax_precision",
    "stash_type",
    "storage_order",
];

pub struct Call<'a> {
    pub node: &'a proto::Node,
    pub opset: i64,
    /// How many results the graph needs: no later one is an output or the input of a node.
    pub needed_results: usize,
    folder: Option<&'a Path>,
    inputs: Vec<Option<Tensor>>,
    /// For each attribute, whether the operator has asked for it.
    read: Rc<[Cell<bool>]>,
}

impl<'a> Call<'a> {
    pub fn new(
        node: &'a proto::Node,
        opset: i64,
        needed_results: usize,
        folder: Option<&'a Path>,
        inputs: Vec<Option<Tensor>>,
    ) -> Self {
        Self {
            node,
            opset,
            needed_results,
            folder,
            inputs,
            read: vec![Cell::new(false); node.attribute.len()].into(),
        }
    }

    /// The same node on other inputs, for an operator that builds on another.
    pub fn with_inputs(&self, inputs: impl IntoIterator<Item = Option<Tensor>>) -> Self {
        Self { inputs: inputs.into_iter().collect(), read: self.read.clone(), ..*self }
    }

    /// Refuses an attribute that the operator has not read. Ignoring it could verify another network than the file's.
    pub fn refuse_unread_attributes(&self) -> Result<(), Fault> {
        let mut unread = self.node.attribute.iter().zip(&*self.read).filter(|(_, read)| !read.get());
        match unread.find(|(attribute, _)| !IRRELEVANT.contains(&attribute.name.as_str())) {
            Some((attribute, _)) => Err(Fault::Unsupported(format!("attribute {:?}", attribute.name))),
            None => Ok(()),
        }
    }

    pub fn optional(&self, index: usize) -> Option<&Tensor> {
        self.inputs.get(index)?.as_ref()
    }

    pub fn input(&self, index: usize) -> Result<&Tensor, Fault> {
        self.optional(index).ok_or_else(|| Fault::Missing(format!("input {index}")))
    }

    pub fn input_count(&self) -> usize {
        self.inputs.len()
    }

    /// The inputs after the first, for an operator that takes any number.
    pub fn further_inputs(&self) -> impl Iterator<Item = &Tensor> {
        self.inputs.iter().skip(1).flatten()
    }

    pub fn attribute(&self, name: &str) -> Option<&'a proto::Attribute> {
        let index = self.node.attribute.iter().position(|attribute| attribute.name == name)?;
        self.read[index].set(true);
        Some(&self.node.attribute[index])
    }

    pub fn integer(&self, name: &str) -> Option<i64> {
        self.attribute(name).map(|attribute| attribute.i)
    }

    pub fn flag(&self, name: &str, default: bool) -> bool {
        self.integer(name).map_or(default, |value| value != 0)
    }

    pub fn number(&self, name: &str, default: f32) -> Result<Number, Fault> {
        finite(self.attribute(name).map_or(default, |attribute| attribute.f).into())
    }

    /// An attribute that lists numbers, as a tensor of one axis.
    pub fn numbers(&self, name: &str) -> Result<Option<Tensor>, Fault> {
        let list = |floats: &[f32]| {
            let elements = floats.iter().map(|&value| finite(value.into()).map(Element::Known));
            Ok(Tensor::new(vec![floats.len()], elements.collect::<Result<Vec<_>, _>>()?))
        };
        self.attribute(name).map(|attribute| list(&attribute.floats)).transpose()
    }

    /// An attribute that is one size of at least 1.
    pub fn extent(&self, name: &str) -> Result<usize, Fault> {
        match extents(name, &[self.integer(name).ok_or_else(|| Fault::Missing(format!("`{name}`")))?])?[0] {
            0 => Err(Fault::Invalid(format!("{name} = 0"))),
            extent => Ok(extent),
        }
    }

    pub fn text(&self, name: &str, default: &'a str) -> &'a str {
        self.attribute(name).map_or(default, |attribute| &attribute.s)
    }

    pub fn tensor(&self, name: &str, budget: &mut Budget) -> Result<Option<Tensor>, Fault> {
        let stored = self.attribute(name).and_then(|attribute| attribute.t.as_ref());
        stored.map(|stored| stored::decode(stored, self.folder, budget)).transpose()
    }

    /// An attribute that lists `length` sizes, none less than `least`.
    pub fn extents(&self, name: &str, length: usize, least: usize) -> Result<Option<Vec<usize>>, Fault> {
        let Some(attribute) = self.attribute(name) else { return Ok(None) };
        let extents = extents(name, &attribute.ints)?;
        let valid = extents.len() == length && extents.iter().all(|&extent| extent >= least);
        if valid { Ok(Some(extents)) } else { Err(Fault::Invalid(format!("{name} = {extents:?}"))) }
    }

    /// The constants in the input at `index`, which the specification calls `name`.
    pub fn constants(&self, name: &str, index: usize) -> Result<Option<Vec<f64>>, Fault> {
        let value = |element: Element| element.known().map(Number::nearest);
        let values = self.optional(index).map(|tensor| tensor.elements().map(value).collect::<Option<_>>());
        values
            .map(|values| values.ok_or_else(|| Fault::NotConstant(format!("the input `{name}`"))))
            .transpose()
    }

    /// A list that is an attribute in early opsets, and the input at `index` in later ones.
    pub fn integers(&self, name: &str, index: usize) -> Result<Option<Vec<i64>>, Fault> {
        if let Some(attribute) = self.attribute(name) {
            return Ok(Some(attribute.ints.clone()));
        }
        Ok(self.constants(name, index)?.map(|values| values.into_iter().map(|value| value as i64).collect()))
    }

    pub fn required_integers(&self, name: &str, index: usize) -> Result<Vec<i64>, Fault> {
        self.integers(name, index)?.ok_or_else(|| Fault::Missing(format!("`{name}`")))
    }

    /// The one integer in the input at `index`.
    pub fn constant_integer(&self, name: &str, index: usize) -> Result<Option<i64>, Fault> {
        match self.constants(name, index)?.as_deref() {
            None => Ok(None),
            Some(&[value]) => Ok(Some(value as i64)),
            Some(values) => Err(Fault::Invalid(format!("{name} = {values:?}"))),
        }
    }

    /// The distinct axes, below `rank`, of the attribute `axes` or of the input at `index`.
    pub fn axes(&self, index: usize, rank: usize) -> Result<Option<Vec<usize>>, Fault> {
        self.integers("axes", index)?.map(|given| distinct_axes(&given, rank)).transpose()
    }

    /// The attribute `axis`, below `rank`.
    pub fn axis(&self, default: i64, rank: usize) -> Result<usize, Fault> {
        position("axis", self.integer("axis").unwrap_or(default), rank)
    }

    /// A scalar that is an attribute in early opsets, and the input at `index` in later ones.
    pub fn scalar(&self, name: &str, index: usize) -> Result<Option<Element>, Fault> {
        match (self.attribute(name), self.optional(index)) {
            (Some(attribute), _) => Element::from_float(attribute.f.into()).map(Some),
            (None, Some(tensor)) => Ok(Some(tensor.reshape(Vec::new())?.get(0))),
            (None, None) => Ok(None),
        }
    }
}

/// An index below `extent`; a negative one counts from the end.
pub fn position(name: &str, index: i64, extent: usize) -> Result<usize, Fault> {
    let from_start = if index < 0 { index + extent as i64 } else { index };
    let valid = usize::try_from(from_start).ok().filter(|&position| position < extent);
    valid.ok_or_else(|| Fault::Invalid(format!("{name} {index}, of {extent},")))
}

pub fn distinct_axes(given: &[i64], rank: usize) -> Result<Vec<usize>, Fault> {
    check_rank(given.len())?;
    let axes = given.iter().map(|&axis| position("axis", axis, rank)).collect::<Result<Vec<_>, _>>()?;
    let repeats = (0..axes.len()).any(|index| axes[..index].contains(&axes[index]));
    if repeats { Err(Fault::Invalid(format!("the list of axes {given:?}"))) } else { Ok(axes) }
}

/// Sizes, each small enough that arithmetic on a few of them cannot overflow.
pub fn extents(name: &str, given: &[i64]) -> Result<Vec<usize>, Fault> {
    let extent = |&value: &i64| match usize::try_from(value) {
        Ok(extent) if extent <= MAX_ELEMENTS => Ok(extent),
        Ok(_) => Err(Fault::TooLarge(format!("{name} = {given:?}"), MAX_ELEMENTS, "elements")),
        Err(_) => Err(Fault::Invalid(format!("{name} = {given:?}"))),
    };
    given.iter().map(extent).collect()
}

/// The fault for a value of a string attribute that names a mode.
pub fn unsupported_mode(name: &str, value: &str) -> Fault {
    Fault::Unsupported(format!("{name} {value:?}"))
}
