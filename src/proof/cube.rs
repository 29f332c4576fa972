//! Parts of a query, as in cube-and-conquer (Heule et al., 2011).
//!
//! A cube is a path in a tree of case splits. The leaves of any such tree cover the whole query,
//! whatever the splits say. So nothing that chose them has to be trusted.

use serde::{Deserialize, Serialize};

use super::{Name, Names};
use crate::formula::{Formula, Relation, Sort, Term};
use crate::numbers::Number;

/// A condition on a term of the input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Test {
    IsTrue(Name),
    AtMost(Name, Number),
    Below(Name, Number),
}

/// Each test, and whether it holds in this part.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cube(pub Vec<(Test, bool)>);

impl Cube {
    /// The constraints that it adds to the query with these names, unless it is about another one.
    pub fn constraints(&self, formula: &mut Formula, names: &Names) -> Option<Vec<Term>> {
        let constraint = |(test, holds): &(Test, bool)| {
            let (name, limit) = match test {
                Test::IsTrue(name) => (name, None),
                Test::AtMost(name, limit) => (name, Some((Relation::LessEqual, limit))),
                Test::Below(name, limit) => (name, Some((Relation::Less, limit))),
            };
            let fits = |term: &Term| (formula.sort(*term) == Sort::Bool) == limit.is_none();
            let term = names.term(*name).filter(fits)?;
            let condition = limit.map_or(term, |(relation, limit)| {
                let limit = formula.constant(limit.clone());
                formula.compare(relation, term, limit)
            });
            Some(if *holds { condition } else { formula.not(condition) })
        };
        self.0.iter().map(constraint).collect()
    }

    /// Whether the cubes include all leaves of one tree, and so leave out no point.
    pub fn cover<'a>(cubes: impl IntoIterator<Item = &'a Self>) -> bool {
        let mut nodes: Vec<Vec<&[(Test, bool)]>> = vec![cubes.into_iter().map(|cube| &cube.0[..]).collect()];
        while let Some(paths) = nodes.pop() {
            if paths.iter().any(|path| path.is_empty()) {
                continue;
            }
            let Some((test, _)) = paths.first().map(|path| &path[0]) else { return false };
            for side in [true, false] {
                let below = paths.iter().filter(|path| path[0].0 == *test && path[0].1 == side);
                nodes.push(below.map(|path| &path[1..]).collect());
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_all_leaves_of_one_tree_are_a_cover() {
        let mut formula = Formula::default();
        let x = formula.variable("x", Sort::Real);
        let names = Names::of(&formula, &[x]);
        let [weak, strict] = [Test::AtMost, Test::Below].map(|test| test(names.name(x), Number::ONE));
        let cube =
            |path: &[(&Test, bool)]| Cube(path.iter().map(|&(test, side)| (test.clone(), side)).collect());
        let (above, on, below) = (
            cube(&[(&weak, false)]),
            cube(&[(&weak, true), (&strict, false)]),
            cube(&[(&weak, true), (&strict, true)]),
        );
        assert!(Cube::cover([&on, &above, &below]) && Cube::cover([&Cube::default()]));
        for gap in [[&above, &below], [&above, &on], [&on, &below], [&above, &cube(&[(&strict, true)])]] {
            assert!(!Cube::cover(gap));
        }
        assert!(!Cube::cover([]));
        assert_eq!(cube(&[(&Test::IsTrue(names.name(x)), true)]).constraints(&mut formula, &names), None);
    }
}
