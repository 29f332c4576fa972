//! Whether any input meets a property's constraints on the inputs. If none does, the property is
//! refuted for no reason of the network's, and its `unsat` is vacuous.
//!
//! Those constraints are what is left when each comparison that mentions an output may be true or false
//! as it suits. So a disjunction of boxes, each with its own condition on the outputs, leaves the union
//! of the boxes, and constraints that tie the inputs of several networks together all count.

use crate::check::{Checker, Verdict};
use crate::formula::{Formula, Node, Relation, Sort, Term, TermMap, TermSet};
use crate::numbers::Number;
use crate::proof::{self, Reader};
use crate::solver::{Deadline, Options, Outcome, Solver};
use crate::syntax::source::{Source, SyntaxError};
use crate::syntax::vnnlib;

/// The inputs that a property is about.
#[derive(Default)]
pub enum InputRegion {
    /// It holds a box that is not empty. This usual case is seen at a glance.
    #[default]
    Box,
    /// Anything else is read again from its text, without the networks. In the property's own formula
    /// an output can be an input, a constant or another output, so the two kinds of constraint blur.
    Stated { source: Source, inputs: usize, outputs: usize },
}

/// Whose word counts for an empty region.
#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    Solver,
    /// The solver's refutation has to pass the checker.
    Checker,
}

impl InputRegion {
    /// `constraints` were read from `source`, with these terms for the networks' inputs and outputs.
    pub fn new(
        source: Source,
        formula: &Formula,
        constraints: &[Term],
        inputs: &[Term],
        outputs: &[Term],
    ) -> Self {
        if is_nonempty_box(formula, constraints, inputs, outputs) {
            return Self::Box;
        }
        Self::Stated { source, inputs: inputs.len(), outputs: outputs.len() }
    }

    /// `None` if that is still open at the deadline.
    pub fn is_empty(&self, deadline: &Deadline, trust: Trust) -> Option<bool> {
        let Self::Stated { source, inputs, outputs } = self else { return Some(false) };
        let mut formula = Formula::default();
        let (constraints, outputs) = read_without_networks(source, &mut formula, *inputs, *outputs).ok()?;
        let constraints = forget_outputs(&mut formula, &constraints, outputs);
        let certify = trust == Trust::Checker;
        let options = Options { certify, stop: deadline.stop.clone(), ..Options::default() };
        let mut solver = Solver::new(formula.clone(), options);
        solver.assert(&constraints);
        match solver.solve(&[], deadline.at) {
            Outcome::Sat(_) => Some(false),
            Outcome::Unsat if !certify => Some(true),
            Outcome::Unsat => {
                let mut certificate = Vec::new();
                proof::write_header(&mut certificate).ok()?;
                solver.certify(&Outcome::Unsat, &mut certificate).ok()?;
                let mut reader = Reader::new(&certificate[..]).ok()?;
                let shown = Checker::default().check(&mut formula, &constraints, &mut reader).ok()?;
                (shown == Verdict::Unsat).then_some(true)
            }
            _ => None,
        }
    }
}

