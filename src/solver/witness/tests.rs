//! Witnesses near a guess: found where there is one, and never where there is none.

use fastrand::Rng;

use super::*;
use crate::formula::{Relation, Sort};
use crate::numbers::Number;
use crate::syntax::hys::{Dialect, Model, Problem};
use crate::syntax::source::Source;

/// Constraints over the reals `x`, `y`, `z` and the integer `n`.
struct Case {
    model: Model,
    definitions: TermMap<Term>,
    guess: Vec<(Term, Value)>,
}

fn decimal(text: &str) -> Value {
    Value::Exact(Number::from_decimal(text).unwrap())
}

impl Case {
    fn new(constraints: &str, guess: &[f64]) -> Self {
        let source = Source::new("test", format!("DECL real x, y, z; int n; EXPR {constraints};"));
        let model = Model::read(&source, Dialect::Ordinary).unwrap();
        let values = guess.iter().map(|&value| Value::Exact(Number::from_f64(value).unwrap()));
        let guess = model.variables.iter().map(|variable| variable.term).zip(values).collect();
        Self { model, definitions: TermMap::default(), guess }
    }

    fn term(&mut self, text: &str) -> Term {
        self.model.read_term(&Source::new("term", text)).unwrap()
    }

    fn define(mut self, variable: &str, definition: &str) -> Self {
        let (variable, definition) = (self.term(variable), self.term(definition));
        self.definitions.insert(variable, definition);
        self
    }

    fn choose(mut self, application: &str, value: &str) -> Self {
        let application = self.term(application);
        self.guess.push((application, decimal(value)));
        self
    }

    fn confirm(&self, thorough: bool) -> Option<Assignment> {
        self.confirm_lowered(|_| true, thorough)
    }

    /// As if lowering kept only the assertions whose positions `keeps` accepts.
    fn confirm_lowered(&self, keeps: impl Fn(usize) -> bool, thorough: bool) -> Option<Assignment> {
        let Problem::Constraints(assertions) = &self.model.problem else { unreachable!() };
        let remaining =
            (0..assertions.len()).filter(|&index| keeps(index)).map(|index| assertions[index]).collect();
        let definitions = Arc::new(self.definitions.clone());
        Requirements::new(
            &self.model.formula,
            assertions.clone(),
            remaining,
            definitions,
            Deadline::default(),
        )
        .confirm(&self.guess, thorough)
    }

    fn value(&mut self, text: &str, thorough: bool) -> Value {
        let (witness, term) = (self.confirm(thorough).expect("a witness"), self.term(text));
        self.model.formula.evaluate(&[term], &witness).remove(0)
    }
}

#[test]
fn a_lowering_that_drops_or_garbles_a_constraint_gives_no_witness() {
    for thorough in [false, true] {
        let contradictory = || Case::new("x > 1; y = x * x; y < 1", &[2.0, 4.0]);
        assert!(contradictory().confirm_lowered(|index| index != 2, thorough).is_none());
        assert!(contradictory().define("y", "x * x").confirm_lowered(|index| index == 0, thorough).is_none());
        assert!(
            contradictory().define("y", "-x * x").confirm_lowered(|index| index != 1, thorough).is_none()
        );
        let sound = Case::new("x > 1; y = x * x; y > 1", &[2.0]).define("y", "x * x");
        assert!(sound.confirm_lowered(|index| index != 1, thorough).is_some());
    }
}

#[test]
fn the_equations_behind_definitions_are_seen_to_hold() {
    for (constraints, variable, definition) in [
        ("x * x = 2; 3 * y + sin(x) = 1", "y", "(1 - sin(x)) / 3"),
        ("x * x = 2; x > 0 -> y = exp(x); !(x > 0) -> y = 1", "y", "ite(x > 0, exp(x), 1)"),
        ("x > 1; y = exp(exp(exp(9 * x)))", "y", "exp(exp(exp(9 * x)))"),
        ("x > 1; y = log(-x)", "y", "log(-x)"),
    ] {
        let case = Case::new(constraints, &[1.4]).define(variable, definition);
        assert!(case.confirm_lowered(|index| index == 0, true).is_some(), "{constraints}");
    }
    // Lowering leaves the first quotient out, so nothing gives it the value that it shares with the second.
    let case =
        Case::new("y = x / z; z = 0; x = 1; 1 / z = 5", &[1.0]).define("y", "x / z").choose("1 / z", "5");
    assert!(case.confirm_lowered(|index| index > 0, false).is_some());
}

#[test]
fn more_bits_settle_overflow_and_cancellation() {
    for (constraints, guess) in [
        ("exp(x) / (exp(x) + exp(y)) > 0.2689; exp(x) / (exp(x) + exp(y)) < 0.269", [800.0, 801.0]),
        ("exp(x) / (exp(x) + exp(y)) < 0.269", [-1e6 - 1.0, -1e6]),
        ("log(1 + exp(x)) > x; log(1 + exp(x)) < x + 1e-300", [800.0, 0.0]),
        ("(1 - cos(x)) / (x * x) > 0.49", [2f64.powi(-40), 0.0]),
    ] {
        let point = format!("x = {:.40}; y = {};", guess[0], guess[1]);
        assert!(
            Case::new(&format!("{point} {constraints}"), &guess).confirm(false).is_some(),
            "{constraints}"
        );
        let negated = format!("{point} !({})", constraints.replace(';', " and"));
        assert!(Case::new(&negated, &guess).confirm(true).is_none(), "{negated}");
    }
}

