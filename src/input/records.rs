//! The rows of a CSV file, with the line numbers that errors need, and cells that stay text.

/// Each record with the line on which it ends. A record's own position lies before any empty lines.
pub fn numbered_records<'a>(
    format: &csv::ReaderBuilder,
    text: &'a str,
) -> impl Iterator<Item = csv::Result<(u64, csv::StringRecord)>> + use<'a> {
    let mut records = format.from_reader(text.as_bytes()).into_records();
    std::iter::from_fn(move || {
        let (record, end) = (records.next()?, records.reader().position());
        let past_line_end = text.as_bytes()[..end.byte() as usize].ends_with(b"\n");
        Some(record.map(|record| (end.line() - u64::from(past_line_end), record)))
    })
}

/// A cell on one line, which no spreadsheet takes for a formula. A negative number stays as it is.
pub fn as_cell(text: &str) -> String {
    let line = text.replace(char::is_control, " ");
    let is_number = line.split('/').all(|part| part.parse::<f64>().is_ok());
    if line.trim_start().starts_with(['=', '+', '-', '@']) && !is_number { format!("'{line}") } else { line }
}
