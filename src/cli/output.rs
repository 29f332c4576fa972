//! Standard output, standard error, and the end of the process.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use super::Failure;

/// Writes to standard output at once.
pub fn print(text: impl Display) -> Result<(), Failure> {
    stream(|out| out.write_all(text.to_string().as_bytes()))
}

/// Lets `write` fill standard output. When the reader has gone, the program ends quietly.
pub fn stream(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => exit(0),
        result => result.map_err(|error| format!("cannot write to standard output: {error}").into()),
    }
}

/// Writes a line to standard error. A failure to do so has nowhere to go.
pub fn remark(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

pub fn warn(warning: impl Display) {
    remark(format_args!("warning: {warning}"));
}

pub fn complain(failure: impl Display) {
    remark(format_args!("error: {failure}"));
}

/// Refuses a destination that cannot be a file, or that another argument names. Finding that out later
/// would waste a long run or overwrite an input.
pub fn check_destinations<'a>(
    destinations: impl IntoIterator<Item = &'a PathBuf>,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<(), Failure> {
    let resolved = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
    let mut taken: Vec<PathBuf> = inputs.into_iter().map(resolved).collect();
    for path in destinations {
        let fault = match path.parent() {
            Some(folder) if folder != "" && !folder.is_dir() => "there is no such folder",
            _ if path.is_dir() => "it is a folder",
            _ if taken.contains(&resolved(path)) => "another argument names the same file",
            _ => {
                taken.push(resolved(path));
                continue;
            }
        };
        return Err(format!("cannot write {}: {fault}", path.display()).into());
    }
    Ok(())
}

/// Ends the process from any thread, and leaves no file half written.
pub fn exit(status: u8) -> ! {
    icpsolve::prepare_exit();
    std::process::exit(status.into())
}
