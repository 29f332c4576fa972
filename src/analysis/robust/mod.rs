//! Whether a classifier keeps an image's label on a whole ε-box.
//!
//! The network is in the formula once, and each box is a set of assumptions.

mod bracket;

use std::time::{Duration, Instant};

pub use bracket::Bracket;

use super::certificate::Certificate;
use super::classifier::{Classifier, Predictor};
use crate::formula::{Assignment, Term, Value};
use crate::network::properties::{epsilon_box, in_box, rival_wins};
use crate::numbers::Number;
use crate::proof::Query;
use crate::solver::{Deadline, Options, Outcome, Solver, Statistics};

/// Each query leaves its terms and clauses behind, so a solver is replaced after this many.
/// More are no faster, and their leftovers fragment the heap.
const QUERIES_PER_SOLVER: usize = 4;

/// In a search for the radius, a query first gets this share of the image's time.
const FIRST_SHARE: u32 = 32;

/// The longest time for the query about an image itself, which only a certificate needs.
const POINT_TIME: Duration = Duration::from_secs(10);

/// What to find out about each image, and the time for it.
pub enum Question {
    Robust {
        epsilon: Number,
        limit: Option<Duration>,
    },
    /// The largest safe ε. If there is an `epsilon`, it is tried first.
    Radius {
        epsilon: Option<Number>,
        limit: Duration,
    },
}

impl Question {
    /// A search for the radius always meets queries that are too hard, so it needs some limit.
    pub const RADIUS_LIMIT: Duration = Duration::from_secs(10);

    /// Without an `epsilon`, only the radius is left to ask for.
    pub fn new(epsilon: Option<Number>, radius: bool, limit: Option<Duration>) -> Self {
        match epsilon {
            Some(epsilon) if !radius => Self::Robust { epsilon, limit },
            epsilon => Self::Radius { epsilon, limit: limit.unwrap_or(Self::RADIUS_LIMIT) },
        }
    }

    pub fn epsilon(&self) -> Option<&Number> {
        match self {
            Self::Robust { epsilon, .. } => Some(epsilon),
            Self::Radius { epsilon, .. } => epsilon.as_ref(),
        }
    }

    fn asks_radius(&self) -> bool {
        matches!(self, Self::Radius { .. })
    }

    fn limit(&self) -> Option<Duration> {
        match self {
            Self::Robust { limit, .. } => *limit,
            Self::Radius { limit, .. } => Some(*limit),
        }
    }

    /// The answer at its ε, if it has one.
    pub fn status(&self, finding: &Finding) -> Option<Status> {
        self.epsilon().map(|epsilon| finding.status(epsilon))
    }
}

/// An input on which a rival scores at least as high as the label.
pub struct Example {
    pub inputs: Vec<Value>,
    pub scores: Vec<Value>,
    /// The best rival.
    pub class: usize,
}

pub struct Finding {
    pub label: usize,
    pub bracket: Bracket,
    /// Within the bracket's broken radius of the image.
    pub example: Option<Example>,
    /// The last outcome that decided nothing.
    pub doubt: Outcome,
    pub seconds: f64,
    pub statistics: Statistics,
}

/// Whether an image keeps its label on an ε-box.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Proved: the label's score is the only highest one on the whole box.
    Robust,
    /// A checked input in the box gives another class a score at least as high.
    Broken,
    /// The image itself does.
    Misclassified,
    /// Neither was shown.
    Undecided,
}

impl Status {
    /// As the command line prints it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Robust => "robust",
            Self::Broken => "broken",
            Self::Misclassified => "misclassified",
            Self::Undecided => "undecided",
        }
    }
}

impl Finding {
    /// The example, unless it lies beyond the ε that has this status.
    pub fn counterexample(&self, status: Option<Status>) -> Option<&Example> {
        self.example.as_ref().filter(|_| !matches!(status, Some(Status::Robust | Status::Undecided)))
    }

    pub fn is_misclassified(&self) -> bool {
        self.bracket.broken == Some(Number::ZERO)
    }

    pub fn status(&self, epsilon: &Number) -> Status {
        match self.bracket.is_safe(epsilon) {
            Some(true) => Status::Robust,
            Some(false) if self.is_misclassified() => Status::Misclassified,
            Some(false) => Status::Broken,
            None => Status::Undecided,
        }
    }
}

