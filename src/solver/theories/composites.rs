//! The interval propagator for a function of one variable that several operators spell.
//!
//! One operator at a time, intervals cannot see that `relu(x) - relu(2x - 1)` is never negative on
//! [0, 1], or that it is 0 only at the two ends. A polygon around the whole graph gives both the image of
//! the argument's range and the preimage of the result's.
//!
//! Where the preimage has a wide gap, the argument is as good as a Boolean. The search then chooses its
//! side as it does a Boolean's, which is Hansen's gap splitting (1980).

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::{Context, Explanation, Finding, Setup, Theory};
use crate::formula::Encoding;
use crate::formula::composite::{Cells, Polygon};
use crate::numbers::Interval;
use crate::proof::literal::{Literal, Var};
use crate::proof::{CompositeLines, Step};
use crate::solver::cdcl::{Activities, Conflict, Reason, Trail};
use crate::solver::influence::influences;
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
    /// By the position of the composite.
    gaps: IndexMap<usize, Gap, FxBuildHasher>,
    deductions: Vec<Basis>,
    /// By variable: the root of its influence. Before there are conflicts, that tells which gaps matter.
    weights: Arc<[f64]>,
}

/// What a deduction or a gap rests on.
#[derive(Clone)]
struct Basis {
    /// The length of the trail when it was made.
    made: usize,
    composite: usize,
    /// The polygon's grid has the spacing `2^exponent`.
    exponent: i16,
    /// The bounds on the argument, for a preimage also those on the result, and the side of a gap that is
    /// ruled out. The polygon holds for either value of each guard, so no inner variable is needed.
    reasons: SmallVec<[Literal; 5]>,
}

/// One of two bounds on the argument holds. They stay the same in every branch, so that learned clauses apply again.
#[derive(Clone)]
struct Gap {
    basis: Basis,
    /// The one that held last comes first.
    sides: [Literal; 2],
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

/// Whether this is a free number without bounds that is a branch of an `ite`, and is otherwise only compared
/// with other such numbers. It then stands for a division by zero or the like, on a branch that is seldom taken.
pub fn is_stand_in(program: &Program, trail: &Trail, var: Var) -> bool {
    let is_loose = |&var: &Var| *program.op(var) == Op::Free && !trail.range(var).is_bounded();
    let steps = || program.touching[var.index()].iter().map(|&step| &program.steps[step as usize]);
    let is_ite = |step: &program::Step| matches!(program.op(step.outputs()[0]), Op::Ite(_));
    let is_tie = |step| matches!(program.operands(step), pair @ [_, _] if pair.iter().all(is_loose));
    is_loose(&var)
        && (steps().all(is_ite) || steps().any(is_ite) && steps().all(|step| is_ite(step) || is_tie(step)))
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
    let weights = influences(setup.program).iter().map(|own| own.weight.sqrt()).collect();
    Some(Box::new(Composites {
        found,
        cells,
        readers: readers.into(),
        woken: Vec::new(),
        head: 0,
        gaps: IndexMap::default(),
        deductions: Vec::new(),
        weights,
    }))
}

impl Composites {
    fn revise(&mut self, position: usize, context: &mut Context) -> Result<(), Conflict> {
        self.cross_gap(position, context)?;
        let own = &self.found.list[position];
        let (argument, result) = (own.argument, own.result());
        let [x, y] = [argument, result].map(|var| context.trail.range(var));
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
        let preimage = |polygon: &Polygon| {
            widened(
                polygon.preimage(widened(y, rounding)),
                tunables::COMPOSITE_MARGIN * (x.magnitude() + x.width()),
            )
        };
        let basis = |vars: &[Var], trail: &Trail| {
            let bounds = vars.iter().flat_map(|var| var.sides()).map(|side| trail.bound(side));
            let reasons = bounds.filter(|bound| bound.value.is_finite()).collect();
            Basis { made: trail.entries().len(), composite: position, exponent, reasons }
        };
        let (forward, backward) =
            (basis(&[argument], context.trail), basis(&[argument, result], context.trail));
        if !self.gaps.contains_key(&position) && !polygon.image().is_subset(y) {
            let [low, high] = [Interval::closed(x.lo, x.centre()), Interval::closed(x.centre(), x.hi)]
                .map(|half| preimage(&polygon.over(half)));
            if !low.is_empty() && !high.is_empty() && high.lo - low.hi > tunables::MIN_GAP * x.width() {
                let sides = [argument.upper().at_most(low.hi), argument.lower().at_most(-high.lo)];
                self.gaps.insert(position, Gap { basis: backward.clone(), sides });
            }
        }
        for (var, range, basis) in
            [(result, widened(polygon.image(), rounding), forward), (argument, preimage(&polygon), backward)]
        {
            let width = context.trail.range(var).intersect(range).width();
            for literal in var.within(range).into_iter().filter(|_| !range.is_empty()) {
                if context.trail.bound(literal.side).value - literal.value
                    > tunables::MIN_EXPORTED_GAIN * width.max(0.0)
                {
                    self.deduce(literal, basis.clone(), context)?;
                }
            }
        }
        Ok(())
    }

    /// If one side of the composite's gap is ruled out, the other holds.
    fn cross_gap(&mut self, position: usize, context: &mut Context) -> Result<(), Conflict> {
        let Some(Gap { basis, sides }) = self.gaps.get_mut(&position) else { return Ok(()) };
        if context.trail.holds(!sides[0]) {
            sides.reverse();
        }
        if !context.trail.holds(!sides[1]) {
            return Ok(());
        }
        let (literal, mut basis) = (sides[0], basis.clone());
        basis.reasons.push(!sides[1]);
        self.deduce(literal, basis, context)
    }

    fn deduce(&mut self, literal: Literal, basis: Basis, context: &mut Context) -> Result<(), Conflict> {
        if context.trail.holds(literal) {
            return Ok(());
        }
        self.deductions.push(Basis { made: context.trail.entries().len(), ..basis });
        context.deduce(literal, self.deductions.len() as u32 - 1)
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
        explanation.reasons.extend(&self.deductions[explanation.deduction() as usize].reasons);
    }

    fn has_certificates(&self) -> bool {
        true
    }

    fn proof_steps(&self, deduction: u32) -> Vec<Step> {
        let Basis { composite, exponent, .. } = self.deductions[deduction as usize];
        let own = &self.found.list[composite];
        let lines =
            CompositeLines { argument: own.argument, inner: own.inner.clone(), exponent, slopes: [0.0; 2] };
        vec![Step::NarrowComposite(Box::new(lines))]
    }

    fn backtrack(&mut self, trail: &Trail) {
        self.head = self.head.min(trail.entries().len());
        let length = trail.entries().len();
        self.deductions.truncate(self.deductions.partition_point(|basis| basis.made < length));
        while self.gaps.last().is_some_and(|(_, gap)| gap.basis.made > length) {
            self.gaps.pop();
        }
    }

    fn choice(&self, trail: &Trail, activities: &Activities) -> Option<Literal> {
        let open = self.gaps.values().filter(|gap| gap.sides.iter().all(|&side| trail.is_open(side)));
        let merit = |literal: &Literal| {
            (tunables::PRIOR_ACTIVITY + activities.recent(literal.var()))
                * self.weights[literal.var().index()]
        };
        open.map(|gap| gap.sides[0]).max_by(|a, b| merit(a).total_cmp(&merit(b)))
    }

    fn policy(&self) -> Policy {
        tunables::COMPOSITES
    }
}
