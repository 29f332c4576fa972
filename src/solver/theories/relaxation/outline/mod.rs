//! The program on the current box, with every operator replaced by linear bounds.
//!
//! Each offset is moved outward by what a pass can lose to rounding at that operator: a fixed
//! share of the magnitudes there. A pass then needs no error term of its own.

mod matrix;
mod operator;
mod trace;

use super::bounds::{Bounds, Empty, Mark};
use super::lines::{Fan, Line};
use super::shadow::{Profile, Shadow};
use crate::formula::Function;
use crate::numbers::kernel::Spread;
use crate::numbers::{Interval, round};
use crate::proof::literal::Var;
use crate::solver::cdcl::Trail;
use crate::solver::program::{Op, Program, Step};
use matrix::Matrix;
pub use trace::{Backing, Place, Trace};

/// Up to this many axes, boxes are split and cuts tighten every bound.
pub const FEW_AXES: usize = 16;

/// A variable lies between `below` and `above`, as functions of `operand`, plus a multiple of a
/// second operand, which also has a slope above and one below. For a row, the two offsets enclose its constant.
#[derive(Clone, Copy, Debug, Default)]
pub struct Link {
    pub operand: Option<Var>,
    pub second: Option<(Var, [f64; 2])>,
    pub above: Line,
    pub below: Line,
}

#[derive(Clone, Debug)]
pub struct Fans {
    pub above: Fan,
    pub below: Fan,
    /// The best line at a kink is the one that balances the points seen, not the one at their mean.
    pub is_kink: bool,
    /// If the operator has a shadow.
    pub profile: Option<Profile>,
}

/// How a variable depends on the free ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dependence {
    /// On one of them, linearly.
    Single,
    /// On several, through one row: intervals lose nothing.
    Row,
    Linear,
    Nonlinear,
}

#[derive(Clone)]
pub struct Outline<'a> {
    pub program: &'a Program,
    /// The level that it was made at. Its axes, folds and shadows hold only from there on.
    pub root: usize,
    pub bounds: Bounds,
    /// The free numbers that are not fixed at the root.
    pub axes: Vec<Var>,
    pub is_axis: Vec<bool>,
    pub links: Vec<Link>,
    pub fans: Vec<Option<Box<Fans>>>,
    pub matrices: Vec<Option<Box<Matrix>>>,
    /// In the order of their steps, and for each variable the number of its own.
    pub shadows: Vec<Shadow>,
    pub shadow_of: Vec<Option<u32>>,
    pub dependence: Vec<Dependence>,
    /// The step that computes each variable, unless it is free.
    pub steps: Vec<Option<u32>>,
    /// The share of a magnitude that covers the rounding in a whole pass.
    pub error: f64,
    pub trace: Option<Trace>,
    stale: Vec<bool>,
    spread: Spread,
}

impl<'a> Outline<'a> {
    pub fn new(program: &'a Program, trail: &Trail) -> Self {
        let size = program.size();
        let (mut steps, mut dependence) = (vec![None; size], vec![Dependence::Single; size]);
        for (index, step) in (0..).zip(&program.steps) {
            let inherited = program.operands(step).iter().map(|operand| dependence[operand.index()]).max();
            let own = match (step, inherited.unwrap_or(Dependence::Single)) {
                (Step::Single(var), _) if program.is_free(*var) => continue,
                (Step::Single(_), _) => Dependence::Nonlinear,
                (Step::Block(block), inherited) if block.operands.len() <= 1 => inherited,
                (_, Dependence::Single) => Dependence::Row,
                (_, inherited) => inherited.max(Dependence::Linear),
            };
            for output in step.outputs() {
                (steps[output.index()], dependence[output.index()]) = (Some(index), own);
            }
        }
        let matrix = |step: &Step| {
            if let Step::Block(block) = step { Some(Box::new(Matrix::new(block))) } else { None }
        };
        let axes = axes(program, trail);
        let mut is_axis = vec![false; size];
        axes.iter().for_each(|axis| is_axis[axis.index()] = true);
        Self {
            program,
            root: trail.level(),
            bounds: Bounds::new(size),
            axes,
            is_axis,
            links: vec![Link::default(); size],
            fans: vec![None; size],
            matrices: program.steps.iter().map(matrix).collect(),
            shadows: Vec::new(),
            shadow_of: vec![None; size],
            dependence,
            steps,
            error: round::relative_error(2 * size + 256),
            trace: None,
            stale: vec![true; program.steps.len()],
            spread: Spread::default(),
        }
    }

