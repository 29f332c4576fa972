//! Tubes: all runs of a system from a box of initial states, carried forward as zonotopes.
//!
//! The solver looks back from one depth, so its cost grows with the square of the depth. A tube takes each step
//! once, and keeps its dependence on the initial state. It serves systems whose next state is a function of the
//! present one and of bounded inputs. `recipe`, `values` and this file are trusted by the checker too, and
//! `search` only chooses the boxes.

mod plot;
mod recipe;
mod search;
#[cfg(test)]
mod tests;
mod values;

use std::rc::Rc;

pub use search::{Found, Search};

use crate::formula::{Formula, Term, TermMap, TermSet, Value};
use crate::numbers::Affine;
use crate::proof::{Cover, Trial};
use crate::solver::Deadline;
use crate::syntax::hys::TransitionSystem;
use recipe::Recipe;
use values::{Cell, Pass, Quantity, Stage};

/// Each condition that a box leaves open doubles its paths. With more than these, it is better split.
const MAX_PATHS: usize = 128;

/// How often a step is halved in time, where the target cannot be excluded for all of it at once.
const MAX_HALVINGS: usize = 5;

/// A zonotope keeps this many symbols for its errors, and so many more for each variable.
const SYMBOLS: [usize; 2] = [24, 8];

/// For each input, the part of its range that is meant, as shares from 0 to 1.
pub type Shares = Vec<[f64; 2]>;

/// A system as two functions: one gives the first state, and the other each next one.
pub struct Machine {
    formula: Formula,
    init: Recipe,
    step: Recipe,
    /// The variables that one step hands on to the next, each with its value after a step.
    carried: Vec<(Term, Term)>,
    primed: TermMap<Term>,
}

/// A machine that is ready to run. Threads can share it.
pub struct Tubes<'a> {
    machine: &'a Machine,
    init: Stage<'a>,
    step: Stage<'a>,
    deadline: &'a Deadline,
}

/// The carried variables on one path.
struct State {
    cells: Vec<Cell>,
    symbols: usize,
}

/// How far the runs from a box are known to stay out of the target.
pub struct Reach {
    /// The first depth at which one may be in it.
    pub open: usize,
    /// For each input of the first state, how much of the errors is due to its width.
    pub blame: Vec<f64>,
}

impl Machine {
    pub fn new(formula: &Formula, system: &TransitionSystem) -> Self {
        let mut formula = formula.clone();
        let primed: TermMap<Term> =
            system.state.iter().map(|(variable, next)| (variable.term, *next)).collect();
        let ranges = TermSet::from_iter(formula.substitute(&system.ranges, primed.clone()));
        // A variable that nothing but its range ties to the step before is chosen anew in each step.
        let links: Vec<Term> = system.trans.iter().copied().filter(|term| !ranges.contains(term)).collect();
        let [linked, initial] = [&links, &system.init].map(|terms| TermSet::from_iter(formula.below(terms)));
        let is_carried =
            |&(own, next): &(Term, Term)| own == next || linked.contains(&next) || initial.contains(&own);
        let nexts = TermSet::from_iter(primed.values().copied());
        let mut statics =
            formula.below(&[&system.ranges[..], &system.init, &system.trans, &system.target].concat());
        statics
            .retain(|term| formula.is_variable(*term) && !primed.contains_key(term) && !nexts.contains(term));
        let pairs = system.state.iter().map(|(variable, next)| (variable.term, *next));
        let mut carried: Vec<(Term, Term)> =
            pairs.chain(statics.into_iter().map(|own| (own, own))).filter(is_carried).collect();
        // The flag of a `during` is read by the target alone, so no step needs it from the one before.
        carried.retain(|(own, next)| own == next || linked.contains(own) || !system.flags.contains(own));
        let target = formula.and(system.target.iter().copied());
        let later_target = formula.substitute(&[target], primed.clone())[0];
        let (known, results): (Vec<Term>, Vec<Term>) = carried.iter().copied().unzip();
        let init = Recipe::new(
            &mut formula,
            [&system.ranges[..], &system.init].concat(),
            &[],
            known.clone(),
            target,
        );
        let step = Recipe::new(
            &mut formula,
            [&system.ranges[..], &system.trans].concat(),
            &known,
            results,
            later_target,
        );
        Self { formula, init, step, carried, primed }
    }

