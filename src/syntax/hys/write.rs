//! Writes a formula with one variable and one equation for each neuron.

use std::io::{self, Write};

use rustc_hash::{FxHashMap, FxHashSet};

use super::call::Builtin;
use super::declaration::is_reserved;
use super::print::Printer;
use crate::formula::{Encoding, Formula, Function, Node, Sort, Term, TermMap};
use crate::syntax::token::is_word_character;

/// A deeper subterm gets a variable, which also bounds the printer's recursion.
const MAX_DEPTH: usize = 24;

/// A formula with more nodes than this gets a variable rather than being written twice.
const MAX_REPEATED_SIZE: usize = 16;

const NAMES_PER_LINE: usize = 12;

const WEAKER: &str =
    "Each sigmoid is replaced by a staircase of boxes around its graph, so this formula is weaker
than the network's: UNSATISFIABLE holds for the network, but a solution need not be one of the network.";

/// Writes a file that has the solutions of `constraints`, or more under [`Encoding::Approximate`].
/// Each term in `named` is declared under that name, as far as the syntax allows it.
pub fn write(
    out: &mut impl Write,
    formula: &Formula,
    constraints: &[Term],
    named: &[(String, Term)],
    encoding: Encoding,
    header: &str,
) -> io::Result<()> {
    let flat = Flattening::of(formula, constraints, named, encoding);
    let caveat = if encoding == Encoding::Approximate { WEAKER } else { "" };
    for line in header.lines().chain(caveat.lines()) {
        writeln!(out, "-- {}", line.replace(char::is_control, " "))?;
    }
    let mut printer = Printer { formula: &flat.formula, out };
    writeln!(printer.out, "DECL")?;
    let same_sort = |a: &Term, b: &Term| flat.formula.sort(*a) == flat.formula.sort(*b);
    for line in flat.variables.chunk_by(same_sort).flat_map(|run| run.chunks(NAMES_PER_LINE)) {
        printer.declaration(line)?;
    }
    writeln!(printer.out, "EXPR")?;
    flat.statements.iter().try_for_each(|&statement| printer.statement(statement))
}

/// A copy of a formula in which every term is shallow and every name is legal.
struct Flattening {
    formula: Formula,
    variables: Vec<Term>,
    statements: Vec<Term>,
    taken: FxHashSet<String>,
    /// For each stem of a name, the number to try next.
    counters: FxHashMap<String, usize>,
    /// The symbol, the arguments and the stand-in of each unspecified value so far.
    unspecified: Vec<(String, Vec<Term>, Term)>,
}

/// What stands for a term of the original.
#[derive(Clone, Copy)]
struct Image {
    term: Term,
    depth: usize,
    size: usize,
}

impl Image {
    fn leaf(term: Term) -> Self {
        Self { term, depth: 0, size: 1 }
    }
}

impl Flattening {
    fn of(original: &Formula, constraints: &[Term], named: &[(String, Term)], encoding: Encoding) -> Self {
        let mut flat = Self {
            formula: original.clone(),
            variables: Vec::new(),
            statements: Vec::new(),
            taken: FxHashSet::default(),
            counters: FxHashMap::default(),
            unspecified: Vec::new(),
        };
        let mut requested: TermMap<Vec<Term>> = TermMap::default();
        for (name, term) in named {
            requested.entry(*term).or_default().push(flat.declare(name, declared_sort(original, *term)));
        }
        let roots: Vec<Term> =
            named.iter().map(|(_, term)| *term).chain(constraints.iter().copied()).collect();
        let order = original.below(&roots);
        let (uses, is_activated) = count_uses(original, &order);
        let mut images = vec![Image::leaf(Term::FALSE); original.size()];
        for term in order {
            let (node, sort) = (original.node(term), declared_sort(original, term));
            let parts = || node.operands().iter().map(|operand| images[operand.index()]);
            let operands: Vec<Term> = parts().map(|part| part.term).collect();
            let depth = parts().map(|part| part.depth + 1).max().unwrap_or(0);
            let size = parts().fold(1usize, |size, part| size.saturating_add(part.size));
            let mut names = requested.remove(&term).unwrap_or_default();
            let is_repeated = uses[term.index()] > 1 && (sort != Sort::Bool || size > MAX_REPEATED_SIZE);
            if names.is_empty() {
                names.extend(match node {
                    Node::Variable(name) => Some(flat.declare(name, sort)),
                    Node::Truth(_) | Node::Constant(_) => None,
                    _ if is_activation(node) => Some(flat.declare_numbered("h", sort)),
                    _ if is_activated[term.index()] => Some(flat.declare_numbered("z", sort)),
                    Node::Unspecified(..) => Some(flat.declare_numbered("u", sort)),
                    _ => (is_repeated || depth > MAX_DEPTH).then(|| flat.declare_numbered("t", sort)),
                });
            }
            images[term.index()] = match names.split_first() {
                Some((&variable, aliases)) => {
                    flat.define(variable, term, operands, encoding);
                    aliases.iter().for_each(|&alias| flat.equate(alias, variable));
                    Image::leaf(variable)
                }
                None => Image { term: flat.rebuild(term, &operands), depth, size },
            };
        }
        flat.statements.extend(constraints.iter().map(|constraint| images[constraint.index()].term));
        flat
    }

