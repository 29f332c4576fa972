//! Prints the responses to an SMT-LIB script, each before the next command is read.

use std::fs::File;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Instant;

use icpsolve::smtlib::{Response, Session};
use icpsolve::{Document, Settings};

use super::objective::Bounds;
use super::options::Options;
use super::query::QueryOptions;
use super::reply::Reply;
use super::watchdog::Watchdog;
use super::{Failure, output};

const STDOUT: &str = "stdout";

/// It starts its own watchdog.
pub fn run(script: Document, query: &QueryOptions, settings: &Settings) -> Result<ExitCode, Failure> {
    let (options, mut session) = (&query.options, Session::new(settings)?);
    if !options.json {
        session.omit_models();
    }
    let (mut status, mut watched_channel) = (ExitCode::SUCCESS, STDOUT.to_owned());
    let mut watchdog = query.is_hurried().then(|| watch(options, STDOUT));
    session.execute(script, |Response { text, channel, answer, direction, error, .. }| {
        let (text, is_check) = (text.map(|text| text + "\n").unwrap_or_default(), answer.is_some());
        let needs_new_watchdog = is_check || channel != watched_channel;
        if needs_new_watchdog {
            watchdog = None;
        }
        if let Some(answer) = answer {
            let bounds = Bounds::new(direction, answer.optimum, answer.converged).unbounded(answer.unbounded);
            let mut reply =
                Reply::new(answer.verdict, &answer.statistics).with_bounds(bounds).with_model(answer.model);
            reply.progress = answer.progress;
            let text =
                if options.json { String::new() } else { divert(&channel, text + &bounds.line("; "))? };
            reply.print(options, || text)?;
        } else if !options.json && !text.is_empty() {
            output::print(divert(&channel, text)?)?;
        }
        if needs_new_watchdog && query.is_hurried() {
            // A check that has ended after the deadline has reported the timeout already.
            let is_reported =
                is_check && options.deadline().is_some_and(|deadline| Instant::now() >= deadline);
            watchdog = Some(match is_reported {
                true => Watchdog::over_query_until(options.deadline(), options, |_, _| String::new()),
                false => watch(options, &channel),
            });
            watched_channel = channel;
        }
        match error {
            // JSON has no error responses, so nothing else would show that later verdicts lack this command.
            Some(error) if options.json => return Err(Failure::from(error)),
            Some(_) => status = ExitCode::FAILURE,
            None => {}
        }
        Ok(())
    })?;
    drop(watchdog);
    session.finish()?;
    Ok(status)
}

fn watch(options: &Options, channel: &str) -> Watchdog {
    let channel = channel.to_owned();
    Watchdog::over_query(options, move |_, bounds| {
        let text = format!("unknown\n{}", bounds.line("; "));
        divert(&channel, text.clone()).unwrap_or(text)
    })
}

/// Writes `text` to the channel that the script has chosen, and gives what is left for standard output.
fn divert(channel: &str, text: String) -> Result<String, Failure> {
    let written = match channel {
        STDOUT => return Ok(text),
        "stderr" => io::stderr().write_all(text.as_bytes()),
        path => File::options()
            .create(true)
            .append(true)
            .open(path)
            .and_then(|mut file| file.write_all(text.as_bytes())),
    };
    written.map_err(|error| format!("cannot write to {channel:?}, the script's output channel: {error}"))?;
    Ok(String::new())
}
