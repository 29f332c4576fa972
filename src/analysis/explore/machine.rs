//! Runs a program's code on terms, from one fork to the next.

use rustc_hash::FxHashMap;

use super::arithmetic::{Partial, Terms};
use super::undo::Undoable;
use crate::formula::{Formula, Function, Sort, Term, TermMap};
use crate::numbers::Number;
use crate::syntax::gym::{Binary, Instruction, MAX_NUMBER_BITS, Notation, Operation, Program, Spelling};
use crate::syntax::source::SyntaxError;

/// Why the machine has stopped.
pub enum Pause {
    Branch {
        condition: Term,
        line: usize,
        then: usize,
        otherwise: usize,
    },
    /// The last expression divided by zero if the condition holds.
    DivisorCheck {
        condition: Term,
        line: usize,
        next: usize,
    },
    Return {
        value: Term,
        line: usize,
    },
    End,
}

#[derive(Clone, Copy)]
pub struct Cell {
    term: Term,
    /// C's type, which decides whether a quotient is truncated.
    is_integer: bool,
}

struct Operand<'a> {
    form: Partial,
    is_integer: bool,
    /// The condition under which the value rests on a division by zero.
    failure: Term,
    text: &'a str,
}

pub struct Machine<'a> {
    program: &'a Program<'a>,
    pub terms: Terms<'a>,
    /// The variables, and after them the result of the last expression.
    pub memory: Undoable<Cell>,
    pub warnings: Vec<SyntaxError>,
    has_warned: bool,
    stack: Vec<Operand<'a>>,
    /// The conditions under which a value that the present expression has assigned divides by zero.
    failures: Vec<Term>,
    /// The outputs of each network for each list of arguments so far.
    calls: FxHashMap<(usize, Vec<Term>), Vec<Term>>,
}

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program<'a>, integers: bool) -> Self {
        let notation = Notation { spellings: TermMap::default(), names: &program.names, integers };
        Self {
            program,
            terms: Terms { formula: Formula::default(), notation },
            memory: vec![Cell { term: Term::FALSE, is_integer: integers }; program.names.len() + 1].into(),
            warnings: Vec::new(),
            has_warned: false,
            stack: Vec::new(),
            failures: Vec::new(),
            calls: FxHashMap::default(),
        }
    }

    /// Gives an input its first value.
    pub fn initialise(&mut self, variable: usize, term: Term) {
        self.memory.set(variable, Cell { term, is_integer: self.terms.formula.sort(term) == Sort::Int });
    }

    pub fn run(&mut self, mut address: usize) -> Result<Pause, SyntaxError> {
        let (program, result) = (self.program, self.memory.len() - 1);
        while let Some(instruction @ &Instruction { ref operation, text, line }) = program.code.get(address) {
            address += 1;
            match *operation {
                Operation::Finish => {
                    self.store(result)?;
                    let condition = self.terms.formula.or(self.failures.drain(..));
                    if condition != Term::FALSE {
                        return Ok(Pause::DivisorCheck { condition, line, next: address });
                    }
                }
                Operation::Branch(otherwise) => {
                    let value = self.load(result, text);
                    let condition = self.truth(value.form, text);
                    return Ok(Pause::Branch { condition, line, then: address, otherwise });
                }
                Operation::Jump(target) => address = target,
                Operation::Return => {
                    let value = self.load(result, text);
                    return Ok(Pause::Return { value: self.terms.number(value.form), line });
                }
                _ => {
                    let value = self.evaluate(instruction)?;
                    match operation {
                        Operation::Binary(Binary::Times | Binary::Divide) => self.check_size(&value, true)?,
                        Operation::Binary(_) => self.check_size(&value, false)?,
                        _ => {}
                    }
                    self.stack.push(value);
                }
            }
        }
        Ok(Pause::End)
    }

    fn evaluate(
        &mut self,
        &Instruction { ref operation, text, .. }: &Instruction<'a>,
    ) -> Result<Operand<'a>, SyntaxError> {
        let plain = |form, is_integer| Operand { form, is_integer, failure: Term::FALSE, text };
        Ok(match *operation {
            Operation::Number { ref value, is_integer } => {
                plain(Partial::Number(value.clone().into()), is_integer)
            }
            Operation::Truth(value) => plain(Partial::Truth(Formula::truth(value)), true),
            Operation::Load(variable) => self.load(variable, text),
            Operation::Store(variable) => {
                self.store(variable)?;
                self.load(variable, text)
            }
            Operation::Negate => {
                let operand = self.pop();
                Operand { form: self.terms.negate(operand.form), text, ..operand }
            }
            Operation::Not => {
                let operand = self.pop();
                let truth = self.truth(operand.form, operand.text);
                Operand {
                    failure: operand.failure,
                    ..plain(Partial::Truth(self.terms.formula.not(truth)), true)
                }
            }
            Operation::Binary(operator) => self.binary(operator, text),
            Operation::Apply(function) => {
                let Operand { form, is_integer, failure, .. } = self.pop();
                let argument = self.terms.number(form);
                let value = self.terms.formula.apply(function, argument);
                let is_integer = is_integer && matches!(function, Function::Relu | Function::Abs);
                Operand { form: self.terms.form(value), is_integer, failure, text }
            }
            Operation::Call { network, output } => self.call(network, output, text)?,
            _ => unreachable!("every other instruction leaves no value"),
        })
    }

    fn pop(&mut self) -> Operand<'a> {
        self.stack.pop().expect("operands come before their operator")
    }

    fn load(&self, cell: usize, text: &'a str) -> Operand<'a> {
        let Cell { term, is_integer } = self.memory[cell];
        Operand { form: self.terms.form(term), is_integer, failure: Term::FALSE, text }
    }

    fn store(&mut self, cell: usize) -> Result<(), SyntaxError> {
        let value = self.pop();
        self.check_size(&value, true)?;
        self.failures.push(value.failure);
        self.memory.set(cell, Cell { term: self.terms.term(value.form), is_integer: value.is_integer });
        Ok(())
    }

    /// Only a product changes the weights. To look at them after each `+` would take quadratic time.
    fn check_size(&self, value: &Operand, with_weights: bool) -> Result<(), SyntaxError> {
        let Partial::Number(linear) = &value.form else { return Ok(()) };
        let weights = linear.summands.iter().map(|(weight, _)| weight).take_while(|_| with_weights);
        if weights.chain([&linear.constant]).any(|number| number.ratio_bits() > MAX_NUMBER_BITS) {
            let message = format!("this value grows to more than the limit of {MAX_NUMBER_BITS} bits");
            return Err(self.program.source.error(value.text, message));
        }
        Ok(())
    }

    fn truth(&mut self, form: Partial, text: &str) -> Term {
        if matches!(form, Partial::Number(_)) && !std::mem::replace(&mut self.has_warned, true) {
            let message = "as in C, a number is true if it is not 0; Gymbo takes it for true if it is <= 0";
            self.warnings.push(self.program.source.error(text, message));
        }
        self.terms.truth(form)
    }

    fn binary(&mut self, operator: Binary, text: &'a str) -> Operand<'a> {
        let (right, left) = (self.pop(), self.pop());
        let is_integer = left.is_integer && right.is_integer;
        // This is the failure that the right operand and the operator add to that of the left operand.
        let (form, failure) = match operator {
            Binary::And | Binary::Or => {
                let [first, second] = [(left.form, left.text), (right.form, right.text)]
                    .map(|(form, text)| self.truth(form, text));
                // A division by zero in the second part counts only where the first part leaves the result open.
                let matters = if operator == Binary::And { first } else { self.terms.formula.not(first) };
                let failure = self.terms.formula.and([matters, right.failure]);
                (self.terms.combine(operator, Partial::Truth(first), Partial::Truth(second)), failure)
            }
            Binary::Divide => {
                let (dividend, divisor) = (self.terms.number(left.form), self.terms.number(right.form));
                let zero = self.terms.formula.constant(Number::ZERO);
                let is_zero = self.terms.formula.equal(divisor, zero);
                let quotient = if is_integer && self.terms.notation.integers {
                    self.terms.truncated_quotient(dividend, divisor)
                } else {
                    self.terms.combine(operator, self.terms.form(dividend), self.terms.form(divisor))
                };
                (quotient, self.terms.formula.or([right.failure, is_zero]))
            }
            _ => (self.terms.combine(operator, left.form, right.form), right.failure),
        };
        let is_integer = is_integer || matches!(form, Partial::Truth(_));
        Operand { form, is_integer, failure: self.terms.formula.or([left.failure, failure]), text }
    }

    fn call(&mut self, index: usize, output: usize, text: &'a str) -> Result<Operand<'a>, SyntaxError> {
        let (name, network) = self.program.networks.get_index(index).expect("the network is declared");
        let operands = self.stack.split_off(self.stack.len() - network.input_size());
        let failure = self.terms.formula.or(operands.iter().map(|operand| operand.failure));
        let key =
            (index, operands.into_iter().map(|operand| self.terms.number(operand.form)).collect::<Vec<_>>());
        if !self.calls.contains_key(&key) {
            let outputs = network.apply(&mut self.terms.formula, &key.1);
            let outputs = outputs.map_err(|error| self.program.source.error(text, error.to_string()))?;
            self.calls.insert(key.clone(), outputs);
        }
        let value = self.calls[&key][output];
        self.terms.spell(value, Spelling::Call { network: name, arguments: key.1, output });
        Ok(Operand { form: self.terms.form(value), is_integer: false, failure, text })
    }
}
