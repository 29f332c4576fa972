//! Has the checker confirm a query's answer, in a process of its own.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::process::{self, MEGABYTE, Measurement, Verdict};
use super::suite::Instance;

/// A check may take this many times the query's limit, and at least this long.
const PATIENCE: f64 = 10.0;
const LEAST_SECONDS: f64 = 60.0;

/// The options that change what is asked, and so matter to the checker too.
const DEPTHS: [&str; 2] = ["--start-depth", "--max-depth"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Check {
    Confirmed,
    /// There is no certificate, or its check ran out of time or memory.
    Unchecked,
    Refused,
}

/// Adds what the checker finds to the measurement of a decided query.
pub fn check(
    program: &Path,
    instance: &Instance,
    flags: &[&String],
    proof: &Path,
    megabytes: u64,
    measured: &mut Measurement,
) -> io::Result<()> {
    let mut command = Command::new(program);
    command.args([
        OsStr::new("check"),
        proof.as_os_str(),
        instance.input.path.as_os_str(),
        OsStr::new("--json"),
    ]);
    if let Some(network) = &instance.network {
        command.arg("--network").arg(&network.path);
    }
    for (index, flag) in flags.iter().enumerate() {
        let is_value = index > 0 && DEPTHS.contains(&flags[index - 1].as_str());
        if is_value || *flag == "-I" || DEPTHS.iter().any(|name| flag.starts_with(name)) {
            command.arg(flag);
        }
    }
    let found = process::measure(command, (PATIENCE * instance.seconds).max(LEAST_SECONDS), megabytes)?;
    (measured.check, measured.remark) = match found.verdict {
        verdict if verdict == measured.verdict => (Some(Check::Confirmed), String::new()),
        Verdict::Sat | Verdict::Unsat => {
            (Some(Check::Refused), format!("the certificate shows {}", found.verdict))
        }
        Verdict::Error => (Some(Check::Refused), found.remark),
        Verdict::Unknown => (Some(Check::Unchecked), found.remark),
        verdict => (Some(Check::Unchecked), format!("the check ended in {verdict}")),
    };
    measured.check_seconds = Some(found.seconds);
    measured.proof_megabytes = Some((proof.metadata()?.len() as f64 / MEGABYTE * 1e3).round() / 1e3);
    Ok(())
}
