//! The bytes of a user's file: `-` is standard input, a `.gz` file is unpacked, and size is limited.
//!
//! An error gives the cause, and the caller puts the file's name before it.

mod records;

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;

pub use records::{as_cell, numbered_records};

const MEGABYTE: u64 = 1 << 20;
/// The most bytes in a file, packed or unpacked.
pub const MAX_BYTES: u64 = 1000 * MEGABYTE;
/// Deflate spends at least two bits on 258 bytes.
const BEST_PACKING: u64 = 1032;

pub type Stream = Box<dyn Read + Send>;

thread_local!(static NOTED: RefCell<Option<Vec<PathBuf>>> = const { RefCell::new(None) });

/// Also gives the files that `work` reads on this thread, with those that other files refer to.
pub fn noting_files<T>(work: impl FnOnce() -> T) -> (T, Vec<PathBuf>) {
    NOTED.set(Some(Vec::new()));
    (work(), NOTED.take().unwrap_or_default())
}

/// Whoever opens an input without this module has to say so here.
pub fn note(path: &Path) {
    NOTED.with_borrow_mut(|noted| noted.iter_mut().for_each(|paths| paths.push(path.into())));
}

pub fn is_packed(path: &Path) -> bool {
    path.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("gz"))
}

/// Whether the name ends in `.suffix` or `.suffix.gz`, in either case.
pub fn has_suffix(path: &Path, suffix: &str) -> bool {
    let unpacked = if is_packed(path) { Path::new(path.file_stem().unwrap_or_default()) } else { path };
    unpacked.extension().is_some_and(|found| found.eq_ignore_ascii_case(suffix))
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (mut stream, expected) = open_within(path, MAX_BYTES)?;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(expected as usize)?;
    stream.read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn open(path: &Path) -> io::Result<Stream> {
    Ok(open_within(path, MAX_BYTES)?.0)
}

/// For a reader that does not keep the bytes: only unpacking is limited.
pub fn open_any_length(path: &Path) -> io::Result<Stream> {
    Ok(open_within(path, if is_packed(path) { MAX_BYTES } else { u64::MAX })?.0)
}

/// The stream, and its length if that is known, or else 0.
fn open_within(path: &Path, limit: u64) -> io::Result<(Stream, u64)> {
    if path == Path::new("-") {
        return Ok((Box::new(Limited::new(io::stdin(), limit, "is")), 0));
    }
    let mut file = File::open(path)?;
    note(path);
    let length = file.metadata()?.len();
    if length > limit {
        return Err(too_large("is", limit));
    }
    if !is_packed(path) {
        return Ok((Box::new(Limited::new(file, limit, "is")), length));
    }
    // A file that may pass the limit is measured first, so that refusing it takes no memory.
    let mut unpacked_length = 0;
    if length > limit / BEST_PACKING {
        unpacked_length = io::copy(&mut unpack(&file, limit), &mut io::sink())?;
        file.rewind()?;
    }
    Ok((Box::new(unpack(file, limit)), unpacked_length))
}

fn unpack<R: Read>(packed: R, limit: u64) -> Limited<MultiGzDecoder<R>> {
    Limited::new(MultiGzDecoder::new(packed), limit, "unpacks to")
}

fn too_large(verb: &str, limit: u64) -> io::Error {
    let message = format!("the file {verb} more than the limit of {} MB", limit / MEGABYTE);
    io::Error::new(io::ErrorKind::FileTooLarge, message)
}

/// Fails at the limit, where `Read::take` would make the file seem to end.
struct Limited<R> {
    inner: R,
    count: u64,
    limit: u64,
    verb: &'static str,
}

impl<R> Limited<R> {
    fn new(inner: R, limit: u64, verb: &'static str) -> Self {
        Self { inner, count: 0, limit, verb }
    }
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.count += count as u64;
        if self.count > self.limit { Err(too_large(self.verb, self.limit)) } else { Ok(count) }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    /// What comes of a file of this name with two halves of `length` bytes, under a limit of 2 MB.
    fn length_read(name: &str, length: u64) -> Result<u64, String> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        let mut half = vec![b' '; length as usize];
        if is_packed(&path) {
            let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
            packer.write_all(&half).unwrap();
            half = packer.finish().unwrap();
        }
        std::fs::write(&path, half.repeat(2)).unwrap();
        let (mut stream, _) = open_within(&path, 2 * MEGABYTE).map_err(|error| error.to_string())?;
        Ok(io::copy(&mut stream, &mut io::sink()).unwrap())
    }

    #[test]
    fn a_file_is_read_up_to_the_limit_and_refused_at_once_beyond_it() {
        for (name, verb) in [("a.hys", "is"), ("a.hys.gz", "unpacks to"), ("A.HYS.GZ", "unpacks to")] {
            assert_eq!(length_read(name, 100), Ok(200));
            assert_eq!(length_read(name, MEGABYTE), Ok(2 * MEGABYTE));
            let refusal = format!("the file {verb} more than the limit of 2 MB");
            assert_eq!(length_read(name, MEGABYTE + 1), Err(refusal));
        }
    }

    #[test]
    fn a_stream_without_an_end_fails_at_the_limit() {
        let error = io::copy(&mut Limited::new(io::repeat(0), MEGABYTE, "is"), &mut io::sink()).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::FileTooLarge);
    }

    #[test]
    fn a_suffix_counts_in_either_case_and_before_gz() {
        let is_hys = |name| has_suffix(Path::new(name), "hys");
        assert!(["a.hys", "b/A.HYS", "a.Hys.GZ"].into_iter().all(is_hys));
        assert!(!["hys", "a.gz", "a.hys.txt", "a.hys/b"].into_iter().any(is_hys));
    }
}
