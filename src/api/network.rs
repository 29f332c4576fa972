//! Networks, and where they come from.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use super::{Error, ErrorKind};
use crate::analysis::property::NetworkFile;
use crate::network::{self, Interface, Numerics};

/// An ONNX model that is yet to be read. A VNN-LIB 2.0 query has a say in how: it can fix dynamic
/// dimensions, and name inner tensors.
#[derive(Clone, Debug)]
pub struct Onnx(pub(super) NetworkFile);

impl Onnx {
    /// A model in a file; a `.gz` file is unpacked.
    pub fn file(path: impl AsRef<Path>) -> Self {
        Self(NetworkFile::new(None, path.as_ref().into()))
    }

    /// A model in memory, which cannot have external data.
    pub fn bytes(bytes: impl Into<Arc<[u8]>>) -> Self {
        Self(NetworkFile { name: None, path: "network".into(), bytes: Some(bytes.into()) })
    }

    /// The model for the network of this name in a VNN-LIB 2.0 query.
    pub fn named(self, name: &str) -> Self {
        Self(NetworkFile { name: Some(name.into()), ..self.0 })
    }

    /// The path of a model that is in a file.
    pub fn path(&self) -> Option<&Path> {
        self.0.bytes.is_none().then_some(&self.0.path)
    }

    /// Reads the model, with 1 for each dynamic dimension.
    pub fn read(&self) -> Result<Network, Error> {
        let network = self.0.read(&Interface::default()).map_err(ErrorKind::Network.because())?;
        Ok(Network { inner: network.into(), path: self.0.path.as_path().into() })
    }

    pub(super) fn files(models: &[Self]) -> Vec<NetworkFile> {
        models.iter().map(|model| model.0.clone()).collect()
    }
}

/// A neural network. Any number of problems and queries can share one, and a clone is cheap.
#[derive(Clone, Debug)]
pub struct Network {
    pub(super) inner: Arc<network::Network>,
    /// What messages call it.
    pub(super) path: Arc<Path>,
}

impl Network {
    /// Reads an ONNX file; a `.gz` file is unpacked.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Onnx::file(path).read()
    }

    /// The names of the ONNX operators that can be read.
    pub fn supported_operators() -> Vec<&'static str> {
        network::operator_names()
    }

    /// The oldest and the newest version of ONNX's operator set that can be read.
    pub fn supported_opsets() -> (i64, i64) {
        network::OPSETS.into()
    }

    /// How many numbers go in, over all input tensors.
    pub fn input_count(&self) -> usize {
        self.inner.input_size()
    }

    /// How many numbers come out, over all output tensors.
    pub fn output_count(&self) -> usize {
        self.inner.output_size()
    }

    /// The name of each output tensor, and how many numbers it has.
    pub fn output_tensors(&self) -> Vec<(String, usize)> {
        self.inner.outputs().iter().map(|port| (port.name.clone(), port.size())).collect()
    }

    /// The shape of the input tensor. Several tensors count as one flat list.
    pub fn input_shape(&self) -> Vec<usize> {
        match self.inner.inputs() {
            [input] => input.shape.clone(),
            _ => vec![self.input_count()],
        }
    }

    /// The same network as `robust` and `attack` see it. If the model has a label output, the only output
    /// left is the one with a number for each class, or else the scores that decide the label.
    pub fn classifier(&self) -> Self {
        match self.inner.classifier() {
            Cow::Borrowed(_) => self.clone(),
            Cow::Owned(inner) => Self { inner: inner.into(), path: self.path.clone() },
        }
    }

    /// What a user should know about any answer on this network. Each job repeats these.
    pub fn warnings(&self) -> &[String] {
        self.inner.warnings()
    }

    /// This network in the arithmetic that a job has been asked for.
    pub(super) fn under(&self, numerics: Numerics) -> Result<Self, Error> {
        let Some(runtime) = numerics.runtime() else { return Ok(self.clone()) };
        let rounded = self.inner.rounded(&self.path, runtime).map_err(ErrorKind::Network.because())?;
        Ok(Self { inner: rounded.into(), path: self.path.clone() })
    }

    /// An error about this network.
    pub(super) fn misfit(&self, cause: &str) -> Error {
        ErrorKind::Network.about(self.path.display())(cause)
    }
}
