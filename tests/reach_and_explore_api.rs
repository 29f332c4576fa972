//! `reach` and `explore` through the library.

use std::path::PathBuf;

use icpsolve::explore::{self, Ending};
use icpsolve::{Error, ErrorKind, Event, Input, Observer, Onnx, Settings, Verdict, reach};

fn train(options: &reach::Options, settings: &Settings) -> Result<reach::Reachability, Error> {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("benchmarks");
    let network = Onnx::file(folder.join("etcs/etcs_2x12.onnx"));
    reach::run(folder.join("vnnlib/etcs_severe.vnnlib"), &[network], options, settings)
}

/// Settings that request a stop as soon as the input is read.
fn stopping_after_reading() -> Settings {
    let mut settings = Settings::default();
    let stop = settings.stop.clone();
    settings.observer = Observer::new(move |event| {
        if matches!(event, Event::Read) {
            stop.request();
        }
    });
    settings
}

#[test]
fn reach_gives_ranges_and_keeps_only_what_is_asked_for() {
    let (mut options, folder) = (reach::Options::default(), tempfile::tempdir().unwrap());
    options.keep_stars = true;
    let found = train(&options, &Settings::default()).unwrap();
    let set = found.set.unwrap();
    assert_eq!((found.verdict, found.vacuous, set.unsafe_stars), (Verdict::Unsat, false, 0));
    assert!(set.ranges[0].1.bounds().1 < set.ranges[1].1.bounds().0);
    assert_eq!(set.star_sets().unwrap().len(), set.stars);
    set.save_stars(folder.path().join("stars.json")).unwrap();
    assert_eq!(set.save_stars(folder.path()).unwrap_err().kind(), ErrorKind::Write);
    assert_eq!(set.save_plot(folder.path().join("p.svg")).unwrap_err().kind(), ErrorKind::Setting);
}

#[test]
fn a_stop_ends_reach_without_a_verdict() {
    let found = train(&reach::Options::default(), &stopping_after_reading()).unwrap();
    assert!(found.verdict == Verdict::Unknown && found.set.is_none());
}

#[test]
fn explore_hands_over_each_path_with_its_probability() {
    let (mut options, mut paths) = (explore::Options::default(), Vec::new());
    options.random.push(("die".into(), "uniform(1,8)".parse().unwrap()));
    options.fixed.push(("limit".into(), "5".parse().unwrap()));
    let program = Input::Text("if (die > limit) { if (die < 2) return 7; return 1; } return 0;");
    let summary = explore::run(program, &options, &Settings::default(), |path| {
        paths.push((path.verdict, path.probability.and_then(|value| value.fraction())));
        assert_eq!(matches!(path.ending, Ending::DeadBranch(_)), path.verdict == Verdict::Unsat);
        Ok::<(), Error>(())
    });
    let feasible = |fraction: &str| (Verdict::Sat, Some(fraction.to_owned()));
    assert_eq!(paths, [(Verdict::Unsat, None), feasible("3/8"), feasible("5/8")]);
    assert_eq!(summary.unwrap().expectation.unwrap().mean.unwrap().to_string(), "0.375");
}

/// Without a time limit, the count would take a step for each of 10^15 values.
#[test]
fn a_stop_ends_the_counting_of_a_probability() {
    let (mut options, settings) = (explore::Options::default(), Settings::default());
    options.random = ["a", "b"].map(|name| (name.into(), "uniform(1,1e15)".parse().unwrap())).into();
    options.branch_timeout = Some(std::time::Duration::MAX);
    let program = Input::Text("if (a <= b) return 1; return 2;");
    let stop = settings.stop.clone();
    let stopper = std::thread::spawn(move || {
        std::thread::sleep(std::time::Duration::from_millis(100));
        stop.request();
    });
    let summary = explore::run(program, &options, &settings, |_| Ok::<(), Error>(())).unwrap();
    stopper.join().unwrap();
    assert!(!summary.is_complete && summary.expectation.is_none() && summary.warnings.is_empty());
}
