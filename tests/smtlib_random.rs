//! Seeded random formulas, whose verdicts are known without another solver.

mod smtlib_support;

use fastrand::Rng;
use smtlib_support::answers;

/// Every point with three coordinates in -2..=2.
fn grid() -> impl Iterator<Item = [i64; 3]> {
    (0..125).map(|index| [index % 5 - 2, index / 5 % 5 - 2, index / 25 - 2])
}

/// A term's text, and its value at each point of the grid.
struct Table<T>(String, Vec<T>);

fn combine<A: Copy, T>(name: &str, a: Table<A>, b: Table<A>, operation: fn(A, A) -> T) -> Table<T> {
    Table(format!("({name} {} {})", a.0, b.0), a.1.iter().zip(&b.1).map(|(&a, &b)| operation(a, b)).collect())
}

fn number(random: &mut Rng, depth: u32) -> Table<i64> {
    if depth == 0 || random.u8(..4) == 0 {
        let (axis, constant) = (random.usize(..4), random.i64(-4..=4));
        let text = if axis < 3 { format!("x{axis}") } else { constant.to_string() };
        return Table(text, grid().map(|point| *point.get(axis).unwrap_or(&constant)).collect());
    }
    let (a, b) = (number(random, depth - 1), number(random, depth - 1));
    match random.u8(..7) {
        0 | 1 => combine("+", a, b, |a, b| a + b),
        2 => combine("-", a, b, |a, b| a - b),
        3 => combine("max", a, b, i64::max),
        _ => combine("*", a, b, |a, b| a * b),
    }
}

fn condition(random: &mut Rng, depth: u32) -> Table<bool> {
    if depth == 0 {
        let (a, b) = (number(random, 2), number(random, 1));
        return match random.u8(..6) {
            0 | 1 => combine("<", a, b, |a, b| a < b),
            2 | 3 => combine(">=", a, b, |a, b| a >= b),
            4 => combine("=", a, b, |a, b| a == b),
            _ => combine("distinct", a, b, |a, b| a != b),
        };
    }
    let (a, b) = (condition(random, depth - 1), condition(random, depth - 1));
    match random.u8(..6) {
        0 => combine("or", a, b, |a, b| a || b),
        1 => combine("xor", a, b, |a, b| a != b),
        _ => combine("and", a, b, |a, b| a && b),
    }
}

/// For each engine and each of `count` formulas: its script, whether a grid point satisfies it, and its verdict.
fn verdicts(declarations: &str, count: u64, milliseconds: u32) -> Vec<(String, bool, String)> {
    let formulas: Vec<_> = (0..count).map(|seed| condition(&mut Rng::with_seed(seed), 2)).collect();
    let script = |text| {
        format!("(set-option :timeout {milliseconds}) {declarations} (assert {text}) (check-sat) (reset)\n")
    };
    let all: String = formulas.iter().map(|formula| script(&formula.0)).collect();
    let mut verdicts = Vec::new();
    for engine in ["full", "icp"] {
        let answers = answers(&["-", "--engine", engine], &all);
        assert_eq!(answers.len(), formulas.len());
        verdicts.extend(formulas.iter().zip(answers).map(|(Table(text, truths), answer)| {
            (
                format!("{engine}: {}", script(text)),
                truths.contains(&true),
                answer["verdict"].as_str().unwrap().into(),
            )
        }));
    }
    verdicts
}

#[test]
fn bounded_integers_agree_with_brute_force() {
    let declarations = [0, 1, 2].map(|axis| format!("(declare-const x{axis} Int [-2, 2])")).concat();
    for (script, has_solution, verdict) in verdicts(&declarations, 300, 60_000) {
        assert_eq!(verdict, if has_solution { "sat" } else { "unsat" }, "{script}");
    }
}

#[test]
fn unbounded_reals_keep_the_solutions_on_the_grid() {
    let declarations = [0, 1, 2].map(|axis| format!("(declare-const x{axis} Real)")).concat();
    for (script, has_solution, verdict) in verdicts(&declarations, 150, 20) {
        assert!(!(has_solution && verdict == "unsat"), "{script}");
    }
}
