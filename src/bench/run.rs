//! All that it takes to measure one query, here or on another machine.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::checksum;
use super::error::{BenchError, about};
use super::guard::Guard;
use super::measurement::{Check, Measurement, Verdict};
use super::process::{self, GRACE_SECONDS, MEGABYTE};
use super::suite::PART_FLAG;
use crate::solver::Stop;

/// A check may take this many times the query's limit, and at least this long.
const PATIENCE: f64 = 10.0;
const LEAST_CHECK_SECONDS: f64 = 60.0;

/// The options that change what is asked, and so matter to the checker too.
const DEPTHS: [&str; 2] = ["--start-depth", "--max-depth"];

#[derive(Serialize, Deserialize)]
pub struct Run {
    /// The solver's executable.
    pub program: PathBuf,
    pub network: Option<PathBuf>,
    /// In place of `network`, the files of a query that declares its networks by name.
    #[serde(default)]
    pub named_networks: Vec<(String, PathBuf)>,
    pub input: PathBuf,
    pub flags: Vec<String>,
    pub seconds: f64,
    pub megabytes: u64,
    /// Whether the checker confirms the answer.
    pub checks: bool,
    pub part: Option<PathBuf>,
    /// Where the certificate is kept. Otherwise one lasts only for its check.
    pub proof: Option<PathBuf>,
}

impl Run {
    /// Fails only if a process cannot be run at all.
    pub fn measure(&self, guard: &Guard, stop: &Stop) -> Result<Measurement, BenchError> {
        let build = Some(checksum::of_build(&self.program));
        let parent = guard.folder().filter(|_| self.checks);
        let folder = parent.map(|parent| tempfile::tempdir_in(parent).map_err(about(parent))).transpose()?;
        let proof = self.proof.clone().or(folder.as_ref().map(|folder| folder.path().join("proof")));
        let measured = self.solve(proof.as_deref(), guard, stop).and_then(|measured| match &proof {
            Some(proof) if self.checks && measured.verdict.is_decided() => {
                self.check(proof, measured, guard, stop)
            }
            _ => Ok(measured),
        });
        Ok(Measurement { build, ..measured.map_err(about(&self.program))? })
    }

    /// The networks, the input and the part.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        let networks = self.network.iter().chain(self.named_networks.iter().map(|(_, path)| path));
        networks.chain([&self.input]).chain(&self.part)
    }

    pub fn threads(&self) -> Option<&str> {
        self.text_of("--threads")
    }

    /// The value that the flags give to an option.
    pub fn value<T: FromStr>(&self, option: &str) -> Option<T> {
        self.text_of(option)?.parse().ok()
    }

    fn text_of(&self, option: &str) -> Option<&str> {
        let at = self.flags.iter().position(|flag| flag.starts_with(option))?;
        self.flags[at][option.len()..]
            .strip_prefix('=')
            .or_else(|| self.flags.get(at + 1).map(String::as_str))
    }

    /// The time by which its processes have ended or been killed.
    pub fn longest_seconds(&self) -> f64 {
        self.seconds + GRACE_SECONDS + if self.checks { self.check_seconds() + GRACE_SECONDS } else { 0.0 }
    }

    fn check_seconds(&self) -> f64 {
        (PATIENCE * self.seconds).max(LEAST_CHECK_SECONDS)
    }

    fn command(&self, name: &str, guard: &Guard) -> Command {
        let mut command = guard.command(&self.program);
        command.args([name, "--json"]);
        if let Some(network) = &self.network {
            command.arg("--network").arg(network);
        }
        for (name, path) in &self.named_networks {
            let mut argument = OsString::from(format!("--network={name}="));
            argument.push(path);
            command.arg(argument);
        }
        if let Some(part) = &self.part {
            command.arg(PART_FLAG).arg(part);
        }
        command
    }

    fn solve(&self, proof: Option<&Path>, guard: &Guard, stop: &Stop) -> io::Result<Measurement> {
        let has_network = self.network.is_some() || !self.named_networks.is_empty();
        let mut command = self.command(if has_network { "verify" } else { "solve" }, guard);
        command.arg(&self.input).args(["--timeout", &self.seconds.to_string()]);
        // Times compare best on one thread.
        if self.threads().is_none() {
            command.args(["--threads", "1"]);
        }
        command.args(&self.flags);
        if let Some(proof) = proof {
            command.arg("--proof").arg(proof);
        }
        process::measure(command, self.seconds, self.megabytes, stop)
    }

    /// Adds what the checker finds to the measurement of a decided query.
    fn check(
        &self,
        proof: &Path,
        measured: Measurement,
        guard: &Guard,
        stop: &Stop,
    ) -> io::Result<Measurement> {
        let mut command = self.command("check", guard);
        command.arg(proof).arg(&self.input);
        for (index, flag) in self.flags.iter().enumerate() {
            let is_value = index > 0 && DEPTHS.contains(&self.flags[index - 1].as_str());
            if is_value || *flag == "-I" || DEPTHS.iter().any(|name| flag.starts_with(name)) {
                command.arg(flag);
            }
        }
        let found = process::measure(command, self.check_seconds(), self.megabytes, stop)?;
        let (check, remark) = match found.verdict {
            _ if found.is_cut_off => return Ok(found),
            verdict if verdict == measured.verdict => (Check::Confirmed, String::new()),
            Verdict::Sat | Verdict::Unsat => {
                (Check::Refused, format!("the certificate shows {}", found.verdict))
            }
            Verdict::Error => (Check::Refused, found.remark),
            Verdict::Unknown => (Check::Unchecked, found.remark),
            verdict => (Check::Unchecked, format!("the check ended in {verdict}")),
        };
        let proof_megabytes =
            proof.metadata().ok().map(|file| (file.len() as f64 / MEGABYTE * 1e3).round() / 1e3);
        Ok(Measurement {
            check: Some(check),
            check_seconds: Some(found.seconds),
            proof_megabytes,
            remark,
            ..measured
        })
    }
}
