//! Decides a query whose varying inputs reach a network only through a few casts to integers, as the
//! position of a patch does.
//!
//! Behind such casts there is nothing to relax: each combination of their values is one evaluation. Their
//! ranges are bisected, so that intervals refute at once all combinations that make no difference.

use super::witness::Requirements;
use super::{Deadline, Options, Outcome, Solver, Statistics, tunables};
use crate::formula::evaluate::{Cells, Op};
use crate::formula::{Assignment, Formula, Function, Node, Term, TermMap};
use crate::numbers::{Interval, Number};
use crate::pool;
use crate::proof::{Claim, Cut, Names};

type Cell = Vec<(Term, Interval)>;

/// The turns that lead to a cell, with `true` for an upper part. Paths sort in preorder.
type Path = Vec<bool>;

/// A refutation: the casts, and the cuts of their ranges in preorder.
pub struct Refutation {
    casts: Vec<Term>,
    tree: Vec<Option<Cut>>,
}

impl Refutation {
    pub fn claim(&self, names: &Names) -> Claim {
        let integers = self.casts.iter().map(|&cast| names.name(cast)).collect();
        Claim::Cells { integers, tree: self.tree.clone() }
    }
}

pub struct Enumeration<'a> {
    all: &'a [Term],
    cells: Cells<'a>,
    /// The casts that can take several values, with their ranges.
    whole: Cell,
    /// The constraints, other than bounds, that read a varying input past the casts.
    exposed: Vec<Term>,
}

/// Why an enumeration ends early.
enum Ending {
    Late,
    /// Intervals do not refute this single combination.
    Open(Cell),
}

impl<'a> Enumeration<'a> {
    /// Gives `None` unless the query has that form, and so few combinations that trying all costs no more than
    /// bounding each neuron would.
    pub fn find(formula: &'a Formula, all: &'a [Term]) -> Option<Self> {
        let cells = Cells::new(formula, all);
        let (plan, size) = (&cells.plan, cells.plan.order.len());
        (plan.cost() >= tunables::MIN_COST_FOR_ENUMERATION).then_some(())?;
        let (mut is_exposed, mut casts) = (vec![false; size], Vec::new());
        for step in &plan.graph.steps {
            let (first, term) = (step.result.index(), plan.order[step.result]);
            let reads_input = plan.inputs(term).iter().any(|&x| is_exposed[plan.slot(x).index()]);
            match step.op {
                Op::Input if formula.is_variable(term) => is_exposed[first] = !cells.is_fixed(term),
                Op::Block(number) => {
                    is_exposed[first..][..plan.block(number as usize).terms.len()].fill(reads_input)
                }
                _ if formula.node(term).is_cast() => casts.extend(reads_input.then_some(term)),
                _ => is_exposed[first] = reads_input,
            }
        }
        let exposed_terms = is_exposed.iter().filter(|&&is_exposed| is_exposed).count();
        let is_shielded = exposed_terms <= size / tunables::TERMS_PER_EXPOSED_TERM;
        (is_shielded && (1..=tunables::MAX_ENUMERATED_CASTS).contains(&casts.len())).then_some(())?;
        let root = cells.evaluate();
        let mut whole: Cell = casts.into_iter().map(|cast| (cast, root.range(cast))).collect();
        whole.retain(|(_, range)| !range.is_point());
        let combinations: f64 = whole.iter().map(|(_, range)| range.width() + 1.0).product();
        let fits = whole.iter().all(|(_, range)| range.magnitude() < i32::MAX.into());
        (fits && combinations <= size as f64).then_some(())?;
        let exposed =
            cells.constraints.iter().copied().filter(|&term| is_exposed[plan.slot(term).index()]).collect();
        Some(Self { all, cells, whole, exposed })
    }

