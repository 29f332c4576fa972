//! Confirms an enumeration: the cells cover all values of some integers, and a constraint fails on each.

use super::{Checked, require};
use crate::formula::evaluate::Cells;
use crate::formula::{Formula, Term};
use crate::numbers::Interval;
use crate::proof::{Cut, Name, Names};

/// Each open cell has a range for each integer, and each operator is looked up among them.
const MAX_INTEGERS: usize = 64;

pub fn check(formula: &Formula, constraints: &[Term], integers: &[Name], tree: &[Option<Cut>]) -> Checked {
    require(integers.len() <= MAX_INTEGERS, "it names too many integers")?;
    let (names, cells) = (Names::of(formula, constraints), Cells::new(formula, constraints));
    let is_cast = |&term: &Term| cells.plan.contains(term) && formula.node(term).is_cast();
    let whole = integers.iter().map(|&name| Some((names.term(name).filter(is_cast)?, Interval::ENTIRE)));
    let mut open = vec![whole.collect::<Option<Vec<_>>>().ok_or("the input has no such cast")?];
    for node in tree {
        let cell = open.pop().ok_or("the tree goes on after its last leaf")?;
        match node {
            Some(cut) => {
                require((cut.position as usize) < cell.len(), "a cut is about no integer")?;
                open.extend(cut.parts(&cell).into_iter().rev());
            }
            None => require(cells.is_refuted(&cell), "no constraint fails on a cell")?,
        }
    }
    require(open.is_empty(), "the tree leaves a cell open")
}
