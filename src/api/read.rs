//! Problems from the text of a file.

use super::{Error, ErrorKind, Problem};
use crate::formula::Formula;
use crate::syntax::hys::{self, Dialect, Model};
use crate::syntax::sexpr;
use crate::syntax::smtlib::{Request, Script, Symbols};
use crate::syntax::source::{Source, SyntaxError};

impl Problem {
    /// Reads the `DECL` and `EXPR` sections of a `.hys` text. Networks' paths start at the working directory.
    pub fn from_hys(text: &str) -> Result<Self, Error> {
        let model =
            Model::read(&Source::new("text", text), Dialect::Ordinary).map_err(ErrorKind::Text.because())?;
        let hys::Problem::Constraints(constraints) = model.problem else {
            return Err(
                ErrorKind::Text.with("a transition system is no single formula; the command line checks it")
            );
        };
        let mut symbols = Symbols::default();
        for variable in model.variables {
            symbols.bind(&variable.name, variable.term).map_err(ErrorKind::Name.because())?;
        }
        Ok(Self::from_parts(model.formula, symbols, constraints))
    }

    /// Reads an SMT-LIB script up to its first check, and asserts all that this check would assume.
    pub fn from_smtlib(text: &str) -> Result<Self, Error> {
        Self::first_query(&Source::new("text", text)).map_err(ErrorKind::Text.because())
    }

    fn first_query(source: &Source) -> Result<Self, SyntaxError> {
        let (mut formula, mut script) = (Formula::default(), Script::default());
        let (mut rest, mut assumptions) = (source.content(), Vec::new());
        while let Some(tree) = sexpr::read(&mut rest).map_err(|fault| fault.in_source(source))? {
            match script.read(&mut formula, tree.root()).map_err(|fault| fault.in_source(source))? {
                Request::Check(assumed) => (rest, assumptions) = ("", assumed),
                Request::Exit => break,
                Request::Reset => script = Script::default(),
                _ => {}
            }
        }
        let (outermost, pushed) = script.assertions();
        let assertions = [outermost, pushed, &assumptions].concat();
        Ok(Self::from_parts(formula, script.symbols, assertions))
    }
}
