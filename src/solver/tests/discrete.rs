//! Boolean and integer formulas, where brute force knows the answer.

use fastrand::Rng;

use super::{for_each_seed, random_options};
use crate::formula::{Formula, Function, Sort, Term};
use crate::numbers::{Interval, Number};
use crate::solver::{Engine, Options, Outcome, Solver};

/// A term, and its value at each point. A Boolean is 0 or 1.
type Table = (Term, Vec<i64>);

fn combined(term: Term, a: &Table, b: &Table, operation: impl Fn(i64, i64) -> i64) -> Table {
    (term, a.1.iter().zip(&b.1).map(|(&a, &b)| operation(a, b)).collect())
}

/// Variables that take `values` each, at all points.
fn grid(formula: &mut Formula, sort: Sort, count: u32, values: std::ops::Range<i64>) -> Vec<Table> {
    let base = values.end - values.start;
    let column = |index| (0..base.pow(count)).map(move |point| values.start + point / base.pow(index) % base);
    (0..count).map(|index| (formula.variable("x", sort), column(index).collect())).collect()
}

fn number(formula: &mut Formula, leaves: &[Table], depth: u32, rng: &mut Rng) -> Table {
    if depth == 0 {
        return leaves[rng.usize(..leaves.len())].clone();
    }
    let [a, b] = [depth - 1, rng.u32(..depth)].map(|depth| number(formula, leaves, depth, rng));
    let (factor, shift) = (rng.i32(-3..4), rng.i32(-3..4));
    match rng.u8(..8) {
        0 => combined(formula.multiply(a.0, b.0), &a, &b, |a, b| a * b),
        1 => combined(formula.min(a.0, b.0), &a, &b, i64::min),
        2 => combined(formula.apply(Function::Abs, a.0), &a, &a, |a, _| a.abs()),
        3 => {
            let third = formula.affine(Number::ONE.checked_div(&3.into()).unwrap(), a.0, Number::ZERO);
            combined(formula.apply(Function::Floor, third), &a, &a, |a, _| a.div_euclid(3))
        }
        4 => {
            let (is_less, negated) = (formula.less(a.0, b.0), formula.negate(b.0));
            combined(formula.ite(is_less, a.0, negated), &a, &b, |a, b| if a < b { a } else { -b })
        }
        _ => {
            let scaled = formula.affine(factor.into(), a.0, shift.into());
            let value = |a, b| i64::from(factor) * a + i64::from(shift) + b;
            combined(formula.add(scaled, b.0), &a, &b, value)
        }
    }
}

fn comparison(formula: &mut Formula, leaves: &[Table], rng: &mut Rng) -> Table {
    let [a, b] = [2, 1].map(|depth| number(formula, leaves, depth, rng));
    match rng.u8(..3) {
        0 => combined(formula.less(a.0, b.0), &a, &b, |a, b| (a < b).into()),
        1 => combined(formula.less_equal(a.0, b.0), &a, &b, |a, b| (a <= b).into()),
        _ => combined(formula.equal(a.0, b.0), &a, &b, |a, b| (a == b).into()),
    }
}

fn clause(formula: &mut Formula, atoms: &[Table], rng: &mut Rng) -> Table {
    let literal = |_| {
        let [a, b] = [(); 2].map(|()| &atoms[rng.usize(..atoms.len())]);
        match rng.u8(..10) {
            0 => combined(formula.equal(a.0, b.0), a, b, |a, b| (a == b).into()),
            1 => combined(formula.and([a.0, b.0]), a, b, i64::min),
            2..6 => combined(formula.not(a.0), a, a, |a, _| 1 - a),
            _ => a.clone(),
        }
    };
    let literals: Vec<Table> = (0..3).map(literal).collect();
    literals.into_iter().reduce(|a, b| combined(formula.or([a.0, b.0]), &a, &b, i64::max)).unwrap()
}

