//! The names that a script has declared or defined.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::sorts::Alias;
use super::{Cause, Fault};
use crate::formula::{Formula, Sort, Term};
use crate::numbers::{LiteralError, Number};
use crate::syntax::limit::Budget;
use crate::syntax::sexpr::Sexpr;

/// A term with its sort in the script. A formula takes `2.0` and `(to_real n)` for integers, since their
/// values are whole, but in a script they are real. That matters for `**` and for printing values.
#[derive(Clone, Copy, Debug)]
pub struct SortedTerm {
    pub term: Term,
    pub sort: Sort,
}

impl SortedTerm {
    /// With the sort that the formula gives it.
    pub fn of(formula: &Formula, term: Term) -> Self {
        Self { term, sort: formula.sort(term) }
    }
}

/// What a name stands for. A call replaces the parameters, which are variables, in the body.
#[derive(Clone, Debug)]
pub struct Definition {
    pub parameters: Vec<Term>,
    pub body: Term,
    /// Whether the script makes it real, even if the body's value is whole.
    pub is_real: bool,
}

/// Sorts and functions have separate names.
#[derive(Debug)]
enum Name {
    Function(Arc<str>),
    Sort(Arc<str>),
    Foreign(Arc<str>),
}

#[derive(Debug, Default)]
pub struct Symbols {
    definitions: FxHashMap<Arc<str>, Definition>,
    aliases: FxHashMap<Arc<str>, Alias>,
    /// The functions and constants that have a foreign sort.
    foreign: FxHashSet<Arc<str>>,
    /// In the order of their definition.
    names: Vec<Name>,
    /// Whether `2` is real, as it is in a logic without integers.
    pub(super) has_real_numerals: bool,
    /// An image's bounds repeat a few numerals, and finding an exact value is slow.
    numerals: FxHashMap<Box<str>, Number>,
    pub(super) budget: Budget,
}

impl Symbols {
    /// For a language without integers, such as VNN-LIB.
    pub fn over_reals() -> Self {
        Self { has_real_numerals: true, ..Self::default() }
    }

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
            match name {
                Name::Function(name) => drop(self.definitions.remove(&name)),
                Name::Sort(name) => drop(self.aliases.remove(&name)),
                Name::Foreign(name) => drop(self.foreign.remove(&name)),
            }
        }
    }

    pub(super) fn alias(&self, name: &str) -> Option<Alias> {
        self.aliases.get(name).copied()
    }

    pub(super) fn insert_alias(&mut self, name: &str, alias: Alias) {
        self.names.push(Name::Sort(name.into()));
        self.aliases.insert(name.into(), alias);
    }

    /// Lets `name` stand for `term`.
    pub fn bind(&mut self, name: &str, term: Term) -> Result<(), Cause> {
        self.insert(name, Definition { parameters: Vec::new(), body: term, is_real: false })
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

    /// The bounds that dReal's `[LOW, HIGH]` puts on a variable.
    pub(super) fn range<'a>(
        &mut self,
        formula: &mut Formula,
        variable: Term,
        range: Sexpr<'a>,
    ) -> Result<[Term; 2], Fault<'a>> {
        let mut ends = || {
            let (low, high) = range.text().strip_prefix('[')?.strip_suffix(']')?.split_once(',')?;
            Some([self.numeral(low.trim()).ok()?, self.numeral(high.trim()).ok()?])
        };
        let ends = ends().filter(|_| formula.sort(variable) != Sort::Bool);
        let ends = ends.ok_or(range.fault(Cause::Expected("[LOW, HIGH]")))?;
        let [low, high] = ends.map(|end| formula.constant(end));
        Ok([formula.less_equal(low, variable), formula.less_equal(variable, high)])
    }

    /// Takes a name that no term may use.
    pub(super) fn declare_foreign<'a>(&mut self, atom: Sexpr<'a>) -> Result<(), Fault<'a>> {
        let name = self.unused(name(atom)?).map_err(|cause| atom.fault(cause))?;
        self.names.push(Name::Foreign(name.clone()));
        self.foreign.insert(name);
        Ok(())
    }

    pub(super) fn refuse_foreign(&self, name: &str) -> Result<(), Cause> {
        if self.foreign.contains(name) { Err(Cause::Foreign(name.into())) } else { Ok(()) }
    }

    fn unused(&self, name: &str) -> Result<Arc<str>, Cause> {
        let is_taken = self.definitions.contains_key(name) || self.foreign.contains(name);
        if is_taken || matches!(name, "true" | "false") {
            return Err(Cause::Redeclared(name.into()));
        }
        Ok(name.into())
    }

    pub(super) fn insert(&mut self, name: &str, definition: Definition) -> Result<(), Cause> {
        let name = self.unused(name)?;
        self.names.push(Name::Function(name.clone()));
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
    // Bytes that are not UTF-8 all decode to one character, so two different names could become the same.
    let name = name.filter(|name| !name.contains(char::REPLACEMENT_CHARACTER));
    name.ok_or_else(|| atom.fault(Cause::Expected("a name")))
}
