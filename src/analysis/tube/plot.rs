//! A picture of two variables: their proved enclosures at each step, some runs, and the target.

use std::f64::consts::TAU;

use fastrand::Rng;

use super::values::Pass;
use super::{Machine, Tubes};
use crate::formula::{Assignment, Effort, Plan, Term, Value};
use crate::numbers::{Affine, Interval};
use crate::proof::{Cover, Trial};
use crate::solver::Deadline;
use crate::svg::{Frame, each, ticks};

const FRAME: Frame = Frame { width: 640.0, height: 400.0 };

/// An enclosure is drawn with so many sides.
const SIDES: usize = 16;
const RUNS: usize = 12;

/// The target is tested at the centres of squares this many pixels wide.
const CELL: f64 = 5.0;

impl Machine {
    /// The places of these variables in the state, if one step hands both on to the next.
    pub fn axes(&self, terms: [Term; 2]) -> Option<[usize; 2]> {
        let [across, up] = terms.map(|term| self.carried.iter().position(|&(own, _)| own == term));
        Some([across?, up?])
    }

    /// The steps up to `depth`, from the cover's boxes or else from all initial states at once.
    pub fn plot(
        &self,
        axes: [usize; 2],
        names: [&str; 2],
        target: &[Term],
        depth: usize,
        cover: Option<&Cover>,
        deadline: &Deadline,
    ) -> String {
        let (tubes, rng) = (self.tubes(deadline), &mut Rng::with_seed(0));
        let runs: Vec<Vec<Vec<Value>>> = (0..RUNS).map(|_| tubes.sample(depth, rng)).collect();
        let extent = |axis: usize| {
            runs.iter().flatten().map(|state| state[axis].enclosure()).fold(Interval::EMPTY, Interval::hull)
        };
        let view = axes.map(extent).map(|range| match range.is_bounded() && !range.is_empty() {
            true => range.widened(if range.width() > 1e-9 * (1.0 + range.magnitude()) {
                0.2 * range.width()
            } else {
                1.0 + range.magnitude()
            }),
            false => Interval::closed(-1.0, 1.0),
        });
        let scales = [FRAME.width / view[0].width(), FRAME.height / view[1].width()];
        let pixels = |point: [f64; 2]| [0, 1].map(|axis| (point[axis] - view[axis].lo) * scales[axis]);
        let path = |points: &mut dyn Iterator<Item = [f64; 2]>, end: &str| {
            let line = each(points.enumerate(), |(index, [x, y])| {
                format!("{}{}", if index == 0 { 'M' } else { 'L' }, FRAME.at(x, y))
            });
            format!(r#"<path d="{line}{end}"/>"#)
        };
        let lines = each(&runs, |run| {
            path(&mut run.iter().map(|state| pixels(axes.map(|axis| state[axis].enclosure().centre()))), "")
        });
        let polygons =
            each(tubes.supports(axes, view, depth, cover), |supports| path(&mut corners(supports), "Z"));
        let last = runs.iter().find_map(|run| run.last());
        let cells = each(last, |state| self.target_cells(target, state, axes, view));
        let frame = format!(
            "M{}H{}v{}h-{}Z",
            FRAME.at(0.0, FRAME.height),
            FRAME.at(FRAME.width, 0.0).split(' ').next().unwrap_or_default(),
            FRAME.height,
            FRAME.width
        );
        let content = FRAME.grid(&ticks(view[0], FRAME.width), &ticks(view[1], FRAME.height))
            + &format!(
                r##"<clipPath id="frame"><path d="{frame}"/></clipPath><g clip-path="url(#frame)">
<path id="target" d="{cells}" fill="#d64545" opacity="0.3"/>
<g id="enclosures" fill="#4c8fd6" fill-opacity="0.35" stroke="#4c8fd6" stroke-width="1.5">{polygons}</g>
<g id="runs" fill="none" stroke="#22262b" stroke-width="0.6">{lines}</g></g>"##
            )
            + &FRAME.text(
                0.0,
                FRAME.height + 12.0,
                "start",
                "blue: all runs at each step; black: sampled runs; red: the target",
            );
        FRAME.picture("The runs of a transition system", names, 24.0, &content)
    }

    /// The squares in which the target holds, where all other variables are as in this state.
    fn target_cells(
        &self,
        target: &[Term],
        state: &[Value],
        axes: [usize; 2],
        view: [Interval; 2],
    ) -> String {
        let plan = Plan::new(&self.formula, Default::default(), target, |_| Vec::new());
        let values = self.carried.iter().map(|&(own, _)| own).zip(state.iter().cloned()).collect();
        let mut point = Assignment { values, ..Assignment::default() };
        let cells = (0..(FRAME.width / CELL) as u32)
            .flat_map(|x| (0..(FRAME.height / CELL) as u32).map(move |y| [x, y]));
        each(cells, |cell| {
            let corner = cell.map(|count| f64::from(count) * CELL);
            for (axis, size) in [FRAME.width, FRAME.height].into_iter().enumerate() {
                let value = view[axis].lo + view[axis].width() * (corner[axis] + CELL / 2.0) / size;
                point.values.insert(self.carried[axes[axis]].0, Value::enclosed(Interval::point(value)));
            }
            let evaluation = plan.evaluate(&point, Effort::Intervals);
            let is_met = target.iter().all(|&term| evaluation.value(term).truth() == Some(true));
            if is_met {
                format!("M{}h{CELL}v-{CELL}h-{CELL}Z", FRAME.at(corner[0], corner[1]))
            } else {
                String::new()
            }
        })
    }
}

fn direction(side: usize) -> [f64; 2] {
    let (sine, cosine) = (TAU * side as f64 / SIDES as f64).sin_cos();
    [cosine, sine]
}

/// Where each side meets the next.
fn corners(supports: [f64; SIDES]) -> impl Iterator<Item = [f64; 2]> {
    (0..SIDES).map(move |side| {
        let ([a, b], [c, d], [p, q]) =
            (direction(side), direction(side + 1), [supports[side], supports[(side + 1) % SIDES]]);
        [(p * d - q * b) / (a * d - b * c), (a * q - c * p) / (a * d - b * c)]
    })
}

impl Tubes<'_> {
    /// The states of a random run.
    fn sample(&self, depth: usize, rng: &mut Rng) -> Vec<Vec<Value>> {
        let [start, inputs] = [self.first_symbols(), self.machine.step.inputs.len()]
            .map(|count| (0..count).map(|_| rng.f64()).collect());
        let state = |pass: Pass| pass.recipe().results.iter().map(|&term| pass.cell(term).value()).collect();
        self.run(&Trial { depth: depth as u32, start, inputs }).map(state).collect()
    }

