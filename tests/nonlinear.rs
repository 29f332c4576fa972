//! Formulas that splitting boxes does not settle. Most refutations have a satisfiable twin.

mod smtlib_support;

/// Over the reals `a` to `f` and the integers `m` and `n`, with one thread and with several.
#[track_caller]
fn expect(verdict: &str, constraints: &str) {
    let reals = ["a", "b", "c", "d", "e", "f"].map(|name| format!("(declare-const {name} Real)")).concat();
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

#[test]
fn a_tight_inequality_in_four_variables_is_proved() {
    // The least gap between the two means is 0.022774..., where a = 3, b = 2.5 and the others are their geometric mean.
    let bounds = "(<= 1 a 3) (<= 1 b 3) (<= 1 c 3) (<= 1 d 3) (>= (- a b) 0.5)";
    let gap = "(- (+ a b c d) (* 4 (exp (/ (log (* a b c d)) 4))))";
    expect("unsat", &format!("{bounds} (< {gap} 0.0227)"));
    expect("sat", &format!("{bounds} (< {gap} 0.0228)"));
}

#[test]
fn a_bound_within_a_few_doubles_of_a_root_is_refuted() {
    // The roots are 0.69314718055994530941..., 0.44285440100238858314... and 3.14159265358979323846...
    expect("unsat", "(= (exp a) 2) (> a 0.69314718055994530942)");
    expect("unsat", "(= (+ (exp a) a) 2) (< a 0.44285440100238858314)");
    expect("unsat", "(= (sin a) 0) (< 3.14159265358979323847 a 4)");
    expect("sat", "(<= (exp a) 2) (> a 0.69314718055994530941)");
    expect("sat", "(>= (sin a) 0) (< 3.14159265358979323846 a 4)");
}

#[test]
fn a_tangency_at_an_irrational_point_is_a_witness() {
    expect("sat", "(= (+ (* a a) (* b b)) 1) (>= (* a b) 0.5)");
    expect("sat", "(= (* a a) (+ a 1)) (= (* a a a) (+ (* 2 a) 1)) (= (/ 1 a) (- a 1))");
    expect("sat", "(= a 2) (= (* (sqrt a) (sqrt (* 3 a))) (* 2 (sqrt 3)))");
    expect("unsat", "(= (+ (* a a) (* b b)) 1) (>= (* a b) 0.50000000000000000001)");
}

#[test]
fn three_points_on_a_circle_are_as_far_apart_as_they_can_be() {
    let points = [("a", "b"), ("c", "d"), ("e", "f")];
    let constraints = (0..3).map(|i| {
        let [(x, y), (u, v)] = [points[i], points[(i + 1) % 3]];
        format!("(= (+ (* {x} {x}) (* {y} {y})) 1) (>= (+ (^ (- {x} {u}) 2) (^ (- {y} {v}) 2)) 3)")
    });
    expect("sat", &constraints.collect::<String>());
}
