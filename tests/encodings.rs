//! The three encodings of the sigmoid, and the plain engine that compares them.

#[expect(dead_code, reason = "these tests make no faulty calls")]
mod networks;

use networks::{Folder, WEIGHTS, network, property};
use serde_json::Value;

const ENCODINGS: [&str; 3] = ["dedicated", "compositional", "approximate"];
const ENGINES: [&str; 2] = ["icp", "full"];

/// Two sigmoids of two inputs in [0, 1].
fn sigmoids(weights: [f32; 4], violation: &str) -> Folder {
    Folder::new().with("net.onnx", network(weights, "Sigmoid")).with("p.vnnlib", property(violation))
}

fn etcs(size: &str, scenario: &str) -> Folder {
    Folder::new()
        .with_benchmark("net.onnx", &format!("etcs/etcs_{size}.onnx"))
        .with_benchmark("p.vnnlib", &format!("vnnlib/etcs_{scenario}.vnnlib"))
}

fn verify(folder: &Folder, options: &str) -> Value {
    folder.answer(&format!("verify p.vnnlib --network net.onnx --threads 1 {options}"))
}

fn under_each_encoding(folder: &Folder, engine: &str) -> [Value; 3] {
    ENCODINGS.map(|encoding| verify(folder, &format!("--engine {engine} --encoding {encoding}")))
}

/// The outputs of [`sigmoids`], computed apart from the solver.
fn outputs(weights: [f32; 4], [x0, x1]: [f64; 2]) -> [f64; 2] {
    let weights = weights.map(f64::from);
    [0, 1].map(|class| 1.0 / (1.0 + (-x0 * weights[class] - x1 * weights[2 + class]).exp()))
}

fn witness(answer: &Value) -> [f64; 2] {
    let inputs = ["X_0", "X_1"].map(|name| answer["model"][name].as_f64().unwrap());
    assert!(inputs.iter().all(|input| (0.0..=1.0).contains(input)), "{answer}");
    inputs
}

#[test]
fn the_solver_gets_three_different_formulas() {
    for engine in ENGINES {
        let answers = under_each_encoding(&sigmoids(WEIGHTS, "(>= (+ Y_0 Y_1) 1.9)"), engine);
        let count = |name: &str| answers.each_ref().map(|answer| answer["stats"][name].as_u64().unwrap());
        let [dedicated, compositional, approximate] = count("variables");
        assert!(dedicated < compositional && compositional < approximate, "{answers:?}");
        // Only the staircase leaves the neurons' values free.
        assert_eq!(count("free_variables"), [2, 2, 4]);
    }
}

#[test]
fn the_staircase_says_sat_only_for_the_real_network() {
    // Y_0 reaches sigmoid(2) = 0.881, and its staircase nearly sigmoid(2.5) = 0.924.
    for engine in ENGINES {
        let answers = |least| under_each_encoding(&sigmoids(WEIGHTS, &format!("(>= Y_0 {least})")), engine);
        for answer in answers(0.87) {
            assert_eq!(answer["verdict"], "sat");
            assert!(outputs(WEIGHTS, witness(&answer))[0] >= 0.87, "{answer}");
        }
        assert_eq!(answers(0.9).map(|answer| answer["verdict"].clone()), ["unsat", "unsat", "candidate"]);
        assert_eq!(answers(0.93).map(|answer| answer["verdict"].clone()), ["unsat"; 3]);
    }
}

#[test]
fn no_encoding_contradicts_another_or_the_network() {
    let (mut rng, mut verdicts) = (fastrand::Rng::with_seed(3), Vec::new());
    for _ in 0..20 {
        let weights = [(); 4].map(|()| f32::from(rng.i8(-40..=40)) / 8.0);
        let (least, most) = (f64::from(rng.u8(20..80)) / 100.0, f64::from(rng.u8(20..80)) / 100.0);
        let folder = sigmoids(weights, &format!("(and (>= Y_0 {least}) (<= Y_1 {most}))"));
        let margin = |inputs| {
            let [y0, y1] = outputs(weights, inputs);
            (y0 - least).min(most - y1)
        };
        let answers = ENGINES.map(|engine| under_each_encoding(&folder, engine)).concat();
        let says = |verdict: &'static str| answers.iter().filter(move |answer| answer["verdict"] == verdict);
        assert!(says("sat").all(|answer| margin(witness(answer)) > -1e-12), "{answers:?}");
        if says("unsat").count() > 0 {
            let mut grid = (0..41 * 41).map(|point| [point / 41, point % 41].map(|n| f64::from(n) / 40.0));
            assert!(says("sat").count() == 0 && grid.all(|inputs| margin(inputs) < 1e-12), "{answers:?}");
        }
        verdicts.extend(answers.iter().map(|answer| answer["verdict"].clone()));
    }
    for verdict in ["sat", "unsat"] {
        assert!(verdicts.iter().filter(|&found| found == verdict).count() >= 20, "{verdicts:?}");
    }
}

#[test]
fn the_plain_engine_finds_easy_witnesses_at_once() {
    for (size, scenario) in [("2x12", "a"), ("3x25", "b"), ("4x12", "c")] {
        for answer in under_each_encoding(&etcs(size, scenario), "icp") {
            assert!(answer["verdict"] == "sat" && answer["stats"]["conflicts"] == 0, "{answer}");
        }
    }
}

#[test]
fn the_plain_engine_proves_the_severe_scenario_in_a_few_thousand_boxes() {
    for options in ["--sums flat", "--sums balanced", "--sums chain", "--sums flat --encoding compositional"]
    {
        let answer = verify(&etcs("2x12", "severe"), &format!("--engine icp {options}"));
        assert_eq!(answer["verdict"], "unsat");
        assert!(answer["stats"]["conflicts"].as_u64().unwrap() < 2000, "{options}: {answer}");
    }
}
