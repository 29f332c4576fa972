//! A true certificate, spoilt in one place, is refused for that reason.

use std::path::Path;
use std::time::Duration;

use super::certified::{Refutation, certify, verdict};
use crate::check::Verdict;
use crate::formula::{Formula, Term};
use crate::network::Network;
use crate::network::properties::Scenario;
use crate::proof::literal::{Literal, Var};
use crate::proof::{self, Claim, Context, Lane, Operator, Root, Slopes, Step, Witness};
use crate::solver::Options;

/// Checks that the refutation of a train's property, once spoilt, is refused at such a step for this reason.
#[track_caller]
fn refuses(name: &str, reason: &str, spoil: impl FnOnce(&mut Vec<Step>)) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("benchmarks/etcs/etcs_2x12.onnx");
    let mut formula = Formula::default();
    let (inputs, outputs) = Network::read(&path).unwrap().declare(&mut formula);
    let constraints: Vec<Term> =
        Scenario::Severe.violation(&mut formula, inputs.try_into().unwrap(), outputs.try_into().unwrap());
    let mut refutation = Refutation::decode(
        &certify(&formula, &constraints, &Options::default(), Duration::from_secs(3600)).1,
    );
    assert_eq!(verdict(&formula, &constraints, &refutation.encode()).unwrap(), Verdict::Unsat);
    spoil(&mut refutation.steps);
    let refusal = verdict(&formula, &constraints, &refutation.encode()).unwrap_err().to_string();
    assert!(refusal.starts_with("step ") && refusal.contains(name) && refusal.contains(reason), "{refusal}");
}

fn encode(steps: &[Step]) -> Vec<u8> {
    Refutation { steps: steps.into(), ..Refutation::default() }.encode()
}

fn lanes(steps: &mut [Step]) -> impl Iterator<Item = &mut Lane> {
    steps
        .iter_mut()
        .filter_map(|step| if let Step::Bound(lanes) = step { Some(lanes) } else { None })
        .flatten()
}

#[test]
fn a_dropped_branch() {
    // The last branch goes with all its steps, and the conclusion stays.
    refuses("Learn", "the assumptions have not led to a contradiction", |steps| {
        let last = steps.iter().rposition(|step| matches!(step, Step::Learn(_))).unwrap();
        let start = steps[..last].iter().rposition(|step| matches!(step, Step::Open)).unwrap();
        steps.drain(start + 1..last);
    });
    refuses("Use", "no such clause has been learned", |steps| {
        steps.remove(steps.iter().position(|step| matches!(step, Step::Learn(_))).unwrap());
    });
}

#[test]
fn a_negative_multiplier() {
    refuses("Bound", "a multiplier is negative", |steps| {
        lanes(steps).flat_map(|lane| &mut lane.cuts).next().unwrap().1 *= -1.0
    });
}

#[test]
fn multipliers_that_refute_nothing() {
    refuses("Bound", "the combination of constraints may be nonnegative", |steps| {
        *lanes(steps).next().unwrap() = Lane::default()
    });
}

#[test]
fn a_bound_tightened_past_the_truth() {
    refuses("Narrow", "the bound does not follow from the operator", |steps| {
        let mut bounds = steps.iter_mut().filter_map(|step| match step {
            Step::Narrow { by, literal } if *by == literal.var() => Some(literal),
            _ => None,
        });
        bounds.next().unwrap().value -= 1e-9;
    });
}

#[test]
fn a_nan() {
    refuses("Draw", "a number is NaN or infinite", |steps| {
        let mut lines = steps.iter_mut().filter_map(|step| match step {
            Step::Draw(_, Slopes::Lines(slopes)) => Some(slopes),
            _ => None,
        });
        lines.next().unwrap()[0] = f64::NAN;
    });
}

#[test]
fn an_end_without_a_contradiction() {
    refuses("End", "there is no contradiction", |steps| *steps.last_mut().unwrap() = Step::End);
    refuses("Conclude", "no such clause", |steps| *steps.last_mut().unwrap() = Step::Conclude(u32::MAX - 1));
}

#[test]
fn a_claimed_bound_is_never_believed() {
    // The later steps need the bounds, but the lanes no longer prove them.
    refuses("is not justified", "fell short of the bound that it claims", |steps| {
        for lane in lanes(steps).filter(|lane| lane.goal.is_some()) {
            (lane.claim, lane.constraints) = (Some(-1e9), vec![(lane.goal.unwrap(), 1.0)]);
        }
    });
}

#[test]
fn an_assumption_that_is_never_taken_back() {
    let assumption = || Step::Assume(!Literal::TRUE);
    refuses("End", "a scope is still open", |steps| *steps = vec![Step::Open, assumption(), Step::End]);
    refuses("Conclude", "a scope is still open", |steps| {
        *steps = vec![Step::Open, assumption(), Step::Learn(0), Step::Conclude(0)]
    });
    refuses("Assume", "no scope is open", |steps| *steps = vec![assumption(), Step::End]);
}

#[test]
fn counts_past_the_limits() {
    let refusal = |bytes: &[u8]| verdict(&Formula::default(), &[], bytes).unwrap_err().to_string();
    let repeated =
        |start: &[u8], byte: u8, count: usize| [encode(&[]), start.into(), vec![byte; count]].concat();
    let [open] = proof::encode(&Step::Open)[..] else { panic!("a step without fields is one byte") };
    assert_eq!(refusal(&repeated(&[], open, 1_000_001)), "it has more than the limit of 1000000 open scopes");

    let long_list = proof::encode(&(proof::encode(&Step::Affine(Vec::new()))[0], u32::MAX));
    assert!(refusal(&repeated(&long_list, 0, 1 << 24)).ends_with("the limit of 16777216 fields"));

    let atom = |bytes: usize| {
        let limit = dashu_ratio::RBig::from(dashu_int::UBig::from_le_bytes(&vec![1; bytes])).into();
        encode(&[Step::Define(Operator::Atom { var: Var(0), limit, strict: false }.into()), Step::End])
    };
    assert!(refusal(&atom(1 << 16)).ends_with("there is no contradiction"));
    assert!(refusal(&atom((1 << 16) + 1)).ends_with("is too long"));

    let (roots, mut bytes) = (vec![Root { sides: [0, 0], variable: 0, range: [0.0, 1.0] }; 501], Vec::new());
    proof::write_header(&mut bytes).unwrap();
    let context = Context { continues: false, asserted: 0, names: 0 };
    proof::write(&(Claim::Sat(Witness { roots, ..Witness::default() }), context), &mut bytes);
    assert_eq!(refusal(&bytes), "it has more than the limit of 500 roots");
}
