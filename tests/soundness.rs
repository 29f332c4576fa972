//! Formulas on which a plausible shortcut gives the wrong verdict, and formulas that need learning.
//!
//! `traps.rs` has the box between adjacent doubles, and `export.rs` the weight's last bit.

mod smtlib_support;

use serde_json::Value;

use smtlib_support::answers;

const SETTINGS: [&[&str]; 4] =
    [&["--engine", "full"], &["--engine", "icp"], &["--no-rewrite"], &["--encoding", "compositional"]];

fn answer(arguments: &[&str], formula: &str) -> Value {
    answers(&[&["-"], arguments].concat(), formula).remove(0)
}

/// No setting gives this verdict. An undecided answer passes.
#[track_caller]
fn never(wrong: &str, formula: &str) {
    for setting in SETTINGS {
        let answer = answer(&[setting, &["--timeout", "0.3"]].concat(), formula);
        assert_ne!(answer["verdict"], wrong, "{formula} under {setting:?}");
    }
}

/// The default setting gives this verdict, and none gives the opposite.
#[track_caller]
fn decides(verdict: &str, formula: &str) {
    assert_eq!(answer(&["--timeout", "60"], formula)["verdict"], verdict, "{formula}");
    never(if verdict == "sat" { "unsat" } else { "sat" }, formula);
}

#[test]
fn a_reason_holds_the_range_of_each_line() {
    decides("sat", "DECL float [-1, 1] x; EXPR relu(x) >= 0.5;");
    for choice in ["x <= 0 or x > 0.9", "x > 0.9 or x <= 0"] {
        decides("sat", &format!("DECL float [-1, 1] x, y; EXPR {choice}; relu(x + y) + relu(x - y) >= 1.9;"));
    }
}

/// Enough inputs for bends, and an operand that is wide at first and a point after a decision.
#[test]
fn a_bend_survives_an_operand_that_becomes_a_point() {
    let inputs: Vec<String> = (0..16).map(|index| format!("x{index}")).collect();
    let neuron = |signs: u32| {
        let summand = |(bit, name)| format!("{} {name}", if signs >> bit & 1 == 1 { '+' } else { '-' });
        format!("tanh(0 {})", inputs.iter().enumerate().map(summand).collect::<Vec<_>>().join(" "))
    };
    let (inputs, sum) = (inputs.join(", "), [0xb604, 0xe226, 0x37d2, 0xeb49].map(neuron).join(" + "));
    let formula = format!(
        "DECL float [-1, 1] {inputs}; float [19, 21] t; float y;
         EXPR t = 19.5 or t = 20; y = {sum} + 1e-9 * exp(t); y >= 0.485165; y <= 0.485166;"
    );
    assert_ne!(answer(&["--no-falsify", "--timeout", "2"], &formula)["verdict"], "unsat");
}

#[test]
fn a_negated_bound_is_not_rounded_inward() {
    decides("sat", "DECL float [0, 1] x; EXPR !(x <= 0.1); x < 0.1 + 1e-20;");
    decides("unsat", "DECL float [0, 1] x; EXPR !(x <= 0.1); x <= 0.1;");
}

#[test]
fn a_definition_keeps_range_integrality_and_guard() {
    decides("unsat", "DECL int [0, 9] n; float [0, 1] v; EXPR 2*n = v; v > 0;");
    decides("unsat", "DECL float [0, 1] x, y; EXPR y = x + 2;");
    let guarded = "DECL boole p, q; float [0, 9] v; EXPR p -> v = 1; q -> v = 2;";
    decides("sat", &format!("{guarded} v > 3;"));
    decides("unsat", &format!("{guarded} p; q;"));
}

#[test]
fn a_partial_function_does_not_narrow_its_argument() {
    decides("sat", "DECL float [-9, 9] x; EXPR x > 0 -> log(x) < 1; x < 0;");
    decides("unsat", "DECL float [-9, 9] x, y, d; EXPR x = y; d = 0; x/d != y/d;");
    decides("sat", "DECL float [-9, 9] x, y, d; EXPR d = 0; x/d != y/d;");
}

