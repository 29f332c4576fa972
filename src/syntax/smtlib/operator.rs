//! The built-in functions: their spellings, their sorts and the terms that they make.

use super::operand::Operand;
use super::{Cause, linear, partial};
use crate::formula::{Formula, Function, Linear, Sort, Term};
use crate::numbers::Number;
use crate::syntax::limit::{Budget, Excess};

/// A longer sum is closed, which keeps the time linear however deeply sums are nested.
const LONGEST_OPEN_SUM: usize = 1024;

type Unary = fn(&mut Formula, Term) -> Term;
type Binary = fn(&mut Formula, Term, Term) -> Term;

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    And,
    Or,
    Implies,
    Equal,
    Distinct,
    Ite,
    Apply(Function),
    /// An order that holds between each operand and the next.
    Chain(Binary),
    /// These three come with the sort of their operands.
    Unary(Sort, Unary),
    Binary(Sort, Binary),
    LeftAssociative(Sort, Binary),
}

/// Applies the built-in function of this name. Without a script to give the sorts, `**` is the real power.
pub fn apply(formula: &mut Formula, name: &str, terms: &[Term]) -> Result<Term, Cause> {
    if let "forall" | "exists" = name {
        return quantify(formula, name, terms);
    }
    let operator = Operator::named(name, true).ok_or_else(|| Cause::UnknownFunction(name.into()))?;
    let mut operands: Vec<Operand> = terms.iter().copied().map(Operand::Term).collect();
    let value = operator.call(formula, &mut Budget::default(), name, &mut operands);
    Ok(value.map_err(|(_, cause)| cause)?.term(formula))
}

/// The last term is the body. The others are variables, which it binds there and which stay free elsewhere.
fn quantify(formula: &mut Formula, name: &str, terms: &[Term]) -> Result<Term, Cause> {
    check_count(name, 2, usize::MAX, terms.len())?;
    let (variables, body) = (&terms[..terms.len() - 1], terms[terms.len() - 1]);
    if !variables.iter().all(|&term| formula.is_variable(term)) {
        return Err(Cause::Expected("variables, and then a Boolean"));
    }
    Operand::Term(body).check(formula, Sort::Bool)?;
    let renamed = formula.renamed(variables);
    let bound: Vec<Term> = variables.iter().map(|variable| renamed[variable]).collect();
    let body = formula.substitute(&[body], renamed)[0];
    Ok(if name == "forall" { formula.forall(&bound, body) } else { formula.exists(&bound, body) })
}

pub fn check_count(name: &str, least: usize, most: usize, given: usize) -> Result<(), Cause> {
    let fault = || Cause::ArgumentCount { name: name.into(), least, most, given };
    (least..=most).contains(&given).then_some(()).ok_or_else(fault)
}

/// Whether the result of a built-in function is real, if it is a number.
pub fn gives_real(name: &str, has_real_operand: bool) -> bool {
    match name {
        "div" | "mod" | "rem" | "to_int" => false,
        "+" | "-" | "*" | "**" | "^" | "pow" | "abs" | "min" | "max" | "relu" | "ite" | "if" => {
            has_real_operand
        }
        _ => true,
    }
}

