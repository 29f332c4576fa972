//! The relaxation's part of a certificate.
//!
//! A relaxation that leads the search on a network files its runs in the store. Each run is a scope inside that of
//! the run whose bounds it starts from, and assumes the bounds that it imports from the trail. Its
//! lemmas then rest on all imports. Elsewhere, many imports do not matter to a deduction, and runs
//! are short. So the steps are kept in a history, and each use repeats those that it needs.

use std::mem::take;
use std::sync::Arc;

use super::{LinearBounds, Relaxed};
use crate::proof::literal::Literal;
use crate::proof::{Lane, Slopes, Step};
use crate::solver::program::Op;
use crate::solver::proof_log::{Handle, Id, Kind, SCRATCH_CLAUSE, StepBuffer, Store};

#[derive(Clone)]
pub struct Trace {
    store: Arc<Store>,
    buffer: StepBuffer,
    /// The steps of the program whose lines have been recorded, in that order.
    drawn: Vec<usize>,
    /// The runs and lemmas that the relaxation can still refer to.
    filed: Vec<Handle>,
    place: Place,
    /// The steps so far, if they are repeated and not filed.
    history: Option<Vec<Step>>,
}

/// What justifies a deduction in the certificate.
#[derive(Clone, Copy)]
pub enum Backing {
    Lemma(Id),
    /// So many steps of the history lead to this literal, or without one, to a contradiction.
    History(usize, Option<Literal>),
}

/// How far a trace has got. The counts are lengths of lists to return to.
#[derive(Clone, Copy, Default)]
pub struct Place {
    scope: Option<Id>,
    imports: usize,
    drawn: usize,
    filed: usize,
    history: usize,
    /// The number of cuts so far, and that of the first among those that end each pass.
    cuts: u32,
    kept: u32,
}

impl Trace {
    pub fn new(store: Arc<Store>, scope: Option<Id>, is_filed: bool) -> Self {
        let history = (!is_filed).then(Vec::new);
        Self {
            store,
            buffer: StepBuffer::default(),
            drawn: Vec::new(),
            filed: Vec::new(),
            place: Place { scope, ..Place::default() },
            history,
        }
    }

    /// The place to return to. It must be taken between two runs.
    pub fn place(&self) -> Place {
        Place {
            drawn: self.drawn.len(),
            filed: self.filed.len(),
            history: self.history.as_ref().map_or(0, Vec::len),
            ..self.place
        }
    }

    /// Files an entry in the current run's scope.
    fn file(&mut self, kind: Kind, buffer: StepBuffer) -> Id {
        let entry = self.store.file(kind, self.place.scope, buffer);
        self.filed.push(entry.clone());
        entry.id()
    }

    /// The number of the first among the cuts that end each pass.
    pub fn first_kept_cut(&self) -> u32 {
        self.place.kept
    }

    /// Backtracks, and gives the steps of the program whose lines the checker forgets by that.
    pub fn return_to(&mut self, place: Place) -> impl Iterator<Item = usize> {
        self.place = place;
        self.filed.truncate(place.filed);
        self.history.iter_mut().for_each(|history| history.truncate(place.history));
        self.drawn.drain(place.drawn..)
    }

    /// The steps that make a deduction where its reasons hold. It rests only on the variables `below`.
    pub fn steps(&self, backing: Backing, below: impl FnOnce() -> Vec<bool>) -> Vec<Step> {
        let (length, literal, below) = match backing {
            Backing::Lemma(lemma) => return vec![Step::Use(lemma)],
            Backing::History(length, literal) => (length, literal, below()),
        };
        let needed = |step: &Step| match step {
            Step::Draw(y, _) | Step::Enclose(y) if !below[y.index()] => None,
            Step::DrawComposite(lines) if !below[lines.inner[lines.inner.len() - 1].index()] => None,
            Step::DrawDifference(lines) if !below[lines.var.index()] => None,
            Step::Quadratic(bound) if !below[bound.goal.var().index()] => None,
            Step::Slopes { goal, .. } if !below[goal.index()] => None,
            Step::Bound(lanes) => {
                let is_needed = |lane: &&Lane| lane.goal.is_none_or(|goal| below[goal.var().index()]);
                Some(Step::Bound(lanes.iter().filter(is_needed).cloned().collect()))
            }
            Step::Affine(vars) => {
                Some(Step::Affine(vars.iter().copied().filter(|x| below[x.index()]).collect()))
            }
            _ => Some(step.clone()),
        };
        let repeated = self.history.iter().flatten().take(length).filter_map(needed);
        let denial = literal.map(|literal| Step::Assume(!literal));
        let end = [Step::Learn(SCRATCH_CLAUSE), Step::Close, Step::Use(SCRATCH_CLAUSE)];
        [Step::Open].into_iter().chain(repeated).chain(denial).chain(end).collect()
    }
}

