//! Tells the two input languages apart.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use crate::input;
use crate::syntax::source::Source;

pub enum Input {
    Hys(Source),
    /// The script and its name for errors. It is left unread, because a client on a pipe waits for each answer.
    SmtLib(input::Stream, String),
}

/// The suffix decides, and without a known one the first character that is not blank.
pub fn open(path: &Path) -> Result<Input, String> {
    let name = Source::name_of(path);
    let has_suffix = |suffix| input::has_suffix(path, suffix);
    if has_suffix("vnnlib") || has_suffix("onnx") {
        let call = "icpsolve verify PROPERTY.vnnlib --network NETWORK.onnx";
        return Err(format!("{name} is not a .hys or .smt2 file; to check a network, call `{call}`"));
    }
    let read = || {
        if has_suffix("hys") {
            return Source::read(path).map(Input::Hys);
        }
        let mut reader = BufReader::new(input::open(path)?);
        let mut bytes = opening(&mut reader)?;
        if has_suffix("smt2") || is_smtlib(&bytes) {
            return Ok(Input::SmtLib(Box::new(Cursor::new(bytes).chain(reader)), name.clone()));
        }
        reader.read_to_end(&mut bytes)?;
        Ok(Input::Hys(Source::from_bytes(&name, bytes)))
    };
    read().map_err(|error: io::Error| format!("cannot read {name}: {error}"))
}

/// Whether the first character that is not blank opens an SMT-LIB script.
pub fn is_smtlib(text: &[u8]) -> bool {
    matches!(text.iter().find(|byte| byte.is_ascii_graphic()), Some(b'(' | b';'))
}

/// The bytes up to and with the first visible ASCII character.
fn opening(reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut opening = Vec::new();
    for byte in reader.bytes() {
        opening.push(byte?);
        if opening.last().is_some_and(u8::is_ascii_graphic) {
            break;
        }
    }
    Ok(opening)
}
