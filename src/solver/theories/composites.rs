//! The interval propagator for a function of one variable that several operators spell.
//!
//! One operator at a time, intervals cannot see that `relu(x) - relu(2x - 1)` is never negative on
//! [0, 1], or that it is 0 only at the two ends. A polygon around the whole graph gives both the image of
//! the argument's range and the preimage of the result's.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Context, Explanation, Finding, Setup, Theory};
use crate::formula::Encoding;
use crate::formula::composite::Cells;
use crate::numbers::Interval;
use crate::proof::literal::Var;
use crate::proof::{CompositeLines, Step};
use crate::solver::cdcl::{Conflict, Reason, Trail};
use crate::solver::options::Options;
use crate::solver::program::univariate::{self, Univariates};
use crate::solver::program::{self, Op, Program};
use crate::solver::tunables::{self, Policy};

#[derive(Clone)]
struct Composites {
    found: Arc<Univariates>,
    /// For each distinct function.
    cells: Vec<Cells>,
    /// For an argument or a result, the positions of its composites.
    readers: Arc<FxHashMap<Var, SmallVec<[usize; 2]>>>,
    /// The composites to revise, from the trail entries before `head`.
    woken: Vec<usize>,
    head: usize,
    /// For each deduction: its position on the trail, its composite, and the exponent of its grid.
    deductions: Vec<(usize, usize, i16)>,
}

/// The composites below the constraints, unless the options ask for the formula as it was written.
pub fn find(program: &Program, options: &Options, trail: &Trail) -> Univariates {
    if !program.is_nonlinear || !options.rewrite || options.encoding == Some(Encoding::Compositional) {
        return Univariates::default();
    }
    let given = trail.entries().iter().filter(|entry| entry.reason == Reason::Given);
    let compared = |&var: &Var| if let Op::Atom(atom) = program.op(var) { Some(atom.var) } else { None };
    let constrained: Vec<Var> =
        given.map(|entry| entry.literal.var()).chain(program.booleans.iter().filter_map(compared)).collect();
    univariate::find(program, &constrained, &|var| is_stand_in(program, trail, var))
}

/// Whether this is a free number without bounds that is only ever a branch of an `ite`. It then stands
/// for a division by zero or the like, on a branch that is seldom taken.
pub fn is_stand_in(program: &Program, trail: &Trail, var: Var) -> bool {
    let is_ite = |&step: &u32| match program.steps[step as usize] {
        program::Step::Single(y) => matches!(program.op(y), Op::Ite(_)),
        program::Step::Block(_) => false,
    };
    *program.op(var) == Op::Free
        && !trail.range(var).is_bounded()
        && program.touching[var.index()].iter().all(is_ite)
}

pub fn start<'a>(setup: &mut Setup<'a, '_>) -> Option<Box<dyn Theory + 'a>> {
    let found = Some(setup.univariates.clone()).filter(|found| !found.list.is_empty())?;
    let mut readers: FxHashMap<Var, SmallVec<_>> = FxHashMap::default();
    for (position, own) in found.list.iter().enumerate() {
        [own.argument, own.result()]
            .into_iter()
            .for_each(|var| readers.entry(var).or_default().push(position));
    }
    let cells = found.functions.iter().map(|(function, _)| Cells::new(function.clone())).collect();
    Some(Box::new(Composites {
        found,
        cells,
        readers: readers.into(),
        woken: Vec::new(),
        head: 0,
        deductions: Vec::new(),
    }))
}

impl Composites {
    fn revise(&mut self, position: usize, context: &mut Context) -> Result<(), Conflict> {
        let own = &self.found.list[position];
        let [x, y] = [own.argument, own.result()].map(|var| context.trail.range(var));
        // On so narrow a range, the operators one by one lose no more than the margin does.
        if !x.is_bounded() || x.width() <= 1e3 * tunables::COMPOSITE_MARGIN * (1.0 + x.magnitude()) {
            return Ok(());
        }
        let (cells, exponent) = (&mut self.cells[own.function], Cells::spacing_for(x, tunables::MIN_CELLS));
        let found = cells.polygon(x, exponent);
        context.ticks += (std::mem::take(&mut cells.evaluated) + tunables::MIN_CELLS / 2) as u64;
        let Some((polygon, _)) = found else { return Ok(()) };
        let widened = |range: Interval, by: f64| range + Interval::closed(-by, by);
        // Far more than the checker's polygon can differ by, and far less than the margin of the argument.
        let rounding = 1e-4 * tunables::COMPOSITE_MARGIN * polygon.image().magnitude();
        let (image, preimage) = (widened(polygon.image(), rounding), polygon.preimage(widened(y, rounding)));
        let preimage = widened(preimage, tunables::COMPOSITE_MARGIN * (x.magnitude() + x.width()));
        for (var, range) in [(own.result(), image), (own.argument, preimage)]
            .into_iter()
            .filter(|(_, range)| !range.is_empty())
        {
            let width = context.trail.range(var).intersect(range).width();
            for literal in var.within(range) {
                let gain = context.trail.bound(literal.side).value - literal.value;
                if gain > tunables::MIN_EXPORTED_GAIN * width.max(0.0) && !context.trail.holds(literal) {
                    self.deductions.push((context.trail.entries().len(), position, exponent));
                    context.deduce(literal, self.deductions.len() as u32 - 1)?;
                }
            }
        }
        Ok(())
    }
}

impl Theory for Composites {
    fn name(&self) -> &'static str {
        "composites"
    }

    fn is_ready(&mut self, trail: &Trail) -> bool {
        let news = &trail.entries()[std::mem::replace(&mut self.head, trail.entries().len())..];
        self.woken.extend(news.iter().filter_map(|entry| self.readers.get(&entry.literal.var())).flatten());
        !self.woken.is_empty()
    }

    fn propagate(&mut self, context: &mut Context) -> Result<Finding, Conflict> {
        let mut woken = std::mem::take(&mut self.woken);
        woken.sort_unstable_by(|a, b| b.cmp(a));
        woken.dedup();
        let limit = context.limit;
        for some in woken.chunks(256).take_while(|_| !limit.is_reached()) {
            some.iter().try_for_each(|&position| self.revise(position, context))?;
        }
        Ok(Finding::Nothing)
    }

    fn explain(&self, explanation: Explanation) {
        let own = &self.found.list[self.deductions[explanation.deduction() as usize].1];
        let is_inverse = explanation.entry().literal.var() == own.argument;
        let sides = [own.argument].into_iter().chain(is_inverse.then(|| own.result())).flat_map(Var::sides);
        explanation
            .reasons
            .extend(sides.filter_map(|side| explanation.trail.bound_before(side, explanation.position)));
    }

    fn has_certificates(&self) -> bool {
        true
    }

    fn proof_steps(&self, deduction: u32) -> Vec<Step> {
        let (_, position, exponent) = self.deductions[deduction as usize];
        let own = &self.found.list[position];
        let lines =
            CompositeLines { argument: own.argument, inner: own.inner.clone(), exponent, slopes: [0.0; 2] };
        vec![Step::NarrowComposite(Box::new(lines))]
    }

    fn backtrack(&mut self, trail: &Trail) {
        self.head = self.head.min(trail.entries().len());
        self.deductions.truncate(self.deductions.partition_point(|&(at, ..)| at < trail.entries().len()));
    }

    fn policy(&self) -> Policy {
        tunables::COMPOSITES
    }
}
