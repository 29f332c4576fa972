//! SMT-LIB scripts and conversations, through the binary.

mod arithmetic;
mod clients;
mod quantifiers;
#[path = "../smtlib_support/mod.rs"]
mod smtlib_support;

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::json;
use smtlib_support::{answers, run};

/// The responses to a script, with their lines joined by blanks, and the exit status.
fn responses(script: &str) -> (String, i32) {
    let output = run(&["-", "--timeout", "60"], script);
    let text = String::from_utf8(output.stdout).unwrap();
    (text.split_whitespace().collect::<Vec<_>>().join(" "), output.status.code().unwrap())
}

#[track_caller]
fn expect(script: &str, expected: &str) {
    assert_eq!(responses(script), (expected.into(), 0));
}

#[test]
fn models_are_exact_and_complete() {
    expect(
        "(declare-const x Real) (declare-fun |n 1| () Int) (declare-const p Bool) (declare-const idle Real)
         (assert (and p (= (* 3 x) (- 1)) (< (- 3) |n 1| (- 1))))
         (check-sat) (get-model) (get-value ((* 6 x)  (not p)))",
        "sat ( (define-fun x () Real (- (/ 1.0 3.0))) (define-fun |n 1| () Int (- 2)) \
         (define-fun p () Bool true) (define-fun idle () Real 0.0) ) (((* 6 x) (- 2.0)) ((not p) false))",
    );
}

#[test]
fn an_irrational_value_is_marked_as_approximate() {
    let (text, _) = responses("(declare-const x Real) (assert (= x (exp 1))) (check-sat) (get-value (x))");
    assert!(
        text.starts_with("sat ((x 2.71828") && text.contains("; approximate: the value lies in"),
        "{text}"
    );
}

#[test]
fn levels_take_back_assertions_and_names() {
    expect(
        "(declare-const x Int) (assert (< 0 x 3))
         (push 3) (declare-const y Int) (assert (= x y 5)) (check-sat)
         (pop 1) (get-info :assertion-stack-levels) (declare-const y Bool) (assert (and y (> x 1))) (check-sat)
         (push 0) (push) (assert (< x 2)) (check-sat)
         (pop 3) (assert (< x 2)) (check-sat) (get-value (x))
         (check-sat-assuming ((> x 1))) (check-sat)
         (assert false) (check-sat) (reset-assertions) (declare-const x Bool) (check-sat)
         (assert false) (reset) (check-sat)",
        "unsat (:assertion-stack-levels 2) sat unsat sat ((x 1)) unsat sat unsat sat sat",
    );
}

#[test]
fn global_declarations_outlive_their_level() {
    expect(
        "(set-option :global-declarations true) (push) (declare-const x Int) (assert (> x 0)) (pop)
         (assert (< x 0)) (check-sat) (reset-assertions) (assert (= x 4)) (check-sat) (get-value (x))",
        "sat sat ((x 4))",
    );
    expect(
        "(set-option :global-declarations true) (push 2) (declare-fun x () Real [0, 10]) (pop) (pop)
         (check-sat-assuming ((> x 11))) (reset-assertions) (assert (< x 0)) (check-sat)",
        "unsat unsat",
    );
}

#[test]
fn functions_see_their_parameters_and_not_the_callers_names() {
    expect(
        "(declare-const x Real) (declare-const k Real [2, 2])
         (define-fun scale ((x Real) (flip Bool)) Real (* k (ite flip (- x) x)))
         (assert (let ((k 100)) (= x (scale (scale 3 true) false)))) (check-sat) (get-value (x))",
        "sat ((x (- 12.0)))",
    );
}

#[test]
fn unspecified_values_are_free_but_functional() {
    let verdict = |assertion: &str| {
        let names = "(declare-const n Int) (declare-const m Int) (declare-const x Real)";
        let script = format!("{names} (assert {assertion}) (check-sat)");
        answers(&["-", "--timeout", "1"], &script)[0]["verdict"].clone()
    };
    for satisfiable in [
        "(and (= m 0) (distinct (mod n m) n))",
        "(< (mod 3 0) 0)",
        "(distinct (div 1 0) (to_int (/ 1 0)))",
        "(distinct (^ 0 (- 1)) (^ 0 (- 2)) (/ 1 0))",
        "(and (= x 2) (> (+ (arccos x) (arcsin x)) 5))",
        "(and (< x 0) (< (^ x 1.5) (- 7)))",
        "(> (arctan2 0 0) 9)",
    ] {
        assert_ne!(verdict(satisfiable), "unsat", "{satisfiable}");
    }
    for unsatisfiable in [
        "(and (= m 0) (= n 1) (distinct (div n m) (div 1 0)))",
        "(and (= x 0.5) (distinct (^ (- 2) x) (^ (- 2) 0.5)))",
        "(< 0 (mod 3 0) 1)",
    ] {
        assert_ne!(verdict(unsatisfiable), "sat", "{unsatisfiable}");
    }
}

