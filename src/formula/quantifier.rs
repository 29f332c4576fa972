//! Quantifiers. There is one node, for `forall`, and `exists` is its dual.

use super::{Formula, Node, Sort, Term, TermMap};

impl Formula {
    /// `variables` occur nowhere but in `body`, where no other quantifier binds them.
    pub fn forall(&mut self, variables: &[Term], body: Term) -> Term {
        if variables.is_empty() || matches!(self.node(body), Node::Truth(_)) {
            return body;
        }
        // One block of variables is searched at once, where two would be a solver inside a solver.
        let rest = if let Node::Forall(parts) = self.node(body) { &parts[..] } else { &[body] };
        self.intern(Node::Forall([variables, rest].concat().into()), Sort::Bool)
    }

    pub fn exists(&mut self, variables: &[Term], body: Term) -> Term {
        let denied = self.not(body);
        let never = self.forall(variables, denied);
        self.not(never)
    }

    /// The bound variables and the body.
    pub fn as_forall(&self, term: Term) -> Option<(&[Term], Term)> {
        let Node::Forall(parts) = self.node(term) else { return None };
        parts.split_last().map(|(&body, variables)| (variables, body))
    }

    /// The variables that the quantifiers below `roots` bind.
    pub fn bound_variables(&self, roots: &[Term]) -> Vec<Term> {
        let below = if self.has_quantifiers { self.below(roots) } else { Vec::new() };
        below.into_iter().filter_map(|term| self.as_forall(term)).flat_map(|(own, _)| own).copied().collect()
    }

    pub fn is_quantified(&self, roots: &[Term]) -> bool {
        !self.bound_variables(roots).is_empty()
    }

    /// A new variable of the same name and sort for each of these.
    pub fn renamed(&mut self, variables: &[Term]) -> TermMap<Term> {
        variables.iter().map(|&old| (old, self.push(self.node(old).clone(), self.sort(old)))).collect()
    }

    /// The terms below `roots` that are not inside a quantifier, each after its operands.
    pub fn outside_quantifiers(&self, roots: &[Term]) -> Vec<Term> {
        Self::postorder(roots, |term| match self.node(term) {
            Node::Forall(_) => &[],
            node => node.operands(),
        })
    }
}