#[test]
fn a_quick_attempt_moves_into_exact_bounds() {
    for (constraints, guess) in [
        ("x >= 0.1; x <= 0.1", 0.1),
        ("x > 1; x < 1.00000000000000000001", 1.0),
        ("!(x <= 0.1); x < 0.10000000000000000001", 0.1),
        ("x > 0; x < 1e-330", 0.0),
        ("x > 1e400", 1e308),
        ("1 - 3 * x = 0", 0.3),
        ("n > 2; 2 * n < 7", 0.0),
    ] {
        assert!(Case::new(constraints, &[guess]).confirm(false).is_some(), "{constraints}");
    }
}

#[test]
fn networks_get_float32_inputs_and_small_formulas_short_fractions() {
    let x = Case::new("x >= 0.7; sigmoid(x) < 0.7", &[0.7]).value("x", false);
    assert_eq!(x, Value::Exact(Number::from_f64(0.7f32.next_up().into()).unwrap()));
    assert_eq!(Case::new("x = 0.7; sigmoid(x) < 0.7", &[0.7]).value("x", false), decimal("0.7"));
    assert_eq!(Case::new("x * x < 2", &[1.2000001]).value("x", false), decimal("1.2"));
}

#[test]
fn structure_settles_comparisons_that_doubles_cannot() {
    for (constraints, guess) in [
        ("sigmoid(x) < sigmoid(y); sigmoid(y) < 1", [40.0, 50.0]),
        ("1 / (1 + exp(-x)) < 1 / (1 + exp(-y))", [40.0, 50.0]),
        ("exp(x) / (exp(x) + exp(y)) < exp(y) / (exp(x) + exp(y))", [900.0, 901.0]),
        ("exp(x + 1) > 2 * exp(x)", [800.0, 0.0]),
        ("exp(x) * exp(-x) > 0.5", [-800.0, 0.0]),
        ("sin(x) + 1 = sin(y) + 1", [2.0, 2.0]),
        ("exp(x) * y <= 3 * exp(x)", [1.0, 3.0]),
    ] {
        assert!(Case::new(constraints, &guess).confirm(false).is_some(), "{constraints}");
        let negated = format!("x = {}; y = {}; !({})", guess[0], guess[1], constraints.replace(';', " and"));
        assert!(Case::new(&negated, &guess).confirm(true).is_none(), "{negated}");
    }
    let defined =
        Case::new("3 * y = exp(x) - 1; z >= y", &[1.0]).define("y", "(exp(x) - 1) / 3").define("z", "y");
    assert!(defined.confirm(false).is_some());
}

#[test]
fn what_is_linear_is_solved_exactly() {
    for (constraints, guess) in [
        ("x >= 0.1; y >= 0.2; x + y <= 0.3", [0.1, 0.2, 0.0]),
        ("1234567 * x + 7654321 * y = 1; 1234577 * x - 3 * y = 98765.4321", [0.08, -0.0129, 0.0]),
        ("x * y * y = 1.2345678912345; y > 1.4; y * y < 2", [0.621, 1.41, 0.0]),
        ("x < y; y < z; z < x + 1e-30", [1.0, 1.0, 1.0]),
        ("x = 5 or abs(x - y) = 1e-20; max(x, y) < 1", [0.5, 0.5, 0.0]),
        ("ite(x < 0, 7 * y, 2) = 1.0000000000123 + x", [-1e-20, 0.142857, 0.0]),
        ("x * x + y * y = 1; x > 0; 3 * x = 4 * y", [0.8000001, 0.5999999, 0.0]),
    ] {
        let mut case = Case::new(constraints, &guess);
        assert!(case.value("x + y + z", true).exact().is_some(), "{constraints}");
    }
}

#[test]
fn irrational_solutions_are_enclosed() {
    use std::f64::consts::{FRAC_1_SQRT_2, LN_2, PI, SQRT_2};
    for (constraints, guess, x) in [
        ("x * x = 2", [1.4, 0.0], SQRT_2),
        ("x * x <= 2; x * x >= 2", [1.4, 0.0], SQRT_2),
        ("x * x = 2; 3 * (x * x) - 6 >= 0", [1.4, 0.0], SQRT_2),
        ("x * x = 2; x * y = 0; y >= 0", [1.4, 1e-9], SQRT_2),
        ("sin(x) = 0; x > 3", [3.1, 0.0], PI),
        ("x = log(2)", [0.7, 0.0], LN_2),
        ("x * x + y * y = 1; x = y", [0.7, 0.71], FRAC_1_SQRT_2),
        ("exp(x) = y * y; y * y = 2; y > 0 or x > 9", [0.69, 1.41], LN_2),
    ] {
        let range = Case::new(constraints, &guess).value("x", true).enclosure();
        assert!(range.contains(x) && range.width() < 1e-10, "{constraints}: {range}");
    }
}

