//! `icpsolve explore`, as a user calls it.

#[path = "explore/concrete.rs"]
mod concrete;
#[path = "explore/language.rs"]
mod language;
#[expect(dead_code, reason = "the tests of `verify` need more of it")]
mod networks;
#[path = "explore/random_programs.rs"]
mod random_programs;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use dashu_ratio::RBig;
use serde_json::{Value, json};

use networks::{Folder, bundled};

/// What `--json --all` prints for a program.
struct Report {
    /// Feasible or undecided.
    paths: Vec<Value>,
    dead: Vec<Value>,
    summary: Value,
}

impl Report {
    fn of(program: &str, options: &str) -> Self {
        Self::in_folder(&Folder::new().with("p.gym", program), options)
    }

    fn in_folder(folder: &Folder, options: &str) -> Self {
        let text = folder.text(format!("explore p.gym --json --all --threads 1 {options}").trim_end());
        let mut lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let summary = lines.pop().unwrap()["summary"].take();
        let (dead, paths) = lines.into_iter().partition(|line| line["verdict"] == "unsat");
        Self { paths, dead, summary }
    }

    /// One field of every path.
    fn column(&self, field: &str) -> Value {
        self.paths.iter().map(|path| path[field].clone()).collect()
    }
}

fn example(name: &str) -> String {
    fs::read_to_string(bundled("benchmarks/programs").join(name)).unwrap()
}

/// Reads `-1.25` and `3/16`.
fn exact(text: &Value) -> RBig {
    let text = text.as_str().unwrap();
    let Some((whole, fraction)) = text.split_once('.') else { return text.parse().unwrap() };
    format!("{whole}{fraction}/1{}", "0".repeat(fraction.len())).parse().unwrap()
}

/// Runs the program on a path's input, which must take just that path.
fn replay(program: &str, path: &Value, options: &str) {
    let model = path["exact_model"].as_object().unwrap();
    let values: Vec<String> = model.iter().map(|(name, value)| format!("{name}={}", exact(value))).collect();
    let run = Report::of(program, &format!("--set {} {options}", values.join(";")));
    for field in ["route", "end", "exact_returns"] {
        assert_eq!(run.column(field), json!([path[field]]), "{path}");
    }
}

#[test]
fn the_examples_give_the_answers_of_their_index() {
    let mut index = csv::ReaderBuilder::new()
        .delimiter(b'\t')
        .from_path(bundled("benchmarks/programs/index.tsv"))
        .unwrap();
    let rows: Vec<BTreeMap<String, String>> = index.deserialize().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 5);
    for (row, (values, flag)) in
        rows.iter().flat_map(|row| [(row, ("real", "")), (row, ("integer", "--integers"))])
    {
        let (program, random) = (example(&row["file"]), &row["random_variables"]);
        let report = Report::of(
            &program,
            &if random == "-" { flag.into() } else { format!("--random {random} {flag}") },
        );
        let counts = ["feasible_paths", "branches", "feasible_branches", "undecided_paths"];
        assert_eq!(
            counts.map(|count| report.summary[count].to_string()),
            [&row[&format!("feasible_{values}")], &row["conditions"], &row[&format!("sat_{values}")], "0"],
            "{row:?}"
        );
        report.paths.iter().for_each(|path| replay(&program, path, flag));
        let returned: BTreeSet<String> =
            report.paths.iter().map(|path| path["returns"].to_string()).collect();
        assert!(values == "integer" || Vec::from_iter(returned).join(",") == row["returns_real"], "{row:?}");
        for (value, chance) in row["probability"].split(';').filter_map(|claim| claim.split_once('=')) {
            let paths = report.paths.iter().filter(|path| format!("return {}", path["returns"]) == value);
            let total = paths.fold(RBig::ZERO, |total, path| total + exact(&path["probability"]));
            assert_eq!(total.to_string(), chance);
        }
    }
}

#[test]
fn switching_doors_wins_twice_as_often() {
    let (program, doors) =
        (example("monty_hall.gym"), "--random car=uniform(1,3) --random choice=uniform(1,3)");
    let wins = |switches| {
        Report::of(&program, &format!("{doors} --set switches={switches}")).summary["expected"].take()
    };
    assert_eq!([wins(0), wins(1)], ["1/3", "2/3"]);
    let open = Report::of(&program, doors).summary;
    assert_eq!((&open["expected"], &open["depends_on"]), (&Value::Null, &json!(["switches"])));
}