#[test]
fn a_refused_command_ends_a_script_before_any_verdict() {
    for (command, cause) in [
        ("(assert (forall ((x String)) true))", "2:21: only the sorts Bool, Int and Real are supported"),
        ("(declare-const a Reel)", "2:18: only the sorts Bool, Int and Real are supported"),
        (
            "(declare-const a String)(assert a)",
            "2:33: `a` cannot be used, since only the sorts Bool, Int and Real are supported",
        ),
        ("(pop 1)", "2:1: there are only 0 levels to pop"),
        ("(asert true)", "2:1: unknown command `asert`"),
        ("(assert true", "2:1: this is never closed"),
        (")", "2:1: this closes nothing"),
        ("(assert |\"|)", "2:9: `\"\"` is not declared"),
    ] {
        let script = format!("(set-logic ALL)\n{command} (check-sat)");
        assert_eq!(responses(&script), (format!("(error \"<stdin>:{cause}\")"), 1));
        let as_json = run(&["-", "--json"], &script);
        assert!(as_json.stdout.is_empty() && as_json.stderr.starts_with(b"error: <stdin>:2:"));
    }
}

#[test]
fn a_missing_model_is_no_failure() {
    for script in ["(assert false) (check-sat)", "(check-sat) (assert true)"] {
        let (text, status) = responses(&format!("{script} (get-model) (echo \"on\")"));
        assert!(
            text.contains("(error \"there is no model") && text.ends_with("\"on\"") && status == 0,
            "{text}"
        );
    }
}

#[test]
fn errors_have_the_effect_that_the_solver_reports() {
    let script = "(get-info :error-behavior) (assert false) (check-sat) (get-model) (echo \"on\")";
    let (text, status) = responses(script);
    assert!(text.contains("immediate-exit") && text.ends_with("`sat`\")") && status == 1, "{text}");
    let (text, status) = responses(&format!("(set-option :print-success true) {script}"));
    assert!(text.contains("continued-execution") && text.ends_with("\"on\"") && status == 0, "{text}");
}

#[test]
fn the_power_of_integers_is_that_of_the_standard() {
    for (assertions, verdict) in [
        ("(assert (= n (** 2 (- 1))))", "sat"),
        ("(assert (> (** 2 (- 1)) 0))", "unsat"),
        ("(assert (<= 0 n 5)) (assert (= (mod (** 2 n) 3) 2))", "sat"),
        ("(assert (= (** 3 n) 3486784401))", "sat"),
        ("(assert (= (** 2 n) 12))", "unsat"),
        ("(assert (< n 0)) (assert (distinct (** 2 n) 0))", "unsat"),
        ("(assert (= (** (- 2) n) (- 32)))", "sat"),
        ("(assert (distinct (** 0 (- 3)) (div 1 0)))", "unsat"),
        ("(assert (= (** 0 (- 1)) 7))", "sat"),
        ("(assert (= (** 2.0 (- 1)) 0.5))", "sat"),
        ("(set-logic QF_NRA) (assert (= (** 2 (- 1)) 0.5))", "sat"),
    ] {
        expect(&format!("(declare-const n Int) {assertions} (check-sat)"), verdict);
    }
}

#[test]
fn sorts_and_constants_can_be_defined_and_values_keep_their_sorts() {
    expect(
        "(define-sort R () Real) (define-sort Second (A B) B) (define-const R (Second Bool R) 2)
         (declare-const n (Second R Int)) (define-fun twice ((x R)) R (* 2 x))
         (push) (define-sort N () Int) (pop) (define-sort N () Bool)
         (assert (= (as n Int) 3)) (check-sat)
         (get-value (R (to_real n) (+ n 1) (+ n 1.0) ((as twice R) n) (to_int R) (ite (< R 3) n 0) (/ 6 n)))",
        "sat ((R 2.0) ((to_real n) 3.0) ((+ n 1) 4) ((+ n 1.0) 4.0) (((as twice R) n) 6.0) ((to_int R) 2) \
         ((ite (< R 3) n 0) 3) ((/ 6 n) 2.0))",
    );
    for (command, cause) in [
        ("(define-sort Int () Real)", "`Int` is already declared"),
        ("(define-sort A () A)", "only the sorts"),
        ("(define-sort A (T) T) (declare-const x A)", "`A` takes 1 argument, but has 0"),
        ("(declare-const x Real) (assert (as x Bool))", "expected a Boolean"),
    ] {
        assert!(matches!(responses(command), (text, 1) if text.contains(cause)), "{command}");
    }
}