impl Operator {
    pub fn named(name: &str, has_real_operand: bool) -> Option<Self> {
        let real = |build: Unary| Self::Unary(Sort::Real, build);
        Some(match name {
            "<=" => Self::Chain(Formula::less_equal),
            ">=" => Self::Chain(|formula, a, b| formula.less_equal(b, a)),
            "<" => Self::Chain(Formula::less),
            ">" => Self::Chain(|formula, a, b| formula.less(b, a)),
            "=" | "==" => Self::Equal,
            "distinct" | "!=" => Self::Distinct,
            "+" => Self::Add,
            "-" => Self::Subtract,
            "*" => Self::Multiply,
            "/" => Self::Divide,
            "and" => Self::And,
            "or" => Self::Or,
            "=>" | "implies" => Self::Implies,
            "not" => Self::Unary(Sort::Bool, Formula::not),
            "xor" => Self::LeftAssociative(Sort::Bool, differ),
            "ite" | "if" => Self::Ite,
            "iff" => Self::Binary(Sort::Bool, Formula::equal),
            "div" => Self::LeftAssociative(Sort::Int, partial::div),
            "mod" => Self::Binary(Sort::Int, partial::modulo),
            "rem" => Self::Binary(Sort::Int, partial::remainder),
            "_ divisible" => Self::Binary(Sort::Int, partial::divisible),
            "to_real" => real(|_, x| x),
            "to_int" => Self::Apply(Function::Floor),
            "is_int" => real(partial::is_integer),
            "min" => Self::LeftAssociative(Sort::Real, Formula::min),
            "max" => Self::LeftAssociative(Sort::Real, Formula::max),
            "**" if !has_real_operand => Self::Binary(Sort::Real, partial::integer_power),
            "^" | "**" | "pow" => Self::Binary(Sort::Real, partial::power),
            "abs" => Self::Apply(Function::Abs),
            "sqrt" => Self::Apply(Function::Root(2)),
            "exp" => Self::Apply(Function::Exp),
            "log" | "ln" => Self::Apply(Function::Log),
            "sigmoid" => Self::Apply(Function::Sigmoid),
            "relu" => Self::Apply(Function::Relu),
            "sin" => Self::Apply(Function::Sin),
            "cos" => Self::Apply(Function::Cos),
            "tan" => real(|formula, x| ratio(formula, Some(Function::Sin), Function::Cos, x)),
            "cot" => real(|formula, x| ratio(formula, Some(Function::Cos), Function::Sin, x)),
            "sec" => real(|formula, x| ratio(formula, None, Function::Cos, x)),
            "csc" => real(|formula, x| ratio(formula, None, Function::Sin, x)),
            "arcsin" | "asin" => Self::Apply(Function::Asin),
            "arccos" | "acos" => real(partial::acos),
            "arctan" | "atan" => Self::Apply(Function::Atan),
            "arctan2" | "atan2" => Self::Binary(Sort::Real, partial::atan2),
            "sinh" => real(|formula, x| hyperbolic(formula, Number::MINUS_ONE, x)),
            "cosh" => real(|formula, x| hyperbolic(formula, Number::ONE, x)),
            "tanh" => Self::Apply(Function::Tanh),
            _ => return None,
        })
    }

    /// Checks the operands and builds the term. An error may come with the position of an operand.
    pub fn call(
        self,
        formula: &mut Formula,
        budget: &mut Budget,
        name: &str,
        operands: &mut [Operand],
    ) -> Result<Operand, (Option<usize>, Cause)> {
        let (least, most) = self.arity();
        check_count(name, least, most, operands.len()).map_err(|cause| (None, cause))?;
        for index in 0..operands.len() {
            let wanted = self.operand_sort(formula, operands, index);
            operands[index].check(formula, wanted).map_err(|cause| (Some(index), cause))?;
        }
        self.apply(formula, budget, operands).map_err(|excess| (None, excess.into()))
    }

    /// The least and the most operands.
    fn arity(self) -> (usize, usize) {
        match self {
            Self::And | Self::Or => (0, usize::MAX),
            Self::Add | Self::Subtract | Self::Multiply => (1, usize::MAX),
            Self::Apply(_) | Self::Unary(..) => (1, 1),
            Self::Binary(..) => (2, 2),
            Self::Ite => (3, 3),
            _ => (2, usize::MAX),
        }
    }

    fn operand_sort(self, formula: &Formula, operands: &[Operand], index: usize) -> Sort {
        let like = |other: usize| if operands[other].is_boolean(formula) { Sort::Bool } else { Sort::Real };
        match self {
            Self::And | Self::Or | Self::Implies => Sort::Bool,
            Self::Equal | Self::Distinct => like(0),
            Self::Ite if index == 0 => Sort::Bool,
            Self::Ite => like(1),
            Self::Unary(sort, _) | Self::Binary(sort, _) | Self::LeftAssociative(sort, _) => sort,
            _ => Sort::Real,
        }
    }

