//! An optimum is checked by duality: the point and the multipliers have to give the same value.

use fastrand::Rng;

use crate::numbers::kernel::dot;
use crate::numbers::lp::{Cutoff, Deepest, Plane, Tableau, deepest_point};

fn planes(rng: &mut Rng, axes: usize, offsets: f64) -> Vec<Plane> {
    // Small whole slopes make ties and degenerate vertices common.
    let count = rng.usize(1..30);
    let plane = |_| Plane {
        slopes: (0..axes).map(|_| f64::from(rng.i8(-3..=3))).collect(),
        offset: offsets + f64::from(rng.u8(..4)),
    };
    (0..count).map(plane).collect()
}

#[test]
fn the_multipliers_of_the_deepest_point_prove_its_depth() {
    let (rng, mut negative) = (&mut Rng::with_seed(8), 0);
    for _ in 0..3000 {
        let axes = rng.usize(..12);
        let planes = planes(rng, axes, -1.0);
        let Deepest { multipliers, point, depth } = deepest_point(&planes);
        let mix =
            |part: &dyn Fn(&Plane) -> f64| dot(&multipliers, &planes.iter().map(part).collect::<Vec<_>>());
        let spread: f64 = (0..axes).map(|axis| mix(&|plane| plane.slopes[axis]).abs()).sum();
        assert!(
            (mix(&|_| 1.0) - 1.0).abs() < 1e-8 && (mix(&|plane| plane.offset) + spread - depth).abs() < 1e-8
        );
        assert!(depth < 0.0 || planes.iter().all(|plane| plane.at(&point) > depth - 1e-8));
        negative += usize::from(depth < 0.0);
    }
    assert!((300..2700).contains(&negative), "{negative}");
}

#[test]
fn the_primal_method_reaches_the_bound_that_its_costs_give() {
    let rng = &mut Rng::with_seed(9);
    for _ in 0..500 {
        let (axes, mut tableau) = (rng.usize(1..8), Tableau::default());
        (0..axes).for_each(|_| tableau.add_variable());
        let constraints = planes(rng, axes, 0.5);
        for (number, Plane { slopes, offset }) in constraints.iter().enumerate() {
            tableau.add_constraint(number, slopes, 1.0, [-offset, 100.0]);
        }
        for Plane { slopes, .. } in planes(rng, axes, 0.0) {
            let start = tableau.set_objective(&slopes, 1.0);
            let (top, point) = (tableau.maximise(start, 1.0, Cutoff::NONE), tableau.point(axes));
            assert!((dot(&slopes, &point) - top).abs() < 1e-8);
            assert!(constraints.iter().all(|plane| plane.at(&point) > -1e-8));
            for (entry, cost) in tableau.columns.iter().zip(&tableau.costs) {
                assert!(cost * (entry.hi - entry.value) < 1e-8 && cost * (entry.lo - entry.value) < 1e-8);
            }
        }
    }
}
