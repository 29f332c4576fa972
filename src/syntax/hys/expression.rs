//! Terms and formulas, by operator precedence (the shunting-yard algorithm). The stack is explicit, so nothing recurses.

use super::Dialect;
use super::call::Builtin;
use super::declaration::is_reserved;
use super::lexer;
use super::operand::{Form, Operand};
use super::operator::{Binary, Comparison, Rank};
use super::parser::{Ambiguity, Parsed, Parser};
use super::scope::Symbol;
use crate::formula::{Formula, Term};
use crate::numbers::{LiteralError, Number};
use crate::syntax::limit::{Excess, MAX_HYS_NESTING};
use crate::syntax::token::{Kind, quote};

/// An operator or an open bracket that waits for the operand to its right.
struct Pending<'a> {
    action: Action<'a>,
    /// The first token of the expression that it will complete.
    start: &'a str,
}

enum Action<'a> {
    Binary(Binary, Operand<'a>),
    /// In `a < b < c`, the finished `a < b`, the term `b` and the comparison that follows it.
    Chain(Vec<Term>, Term, Comparison),
    Minus,
    Plus,
    Not,
    /// A function without brackets, as in `abs -3`.
    Apply(Builtin),
    /// An open bracket. It holds the bracket that will close it.
    Group(&'static str),
    /// An open call. It holds the bracket that will close it, and the arguments so far.
    Call(Callee, &'static str, Vec<Operand<'a>>),
}

enum Callee {
    Builtin(Builtin),
    Network(usize),
}

impl Action<'_> {
    /// How tightly it binds. An open bracket has no rank, since only its closing bracket ends it.
    fn rank(&self, dialect: Dialect) -> Option<Rank> {
        match self {
            Self::Binary(operator, _) => Some(operator.rank()),
            Self::Chain(..) => Some(Rank::Comparison),
            Self::Minus if dialect == Dialect::Ordinary => Some(Rank::Negation),
            Self::Minus | Self::Plus | Self::Not | Self::Apply(_) => Some(Rank::Prefix),
            Self::Group(_) | Self::Call(..) => None,
        }
    }
}

fn closing(opening: &str) -> Option<&'static str> {
    match opening {
        "(" => Some(")"),
        "[" => Some("]"),
        "{" => Some("}"),
        _ => None,
    }
}