    /// States that `variable` is `term`, whose operands are now these.
    fn define(&mut self, variable: Term, term: Term, operands: Vec<Term>, encoding: Encoding) {
        match *self.formula.node(term) {
            Node::Variable(_) => {}
            Node::Unspecified(ref call) => self.keep_functional(&call.0.clone(), operands, variable),
            Node::Apply(Function::Sigmoid, _) => match self.formula.encode_sigmoid(encoding, operands[0]) {
                (value, boxes) if boxes.is_empty() => self.equate(variable, value),
                (value, boxes) => {
                    let renamed = self.formula.substitute(&boxes, [(value, variable)].into_iter().collect());
                    self.statements.extend(renamed);
                }
            },
            _ => {
                let value = self.rebuild(term, &operands);
                self.equate(variable, value);
            }
        }
    }

    fn rebuild(&mut self, term: Term, operands: &[Term]) -> Term {
        match *self.formula.node(term) {
            Node::Apply(function, _) => self.formula.spell_out(function, operands[0]),
            _ => self.formula.rebuild(term, operands),
        }
    }

    fn equate(&mut self, variable: Term, value: Term) {
        self.statements.push(self.formula.equal(variable, value));
    }

    /// The language has no uninterpreted functions, so equal arguments imply equal stand-ins.
    fn keep_functional(&mut self, symbol: &str, arguments: Vec<Term>, value: Term) {
        for (other_symbol, other_arguments, other_value) in &self.unspecified {
            if (other_symbol.as_str(), other_arguments.len()) == (symbol, arguments.len()) {
                let pairs = arguments.iter().zip(other_arguments);
                let equations: Vec<Term> = pairs.map(|(&a, &b)| self.formula.equal(a, b)).collect();
                let (premise, conclusion) =
                    (self.formula.and(equations), self.formula.equal(value, *other_value));
                self.statements.push(self.formula.implies(premise, conclusion));
            }
        }
        self.unspecified.push((symbol.into(), arguments, value));
    }

    /// A new variable whose name is as close to `wish` as the syntax and the earlier names allow.
    fn declare(&mut self, wish: &str, sort: Sort) -> Term {
        let mut name = wish.replace(|character| !is_word_character(character), "_");
        if !name.starts_with(|first: char| !first.is_ascii_digit()) {
            name.insert(0, '_');
        }
        if self.is_free(&name) {
            self.declare_exactly(name, sort)
        } else {
            self.declare_numbered(&(name + "_"), sort)
        }
    }

    fn declare_numbered(&mut self, stem: &str, sort: Sort) -> Term {
        loop {
            let counter = self.counters.entry(stem.into()).or_default();
            let name = format!("{stem}{counter}");
            *counter += 1;
            if self.is_free(&name) {
                return self.declare_exactly(name, sort);
            }
        }
    }

    fn declare_exactly(&mut self, name: String, sort: Sort) -> Term {
        let variable = self.formula.variable(&name, sort);
        self.taken.insert(name);
        self.variables.push(variable);
        variable
    }

    fn is_free(&self, name: &str) -> bool {
        !self.taken.contains(name) && !is_reserved(name) && Builtin::named(name).is_none()
    }
}

/// A defined number is declared real: its equation already makes it whole if it is.
fn declared_sort(formula: &Formula, term: Term) -> Sort {
    match (formula.sort(term), formula.node(term)) {
        (sort, Node::Variable(_) | Node::Unspecified(..)) | (sort @ Sort::Bool, _) => sort,
        _ => Sort::Real,
    }
}

fn is_activation(node: &Node) -> bool {
    matches!(node, Node::Apply(Function::Sigmoid | Function::Tanh | Function::Relu, _))
}

/// For each term, how often it is an operand, and whether it is one of an activation.
fn count_uses(formula: &Formula, terms: &[Term]) -> (Vec<usize>, Vec<bool>) {
    let (mut uses, mut is_activated) = (vec![0; formula.size()], vec![false; formula.size()]);
    for node in terms.iter().map(|&term| formula.node(term)) {
        for operand in node.operands() {
            uses[operand.index()] += 1;
            is_activated[operand.index()] |= is_activation(node);
        }
    }
    (uses, is_activated)
}