#[test]
fn the_standard_options_have_values() {
    expect(
        "(get-option :regular-output-channel) (get-option :diagnostic-output-channel)
         (set-option :produce-proofs false) (set-option :produce-proofs true) (get-option :produce-proofs)
         (get-option :random-seed) (set-option :random-seed 7) (get-option :random-seed) (get-option :other)",
        "\"stdout\" \"stderr\" unsupported false 0 7 unsupported",
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    let channel = |name: &str| format!("(set-option :regular-output-channel \"{name}\")");
    let (to_file, back) = (channel(file.path().to_str().unwrap()), channel("stdout"));
    expect(&format!("{to_file} (check-sat) (echo \"a\") {back} (echo \"b\")"), "\"b\"");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "sat\n\"a\"\n");
}

#[test]
fn many_rounds_of_push_and_pop_keep_their_answers_and_certificates() {
    let mut script =
        "(declare-const x Real) (declare-const y Real) (declare-const z Real) (assert (= z (* x y))) (assert (< 0 x y))"
            .to_string();
    for round in 1..=120 {
        // The factors are written in either order, and the checker has to read them as the solver did.
        let (product, limit) =
            if round % 2 == 0 { ("(* (+ x 1) (+ y 1))", 0) } else { ("(* (+ y 1) (+ x 1))", 9) };
        script += &format!(
            "(push) (assert (> x {round})) (assert (< (+ z {product}) {})) (check-sat) (get-value (z)) (pop)",
            (2 + limit) * round * round
        );
    }
    let proof = tempfile::NamedTempFile::new().unwrap();
    let path = proof.path().to_str().unwrap();
    let verdicts =
        |answers: Vec<serde_json::Value>| Vec::from_iter(answers.iter().map(|own| own["verdict"].clone()));
    assert_eq!(verdicts(answers(&["-", "--proof", path], &script)), ["sat", "unsat"].repeat(60));
    let checked = String::from_utf8(run(&["check", path, "-", "--json"], &script).stdout).unwrap();
    let checked = checked.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(verdicts(checked), ["sat", "unsat"].repeat(60));
}

#[test]
fn json_has_one_object_for_each_check() {
    let script = "(set-option :print-success true) (declare-const |a\"b| Int) (assert (< 1 |a\"b| 3))
                  (check-sat) (get-model) (echo \"no\") (assert false) (check-sat) (exit) (check-sat)";
    let [first, second] = &answers(&["-"], script)[..] else { panic!("expected two answers") };
    assert_eq!((&first["model"], &second["verdict"]), (&json!({"a\"b": 2}), &json!("unsat")));
}

#[test]
fn a_file_as_windows_saves_it_reads_the_same() {
    expect("\u{feff}; é\r\n(declare-const x Int)\r\n(assert (< 0 x 1))\r\n(check-sat) ; end", "unsat");
}

#[test]
fn a_client_gets_each_response_before_it_sends_more() {
    let mut solver = Command::new(env!("CARGO_BIN_EXE_icpsolve"));
    solver.args(["-", "--timeout", "60"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut solver = solver.spawn().unwrap();
    let (mut input, mut output) =
        (solver.stdin.take().unwrap(), BufReader::new(solver.stdout.take().unwrap()).lines());
    for (command, response) in [
        ("(set-option :print-success true)", "success"),
        ("(set-option :produce-proofs true)", "unsupported"),
        ("(declare-const x Real)\n", "success"),
        ("(assert (and (! true :named t) y))", "(error \"<stdin>:2:32: `y` is not declared\")"),
        ("(assert (! (= x 0.5) :named t))", "success"),
        ("(check-sat)", "sat"),
        ("(get-value (x t))", "((x 0.5) (t true))"),
        ("(get-info :name)", "(:name \"icpsolve\")"),
        ("(exit)", "success"),
    ] {
        input.write_all(command.as_bytes()).unwrap();
        assert_eq!(output.next().unwrap().unwrap(), response);
    }
    assert_eq!(solver.wait().unwrap().code(), Some(1));
}