    /// The operands have the right number and sorts.
    fn apply(
        self,
        formula: &mut Formula,
        budget: &mut Budget,
        operands: &mut [Operand],
    ) -> Result<Operand, Excess> {
        let linear = match self {
            Self::Add => linear::sum(formula, budget, &Number::ONE, operands)?,
            Self::Subtract if operands.len() == 1 => {
                budget.scaled(operands[0].take_linear(formula), &Number::MINUS_ONE)?
            }
            Self::Subtract => linear::sum(formula, budget, &Number::MINUS_ONE, operands)?,
            Self::Multiply => linear::product(formula, budget, operands)?,
            Self::Divide => linear::quotient(formula, budget, operands)?,
            _ => {
                if let Self::Distinct = self {
                    budget.spend(operands.len().saturating_pow(2))?;
                }
                let terms: Vec<Term> = operands.iter_mut().map(|operand| operand.term(formula)).collect();
                budget.admit_operands(formula, &terms)?;
                let term = self.build(formula, &terms);
                return budget.admit_term(formula, term).map(|()| Operand::Term(term));
            }
        };
        let is_long = linear.summands.len() > LONGEST_OPEN_SUM;
        Ok(if is_long { Operand::Term(formula.sum(linear)) } else { Operand::Linear(linear) })
    }

    fn build(self, formula: &mut Formula, terms: &[Term]) -> Term {
        match self {
            Self::And => formula.and(terms.iter().copied()),
            Self::Or => formula.or(terms.iter().copied()),
            Self::Implies => {
                terms.iter().rev().copied().reduce(|b, a| formula.implies(a, b)).unwrap_or(Term::TRUE)
            }
            Self::Equal => Self::Chain(Formula::equal).build(formula, terms),
            Self::Chain(relate) if terms.len() == 2 => relate(formula, terms[0], terms[1]),
            Self::Chain(relate) => {
                let links: Vec<Term> =
                    terms.windows(2).map(|pair| relate(formula, pair[0], pair[1])).collect();
                formula.and(links)
            }
            Self::Distinct => {
                let pairs = (0..terms.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
                let differences: Vec<Term> =
                    pairs.map(|(a, b)| differ(formula, terms[a], terms[b])).collect();
                formula.and(differences)
            }
            Self::Ite => formula.ite(terms[0], terms[1], terms[2]),
            Self::Apply(function) => formula.apply(function, terms[0]),
            Self::Unary(_, build) => build(formula, terms[0]),
            Self::Binary(_, build) | Self::LeftAssociative(_, build) => {
                terms[1..].iter().fold(terms[0], |a, &b| build(formula, a, b))
            }
            Self::Add | Self::Subtract | Self::Multiply | Self::Divide => unreachable!("these make sums"),
        }
    }
}

fn differ(formula: &mut Formula, a: Term, b: Term) -> Term {
    let equal = formula.equal(a, b);
    formula.not(equal)
}

/// `above(x) / below(x)` or `1 / below(x)`, which is how cvc5 defines these functions.
fn ratio(formula: &mut Formula, above: Option<Function>, below: Function, x: Term) -> Term {
    let one = formula.constant(Number::ONE);
    let (dividend, divisor) = (above.map_or(one, |above| formula.apply(above, x)), formula.apply(below, x));
    formula.divide(dividend, divisor)
}

/// `(exp(x) + sign * exp(-x)) / 2`
fn hyperbolic(formula: &mut Formula, sign: Number, x: Term) -> Term {
    let negated = formula.negate(x);
    let (growth, decay) = (formula.apply(Function::Exp, x), formula.apply(Function::Exp, negated));
    let twice =
        formula.sum(Linear { summands: vec![(Number::ONE, growth), (sign, decay)], constant: Number::ZERO });
    let two = formula.constant(2.into());
    formula.divide(twice, two)
}
