//! Whether a literal is equivalent to a Boolean term, given the meanings of the term's operands.

use std::collections::BTreeSet;

use super::Known;
use crate::check::Checked;
use crate::check::polynomial::Polynomial;
use crate::formula::{Node, Relation, Term};
use crate::numbers::{Interval, Number};
use crate::proof::literal::{Literal, Side, Var};
use crate::proof::{Comparison, Operator};

/// The normal form of a literal. Literals with equal tests are equivalent.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Test {
    Settled(bool),
    /// `side <= limit`, or `side < limit` if strict. For an integer, it is weak and whole.
    Below {
        side: Side,
        limit: Number,
        strict: bool,
    },
}

impl Known<'_> {
    pub(super) fn means(self, term: Term, comparison: Comparison) -> Checked<bool> {
        let literal = comparison.literal;
        let parts =
            || self.node(term).operands().iter().map(|&part| self.literal(part)).collect::<Checked<Vec<_>>>();
        Ok(match *self.node(term) {
            Node::Truth(truth) => self.test(literal) == Test::Settled(truth),
            Node::Variable(_) => {
                literal == literal.var().is_true() && self.is_input(Some(literal.var()), term)
            }
            Node::Compare(relation, [a, b]) => {
                self.compares(comparison, &self.value(a)?.minus(&self.value(b)?), relation)
            }
            Node::And(_) => self.is_all(literal, parts()?),
            Node::Or(_) => self.is_all(!literal, parts()?.into_iter().map(|part| !part)),
            Node::Iff([a, b]) => self.is_iff(literal, self.literal(a)?, self.literal(b)?),
            _ => false,
        })
    }

    fn below(self, side: Side, limit: Number, strict: bool) -> Test {
        if !self.variables.is_whole(side.var()) {
            return Test::Below { side, limit, strict };
        }
        let limit = if strict && limit.is_integer() { &limit - &Number::ONE } else { limit.floor() };
        Test::Below { side, limit, strict: false }
    }

    fn opposite(self, test: &Test) -> Test {
        match test {
            Test::Settled(truth) => Test::Settled(!truth),
            Test::Below { side, limit, strict } => self.below(!*side, -limit, !strict),
        }
    }

    fn test(self, literal: Literal) -> Test {
        let var = literal.var();
        match self.variables.operator(var) {
            _ if literal == !var.is_true() => self.opposite(&self.test(!literal)),
            _ if literal == Literal::TRUE => Test::Settled(true),
            Operator::Atom { var: x, limit, strict } if literal == var.is_true() => {
                self.below(x.upper(), limit.clone(), *strict)
            }
            _ => self.below(
                literal.side,
                Number::from_f64(literal.value).expect("it was vetted"),
                literal.strict,
            ),
        }
    }

    pub(super) fn is_equivalent(self, a: Literal, b: Literal) -> bool {
        self.test(a) == self.test(b)
    }

    /// The literals of the conjunction that this literal asserts, if it is one.
    fn gate(self, literal: Literal) -> Option<Vec<Literal>> {
        let Operator::All(sides) = self.variables.operator(literal.var()) else { return None };
        (literal == literal.var().is_true()).then(|| sides.iter().map(|side| side.boolean()).collect())
    }

    /// Whether the literal is equivalent to the conjunction of the parts.
    pub(super) fn is_all(self, literal: Literal, parts: impl IntoIterator<Item = Literal>) -> bool {
        self.is_conjunction(literal, parts.into_iter().map(|part| self.test(part)).collect())
    }

    fn is_conjunction(self, literal: Literal, parts: BTreeSet<Test>) -> bool {
        // `None` is a conjunction that is plainly false.
        let simplified = |mut tests: BTreeSet<Test>| {
            tests.insert(Test::Settled(true));
            tests.iter().all(|test| !tests.contains(&self.opposite(test))).then_some(tests)
        };
        let wanted = simplified(parts);
        let matches =
            |own: Vec<Literal>| simplified(own.into_iter().map(|x| self.test(x)).collect()) == wanted;
        matches(vec![literal]) || self.gate(literal).is_some_and(matches)
    }

    fn is_iff(self, literal: Literal, a: Literal, b: Literal) -> bool {
        let same = |x: Literal, y: Literal| self.is_equivalent(x, y);
        let are_halves = |p: Literal, q: Literal| self.is_all(!p, [a, !b]) && self.is_all(!q, [!a, b]);
        // Any two of the three being equivalent, or opposite, settles the third.
        let settles =
            |(x, y, z)| (same(x, y) && same(z, Literal::TRUE)) || (same(x, !y) && same(!z, Literal::TRUE));
        [(a, b, literal), (literal, a, b), (literal, b, a)].into_iter().any(settles)
            || matches!(self.gate(literal).as_deref(), Some(&[p, q]) if are_halves(p, q) || are_halves(q, p))
    }

    /// Whether the literal says that `difference` stands in this relation to zero.
    pub(super) fn compares(
        self,
        comparison: Comparison,
        difference: &Polynomial,
        relation: Relation,
    ) -> bool {
        let Comparison { literal, subject } = comparison;
        let mut alike =
            std::iter::successors(Some(difference.clone()), |difference| self.of_same_sign(difference));
        let Some((factor, rest)) = alike.find_map(|alike| self.variables.in_terms_of(&alike, subject)) else {
            return false;
        };
        let test = |strict: bool| match (-&rest).checked_div(&factor.abs()) {
            Some(limit) => self.below(
                if factor.is_negative() { subject.lower() } else { subject.upper() },
                limit,
                strict,
            ),
            None => Test::Settled(rest.is_negative() || (rest.is_zero() && !strict)),
        };
        match relation {
            Relation::Equal => self.is_conjunction(literal, [test(false), self.opposite(&test(true))].into()),
            _ => self.test(literal) == test(relation == Relation::Less),
        }
    }

    /// Takes one increasing function, or one positive factor, off both sides of a difference.
    fn of_same_sign(self, difference: &Polynomial) -> Option<Polynomial> {
        let difference = self.variables.reduced(difference.clone());
        let [(&[p], a), (&[q], b)] = difference.terms().take(3).collect::<Vec<_>>()[..] else { return None };
        (*a == -b).then_some(())?;
        let is_positive = |var: Var| self.bounds.range(var).is_subset(Interval::POSITIVE);
        let (x, y) = match (self.variables.operator(p), self.variables.operator(q)) {
            (&Operator::Apply(f, x), &Operator::Apply(g, y)) => {
                let increases =
                    f == g && f.is_defined_on(Interval::ENTIRE) && f.with(|rules| rules.is_increasing());
                increases.then_some((x, y))?
            }
            (&Operator::Product([a, b]), &Operator::Product([c, d])) => {
                let mut orders = [[a, c, b, d], [a, d, b, c], [b, c, a, d], [b, d, a, c]].into_iter();
                orders
                    .find(|&[shared, same, ..]| shared == same && is_positive(shared))
                    .map(|[.., x, y]| (x, y))?
            }
            _ => return None,
        };
        Some(Polynomial::from(x).minus(&y.into()).scaled(a))
    }
}
