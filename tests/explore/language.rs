//! What programs mean, and how faults in them are reported.

use std::io::Write;

use serde_json::json;

use super::networks::Folder;
use super::{Report, example};

fn value(expression: &str, options: &str) -> String {
    let report = Report::of(&format!("return {expression};"), options);
    report.paths[0]["exact_returns"].as_str().unwrap().into()
}

#[test]
fn operators_bind_as_in_gymbo() {
    for (expression, expected) in [
        ("1 + 2 * 3 - 8 / 4 / 2 - 1", "5"),
        ("--3 - -+2", "5"),
        ("true || true && false", "0"),
        ("1 < 2 == 2 < 3", "1"),
        ("!0 + !5 + (2 >= 2)", "2"),
        ("(a = b = 2) * a + b", "6"),
        (".5 + 2. + 1e-3 + 010 + 0x1.8p1", "15.501"),
        ("0.1 + 0.2 == 0.3", "1"),
        ("sigmoid(0) + abs(-2) + relu(-1) + tanh(0) + exp(0)", "3.5"),
        ("1 /* 2 */ + // 3\n # 4\n 5", "6"),
    ] {
        assert_eq!(value(expression, ""), expected, "{expression}");
    }
}

#[test]
fn else_binds_to_the_nearest_if() {
    let report = Report::of("if (a > 0) if (b > 0) return 1; else return 2;", "");
    assert_eq!(report.column("condition"), json!(["a > 0 && b > 0", "a > 0 && b <= 0", "a <= 0"]));
    assert_eq!(report.column("returns"), json!([1, 2, null]));
}

#[test]
fn integers_divide_as_in_c() {
    let quotients = ["7 / 2", "-7 / 2", "7 / -2", "7 / 2.0"];
    assert_eq!(quotients.map(|quotient| value(quotient, "--integers")), ["3", "-3", "-3", "3.5"]);
    assert_eq!(value("7 / 2", ""), "3.5");
    let report = Report::of("if (x / 3 == -1 && x < -4) return 1;", "--integers");
    assert_eq!(report.paths[0]["model"], json!({"x": -5}));
}

#[test]
fn a_division_by_zero_ends_a_path_unless_it_is_guarded() {
    let report = Report::of("q = 1 / (x - 3);\nreturn q;", "");
    assert_eq!(report.column("end"), json!(["division by zero", "return"]));
    assert_eq!((&report.paths[0]["model"], &report.paths[0]["line"]), (&json!({"x": 3}), &json!(1)));
    let ends = |condition| Report::of(&format!("if ({condition}) return 1;"), "").column("end");
    assert_eq!(ends("y != 0 && x / y > 1"), json!(["return", "no return"]));
    assert_eq!(ends("y == 0 || x / y > 1"), json!(["return", "no return"]));
    assert_eq!(ends("y != 0 && (q = x / y) > 1"), json!(["division by zero", "return", "no return"]));
}

#[test]
fn forms_that_c_and_gymbo_read_differently_get_one_warning() {
    for (program, warning) in [
        ("if (a) return 1; if (b) return 2;", "p.gym:1:1: as in C, a number is true if it is not 0"),
        ("return a > 0 || b > 0 && c > 0;", "p.gym:1:23: as in Gymbo"),
        ("return 1 < x < 2;", "p.gym:1:14: a < b < c compares"),
    ] {
        let output = Folder::new().with("p.gym", program).command("explore p.gym").output().unwrap();
        let warnings = String::from_utf8(output.stderr).unwrap();
        assert!(warnings.contains(warning) && warnings.matches("warning").count() == 1, "{warnings}");
    }
    assert_eq!(Report::of("if (a) return 1;", "").paths[0]["condition"], "a != 0");
}

