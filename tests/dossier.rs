//! `--report`, as an assessor meets it.
#![cfg(unix)]

#[allow(dead_code)]
mod networks;

use std::fs;
use std::process::Command;

use networks::{Folder, WEIGHTS, network, property};

/// Whether the dossier's script succeeds when it is run from elsewhere, and what it prints.
fn check_again(folder: &Folder, dossier: &str) -> (bool, String) {
    let mut script = Command::new("sh");
    script.arg(folder.path(dossier).join("check.sh")).arg(folder.path(""));
    let output = script.env("ICPSOLVE", env!("CARGO_BIN_EXE_icpsolve")).current_dir("/").output().unwrap();
    (output.status.success(), String::from_utf8([output.stderr, output.stdout].concat()).unwrap())
}

#[track_caller]
fn shows(folder: &Folder, dossier: &str, parts: &[&str], tally: &str) {
    let page = folder.read(&format!("{dossier}/index.html"));
    parts.iter().for_each(|part| assert!(page.contains(part), "no {part:?} in {page}"));
    let (agrees, printed) = check_again(folder, dossier);
    assert!(agrees && printed.ends_with(&format!("dossier: {tally}.\n")), "{printed}");
}

#[test]
fn a_proof_checks_again_after_a_move_but_not_after_a_change_of_weight() {
    let folder = Folder::new().with("p.vnnlib", property("(> Y_0 2)"));
    assert_eq!(folder.answer("verify p.vnnlib --network net.onnx --report out")["verdict"], "unsat");
    fs::rename(folder.path("out"), folder.path("handed over")).unwrap();
    let sum = Command::new("sha256sum").arg(folder.path("net.onnx")).output().unwrap().stdout;
    let parts = ["The property holds", "(&gt; Y_0 2)", "real numbers", str::from_utf8(&sum[..64]).unwrap()];
    shows(&folder, "handed over", &parts, "1 proved");

    let folder = folder.with("net.onnx", network([1.5, WEIGHTS[1], WEIGHTS[2], WEIGHTS[3]], "Relu"));
    let (agrees, printed) = check_again(&folder, "handed over");
    assert!(!agrees && printed.contains("net.onnx: FAILED") && printed.contains("refused"), "{printed}");
}

#[test]
fn only_a_proof_is_called_proved() {
    let folder = Folder::new()
        .with("broken.vnnlib", property("(>= Y_0 2)"))
        .with("empty.vnnlib", property("(and (> X_0 3) (> Y_0 0))"))
        .with_benchmark("train.onnx", "etcs/etcs_2x25.onnx")
        .with_benchmark("severe.vnnlib", "vnnlib/etcs_severe.vnnlib");
    folder.text("verify broken.vnnlib --network net.onnx --report out");
    shows(&folder, "out", &["The property fails", "<td>Y_0</td><td>2</td>"], "1 violated");
    assert!(folder.read("out/counterexamples/1_1.csv").starts_with("name,value\nX_0,1\nX_1,1\nY_0,2\n"));
    folder.text("verify empty.vnnlib --network net.onnx --report out");
    shows(&folder, "out", &["says nothing about the network"], "1 vacuous");
    assert!(!folder.path("out/counterexamples").exists());
    folder.text("verify severe.vnnlib --network train.onnx --engine icp --timeout 0 --report out");
    shows(&folder, "out", &["Nothing is proved either way"], "1 not decided");
}

#[test]
fn a_table_keeps_its_names_and_they_stay_text() {
    let table = "<b>a,$(touch x)'b,class\n2.5,0.5,<up>\n2.5,0.05,<up>\n";
    let folder = Folder::new().with("t.csv", table);
    let question = "t.csv --network net.onnx --classes <up>,=down --epsilon <b>a=1,X_1=0.1 --norm 2";
    folder.text(&format!("robust {question} --report out"));
    let parts = ["The class &lt;up&gt; is lost", "<td>$(touch x)", "Euclidean"];
    shows(&folder, "out", &parts, "1 proved, 1 violated");
    assert!(!folder.read("out/index.html").contains("<up>") && !folder.path("x").exists());
}

#[test]
fn a_campaign_lists_each_row_and_each_file_that_a_row_reads() {
    let folder = Folder::new()
        .with("p.vnnlib", property("(> Y_0 2)"))
        .with("inner.onnx", network(WEIGHTS, "Sigmoid"))
        .with("call.hys", "DECL network f = \"inner.onnx\"; float [0, 1] x; EXPR f(x, x)[0] > 0.6;")
        .with("count.hys", "DECL int [0, 9] n; INIT n = 0; TRANS n' = n + 1; TARGET n = 5;")
        .with("suite.csv", "net.onnx,p.vnnlib,60,,\n,call.hys,60,,\n,count.hys,60,,--max-depth 3\n");
    folder.text("bench suite.csv --out campaign --require-decided --report out");
    shows(
        &folder,
        "out",
        &["<b>inner.onnx</b>", "Nothing is proved about longer runs"],
        "1 proved, 1 proved to a depth, 1 satisfiable",
    );
}

#[test]
fn nothing_but_a_dossier_is_replaced() {
    let folder = Folder::new().with("p.vnnlib", property("(> Y_0 2)")).with("index.html", "mine");
    folder.refuses("verify p.vnnlib --network net.onnx --report .", 1, "choose another folder");
    folder.refuses("- --report out", 1, "read again");
    folder.refuses("verify p.vnnlib --network net.onnx --maximize X_0 --report out", 2, "--report");
    assert_eq!(folder.read("index.html"), "mine");
}
