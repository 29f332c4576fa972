//! Takes the quantifiers out of constraints. Where one has to be false, new constants name the point at
//! which its body is (Skolem). Where it has to be true, a proxy stands for it.

use crate::formula::{Formula, Node, Sort, Term, TermMap};
use crate::solver::Deadline;
use crate::solver::lower::conjuncts;

/// Whether a term's being true, and its being false, can help to satisfy the constraints.
type Polarity = [bool; 2];

#[derive(Default)]
pub struct Abstraction {
    /// Each quantifier that a solution may rely on, with its proxy. That of an asserted one is `true`.
    pub claims: Vec<(Term, Term)>,
    proxies: TermMap<(Term, Polarity)>,
}

impl Abstraction {
    /// Constraints without quantifiers. They have a solution in which each proxy implies its claim just
    /// when the given ones have a solution. Gives `None` if the deadline passes first.
    pub fn of(
        &mut self,
        formula: &mut Formula,
        mut constraints: Vec<Term>,
        deadline: &Deadline,
    ) -> Option<Vec<Term>> {
        while !deadline.is_past() {
            constraints = conjuncts(formula, &constraints);
            for claim in constraints.extract_if(.., |term| formula.as_forall(*term).is_some()) {
                if !self.claims.contains(&(claim, Term::TRUE)) {
                    self.claims.push((claim, Term::TRUE));
                }
            }
            let quantifiers = outermost(formula, &constraints);
            if quantifiers.is_empty() {
                return Some(constraints);
            }
            let (mut replacements, mut lemmas) = (TermMap::default(), Vec::new());
            for (quantifier, polarity) in quantifiers {
                replacements.insert(quantifier, self.stand_in(formula, quantifier, polarity, &mut lemmas));
            }
            constraints = formula.substitute(&constraints, replacements);
            constraints.extend(lemmas);
        }
        None
    }

    fn stand_in(
        &mut self,
        formula: &mut Formula,
        quantifier: Term,
        [positive, negative]: Polarity,
        lemmas: &mut Vec<Term>,
    ) -> Term {
        if !positive {
            return at_new_constants(formula, quantifier);
        }
        let new = || (formula.variable("proxy", Sort::Bool), [false; 2]);
        let (proxy, done) = self.proxies.entry(quantifier).or_insert_with(new);
        if !std::mem::replace(&mut done[0], true) {
            self.claims.push((quantifier, *proxy));
        }
        if negative && !std::mem::replace(&mut done[1], true) {
            let body = at_new_constants(formula, quantifier);
            lemmas.push(formula.implies(body, *proxy));
        }
        *proxy
    }
}

fn at_new_constants(formula: &mut Formula, quantifier: Term) -> Term {
    let (variables, body) = formula.as_forall(quantifier).expect("it is a quantifier");
    let variables = variables.to_vec();
    let constants = formula.renamed(&variables);
    formula.substitute(&[body], constants)[0]
}

/// The quantifiers that lie inside no other.
fn outermost(formula: &Formula, constraints: &[Term]) -> Vec<(Term, Polarity)> {
    let mut polarities: TermMap<Polarity> = constraints.iter().map(|&term| (term, [true, false])).collect();
    let mut found = Vec::new();
    for term in formula.outside_quantifiers(constraints).into_iter().rev() {
        let own @ [positive, negative] = polarities.get(&term).copied().unwrap_or_default();
        let passed = match formula.node(term) {
            Node::Forall(_) => {
                found.push((term, own));
                continue;
            }
            Node::And(_) | Node::Or(_) => own,
            Node::Not(_) => [negative, positive],
            _ => [true; 2],
        };
        for &operand in formula.node(term).operands().iter().filter(|&&x| formula.sort(x) == Sort::Bool) {
            let known = polarities.entry(operand).or_default();
            *known = [known[0] || passed[0], known[1] || passed[1]];
        }
    }
    found
}
