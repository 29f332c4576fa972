//! The names that a script has declared or defined.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Cause, Fault, arguments, term};
use crate::formula::{Formula, Sort, Term};
use crate::interval::{LiteralError, Number};
use crate::syntax::limit::Budget;
use crate::syntax::sexpr::{self, Sexpr};
use crate::syntax::source::{Source, SyntaxError};

/// What a name stands for. A call replaces the parameters, which are variables, in the body.
#[derive(Clone, Debug)]
pub struct Definition {
    pub parameters: Vec<Term>,
    pub body: Term,
}

#[derive(Debug, Default)]
pub struct Symbols {
    definitions: FxHashMap<Arc<str>, Definition>,
    /// In the order of their definition.
    names: Vec<Arc<str>>,
    /// An image's bounds repeat a few numerals, and finding an exact value is slow.
    numerals: FxHashMap<Box<str>, Number>,
    pub(super) budget: Budget,
}

impl Symbols {
    pub fn get(&self, name: &str) -> Option<&Definition> {
        self.definitions.get(name)
    }

    /// The names that take no arguments.
    pub fn constants(&self) -> impl Iterator<Item = (&str, Term)> {
        let constants = self.definitions.iter().filter(|(_, definition)| definition.parameters.is_empty());
        constants.map(|(name, definition)| (&**name, definition.body))
    }

    pub fn count(&self) -> usize {
        self.names.len()
    }

    /// Forgets all but the first `count` names.
    pub fn truncate(&mut self, count: usize) {
        for name in self.names.drain(count..) {
            self.definitions.remove(&name);
        }
    }

    /// Lets `name` stand for `term`.
    pub fn bind(&mut self, name: &str, term: Term) -> Result<(), Cause> {
        self.insert(name, Definition { parameters: Vec::new(), body: term })
    }

    /// Lets the name spelled by `atom` stand for `term`.
    pub fn bind_atom<'a>(&mut self, atom: Sexpr<'a>, term: Term) -> Result<(), Fault<'a>> {
        self.bind(name(atom)?, term).map_err(|cause| atom.fault(cause))
    }

    /// Makes a variable.
    pub fn declare<'a>(
        &mut self,
        formula: &mut Formula,
        atom: Sexpr<'a>,
        sort: Sort,
    ) -> Result<Term, Fault<'a>> {
        let variable = formula.variable(name(atom)?, sort);
        self.bind_atom(atom, variable).map(|()| variable)
    }

    /// Carries out a `define-fun` command.
    pub fn define<'a>(&mut self, formula: &mut Formula, command: Sexpr<'a>) -> Result<(), Fault<'a>> {
        let [atom, list, result, body] = arguments(command, "(define-fun NAME ((NAME SORT) ...) SORT TERM)")?;
        let mut locals = Vec::new();
        for (local, local_sort) in term::pairs(list, "((NAME SORT) ...)")? {
            locals.push((local, formula.variable(local, sort(local_sort)?)));
        }
        let body = term::read(self, formula, &locals, body, Some(sort(result)?))?;
        let parameters = locals.into_iter().map(|(_, variable)| variable).collect();
        self.insert(name(atom)?, Definition { parameters, body }).map_err(|cause| atom.fault(cause))
    }

    /// Reads a term of the `wanted` sort, if any. An integer will do for a real.
    pub fn term<'a>(
        &mut self,
        formula: &mut Formula,
        text: Sexpr<'a>,
        wanted: Option<Sort>,
    ) -> Result<Term, Fault<'a>> {
        term::read(self, formula, &[], text, wanted)
    }

    /// Like [`Self::term`], for a text that holds one term and nothing else.
    pub fn lone_term(
        &mut self,
        formula: &mut Formula,
        source: &Source,
        wanted: Option<Sort>,
    ) -> Result<Term, SyntaxError> {
        let mut rest = source.content();
        let mut next = || sexpr::read(&mut rest).map_err(|fault| fault.in_source(source));
        match (next()?, next()?) {
            (Some(tree), None) => {
                self.term(formula, tree.root(), wanted).map_err(|fault| fault.in_source(source))
            }
            (_, extra) => {
                Err(source
                    .error(extra.map_or(rest, |tree| tree.text()), Cause::Expected("one term").to_string()))
            }
        }
    }

    pub(super) fn numeral(&mut self, text: &str) -> Result<Number, Cause> {
        if let Some(value) = self.numerals.get(text) {
            return Ok(value.clone());
        }
        let value = parse_numeral(text)?;
        self.budget.admit(&value)?;
        if value.as_f64().is_none() {
            self.numerals.insert(text.into(), value.clone());
        }
        Ok(value)
    }

    fn insert(&mut self, name: &str, definition: Definition) -> Result<(), Cause> {
        if self.definitions.contains_key(name) || matches!(name, "true" | "false") {
            return Err(Cause::Redeclared(name.into()));
        }
        let name: Arc<str> = name.into();
        self.names.push(name.clone());
        self.definitions.insert(name, definition);
        Ok(())
    }
}

/// A decimal, or a hexadecimal float as dReal has them.
fn parse_numeral(text: &str) -> Result<Number, LiteralError> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let Some(hex) = unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X")) else {
        return Number::from_decimal(text);
    };
    let (mantissa, exponent) = hex.split_once(['p', 'P']).unwrap_or((hex, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let magnitude = Number::from_digits(16, whole, fraction, exponent)?;
    Ok(if text.starts_with('-') { -&magnitude } else { magnitude })
}

/// The name that `atom` introduces.
pub(super) fn name(atom: Sexpr<'_>) -> Result<&str, Fault<'_>> {
    let name = atom.symbol().filter(|_| !atom.text().starts_with(|c: char| c.is_ascii_digit()));
    // Two names whose bytes are not UTF-8 could pass for one.
    let name = name.filter(|name| !name.contains(char::REPLACEMENT_CHARACTER));
    name.ok_or_else(|| atom.fault(Cause::Expected("a name")))
}

pub fn sort(atom: Sexpr<'_>) -> Result<Sort, Fault<'_>> {
    match atom.symbol() {
        Some("Bool") => Ok(Sort::Bool),
        Some("Int") => Ok(Sort::Int),
        Some("Real") => Ok(Sort::Real),
        _ => Err(atom.fault(Cause::UnknownSort)),
    }
}
