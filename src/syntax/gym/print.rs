//! Terms as expressions of the language.
//!
//! Written out, a term can be exponentially longer than its program. So a long part that occurs
//! again is assigned to a name where it first stands: `(t1 = ...)*t1`.

use indexmap::IndexSet;

use super::{Binary, FUNCTIONS, OPERATORS, Rank};
use crate::formula::{Formula, Node, Relation, Sum, Term, TermMap};
use crate::numbers::Number;

/// A part with up to this many terms is repeated rather than named.
const SHORT: usize = 12;

/// A construct that expands to many terms, such as the call of a network, as the program wrote it.
pub enum Spelling<'a> {
    Call { network: &'a str, arguments: Vec<Term>, output: usize },
    IntegerQuotient([Term; 2]),
}

impl Spelling<'_> {
    pub fn operands(&self) -> &[Term] {
        match self {
            Self::Call { arguments, .. } => arguments,
            Self::IntegerQuotient(pair) => pair,
        }
    }
}

pub struct Notation<'a> {
    /// The operands of a spelling are older than its term.
    pub spellings: TermMap<Spelling<'a>>,
    /// The names that a repeated part may not take.
    pub names: &'a IndexSet<&'a str>,
    /// Whether `/` truncates unless one side is written as a real.
    pub integers: bool,
}

enum Piece {
    Text(String),
    /// A subterm, and the rank of the loosest operator that it may have without brackets.
    Part(Term, Rank),
}

impl From<&str> for Piece {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

/// The pieces of one term, and the rank of its outermost operator.
type Layout = (Vec<Piece>, Rank);

impl Notation<'_> {
    pub fn conjunction(&self, formula: &Formula, conditions: &[Term]) -> String {
        match conditions {
            [] => self.expression(formula, Term::TRUE),
            [only] => self.expression(formula, *only),
            _ => self.write(formula, conditions, connect(formula, Binary::And, conditions).0),
        }
    }

    pub fn expression(&self, formula: &Formula, term: Term) -> String {
        self.write(formula, &[term], vec![Piece::Part(term, Rank::Assignment)])
    }

    fn write(&self, formula: &Formula, roots: &[Term], mut pending: Vec<Piece>) -> String {
        let mut repeated = self.long_and_repeated(formula, roots);
        let mut fresh =
            (1..).map(|number| format!("t{number}")).filter(|name| !self.names.contains(name.as_str()));
        let mut text = String::new();
        pending.reverse();
        while let Some(piece) = pending.pop() {
            let (term, least) = match piece {
                Piece::Part(term, least) => (term, least),
                Piece::Text(piece) => {
                    text += &piece;
                    continue;
                }
            };
            let (pieces, rank) = match repeated.get_mut(&term) {
                Some(Some(name)) => (vec![name.as_str().into()], Rank::Prefix),
                Some(unnamed) => {
                    let name = unnamed.insert(fresh.next().expect("names never run out"));
                    let target = Piece::Text(format!("{name} = "));
                    ([target].into_iter().chain(self.layout(formula, term).0).collect(), Rank::Assignment)
                }
                None => self.layout(formula, term),
            };
            if rank < least {
                text += "(";
                pending.push(")".into());
            }
            pending.extend(pieces.into_iter().rev());
        }
        text
    }

    /// The parts that will get a name.
    fn long_and_repeated(&self, formula: &Formula, roots: &[Term]) -> TermMap<Option<String>> {
        let operands = |term: Term| match self.spellings.get(&term) {
            Some(spelling) => spelling.operands(),
            None => formula.node(term).operands(),
        };
        let order = Formula::postorder(roots, operands);
        let (mut uses, mut sizes, mut named) = <(TermMap<usize>, TermMap<usize>, TermMap<_>)>::default();
        for &operand in order.iter().flat_map(|&term| operands(term)).chain(roots) {
            *uses.entry(operand).or_default() += 1;
        }
        for term in order {
            let size = 1 + operands(term).iter().map(|operand| sizes[operand]).sum::<usize>();
            let is_named = size > SHORT && uses[&term] > 1;
            named.extend(is_named.then_some((term, None)));
            sizes.insert(term, if is_named { 1 } else { size });
        }
        named
    }

