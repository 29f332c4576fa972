//! Convolutional networks, which `verify` and `robust` first read as whole tensors.

#[expect(dead_code, reason = "the other tests use the rest")]
mod networks;

use std::fs;

use networks::{Folder, bundled};
use serde_json::Value;

const CNN: &str = "classifiers/cnn";
const VERIFY: &str = "verify p.vnnlib --network net.onnx";
const CHECK: &str = "check p.proof p.vnnlib --network net.onnx";

/// A classifier, a box of this radius around its sample input, and onnxruntime's outputs there.
fn around(classifier: &str, radius: f64, violation: &str) -> (Folder, Vec<f64>) {
    let read = |suffix| fs::read(bundled(&format!("tests/fixtures/{classifier}_14.{suffix}"))).unwrap();
    let sample: Value = serde_json::from_slice(&read("json")).unwrap();
    let numbers = |list: &Value| serde_json::from_value::<Vec<f64>>(list.clone()).unwrap();
    let (inputs, outputs) = (numbers(&sample["inputs"]), numbers(&sample["outputs"][0]["values"]));
    let bounds = inputs.iter().enumerate().map(|(at, x)| {
        format!("(declare-const X_{at} Real) (assert (<= {:.6} X_{at} {:.6}))\n", x - radius, x + radius)
    });
    let declarations = (0..outputs.len()).map(|at| format!("(declare-const Y_{at} Real)\n"));
    let property = bounds.chain(declarations).collect::<String>() + &format!("(assert {violation})");
    let row = inputs.iter().map(f64::to_string).collect::<Vec<_>>().join(",");
    let folder = Folder::new().with("net.onnx", read("onnx")).with("p.vnnlib", property).with("row.csv", row);
    (folder, outputs)
}

fn has_ended_on_tensors(answer: &Value) -> bool {
    answer["stats"]["lower_seconds"] == 0.0
}

#[test]
fn probabilities_are_compared_without_terms() {
    let answer = around(CNN, 0.01, "(>= Y_0 Y_2)").0.answer(&format!("{VERIFY} --stats"));
    assert!(answer["verdict"] == "unsat" && has_ended_on_tensors(&answer), "{answer}");
}

#[test]
fn a_counterexample_has_the_outputs_of_the_model() {
    let (folder, outputs) = around(CNN, 0.0, "(>= Y_0 Y_1)");
    let answer = folder.answer(&format!("{VERIFY} --stats"));
    assert!(has_ended_on_tensors(&answer), "{answer}");
    for (at, expected) in outputs.iter().enumerate() {
        let [low, high] =
            serde_json::from_value::<[f64; 2]>(answer["model"][format!("Y_{at}")].clone()).unwrap();
        assert!((low - expected).abs() < 1e-6 && (high - expected).abs() < 1e-6, "{answer}");
    }
}

#[test]
fn the_search_decides_what_tensors_cannot_read() {
    for (violation, verdict) in
        [("(<= Y_2 0.5)", "unsat"), ("(and (>= Y_2 Y_0) (>= (+ X_0 X_1) -0.07))", "sat")]
    {
        assert_eq!(around(CNN, 0.01, violation).0.answer(VERIFY)["verdict"], verdict, "{violation}");
    }
}

#[test]
fn robust_gives_the_verdicts_that_it_gives_on_terms() {
    let folder = around(CNN, 0.0, "true").0;
    for (epsilon, verdict) in [(0.01, "unsat"), (1.0, "sat")] {
        for flags in ["", " --no-rewrite"] {
            let call = format!(
                "robust row.csv --network net.onnx --scale 1 --label none --epsilon {epsilon}{flags} --json"
            );
            let answer: Value = serde_json::from_str(folder.text(&call).lines().next().unwrap()).unwrap();
            assert_eq!(answer["verdict"], verdict, "{call}");
        }
    }
}

#[test]
fn a_network_that_is_too_large_for_terms_has_certificates_for_witnesses_only() {
    let either = ["(>= Y_0 Y_1)", "(>= Y_1 Y_0)"].map(|violation| around("large/vast", 0.001, violation));
    let [(holds, _), (fails, _)] =
        if either[0].1[0] > 0.0 { [&either[0], &either[1]] } else { [&either[1], &either[0]] };
    assert_eq!(holds.answer(&format!("{VERIFY} --proof p.proof"))["verdict"], "sat");
    assert_eq!(holds.text(CHECK), "confirmed: sat\n");

    assert_eq!(fails.answer(&format!("{VERIFY} --proof p.proof"))["verdict"], "unsat");
    let refusal = fails.command(CHECK).output().unwrap();
    assert!(String::from_utf8_lossy(&refusal.stdout).starts_with("no certificate"), "{refusal:?}");

    fs::copy(holds.path("p.proof"), fails.path("p.proof")).unwrap();
    fails.refuses(CHECK, 1, "is refused");
}

#[test]
fn attention_with_millions_of_products_is_decided_on_tensors() {
    let output = around("large/transformer", 0.0, "true").1[0];
    for (threshold, verdict) in [(output - 1e-3, "sat"), (output + 1e-3, "unsat")] {
        let (folder, _) = around("large/transformer", 1e-5, &format!("(>= Y_0 {threshold:.6})"));
        let answer = folder.answer(&format!("{VERIFY} --stats"));
        assert!(answer["verdict"] == verdict && has_ended_on_tensors(&answer), "{answer}");
    }
}
