//! Decides a disjunction of many boxes. A sieve refutes the easy ones, and the rest go in batches, each
//! as a small formula of its own.
//!
//! The boxes share nothing that a search could learn. But in one formula, choosing a box gives a value to
//! the comparisons of all others, and every table has a place for them. So the time would be quadratic.

mod forms;
mod sieve;

use std::fs::File;
use std::io::{self, Seek, Write};
use std::sync::{Arc, Mutex, PoisonError};

use super::statistics::Effort;
use super::{Deadline, Options, Outcome, Solver, Statistics, tunables, witness};
use crate::formula::{Assignment, Formula, Node, Pivot, Term, TermMap};
use crate::pool;
use crate::proof::{self, Claim};
pub use sieve::Sieve;

pub struct Cases {
    /// The position of the disjunction among the constraints.
    position: usize,
    /// The boxes in each batch.
    batch: usize,
    /// For a certificate: each refuted batch's number and section, or why they are not all there.
    sections: Mutex<Option<Result<File, String>>>,
}

/// A batch's formula, and the term in it for each term of the whole that it has.
struct Batch {
    solver: Solver,
    copies: TermMap<Term>,
}

impl Cases {
    /// The position of a disjunction of many boxes.
    pub fn find(formula: &Formula, constraints: &[Term]) -> Option<usize> {
        let is_bound = |&&term: &&Term| match *formula.node(term) {
            Node::Compare(_, [a, b]) => formula.as_constant(a).or(formula.as_constant(b)).is_some(),
            _ => false,
        };
        let is_box = |&part: &Term| matches!(formula.node(part), Node::And(all) if all.iter().filter(is_bound).nth(1).is_some());
        let has_boxes = |&term: &Term| matches!(formula.node(term), Node::Or(parts) if parts.len() >= tunables::MIN_BOXES_FOR_BATCHES && parts.iter().all(is_box));
        constraints.iter().position(has_boxes)
    }

    pub fn new(formula: &Formula, constraints: &[Term], threads: usize) -> Option<Self> {
        let position = Self::find(formula, constraints)?;
        let boxes = formula.node(constraints[position]).operands();
        let one_box = [&constraints[..position], &constraints[position + 1..], &boxes[..1]].concat();
        let [least, most] = tunables::BOXES_PER_BATCH;
        let batch =
            (formula.below(&one_box).len() / tunables::TERMS_PER_BOX).min(boxes.len().div_ceil(threads));
        Some(Self { position, batch: batch.clamp(least, most), sections: Mutex::default() })
    }

    /// The boxes that need a search.
    fn sift(
        &self,
        formula: &Formula,
        constraints: &[Term],
        options: &Options,
        deadline: &Deadline,
        statistics: &mut Statistics,
    ) -> Vec<Term> {
        let boxes = formula.node(constraints[self.position]).operands();
        let common = [&constraints[..self.position], &constraints[self.position + 1..]].concat();
        let Some(sieve) = (!options.certify).then(|| Sieve::new(formula, common, boxes)).flatten() else {
            return boxes.into();
        };
        let mut effort = Effort::of("sieve");
        let left = sieve.sift(boxes, options.threads, deadline, &mut effort);
        statistics.add_effort(effort);
        left
    }

