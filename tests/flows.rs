//! Differential equations, induction, derivatives and plots in `.hys` files.

#[expect(dead_code, reason = "the other tests use the rest")]
mod networks;

use std::fs;

use networks::{Folder, bundled};
use serde_json::Value;

/// A system over `x`, `v` and the clock.
fn system(init: &str, trans: &str, target: &str) -> Folder {
    let model = format!(
        "DECL float x, v; float time, delta_time; INIT time = 0; {init}; TRANS time' = time + delta_time; {trans}; TARGET {target};"
    );
    Folder::new().with("m.hys", model)
}

/// The answer, whose certificate must check if it is a verdict.
fn certified(folder: &Folder, depths: &str) -> Value {
    let answer = folder.answer(format!("m.hys --threads 1 --proof proof {depths}").trim());
    let verdict = answer["verdict"].as_str().unwrap();
    let checked = folder.text(format!("check proof m.hys {depths}").trim());
    assert!(checked.starts_with(&format!("confirmed: {verdict}")), "{checked}");
    answer
}

const SWING: &str = "d.x / d.time = v; d.v / d.time = -x";

#[test]
fn a_flow_is_enclosed_to_nine_digits() {
    // The solution is 1/e = 0.3678794411...
    for (limit, verdict) in [("0.36787945", "sat"), ("0.36787944", "unsat")] {
        let folder = system("x = 1", "delta_time = 1; d.x / d.time = -x", &format!("x < {limit}"));
        assert_eq!(certified(&folder, "--max-depth 1")["verdict"], verdict);
    }
}

#[test]
fn during_sees_the_time_between_the_samples() {
    for (target, verdict) in
        [("x < 0.99", "unsat"), ("during(x < -0.99)", "sat"), ("during(x < -1.1)", "unsat")]
    {
        let folder = system("x = 1; v = 0", &format!("delta_time = 6.283; {SWING}"), target);
        assert_eq!(certified(&folder, "--max-depth 1")["verdict"], verdict, "{target}");
    }
}

#[test]
fn a_rotating_box_does_not_grow() {
    let folder = system(
        "0.9 <= x and x <= 1.1; -0.1 <= v and v <= 0.1",
        &format!("delta_time = 0.7; {SWING}"),
        "x > 1.11",
    );
    assert_eq!(certified(&folder, "--max-depth 30")["verdict"], "unsat");
    // The same boxes prove nothing about a target that is reached.
    let reached = folder.read("m.hys").replace("1.11", "1.1001");
    folder.with("m.hys", reached).refuses("check proof m.hys", 1, "do not exclude the target");
}

#[test]
fn a_step_of_free_length_may_end_before_a_blow_up_but_not_after() {
    let growth = "delta_time >= 0 and delta_time <= 2; d.x / d.time = x^2";
    assert_eq!(certified(&system("x = 1", growth, "x > 3"), "--max-depth 1")["verdict"], "sat");
    let answer = system("x = 1", "delta_time = 2; d.x / d.time = x^2", "time > 1")
        .text("m.hys --max-depth 1 --timeout 2");
    assert!(!answer.contains("UNSAFE"), "{answer}");
}

#[test]
fn several_solutions_are_all_covered() {
    let answer = system("x = 0", "delta_time = 1; d.x / d.time = sqrt(abs(x))", "x > 0.2")
        .text("m.hys --max-depth 1 --timeout 2");
    assert!(!answer.contains("No run reaches"), "{answer}");
}

#[test]
fn a_right_side_that_jumps_proves_no_run() {
    // Both sides push x to zero, where it cannot rest.
    let folder = system("x = 0.5; 1 / 0 = 5", "delta_time = 2; d.x / d.time = -tanh(1 / x)", "time > 1");
    let answer = folder.text("m.hys --max-depth 1 --timeout 2");
    assert!(!answer.contains("UNSAFE"), "{answer}");
}

#[test]
fn an_invariant_holds_throughout_a_step() {
    // A throw at 10 m/s is back on the ground after 2 s, and passes 5 m on the way. The swing passes 10.
    let throw = "delta_time = 2; d.x / d.time = v; d.v / d.time = -10";
    let swing = &format!("delta_time = 3; {SWING}");
    for (motion, invariant, verdict) in [
        (throw, "x(time) < 5", "unsat"),
        (throw, "x(time) <= 5", "sat"),
        (throw, "x(time) >= 0", "sat"),
        (throw, "x(time) <= 10 * time", "sat"),
        (throw, "x(time) <= 9.9 * time", "unsat"),
        (throw, "x(time) <= 10 * time + 0 * time(time)", "unsat"),
        (swing, "x(time) <= 9.5", "unsat"),
        (swing, "x(time) <= 11.5", "sat"),
    ] {
        let folder = system("x = 0; v = 10", &format!("{motion}; {invariant}"), "time > 0");
        assert_eq!(certified(&folder, "--max-depth 1")["verdict"], verdict, "{invariant}");
    }
}

