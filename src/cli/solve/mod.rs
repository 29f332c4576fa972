//! `icpsolve solve`: decides a `.hys` or `.smt2` file.

mod isat;
mod system;
mod witness;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use icpsolve::{Event, Input, Observer, Verdict};
use indicatif::ProgressBar;

use super::arithmetic::RUNTIME_DEPENDENT;
use super::objective::Bounds;
use super::query::QueryOptions;
use super::reply::Reply;
use super::watchdog;
use super::{Failure, abandon, dossier, smtlib};
use isat::IsatOptions;

/// Model checking that ends sooner shows no progress.
const QUIET_TIME: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Args {
    /// A .hys or .smt2 file, which may be gzipped; `-` is standard input
    file: PathBuf,
    /// For a transition system, draw the proved enclosures, some runs and the target
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// The two variables to draw [default: `time` and the first variable, or else the first two]
    #[arg(long, num_args = 2, value_names = ["X", "Y"], requires = "plot")]
    axes: Option<Vec<String>>,
    #[command(flatten)]
    query: QueryOptions,
    #[command(flatten)]
    isat: IsatOptions,
}

pub fn run(Args { file, plot, axes, query, isat }: Args) -> Result<ExitCode, Failure> {
    isat.check_usage();
    // A plot is due even after a timeout, and the watchdog would end the process before it.
    let watchdog = plot.is_none().then(|| query.watchdog(last_words));
    let mut settings = query.settings();
    let draft = query.report.start([&file], &mut settings.proof)?;
    let document = Input::File(&file).open()?;
    // Opening a pipe can take any time.
    settings.timeout = query.settings().timeout;
    let is_script = document.is_smtlib();
    if is_script && plot.is_some() {
        return Err(String::from("only a transition system has a plot").into());
    }
    if is_script && !query.has_parts() {
        drop(watchdog);
        let status = smtlib::run(document, &query, &settings)?;
        dossier::finish(draft, &settings, |dossier, proof, settings| {
            dossier.add_formula(proof, &file, None, settings)
        })?;
        return Ok(status);
    }
    let mut settings = isat.applied_to(settings);
    (settings.plot, settings.axes) = (plot, axes.and_then(|names| names.try_into().ok()));
    settings.observer = observer(isat.no_warnings);
    let mut answer = document.solve(isat.max_depth(), &settings)?;
    drop(watchdog);

    let bounds = query.goal.bounds(answer.optimum, answer.converged).unbounded(answer.unbounded);
    let mut reply = Reply::only(answer.verdict, &answer.statistics);
    reply.progress = answer.progress.take();
    if let Some(depth) = answer.depth {
        reply = reply.with("depth", depth).with("safe", answer.safe);
    }
    if !answer.induction_failure.is_empty() {
        let step =
            answer.induction_failure.iter().map(|(name, value)| (name.clone(), serde_json::json!(value)));
        reply = reply.with("induction_failure", serde_json::Map::from_iter(step));
    }
    if answer.runtime_dependent {
        reply = reply.with("runtime_dependent", true);
    }
    let reply = reply.with_bounds(bounds).with_model(std::mem::take(&mut answer.model));
    reply.print(&query.options, || {
        if is_script {
            let is_decided = matches!(answer.verdict, Verdict::Sat | Verdict::Unsat);
            return format!("{}\n", if is_decided { answer.verdict.name() } else { "unknown" });
        }
        let values = match answer.depth.filter(|_| !isat.imitate) {
            Some(depth) => {
                system::induction_failure(witness::table(&answer.induction_failure, 1, &isat))
                    + &witness::table(&reply.model, depth, &isat)
                    + &system::explanation(&answer, settings.start_depth, depth)
            }
            None => witness::list(&reply.model, &answer.is_intermediate, &isat),
        };
        let verdict = answer.depth.map(|depth| system::verdict(&answer, depth));
        let cause = if answer.runtime_dependent { format!("{RUNTIME_DEPENDENT}\n") } else { String::new() };
        values + &cause + &bounds.line("") + &verdict.unwrap_or_else(|| verdict_line(answer.verdict))
    })?;
    abandon(reply);
    let status = query.conclude(answer.proof_error)?;
    dossier::finish(draft, &settings, |dossier, proof, settings| {
        dossier.add_formula(proof, &file, isat.max_depth(), settings)
    })?;
    Ok(status)
}

/// Shows the depth of model checking. With `no_warnings`, it drops those that come while reading.
fn observer(mut no_warnings: bool) -> Observer {
    let progress = ProgressBar::new_spinner();
    Observer::new(move |event| {
        match event {
            Event::Warning(_) if no_warnings => return,
            Event::Read => no_warnings = false,
            Event::Depth(depth) if progress.elapsed() > QUIET_TIME => {
                progress.set_message(format!("depth {depth}"));
            }
            Event::Decided(_) => progress.finish_and_clear(),
            _ => {}
        }
        watchdog::observe(event);
    })
}

/// The file may hold a transition system, where a bare UNKNOWN would say that every depth was refuted.
fn last_words(verdict: Verdict, bounds: Bounds) -> String {
    let line =
        if verdict == Verdict::Unknown { "UNKNOWN (interrupted)\n".into() } else { verdict_line(verdict) };
    bounds.line("") + &line
}

/// iSAT3 has no time limit, and so `TIMEOUT` is not one of its words.
fn verdict_line(verdict: Verdict) -> String {
    let word = match verdict {
        Verdict::Sat => "SATISFIABLE",
        Verdict::Unsat => "UNSATISFIABLE",
        Verdict::Candidate => "CANDIDATE SOLUTION",
        Verdict::Timeout => "TIMEOUT",
        _ => "UNKNOWN",
    };
    format!("{word}\n")
}
