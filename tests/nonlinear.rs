//! Formulas that splitting boxes does not settle. Most refutations have a satisfiable twin.

mod smtlib_support;

/// Over the reals `a` to `e` and the integers `m` and `n`, with one thread and with several.
#[track_caller]
fn expect(verdict: &str, constraints: &str) {
    let reals = ["a", "b", "c", "d", "e"].map(|name| format!("(declare-const {name} Real)")).concat();
    let script = format!(
        "{reals} (declare-const m Int) (declare-const n Int) (assert (and {constraints})) (check-sat)"
    );
    assert_eq!(
        smtlib_support::answers(&["-", "--timeout", "60"], &script)[0]["verdict"],
        verdict,
        "{constraints}"
    );
    let shared = smtlib_support::run(&["-", "--timeout", "60", "--threads", "3"], &script);
    assert_eq!(str::from_utf8(&shared.stdout).unwrap().trim(), verdict, "{constraints}");
}

#[test]
fn an_unbounded_variable_is_split() {
    expect("unsat", "(> (* a (- 10 a)) 26)");
    expect("sat", "(> (* a (- 1e6 a)) 2.4e11)");
}

#[test]
fn inequalities_are_multiplied() {
    expect("unsat", "(> c 0) (> a b) (<= (* a c) (* b c))");
    expect("sat", "(>= c 0) (> a b) (<= (* a c) (* b c))");
    expect("unsat", "(> b 0) (> a (* 2 b)) (<= (* a a) (* 4 b b))");
    expect("sat", "(> b 0) (>= a (* 2 b)) (<= (* a a) (* 4 b b))");
}

#[test]
fn equations_are_multiplied() {
    expect("unsat", "(= (* a b) (* c d)) (distinct (* a b e) (* c d e))");
    expect("unsat", "(distinct (* (+ a b) (- a b)) (- (* a a) (* b b)))");
}

#[test]
fn squares_are_completed() {
    expect("unsat", "(< (+ (* a a) (* 9 b b)) (* 6 a b))");
    expect("sat", "(<= (+ (* a a) (* 9 b b)) (* 6 a b)) (> a 1)");
}

#[test]
fn a_polynomial_that_only_touches_zero_is_not_positive() {
    let quartic = |constant| format!("(< (+ (^ a 4) (* -6 a a) {constant}) 0)");
    expect("unsat", &quartic("9"));
    expect("sat", &quartic("8.999999"));
    expect("unsat", "(> a 0) (< (+ (^ a 5) (* -6 a a a) (* 9 a)) 0)");
    expect("sat", "(< (+ (^ a 5) (* -6 a a a) (* 9 a)) 0)");
}

#[test]
fn functions_keep_their_identities() {
    expect("unsat", "(distinct (+ (^ (sin a) 2) (^ (cos a) 2)) 1)");
    expect("unsat", "(distinct (tanh (- a b)) (- (tanh (- b a))))");
    expect("unsat", "(distinct (exp (+ a b)) (* (exp a) (exp b)))");
    expect("unsat", "(> a 0) (distinct (exp (log a)) a)");
    expect("sat", "(distinct (exp (log a)) a)");
    expect("unsat", "(> a 0.1) (distinct (* (sqrt (- a 0.1)) (sqrt (- a 0.1))) (- a 0.1))");
    expect("unsat", "(distinct b 0) (distinct (* (/ a b) b) a)");
    expect("sat", "(distinct (* (/ a b) b) a)");
    expect("unsat", "(> a 0) (>= (sin a) a)");
    expect("sat", "(>= a 0) (>= (sin a) a)");
}

#[test]
fn applications_follow_their_arguments() {
    expect("unsat", "(<= a b c) (> (+ (atan a) d) (atan c)) (<= d 0)");
    expect("unsat", "(<= a b c a) (distinct (cos a) (cos c))");
}

#[test]
fn a_fixed_factor_makes_a_product_linear() {
    expect("unsat", "(or (= c 2) (= c 3)) (> a 0) (= b (* c a)) (< b (* 2 a))");
    expect("unsat", "(> a 0) (< (- a) b a) (< (- a) (+ b (* 2 a m)) a) (distinct m 0)");
}

#[test]
fn several_equations_are_met_at_once() {
    expect(
        "sat",
        "(= (+ (* a a) (* b b) (* c c)) 7) (= (* a b c) 1.3) (= (+ (exp a) (* b c d)) 5) (= (+ (* d d d) (sin e) (* e e)) 2)",
    );
}

#[test]
fn the_search_ignores_branches_that_are_not_taken() {
    let dead: String = (1..40).map(|k| format!("(/ 1 (- a (/ {k} 40))) ")).collect();
    expect("unsat", &format!("(< 0 a 1) (> (ite (> a 2) (+ {dead}) (* a (- 1 a))) 0.2501)"));
}
