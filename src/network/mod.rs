//! Neural networks as terms, and the properties that people ask of them.
//!
//! By default a network is read over the real numbers: a weight is the exact value of its float, and
//! arithmetic on constants is exact or stays a term.

mod arithmetic;
mod budget;
mod circuit;
mod classes;
mod error;
pub mod images;
mod layered;
mod onnx;
pub mod properties;
mod tensor;

use std::path::{Path, PathBuf};

pub use arithmetic::{Arithmetic, Numerics, Runtime};
pub use error::NetworkError;
pub use layered::{Applied, Layered};
#[cfg(any(test, feature = "fuzzing"))]
pub use onnx::proto;
pub use onnx::{OPSETS, operator_names};

use crate::formula::{Formula, Sort, Term};
use circuit::{Circuit, Wire};
use classes::Classes;

/// A tensor that enters or leaves a network.
#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    pub name: String,
    pub shape: Vec<usize>,
}

impl Port {
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }
}

/// What a query may choose about a model.
#[derive(Clone, Debug, Default)]
pub struct Interface {
    /// The inputs' shapes by position, for their dynamic dimensions. Without one, each is 1.
    /// An input with a default value counts as a weight, unless there is a shape for every input.
    pub input_shapes: Vec<Vec<usize>>,
    /// The names of inner tensors, which become further outputs after the model's own.
    pub hidden: Vec<String>,
    /// With one, the network computes in its own element types, and otherwise in real numbers.
    pub runtime: Option<Runtime>,
}

/// An ONNX file, decoded. It can be read as a [`Network`], and often as layers too.
#[derive(Clone, Debug)]
pub struct Model {
    /// What messages call it.
    path: PathBuf,
    origin: onnx::Origin,
}

impl Model {
    /// A `.gz` file is unpacked.
    pub fn read(path: &Path, interface: &Interface) -> Result<Self, NetworkError> {
        Self::new(path, onnx::Origin::read(path, interface))
    }

    /// For a model in memory. Errors call it `name`.
    pub fn decode(name: &Path, bytes: &[u8], interface: &Interface) -> Result<Self, NetworkError> {
        Self::new(name, onnx::Origin::decode(bytes, interface))
    }

    fn new(path: &Path, origin: Result<onnx::Origin, error::Fault>) -> Result<Self, NetworkError> {
        let origin = origin.map_err(|fault| NetworkError::File { path: path.into(), fault })?;
        Ok(Self { path: path.into(), origin })
    }

    /// The same model with these inner tensors as further outputs.
    fn showing(&self, hidden: Vec<String>) -> Self {
        Self { path: self.path.clone(), origin: self.origin.showing(hidden) }
    }

    pub fn network(&self) -> Result<Network, NetworkError> {
        Network::from_file(&self.path, self.origin.compile())
    }

    /// `None` unless the model has one input, is convolutional or wide, computes in real numbers, and has a form as layers
    /// up to its last product with a matrix.
    pub fn layered(&self) -> Option<Layered> {
        let mut layered = self.origin.layers(self)?;
        name_in(&mut layered.warnings, &self.path);
        Some(layered)
    }
}

fn name_in(warnings: &mut [String], path: &Path) {
    warnings.iter_mut().for_each(|warning| *warning = format!("{}: {warning}", path.display()));
}

/// A function from numbers to numbers, which can be written into any formula.
#[derive(Clone, Debug)]
pub struct Network {
    inputs: Vec<Port>,
    outputs: Vec<Port>,
    circuit: Circuit,
    results: Vec<Wire>,
    classes: Classes,
    warnings: Vec<String>,
    /// So many of those, at their start, apply only over the real numbers.
    real_warnings: usize,
    origin: onnx::Origin,
}

impl Network {
    /// The same model as a runtime computes it. Errors call it `name`.
    pub fn rounded(&self, name: &Path, runtime: Runtime) -> Result<Self, NetworkError> {
        let network = Self::from_file(name, self.origin.compile_for(runtime))?;
        Ok(network.with_view_of(self))
    }

    /// Reads an ONNX file; a `.gz` file is unpacked.
    #[cfg(any(test, feature = "fuzzing"))]
    pub fn read(path: &Path) -> Result<Self, NetworkError> {
        Self::read_with(path, &Interface::default())
    }

    pub fn read_with(path: &Path, interface: &Interface) -> Result<Self, NetworkError> {
        Model::read(path, interface)?.network()
    }

    /// Puts the file's name before the fault, or before each warning.
    fn from_file(path: &Path, read: Result<Self, error::Fault>) -> Result<Self, NetworkError> {
        let mut network = read.map_err(|fault| NetworkError::File { path: path.into(), fault })?;
        name_in(&mut network.warnings, path);
        Ok(network)
    }

    pub fn inputs(&self) -> &[Port] {
        &self.inputs
    }

    pub fn outputs(&self) -> &[Port] {
        &self.outputs
    }

    pub fn input_size(&self) -> usize {
        self.inputs.iter().map(Port::size).sum()
    }

    pub fn output_size(&self) -> usize {
        self.results.len()
    }

    /// What a user should know before trusting a verdict about this model.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The warnings that remain in floating point.
    pub fn warnings_of_runtimes(&self) -> &[String] {
        &self.warnings[self.real_warnings..]
    }

    /// New variables `X_0`, `X_1`, ... for the inputs, and the outputs for those.
    pub fn declare(&self, formula: &mut Formula) -> (Vec<Term>, Vec<Term>) {
        let inputs = self.declare_inputs(formula);
        let outputs = self.circuit.write(formula, &inputs, &self.results);
        (inputs, outputs)
    }

    pub fn declare_inputs(&self, formula: &mut Formula) -> Vec<Term> {
        declare_inputs(formula, self.input_size())
    }

    /// The outputs for these inputs. Both list one tensor after another, each in row-major order.
    /// All applications share their weights.
    pub fn apply(&self, formula: &mut Formula, inputs: &[Term]) -> Result<Vec<Term>, NetworkError> {
        if inputs.len() != self.input_size() {
            return Err(NetworkError::InputCount { expected: self.input_size(), given: inputs.len() });
        }
        Ok(self.circuit.write(formula, inputs, &self.results))
    }
}

/// New variables `X_0`, `X_1`, ...
pub fn declare_inputs(formula: &mut Formula, count: usize) -> Vec<Term> {
    (0..count).map(|index| formula.variable(&format!("X_{index}"), Sort::Real)).collect()
}