#[test]
fn a_box_that_is_set_aside_rules_out_unsat() {
    never("unsat", "DECL float [1, 2] x; EXPR x*x > 2; x*x < 2 + 1e-40;");
}

/// The logit of 0.500001 is 4.0000000000053333333333461e-6.
#[test]
fn the_inverse_sigmoid_survives_cancellation() {
    let near = "DECL float [-1, 1] x; EXPR sigmoid(x) = 0.500001;";
    never("unsat", &format!("{near} x > 4.00000000000533333e-6; x < 4.00000000000533334e-6;"));
    decides("sat", "DECL float [-1, 0] x; EXPR sigmoid(x) >= 0.5;");
    decides("unsat", "DECL float [-1, 0] x; EXPR sigmoid(x) > 0.5;");
}

#[test]
fn coefficients_that_are_no_doubles_and_margins_of_zero() {
    let tight = "DECL float [0, 10] x; float [0, 24] y; EXPR 0.1*x + y/24";
    decides("sat", &format!("{tight} >= 2;"));
    decides("unsat", &format!("{tight} > 2;"));
    never("unsat", &format!("{tight} + relu(x - y + 14) >= 2; x - y <= -14; x*y >= 240;"));
    decides("unsat", "DECL float x, y; EXPR x < y; y < x;");
    decides("sat", "DECL float x, y; EXPR x <= y; y <= x;");
}

#[test]
fn a_sign_change_is_not_always_a_root() {
    never("sat", "DECL float [-1, 1] x; EXPR 1/x = 0; x != 0;");
    // At zero the quotient is unspecified, so there it may be 0.
    never("unsat", "DECL float [-1, 1] x; EXPR 1/x = 0;");
    decides("unsat", "DECL float [0, 2] x; EXPR x^3 = 2; x^3 = 2.001;");
    decides("sat", "DECL float [0, 2] x; EXPR x^3 = 2;");
}

/// Without learning and backjumping, the core is refuted once for each of 2^60 choices.
#[test]
fn irrelevant_disjunctions_cost_few_conflicts() {
    let names: Vec<String> = (0..60).map(|index| format!("d{index}")).collect();
    let choices: String = names.iter().map(|name| format!("{name} <= 0.25 or {name} >= 0.75;")).collect();
    let core = "x <= -1 or x >= 1; y <= -1 or y >= 1; x*y < 0.5; x*y > -0.5;";
    let declarations = format!("DECL float [0, 1] {}; float [-2, 2] x, y;", names.join(", "));
    for constraints in [format!("{choices} {core}"), format!("{core} {choices}")] {
        for engine in ["full", "icp"] {
            let answer = answer(
                &["--engine", engine, "--timeout", "60"],
                &format!("{declarations} EXPR {constraints}"),
            );
            assert_eq!(answer["verdict"], "unsat", "{answer}");
            assert!((1..=20).contains(&answer["stats"]["conflicts"].as_u64().unwrap()), "{answer}");
        }
    }
}

#[test]
fn clauses_are_learned_from_the_relaxation() {
    let call =
        "verify benchmarks/law/late_133m.vnnlib --network benchmarks/etcs/etcs_2x12.onnx --timeout 120";
    let answer = answers(&call.split(' ').collect::<Vec<_>>(), "").remove(0);
    let count = |name: &str| answer["stats"][name].as_u64().unwrap();
    assert_eq!(answer["verdict"], "unsat");
    // So many clauses that the other conflicts cannot account for them.
    assert!(count("learned_clauses") > count("conflicts") - count("relaxation_conflicts"), "{answer}");
}

#[test]
fn repeated_squaring_does_not_fill_the_memory() {
    let names: Vec<String> = (0..=40).map(|index| format!("x{index}")).collect();
    let squares: String =
        names.windows(2).map(|pair| format!("{} = {x} * {x};", pair[1], x = pair[0])).collect();
    for start in ["x0 = 3", "x0 = 3 * y; y > 1"] {
        decides("unsat", &format!("DECL float y, {}; EXPR {start}; {squares} x40 < 1;", names.join(", ")));
    }
}
