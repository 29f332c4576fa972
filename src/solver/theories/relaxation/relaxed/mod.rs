//! The program on the current box, with every operator replaced by linear bounds.
//!
//! A backward pass rounds to nearest. At an operator with the coefficient c, it loses at most `error *
//! |c| * (|slope| * |x| + |offset|)`, so each offset is moved outward by `error` times that bracket. A
//! pass then needs no error term of its own.

mod composite;
mod difference;
mod matrix;
mod operator;
mod product;
mod trace;

use std::sync::Arc;

use super::affine::Enclosures;
use super::bounds::{Bounds, Empty, Mark};
use super::directions::{is_smear_concentrated, varying_inputs};
use super::envelope::Envelope;
use super::lines::{Line, Tangents};
use crate::formula::Function;
use crate::numbers::kernel::Spread;
use crate::numbers::{Interval, round};
use crate::proof::literal::{Side, Var};
use crate::solver::cdcl::Trail;
use crate::solver::influence::influences;
use crate::solver::norm_ball::NormBall;
use crate::solver::program::univariate::Univariates;
use crate::solver::program::{Difference, Op, Program, Step};
use crate::solver::tunables;
use composite::Composites;
use matrix::Matrix;
pub use matrix::ShortRow;
pub use product::Corners;
pub use trace::{Backing, Place, Trace};

/// A variable lies between the lines `below` and `above` in `operand`. A product or a maximum has a
/// `second` operand too, with its slopes for above and for below. For a row, only the offsets are used,
/// and they enclose its constant.
#[derive(Clone, Copy, Debug, Default)]
pub struct LinearBounds {
    pub operand: Option<Var>,
    pub second: Option<(Var, [f64; 2])>,
    pub above: Line,
    pub below: Line,
}

#[derive(Clone, Debug)]
pub struct Tunable {
    pub above: Tangents,
    pub below: Tangents,
    /// At a kink, the best slope makes the operand's values on the two sides balance, so α sums those
    /// values where it would otherwise average them.
    pub is_kink: bool,
    /// For V-shaped bounds, if the operand has an affine enclosure.
    pub envelope: Option<Envelope>,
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
pub struct Relaxed<'a> {
    pub program: &'a Program,
    /// The decision level that it was made at. The choice of inputs, the folded matrices and the affine
    /// enclosures hold only from there on.
    pub root: usize,
    pub bounds: Bounds,
    /// The free numbers that are not fixed at the root.
    pub inputs: Vec<Var>,
    pub is_input: Vec<bool>,
    /// For each input, how strongly it moves the nonlinear operators.
    pub influences: Vec<f64>,
    /// Whether the search is to split inputs. Cuts then tighten every bound, and shrink the box.
    pub splits_inputs: bool,
    /// The positions of the inputs that are considered for that.
    pub directions: Vec<usize>,
    pub lines: Vec<LinearBounds>,
    pub tunable: Vec<Option<Box<Tunable>>>,
    pub corners: Vec<Option<Box<Corners>>>,
    pub matrices: Vec<Option<Box<Matrix>>>,
    pub short_rows: Vec<Option<ShortRow>>,
    pub enclosures: Arc<Enclosures>,
    pub dependence: Vec<Dependence>,
    /// The step that computes each variable, unless it is free.
    pub steps: Vec<Option<u32>>,
    /// The relative error of any sum in a backward pass.
    pub error: f64,
    /// The ball that the inputs lie in, if the formula states one. Every pass then ends on it.
    pub ball: Option<Arc<NormBall>>,
    pub composites: Composites,
    pub trace: Option<Trace>,
    stale: Vec<bool>,
    spread: Spread,
    ticks: u64,
}

