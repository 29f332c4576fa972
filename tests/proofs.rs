//! `--proof` and `icpsolve check`, as their users run them.

mod networks;

use std::fs;

use networks::{Folder, WEIGHTS, bundled, network, property};

const VERIFY: &str = "verify p.vnnlib --network net.onnx --proof p.proof";
const CHECK: &str = "check p.proof p.vnnlib --network net.onnx";
const CONFIRMED: &str = "confirmed: unsat\n";

/// The first output reaches 2 and no more.
fn proved() -> Folder {
    let folder = Folder::new().with("p.vnnlib", property("(> Y_0 2)"));
    assert_eq!(folder.text(VERIFY), "unsat\n");
    assert_eq!(folder.text(CHECK), CONFIRMED);
    folder
}

fn stored(name: &str) -> Vec<u8> {
    fs::read(bundled("tests/fixtures/proofs").join(name)).unwrap()
}

/// What a check prints that finds no certificate for something.
fn incomplete(folder: &Folder, arguments: &str) -> String {
    let output = folder.command(arguments).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn both_answers_are_certified_under_each_engine_and_with_any_number_of_threads() {
    for (name, verdict) in [("etcs_severe", "unsat"), ("etcs_b", "sat")] {
        let folder = Folder::new().with_benchmark("net.onnx", "etcs/etcs_2x12.onnx");
        let folder = folder.with_benchmark("p.vnnlib", &format!("vnnlib/{name}.vnnlib"));
        for options in ["--threads 1", "--threads 4", "--engine icp --threads 3", "--encoding compositional"]
        {
            assert_eq!(folder.answer(&format!("{VERIFY} {options}"))["verdict"], verdict);
            assert_eq!(folder.text(CHECK), format!("confirmed: {verdict}\n"), "{options}");
        }
    }
}

/// The quotient is a function of `x - y`, which only the test of its divisor reads.
#[test]
fn a_reason_holds_the_argument_of_a_composite() {
    let script = "(declare-const x Real) (declare-const y Real) (assert (<= 1 x 2)) (assert (<= 0 y 0.2))
        (define-fun d () Real (- (* 1.25 y) (* 1.25 x)))
        (assert (> (+ (* (+ (* 0.4 x) 0.8) (* (- 0.2) d)) (* 0.2 d) (* 2 (/ d (* (- 2.5) d)))) (- 0.5))) (check-sat)";
    let folder = Folder::new().with("f.smt2", script);
    assert_eq!(folder.text("f.smt2 --no-falsify --threads 1 --proof p.proof"), "unsat\n");
    assert!(folder.text("check p.proof f.smt2").contains("confirmed: unsat"));
}

#[test]
fn a_witness_with_square_roots_is_certified_exactly() {
    let script = |least: &str| {
        format!(
            "(declare-const x Real) (declare-const y Real) (assert (= (+ (* x x) (* y y)) 1))
            (assert (>= (* x y) {least})) (check-sat)"
        )
    };
    let folder = Folder::new().with("f.smt2", script("0.5")).with("g.smt2", script("0.50000000000000000001"));
    assert_eq!(folder.text("f.smt2 --threads 1 --proof p.proof"), "sat\n");
    assert!(folder.text("check p.proof f.smt2").contains("confirmed: sat"));
    assert!(!folder.command("check p.proof g.smt2").output().unwrap().status.success());
}

const OTHER_INPUT: &str = "it names a term that the input lacks";

#[test]
fn another_network_or_a_wider_box_is_refused() {
    proved().with("net.onnx", network(WEIGHTS, "Exp")).refuses(CHECK, 1, OTHER_INPUT);
    proved().with("net.onnx", network([1.0, 1.0, 1.0001, -1.0], "Relu")).refuses(CHECK, 1, OTHER_INPUT);
    let wider = property("(> Y_0 2)").replace("X_1 1)", "X_1 1.001)");
    proved().with("p.vnnlib", wider).refuses(CHECK, 1, OTHER_INPUT);
}

/// A name hashes only the nearest double of a number, so here the arithmetic has to tell. Both upper
/// ends move, since a second constant with the same hash would get another name.
#[test]
fn a_change_that_no_name_shows_is_refused() {
    let wider = property("(> Y_0 2)").replace(" 1)", " 1.00000000000000000001)");
    let cause = "(Means) is not justified: the literal does not mean what the term does";
    proved().with("p.vnnlib", wider).refuses(CHECK, 1, cause);
}

/// Format 1 has no names at all.
#[test]
fn one_changed_weight_is_refused_in_version_1() {
    let folder = Folder::new().with_benchmark("p.vnnlib", "vnnlib/etcs_severe.vnnlib");
    let folder = folder.with("p.proof", stored("severe.proof"));
    let mut bytes = fs::read(bundled("benchmarks/etcs/etcs_2x12.onnx")).unwrap();
    // A weight from the last hidden layer to the output for cruising.
    let start = bytes.len() - 185;
    bytes[start..start + 4].copy_from_slice(&1e6f32.to_le_bytes());
    let folder = folder.with("net.onnx", bytes);
    assert_eq!(folder.answer("verify p.vnnlib --network net.onnx")["verdict"], "sat");
    folder.refuses(CHECK, 1, "is not justified");
}

#[test]
fn a_certificate_does_not_depend_on_the_order_in_which_terms_are_built() {
    let first = "DECL float [1, 2] x, y, z;
        EXPR 2*sin(x) + 3*y*z + 0.5*max(x, z) < 4; exp(x)*y + 4*z > 1;";
    let second = "DECL float [1, 2] z, y, x;
        EXPR 1 < 4*z + y*exp(x); 0.5*max(z, x) + 3*y*z + 2*sin(x) < 4;";
    let folder = Folder::new().with("first.hys", first).with("second.hys", second);
    folder.text("first.hys --proof p.proof");
    assert_eq!(folder.text("check p.proof second.hys"), CONFIRMED);
}

#[test]
fn a_file_that_is_empty_foreign_newer_or_cut_short_is_refused() {
    let folder = proved();
    let whole = fs::read(folder.path("p.proof")).unwrap();
    let folder = folder.with("p.proof", "");
    folder.refuses(CHECK, 1, "the file is empty");
    let folder = folder.with("p.proof", "unsat\n");
    folder.refuses(CHECK, 1, "not an icpsolve certificate");
    let folder = folder.with("p.proof", "icpsolve proof 3\n");
    folder.refuses(CHECK, 1, "format version \"3\"");
    for length in (18..whole.len()).rev().step_by(7) {
        fs::write(folder.path("p.proof"), &whole[..length]).unwrap();
        folder.refuses(CHECK, 1, "the file ends too soon");
    }
}

#[test]
fn a_witness_of_another_property_is_refused() {
    let folder = Folder::new().with("p.vnnlib", property("(>= Y_0 2)"));
    folder.text(VERIFY);
    assert_eq!(folder.text(CHECK), "confirmed: sat\n");
    folder.with("p.vnnlib", property("(> Y_0 2)")).refuses(CHECK, 1, "the witness fails");
}

#[test]
fn a_certificate_replaces_no_other_file() {
    let folder = proved();
    folder.refuses("verify p.vnnlib --network net.onnx --proof p.vnnlib", 1, "is no certificate");
    assert_eq!(folder.read("p.vnnlib"), property("(> Y_0 2)"));
    folder.refuses(&format!("{VERIFY} --maximize Y_0"), 2, "cannot be used with");
}

#[test]
fn the_solver_says_where_it_has_no_certificate() {
    let folder = Folder::new().with("f.hys", "DECL float [0, 1] x; EXPR sigmoid(x) > 0.9;");
    let output = folder.command("f.hys --encoding approximate --proof f.proof").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("has no certificate"), "{output:?}");
    assert!(
        incomplete(&folder, "check f.proof f.hys").starts_with("no certificate: \"the approximate encoding")
    );
}