    pub fn tubes<'a>(&'a self, deadline: &'a Deadline) -> Tubes<'a> {
        let [init, step] = [&self.init, &self.step].map(|recipe| Stage::new(&self.formula, recipe));
        Tubes { machine: self, init, step, deadline }
    }
}

impl Tubes<'_> {
    pub fn whole(&self) -> Shares {
        vec![[0.0, 1.0]; self.machine.init.inputs.len()]
    }

    fn any_inputs(&self) -> Shares {
        vec![[0.0, 1.0]; self.machine.step.inputs.len()]
    }

    /// The first state's inputs have the first symbols, and keep them.
    fn first_symbols(&self) -> usize {
        self.machine.init.inputs.len()
    }

    /// The paths of one step, or without a state those of the start. `None` if there are too many.
    fn paths(&self, state: Option<&State>, shares: &[[f64; 2]]) -> Option<Vec<Pass<'_>>> {
        let Some(State { cells, symbols }) = state else {
            return self.init.paths(&[], shares, 0, self.first_symbols());
        };
        let known: Vec<(Term, &Cell)> = self.machine.carried.iter().map(|&(own, _)| own).zip(cells).collect();
        self.step.paths(&known, shares, *symbols, self.first_symbols())
    }

    fn state_after(&self, pass: &Pass) -> State {
        let mut cells: Vec<Cell> =
            pass.recipe().results.iter().map(|&term| pass.cell(term).clone()).collect();
        let inexact =
            |cell: &Cell| cell.quantity().filter(|own| own.exact.is_none()).map(|own| own.form.clone());
        let mut forms: Vec<Affine> = cells.iter().filter_map(inexact).collect();
        let kept = SYMBOLS[0] + SYMBOLS[1] * forms.len();
        let symbols = Affine::condense(&mut forms, self.first_symbols(), kept);
        let places = cells.iter_mut().filter(|cell| cell.quantity().is_some_and(|own| own.exact.is_none()));
        for (cell, form) in places.zip(forms) {
            let limits = cell.quantity().map(|own| own.limits.clone()).unwrap_or_default();
            *cell = Cell::Number(Rc::new(Quantity { form, range: cell.range(), exact: None, limits }));
        }
        State { cells, symbols }
    }

    /// Whether the target is excluded on each half of these moments of a step.
    fn excludes_by_halves(&self, pass: &Pass, shares: &Shares, halvings: usize) -> bool {
        let moment = self.step.moments.iter().cycle().take(MAX_HALVINGS).nth(halvings);
        moment.is_some_and(|&moment| {
            halves(shares, moment).iter().all(|half| {
                pass.at_moments(half).excludes_target() || self.excludes_by_halves(pass, half, halvings + 1)
            })
        })
    }

    /// Follows all runs from a box up to the depth `last`, and tests the target from the depth `first` on.
    /// `visit` sees each path of each step, and may give the box up.
    fn follow(
        &self,
        shares: &Shares,
        [first, last]: [usize; 2],
        mut visit: impl FnMut(usize, &Pass) -> bool,
    ) -> Reach {
        let (mut states, mut blame, inputs) = (vec![None], vec![0.0; shares.len()], self.any_inputs());
        for depth in 0..=last {
            let mut next = Vec::new();
            let mut advance = |state: &Option<State>| {
                let paths = self.paths(state.as_ref(), if depth == 0 { shares } else { &inputs })?;
                paths.iter().for_each(|pass| {
                    blame.iter_mut().zip(&pass.blame).for_each(|(total, own)| *total += own)
                });
                let is_clear = |pass: &Pass| {
                    pass.excludes_target() || (depth > 0 && self.excludes_by_halves(pass, &inputs, 0))
                };
                let is_clear = depth < first || paths.iter().all(is_clear);
                next.extend(paths.iter().map(|pass| Some(self.state_after(pass))));
                let goes_on = paths.iter().all(|pass| visit(depth, pass));
                (is_clear && goes_on && next.len() <= MAX_PATHS && !self.deadline.is_past()).then_some(())
            };
            if states.iter().try_for_each(&mut advance).is_none() {
                return Reach { open: depth, blame };
            } else if next.is_empty() {
                break;
            }
            states = next;
        }
        Reach { open: last + 1, blame }
    }

    /// Whether no run from any of the cover's boxes is in the target at its depths.
    pub fn confirms(&self, cover: &Cover) -> bool {
        let depths = [cover.first, cover.last].map(|depth| depth as usize);
        self.boxes(cover).is_some_and(|boxes| {
            boxes.iter().all(|shares| self.follow(shares, depths, |_, _| true).open > depths[1])
        })
    }

    /// `None` unless the splits are those of one whole tree.
    fn boxes(&self, cover: &Cover) -> Option<Vec<Shares>> {
        let (mut open, mut boxes) = (vec![self.whole()], Vec::new());
        for split in &cover.splits {
            let shares = open.pop()?;
            match split.map(|input| input as usize) {
                Some(input) => {
                    open.extend((input < shares.len()).then(|| halves(&shares, input))?.into_iter().rev())
                }
                None => boxes.push(shares),
            }
        }
        open.is_empty().then_some(boxes)
    }

    /// The passes of the one run that a trial chooses, as long as that is proved to exist.
    fn run(&self, trial: &Trial) -> impl Iterator<Item = Pass<'_>> {
        let points = |shares: &[f64], count: usize| {
            let is_valid = shares.len() == count && shares.iter().all(|share| (0.0..=1.0).contains(share));
            is_valid.then(|| Vec::from_iter(shares.iter().map(|&share| [share; 2])))
        };
        let (start, inputs) = (
            points(&trial.start, self.first_symbols()),
            points(&trial.inputs, self.machine.step.inputs.len()),
        );
        let only = |state: Option<&State>, shares: &Option<Shares>| {
            let [pass] = <[Pass; 1]>::try_from(self.paths(state, shares.as_ref()?)?).ok()?;
            (pass.is_certain() && !self.deadline.is_past()).then_some(pass)
        };
        let passes = std::iter::successors(only(None, &start), move |pass| {
            only(Some(&self.state_after(pass)), &inputs)
        });
        passes.take(trial.depth as usize + 1)
    }

    /// If the trial's run exists and ends in the target: the values of these variables at each step.
    pub fn replay(&self, trial: &Trial, variables: &[Term]) -> Option<Vec<Vec<Value>>> {
        let passes: Vec<Pass> = self.run(trial).collect();
        (passes.len() == trial.depth as usize + 1 && passes.last()?.meets_target()).then_some(())?;
        // A step chooses its own inputs and controls, so only the last state is read off the pass that led to it.
        let value = |depth: usize, variable: Term| {
            let after = if depth == 0 {
                variable
            } else {
                self.machine.primed.get(&variable).copied().unwrap_or(variable)
            };
            let own = passes.get(depth + 1).and_then(|pass| pass.value(variable));
            own.or(passes[depth].value(after))
                .unwrap_or(Cell::anything(self.machine.formula.sort(variable), true).value())
        };
        Some(
            (0..passes.len())
                .map(|depth| variables.iter().map(|&variable| value(depth, variable)).collect())
                .collect(),
        )
    }
}

fn halves(shares: &Shares, input: usize) -> [Shares; 2] {
    let [low, high] = shares[input];
    [[low, low.midpoint(high)], [low.midpoint(high), high]].map(|half| {
        let mut own = shares.clone();
        own[input] = half;
        own
    })
}