impl<'a> Parser<'a> {
    /// Reads up to the first token that cannot continue the expression.
    pub fn expression(&mut self) -> Parsed<Operand<'a>> {
        let mut stack = Vec::new();
        let mut operand = self.operand(&mut stack)?;
        loop {
            if matches!(self.token.text, "+" | "-") {
                operand = self.reduce(&mut stack, operand, Rank::Sum)?;
                if let Form::Number(sum) = &mut operand.form {
                    sum.summands.extend(std::iter::from_fn(|| self.plain_summand()));
                    operand.text = self.since(operand.text);
                }
            }
            if let Some(operator) = Binary::spelled(self.token.text) {
                let pending = self.infix(&mut stack, operand, operator)?;
                stack.push(pending);
                self.advance();
                operand = self.operand(&mut stack)?;
                continue;
            }
            operand = self.reduce(&mut stack, operand, Rank::Implication)?;
            let Some(Pending { mut action, start }) = stack.pop() else { return Ok(operand) };
            match &mut action {
                Action::Call(_, _, arguments) if self.accept(",") => {
                    arguments.push(operand);
                    stack.push(Pending { action, start });
                    operand = self.operand(&mut stack)?;
                }
                _ => operand = self.finish(Pending { action, start }, operand)?,
            }
        }
    }

    /// Finishes what binds at least as tightly as `operator`, which then waits in its turn.
    fn infix(
        &mut self,
        stack: &mut Vec<Pending<'a>>,
        left: Operand<'a>,
        operator: Binary,
    ) -> Parsed<Pending<'a>> {
        let left = match operator {
            Binary::Compare(next) if self.scope.dialect == Dialect::Ordinary => {
                let middle = self.reduce(stack, left, Rank::Sum)?;
                let earlier =
                    stack.pop_if(|top| top.action.rank(Dialect::Ordinary) == Some(Rank::Comparison));
                if let Some(earlier) = earlier {
                    self.warn(Ambiguity::Chain, self.token.text);
                    let (start, middle) = (earlier.start, self.term(middle));
                    let links = self.links(earlier.action, middle);
                    return Ok(Pending { action: Action::Chain(links, middle, next), start });
                }
                middle
            }
            _ => self.reduce(stack, left, operator.rank())?,
        };
        Ok(Pending { start: left.text, action: Action::Binary(operator, left) })
    }

    /// The links of a chain of comparisons that ends in `last`.
    fn links(&mut self, comparisons: Action, last: Term) -> Vec<Term> {
        let (mut links, left, comparison) = match comparisons {
            Action::Chain(links, left, comparison) => (links, left, comparison),
            Action::Binary(Binary::Compare(comparison), left) => (Vec::new(), self.term(left), comparison),
            _ => unreachable!("nothing else has the rank of a comparison"),
        };
        links.push(self.compare(comparison, left, last));
        links
    }

    /// Finishes the waiting operators of at least this rank, up to the innermost open bracket.
    fn reduce(
        &mut self,
        stack: &mut Vec<Pending<'a>>,
        mut operand: Operand<'a>,
        rank: Rank,
    ) -> Parsed<Operand<'a>> {
        let dialect = self.scope.dialect;
        while let Some(pending) = stack.pop_if(|top| top.action.rank(dialect) >= Some(rank)) {
            if let Action::Binary(Binary::Power, _) = pending.action
                && let Some(Pending { action: Action::Minus, start }) = stack.last()
                && operand.constant().is_some_and(|exponent| exponent.nearest() % 2.0 == 0.0)
            {
                self.warn(Ambiguity::NegatedPower, self.since(start));
            }
            operand = self.finish(pending, operand)?;
        }
        Ok(operand)
    }

    fn finish(
        &mut self,
        Pending { action, start }: Pending<'a>,
        operand: Operand<'a>,
    ) -> Parsed<Operand<'a>> {
        if let Action::Group(bracket) | Action::Call(_, bracket, _) = action
            && !self.accept(bracket)
        {
            return Err(self.expected(&format!("an operator or `{bracket}`")));
        }
        let form = match action {
            Action::Binary(operator, left) => self.combine(operator, left, operand)?,
            Action::Chain(..) => {
                let last = self.term(operand);
                Form::All(self.links(action, last))
            }
            Action::Minus => self.scaled(operand, &Number::MINUS_ONE)?,
            Action::Plus => Form::Number(self.linear(operand)),
            Action::Not if !operand.is_boolean() => {
                let message = "expected a formula, found a number; to negate a comparison, write !(x = 1)";
                return Err(self.error(operand.text, message));
            }
            Action::Not => {
                let term = self.term(operand);
                Form::Boolean(self.formula.not(term))
            }
            Action::Apply(builtin) => self.call(builtin, start, vec![operand])?,
            Action::Group(_) => operand.form,
            Action::Call(callee, _, mut arguments) => {
                arguments.push(operand);
                match callee {
                    Callee::Builtin(builtin) => self.call(builtin, start, arguments)?,
                    Callee::Network(network) => {
                        let output = self.network_output(network, start, arguments)?;
                        self.form_of(output)
                    }
                }
            }
        };
        Ok(Operand { form, text: self.since(start) })
    }

    /// Stacks prefixes and opening brackets, then reads the number or name behind them.
    fn operand(&mut self, stack: &mut Vec<Pending<'a>>) -> Parsed<Operand<'a>> {
        loop {
            let start = self.token.text;
            if stack.len() > MAX_HYS_NESTING {
                return Err(self.error(start, Excess::Nesting(MAX_HYS_NESTING).to_string()));
            }
            let action = match (self.token.kind, start) {
                (Kind::Numeral, _) => {
                    let value = self.literal(stack.last())?;
                    self.compute(start, |budget| budget.admit(&value))?;
                    return Ok(Operand { form: Form::Number(value.into()), text: self.since(start) });
                }
                (_, "d") if self.second().text == "." => return self.rate(),
                (Kind::Word, _) if let Some(&symbol) = self.scope.names.get(start) => match symbol {
                    Symbol::Network(network) => self.open_call(Callee::Network(network))?,
                    Symbol::Variable(_) if self.second().text == "(" && self.third().text == "time" => {
                        return self.course();
                    }
                    Symbol::Constant(term) | Symbol::Variable(term) => {
                        let term = self.maybe_primed(term)?;
                        return Ok(Operand { form: self.form_of(term), text: self.since(start) });
                    }
                },
                (_, "true" | "false") => {
                    let form = Form::Boolean(Formula::truth(start == "true"));
                    return Ok(Operand { form, text: self.advance().text });
                }
                (_, "-") => Action::Minus,
                (_, "+") => Action::Plus,
                (_, "!" | "not") => Action::Not,
                (Kind::Word, _) if !is_reserved(start) => self.function()?,
                _ => Action::Group(closing(start).ok_or_else(|| self.expected("a term or a formula"))?),
            };
            self.advance();
            stack.push(Pending { action, start });
        }
    }

    /// Starts a call. Its last token, the name or the opening bracket, is left for the caller to take.
    fn function(&mut self) -> Parsed<Action<'a>> {
        let name = self.token.text;
        let Some(builtin) = Builtin::named(name) else {
            let hint = if name == "inf" { "; a variable without a range is unbounded" } else { "" };
            return Err(self.error(name, format!("{} is not declared{hint}", quote(name))));
        };
        if closing(self.second().text).is_none() && builtin.arity() == 1 {
            return Ok(Action::Apply(builtin));
        }
        self.open_call(Callee::Builtin(builtin))
    }

    fn open_call(&mut self, callee: Callee) -> Parsed<Action<'a>> {
        self.advance();
        let bracket = closing(self.token.text).ok_or_else(|| self.expected("`(`"))?;
        Ok(Action::Call(callee, bracket, Vec::new()))
    }

    /// Takes the name ahead, which stands for `term`, and its prime if it has one.
    fn maybe_primed(&mut self, term: Term) -> Parsed<Term> {
        let name = self.advance().text;
        if !self.accept("'") {
            return Ok(term);
        }
        let message = match &self.primed {
            Some(primed) if let Some(&next) = primed.get(&term) => return Ok(next),
            None => "a prime may stand only in TRANS",
            _ if self.formula.is_variable(term) => "a static variable cannot be primed",
            _ => "a define cannot be primed",
        };
        Err(self.error(self.since(name), message))
    }

    /// A numeral, or in iSAT3's dialect a fraction of two.
    fn literal(&mut self, waiting: Option<&Pending>) -> Parsed<Number> {
        let start = self.token.text;
        let value = self.numeral()?;
        let waiting = waiting.map(|pending| &pending.action);
        // iSAT3 has no division, so `x/2/3` has only its ordinary reading.
        let is_divisor = matches!(waiting, Some(Action::Binary(Binary::Divide, _)));
        if self.token.text != "/" || self.second().kind != Kind::Numeral || is_divisor {
            return Ok(value);
        }
        if self.scope.dialect == Dialect::Isat {
            self.advance();
            let divisor = self.numeral()?;
            return value
                .checked_div(&divisor)
                .ok_or_else(|| self.error(self.since(start), "division by zero"));
        }
        if matches!(waiting, Some(Action::Binary(Binary::Power, _) | Action::Apply(_)))
            || self.third().text == "^"
        {
            self.warn(Ambiguity::Fraction, start);
        }
        Ok(value)
    }

    pub fn numeral(&mut self) -> Parsed<Number> {
        let text = self.advance().text;
        if lexer::looks_octal(text) {
            if self.scope.dialect == Dialect::Isat {
                let message = "under -I a leading zero starts an octal number, which this is not";
                return Number::from_digits(8, text, "", "0").map_err(|_| self.error(text, message));
            }
            self.warn(Ambiguity::LeadingZero, text);
        }
        lexer::numeral(text).map_err(|error| match error {
            LiteralError::Malformed => {
                self.error(text, format!("{} is not a number like 12, 0.5, 1e-3 or 0x1.8p1", quote(text)))
            }
            LiteralError::TooLarge => self.error(text, error.to_string()),
        })
    }
}
