//! The theories work beside each other, and the scheduler gives each what it earns.

use std::time::{Duration, Instant};

use super::for_each_seed;
use super::generator::{Generator, Instance};
use crate::formula::{Formula, Function, Linear, Sort, Term};
use crate::numbers::Number;
use crate::solver::{Options, Outcome, Solver, Statistics};

/// `Some(true)` for `sat`. The limit only keeps a failure from hanging.
fn decide(formula: &Formula, constraints: &[Term], limit: Duration) -> (Option<bool>, Statistics) {
    let mut solver = Solver::new(formula.clone(), Options::default());
    solver.assert(constraints);
    let verdict = match solver.solve(&[], Some(Instant::now() + limit)) {
        Outcome::Sat(_) => Some(true),
        Outcome::Unsat => Some(false),
        _ => None,
    };
    (verdict, solver.statistics().clone())
}

#[test]
fn a_formula_that_is_decided_alone_stays_decided_beside_a_satisfiable_network() {
    let (short, long, mut verdicts) = (Duration::from_millis(100), Duration::from_secs(60), [0; 2]);
    for_each_seed(80, |rng| {
        let (formula, mut own, mut network) =
            (&mut Formula::default(), Instance::default(), Instance::default());
        let mut generator = Generator { formula, instance: &mut own, rng };
        generator.add_formula();
        if generator.rng.bool() {
            let missed = generator.constraint(false);
            own.constraints.push(missed);
        }
        let inputs = if rng.bool() { rng.usize(2..7) } else { rng.usize(17..40) };
        Generator { formula, instance: &mut network, rng }.add_network(inputs, true);
        let alone = decide(formula, &own.constraints, short).0;
        if alone.is_some() && decide(formula, &network.constraints, short).0 == Some(true) {
            assert_eq!(decide(formula, &[network.constraints, own.constraints].concat(), long).0, alone);
            verdicts[usize::from(alone == Some(true))] += 1;
        }
    });
    assert!(verdicts.iter().all(|&count| count > 0), "{verdicts:?}");
}

/// A dense sigmoid layer over these terms, and the sum of its outputs.
fn network(formula: &mut Formula, inputs: &[Term], width: i32) -> Term {
    let mut neuron = |row: i32| {
        let weight = |(column, &x): (i32, &Term)| {
            (Number::from((7 * row + 3 * column * column + row * column) % 11 - 5), x)
        };
        let summands =
            (0..).zip(inputs).map(weight).filter(|(weight, _)| !weight.is_zero()).collect::<Vec<_>>();
        let padded = inputs.iter().map(|&x| (Number::from_f64(1.0 / 64.0).unwrap(), x));
        let sum = formula
            .sum(Linear { summands: summands.into_iter().chain(padded).collect(), constant: row.into() });
        (Number::ONE, formula.apply(Function::Sigmoid, sum))
    };
    let summands = (0..width).map(&mut neuron).collect();
    formula.sum(Linear { summands, constant: Number::ZERO })
}

fn effort(statistics: &Statistics, name: &str) -> (f64, u64) {
    let effort = statistics.efforts.iter().find(|effort| effort.name == name).expect("it has had a turn");
    (effort.ticks as f64 / statistics.ticks as f64, effort.conflicts)
}

#[test]
fn the_simplex_and_the_algebra_refute_constraints_on_a_networks_output() {
    for name in ["simplex", "algebra"] {
        let formula = &mut Formula::default();
        let [zero, one] = [0, 1].map(|value| formula.constant(value.into()));
        let inputs: Vec<Term> = (0..20).map(|_| formula.variable("input", Sort::Real)).collect();
        let mut constraints: Vec<Term> =
            inputs.iter().flat_map(|&x| [formula.less(zero, x), formula.less(x, one)]).collect();
        let (x, [y, z]) =
            (network(formula, &inputs, 30), ["y", "z"].map(|name| formula.variable(name, Sort::Real)));
        let (xz, yz) = (formula.multiply(x, z), formula.multiply(y, z));
        let pairs = if name == "simplex" { [(x, y), (y, z), (z, x)] } else { [(y, x), (zero, z), (xz, yz)] };
        constraints.extend(pairs.map(|(a, b)| formula.less(a, b)));
        let (verdict, statistics) = decide(formula, &constraints, Duration::from_secs(60));
        assert_eq!(verdict, Some(false));
        assert!(effort(&statistics, name).1 > 0, "{statistics:?}");
    }
}

#[test]
fn a_relaxation_that_finds_no_conflict_loses_its_share() {
    // Eight pigeons do not fit in seven holes. A network reads where they sit, but constrains nothing.
    let formula = &mut Formula::default();
    let sits: Vec<Vec<Term>> =
        (0..8).map(|_| (0..7).map(|_| formula.variable("sits", Sort::Bool)).collect()).collect();
    let mut constraints: Vec<Term> = sits.iter().map(|holes| formula.or(holes.clone())).collect();
    for (pigeon, own) in sits.iter().enumerate() {
        for (&a, &b) in sits[..pigeon].iter().flat_map(|other| own.iter().zip(other)) {
            let both = formula.and([a, b]);
            constraints.push(formula.not(both));
        }
    }
    let [zero, one] = [0, 1].map(|value| formula.constant(value.into()));
    let inputs: Vec<Term> = sits.concat().into_iter().map(|sits| formula.ite(sits, one, zero)).collect();
    let output = network(formula, &inputs, 12);
    constraints.push(formula.less(zero, output));
    let (verdict, statistics) = decide(formula, &constraints, Duration::from_secs(600));
    let (share, conflicts) = effort(&statistics, "relaxation");
    assert!(verdict == Some(false) && conflicts == 0 && share < 0.1, "{statistics:?}");
}
