//! The text of shallow terms. Brackets make it read alike in both dialects.

use std::fmt;
use std::io::{self, Write};

use super::call::FUNCTIONS;
use crate::formula::{Formula, Function, Node, Relation, Sort, Sum, Term};
use crate::numbers::Number;

pub struct Printer<'a, W> {
    pub formula: &'a Formula,
    pub out: &'a mut W,
}

impl<W: Write> Printer<'_, W> {
    /// Declares variables of one sort.
    pub fn declaration(&mut self, variables: &[Term]) -> io::Result<()> {
        self.text(match self.formula.sort(variables[0]) {
            Sort::Bool => "    boole ",
            Sort::Int => "    int ",
            Sort::Real => "    float ",
        })?;
        self.list(variables, ", ", Self::term)?;
        self.text(";\n")
    }

    pub fn statement(&mut self, constraint: Term) -> io::Result<()> {
        self.text("    ")?;
        self.term(constraint)?;
        self.text(";\n")
    }

    fn term(&mut self, term: Term) -> io::Result<()> {
        match self.formula.node(term) {
            Node::Truth(value) => write!(self.out, "{value}"),
            Node::Constant(value) => write!(self.out, "{}", Literal(value)),
            Node::Variable(name) => self.text(name),
            Node::Sum(sum) => self.sum(sum),
            Node::Product(pair) => self.list(pair, "*", Self::operand),
            Node::Quotient(pair) => self.list(pair, "/", Self::operand),
            Node::Apply(function, argument) => self.apply(*function, *argument),
            Node::Min(pair) => self.call("min", pair),
            Node::Max(pair) => self.call("max", pair),
            Node::Ite(triple) => self.call("ite", triple),
            Node::Rounded(_) | Node::Flow(_) => unreachable!("an export has real networks, and no flows"),
            Node::Unspecified(..) => unreachable!("the writer puts a variable in its place"),
            Node::Compare(Relation::Less, pair) => self.list(pair, " < ", Self::term),
            Node::Compare(Relation::LessEqual, pair) => self.list(pair, " <= ", Self::term),
            Node::Compare(Relation::Equal, pair) => self.list(pair, " = ", Self::term),
            Node::Not(operand) => self.text("!").and_then(|()| self.operand(*operand)),
            Node::And(list) => self.list(list, " and ", Self::operand),
            Node::Or(list) => self.list(list, " or ", Self::operand),
            Node::Forall(_) => unreachable!("only SMT-LIB has quantifiers, and it is not exported"),
            Node::Iff(pair) => self.list(pair, " <-> ", Self::operand),
        }
    }

    /// Writes a term, in brackets unless it binds more tightly than any operator beside it.
    fn operand(&mut self, term: Term) -> io::Result<()> {
        match self.formula.node(term) {
            Node::Apply(Function::Power(_) | Function::Reciprocal, _) => self.call("", &[term]),
            Node::Constant(value) if value.is_integer() && !value.is_negative() => self.term(term),
            Node::Variable(_) | Node::Apply(..) | Node::Min(_) | Node::Max(_) | Node::Ite(_) => {
                self.term(term)
            }
            _ => self.call("", &[term]),
        }
    }

    fn sum(&mut self, sum: &Sum) -> io::Result<()> {
        for (index, (weight, operand)) in sum.summands().enumerate() {
            self.sign(&weight, index == 0)?;
            if weight.abs() != Number::ONE {
                write!(self.out, "{}*", Literal(&weight.abs()))?;
            }
            self.operand(operand)?;
        }
        if sum.constant.is_zero() && !sum.operands.is_empty() {
            return Ok(());
        }
        self.sign(&sum.constant, sum.operands.is_empty())?;
        write!(self.out, "{}", Literal(&sum.constant.abs()))
    }

    fn sign(&mut self, value: &Number, is_first: bool) -> io::Result<()> {
        self.text(match (value.is_negative(), is_first) {
            (false, true) => "",
            (true, true) => "-",
            (false, false) => " + ",
            (true, false) => " - ",
        })
    }

    fn apply(&mut self, function: Function, argument: Term) -> io::Result<()> {
        match (function, FUNCTIONS.iter().find(|(_, known)| *known == function)) {
            (_, Some((name, _))) => self.call(name, &[argument]),
            (Function::Power(exponent), _) => {
                self.operand(argument)?;
                write!(self.out, "^{exponent}")
            }
            (Function::Root(degree), _) => {
                self.text("nrt(")?;
                self.term(argument)?;
                write!(self.out, ", {degree})")
            }
            (Function::Reciprocal, _) => self.call("1/", &[argument]),
            _ => Err(io::Error::other(format!("the .hys language has no name for {function:?}"))),
        }
    }

    fn call(&mut self, name: &str, arguments: &[Term]) -> io::Result<()> {
        write!(self.out, "{name}(")?;
        self.list(arguments, ", ", Self::term)?;
        self.text(")")
    }

    fn list(
        &mut self,
        terms: &[Term],
        separator: &str,
        print: fn(&mut Self, Term) -> io::Result<()>,
    ) -> io::Result<()> {
        for (index, &term) in terms.iter().enumerate() {
            self.text(if index == 0 { "" } else { separator })?;
            print(self, term)?;
        }
        Ok(())
    }

    fn text(&mut self, text: &str) -> io::Result<()> {
        self.out.write_all(text.as_bytes())
    }
}

/// An exact numeral. The shortest decimal of a double would be another rational, and its exact
/// decimal is long, so most doubles are hexadecimal.
struct Literal<'a>(&'a Number);

impl fmt::Display for Literal<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_short = |value: f64| value.abs() < 1e15 && (value * 256.0).fract() == 0.0;
        match self.0.as_f64() {
            Some(value) if !is_short(value) => HexFloat(value).fmt(out),
            _ => self.0.fmt(out),
        }
    }
}

/// A finite double as in `0x1.8p1`.
pub struct HexFloat(pub f64);

impl fmt::Display for HexFloat {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = self.0.abs().to_bits();
        let (biased, fraction) = ((bits >> 52) as i32, bits & ((1 << 52) - 1));
        let exponent = if bits == 0 { 0 } else { biased.max(1) - 1023 };
        let (sign, leading) = (if self.0 < 0.0 { "-" } else { "" }, u8::from(biased > 0));
        if fraction == 0 {
            return write!(out, "{sign}0x{leading}p{exponent}");
        }
        let zeros = fraction.trailing_zeros() as usize / 4;
        write!(out, "{sign}0x{leading}.{:0width$x}p{exponent}", fraction >> (4 * zeros), width = 13 - zeros)
    }
}
