//! Problems from the text of a file.

use super::{Error, ErrorKind, Problem};
use crate::formula::{Formula, Term};
use crate::syntax::hys::{self, Dialect, Model};
use crate::syntax::sexpr;
use crate::syntax::smtlib::{Request, Script, Symbols};
use crate::syntax::source::{Source, SyntaxError};

impl Problem {
    /// Reads the `DECL` and `EXPR` sections of a `.hys` text. Networks' paths start at the working directory.
    pub fn from_hys(text: &str) -> Result<Self, Error> {
        let model =
            Model::read(&Source::new("text", text), Dialect::Ordinary).map_err(ErrorKind::Text.because())?;
        model.warnings.iter().for_each(|warning| log::warn!("{warning}"));
        let hys::Problem::Constraints(constraints) = model.problem else {
            return Err(ErrorKind::Text.with("a transition system is no single formula; `solve` checks it"));
        };
        let mut symbols = Symbols::default();
        for variable in model.variables {
            symbols.bind(&variable.name, variable.term).map_err(ErrorKind::Name.because())?;
        }
        Ok(Self::from_parts(model.formula, symbols, constraints))
    }

    /// Reads an SMT-LIB script up to its first check, and asserts all that this check would assume.
    pub fn from_smtlib(text: &str) -> Result<Self, Error> {
        let source = Source::new("text", text);
        let FirstCheck { formula, script, assumptions, .. } =
            FirstCheck::read(&source).map_err(ErrorKind::Text.because())?;
        let (outermost, pushed) = script.assertions();
        let assertions = [outermost, pushed, &assumptions].concat();
        Ok(Self::from_parts(formula, script.symbols, assertions))
    }
}

/// An SMT-LIB script as it stands at its first check, or else at its end.
#[derive(Default)]
pub(super) struct FirstCheck<'a> {
    pub formula: Formula,
    pub script: Script,
    pub assumptions: Vec<Term>,
    /// The commands after the check.
    pub rest: &'a str,
}

impl<'a> FirstCheck<'a> {
    pub fn read(source: &'a Source) -> Result<Self, SyntaxError> {
        let (mut state, mut rest) = (Self::default(), source.content());
        while let Some(tree) = sexpr::read(&mut rest).map_err(|fault| fault.in_source(source))? {
            let request = state.script.read(&mut state.formula, tree.root());
            match request.map_err(|fault| fault.in_source(source))? {
                Request::Check(assumptions) => return Ok(Self { assumptions, rest, ..state }),
                Request::SetOption(":global-declarations", value) => {
                    state.script.global_declarations = value.text() == "true";
                }
                Request::Exit => break,
                Request::Reset => state = Self::default(),
                _ => {}
            }
        }
        Ok(state)
    }
}
