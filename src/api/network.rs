//! Networks, and where they come from.

use std::path::Path;
use std::sync::Arc;

use super::{Error, ErrorKind};
use crate::analysis::property::NetworkFile;
use crate::network::{self, Interface};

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

    /// Reads the model, with 1 for each dynamic dimension.
    pub fn read(&self) -> Result<Network, Error> {
        self.0.read(&Interface::default()).map(Network).map_err(ErrorKind::Network.because())
    }
}

/// A neural network. Any number of problems and queries can share one.
#[derive(Clone, Debug)]
pub struct Network(pub(super) network::Network);

impl Network {
    /// Reads an ONNX file; a `.gz` file is unpacked.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Onnx::file(path).read()
    }

    /// How many numbers go in, over all input tensors.
    pub fn input_count(&self) -> usize {
        self.0.input_size()
    }

    /// The shape of the input tensor. Several tensors count as one flat list.
    pub fn input_shape(&self) -> Vec<usize> {
        match self.0.inputs() {
            [input] => input.shape.clone(),
            _ => vec![self.input_count()],
        }
    }
}
