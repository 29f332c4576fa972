//! The algebra behind the coverings, against what is known by construction.

use dashu_int::IBig;
use fastrand::Rng;

use super::divisors::{common_divisor, resultant};
use super::point::{Point, Real};
use super::poly::Poly;
use super::search::{Answer, Search};
use crate::solver::limit::Limit;
use crate::solver::theories::algebra::Sign;
use crate::solver::theories::complete::work::Work;

fn random(rng: &mut Rng, variables: usize, degree: usize) -> Poly {
    let Some(level) = variables.checked_sub(1) else {
        return Poly::Constant(if rng.u8(..3) == 0 { 0 } else { rng.i32(-3..=3) }.into());
    };
    Poly::new(level, (0..=degree).map(|power| random(rng, level, degree - power)).collect())
}

#[test]
fn a_planted_divisor_is_found() {
    let limit = Limit::default();
    let work = &Work::new(u64::MAX, &limit);
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let [shared, a, b] = [2, 2, 3].map(|degree| random(rng, 3, degree));
        if [&shared, &a, &b].iter().all(|poly| poly.level() == Some(2)) {
            let [a, b] = [a, b].map(|own| own.times(&shared, work).unwrap());
            let found = common_divisor([&a, &b], work).unwrap();
            assert!(found.divided(&shared.reduced(work).unwrap(), work).unwrap().is_some(), "{seed}");
            assert!(resultant(&a, &b, 2, work).unwrap().is_zero(), "{seed}");
        }
    }
}

#[test]
fn a_resultant_is_the_product_of_the_values_at_the_roots() {
    let limit = Limit::default();
    let work = &Work::new(u64::MAX, &limit);
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let (other, mut split, mut expected) = (random(rng, 2, 5), Poly::ONE, Poly::ONE);
        for _ in 0..rng.u8(1..5) {
            let root = random(rng, 1, 1);
            split = split.times(&Poly::new(1, vec![root.negated(), Poly::ONE]), work).unwrap();
            let value = other.coefficients(1).iter().rfold(Poly::ZERO, |total, part| {
                let mut next = part.clone();
                next.add_product(&total, &root, work).map(|()| next).unwrap()
            });
            expected = expected.times(&value, work).unwrap();
        }
        let found = resultant(&split, &other, 1, work).unwrap();
        assert!(found == expected || found == expected.negated(), "{seed}");
    }
}

/// Each coordinate is a root of a random polynomial over the earlier ones, and each constraint has the sign that
/// it has there. So the solutions are often single irrational points.
#[test]
fn a_planted_algebraic_point_is_never_refuted() {
    let (limit, mut solved) = (Limit::default(), 0);
    for seed in 0..400 {
        let (rng, work) = (&mut Rng::with_seed(seed), &Work::new(400_000, &limit));
        let (count, mut planted, mut polys) = (rng.usize(2..=3), Vec::<Real>::new(), Vec::new());
        while planted.len() < count {
            let (poly, point) = (random(rng, planted.len() + 1, 2), Point { coordinates: &planted, work });
            planted.extend(point.roots(&poly).unwrap().pop().inspect(|_| polys.push(poly)));
        }
        polys.extend((0..2).map(|_| random(rng, count, 2)));
        // Without this, the search would meet the polynomials one variable at a time.
        let (first, last) = (polys[0].clone(), polys[count - 1].clone());
        polys[0].add_product(&last, &Poly::Constant(IBig::from(2)), work).unwrap();
        polys.push(first.times(&polys[count], work).unwrap());
        let point = Point { coordinates: &planted, work };
        let constraint = |poly: Poly| match point.sign(&poly).unwrap() {
            std::cmp::Ordering::Less => (poly.negated(), Sign::Positive),
            std::cmp::Ordering::Equal => (poly, Sign::Zero),
            std::cmp::Ordering::Greater => (poly, Sign::Positive),
        };
        let constraints =
            &Vec::from_iter(polys.into_iter().filter(|poly| poly.level().is_some()).map(constraint));
        let mut search =
            Search { constraints, is_whole: &vec![false; count], projection: Default::default(), work };
        match search.extend(&[], false) {
            Ok(Answer::Refuted(_)) => panic!("seed {seed}"),
            Ok(Answer::Solution(_)) => solved += 1,
            Err(_) => {}
        }
    }
    assert!(solved > 350, "{solved}");
}