#[test]
fn people_get_paths_dead_branches_and_totals() {
    let folder = Folder::new().with("p.gym", "if (die == 6) return 2 * die;\nif (die > 6) return 1;\n");
    let expected = "\
path 1: returns 2*die in line 1
  condition    die == 6
  input        die = 6
  returns      12
  probability  1/6
dead: the true side of the if in line 2
  condition    die != 6 && die > 6
path 2: ends without a return
  condition    die != 6 && die <= 6
  input        die = 1
  probability  5/6
paths: 2 feasible, 0 undecided
branches: 3 feasible, 1 dead, 0 undecided
returns nothing with probability 5/6
expected return value, where there is one: 12
";
    assert_eq!(folder.text("explore p.gym --random die=uniform(1,6)"), expected);
    assert_eq!(folder.text("explore p.gym --random die=uniform(1,6) --json").lines().count(), 2);
}

#[test]
fn the_solver_finds_what_descent_misses() {
    for options in ["", "--no-falsify", "--integers"] {
        assert_eq!(Report::of("if (a == 5000) return 1;", options).paths[0]["model"], json!({"a": 5000}));
    }
    let third = Report::of("if (3 * x == 1) return x + 1;", "").paths.remove(0);
    assert_eq!((&third["exact_model"]["x"], &third["exact_returns"]), (&json!("1/3"), &json!("4/3")));
    assert_eq!(Report::of("if (sigmoid(x) >= 1) return 1;", "").dead.len(), 1);
}

#[test]
fn an_irrational_input_is_a_range_that_later_branches_respect() {
    let report = Report::of("if (x * x != 2 || x < 0) return 0; if (x > 1.4) return 1; return 2;", "");
    assert_eq!((report.column("returns"), report.dead.len()), (json!([0, 1]), 1));
    let [low, high] = [0, 1].map(|end| report.paths[1]["model"]["x"][end].as_f64().unwrap());
    assert!(low <= 2f64.sqrt() && 2f64.sqrt() <= high && high - low < 1e-6);
}

#[test]
fn an_undecided_path_is_neither_feasible_nor_dead() {
    // The least known solution has sixteen digits.
    let program = "if (x*x*x + y*y*y + z*z*z == 33) { if (a > 0) return 1; return 2; } return 0;";
    let report = Report::of(program, "--integers --branch-timeout 0.2");
    assert_eq!((report.column("expression"), report.dead.len()), (json!(["1", "2", "0"]), 0));
    assert_eq!(report.summary["undecided_paths"], 2);
    assert!(report.paths[..2].iter().all(|path| path["verdict"] != "sat" && path.get("model").is_none()));
    let folder = Folder::new().with("p.gym", program);
    assert!(folder.text("explore p.gym --integers --branch-timeout 0.2").starts_with("path 1, undecided"));
    assert!(folder.text("explore p.gym --timeout 0").ends_with("the remaining paths are not explored\n"));
}

#[test]
fn independent_branches_are_solved_once_each() {
    let program: String = (0..9).map(|index| format!("if (x{index} > 1) n = n + 1;")).collect();
    let report = Report::of(&format!("n = 0; {program} return n;"), "");
    assert_eq!(report.paths.len(), 512);
    let checks = |path: &Value| path["stats"]["witness_checks"].as_u64().unwrap();
    assert_eq!(checks(&report.paths[0]), checks(&report.paths[511]));
}

#[test]
fn a_program_calls_networks() {
    let program =
        "network f = \"net.onnx\";\nif (f(a, b)[0] < 0) return 1;\nif (f(a, b)[1] == 3) return f(b, 1)[0];";
    let report = Report::of(program, "");
    assert_eq!(report.dead[0]["condition"], "f(a, b)[0] < 0");
    assert_eq!((report.paths.len(), &report.paths[0]["expression"]), (2, &json!("f(b, 1)[0]")));
    let model = &report.paths[0]["exact_model"];
    assert_eq!(exact(&model["a"]) - exact(&model["b"]), RBig::from(3));
    // relu(b + 1) at b = 0, 1 and 2, as a = b + 3.
    assert_eq!(Report::of(program, "--random a=uniform(0,5);b=uniform(0,5)").summary["expected"], "2");

    let brake = example("brake.gym").replace("../etcs/", "");
    let folder = Folder::new().with("p.gym", brake).with_benchmark("etcs_2x12.onnx", "etcs/etcs_2x12.onnx");
    let report = Report::in_folder(&folder, "--branch-timeout 120");
    assert_eq!((report.column("returns"), report.dead.len()), (json!([-1, 1, 0]), 1));
}

