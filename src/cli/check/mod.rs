//! `icpsolve check`: holds a certificate against the input that it is about.

mod images;
mod script;
mod system;

use std::io::{BufReader, Read};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::{Value as Json, json};

use super::images::{ImageOptions, rows};
use super::optimise::Goal;
use super::property::Networks;
use super::watchdog::{Watchdog, or_json};
use super::{Failure, abandon, clock, output};
use crate::analysis::batch::epsilon;
use crate::analysis::language::{self, Input};
use crate::analysis::property::Property;
use crate::check::{self, Verdict};
use crate::formula::{Formula, Term};
use crate::numbers::Number;
use crate::proof::{Query, Reader};
use crate::solver::Outcome;
use crate::syntax::hys::{Dialect, Model, Problem};

#[derive(clap::Args)]
#[command(mut_arg("files", |arg| arg.required(false)))]
pub struct Args {
    /// What `--proof` wrote: a file, which may be gzipped, or for `robust` a folder
    proof: PathBuf,
    /// The .hys, .smt2 or VNN-LIB file, or the images
    file: PathBuf,
    #[command(flatten)]
    networks: Networks,
    /// Print one JSON object for each answer, and nothing else
    #[arg(long)]
    json: bool,
    /// Read a .hys file as `isat3 -I` does
    #[arg(short = 'I')]
    imitate: bool,
    /// The first depth that model checking has to cover
    #[arg(long, value_name = "N", default_value_t = 0)]
    start_depth: u32,
    /// The last depth that it has to cover [default: as far as the certificate goes]
    #[arg(long, value_name = "N")]
    max_depth: Option<u32>,
    /// The radius that each image's answer has to settle [default: report the certified radii]
    #[arg(long, value_name = "E", value_parser = epsilon, allow_negative_numbers = true)]
    epsilon: Option<Number>,
    /// Only this image or these, counted from 0
    #[arg(long, value_name = "N[-M]", value_parser = rows)]
    row: Option<RangeInclusive<usize>>,
    #[command(flatten)]
    reading: ImageOptions,
}

/// The sections of one certificate.
struct Sections {
    name: String,
    reader: Reader<BufReader<Box<dyn Read + Send>>>,
    count: usize,
}

/// Prints the findings, and remembers whether each had a certificate.
struct Report {
    as_json: bool,
    is_complete: bool,
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    let as_json = args.json;
    let _watchdog = Watchdog::over_chore(move || or_json(as_json, |_| "unknown\n".into())(&Outcome::Unknown));
    let report = &mut Report { as_json: args.json, is_complete: true };
    if args.proof.is_dir() {
        images::check(&args, report)?;
    } else if args.epsilon.is_some() || args.row.is_some() {
        return Err(format!(
            "{}: for images, give the folder that `robust --proof` filled",
            args.proof.display()
        )
        .into());
    } else {
        args.check_file(&mut Sections::open(&args.proof)?, report)?;
    }
    Ok(if report.is_complete { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Args {
    fn check_file(&self, sections: &mut Sections, report: &mut Report) -> Result<(), Failure> {
        let (mut formula, constraints) = if self.networks.files.is_empty() {
            let dialect = if self.imitate { Dialect::Isat } else { Dialect::Ordinary };
            let Model { formula, problem, .. } = match language::open(&self.file)? {
                Input::Hys(source) => Model::read(&source, dialect)?,
                Input::SmtLib(script, name) => return script::check(script, &name, sections, report),
            };
            match problem {
                Problem::Constraints(constraints) => (formula, constraints),
                Problem::System(system) => return system::check(formula, system, self, sections, report),
            }
        } else {
            let Property { formula, constraints, .. } =
                self.networks.property(&self.file, &Goal::default())?;
            (formula, constraints)
        };
        let verdict = sections.check_next(&mut formula, &constraints)?;
        sections.end()?;
        abandon(formula);
        report.print(&verdict, "", json!({}))
    }
}

impl Sections {
    fn open(path: &Path) -> Result<Self, Failure> {
        let name = path.display().to_string();
        let input =
            crate::input::open_any_length(path).map_err(|error| format!("cannot read {name}: {error}"))?;
        let reader = Reader::new(BufReader::with_capacity(1 << 16, input))
            .map_err(|error| format!("{name}: {error}"))?;
        Ok(Self { name, reader, count: 0 })
    }

    fn refusal(&self, cause: impl std::fmt::Display) -> Failure {
        format!("{} is refused in section {}: {cause}", self.name, self.count).into()
    }

    /// The query of the next section, if there is one.
    fn next(&mut self) -> Result<Option<Query>, Failure> {
        self.count += 1;
        let query =
            self.reader.is_at_end().and_then(|is_over| (!is_over).then(|| self.reader.read()).transpose());
        query.map_err(|error| self.refusal(error))
    }

    /// The rest of that section.
    fn check(&mut self, formula: &mut Formula, constraints: &[Term]) -> Result<Verdict, Failure> {
        check::check(formula, constraints, &mut self.reader).map_err(|refusal| self.refusal(refusal))
    }

    fn check_next(&mut self, formula: &mut Formula, constraints: &[Term]) -> Result<Verdict, Failure> {
        match self.next()? {
            Some(Query::Constraints) => self.check(formula, constraints),
            Some(_) => Err(self.misfit()),
            None => Ok(Verdict::Nothing("the file ends before this query".into())),
        }
    }

    fn end(&mut self) -> Result<(), Failure> {
        self.next()?.map_or(Ok(()), |_| Err(self.misfit()))
    }

    fn misfit(&self) -> Failure {
        self.refusal("it answers a query that this input and these options do not ask here")
    }
}

impl Report {
    /// `detail` follows the verdict in a line of text, and `fields` in JSON.
    fn print(&mut self, verdict: &Verdict, detail: &str, fields: Json) -> Result<(), Failure> {
        let (mut object, line) = match verdict {
            Verdict::Sat => (json!({"verdict": "sat"}), format!("confirmed: sat{detail}")),
            Verdict::Unsat => (json!({"verdict": "unsat"}), format!("confirmed: unsat{detail}")),
            Verdict::Nothing(reason) => {
                self.is_complete = false;
                // The reason comes from the file, and may not pass for a line of its own.
                (
                    json!({"verdict": "unknown", "uncertified": reason}),
                    format!("no certificate{detail}: {reason:?}"),
                )
            }
        };
        object["seconds"] = clock::elapsed().into();
        fields.as_object().into_iter().flatten().for_each(|(name, value)| object[name] = value.clone());
        output::print(format_args!("{}\n", if self.as_json { object.to_string() } else { line }))
    }
}
