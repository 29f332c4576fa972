//! Networks, and where they come from.

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::{Error, ErrorKind};
use crate::analysis::property::{NetworkFile, Reading, Whole};
use crate::network::{self, Interface, Layered, Numerics, Port};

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
        let model = self.0.read(&Interface::default()).map_err(ErrorKind::Network.because())?;
        let first = Reading::of(&model, Whole::All).map_err(ErrorKind::Network.because())?;
        Ok(Network::new(first, self.0.path.as_path().into()))
    }

    pub(super) fn files(models: &[Self]) -> Vec<NetworkFile> {
        models.iter().map(|model| model.0.clone()).collect()
    }
}

/// A neural network. Any number of problems and queries can share one, and a clone is cheap.
#[derive(Clone, Debug)]
pub struct Network {
    first: Arc<Reading>,
    /// For one that was read as tensors, its terms, once a job has needed them.
    terms: Arc<OnceLock<Result<Arc<network::Network>, Error>>>,
    /// What messages call it.
    pub(super) path: Arc<Path>,
}

impl Network {
    fn new(first: Reading, path: Arc<Path>) -> Self {
        Self { first: first.into(), terms: Arc::default(), path }
    }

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
        self.first.ports()[0].iter().map(Port::size).sum()
    }

    /// How many numbers come out, over all output tensors.
    pub fn output_count(&self) -> usize {
        self.first.ports()[1].iter().map(Port::size).sum()
    }

    /// The name of each output tensor, and how many numbers it has.
    pub fn output_tensors(&self) -> Vec<(String, usize)> {
        self.first.ports()[1].iter().map(|port| (port.name.clone(), port.size())).collect()
    }

    /// The shape of the input tensor. Several tensors count as one flat list.
    pub fn input_shape(&self) -> Vec<usize> {
        match self.first.ports()[0] {
            [input] => input.shape.clone(),
            _ => vec![self.input_count()],
        }
    }

    /// The same network as `robust` and `attack` see it. If the model has a label output, the only output
    /// left is the one with a number for each class, or else the scores that decide the label.
    pub fn classifier(&self) -> Self {
        // One output with a number for each class needs no terms.
        let has_classes = matches!(self.first.ports()[1], [only] if only.size() > 1)
            && matches!(*self.first, Reading::Tensors(_));
        let terms = (!has_classes).then(|| self.terms().ok()).flatten();
        match terms.as_deref().map(network::Network::classifier) {
            Some(Cow::Owned(inner)) => Self::new(Reading::Terms(inner.into()), self.path.clone()),
            _ => self.clone(),
        }
    }

    /// What a user should know about any answer on this network. Each job repeats these.
    pub fn warnings(&self) -> &[String] {
        self.first.warnings()
    }

    /// It fails for a network that is too large for anything but tensors.
    pub(super) fn terms(&self) -> Result<Arc<network::Network>, Error> {
        match &*self.first {
            Reading::Terms(network) => Ok(network.clone()),
            Reading::Tensors(own) => {
                let compile = || own.model().network().map(Arc::new).map_err(ErrorKind::Network.because());
                self.terms.get_or_init(compile).clone()
            }
        }
    }

    /// Its terms in the arithmetic that a job has been asked for.
    pub(super) fn under(&self, numerics: Numerics) -> Result<Arc<network::Network>, Error> {
        let Some(runtime) = numerics.runtime() else { return self.terms() };
        self.terms()?.rounded(&self.path, runtime).map(Arc::new).map_err(ErrorKind::Network.because())
    }

    /// Its tensors, if it has them and the job can take them.
    pub(super) fn tensors(&self, numerics: Numerics, whole: Whole) -> Option<&Arc<Layered>> {
        let Reading::Tensors(own) = &*self.first else { return None };
        (numerics.runtime().is_none() && whole.admits(own)).then_some(own)
    }

    /// Those, or else its terms.
    pub(super) fn reading(&self, numerics: Numerics, whole: Whole) -> Result<Reading, Error> {
        let tensors = self.tensors(numerics, whole).cloned().map(Reading::Tensors);
        tensors.map_or_else(|| self.under(numerics).map(Reading::Terms), Ok)
    }

    /// An error about this network.
    pub(super) fn misfit(&self, cause: &str) -> Error {
        ErrorKind::Network.about(self.path.display())(cause)
    }
}
