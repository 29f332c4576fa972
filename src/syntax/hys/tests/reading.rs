use super::{constraints, read, try_read};
use crate::formula::{Assignment, Node, Value};
use crate::numbers::Number;
use crate::syntax::hys::Dialect::{self, Isat, Ordinary};
use crate::syntax::source::Source;

const NETWORK: &str = r#"network f = "benchmarks/etcs/etcs_2x12.onnx";"#;

/// The truth of `formula` at x = 3, y = 2, p = true and q = false, and the number of warnings.
fn truth(formula: &str, dialect: Dialect) -> (Value, usize) {
    let model = read(&format!("DECL float x; int y; boole p, q; define k = 1 + 2; EXPR {formula};"), dialect);
    let point = [Value::Exact(3.into()), Value::Exact(2.into()), Value::Truth(true), Value::Truth(false)];
    let values = model.variables.iter().map(|variable| variable.term).zip(point).collect();
    let assignment = Assignment { values, ..Assignment::default() };
    (model.formula.evaluate(&constraints(&model), &assignment).remove(0), model.warnings.len())
}

fn hold(formulas: &str) {
    for formula in formulas.split(';') {
        for dialect in [Ordinary, Isat] {
            assert_eq!(truth(formula, dialect), (Value::Truth(true), 0), "{formula} in {dialect:?}");
        }
    }
}

