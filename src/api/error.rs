//! The public error.

use std::fmt::Display;

/// Why a call was refused. Its text names the cause, and the problem is as it was before.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// What sort of fault this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

/// The sorts of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A text cannot be read as a formula, a property or a term.
    Text,
    /// A network cannot be read, or does not fit its inputs or its property.
    Network,
    /// A name is taken, or is not known.
    Name,
    /// A function is unknown, operands are wrong in number or sort, or a constant is not finite.
    Operand,
    /// A term belongs to another problem.
    ForeignTerm,
    /// The last query found no solution, or there have been assertions since.
    NoModel,
    /// Images or labels cannot be read, or do not fit the network.
    Images,
    /// A setting or an argument is out of its range.
    Setting,
    /// The operating system refused to start a thread.
    System,
    /// A campaign's suite or folder cannot be used, or Slurm has refused a request.
    Campaign,
    /// A file cannot be written.
    Write,
    /// A certificate cannot be read, or is refused.
    Certificate,
    /// A stop or the time limit ended a job that has no verdict for that, such as a check.
    Stopped,
}

impl ErrorKind {
    pub(super) fn with(self, message: impl Display) -> Error {
        Error { kind: self, message: message.to_string() }
    }

    pub(super) fn because<Cause: Display>(self) -> impl Fn(Cause) -> Error {
        move |cause| self.with(cause)
    }

    /// Like `because`, with the name of a file or a setting before the cause.
    pub(super) fn about<Cause: Display>(self, subject: impl Display) -> impl Fn(Cause) -> Error {
        move |cause| self.with(format_args!("{subject}: {cause}"))
    }
}
