//! What can be wrong with a network.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum NetworkError {
    #[error("{}: {fault}", path.display())]
    File { path: PathBuf, fault: Fault },
    #[error("the network takes {expected} inputs, not {given}")]
    InputCount { expected: usize, given: usize },
}

/// A fault in a model. Names from the file are printed with escapes, since they can hold anything.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the file is truncated, or is not an ONNX model ({0})")]
    Decode(#[from] prost::DecodeError),
    #[error("the file is truncated, or is not an ONNX model (it has no {0})")]
    Incomplete(&'static str),
    #[error("node {name:?} ({}): {fault}", operator.escape_debug())]
    InNode { name: String, operator: String, fault: Box<Fault> },
    #[error("tensor {name:?}: {fault}")]
    InTensor { name: String, fault: Box<Fault> },
    #[error("unsupported {0}")]
    Unsupported(String),
    #[error("no input, weight or node gives the tensor {0:?}")]
    Undefined(String),
    #[error("the tensor {0:?} depends on itself")]
    Cycle(String),
    #[error("{0} is missing")]
    Missing(String),
    #[error("{0:.400} is not valid")]
    Invalid(String),
    #[error("{0} must be constant")]
    NotConstant(String),
    #[error("a weight is {0}, and weights must be finite")]
    NotFinite(f64),
    #[error("an infinite constant makes a result infinite or NaN, and results must be real numbers")]
    InfiniteResult,
    #[error("the shapes {0:?} and {1:?} do not fit together")]
    Mismatch(Vec<usize>, Vec<usize>),
    #[error("its shape is {shape:?}, but it holds {bytes} bytes of data")]
    DataSize { shape: Vec<usize>, bytes: usize },
    #[error("{0:.200} is too large: the limit is {1} {2}")]
    TooLarge(String, usize, &'static str),
    #[error("external data {0:?} lies outside the model's folder")]
    OutsideFolder(String),
    #[error("cannot read external data {0:?}: {1}")]
    External(String, io::Error),
}

impl Fault {
    pub fn in_tensor(self, name: &str) -> Self {
        Self::InTensor { name: name.into(), fault: self.into() }
    }
}
