//! `icpsolve reach`, as a user calls it.

mod networks;

use std::fs;

use networks::{Folder, WEIGHTS, bundled, network, property};
use serde_json::{Value, json};

const MODES: [&str; 5] = ["none", "mixed", "cegar-ps", "cegar-mr", "complete"];
const CALL: &str = "reach p.vnnlib --network net.onnx";

/// About `net.onnx`, whose outputs are relu(x0 + x1) and relu(x0 - x1).
fn asking(violation: &str) -> Folder {
    Folder::new().with("p.vnnlib", property(violation))
}

/// Like `asking`, but `assertions` also have to bound the inputs.
fn asserting(assertions: &str) -> Folder {
    let text = property("true");
    Folder::new().with("p.vnnlib", format!("{}{assertions}", &text[..text.find("(assert").unwrap()]))
}

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

#[track_caller]
fn assert_encloses_tightly(range: &Value, [lo, hi]: [f64; 2]) {
    let [own_lo, own_hi] = numbers(range)[..] else { panic!("{range}") };
    assert!(own_lo <= lo && lo - own_lo < 1e-9 && hi <= own_hi && own_hi - hi < 1e-9, "{range}");
}

#[test]
fn the_text_gives_the_verdict_the_stars_and_the_ranges() {
    let text = asking("(>= Y_0 2.5)").text(&format!("{CALL} --refine complete"));
    let lines: Vec<&str> = text.lines().collect();
    assert_eq!(lines[..2], ["unsat", "; 2 exact stars, 0 meeting the unsafe region"]);
    assert!(
        lines[2].starts_with("; Y_0 in [0.0, 2.0") && lines[3].starts_with("; Y_1 in [0.0, 1.0"),
        "{text}"
    );
    assert!(asking("(>= Y_0 1.5)").text(CALL).starts_with("sat\n((X_0 "));
}

#[test]
fn only_refinement_proves_what_the_relaxation_blurs() {
    let folder = asking("(and (>= Y_1 0.3) (<= (- X_0 X_1) (* 0.1 Y_1)))");
    for mode in MODES {
        let answer = folder.answer(&format!("{CALL} --refine {mode}"));
        let expected = if mode == "none" { json!(["unknown", 1, 1]) } else { json!(["unsat", 2, 0]) };
        assert_eq!(json!([answer["verdict"], answer["stars"], answer["unsafe_stars"]]), expected, "{mode}");
    }
    assert_eq!(folder.answer(&format!("{CALL} --refine cegar-mr --rounds 0"))["verdict"], "unknown");
    assert_eq!(folder.answer(&format!("{CALL} --refine cegar-ps --rounds 1"))["rounds"], 1);
}

#[test]
fn a_single_bad_point_is_found_and_a_strict_bound_that_only_touches_is_no_violation() {
    for mode in MODES {
        let answer = asking("(>= Y_0 2)").answer(&format!("{CALL} --refine {mode} --no-falsify"));
        assert_eq!(answer["model"], json!({"X_0": 1, "X_1": 1, "Y_0": 2, "Y_1": 0}), "{mode}");
        assert_eq!(asking("(< Y_1 0)").answer(&format!("{CALL} --refine {mode}"))["verdict"], "unsat");
        assert_ne!(asking("(> Y_0 2)").answer(&format!("{CALL} --refine {mode}"))["verdict"], "sat");
    }
}

#[test]
fn a_neuron_that_is_on_by_less_than_the_rounding_still_counts() {
    let folder = asserting("(assert (and (<= -1 X_0 1e-15) (<= -1 X_1 0) (>= Y_0 1e-15)))");
    for mode in MODES {
        let answer = folder.answer(&format!("{CALL} --refine {mode} --no-falsify"));
        assert!(answer["unsafe_stars"].as_u64().unwrap() > 0, "{mode}: {answer}");
    }
}

#[test]
fn the_input_set_may_be_any_bounded_polytope_or_a_union() {
    let sets = [
        ("(and (<= 1000 (+ X_0 X_1) 1001) (<= -1 (- X_0 X_1) 3))", [1000.0, 1001.0], [0.0, 3.0]),
        ("(and (>= X_0 0) (>= X_1 0) (= (+ X_0 X_1) 1))", [1.0, 1.0], [0.0, 1.0]),
        ("(and (= X_1 0.5) (or (<= 1 X_0 2) (<= 4 X_0 5)))", [1.5, 5.5], [0.5, 4.5]),
    ];
    for (set, first, second) in sets {
        let folder = asserting(&format!("(assert {set}) (assert (or (>= Y_1 5) (<= Y_0 0.5)))"));
        let answer = folder.answer(&format!("{CALL} --refine complete"));
        assert_eq!(answer["verdict"], "unsat", "{set}");
        assert_encloses_tightly(&answer["ranges"]["Y_0"], first);
        assert_encloses_tightly(&answer["ranges"]["Y_1"], second);
    }
    for empty in ["(>= (+ X_0 X_1) 3)", "(< X_0 X_1 X_0)"] {
        let text = asking(empty).text(&format!("{CALL} --plot p.svg"));
        assert_eq!(text, "unsat\n; 0 stars: the property admits no input\n");
    }
}

