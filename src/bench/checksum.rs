//! Tells whether files have changed.

use std::io::{self, Read};
use std::path::Path;

pub fn of_bytes(bytes: impl Read) -> io::Result<u32> {
    let mut bytes = flate2::CrcReader::new(bytes);
    io::copy(&mut bytes, &mut io::sink())?;
    Ok(bytes.crc().sum())
}

/// Zero for a file that cannot be read; whoever needs the file will say why.
pub fn of_file(path: &Path) -> u32 {
    std::fs::File::open(path).and_then(of_bytes).unwrap_or(0)
}

pub fn combined(sums: impl Iterator<Item = u32>) -> u32 {
    sums.fold(0, |all, sum| all.rotate_left(1) ^ sum)
}
