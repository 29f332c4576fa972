//! `icpsolve bench`: runs a campaign.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use icpsolve::campaign::{self, Options, Progress, Results, Slurm};
use icpsolve::{Encoding, Engine, Settings, Sums};
use serde_json::json;

use super::dossier::{self, Report};
use super::options::{one_of, seconds};
use super::{Failure, output, progress, signals};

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
    /// Exit with 1 unless every row is decided, not vacuously, and under --check confirmed
    #[arg(long)]
    require_decided: bool,
    #[command(flatten)]
    report: Report,
    /// Print one JSON object for each query, and nothing else
    #[arg(long)]
    json: bool,

    /// The engines to compare
    #[arg(long, help_heading = VARIED, value_delimiter = ',', value_parser = one_of(Engine::NAMES))]
    engine: Vec<Engine>,
    /// The encodings of the sigmoid to compare
    #[arg(long, help_heading = VARIED, value_delimiter = ',', value_parser = one_of(Encoding::NAMES))]
    encoding: Vec<Encoding>,
    /// The shapes of sums to compare
    #[arg(long, help_heading = VARIED, value_delimiter = ',', value_parser = one_of(Sums::NAMES))]
    sums: Vec<Sums>,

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

#[derive(clap::Args)]
#[command(next_help_heading = "On a cluster")]
struct Cluster {
    /// Run each query as a task of a Slurm job array, and wait for the results
    #[arg(long)]
    slurm: bool,
    /// Submit and collect, but do not wait; the same command collects the rest later
    #[arg(long, requires = "slurm")]
    detach: bool,
    /// Options for sbatch, as in '--partition=long --account=lab'
    #[arg(long, value_name = "OPTIONS", requires = "slurm", allow_hyphen_values = true)]
    #[arg(value_parser = |text: &str| Slurm::default().add_options(text).map(|()| text.to_owned()))]
    sbatch: Vec<String>,
    /// Put at most this many tasks in an array [default: as many as the cluster allows]
    #[arg(long, value_name = "N", requires = "slurm")]
    array_size: Option<NonZeroUsize>,
}

/// The arguments with which a job array's script calls the program.
#[derive(clap::Args)]
pub struct Task {
    array: PathBuf,
    index: usize,
}

impl Task {
    pub fn run(self) -> Result<ExitCode, Failure> {
        campaign::run_task(&self.array, self.index, &signals::STOP)?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Args {
    fn options(&self) -> Result<Options, Failure> {
        let own_flags = [
            self.threads.map(|threads| format!("--threads={threads}")),
            self.seed.map(|seed| format!("--seed={seed}")),
            self.no_rewrite.then(|| "--no-rewrite".into()),
            self.no_falsify.then(|| "--no-falsify".into()),
        ];
        let mut options = Options::new(std::env::current_exe()?);
        options.timeout = self.timeout;
        options.memory_megabytes = self.memory;
        options.jobs = self.jobs.and_then(|jobs| NonZeroUsize::new(jobs.into()));
        (options.check, options.keep_proofs) = (self.check, self.report.is_wanted());
        options.engines = self.engine.clone();
        options.encodings = self.encoding.clone();
        options.sums = self.sums.clone();
        options.flags = own_flags.into_iter().flatten().chain(self.flags.clone()).collect();
        options.stop = signals::STOP.clone();
        if self.cluster.slurm {
            let slurm = options.slurm.insert(Slurm::default());
            (slurm.array_size, slurm.detach) = (self.cluster.array_size, self.cluster.detach);
            self.cluster.sbatch.iter().try_for_each(|text| slurm.add_options(text))?;
        }
        Ok(options)
    }
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    let (mut bar, draft) = (None, args.report.start([], &mut None)?);
    let results = campaign::run(&args.suite, &args.out, &args.options()?, move |progress| match progress {
        Progress::Resumed { done, total, .. } => {
            output::remark(format_args!("resuming: {done} of {total} queries are done"));
        }
        Progress::Submitted { job, tasks, .. } => {
            output::remark(format_args!("submitted job {job}, an array of {tasks}"));
        }
        Progress::Advanced { done, total, failed, .. } => {
            let bar = bar.get_or_insert_with(|| progress::bar(total));
            bar.set_position(done as u64);
            if failed > 0 {
                bar.set_message(format!("{failed} failed"));
            }
        }
        Progress::Warning(text) => match &bar {
            Some(bar) => bar.suspend(|| output::warn(text)),
            None => output::warn(text),
        },
        #[allow(unreachable_patterns)]
        _ => {}
    })?;
    if results.pending() > 0 {
        return Ok(report_pending(&results, &args));
    }
    let (status, mut settings) = (conclude(&results, &args)?, Settings::default());
    settings.stop = signals::STOP.clone();
    dossier::finish(draft, &settings, |dossier, _, settings| dossier.add_campaign(&results, settings))?;
    Ok(status)
}

fn report_pending(results: &Results, args: &Args) -> ExitCode {
    let (done, pending) = (results.measurements().len(), results.pending());
    if !results.slurm_jobs().is_empty() {
        output::remark(format_args!(
            "the tasks go on; `scancel {}` ends them",
            results.slurm_jobs().join(" ")
        ));
    } else if args.cluster.slurm && !signals::is_interrupted() {
        output::complain(format_args!(
            "{pending} of the tasks ended without a result; their logs are in {}",
            args.out.join("slurm").display()
        ));
    }
    output::remark(format_args!("{done} of {} queries are done; the same command resumes", done + pending));
    if signals::is_interrupted() {
        signals::status()
    } else {
        u8::from(!args.cluster.detach || args.require_decided)
    }
    .into()
}

fn conclude(results: &Results, args: &Args) -> Result<ExitCode, Failure> {
    // The report is written before a closed pipe can end the program, and its failure costs no totals.
    let (report, mut faults) = (results.save_report(), results.faults());
    faults.extend(results.undecided().into_iter().filter(|_| args.require_decided));
    faults.iter().for_each(output::complain);
    if args.json {
        results
            .measurements()
            .try_for_each(|measured| output::print(format_args!("{}\n", json!(measured))))?;
        if let Some(verdict) = results.joined() {
            output::print(format_args!("{}\n", json!({"verdict": verdict.name(), "joined": true})))?;
        }
        report?;
    } else {
        output::print(results)?;
        output::print(format_args!("report: {}\n", report?.display()))?;
    }
    Ok(if faults.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