#[test]
fn the_saved_bad_inputs_are_exactly_those_that_violate() {
    let folder = asking("(or (>= Y_1 0.43) (and (<= Y_0 0.77) (<= Y_1 0.11)))");
    folder.text(&format!("{CALL} --refine complete --out stars.json"));
    let saved: Value = serde_json::from_str(&folder.read("stars.json")).unwrap();
    assert_eq!(
        json!([saved["verdict"], saved["exact"], saved["outputs"]]),
        json!(["sat", true, ["Y_0", "Y_1"]])
    );
    let holds = |star: &Value, x: [f64; 2]| {
        let a = [0, 1]
            .map(|axis| (x[axis] - numbers(&star["centre"])[axis]) / numbers(&star["basis"][axis])[axis]);
        let within = |value: f64, ends: &Value| (numbers(ends)[0]..=numbers(ends)[1]).contains(&value);
        let mut rows = star["constraints"].as_array().unwrap().iter().map(numbers).enumerate();
        rows.all(|(index, row)| within(row[0] * a[0] + row[1] * a[1], &star["limits"][index]))
            && (0..2).all(|axis| within(a[axis], &star["bounds"][axis]))
    };
    for x in (0..21 * 21).map(|cell| [cell / 21, cell % 21].map(|step| f64::from(step) / 20.0)) {
        let is_bad = x[0] - x[1] >= 0.43 || (x[0] + x[1] <= 0.77 && x[0] - x[1] <= 0.11);
        assert_eq!(
            saved["bad_inputs"].as_array().unwrap().iter().any(|star| holds(star, x)),
            is_bad,
            "{x:?}"
        );
    }
    folder.text(&format!("{CALL} --refine none --out stars.json"));
    let relaxed: Value = serde_json::from_str(&folder.read("stars.json")).unwrap();
    assert!(relaxed["bad_inputs"].is_null() && relaxed["stars"][0]["unsafe"] == true);
}

#[test]
fn the_plot_shows_stars_samples_and_the_unsafe_region() {
    let query = "(vnnlib-version <2.0>)
        (declare-network net (declare-input x Real [1, 2]) (declare-output y Real [1, 2]))
        (assert (and (<= 0 x[0,0] 1) (<= 0 x[0,1] 1) (>= y[0,1] 0.9)))";
    let folder = Folder::new().with("p.vnnlib", query);
    folder.text(&format!("{CALL} --refine complete --plot p.svg --axes x[0,1] 1"));
    let picture = folder.read("p.svg");
    for part in
        [">x[0,1]<", ">y[0,1]<", ">unsafe region<", "safe stars (1)", "not proved safe (1)", "counterexample"]
    {
        assert!(picture.contains(part), "{part}");
    }
    assert!(picture.matches("<path").count() > 500 && !picture.contains("NaN"));
    folder.refuses(
        &format!("{CALL} --plot p.svg --axes 0 2"),
        1,
        "`2` names no input and none of the 2 outputs",
    );
    folder.refuses(&format!("{CALL} --plot p.svg --axes 0 y[0,0]"), 1, "two different axes");
}

#[test]
fn the_two_layer_train_networks_always_brake() {
    for width in [12, 25, 50, 100] {
        let folder = Folder::new()
            .with_benchmark("p.vnnlib", "vnnlib/etcs_severe.vnnlib")
            .with_benchmark("net.onnx", &format!("etcs/etcs_2x{width}.onnx"));
        let answer = folder.answer(&format!("{CALL} --refine none"));
        assert_eq!(json!([answer["verdict"], answer["stars"]]), json!(["unsat", 1]));
    }
}

