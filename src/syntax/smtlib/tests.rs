use super::*;
use crate::formula::{Assignment, Formula, Sort, Value};
use crate::numbers::Number;
use crate::syntax::limit::Excess;
use crate::syntax::sexpr;

/// The value of a term in which `x` and `y` are the given numerals. They are variables while the
/// term is read, so that no folding hides the general encoding.
fn value(term: &str, values: [&str; 2]) -> Result<Value, Cause> {
    let (mut formula, mut symbols, mut point) =
        (Formula::default(), Symbols::default(), Assignment::default());
    for (name, numeral) in ["x", "y"].into_iter().zip(values) {
        let variable = formula.variable(name, if numeral.contains('.') { Sort::Real } else { Sort::Int });
        symbols.bind(name, variable).unwrap();
        point.values.insert(variable, Value::Exact(Number::from_decimal(numeral).unwrap()));
    }
    let tree = sexpr::read(&mut { term }).unwrap().unwrap();
    let term = symbols.term(&mut formula, tree.root(), None).map_err(|fault| fault.cause)?;
    Ok(formula.evaluate(&[term], &point).remove(0))
}

/// Checks the operator on variables and on constants. `None` is an unspecified value.
fn check(operator: &str, [x, y]: [&str; 2], expected: Option<f64>) {
    for term in [format!("({operator} x y)"), format!("({operator} x {y})"), format!("({operator} {x} {y})")]
    {
        let range = value(&term, [x, y]).unwrap().enclosure();
        let close = |expected: f64| range.width() < 1e-9 && (range.lo - expected).abs() < 1e-9;
        assert!(expected.map_or(!range.is_bounded(), close), "{term} at {x}, {y} is {range}");
    }
}

#[test]
fn integer_division_is_euclidean() {
    for (x, y) in (-7..=7i32).flat_map(|x| (-3..=3).map(move |y| (x, y))) {
        let numerals = [x.to_string(), y.to_string()];
        check("div", [&numerals[0], &numerals[1]], x.checked_div_euclid(y).map(f64::from));
        check("mod", [&numerals[0], &numerals[1]], x.checked_rem_euclid(y).map(f64::from));
    }
}

#[test]
fn the_power_of_two_integers_is_an_integer() {
    for (x, y) in (-4..=4i64).flat_map(|x| (-3..=9i64).map(move |y| (x, y))) {
        let magnitude = x.pow(y.unsigned_abs() as u32);
        let expected = if y < 0 { 1i64.checked_div_euclid(magnitude) } else { Some(magnitude) };
        check("**", [&x.to_string(), &y.to_string()], expected.map(|power| power as f64));
    }
    for real in
        ["(** 2.0 y)", "(** (to_real x) y)", "(** (/ 4 2) y)", "(let ((z (ite true 2 0.5))) (** z y))"]
    {
        assert_eq!(value(&format!("(= {real} 0.5)"), ["2", "-1"]).unwrap().enclosure().hi, 1.0, "{real}");
    }
}

#[test]
fn powers_and_angles_agree_with_the_library_inside_their_domains() {
    let numerals = ["-3.0", "-2.0", "-0.5", "0.0", "0.01", "0.5", "1.0", "1.5", "2.0"];
    for pair in numerals.into_iter().flat_map(|x| numerals.map(|y| [x, y])) {
        let [x, y] = pair.map(|numeral| numeral.parse::<f64>().unwrap());
        if x != 0.01 {
            check("^", pair, Some(x.powf(y)).filter(|power| power.is_finite()));
        }
        check("atan2", pair, (pair != ["0.0"; 2]).then(|| x.atan2(y)));
    }
}

#[test]
fn derived_functions_have_their_values() {
    let x = 0.3f64;
    for (name, expected) in [
        ("tan", x.tan()),
        ("cot", x.tan().recip()),
        ("sec", x.cos().recip()),
        ("csc", x.sin().recip()),
        ("arccos", x.acos()),
        ("sinh", x.sinh()),
        ("cosh", x.cosh()),
    ] {
        let range = value(&format!("({name} x)"), ["0.3", "0"]).unwrap().enclosure();
        assert!(range.width() < 1e-12 && (range.lo - expected).abs() < 1e-12, "{name}: {range}");
    }
}

#[test]
fn identities_of_the_core_theories_hold() {
    for identity in [
        "(let ((x y) (y x)) (and (= x 5) (= y 2)))",
        "(= (+ (let ((x 1)) x) x) 3)",
        "(=> false true false)",
        "(not (=> true true false))",
        "(xor true true true)",
        "(and (< 1 x y) (not (< 1 y x)) (>= y y x))",
        "(and (distinct x y 3) (not (distinct x y 2)))",
        "(= (- y x 1) (- (- 2)) (/ 20 x y))",
        "(= (* 3 (* 2 x) y x (+ x 1)) 360)",
        "(= (to_int (- 0.5)) (- 1))",
        "(and (is_int (/ 4 x)) (not (is_int (/ y x))))",
        "(and ((_ divisible 5) y) (not ((_ divisible 2) y)))",
        "(= (ite (< x y) true false) (! (= |x| 2) :named two) two)",
        "(= -0x.Ap+2 (- 2.5) -25e-1)",
        "(< 3.14 real.pi 3.15)",
    ] {
        assert_eq!(value(identity, ["2", "5"]), Ok(Value::Truth(true)), "{identity}");
    }
}

#[test]
fn wrong_terms_name_their_cause() {
    for (term, message) in [
        ("(and x)", "expected a Boolean, not a number"),
        ("(= true x)", "expected a Boolean, not a number"),
        ("(ite true x false)", "expected a number, not a Boolean"),
        ("(mod y 2)", "expected an integer, not a real"),
        ("(not true true)", "`not` takes 1 argument, but has 2"),
        ("(< x)", "`<` takes at least 2 arguments, but has 1"),
        ("(forall ((z Int)) z)", "expected a Boolean, not a number"),
        ("(= #x0F x)", "bit vectors are not supported"),
        ("(let ((a 1) (a 2)) a)", "`a` is already declared"),
        ("(+ (let ((a 1)) a) a)", "`a` is not declared"),
        ("()", "expected a term"),
    ] {
        assert_eq!(value(term, ["1", "0.5"]).unwrap_err().to_string(), message);
    }
    let squares = "(let ((x 3)) ".to_string() + &"(let ((x (* x x))) ".repeat(40) + "x" + &")".repeat(41);
    assert!(matches!(value(&squares, ["0", "0"]), Err(Cause::Excess(Excess::Bits(_)))));
}

#[test]
fn depth_costs_no_stack() {
    const DEPTH: usize = 30_000;
    for (opening, closing) in [("(let ((x (+ x 1))) ", ")"), ("(+ y ", ")"), ("(+ ", " y)")] {
        let term = opening.repeat(DEPTH) + "x" + &closing.repeat(DEPTH);
        assert!(value(&term, ["0", "1"]).unwrap().enclosure().contains(DEPTH as f64));
    }
}

#[test]
fn a_repeated_comparison_follows_what_its_names_mean_there() {
    for term in [
        "(and (< x 2) (< x 2) (let ((x y)) (not (< x 2))) (< x 2))",
        "(and (let ((x y)) (> x 2)) (not (> x 2)))",
        "(and (< x pi) (= 0 (! 0 :named pi)) (not (< x pi)))",
    ] {
        assert_eq!(value(term, ["1.0", "3.0"]).unwrap().truth(), Some(true), "{term}");
    }
}
