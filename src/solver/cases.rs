//! Decides a disjunction of many boxes in batches, each as a small formula of its own.
//!
//! The boxes share nothing that a search could learn. But in one formula, choosing a box gives a value to
//! the comparisons of all others, and every table has a place for them. So the time would be quadratic.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::sync::{Arc, Mutex, PoisonError};

use super::{Deadline, Options, Outcome, Solver, Statistics, tunables, witness};
use crate::formula::{Assignment, Formula, Node, Pivot, Term, TermMap};
use crate::pool;
use crate::proof::{self, Claim};

pub struct Cases {
    /// The position of the disjunction among the constraints.
    position: usize,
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
    pub fn find<'a>(formula: &Formula, constraints: impl Iterator<Item = &'a Term>) -> Option<Self> {
        let is_bound = |&&term: &&Term| match *formula.node(term) {
            Node::Compare(_, [a, b]) => formula.as_constant(a).or(formula.as_constant(b)).is_some(),
            _ => false,
        };
        let is_box = |&part: &Term| matches!(formula.node(part), Node::And(all) if all.iter().filter(is_bound).nth(1).is_some());
        let has_boxes = |&term: &Term| matches!(formula.node(term), Node::Or(parts) if parts.len() >= tunables::MIN_BOXES_FOR_BATCHES && parts.iter().all(is_box));
        Some(Self {
            position: constraints.into_iter().position(has_boxes)?,
            batch: 0,
            sections: Mutex::default(),
        })
    }

    pub fn solve(
        &mut self,
        formula: &mut Formula,
        constraints: &[Term],
        options: &Options,
        deadline: &Deadline,
        statistics: &mut Statistics,
    ) -> Outcome {
        let (whole, stop) = (&*formula, options.stop.subordinate());
        let own_options = Options { threads: 1, stop: stop.clone(), ..options.clone() };
        let boxes = whole.node(constraints[self.position]).operands();
        let one_box =
            [&constraints[..self.position], &constraints[self.position + 1..], &boxes[..1]].concat();
        let [least, most] = tunables::BOXES_PER_BATCH;
        let share = boxes.len().div_ceil(options.threads);
        self.batch = (whole.below(&one_box).len() / tunables::TERMS_PER_BOX).min(share).clamp(least, most);
        let batches = boxes.chunks(self.batch);
        let (count, found) = (batches.len(), Mutex::new(None));
        let mut workers = vec![Statistics::default(); options.threads];
        let refuted = pool::map(batches.zip(0u32..), &mut workers, |statistics, (boxes, number)| {
            let mut batch = Batch::new(whole, constraints, self.position, boxes, own_options.clone());
            let outcome = batch.solver.solve(&[], deadline.at);
            *statistics += batch.solver.statistics();
            statistics.variables = statistics.variables.max(batch.solver.statistics().variables);
            statistics.free_variables = batch.solver.statistics().free_variables;
            match outcome {
                Outcome::Unsat if options.certify => self.keep_section(number, &batch.solver),
                Outcome::Sat(point) => {
                    stop.request();
                    *found.lock().unwrap_or_else(PoisonError::into_inner) = Some((batch, point));
                    return None;
                }
                _ => {}
            }
            (!stop.is_requested() && !matches!(outcome, Outcome::Timeout))
                .then_some(matches!(outcome, Outcome::Unsat))
        });
        for worker in &workers {
            *statistics += worker;
            statistics.variables = statistics.variables.max(worker.variables);
            statistics.free_variables = statistics.free_variables.max(worker.free_variables);
        }
        let point = found
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
            .map(|(batch, point)| batch.bring_back(point, formula));
        match point.and_then(|point| witness::checked(formula, constraints, point, deadline)) {
            Some(witness) => Outcome::Sat(witness),
            None if refuted.iter().filter(|&&is_refuted| is_refuted).count() == count => Outcome::Unsat,
            None if deadline.is_past() && !options.stop.is_requested() => Outcome::Timeout,
            None => Outcome::Unknown,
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
            total: point.total,
        }
    }
}
