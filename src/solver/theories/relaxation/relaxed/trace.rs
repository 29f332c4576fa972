//! The relaxation's part of a certificate.
//!
//! On a network, each run is a scope inside that of the run whose bounds it starts from, and assumes
//! the trail's bounds that it imports. Its lemmas then rest on all imports. Elsewhere many of those
//! are beside the point, and runs are short, so each use repeats just the steps that it needs.

use std::mem::take;
use std::sync::Arc;

use super::{LinearBounds, Relaxed};
use crate::proof::literal::{Literal, Side};
use crate::proof::{Lane, Slopes, Step};
use crate::solver::program::Op;
use crate::solver::proof_log::{Draft, Id, Kind, PASSING, Store};

#[derive(Clone)]
pub struct Trace {
    store: Arc<Store>,
    draft: Draft,
    /// The steps whose lines have been stated, in that order.
    drawn: Vec<usize>,
    place: Place,
    /// The steps so far, if they are repeated and not filed.
    history: Option<Vec<Step>>,
}

/// What backs a deduction.
#[derive(Clone, Copy)]
pub enum Backing {
    Lemma(Id),
    /// So many steps of the history lead to this literal, or without one, to a contradiction.
    History(usize, Option<Literal>),
}

/// How far a trace has got.
#[derive(Clone, Copy, Default)]
pub struct Place {
    scope: Option<Id>,
    imports: usize,
    drawn: usize,
    history: usize,
    cuts: u32,
    kept: u32,
}

impl Trace {
    pub fn new(store: Arc<Store>, scope: Option<Id>, is_filed: bool) -> Self {
        let history = (!is_filed).then(Vec::new);
        Self {
            store,
            draft: Draft::default(),
            drawn: Vec::new(),
            place: Place { scope, ..Place::default() },
            history,
        }
    }

    /// Between two runs.
    pub fn place(&self) -> Place {
        Place { drawn: self.drawn.len(), history: self.history.as_ref().map_or(0, Vec::len), ..self.place }
    }

    /// The number of the first among the cuts that end each pass.
    pub fn first_kept_cut(&self) -> u32 {
        self.place.kept
    }

    /// Gives the steps whose lines the checker forgets there.
    pub fn return_to(&mut self, place: Place) -> impl Iterator<Item = usize> {
        self.place = place;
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
            Step::Bound(lanes) => {
                let is_needed = |lane: &&Lane| lane.goal.is_none_or(|goal| below[goal.var().index()]);
                Some(Step::Bound(lanes.iter().filter(is_needed).cloned().collect()))
            }
            _ => Some(step.clone()),
        };
        let repeated = self.history.iter().flatten().take(length).filter_map(needed);
        let denial = literal.map(|literal| Step::Assume(!literal));
        let end = [Step::Learn(PASSING), Step::Close, Step::Use(PASSING)];
        [Step::Open].into_iter().chain(repeated).chain(denial).chain(end).collect()
    }
}

impl Relaxed<'_> {
    /// Gives the trace, with all imports so far assumed.
    fn traced(&mut self) -> Option<&mut Trace> {
        let Trace { store, draft, place, history, .. } = self.trace.as_mut()?;
        let imports =
            &self.bounds.imports[std::mem::replace(&mut place.imports, self.bounds.imports.len())..];
        imports
            .iter()
            .filter(|_| history.is_none())
            .for_each(|&literal| store.write(draft, Step::Assume(literal)));
        self.trace.as_mut()
    }

    pub fn record(&mut self, step: impl FnOnce() -> Step) {
        match self.traced() {
            Some(Trace { history: Some(history), .. }) => history.push(step()),
            Some(trace) => trace.store.write(&mut trace.draft, step()),
            None => {}
        }
    }

    /// Files what has been recorded.
    pub fn seal(&mut self) {
        if let Some(Trace { store, draft, place, .. }) = self.traced().filter(|trace| !trace.draft.is_empty())
        {
            place.scope = Some(store.file(Kind::Scope, place.scope, take(draft)));
        }
    }

    /// Backs that the imports imply this literal, or without one, a contradiction.
    pub fn back(&mut self, literal: Option<Literal>) -> Option<Backing> {
        self.seal();
        let (Trace { store, place, history, .. }, mut draft) = (self.trace.as_ref()?, Draft::default());
        if let Some(history) = history {
            return Some(Backing::History(history.len(), literal));
        }
        literal.into_iter().for_each(|literal| store.write(&mut draft, Step::Assume(!literal)));
        Some(Backing::Lemma(store.file(Kind::Lemma, place.scope, draft)))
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
