//! What the clients of other solvers send: preludes, functions, cores and objectives.

use serde_json::json;

use super::{answers, expect, responses};

const XY: &str = "(declare-const x Real) (declare-const y Real)";

#[test]
fn a_prelude_may_declare_what_no_term_uses() {
    expect(
        "(declare-sort U 0) (declare-fun u (U) Real) (declare-const a (Array Int (_ BitVec 8)))
         (declare-datatypes ((L 1)) ((par (T) ((nil) (cons (hd T) (tl (L T)))))))
         (declare-datatypes () ((Colour red green))) (define-fun same ((v U)) Bool (= v v))
         (push) (declare-datatype P ((pair (exp Real)))) (pop)
         (declare-const n Int) (assert (= (rem 7 n) (- 1))) (assert (< (- 3) n (- (exp 0) 1)))
         (check-sat-using (then simplify smt)) (get-model)",
        "sat ( (define-fun n () Int (- 2)) )",
    );
    let (text, _) = responses("(declare-datatype P ((pair (exp Real)))) (assert (> (exp 1) 0))");
    assert!(text.contains("`exp` cannot be used"), "{text}");
}

#[test]
fn functions_give_equal_values_for_equal_arguments() {
    let declared = format!("{XY} (declare-fun f (Real) Real) (declare-fun p (Bool Real) Bool)");
    expect(&format!("{declared} (assert (<= x y x)) (assert (< (f x) (f y))) (check-sat)"), "unsat");
    expect(
        &format!(
            "{declared} (assert (p (< x y) 1)) (assert (not (p true 1))) (check-sat) (assert (< x y)) (check-sat)"
        ),
        "sat unsat",
    );
    let far: String = (1..40).map(|i| format!("(assert (> (f (* {i} y)) (- {i})))")).collect();
    expect(
        &format!("{declared} (assert (< (f x) (- 50))) {far} (assert (<= x (* 39 y) x)) (check-sat)"),
        "unsat",
    );
    expect(
        "(declare-fun pow (Int) Int) (declare-const n Int) (assert (< 1 n 3)) (assert (= (pow n) 7))
         (check-sat) (get-value ((pow 2) (pow 3))) (get-model)",
        "sat (((pow 2) 7) ((pow 3) 0)) ( (define-fun n () Int 2) (define-fun pow ((x!0 Int)) Int (ite (= x!0 2) 7 0)) )",
    );
}

#[test]
fn a_core_holds_only_what_is_needed() {
    expect(
        &format!(
            "{XY} (declare-const p Bool) (declare-const q Bool) (assert (! (> y 0) :named idle))
             (assert (! (< (* x x) 1) :named |small x|)) (assert (=> p (> x 2)))
             (push) (assert (! (> x 3) :named big)) (check-sat) (get-unsat-core) (get-unsat-assumptions) (pop)
             (check-sat-assuming ((not q) p)) (get-unsat-assumptions) (get-unsat-core)
             (check-sat q) (get-unsat-core)"
        ),
        "unsat (|small x| big) () unsat (p) (|small x| p) sat \
         (error \"there is no core: the last command to check or change the assertions gave no `unsat`\")",
    );
}

#[test]
fn objectives_come_in_order_of_priority() {
    let script = format!("{XY} (assert (<= 0 y x)) (assert (<= (* 3 x) 1)) (maximize x) (minimize (- x y))");
    let (text, _) = responses(&format!("{script} (check-sat) (get-objectives) (get-value (y))"));
    assert!(text.ends_with("(objectives (x (/ 1.0 3.0)) ((- x y) 0.0) ) ((y (/ 1.0 3.0)))"), "{text}");
    let (text, _) = responses(&format!("{XY} (assert (> x 1)) (minimize x) (check-sat) (get-objectives)"));
    assert!(text.contains("(x (interval 1.0 1.0000"), "{text}");
}

#[test]
fn the_lightest_soft_constraints_are_broken() {
    let (text, _) = responses(&format!(
        "{XY} (assert-soft (< x 1)) (assert-soft (> y x) :id later) (assert-soft (> x 5) :weight 2.5)
         (assert-soft (< y 0) :id later :weight 3) (push) (assert-soft (< x 0) :weight 9) (pop)
         (check-sat) (get-objectives) (get-value ((> x 5) (< y 0)))"
    ));
    assert!(text.ends_with("(objectives ( 1.0) (later 1) ) (((> x 5) true) ((< y 0) true))"), "{text}");
}

#[test]
fn only_a_ray_proves_an_objective_unbounded() {
    let unbounded = |constraint: &str| {
        let script = format!("{XY} (declare-const n Int) (assert {constraint}) (maximize x) (check-sat)");
        answers(&["-", "--timeout", "60"], &script).remove(0).get("unbounded").cloned()
    };
    assert_eq!(
        unbounded("(and (<= x (abs y)) (or (< y 0) (< x 0)) (= (mod n 3) 1) (< x n))"),
        Some(json!(true))
    );
    assert_eq!(unbounded("(and (<= x y) (or (< y 1e400) (< x 0)))"), None);
    assert_eq!(unbounded("(<= (* x x) 1e800)"), None);
}

#[test]
fn statistics_are_attributes() {
    let (text, _) = responses("(check-sat) (get-info :all-statistics)");
    assert!(text.starts_with("sat (:") && text.contains(":conflicts 0"), "{text}");
}

#[test]
fn an_exact_optimum_leaves_no_slack_to_the_next() {
    let (text, _) = responses(&format!(
        "{XY} (assert (>= (* x x) 0.1)) (assert (<= 0 y 100)) (assert (or (= y 0) (> (* x x) 0.1)))
         (minimize (* x x)) (maximize y) (check-sat) (get-objectives)"
    ));
    assert!(!text.contains("((* x x) 0.1) (y 100.0)") && text.starts_with("sat"), "{text}");
}