    /// For each step at which all runs are bounded: how far they reach in each direction, in pixels.
    fn supports(
        &self,
        axes: [usize; 2],
        view: [Interval; 2],
        depth: usize,
        cover: Option<&Cover>,
    ) -> Vec<[f64; SIDES]> {
        let (mut supports, mut complete) = (vec![[f64::NEG_INFINITY; SIDES]; depth + 1], depth + 1);
        let scales = [FRAME.width / view[0].width(), FRAME.height / view[1].width()];
        for shares in cover.and_then(|cover| self.boxes(cover)).unwrap_or_else(|| vec![self.whole()]) {
            let visit = |step: usize, pass: &Pass| {
                let forms = axes
                    .map(|axis| pass.cell(pass.recipe().results[axis]))
                    .map(|cell| cell.quantity().map_or_else(|| cell.range().into(), |own| own.form.clone()));
                for (side, support) in supports[step].iter_mut().enumerate() {
                    let weights = [0, 1].map(|axis| direction(side)[axis] * scales[axis]);
                    let origin = Interval::point(-weights[0] * view[0].lo - weights[1] * view[1].lo);
                    *support = support.max(Affine::sum(weights.into_iter().zip(&forms), origin).range().hi);
                }
                true
            };
            complete = complete.min(self.follow(&shares, [depth + 1, depth], visit).open);
        }
        supports.truncate(complete);
        supports.retain(|sides| sides.iter().all(|support| support.abs() < 1e6));
        supports
    }
}
