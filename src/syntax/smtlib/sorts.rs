//! The three sorts, and the other names that `define-sort` gives them. Any further sort is foreign: a
//! client's prelude may declare names with it, but no term may use those.

use super::operator::check_count;
use super::symbols::name;
use super::{Cause, Fault, Symbols, arguments, head};
use crate::formula::Sort;
use crate::syntax::sexpr::Sexpr;

/// No sort has parts, so the body of a definition comes down to one sort or to one of its parameters.
#[derive(Clone, Copy, Debug)]
enum Meaning {
    Sort(Sort),
    Parameter(usize),
    Foreign,
}

#[derive(Clone, Copy, Debug)]
pub struct Alias {
    arity: usize,
    meaning: Meaning,
}

fn built_in(name: &str) -> Option<Sort> {
    match name {
        "Bool" => Some(Sort::Bool),
        "Int" => Some(Sort::Int),
        "Real" => Some(Sort::Real),
        _ => None,
    }
}

/// The sorts of SMT-LIB's other theories, and of z3's and cvc5's. `_` begins an indexed one.
const FOREIGN: [&str; 15] = [
    "_",
    "Array",
    "String",
    "RegLan",
    "RegEx",
    "Seq",
    "Set",
    "Bag",
    "List",
    "Tuple",
    "RoundingMode",
    "Float16",
    "Float32",
    "Float64",
    "Float128",
];

impl Symbols {
    pub fn sort<'a>(&self, text: Sexpr<'a>) -> Result<Sort, Fault<'a>> {
        self.sort_unless_foreign(text)?.ok_or(text.fault(Cause::UnknownSort))
    }

    pub fn sort_unless_foreign<'a>(&self, text: Sexpr<'a>) -> Result<Option<Sort>, Fault<'a>> {
        match self.meaning(text, &[])? {
            Meaning::Sort(sort) => Ok(Some(sort)),
            Meaning::Foreign => Ok(None),
            Meaning::Parameter(_) => unreachable!("no parameter is in scope"),
        }
    }

    /// Makes a foreign sort.
    pub fn declare_sort<'a>(&mut self, atom: Sexpr<'a>) -> Result<(), Fault<'a>> {
        self.name_sort(atom, Alias { arity: 0, meaning: Meaning::Foreign })
    }

    /// Carries out a `define-sort` command.
    pub fn define_sort<'a>(&mut self, command: Sexpr<'a>) -> Result<(), Fault<'a>> {
        const FORM: &str = "(define-sort NAME (NAME ...) SORT)";
        let [atom, list, body] = arguments(command, FORM)?;
        let parameters = list.items().ok_or(list.fault(Cause::Expected(FORM)))?;
        let parameters: Vec<&str> = parameters.map(name).collect::<Result<_, _>>()?;
        let alias = Alias { arity: parameters.len(), meaning: self.meaning(body, &parameters)? };
        self.name_sort(atom, alias)
    }

    fn name_sort<'a>(&mut self, atom: Sexpr<'a>, alias: Alias) -> Result<(), Fault<'a>> {
        let name = name(atom)?;
        if built_in(name).is_some() || self.alias(name).is_some() {
            return Err(atom.fault(Cause::Redeclared(name.into())));
        }
        self.insert_alias(name, alias);
        Ok(())
    }

    fn meaning<'a>(&self, mut text: Sexpr<'a>, parameters: &[&str]) -> Result<Meaning, Fault<'a>> {
        loop {
            let (name, given) = match text.symbol() {
                Some(name) if let Some(index) = parameters.iter().position(|&own| own == name) => {
                    return Ok(Meaning::Parameter(index));
                }
                Some(name) if let Some(sort) = built_in(name) => return Ok(Meaning::Sort(sort)),
                Some(name) => (name, Vec::new()),
                None => head(text, "a sort").map(|(name, given)| (name, given.collect()))?,
            };
            let foreign = FOREIGN.contains(&name).then_some(Alias { arity: 0, meaning: Meaning::Foreign });
            let Alias { arity, meaning } =
                self.alias(name).or(foreign).ok_or(text.fault(Cause::UnknownSort))?;
            if !matches!(meaning, Meaning::Foreign) {
                check_count(name, arity, arity, given.len()).map_err(|cause| text.fault(cause))?;
            }
            let Meaning::Parameter(index) = meaning else { return Ok(meaning) };
            text = given[index];
        }
    }
}
