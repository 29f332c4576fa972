//! `icpsolve bench`: runs a campaign.

mod cluster;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use serde_json::json;

pub use cluster::Task;

use super::options::{ENCODINGS, ENGINES, SUMS, seconds};
use super::{Failure, output, progress, signals};
use crate::bench::slurm::Arrays;
use crate::bench::{Campaign, Configuration, Journal, Query, Results, read_suite, write_report};
use crate::pool::distribute;
use cluster::Cluster;

#[derive(clap::Args)]
pub struct Args {
    /// VNN-COMP's instances.csv, or a suite with the columns network, input, timeout, expected, flags
    #[arg(value_name = "INSTANCES.csv")]
    suite: PathBuf,
    /// The folder for results.csv and report.html; a campaign that stopped there resumes
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Run this many queries at once [default: 1, or under --slurm as many as Slurm starts]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// The time limit of each query [default: the suite's]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// The memory limit of each query
    #[arg(long, value_name = "MB", default_value_t = 8192, value_parser = clap::value_parser!(u64).range(1..))]
    memory: u64,
    /// Have each answer come with a certificate, and check that
    #[arg(long)]
    check: bool,
    /// Print one JSON object for each query, and nothing else
    #[arg(long)]
    json: bool,

    /// The engines to compare
    #[arg(long, help_heading = VARIED, value_delimiter = ',', value_parser = names(ENGINES))]
    engine: Vec<String>,
    /// The encodings of the sigmoid to compare
    #[arg(long, help_heading = VARIED, value_delimiter = ',', value_parser = names(ENCODINGS))]
    encoding: Vec<String>,
    /// The shapes of sums to compare
    #[arg(long, help_heading = VARIED, value_delimiter = ',', value_parser = names(SUMS))]
    sums: Vec<String>,

    /// Use this many threads [default: 1]
    #[arg(long, help_heading = FIXED, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    threads: Option<u16>,
    /// Seed the random choices
    #[arg(long, help_heading = FIXED, value_name = "N")]
    seed: Option<u64>,
    /// Leave out the exact rewrites
    #[arg(long, help_heading = FIXED)]
    no_rewrite: bool,
    /// Leave out the gradient search for witnesses
    #[arg(long, help_heading = FIXED)]
    no_falsify: bool,
    /// Any other options of `solve` or `verify`
    #[arg(last = true, help_heading = FIXED)]
    flags: Vec<String>,

    #[command(flatten)]
    cluster: Cluster,
}

const VARIED: &str = "Configurations (every combination of these comma-separated lists)";
const FIXED: &str = "Passed to every query";

fn names<T>(table: &'static [(&str, T)]) -> PossibleValuesParser {
    PossibleValuesParser::new(table.iter().map(|(name, _)| *name))
}

impl Args {
    fn campaign(&self) -> Result<Campaign, Failure> {
        let own_flags = [
            self.threads.map(|threads| format!("--threads={threads}")),
            self.seed.map(|seed| format!("--seed={seed}")),
            self.no_rewrite.then(|| "--no-rewrite".into()),
            self.no_falsify.then(|| "--no-falsify".into()),
        ];
        let varied = [("--engine", &self.engine[..]), ("--encoding", &self.encoding), ("--sums", &self.sums)];
        Ok(Campaign {
            program: std::env::current_exe()?,
            instances: read_suite(&self.suite, self.timeout.map(|limit| limit.as_secs_f64()))?,
            suite: self.suite.clone(),
            configurations: Configuration::product(&varied),
            flags: own_flags.into_iter().flatten().chain(self.flags.clone()).collect(),
            memory_megabytes: self.memory,
            checks: self.check,
        })
    }
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    let campaign = args.campaign()?;
    let mut journal = Journal::open(&campaign, &args.out)?;
    let mut arrays = Arrays::open(&args.out, &journal)?;
    arrays.collect(&mut journal)?;
    if !journal.results.measured.is_empty() {
        output::remark(format_args!("resuming: {}", state(&journal.results)));
    }
    let status = if args.cluster.slurm {
        args.cluster.run(&mut arrays, &mut journal, args.jobs)?
    } else {
        run_here(&mut journal, args.jobs.unwrap_or(1)).map(|()| 0)?
    };
    if !journal.results.measured.is_empty() {
        journal.tidy()?;
    }
    if !journal.results.pending().is_empty() {
        output::remark(format_args!("{}; the same command resumes", state(&journal.results)));
        return Ok(if signals::is_interrupted() { signals::status() } else { status }.into());
    }
    arrays.remove();
    conclude(&journal.results, &args)
}

fn run_here(journal: &mut Journal, jobs: u16) -> Result<(), Failure> {
    let (campaign, pending) = (journal.results.campaign, journal.results.pending());
    let (bar, mut failures) = (progress::bar(pending.len()), 0);
    let worker = || {
        |job: usize| (!signals::is_interrupted()).then(|| campaign.run(pending[job]).measure(&signals::STOP))
    };
    distribute(pending.len(), jobs.into(), worker, |job, measurement| {
        if let Some(measurement) = measurement.transpose()?
            && !(measurement.is_cut_off && signals::is_interrupted())
        {
            journal.record(pending[job], measurement)?;
            bar.inc(1);
        }
        if journal.results.fault(pending[job]).is_some() {
            failures += 1;
            bar.set_message(format!("{failures} failed"));
        }
        Ok(())
    })
}

fn conclude(results: &Results, args: &Args) -> Result<ExitCode, Failure> {
    let (report, faults) = (write_report(results, &args.out)?, results.faults());
    faults.iter().for_each(output::complain);
    if args.json {
        results.measured.keys().try_for_each(|&query| output::print(json_line(results, query)))?;
    } else {
        output::print(format_args!("{}report: {}\n", totals(results), report.display()))?;
    }
    Ok(if faults.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn state(results: &Results) -> String {
    let done = results.measured.len();
    format!("{done} of {} queries are done", done + results.pending().len())
}

fn json_line(results: &Results, query: Query) -> String {
    let mut object = json!(results.measured[&query]);
    object["row"] = query.row.into();
    object["configuration"] = results.campaign.configurations[query.column].to_string().into();
    object["contradicts"] = results.contradicted(query).into();
    format!("{object}\n")
}

fn totals(results: &Results) -> String {
    let Campaign { configurations, instances, .. } = results.campaign;
    let width = configurations.iter().map(|name| name.to_string().len()).max().unwrap_or(0);
    let verdicts = results.verdicts();
    let line = |(column, name)| {
        let counts: Vec<String> =
            verdicts.iter().map(|&verdict| format!("{} {verdict}", results.count(column, verdict))).collect();
        let (decided, total, seconds) =
            (results.decided(column).len(), instances.len(), results.seconds(column));
        let checked = results.confirmed(column).map(|count| format!("; {count} confirmed by the checker"));
        let counts = counts.join(", ") + &checked.unwrap_or_default();
        format!("{name:width$}  {decided} of {total} decided in {seconds:.2} s: {counts}\n")
    };
    configurations.iter().enumerate().map(line).collect()
}
