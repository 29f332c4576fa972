//! Tells whether files have changed.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

pub fn of_bytes(bytes: impl Read) -> io::Result<u32> {
    let mut bytes = flate2::CrcReader::new(bytes);
    io::copy(&mut bytes, &mut io::sink())?;
    Ok(bytes.crc().sum())
}

/// Zero for a file that cannot be read; whoever needs the file will say why.
pub fn of_file(path: &Path) -> u32 {
    std::fs::File::open(path).and_then(of_bytes).unwrap_or(0)
}

/// Identifies a build of the solver by the checksum of its executable. The file may be replaced while
/// a campaign runs, so it is read again whenever its date has changed.
pub fn of_build(program: &Path) -> u32 {
    type Version = (PathBuf, Option<SystemTime>);
    static LAST: Mutex<Option<(Version, u32)>> = Mutex::new(None);
    let version = (program.into(), program.metadata().and_then(|file| file.modified()).ok());
    let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
    last.take_if(|(known, _)| *known != version);
    last.get_or_insert_with(|| (version, of_file(program))).1
}

pub fn combined(sums: impl Iterator<Item = u32>) -> u32 {
    sums.fold(0, |all, sum| all.rotate_left(1) ^ sum)
}
