//! `--minimize` and `--maximize`, through the binary.

mod smtlib_support;

use serde_json::{Value, json};
use smtlib_support::{answers, run};

fn optimum(flag: &str, term: &str, text: &str) -> Value {
    answers(&["-", flag, term, "--timeout", "120"], text).remove(0)
}

#[track_caller]
fn assert_encloses(answer: &Value, optimum: f64, slack: f64) {
    let [low, high] = [0, 1].map(|end| answer["bounds"][end].as_f64().unwrap_or(f64::NAN));
    assert!(low - slack <= optimum && optimum <= high + slack && high - low <= 1e-6, "{answer}");
    assert_eq!((&answer["verdict"], &answer["converged"]), (&json!("sat"), &json!(true)));
}

const DISC: &str =
    "(declare-const x Real) (declare-const y Real) (assert (<= (+ (* x x) (* y y)) 1)) (check-sat)";

#[test]
fn a_narrow_well_in_a_wide_range_is_found() {
    let cost = |x: f64| x * x - 0.3 * (-(200.0 * (x - 0.5)).powi(2)).exp();
    let least = (0..100_000).map(|step| cost(0.4999 + f64::from(step) * 1e-9)).fold(0.0, f64::min);
    let answer =
        optimum("--minimize", "x^2 - 0.3*exp(-((200*(x - 0.5))^2))", "DECL float [-200, 200] x; EXPR true;");
    assert_encloses(&answer, least, 1e-12);
}

#[test]
fn both_notations_and_both_directions_work() {
    assert_encloses(&optimum("--maximize", "(+ x y)", DISC), 2f64.sqrt(), 0.0);
    assert_encloses(&optimum("--minimize", "-x + 2*y", DISC), -(5f64.sqrt()), 0.0);
}

#[test]
fn the_bounds_on_an_integer_meet() {
    let script = "(declare-const n Int) (assert (< (* n n) 1000)) (maximize (+ n 1)) (check-sat)";
    let answer = answers(&["-"], script).remove(0);
    assert_eq!((&answer["bounds"], &answer["model"]), (&json!([32.0, 32.0]), &json!({"n": 31})));
}

#[test]
fn an_infimum_need_not_be_reached() {
    assert_encloses(
        &optimum("--minimize", "x", "(declare-const x Real) (assert (> x 0.1)) (check-sat)"),
        0.1,
        0.0,
    );
}

#[test]
fn pushed_assertions_count_until_they_are_popped() {
    let script = "(declare-const x Real [1, 9]) (push) (assert (>= x 2.5)) (check-sat) (pop) (check-sat)";
    let text = String::from_utf8(run(&["-", "--minimize", "x"], script).stdout).unwrap();
    let bounds: Vec<&str> = text.lines().collect();
    assert!(
        bounds[1].starts_with("; minimum in [2.5") && bounds[3].starts_with("; minimum in [1.0"),
        "{text}"
    );
}

#[test]
fn unbounded_and_infeasible_problems_claim_no_optimum() {
    let unbounded = optimum("--maximize", "x", "(declare-const x Real) (assert (> x 0)) (check-sat)");
    assert!(unbounded["bounds"][0].as_f64().unwrap() > 1e15, "{unbounded}");
    assert_eq!((&unbounded["bounds"][1], &unbounded["converged"]), (&Value::Null, &json!(false)));
    let infeasible = optimum("--maximize", "x", "(declare-const x Real [1, 0]) (check-sat)");
    assert_eq!((&infeasible["verdict"], infeasible.get("bounds")), (&json!("unsat"), None));
}

#[test]
fn a_wrong_objective_is_refused() {
    for (term, cause) in
        [("(< x y)", "expected a number"), ("x + z", "`z`"), ("(+ x z)", "`z` is not declared")]
    {
        let output = run(&["-", "--minimize", term], DISC);
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(message.contains("--minimize:1:") && message.contains(cause), "{message}");
        assert_eq!(output.status.code(), Some(1));
    }
    assert_eq!(run(&["-", "--minimize", "x", "--maximize", "y"], DISC).status.code(), Some(2));
}
