//! The jobs that start from files and texts.

use std::path::PathBuf;

use icpsolve::smtlib::Session;
use icpsolve::{Direction, Encoding, Error, Event, Export, Input, Observer, Stop, checker};
use pyo3::prelude::*;

use crate::arguments::{Models, Settings, choice, networks};
use crate::call::interruptibly;
use crate::results::{Answer, Confirmation, Exploration, Reachability, Verification};

/// How to refine, the most rounds, the number of splits, and the axes of a plot.
type Refinement = (String, Option<usize>, Option<usize>, Option<[String; 2]>);

/// The first depth of a transition system, and the last.
type Depths = (usize, Option<usize>);

/// The file, or without one the text.
fn input<'a>(path: &'a Option<PathBuf>, text: &'a str) -> Input<'a> {
    path.as_deref().map_or(Input::Text(text), Input::File)
}

#[pyfunction]
pub fn verify(py: Python, path: PathBuf, models: Models, settings: Settings) -> PyResult<Verification> {
    let networks = networks(models);
    settings.run(py, move |settings| Ok(icpsolve::verify(path, &networks, settings)?.into()))
}

#[pyfunction]
pub fn solve(
    py: Python,
    path: Option<PathBuf>,
    text: String,
    depths: Depths,
    picture: (Option<PathBuf>, Option<[String; 2]>),
    settings: Settings,
) -> PyResult<Answer> {
    settings.run_with_status(py, move |mut settings, _| {
        (settings.start_depth, (settings.plot, settings.axes)) = (depths.0, picture);
        Ok(icpsolve::solve(input(&path, &text), depths.1, &settings)?.into())
    })
}

#[pyfunction]
pub fn check_property(
    py: Python,
    proof: PathBuf,
    path: PathBuf,
    models: Models,
    settings: Settings,
) -> PyResult<Confirmation> {
    let networks = networks(models);
    settings.run(py, move |settings| {
        Ok(Confirmation::new(checker::property(proof, path, &networks, settings)?, None))
    })
}

#[pyfunction]
pub fn check_formula(
    py: Python,
    proof: PathBuf,
    path: Option<PathBuf>,
    text: String,
    depths: Depths,
    settings: Settings,
) -> PyResult<Vec<Confirmation>> {
    settings.run_with_status(py, move |mut settings, _| {
        let (input, mut all) = (input(&path, &text), Vec::new());
        settings.start_depth = depths.0;
        checker::formula::<Error>(proof, input, depths.1, &settings, |found| {
            all.push(Confirmation::new(found, None));
            Ok(())
        })?;
        Ok(all)
    })
}

/// Stops once the bounds are within the relative and the absolute `tolerance` of each other.
#[pyfunction]
pub fn optimise(
    py: Python,
    path: PathBuf,
    term: String,
    is_maximum: bool,
    tolerance: (f64, f64),
    settings: Settings,
) -> PyResult<Answer> {
    let is_close = move |(low, high): (f64, f64)| {
        (high - low).is_finite() && high - low <= tolerance.0 * low.abs().min(high.abs()) + tolerance.1
    };
    settings.run_with_status(py, move |mut settings, status| {
        let stop = settings.stop.clone();
        settings.objective = Some((if is_maximum { Direction::Maximise } else { Direction::Minimise }, term));
        settings.observer = Observer::new(move |event| match event {
            Event::Optimum(_, low, high) if is_close((low, high)) => stop.request(),
            _ => status.observe(event),
        });
        let mut answer = icpsolve::solve(Input::File(&path), None, &settings)?;
        answer.converged = answer.optimum.is_some_and(is_close);
        Ok(answer.into())
    })
}

/// Gives the responses, and the answer to each check.
#[pyfunction]
pub fn run_script(
    py: Python,
    path: Option<PathBuf>,
    text: String,
    settings: Settings,
) -> PyResult<(Vec<String>, Vec<Answer>)> {
    settings.run(py, move |settings| {
        let (mut session, mut lines, mut answers) = (Session::new(settings)?, Vec::new(), Vec::new());
        session.execute::<Error>(input(&path, &text).open()?, |response| {
            lines.extend(response.text);
            answers.extend(response.answer.map(Answer::from));
            Ok(())
        })?;
        session.finish().map(|()| (lines, answers))
    })
}

#[pyfunction]
pub fn reach(
    py: Python,
    path: PathBuf,
    models: Models,
    method: Refinement,
    plot: Option<PathBuf>,
    stars: Option<PathBuf>,
    settings: Settings,
) -> PyResult<Reachability> {
    let (networks, mut options) = (networks(models), icpsolve::reach::Options::default());
    options.mode = choice("refine", icpsolve::reach::Mode::NAMES, &method.0)?;
    (_, options.rounds, options.splits, options.axes) = method;
    (options.plot, options.keep_stars) = (plot.is_some(), stars.is_some());
    settings.run(py, move |settings| {
        let found = icpsolve::reach::run(path, &networks, &options, settings)?;
        found.set.as_ref().zip(plot).map(|(set, path)| set.save_plot(path)).transpose()?;
        found.set.as_ref().zip(stars).map(|(set, path)| set.save_stars(path)).transpose()?;
        Ok(found.into())
    })
}

#[pyfunction]
pub fn explore(
    py: Python,
    path: Option<PathBuf>,
    text: String,
    integers: bool,
    random: Vec<(String, String)>,
    fixed: Vec<(String, String)>,
    settings: Settings,
) -> PyResult<Exploration> {
    fn parsed<T: std::str::FromStr>(named: Vec<(String, String)>) -> Result<Vec<(String, T)>, T::Err> {
        named.into_iter().map(|(name, text)| Ok((name, text.parse()?))).collect()
    }
    settings.run(py, move |settings| {
        let (mut options, mut paths) = (icpsolve::explore::Options::default(), Vec::new());
        (options.integers, options.random, options.fixed) = (integers, parsed(random)?, parsed(fixed)?);
        let summary = icpsolve::explore::run::<Error>(input(&path, &text), &options, settings, |path| {
            paths.push(path);
            Ok(())
        })?;
        Ok(Exploration::new(paths, summary))
    })
}

#[pyfunction]
pub fn export(py: Python, path: PathBuf, models: Models, out: PathBuf, encoding: &str) -> PyResult<()> {
    let (networks, encoding) = (networks(models), choice("encoding", Encoding::NAMES, encoding)?);
    interruptibly(py, Stop::default(), None, move || {
        let formula = Export::property(path, &networks)?.encoding(encoding);
        formula.warnings().iter().for_each(|warning| log::warn!(target: "icpsolve", "{warning}"));
        formula.save(out)
    })
}
