//! Rigorous evaluation at one point, in balls: a centre, and a radius that covers all rounding.
//!
//! Each step of a recurrent network widens an enclosure by a constant factor, although the true
//! errors die out. So where doubles are not enough, the centres get more bits.

mod ball;
mod double;
mod fixed;

use std::cmp::Ordering;

use rustc_hash::FxHashMap;

use super::tape::{Op, Tape};
use crate::numbers::{Interval, Number};
use ball::{Ball, Centre, Row, Vector};
use fixed::Fixed;

/// The centre of each of a tape's results as a double, and an enclosure of its true value.
pub type Enclosures = Vec<(f64, Interval)>;

type Evaluation = fn(&Tape, &[Number]) -> Option<Enclosures>;

/// From cheap to precise. An evaluation gives up once a ball is too wide to be of use.
pub const EVALUATIONS: [Evaluation; 4] =
    [evaluate::<f64>, evaluate::<Fixed<128>>, evaluate::<Fixed<536>>, evaluate::<Fixed<944>>];

/// Gives the scores, and then the outputs.
fn evaluate<C: Centre>(tape: &Tape, point: &[Number]) -> Option<Enclosures> {
    let mut balls: Vec<Ball<C>> = Vec::with_capacity(tape.slots);
    for input in point {
        balls.push(Ball::of(input)?);
    }
    let mut matrices: FxHashMap<_, Vec<Row<C>>> = FxHashMap::default();
    for (_, op) in &tape.steps {
        let ball = match *op {
            Op::Layer(ref layer) => {
                let rows = || layer.rows.iter().map(|(weights, _)| Row::new(weights)).collect();
                let rows = matrices.entry(layer.matrix()).or_insert_with(rows);
                let operands = Vector::new(layer.operands.iter().map(|&operand| &balls[operand]));
                for (row, (_, bias)) in rows.iter().zip(&layer.rows) {
                    balls.push(row.apply(&operands, bias)?);
                }
                continue;
            }
            Op::Constant(ref value) => Ball::of(value)?,
            Op::Apply(function, x) => balls[x].apply(function)?,
            Op::Product([a, b]) => balls[a].times(&balls[b])?,
            Op::Quotient([a, b]) => balls[a].over(&balls[b])?,
            Op::Min([a, b]) => balls[a].extreme(&balls[b], Ordering::Less)?,
            Op::Max([a, b]) => balls[a].extreme(&balls[b], Ordering::Greater)?,
            Op::Compare(relation, [a, b]) => {
                Ball::of(&i32::from(relation.holds(balls[a].order(&balls[b])?)).into())?
            }
            Op::Ite([condition, a, b]) => balls[if balls[condition].range.lo > 0.5 { a } else { b }].clone(),
        };
        balls.push(ball);
    }
    let results = tape.scores.iter().chain(&tape.outputs).map(|&slot| &balls[slot]);
    Some(results.map(|ball| (ball.centre.enclosure().centre(), ball.range)).collect())
}
