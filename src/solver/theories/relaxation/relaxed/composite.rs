//! Relaxes a function of one variable as one operator, however many operators spell it.
//!
//! Relaxed one by one, the operators of `z * sigmoid(z)` treat the two factors as unrelated. Here the
//! result gets lines straight to the argument, from a polygon around the whole function's graph. Where
//! there is no polygon, as at a pole, the operators are relaxed one by one after all.

use rustc_hash::FxHashMap;

use super::Relaxed;
use super::operator::lines_of;
use crate::formula::Sort;
use crate::formula::composite::{Cells, Polygon};
use crate::numbers::Interval;
use crate::proof::literal::Var;
use crate::proof::{self, CompositeLines};
use crate::solver::cdcl::{Reason, Trail};
use crate::solver::program::univariate::{self, Univariate};
use crate::solver::program::{Op, Program};
use crate::solver::theories::relaxation::bounds::Empty;
use crate::solver::theories::relaxation::directions::is_stand_in;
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
    pub fn find(program: &Program, trail: &Trail) -> Self {
        let given = trail
            .entries()
            .iter()
            .filter(|entry| entry.reason == Reason::Given)
            .map(|entry| entry.literal.var());
        let compared = program
            .booleans
            .iter()
            .filter_map(|&var| if let Op::Atom(atom) = program.op(var) { Some(atom.var) } else { None });
        let constrained: Vec<Var> = given.chain(compared).collect();
        let (found, is_visible) =
            univariate::find(program, &constrained, &|var| is_stand_in(program, trail, var));
        let size = if found.is_empty() { 0 } else { program.size() };
        let mut own = Self { fused: vec![None; size], hidden: vec![false; size], functions: Vec::new() };
        let mut positions = FxHashMap::default();
        for Univariate { argument, inner, function } in found {
            let function = *positions.entry(function).or_insert_with_key(|function| {
                own.functions.push((Cells::new(function.clone()), 0));
                own.functions.len() - 1
            });
            own.functions[function].1 += 1;
            inner.iter().for_each(|var| own.hidden[var.index()] = !is_visible[var.index()]);
            let result = inner[inner.len() - 1].index();
            own.fused[result] = Some(Box::new(Fused { argument, inner, function, is_active: true }));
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
            (self.lines[y.index()], self.tunable[y.index()]) = Default::default();
            return Ok(false);
        };
        let (argument, inner) = (fused.argument, self.trace.as_ref().map(|_| fused.inner.clone()));
        let lines = lines_of(&polygon, argument);
        self.matrices[index] = None;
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
