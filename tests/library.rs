//! The library's options, events and certificates, as a dependent crate sees them.

use std::sync::mpsc;

use icpsolve::{
    Direction, Engine, Error, ErrorKind, Event, Export, Images, Input, Network, Observer, Problem, Scenario,
    Settings, Value, Verdict, checker,
};

const ETCS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benchmarks/etcs/etcs_2x12.onnx");
const HALVES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/classifiers/halves_14.onnx");
const COUNTER: Input = Input::Text("DECL int [0, 9] n; INIT n = 0; TRANS n' = n + 1; TARGET n = 3;");

#[test]
fn an_observer_hears_of_each_step_and_the_answer_keeps_the_warnings() -> Result<(), Error> {
    let (mut settings, (sender, events)) = (Settings::default(), mpsc::channel());
    settings.start_depth = 2;
    settings.observer = Observer::new(move |event| {
        let text = if let Event::Warning(_) = event { "Warning".into() } else { format!("{event:?}") };
        sender.send(text).unwrap();
    });
    let system = Input::Text("DECL int [0, 9] n; INIT n = 0; TRANS n' = n + 1; TARGET 2 < n < 4;");
    let answer = icpsolve::solve(system, None, &settings)?;
    let heard: Vec<String> = events.try_iter().collect();
    assert_eq!(heard, ["Warning", "Read", "Depth(2)", "Depth(3)", "Decided(Sat)"]);
    assert_eq!((answer.depth, answer.warnings.len()), (Some(3), 1));
    Ok(())
}

#[test]
fn answers_are_equal_although_their_times_differ() -> Result<(), Error> {
    let solve = || icpsolve::solve(COUNTER, None, &Settings::default());
    assert_eq!(solve()?, solve()?);
    Ok(())
}

#[test]
fn a_candidate_is_unknown_unless_it_is_asked_for() -> Result<(), Error> {
    let (mut settings, formula) =
        (Settings::default(), "DECL float [0, 3] x; EXPR x * x - 2 * x < -1.000001;");
    (settings.engine, settings.min_width) = (Engine::Icp, Some(0.5));
    let answer = icpsolve::solve(Input::Text(formula), None, &settings)?;
    assert_eq!((answer.verdict, answer.model.len()), (Verdict::Unknown, 0));
    settings.candidates = true;
    let answer = icpsolve::solve(Input::Text(formula), None, &settings)?;
    assert_eq!((answer.verdict, answer.model.len()), (Verdict::Candidate, 1));
    Ok(())
}

#[test]
fn a_value_has_a_point_only_if_it_is_tightly_enclosed() -> Result<(), Error> {
    let mut problem = Problem::new();
    let [tight, vast] = ["(exp 1)", "(exp 1000)"].map(|term| problem.parse(term));
    assert_eq!(problem.solve(None), Verdict::Sat);
    let (tight, vast) = (problem.value(tight?)?, problem.value(vast?)?);
    assert!(tight.point().is_some_and(|point| (point - std::f64::consts::E).abs() < 1e-14));
    assert_eq!((vast.point(), vast.bounds().1), (None, f64::INFINITY));
    assert_eq!("2/255".parse::<Value>()?.to_string(), "2/255");
    Ok(())
}

#[test]
fn an_optimum_says_that_it_has_no_certificate() -> Result<(), Error> {
    let (folder, mut settings) = (tempfile::tempdir().unwrap(), Settings::default());
    settings.proof = Some(folder.path().join("proof"));
    settings.objective = Some((Direction::Minimise, "n".into()));
    let answer = icpsolve::solve(Input::Text("DECL int [0, 9] n; EXPR n * n > 10;"), None, &settings)?;
    assert!(answer.optimum == Some((4.0, 4.0)) && answer.converged);
    assert!(answer.warnings[0].contains("no certificate"));
    Ok(())
}

#[test]
fn a_check_tells_a_refusal_from_a_stop() -> Result<(), Error> {
    let (folder, mut settings) = (tempfile::tempdir().unwrap(), Settings::default());
    let proof = folder.path().join("proof");
    settings.proof = Some(proof.clone());
    icpsolve::solve(COUNTER, None, &settings)?;
    let check = |input| {
        let mut found = Vec::new();
        let checked = checker::formula::<Error>(&proof, input, None, &settings, |confirmation| {
            found.push((confirmation.verdict, confirmation.depths));
            Ok(())
        });
        checked.map(|()| found).map_err(|error| error.kind())
    };
    assert_eq!(check(COUNTER), Ok(vec![(Verdict::Sat, Some(3..=3))]));
    assert_eq!(check(Input::Text("DECL int n; EXPR n = 3;")), Err(ErrorKind::Certificate));
    settings.stop.request();
    assert_eq!(check(COUNTER), Err(ErrorKind::Stopped));
    Ok(())
}

#[test]
fn a_problem_keeps_its_assertions_under_new_settings() -> Result<(), Error> {
    let (mut problem, mut settings) =
        (Problem::from_hys("DECL int [0, 9] n; EXPR n > 7;")?, Settings::default());
    let small = problem.parse("(< n 8)")?;
    assert_eq!(problem.solve(None), Verdict::Sat);
    settings.engine = Engine::Icp;
    problem.configure(&settings)?;
    assert_eq!(problem.solve_assuming(&[small], None)?, Verdict::Unsat);
    settings.min_width = Some(f64::NAN);
    assert_eq!(problem.configure(&settings).unwrap_err().kind(), ErrorKind::Setting);
    Ok(())
}

#[test]
fn an_export_states_its_scale_and_can_be_solved() -> Result<(), Error> {
    let batch = Images::values(vec![255.0, 51.0, 0.0, 0.0]).read(&Network::read(HALVES)?)?;
    let exports = [Export::image(&batch, "0.25", None)?, Export::etcs(&Network::read(ETCS)?, Scenario::A)?];
    for (export, (line, verdict)) in
        exports.iter().zip([("-- scale 255", Verdict::Unsat), ("ETCS", Verdict::Sat)])
    {
        let mut text = Vec::new();
        export.write(&mut text).unwrap();
        let text = String::from_utf8(text).unwrap();
        assert!(text.contains(line), "{text}");
        assert_eq!(icpsolve::solve(Input::Text(&text), None, &Settings::default())?.verdict, verdict);
    }
    Ok(())
}
