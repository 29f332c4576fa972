//! The surrogate and the predictions, on the fixtures of every ONNX operator.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::probe::Probe;
use super::surrogate::Singles;
use super::{Surrogate, ThreatModel, singles};
use crate::analysis::classifier::Classifier;
use crate::formula::{Assignment, Effort, Value};
use crate::network::Network;
use crate::numbers::Number;
use crate::solver::{Deadline, Stop};

/// A network, a point, and onnxruntime's outputs there.
struct Fixture {
    name: String,
    classifier: Classifier,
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
        classifier: Classifier::new(&Network::read(&path.with_extension("onnx")).unwrap()),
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

fn probe<'a>(surrogate: &'a Surrogate, point: &[Number], label: usize) -> Probe<'a> {
    let mut probe = Probe::new(surrogate);
    probe.load(point, &ThreatModel::new(Some(((-2).into(), 2.into())), None).unwrap(), label);
    probe
}

/// All slots at this point.
fn run(surrogate: &Surrogate, point: &[f32]) -> Vec<f64> {
    let mut values: Vec<Singles> = point.iter().copied().map(Singles::splat).collect();
    values.resize(surrogate.plan.order.len(), Singles::ZERO);
    surrogate.forward(&mut values);
    values.iter().map(|packet| packet.0[5].into()).collect()
}

#[test]
fn the_surrogate_and_the_prediction_agree_with_onnxruntime() {
    for Fixture { name, classifier, point, outputs } in fixtures() {
        let predictor = classifier.predictor();
        let values = run(&Surrogate::new(&predictor), &singles(&point));
        let prediction = predictor.predict(&point, &Deadline::default()).unwrap();
        // A classifier leaves out its label, which comes first.
        let outputs = outputs[usize::from(name.contains("labelled"))..].to_vec();
        assert_eq!(prediction.outputs.len(), outputs.len(), "{name}");
        for ((&term, value), expected) in classifier.outputs.iter().zip(prediction.outputs).zip(outputs) {
            assert_near(values[predictor.plan.slot(term)], expected, 1e-4, &name);
            assert_near(value.enclosure().centre(), expected, 1e-5, &name);
        }
    }
}

#[test]
fn the_enclosures_of_all_efforts_overlap() {
    let mut compared = 0;
    for Fixture { name, classifier, point, .. } in fixtures() {
        // No ball holds a third exactly.
        let thirds = point.iter().map(|input| Value::Exact(input / &3.into()));
        let point = Assignment {
            values: classifier.inputs.iter().copied().zip(thirds).collect(),
            ..Assignment::default()
        };
        let plan = classifier.predictor().plan;
        let evaluations: Vec<_> = plan.efforts(&point).map(|effort| plan.evaluate(&point, effort)).collect();
        for &output in &classifier.outputs {
            let ranges: Vec<_> = evaluations.iter().map(|evaluation| evaluation.range(output)).collect();
            assert!(!ranges.iter().fold(ranges[0], |a, &b| a.intersect(b)).is_empty(), "{name}: {ranges:?}");
            compared += ranges.len();
        }
    }
    assert!(compared > 5000, "{compared}");
}

#[test]
fn a_long_recurrence_gets_more_bits_unless_it_is_stopped() {
    let Fixture { classifier, point, outputs, .. } = fixture("classifiers/rnn_14");
    let (predictor, stop) = (classifier.predictor(), Stop::default());
    let values = classifier.inputs.iter().copied().zip(point.iter().cloned().map(Value::Exact)).collect();
    let assignment = Assignment { values, ..Assignment::default() };
    let is_narrow =
        |effort| predictor.plan.evaluate(&assignment, effort).range(classifier.outputs[0]).width() < 1e-12;
    assert_eq!([Effort::Intervals, Effort::Bits(512)].map(is_narrow), [false, true]);
    let best = (0..outputs.len()).max_by(|&a, &b| outputs[a].total_cmp(&outputs[b]));
    assert_eq!(predictor.classify(&point, &Deadline::new(None, &stop)).unwrap().class(), best);
    stop.request();
    assert!(predictor.classify(&point, &Deadline::new(None, &stop)).is_none());
}

#[test]
fn shap_values_add_up_to_the_change_of_the_score() {
    let mut random = fastrand::Rng::with_seed(7);
    for Fixture { name, classifier, point, .. } in fixtures() {
        let predictor = classifier.predictor();
        let surrogate = &Surrogate::new(&predictor);
        let mut sample = || point.iter().map(|_| 4.0 * random.f32() - 2.0).collect();
        let background: Vec<Vec<f32>> = (0..19).map(|_| sample()).collect();
        let references: Vec<Vec<f64>> = background.iter().map(|point| run(surrogate, point)).collect();
        let own = run(surrogate, &singles(&point));
        for (label, &slot) in surrogate.scores.iter().enumerate() {
            let mean = references.iter().map(|values| values[slot]).sum::<f64>() / references.len() as f64;
            let total: f32 = probe(surrogate, &point, label).shap(&background).unwrap().iter().sum();
            assert_near(total.into(), own[slot] - mean, 1e-3, &format!("{name}, score {label}"));
        }
    }
}

#[test]
fn the_gradient_is_the_slope_of_the_margin() {
    for fixture in ["classifiers/cnn_14", "classifiers/lstm_14", "classifiers/rnn_14"].map(fixture) {
        let predictor = fixture.classifier.predictor();
        let surrogate = Surrogate::new(&predictor);
        let mut probe = probe(&surrogate, &fixture.point, 0);
        let gradient: Vec<f32> = probe.gradients(&[]).of_inputs.iter().map(|packet| packet.0[0]).collect();
        assert!(gradient.iter().any(|slope| slope.abs() > 0.02), "{}", fixture.name);
        for (input, slope) in gradient.into_iter().enumerate() {
            let [below, above] =
                [-0.002, 0.002].map(|step| probe.margin(&[(input, probe.image[input] + step)]));
            assert_near(((above - below) / 0.004).into(), slope.into(), 2e-3, &fixture.name);
        }
    }
}

#[test]
fn float32_ends_lie_inside_the_exact_ones() {
    let decimal = |text| Number::from_decimal(text).unwrap();
    let threat_model =
        ThreatModel::new(Some((decimal("-0.7"), decimal("0.9"))), Some(decimal("0.2"))).unwrap();
    for (value, low, high) in [("0.1", "0.08", "0.12"), ("0.8", "0.64", "0.9"), ("-0.6", "-0.7", "-0.48")] {
        let (value, exact) = (decimal(value), decimal(low)..=decimal(high));
        assert_eq!(threat_model.ends(&value), exact.clone().into_inner());
        let [low, high] = threat_model.singles(&value).unwrap();
        let is_inside = |end: f32| exact.contains(&Number::from_f64(end.into()).unwrap());
        assert_eq!([low.next_down(), low, high, high.next_up()].map(is_inside), [false, true, true, false]);
    }
    assert_eq!(threat_model.singles(&Number::ZERO), None);
}
