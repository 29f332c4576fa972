//! The checker accepts the solver's certificates, and no certificate for a formula with a solution.

use std::time::{Duration, Instant};

use fastrand::Rng;

use super::generator::{Generator, Instance};
use super::{for_each_seed, random_options};
use crate::check::{Checker, Refusal, Verdict};
use crate::formula::{Encoding, Formula, Node, Term, TermMap};
use crate::numbers::Number;
use crate::proof::literal::Var;
use crate::proof::{self, Claim, Context, Name, Part, Reader, Step};
use crate::solver::proof_log::{Kind, StepBuffer};
use crate::solver::{Engine, Options, Outcome, Solver};

/// A query that takes longer is left out. No assertion depends on which those are.
pub const PATIENCE: Duration = Duration::from_millis(150);

/// The outcome, and the claim with all that backs it.
pub fn certify(
    formula: &Formula,
    constraints: &[Term],
    options: &Options,
    patience: Duration,
) -> (Outcome, Vec<u8>) {
    let mut solver = Solver::new(formula.clone(), Options { certify: true, ..options.clone() });
    let (&last, rest) = constraints.split_last().unwrap();
    solver.assert(rest);
    let (outcome, mut bytes) = (solver.solve(&[last], Some(Instant::now() + patience)), Vec::new());
    proof::write_header(&mut bytes).unwrap();
    solver.certify(&outcome, &mut bytes).unwrap();
    (outcome, bytes)
}

pub fn verdict(formula: &Formula, constraints: &[Term], bytes: &[u8]) -> Result<Verdict, Refusal> {
    Checker::default().check(&mut formula.clone(), constraints, &mut Reader::new(bytes)?)
}

/// A section that claims `Unsat`, taken apart.
#[derive(Clone, Default)]
pub struct Refutation {
    pub continues: bool,
    pub asserted: u32,
    pub names: Vec<Name>,
    pub steps: Vec<Step>,
}

impl Refutation {
    pub fn decode(bytes: &[u8]) -> Self {
        let mut reader = Reader::new(bytes).unwrap();
        assert!(matches!(reader.read().unwrap(), Claim::Unsat));
        let Context { continues, asserted, names } = reader.read().unwrap();
        let names = (0..names).map(|_| reader.read().unwrap()).collect();
        let steps = std::iter::from_fn(|| (!reader.is_at_end().unwrap()).then(|| reader.read().unwrap()));
        Self { continues, asserted, names, steps: steps.collect() }
    }

    pub fn encode(&self) -> Vec<u8> {
        let (continues, asserted, mut bytes) = (self.continues, self.asserted, Vec::new());
        proof::write_header(&mut bytes).unwrap();
        proof::write(
            &(Claim::Unsat, Context { continues, asserted, names: self.names.len() as u32 }),
            &mut bytes,
        );
        self.names.iter().for_each(|name| proof::write(name, &mut bytes));
        self.steps.iter().for_each(|step| proof::write(step, &mut bytes));
        bytes
    }
}

pub fn options(rng: &mut Rng) -> Options {
    let options = random_options(rng);
    let encoding = options.encoding.filter(|&encoding| encoding != Encoding::Approximate);
    Options { encoding, threads: rng.usize(1..3), ..options }
}

/// Constraints with a planted solution.
pub fn grow(formula: &mut Formula, instance: &mut Instance, rng: &mut Rng, kind: u8) -> Vec<Term> {
    let mut generator = Generator { formula, instance, rng };
    generator.instance.has_extreme_numbers = kind == 1;
    match kind {
        0 | 1 => generator.add_formula(),
        2 => generator.add_network(2, false),
        3 => generator.add_network(3, true),
        4 => generator.add_network(20, true),
        _ => generator.add_copies(2),
    }
    std::mem::take(&mut generator.instance.constraints)
}

#[test]
fn every_answer_has_a_certificate_that_checks() {
    let (mut refutations, mut witnesses) = (0, 0);
    for_each_seed(300, |rng| {
        let (mut formula, mut instance, kind) = (Formula::default(), Instance::default(), rng.u8(..8) % 6);
        let mut constraints = grow(&mut formula, &mut instance, rng, kind);
        let mut generator = Generator { formula: &mut formula, instance: &mut instance, rng };
        constraints.extend((0..3).map(|_| generator.constraint(false)));
        let mut options = options(rng);
        options.engine = if kind > 2 { Engine::Full } else { options.engine };
        let (outcome, bytes) = certify(&formula, &constraints, &options, PATIENCE);
        let (expected, count) = match outcome {
            Outcome::Unsat => (Verdict::Unsat, &mut refutations),
            Outcome::Sat(_) => (Verdict::Sat, &mut witnesses),
            _ => return,
        };
        let mut checker = Checker::default();
        let verdict = checker.check(&mut formula, &constraints, &mut Reader::new(&bytes[..]).unwrap());
        assert_eq!(verdict.map_err(|refusal| refusal.to_string()), Ok(expected));
        assert!(checker.meets_all_claims());
        *count += 1;
    });
    assert!(refutations > 20 && witnesses > 5, "{refutations} refutations, {witnesses} witnesses");
}