#[test]
fn joint_values_have_their_own_weights() {
    let both = Report::of(
        "if (a == 1 && b == 1) return 1; return 0;",
        "--random a=bernoulli(0.25);b=bernoulli(1/4)",
    );
    assert_eq!(both.column("probability"), json!(["1/16", "15/16"]));
    let certain = Report::of("if (a == 0 && b == 4) return 1;", "--random a=bernoulli(0);b=binomial(4,1)");
    assert_eq!((certain.column("probability"), certain.dead.len()), (json!(["1"]), 1));
    assert_eq!(Report::of("return k * k;", "--random k=binomial(100,0.3)").summary["expected"], "921");
}

#[test]
fn wide_ranges_and_long_sums_are_counted_exactly() {
    let wide = Report::of("if (x > 1e12 - 3) return 0; return x;", "--random x=uniform(1,1e12)");
    assert_eq!(wide.paths[0]["probability"], "3/1000000000000");
    assert_eq!(exact(&wide.summary["expected"]), exact(&json!("499999999997.500000000003")));

    let dice = |pattern: &str, separator| {
        Vec::from_iter((0..15).map(|index| format!("d{index}{pattern}"))).join(separator)
    };
    let program = format!("if ({} <= 52) return 1; return 0;", dice("", " + "));
    let options = format!("--random {} --branch-timeout 120", dice("=uniform(1,6)", ";"));
    assert_eq!(Report::of(&program, &options).summary["expected"], "1/2");
}

#[test]
fn what_cannot_be_counted_exactly_is_a_range() {
    let holds =
        |range: &Value, value: f64| range[0].as_f64() <= Some(value) && Some(value) <= range[1].as_f64();
    let irrational = Report::of("return sigmoid(k);", "--random k=uniform(-3,3)");
    assert!(holds(&irrational.summary["expected"], 0.5));
    let options = "--random a=uniform(1,1e15);b=uniform(1,1e15) --branch-timeout 0.2";
    let cut_short = Report::of("if (a < b) return 1; return 0;", options);
    assert!(cut_short.paths.iter().all(|path| holds(&path["probability"], 0.5)));
    let folder = Folder::new().with("p.gym", "if (a < b) return 1;");
    let warning = folder.command(&format!("explore p.gym {options}")).output().unwrap().stderr;
    assert!(String::from_utf8(warning).unwrap().contains("too many random values"));
}

#[test]
fn bad_bindings_are_refused() {
    let folder = Folder::new().with("p.gym", "y = x; return y;");
    for (options, code, cause) in [
        ("--random x", 2, "a name and a distribution"),
        ("--random x=normal(0,1)", 2, "expected uniform(LOW,HIGH)"),
        ("--random x=uniform(6,1)", 2, "the first end is above the second"),
        ("--random x=uniform(0,0.5)", 2, "whole numbers"),
        ("--random x=uniform(0,1e30)", 2, "from -1e15 to 1e15"),
        ("--random x=bernoulli(1.5)", 2, "from 0 to 1"),
        ("--random x=bernoulli(p)", 2, "`p` is not a number"),
        ("--random x=binomial(-1,0.5)", 2, "the number of trials"),
        ("--random x=binomial(1e9,0.5)", 2, "take fewer trials"),
        ("--random z=bernoulli(0.5)", 1, "`z` does not occur"),
        ("--random y=bernoulli(0.5)", 1, "`y` is assigned before it is read"),
        ("--random x=bernoulli(0.5) --set x=1", 1, "more than once"),
        ("--set x=0.5 --integers", 1, "a whole number"),
    ] {
        folder.refuses(&format!("explore p.gym {options}"), code, cause);
    }
}

#[test]
fn there_is_no_expected_value_where_no_path_is_known_to_return() {
    let report =
        Report::of("return 1/(exp(1)*exp(1)-exp(2)) + r;", "--random r=uniform(0,1) --branch-timeout 0.2");
    assert!(report.summary["expected"].is_null(), "{}", report.summary);
}
