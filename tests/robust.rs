//! `icpsolve robust`, mostly on linear classifiers whose safe radius is known exactly.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

/// The scores are x0 + x1 and x2 + x3.
const HALVES: [f32; 8] = [1.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.0, 1.0];

/// Under `HALVES`, the classes tie at the radii 50/255 and 1/255; the last two images are lost already.
const IMAGES: &str = "0,200,200,100,100\n1,100,100,102,102\n1,255,255,0,0\n0,9,9,9,9\n";

/// An ONNX model that multiplies four inputs by a matrix with two columns.
fn linear_network(weights: [f32; 8]) -> Vec<u8> {
    let number = |tag: u8, value: u8| vec![tag << 3, value];
    let field = |tag: u32, parts: &[&[u8]]| {
        let mut encoded = Vec::new();
        prost::encoding::bytes::encode(tag, &parts.concat(), &mut encoded);
        encoded
    };
    let port = |tag: u32, name: &[u8], size: u8| {
        let shape = field(2, &[&field(1, &[&number(1, 1)]), &field(1, &[&number(1, size)])]);
        field(tag, &[&field(1, &[name]), &field(2, &[&field(1, &[&number(1, 1), &shape])])])
    };
    let node =
        field(1, &[&field(1, &[b"x"]), &field(1, &[b"w"]), &field(2, &[b"y"]), &field(4, &[b"MatMul"])]);
    let data = field(9, &[&weights.map(f32::to_le_bytes).concat()]);
    let matrix = field(5, &[&number(1, 4), &number(1, 2), &number(2, 1), &field(8, &[b"w"]), &data]);
    let graph = field(7, &[&node, &matrix, &port(11, b"x", 4), &port(12, b"y", 2)]);
    [number(1, 8), graph, field(8, &[&number(2, 13)])].concat()
}

fn folder(weights: [f32; 8], images: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("net.onnx"), linear_network(weights)).unwrap();
    fs::write(folder.path().join("images.csv"), images).unwrap();
    folder
}

fn run(folder: impl AsRef<Path>, arguments: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_icpsolve"));
    command.current_dir(folder).arg("robust").args(arguments.split(' '));
    if !arguments.contains("--network") {
        command.args(["--network", "net.onnx"]);
    }
    command.output().unwrap()
}