/// The constraints with one constant moved, so that they keep their shape and their terms' numbers.
fn neighbour(formula: &mut Formula, constraints: &[Term], rng: &mut Rng) -> Option<Vec<Term>> {
    let is_limit = |&term: &Term| matches!(formula.node(term), Node::Compare(..));
    let comparison = rng
        .choice(formula.below(constraints).into_iter().rev().filter(is_limit).take(6).collect::<Vec<_>>())?;
    let sides = formula.node(comparison).operands();
    let side = sides.iter().position(|&side| formula.as_constant(side).is_some())?;
    let (limit, step) =
        (sides[side], Number::from_f64(10f64.powi(rng.i32(-9..3)) * if side == 0 { 1.0 } else { -1.0 })?);
    let moved = formula.constant(formula.as_constant(limit)? + &step);
    Some(formula.substitute(constraints, TermMap::from_iter([(limit, moved)])))
}

pub fn mutate(steps: &mut Vec<Step>, rng: &mut Rng) {
    let (index, other) = (rng.usize(..steps.len()), rng.usize(..steps.len()));
    match rng.u8(..8) {
        0 if steps.len() > 1 => _ = steps.remove(index),
        1 => steps.swap(index, other),
        2 => steps.insert(index, steps[other].clone()),
        _ => steps[index].visit(|part| match (part, rng.u8(..12)) {
            (Part::Var(var), 0) => *var = Var(rng.u32(..=var.0 + 1)),
            (Part::Double(value) | Part::Multiplier(value), kind) => {
                let changes =
                    [-*value, 0.0, *value * 2.0, *value - rng.f64(), value.next_down(), f64::MAX, f64::NAN];
                *value = changes.get(usize::from(kind)).copied().unwrap_or(*value);
            }
            _ => {}
        }),
    }
}

/// Mends the statements about the input, so that a forgery gets as far as the deductions. Gives
/// whether the steps up to that part now fit.
pub fn transplant(steps: &mut [Step], own: &[Step]) -> bool {
    let length = |steps: &[Step]| {
        steps
            .iter()
            .take_while(|step| !matches!(step, Step::Open | Step::Use(_) | Step::Narrow { .. }))
            .count()
    };
    let fits = length(steps) == length(own);
    if fits {
        steps[..length(own)].clone_from_slice(&own[..length(own)]);
    }
    fits
}

/// The steps that tie the solver's variables to these constraints.
pub fn opening(formula: &Formula, constraints: &[Term], options: &Options) -> Refutation {
    let mut solver = Solver::new(formula.clone(), Options { certify: true, ..options.clone() });
    let (&last, rest) = constraints.split_last().unwrap();
    let (evidence, mut bytes) = (solver.evidence.as_mut().unwrap(), Vec::new());
    evidence.begin_query(formula, rest, &[last]);
    solver.lowering.assert(rest);
    solver.lowering.assume(&[last]);
    let store = evidence.describe(&solver.lowering).unwrap();
    store.close_for_good(&store.file(Kind::Lemma, None, StepBuffer::default()));
    proof::write_header(&mut bytes).unwrap();
    solver.certify(&Outcome::Unsat, &mut bytes).unwrap();
    Refutation::decode(&bytes)
}

#[test]
fn no_certificate_refutes_a_formula_with_a_planted_solution() {
    let (mut offered, mut deep) = (0, 0);
    for_each_seed(150, |rng| {
        let (mut formula, mut instance, kind) = (Formula::default(), Instance::default(), rng.u8(..8) % 6);
        let constraints = grow(&mut formula, &mut instance, rng, kind);
        let options = Options { engine: Engine::Full, ..options(rng) };
        let own = opening(&formula, &constraints, &options);
        for _ in 0..3 {
            let Some(other) = neighbour(&mut formula, &constraints, rng) else { continue };
            let (Outcome::Unsat, bytes) = certify(&formula, &other, &options, PATIENCE / 5) else { continue };
            // The neighbour's names would be refused at once, so each forgery gets the true ones.
            let original = Refutation::decode(&bytes).steps;
            let mut mended = original.clone();
            deep += usize::from(transplant(&mut mended, &own.steps));
            for round in 0..40 {
                let mut steps = if round % 4 == 0 { original.clone() } else { mended.clone() };
                (0..round / 4 % 5).for_each(|_| mutate(&mut steps, rng));
                let mut forged = Refutation { steps, ..own.clone() }.encode();
                if round >= 32 {
                    let index = rng.usize(..forged.len());
                    forged[index] ^= 1 << rng.u8(..8);
                }
                assert_ne!(verdict(&formula, &constraints, &forged).ok(), Some(Verdict::Unsat));
                offered += 1;
            }
        }
    });
    println!("{offered} certificates were offered, of {deep} neighbours with a mended opening");
    assert!(offered > 500 && deep > 10, "{offered} offered, {deep} mended");
}
