//! The queries about one image. The network is in the formula once, and each box is a set of assumptions.

use std::time::{Duration, Instant};

use super::{Bracket, Criterion, Example, Finding, Question};
use crate::analysis::certificate::Certificate;
use crate::analysis::classifier::{Classifier, Predictor};
use crate::analysis::model;
use crate::formula::{Assignment, Formula, Value};
use crate::network::properties::Norm;
use crate::network::{Layered, declare_inputs};
use crate::numbers::Number;
use crate::proof::QueryKind;
use crate::solver::{Deadline, Options, Outcome, Solver, Statistics};

/// Each query leaves its terms and clauses behind, so a solver is replaced after this many.
/// More are no faster, and their leftovers fragment the heap.
const QUERIES_PER_SOLVER: usize = 4;

/// In a search for the radius, a query first gets the image's time divided by this.
const FIRST_TIME_DIVISOR: u32 = 32;

/// The longest time for the query about an image itself, which only a certificate needs.
const POINT_TIME: Duration = Duration::from_secs(10);

/// One thread's solver.
pub struct Examiner<'a> {
    predictor: &'a Predictor<'a>,
    criterion: Criterion<'a>,
    solver: Solver,
    queries: usize,
    /// The same network as whole tensors, if its boxes are to be decided on those, and the work that has gone there.
    tensors: Option<&'a Layered>,
    on_tensors: Statistics,
}

/// The work on one image.
struct Examination<'a> {
    pixels: &'a [Number],
    started: Instant,
    finding: Finding,
    certificate: &'a mut Certificate,
    progress: &'a dyn Fn(&Finding),
}

impl<'a> Examiner<'a> {
    pub fn new(
        predictor: &'a Predictor,
        criterion: Criterion<'a>,
        tensors: Option<&'a Layered>,
        options: Options,
    ) -> Self {
        // A small dense network gains more from one solver for several queries.
        let is_box = criterion.norm == Norm::Infinity && criterion.tolerance.is_none();
        let tensors = tensors.filter(|network| is_box && !network.layers.is_dense());
        let solver = Solver::new(predictor.classifier.formula.clone(), options);
        Self { predictor, criterion, solver, queries: 0, tensors, on_tensors: Statistics::default() }
    }

    /// Without a label, the network's own answer is defended. `progress` hears of each gain in knowledge.
    pub fn examine(
        &mut self,
        pixels: &[Number],
        label: Option<usize>,
        question: &Question,
        certificate: &mut Certificate,
        progress: &dyn Fn(&Finding),
    ) -> Finding {
        // A certificate would have to state all that earlier queries left behind, a ball leaves an
        // operator for each pixel, and a tolerance a copy of the network.
        let Criterion { norm, tolerance, .. } = self.criterion;
        let leaves_much = self.solver.options().certify || norm != Norm::Infinity || tolerance.is_some();
        if self.queries >= if leaves_much { 1 } else { QUERIES_PER_SOLVER } {
            *self = Self::new(self.predictor, self.criterion, self.tensors, self.solver.options().clone());
        }
        let (started, before) = (Instant::now(), self.solver.statistics().clone());
        let deadline = question.limit().and_then(|limit| started.checked_add(limit));
        let finding = self.classify(pixels, label, deadline);
        progress(&finding);
        let mut work = Examination { pixels, started, finding, certificate, progress };
        match question {
            Question::Robust { epsilon, .. } if work.finding.bracket.is_safe(epsilon).is_none() => {
                self.probe(&mut work, epsilon, deadline);
            }
            Question::Robust { .. } => {}
            Question::Radius { epsilon, limit } => self.narrow(&mut work, epsilon.as_ref(), *limit),
        }
        // An end of the bracket that rests on evaluating the image has no section in the certificate yet.
        let Bracket { proved, broken } = &work.finding.bracket;
        let is_by_evaluation = [proved, broken].contains(&&Some(Number::ZERO));
        if is_by_evaluation && (self.queries == 0 || question.asks_radius()) && work.certificate.is_wanted() {
            let deadline = Instant::now().checked_add(POINT_TIME).into_iter().chain(deadline).min();
            self.probe(&mut work, &Number::ZERO, deadline);
        }
        let mut statistics = self.solver.statistics().since(&before);
        statistics += &std::mem::take(&mut self.on_tensors);
        Finding { seconds: started.elapsed().as_secs_f64(), statistics, ..work.finding }
    }

    /// Evaluates the image itself, which is the box of radius zero.
    fn classify(&mut self, pixels: &[Number], label: Option<usize>, deadline: Option<Instant>) -> Finding {
        let (label, leaders) = match label {
            // At the row itself, no output has moved.
            _ if self.criterion.tolerance.is_some() => (0, vec![0]),
            Some(label) => {
                let deadline = Deadline::new(deadline, &self.solver.options().stop);
                let prediction = self.predictor.classify(pixels, &deadline);
                (label, prediction.map(|found| found.leaders).unwrap_or_default())
            }
            // Without a label there would be no question to give up on, so this has no deadline.
            None => {
                let prediction = self.predictor.classify_fully(pixels);
                (prediction.label(), prediction.leaders)
            }
        };
        let (mut bracket, mut example) = (Bracket::default(), None);
        if leaders == [label] {
            bracket.proved = Some(Number::ZERO);
        } else if !leaders.is_empty() {
            let inputs = &self.predictor.classifier.inputs;
            let values = inputs.iter().copied().zip(pixels.iter().cloned().map(Value::Exact));
            let image = Assignment { values: values.collect(), ..Assignment::default() };
            (bracket.broken, example) = (Some(Number::ZERO), Some(self.example(&image, pixels, label)));
        }
        let statistics = Statistics::default();
        Finding {
            label,
            bracket,
            example,
            undecided: Outcome::Timeout,
            borderline: None,
            seconds: 0.0,
            statistics,
        }
    }

