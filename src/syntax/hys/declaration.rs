//! The statements of `DECL`.

use std::sync::Arc;

use super::Variable;
use super::lexer::is_heading;
use super::operator::Binary;
use super::parser::{Parsed, Parser};
use super::scope::Symbol;
use crate::formula::{Node, Relation, Sort, Term};
use crate::numbers::Number;
use crate::syntax::token::{Kind, quote};

#[derive(Default)]
pub struct Declarations {
    pub variables: Vec<Variable>,
    /// The variables that are not static.
    pub state: Vec<Variable>,
    pub state_ranges: Vec<Term>,
    pub static_ranges: Vec<Term>,
}

/// One end of a range, and how the members compare with it.
struct End(Term, Relation);

/// Whether a word can never be a name. The words for functions and types can, and a declaration hides them.
pub fn is_reserved(word: &str) -> bool {
    matches!(word, "true" | "false" | "not") || is_heading(word) || Binary::spelled(word).is_some()
}

impl<'a> Parser<'a> {
    pub fn declaration(&mut self, declared: &mut Declarations) -> Parsed<()> {
        if self.accept("define") {
            self.define()?;
        } else if self.accept("network") {
            let name = self.new_name()?;
            self.expect("=")?;
            let network = self.load_network()?;
            self.scope.names.insert(name.into(), network);
        } else {
            self.variables(declared)?;
        }
        self.expect(";")
    }

    fn define(&mut self) -> Parsed<()> {
        let name = self.new_name()?;
        self.expect("=")?;
        let operand = self.expression()?;
        let text = operand.text;
        let value = self.term(operand);
        match self.formula.node(value) {
            Node::Constant(_) | Node::Truth(_) => {}
            _ => return Err(self.error(text, "the value of a define must be a rational constant")),
        }
        self.scope.names.insert(name.into(), Symbol::Constant(value));
        Ok(())
    }

    fn variables(&mut self, declared: &mut Declarations) -> Parsed<()> {
        let is_static = self.accept("static");
        let sort = match self.token.text {
            "boole" | "bool" => Sort::Bool,
            "int" => Sort::Int,
            "float" | "real" => Sort::Real,
            _ if is_static => return Err(self.expected("`boole`, `int` or `float`")),
            _ => return Err(self.expected("`boole`, `int`, `float`, `define`, `network` or a section")),
        };
        self.advance();
        let has_range = sort != Sort::Bool && matches!(self.token.text, "[" | "(");
        let range = if has_range { Some(self.range(sort)?) } else { None };
        loop {
            let name: Arc<str> = self.new_name()?.into();
            let variable = self.formula.variable_sharing(name.clone(), sort);
            let named = Variable { name, term: variable };
            self.scope.names.insert(named.name.clone(), Symbol::Variable(variable));
            declared.state.extend((!is_static).then(|| named.clone()));
            declared.variables.push(named);
            let ranges = if is_static { &mut declared.static_ranges } else { &mut declared.state_ranges };
            match range {
                Some([End(low, _), End(high, _)]) if low == high => {
                    ranges.push(self.formula.equal(variable, low))
                }
                Some([End(low, above), End(high, below)]) => ranges.extend([
                    self.formula.compare(above, low, variable),
                    self.formula.compare(below, variable, high),
                ]),
                None => {}
            }
            if !self.accept(",") {
                return Ok(());
            }
        }
    }

    fn range(&mut self, sort: Sort) -> Parsed<[End; 2]> {
        let opening = self.advance().text;
        let low = self.bound(sort)?;
        self.expect(",")?;
        let high = self.bound(sort)?;
        if !matches!(self.token.text, "]" | ")") {
            return Err(self.expected("`]` or `)`"));
        }
        let (low_open, high_open) = (opening == "(", self.advance().text == ")");
        let width = &high - &low;
        let holds_no_integer = sort == Sort::Int && low_open && high_open && width == Number::ONE;
        if width.is_negative() || (width.is_zero() && (low_open || high_open)) || holds_no_integer {
            return Err(self.error(self.since(opening), "this range is empty"));
        }
        Ok([(low, low_open), (high, high_open)].map(|(value, open)| {
            End(self.formula.constant(value), if open { Relation::Less } else { Relation::LessEqual })
        }))
    }

    fn bound(&mut self, sort: Sort) -> Parsed<Number> {
        let operand = self.expression()?;
        match operand.constant() {
            Some(value) if sort == Sort::Real || value.is_integer() => Ok(value.clone()),
            Some(_) => Err(self.error(operand.text, "the bounds of an int must be whole numbers")),
            None => Err(self.error(operand.text, "a bound must be a rational constant")),
        }
    }

    fn new_name(&mut self) -> Parsed<&'a str> {
        let name = self.token.text;
        if self.token.kind != Kind::Word || is_reserved(name) {
            return Err(self.expected("a name"));
        }
        if self.scope.names.contains_key(name) {
            return Err(self.error(name, format!("{} is already declared", quote(name))));
        }
        Ok(self.advance().text)
    }
}