/// Whether each conjunct either is a weak bound on an input or compares outputs alone, and the bounds
/// leave each input a value. Of a disjunction it tries only the first part.
fn is_nonempty_box(formula: &Formula, constraints: &[Term], inputs: &[Term], outputs: &[Term]) -> bool {
    let inputs: TermSet = inputs.iter().copied().collect();
    // An output that is made directly from inputs could be a term that the property states about them.
    let is_deep = |output: &Term| {
        !inputs.contains(output) && !formula.node(*output).operands().iter().any(|own| inputs.contains(own))
    };
    let outputs: TermSet = outputs.iter().copied().filter(is_deep).collect();
    let mut ends: TermMap<[Option<&Number>; 2]> = TermMap::default();
    let (mut conjuncts, mut others, mut seen) = (constraints.to_vec(), Vec::new(), TermSet::default());
    while let Some(conjunct) = conjuncts.pop() {
        let (input, low, high) = match *formula.node(conjunct) {
            Node::And(ref parts) => {
                conjuncts.extend(parts.iter().filter(|&&part| seen.insert(part)));
                continue;
            }
            Node::Or(ref parts) => {
                conjuncts.extend(Some(parts[0]).filter(|&part| seen.insert(part)));
                continue;
            }
            Node::Compare(Relation::LessEqual, [a, b]) if inputs.contains(&a) => {
                (a, None, formula.as_constant(b))
            }
            Node::Compare(Relation::LessEqual, [a, b]) if inputs.contains(&b) => {
                (b, formula.as_constant(a), None)
            }
            _ => (conjunct, None, None),
        };
        if low.or(high).is_none() {
            others.push(conjunct);
            continue;
        }
        let [own_low, own_high] = ends.entry(input).or_default();
        (*own_low, *own_high) = (low.max(*own_low), high.into_iter().chain(*own_high).min());
        if own_low.zip(*own_high).is_some_and(|(low, high)| low > high) {
            return false;
        }
    }
    let operands = |term| if outputs.contains(&term) { &[][..] } else { formula.node(term).operands() };
    let is_foreign = |term| term == Term::FALSE || (formula.is_variable(term) && !outputs.contains(&term));
    !Formula::postorder(&others, operands).into_iter().any(is_foreign)
}

/// The property's assertions with a free variable for each output, and those variables.
fn read_without_networks(
    source: &Source,
    formula: &mut Formula,
    inputs: usize,
    outputs: usize,
) -> Result<(Vec<Term>, Vec<Term>), SyntaxError> {
    let mut variables = |count| (0..count).map(|_| formula.variable("port", Sort::Real)).collect::<Vec<_>>();
    let Some(mut query) = vnnlib::Specification::read(source)? else {
        let (inputs, outputs) = (variables(inputs), variables(outputs));
        return Ok((vnnlib::read(source, formula, &inputs, &outputs)?, outputs));
    };
    let mut outputs = Vec::new();
    for network in query.networks.clone() {
        for tensor in &network.inputs {
            query.bind(tensor, &variables(tensor.size()))?;
        }
        for tensor in network.outputs.iter().chain(network.hidden.iter().map(|(tensor, _)| tensor)) {
            let elements = variables(tensor.size());
            query.bind(tensor, &elements)?;
            outputs.extend(elements);
        }
    }
    Ok((query.assertions(formula)?, outputs))
}

/// What the constraints demand of the inputs alone.
fn forget_outputs(formula: &mut Formula, constraints: &[Term], outputs: Vec<Term>) -> Vec<Term> {
    // For each term that mentions an output: what the inputs must meet for it to be true, and to be false.
    let mut needs: TermMap<[Term; 2]> = outputs.into_iter().map(|output| (output, [Term::TRUE; 2])).collect();
    let need = |formula: &mut Formula, needs: &TermMap<[Term; 2]>, term: Term| {
        needs.get(&term).copied().unwrap_or_else(|| [term, formula.not(term)])
    };
    for term in formula.below(constraints) {
        let node = formula.node(term).clone();
        if !node.operands().iter().any(|operand| needs.contains_key(operand)) {
            continue;
        }
        let is_connective = matches!(node, Node::Not(_) | Node::And(_) | Node::Or(_) | Node::Iff(_));
        let parts = node.operands().iter().filter(|_| is_connective);
        let (yes, no): (Vec<Term>, Vec<Term>) = parts.map(|&part| need(formula, &needs, part).into()).unzip();
        let own = match node {
            Node::Not(_) => [no[0], yes[0]],
            Node::And(_) => [formula.and(yes), formula.or(no)],
            Node::Or(_) => [formula.or(yes), formula.and(no)],
            Node::Iff(_) => [[yes[1], no[1]], [no[1], yes[1]]].map(|[with_yes, with_no]| {
                let cases = [formula.and([yes[0], with_yes]), formula.and([no[0], with_no])];
                formula.or(cases)
            }),
            _ => [Term::TRUE; 2],
        };
        needs.insert(term, own);
    }
    constraints.iter().map(|constraint| needs.get(constraint).map_or(*constraint, |own| own[0])).collect()
}