#[test]
fn model_checking_is_certified_up_to_the_depth_reached() {
    let system = |trans: &str| format!("DECL int [0, 9] n; INIT n = 0; TRANS {trans}; TARGET n = 5;");
    let folder = Folder::new().with("up.hys", system("n' = n + 1")).with("even.hys", system("n' = n + 2"));
    let confirmed = |file: &str, options: &str| {
        folder.text(&format!("{file} --proof s.proof {options}"));
        folder.text(&format!("check s.proof {file} {options}"))
    };
    assert_eq!(confirmed("up.hys", "--max-depth 9"), "confirmed: sat at depth 5\n");
    assert_eq!(confirmed("even.hys", "--max-depth 9"), "confirmed: unsat from depth 0 on\n");
    assert_eq!(confirmed("up.hys", "--max-depth 3"), "confirmed: unsat from depth 0 to 3\n");
    assert!(incomplete(&folder, "check s.proof up.hys --max-depth 4").contains("no certificate at depth 4"));
    assert_eq!(confirmed("up.hys", "--start-depth 6"), "confirmed: unsat from depth 6 on\n");
    folder.refuses("check s.proof up.hys", 1, "do not ask");
}

#[test]
fn a_certificate_grows_linearly_with_the_depth() {
    let folder = Folder::new().with("o.hys", stored("oscillator.hys"));
    let [short, long] = [30, 300].map(|depth| {
        folder.text(&format!("o.hys --max-depth {depth} --proof o.proof"));
        assert_eq!(folder.text("check o.proof o.hys"), format!("confirmed: unsat from depth 0 to {depth}\n"));
        fs::metadata(folder.path("o.proof")).unwrap().len()
    });
    assert!(long <= 12 * short, "{short} and {long} bytes");
}