#[test]
fn a_repeated_part_is_printed_once() {
    let steps = "x = abs(x) - relu(x + t1);".repeat(200);
    let expression = Report::of(&format!("{steps} return x;"), "").paths[0]["expression"].take();
    let expression = expression.as_str().unwrap();
    assert!(expression.len() < 20_000 && !expression.contains("t1 = "));
    let point = "--set x=-7;t1=3";
    assert_eq!(
        Report::of(&format!("{steps} return x;"), point).paths[0]["exact_returns"],
        value(expression, point)
    );
}

#[test]
fn long_programs_are_no_nesting() {
    assert_eq!(value(&vec!["1"; 100_000].join(" + "), ""), "100000");
    let cases: String = (0..6000).map(|case| format!("if (x == {case}) return {case}; else ")).collect();
    let folder = Folder::new().with("p.gym", format!("{cases} return -1;"));
    assert_eq!(folder.answer("explore p.gym --set x=1")["returns"], 1);
}

#[test]
fn faults_are_located_and_named() {
    let deep = |opening: &str| opening.repeat(100_000);
    let network = "network f = \"net.onnx\";\n";
    for (program, cause) in [
        (String::new(), "1:1: expected a statement, found the end of the input"),
        ("x = 1\ny = 2;".into(), "2:1: expected `;`, found `y`"),
        ("if (x > 1) ; return 1;".into(), "1:12: expected a statement"),
        ("if (x + 1 = 2) return 1;".into(), "equality is `==`"),
        ("return;".into(), "1:7: expected an expression"),
        ("{ x = 1;".into(), "1:1: this `{` is never closed"),
        ("x = 1; /* y".into(), "1:8: this comment is never closed"),
        ("while (x > 0) x = 0;".into(), "no loops"),
        ("int x = 1;".into(), "not declared"),
        ("return 2x;".into(), "1:8: `2x` is not a number"),
        ("return 1e99999;".into(), "1:8: this number takes more than"),
        ("return 1e999999999999;".into(), "1:8: this number takes more than"),
        (format!("x = 3;\n{}", "x = x * x;\n".repeat(40)), "17:5: this value grows"),
        ("return x ≤ 1;".into(), "1:10: expected `;`, found `≤`"),
        ("return sigmoid(1, 2);".into(), "1:8: `sigmoid` takes 1 argument, not 2"),
        (deep("("), "are nested"),
        (deep("{"), "are nested"),
        (deep("-"), "are nested"),
        (deep("a = "), "are nested"),
        (deep("if (a) "), "are nested"),
        (deep("abs("), "are nested"),
        ("network f = \"gone.onnx\";".into(), "1:13: ./gone.onnx"),
        (format!("{network}return f(1)[0];"), "2:8: `f` takes 2 arguments, not 1"),
        (format!("{network}return f(1, 2)[2];"), "2:16: expected an index below 2"),
        (format!("{network}return f(1, 2);"), "an output's index"),
        (format!("{network}f = 1;"), "2:1: `f` is a network"),
        (format!("{network}{network}"), "2:9: the name `f` is already in use"),
    ] {
        Folder::new().with("p.gym", program).refuses("explore p.gym", 1, cause);
    }
    Folder::new().refuses("explore gone.gym", 1, "cannot read gone.gym");
}

#[test]
fn a_file_reads_alike_however_it_was_saved() {
    let program = format!("// größer\n{}// the end\n", example("nested.gym"));
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    packed.write_all(program.as_bytes()).unwrap();
    let folder = Folder::new()
        .with("clean.gym", &program)
        .with("windows.gym", format!("\u{feff}{}", program.trim_end().replace('\n', "\r\n")))
        .with("mac.gym", program.replace('\n', "\r"))
        .with("packed.gym.gz", packed.finish().unwrap());
    let [clean, windows, mac, packed] = ["clean.gym", "windows.gym", "mac.gym", "packed.gym.gz"]
        .map(|name| folder.text(&format!("explore {name} --threads 1")));
    assert!(clean.contains("returns 4 in line 7"));
    assert_eq!([&windows, &mac, &packed], [&clean; 3]);
}
