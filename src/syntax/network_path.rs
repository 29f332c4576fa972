//! The file in a declaration like `network f = "f.onnx";`.

use std::path::Path;

use super::source::{Source, SyntaxError};
use super::token::Token;
use crate::network::{Interface, Network, Runtime};

/// The path is relative to the folder in the source's name.
pub fn read_network(
    source: &Source,
    quoted: Token,
    runtime: Option<Runtime>,
) -> Result<Network, Box<SyntaxError>> {
    let error = |message: String| Box::new(source.error(quoted.text, message));
    let path = quoted.text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let path = path.ok_or_else(|| error(format!("expected a path in double quotes, found {quoted}")))?;
    let folder = Path::new(&source.name).parent().filter(|folder| !folder.as_os_str().is_empty());
    let interface = Interface { runtime, ..Interface::default() };
    Network::read_with(&folder.unwrap_or(Path::new(".")).join(path), &interface)
        .map_err(|fault| error(fault.to_string()))
}
