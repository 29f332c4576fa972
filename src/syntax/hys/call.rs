//! The built-in functions.

use super::operand::{Form, Operand};
use super::operator::Binary;
use super::parser::{Parsed, Parser};
use crate::formula::{Function, Sort, Term};
use crate::numbers::Number;
use crate::syntax::token::quote;

/// The functions that are one node of the term graph. The writer uses the first name of each.
pub const FUNCTIONS: [(&str, Function); 14] = [
    ("sigmoid", Function::Sigmoid),
    ("sig", Function::Sigmoid),
    ("tanh", Function::Tanh),
    ("relu", Function::Relu),
    ("abs", Function::Abs),
    ("exp", Function::Exp),
    ("log", Function::Log),
    ("sqrt", Function::Root(2)),
    ("sin", Function::Sin),
    ("cos", Function::Cos),
    ("atan", Function::Atan),
    ("asin", Function::Asin),
    ("erf", Function::Erf),
    ("floor", Function::Floor),
];

#[derive(Clone, Copy)]
pub enum Builtin {
    Plain(Function),
    /// It holds the base.
    Exponential(i32),
    /// It holds the name and the base.
    Logarithm(&'static str, i32),
    Min,
    Max,
    Pow,
    Nrt,
    Ite,
    Diff,
    During,
}

impl Builtin {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "exp2" => Self::Exponential(2),
            "exp10" => Self::Exponential(10),
            "log2" => Self::Logarithm("log2", 2),
            "log10" => Self::Logarithm("log10", 10),
            "min" => Self::Min,
            "max" => Self::Max,
            "pow" => Self::Pow,
            "nrt" => Self::Nrt,
            "ite" => Self::Ite,
            "diff" => Self::Diff,
            "during" => Self::During,
            _ => Self::Plain(FUNCTIONS.iter().find(|(known, _)| *known == name)?.1),
        })
    }

    pub fn arity(self) -> usize {
        match self {
            Self::Plain(_) | Self::Exponential(_) | Self::Logarithm(..) | Self::During => 1,
            Self::Min | Self::Max | Self::Pow | Self::Nrt | Self::Diff => 2,
            Self::Ite => 3,
        }
    }
}

impl<'a> Parser<'a> {
    pub fn call(&mut self, builtin: Builtin, name: &'a str, arguments: Vec<Operand>) -> Parsed<Form> {
        let term = match builtin {
            Builtin::Plain(function) => {
                let [x] = self.numbers(name, arguments)?;
                self.formula.apply(function, x)
            }
            Builtin::Exponential(base) => {
                let [x] = self.numbers(name, arguments)?;
                self.exponential(base, x)
            }
            Builtin::Logarithm(symbol, base) => {
                let [x] = self.numbers(name, arguments)?;
                self.logarithm(symbol, base, x)
            }
            Builtin::Min => self.numbers(name, arguments).map(|[a, b]| self.formula.min(a, b))?,
            Builtin::Max => self.numbers(name, arguments).map(|[a, b]| self.formula.max(a, b))?,
            Builtin::Pow => {
                let [base, exponent] = self.exactly(name, arguments)?;
                return self.combine(Binary::Power, base, exponent);
            }
            Builtin::Nrt => {
                let [radicand, degree] = self.exactly(name, arguments)?;
                let degree = self.whole_constant(&degree, 1, "the degree of a root")?;
                let radicand = self.number(radicand);
                self.formula.apply(Function::Root(degree), radicand)
            }
            Builtin::Diff => {
                let [term, variable] = self.exactly(name, arguments)?;
                self.derivative(term, variable)?
            }
            Builtin::During => {
                let [condition] = self.exactly(name, arguments)?;
                let condition = self.boolean(condition)?;
                self.during(condition, name)?
            }
            Builtin::Ite => {
                let [condition, then, otherwise] = self.exactly(name, arguments)?;
                let condition = self.boolean(condition)?;
                let convert =
                    if then.is_boolean() && otherwise.is_boolean() { Self::term } else { Self::number };
                let (then, otherwise) = (convert(self, then), convert(self, otherwise));
                self.formula.ite(condition, then, otherwise)
            }
        };
        self.result(term, name)
    }

    fn derivative(&mut self, term: Operand, variable: Operand) -> Parsed<Term> {
        let (text, name) = (term.text, variable.text);
        let (term, variable) = (self.number(term), self.term(variable));
        if !self.formula.is_variable(variable) || self.formula.sort(variable) != Sort::Real {
            return Err(self.error(name, "a derivative is taken by a variable of the type float"));
        }
        if !self.formula.below(&[term]).contains(&variable) {
            let message = format!(
                "this term does not mention {}, so its derivative is 0; equations are not looked through",
                quote(name)
            );
            self.warnings.push((None, self.source.error(text, message)));
        }
        let derivative = self.formula.derivative(term, variable);
        derivative.map_err(|jump| {
            self.error(text, format!("this has no derivative, since {} passes through {jump}", quote(name)))
        })
    }

    fn exactly<'b, const N: usize>(
        &self,
        name: &str,
        arguments: Vec<Operand<'b>>,
    ) -> Parsed<[Operand<'b>; N]> {
        let found = arguments.len();
        let noun = if N == 1 { "argument" } else { "arguments" };
        arguments
            .try_into()
            .map_err(|_| self.error(name, format!("{} takes {N} {noun}, not {found}", quote(name))))
    }

    fn numbers<const N: usize>(&mut self, name: &str, arguments: Vec<Operand>) -> Parsed<[Term; N]> {
        Ok(self.exactly(name, arguments)?.map(|argument| self.number(argument)))
    }

    fn exponential(&mut self, base: i32, x: Term) -> Term {
        if let Some(power) = self.formula.as_constant(x).and_then(|exponent| whole_power(base, exponent)) {
            return self.formula.constant(power);
        }
        let rate = self.natural_logarithm_of(base);
        let exponent = self.formula.multiply(rate, x);
        self.formula.apply(Function::Exp, exponent)
    }

    fn logarithm(&mut self, symbol: &'static str, base: i32, x: Term) -> Term {
        let exact = self.formula.as_constant(x).and_then(|value| {
            let guess = Number::from_f64(value.nearest().log(base.into()).round())?;
            (whole_power(base, &guess)? == *value).then_some(guess)
        });
        if let Some(exponent) = exact {
            return self.formula.constant(exponent);
        }
        let (natural, rate) = (self.formula.apply(Function::Log, x), self.natural_logarithm_of(base));
        let inside = self.formula.divide(natural, rate);
        // Outside the domain, its value is not tied to that of `log`.
        let outside = self.formula.unspecified(symbol, &[x], Sort::Real);
        let zero = self.formula.constant(Number::ZERO);
        let positive = self.formula.less(zero, x);
        self.formula.ite(positive, inside, outside)
    }

    fn natural_logarithm_of(&mut self, base: i32) -> Term {
        let base = self.formula.constant(base.into());
        self.formula.apply(Function::Log, base)
    }
}

/// `base^exponent`, if the exponent is whole and of moderate size.
fn whole_power(base: i32, exponent: &Number) -> Option<Number> {
    let size = exponent.abs().as_f64().filter(|size| size.fract() == 0.0 && *size < 1e6)?;
    let power = Function::Power(size as u32).exact(&base.into())?;
    if exponent.is_negative() { Number::ONE.checked_div(&power) } else { Some(power) }
}