    pub fn restore(&mut self, mark: Mark, place: Option<Place>) {
        if let Some((trace, place)) = self.trace.as_mut().zip(place) {
            trace.return_to(place).for_each(|step| self.stale[step] = true);
        }
        self.bounds.restore(mark, |var| {
            self.steps[var.index()].into_iter().for_each(|step| self.stale[step as usize] = true)
        });
    }

    pub fn drop_shadows(&mut self) {
        self.shadows.drain(..).for_each(|shadow| self.shadow_of[shadow.y.index()] = None);
    }

    pub fn add_shadow(&mut self, shadow: Shadow) {
        self.shadow_of[shadow.y.index()] = Some(self.shadows.len() as u32);
        self.fans[shadow.y.index()].take_if(|fans| fans.profile.is_none());
        self.shadows.push(shadow);
    }

    /// Whether a pass that starts at `var` gets past it.
    pub fn is_open(&self, var: Var) -> bool {
        let opens = |step: u32| match &self.matrices[step as usize] {
            Some(matrix) => matrix.is_open,
            None => self.links[var.index()].operand.is_some() || self.links[var.index()].second.is_some(),
        };
        self.bounds.is_tame(var) && self.steps[var.index()].is_none_or(opens)
    }

    /// Whether the lines of an operator would come closer if its operands were narrower.
    pub fn is_loose(&self, y: Var) -> bool {
        let straddles = |x: Var| self.bounds.range(x).lo < 0.0 && self.bounds.range(x).hi > 0.0;
        match *self.program.op(y) {
            ref op if let Some(x) = kink(op) => straddles(x),
            // Rounding alone makes a large value wide.
            Op::Apply(_, x) if self.bounds.range(x).is_point() => false,
            Op::Apply(..) | Op::Product(_) => self.bounds.range(y).width() > 1e-9,
            _ => false,
        }
    }

    /// The distance between a variable's lines, at the centre of their operand.
    pub fn gap(&self, y: Var) -> f64 {
        let link = &self.links[y.index()];
        let centre = link.operand.map_or(0.0, |x| self.bounds.range(x).centre());
        link.above.at(centre) - link.below.at(centre)
            + link.second.map_or(0.0, |(x, [above, below])| (above - below) * self.bounds.range(x).centre())
    }

    /// A range with room for the rounding of a sum that it ends.
    #[inline(always)]
    pub fn padded(&self, var: Var) -> Interval {
        let range = self.bounds.range(var);
        let slack = self.error * range.magnitude();
        Interval::closed(range.lo - slack, range.hi + slack)
    }

    /// Brings a step up to date with its operands and with the trail.
    pub fn update(&mut self, index: usize, trail: &Trail, with_fans: bool) -> Result<(), Empty> {
        let step = &self.program.steps[index];
        let operands = self.program.operands(step);
        let stale = self.stale[index] || operands.iter().any(|operand| self.bounds.moved[operand.index()]);
        let update = match *step {
            Step::Block(ref block) if stale => {
                Some(self.update_block(index, block, trail.level() == self.root))
            }
            Step::Single(_) if operands.is_empty() => return Ok(()),
            Step::Single(y) if stale || (with_fans && self.fans[y.index()].is_none() && self.is_loose(y)) => {
                Some(self.update_operator(y, trail, with_fans))
            }
            _ => None,
        };
        if let Some(update) = update {
            self.record_lines(index, update.is_ok());
            update?;
        }
        self.stale[index] = false;
        step.outputs().iter().try_for_each(|&output| self.bounds.import(output, false, trail))
    }
}

/// The free numbers that vary. Unbounded ones are left out where they would make the axes many:
/// in a network they stand for divisions by zero and the like, on branches that are not taken.
fn axes(program: &Program, trail: &Trail) -> Vec<Var> {
    let varies = |range: Interval| !range.is_bounded() || range.width() > 1e-13 * range.magnitude();
    let mut axes: Vec<Var> = program.free.iter().copied().filter(|&var| varies(trail.range(var))).collect();
    let is_bounded = |var: &Var| trail.range(*var).is_bounded();
    if program.is_network() && axes.len() > FEW_AXES && axes.iter().any(is_bounded) {
        axes.retain(is_bounded);
    }
    axes
}

/// The variable at whose zero a piecewise linear operator changes its slope.
pub fn kink(op: &Op) -> Option<Var> {
    match *op {
        Op::Apply(Function::Relu | Function::Abs, x) | Op::Max([_, _, x]) => Some(x),
        _ => None,
    }
}
