//! `results.csv`, which grows by a line for each query, so that a killed campaign can resume.
//! `campaign.json` beside it says whose results they are.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::campaign::{Campaign, Cell};
use super::checksum;
use super::error::{BenchError, about};
use super::measurement::{Measurement, Verdict};
use super::results::Results;
use crate::atomic_file;
use crate::input::as_cell;

pub struct Journal {
    pub results: Results,
    /// The checksum of the stored description, by which Slurm's tasks know their campaign.
    pub identity: u32,
    path: PathBuf,
    /// The file `campaign.json`, which is locked for as long as the campaign runs.
    _description: File,
}

/// The columns before the measurement.
#[derive(Serialize, Deserialize)]
struct Subject {
    row: usize,
    network: String,
    input: String,
    configuration: String,
    expected: Option<Verdict>,
}

/// The columns after it. A new column goes last, so that the others keep their positions.
#[derive(Serialize, Deserialize)]
struct Audit {
    contradicts: Option<String>,
    checksum: u32,
    build: Option<u32>,
    vacuous: Option<bool>,
}

/// The entry of the description that names the build which began the campaign. Any build may go on with it.
const FIRST_BUILD: &str = "build of the solver";

impl Journal {
    /// Starts the campaign in `folder`, or takes it up where it stopped.
    pub fn open(campaign: Campaign, folder: &Path) -> Result<Self, BenchError> {
        fs::create_dir_all(folder).map_err(about(folder))?;
        campaign.proofs.iter().try_for_each(|proofs| fs::create_dir_all(proofs).map_err(about(proofs)))?;
        let path = folder.join("results.csv");
        let (lock, description) = claim(describe(&campaign), folder, &path)?;
        let results = Results { campaign, measured: Default::default() };
        let identity = checksum::of_bytes(description.to_string().as_bytes()).map_err(about(folder))?;
        let mut journal = Self { results, identity, _description: lock, path };
        if journal.path.exists() {
            let first_build = description[FIRST_BUILD].as_u64().and_then(|build| build.try_into().ok());
            journal.load(first_build).map_err(about(&journal.path))?;
            journal.tidy()?;
        }
        Ok(journal)
    }

    pub fn record(&mut self, cell: Cell, measurement: Measurement) -> Result<(), BenchError> {
        self.results.measured.insert(cell, measurement);
        let append = || {
            let file = File::options().create(true).append(true).open(&self.path)?;
            self.write(&file, file.metadata()?.len() == 0, [cell].into_iter())
        };
        append().map_err(about(&self.path))
    }

    pub fn create_table(&self) -> Result<(), BenchError> {
        if self.path.exists() { Ok(()) } else { self.tidy() }
    }

    /// Replaces the file, all at once, by the results in the suite's order.
    pub fn tidy(&self) -> Result<(), BenchError> {
        let all = self.results.measured.keys().copied();
        atomic_file::save(&self.path, |out| self.write(out, true, all)).map_err(about(&self.path))
    }

    fn write(&self, out: impl Write, is_start: bool, cells: impl Iterator<Item = Cell>) -> io::Result<()> {
        let mut writer = csv::WriterBuilder::new().has_headers(is_start).from_writer(out);
        for cell in cells {
            let (campaign, measured) = (&self.results.campaign, &self.results.measured[&cell]);
            let instance = &campaign.instances[cell.row];
            let subject = Subject {
                row: cell.row,
                network: instance
                    .network
                    .as_ref()
                    .map(|networks| as_cell(&networks.text))
                    .unwrap_or_default(),
                input: as_cell(&instance.input.name),
                configuration: campaign.configurations[cell.column].to_string(),
                expected: instance.expected,
            };
            let audit = Audit {
                contradicts: self.results.contradicted(cell),
                checksum: instance.checksum(),
                build: measured.build,
                vacuous: measured.vacuous,
            };
            writer.serialize((
                subject,
                Measurement { remark: as_cell(&measured.remark), build: None, vacuous: None, ..*measured },
                audit,
            ))?;
        }
        writer.flush()
    }

    /// Leaves out what must run again: a line cut short, an error, a query whose files have changed,
    /// and an answer without the certificate that is now to be kept.
    /// A table without the column `build` is all from `first_build`.
    fn load(&mut self, first_build: Option<u32>) -> io::Result<()> {
        let bytes = fs::read(&self.path)?;
        let whole_lines = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        let Campaign { instances, configurations, .. } = &self.results.campaign;
        let mut reader = csv::Reader::from_reader(&bytes[..whole_lines]);
        let header = reader.headers()?.clone();
        for line in reader.records() {
            let line = line?;
            let Subject { row, configuration, .. } = line.deserialize(Some(&header))?;
            let measured: Measurement = line.deserialize(Some(&header))?;
            let audit: Audit = line.deserialize(Some(&header))?;
            let column = configurations.iter().position(|known| known.to_string() == configuration);
            let unchanged = instances.get(row).is_some_and(|instance| instance.checksum() == audit.checksum);
            let lacks_proof =
                |column| self.results.campaign.proof(Cell { row, column }).is_some_and(|path| !path.exists());
            let column = column.filter(|&column| !(measured.verdict.is_decided() && lacks_proof(column)));
            if let Some(column) = column.filter(|_| unchanged && measured.verdict != Verdict::Error) {
                self.results.measured.insert(
                    Cell { row, column },
                    Measurement { build: audit.build.or(first_build), ..measured },
                );
            }
        }
        Ok(())
    }
}

fn describe(campaign: &Campaign) -> Json {
    json!({
        "instances": campaign.instances,
        "configurations": campaign.configurations,
        "flags": campaign.flags,
        "choice of --check": campaign.checks,
        "memory limit": campaign.memory_megabytes,
        FIRST_BUILD: checksum::of_build(&campaign.program),
    })
}

/// Locks the folder's description, and makes sure that any `results` are this campaign's. Gives the
/// locked file and its content.
fn claim(ours: Json, folder: &Path, results: &Path) -> Result<(File, Json), BenchError> {
    let path = folder.join("campaign.json");
    let opened = File::options().read(true).append(true).create(true).open(&path);
    let mut file = opened.map_err(about(&path))?;
    file.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => BenchError::Busy(folder.into()),
        TryLockError::Error(error) => about(&path)(error),
    })?;
    if !results.exists() {
        file.set_len(0)
            .and_then(|()| file.write_all(format!("{ours:#}\n").as_bytes()))
            .map_err(about(&path))?;
        return Ok((file, ours));
    }
    let theirs: Json = serde_json::from_reader(io::BufReader::new(&file)).unwrap_or_default();
    match ours
        .as_object()
        .into_iter()
        .flatten()
        .find(|&(part, value)| part != FIRST_BUILD && theirs[part] != *value)
    {
        Some((part, _)) if part == "instances" => {
            Err(BenchError::OtherCampaign(folder.into(), "instances or time limits".into()))
        }
        Some((part, _)) => Err(BenchError::OtherCampaign(folder.into(), part.clone())),
        None => Ok((file, theirs)),
    }
}