/// One thread's solver.
pub struct Examiner<'a> {
    predictor: &'a Predictor<'a>,
    /// The values that an input can take.
    range: Option<&'a (Number, Number)>,
    solver: Solver,
    queries: usize,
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
    pub fn new(predictor: &'a Predictor, range: Option<&'a (Number, Number)>, options: Options) -> Self {
        Self {
            predictor,
            range,
            solver: Solver::new(predictor.classifier.formula.clone(), options),
            queries: 0,
        }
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
        // A certificate would have to state all that earlier queries left behind.
        if self.queries >= if self.solver.options().certify { 1 } else { QUERIES_PER_SOLVER } {
            *self = Self::new(self.predictor, self.range, self.solver.options().clone());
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
        let statistics = since(&before, self.solver.statistics());
        Finding { seconds: started.elapsed().as_secs_f64(), statistics, ..work.finding }
    }

    /// Evaluates the image itself, which is the box of radius zero.
    fn classify(&self, pixels: &[Number], label: Option<usize>, deadline: Option<Instant>) -> Finding {
        let (label, leaders) = match label {
            Some(label) => {
                let deadline = Deadline::new(deadline, &self.solver.options().stop);
                (
                    label,
                    self.predictor.classify(pixels, &deadline).map(|found| found.leaders).unwrap_or_default(),
                )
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
            let values = self
                .predictor
                .classifier
                .inputs
                .iter()
                .copied()
                .zip(pixels.iter().cloned().map(Value::Exact));
            let image = Assignment { values: values.collect(), ..Assignment::default() };
            (bracket.broken, example) = (Some(Number::ZERO), Some(self.example(&image, label)));
        }
        let statistics = Statistics::default();
        Finding { label, bracket, example, doubt: Outcome::Timeout, seconds: 0.0, statistics }
    }

    fn example(&self, point: &Assignment, label: usize) -> Example {
        let Classifier { inputs, outputs, scores, .. } = self.predictor.classifier;
        let mut values =
            super::model::values(self.solver.formula(), &[&inputs[..], outputs, scores].concat(), point);
        let (scores, outputs) =
            (values.split_off(inputs.len() + outputs.len()), values.split_off(inputs.len()));
        let score = |class: &usize| scores[*class].enclosure().centre();
        let rivals = (0..scores.len()).filter(|&class| class != label);
        let class = rivals.max_by(|a, b| score(a).total_cmp(&score(b))).unwrap_or(label);
        Example { inputs: values, scores: outputs, class }
    }

    /// Asks about one radius. Gives whether the bracket now settles it.
    fn probe(&mut self, work: &mut Examination, radius: &Number, deadline: Option<Instant>) -> bool {
        let finding = &mut work.finding;
        let ends = epsilon_box(work.pixels, radius, self.range);
        let mut assumptions = in_box(self.solver.formula_mut(), &self.predictor.classifier.inputs, &ends);
        assumptions.push(self.rival_wins(finding.label));
        self.queries += 1;
        let outcome = self.solver.solve(&assumptions, deadline);
        match &outcome {
            Outcome::Unsat => finding.bracket.proved = Some(radius.clone()),
            Outcome::Sat(witness) => {
                finding.bracket.broken = Some(radius.clone());
                finding.example = Some(self.example(witness, finding.label));
            }
            doubt => finding.doubt = doubt.clone(),
        }
        finding.seconds = work.started.elapsed().as_secs_f64();
        (work.progress)(finding);
        work.certificate.add(Query::Image { radius: radius.clone() }, &self.solver, &outcome);
        finding.bracket.is_safe(radius).is_some()
    }

    /// Bisects in rounds. Radii near the true one are the hardest, so a round gives up on a query
    /// early and closes in on the hard ones from both sides. The next round gives each query more time.
    fn narrow(&mut self, work: &mut Examination, first: Option<&Number>, limit: Duration) {
        let width = self.range.map(|(low, high)| high - low);
        let mut patience = limit / FIRST_SHARE;
        loop {
            let mut hard: Vec<Number> = Vec::new();
            let mut first = first.filter(|radius| work.finding.bracket.is_safe(radius).is_none()).cloned();
            while let Some(radius) = first.take().or_else(|| work.finding.bracket.next(&hard, width.as_ref()))
            {
                let left = limit.checked_sub(work.started.elapsed());
                let Some(left) = left.filter(|_| !self.solver.options().stop.is_requested()) else { return };
                if !self.probe(work, &radius, Instant::now().checked_add(patience.min(left))) {
                    hard.push(radius);
                }
            }
            if hard.is_empty() || !matches!(work.finding.doubt, Outcome::Timeout) {
                return;
            }
            patience = patience.saturating_mul(4);
        }
    }

    fn rival_wins(&mut self, label: usize) -> Term {
        let scores = &self.predictor.classifier.outputs;
        rival_wins(self.solver.formula_mut(), scores, label, 0..scores.len())
    }
}

/// The work done between two readings of one solver's counts.
fn since(before: &Statistics, after: &Statistics) -> Statistics {
    Statistics {
        lower_seconds: after.lower_seconds - before.lower_seconds,
        decisions: after.decisions - before.decisions,
        conflicts: after.conflicts - before.conflicts,
        propagations: after.propagations - before.propagations,
        learned_clauses: after.learned_clauses - before.learned_clauses,
        restarts: after.restarts - before.restarts,
        relaxations: after.relaxations - before.relaxations,
        relaxation_conflicts: after.relaxation_conflicts - before.relaxation_conflicts,
        witness_checks: after.witness_checks - before.witness_checks,
        ..after.since(before)
    }
}
