//! What `set-option` and `get-option` reach.

use std::time::Duration;

use crate::syntax::sexpr::Sexpr;
use crate::syntax::smtlib::{Cause, Fault, Script, write};

#[derive(Debug)]
pub struct Options {
    pub print_success: bool,
    /// `stdout`, `stderr` or the name of a file.
    pub regular_channel: String,
    /// Zero leaves the seed to the settings.
    pub random_seed: u64,
    /// The limit on each `check-sat`, as z3 and cvc5 have it. Zero is no limit.
    milliseconds: u64,
    /// These are only read back: a script causes no diagnostic output, and can always ask for models and cores.
    diagnostic_channel: String,
    verbosity: u64,
    produce_models: bool,
    produce_cores: bool,
    produce_assumptions: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            print_success: false,
            regular_channel: "stdout".into(),
            random_seed: 0,
            milliseconds: 0,
            diagnostic_channel: "stderr".into(),
            verbosity: 0,
            produce_models: true,
            produce_cores: false,
            produce_assumptions: false,
        }
    }
}

/// The options that keep their default values here.
const FIXED: &[(&str, &str)] = &[
    (":interactive-mode", "false"),
    (":produce-assertions", "false"),
    (":produce-assignments", "false"),
    (":produce-proofs", "false"),
    (":opt.priority", "lex"),
    (":reproducible-resource-limit", "0"),
];

/// Other solvers' options that change nothing: solving is always incremental, and no tolerance decides anything.
const IGNORED: &[&str] = &[":incremental", ":precision"];

impl Options {
    pub fn time_limit(&self) -> Option<Duration> {
        (self.milliseconds > 0).then(|| Duration::from_millis(self.milliseconds))
    }

    /// Returns whether the option supports this value.
    pub fn set<'a>(&mut self, script: &mut Script, name: &str, value: Sexpr<'a>) -> Result<bool, Fault<'a>> {
        let (text, expected) = (value.text(), |what| value.fault(Cause::Expected(what)));
        let truth = || text.parse().map_err(|_| expected("true or false"));
        let channel = || value.string().or(value.symbol().map(Into::into)).ok_or(expected("a file's name"));
        match name {
            ":print-success" => self.print_success = truth()?,
            ":global-declarations" => script.global_declarations = truth()?,
            ":produce-models" => self.produce_models = truth()?,
            ":produce-unsat-cores" => self.produce_cores = truth()?,
            ":produce-unsat-assumptions" => self.produce_assumptions = truth()?,
            ":regular-output-channel" => self.regular_channel = channel()?,
            ":diagnostic-output-channel" => self.diagnostic_channel = channel()?,
            ":timeout" | ":tlimit-per" => {
                self.milliseconds = text.parse().map_err(|_| expected("milliseconds"))?
            }
            ":random-seed" if let Ok(seed) = text.parse() => self.random_seed = seed,
            ":verbosity" if let Ok(level) = text.parse() => self.verbosity = level,
            _ => return Ok(IGNORED.contains(&name) || FIXED.contains(&(name, text))),
        }
        Ok(true)
    }

    pub fn get(&self, script: &Script, name: &str) -> Option<String> {
        Some(match name {
            ":print-success" => self.print_success.to_string(),
            ":global-declarations" => script.global_declarations.to_string(),
            ":produce-models" => self.produce_models.to_string(),
            ":produce-unsat-cores" => self.produce_cores.to_string(),
            ":produce-unsat-assumptions" => self.produce_assumptions.to_string(),
            ":regular-output-channel" => write::string(&self.regular_channel),
            ":diagnostic-output-channel" => write::string(&self.diagnostic_channel),
            ":timeout" | ":tlimit-per" => self.milliseconds.to_string(),
            ":random-seed" => self.random_seed.to_string(),
            ":verbosity" => self.verbosity.to_string(),
            _ => FIXED.iter().find(|(own, _)| *own == name)?.1.into(),
        })
    }
}