/// A property's name starts with its network's and ends with its verdict.
#[test]
fn no_trap_gets_the_opposite_verdict_and_refinement_decides_most() {
    let files = fs::read_dir(bundled("tests/traps")).unwrap().map(|entry| entry.unwrap().path());
    let (networks, others): (Vec<_>, Vec<_>) = files.partition(|path| path.extension().unwrap() == "onnx");
    let stem = |path: &std::path::Path| path.file_stem().unwrap().to_str().unwrap().to_owned();
    for path in others.iter().filter(|path| path.extension().unwrap() == "vnnlib") {
        let name = stem(path);
        let (first, expected) = (name.split('_').next().unwrap(), name.rsplit('_').next().unwrap());
        let network = networks.iter().find(|network| stem(network).starts_with(first)).unwrap();
        let folder = Folder::new()
            .with("p.vnnlib", fs::read(path).unwrap())
            .with("net.onnx", fs::read(network).unwrap());
        for mode in MODES {
            let verdict = &folder.answer(&format!("{CALL} --refine {mode} --no-falsify"))["verdict"];
            let may_give_up = matches!(mode, "none" | "mixed") || name.contains("strict");
            assert!(
                verdict == expected || (may_give_up && verdict == "unknown"),
                "{name}, {mode}: {verdict}"
            );
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_that_cannot_be_written_costs_neither_the_verdict_nor_the_other_file() {
    let folder = asking("(>= Y_0 2.5)");
    let output = folder.command(&format!("{CALL} --out /dev/full --plot p.svg")).output().unwrap();
    assert!(output.status.code() == Some(1) && output.stdout.starts_with(b"unsat\n"), "{output:?}");
    assert!(String::from_utf8(output.stderr).unwrap().contains("cannot write /dev/full"));
    assert!(folder.read("p.svg").contains("safe stars"));
}

#[test]
fn a_proof_without_any_input_is_marked_as_vacuous() {
    assert_eq!(asking("(>= (+ X_0 X_1) 3)").answer(CALL)["vacuous"], true);
    assert!(asking("(>= Y_0 2.5)").answer(CALL)["vacuous"].is_null());
}

#[test]
fn no_time_gives_no_verdict() {
    assert_eq!(asking("(>= Y_0 2.5)").text(&format!("{CALL} --timeout 0")), "timed-out\n");
}

#[test]
fn what_stars_cannot_take_is_refused_by_name() {
    asserting("(assert (and (<= 0 X_0 1) (<= X_0 X_1)))").refuses(CALL, 1, "`X_1` has no upper bound");
    asking("(>= (* Y_0 Y_1) 1)").refuses(CALL, 1, "linear comparisons");
    asking("(>= (* 1e200 Y_0) 1)").refuses(CALL, 1, "beyond 1e100");
    let choices: String = (0..30).map(|step| format!("(or (<= Y_0 {step}) (<= Y_1 {step}))")).collect();
    asking(&format!("(and {choices})")).refuses(CALL, 1, "too many combinations");
    let folder = asking("(>= Y_0 1)");
    folder.refuses(&format!("{CALL} --out missing/stars.json"), 1, "missing/stars.json");
    folder.refuses(&format!("{CALL} --plot ./p.vnnlib"), 1, "names the same file");
    folder.refuses(&format!("{CALL} --rounds 2"), 2, "--rounds needs");
    folder.refuses(&format!("{CALL} --engine icp"), 2, "do not apply");
    folder.with("net.onnx", network(WEIGHTS, "Exp")).refuses(CALL, 1, "an exponential");
}

#[test]
fn a_final_softmax_has_ranges_and_compares_by_its_logits() {
    // The inputs lie in the unit square, and the logits are x0, x1 and 0.5.
    let model = fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/classifiers/softmax_14.onnx"));
    let answer = |violation: &str| {
        let text = property(violation).replacen("(assert", "(declare-const Y_2 Real)(assert", 1);
        let folder = Folder::new().with("p.vnnlib", text).with("net.onnx", model.as_ref().unwrap());
        folder.answer(&format!("{CALL} --refine complete --plot p.svg"))
    };
    // The largest first probability is 0.5065.
    let (above, below) = (answer("(>= Y_0 0.51)"), answer("(>= Y_0 0.5)"));
    assert_eq!(json!([above["verdict"], below["verdict"]]), json!(["unsat", "sat"]));
    assert!((0.5064..0.51).contains(&numbers(&above["ranges"]["Y_0"])[1]), "{above}");
    let ordered = answer("(and (>= Y_0 Y_2) (<= X_0 0.499999))");
    assert_eq!(json!([ordered["verdict"], ordered["rounds"]]), json!(["unsat", 0]));
}

#[test]
fn a_counterexample_may_have_an_input_that_an_equation_defines() {
    let answer = asking("(and (= (+ X_0 X_1) 1) (>= Y_1 1))").answer(CALL);
    assert_eq!(answer["model"], json!({"X_0": 1, "X_1": 0, "Y_0": 1, "Y_1": 1}));
}

#[test]
fn a_comparison_of_two_equal_outputs_leaves_the_ranges_whole() {
    let answer = asking("(> Y_0 Y_1)").with("net.onnx", network([1.0; 4], "Relu")).answer(CALL);
    assert_ne!(answer["verdict"], "sat");
    assert_encloses_tightly(&answer["ranges"]["Y_1"], [0.0, 2.0]);
}
