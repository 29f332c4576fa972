//! Integers, polynomials and functions that no splitting of boxes decides.

use super::{expect, run};

fn script(sort: &str, assertion: &str) -> String {
    let declared: String = ["x", "y", "z", "w"].map(|name| format!("(declare-const {name} {sort})")).concat();
    format!("{declared} (assert (and {assertion})) (check-sat)")
}

#[track_caller]
fn decides(sort: &str, cases: &[(&str, &str)]) {
    cases.iter().for_each(|(assertion, verdict)| expect(&script(sort, assertion), verdict));
}

#[test]
fn linear_integers_need_no_bounds() {
    let strip =
        "(<= 0 (- (* 5170000000 x) (* 3010000001 y)) 9999999) (<= 1 (- (* 5170000001 x) (* 3010000000 y))";
    decides(
        "Int",
        &[
            ("(= (mod x 4) 0) (= (mod x 2) 1)", "unsat"),
            ("(<= 1 (- (* 3 x) (* 3 y) z) 2) (= (* 3 w) z)", "unsat"),
            ("(= (+ (* 6 x) (* 10 y) (* 15 z)) 7) (> x 1000000) (> y x)", "sat"),
            (&format!("{strip} 100000)"), "unsat"),
            (
                "(<= 1 (- (* 4 x) (* 4 z))) (<= 1 (- (* 4 y) (* 4 z))) (<= (+ (* 4 x) (* 3 y)) (+ (* 7 z) 6))",
                "unsat",
            ),
        ],
    );
}

#[test]
fn remainders_of_products_and_by_variables() {
    decides(
        "Int",
        &[
            ("(= (mod (* x (+ x 1)) 2) 1)", "unsat"),
            ("(= (+ (* x x) (* y y)) (+ (* 4 z) 3))", "unsat"),
            ("(= (+ (* x x) (* y y)) (+ (* 4 z) 1)) (> z 50)", "sat"),
            ("(distinct y 0) (= (mod (* (+ x 4) y) y) 2)", "unsat"),
            ("(> y 0) (= (mod x y) 0) (distinct (mod (* 5 x) y) 0)", "unsat"),
        ],
    );
}

#[test]
fn polynomials_may_touch() {
    decides(
        "Real",
        &[
            ("(< (* (+ (* x x) (* y y)) (+ (* z z) (* w w))) (^ (+ (* x z) (* y w)) 2))", "unsat"),
            ("(< (+ (* x x x x y y) (* x x y y y y) 1) (* 3 x x y y))", "unsat"),
            ("(<= (+ (* x x x x y y) (* x x y y y y) 1) (* 3 x x y y)) (< x 0 y)", "sat"),
            ("(= (* y y) 5) (= (* x y y y) (* 5 z y)) (distinct x z)", "unsat"),
            ("(< 0 x y) (< 0 z) (> (/ z y) (/ z x))", "unsat"),
            ("(<= 2.57726351717153 x) (= (^ x 1.7) 5)", "unsat"),
            ("(<= 2.577263 x) (= (^ x 1.7) 5)", "sat"),
        ],
    );
}

#[test]
fn angles_have_exact_witnesses() {
    decides(
        "Real",
        &[
            ("(<= (- 1) x 1) (>= (* 2 (arcsin x)) real.pi)", "sat"),
            ("(<= 0 x 6.3) (= (cos x) (- 0.6)) (= (sin x) 0.8)", "sat"),
            ("(<= 0 x 3) (= (cos x) (- 0.6)) (= (sin x) (- 0.8))", "unsat"),
        ],
    );
}

/// The warnings of a run with a certificate, and whether the checker confirms that.
fn certified(script: &str) -> (String, bool) {
    let proof = tempfile::NamedTempFile::new().unwrap();
    let path = proof.path().to_str().unwrap();
    let solved = run(&["-", "--proof", path, "--threads", "1", "--timeout", "600"], script);
    assert_eq!(solved.stdout, b"unsat\n", "{script}");
    (String::from_utf8(solved.stderr).unwrap(), run(&["check", path, "-"], script).status.success())
}

#[test]
fn slopes_and_symmetries_have_certificates() {
    for assertion in [
        "(< x y) (> (- (sin x) (sin y)) (- y x))",
        "(< x y) (> (* 4 (- (sigmoid y) (sigmoid x))) (- y x))",
        "(<= (- 1) x 1) (< (arccos x) 0)",
        "(> (* (tanh x) (tanh x)) (* x x))",
        "(<= 0 (+ x y) 0) (< (cos x) (cos y))",
    ] {
        assert_eq!(certified(&script("Real", assertion)), (String::new(), true), "{assertion}");
    }
}

#[test]
fn a_long_chain_needs_no_pivots() {
    let declared: String = (0..=2000).map(|i| format!("(declare-const x{i} Real)")).collect();
    let links: String = (0..2000).map(|i| format!("(assert (< x{i} x{}))", i + 1)).collect();
    expect(&format!("{declared} {links} (check-sat)"), "sat");
}
