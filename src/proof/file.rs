//! A certificate as bytes: a header, and then one postcard record after another.

use std::io::{self, BufRead, Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

pub const MAGIC: &[u8] = b"icpsolve proof ";

/// The solver writes the latest version, and the checker reads them all.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Version {
    /// Terms are numbered in the order of a walk over the query, and each section stands alone.
    One,
    /// Terms are named, and a section may build on the ones before it.
    Two,
}

/// The longest text in a record, in bytes.
const MAX_TEXT: usize = 4096;
/// The most doubles, texts and other bytes in a record. Each takes at most 64 bytes in memory.
const MAX_FIELDS: usize = 1 << 24;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("the file is empty")]
    Empty,
    #[error("this is not an icpsolve certificate")]
    Foreign,
    #[error("the certificate has format version {0:?}, but this program reads versions 1 and 2")]
    Version(String),
    #[error("the file ends too soon")]
    Truncated,
    #[error("the record is malformed, or a number or a text in it is too long")]
    Malformed,
    #[error("the record has more than the limit of {MAX_FIELDS} fields")]
    TooLong,
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub fn write_header(out: &mut impl Write) -> io::Result<()> {
    out.write_all(&[MAGIC, b"2\n"].concat())
}

/// Appends a record.
pub fn write(record: &impl Serialize, bytes: &mut Vec<u8>) {
    postcard::to_io(record, bytes).expect("every record has an encoding");
}

pub fn encode(record: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(record, &mut bytes);
    bytes
}

pub struct Reader<R> {
    input: R,
    version: Version,
    scratch: Vec<u8>,
}

impl<R: BufRead> Reader<R> {
    pub fn new(mut input: R) -> Result<Self, ReadError> {
        let mut line = Vec::new();
        input.by_ref().take(MAGIC.len() as u64 + 10).read_until(b'\n', &mut line)?;
        let version = match line.strip_prefix(MAGIC).map(|rest| rest.strip_suffix(b"\n")) {
            _ if line.is_empty() => return Err(ReadError::Empty),
            None => return Err(ReadError::Foreign),
            Some(None) => return Err(ReadError::Truncated),
            Some(Some(b"1")) => Version::One,
            Some(Some(b"2")) => Version::Two,
            Some(Some(other)) => return Err(ReadError::Version(String::from_utf8_lossy(other).into())),
        };
        Ok(Self { input, version, scratch: vec![0; MAX_TEXT] })
    }

    pub fn version(&self) -> Version {
        self.version
    }

    pub fn is_at_end(&mut self) -> Result<bool, ReadError> {
        Ok(self.input.fill_buf()?.is_empty())
    }

    pub fn read<T: DeserializeOwned>(&mut self) -> Result<T, ReadError> {
        let mut input = Fields { input: &mut self.input, count: 0 };
        match postcard::from_io((&mut input, &mut self.scratch[..])).map(|(record, _)| record) {
            Ok(record) => Ok(record),
            Err(_) if input.count > MAX_FIELDS => Err(ReadError::TooLong),
            Err(postcard::Error::DeserializeUnexpectedEnd) if self.is_at_end()? => Err(ReadError::Truncated),
            Err(_) => Err(ReadError::Malformed),
        }
    }
}

/// Counts the fields of a record, which the decoder asks for one by one, and fails once they are too many.
struct Fields<R> {
    input: R,
    count: usize,
}

impl<R: Read> Read for Fields<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer)
    }

    #[inline]
    fn read_exact(&mut self, field: &mut [u8]) -> io::Result<()> {
        self.count += 1;
        if self.count > MAX_FIELDS {
            Err(io::ErrorKind::FileTooLarge.into())
        } else {
            self.input.read_exact(field)
        }
    }
}
