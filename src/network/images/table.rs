//! Images as CSV: each row has a label and the pixels.

use super::header::{self, Columns};
use super::marks::Marks;
use super::{Contents, Fault, MAX_IMAGES, Pixels, Reading};
use crate::input::numbered_records;
use crate::numbers::{LiteralError, Number};

/// At the start of a row, one of these would pass for a comment, and the row would be lost.
const SPREADSHEET_ERRORS: [&str; 7] = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"];

/// A line may have so many bytes, and more for each of the network's inputs. A cell of one byte takes dozens in memory.
const LINE_BYTES: usize = 1 << 20;
const BYTES_PER_INPUT: usize = 100;

pub fn read(text: &str, reading: &Reading, shape: &[usize]) -> Result<Contents, Fault> {
    let (inputs, wanted): (usize, _) = (shape.iter().product(), reading.label_column.as_deref());
    let limit = LINE_BYTES + BYTES_PER_INPUT * inputs;
    for (line, row) in (1..).zip(text.lines()) {
        if row.len() > limit && row.split('\r').any(|row| row.len() > limit) {
            return Err(Fault::LongLine { line, limit });
        }
        if let Some(&error) = SPREADSHEET_ERRORS.iter().find(|&error| row.starts_with(error)) {
            return Err(Fault::NotANumber { line, column: 1, text: error.into() });
        }
    }
    let is_data = |line: &&str| !line.starts_with('#') && line.contains(|c: char| c.is_ascii_digit());
    let last_row = text.rsplit(['\n', '\r']).find(is_data).unwrap_or("").trim();
    // Semicolons come before commas, since they go with decimal commas.
    let separator = *b"\t;|,".iter().find(|&&mark| last_row.contains(char::from(mark))).unwrap_or(&b' ');
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true).comment(Some(b'#'));

    let (mut contents, mut marks) = (Contents::default(), Marks::default());
    let (mut headings, mut columns) = (Vec::new(), None);
    for record in numbered_records(&reader, text) {
        let (line, record) = record?;
        let trimmed = record.iter().map(|cell| cell.trim().trim_matches('"'));
        let mut cells: Vec<&str> = trimmed.filter(|cell| separator != b' ' || !cell.is_empty()).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        if cells.is_empty() {
            continue;
        }
        let columns = match &mut columns {
            Some(columns) => columns,
            None if is_heading(&cells, inputs, wanted) => {
                headings
                    .extend((cells.len() >= inputs).then(|| cells.into_iter().map(String::from).collect()));
                continue;
            }
            None => columns.insert(Columns::new(&headings, inputs, cells.len(), reading)?),
        };
        let mut cells: Vec<(usize, &str)> = cells.into_iter().enumerate().skip(columns.skipped).collect();
        match (cells.len(), &columns.label) {
            (found, None) if found != inputs => return Err(Fault::Width { line, found, inputs }),
            (found, Some(_)) if found != inputs + 1 => {
                return Err(Fault::RowLength { line, found: found.saturating_sub(1), inputs });
            }
            _ => columns.note(&cells, reading),
        }
        if let Some(column) = &columns.label {
            let (_, label) = cells.remove(column.position - columns.skipped);
            let class = || {
                reading.class(label).ok_or_else(|| match reading.class_names.is_empty() {
                    true => Fault::NotAClass { line, text: label.into() },
                    false => reading.unknown(format!("line {line}, in {column}: the label"), label),
                })
            };
            let is_used = reading.tolerance.is_none() && reading.labels.is_none();
            contents.labels.extend(is_used.then(class).transpose()?);
        }
        if contents.images.len() == MAX_IMAGES {
            return Err(Fault::TooMany);
        }
        contents.images.push(pixels(&cells, line, &mut marks)?);
    }
    marks.check(separator)?;
    let columns = columns.ok_or(Fault::Empty)?;
    columns.check(shape)?;
    Ok(Contents { origin: columns.origin, label_column: columns.label, names: columns.names, ..contents })
}

pub fn value(cell: &str) -> Option<f64> {
    cell.replace(',', ".").parse().ok()
}

/// A title or a row of names. A row of pixels with a slip in it is neither, and gets its error.
fn is_heading(cells: &[&str], inputs: usize, wanted: Option<&str>) -> bool {
    let numbers: Vec<f64> = cells.iter().filter_map(|cell| value(cell)).collect();
    let is_title = value(cells[0]).is_none() && cells.len() < inputs;
    // Columns are often named 0, 1, 2, …, which only a tiny image could be.
    let numbered = numbers.len() > 16 && numbers.windows(2).all(|pair| pair[0] + 1.0 == pair[1]);
    let names_labels =
        |&cell: &&str| header::is_label_name(cell) || (Some(cell) == wanted && value(cell).is_none());
    numbers.is_empty() || is_title || numbered || cells.iter().any(names_labels)
}

fn pixels(cells: &[(usize, &str)], line: u64, marks: &mut Marks) -> Result<Pixels, Fault> {
    if let Ok(bytes) = cells.iter().map(|(_, cell)| cell.parse()).collect() {
        return Ok(Pixels::Bytes(bytes));
    }
    let (mut numerals, mut doubles) = (String::new(), Vec::new());
    for &(column, cell) in cells {
        let numeral = cell.replace(',', ".");
        let number = Number::from_decimal(&numeral).map_err(|error| match error {
            LiteralError::Malformed => Fault::NotANumber { line, column: column + 1, text: cell.into() },
            LiteralError::TooLarge => Fault::LongNumber { line, column: column + 1 },
        })?;
        marks.note(line, cell);
        doubles.extend(number.as_f64());
        numerals.extend([&numeral, " "]);
    }
    if doubles.len() == cells.len() {
        Pixels::from_doubles(&doubles)
    } else {
        Ok(Pixels::Decimals(numerals.into()))
    }
}
