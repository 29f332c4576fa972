//! What a bend needs to know about an operator: its operand as a function of the axes, and a
//! polygon on each side of its graph.

use super::lines::Curve;
use crate::formula::Function;
use crate::numbers::Interval;
use crate::proof::literal::Var;

/// The sides of a polygon around a smooth function.
const SEGMENTS: usize = 20;

/// The operand of `y` is within `error` of `slopes · axes + middle`, even as a pass computes that.
#[derive(Clone, Debug)]
pub struct Shadow {
    pub y: Var,
    pub slopes: Vec<f64>,
    /// The absolute values of the slopes.
    pub sizes: Vec<f64>,
    pub middle: f64,
    pub error: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Corner {
    pub x: f64,
    pub above: f64,
    pub below: f64,
}

/// The graph lies between the polygons through these corners.
#[derive(Clone, Debug)]
pub struct Profile {
    pub corners: Vec<Corner>,
    /// No bend is steeper than this.
    pub steepest: f64,
    /// Covers the rounding in a bend.
    pub slack: f64,
}

impl Profile {
    pub fn new(function: Function, x: Interval, is_kink: bool, error: f64) -> Self {
        let place = |index: usize| (x.lo + x.width() * index as f64 / SEGMENTS as f64).min(x.hi);
        let mut places = if is_kink { vec![x.lo, 0.0] } else { (0..SEGMENTS).map(place).collect() };
        places.push(x.hi);
        places.dedup();
        assert!(places.len() > 1, "a polygon needs a range to span");
        let mut corners: Vec<Corner> =
            places.iter().map(|&x| Corner { x, above: f64::MIN, below: f64::MAX }).collect();
        let (mut steepest, mut height) = (0.0f64, 0.0f64);
        for index in 1..corners.len() {
            let curve = Curve::new(function, Interval::closed(places[index - 1], places[index]));
            let (above, below) = (curve.line(1.0), curve.line(-1.0));
            for corner in &mut corners[index - 1..=index] {
                corner.above = corner.above.max(above.at(corner.x));
                corner.below = corner.below.min(below.at(corner.x));
            }
            steepest = steepest.max(above.slope.abs()).max(below.slope.abs());
            height = height.max(above.offset.abs()).max(below.offset.abs());
        }
        Self { corners, steepest, slack: 8.0 * error * (height + steepest * x.magnitude()) }
    }
}
