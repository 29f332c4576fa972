//! The public interface. It is frozen once released, so its types show nothing of their insides.

mod album;
pub mod attack;
pub mod campaign;
pub mod checker;
mod error;
mod event;
mod export;
pub(crate) mod files;
mod images;
mod job;
mod network;
mod problem;
mod read;
mod robust;
mod settings;
pub mod smtlib;
mod solve;
mod statistics;
mod value;
mod verdict;
mod verify;

pub use error::{Error, ErrorKind};
pub use event::{Event, Observer};
pub use export::{Export, Scenario};
pub use files::prepare_exit;
pub use images::{Batch, Column, Images};
pub(crate) use job::on_large_stack;
pub use network::{Network, Onnx};
pub use problem::{Problem, Term};
pub use robust::{Robustness, Status, robust};
pub use settings::{Dialect, Direction, Encoding, Engine, Settings, Stop, Sums};
pub use solve::{Answer, Document, Input, solve};
pub use statistics::Statistics;
pub use value::Value;
pub use verdict::Verdict;
pub use verify::{Halfspace, Tensor, Verification, verify, verify_box};
