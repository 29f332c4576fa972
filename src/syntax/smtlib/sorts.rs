//! The three sorts, and the other names that `define-sort` gives them.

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

impl Symbols {
    pub fn sort<'a>(&self, text: Sexpr<'a>) -> Result<Sort, Fault<'a>> {
        match self.meaning(text, &[])? {
            Meaning::Sort(sort) => Ok(sort),
            Meaning::Parameter(_) => unreachable!("no parameter is in scope"),
        }
    }

    /// Carries out a `define-sort` command.
    pub fn define_sort<'a>(&mut self, command: Sexpr<'a>) -> Result<(), Fault<'a>> {
        const FORM: &str = "(define-sort NAME (NAME ...) SORT)";
        let [atom, list, body] = arguments(command, FORM)?;
        let parameters = list.items().ok_or(list.fault(Cause::Expected(FORM)))?;
        let parameters: Vec<&str> = parameters.map(name).collect::<Result<_, _>>()?;
        let alias = Alias { arity: parameters.len(), meaning: self.meaning(body, &parameters)? };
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
            let Alias { arity, meaning } = self.alias(name).ok_or(text.fault(Cause::UnknownSort))?;
            check_count(name, arity, arity, given.len()).map_err(|cause| text.fault(cause))?;
            match meaning {
                Meaning::Sort(_) => return Ok(meaning),
                Meaning::Parameter(index) => text = given[index],
            }
        }
    }
}
