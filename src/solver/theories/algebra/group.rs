//! Divides facts into groups that share no variable. Each group can be refuted on its own, so a small
//! contradiction is found however much stands beside it.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::fact::{Fact, Implication};
use super::polynomial::Polynomial;
use crate::proof::literal::Var;

#[derive(Default)]
pub struct Group {
    pub facts: Vec<Fact>,
    /// Facts that may join a contradiction, but are not multiplied with others.
    pub hints: Vec<Fact>,
    pub implications: Vec<Implication>,
}

impl Group {
    /// The connected components, from the smallest up. The facts without a variable form one.
    pub fn split(self) -> Vec<Self> {
        let mut forest = Forest::default();
        for fact in self.facts.iter().chain(&self.hints) {
            forest.join([&fact.polynomial]);
        }
        self.implications.iter().for_each(|implication| _ = forest.join(implication.polynomials()));
        let mut groups = IndexMap::<Option<Var>, Self, FxBuildHasher>::default();
        for fact in self.facts {
            groups.entry(forest.join([&fact.polynomial])).or_default().facts.push(fact);
        }
        for hint in self.hints {
            groups.entry(forest.join([&hint.polynomial])).or_default().hints.push(hint);
        }
        for implication in self.implications {
            groups.entry(forest.join(implication.polynomials())).or_default().implications.push(implication);
        }
        let mut groups: Vec<Self> = groups.into_values().collect();
        groups.sort_by_cached_key(Self::size);
        groups
    }

    fn size(&self) -> usize {
        self.facts.iter().map(|fact| fact.polynomial.terms().len()).sum::<usize>() + self.implications.len()
    }
}

/// A union-find forest, which holds the parent of each variable that is no root.
#[derive(Default)]
struct Forest(FxHashMap<Var, Var>);

impl Forest {
    /// Puts all variables of the polynomials into one tree, and gives its root.
    fn join<'a>(&mut self, polynomials: impl IntoIterator<Item = &'a Polynomial>) -> Option<Var> {
        let mut vars = polynomials.into_iter().flat_map(Polynomial::monomials).flatten();
        let root = self.root(*vars.next()?);
        for &var in vars {
            let other = self.root(var);
            self.0.extend((other != root).then_some((other, root)));
        }
        Some(root)
    }

    /// Halves the path on the way.
    fn root(&mut self, mut var: Var) -> Var {
        while let Some(&parent) = self.0.get(&var) {
            let above = *self.0.get(&parent).unwrap_or(&parent);
            self.0.insert(var, above);
            var = above;
        }
        var
    }
}
