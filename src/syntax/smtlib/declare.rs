//! The commands that declare constants, functions and foreign sorts.

use super::symbols::{Definition, name};
use super::{Cause, Fault, Script};
use crate::formula::{Formula, Sort, Term};
use crate::syntax::sexpr::{Items, Sexpr};

/// An uninterpreted function.
#[derive(Debug)]
pub struct Declared {
    /// As it was written.
    pub name: String,
    pub domain: Vec<Sort>,
    /// The function at its parameters.
    pub call: Term,
}

impl Script {
    pub(super) fn declare<'a>(
        &mut self,
        formula: &mut Formula,
        command: Sexpr<'a>,
        has_parameters: bool,
        mut items: Items<'a>,
    ) -> Result<(), Fault<'a>> {
        let form =
            if has_parameters { "(declare-fun NAME (SORT ...) SORT)" } else { "(declare-const NAME SORT)" };
        let malformed = || command.fault(Cause::Expected(form));
        let (atom, mut signature) = (items.next().ok_or_else(malformed)?, Vec::new());
        if has_parameters {
            signature.extend(items.next().and_then(Sexpr::items).ok_or_else(malformed)?);
        }
        signature.push(items.next().ok_or_else(malformed)?);
        let range = items.next();
        if items.next().is_some() || (range.is_some() && signature.len() > 1) {
            return Err(malformed());
        }
        let sorts = signature.into_iter().map(|text| self.symbols.sort_unless_foreign(text));
        let sorts: Option<Vec<Sort>> = sorts.collect::<Result<Vec<_>, _>>()?.into_iter().collect();
        let Some((&sort, domain)) = sorts.as_deref().and_then(<[_]>::split_last) else {
            return self.symbols.declare_foreign(atom);
        };
        if !domain.is_empty() {
            let parameters: Vec<Term> =
                domain.iter().map(|&sort| formula.variable("argument", sort)).collect();
            let call = formula.uninterpreted(name(atom)?, &parameters, sort);
            self.functions.push(Declared { name: atom.text().into(), domain: domain.into(), call });
            let definition = Definition { parameters, body: call, is_real: sort == Sort::Real };
            return self.symbols.insert(name(atom)?, definition).map_err(|cause| atom.fault(cause));
        }
        let variable = self.symbols.declare(formula, atom, sort)?;
        self.variables.push((atom.text().into(), variable));
        if let Some(range) = range {
            let bounds = self.symbols.range(formula, variable, range)?;
            self.assertions.extend(bounds);
            self.ranges.extend(bounds);
        }
        Ok(())
    }

    /// Takes the names of the sorts in `declare-sort`, `declare-datatype` or `declare-datatypes`, and those of
    /// the constructors and selectors, which could otherwise be taken for built-in functions.
    pub(super) fn declare_sorts<'a>(
        &mut self,
        command: Sexpr<'a>,
        word: &str,
        mut items: Items<'a>,
    ) -> Result<(), Fault<'a>> {
        let first = items.next().ok_or(command.fault(Cause::Expected("the name of a sort")))?;
        let members = |list: Sexpr<'a>| list.items().into_iter().flatten();
        let leader = |item: Sexpr<'a>| members(item).next().unwrap_or(item);
        let mut datatypes: Vec<Vec<Sexpr>> = Vec::new();
        if word != "declare-datatypes" {
            self.symbols.declare_sort(first)?;
            datatypes.extend(items.map(|datatype| members(datatype).collect()));
        } else if members(first).any(|item| item.items().is_some()) {
            members(first).try_for_each(|item| self.symbols.declare_sort(leader(item)))?;
            datatypes.extend(items.flat_map(members).map(|datatype| members(datatype).collect()));
        } else {
            // Before SMT-LIB 2.6, each name stood in front of its constructors.
            for datatype in items.flat_map(members) {
                self.symbols.declare_sort(leader(datatype))?;
                datatypes.push(members(datatype).skip(1).collect());
            }
        }
        let constructors = datatypes.into_iter().flat_map(|parts| match parts[..] {
            [mark, _, list] if mark.text() == "par" => members(list).collect(),
            _ => parts,
        });
        for constructor in constructors {
            for atom in [constructor].into_iter().chain(members(constructor).skip(1)).map(leader) {
                // Datatypes may share these names.
                if self.symbols.refuse_foreign(name(atom)?).is_ok() {
                    self.symbols.declare_foreign(atom)?;
                }
            }
        }
        Ok(())
    }
}
