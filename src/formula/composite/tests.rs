//! Random composites with kinks, jumps, poles and holes, against enclosures at single points.

use fastrand::Rng;

use super::{Cells, Composite, Part};
use crate::formula::{FUNCTIONS, Function};
use crate::numbers::tests::exact;
use crate::numbers::{Interval, Number};

fn random(rng: &mut Rng) -> Composite {
    let mut composite = Composite::default();
    let mut numbers = vec![composite.push(Part::Argument)];
    for _ in 0..rng.usize(2..7) {
        let [a, b, c] = [
            numbers[numbers.len() - 1],
            numbers[rng.usize(..numbers.len())],
            numbers[rng.usize(..numbers.len())],
        ];
        let [p, q, r] = [(); 3].map(|()| (&exact(f64::from(rng.i8(-12..13)) / 4.0)).into());
        let part = match rng.u8(..9) {
            0 | 1 => Part::Sum(vec![(p, a), (q, b)], r),
            2 | 3 => Part::Product([a, b]),
            4 => Part::Max([a, b]),
            5 => Part::Ite([composite.push(Part::Below(c, p)), a, b]),
            _ => Part::Apply(FUNCTIONS[rng.usize(..FUNCTIONS.len())], a),
        };
        numbers.push(composite.push(part));
    }
    composite
}

#[test]
fn the_graph_lies_between_its_polygons() {
    let (rng, mut polygons) = (&mut Rng::with_seed(1), 0);
    for _ in 0..1500 {
        let mut cells = Cells::new(random(rng));
        let start = if rng.bool() { f64::from(rng.i8(-4..4)) } else { 8.0 * rng.f64() - 4.0 };
        let x = Interval::closed(start, start + 10f64.powi(rng.i32(-9..2)) * f64::from(rng.u8(..4)));
        let Some((polygon, _)) = cells.polygon(x, Cells::spacing_for(x, rng.usize(1..40))) else { continue };
        polygons += 1;
        let corners = polygon.0.iter().map(|vertex| vertex.x);
        for at in corners.chain((0..30).map(|_| (x.lo + rng.f64() * x.width()).min(x.hi))) {
            let value = cells.composite.enclose(Interval::point(at), &mut Vec::new()).value;
            let between = polygon.over(Interval::point(at)).image();
            assert!(
                !value.intersect(between).is_empty(),
                "{:?} at {at} on {x}: {value} misses {between}",
                cells.composite
            );
        }
    }
    assert!(polygons > 900, "{polygons}");
}

fn product_with(function: Function) -> Cells {
    let mut composite = Composite::default();
    let z = composite.push(Part::Argument);
    let shifted = composite.push(Part::linear(&Number::ONE, &Number::ONE));
    let factor = composite.push(Part::Apply(function, shifted));
    composite.push(Part::Product([z, factor]));
    Cells::new(composite)
}

#[test]
fn a_pole_or_a_hole_leaves_no_polygon() {
    for function in [Function::Reciprocal, Function::Log, Function::Root(2)] {
        assert!(product_with(function).polygon(Interval::closed(-1.5, 1.0), -4).is_none(), "{function:?}");
        assert!(product_with(function).polygon(Interval::closed(-0.5, 1.0), -4).is_some(), "{function:?}");
    }
}

#[test]
fn the_polygons_of_a_smooth_function_close_in_quadratically() {
    for exponent in [-3, -6, -9] {
        let (polygon, has_jump) =
            product_with(Function::Sigmoid).polygon(Interval::closed(-1.0, 0.5), exponent).unwrap();
        let gap = polygon.0.iter().map(|vertex| vertex.above - vertex.below).fold(0.0, f64::max);
        assert!(!has_jump && gap < 4f64.powi(exponent.into()), "{gap}");
    }
}