impl Relaxed<'_> {
    /// Gives the trace, with all imports so far assumed.
    fn traced(&mut self) -> Option<&mut Trace> {
        let Trace { store, buffer, place, history, .. } = self.trace.as_mut()?;
        let imports =
            &self.bounds.imports[std::mem::replace(&mut place.imports, self.bounds.imports.len())..];
        imports
            .iter()
            .filter(|_| history.is_none())
            .for_each(|&literal| store.write(buffer, Step::Assume(literal)));
        self.trace.as_mut()
    }

    pub fn record(&mut self, step: impl FnOnce() -> Step) {
        match self.traced() {
            Some(Trace { history: Some(history), .. }) => history.push(step()),
            Some(trace) => trace.store.write(&mut trace.buffer, step()),
            None => {}
        }
    }

    /// Files what has been recorded.
    pub fn seal(&mut self) {
        if let Some(trace) = self.traced().filter(|trace| !trace.buffer.is_empty()) {
            let buffer = take(&mut trace.buffer);
            trace.place.scope = Some(trace.file(Kind::Run, buffer));
        }
    }

    /// Justifies that the imports imply this literal, or without one, a contradiction.
    pub fn back(&mut self, literal: Option<Literal>) -> Option<Backing> {
        self.seal();
        let (trace, mut buffer) = (self.trace.as_mut()?, StepBuffer::default());
        if let Some(history) = &trace.history {
            return Some(Backing::History(history.len(), literal));
        }
        literal.into_iter().for_each(|literal| trace.store.write(&mut buffer, Step::Assume(!literal)));
        Some(Backing::Lemma(trace.file(Kind::Lemma, buffer)))
    }

    /// Records the lines of the program's step at `index`, which the caller has put in this form.
    pub fn record_drawn(&mut self, index: usize, lines: Step) {
        self.trace.iter_mut().for_each(|trace| trace.drawn.push(index));
        self.record(|| lines);
    }

    /// Records a step's new lines, or if its update was cut short, only its bounds.
    pub fn record_lines(&mut self, index: usize, is_complete: bool) {
        let Some(trace) = &mut self.trace else { return };
        trace.drawn.push(index);
        for &y in self.program.steps[index].outputs() {
            let LinearBounds { operand, second, above, below } = self.lines[y.index()];
            let slopes = match (&self.matrices[index], self.program.op(y), second) {
                (Some(matrix), ..) => matrix.is_substitutable.then_some(Slopes::Exact),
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

    /// Records the cuts of these lanes, and gives the first one's number.
    pub fn record_cuts(&mut self, lanes: impl IntoIterator<Item = Lane>) -> Option<u32> {
        let place = &mut self.trace.as_mut()?.place;
        let lanes = Vec::from_iter(lanes);
        let first = place.cuts;
        place.cuts += lanes.len() as u32;
        self.record(|| Step::Cut(lanes));
        Some(first)
    }

    /// Records the cuts that end each pass from now on.
    pub fn record_kept_cuts(&mut self, lanes: impl IntoIterator<Item = Lane>) {
        if let (Some(first), Some(trace)) = (self.record_cuts(lanes), &mut self.trace) {
            trace.place.kept = first;
        }
    }
}
