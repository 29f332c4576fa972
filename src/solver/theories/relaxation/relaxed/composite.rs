//! Relaxes a function of one variable as one operator, however many operators spell it.
//!
//! Relaxed one by one, the operators of `z * sigmoid(z)` treat the two factors as unrelated. Here the
//! result gets lines straight to the argument, from a polygon around the whole function's graph. Where
//! there is no polygon, as at a pole, the operators are relaxed one by one after all.

use super::Relaxed;
use super::operator::lines_of;
use crate::formula::Sort;
use crate::formula::composite::{Cells, Polygon};
use crate::numbers::Interval;
use crate::proof::literal::Var;
use crate::proof::{self, CompositeLines};
use crate::solver::cdcl::Trail;
use crate::solver::program::Program;
use crate::solver::program::univariate::{Univariate, Univariates};
use crate::solver::theories::relaxation::bounds::Empty;
use crate::solver::tunables;

#[derive(Clone, Default)]
pub struct Composites {
    /// By the variable of the result. Both tables are empty if there is no composite.
    fused: Vec<Option<Box<Fused>>>,
    /// The variables that matter only inside a composite, and so need no tuning and no tightening.
    hidden: Vec<bool>,
    /// Each distinct function, and the number of composites that share it.
    functions: Vec<(Cells, usize)>,
}

#[derive(Clone)]
struct Fused {
    argument: Var,
    inner: Vec<Var>,
    function: usize,
    /// Whether its lines come from a polygon at present.
    is_active: bool,
}

impl Composites {
    pub fn new(program: &Program, found: &Univariates) -> Self {
        let size = if found.list.is_empty() { 0 } else { program.size() };
        let functions =
            found.functions.iter().map(|(function, sharers)| (Cells::new(function.clone()), *sharers));
        let mut own =
            Self { fused: vec![None; size], hidden: vec![false; size], functions: functions.collect() };
        for univariate in &found.list {
            let Univariate { argument, inner, function } = univariate.clone();
            inner.iter().for_each(|var| own.hidden[var.index()] = !found.is_visible[var.index()]);
            own.fused[univariate.result().index()] =
                Some(Box::new(Fused { argument, inner, function, is_active: true }));
        }
        own
    }

    #[inline]
    fn get(&self, y: Var) -> Option<&Fused> {
        self.fused.get(y.index())?.as_deref()
    }

    /// The argument of the composite whose result is `y`, whether or not it has a polygon at present.
    #[inline]
    pub fn candidate(&self, y: Var) -> Option<Var> {
        self.get(y).map(|fused| fused.argument)
    }

    /// That argument, while the lines of `y` lead to it.
    #[inline]
    pub fn argument(&self, y: Var) -> Option<Var> {
        self.get(y).filter(|fused| fused.is_active).map(|fused| fused.argument)
    }

    #[inline]
    pub fn is_hidden(&self, var: Var) -> bool {
        self.hidden.get(var.index()) == Some(&true)
    }

    /// The approximate value of the composite `y` where its argument is `x`.
    pub fn value(&self, y: Var, x: f64) -> Option<f64> {
        let function = &self.functions[self.get(y).filter(|fused| fused.is_active)?.function].0.composite;
        Some(function.enclose(Interval::point(x), &mut Vec::with_capacity(function.size())).value.centre())
    }
}

impl Relaxed<'_> {
    /// Gives `false` if `y` has no polygon, and has to be relaxed as the plain operator that it is.
    pub(super) fn update_composite(
        &mut self,
        index: usize,
        y: Var,
        trail: &Trail,
        with_tangents: bool,
    ) -> Result<bool, Empty> {
        let found = self.polygon(y);
        let fused = self.composites.fused[y.index()].as_mut().expect("it is a composite");
        fused.is_active = found.is_some();
        let Some((polygon, exponent)) = found else {
            fused.inner.iter().for_each(|var| self.composites.hidden[var.index()] = false);
            (self.lines[y.index()], self.tunable[y.index()], self.corners[y.index()]) = Default::default();
            return Ok(false);
        };
        let (argument, inner) = (fused.argument, self.trace.as_ref().map(|_| fused.inner.clone()));
        let lines = lines_of(&polygon, argument);
        self.drop_matrix(index);
        let narrowed =
            self.bounds.narrow(y, polygon.image()).and_then(|()| self.bounds.import(y, false, trail));
        if let Some(inner) = inner {
            let slopes = [lines.above.slope, lines.below.slope];
            self.record_drawn(
                index,
                proof::Step::DrawComposite(Box::new(CompositeLines { argument, inner, exponent, slopes })),
            );
        }
        narrowed?;
        self.ticks += polygon.0.len() as u64 * if with_tangents { 2 } else { 1 } / 4;
        self.set_lines(y, Some(lines), with_tangents.then_some(&polygon));
        Ok(true)
    }

    /// The polygon around the composite `y` on the current box, and the exponent of its grid.
    pub fn polygon(&mut self, y: Var) -> Option<(Polygon, i16)> {
        let fused =
            self.composites.fused[y.index()].as_deref().filter(|own| self.bounds.is_bounded(own.argument))?;
        let (x, (cells, sharers)) =
            (self.bounds.range(fused.argument), &mut self.composites.functions[fused.function]);
        let coarse = Cells::spacing_for(x, tunables::MIN_CELLS);
        let fine = Cells::spacing_for(x, tunables::SHARED_CELLS).max(tunables::FINEST_SHARED_SPACING);
        let exponent = if *sharers >= tunables::MIN_SHARERS { fine.min(coarse) } else { coarse };
        let found = cells.polygon(x, exponent);
        self.ticks += std::mem::take(&mut cells.evaluated) as u64;
        // A guard that has been decided removes a jump from the operators' own lines, but not from the polygon.
        let is_decided =
            |&var: &Var| self.program.sort(var) == Sort::Bool && self.bounds.range(var).is_point();
        let (polygon, _) = found.filter(|(_, may_jump)| !may_jump || !fused.inner.iter().any(is_decided))?;
        Some((polygon, exponent))
    }
}
