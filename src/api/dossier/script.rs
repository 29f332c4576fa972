//! The commands that check a dossier again, and the script that runs them all.

use std::path::Path;

use super::entry::{Argument, Entry, Outcome};
use super::files::{Files, Record};
use crate::api::Error;
use crate::api::files::save as save_file;

pub const NAME: &str = "check.sh";
pub const ORIGINAL_SUMS: &str = "originals.sha256";
pub const OWN_SUMS: &str = "dossier.sha256";

const OPENING: &str = r#"#!/bin/sh
# Checks this dossier again. Usage: sh check.sh [FOLDER OF THE ORIGINAL FILES]
# It needs sha256sum, and icpsolve on the PATH or in ICPSOLVE.
dossier=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd) || exit
icpsolve=$(command -v "${ICPSOLVE:-icpsolve}") || { echo "FAILED: icpsolve was not found"; exit 1; }
case $icpsolve in /*) ;; *) icpsolve=$PWD/$icpsolve ;; esac
failed=

# Runs the checker, and compares what it prints with the file that the first argument names.
confirm() {
    stated=$1
    shift
    found=$("$icpsolve" check "$@")
    printf '%s\n' "$found"
    [ -n "$found" ] && [ "$found" = "$(cat "$dossier/$stated")" ] || { echo "FAILED: this differs from $stated"; failed=1; }
}

"#;

/// The arguments of `icpsolve check`, as a shell reads them in the folder of the originals.
pub fn arguments(entry: &Entry, files: &Files) -> String {
    let word = |argument: &Argument| match argument {
        Argument::Text(text) => quote(text),
        Argument::File(before, path) => {
            let (before, record) =
                (if before.is_empty() { String::new() } else { quote_flag(before) }, &files.inputs[path]);
            // The dot keeps a name from being read as an option, or as a network's name.
            let needs_dot = record.name.starts_with('-') || record.name.contains('=');
            let folder = if record.is_in_dossier {
                "\"$dossier\"/"
            } else if needs_dot {
                "./"
            } else {
                ""
            };
            format!("{before}{folder}{}", quote(&record.name))
        }
    };
    let words =
        [format!("\"$dossier\"/{}", entry.certificate)].into_iter().chain(entry.arguments.iter().map(word));
    words.collect::<Vec<_>>().join(" ")
}

/// Writes the script, the checksums, and what each check has to print.
pub fn save(entries: &[Entry], files: &Files, draft: &Path) -> Result<(), Error> {
    let write = |name: &str, text: String| save_file(&draft.join(name), |out| out.write_all(text.as_bytes()));
    let (own, originals): (Vec<&Record>, _) =
        files.distinct_inputs().partition(|record| record.is_in_dossier);
    let base =
        if files.is_working_directory { ".".into() } else { quote_word(&files.base.to_string_lossy()) };
    let mut script = format!("{OPENING}originals={base}\ncd -- \"${{1:-$originals}}\" || exit\n");
    script += "printf 'The original files are taken from %s\\n' \"$PWD\"\n";
    if !originals.is_empty() {
        write(ORIGINAL_SUMS, originals.into_iter().map(checksum_line).collect())?;
        script += &format!("sha256sum -c \"$dossier/{ORIGINAL_SUMS}\" || failed=1\n");
    }
    write(
        OWN_SUMS,
        own.into_iter().chain(files.certificates.values().flatten()).map(checksum_line).collect(),
    )?;
    script += &format!("(cd \"$dossier\" && sha256sum -c --quiet {OWN_SUMS}) || failed=1\n");
    for entry in entries {
        write(
            &entry.transcript(),
            entry.findings.iter().map(|finding| format!("{}\n", finding.line)).collect(),
        )?;
        let heading = quote(&format!("{}. {}", entry.number, entry.title().replace(char::is_control, " ")));
        script += &format!(
            "\nprintf '\\n%s\\n' {heading}\nconfirm {} {}\n",
            entry.transcript(),
            arguments(entry, files)
        );
    }
    let tally = Outcome::tally(entries.iter().flat_map(Entry::outcomes));
    let tally = tally
        .iter()
        .map(|(outcome, count)| format!("{count} {}", outcome.name()))
        .collect::<Vec<_>>()
        .join(", ");
    script += "\necho\n[ -z \"$failed\" ] || { echo 'FAILED: the files or the checker do not agree with the dossier.'; exit 1; }\n";
    write(NAME, script + &format!("echo 'The files and the checker agree with the dossier: {tally}.'\n"))
}

/// As GNU `sha256sum` writes it, which marks a line with an escaped name by a backslash.
fn checksum_line(record: &Record) -> String {
    let name = record.name.replace('\\', "\\\\").replace('\n', "\\n").replace('\r', "\\r");
    format!("{}{}  {name}\n", if name == record.name { "" } else { "\\" }, record.sha256)
}

fn quote(text: &str) -> String {
    if text.starts_with("--") { quote_flag(text) } else { quote_word(text) }
}

/// Leaves the equals signs bare, which reads better.
fn quote_flag(text: &str) -> String {
    text.split('=')
        .map(|part| if part.is_empty() { String::new() } else { quote_word(part) })
        .collect::<Vec<_>>()
        .join("=")
}

fn quote_word(text: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(text).unwrap_or_default().into()
}
