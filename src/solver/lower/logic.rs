//! Connectives become gates, as in Tseitin's encoding. A gate gets clauses only for the polarities in which
//! constraints use it (Plaisted and Greenbaum), so the other value never costs the search anything.

use rustc_hash::FxHashSet;

use super::Lowering;
use super::compare::Test;
use crate::formula::{Formula, Node, Relation, Sort, Term};
use crate::proof::Axiom;
use crate::proof::literal::{Literal, Var};
use crate::solver::limit::Deadline;
use crate::solver::program::{Lemma, Op};

/// Splits constraints at every outer conjunction.
pub fn conjuncts(formula: &mut Formula, constraints: &[Term]) -> Vec<Term> {
    let (mut open, mut found): (Vec<Term>, _) = (constraints.iter().rev().copied().collect(), Vec::new());
    let mut seen = FxHashSet::default();
    while let Some(term) = open.pop() {
        match formula.node(term).clone() {
            _ if term == Term::TRUE || !seen.insert(term) => {}
            Node::And(parts) => open.extend(parts.iter().rev()),
            Node::Not(inner) if matches!(formula.node(inner), Node::Or(_)) => {
                let parts = formula.node(inner).operands().to_vec();
                open.extend(parts.into_iter().rev().map(|part| formula.not(part)));
            }
            _ => found.push(term),
        }
    }
    found
}

/// The two sides of an inequality, and whether it is strict.
fn inequality(formula: &Formula, term: Term) -> Option<([Term; 2], bool)> {
    match *formula.node(term) {
        Node::Compare(relation, pair) if relation != Relation::Equal => {
            Some((pair, relation == Relation::Less))
        }
        _ => None,
    }
}

impl Lowering {
    pub(super) fn lower_boolean(&mut self, node: &Node) -> Literal {
        match node {
            Node::Truth(value) => self.boolean_for(Test::Settled(*value)),
            Node::Compare(relation, [a, b]) => {
                let difference = self.form(*a).minus(&self.form(*b));
                match relation {
                    Relation::Equal => self.equality(&difference),
                    _ => self.sign_test(&difference, *relation == Relation::Less),
                }
            }
            Node::Not(operand) => !self.truth(*operand),
            Node::And(operands) => self.all(operands.iter().map(|&operand| self.truth(operand)).collect()),
            Node::Or(operands) => !self.all(operands.iter().map(|&operand| !self.truth(operand)).collect()),
            Node::Iff([a, b]) => {
                let (a, b) = (self.truth(*a), self.truth(*b));
                let implications = vec![!self.all(vec![a, !b]), !self.all(vec![!a, b])];
                self.all(implications)
            }
            _ => unreachable!("every other node is a number or a variable"),
        }
    }

    /// The Boolean for a conjunction of Booleans.
    pub(super) fn all(&mut self, mut operands: Vec<Literal>) -> Literal {
        operands.retain(|&operand| operand != Literal::TRUE);
        operands.sort_by_key(|operand| operand.side);
        operands.dedup();
        let contradicts =
            operands.contains(&!Literal::TRUE) || operands.windows(2).any(|pair| pair[0] == !pair[1]);
        match operands[..] {
            _ if contradicts => !Literal::TRUE,
            [] => Literal::TRUE,
            [only] => only,
            _ => self
                .intern(Op::All(operands.iter().map(|operand| operand.side).collect()), Sort::Bool)
                .is_true(),
        }
    }

    /// Lowers what [`Self::literals`] needs: the two sides of an inequality, and any other constraint whole.
    pub(super) fn lower_operands(&mut self, constraints: &[Term], deadline: &Deadline) -> Option<()> {
        let parts = |&term: &Term| inequality(&self.formula, term).map_or([term; 2], |(pair, _)| pair);
        self.lower_before(&constraints.iter().flat_map(parts).collect::<Vec<_>>(), deadline)
    }

    /// One enforced literal for each constraint, whose operands are lowered. A plain bound needs no Boolean.
    pub(super) fn literals(&mut self, constraints: &[Term]) -> Vec<Literal> {
        let literal = |&term: &Term| {
            let literal = match inequality(&self.formula, term) {
                Some(([a, b], strict)) => {
                    let literal = match self.normalise(&self.form(a).minus(&self.form(b)), strict) {
                        Test::Bound(atom, truth) if atom.limit.as_f64().is_some() => atom.consequence(truth),
                        test => self.boolean_for(test),
                    };
                    let comparison = self.comparison(literal);
                    self.journal.iter_mut().for_each(|journal| journal.bounds.push((term, comparison)));
                    literal
                }
                None => self.truth(term),
            };
            self.enforce(literal);
            literal
        };
        constraints.iter().map(literal).collect()
    }

    /// Asserts a literal that follows from the meaning of the operators, such as a congruence. The falsifier
    /// needs to satisfy it only where both `subjects` matter.
    pub(super) fn add_lemma(&mut self, literal: Literal, subjects: [Var; 2], axiom: Option<Axiom>) {
        self.enforce(literal);
        self.note_axiom(axiom);
        self.add_clause(vec![literal]);
        self.program.lemmas.push(Lemma { literal, subjects });
    }

    pub(super) fn add_clause(&mut self, mut clause: Vec<Literal>) {
        clause.sort_by_key(|literal| literal.side);
        clause.dedup();
        self.program.clauses.push(clause.into());
    }

    /// Adds the clauses by which `literal` implies what it stands for.
    pub(super) fn enforce(&mut self, literal: Literal) {
        let mut open = vec![literal];
        while let Some(literal) = open.pop() {
            let var = literal.var();
            self.needed.push(var);
            if self.program.sort(var) != Sort::Bool
                || self.program.enforced.replace(literal.side.index(), true)
            {
                continue;
            }
            let (truth, start) = (literal == var.is_true(), open.len());
            match self.program.op(var) {
                Op::Atom(atom) => open.push(atom.consequence(truth)),
                Op::All(sides) => {
                    open.extend(sides.iter().map(|&side| if truth { side } else { !side }.boolean()))
                }
                _ => continue,
            }
            if truth {
                open[start..].iter().for_each(|&part| self.add_clause(vec![!literal, part]));
            } else {
                self.add_clause(open[start..].iter().copied().chain([!literal]).collect());
            }
        }
    }
}
