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

#[test]
fn another_network_is_refused() {
    let cause = "(Equal) is not justified: the form does not equal the term";
    proved().with("net.onnx", network(WEIGHTS, "Exp")).refuses(CHECK, 1, cause);
}

/// The certificate holds no weights and no fingerprint, so only the arithmetic can tell.
#[test]
fn one_changed_weight_is_refused() {
    let folder = Folder::new().with_benchmark("p.vnnlib", "vnnlib/etcs_severe.vnnlib");
    let folder = folder.with_benchmark("net.onnx", "etcs/etcs_2x25.onnx");
    folder.text(VERIFY);
    let mut bytes = fs::read(folder.path("net.onnx")).unwrap();
    // The weight from the last hidden layer's first neuron to the output for cruising.
    let start = bytes.len() - 289;
    bytes[start..start + 4].copy_from_slice(&1e6f32.to_le_bytes());
    let folder = folder.with("net.onnx", bytes);
    assert_eq!(folder.answer("verify p.vnnlib --network net.onnx")["verdict"], "sat");
    folder.refuses(CHECK, 1, "is not justified");
    let cause = "the form does not equal the term";
    proved().with("net.onnx", network([1.0, 1.0, 1.0001, -1.0], "Relu")).refuses(CHECK, 1, cause);
}

#[test]
fn a_wider_box_is_refused() {
    let up_to = |end: &str| property("(> Y_0 1.75)").replace("X_1 1)", &format!("X_1 {end})"));
    let folder = Folder::new().with("p.vnnlib", up_to("0.75"));
    assert_eq!(folder.text(VERIFY), "unsat\n");
    let cause = "(Means) is not justified: the literal does not mean what the term does";
    folder.with("p.vnnlib", up_to("0.751")).refuses(CHECK, 1, cause);
}

#[test]
fn a_file_that_is_empty_foreign_newer_or_cut_short_is_refused() {
    let folder = proved();
    let whole = fs::read(folder.path("p.proof")).unwrap();
    let folder = folder.with("p.proof", "");
    folder.refuses(CHECK, 1, "the file is empty");
    let folder = folder.with("p.proof", "unsat\n");
    folder.refuses(CHECK, 1, "not an icpsolve certificate");
    let folder = folder.with("p.proof", "icpsolve proof 2\n");
    folder.refuses(CHECK, 1, "format version \"2\"");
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
    folder.refuses(&format!("check proofs {about} 0.1 --row 1"), 1, "is not justified");

    // A proof for one radius, relabelled with a wider one.
    folder.text(&format!("robust {about} 0.25 --row 0 --proof proofs"));
    let mut bytes = fs::read(folder.path("proofs/row_0.proof")).unwrap();
    let start = bytes.windows(8).position(|bytes| bytes == 0.25f64.to_le_bytes()).unwrap();
    bytes[start..start + 8].copy_from_slice(&0.375f64.to_le_bytes());
    fs::write(folder.path("proofs/row_0.proof"), bytes).unwrap();
    folder.refuses(&format!("check proofs {about} 0.375 --row 0"), 1, "is not justified");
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
fn stored_certificates_of_version_1_still_check() {
    let stored = |name: &str| fs::read(bundled("tests/fixtures/proofs").join(name)).unwrap();
    let (folder, expected) = rules();
    assert_eq!(folder.with("old.proof", stored("rules.proof")).text("check old.proof rules.smt2"), expected);
    let folder = Folder::new().with("p.proof", stored("severe.proof"));
    let folder = folder.with_benchmark("net.onnx", "etcs/etcs_2x12.onnx");
    assert_eq!(folder.with_benchmark("p.vnnlib", "vnnlib/etcs_severe.vnnlib").text(CHECK), CONFIRMED);
}