#[test]
fn a_step_without_a_longest_length_ends_with_its_invariant() {
    let fall = "d.x / d.time = v; d.v / d.time = 2; x(time) >= 0";
    // The parabola dips below zero and comes back only if it starts below 4.
    for (start, verdict) in [("3.9", "unsat"), ("4.1", "sat")] {
        let folder = system(&format!("x = {start}; v = -4"), fall, "x > 5");
        assert_eq!(certified(&folder, "--max-depth 1")["verdict"], verdict);
    }
}

#[test]
fn invariants_that_may_take_turns_get_a_warning() {
    let motion = "delta_time = 1; d.x / d.time = -1; d.v / d.time = 1";
    for (invariant, warns) in [("x(time) >= 0.4 or v(time) >= 0.4", true), ("x > 0 -> v(time) >= 0.4", false)]
    {
        let output = system("x = 1; v = 0", &format!("{motion}; {invariant}"), "v > 0.9")
            .command("m.hys --max-depth 1")
            .output()
            .unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr).contains("may take turns"), warns);
    }
}

#[test]
fn an_objective_is_taken_at_the_depth_that_a_tube_has_found() {
    let folder = system("x >= 1; x <= 2", "delta_time = 1; d.x / d.time = -1", "x < -0.5");
    let answer = folder.answer("m.hys --max-depth 3 --minimize x");
    assert_eq!(answer["depth"], 2);
    assert!((answer["bounds"][0].as_f64().unwrap() + 1.0).abs() < 1e-3, "{answer}");
}

#[test]
fn a_tube_converges_under_high_gains() {
    // An inverted pendulum on a cart. Its errors grow without end if they are reduced to boxes.
    let model = "DECL float p, q, x, v, u, time, delta_time;
        INIT time = 0; p = 0; q = 0; x >= 0.009; x <= 0.01; v = 0;
        TRANS time' = time + delta_time; delta_time = 0.02; u = tanh(24*p + 21*q + 85*x + 17*v);
            d.p / d.time = q; d.q / d.time = 2*u; d.x / d.time = v; d.v / d.time = 30.6*sin(x) - 6.2*u*cos(x) - 0.2*v;
        TARGET abs(x) > 0.02;";
    let folder = Folder::new().with("m.hys", model);
    assert_eq!(certified(&folder, "--max-depth 800")["verdict"], "unsat");
}

#[test]
fn a_guard_is_judged_at_the_start_of_its_step() {
    let modes = "delta_time = 1; x < 1 -> d.x / d.time = 2 * x; x >= 1 -> d.x / d.time = -x";
    let answer = certified(&system("x = 0.5", modes, "time > 1"), "--max-depth 2");
    let [low, high] = [0, 1].map(|end| answer["model"]["x@2"][end].as_f64().unwrap());
    let exact = 0.5 * 1f64.exp();
    assert!(low <= exact && exact <= high && high - low < 1e-9, "{answer}");
}

#[test]
fn induction_proves_safety_for_ever_once_its_base_is_long_enough() {
    let model = "DECL float x, y; INIT abs(x) <= 0.5; abs(y) <= 0.5; TRANS x' = -0.9*y; y' = 0.9*x; TARGET abs(x) > 1;";
    let folder = Folder::new().with("m.hys", model);
    assert_eq!(certified(&folder, "")["safe"], true);
    assert!(folder.text("check proof m.hys").contains("from depth 0 on"));
    // The step is the same here, but the second depth is in the target.
    let folder = folder.with("m.hys", model.replace("abs(y) <= 0.5", "abs(y) <= 5"));
    assert_eq!(folder.answer("m.hys")["verdict"], "sat");
}

#[test]
fn during_sees_the_state_after_a_clock_is_reset() {
    let model = "DECL float x, time, delta_time; INIT time = 0; x = 0; TRANS time' = 0; delta_time = 1; d.x / d.time = 1; TARGET during(x - time > 3.5);";
    assert_eq!(certified(&Folder::new().with("m.hys", model), "")["verdict"], "sat");
}

#[test]
fn a_tube_takes_zero_over_zero_for_any_number() {
    let folder = system("x = 0; v = 0", "delta_time = 1; d.x / d.time = 0; v' = x / x'", "v > 1");
    assert_eq!(certified(&folder, "--max-depth 2")["verdict"], "sat");
}

