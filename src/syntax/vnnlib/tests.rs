use super::*;
use crate::formula::{Formula, Sort, Term};
use crate::numbers::Number;
use crate::syntax::source::{Source, SyntaxError};

/// A formula with two inputs and two outputs.
fn ports() -> (Formula, [Term; 4]) {
    let mut formula = Formula::default();
    let terms = ["a", "b", "c", "d"].map(|name| formula.variable(name, Sort::Real));
    (formula, terms)
}

fn read_flat(text: &str) -> Result<Vec<Term>, SyntaxError> {
    let (mut formula, terms) = ports();
    read(&Source::new("p", text), &mut formula, &terms[..2], &terms[2..])
}

fn summary(error: SyntaxError) -> String {
    format!("{}:{}: {}", error.line, error.column, error.message)
}

const INPUTS: &str = "(declare-const X_0 Real)\n(declare-const X_1 Real)\n";

#[test]
fn numbered_names_stand_for_the_callers_terms() {
    let (mut formula, [x0, x1, y0, y1]) = ports();
    let text = format!(
        "\u{feff}{INPUTS}(declare-const Y_1 Real)\r\n(assert (>= X_1 -1e-06)) (assert (not (< Y_1 X_0))) ;"
    );
    let assertions = read(&Source::new("p", text), &mut formula, &[x0, x1], &[y0, y1]).unwrap();
    let bound = formula.constant(Number::from_decimal("-0.000001").unwrap());
    let below = formula.less(y1, x0);
    assert_eq!(assertions, [formula.less_equal(bound, x1), formula.not(below)]);
}

#[test]
fn a_property_that_does_not_fit_is_located() {
    for (text, expected) in [
        ("(declare-const X_2 Real)", "3:16: the property declares `X_2`, but the network has 2 inputs"),
        ("(declare-const Y_2 Real)", "3:16: the property declares `Y_2`, but the network has 2 outputs"),
        ("(declare-const Y_0 Int)", "3:20: expected the sort Real"),
        ("(assert (<= Y_0 1))", "3:13: `Y_0` is not declared"),
        ("(assert (+ X_0 1))", "3:9: expected a Boolean, not a number"),
        ("(assert (<= X_0 1.2.3))", "3:17: this is not a number"),
        ("(assert (<= X_0 1)", "3:1: this is never closed"),
    ] {
        assert_eq!(summary(read_flat(&format!("{INPUTS}{text}")).unwrap_err()), expected);
    }
    let too_few = summary(read_flat("(declare-const X_0 Real)").unwrap_err());
    assert_eq!(too_few, "1:1: the network has 2 inputs, but the property does not declare `X_1`");
}

const NETWORK: &str = "(vnnlib-version <2.0>)\n(declare-network f (declare-input X real [1, 2]) (declare-output Y float32[2]))\n";

fn read_query(text: &str) -> Result<Vec<Term>, SyntaxError> {
    let (source, (mut formula, terms)) = (Source::new("q", text), ports());
    let mut query = Specification::read(&source)?.unwrap();
    let network = query.networks[0].clone();
    query.bind(&network.inputs[0], &terms[..2])?;
    query.bind(&network.outputs[0], &terms[2..])?;
    query.assertions(&mut formula)
}

#[test]
fn indices_may_be_spaced_freely() {
    let flat = format!("{INPUTS}(declare-const Y_0 Real) (assert (not (= X_1 (* 2 Y_0))))");
    for assertion in ["(!= X[0,1] (* 2.0 Y[0]))", "(!= X [0, 1] (* 2.0 Y[ 0 ]))"] {
        assert_eq!(read_query(&format!("{NETWORK}(assert {assertion})")), read_flat(&flat));
    }
}

#[test]
fn networks_relate_to_earlier_ones() {
    let like_f = |name: &str, relation: &str| {
        format!(
            "(declare-network {name} ({relation} f) (declare-input {name}X real [1,2])
               (declare-hidden {name}H real [] \"dense/out:0\") (declare-output {name}Y real [2]))"
        )
    };
    let source =
        Source::new("q", [NETWORK, &like_f("g", "equal-to"), &like_f("h", "isomorphic-to")].concat());
    let networks = Specification::read(&source).unwrap().unwrap().networks;
    let twins: Vec<_> = networks.iter().map(|network| network.twin).collect();
    assert_eq!(twins, [None, Some(Twin::Equal(0)), Some(Twin::Isomorphic(0))]);
    let (hidden, node) = &networks[1].hidden[0];
    assert_eq!((hidden.element(0).as_str(), node.as_str()), ("gH", "dense/out:0"));
    assert!(Specification::read(&Source::new("p", INPUTS)).unwrap().is_none());
}

#[test]
fn elements_are_in_row_major_order() {
    let tensor = Tensor { name: "T".into(), element_type: "real".into(), shape: vec![2, 3, 4], span: 0..0 };
    assert_eq!([1, 4, 23].map(|position| tensor.element(position)), ["T[0,0,1]", "T[0,1,0]", "T[1,2,3]"]);
}

#[test]
fn flawed_queries_are_located() {
    for (text, expected) in [
        ("(assert (< X[1,0] 0))", "3:12: `X[1,0]` is no element of `X`, whose shape is [1, 2]"),
        ("(assert (< Y 0))", "3:12: `Y` is no element of `Y`, whose shape is [2]"),
        ("(declare-const Z Real)", "3:1: expected (assert TERM)"),
        ("(declare-network g (equal-to g))", "3:30: no network `g` is declared before this one"),
        ("(declare-network g (declare-input X real [1]))", "3:35: `X` is already declared"),
        (
            "(declare-network g (declare-input A real [0]))",
            "3:42: expected a shape of positive sizes, such as [1,5]",
        ),
        (
            "(declare-network g (equal-to f) (declare-input A real [2]) (declare-output B real [2]))",
            "3:18: the inputs and outputs must have the shapes of those of `f`",
        ),
    ] {
        assert_eq!(summary(read_query(&format!("{NETWORK}{text}")).unwrap_err()), expected);
    }
    let too_wide = summary(read_query(&NETWORK.replace("[2]", "[3]")).unwrap_err());
    assert_eq!(too_wide, "2:66: `Y` has the shape [3], but the network's tensor has 2 elements");
}

#[test]
fn the_version_may_lack_its_angle_brackets() {
    let with_version = |version: &str| read_query(&NETWORK.replace("<2.0>", version)).map_err(summary);
    assert_eq!(with_version("2.0"), Ok(Vec::new()));
    assert!(with_version("<1.0>").unwrap_err().ends_with("for VNN-LIB 1.0 leave this line out"));
}