    fn example(&mut self, point: &Assignment, pixels: &[Number], label: usize) -> Example {
        let Classifier { inputs, outputs, scores, .. } = self.predictor.classifier;
        let changes =
            self.criterion.tolerance.map(|_| self.criterion.changes(self.solver.formula_mut(), pixels));
        let scores = changes.as_ref().unwrap_or(scores);
        let mut values =
            model::values(self.solver.formula(), &[&inputs[..], outputs, scores].concat(), point);
        let (scores, outputs) =
            (values.split_off(inputs.len() + outputs.len()), values.split_off(inputs.len()));
        let score = |class: &usize| match scores[*class].enclosure().centre() {
            change if changes.is_some() => change.abs(),
            score => score,
        };
        let rivals = (0..scores.len()).filter(|&class| class != label || changes.is_some());
        let class = rivals.max_by(|a, b| score(a).total_cmp(&score(b))).unwrap_or(label);
        Example { inputs: values, scores: outputs, class }
    }

    fn solve(
        &mut self,
        pixels: &[Number],
        label: usize,
        radius: &Number,
        deadline: Option<Instant>,
    ) -> Outcome {
        let Classifier { inputs, scores, .. } = self.predictor.classifier;
        let Some(network) = self.tensors else {
            let assumptions =
                self.criterion.constraints(self.solver.formula_mut(), scores, pixels, label, radius);
            self.queries += 1;
            return self.solver.solve(&assumptions, deadline);
        };
        // The inputs are the first terms of both formulas, and the outputs are in the order of the scores.
        let mut formula = Formula::default();
        assert_eq!(declare_inputs(&mut formula, inputs.len()), *inputs);
        let network = network.apply(&mut formula, inputs);
        let constraints = self.criterion.constraints(&mut formula, &network.outputs, pixels, label, radius);
        let mut solver = Solver::new(formula, self.solver.options().clone());
        solver.assert(&constraints);
        let outcome = solver.solve_with_network(&network, deadline);
        self.on_tensors += solver.statistics();
        match outcome {
            Outcome::Sat(point) => {
                let values =
                    inputs.iter().copied().zip(model::values(solver.formula(), inputs, &point)).collect();
                Outcome::Sat(Assignment { values, ..Assignment::default() })
            }
            Outcome::Candidate(_) | Outcome::Borderline(_) => Outcome::Unknown,
            other => other,
        }
    }

    /// Asks about one radius. Gives whether the bracket now settles it.
    fn probe(&mut self, work: &mut Examination, radius: &Number, deadline: Option<Instant>) -> bool {
        let finding = &mut work.finding;
        let outcome = self.solve(work.pixels, finding.label, radius, deadline);
        match &outcome {
            Outcome::Unsat => finding.bracket.proved = Some(radius.clone()),
            Outcome::Sat(witness) => {
                finding.bracket.broken = Some(radius.clone());
                finding.example = Some(self.example(witness, work.pixels, finding.label));
            }
            Outcome::Borderline(point) => {
                let inputs = &self.predictor.classifier.inputs;
                finding.borderline.get_or_insert_with(|| model::values(self.solver.formula(), inputs, point));
                finding.undecided = Outcome::Unknown;
            }
            other => finding.undecided = other.clone(),
        }
        finding.seconds = work.started.elapsed().as_secs_f64();
        (work.progress)(finding);
        let query = match (radius.clone(), self.criterion.norm) {
            (radius, Norm::Infinity) => QueryKind::Image { radius },
            (radius, norm) => QueryKind::Ball { radius, norm },
        };
        work.certificate.add(query, &self.solver, &outcome);
        finding.bracket.is_safe(radius).is_some()
    }

    /// Bisects in rounds. Radii near the true one are the hardest, so a round gives up on a query
    /// early and closes in on the hard ones from both sides. The next round gives each query more time.
    fn narrow(&mut self, work: &mut Examination, first: Option<&Number>, limit: Duration) {
        let diagonal = Number::from(self.criterion.norm.diagonal(work.pixels.len()) as i32);
        let width = self
            .criterion
            .range
            .filter(|_| self.criterion.units.is_none())
            .map(|(low, high)| &(high - low) * &diagonal);
        let mut query_time = limit / FIRST_TIME_DIVISOR;
        loop {
            let mut hard: Vec<Number> = Vec::new();
            let mut first = first.filter(|radius| work.finding.bracket.is_safe(radius).is_none()).cloned();
            while let Some(radius) = first.take().or_else(|| work.finding.bracket.next(&hard, width.as_ref()))
            {
                let left = limit.checked_sub(work.started.elapsed());
                let Some(left) = left.filter(|_| !self.solver.options().stop.is_requested()) else { return };
                if !self.probe(work, &radius, Instant::now().checked_add(query_time.min(left))) {
                    hard.push(radius);
                }
            }
            if hard.is_empty() || !matches!(work.finding.undecided, Outcome::Timeout) {
                return;
            }
            query_time = query_time.saturating_mul(4);
        }
    }
}
