//! `--arithmetic float`: verdicts that hold for every runtime, and their certificates.

mod networks;

use std::fs;
use std::process::Command;
use std::time::Duration;

use icpsolve::{Arithmetic, Halfspace, Network, Settings, Verdict, verify_box};
use networks::{Folder, WEIGHTS, bundled, network, property};
use serde_json::Value;

const REAL: &str = "verify p.vnnlib --network net.onnx --threads 1";
const FLOAT: &str = "verify p.vnnlib --network net.onnx --threads 1 --arithmetic float";

fn asking(violation: &str) -> Folder {
    Folder::new().with("p.vnnlib", property(violation))
}

fn float() -> Settings {
    let mut settings = Settings::default();
    (settings.arithmetic, settings.threads) = (Some(Arithmetic::Float), Some(1));
    settings
}

/// The enclosures of a model's outputs at a point, over all runtimes.
fn enclosures(network: &Network, inputs: &[f64]) -> Vec<(f64, f64)> {
    let point: Vec<(f64, f64)> = inputs.iter().map(|&x| (x, x)).collect();
    let found = verify_box(network, &point, &[Vec::new()], &float()).unwrap();
    found.model[inputs.len()..].iter().map(|(_, value)| value.bounds()).collect()
}

/// Each model in a folder of fixtures, with what is stored beside it.
fn fixtures(folder: &str) -> impl Iterator<Item = (Network, Vec<f64>, Value)> {
    let paths =
        fs::read_dir(bundled("tests/fixtures").join(folder)).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|suffix| suffix == "onnx")).map(|path| {
        let stored: Value = serde_json::from_slice(&fs::read(path.with_extension("json")).unwrap()).unwrap();
        (Network::read(path).unwrap(), serde_json::from_value(stored["inputs"].clone()).unwrap(), stored)
    })
}

#[test]
fn what_onnxruntime_computes_on_random_networks_and_on_traps_is_enclosed_and_never_refuted() {
    let mut bounded = 0;
    for (network, inputs, stored) in fixtures("rounding") {
        let ends = enclosures(&network, &inputs);
        bounded += usize::from(ends[0].1.is_finite());
        for run in serde_json::from_value::<Vec<Vec<Option<f64>>>>(stored["outputs"].clone()).unwrap() {
            // A value that is not finite is stored as null, and only the whole line encloses it.
            let holds = |(y, &(low, high)): (&Option<f64>, _)| {
                y.map_or(high == f64::INFINITY, |y| (low..=high).contains(&y))
            };
            assert!(run.iter().zip(&ends).all(holds), "{inputs:?}: {run:?} and {ends:?}");
            let Some(first) = run[0] else { continue };
            let side = |sign: f64| Halfspace {
                weights: (0..run.len()).map(|index| if index == 0 { sign } else { 0.0 }).collect(),
                bound: sign * first,
            };
            let (point, mut settings) = (Vec::from_iter(inputs.iter().map(|&x| (x, x))), float());
            settings.timeout = Some(Duration::from_millis(200));
            let found = verify_box(&network, &point, &[vec![side(1.0), side(-1.0)]], &settings).unwrap();
            assert_ne!(found.verdict, Verdict::Unsat, "{inputs:?}");
        }
    }
    assert!(bounded >= 24, "{bounded}");
}

#[test]
fn another_order_of_summation_and_a_flushed_limit_are_enclosed() {
    // onnxruntime gives 1 for both.
    for (name, input) in [("sum_of_three", 1.0), ("subnormal_limit", -1.0)] {
        let network = Network::read(bundled(&format!("tests/fixtures/rounding/{name}.onnx"))).unwrap();
        let (low, high) = enclosures(&network, &[input])[0];
        assert!(low <= 0.0 && high.is_finite(), "{name}: [{low}, {high}]");
    }
}

