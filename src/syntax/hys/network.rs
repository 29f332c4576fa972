//! Networks as functions: `network f = "f.onnx";` and `f(a, b)[0]`.

use rustc_hash::FxHashMap;

use super::operand::Operand;
use super::parser::{Parsed, Parser};
use super::scope::{DeclaredNetwork, Symbol};
use crate::formula::Term;
use crate::syntax::network_path::read_network;
use crate::syntax::token::{Kind, quote};

impl Parser<'_> {
    /// Reads the path in a declaration, and the file there.
    pub fn load_network(&mut self) -> Parsed<Symbol> {
        let network = read_network(self.source, self.token, self.scope.runtime)?;
        let located = network.warnings().iter().map(|warning| self.source.error(self.token.text, warning));
        self.warnings.extend(located.map(|warning| (None, warning)));
        self.advance();
        self.scope.networks.push(DeclaredNetwork { network, calls: FxHashMap::default() });
        Ok(Symbol::Network(self.scope.networks.len() - 1))
    }

    /// Reads the index that follows a call, and gives that output.
    pub fn network_output(&mut self, network: usize, name: &str, arguments: Vec<Operand>) -> Parsed<Term> {
        let index = self.output_index(name, self.scope.networks[network].network.output_size())?;
        let arguments: Vec<Term> = arguments.into_iter().map(|argument| self.number(argument)).collect();
        let DeclaredNetwork { network, calls } = &mut self.scope.networks[network];
        if let Some(outputs) = calls.get(&arguments) {
            return Ok(outputs[index]);
        }
        match network.apply(self.formula, &arguments) {
            Ok(outputs) => Ok(calls.entry(arguments).or_insert(outputs)[index]),
            Err(error) => Err(self.error(name, error.to_string())),
        }
    }

    /// A network with one output needs no index.
    fn output_index(&mut self, name: &str, count: usize) -> Parsed<usize> {
        if !self.accept("[") {
            return if count == 1 {
                Ok(0)
            } else {
                Err(self.expected("the index of an output, as in `[0]`"))
            };
        }
        let index = match (self.token.kind, self.scope.names.get(self.token.text)) {
            (Kind::Numeral, _) => Some(self.numeral()?),
            (_, Some(&Symbol::Constant(term))) => {
                self.advance();
                self.formula.as_constant(term).cloned()
            }
            _ => return Err(self.expected("a number or a define")),
        };
        let index = index.and_then(|index| (0..count).find(|&known| index.as_f64() == Some(known as f64)));
        let missing = || format!("{} has {count} outputs, which are numbered from 0", quote(name));
        let index = index.ok_or_else(|| self.error(name, missing()))?;
        self.expect("]")?;
        Ok(index)
    }
}
