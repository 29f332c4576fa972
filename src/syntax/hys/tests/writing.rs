use std::path::Path;

use super::{constraints, read};
use crate::formula::{Assignment, Encoding, Formula, Node, Relation, Sort, Term, TermMap, Value};
use crate::network::Network;
use crate::numbers::Number;
use crate::syntax::hys::{Dialect, HexFloat, Model, lexer, write};
use crate::syntax::source::Source;

fn written(formula: &Formula, constraints: &[Term], named: &[(&str, Term)], encoding: Encoding) -> String {
    let named: Vec<_> = named.iter().map(|&(name, term)| (name.to_string(), term)).collect();
    let mut out = Vec::new();
    write(&mut out, formula, constraints, &named, encoding, "one\ntwo\rEXPR").unwrap();
    String::from_utf8(out).unwrap()
}

fn variable(model: &Model, name: &str) -> Term {
    model.variables.iter().find(|variable| &*variable.name == name).expect(name).term
}

/// Reads a file that holds only definitions, and puts them in for their variables.
fn unfold(text: &str, dialect: Dialect, name: &str) -> (Model, Term) {
    let mut model = read(text, dialect);
    assert_eq!(model.warnings, [], "{text}");
    let mut definitions = TermMap::default();
    for equation in constraints(&model) {
        let (Node::Compare(Relation::Equal, [defined, value]) | Node::Iff([defined, value])) =
            *model.formula.node(equation)
        else {
            panic!("{text}")
        };
        let value = model.formula.substitute(&[value], definitions.clone())[0];
        definitions.insert(defined, value);
    }
    let term = definitions[&variable(&model, name)];
    (model, term)
}

fn value_at(model: &Model, term: Term, point: &[(&str, i32)]) -> Value {
    let values =
        point.iter().map(|&(name, value)| (variable(model, name), Value::Exact(value.into()))).collect();
    model.formula.evaluate(&[term], &Assignment { values, ..Assignment::default() }).remove(0)
}

#[test]
fn every_kind_of_term_reads_back_as_itself() {
    let deep = format!("{}x{}", "abs(1 - ".repeat(100), ")".repeat(100));
    for text in [
        "-(x^2) + (-x)^2 - 1/24*y + 0*x - 0.1 + 1e400*y + 0x1p-1074*x",
        "(x^4)/2 + (3/2)/y + (-2)/x + 2/(x^2) + x/0 + (x*y)^3 + 1/(1/x)",
        "nrt(x, 3) + sqrt(y) + min(x, -1) * max(y, 1/3) + (x + y)*(x + y)",
        "sigmoid(x + y) + tanh(2*x) + relu(-y) + exp(x) + log(x) + sin(x) + cos(x) + atan(x) + asin(x) + erf(x)",
        "ite(!(x < y) and (x = 1 or y <= -2) <-> (x > 0 xor y > 0), floor(x), y)",
        &deep,
    ] {
        let mut model = read("DECL float x; int y; EXPR", Dialect::Ordinary);
        let original = model.read_term(&Source::new("term", text)).unwrap();
        let named = [("x", model.variables[0].term), ("y", model.variables[1].term), ("result", original)];
        let file = written(&model.formula, &[], &named, Encoding::Dedicated);
        for dialect in [Dialect::Ordinary, Dialect::Isat] {
            let (mut copy, term) = unfold(&file, dialect, "result");
            assert_eq!(copy.read_term(&Source::new("term", text)), Ok(term), "{file}");
        }
    }
}

#[test]
fn a_network_keeps_its_rows_and_its_weights() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("benchmarks/etcs/etcs_2x12.onnx");
    let (network, mut formula) = (Network::read(&path).unwrap(), Formula::default());
    let inputs = ["a", "b", "c"].map(|name| formula.variable(name, Sort::Real));
    let named = [("Y_0", network.apply(&mut formula, &inputs).unwrap()[0])];
    let file = |encoding| written(&formula, &[], &named, encoding);

    let (mut copy, output) = unfold(&file(Encoding::Dedicated), Dialect::Ordinary, "Y_0");
    let inputs = ["a", "b", "c"].map(|name| variable(&copy, name));
    assert_eq!(network.apply(&mut copy.formula, &inputs).unwrap()[0], output);
    assert_eq!(file(Encoding::Dedicated).matches(" = sigmoid(z").count(), 24);

    let point = [("a", 30), ("b", 1000), ("c", 2100)];
    let (composed, composed_output) = unfold(&file(Encoding::Compositional), Dialect::Ordinary, "Y_0");
    let gap = value_at(&copy, output, &point).enclosure()
        - value_at(&composed, composed_output, &point).enclosure();
    assert!(gap.contains(0.0) && gap.width() < 1e-9, "{gap}");
    assert!(!file(Encoding::Compositional).contains("sigmoid"));
}

#[test]
fn the_staircase_is_weaker_and_says_so() {
    let mut model = read("DECL float x; EXPR", Dialect::Ordinary);
    let y = model.read_term(&Source::new("term", "sigmoid(x)")).unwrap();
    let file = written(&model.formula, &[], &[("y", y)], Encoding::Approximate);
    assert!(file.contains("weaker"));
    let mut copy = read(&file, Dialect::Ordinary);
    assert_eq!(copy.warnings, []);
    let all = copy.formula.and(constraints(&copy));
    for (x, y, allowed) in [(9, 1, true), (7, 1, false), (-9, 0, true), (-7, 0, false)] {
        assert_eq!(value_at(&copy, all, &[("x", x), ("y", y)]), Value::Truth(allowed), "{x}, {y}");
    }
}

#[test]
fn unspecified_values_stay_equal_for_equal_arguments() {
    let mut formula = Formula::default();
    let [a, b] = ["x", "y"].map(|name| {
        let argument = formula.variable(name, Sort::Int);
        formula.unspecified("div0", &[argument], Sort::Int)
    });
    let mut copy =
        read(&written(&formula, &[], &[("a", a), ("b", b)], Encoding::Dedicated), Dialect::Ordinary);
    let all = copy.formula.and(constraints(&copy));
    for (y, allowed) in [(0, false), (1, true)] {
        assert_eq!(value_at(&copy, all, &[("x", 0), ("y", y), ("a", 1), ("b", 2)]), Value::Truth(allowed));
    }
}

#[test]
fn no_name_breaks_the_syntax() {
    let names = ["X[0]", "X(0)", "", "1st", "and", "EXPR", "exp", "a; false", "--", "é\n", "x", "x", "x_0"];
    let mut formula = Formula::default();
    let variables = names.map(|name| formula.variable(name, Sort::Bool));
    let any = formula.or(variables);
    let copy = read(&written(&formula, &[any], &[], Encoding::Dedicated), Dialect::Ordinary);
    let terms = copy.variables.iter().map(|variable| variable.term).collect::<Vec<_>>();
    assert_eq!(terms.len(), names.len());
    assert_eq!(copy.formula.node(constraints(&copy)[0]), &Node::Or(terms.into()));
}

#[test]
fn hexadecimal_floats_are_exact() {
    let mut random = fastrand::Rng::with_seed(1);
    let doubles =
        (0..2000).map(|_| f64::from_bits(random.u64(..f64::MAX.to_bits()) >> (random.u32(..2) * 20)));
    for value in doubles.chain([0.0, 1.0, 3.0, f64::MAX, f64::MIN_POSITIVE, 5e-324]) {
        assert_eq!(lexer::numeral(&HexFloat(value).to_string()).ok(), Number::from_f64(value));
    }
}
