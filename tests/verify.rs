//! `icpsolve verify` and `supports`, as a user and as VNN-COMP's harness call them.

mod networks;

use std::io::Write;
use std::process::Stdio;

use networks::{Folder, WEIGHTS, network, property};

const VERIFY: &str = "verify p.vnnlib --network net.onnx";

/// Holds at (1, 0.25) and nowhere else.
const ONE_POINT: &str = "(and (>= Y_0 1.25) (>= Y_1 0.75))";
const ONE_POINT_ANSWER: &str = "sat\n((X_0 1.0)\n (X_1 0.25)\n (Y_0 1.25)\n (Y_1 0.75))\n";

fn asking(violation: &str) -> Folder {
    Folder::new().with("p.vnnlib", property(violation))
}

/// A VNN-LIB 2.0 query about the networks `f` and `g` on one input in the unit square.
fn two_networks(twin: &str, violation: &str) -> Folder {
    let query = format!(
        "(vnnlib-version <2.0>)
        (declare-network f (declare-input X real [1,2]) (declare-output Y real [1,2]))
        (declare-network g {twin} (declare-input U real [1,2]) (declare-output V real [1,2]))
        (assert (and (>= X[0,0] 0.0) (<= X[0,0] 1.0) (>= X[0,1] 0.0) (<= X[0,1] 1.0)))
        (assert (and (== U[0,0] X[0,0]) (== U[0,1] X[0,1])))
        (assert {violation})"
    );
    Folder::new().with("p.vnnlib", query).with("double.onnx", network(WEIGHTS.map(|w| 2.0 * w), "Relu"))
}

#[test]
fn a_counterexample_lists_every_input_and_then_every_output() {
    assert_eq!(asking(ONE_POINT).text(VERIFY), ONE_POINT_ANSWER);
    let model = serde_json::json!({"X_0": 1, "X_1": 0.25, "Y_0": 1.25, "Y_1": 0.75});
    assert_eq!(asking(ONE_POINT).answer(VERIFY)["model"], model);
}

#[test]
fn a_strict_comparison_differs_from_a_weak_one() {
    assert_eq!(asking("(> Y_0 2)").text(VERIFY), "unsat\n");
    assert_eq!(asking("(>= Y_0 2)").answer(VERIFY)["verdict"], "sat");
}

#[test]
fn the_inputs_of_a_counterexample_are_float32_values() {
    let folder = Folder::new().with_benchmark("net.onnx", "etcs/etcs_2x12.onnx");
    let answer = folder.with_benchmark("p.vnnlib", "vnnlib/etcs_b.vnnlib").answer(VERIFY);
    for name in ["X_0", "X_1", "X_2"] {
        let value = answer["model"][name].as_f64().unwrap();
        assert_eq!(f64::from(value as f32), value);
    }
}