#[test]
fn numerals_are_exact() {
    hold("0.1 + 0.2 = 0.3; 1e1 = 10; 1E-1 = 0.1; 1.5e+1 = 15; 0x10 = 16; 0x1.8p1 = 3; 0x1p-1 = 0.5; 0b11 = 3;
          1 / 3 * 3 = 1; 1.5/2 = 0.75; 0xe+1 = 15; 07 = 7; 00 = 0; 010.5 = 10.5; 0.1 != 0x1.999999999999ap-4; 2--3\n= 2");
}

#[test]
fn arithmetic_groups_to_the_left() {
    hold("2^3^2 = 64; x - y - 1 = 0; x + y * 2 = 7; 2 * x^2 = 18; x/2/3 = 0.5; x / y = 1.5; k * 2 = 6; - - x = +x;
          1 - x^2 = -8; -x^3 = -27; -(x^2) = -9; 0^0 = 1; x^k = 27; x^2.0 = 9; 2*x*3*y = 36; (x + 1)*(y - 1) = 4;
          [x + {y}] * (2) = 10; -y<-1");
}

#[test]
fn a_weighted_variable_is_a_summand_only_if_nothing_binds_it_tighter() {
    hold("9 = 1 + 2*x + 1*y; -7 = -x - 2 * y; 19 = 1 + 2*x^2; 13 = 1 + 2*x*y; 4 = 1 + 2*x/y; 3 = 1 + 2*p; 7 = 1 + 2*k;
          12 = y * x + 2*x; 15 = x^2 + 2*x; 9 = abs -3 + 2*x; 7 = p + 2*x; 13 = 1 + 2*x -- a comment\n * y");
    assert_eq!(
        [Ordinary, Isat].map(|dialect| truth("31 = 1 + 010*x", dialect).0),
        [true, false].map(Value::Truth)
    );
}

#[test]
fn functions_have_their_values() {
    hold("abs -3 = x; abs(-x)^2 = 9; min(x, y) = 2; max[x, y] = 3; pow(x, 2) = 9; nrt(-27, k) = -x; sqrt(x + 1) = 2;
          exp(x - 3) = 1; log(x - 2) = 0; sin(0) = 0; cos(x) < -0.98; sigmoid(x - 3) = 0.5; sig(x) > 0.95;
          tanh(x) > 0.995; relu(-x) = 0; ite(p, x, y) = 3; ite(q, q, p); ite(p, p, 5) = 1; exp2(-2) = 0.25;
          log10(0.001) = -3; abs(exp2(x) - 8) < 1e-9; abs(exp10(y) - 100) < 1e-9; abs(log2(y) - 1) < 1e-9;
          floor(x / y) = 1");
}

#[test]
fn connectives_have_isats_ranks() {
    hold("p or p and q; p xor p and q; p or p xor p; !(p or q -> q); !(q -> q -> q); q <-> p -> q; !(q <-> q or p);
          q nxor q or p; p nand q; q nor q; q xnor q; q impl q; q implies p; p iff p; p && !q || q; not q;
          !(q and q nand q and q); (q or p) and p; true; !false");
}

#[test]
fn booleans_count_as_numbers() {
    hold(
        "p + q + (x > y) = 2; p != q; p = 1; q = 0; 1 = p; !(p = 2); q < p; p > 0.5; -p = -1; p * x = 3; true + true = 2",
    );
}

#[test]
fn four_forms_depend_on_the_dialect() {
    for (ordinary, isat) in [
        ("-x^2 + -y^2 = -13", "-x^2 + -y^2 = 13"),
        ("y^4/2 = 8", "y^4/2 = 4"),
        ("3/2^2 = 0.75", "3/2^2 = 2.25"),
        ("010 = 10", "010 = 8"),
        ("!(1 < x < 2)", "1 < x < 2"),
        ("1 < y < x + 1 <= 4 and 5 > x > y", "!(5 > x > y)"),
    ] {
        assert_eq!(truth(ordinary, Ordinary), (Value::Truth(true), 1), "{ordinary}");
        assert_eq!(truth(isat, Isat), (Value::Truth(true), 0), "{isat}");
    }
    assert!(try_read("DECL EXPR 09 = 9;", Isat).is_err());
}

#[test]
fn ranges_are_exact_constraints() {
    let model = read("DECL define a = 0.1; float (-a, a] x; EXPR", Ordinary);
    for (point, inside) in [("-0.1", false), ("0.1", true), ("0.10000000000000000001", false), ("0", true)] {
        let values = [(model.variables[0].term, Value::Exact(Number::from_decimal(point).unwrap()))];
        let assignment = Assignment { values: values.into_iter().collect(), ..Assignment::default() };
        let truths = model.formula.evaluate(&constraints(&model), &assignment);
        assert_eq!(!truths.contains(&Value::Truth(false)), inside, "{point}");
    }
}

#[test]
fn a_declaration_hides_a_function() {
    assert_eq!(
        read("DECL bool log; real [0, 1] sig, real; EXPR log -> sig > real;", Isat).variables.len(),
        3
    );
}

#[test]
fn errors_point_at_their_cause() {
    // The mark stands before the offending text.
    for (marked, cause) in [
        ("@EXPR", "expected `DECL`"),
        ("DECL@", "end of the input"),
        ("DECL float x; EXPR x > 1@", "`;`"),
        ("DECL EXPR true;@;", "found `;`"),
        ("DECL EXPR @EXPR", "sections"),
        ("DECL INIT @TARGET", "`TRANS`"),
        ("DECL float x, @x; EXPR", "already declared"),
        ("DECL boole @and; EXPR", "a name"),
        ("DECL float @(1, 1] x; EXPR", "empty"),
        ("DECL int @(0, 1) n; EXPR", "empty"),
        ("DECL int [0, @1.5] n; EXPR", "whole"),
        ("DECL float [0, @inf] x; EXPR", "without a range"),
        ("DECL float x; float [0, @x] y; EXPR", "constant"),
        ("DECL define k = @sin(1); EXPR", "constant"),
        ("DECL define a = 3^9999; define b = a*a*a*a*a*a*a*a*a; define c = b*b*b*b*b*b*b*@b*b; EXPR", "bits"),
        ("DECL EXPR @y > 0;", "`y` is not declared"),
        ("DECL EXPR @.5 > 0;", "not a number"),
        ("DECL EXPR @1.e1 > 0;", "not a number"),
        ("DECL EXPR @1e999999 > 0;", "at most"),
        ("DECL EXPR 1 @== 1;", "equality is `=`"),
        ("DECL EXPR true @| true;", "connectives"),
        ("DECL EXPR (1 > 0@];", "`)`"),
        ("DECL EXPR 1 @≤ 2;", "`≤`"),
        ("DECL int [0, 1] n; EXPR @n;", "expected a formula"),
        ("DECL float x; EXPR not @x = 1;", "!(x = 1)"),
        ("DECL float x; EXPR x^@0.5 > 0;", "exponent"),
        ("DECL float x; EXPR nrt(x, @0) > 0;", "degree"),
        ("DECL EXPR @min(1, 2, 3) > 0;", "takes 2 arguments"),
        ("DECL boole p; INIT @p'; TRANS TARGET", "only in TRANS"),
        ("DECL boole p; INIT TRANS p'@'; TARGET", "only one"),
        ("DECL static boole p; INIT TRANS @p'; TARGET", "static"),
        ("DECL define k = 1; INIT TRANS @k' = 1; TARGET", "define"),
        ("DECL float x, time; INIT TRANS @d.x / d.time = 1; TARGET", "delta_time"),
        ("DECL @PREFIX E. x {0, 1}: EXPR", "stochastic"),
        ("DECL network f = @\"f.onnx; EXPR", "double quotes"),
        ("DECL network f = @\"absent.onnx\"; EXPR", "absent.onnx"),
        (&format!("DECL {NETWORK} EXPR @f(1, 2)[0] > 0;"), "3"),
        (&format!("DECL {NETWORK} EXPR @f(1, 2, 3)[2] > 0;"), "2 outputs"),
        (&format!("DECL {NETWORK} EXPR f(1, 2, 3) @> 0;"), "index"),
    ] {
        let error = try_read(&marked.replace('@', ""), Ordinary).err().expect(marked);
        assert_eq!(Some(error.column - 1), marked.find('@'), "{error}");
        assert!(error.message.contains(cause), "{error}");
    }
}

#[test]
fn no_truncation_panics() {
    let text = "\u{feff}DECL -- é\r\nstatic int (0, 0x1p3] k; float x; INIT TRANS x' = -min(x, 1e-2)^2/3; TARGET 1 < x < k;";
    let prefixes = text.char_indices().map(|(end, _)| &text[..end]);
    assert_eq!(prefixes.filter(|prefix| try_read(prefix, Ordinary).is_ok()).count(), 2);
}

#[test]
fn a_long_sum_is_one_node_in_the_order_written() {
    let summands: String =
        (0..100_000).map(|index| format!(" + {index}*{}", ["y", "x"][index % 2])).collect();
    let model = read(&format!("DECL float x, y; EXPR {summands} < 1;"), Ordinary);
    assert!(model.formula.size() < 10);
    let left = model.formula.node(constraints(&model)[0]).operands()[0];
    let Node::Sum(sum) = model.formula.node(left) else { panic!("no sum") };
    let expected =
        (0..100_000).map(|index| (Number::from(index), model.variables[1 - index as usize % 2].term));
    assert!(sum.summands().eq(expected));
}

#[test]
fn length_and_depth_need_no_stack() {
    for link in [" and p", " or p", " -> p", " xor q xor q"] {
        assert_eq!(truth(&format!("p{}", link.repeat(60_000)), Ordinary).0, Value::Truth(true));
    }
    let nested = |depth| format!("{}x{} = 3", "abs(".repeat(depth), ")".repeat(depth));
    hold(&nested(20_000));
    let error = try_read(&format!("DECL float x; EXPR {};", nested(100_000)), Ordinary).err().unwrap();
    assert!(error.message.contains("nested"));
}

#[test]
fn equal_calls_share_a_network() {
    let mut model =
        read(&format!("DECL {NETWORK} define one = 1; float v; EXPR f(v, 1, 2)[1] > 0;"), Ordinary);
    let (size, output) = (model.formula.size(), model.formula.node(constraints(&model)[0]).operands()[1]);
    let mut term = |text| model.read_term(&Source::new("term", text));
    assert_eq!(term("f(v, 1, 1 + 1)[one]"), Ok(output));
    assert_ne!(term("f(v, 1, 2)[0]").unwrap(), output);
    assert!(term("v v").is_err());
    assert_eq!(model.formula.size(), size);
}