#[test]
fn a_sign_change_is_not_always_a_root() {
    for (constraints, x) in [
        ("1 / x = 0; x != 0", 1e-17),
        ("1 / (x * x - 2) = 0; x * x != 2", std::f64::consts::SQRT_2),
        ("ite(x * x < 2, -1e-20, 1e-20) + x * x = 2", std::f64::consts::SQRT_2),
        ("x^3 = 2; x^3 = 2.001", 1.26),
        ("x^3 = 2; x^3 = 2.00000000000000000001", 1.26),
        ("x^3 = 2; x^3 < 2", 1.26),
        ("x^3 = 2; x * x * x != 2", 1.26),
        ("(x * x - 2)^2 = -1e-40", std::f64::consts::SQRT_2),
        ("x * x + y * y = 2; x * y = 1.00000000000000000001", 1.0),
        ("n * n = 2", 1.0),
    ] {
        assert!(Case::new(constraints, &[x, 1.0, 0.0, 1.4]).confirm(true).is_none(), "{constraints}");
    }
}

#[test]
fn a_defined_integer_must_be_whole() {
    let case = |constraints| Case::new(constraints, &[0.9]).define("n", "x / 2");
    assert!(case("x > 0; x <= 1").confirm(true).is_none());
    assert_eq!(case("x >= 0; x <= 1").value("n", true), decimal("0"));
}

#[test]
fn unspecified_values_are_equal_for_equal_arguments() {
    let differing =
        |constraints, y| Case::new(constraints, &[1.0, y]).choose("x / z", "3").choose("y / z", "4");
    assert!(differing("x = y; z = 0; x / z != y / z", 1.0).confirm(true).is_none());
    let mut case = differing("z = 0; x / z != y / z", 2.0);
    for (term, value) in [("x / z", "3"), ("2 / z", "4"), ("(y - 1) / 0", "3"), ("7 / z", "0")] {
        assert_eq!(case.value(term, false), decimal(value), "{term}");
    }
    let uncertain = Case::new("z = 0; (sin(x)^2 + cos(x)^2) / z != 1 / z", &[1.0]).choose("1 / z", "5");
    assert!(uncertain.confirm(true).is_none());
    assert!(Case::new("x > 0; log(x) = 5; x < 2", &[1.0]).choose("log(x)", "5").confirm(true).is_none());
    assert!(Case::new("x < 0; log(x) = 5", &[-1.0]).choose("log(x)", "5").confirm(false).is_some());
    assert_eq!(Case::new("z = 0; 5 / z = 4.2", &[]).value("5 / z", true), decimal("4.2"));
}

#[test]
fn repeated_squaring_ends_in_intervals() {
    let mut formula = Formula::default();
    let x = formula.variable("x", Sort::Real);
    let power = (0..10_000).fold(x, |power, _| formula.multiply(power, power));
    let constraint = formula.compare(Relation::Less, power, x);
    let point = Assignment { values: [(x, decimal("0.9"))].into_iter().collect(), ..Assignment::default() };
    assert_eq!(formula.evaluate(&[constraint], &point), [Value::Truth(true)]);
}

/// The two equations of each system are contradictory, or have a planted irrational root.
#[test]
fn random_systems_get_a_witness_exactly_when_they_have_a_root() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..100 {
        let (p, q, a, b) = (rng.u8(2..50), rng.u8(2..50), rng.u8(1..5), rng.u8(2..5));
        let root = [f64::from(p).sqrt(), f64::from(q).cbrt()];
        let guess = root.map(|x| x + 1e-4 * (rng.f64() - 0.5));
        let (f, g) = (format!("(x^2 - {p})"), format!("(y^3 - {q})"));
        let mut planted = Case::new(&format!("{f} + {a} * {g} = 0; {g} = {b} * {f} * y"), &guess);
        for (name, value) in ["x", "y"].into_iter().zip(root) {
            assert!((planted.value(name, true).enclosure().centre() - value).abs() < 1e-9);
        }
        let parallel = format!("{f} + {a} * {g} = 0; {b} * ({f} + {a} * {g}) = 1e-25");
        assert!(Case::new(&parallel, &guess).confirm(true).is_none(), "{parallel}");
    }
}

#[test]
fn every_range_of_a_huge_formula_is_checked() {
    let mut formula = Formula::default();
    let zero = formula.constant(Number::ZERO);
    let count = crate::solver::tunables::MAX_REPAIR_SIZE + 1;
    let variables: Vec<Term> = (0..count).map(|_| formula.variable("x", Sort::Real)).collect();
    let ranges: Vec<Term> = variables.iter().map(|&x| formula.less_equal(zero, x)).collect();
    for (index, value, holds) in [(0, "1", true), (0, "-1", false), (count - 1, "-1", false)] {
        let values = TermMap::from_iter([(variables[index], decimal(value))]);
        let point = Assignment { values, total: true, ..Assignment::default() };
        assert_eq!(checked(&formula, &ranges, point, &Deadline::default()).is_some(), holds);
    }
}
