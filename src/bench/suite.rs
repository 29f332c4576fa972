//! Lists of instances: VNN-COMP's `instances.csv`, or a suite with a header and known answers.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::checksum;
use super::error::{BenchError, SuiteError, about};
use super::measurement::Verdict;
use crate::input::numbered_records;
use crate::syntax::source::Source;

/// In the order that a file without a header has them.
pub const COLUMNS: [&str; 5] = ["network", "input", "timeout", "expected", "flags"];

/// The file after this flag is found from the suite's folder, as the input is.
pub const PART_FLAG: &str = "--part";

#[derive(Clone, Debug, serde::Serialize)]
#[serde(transparent)]
pub struct File {
    /// As the suite has it.
    pub name: String,
    #[serde(skip)]
    pub path: PathBuf,
    #[serde(skip)]
    checksum: u32,
}

/// The `network` column: a path, or a list. That is `f=a.onnx g=b.onnx` or, as in VNN-COMP 2026,
/// `[('f', 'a.onnx'), ('g', 'b.onnx')]`.
#[derive(Debug, serde::Serialize)]
#[serde(transparent)]
pub struct Networks {
    pub text: String,
    /// In a list, each has the name by which the query declares it.
    #[serde(skip)]
    files: Vec<(Option<String>, File)>,
}

impl Networks {
    fn parse(text: &str, mut file: impl FnMut(&str) -> File) -> Self {
        let quoted: Vec<&str> = text.split(['\'', '"']).skip(1).step_by(2).collect();
        let files = match quoted.as_chunks() {
            (pairs @ [_, ..], []) if text.starts_with('[') && text.ends_with(']') => {
                pairs.iter().map(|&[name, path]| (Some(name.into()), file(path))).collect()
            }
            _ => match (file(text), shlex::split(text).unwrap_or_default()) {
                (whole, words)
                    if whole.path.exists()
                        || words.is_empty()
                        || !words.iter().all(|word| named(word).is_some()) =>
                {
                    vec![(None, whole)]
                }
                (_, words) => words
                    .iter()
                    .filter_map(|word| named(word))
                    .map(|(name, path)| (Some(name.into()), file(path)))
                    .collect(),
            },
        };
        Self { text: text.into(), files }
    }

    /// The file, unless this is a list.
    pub fn only(&self) -> Option<&File> {
        self.files.iter().find(|(name, _)| name.is_none()).map(|(_, file)| file)
    }

    pub fn named(&self) -> impl Iterator<Item = (&String, &File)> {
        self.files.iter().filter_map(|(name, file)| Some((name.as_ref()?, file)))
    }
}

/// A path such as `rate=0.1/net.onnx` looks the same, so this is only for texts that name no file.
fn named(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| !name.contains('/'))
}

#[derive(Debug, serde::Serialize)]
pub struct Instance {
    pub network: Option<Networks>,
    pub input: File,
    pub seconds: f64,
    pub expected: Option<Verdict>,
    pub flags: Vec<String>,
    /// In a remainder, the part of the query that this row asks about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<File>,
}

impl Instance {
    fn files(&self) -> impl Iterator<Item = &File> {
        let networks = self.network.iter().flat_map(|networks| &networks.files).map(|(_, file)| file);
        networks.chain([&self.input]).chain(&self.part)
    }

    /// Changes with the contents of the files.
    pub fn checksum(&self) -> u32 {
        checksum::combined(self.files().map(|file| file.checksum))
    }

    /// The files' names without their folders, and the flags.
    pub fn title(&self) -> String {
        let names = self.files().filter_map(|file| file.name.rsplit('/').next());
        names.chain(self.flags.iter().map(String::as_str)).collect::<Vec<_>>().join(" ")
    }
}

/// `seconds` replaces each instance's own time limit.
pub fn read_suite(path: &Path, seconds: Option<f64>) -> Result<Vec<Instance>, BenchError> {
    let source = Source::read(path).map_err(about(path))?;
    // The dot keeps a name such as `--help` from being read as an option.
    let folder = Path::new(".").join(path.parent().unwrap_or(path));
    let mut files = HashMap::new();
    let file = |name: &str| files.entry(name.to_owned()).or_insert_with(|| locate(&folder, name)).clone();
    parse(source.content(), seconds, file).map_err(|error| BenchError::Suite(path.into(), error))
}

