//! One query in its own process, under limits on time and memory.

use std::io::{self, BufReader, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde::Deserialize;
use wait4::Wait4;

use super::measurement::{Measurement, Verdict};
use crate::solver::Stop;

/// The solver holds its own time limit. It is killed only this long after it.
pub const GRACE_SECONDS: f64 = 2.0;
const POLL: Duration = Duration::from_millis(20);
/// A poll this late shows that the processes were suspended, as when a job is pre-empted. The time is then void.
const SUSPENSION: Duration = Duration::from_secs(10);
pub const MEGABYTE: f64 = (1 << 20) as f64;
const REMARK_BYTES: u64 = 400;

/// What a campaign needs of the solver's JSON line.
#[derive(Deserialize)]
struct Answer {
    verdict: Verdict,
    /// From the checker: why there was nothing to check.
    uncertified: Option<String>,
    vacuous: Option<bool>,
    #[serde(default)]
    interrupted: bool,
    #[serde(default)]
    stats: Statistics,
}

#[derive(Default, Deserialize)]
struct Statistics {
    read_seconds: Option<f64>,
    lower_seconds: Option<f64>,
    /// This includes the lowering.
    solve_seconds: Option<f64>,
    decisions: Option<u64>,
    conflicts: Option<u64>,
}

pub fn measure(mut command: Command, seconds: f64, megabytes: u64, stop: &Stop) -> io::Result<Measurement> {
    let start = Instant::now();
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (out, errors) = child.stdout.take().zip(child.stderr.take()).expect("both were piped");
    let (sender, finished) = mpsc::channel();
    std::thread::spawn(move || sender.send(last_answer(out)));
    let complaint = std::thread::spawn(|| beginning(errors));

    let (mut stopped, mut polled, mut was_suspended) = (None, Instant::now(), false);
    let answer = loop {
        let received = finished.recv_timeout(POLL);
        was_suspended |= std::mem::replace(&mut polled, Instant::now()).elapsed() > SUSPENSION;
        match received {
            Err(RecvTimeoutError::Timeout) => {}
            result => break result.ok().flatten(),
        }
        let too_large = resident_megabytes(child.id()).is_some_and(|size| size > megabytes as f64);
        if too_large || start.elapsed().as_secs_f64() > seconds + GRACE_SECONDS {
            stopped.get_or_insert(if too_large { Verdict::Memout } else { Verdict::Timeout });
        }
        if stopped.is_some() || was_suspended || stop.is_requested() {
            child.kill()?;
        }
    };
    let usage = child.wait4()?;
    let (elapsed, peak) = (start.elapsed().as_secs_f64(), usage.rusage.maxrss as f64 / MEGABYTE);

    // A peak can fall between two polls.
    let stopped = stopped.or((peak > megabytes as f64).then_some(Verdict::Memout));
    let is_interrupted = answer.as_ref().is_some_and(|answer| answer.interrupted);
    let is_cut_off = was_suspended || stopped.is_none() && (is_interrupted || is_killed(usage.status));
    let (verdict, remark) = match (stopped, &answer) {
        _ if is_cut_off => (Verdict::Error, format!("stopped from outside ({})", usage.status)),
        (Some(Verdict::Timeout), _) => (Verdict::Timeout, "killed after overrunning its limit".into()),
        (Some(verdict), _) => (verdict, String::new()),
        (None, Some(answer)) if usage.status.success() => (answer.verdict, String::new()),
        (None, Some(Answer { uncertified: Some(reason), .. })) => (Verdict::Unknown, reason.clone()),
        (None, _) => {
            let said = complaint.join().expect("reading does not panic")?;
            (Verdict::Error, if said.is_empty() { format!("no answer ({})", usage.status) } else { said })
        }
    };
    let vacuous = answer.as_ref().and_then(|answer| answer.vacuous).filter(|_| verdict == Verdict::Unsat);
    let Statistics { read_seconds, lower_seconds, solve_seconds, decisions, conflicts } =
        answer.map(|answer| answer.stats).unwrap_or_default();
    let to_microseconds = |seconds: f64| (seconds.max(0.0) * 1e6).round() / 1e6;
    Ok(Measurement {
        verdict,
        seconds: to_microseconds(elapsed),
        read_seconds: read_seconds.map(to_microseconds),
        lower_seconds: lower_seconds.map(to_microseconds),
        solve_seconds: solve_seconds.map(|total| to_microseconds(total - lower_seconds.unwrap_or(0.0))),
        peak_megabytes: (peak * 10.0).round() / 10.0,
        decisions,
        conflicts,
        check: None,
        check_seconds: None,
        proof_megabytes: None,
        remark,
        build: None,
        vacuous,
        is_cut_off,
    })
}

/// Whether a signal ended the process, other than one that reports a crash.
#[cfg(unix)]
fn is_killed(status: ExitStatus) -> bool {
    use signal_hook::consts::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
    let signal = std::os::unix::process::ExitStatusExt::signal(&status);
    signal.is_some_and(|signal| ![SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV].contains(&signal))
}

#[cfg(not(unix))]
fn is_killed(_: ExitStatus) -> bool {
    false
}

/// Reads to the end, and keeps no model in memory, since Linux counts our own peak size into that of
/// each process that we start.
fn last_answer(out: impl Read) -> Option<Answer> {
    let mut out = BufReader::new(out);
    let last = serde_json::Deserializer::from_reader(&mut out).into_iter().last();
    io::copy(&mut out, &mut io::sink()).ok()?;
    last?.ok()
}

/// Reads to the end, and keeps the start as one line.
fn beginning(mut stream: impl Read) -> io::Result<String> {
    let mut start = Vec::new();
    stream.by_ref().take(REMARK_BYTES).read_to_end(&mut start)?;
    io::copy(&mut stream, &mut io::sink())?;
    let text = String::from_utf8_lossy(&start);
    Ok(text.trim_start_matches("error:").split_whitespace().collect::<Vec<_>>().join(" "))
}

/// The resident size is known on Linux only.
fn resident_megabytes(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?.split_whitespace().next()?;
    Some(kilobytes.parse::<f64>().ok()? / 1024.0)
}