fn text(folder: impl AsRef<Path>, arguments: &str) -> String {
    let output = run(folder, arguments);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn answers(folder: impl AsRef<Path>, arguments: &str) -> Vec<Value> {
    let lines = text(folder, &format!("{arguments} --json"));
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn column(answers: &[Value], field: &str) -> Value {
    answers.iter().map(|answer| answer[field].clone()).collect()
}

#[test]
fn each_image_gets_its_status_and_the_run_its_accuracy() {
    let folder = folder(HALVES, IMAGES);
    let found = answers(&folder, "images.csv --epsilon 0.01 --threads 3");
    assert_eq!(column(&found, "row"), json!([0, 1, 2, 3]));
    assert_eq!(column(&found, "status"), json!(["robust", "broken", "misclassified", "misclassified"]));
    assert_eq!(column(&found, "verdict"), json!(["unsat", "sat", "sat", "sat"]));
    let inputs = [0, 1, 2, 3].map(|index| found[1]["model"][format!("X_{index}")].as_f64().unwrap());
    assert!(inputs[0] + inputs[1] >= inputs[2] + inputs[3]);
    for (input, pixel) in inputs.iter().zip([100.0, 100.0, 102.0, 102.0]) {
        assert!((input - pixel / 255.0).abs() <= 0.01 + 1e-15);
    }
    let text = text(&folder, "images.csv --epsilon 0.01");
    assert!(text.contains("row 1, label 1: broken as 0"), "{text}");
    assert!(text.contains("1 robust, 1 broken, 2 misclassified, 0 undecided"), "{text}");
    assert!(text.ends_with("certified accuracy at ε = 0.01: 25.00% (1 of 4)\n"), "{text}");
}

#[test]
fn one_box_leaves_no_trace_in_the_next() {
    let folder = folder(HALVES, &"0,200,200,100,100\n0,102,102,100,100\n1,0,0,90,90\n".repeat(30));
    for engine in ["full", "icp"] {
        let found = answers(
            &folder,
            &format!("images.csv --scale 255 --epsilon 2/255 --threads 1 --engine {engine}"),
        );
        assert_eq!(column(&found, "verdict"), json!(["unsat", "sat", "unsat"].repeat(30)));
    }
}

#[test]
fn boxes_are_clipped_to_the_range() {
    // The scores are x0 + x1 and 0: only a negative x1 can undo x0.
    let folder = folder([1.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0], "0,51,0,0,0\n");
    let status = |options: &str| answers(&folder, &format!("images.csv {options}"))[0]["status"].clone();
    assert_eq!(status("--scale 255 --epsilon 0.15"), "robust");
    assert_eq!(status("--scale 255 --epsilon 0.15 --range -1,1"), "broken");
    assert_eq!(status("--epsilon 50 --scale 1"), "robust");
    assert_eq!(status("--epsilon 52 --scale 1"), "broken");
}

#[test]
fn the_bracket_holds_the_true_radius() {
    let folder = folder(HALVES, IMAGES);
    let found = answers(&folder, "images.csv --radius --timeout 600");
    for (answer, radius) in found.iter().zip([50.0 / 255.0, 1.0 / 255.0]) {
        let [proved, broken] = [0, 1].map(|end| answer["radius"][end].as_f64().unwrap());
        assert!(proved < radius && radius <= broken && broken < 1.02 * proved, "{answer}");
    }
    assert_eq!(found[2]["radius"], json!([null, 0.0]));
    let found = answers(&folder, "images.csv --radius --epsilon 0.01 --row 0-1 --timeout 600");
    assert_eq!(column(&found, "verdict"), json!(["unsat", "sat"]));
}

#[test]
fn saved_counterexamples_fool_the_network() {
    let folder = folder(HALVES, IMAGES);
    text(&folder, "images.csv --epsilon 0.01 --out saved");
    assert_eq!(fs::read_dir(folder.path().join("saved")).unwrap().count(), 6);
    assert!(fs::read(folder.path().join("saved/row1_difference.png")).unwrap().starts_with(b"\x89PNG"));
    let first = |file: &str| answers(&folder, &format!("saved/row1_{file} --epsilon 0")).remove(0);
    assert_eq!(first("original.png")["label"], 1);
    assert_eq!(first("counterexample.png")["label"], 0);
    assert_eq!(first("counterexample.csv")["status"], "misclassified");
}

#[test]
fn a_table_keeps_its_units_and_every_answer_says_how_it_was_read() {
    // The first row leads by 30, which a radius of 7 leaves and one of 8 does not.
    let folder = folder(HALVES, "sex,age,bmi,bp,outcome\n1,79,20,30,0\n0,48,22,87,1\n");
    for (options, cause) in [("", "--label"), (" --label outcome", "--scale 1")] {
        let output = run(&folder, &format!("images.csv --epsilon 7{options}"));
        assert!(output.stdout.is_empty() && String::from_utf8_lossy(&output.stderr).contains(cause));
    }
    let call = "images.csv --label outcome --scale 1 --range -99,200 --epsilon";
    assert_eq!(column(&answers(&folder, &format!("{call} 7")), "status"), json!(["robust", "robust"]));
    let found = answers(&folder, &format!("{call} 8"));
    assert_eq!(column(&found, "status"), json!(["broken", "robust"]));
    let reading = ["scale", "label_column", "range"].map(|field| found[1][field].clone());
    assert_eq!(json!(reading), json!([1, "outcome", [-99, 200]]));
    let text = text(&folder, &format!("{call} 8"));
    assert!(
        text.contains("scale 1: the values keep") && text.contains("in the column \"outcome\""),
        "{text}"
    );
}

#[test]
fn the_checker_gives_a_bracket_the_same_verdict() {
    // Class 0 scores x0, and class 1 scores nothing. Within the range, x0 stays positive or reaches 0.
    let folder = folder([1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0], "0,0.5,1,1,1\n");
    for (range, verdict) in [("0,1", "sat"), ("0.25,1", "unknown")] {
        let found = answers(&folder, &format!("images.csv --range {range} --radius --timeout 600 --proof p"));
        let mut check = Command::new(env!("CARGO_BIN_EXE_icpsolve"));
        check.args(["check", "p", "images.csv", "--network", "net.onnx", "--json", "--range", range]);
        let output = check.current_dir(&folder).output().unwrap();
        let checked: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!(output.status.success() && checked["verdict"] == verdict, "{checked}");
        for field in ["verdict", "radius", "scale", "label_column"] {
            assert_eq!(checked[field], found[0][field], "{field}");
        }
    }
}

#[test]
fn every_verdict_is_printed_before_a_failure_to_write() {
    let folder = folder(HALVES, IMAGES);
    for option in ["--out", "--proof"] {
        let output = run(&folder, &format!("images.csv --epsilon 0.01 {option} net.onnx/saved"));
        let [text, complaint] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(text.ends_with("25.00% (1 of 4)\n") && output.status.code() == Some(1), "{text}");
        assert!(complaint.contains("error: cannot write"), "{complaint}");
    }
}

#[test]
fn the_bundled_digits_are_proved_or_left_undecided_without_time() {
    let benchmarks = Path::new(env!("CARGO_MANIFEST_DIR")).join("benchmarks");
    let call = "images.csv --network mnist/mnist_392_196.onnx --epsilon 0.01";
    let text = text(&benchmarks, call);
    assert!(text.contains("19 robust, 1 broken, 0 misclassified, 0 undecided"), "{text}");
    let hurried = answers(&benchmarks, &format!("{call} --row 3 --timeout 0"));
    assert_eq!((column(&hurried, "row"), column(&hurried, "status")), (json!([3]), json!(["undecided"])));
}

#[test]
fn bad_calls_name_their_fault() {
    let folder = folder(HALVES, "0,1,2,3,255\n2,1,2,3,4\n");
    for (arguments, status, cause) in [
        ("images.csv --epsilon 0.1", 1, "row 1 has the label 2"),
        ("images.csv --epsilon 0.1 --row 2", 1, "no row 2"),
        ("missing.csv --epsilon 0.1", 1, "missing.csv"),
        ("images.csv --epsilon 0.9 --row 0 --proof net.onnx", 1, "net.onnx"),
        ("images.csv", 2, "--epsilon"),
        ("images.csv --epsilon -1", 2, "not negative"),
        ("images.csv --epsilon 1/0", 2, "expected a number"),
        ("images.csv --epsilon 1 --range 1,0", 2, "rising"),
    ] {
        let output = run(&folder, arguments);
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(status) && complaint.contains(cause),
            "{arguments}: {complaint}"
        );
    }
}

#[test]
fn each_norm_has_its_own_radius_and_its_own_certificates() {
    // The first image leads by 200/255. The dual norm of the four weights is 4, 2 or 1.
    for (norm, dual) in [("inf", 4.0), ("2", 2.0), ("1", 1.0)] {
        let folder = folder(HALVES, IMAGES);
        let found =
            &answers(&folder, &format!("images.csv --row 0 --radius --norm {norm} --proof proofs"))[0];
        let [proved, broken] =
            [0, 1].map(|end| found["radius"][end].as_f64().unwrap() * dual * 255.0 / 200.0);
        assert!(
            found["norm"] == norm && (0.98..1.0).contains(&proved) && (1.0..1.02).contains(&broken),
            "{found}"
        );
        for asked in ["inf", "2", "1"] {
            let arguments =
                "check proofs images.csv --network net.onnx --row 0 --norm".split(' ').chain([asked]);
            let output = Command::new(env!("CARGO_BIN_EXE_icpsolve"))
                .current_dir(&folder)
                .args(arguments)
                .output()
                .unwrap();
            let refusal = String::from_utf8_lossy(&output.stderr);
            assert_eq!(output.status.success(), asked == norm, "{refusal}");
            assert_eq!(refusal.contains(&format!("check it with the norm {norm}")), asked != norm);
        }
    }
}

/// A folder with one of the tiny classifiers, which all take two inputs.
fn with_classifier(name: &str, table: &str) -> TempDir {
    let folder = folder(HALVES, table);
    let model = format!("{}/tests/fixtures/classifiers/{name}_14.onnx", env!("CARGO_MANIFEST_DIR"));
    fs::copy(model, folder.path().join("net.onnx")).unwrap();
    folder
}

#[test]
fn a_single_output_that_can_be_negative_is_a_logit() {
    let folder = with_classifier("logit", "label,a,b\n1,0.5,0.25\n0,0.25,0.5\n1,0.5,0.375\n0,0.5,0.25\n");
    let found = answers(&folder, "images.csv --epsilon 0.1");
    assert_eq!(column(&found, "status"), json!(["robust", "robust", "broken", "misclassified"]));
}

#[test]
fn a_label_output_names_the_classes() {
    let folder = with_classifier("labelled", "a,b,target\n0.9,0.1,high\n0.1,0.1,very low\n0.1,0.55,low\n");
    let found = answers(&folder, "images.csv --epsilon 0.1 --proof proofs");
    assert_eq!(column(&found, "label"), json!([0, 2, 1]));
    assert_eq!(column(&found, "verdict"), json!(["unsat", "unsat", "sat"]));
    assert_eq!(found[2]["class_names"], json!(["high", "low", "very low"]));
    let shares: f64 = (0..3).map(|class| found[2]["model"][format!("Y_{class}")][0].as_f64().unwrap()).sum();
    assert!((shares - 1.0).abs() < 1e-9);

    let folder = with_classifier("labelled", "a,b,target\n0.9,0.1,medium\n");
    let refusal = run(&folder, "images.csv --epsilon 0.1");
    let message = String::from_utf8_lossy(&refusal.stderr);
    assert!(message.contains("\"medium\" is none of the model's, which are [\"high\","), "{message}");
}

/// Under `HALVES`, the first class leads by 2 in the first row, and by 0.5 in the second.
const TABLE: &str = "age,=bmi,bp,dose,class\n3.5,1,1,1.5,well\n2,1,1,1.5,well\n";

#[test]
fn a_table_has_a_radius_for_each_named_column() {
    let (folder, table) = (folder(HALVES, TABLE), "images.csv --classes well,ill");
    let found = answers(&folder, &format!("{table} --epsilon age=0.25,Dose=0.25 --out found"));
    assert_eq!(column(&found, "status"), json!(["robust", "broken"]));
    assert_eq!(found[1]["changes"], json!({"age": [2.0, 1.75], "dose": [1.5, 1.75]}));
    let read = |name: &str| fs::read_to_string(folder.path().join("found").join(name)).unwrap();
    assert_eq!(read("row1_counterexample.csv"), "class,age,'=bmi,bp,dose\nwell,1.75,1,1,1.75\n");
    assert!(read("row1_changes.csv").ends_with("age,2,1.75,-0.25\ndose,1.5,1.75,0.25\n"));
    assert!(read("summary.csv").lines().nth(2).unwrap().starts_with("1,well,broken,0,1,ill,"));

    // In units of the radii, the classes tie at the Euclidean distance 0.5 / sqrt(0.3^2 + 0.4^2).
    let found = answers(&folder, &format!("{table} --epsilon age=0.3,dose=0.4 --norm 2 --radius --row 1"));
    let [safe, broken] = [0, 1].map(|end| found[0]["radius"][end].as_f64().unwrap());
    assert!(0.9 < safe && safe < 1.0 && (1.0..1.1).contains(&broken), "{safe}, {broken}");

    for (arguments, cause) in [
        (format!("{table} --epsilon weight=1"), "no input is named \"weight\""),
        (format!("{table} --epsilon age=1,X_0=2"), "has two radii"),
        ("images.csv --epsilon 1".into(), "--classes"),
    ] {
        assert!(String::from_utf8(run(&folder, &arguments).stderr).unwrap().contains(cause), "{arguments}");
    }
}

#[test]
fn a_regression_stays_within_its_tolerance() {
    let folder = folder(HALVES, "age,bmi,bp,dose,cost\n3.5,1,1,1.5,-17.25\n");
    let question = "images.csv --label cost --epsilon bp=0.25,dose=0.25 --tolerance";
    assert_eq!(answers(&folder, &format!("{question} 0.5"))[0]["status"], "robust");
    let found = &answers(&folder, &format!("{question} 0.49"))[0];
    assert_eq!((&found["status"], &found["output"]), (&json!("broken"), &json!(1)));
    let unnamed = run(&folder, "images.csv --epsilon 1 --tolerance 1");
    assert!(String::from_utf8(unnamed.stderr).unwrap().contains("name the target's with --label"));
}

#[test]
fn a_small_picture_is_enlarged() {
    let folder = folder(HALVES, IMAGES);
    text(&folder, "images.csv --epsilon 0.01 --row 1 --out found");
    let picture = fs::read(folder.path().join("found/row1_enlarged.png")).unwrap();
    let reader = png::Decoder::new(std::io::Cursor::new(picture)).read_info().unwrap();
    assert_eq!(reader.info().size(), (3 * 256 + 2 * 8, 256));
}

#[test]
fn a_table_may_lack_its_labels_only_if_the_user_says_so() {
    let folder = folder(HALVES, ",age,bmi,bp,dose\n0,3.5,1,1,1.5\n1,1,1,1,1.5\n");
    let unsaid = String::from_utf8(run(&folder, "images.csv --epsilon 0.1").stderr).unwrap();
    assert!(unsaid.contains("--label"), "{unsaid}");
    assert_eq!(column(&answers(&folder, "images.csv --epsilon 0.1 --label none"), "label"), json!([0, 1]));
    fs::write(folder.path().join("labels.txt"), "ill\nill\n").unwrap();
    let printed = text(&folder, "images.csv --epsilon 0.1 --labels labels.txt --classes well,ill");
    assert!(
        printed.contains("1 robust, 0 broken, 1 misclassified")
            && printed.contains(r#"["age", "bmi", "bp", "dose"]"#)
    );
}