fn locate(folder: &Path, name: &str) -> File {
    // VNN-COMP ships packed files, but lists them by their unpacked names.
    let (plain, packed) = (folder.join(name), folder.join(format!("{name}.gz")));
    let path = if !plain.exists() && packed.exists() { packed } else { plain };
    File { name: name.into(), checksum: checksum::of_file(&path), path }
}

fn parse(
    text: &str,
    limit: Option<f64>,
    mut file: impl FnMut(&str) -> File,
) -> Result<Vec<Instance>, SuiteError> {
    let is_row = |line: &&str| !line.starts_with('#') && line.contains([',', ';', '\t']);
    let last_row = text.rsplit(['\n', '\r']).find(is_row);
    let separator = last_row.and_then(|line| line.bytes().find(|byte| b",;\t".contains(byte)));
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator.unwrap_or(b',')).has_headers(false).flexible(true);
    reader.trim(csv::Trim::All).comment(Some(b'#'));

    let mut records: Vec<_> = numbered_records(&reader, text).collect::<Result<_, _>>()?;
    records.retain(|(_, record)| !record.iter().all(str::is_empty));
    let (mut positions, mut instances) = ([0, 1, 2, 3, 4].map(Some), Vec::new());
    // Whatever stands above a header is a title.
    if let Some(header) = records.iter().position(|(_, record)| position(record, "input").is_some()) {
        let (line, names) = &records[header];
        positions = COLUMNS.map(|column| position(names, column));
        // A misspelt `expected` would otherwise switch the check of the answers off.
        let is_unknown = |cell: &&str| !cell.is_empty() && !COLUMNS.contains(&&*cell.to_lowercase());
        if let Some(name) = names.iter().find(is_unknown).filter(|_| positions.contains(&None)) {
            return Err(SuiteError::UnknownColumn(*line, name.into()));
        }
        let is_instance = |(_, record): &(u64, csv::StringRecord)| record.get(2).and_then(seconds).is_some();
        if !records[..header].iter().any(is_instance) {
            records.drain(..=header);
        }
    }
    for (line, record) in records {
        let [network, input, timeout, expected, flags] =
            positions.map(|position| position.and_then(|at| record.get(at)).unwrap_or(""));
        if input.is_empty() {
            return Err(SuiteError::NoInput(line));
        }
        let mut flags =
            shlex::split(flags).filter(|_| !flags.contains('\0')).ok_or(SuiteError::Flags(line))?;
        let part = flags.windows(2).position(|pair| pair[0] == PART_FLAG);
        let part = part.and_then(|at| flags.drain(at..at + 2).next_back());
        instances.push(Instance {
            part: part.as_deref().map(&mut file),
            seconds: limit.or(seconds(timeout)).ok_or_else(|| SuiteError::Timeout(line, timeout.into()))?,
            expected: match &*expected.to_lowercase() {
                "" => None,
                "sat" => Some(Verdict::Sat),
                "unsat" => Some(Verdict::Unsat),
                _ => return Err(SuiteError::Expected(line, expected.into())),
            },
            flags,
            network: (!network.is_empty()).then(|| Networks::parse(network, &mut file)),
            input: file(input),
        });
    }
    if instances.is_empty() { Err(SuiteError::Empty) } else { Ok(instances) }
}

fn position(header: &csv::StringRecord, column: &str) -> Option<usize> {
    header.iter().position(|cell| cell.eq_ignore_ascii_case(column))
}

/// A comma may be the decimal mark, unless it could mark thousands.
fn seconds(cell: &str) -> Option<f64> {
    let is_ambiguous = cell.split_once(',').is_some_and(|(_, digits)| digits.len() == 3);
    cell.replace(',', ".").parse().ok().filter(|&seconds| seconds >= 0.0 && !is_ambiguous)
}
