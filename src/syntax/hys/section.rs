//! The sections of a file.

use super::declaration::Declarations;
use super::lexer::{self, is_heading};
use super::parser::{Parsed, Parser};
use super::{Problem, TransitionSystem, Variable};
use crate::formula::{Term, TermMap};
use crate::syntax::source::{Source, SyntaxError};
use crate::syntax::token::Kind;

impl Parser<'_> {
    /// The declared variables, and what the file asks.
    pub fn file(&mut self) -> Parsed<(Vec<Variable>, Problem)> {
        self.expect("DECL")?;
        let mut declared = Declarations::default();
        while !self.at_section_end() {
            self.declaration(&mut declared)?;
        }
        let variables = std::mem::take(&mut declared.variables);
        let problem = if self.accept("EXPR") {
            let stated = self.constraints(Vec::new())?;
            Problem::Constraints([declared.static_ranges, declared.state_ranges, stated].concat())
        } else if self.accept("INIT") {
            Problem::System(self.transition_system(declared)?)
        } else {
            return Err(self.expected("a declaration, `EXPR` or `INIT`"));
        };
        if self.token.kind != Kind::End {
            return Err(
                self.expected("a constraint, as the sections are DECL EXPR or DECL INIT TRANS TARGET")
            );
        }
        Ok((variables, problem))
    }

    /// A number that is all of the input.
    pub fn lone_term(&mut self) -> Parsed<Term> {
        let operand = self.expression()?;
        if self.token.kind != Kind::End {
            return Err(self.expected("an operator"));
        }
        Ok(self.number(operand))
    }

    fn transition_system(&mut self, declared: Declarations) -> Parsed<TransitionSystem> {
        let ranges = [&declared.static_ranges[..], &declared.state_ranges].concat();
        let init = self.constraints(Vec::new())?;
        self.expect("TRANS")?;
        let mut state = Vec::new();
        for variable in declared.state {
            let next =
                self.formula.variable(&format!("{}'", variable.name), self.formula.sort(variable.term));
            state.push((variable, next));
        }
        let primed: TermMap<Term> = state.iter().map(|(variable, next)| (variable.term, *next)).collect();
        let primed_ranges = self.formula.substitute(&declared.state_ranges, primed.clone());
        self.primed = Some(primed);
        let trans = self.constraints(primed_ranges)?;
        self.primed = None;
        self.expect("TARGET")?;
        self.dynamics.is_in_target = true;
        let target = self.constraints(Vec::new())?;
        let mut system = TransitionSystem {
            state,
            ranges,
            init,
            trans,
            target_at_rest: target.clone(),
            target,
            flags: Vec::new(),
            field: None,
        };
        self.resolve_dynamics(&mut system)?;
        Ok(system)
    }

    /// Appends the constraints of one section.
    fn constraints(&mut self, mut list: Vec<Term>) -> Parsed<Vec<Term>> {
        while !self.at_section_end() {
            let operand = self.expression()?;
            if self.token.text != ";" {
                return Err(self.expected("an operator or `;`"));
            }
            list.push(self.boolean(operand)?);
            self.advance();
        }
        Ok(list)
    }

    fn at_section_end(&self) -> bool {
        self.token.kind == Kind::End || is_heading(self.token.text)
    }
}

/// For a file that failed to read: the error to give if it is written for one of iSAT's relatives.
pub fn other_language(source: &Source) -> Option<SyntaxError> {
    let mut rest = source.content();
    loop {
        let token;
        (token, rest) = lexer::next(rest);
        let message = match token.text {
            "" => return None,
            "PREFIX" | "DISTR" => "this is a stochastic (SiSAT) model: its quantifiers are not supported",
            _ => continue,
        };
        return Some(source.error(token.text, message));
    }
}