/// The second check needs no step of its own, but it must not rest on what came before the reset.
#[test]
fn a_section_cannot_build_on_one_before_a_reset() {
    let start = "(declare-const x Real) (assert (> (* x x) 1)) (assert (< (* x x) 0)) (check-sat)";
    let folder = Folder::new().with("s.smt2", format!("{start} (check-sat)"));
    folder.text("s.smt2 --proof s.proof");
    assert_eq!(folder.text("check s.proof s.smt2"), CONFIRMED.repeat(2));
    // The same terms in the same places, but with a solution.
    let satisfiable = start.replace("(< (* x x) 0)", "(< (* x x) 5)");
    let folder = folder.with("s.smt2", format!("{start} (reset) {satisfiable}"));
    let output = folder.command("check s.proof s.smt2").output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), CONFIRMED.as_bytes()));
}

#[test]
fn each_image_has_a_certificate_for_its_radius() {
    // The first output leads by twice the second pixel, so the safe radius is that pixel.
    let folder = Folder::new().with("images.csv", "0,0.8,0.3\n0,0.8,0.05\n1,0.8,0.3\n");
    let about = "images.csv --network net.onnx --epsilon";
    folder.text(&format!("robust {about} 0.1 --proof proofs"));
    let expected = "confirmed: unsat for row 0, label 0, safe up to 0.1\n\
        confirmed: sat for row 1, label 0, counterexample at 0.1\n\
        confirmed: sat for row 2, label 1, counterexample at 0\n";
    assert_eq!(folder.text(&format!("check proofs {about} 0.1")), expected);
    assert!(incomplete(&folder, &format!("check proofs {about} 0.4 --row 0")).starts_with("no certificate"));

    fs::write(folder.path("proofs/row_1.proof"), fs::read(folder.path("proofs/row_0.proof")).unwrap())
        .unwrap();
    folder.refuses(&format!("check proofs {about} 0.1 --row 1"), 1, OTHER_INPUT);

    // A proof for one radius, relabelled with a wider one.
    folder.text(&format!("robust {about} 0.25 --row 0 --proof proofs"));
    let mut bytes = fs::read(folder.path("proofs/row_0.proof")).unwrap();
    let start = bytes.windows(8).position(|bytes| bytes == 0.25f64.to_le_bytes()).unwrap();
    bytes[start..start + 8].copy_from_slice(&0.375f64.to_le_bytes());
    fs::write(folder.path("proofs/row_0.proof"), bytes).unwrap();
    folder.refuses(&format!("check proofs {about} 0.375 --row 0"), 1, OTHER_INPUT);
}

#[test]
fn a_campaign_checks_each_answer() {
    let suite = "network,input,timeout,expected,flags\nnet.onnx,p.vnnlib,60,unsat,\n,f.hys,60,unsat,--encoding approximate\n";
    let folder =
        proved().with("suite.csv", suite).with("f.hys", "DECL float [0, 1] x; EXPR sigmoid(x) > 0.9;");
    assert!(folder.text("bench suite.csv --out out --check").contains("2 unsat; 1 confirmed by the checker"));
    let report = folder.read("out/report.html");
    assert!(report.contains("<td>1 of 2 ") && report.contains("unchecked: the approximate encoding"));
}

