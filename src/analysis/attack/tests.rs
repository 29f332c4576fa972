//! The tape and its evaluations, on the fixtures of every ONNX operator.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::enclose::EVALUATIONS;
use super::lanes::Lanes;
use super::probe::Probe;
use super::{Freedom, Victim, singles};
use crate::network::Network;
use crate::numbers::Number;

/// A network, a point, and onnxruntime's outputs there.
struct Fixture {
    name: String,
    victim: Victim,
    point: Vec<Number>,
    outputs: Vec<f64>,
}

fn fixture(name: &str) -> Fixture {
    let path = folder().join(name);
    let stored: serde_json::Value =
        serde_json::from_slice(&std::fs::read(path.with_extension("json")).unwrap()).unwrap();
    let numbers = |list: &serde_json::Value| serde_json::from_value::<Vec<f64>>(list.clone()).unwrap();
    let outputs = stored["outputs"].as_array().unwrap().iter().flat_map(|tensor| numbers(&tensor["values"]));
    Fixture {
        name: name.into(),
        victim: Victim::new(Network::read(&path.with_extension("onnx")).unwrap()),
        point: numbers(&stored["inputs"]).into_iter().flat_map(Number::from_f64).collect(),
        outputs: outputs.collect(),
    }
}

fn folder() -> PathBuf {
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures").into()
}

fn fixtures() -> impl Iterator<Item = Fixture> {
    let files =
        ["onnx", "classifiers"].into_iter().flat_map(|kind| std::fs::read_dir(folder().join(kind)).unwrap());
    let paths: BTreeSet<PathBuf> = files.map(|entry| entry.unwrap().path()).collect();
    paths.into_iter().filter_map(|path| path.to_str().unwrap().strip_suffix(".onnx").map(fixture))
}

fn assert_near(found: f64, expected: f64, tolerance: f64, context: &str) {
    assert!(
        (found - expected).abs() <= tolerance * expected.abs().max(1.0),
        "{context}: {found}, not {expected}"
    );
}

impl Fixture {
    fn probe(&self, label: usize) -> Probe<'_> {
        let mut probe = Probe::new(&self.victim.tape);
        probe.aim(&self.point, &Freedom::new(Some(((-2).into(), 2.into())), None).unwrap(), label);
        probe
    }

    /// All slots at this point.
    fn run(&self, point: &[f32]) -> Vec<f64> {
        let mut values: Vec<Lanes> = point.iter().copied().map(Lanes::splat).collect();
        values.resize(self.victim.tape.slots, Lanes::ZERO);
        self.victim.tape.forward(&mut values);
        values.iter().map(|lanes| lanes.0[5].into()).collect()
    }
}

#[test]
fn the_tape_and_the_response_agree_with_onnxruntime() {
    for fixture in fixtures() {
        let (values, response) =
            (fixture.run(&singles(&fixture.point)), fixture.victim.respond(&fixture.point));
        assert_eq!(response.outputs.len(), fixture.outputs.len());
        for (output, &expected) in fixture.outputs.iter().enumerate() {
            assert_near(values[fixture.victim.tape.outputs[output]], expected, 1e-4, &fixture.name);
            assert_near(response.outputs[output], expected, 1e-5, &fixture.name);
        }
    }
}

#[test]
fn the_enclosures_of_all_precisions_overlap() {
    let mut compared = 0;
    for Fixture { name, victim, point, .. } in fixtures() {
        // Thirds have no exact centre.
        let point: Vec<Number> = point.iter().flat_map(|input| input.checked_div(&3.into())).collect();
        let results: Vec<_> =
            EVALUATIONS.iter().filter_map(|evaluate| evaluate(&victim.tape, &point)).collect();
        for pair in results.windows(2) {
            for (rough, fine) in pair[0].iter().zip(&pair[1]) {
                assert!(!rough.1.intersect(fine.1).is_empty(), "{name}: {rough:?} and {fine:?}");
                compared += 1;
            }
        }
    }
    assert!(compared > 5000, "{compared}");
}

#[test]
fn a_long_recurrence_gets_more_bits() {
    let Fixture { victim, point, outputs, .. } = fixture("classifiers/rnn_14");
    let is_narrow = |precision: usize| {
        let results = EVALUATIONS[precision](&victim.tape, &point);
        results.is_some_and(|results| results.iter().all(|(_, range)| range.width() < 1e-12))
    };
    assert_eq!([0, 2, 3].map(is_narrow), [false, true, true]);
    let best = (0..outputs.len()).max_by(|&a, &b| outputs[a].total_cmp(&outputs[b]));
    assert_eq!(victim.respond(&point).class, best);
}

#[test]
fn shap_values_add_up_to_the_change_of_the_score() {
    let mut random = fastrand::Rng::with_seed(7);
    for fixture in fixtures() {
        let mut sample = || fixture.point.iter().map(|_| 4.0 * random.f32() - 2.0).collect();
        let background: Vec<Vec<f32>> = (0..19).map(|_| sample()).collect();
        let references: Vec<Vec<f64>> = background.iter().map(|point| fixture.run(point)).collect();
        let (own, scores) = (fixture.run(&singles(&fixture.point)), &fixture.victim.tape.scores);
        for (label, &slot) in scores.iter().enumerate() {
            let mean = references.iter().map(|values| values[slot]).sum::<f64>() / references.len() as f64;
            let total: f32 = fixture.probe(label).shap(&background).iter().sum();
            assert_near(total.into(), own[slot] - mean, 1e-3, &format!("{}, score {label}", fixture.name));
        }
    }
}

#[test]
fn the_gradient_is_the_slope_of_the_lead() {
    for fixture in ["classifiers/cnn_14", "classifiers/lstm_14", "classifiers/rnn_14"].map(fixture) {
        let mut probe = fixture.probe(0);
        let gradient: Vec<f32> = probe.outlook(&[]).gradient.iter().map(|lanes| lanes.0[0]).collect();
        assert!(gradient.iter().any(|slope| slope.abs() > 0.02), "{}", fixture.name);
        for (input, slope) in gradient.into_iter().enumerate() {
            let [below, above] =
                [-0.002, 0.002].map(|step| probe.lead(&[(input, probe.image[input] + step)]));
            assert_near(((above - below) / 0.004).into(), slope.into(), 2e-3, &fixture.name);
        }
    }
}

#[test]
fn float32_ends_lie_inside_the_exact_ones() {
    let decimal = |text| Number::from_decimal(text).unwrap();
    let freedom = Freedom::new(Some((decimal("-0.7"), decimal("0.9"))), Some(decimal("0.2"))).unwrap();
    for (value, low, high) in [("0.1", "0.08", "0.12"), ("0.8", "0.64", "0.9"), ("-0.6", "-0.7", "-0.48")] {
        let (value, exact) = (decimal(value), decimal(low)..=decimal(high));
        assert_eq!(freedom.ends(&value), exact.clone().into_inner());
        let [low, high] = freedom.singles(&value).unwrap();
        let is_inside = |end: f32| exact.contains(&Number::from_f64(end.into()).unwrap());
        assert_eq!([low.next_down(), low, high, high.next_up()].map(is_inside), [false, true, true, false]);
    }
    assert_eq!(freedom.singles(&Number::ZERO), None);
}
