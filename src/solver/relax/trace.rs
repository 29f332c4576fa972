//! The relaxation's part of a certificate. Each run is a scope inside that of the run whose bounds
//! it starts from, and assumes the trail's bounds that it imports.

use std::mem::take;
use std::sync::Arc;

use super::outline::{Link, Outline};
use super::pass::{Choice, Pass};
use crate::proof::literal::{Literal, Side, Var};
use crate::proof::{Lane, Slopes, Step, Tuned};
use crate::solver::program::{self, Op};
use crate::solver::record::{Draft, Id, Kind, Ledger};

#[derive(Clone)]
pub struct Trace {
    ledger: Arc<Ledger>,
    draft: Draft,
    /// The steps whose lines have been stated, in that order.
    drawn: Vec<usize>,
    place: Place,
}

/// How far a trace has got.
#[derive(Clone, Copy, Default)]
pub struct Place {
    scope: Option<Id>,
    imports: usize,
    drawn: usize,
    cuts: u32,
    /// The number of the first among the cuts that end each pass.
    kept: u32,
}

impl Trace {
    pub fn new(ledger: Arc<Ledger>, scope: Option<Id>) -> Self {
        Self {
            ledger,
            draft: Draft::default(),
            drawn: Vec::new(),
            place: Place { scope, ..Place::default() },
        }
    }

    /// Between two runs.
    pub fn place(&self) -> Place {
        Place { drawn: self.drawn.len(), ..self.place }
    }

    /// Gives the steps whose lines the checker forgets there.
    pub fn return_to(&mut self, place: Place) -> impl Iterator<Item = usize> {
        self.place = place;
        self.drawn.drain(place.drawn..)
    }
}

impl Outline<'_> {
    /// Gives the trace, with all imports so far assumed.
    fn traced(&mut self) -> Option<&mut Trace> {
        let Trace { ledger, draft, place, .. } = self.trace.as_mut()?;
        let imports =
            &self.bounds.imports[std::mem::replace(&mut place.imports, self.bounds.imports.len())..];
        imports.iter().for_each(|&literal| ledger.write(draft, Step::Assume(literal)));
        self.trace.as_mut()
    }

    pub fn record(&mut self, step: impl FnOnce() -> Step) {
        if let Some(trace) = self.traced() {
            trace.ledger.write(&mut trace.draft, step());
        }
    }

    /// Files what has been recorded.
    pub fn seal(&mut self) {
        if let Some(Trace { ledger, draft, place, .. }) =
            self.traced().filter(|trace| !trace.draft.is_empty())
        {
            place.scope = Some(ledger.file(Kind::Scope, place.scope, take(draft)));
        }
    }

    /// The lemma that the imports imply this literal, or without one, a contradiction.
    pub fn lemma(&mut self, literal: Option<Literal>) -> Option<Id> {
        self.seal();
        let (Trace { ledger, place, .. }, mut draft) = (self.trace.as_ref()?, Draft::default());
        literal.into_iter().for_each(|literal| ledger.write(&mut draft, Step::Assume(!literal)));
        Some(ledger.file(Kind::Lemma, place.scope, draft))
    }

    /// Records a step's new lines, or if its update was cut short, only its bounds.
    pub fn record_lines(&mut self, index: usize, is_complete: bool) {
        let Some(trace) = &mut self.trace else { return };
        trace.drawn.push(index);
        for &y in self.program.steps[index].outputs() {
            let Link { operand, second, above, below } = self.links[y.index()];
            let slopes = match (&self.matrices[index], self.program.op(y), second) {
                (Some(matrix), ..) => matrix.is_open.then_some(Slopes::Exact),
                (.., None) if operand.is_none() => None,
                (_, Op::Ite(_), _) => Some(Slopes::Exact),
                (_, Op::Product(_), Some((_, slopes))) => {
                    Some(Slopes::Planes([[above.slope, below.slope], slopes]))
                }
                _ => Some(Slopes::Lines([above.slope, below.slope])),
            };
            self.record(|| {
                slopes.filter(|_| is_complete).map_or(Step::Enclose(y), |slopes| Step::Draw(y, slopes))
            });
        }
    }

    /// Records the cuts of these constraints, and gives the first one's number.
    pub fn record_cuts(&mut self, sources: impl Iterator<Item = Side>) -> Option<u32> {
        let place = &mut self.trace.as_mut()?.place;
        let lanes: Vec<Lane> =
            sources.map(|side| Lane { constraints: vec![(side, 1.0)], ..Lane::default() }).collect();
        let first = place.cuts;
        place.cuts += lanes.len() as u32;
        self.record(|| Step::Cut(lanes));
        Some(first)
    }

    /// Records the cuts that end each pass from now on.
    pub fn record_kept_cuts(&mut self, sources: impl Iterator<Item = Side>) {
        if let (Some(first), Some(trace)) = (self.record_cuts(sources), &mut self.trace) {
            trace.place.kept = first;
        }
    }
}

impl Pass {
    /// The choices that the last pass made in one lane, given that it ended with so many cuts.
    pub fn choices(&self, outline: &Outline, lane: usize, choice: Choice, cuts: usize) -> Lane {
        let kept = outline.trace.as_ref().map_or(0, |trace| trace.place.kept);
        let multipliers = (0..cuts).map(|cut| (kept + cut as u32, self.clips.row(cut)[lane]));
        let line = |&step: &u32| {
            let program::Step::Single(var) = outline.program.steps[step as usize] else { return None };
            let factor = self.coefficient(var, lane);
            (outline.fans[var.index()].is_some() && factor != 0.0).then(|| {
                let pull = outline.shadow_of[var.index()].map_or(0.0, |_| self.bends.pull(var, lane));
                Tuned {
                    var,
                    slope: self.slopes.row(var.index())[lane],
                    bend: (pull > 0.0).then(|| pull / factor.abs()),
                }
            })
        };
        let tuned: Vec<Tuned> =
            self.visited.iter().take_while(|_| choice != Choice::Shared).filter_map(line).collect();
        let axes: &[Var] = if tuned.iter().any(|line| line.bend.is_some()) { &outline.axes } else { &[] };
        Lane {
            cuts: multipliers.filter(|&(_, multiplier)| multiplier > 0.0).collect(),
            anchors: axes.iter().filter_map(|&axis| Some((axis, self.bends.anchor(axis, lane)?))).collect(),
            tuned,
            ..Lane::default()
        }
    }
}
