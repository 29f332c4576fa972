//! A true certificate, spoilt in one place, is refused for that reason.

use std::path::Path;
use std::time::Duration;

use super::certified::{certify, decode, encode, verdict};
use crate::check::Verdict;
use crate::formula::{Formula, Term};
use crate::network::Network;
use crate::network::properties::Scenario;
use crate::proof::{Lane, Slopes, Step};
use crate::solver::Options;

/// Checks that the refutation of a train's property, once spoilt, is refused at such a step for this reason.
#[track_caller]
fn refuses(name: &str, reason: &str, spoil: impl FnOnce(&mut Vec<Step>)) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("benchmarks/etcs/etcs_2x12.onnx");
    let mut formula = Formula::default();
    let (inputs, outputs) = Network::read(&path).unwrap().declare(&mut formula);
    let constraints: Vec<Term> =
        Scenario::Severe.violation(&mut formula, inputs.try_into().unwrap(), outputs.try_into().unwrap());
    let mut steps =
        decode(&certify(&formula, &constraints, &Options::default(), Duration::from_secs(3600)).1);
    assert_eq!(verdict(&formula, &constraints, &encode(&steps)).unwrap(), Verdict::Unsat);
    spoil(&mut steps);
    let refusal = verdict(&formula, &constraints, &encode(&steps)).unwrap_err().to_string();
    assert!(refusal.starts_with("step ") && refusal.contains(name) && refusal.ends_with(reason), "{refusal}");
}

/// The first lane that shows a contradiction.
fn refuting_lane(steps: &mut [Step]) -> &mut Lane {
    let lanes =
        steps.iter_mut().filter_map(|step| if let Step::Bound(lanes) = step { Some(lanes) } else { None });
    lanes.flatten().find(|lane| lane.goal.is_none()).unwrap()
}

#[test]
fn a_dropped_branch() {
    refuses("Learn", "the assumptions have not led to a contradiction", |steps| {
        let is_refuting = |step: &Step| matches!(step, Step::Bound(lanes) if lanes[0].goal.is_none());
        steps.remove(steps.iter().position(is_refuting).unwrap());
    });
    refuses("Use", "no such clause has been learned", |steps| {
        steps.remove(steps.iter().position(|step| matches!(step, Step::Learn(_))).unwrap());
    });
}

#[test]
fn a_negative_multiplier() {
    refuses("Bound", "a multiplier is negative", |steps| {
        let Lane { constraints, cuts, .. } = refuting_lane(steps);
        *constraints.iter_mut().map(|(_, by)| by).chain(cuts.iter_mut().map(|(_, by)| by)).next().unwrap() *=
            -1.0;
    });
}

#[test]
fn multipliers_that_refute_nothing() {
    refuses("Bound", "the constraints leave room", |steps| *refuting_lane(steps) = Lane::default());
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
    refuses("End", "there is no contradiction", |steps| _ = steps.remove(steps.len() - 2));
}

#[test]
fn an_assumption_that_is_never_taken_back() {
    let assumption = || Step::Assume(!crate::proof::literal::Literal::TRUE);
    refuses("End", "a scope is still open", |steps| *steps = vec![Step::Open, assumption(), Step::End]);
    refuses("Assume", "no scope is open", |steps| *steps = vec![assumption(), Step::End]);
}
