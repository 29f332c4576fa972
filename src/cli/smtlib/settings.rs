//! What `set-option` and `get-option` reach.

use std::time::Duration;

use crate::syntax::sexpr::Sexpr;
use crate::syntax::smtlib::{Cause, Fault, Script};

#[derive(Debug, Default)]
pub struct Settings {
    pub print_success: bool,
    /// The limit on each `check-sat`, as z3 and cvc5 have it. Zero is no limit.
    milliseconds: u64,
}

/// Options that are accepted and change nothing: models are always kept, and no tolerance decides anything.
const NEEDLESS: &[&str] = &[
    ":produce-models",
    ":diagnostic-output-channel",
    ":random-seed",
    ":verbosity",
    ":incremental",
    ":precision",
];

impl Settings {
    pub fn time_limit(&self) -> Option<Duration> {
        (self.milliseconds > 0).then(|| Duration::from_millis(self.milliseconds))
    }

    /// Returns whether the option is known.
    pub fn set<'a>(&mut self, script: &mut Script, name: &str, value: Sexpr<'a>) -> Result<bool, Fault<'a>> {
        let truth = || value.text().parse().map_err(|_| value.fault(Cause::Expected("true or false")));
        match name {
            ":print-success" => self.print_success = truth()?,
            ":global-declarations" => script.global_declarations = truth()?,
            ":timeout" | ":tlimit-per" => {
                let milliseconds = value.text().parse();
                self.milliseconds = milliseconds.map_err(|_| value.fault(Cause::Expected("milliseconds")))?;
            }
            _ => return Ok(NEEDLESS.contains(&name)),
        }
        Ok(true)
    }

    pub fn get(&self, script: &Script, name: &str) -> Option<String> {
        Some(match name {
            ":print-success" => self.print_success.to_string(),
            ":global-declarations" => script.global_declarations.to_string(),
            ":timeout" | ":tlimit-per" => self.milliseconds.to_string(),
            ":produce-models" => true.to_string(),
            _ => return None,
        })
    }
}
