//! No rewrite, deduction, learned clause or verdict excludes a planted solution.

use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;

use super::generator::{Generator, Instance};
use super::{Audit, Point, for_each_seed, random_options};
use crate::formula::{Formula, Node, Term, Value};
use crate::numbers::Interval;
use crate::proof::literal::Var;
use crate::solver::{Engine, Options, Outcome, Solver};

/// How much the audits have seen, so that a test cannot pass by seeing nothing.
#[derive(Debug, Default)]
struct Seen {
    lemmas: usize,
    clauses: usize,
    shared_clauses: usize,
    relaxation_conflicts: u64,
}

/// The planted value of a free variable. One that stands in for a guarded variable has its value.
fn planted_value(solver: &Solver, instance: &Instance, var: Var) -> Value {
    let lowering = &solver.lowering;
    let otherwise = |mut term: Term| {
        while let Node::Ite([_, _, rest]) = *lowering.formula.node(term) {
            term = rest;
        }
        term
    };
    let guarded = |input: Term| {
        let mut definitions = lowering.definitions.iter().filter(|_| lowering.formula.is_variable(input));
        definitions.find(|(_, case)| otherwise(**case) == input).map(|(variable, _)| variable)
    };
    let mut inputs = lowering.program.inputs.iter().filter(|input| input.1 == var);
    let values = &instance.planted.values;
    let value = inputs.find_map(|(term, _)| values.get(term).or_else(|| values.get(guarded(*term)?)));
    value.cloned().unwrap_or(Value::Within(Interval::ENTIRE))
}

/// Solves for `budget` audited steps. The planted point satisfies the assumptions if it is `kept`.
fn query(
    solver: &mut Solver,
    instance: &mut Instance,
    assumptions: &[Term],
    kept: bool,
    budget: usize,
) -> Audit {
    solver.lowering.assert(&std::mem::take(&mut instance.constraints));
    let (_, assumed) = solver.lowering.assume(assumptions);
    let program = &solver.lowering.program;
    let audit = Audit::new(Point::new(program, |var| planted_value(solver, instance, var)), budget);
    for &literal in program.facts.iter().chain(assumed.iter().filter(|_| kept)) {
        audit.refuse(&[!literal], &[]);
    }
    for clause in &program.clauses {
        audit.refuse(&clause.iter().map(|&literal| !literal).collect::<Vec<_>>(), &[]);
    }
    solver.lowering.program.audit = Some(audit);
    let outcome = solver.solve(assumptions, None);
    assert!(!kept || !matches!(outcome, Outcome::Unsat), "a wrong unsat");
    assert!(!solver.state.is_refuted, "the assertions are refuted");
    solver.lowering.program.audit.take().unwrap()
}

/// For each seed, puts three queries to one solver. `grow` adds assertions before each.
fn audit_queries(
    seeds: u64,
    budget: usize,
    adjust: impl Fn(&mut Options),
    grow: impl Fn(&mut Generator, usize),
) -> Seen {
    let mut seen = Seen::default();
    for_each_seed(seeds, |rng: &mut Rng| {
        let mut options = random_options(rng);
        adjust(&mut options);
        let (mut solver, mut instance) = (Solver::new(Formula::default(), options), Instance::default());
        for round in 0..3 {
            let mut generator = Generator { formula: solver.formula_mut(), instance: &mut instance, rng };
            grow(&mut generator, round);
            let kept = round == 2 || generator.rng.bool();
            let assumptions = [generator.constraint(true), generator.constraint(kept)];
            let audit = query(&mut solver, &mut instance, &assumptions, kept, budget);
            seen.lemmas += audit.lemmas.load(Relaxed);
            seen.clauses += audit.clauses.load(Relaxed);
            seen.shared_clauses += audit.shared_clauses.load(Relaxed);
        }
        seen.relaxation_conflicts += solver.statistics().relaxation_conflicts;
    });
    println!("{seen:?}");
    seen
}

fn formula(generator: &mut Generator, round: usize) {
    if round == 0 || generator.rng.u8(..3) == 0 {
        generator.add_formula();
    }
}

fn network(inputs: std::ops::Range<usize>, is_dense: bool) -> impl Fn(&mut Generator, usize) {
    move |generator, round| {
        if round == 0 {
            let inputs = generator.rng.usize(inputs.clone());
            generator.add_network(inputs, is_dense);
        }
    }
}

#[test]
fn formulas_with_every_operator() {
    let seen = audit_queries(150, 40, |_| {}, formula);
    assert!(seen.lemmas > 1000 && seen.clauses > 50, "{seen:?}");
}

#[test]
fn formulas_with_numbers_of_any_magnitude() {
    let extreme = |generator: &mut Generator, round| {
        generator.instance.has_extreme_numbers = true;
        formula(generator, round);
    };
    let seen = audit_queries(100, 40, |_| {}, extreme);
    assert!(seen.lemmas > 1000 && seen.clauses > 50, "{seen:?}");
}

#[test]
fn layers_of_any_operators() {
    let seen = audit_queries(60, 50, |options| options.engine = Engine::Full, network(1..4, false));
    assert!(seen.clauses > 50 && seen.relaxation_conflicts > 10, "{seen:?}");
}

#[test]
fn networks_with_few_inputs() {
    let seen = audit_queries(30, 50, |_| {}, network(2..7, true));
    assert!(seen.clauses > 50 && seen.relaxation_conflicts > 10, "{seen:?}");
}

#[test]
fn networks_with_many_inputs() {
    let seen = audit_queries(12, 50, |options| options.engine = Engine::Full, network(17..40, true));
    assert!(seen.relaxation_conflicts > 0, "{seen:?}");
}

#[test]
fn differences_of_two_copies() {
    let copies = |generator: &mut Generator, round| {
        if round == 0 {
            let inputs = generator.rng.usize(1..5);
            generator.add_copies(inputs);
        }
    };
    let seen = audit_queries(60, 40, |options| options.engine = Engine::Full, copies);
    assert!(seen.clauses > 50 && seen.relaxation_conflicts > 10, "{seen:?}");
}

#[test]
fn two_threads() {
    let adjust = |options: &mut Options| (options.threads, options.falsify) = (2, false);
    let seen = [audit_queries(8, 200, adjust, network(2..7, true)), audit_queries(20, 200, adjust, formula)];
    assert!(seen.iter().all(|seen| seen.clauses > 10), "{seen:?}");
}