#[test]
fn a_failed_induction_shows_its_step() {
    let folder = Folder::new().with("m.hys", "DECL int n; INIT n = 0; TRANS n' = n + 2; TARGET n = -1;");
    let answer: Value = serde_json::from_str(&folder.text("m.hys --json --timeout 3")).unwrap();
    assert_eq!(answer["verdict"], "timeout");
    assert!(
        answer.get("depth").is_none()
            || answer["induction_failure"] == serde_json::json!({"n@0": -3, "n@1": -1}),
        "{answer}"
    );
}

#[test]
fn the_continuous_train_is_safe_for_ever() {
    let model = fs::read_to_string(bundled("benchmarks/loop/continuous_train.hys"))
        .unwrap()
        .replace("../etcs/etcs_2x12", "net");
    let folder = Folder::new().with_benchmark("net.onnx", "etcs/etcs_2x12.onnx").with("m.hys", model);
    assert_eq!(certified(&folder, "")["safe"], true);
}

#[test]
fn derivatives_follow_the_chain_rule_and_span_a_kink() {
    for (condition, verdict) in [
        ("x = 0.5; abs(diff(sin(x^2) / exp(x), x) - 0.4376) > 0.001", "unsat"),
        ("x = 0.5; y = 0.25; diff(f(x, y)[1], y) = -1", "sat"),
        ("x = 0; diff(abs(x), x) = 0.3", "sat"),
        ("diff(abs(x), x) > 1", "unsat"),
        // The term is x, though the chain rule gives zero times infinity.
        ("x = 0; diff(nrt(x^3, 3), x) > 0.5", "sat"),
        ("x = 0; diff(nrt(x, 3)^3, x) > 0.5", "sat"),
        ("x = 0; diff(sqrt(abs(x)) * sqrt(abs(x)), x) > 0.5", "sat"),
        ("x = 0; y = 1; diff(ite(y > 0, x, nrt(x, 3)), x) != 1", "unsat"),
        ("x = -1; diff(log(x), x) > 0", "sat"),
        ("x > 0; diff(log(x), x) < 0", "unsat"),
        // The two kinks cancel.
        ("x = 0; diff(relu(x) - relu(-x), x) != 1", "unsat"),
    ] {
        let folder = Folder::new()
            .with("m.hys", format!("DECL network f = \"net.onnx\"; float [-1, 1] x, y; EXPR {condition};"));
        assert_eq!(certified(&folder, "")["verdict"], verdict, "{condition}");
    }
}

#[test]
fn a_flow_may_follow_the_gradient_of_a_root_or_a_logarithm_that_is_smooth_everywhere() {
    // From 1, the solutions reach 0.43987 and 0.21790.
    for (potential, end) in [("sqrt(1 + x^2)", "0.43987"), ("log(1 + x^2)", "0.21790")] {
        let descent = format!("delta_time = 1; d.x / d.time = -diff({potential}, x)");
        let folder = system("x = 1", &descent, &format!("abs(x - {end}) < 0.0001"));
        assert_eq!(certified(&folder, "--max-depth 1")["verdict"], "sat", "{potential}");
    }
}

#[test]
fn forms_without_a_meaning_are_refused() {
    for (trans, target, cause) in [
        ("d.x / d.time <= 1", "x > 1", "an equation has the form"),
        ("d.x / d.time = floor(x)", "x > 1", "a moving variable passes through"),
        ("d.x / d.time = 1", "!during(x > 1)", "not under a negation"),
        ("during(x > 1)", "x > 1", "only in TARGET"),
        ("d.x / d.time = 1; x(time) != 1", "x > 1", "is not negated"),
        ("d.x / d.time = 1; x(time) > 1 -> v(time) < 1", "x > 1", "is not negated"),
        ("x' = x", "x(time) > 1", "only in TRANS"),
        ("x' = diff(floor(x), x)", "x > 1", "has no derivative"),
    ] {
        system("x = 0", trans, target).refuses("m.hys", 1, cause);
    }
}

#[test]
fn a_plot_has_an_enclosure_for_each_step() {
    let folder = system("0.9 <= x and x <= 1.1; v = 0", &format!("delta_time = 0.7; {SWING}"), "x > 1.2");
    folder.text("m.hys --max-depth 5 --plot runs.svg --axes x v");
    let picture = folder.read("runs.svg");
    let line = |id: &str| picture.lines().find(|line| line.contains(&format!("id=\"{id}\""))).unwrap();
    assert_eq!([line("enclosures"), line("runs")].map(|line| line.matches("<path").count()), [6, 12]);
    assert!(line("target").contains("d=\"M"));
    folder.refuses("m.hys --plot runs.svg --axes x w", 1, "which has: x, v, time");
}