    /// Gives `None` at a combination that it can neither refute nor turn into a witness, such as a tie.
    pub fn solve(
        &self,
        options: &Options,
        deadline: &Deadline,
        statistics: &mut Statistics,
    ) -> Option<(Outcome, Option<Refutation>)> {
        let (mut workers, root) = (vec![Vec::new(); options.threads], (Path::new(), self.whole.clone()));
        let ending = pool::drain([root], &mut workers, |nodes, job, donor| {
            let mut open = vec![job];
            while let Some((path, cell)) = open.pop() {
                if deadline.is_past() || donor.has_failed() {
                    return Err(Ending::Late);
                }
                let cut = self.cut(&cell)?;
                for (is_upper, part) in
                    cut.iter().flat_map(|cut| [false, true].into_iter().zip(cut.parts(&cell)).rev())
                {
                    open.push(([&path[..], &[is_upper]].concat(), part));
                }
                nodes.push((path, cut));
                if open.len() > 1 {
                    donor.donate(|| open.remove(0));
                }
            }
            Ok(())
        });
        let mut nodes: Vec<(Path, Option<Cut>)> = workers.concat();
        let cuts = nodes.iter().filter(|(_, cut)| cut.is_some()).count();
        statistics.decisions += cuts as u64;
        statistics.conflicts += (nodes.len() - cuts) as u64;
        match ending {
            Ok(()) => {
                nodes.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
                let casts = self.whole.iter().map(|&(cast, _)| cast).collect();
                let tree = nodes.into_iter().map(|(_, cut)| cut).collect();
                Some((Outcome::Unsat, Some(Refutation { casts, tree })))
            }
            Err(Ending::Open(cell)) => {
                statistics.witness_checks += 1;
                Some((Outcome::Sat(self.witness_in(&cell, options, deadline)?), None))
            }
            Err(Ending::Late) if deadline.stop.is_requested() => Some((Outcome::Unknown, None)),
            Err(Ending::Late) => Some((Outcome::Timeout, None)),
        }
    }

    /// Halves the widest range of a cell, unless that cell is refuted.
    fn cut(&self, cell: &Cell) -> Result<Option<Cut>, Ending> {
        if self.cells.is_refuted(cell) {
            return Ok(None);
        }
        let ranges = (0..).zip(cell.iter().map(|&(_, range)| range)).filter(|(_, range)| !range.is_point());
        let widest = ranges.reduce(|best, next| if next.1.width() > best.1.width() { next } else { best });
        let (position, range) = widest.ok_or_else(|| Ending::Open(cell.clone()))?;
        Ok(Some(Cut { position, last: range.centre().floor() as i32 }))
    }

    /// Has a solver find inputs that give the casts these values, and checks the whole query there.
    fn witness_in(&self, cell: &Cell, options: &Options, deadline: &Deadline) -> Option<Assignment> {
        let (whole, mut part, mut copies) = (self.cells.plan.formula, Formula::default(), TermMap::default());
        let casts: Vec<Term> = cell.iter().map(|&(cast, _)| cast).collect();
        let mut constraints = part.copy_from(whole, &self.exposed, &mut copies);
        let mut centred = Vec::new();
        for (cast, (_, range)) in part.copy_from(whole, &casts, &mut copies).into_iter().zip(cell) {
            let value = part.constant(Number::from_f64(range.lo)?);
            constraints.push(part.equal(cast, value));
            let Node::Apply(function, argument) = *part.node(cast) else {
                unreachable!("a cast is a function")
            };
            let centre = range.lo + if function == Function::Floor { 0.5 } else { 0.0 };
            let [low, high] = [centre - 0.25, centre + 0.25].map(Number::from_f64);
            let [low, high] = [low?, high?].map(|end| part.constant(end));
            centred.extend([part.less_equal(low, argument), part.less_equal(argument, high)]);
        }
        let bounds = self.cells.bounds.iter().filter(|(variable, _)| copies.contains_key(variable));
        let bounds: Vec<Term> = bounds.map(|&(_, bound)| bound).collect();
        constraints.extend(part.copy_from(whole, &bounds, &mut copies));
        let mut solver = Solver::new(part, Options { threads: 1, certify: false, ..options.clone() });
        solver.assert(&constraints);
        // A point far from the jumps also replays in single precision.
        let point =
            [&centred[..], &[]].into_iter().find_map(|wish| match solver.solve(wish, deadline.at) {
                Outcome::Sat(point) => Some(point),
                _ => None,
            })?;
        let (inputs, copied): (Vec<Term>, Vec<Term>) =
            copies.iter().filter(|(x, _)| whole.is_variable(**x)).unzip();
        let guess: Vec<_> = inputs.into_iter().zip(solver.formula().evaluate(&copied, &point)).collect();
        Requirements::new(whole, self.all.into(), self.all.into(), Default::default(), deadline.clone())
            .confirm(&guess, false)
    }
}
