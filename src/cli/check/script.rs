//! An SMT-LIB script has a section for each of its checks.

use std::io::Read;

use serde_json::json;

use super::{Report, Sections};
use crate::cli::Failure;
use crate::cli::smtlib::Settings;
use crate::formula::Formula;
use crate::syntax::sexpr;
use crate::syntax::smtlib::{Request, Script, Stream};

pub fn check(
    input: impl Read,
    name: &str,
    sections: &mut Sections,
    report: &mut Report,
) -> Result<(), Failure> {
    let mut stream = Stream::new(name, input);
    let (mut script, mut formula, mut settings): (Script, Formula, Settings) = Default::default();
    loop {
        let (source, mut text) =
            stream.next_command().map_err(|error| format!("cannot read {name}: {error}"))?;
        let Some(tree) = sexpr::read(&mut text).map_err(|fault| fault.in_source(source))? else { break };
        match script.read(&mut formula, tree.root()).map_err(|fault| fault.in_source(source))? {
            Request::Check(assumptions) => {
                let (outermost, pushed) = script.assertions();
                let verdict =
                    sections.check_next(&mut formula, &[outermost, pushed, &assumptions].concat())?;
                report.print(&verdict, "", json!({}))?;
            }
            Request::SetOption(name, value) => {
                settings.set(&mut script, name, value).map_err(|fault| fault.in_source(source))?;
            }
            Request::Reset => (script, formula, settings) = Default::default(),
            Request::Exit => break,
            _ => {}
        }
    }
    if sections.count == 0 { Err(format!("{name} has no check-sat").into()) } else { sections.end() }
}
