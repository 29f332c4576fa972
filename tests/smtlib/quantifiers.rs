//! `forall` and `exists`.

use super::{answers, expect, run};

#[track_caller]
fn decides(assertion: &str, verdict: &str) {
    let declared = "(declare-const a Real) (declare-const b Real) (declare-const n Int) (declare-const p Bool)
                    (declare-fun f (Real) Real) (define-fun below ((v Real) (q Bool)) Bool (exists ((w Real)) (and q (< v w 0))))";
    expect(&format!("{declared} (assert {assertion}) (check-sat)"), verdict);
}

#[test]
fn a_quantifier_may_only_name_a_constant() {
    decides("(exists ((x Real)) (= (* x x) 2))", "sat");
    decides("(not (forall ((x Real)) (>= (* x x) 0)))", "unsat");
    decides("(and (< a 0) (exists ((a Real [1, 2])) (> a 2)))", "unsat");
}

#[test]
fn a_universal_claim_is_proved_and_never_sampled() {
    decides("(and (<= 0 a 5) (forall ((x Real [-1, 1])) (> a (* x x))))", "sat");
    decides("(forall ((x Real)) (distinct (* 7 x) 123456789))", "unsat");
    decides("(and (< a 1) (forall ((x Real)) (>= a (exp (- (* x x))))))", "unsat");
    decides("(forall ((k Int) (q Bool)) (or q (distinct (* 2 k) (+ (* 2 n) 1))))", "sat");
}

#[test]
fn linear_bodies_need_finitely_many_instances() {
    decides("(and (< a b) (forall ((x Real)) (or (<= x a) (>= x b))))", "unsat");
    decides("(forall ((x Real)) (< x a))", "unsat");
    decides("(forall ((x Real)) (forall ((y Real)) (=> (= x y) (< a x))))", "unsat");
    decides("(forall ((k Int)) (or (< k a) (> k (+ a 1))))", "unsat");
}

#[test]
fn quantifiers_stand_anywhere_and_nest() {
    decides("(and (= p (forall ((x Real)) (> (* x x) a))) (not p) (< a 0))", "unsat");
    decides("(= 1 (ite (exists ((x Real)) (< 1 x a)) 0 a))", "sat");
    decides("(forall ((x Real)) (exists ((y Real)) (> y x)))", "sat");
    decides("(forall ((x Real)) (below x (below (- 1) true)))", "unsat");
    decides("(forall ((x Real [-3, -2])) (below x (below (- 1) true)))", "sat");
}

#[test]
fn a_claim_about_a_function_meets_its_calls() {
    decides(
        "(and (forall ((x Real) (y Real)) (=> (< x y) (< (f x) (f y)))) (< a b) (> (f a) (f b)))",
        "unsat",
    );
    decides("(forall ((k Int [0, 2])) (= (f k) (+ k 1)))", "sat");
}

#[test]
fn an_objective_may_range_over_the_solutions_of_a_claim() {
    let script =
        "(declare-const g Real) (assert (forall ((d Real [-1, 2])) (>= g (* d d)))) (minimize g) (check-sat)";
    assert_eq!(answers(&["-", "--timeout", "60"], script)[0]["bounds"], serde_json::json!([4.0, 4.0]));
}

#[test]
fn a_certificate_claims_nothing_about_quantifiers() {
    let proof = tempfile::NamedTempFile::new().unwrap();
    let script = "(declare-const a Real) (push) (assert (forall ((x Real)) (< x a))) (check-sat) (pop)
                  (assert (< a 0 a)) (check-sat)";
    let output = run(&["-", "--proof", proof.path().to_str().unwrap()], script);
    assert_eq!(output.stdout, b"unsat\nunsat\n");
    assert_eq!(
        String::from_utf8(output.stderr)
            .unwrap()
            .matches("no certificate: the query has quantifiers")
            .count(),
        1
    );
}

#[test]
fn an_instance_never_captures_an_inner_variable() {
    expect(
        "(declare-const p Bool) (declare-const q Bool) (declare-const a Int) (declare-const b Int)
         (assert (ite p (= a 1) (= a 5))) (assert (ite q (= b 2) (= b 6)))
         (assert (forall ((x Int))
           (let ((r (forall ((y Bool)) (ite y (= x 1) (distinct x 5))))
                 (s (forall ((y Bool)) (ite y (= x 2) (distinct x 6)))))
             (and (=> (= x (ite (and p r) 5 a)) r) (=> (= x (ite (and q s) 6 b)) s)))))
         (check-sat)",
        "sat",
    );
}