    fn layout(&self, formula: &Formula, term: Term) -> Layout {
        match self.spellings.get(&term) {
            // The rank puts it in brackets beside a factor, which must not be truncated with it.
            Some(Spelling::IntegerQuotient(pair)) => return (infix(Binary::Divide, *pair).0, Rank::Sum),
            Some(Spelling::Call { network, arguments, output }) => {
                return call(network, arguments, &format!("[{output}]"));
            }
            None => {}
        }
        let is = |term: Term, value: Number| formula.as_constant(term) == Some(&value);
        match formula.node(term) {
            Node::Truth(value) => (vec![Piece::Text(value.to_string())], Rank::Prefix),
            Node::Variable(name) => (vec![name[..].into()], Rank::Prefix),
            Node::Constant(value) => {
                let text = self.number(value);
                let rank = if text.contains('/') { Rank::Product } else { Rank::Prefix };
                (vec![Piece::Text(text)], rank)
            }
            Node::Sum(sum) => self.sum(sum),
            Node::Product(pair) => infix(Binary::Times, *pair),
            Node::Quotient(pair) => {
                let (pieces, rank) = infix(Binary::Divide, *pair);
                (self.integers.then(|| "1.0*".into()).into_iter().chain(pieces).collect(), rank)
            }
            Node::Compare(relation, pair) => infix(Binary::Compare(*relation, true), *pair),
            Node::Not(operand) => match *formula.node(*operand) {
                Node::Compare(relation, pair) => infix(Binary::Compare(relation, false), pair),
                _ => (vec!["!".into(), Piece::Part(*operand, Rank::Prefix)], Rank::Prefix),
            },
            Node::Forall(_) => unreachable!("a program has no quantifiers"),
            Node::Iff(pair) => infix(Binary::Compare(Relation::Equal, true), *pair),
            Node::And(parts) => connect(formula, Binary::And, parts),
            Node::Or(parts) => connect(formula, Binary::Or, parts),
            &Node::Ite([condition, one, zero]) if is(one, Number::ONE) && is(zero, Number::ZERO) => {
                (vec![Piece::Part(condition, Rank::Prefix)], Rank::Prefix)
            }
            Node::Apply(function, x) => match FUNCTIONS.iter().find(|(_, known)| known == function) {
                Some((name, _)) => call(name, &[*x], ""),
                None => call(&format!("{function:?}"), &[*x], ""),
            },
            // Only the inside of a network has these, and its call is spelled.
            Node::Min(pair) => call("min", pair, ""),
            Node::Max(pair) => call("max", pair, ""),
            Node::Ite(triple) => call("ite", triple, ""),
            Node::Rounded(_) | Node::Flow(_) => unreachable!("a program has real networks, and no flows"),
            Node::Unspecified(unspecified) => call(&unspecified.0, &unspecified.1, ""),
        }
    }

    fn sum(&self, sum: &Sum) -> Layout {
        let mut pieces = Vec::new();
        let sign = |value: &Number, is_first| match (is_first, value.is_negative()) {
            (true, is_negative) => if is_negative { "-" } else { "" }.into(),
            (false, is_negative) => if is_negative { " - " } else { " + " }.into(),
        };
        for (weight, operand) in sum.summands() {
            pieces.push(sign(&weight, pieces.is_empty()));
            if weight.abs() != Number::ONE {
                pieces.push(Piece::Text(self.number(&weight.abs()) + "*"));
            }
            pieces.push(Piece::Part(operand, Rank::Product));
        }
        if !sum.constant.is_zero() {
            pieces.extend([sign(&sum.constant, false), Piece::Text(self.number(&sum.constant.abs()))]);
        }
        (pieces, if sum.operands.len() == 1 && sum.constant.is_zero() { Rank::Product } else { Rank::Sum })
    }

    fn number(&self, value: &Number) -> String {
        let text = value.to_string();
        if self.integers && text.contains('/') { text + ".0" } else { text }
    }
}

fn infix(operator: Binary, [left, right]: [Term; 2]) -> Layout {
    let &(text, _, rank) = OPERATORS.iter().find(|entry| entry.1 == operator).expect("the table is complete");
    let text = if rank == Rank::Product { text.into() } else { format!(" {text} ") };
    (vec![Piece::Part(left, rank), Piece::Text(text), Piece::Part(right, rank.tighter())], rank)
}

/// A part with the other connective gets brackets, so that C reads it alike.
fn connect(formula: &Formula, connective: Binary, parts: &[Term]) -> Layout {
    let least = |part| match (connective, formula.node(part)) {
        (Binary::And, Node::And(_)) | (Binary::Or, Node::Or(_)) => Rank::Logic,
        _ => Rank::Equality,
    };
    (list(parts, if connective == Binary::And { " && " } else { " || " }, least), Rank::Logic)
}

fn call(name: &str, arguments: &[Term], suffix: &str) -> Layout {
    let mut pieces = vec![Piece::Text(format!("{name}("))];
    pieces.extend(list(arguments, ", ", |_| Rank::Logic));
    pieces.push(Piece::Text(format!("){suffix}")));
    (pieces, Rank::Prefix)
}

fn list(terms: &[Term], separator: &str, least: impl Fn(Term) -> Rank) -> Vec<Piece> {
    terms.iter().flat_map(|&term| [separator.into(), Piece::Part(term, least(term))]).skip(1).collect()
}
