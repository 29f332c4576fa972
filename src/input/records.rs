//! The rows of a CSV file, with the line numbers that errors need.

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
