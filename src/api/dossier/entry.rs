//! One certificate of a dossier, and what it shows.

use std::path::{Path, PathBuf};

use super::example::Example;
use super::{CERTIFICATES, words};
use crate::api::checker::Confirmation;
use crate::api::{Batch, Error, ErrorKind, Verdict};

#[derive(Debug)]
pub struct Entry {
    /// Counted from 1.
    pub number: usize,
    pub subject: Subject,
    pub statement: Statement,
    pub assumptions: Vec<String>,
    /// Its file or folder within the dossier.
    pub certificate: String,
    /// What follows that in the call of `icpsolve check`.
    pub arguments: Vec<Argument>,
    /// All that the check has read.
    pub files: Vec<PathBuf>,
    /// One for each line that the check prints.
    pub findings: Vec<Finding>,
    pub warnings: Vec<String>,
    /// Why the check failed. There are no findings then.
    pub refusal: Option<String>,
}

#[derive(Debug)]
pub enum Subject {
    Property,
    Formula,
    Images(Box<Batch>),
}

#[derive(Debug)]
pub enum Statement {
    File(PathBuf),
    Words(Vec<String>),
}

#[derive(Debug)]
pub enum Argument {
    Text(String),
    /// A text, and a path that follows it.
    File(String, PathBuf),
}

impl Argument {
    pub fn file(before: &str, path: &Path) -> Result<Self, Error> {
        if !path.is_file() {
            let cause =
                format_args!("a dossier needs inputs that are files, and {:?} is none", path.display());
            return Err(ErrorKind::Setting.with(cause));
        }
        Ok(Self::File(before.into(), path.into()))
    }
}

#[derive(Debug)]
pub struct Finding {
    pub outcome: Outcome,
    pub row: Option<usize>,
    /// What it means, in plain words.
    pub sentence: String,
    /// What `icpsolve check` prints for it.
    pub line: String,
    pub example: Option<Example>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Proved,
    /// A transition system is safe only for the depths that were checked.
    Bounded,
    /// Only radii are confirmed, since no ε was asked about.
    Bracketed,
    /// A formula has a solution, which need not be bad news.
    Solved,
    Violated,
    Vacuous,
    Open,
    Refused,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Proved => "proved",
            Self::Bounded => "proved to a depth",
            Self::Bracketed => "bracketed",
            Self::Solved => "satisfiable",
            Self::Violated => "violated",
            Self::Vacuous => "vacuous",
            Self::Open => "not decided",
            Self::Refused => "not confirmed",
        }
    }

    /// How many there are of each that occurs.
    pub fn tally(outcomes: impl Iterator<Item = Self>) -> Vec<(Self, usize)> {
        let mut counts = std::collections::BTreeMap::new();
        outcomes.for_each(|outcome| *counts.entry(outcome).or_default() += 1);
        counts.into_iter().collect()
    }
}

impl Entry {
    /// Any counterexample's file goes into the `draft` of the dossier.
    pub fn add(&mut self, found: Confirmation, draft: &Path) -> Result<(), Error> {
        let asks_epsilon = self
            .arguments
            .iter()
            .any(|own| matches!(own, Argument::Text(text) if text.starts_with("--epsilon")));
        let outcome = match (found.verdict, &self.subject) {
            _ if found.uncertified.is_some() => Outcome::Open,
            (_, Subject::Images(_)) if !asks_epsilon => Outcome::Bracketed,
            (Verdict::Unsat, _) if found.vacuous => Outcome::Vacuous,
            (Verdict::Unsat, _) if found.depths.is_some() && !found.safe => Outcome::Bounded,
            (Verdict::Unsat, _) => Outcome::Proved,
            (Verdict::Sat, Subject::Formula) if found.depths.is_none() => Outcome::Solved,
            (Verdict::Sat, _) => Outcome::Violated,
            _ => Outcome::Open,
        };
        let has_example = found.verdict == Verdict::Sat && !found.model.is_empty();
        let example = has_example.then(|| Example::save(self, &found, draft)).transpose()?;
        for warning in &found.warnings {
            self.warnings.extend((!self.warnings.contains(warning)).then(|| warning.clone()));
        }
        let (sentence, row) =
            (words::finding(&self.subject, outcome, &found), found.image.map(|(row, _)| row));
        self.findings.push(Finding { outcome, row, sentence, line: found.to_string(), example });
        Ok(())
    }

    pub fn outcomes(&self) -> impl Iterator<Item = Outcome> {
        let refused = self.refusal.as_ref().map(|_| Outcome::Refused);
        self.findings.iter().map(|finding| finding.outcome).chain(refused)
    }

    /// The names of the files that its command names, without their folders.
    pub fn title(&self) -> String {
        let names = self.arguments.iter().filter_map(|argument| match argument {
            Argument::File(before, path) if !before.starts_with("--labels") => path.file_name(),
            _ => None,
        });
        match names.map(|name| name.to_string_lossy()).collect::<Vec<_>>().split_first() {
            Some((input, networks @ [_, ..])) => format!("{input} on {}", networks.join(" and ")),
            other => other.map(|(input, _)| input.to_string()).unwrap_or_default(),
        }
    }

    /// The file with what its check prints.
    pub fn transcript(&self) -> String {
        format!("{CERTIFICATES}/{}.txt", self.number)
    }
}