impl<'a> Relaxed<'a> {
    pub fn new(program: &'a Program, trail: &Trail, univariates: &Univariates) -> Self {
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
            if let Step::Block(block) = step { Some(Box::new(Matrix::new(block, program))) } else { None }
        };
        let inputs = varying_inputs(program, trail);
        // So few inputs are all directions anyway.
        let all = (inputs.len() > tunables::MAX_DIRECTIONS).then(|| influences(program));
        let influences: Vec<f64> =
            inputs.iter().map(|input| all.as_ref().map_or(1.0, |all| all[input.index()].weight)).collect();
        let splits_inputs =
            is_smear_concentrated(&influences, inputs.iter().map(|&input| trail.range(input)));
        let mut is_input = vec![false; size];
        inputs.iter().for_each(|input| is_input[input.index()] = true);
        Self {
            program,
            root: trail.level(),
            bounds: Bounds::new(size, &program.ranges),
            inputs,
            is_input,
            influences,
            splits_inputs,
            directions: Vec::new(),
            lines: vec![LinearBounds::default(); size],
            tunable: vec![None; size],
            corners: vec![None; size],
            matrices: program.steps.iter().map(matrix).collect(),
            short_rows: vec![None; program.steps.len()],
            enclosures: Arc::default(),
            dependence,
            steps,
            // An offset gets at most two terms from each variable, and a coefficient one from each step.
            // The 256 are for the objective's own summands, of which there are at most `MAX_CUTS`, and the cuts.
            // The factor is slack for a checker that rounds worse than the passes here.
            error: 4.0 * round::relative_error(2 * size + 256),
            composites: Composites::new(program, univariates),
            ball: NormBall::find(program, trail).map(Arc::new),
            trace: None,
            stale: vec![true; program.steps.len()],
            spread: Spread::default(),
            ticks: 0,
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

    /// The work of the updates since the last call, with a share for a sweep's visit to each variable.
    pub fn take_ticks(&mut self) -> u64 {
        std::mem::take(&mut self.ticks) + tunables::TICKS_PER_RUN + self.program.size() as u64 / 2
    }

    /// Brings together the sides that come from one block. In a convolution that is one position, so a
    /// batch of them has one receptive field, and its pass visits nothing else.
    pub fn sort_by_place<T>(&self, sides: &mut [(Side, T)]) {
        let below = |&var: &Var| {
            let operands = Some(self.program.op(var).operands()).filter(|operands| operands.len() <= 2)?;
            operands.iter().copied().max_by_key(|x| self.steps[x.index()])
        };
        let place = |var: Var| {
            std::iter::successors(Some(var), below).take(4).last().and_then(|x| self.steps[x.index()])
        };
        if sides.len() > 4 * tunables::BATCH_LANES {
            sides.sort_by_cached_key(|(side, _)| place(side.var()));
        }
    }

    /// Whether a backward pass can replace `var` by its operands.
    pub fn is_substitutable(&self, var: Var) -> bool {
        let opens = |step: u32| match &self.matrices[step as usize] {
            Some(matrix) => matrix.is_substitutable,
            None => self.lines[var.index()].operand.is_some() || self.lines[var.index()].second.is_some(),
        };
        self.bounds.is_bounded(var) && self.steps[var.index()].is_none_or(opens)
    }

    /// Whether the lines of an operator would come closer if its operands were narrower.
    pub fn is_loose(&self, y: Var) -> bool {
        let straddles = |x: Var| self.bounds.range(x).lo < 0.0 && self.bounds.range(x).hi > 0.0;
        let is_wide = || self.bounds.range(y).width() > tunables::MIN_LOOSE_WIDTH;
        match (self.kink(y), self.argument(y)) {
            _ if self.composites.is_hidden(y) => false,
            (Some(x), _) => straddles(x),
            // Rounding alone makes a large value wide.
            (_, Some(x)) => !self.bounds.range(x).is_point() && is_wide(),
            // A factor such as 1/√2 is no rational, so it is no weight. Its product is linear all the same.
            _ if let Op::Product(pair) = self.program.op(y) => {
                is_wide() && !pair.iter().any(|&x| self.bounds.is_fixed(x))
            }
            _ => self.bent_difference(y).is_some(),
        }
    }

    /// The variable that `y` is relaxed as a function of, if there is just one.
    #[inline]
    pub fn argument(&self, y: Var) -> Option<Var> {
        self.composites.argument(y).or(if let Op::Apply(_, x) = *self.program.op(y) { Some(x) } else { None })
    }

    /// The variable at whose zero a piecewise linear operator changes its slope.
    #[inline]
    pub fn kink(&self, y: Var) -> Option<Var> {
        match *self.program.op(y) {
            Op::Apply(Function::Relu | Function::Abs, x) | Op::Max([_, _, x])
                if self.composites.argument(y).is_none() =>
            {
                Some(x)
            }
            _ => None,
        }
    }

    /// The result of a step, unless that is relaxed as a block of rows.
    #[inline]
    pub fn operator(&self, step: &Step) -> Option<Var> {
        match *step {
            Step::Single(y) => Some(y),
            Step::Block(ref block) => {
                let y = block.outputs[0];
                let has_matrix =
                    self.steps[y.index()].is_some_and(|step| self.matrices[step as usize].is_some());
                (!has_matrix || self.composites.argument(y).is_some()).then_some(y)
            }
        }
    }

    /// The distance between a variable's lines, at the centre of their operand.
    pub fn gap(&self, y: Var) -> f64 {
        let linear = &self.lines[y.index()];
        let centre = linear.operand.map_or(0.0, |x| self.bounds.range(x).centre());
        linear.above.at(centre) - linear.below.at(centre)
            + linear.second.map_or(0.0, |(x, [above, below])| (above - below) * self.bounds.range(x).centre())
    }

    /// A variable's range, widened by the rounding of a sum in which it replaces that variable.
    #[inline(always)]
    pub fn padded(&self, var: Var) -> Interval {
        let range = self.bounds.range(var);
        let slack = self.error * range.magnitude();
        Interval::closed(range.lo - slack, range.hi + slack)
    }

    /// Brings a step up to date with its operands and with the trail.
    pub fn update(&mut self, index: usize, trail: &Trail, with_tangents: bool) -> Result<(), Empty> {
        let step = &self.program.steps[index];
        let operands = self.program.operands(step);
        let mut stale =
            self.stale[index] || operands.iter().any(|operand| self.bounds.moved[operand.index()]);
        let y = step.outputs()[0];
        if let Some(difference) = self.program.difference(y) {
            let arguments =
                if let Difference::Values { arguments, .. } = &difference { &arguments[..] } else { &[] };
            stale |= arguments.iter().chain([&difference.change()]).any(|x| self.bounds.moved[x.index()]);
            if stale && self.update_difference(index, y, difference)? {
                (self.stale[index], stale) = (false, false);
            }
        }
        let lacks_tangents = with_tangents
            && self.tunable[y.index()].is_none()
            && self.corners[y.index()].is_none()
            && self.is_loose(y);
        if let Some(argument) = self.composites.candidate(y) {
            stale |= self.bounds.moved[argument.index()] || lacks_tangents;
            if stale && self.update_composite(index, y, trail, with_tangents)? {
                (self.stale[index], stale) = (false, false);
            }
            if !stale {
                return self.bounds.import(y, false, trail);
            }
        }
        let update = match *step {
            Step::Block(ref block) if stale => {
                self.ticks += (block.rows.len() * block.operands.len()) as u64 / tunables::WEIGHTS_PER_TICK;
                Some(self.update_block(index, block, trail.level() == self.root))
            }
            Step::Single(_) if operands.is_empty() => return Ok(()),
            Step::Single(y) if stale || lacks_tangents => {
                let is_tuned = with_tangents && !self.composites.is_hidden(y);
                self.ticks +=
                    if is_tuned { tunables::TICKS_PER_TANGENT_TABLE } else { tunables::TICKS_PER_LINE_PAIR };
                Some(self.update_operator(y, trail, with_tangents))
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