#[test]
fn version_2_answers_tensor_by_tensor() {
    let query = "(vnnlib-version <2.0>)
        (declare-network f
            (declare-input X real [2,2]) (declare-hidden Z real [2,2] \"z\") (declare-output Y real [2,2]))
        (assert (and (== X[0,0] 1.0) (== X[0,1] 2.0) (== X[1,0] 0.5) (== X[1,1] 0.25) (< Z[0,1] 0.0)))";
    let lines =
        "sat|X real [2,2]|1.0|2.0|0.5|0.25|Z real [2,2]|3.0|-1.0|0.75|0.25|Y real [2,2]|3.0|0.0|0.75|0.25|";
    assert_eq!(Folder::new().with("p.vnnlib", query).text(VERIFY), lines.replace('|', "\n"));
}

#[test]
fn one_query_compares_several_networks() {
    let both = "verify p.vnnlib --network g=double.onnx --network f=net.onnx";
    let gains = |twin, gain, call| {
        two_networks(twin, &format!("(> (- V[0,0] Y[0,0]) {gain})")).answer(call)["verdict"].clone()
    };
    assert_eq!(gains("(isomorphic-to f)", "1.9", both), "sat");
    assert_eq!(gains("", "2.1", both), "unsat");
    assert_eq!(gains("(equal-to f)", "0.1", VERIFY), "unsat");
}

#[test]
fn each_declared_network_takes_one_file() {
    let folder = two_networks("", "(> Y[0,0] 0.0)");
    folder.refuses(VERIFY, 1, "write --network NAME=net.onnx");
    folder.refuses("verify p.vnnlib --network f=net.onnx", 1, "the network `g` needs one file");
    folder.refuses("verify p.vnnlib --network h=net.onnx", 1, "declares no network `h`");
    asking(ONE_POINT).refuses(&format!("{VERIFY} --network net.onnx"), 1, "about one network, but 2");
}

#[test]
fn an_equal_network_may_be_given_its_twin_s_model_again() {
    let folder =
        two_networks("(equal-to f)", "(> V[0,0] Y[0,0])").with("copy.onnx", network(WEIGHTS, "Relu"));
    let call = "verify p.vnnlib --network f=net.onnx --network g=";
    assert_eq!(folder.text(&format!("{call}copy.onnx")), "unsat\n");
    folder.refuses(&format!("{call}double.onnx"), 1, "its file differs");
}

/// Whether `verify` and `check` both call the refutation vacuous.
fn is_vacuous(folder: &Folder, networks: &str) -> bool {
    let calls = ["verify p.vnnlib --proof p.proof", "check p.proof p.vnnlib"];
    let [verified, checked] = calls.map(|call| {
        let output = folder.command(&format!("{call} {networks} --json")).output().unwrap();
        let answer: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        let is_warned = String::from_utf8_lossy(&output.stderr).contains("no input meets the constraints");
        assert!(answer["verdict"] == "unsat" && is_warned == (answer["vacuous"] == true), "{output:?}");
        is_warned
    });
    assert_eq!(verified, checked);
    verified
}

#[test]
fn a_refutation_is_vacuous_if_no_input_meets_the_constraints() {
    for (violation, expected) in [
        ("(and (>= X_0 2) (> Y_0 0))", true),
        ("(and (> X_0 1) (> Y_0 0))", true),
        ("(and (> (+ X_0 X_1) 2) (> Y_0 0))", true),
        ("(< (* X_0 X_1) 0)", true),
        ("(or (and (>= X_0 2) (> Y_0 0)) (and (< X_1 0) (> Y_1 0)))", true),
        ("(not (or (<= X_0 1) (> Y_0 5)))", true),
        ("(> Y_0 5)", false),
        ("(and (> Y_0 1) (< Y_0 1))", false),
        ("(and (>= X_0 1) (> Y_0 5))", false),
        ("(or (and (>= X_0 2) (> Y_0 0)) (and (< X_1 1) (> Y_1 5)))", false),
    ] {
        assert_eq!(is_vacuous(&asking(violation), "--network net.onnx"), expected, "{violation}");
    }
    // The first output is the first input, and the second is a constant.
    for violation in ["(> Y_0 1)", "(> Y_1 1)"] {
        let folder = asking(violation).with("net.onnx", network([1.0, 0.0, 0.0, 0.0], "Identity"));
        assert!(!is_vacuous(&folder, "--network net.onnx"), "{violation}");
    }
    let both = "--network f=net.onnx --network g=double.onnx";
    assert!(is_vacuous(&two_networks("", "(and (> U[0,0] X[0,0]) (> V[0,0] 0.0))"), both));
    assert!(!is_vacuous(&two_networks("", "(> V[0,0] 9.0)"), both));
}

#[test]
fn the_verdict_is_printed_although_the_certificate_cannot_be_written() {
    let output = asking("(> Y_0 2)").command(&format!("{VERIFY} --proof lost/p.proof")).output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &b"unsat\n"[..]));
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("error: cannot write the certificate lost/p.proof")
    );
}

#[test]
fn a_network_that_is_cut_short_anywhere_is_refused() {
    let whole = network(WEIGHTS, "Relu");
    (0..whole.len()).fold(asking(ONE_POINT), |folder, length| {
        let folder = folder.with("net.onnx", &whole[..length]);
        folder.refuses(VERIFY, 1, "net.onnx: the file is truncated");
        folder
    });
}

