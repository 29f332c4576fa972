//! Each answer is checked on its own terms: values by substitution, and a contradiction by
//! Fourier-Motzkin elimination of just the bounds that it names.

use fastrand::Rng;

use super::{Feasibility, Simplex};
use crate::numbers::Number;
use crate::solver::Deadline;

const VARIABLES: usize = 3;

/// The weights of the variables, and then a constant.
type Affine = Vec<Number>;

/// `affine < 0` if strict, and `affine <= 0` otherwise.
type Inequality = (Affine, bool);

fn fraction(rng: &mut Rng) -> Number {
    Number::from(rng.i32(-4..=4)).checked_div(&rng.i32(1..=3).into()).unwrap()
}

fn unit(index: usize) -> Affine {
    (0..=VARIABLES).map(|other| i32::from(other == index).into()).collect()
}

fn combine(p: &Number, a: &Affine, q: &Number, b: &Affine) -> Affine {
    a.iter().zip(b).map(|(a, b)| &(p * a) + &(q * b)).collect()
}

fn holds((affine, strict): &Inequality, point: &[Number]) -> bool {
    let value = value_at(affine, point);
    value.is_negative() || (value.is_zero() && !strict)
}

fn value_at(affine: &Affine, point: &[Number]) -> Number {
    (0..VARIABLES).fold(affine[VARIABLES].clone(), |total, i| &total + &(&affine[i] * &point[i]))
}

fn is_contradictory(mut system: Vec<Inequality>) -> bool {
    for i in 0..VARIABLES {
        let (mut next, rest): (Vec<_>, Vec<_>) = system.into_iter().partition(|(a, _)| a[i].is_zero());
        let (lower, upper): (Vec<_>, Vec<_>) = rest.into_iter().partition(|(a, _)| a[i].is_negative());
        for (a, a_strict) in &lower {
            next.extend(upper.iter().map(|(b, strict)| (combine(&b[i], a, &-&a[i], b), a_strict | strict)));
        }
        system = next;
    }
    system.iter().any(|inequality| !holds(inequality, &[Number::ZERO; VARIABLES]))
}

#[test]
fn random_systems_get_checkable_answers_from_a_warm_basis() {
    let rng = &mut Rng::with_seed(1);
    let (mut feasible, mut infeasible) = (0, 0);
    for _ in 0..300 {
        let mut simplex = Simplex::default();
        let mut columns: Vec<Affine> = (0..VARIABLES).map(|_| unit(simplex.add_column())).collect();
        let (mut bounds, mut marks) = (Vec::new(), Vec::new());
        for _ in 0..12 {
            let summands: Vec<_> =
                (0..rng.usize(..4)).map(|_| (rng.usize(..columns.len()), fraction(rng))).collect();
            let constant = fraction(rng);
            assert_eq!(simplex.add_row(&summands, &constant), columns.len());
            let start = unit(VARIABLES).iter().map(|one| one * &constant).collect();
            columns.push(
                summands.iter().fold(start, |sum, (c, w)| combine(&Number::ONE, &sum, w, &columns[*c])),
            );
            if rng.u8(..3) == 0 {
                let kept = rng.usize(..=bounds.len());
                marks.drain(kept..).take(1).for_each(|mark| simplex.retract(mark));
                bounds.truncate(kept);
            }
            for _ in 0..rng.usize(..4) {
                let (column, value) = (rng.usize(..columns.len()), fraction(rng));
                let (upper, strict) = (rng.bool(), rng.bool());
                marks.push(simplex.mark());
                simplex.bound(column, upper, &value, strict, bounds.len() as u32);
                let sign = Number::from(if upper { 1 } else { -1 });
                bounds
                    .push((combine(&sign, &columns[column], &-&(&sign * &value), &unit(VARIABLES)), strict));
            }
            // An interrupted check must leave a state from which the next can carry on.
            simplex.check(rng.usize(..2), &Deadline::default());
            simplex.check_within(1000, rng.u64(..30), &Deadline::default());
            match simplex.check(1000, &Deadline::default()) {
                Feasibility::Feasible => {
                    let values = simplex.values();
                    assert!(columns.iter().zip(&values).all(|(row, value)| value_at(row, &values) == *value));
                    assert!(bounds.iter().all(|bound| holds(bound, &values)));
                    feasible += 1;
                }
                Feasibility::Infeasible(tags) => {
                    assert!(is_contradictory(tags.iter().map(|&tag| bounds[tag as usize].clone()).collect()));
                    infeasible += 1;
                }
                Feasibility::GaveUp => panic!("gave up on a small system"),
            }
        }
    }
    assert!(feasible > 500 && infeasible > 500, "{feasible} feasible, {infeasible} infeasible");
}

#[test]
fn a_cycle_is_infeasible_only_if_it_is_strict() {
    let mut simplex = Simplex::default();
    let columns: Vec<usize> = (0..50).map(|_| simplex.add_column()).collect();
    let steps: Vec<usize> = (0..50)
        .map(|i| [(columns[i], Number::ONE), (columns[(i + 1) % 50], Number::MINUS_ONE)])
        .map(|step| simplex.add_row(&step, &Number::ZERO))
        .collect();
    for (tag, &step) in (0..).zip(&steps) {
        simplex.bound(step, true, &Number::ZERO, false, tag);
    }
    simplex.bound(columns[0], false, &Number::ONE, true, 99);
    assert_eq!(simplex.check(0, &Deadline::default()), Feasibility::GaveUp);
    assert_eq!(
        simplex.check(1000, &Deadline { at: Some(std::time::Instant::now()), ..Deadline::default() }),
        Feasibility::GaveUp
    );
    assert_eq!(simplex.check(1000, &Deadline::default()), Feasibility::Feasible);
    simplex.bound(steps[7], true, &Number::ZERO, true, 7);
    assert_eq!(simplex.check(1000, &Deadline::default()), Feasibility::Infeasible((0..50).collect()));
}
