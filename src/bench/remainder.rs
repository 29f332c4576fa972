//! A suite whose rows are the parts of one query: writing it, and joining its answers.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::campaign::Cell;
use super::error::{BenchError, SuiteError, about};
use super::measurement::{Check, Verdict};
use super::results::Results;
use super::suite::{COLUMNS, Instance, PART_FLAG};
use crate::analysis::part::Part;
use crate::atomic_file;
use crate::proof::{self, Cube};

const SUITE: &str = "suite.csv";
/// The certificate for the whole query, in the campaign's folder.
pub const JOINED: &str = "joined.proof";

/// A part gets as long as the run that left it, and at least this long.
const LEAST_SECONDS: u64 = 3600;

/// What every row of a remainder asks about.
pub struct Subject {
    /// Each file, with its name in the query if it has one.
    pub networks: Vec<(Option<String>, String)>,
    pub input: String,
    pub flags: Vec<String>,
}

pub struct RemainderFolder {
    folder: PathBuf,
    subject: Subject,
}

impl RemainderFolder {
    /// Whatever could go wrong should do so before the long run.
    pub fn create(folder: &Path, subject: Subject) -> Result<Self, BenchError> {
        if folder.join(SUITE).exists() {
            return Err(BenchError::OtherRemainder(folder.into()));
        }
        fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder)).map_err(about(folder))?;
        Ok(Self { folder: folder.into(), subject })
    }

    /// The suite comes last, so that it never names a part that is missing.
    pub fn save(self, parts: &[Part], elapsed: Duration) -> Result<(), BenchError> {
        let Subject { networks, input, flags } = self.subject;
        let join = |words: Vec<String>| shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
        let named = |(name, path): &(Option<String>, String)| Some(format!("{}={path}", name.as_ref()?));
        let network = match networks.iter().map(named).collect::<Option<Vec<_>>>() {
            Some(pairs) => join(pairs),
            None => networks[0].1.clone(),
        };
        let (seconds, mut rows) = (elapsed.as_secs().max(LEAST_SECONDS).to_string(), Vec::new());
        for (number, part) in parts.iter().enumerate() {
            let (state, expected) = if part.is_closed { ("closed", "unsat") } else { ("open", "") };
            let name = format!("{state}_{number}.part");
            part.save(&self.folder.join(&name)).map_err(about(&self.folder.join(&name)))?;
            let flags = join([&[PART_FLAG.into(), name], &flags[..]].concat());
            rows.push([network.clone(), input.clone(), seconds.clone(), expected.into(), flags]);
        }
        let path = self.folder.join(SUITE);
        let written = atomic_file::save(&path, |out| {
            let mut writer = csv::Writer::from_writer(out);
            writer.write_record(COLUMNS)?;
            rows.iter().try_for_each(|row| writer.write_record(row))?;
            writer.flush()
        });
        written.map_err(about(&path))
    }
}

/// If the instances are parts, makes sure that they cover one query. Unless the campaign `is_certified`,
/// it takes the word of the earlier run for those that are closed, and leaves them out.
pub fn admit_parts(
    instances: &mut Vec<Instance>,
    suite: &Path,
    is_certified: bool,
) -> Result<(), BenchError> {
    let files = instances.iter().filter_map(|instance| instance.part.as_ref());
    let parts = files.map(|file| Part::read(&file.path).map_err(about(&file.path)));
    let parts: Vec<Part> = parts.collect::<Result<_, _>>()?;
    let Some(first) = parts.first() else { return Ok(()) };
    let refusal = |error| Err(BenchError::Suite(suite.into(), error));
    if parts.len() < instances.len() || parts.iter().any(|part| part.query != first.query) {
        return refusal(SuiteError::MixedParts);
    }
    if !Cube::cover(parts.iter().map(|part| &part.cube)) {
        return refusal(SuiteError::MissingPart);
    }
    // Running a part is what ties the files to the query, so one always has to run.
    let is_trusted = !is_certified && parts.iter().any(|part| !part.is_closed);
    let mut parts = parts.iter();
    instances.retain(|_| !(parts.next().is_some_and(|part| part.is_closed) && is_trusted));
    Ok(())
}

/// The answer to the query whose parts a campaign has run.
pub struct Joined {
    pub verdict: Verdict,
    /// The queries that it rests on.
    pub cells: Vec<Cell>,
    pub is_confirmed: bool,
    pub is_vacuous: bool,
}

impl Results {
    /// `None` unless the suite is a remainder.
    pub fn joined(&self) -> Option<Joined> {
        let instances = &self.campaign.instances;
        instances[0].part.as_ref()?;
        let with = |verdict, row| {
            let sound =
                self.row(row).filter(|(_, own)| own.verdict == verdict && own.check != Some(Check::Refused));
            sound.max_by_key(|(_, own)| own.check == Some(Check::Confirmed)).map(|(cell, _)| cell)
        };
        let solution = (0..instances.len()).find_map(|row| with(Verdict::Sat, row));
        let refutations = (0..instances.len()).map(|row| with(Verdict::Unsat, row)).collect();
        let (verdict, cells) = match (solution, refutations) {
            (Some(cell), _) => (Verdict::Sat, vec![cell]),
            (None, Some(cells)) => (Verdict::Unsat, cells),
            (None, None) => (Verdict::Unknown, Vec::new()),
        };
        let used = || cells.iter().map(|cell| &self.measured[cell]);
        let is_confirmed = verdict.is_decided() && used().all(|own| own.check == Some(Check::Confirmed));
        Some(Joined { verdict, is_confirmed, is_vacuous: used().any(|own| own.is_vacuous()), cells })
    }

    /// Where the certificate for the whole of a remainder goes.
    pub fn joined_certificate(&self) -> Option<PathBuf> {
        self.joined().filter(|joined| joined.verdict.is_decided())?;
        Some(self.campaign.proofs.as_ref()?.with_file_name(JOINED))
    }

    /// Each part's section stands alone, so one after another they are the whole query's certificate.
    pub fn join_certificates(&self) -> Result<(), BenchError> {
        let Some((joined, path)) = self.joined().zip(self.joined_certificate()) else { return Ok(()) };
        let written = atomic_file::save(&path, |mut out| {
            proof::write_header(&mut out)?;
            for file in joined.cells.iter().filter_map(|&cell| self.campaign.proof(cell)) {
                let mut sections = BufReader::new(File::open(file)?);
                sections.skip_until(b'\n')?;
                io::copy(&mut sections, out)?;
            }
            Ok(())
        });
        written.map_err(about(&path))
    }
}