#[test]
fn a_bad_network_is_refused_with_its_cause() {
    for (model, cause) in [
        (network(WEIGHTS, "Det"), "net.onnx: unsupported operator"),
        (network([1.0, f32::NAN, 1.0, 1.0], "Relu"), "tensor \"w\": a weight is NaN"),
        (network([1.0, 1.0, 1.0, f32::NEG_INFINITY], "Relu"), "tensor \"w\": a weight is -inf"),
        (property(ONE_POINT).into(), "is not an ONNX model"),
    ] {
        asking(ONE_POINT).with("net.onnx", model).refuses(VERIFY, 1, cause);
    }
    asking(ONE_POINT).refuses("verify p.vnnlib --network lost.onnx", 1, "lost.onnx: ");
}

#[test]
fn a_property_that_does_not_fit_is_refused_with_its_place() {
    let declaring = |members: &str| format!("(vnnlib-version <2.0>)\n(declare-network f {members})");
    for (text, cause) in [
        (property("true") + "(declare-const X_2 Real)", "p.vnnlib:7:16: the property declares `X_2`, but"),
        (property("true") + "(declare-const Y_9 Real)", "`Y_9`, but the network has 2 outputs"),
        ("(declare-const X_0 Real)".into(), "has 2 inputs, but the property does not declare `X_1`"),
        (property("(> Y_2 0)"), "p.vnnlib:6:12: "),
        (
            declaring("(declare-input X real [1,3]) (declare-output Y real [1,2])"),
            "p.vnnlib:2:35: `X` has the shape [1, 3], but the model's tensor \"x\" has [1, 2]",
        ),
        (
            declaring("(declare-input X real [2]) (declare-output Y real [2]) (declare-output Z real [2])"),
            "the query declares 2 outputs, but the model has 1",
        ),
    ] {
        Folder::new().with("p.vnnlib", text).refuses(VERIFY, 1, cause);
    }
}

#[test]
fn packed_files_are_unpacked() {
    let pack = |bytes: &[u8]| {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(bytes).unwrap();
        packer.finish().unwrap()
    };
    let folder = Folder::new().with("p.vnnlib.gz", pack(property("(> Y_1 2)").as_bytes()));
    let folder = folder.with("net.onnx.gz", pack(&network(WEIGHTS, "Relu")));
    assert_eq!(folder.text("verify p.vnnlib.gz --network net.onnx.gz"), "unsat\n");
}

#[test]
fn the_time_limit_holds_while_reading() {
    let folder = Folder::new();
    for (flags, start) in [("", "timed-out\n"), (" --json", "{\"verdict\":\"timeout\"")] {
        let mut command = folder.command(&format!("verify - --network net.onnx --timeout 0.05{flags}"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let _never_ends = child.stdin.take();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stdout.starts_with(start.as_bytes()), "{output:?}");
    }
}

#[test]
fn capabilities_come_one_a_line() {
    let folder = Folder::new();
    assert_eq!(folder.text("--name"), "icpsolve\n");
    assert_eq!(folder.text("supports --onnx-element-types"), "real\nfloat16\nbfloat16\nfloat32\nfloat64\n");
    assert!(folder.text("supports --onnx-operators").contains("\nSigmoid\n"));
    folder.refuses("supports --magic", 2, "--vnnlib-versions");
}

#[cfg(unix)]
#[test]
fn the_competition_script_always_writes_a_result_file() {
    let result = |folder: Folder, network: &str, timeout: &str| {
        let status = std::process::Command::new(networks::bundled("scripts/vnncomp/run_instance.sh"))
            .env("ICPSOLVE", env!("CARGO_BIN_EXE_icpsolve"))
            .args(["v1", "test"])
            .args([network, "p.vnnlib", "the result.txt"].map(|name| folder.path(name)))
            .arg(timeout)
            .output();
        assert!(status.unwrap().status.success());
        folder.read("the result.txt")
    };
    assert_eq!(result(asking(ONE_POINT), "lost.onnx", "60"), "error\n");
    // A named pipe that nobody writes to never ends.
    let stuck = Folder::new();
    assert!(std::process::Command::new("mkfifo").arg(stuck.path("p.vnnlib")).status().unwrap().success());
    assert_eq!(result(stuck, "net.onnx", "0.05"), "timeout\n");
    assert_eq!(result(asking("(> Y_0 3)"), "net.onnx", "60"), "unsat\n");
    assert_eq!(result(asking(ONE_POINT), "net.onnx", "60"), ONE_POINT_ANSWER);
}