/// Asserts clauses over `atoms` until no point is left, with a query under assumptions after each few.
fn agree(mut solver: Solver, atoms: &[Table], rng: &mut Rng) {
    let mut is_left = vec![true; atoms[0].1.len()];
    for _ in 0..30 {
        for _ in 0..5 {
            let (term, values) = clause(solver.formula_mut(), atoms, rng);
            solver.assert(&[term]);
            is_left.iter_mut().zip(values).for_each(|(is_left, value)| *is_left &= value == 1);
        }
        let assumed: Vec<&Table> = (0..rng.usize(..4)).map(|_| &atoms[rng.usize(..atoms.len())]).collect();
        let holds = |point: usize| is_left[point] && assumed.iter().all(|atom| atom.1[point] == 1);
        let expected = (0..is_left.len()).any(holds);
        match solver.solve(&assumed.iter().map(|atom| atom.0).collect::<Vec<_>>(), None) {
            Outcome::Sat(_) => assert!(expected, "a wrong sat"),
            Outcome::Unsat => assert!(!expected, "a wrong unsat"),
            _ => panic!("a finite problem is left undecided"),
        }
        if !is_left.contains(&true) {
            return;
        }
    }
}

#[test]
fn booleans_agree_with_brute_force() {
    for_each_seed(60, |rng| {
        let mut formula = Formula::default();
        let atoms = grid(&mut formula, Sort::Bool, 11, 0..2);
        agree(Solver::new(formula, random_options(rng)), &atoms, rng);
    });
}

#[test]
fn integers_agree_with_brute_force() {
    for_each_seed(60, |rng| {
        let mut formula = Formula::default();
        let leaves = grid(&mut formula, Sort::Int, 3, -4..5);
        let ranges: Vec<Term> =
            leaves.iter().map(|leaf| formula.within(leaf.0, Interval::closed(-4.0, 4.0))).collect();
        let atoms: Vec<Table> = (0..14).map(|_| comparison(&mut formula, &leaves, rng)).collect();
        let mut solver = Solver::new(formula, random_options(rng));
        solver.assert(&ranges);
        agree(solver, &atoms, rng);
    });
}

/// Each seed has one solution at most, so a part of the search that no thread takes shows.
#[test]
fn threads_leave_no_part_of_the_search_out() {
    for_each_seed(6, |rng| {
        let mut formula = Formula::default();
        let weights: Vec<i32> = (0..13).map(|_| 2 * rng.i32(1 << 20..1 << 21)).collect();
        let total: i32 = weights.iter().filter(|_| rng.bool()).sum();
        let mut sum = formula.constant(Number::ZERO);
        for weight in weights {
            let is_taken = formula.variable("is_taken", Sort::Bool);
            let count = formula.indicator(is_taken);
            let summand = formula.affine(weight.into(), count, Number::ZERO);
            sum = formula.add(sum, summand);
        }
        let [odd, even] = [total + 1, total].map(|total| {
            let total = formula.constant(total.into());
            formula.equal(sum, total)
        });
        let options = Options { engine: Engine::Icp, threads: rng.usize(2..5), ..Options::default() };
        let mut solver = Solver::new(formula, options);
        for assumption in [even, odd, even] {
            match solver.solve(&[assumption], None) {
                Outcome::Sat(_) if assumption == even => {}
                Outcome::Unsat if assumption == odd => {}
                outcome => panic!("{outcome:?}"),
            }
        }
    });
}

/// The formulas are at the threshold of random 3-SAT, and their queries last long enough for a portfolio.
#[test]
fn exchanged_clauses_change_no_verdict_of_this_or_a_later_query() {
    let mut verdicts = [0; 2];
    for_each_seed(6, |rng| {
        let mut formula = Formula::default();
        let atoms: Vec<Term> = (0..130).map(|_| formula.variable("x", Sort::Bool)).collect();
        let literals: Vec<Term> = atoms.into_iter().flat_map(|atom| [atom, formula.not(atom)]).collect();
        let mut pick = || literals[rng.usize(..literals.len())];
        let clauses: Vec<Term> = (0..540).map(|_| formula.or([pick(), pick(), pick()])).collect();
        let mut solvers = [1, 3].map(|threads| {
            let mut solver = Solver::new(formula.clone(), Options { threads, ..Options::default() });
            solver.assert(&clauses);
            solver
        });
        for assumptions in [&[pick(), pick()][..], &[pick()], &[]] {
            let [alone, together] =
                solvers.each_mut().map(|solver| matches!(solver.solve(assumptions, None), Outcome::Unsat));
            assert_eq!(alone, together);
            verdicts[usize::from(alone)] += 1;
        }
    });
    assert!(verdicts.iter().all(|&count| count > 0), "{verdicts:?}");
}
