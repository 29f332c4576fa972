//! `icpsolve export`, and solving what it writes.

mod networks;

use std::fs;

use networks::{Folder, network, property};

const EXPORT: &str = "export p.vnnlib --network net.onnx";

fn etcs() -> Folder {
    Folder::new().with_benchmark("net.onnx", "etcs/etcs_2x12.onnx")
}

/// The verdict on the file that `export` writes with these arguments.
fn exported_verdict(folder: &Folder, arguments: &str) -> serde_json::Value {
    assert_eq!(folder.text(&format!("export {arguments} --network net.onnx -o out.hys")), "");
    folder.answer("out.hys")["verdict"].clone()
}

#[test]
fn each_neuron_is_an_equation_with_exact_weights() {
    let folder = Folder::new().with("net.onnx", network([0.1, 0.5, -3.0, 1.0], "Sigmoid"));
    let expected = "-- Network: net.onnx
-- Property: p.vnnlib
-- A solution violates the property.
DECL
    float X_0, X_1, Y_0, Y_1, z0, z1;
EXPR
    z0 = 0x1.99999ap-4*X_0 - 3*X_1;
    Y_0 = sigmoid(z0);
    z1 = 0.5*X_0 + X_1;
    Y_1 = sigmoid(z1);
    ((0 <= X_0) and (X_0 <= 1)) and ((0 <= X_1) and (X_1 <= 1));
    0.1 < Y_0;
";
    assert_eq!(folder.with("p.vnnlib", property("(> Y_0 0.1)")).text(EXPORT), expected);
}

#[test]
fn a_weight_keeps_its_last_bit() {
    // The float32 nearest to 0.1 lies just above it.
    for (limit, verdict) in
        [("0.1000000014901161193847656", "sat"), ("0.100000001490116119384765625", "unsat")]
    {
        let folder = Folder::new().with("net.onnx", network([0.1, 0.0, 0.0, 0.0], "Identity"));
        let folder = folder.with("p.vnnlib", property(&format!("(> Y_0 {limit})")));
        assert_eq!(exported_verdict(&folder, "p.vnnlib"), verdict);
    }
}

#[test]
fn solving_an_export_agrees_with_verify() {
    for (scenario, verdict) in [("a", "sat"), ("b", "sat"), ("c", "sat"), ("d", "unsat"), ("severe", "unsat")]
    {
        let folder = etcs().with_benchmark("p.vnnlib", &format!("vnnlib/etcs_{scenario}.vnnlib"));
        assert_eq!(folder.answer("verify p.vnnlib --network net.onnx")["verdict"], verdict, "{scenario}");
        for subject in ["p.vnnlib", "p.vnnlib --encoding compositional", &format!("--etcs {scenario}")] {
            assert_eq!(exported_verdict(&folder, subject), verdict, "{scenario}: {subject}");
        }
    }
}

#[test]
fn the_encodings_are_different_formulas() {
    let text = |encoding| etcs().text(&format!("export --etcs d --network net.onnx --encoding {encoding}"));
    let marks = |text: String| ["sigmoid(", "exp(", "is weaker"].map(|mark| text.contains(mark));
    assert_eq!(marks(text("dedicated")), [true, false, false]);
    assert_eq!(marks(text("compositional")), [false, true, false]);
    assert_eq!(marks(text("approximate")), [false, false, true]);
}

#[test]
fn the_approximate_encoding_only_adds_solutions() {
    // The largest output is sigmoid(2) = 0.881, and its step ends at sigmoid(2.5) = 0.924.
    for (limit, exact, approximate) in
        [("0.8", "sat", "sat"), ("0.9", "unsat", "sat"), ("0.93", "unsat", "unsat")]
    {
        let folder = Folder::new().with("net.onnx", network(networks::WEIGHTS, "Sigmoid"));
        let folder = folder.with("p.vnnlib", property(&format!("(> Y_0 {limit})")));
        assert_eq!(exported_verdict(&folder, "p.vnnlib"), exact);
        assert_eq!(exported_verdict(&folder, "p.vnnlib --encoding approximate"), approximate);
    }
}

#[test]
fn the_box_around_an_image_is_exact_and_clipped() {
    // Class 0 leads by twice the second pixel.
    let folder = Folder::new().with("images.csv", "0,9,9\n0,255,51\n");
    let text = folder.text("export --network net.onnx --image images.csv --row 1 --epsilon 1/255");
    for line in ["254/255 <= X_0;", "X_0 <= 1;", "10/51 <= X_1;", "X_1 <= 52/255;", "Y_0 <= Y_1;"] {
        assert!(text.contains(line), "{text}");
    }
    assert_eq!(exported_verdict(&folder, "--image images.csv --row 1 --epsilon 0.19"), "unsat");
    assert_eq!(exported_verdict(&folder, "--image images.csv --row 1 --epsilon 0.21"), "sat");
}

#[test]
fn a_rival_stands_alone() {
    let folder = Folder::new().with_benchmark("net.onnx", "mnist/mnist_392_196.onnx");
    let folder = folder.with_benchmark("images.csv", "images.csv");
    let call = "export --network net.onnx --image images.csv --epsilon 0.01";
    assert!(folder.text(&format!("{call} --rival 3")).ends_with("\n    Y_7 <= Y_3;\n"));
    assert_eq!(folder.text(call).lines().last().unwrap().matches("Y_7 <= ").count(), 9);
}

#[test]
fn a_subject_that_does_not_fit_is_refused() {
    let folder = Folder::new().with("images.csv", "0,255,9\n").with("p.vnnlib", property("true"));
    for (subject, code, cause) in [
        ("--etcs a", 1, "an ETCS network has 3 inputs and 2 outputs, but this one has 2 and 2"),
        ("--image images.csv --epsilon 0.1 --row 1", 1, "there is no row 1"),
        ("--image images.csv --epsilon 0.1 --rival 2", 1, "there is no class 2"),
        ("--image images.csv --epsilon 0.1 --rival 0", 1, "class 0 is the image's label"),
        ("--image images.csv", 2, "--epsilon"),
        ("p.vnnlib --etcs a", 2, "cannot be used with"),
        ("p.vnnlib --rival 1", 2, "cannot be used with"),
        ("p.vnnlib -o lost/out.hys", 1, "cannot write lost/out.hys"),
        ("p.vnnlib -o net.onnx", 1, "net.onnx: another argument names the same file"),
        ("p.vnnlib -o ./p.vnnlib", 1, "p.vnnlib: another argument names the same file"),
    ] {
        folder.refuses(&format!("export --network net.onnx {subject}"), code, cause);
    }
}

#[test]
fn an_older_file_is_replaced_whole_or_not_at_all() {
    let folder = Folder::new().with("out.hys", "older").with("p.vnnlib", property("(> Y_5 0)"));
    folder.refuses(&format!("{EXPORT} -o out.hys"), 1, "Y_5");
    assert_eq!(folder.read("out.hys"), "older");
    let folder = folder.with("p.vnnlib", property("(> Y_0 3)"));
    folder.text(&format!("{EXPORT} -o out.hys"));
    assert_eq!(folder.read("out.hys"), folder.text(EXPORT));
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 3);
}

#[test]
fn a_packed_export_reads_back() {
    let folder = Folder::new().with("p.vnnlib", property("(> Y_0 3)"));
    folder.text(&format!("{EXPORT} -o out.hys.gz"));
    assert_eq!(fs::read(folder.path("out.hys.gz")).unwrap()[..2], [0x1f, 0x8b]);
    assert_eq!(folder.answer("out.hys.gz")["verdict"], "unsat");
}
