//! `icpsolve solve` on `.hys` files, as a user calls it.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

const TRIPLE: &str = "DECL int [1, 9] a, b, c; boole unused;\nEXPR a^2 + b^2 = c^2; a < b;\n";

fn icpsolve(arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_icpsolve"));
    command.args(arguments).args(["--timeout", "60"]);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // After bad usage nobody reads the input.
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    child.wait_with_output().unwrap()
}

fn stdout(arguments: &[&str], input: impl AsRef<[u8]>) -> String {
    let output = icpsolve(arguments, input);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn stderr(arguments: &[&str], input: &str) -> (Option<i32>, String) {
    let output = icpsolve(arguments, input);
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

fn answer(arguments: &[&str], input: &str) -> Value {
    serde_json::from_str(&stdout(&[&["-", "--json"], arguments].concat(), input)).unwrap()
}

#[test]
fn the_witness_comes_before_the_verdict() {
    assert_eq!(stdout(&["-"], TRIPLE), "a = 3\nb = 4\nc = 5\nunused = false\nSATISFIABLE\n");
    assert_eq!(stdout(&["solve", "-"], format!("{TRIPLE} c < 5;")), "UNSATISFIABLE\n");
    assert_eq!(answer(&[], TRIPLE)["model"], json!({"a": 3, "b": 4, "c": 5, "unused": false}));
}

#[test]
fn intermediate_variables_show_only_on_request() {
    let names: Vec<String> = (0..30).map(|index| format!("h{index}")).collect();
    let layers: String =
        names.windows(2).map(|pair| format!("{} = sigmoid({});", pair[1], pair[0])).collect();
    let file = format!("DECL float {}; EXPR h0 > 0; {layers}", names.join(", "));
    let shown = |arguments| stdout(arguments, &file).lines().filter(|line| line.starts_with('h')).count();
    assert_eq!((shown(&["-"]), shown(&["-", "-v"])), (2, 30));
    assert_eq!(answer(&[], &file)["model"].as_object().unwrap().len(), 30);
}

#[test]
fn an_isat_call_gets_isats_output() {
    let flags =
        ["-I", "--msw", "0.01", "--prabs", "0.001", "--extended-hys-syntax", "-n", "--max-depth", "3", "-"];
    assert_eq!(stdout(&flags, TRIPLE), "SATISFIABLE\n");
    let file = "DECL float [0, 9] x; boole p; EXPR 2*x = 3; p;";
    assert_eq!(
        stdout(&["-I", "-v", "-"], file),
        "x:\n    [1.5,1.5] -- point interval\np:\n    true\nSATISFIABLE\n"
    );
    assert!(stdout(&["-I", "-v", "--print-hex", "-"], file).contains("[0x1.8p0,0x1.8p0]"));
}

#[test]
fn the_dialect_decides_and_the_ordinary_one_warns() {
    let file = "DECL float [1, 2] x;\nEXPR -x^2 > 0;";
    assert_eq!(answer(&[], file)["verdict"], "unsat");
    assert_eq!(answer(&["-I"], file)["verdict"], "sat");
    let (_, warning) = stderr(&["-"], file);
    assert!(warning.starts_with("warning: <stdin>:2:6:") && warning.contains("(-x)^2"), "{warning}");
    assert_eq!(stderr(&["-", "-n"], file), (Some(0), String::new()));
}

#[test]
fn partial_functions_are_unspecified_outside_their_domain() {
    for (constraints, verdict) in [
        ("x > 0 -> log(x) < 1; x < 0;", "sat"),
        ("x > 0 -> log2(x) < 1; x < 0;", "sat"),
        ("log10(x) > 2.001; 0 < x; x < 100;", "unsat"),
        ("x > 0; sqrt(x) < 0;", "unsat"),
    ] {
        assert_eq!(
            answer(&[], &format!("DECL float x; EXPR {constraints}"))["verdict"],
            verdict,
            "{constraints}"
        );
    }
}

#[test]
fn optima_are_enclosed() {
    let file = "DECL float [-200, 200] x; EXPR";
    let bounds = &answer(&["--minimize", "x^2 - 0.3*exp(-((200*(x - 0.5))^2))"], file)["bounds"];
    let [low, high] = [0, 1].map(|end| bounds[end].as_f64().unwrap());
    assert!(low <= -0.0500208 && -0.0500209 <= high && high - low <= 1e-6, "{bounds}");
    assert!(stdout(&["-", "--maximize", "a + b"], TRIPLE).ends_with("maximum in [7.0, 7.0]\nSATISFIABLE\n"));
}

#[test]
fn files_read_as_people_save_them() {
    let folder = tempfile::tempdir().unwrap();
    let saved =
        [b"\xef\xbb\xbf-- Fr\xe4nzle\r\n", TRIPLE.trim_end().replace('\n', "\r\n").as_bytes()].concat();
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(&saved).unwrap();
    for (name, bytes) in [("A.HYS", &saved), ("a.hy", &saved), ("a.hys.gz", &packed.finish().unwrap())] {
        let path = folder.path().join(name);
        std::fs::write(&path, bytes).unwrap();
        assert_eq!(stdout(&[path.to_str().unwrap()], ""), stdout(&["-"], TRIPLE), "{name}");
    }
}

#[test]
fn standard_input_may_be_smtlib() {
    assert_eq!(stdout(&["-"], "\n ; a comment\n(assert false)(check-sat)"), "unsat\n");
}

#[test]
fn bad_input_and_bad_usage_have_their_status() {
    for (arguments, input, status, cause) in [
        (
            &["-"][..],
            "DECL float x;\nEXPR x >> 1;",
            1,
            "<stdin>:2:9: expected a term or a formula, found `>`",
        ),
        (&["-"], "", 1, "expected `DECL`"),
        (&["absent.hys"], "", 1, "cannot read absent.hys"),
        (&["property.vnnlib"], "", 1, "icpsolve verify"),
        (&["-", "--minimize", "z"], TRIPLE, 1, "--minimize:1:1: `z` is not declared"),
        (&["-", "--msw", "wide"], TRIPLE, 2, "--msw"),
        (&["-", "--start-depth", "2", "--max-depth", "1"], TRIPLE, 2, "--start-depth"),
    ] {
        let (code, message) = stderr(arguments, input);
        assert!(code == Some(status) && message.contains(cause), "{arguments:?}: {code:?} {message}");
    }
}
