//! Statements, and the declarations of networks.

use super::parser::{Parsed, Parser};
use super::{Operation, Program};
use crate::syntax::network_path::read_network;
use crate::syntax::token::{Kind, quote};

impl<'a> Parser<'a> {
    pub fn program(mut self) -> Parsed<Program<'a>> {
        loop {
            if self.is_at_declaration() {
                self.declaration()?;
            } else {
                self.statement()?;
            }
            if self.token.kind == Kind::End {
                return Ok(self.program);
            }
        }
    }

    /// Whether a declaration of a network starts here. Elsewhere, `network` is a name like any other.
    fn is_at_declaration(&self) -> bool {
        self.token.text == "network" && self.second().kind == Kind::Word
    }

    fn declaration(&mut self) -> Parsed<()> {
        self.advance();
        let name = self.name()?;
        if self.program.networks.contains_key(name) || self.program.names.contains(name) {
            return Err(self.error(name, format!("the name {} is already in use", quote(name))));
        }
        self.expect("=")?;
        self.program.networks.insert(name, read_network(self.program.source, self.token, None)?);
        self.advance();
        self.expect(";")
    }

    fn statement(&mut self) -> Parsed<()> {
        let start = self.place();
        match start.text {
            "if" => return self.nested(Self::conditional),
            "{" => return self.nested(Self::block),
            "else" | "}" | ";" | "" => return Err(self.expected("a statement")),
            "int" | "float" | "double" if self.second().kind == Kind::Word => {
                return Err(self.error(start.text, "variables are not declared; leave the type out"));
            }
            _ if self.is_at_declaration() => {
                return Err(self.error(start.text, "declare a network outside every block and `if`"));
            }
            _ => {}
        }
        let returns = self.accept("return");
        self.full_expression()?;
        if returns {
            self.emit(Operation::Return, start);
        }
        self.expect(";")
    }

    fn block(&mut self) -> Parsed<()> {
        let opening = self.advance().text;
        while !self.accept("}") {
            if self.token.kind == Kind::End {
                return Err(self.error(opening, "this `{` is never closed"));
            }
            self.statement()?;
        }
        Ok(())
    }

    /// A run of `else if` is a loop here, so its length is no nesting.
    fn conditional(&mut self) -> Parsed<()> {
        let mut exits = Vec::new();
        loop {
            let start = self.place();
            self.advance();
            self.expect("(")?;
            self.full_expression()?;
            self.expect(")")?;
            let branch = self.emit(Operation::Branch(0), start);
            self.statement()?;
            let has_else = self.accept("else");
            exits.extend(has_else.then(|| self.emit(Operation::Jump(0), start)));
            self.land(branch, Operation::Branch);
            match (has_else, self.token.text) {
                (true, "if") => continue,
                (true, _) => self.statement()?,
                (false, _) => {}
            }
            exits.into_iter().for_each(|exit| self.land(exit, Operation::Jump));
            return Ok(());
        }
    }

    /// Aims the jump at `address` at the next instruction.
    fn land(&mut self, address: usize, jump: fn(usize) -> Operation) {
        self.program.code[address].operation = jump(self.program.code.len());
    }

    fn full_expression(&mut self) -> Parsed<()> {
        let start = self.place();
        self.expression()?;
        self.emit(Operation::Finish, start);
        Ok(())
    }
}
