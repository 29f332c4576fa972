//! A network as a classifier: its class at a point is the first one with the highest score.

use crate::formula::{Assignment, Effort, Evaluation, Formula, Function, Node, Plan, Relation, Term, Value};
use crate::network::Network;
use crate::numbers::{Interval, Number};
use crate::solver::Deadline;

/// A formula that holds one copy of the network, and nothing else.
pub struct Classifier {
    pub formula: Formula,
    /// The variables `X_i`, which are the formula's first terms.
    pub inputs: Vec<Term>,
    pub outputs: Vec<Term>,
    /// See [`apply`].
    pub scores: Vec<Term>,
}

impl Classifier {
    /// The network must have an output.
    pub fn new(network: &Network) -> Self {
        let mut formula = Formula::default();
        let inputs = network.declare_inputs(&mut formula);
        let (outputs, scores) = apply(&mut formula, &network.classifier(), &inputs);
        Self { formula, inputs, outputs, scores }
    }

    pub fn predictor(&self) -> Predictor<'_> {
        Predictor { classifier: self, plan: Plan::whole(&self.formula) }
    }
}

/// A classifier that is ready to be evaluated at many points. Threads can share it.
pub struct Predictor<'a> {
    pub classifier: &'a Classifier,
    /// Input `i` has slot `i`.
    pub plan: Plan<'a>,
}

/// What a classifier makes of one point, over the real numbers.
pub struct Prediction {
    /// The classes with the highest score, in rising order. Empty if no effort could tell them.
    pub leaders: Vec<usize>,
    pub outputs: Vec<Value>,
}

impl Prediction {
    pub fn class(&self) -> Option<usize> {
        self.leaders.first().copied()
    }

    /// The label to defend for an image without one: its class, or else the output that seems highest.
    pub fn label(&self) -> usize {
        let output = |class: usize| self.outputs[class].enclosure().centre();
        let highest = |best: usize, class: usize| if output(class) > output(best) { class } else { best };
        self.class().unwrap_or_else(|| (0..self.outputs.len()).fold(0, highest))
    }
}

impl Predictor<'_> {
    /// Raises the effort until the leaders are known. `None` if the deadline passes before that.
    pub fn classify(&self, point: &[Number], deadline: &Deadline) -> Option<Prediction> {
        self.refine(point, deadline, |_| true)
    }

    /// The same without a deadline.
    pub fn classify_fully(&self, point: &[Number]) -> Prediction {
        self.classify(point, &Deadline::default()).expect("there is no deadline")
    }

    /// Like [`Self::classify`], and goes on while there is time until the outputs are tight.
    pub fn predict(&self, point: &[Number], deadline: &Deadline) -> Option<Prediction> {
        self.refine(point, deadline, Value::is_tight)
    }

    fn refine(
        &self,
        point: &[Number],
        deadline: &Deadline,
        suffices: fn(&Value) -> bool,
    ) -> Option<Prediction> {
        let Classifier { inputs, outputs, .. } = self.classifier;
        let unknown = vec![Value::Within(Interval::ENTIRE); outputs.len()];
        let mut known = Prediction { leaders: Vec::new(), outputs: unknown };
        // Gives whether enough is known after this pass, or `None` if the pass was cut short.
        let mut run = |assignment: &Assignment, effort| {
            let evaluation = self.plan.evaluate_until(assignment, effort, &|| deadline.is_past())?;
            if known.leaders.is_empty() {
                known.leaders = self.leaders(&evaluation).unwrap_or_default();
            }
            for (value, &output) in known.outputs.iter_mut().zip(outputs) {
                *value = value.meet(evaluation.value(output));
            }
            Some(!known.leaders.is_empty() && known.outputs.iter().all(suffices))
        };
        let assign = |value: fn(&Number) -> Value| {
            let values = inputs.iter().copied().zip(point.iter().map(value)).collect();
            Assignment { values, total: true, ..Assignment::default() }
        };
        // Intervals nearly always suffice, and they are faster if each input is enclosed only once.
        let mut progress = run(&assign(|input| Value::enclosed(input.enclosure())), Effort::Intervals);
        if progress == Some(false) {
            let exact = assign(|input| Value::Exact(input.clone()));
            // The higher efforts sum short rows exactly too, so a pass for that alone would seldom pay.
            let higher = self
                .plan
                .efforts(&exact)
                .filter(|effort| matches!(effort, Effort::Bits(_) | Effort::AllRows));
            progress = higher
                .map(|effort| run(&exact, effort))
                .find(|&done| done != Some(false))
                .unwrap_or(progress);
        }
        (progress.is_some() || !known.leaders.is_empty()).then_some(known)
    }

    fn leaders(&self, evaluation: &Evaluation) -> Option<Vec<usize>> {
        let scores = &self.classifier.scores;
        let reached =
            scores.iter().map(|&score| evaluation.range(score).lo).fold(f64::NEG_INFINITY, f64::max);
        let mut contenders = (0..scores.len()).filter(|&class| evaluation.range(scores[class]).hi >= reached);
        let mut leaders = vec![contenders.next()?];
        for class in contenders {
            match evaluation.sign(scores[class], scores[leaders[0]]) {
                sign if sign == Interval::ZERO => leaders.push(class),
                sign if sign.contains(0.0) => return None,
                sign if sign.lo >= 0.0 => leaders = vec![class],
                _ => {}
            }
        }
        Some(leaders)
    }
}

