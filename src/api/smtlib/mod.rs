//! SMT-LIB scripts with any number of checks, answered command by command.
//!
//! ```
//! use icpsolve::smtlib::Session;
//! use icpsolve::{Error, Input, Settings};
//!
//! let (mut session, mut printed) = (Session::new(&Settings::default())?, Vec::new());
//! for commands in ["(declare-const x Real) (assert (= (* 2 x) 1))", "(check-sat) (get-value (x))"] {
//!     session.execute(Input::Text(commands).open()?, |response| {
//!         printed.extend(response.text);
//!         Ok::<_, Error>(())
//!     })?;
//! }
//! assert_eq!(printed, ["sat", "((x 0.5))"]);
//! # Ok::<_, Error>(())
//! ```

mod interpreter;
mod options;
mod results;

use std::mem;

use super::{Answer, Direction, Document, Error, ErrorKind, Settings};
use crate::analysis::language;
use crate::syntax::sexpr;
use crate::syntax::smtlib::Stream;
use interpreter::Interpreter;

/// The declarations, assertions and options of a script, and a solver that keeps what it learns.
pub struct Session {
    settings: Settings,
    interpreter: Interpreter,
}

/// What one command gives.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Response {
    /// The response as SMT-LIB words it, without a line end. Most commands have one only under
    /// `:print-success`.
    pub text: Option<String>,
    /// Where the script wants its responses: `stdout`, `stderr`, or a file to which they are appended.
    pub channel: String,
    /// The answer to a check. Its counts are those of all checks so far.
    pub answer: Option<Answer>,
    /// Whether a check with an objective minimised or maximised it.
    pub direction: Option<Direction>,
    /// Why the command was refused. It has then changed nothing.
    pub error: Option<Error>,
}

impl Session {
    /// The settings' certificate gets a section for each check.
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        let interpreter = settings.run(Interpreter::new)?;
        Ok(Self { settings: settings.clone(), interpreter })
    }

    /// Leaves the model of each [`Answer`] empty, which saves time if only `get-model` and `get-value` are read.
    pub fn omit_models(&mut self) {
        self.interpreter.gives_models = false;
    }

    /// Carries out commands until they end, `(exit)` comes, or a stop cuts a check short. `each` gets the
    /// response to one command before the next is read, so a client on a pipe can wait for it. The
    /// settings' time limit counts from this call.
    ///
    /// A refused command ends the call with its error, since later verdicts would be about another
    /// formula than the script states. Under `:print-success`, where a client reads each response, the
    /// script goes on.
    pub fn execute<E: From<Error> + Send>(
        &mut self,
        commands: Document,
        mut each: impl FnMut(Response) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let language::Input::SmtLib(reader, name) = commands.0 else {
            return Err(ErrorKind::Text.with("expected SMT-LIB commands, such as (check-sat)").into());
        };
        let interpreter = &mut self.interpreter;
        self.settings.run(|job| {
            let (mut stream, mut is_first) = (Stream::new(&name, reader), true);
            interpreter.last_check_seconds = 0.0;
            loop {
                let command = stream.next_command();
                let (source, text) =
                    command.map_err(ErrorKind::Text.about(format_args!("cannot read {name}")))?;
                if matches!(sexpr::token(text), Ok(None)) {
                    let is_empty =
                        is_first.then(|| ErrorKind::Text.with(format_args!("{name} has no commands")));
                    return is_empty.map_or(Ok(()), |error| Err(error.into()));
                }
                is_first = false;
                let (response, goes_on) = interpreter.execute(job, source, text);
                let error = response.error.clone();
                each(response)?;
                if !goes_on {
                    return error.map_or(Ok(()), |error| Err(error.into()));
                }
            }
        })
    }

    /// Puts the certificate in its place. Dropping the session does so too, but cannot report a failure.
    pub fn finish(mut self) -> Result<(), Error> {
        let certificate = mem::take(&mut self.interpreter.certificate);
        if self.settings.leak_memory {
            mem::forget(self.interpreter);
        }
        certificate.finish().map_err(ErrorKind::Write.because())
    }
}
