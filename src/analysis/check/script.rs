//! An SMT-LIB script has a section for each of its checks.

use super::{Fault, Sections};
use crate::check::Verdict;
use crate::formula::Formula;
use crate::input;
use crate::syntax::sexpr;
use crate::syntax::smtlib::{Request, Script, Stream};
use crate::syntax::source::SyntaxError;

pub struct ScriptChecker {
    name: String,
    stream: Stream<input::Stream>,
    script: Script,
    formula: Formula,
    pub sections: Sections,
}

impl From<SyntaxError> for Fault {
    fn from(error: SyntaxError) -> Self {
        Self::Script(error.to_string())
    }
}

impl ScriptChecker {
    pub fn new(text: input::Stream, name: &str, sections: Sections) -> Self {
        let (script, formula) = Default::default();
        Self { name: name.into(), stream: Stream::new(name, text), script, formula, sections }
    }

    /// Reads on to the script's next check, and gives what the certificate shows about it.
    pub fn check_next(&mut self) -> Result<Option<Verdict>, Fault> {
        let Self { name, stream, script, formula, sections } = self;
        loop {
            let (source, mut text) = stream
                .next_command()
                .map_err(|error| Fault::Script(format!("cannot read {name}: {error}")))?;
            let Some(tree) = sexpr::read(&mut text).map_err(|fault| fault.in_source(source))? else { break };
            match script.read(formula, tree.root()).map_err(|fault| fault.in_source(source))? {
                Request::Check(assumptions) => {
                    let (outermost, pushed) = script.assertions();
                    return sections
                        .check_next(formula, &[outermost, pushed, &assumptions].concat())
                        .map(Some);
                }
                Request::SetOption(":global-declarations", value) => {
                    script.global_declarations = value.text() == "true";
                }
                Request::Reset => (*script, *formula, sections.checker) = Default::default(),
                Request::Exit => break,
                _ => {}
            }
        }
        if sections.count == 0 {
            return Err(Fault::Script(format!("{name} has no check-sat")));
        }
        sections.end().map(|()| None)
    }
}