/// A classifier's outputs, and a score for each class. A final sigmoid or softmax is left off the scores,
/// since it flattens the differences that guide a search and that tell classes apart in doubles.
pub fn apply(formula: &mut Formula, network: &Network, inputs: &[Term]) -> (Vec<Term>, Vec<Term>) {
    let (outputs, scores) = network.apply_classifier(formula, inputs);
    let logits = arguments(formula, &scores, Function::Sigmoid).or_else(|| softmax_logits(formula, &scores));
    let logits = logits
        .or_else(|| binary_logit(formula, &scores).map(|logit| vec![formula.constant(Number::ZERO), logit]));
    (outputs, logits.unwrap_or(scores))
}

/// The z of a probability `sigmoid(z)` that competes with one half, or with its own complement.
fn binary_logit(formula: &Formula, scores: &[Term]) -> Option<Term> {
    let &[first, probability] = scores else { return None };
    let is_even_odds = match formula.node(first) {
        Node::Constant(value) => value.as_f64() == Some(0.5),
        Node::Sum(sum) => {
            sum.constant == Number::ONE && sum.summands().eq([(Number::MINUS_ONE, probability)])
        }
        _ => false,
    };
    Some(arguments(formula, &[probability], Function::Sigmoid).filter(|_| is_even_odds)?[0])
}

/// Says that the first of the highest scores is not that of `label`.
pub fn is_other_class(formula: &mut Formula, scores: &[Term], label: usize) -> Term {
    let overtakes = |rival: usize| {
        let relation = if rival < label { Relation::LessEqual } else { Relation::Less };
        formula.compare(relation, scores[label], scores[rival])
    };
    let ways: Vec<Term> = (0..scores.len()).filter(|&rival| rival != label).map(overtakes).collect();
    formula.or(ways)
}

fn arguments(formula: &Formula, terms: &[Term], function: Function) -> Option<Vec<Term>> {
    let argument = |&term: &Term| match *formula.node(term) {
        Node::Apply(applied, argument) if applied == function => Some(argument),
        _ => None,
    };
    terms.iter().map(argument).collect()
}

/// The outputs must be exponentials divided by their own plain sum, which is positive.
pub fn softmax_logits(formula: &Formula, outputs: &[Term]) -> Option<Vec<Term>> {
    let (&Node::Quotient([_, total]), 2..) = (formula.node(*outputs.first()?), outputs.len()) else {
        return None;
    };
    let Node::Sum(sum) = formula.node(total) else { return None };
    let shares = sum.operands.iter().map(|&growth| Node::Quotient([growth, total]));
    let is_softmax = shares.eq(outputs.iter().map(|&output| formula.node(output).clone()))
        && sum.constant.is_zero()
        && sum.weights.iter().all(|weight| weight == Number::ONE);
    is_softmax.then(|| arguments(formula, &sum.operands, Function::Exp))?
}
