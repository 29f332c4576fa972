//! The files that a dossier rests on: what it calls them, and their checksums.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use sha2::{Digest, Sha256};

use super::entry::{Argument, Entry};
use crate::api::{Error, ErrorKind};

#[derive(Debug)]
pub struct Record {
    /// From the folder of the originals, or else from the dossier's.
    pub name: String,
    pub is_in_dossier: bool,
    pub bytes: u64,
    pub sha256: String,
}

pub struct Files {
    /// The working directory if it holds all originals, and otherwise their common folder.
    pub base: PathBuf,
    pub is_working_directory: bool,
    /// Under each path by which an entry knows it.
    pub inputs: IndexMap<PathBuf, Record>,
    /// Under the entry's name for each file or folder.
    pub certificates: IndexMap<String, Vec<Record>>,
}

impl Files {
    pub fn new(entries: &[Entry], draft: &Path) -> Result<Self, Error> {
        let named = entries.iter().flat_map(|entry| &entry.arguments).filter_map(|argument| match argument {
            Argument::File(_, path) => Some(path),
            Argument::Text(_) => None,
        });
        let paths = named.chain(entries.iter().flat_map(|entry| &entry.files));
        let places: IndexMap<&PathBuf, PathBuf> =
            paths.map(|path| Ok((path, place(path)?))).collect::<Result<_, Error>>()?;
        let [folder, working] =
            [draft, Path::new(".")].map(|path| path.canonicalize().map_err(unreadable(path)));
        let (folder, working) = (folder?, working?);
        let originals = || places.values().filter(|place| !place.starts_with(&folder));
        let holds_all = |base: &&Path| originals().all(|place| place.starts_with(base));
        let others = originals().take(1).flat_map(|place| place.ancestors().skip(1));
        let base =
            [working.as_path()].into_iter().chain(others).find(holds_all).unwrap_or(&working).to_owned();
        let input = |(&path, place): (&&PathBuf, &PathBuf)| {
            let is_in_dossier = place.starts_with(&folder);
            Ok((path.clone(), record(place, if is_in_dossier { &folder } else { &base }, is_in_dossier)?))
        };
        let certificate = |entry: &Entry| {
            let path = draft.join(&entry.certificate);
            let mut files = match fs::read_dir(&path) {
                Ok(listing) => listing
                    .map(|file| Ok(file?.path()))
                    .collect::<io::Result<_>>()
                    .map_err(unreadable(&path))?,
                Err(_) => vec![path],
            };
            files.sort();
            Ok((
                entry.certificate.clone(),
                files.iter().map(|file| record(file, draft, true)).collect::<Result<_, _>>()?,
            ))
        };
        Ok(Self {
            inputs: places.iter().map(input).collect::<Result<_, Error>>()?,
            certificates: entries.iter().map(certificate).collect::<Result<_, Error>>()?,
            is_working_directory: base == working,
            base,
        })
    }

    /// Each input once, even if it goes by several paths.
    pub fn distinct_inputs(&self) -> impl Iterator<Item = &Record> {
        let by_name = self.inputs.values().map(|record| ((record.is_in_dossier, &record.name), record));
        by_name.collect::<IndexMap<_, _>>().into_values()
    }
}

/// Links among the folders are resolved, but the file keeps the name by which the user knows it.
fn place(path: &Path) -> Result<PathBuf, Error> {
    let folder =
        Path::new(".").join(path.parent().unwrap_or(path)).canonicalize().map_err(unreadable(path))?;
    Ok(folder.join(path.file_name().unwrap_or_default()))
}

fn record(path: &Path, folder: &Path, is_in_dossier: bool) -> Result<Record, Error> {
    Ok(Record {
        name: path.strip_prefix(folder).unwrap_or(path).to_string_lossy().into(),
        is_in_dossier,
        bytes: path.metadata().map_err(unreadable(path))?.len(),
        sha256: sha256(path)?,
    })
}

pub fn sha256(path: &Path) -> Result<String, Error> {
    let mut hasher = Sha256::new();
    File::open(path).and_then(|mut file| io::copy(&mut file, &mut hasher)).map_err(unreadable(path))?;
    Ok(format!("{:x}", hasher.finalize()))
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> Error {
    ErrorKind::Text.about(format!("cannot read {}", path.display()))
}
