//! The library as a dependent crate sees it. `docs/library.md` has the ordinary uses.

use icpsolve::{Error, ErrorKind, Network, Problem, Verdict};

const NETWORK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benchmarks/etcs/etcs_2x12.onnx");

#[track_caller]
fn kind<T: std::fmt::Debug>(result: Result<T, Error>) -> ErrorKind {
    result.unwrap_err().kind()
}

#[test]
fn a_term_of_another_problem_is_refused_everywhere() -> Result<(), Error> {
    let (mut problem, mut other) = (Problem::new(), Problem::new());
    let (own, foreign) = (problem.boolean("p")?, other.boolean("p")?);
    assert_eq!(kind(problem.assert(foreign)), ErrorKind::ForeignTerm);
    assert_eq!(kind(problem.apply("and", &[own, foreign])), ErrorKind::ForeignTerm);
    assert_eq!(kind(problem.solve_assuming(&[foreign], None)), ErrorKind::ForeignTerm);
    assert_eq!(kind(problem.value(foreign)), ErrorKind::ForeignTerm);
    assert_eq!(kind(problem.apply_network(&Network::read(NETWORK)?, &[foreign; 3])), ErrorKind::ForeignTerm);
    Ok(())
}

#[test]
fn misuse_is_an_error_and_changes_nothing() -> Result<(), Error> {
    let (mut problem, network) = (Problem::new(), Network::read(NETWORK)?);
    let (x, p) = (problem.real("x")?, problem.boolean("p")?);
    for (function, operands) in
        [("+", &[x, p][..]), ("or", &[x]), ("mod", &[x, x]), ("exp", &[]), ("?", &[x])]
    {
        assert_eq!(kind(problem.apply(function, operands)), ErrorKind::Operand, "{function}");
    }
    assert_eq!(kind(problem.assert(x)), ErrorKind::Operand);
    assert_eq!(kind(problem.solve_assuming(&[x], None)), ErrorKind::Operand);
    assert_eq!(kind(problem.constant(f64::NAN)), ErrorKind::Operand);
    assert_eq!(kind(problem.apply_network(&network, &vec![p; network.input_count()])), ErrorKind::Operand);
    assert_eq!(kind(problem.apply_network(&network, &[x])), ErrorKind::Network);
    assert_eq!(kind(Network::read("no such file.onnx")), ErrorKind::Network);
    assert_eq!(kind(problem.integer("x")), ErrorKind::Name);
    for text in ["", "x p", "(+ x", "(+ (! x :named y) p)"] {
        assert_eq!(kind(problem.parse(text)), ErrorKind::Text, "{text}");
    }
    assert_eq!(kind(problem.variable("y")), ErrorKind::Name);
    assert_eq!((problem.variable("x")?, problem.solve(None)), (x, Verdict::Sat));
    Ok(())
}

#[test]
fn a_model_lasts_until_the_next_assertion_or_query() -> Result<(), Error> {
    let mut problem = Problem::from_smtlib("(declare-const x Real) (assert (= (* 3 x) 1))")?;
    let (x, negative) = (problem.variable("x")?, problem.parse("(< x 0)")?);
    assert_eq!(kind(problem.value(x)), ErrorKind::NoModel);
    assert_eq!(problem.solve(Some(std::time::Duration::MAX)), Verdict::Sat);
    assert_eq!(problem.value(x)?.exact().as_deref(), Some("1/3"));
    assert_eq!(problem.value(negative)?.as_bool(), Some(false));
    assert_eq!(problem.solve_assuming(&[negative], None)?, Verdict::Unsat);
    assert_eq!(kind(problem.value(x)), ErrorKind::NoModel);
    assert_eq!(problem.solve(None), Verdict::Sat);
    problem.assert(negative)?;
    assert_eq!(kind(problem.value(x)), ErrorKind::NoModel);
    Ok(())
}

#[test]
fn a_script_is_read_up_to_its_first_check() -> Result<(), Error> {
    let script = "(declare-const n Int) (push) (assert (< n 0)) (pop) (push) (assert (> n 3))
                  (check-sat-assuming ((< n 5))) (assert false)";
    let mut problem = Problem::from_smtlib(script)?;
    assert_eq!(problem.solve(None), Verdict::Sat);
    assert_eq!(problem.value(problem.variable("n")?)?.bounds(), (4.0, 4.0));
    let system = "DECL int [0, 3] n; INIT n = 0; TRANS n' = n + 1; TARGET n = 2;";
    assert!(Problem::from_hys(system).unwrap_err().to_string().contains("transition system"));
    Ok(())
}

#[test]
fn a_problem_can_move_to_another_thread() {
    let mut problem = Problem::new();
    assert_eq!(std::thread::spawn(move || problem.solve(None)).join().unwrap(), Verdict::Sat);
}