#[test]
fn an_operator_without_error_bounds_is_refused() {
    for (name, cause) in [
        ("product", "product in floating point"),
        ("running_product", "product in floating point"),
        ("fractional_range", "range in floating point"),
    ] {
        let network =
            Network::read(bundled(&format!("tests/fixtures/rounding/refused/{name}.onnx"))).unwrap();
        let error = verify_box(&network, &[(1.0, 1.0)], &[Vec::new()], &float()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_value_outside_a_domain_is_no_counterexample() {
    let folder =
        asking("(and (<= X_0 0.25) (>= X_1 0.75) (<= -1 Y_1 1))").with("net.onnx", network(WEIGHTS, "Sqrt"));
    assert_eq!(folder.answer(REAL)["verdict"], "sat");
    assert_eq!(folder.answer(FLOAT)["runtime_dependent"], true);
}

#[test]
fn every_operator_encloses_what_onnxruntime_computes() {
    let (mut narrow, mut count) = (0, 0);
    for (network, inputs, stored) in fixtures("onnx") {
        let point = Vec::from_iter(inputs.iter().map(|&x| (x, x)));
        if let Err(error) = verify_box(&network, &point, &[Vec::new()], &float()) {
            let causes = ["product in floating point", "an infinite constant"];
            assert!(causes.iter().any(|cause| error.to_string().contains(cause)), "{error}");
            continue;
        }
        let tensors = stored["outputs"].as_array().unwrap().iter();
        let values = tensors.flat_map(|tensor| tensor["values"].as_array().unwrap());
        for (index, (y, (low, high))) in values.zip(enclosures(&network, &inputs)).enumerate() {
            let y = y.as_f64().unwrap();
            // These values are stored with seven digits.
            let room = 5e-7 * y.abs();
            assert!(
                (low - room..=high + room).contains(&y),
                "{inputs:?}, output {index}: {y} in [{low}, {high}]"
            );
            (narrow, count) = (narrow + usize::from(high - low < 1e-3 * y.abs().max(1.0)), count + 1);
        }
    }
    assert!(4 * narrow > 3 * count, "{narrow} of {count}");
}

#[test]
fn a_verdict_needs_room_for_the_rounding_errors() {
    for (violation, real, rounded) in [
        ("(> Y_0 2.0001)", "unsat", "unsat"),
        ("(< Y_0 0)", "unsat", "unsat"),
        ("(> Y_0 2)", "unsat", "unknown"),
        ("(>= Y_0 2)", "sat", "unknown"),
        ("(>= Y_0 1.9999)", "sat", "sat"),
    ] {
        let folder = asking(violation);
        let (exact, answer) = (folder.answer(REAL), folder.answer(FLOAT));
        assert_eq!([&exact["verdict"], &answer["verdict"]], [real, rounded], "{violation}");
        assert_eq!(answer["runtime_dependent"] == true, rounded == "unknown", "{violation}");
        assert_eq!(
            answer["model"]["X_0"].as_f64().is_some_and(|x| x > 0.999),
            rounded != "unsat",
            "{violation}"
        );
    }
}

#[test]
fn a_person_gets_the_point_to_try() {
    let output = asking("(> Y_0 2)").command(FLOAT).output().unwrap();
    let remark = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.stdout, b"unknown\n");
    assert!(remark.contains("depends on the runtime") && remark.contains("(X_0 "), "{remark}");
}

#[test]
fn a_sum_that_cancels_errs_by_a_share_of_its_summands() {
    let folder =
        asking("(and (= X_0 X_1) (> Y_0 0.01))").with("net.onnx", network([1e7, 0.0, -1e7, 0.0], "Relu"));
    assert_eq!(folder.answer(REAL)["verdict"], "unsat");
    assert_eq!(folder.answer(FLOAT)["runtime_dependent"], true);
}

#[test]
fn a_saturating_function_does_not_hide_an_overflow() {
    let folder = asking("(> Y_0 2)").with("net.onnx", network([3e38, 0.0, 3e38, 0.0], "Sigmoid"));
    assert_eq!(folder.answer(REAL)["verdict"], "unsat");
    assert_eq!(folder.answer(FLOAT)["runtime_dependent"], true);
}

#[test]
fn the_error_of_library_functions_can_be_changed() {
    // The largest value is sigmoid(2) = 0.880797.
    let folder = asking("(> Y_0 0.8809)").with("net.onnx", network(WEIGHTS, "Sigmoid"));
    assert_eq!(folder.answer(FLOAT)["verdict"], "unsat");
    assert_eq!(folder.answer(&format!("{FLOAT} --library-error 10000"))["runtime_dependent"], true);
    folder.refuses(&format!("{FLOAT} --library-error nan"), 2, "expected a number");
}

#[test]
fn a_certificate_records_its_arithmetic() {
    let check = "check proof p.vnnlib --network net.onnx";
    for (name, verdict) in [("severe", "unsat"), ("b", "sat")] {
        let folder = Folder::new().with_benchmark("net.onnx", "etcs/etcs_2x12.onnx");
        let folder = folder.with_benchmark("p.vnnlib", &format!("vnnlib/etcs_{name}.vnnlib"));
        folder.text(&format!("{FLOAT} --proof proof"));
        assert_eq!(folder.text(check), format!("confirmed: {verdict}, in floating point\n"));
        folder.refuses(&format!("{check} --arithmetic real"), 1, "compute in floating point");
        folder.refuses(&format!("{check} --library-error 5"), 1, "library error of 4, and not of 5");
        folder.text(&format!("{REAL} --proof proof"));
        folder.refuses(&format!("{check} --arithmetic float"), 1, "about real numbers");
    }
}

#[test]
fn the_checker_works_out_the_rounding_errors_itself() {
    let folder = asking("(> Y_0 0.8809)").with("net.onnx", network(WEIGHTS, "Sigmoid"));
    folder.text(&format!("{FLOAT} --proof proof"));
    let mut proof = fs::read(folder.path("proof")).unwrap();
    let at = proof.windows(8).position(|bytes| bytes == 4f64.to_le_bytes()).unwrap();
    proof[at..at + 8].copy_from_slice(&1e4f64.to_le_bytes());
    let check = "check proof p.vnnlib --network net.onnx --library-error 10000";
    folder.with("proof", proof).refuses(check, 1, "is not justified");
}

#[test]
fn a_query_that_declares_a_floating_point_type_gets_it() {
    let query = "(vnnlib-version <2.0>)
        (declare-network f (declare-input X float32 [1,2]) (declare-output Y float32 [1,2]))
        (assert (and (>= X[0,0] 0.0) (<= X[0,0] 1.0) (>= X[0,1] 0.0) (<= X[0,1] 1.0) (> Y[0,0] 2.0)))";
    let folder = Folder::new().with("p.vnnlib", query);
    assert_eq!(folder.answer(REAL)["runtime_dependent"], true);
    assert_eq!(folder.answer(&format!("{REAL} --arithmetic real"))["verdict"], "unsat");
}

#[test]
fn robustness_needs_a_lead_beyond_the_rounding_errors() {
    // Class 0 leads by twice the second pixel.
    let folder = Folder::new().with("images.csv", "0,0.75,0.25\n");
    let robust = "robust images.csv --network net.onnx --arithmetic float --proof proofs --epsilon";
    let check = "check proofs images.csv --network net.onnx --range=-1,1 --epsilon";
    for (epsilon, verdict) in [("0.2", "unsat"), ("0.24999999", "unknown"), ("0.3", "sat")] {
        let answer = folder.answer(&format!("{robust} {epsilon} --range=-1,1"));
        assert_eq!(answer["verdict"], verdict);
        assert_eq!(answer["runtime_dependent"] == true, verdict == "unknown");
        assert!(
            verdict == "unknown" || folder.text(&format!("{check} {epsilon}")).contains("in floating point")
        );
    }
}

#[test]
fn a_network_in_a_loop_rounds_at_each_step() {
    // The output is the mean of the inputs, so x stays 1 over the real numbers.
    let system = |limit: &str| {
        let model = format!(
            "DECL network f = \"net.onnx\"; float [0, 2] x; INIT x = 1; TRANS x' = f(x, x)[0] / 2; TARGET x > {limit};"
        );
        Folder::new().with("loop.hys", model)
    };
    let solve = "loop.hys --max-depth 3 --arithmetic float --proof proof";
    assert_eq!(system("1").answer("loop.hys --max-depth 3")["verdict"], "unsat");
    let answer = system("1").answer(solve);
    assert_eq!((&answer["runtime_dependent"], &answer["depth"]), (&true.into(), &1.into()));
    let folder = system("1.0001");
    assert_eq!(folder.answer(solve)["verdict"], "unsat");
    assert!(folder.text("check proof loop.hys").contains("to 3, in floating point"));
}

#[cfg(unix)]
#[test]
fn the_competition_script_withdraws_a_proof_that_rounding_may_break() {
    for (violation, result) in [("(> Y_0 2)", "unknown"), ("(> Y_0 2.1)", "unsat"), ("(>= Y_0 2)", "sat")] {
        let folder = asking(violation);
        let mut script = Command::new(bundled("scripts/vnncomp/run_instance.sh"));
        script.env("ICPSOLVE", env!("CARGO_BIN_EXE_icpsolve")).args(["v1", "category"]);
        script.args(["net.onnx", "p.vnnlib", "result"].map(|name| folder.path(name))).arg("120");
        assert!(script.output().unwrap().status.success());
        assert_eq!(folder.read("result").lines().next(), Some(result));
    }
}
