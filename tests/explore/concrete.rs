//! Programs as trees, their text, and a plain interpreter that shares nothing with the product.

use dashu_ratio::RBig;

pub const NAMES: [&str; 4] = ["a", "b", "c", "d"];

pub enum Expression {
    /// A whole number, or under `true` that and a half.
    Number(u8, bool),
    Variable(usize),
    Unary(&'static str, Box<Self>),
    Binary(Box<Self>, &'static str, Box<Self>),
}

/// With its line.
pub struct Statement(pub usize, pub Action);

pub enum Action {
    Assign(usize, Expression),
    If(Expression, Vec<Statement>, Vec<Statement>),
    Return(Expression),
}

impl std::fmt::Display for Expression {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(whole, has_half) => write!(out, "{whole}{}", if *has_half { ".5" } else { "" }),
            Self::Variable(variable) => out.write_str(NAMES[*variable]),
            Self::Unary(operator, operand) => write!(out, "{operator}({operand})"),
            Self::Binary(left, operator, right) => write!(out, "({left} {operator} {right})"),
        }
    }
}

/// Each statement starts a line.
pub fn text(statements: &[Statement]) -> String {
    let write = |Statement(_, action): &Statement| match action {
        Action::Assign(variable, value) => format!("\n{} = {value};", NAMES[*variable]),
        Action::If(condition, then, otherwise) => {
            format!("\nif ({condition}) {{{}}} else {{{}}}", text(then), text(otherwise))
        }
        Action::Return(value) => format!("\nreturn {value};"),
    };
    statements.iter().map(write).collect()
}

/// A number, and whether C would take it for an integer.
type Typed = (RBig, bool);

pub struct Run {
    memory: Vec<Typed>,
    integers: bool,
    pub route: Vec<(usize, bool)>,
    /// The line of the `return`, or of the division by zero.
    pub last_line: Option<usize>,
    pub returns: Option<RBig>,
}

impl Run {
    pub fn new(program: &[Statement], inputs: &[RBig], integers: bool) -> Self {
        let memory = inputs.iter().map(|input| (input.clone(), true)).collect();
        let mut run = Self { memory, integers, route: Vec::new(), last_line: None, returns: None };
        run.last_line = run.block(program).err();
        run
    }

    fn block(&mut self, statements: &[Statement]) -> Result<(), usize> {
        for &Statement(line, ref action) in statements {
            match action {
                Action::Assign(variable, value) => self.memory[*variable] = self.value(value).ok_or(line)?,
                Action::If(condition, then, otherwise) => {
                    let taken = !self.value(condition).ok_or(line)?.0.is_zero();
                    self.route.push((line, taken));
                    self.block(if taken { then } else { otherwise })?;
                }
                Action::Return(value) => {
                    self.returns = self.value(value).map(|(value, _)| value);
                    return Err(line);
                }
            }
        }
        Ok(())
    }

    /// `None` for a division by zero.
    fn value(&self, expression: &Expression) -> Option<Typed> {
        let truth = |value: bool| Some((RBig::from(u8::from(value)), true));
        let (left, operator, right) = match expression {
            &Expression::Number(whole, has_half) => {
                return Some((RBig::from(2 * whole + u8::from(has_half)) / RBig::from(2), !has_half));
            }
            Expression::Variable(variable) => return Some(self.memory[*variable].clone()),
            Expression::Unary(operator, operand) => {
                let (x, is_integer) = self.value(operand)?;
                return match *operator {
                    "!" => truth(x.is_zero()),
                    "-" => Some((-x, is_integer)),
                    "abs" => Some((x.clone().max(-x), is_integer)),
                    _ => Some((x.max(RBig::ZERO), is_integer)),
                };
            }
            Expression::Binary(left, operator, right) => (left, *operator, right),
        };
        let (x, is_left_integer) = self.value(left)?;
        if operator == if x.is_zero() { "&&" } else { "||" } {
            return truth(!x.is_zero());
        }
        let (y, is_right_integer) = self.value(right)?;
        let is_integer = is_left_integer && is_right_integer;
        match operator {
            "&&" | "||" => truth(!y.is_zero()),
            "==" => truth(x == y),
            "!=" => truth(x != y),
            "<" => truth(x < y),
            "<=" => truth(x <= y),
            ">" => truth(x > y),
            ">=" => truth(x >= y),
            "+" => Some((x + y, is_integer)),
            "-" => Some((x - y, is_integer)),
            "*" => Some((x * y, is_integer)),
            _ if y.is_zero() => None,
            _ if is_integer && self.integers => Some(((x / y).trunc().into(), true)),
            _ => Some((x / y, is_integer)),
        }
    }
}
