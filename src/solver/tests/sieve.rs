//! The sieve keeps each box that holds a planted solution, and refutes many that do not.

use super::for_each_seed;
use super::generator::{Generator, Instance};
use super::structure::within;
use crate::formula::{Formula, Function, Sort, Term};
use crate::numbers::{Interval, Number};
use crate::solver::Deadline;
use crate::solver::cases::Sieve;
use crate::solver::statistics::Effort;

#[test]
fn the_sieve_loses_no_planted_solution() {
    let mut refuted = 0;
    for_each_seed(60, |rng| {
        let (mut formula, mut instance) = (Formula::default(), Instance::default());
        instance.has_extreme_numbers = rng.u8(..4) == 0;
        let (inputs, is_network, is_dense) = (rng.usize(1..6), rng.bool(), rng.bool());
        let mut generator = Generator { formula: &mut formula, instance: &mut instance, rng };
        if is_network {
            generator.add_network(inputs, is_dense)
        } else {
            generator.add_formula()
        }
        let mut terms = formula.below(&instance.constraints);
        terms.retain(|&term| formula.sort(term) != Sort::Bool && formula.as_constant(term).is_none());
        let values = formula.evaluate(&terms, &instance.planted);
        let known = terms.into_iter().zip(values.iter().map(|value| value.enclosure()));
        let (variables, mut others): (Vec<_>, Vec<_>) = known
            .filter(|(_, value)| value.magnitude() < 1e200)
            .partition(|&(term, _)| formula.is_variable(term));
        rng.shuffle(&mut others);
        let [mut kept, mut missed] = [Vec::new(), Vec::new()];
        for &(term, value) in others.iter().take(12) {
            let mut bounds = Vec::new();
            for &(x, own) in &variables {
                let reach = if rng.bool() { 0.0 } else { 10f64.powi(rng.i32(-9..1)) };
                let range = own + Interval::closed(-reach * rng.f64(), reach * rng.f64());
                bounds.extend(within(&mut formula, x, range.lo, range.hi));
            }
            for (boxes, shift) in [(&mut kept, 0.0), (&mut missed, 1e3 * (1.0 + value.magnitude()))] {
                let range = value + Interval::point(shift);
                let test = within(&mut formula, term, range.lo, range.hi);
                boxes.push(formula.and([&bounds[..], &test].concat()));
            }
        }
        let sift = |boxes: &[Term]| {
            let sieve = Sieve::new(&formula, instance.constraints.clone(), boxes).unwrap();
            sieve.sift(boxes, 1, &Deadline::default(), &mut Effort::of("sieve"))
        };
        assert_eq!(sift(&kept), kept);
        refuted += missed.len() - sift(&missed).len();
    });
    assert!(refuted > 200, "{refuted}");
}

/// The waves' peaks take several rounds to refute. Only the highest one, at either end, passes the lower bar.
#[test]
fn later_rounds_of_the_sieve_go_on_with_every_open_part() {
    for (slope, highest) in [(1e-3, 1.4151), (-1e-3, 1.4141)] {
        let mut formula = Formula::default();
        let x = formula.variable("x", Sort::Real);
        let angle = formula.affine(40.into(), x, Number::ZERO);
        let tilt = formula.affine(Number::from_f64(slope).unwrap(), x, Number::ZERO);
        let [sine, cosine] = [Function::Sin, Function::Cos].map(|wave| formula.apply(wave, angle));
        let waves = formula.add(sine, cosine);
        let height = formula.add(waves, tilt);
        let boxes = [highest, 1.4153].map(|bar| {
            let bounds = [within(&mut formula, x, 0.0, 1.0), within(&mut formula, height, bar, 2.0)];
            formula.and(bounds.concat())
        });
        let sieve = Sieve::new(&formula, Vec::new(), &boxes).unwrap();
        let sift = |own: Term| sieve.sift(&[own], 1, &Deadline::default(), &mut Effort::of("sieve"));
        assert_eq!(boxes.map(sift), [vec![boxes[0]], vec![]]);
    }
}
