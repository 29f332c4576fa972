//! `index.html`: one file, with no script and nothing to fetch.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use indexmap::IndexSet;

use super::entry::{Entry, Finding, Outcome, Statement, Subject};
use super::files::{Files, Record};
use super::script;
use crate::svg::{each, escape};
use crate::syntax::source::Source;

/// By this a later run knows that it may replace the folder's contents.
pub const MARK: &str = r#"<meta name="generator" content="icpsolve dossier">"#;

/// Of a longer statement, the page shows so many lines at each end, and the rest on request.
const END_LINES: usize = 30;
const LONGEST_LINE: usize = 400;
/// The texts that open on request may have so many bytes in all.
const ROOM_FOR_TEXTS: usize = 4 << 20;

pub fn render(entries: &[Entry], files: &Files, build: &str) -> String {
    let title = match entries {
        [only] => escape(&only.title()),
        _ => format!("{} queries", entries.len()),
    };
    let date = humantime::format_rfc3339_seconds(SystemTime::now())
        .to_string()
        .replace('T', " ")
        .replace('Z', " UTC");
    let stated: IndexSet<&PathBuf> = entries.iter().filter_map(statement_file).collect();
    let (mut room, is_single) = (ROOM_FOR_TEXTS, entries.len() == 1);
    let statements = each(stated.iter().enumerate(), |(at, path)| {
        format!(
            r#"<h3 id="text{at}">{}</h3>{}"#,
            escape(&files.inputs[*path].name),
            statement(path, &mut room)
        )
    }) + &each(entries, |entry| match &entry.statement {
        Statement::Words(sentences) => each(sentences, |sentence| format!("<p>{}</p>", escape(sentence))),
        Statement::File(_) => String::new(),
    });
    let guide = if entries.iter().any(|entry| matches!(entry.subject, Subject::Property)) {
        "<p>A VNN-LIB file describes the <em>violation</em>. Its assertions on the inputs give the region, and those on the outputs \
        say what must not happen there. The property holds if they cannot all be true together.</p>"
    } else {
        ""
    };
    let assumptions: IndexSet<&String> = entries.iter().flat_map(|entry| &entry.assumptions).collect();
    let assumptions = each(assumptions, |sentence| format!("<li>{}</li>", escape(sentence)));
    let results = each(entries, |entry| {
        let link = statement_file(entry).and_then(|path| stated.get_index_of(path));
        let link = link
            .map(|at| format!(r##" <a class="aside" href="#text{at}">as stated</a>"##))
            .unwrap_or_default();
        let heading =
            format!(r#"<h3 id="query{0}">{0}. {1}{link}</h3>"#, entry.number, escape(&entry.title()));
        if is_single {
            result(entry)
        } else {
            format!("<section>{heading}{}{}</section>", result(entry), command(entry, files))
        }
    });
    let (overview, own_command) = if is_single {
        (String::new(), command(&entries[0], files))
    } else {
        (overview(entries), String::new())
    };
    let (style, version, script) = (include_str!("style.css"), env!("CARGO_PKG_VERSION"), script::NAME);
    let (tally, listing) = (tally(entries.iter().flat_map(Entry::outcomes)), listing(files));
    let place = match files.inputs.values().all(|record| record.is_in_dossier) {
        true => "All inputs are kept in the dossier, so <code>ORIGINALS</code> can be left out.".into(),
        false => format!(
            "<code>ORIGINALS</code> is the folder that holds the original files under the names listed below. It was <code>{}</code>.",
            escape(&files.base.to_string_lossy())
        ),
    };
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
{MARK}
<title>Dossier: {title}</title>
<style>
{style}</style>
<header><p class="kind">Verification dossier</p><h1>{title}</h1>
<p class="aside">Made on {date} by icpsolve {version}. Each verdict is the checker's, from a certificate and the files listed here.</p></header>
<h2>Verdict</h2>
<p class="tally">{tally}</p>
{overview}{results}
<h2>What was asked</h2>
{guide}{statements}
<h2>What the verdict assumes</h2>
<ul>{assumptions}</ul>
<h2>How to check it again</h2>
<pre>sh DOSSIER/{script} ORIGINALS</pre>
<p>{place} The script compares each file's SHA-256, runs the checker on each certificate, and compares what that prints with this dossier.
It exits with 0 only if all agree. To run a command by hand, go to that folder and set <code>dossier</code> to the path of this one.</p>
{own_command}
<h2>Files</h2>
{listing}
<p class="aside">The build of icpsolve {version} has the SHA-256 <code class="sum">{build}</code>. A later build checks these certificates too.</p>
</html>
"#
    )
}

fn statement_file(entry: &Entry) -> Option<&PathBuf> {
    if let Statement::File(path) = &entry.statement { Some(path) } else { None }
}

fn badge(outcome: Outcome, count: Option<usize>) -> String {
    let (class, count) = (format!("{outcome:?}").to_lowercase(), count.map(|count| format!("{count} ")));
    format!(r#"<strong class="badge {class}">{}{}</strong> "#, count.unwrap_or_default(), outcome.name())
}

fn tally(outcomes: impl Iterator<Item = Outcome>) -> String {
    match Outcome::tally(outcomes)[..] {
        [(only, 1)] => badge(only, None),
        ref counts => each(counts, |&(outcome, count)| badge(outcome, Some(count))),
    }
}

fn overview(entries: &[Entry]) -> String {
    let rows = each(entries, |entry| {
        let (number, title, verdict) = (entry.number, escape(&entry.title()), tally(entry.outcomes()));
        format!(
            r##"<tr><td>{number}</td><td><a href="#query{number}">{title}</a></td><td>{verdict}</td></tr>"##
        )
    });
    format!(
        "<table><thead><tr><th>No.</th><th>Query</th><th>Verdict</th></tr></thead><tbody>{rows}</tbody></table>"
    )
}

fn result(entry: &Entry) -> String {
    let example = |finding: &Finding| {
        each(&finding.example, |example| {
            let (file, html) = (&example.file, &example.html);
            let row = finding
                .row
                .map(|row| format!("<h4>The counterexample near row {row}</h4>"))
                .unwrap_or_default();
            let note = format!(
                r#"<p class="aside">The values are rounded here, and exact in <a href="{file}">{file}</a>.</p>"#
            );
            if html.is_empty() {
                String::new()
            } else {
                format!(r#"<div class="example">{row}<div class="side">{html}</div>{note}</div>"#)
            }
        })
    };
    let refusal = each(&entry.refusal, |cause| {
        format!(r#"<p class="caution">Nothing is proved, because the check failed: {}</p>"#, escape(cause))
    });
    let warnings =
        each(&entry.warnings, |warning| format!(r#"<p class="caution">Warning: {}</p>"#, escape(warning)));
    let findings = match &entry.findings[..] {
        [] => String::new(),
        [only] if only.row.is_none() => format!(r#"<p class="finding">{}</p>"#, escape(&only.sentence)),
        all => {
            let rows = each(all.iter().zip(1..), |(finding, number)| {
                let link =
                    each(&finding.example, |example| format!(r#" <a href="{}">values</a>"#, example.file));
                let (number, verdict) = (finding.row.unwrap_or(number), badge(finding.outcome, None));
                format!(
                    "<tr><td>{number}</td><td>{verdict}</td><td>{}{link}</td></tr>",
                    escape(&finding.sentence)
                )
            });
            let first = if all[0].row.is_some() { "Row" } else { "No." };
            format!(
                "<table><thead><tr><th>{first}</th><th>Verdict</th><th>Meaning</th></tr></thead><tbody>{rows}</tbody></table>"
            )
        }
    };
    refusal + &warnings + &findings + &each(&entry.findings, example)
}

fn command(entry: &Entry, files: &Files) -> String {
    let printed = match &entry.findings[..] {
        [] => String::new(),
        [only] => format!("It prints <code>{}</code>.", escape(&only.line)),
        _ => format!(r#"It prints the lines of <a href="{0}">{0}</a>."#, entry.transcript()),
    };
    // A line should not break after the dashes of an option.
    let words = escape(&script::arguments(entry, files)).replace(' ', "</span> <span>");
    format!(r#"<pre>icpsolve check <span>{words}</span></pre><p class="aside">{printed}</p>"#)
}

/// `room` is what is left for whole texts.
fn statement(path: &Path, room: &mut usize) -> String {
    let Ok(source) = Source::read(path) else { return "<p>This file cannot be shown as text.</p>".into() };
    let lines: Vec<&str> = source.content().trim_end().lines().collect();
    let block = |lines: &[&str], longest: usize| {
        let line = |line: &&str| {
            let start = &line[..line.floor_char_boundary(longest)];
            escape(start) + if start.len() < line.len() { " <em>… the line goes on</em>\n" } else { "\n" }
        };
        each(lines, line)
    };
    if lines.len() <= 3 * END_LINES && lines.iter().all(|line| line.len() <= LONGEST_LINE) {
        return format!("<pre>{}</pre>", block(&lines, usize::MAX));
    }
    // Declarations say little, and would fill the excerpt of a property.
    let telling: Vec<&str> =
        lines.iter().copied().filter(|line| !line.trim().is_empty() && !is_declaration(line)).collect();
    let (head, tail) = telling.split_at(telling.len().min(END_LINES));
    let tail = &tail[tail.len().saturating_sub(END_LINES)..];
    let skipped = telling.len() - head.len() - tail.len();
    let gap = if skipped > 0 { format!("<em>… {skipped} more lines …</em>\n") } else { String::new() };
    let whole = room.checked_sub(source.content().len()).map(|left| {
        *room = left;
        format!(
            "<details><summary>The whole text</summary><pre>{}</pre></details>",
            block(&lines, usize::MAX)
        )
    });
    format!(
        r#"<p class="aside">An excerpt from its {} lines. The verdict is about the whole file.</p><pre>{}{gap}{}</pre>{}"#,
        lines.len(),
        block(head, LONGEST_LINE),
        block(tail, LONGEST_LINE),
        whole.unwrap_or_default()
    )
}

fn is_declaration(line: &str) -> bool {
    line.starts_with("(declare-const ") && line.matches('(').count() == 1
}

fn listing(files: &Files) -> String {
    let row = |record: &Record, role: &str| {
        let Record { name, bytes, sha256, .. } = record;
        let name = escape(name);
        format!(
            r#"<li><b>{name}</b> <span class="aside">{role}, {bytes} bytes</span><br><code class="sum">{sha256}</code></li>"#
        )
    };
    let inputs = each(files.distinct_inputs(), |record| {
        row(record, if record.is_in_dossier { "input, in the dossier" } else { "original" })
    });
    let certificates = each(&files.certificates, |(name, records)| match &records[..] {
        [only] => row(only, "certificate"),
        all => format!(
            r#"<li><b>{name}/</b> <span class="aside">{} certificates, with their checksums in <a href="{1}">{1}</a></span></li>"#,
            all.len(),
            script::OWN_SUMS
        ),
    });
    format!(r#"<p>Each with its SHA-256.</p><ul class="files">{inputs}{certificates}</ul>"#)
}
