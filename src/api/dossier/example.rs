//! A counterexample as a file, and as a picture or a table for the page.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::COUNTEREXAMPLES;
use super::entry::{Entry, Subject};
use crate::api::checker::Confirmation;
use crate::api::examples::{Pictures, save_table};
use crate::api::files::create_folder;
use crate::api::{Batch, Error, ErrorKind, Value};
use crate::network::images::{Layout, is_picture};
use crate::svg::{each, escape};

/// The page shows so many values of one example, and so many examples of one entry. The files have them all.
const MOST_VALUES: usize = 64;
const MOST_EXAMPLES: usize = 50;

#[derive(Debug)]
pub struct Example {
    /// Within the dossier.
    pub file: String,
    /// Empty if the page leaves it out.
    pub html: String,
}

impl Example {
    pub fn save(entry: &Entry, found: &Confirmation, draft: &Path) -> Result<Self, Error> {
        let file = match found.image {
            Some((row, _)) => format!("{COUNTEREXAMPLES}/{}_row{row}.csv", entry.number),
            None => format!("{COUNTEREXAMPLES}/{}_{}.csv", entry.number, entry.findings.len() + 1),
        };
        let (inputs, outputs) = found.model.split_at(found.input_count.unwrap_or(found.model.len()));
        let html = match (&entry.subject, found.image) {
            (Subject::Images(batch), Some((row, _))) => near_row(batch, row, inputs, outputs)?,
            _ => anywhere(inputs, outputs)?,
        };
        create_folder(&draft.join(COUNTEREXAMPLES))?;
        let rows = found.model.iter().map(|(name, value)| vec![name.clone(), value.to_string()]);
        save_table(&draft.join(&file), &["name", "value"], rows)?;
        let shown = entry.findings.iter().filter(|finding| finding.example.is_some()).count();
        Ok(Self { file, html: if shown < MOST_EXAMPLES { html } else { String::new() } })
    }
}

/// An example of a property or a formula. Only a network's inputs can be a picture.
fn anywhere(inputs: &[(String, Value)], outputs: &[(String, Value)]) -> Result<String, Error> {
    let (values, shape) = (doubles(inputs), [inputs.len()]);
    let rows = |named: &[(String, Value)]| {
        named.iter().map(|(name, value)| vec![name.clone(), short(value)]).collect()
    };
    if outputs.is_empty() {
        return Ok(table(&["Variable", "Value"], rows(inputs)));
    }
    let shown = if is_picture(&shape) {
        let pictures = Pictures::new(Layout::of_input(&shape), None, &values, &values);
        figure(
            &pictures,
            &pictures.changed,
            "The inputs, drawn as a square from the least value to the greatest",
        )?
    } else {
        table(&["Input", "Value"], rows(inputs))
    };
    Ok(shown + &table(&["Output", "Value"], rows(outputs)))
}

fn near_row(
    batch: &Batch,
    row: usize,
    inputs: &[(String, Value)],
    outputs: &[(String, Value)],
) -> Result<String, Error> {
    let (original, changed) = (batch.original(row), doubles(inputs));
    let shown = if batch.images.is_table || !is_picture(&batch.network.input_shape()) {
        let changes = batch.changes(row, &changed).into_iter();
        let cells = changes.map(|(name, from, to)| vec![name, digits(from), digits(to), digits(to - from)]);
        table(&["Column", "In the row", "Changed to", "By"], cells.collect())
    } else {
        let pictures = Pictures::new(batch.images.layout, batch.images.range.as_ref(), &original, &changed);
        let largest = format!("The change; black and white are ∓{}", digits(pictures.largest_change));
        figure(&pictures, &pictures.original, "The original")?
            + &figure(&pictures, &pictures.changed, "The counterexample")?
            + &figure(&pictures, &pictures.difference, &largest)?
    };
    let is_per_class = batch.tolerance().is_none() && outputs.len() > 1;
    let output = |(at, (name, value)): (usize, &(String, Value))| {
        vec![
            if is_per_class { format!("class {}", batch.class_name(at)) } else { name.clone() },
            short(value),
        ]
    };
    Ok(shown + &table(&["Output", "Value"], outputs.iter().enumerate().map(output).collect()))
}

fn doubles(named: &[(String, Value)]) -> Vec<f64> {
    named.iter().map(|(_, value)| value.point().unwrap_or(f64::NAN)).collect()
}

fn digits(value: f64) -> String {
    let rounded: f64 = format!("{value:.6e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-5..1e12).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

fn short(value: &Value) -> String {
    value.point().filter(|_| !value.is_boolean()).map_or_else(|| value.to_string(), digits)
}

fn figure(pictures: &Pictures, levels: &[f64], caption: &str) -> Result<String, Error> {
    let data = BASE64_STANDARD
        .encode(pictures.layout.encode_enlarged(&[levels]).map_err(ErrorKind::Write.because())?);
    Ok(format!(
        r#"<figure><img alt="{caption}" src="data:image/png;base64,{data}"><figcaption>{caption}</figcaption></figure>"#
    ))
}

fn table(header: &[&str], rows: Vec<Vec<String>>) -> String {
    let row = |cells: &Vec<String>| {
        format!("<tr>{}</tr>", each(cells, |cell| format!("<td>{}</td>", escape(cell))))
    };
    let rest = match rows.len().saturating_sub(MOST_VALUES) {
        0 if rows.is_empty() => return String::new(),
        0 => String::new(),
        more => format!(r#"<tr><td colspan="{}">and {more} more</td></tr>"#, header.len()),
    };
    let (head, body) =
        (each(header, |name| format!("<th>{name}</th>")), each(rows.iter().take(MOST_VALUES), row));
    format!(r#"<table class="values"><thead><tr>{head}</tr></thead><tbody>{body}{rest}</tbody></table>"#)
}