fn rules() -> (Folder, String) {
    let folder =
        Folder::new().with("rules.smt2", fs::read(bundled("tests/fixtures/proofs/rules.smt2")).unwrap());
    (folder, CONFIRMED.repeat(15) + &"confirmed: sat\n".repeat(3))
}

#[test]
fn a_script_has_a_section_for_each_check() {
    let (folder, expected) = rules();
    folder.text("rules.smt2 --threads 1 --proof new.proof");
    assert_eq!(folder.text("check new.proof rules.smt2"), expected);
    let longer = folder.read("rules.smt2") + "(check-sat)";
    let last = "no certificate: \"the file ends before this query\"\n";
    assert_eq!(incomplete(&folder.with("rules.smt2", longer), "check new.proof rules.smt2"), expected + last);
}

/// The solver builds `1 - x` for itself before the script does.
#[test]
fn terms_that_the_solver_built_first_keep_their_numbers() {
    let script = "(declare-const x Real) (declare-const y Real) (declare-const z Real)
        (assert (= (+ x y) 1)) (check-sat-assuming ((< y 0) (> y 1)))
        (assert (< x 0)) (assert (< (* (exp z) (- 1 x)) 0)) (check-sat)";
    let folder = Folder::new().with("s.smt2", script);
    folder.text("s.smt2 --proof s.proof");
    assert_eq!(folder.text("check s.proof s.smt2"), CONFIRMED.repeat(2));
}

/// The first two would refute anything if a loss to underflow, times a vast multiplier, went
/// uncharged. The others ask for vast numbers or polynomials.
#[test]
fn forgeries_that_speak_of_no_term_are_refused() {
    let folder = Folder::new().with("s.smt2", "(declare-const x Real) (assert (> x 0)) (check-sat)");
    for (name, cause) in [
        ("row_underflow", "is not justified"),
        ("chord_underflow", "is not justified"),
        ("squares", "too large"),
        ("sturm_deep", "(Algebra) is not justified"),
    ] {
        fs::copy(bundled(&format!("tests/fixtures/proofs/forged_{name}.proof")), folder.path("f.proof"))
            .unwrap();
        folder.refuses("check f.proof s.smt2", 1, cause);
    }
}

/// These files stay as they are. If one fails, the format or a reader's terms have changed.
#[test]
fn stored_certificates_of_both_versions_still_check() {
    for version in ["", "_2"] {
        let (folder, expected) = rules();
        let folder = folder.with("p.proof", stored(&format!("rules{version}.proof")));
        assert_eq!(folder.text("check p.proof rules.smt2"), expected);
        let folder = folder.with("p.proof", stored(&format!("severe{version}.proof")));
        let folder = folder.with_benchmark("net.onnx", "etcs/etcs_2x12.onnx");
        assert_eq!(folder.with_benchmark("p.vnnlib", "vnnlib/etcs_severe.vnnlib").text(CHECK), CONFIRMED);
    }
    assert_eq!(
        case("sin_min_softmax").with("p.proof", stored("sin_min_softmax_2.proof")).text(CHECK),
        CONFIRMED
    );
    let folder = Folder::new().with("o.hys", stored("oscillator.hys"));
    let checked = folder.with("o.proof", stored("oscillator_2.proof")).text("check o.proof o.hys");
    assert_eq!(checked, "confirmed: unsat from depth 0 to 5\n");
}

fn case(name: &str) -> Folder {
    let folder = Folder::new().with("net.onnx", stored(&format!("{name}.onnx")));
    folder.with("p.vnnlib", stored(&format!("{name}.vnnlib")))
}

/// One has V-shaped bounds on `sin`, and two have lines that touch a saturated activation on a vast range.
#[test]
fn refutations_that_need_the_least_offsets_check() {
    for name in ["sin_min_softmax", "tanh_product", "leakyrelu_sigmoid"] {
        let folder = case(name).with("p.proof", stored(&format!("{name}.proof")));
        assert_eq!(folder.text(CHECK), CONFIRMED, "{name}, version 1");
        assert_eq!(folder.text(&format!("{VERIFY} --threads 1")), "unsat\n");
        assert_eq!(folder.text(CHECK), CONFIRMED, "{name}");
    }
}
