//! Decides linear constraints over integers and reals, by branch and bound in a basis that suits them.
//!
//! `basis` brings the constraints into echelon form, which solves the equations and parts the bounded
//! directions from the others (Bromberger, 2018). `reduce` then finds the directions in which the solutions are
//! thinnest (Lenstra, 1983), and `branch` splits along those. A split of which one half is empty is a cut.

mod basis;
mod branch;
mod reduce;

use indexmap::IndexMap;

use super::Decision;
use super::ranges::{self, Ends, Ranges};
use super::work::{Costly, Work};
use crate::numbers::Number;
use crate::proof::literal::{Literal, Var};
use crate::solver::tunables::SHARE_OF_A_RELAXATION;
use basis::{Basis, Column};
use branch::{Answer, Tree};

/// Each nonlinear monomial counts as a variable of its own, and has no value in a solution.
pub fn decide(ranges: &Ranges, is_whole: &dyn Fn(Var) -> bool, work: &Work) -> Costly<Decision> {
    let (mut columns, ends) = (IndexMap::<&[Var], Column>::new(), Vec::from_iter(ranges.rows.values()));
    for (row, polynomial) in ranges.rows.keys().enumerate() {
        for (monomial, weight) in polynomial.terms() {
            let new = || Column::new(monomial.iter().all(|&var| is_whole(var)));
            columns.entry(monomial).or_insert_with(new).entries.push((row, weight.clone()));
        }
    }
    let (monomials, columns): (Vec<&[Var]>, Vec<Column>) = columns.into_iter().unzip();
    let mut widths: Vec<Option<Number>> = ends.iter().copied().map(ranges::width).collect();
    // Most problems are easy, and the widths that the constraints only imply take an optimisation each.
    let answer = work
        .with_share(SHARE_OF_A_RELAXATION, |part| solve(&columns, &ends, &widths, part))
        .or_else(|_| {
            _ = work.with_share(0.5, |part| Tree::new(&columns, &ends, part)?.measure(&mut widths));
            solve(&columns, &ends, &widths, work)
        })?;
    Ok(match answer {
        Answer::Refuted(tags) => Decision::refuted(
            tags.into_iter().filter_map(|tag| ends[tag / 2][tag % 2].as_ref()).map(|end| &end.reasons[..]),
        ),
        Answer::Solution(values) => {
            let linear = monomials.into_iter().zip(values).filter(|(monomial, _)| monomial.len() == 1);
            Decision::Solution {
                values: linear.map(|(monomial, value)| (monomial[0], value)).collect(),
                is_exact: true,
            }
        }
    })
}

pub fn refute(ranges: &Ranges, is_whole: &dyn Fn(Var) -> bool, work: &Work) -> Costly<Option<Vec<Literal>>> {
    Ok(if let Decision::Refuted(reasons) = decide(ranges, is_whole, work)? { Some(reasons) } else { None })
}

fn solve(columns: &[Column], ends: &[&Ends], widths: &[Option<Number>], work: &Work) -> Costly<Answer> {
    let basis = Basis::new(columns, widths, work)?;
    Ok(match Tree::new(&basis.columns, ends, work)?.search()? {
        Answer::Solution(values) => Answer::Solution(basis.original(&values)),
        refuted => refuted,
    })
}