    pub fn solve(
        &self,
        formula: &mut Formula,
        constraints: &[Term],
        options: &Options,
        deadline: &Deadline,
        statistics: &mut Statistics,
    ) -> Outcome {
        let (whole, stop) = (&*formula, options.stop.subordinate());
        let own_options = Options { threads: 1, stop: stop.clone(), ..options.clone() };
        let boxes = self.sift(whole, constraints, options, deadline, statistics);
        let size =
            if options.certify { self.batch } else { self.batch.min(boxes.len().div_ceil(options.threads)) };
        let batches = boxes.chunks(size.max(1));
        let (count, shared) = (batches.len(), Mutex::new((statistics, None)));
        let refuted =
            pool::map(batches.zip(0u32..), &mut vec![(); options.threads], |(), (boxes, number)| {
                let mut batch = Batch::new(whole, constraints, self.position, boxes, own_options.clone());
                let outcome = batch.solver.solve(&[], deadline.at);
                let (is_refuted, is_late) =
                    (matches!(outcome, Outcome::Unsat), matches!(outcome, Outcome::Timeout));
                if is_refuted && options.certify {
                    self.keep_section(number, &batch.solver);
                }
                let (statistics, found) = &mut *shared.lock().unwrap_or_else(PoisonError::into_inner);
                let own = batch.solver.statistics();
                **statistics += own;
                (statistics.variables, statistics.free_variables) = (own.variables, own.free_variables);
                if let Outcome::Sat(_) = outcome {
                    stop.request();
                    *found = Some((batch, outcome));
                } else if let Outcome::Borderline(_) | Outcome::Candidate(_) = outcome {
                    found.get_or_insert((batch, outcome));
                }
                (!stop.is_requested() && !is_late).then_some(is_refuted)
            });
        match shared.into_inner().unwrap_or_else(PoisonError::into_inner).1 {
            Some((batch, Outcome::Sat(point))) => {
                let point = batch.bring_back(point, formula);
                witness::checked(formula, constraints, point, deadline).map_or(Outcome::Unknown, Outcome::Sat)
            }
            Some((batch, Outcome::Borderline(point))) => {
                Outcome::Borderline(batch.bring_back(point, formula))
            }
            _ if refuted.iter().filter(|&&is_refuted| is_refuted).count() == count => Outcome::Unsat,
            _ if options.stop.is_requested() => Outcome::Unknown,
            _ if deadline.is_past() => Outcome::Timeout,
            Some((batch, Outcome::Candidate(point))) => Outcome::Candidate(batch.bring_back(point, formula)),
            _ => Outcome::Unknown,
        }
    }

    fn keep_section(&self, number: u32, solver: &Solver) {
        let mut section = proof::encode(&number);
        let gap =
            solver.certify(&Outcome::Unsat, &mut section).unwrap_or_else(|error| Some(error.to_string()));
        let mut sections = self.sections.lock().unwrap_or_else(PoisonError::into_inner);
        let lost = |error: io::Error| format!("a temporary file cannot be written: {error}");
        let file = sections.get_or_insert_with(|| tempfile::tempfile().map_err(lost));
        if let Some(reason) = gap.or_else(|| file.as_mut().ok()?.write_all(&section).err().map(lost)) {
            *file = Err(reason);
        }
    }

    /// Writes the claim that all batches are refuted, and their sections. Gives the reason if it claims nothing.
    pub fn certify(&self, out: &mut dyn Write) -> io::Result<Option<String>> {
        match self
            .sections
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .as_mut()
            .expect("a batch was refuted")
        {
            Ok(file) => {
                let claim = Claim::Cases { disjunction: self.position as u32, batch: self.batch as u32 };
                out.write_all(&proof::encode(&claim))?;
                file.rewind().and_then(|()| io::copy(file, out)).map(|_| None)
            }
            Err(reason) => {
                out.write_all(&proof::encode(&Claim::Nothing(reason.clone()))).map(|()| Some(reason.clone()))
            }
        }
    }
}

impl Batch {
    fn new(whole: &Formula, constraints: &[Term], position: usize, boxes: &[Term], options: Options) -> Self {
        let (mut formula, mut copies) = (Formula::default(), TermMap::default());
        let roots = [&constraints[..position], &constraints[position + 1..], boxes].concat();
        let mut constraints = formula.copy_from(whole, &roots, &mut copies);
        let boxes = formula.or(constraints.split_off(roots.len() - boxes.len()));
        constraints.insert(position, boxes);
        let mut solver = Solver::new(formula, options);
        solver.assert(&constraints);
        solver.has_boxes = false;
        Self { solver, copies }
    }

    /// The same point in terms of the whole formula, which gains the terms that lowering has built.
    fn bring_back(&self, point: Assignment, whole: &mut Formula) -> Assignment {
        let mut originals: TermMap<Term> =
            self.copies.iter().map(|(&original, &copy)| (copy, original)).collect();
        let mut back = |term: Term| whole.copy_from(self.solver.formula(), &[term], &mut originals)[0];
        Assignment {
            values: point.values.into_iter().map(|(term, value)| (back(term), value)).collect(),
            definitions: Arc::new(
                point.definitions.iter().map(|(&variable, &term)| (back(variable), back(term))).collect(),
            ),
            pivots: point
                .pivots
                .iter()
                .map(|own| Pivot { sides: own.sides.map(&mut back), variable: back(own.variable) })
                .collect(),
            surds: point.surds.into_iter().map(|(term, surd)| (back(term), surd)).collect(),
            total: point.total,
        }
    }
}
