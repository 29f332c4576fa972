//! `report.html`: one file, with no script and nothing to fetch.

use std::path::{Path, PathBuf};

use super::campaign::Campaign;
use super::checksum;
use super::error::{BenchError, about};
use super::measurement::{Check, Verdict, duration};
use super::plot;
use super::results::Results;
use crate::atomic_file;
use crate::svg::{each, escape};

/// Writes the page, and each of its plots as a file too. Gives the page's path.
pub fn write_report(results: &Results, folder: &Path) -> Result<PathBuf, BenchError> {
    let save = |name: &str, text: &str| {
        let path = folder.join(name);
        atomic_file::save(&path, |out| out.write_all(text.as_bytes())).map_err(about(&path))?;
        Ok(path)
    };
    let Campaign { configurations, suite, .. } = &results.campaign;
    let solved = plot::solved_over_time(results);
    save("solved.svg", &solved)?;
    let mut scatters = String::new();
    for (a, first) in configurations.iter().enumerate() {
        for (b, second) in configurations.iter().enumerate().skip(a).filter(|(_, c)| c.is_neighbour(first)) {
            let scatter = plot::scatter(results, [a, b]);
            save(&format!("{first}_vs_{second}.svg"), &scatter)?;
            scatters += &scatter;
        }
    }
    if !scatters.is_empty() {
        scatters = format!(
            "<h2>One configuration against another</h2>
<p>Each mark is an instance; point at it for its name. Above the diagonal, the configuration along the bottom is faster.
A timeout, and any other run without a decision, lies on the dashed border.</p>
<div class=\"plots\">{scatters}</div>"
        );
    }
    let title = escape(&suite.file_name().unwrap_or_default().to_string_lossy());
    let (style, setting) = (include_str!("report.css"), setting(results));
    let (faults, totals, queries) = (faults(results) + &cautions(results), totals(results), queries(results));
    let page = format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}: icpsolve campaign</title>
<style>
{style}</style>
<h1>{title}</h1>
<p>{setting}</p>
{faults}
<h2>Totals</h2>
<div class="wide">{totals}</div>
<h2>Share decided over time</h2>
{solved}
{scatters}
<h2>All queries</h2>
<p>The fastest decision of each row is bold.</p>
<div class="wide">{queries}</div>
</html>
"#
    );
    save("report.html", &page)
}

fn setting(results: &Results) -> String {
    let (campaign, builds) = (&results.campaign, results.builds());
    let build = match Vec::from_iter(builds.into_keys())[..] {
        [only] if only == checksum::of_build(&campaign.program) => {
            format!(" {} (build {only})", env!("CARGO_PKG_VERSION"))
        }
        [only] => format!(" (build {only})"),
        _ => String::new(),
    };
    let limits = || campaign.instances.iter().map(|instance| instance.seconds);
    let (least, most) = (limits().fold(f64::INFINITY, f64::min), limits().fold(0.0, f64::max));
    let limit = if least == most { most.to_string() } else { format!("{least} to {most}") };
    let flags = each(&campaign.flags, |flag| format!(" <code>{}</code>", escape(flag)));
    format!(
        "icpsolve{build}{flags}, with {limit} s and {} MB for a query. Times are those of the whole process.",
        campaign.memory_megabytes,
    )
}

fn faults(results: &Results) -> String {
    let items = each(results.faults(), |fault| format!("<li>{}</li>\n", escape(&fault)));
    if items.is_empty() {
        return r#"<p class="passed">No verdict contradicts a known answer or another configuration.</p>"#
            .into();
    }
    format!(r#"<div class="failed"><strong>This campaign failed.</strong><ul>{items}</ul></div>"#)
}

/// What fails no campaign, but changes what its totals mean.
fn cautions(results: &Results) -> String {
    let (mut cautions, builds) = (Vec::new(), results.builds());
    if builds.len() > 1 {
        let shares: Vec<String> =
            builds.iter().map(|(build, count)| format!("{count} from {build}")).collect();
        cautions.push(format!(
            "The results come from {} builds of the solver, so their times may not compare: {}.",
            builds.len(),
            shares.join(", ")
        ));
    }
    if let count @ 1.. = results.measured.values().filter(|measured| measured.is_vacuous()).count() {
        cautions.push(format!(
            "Vacuous answers: {count}. Each is unsat only because no input meets the constraints on the \
             inputs, and says nothing about the network."
        ));
    }
    each(cautions, |text| format!("\n<p class=\"caution\">{text}</p>"))
}

fn totals(results: &Results) -> String {
    let (configurations, total) = (&results.campaign.configurations, results.campaign.instances.len());
    let verdicts = results.verdicts();
    let head = each(&verdicts, |verdict| format!(r#"<th><i class="key {verdict}"></i>{verdict}</th>"#));
    let rows = each(configurations.iter().enumerate(), |(column, name)| {
        let count = |verdict: &Verdict| results.count(column, *verdict);
        let bar = each(&verdicts, |verdict| {
            format!(r#"<i class="{verdict}" style="flex:{}"></i>"#, count(verdict))
        });
        let counts = each(&verdicts, |verdict| format!("<td>{}</td>", count(verdict)));
        let decided = results.decided(column);
        let median = each(decided.get(decided.len() / 2), |&seconds| duration(seconds));
        let peak = results.column(column).map(|measured| measured.peak_megabytes).fold(0.0, f64::max);
        let checked = each(results.confirmed(column), |count| {
            let seconds = results.column(column).filter_map(|measured| measured.check_seconds).sum();
            format!("<td>{count} of {} <small>{}</small></td>", decided.len(), duration(seconds))
        });
        format!(
            "<tr><th class=\"text\">{name}</th><td><b>{}</b> of {total}</td><td><div class=\"bar\">{bar}</div></td>\
             {counts}<td>{}</td><td>{median}</td><td>{peak:.0} MB</td>{checked}</tr>\n",
            decided.len(),
            duration(results.seconds(column)),
        )
    });
    let checked = if results.campaign.checks { "<th>confirmed by the checker</th>" } else { "" };
    format!(
        "<table><thead><tr><th class=\"text\">configuration</th><th>decided</th><th></th>{head}\
         <th>total time</th><th>median decision</th><th>peak memory</th>{checked}</tr></thead>\n{rows}</table>"
    )
}

fn queries(results: &Results) -> String {
    let head = each(&results.campaign.configurations, |name| format!("<th class=\"text\">{name}</th>"));
    let is_mixed = results.builds().len() > 1;
    let rows = each(results.campaign.instances.iter().enumerate(), |(row, instance)| {
        let decided = results.row(row).filter(|(_, measured)| measured.verdict.is_decided());
        let best = decided.min_by(|a, b| a.1.seconds.total_cmp(&b.1.seconds)).map(|(cell, _)| cell);
        let cells = each(results.row(row), |(cell, measured)| {
            let flagged = results.fault(cell).map(|_| " fault");
            let class = flagged.or((best == Some(cell)).then_some(" best")).unwrap_or("");
            let (verdict, time) = (measured.verdict, duration(measured.seconds));
            let check = each(measured.check, |check| match check {
                Check::Confirmed => " confirmed".into(),
                Check::Unchecked => format!(" unchecked: {}", escape(&measured.remark)),
                Check::Refused => " refused".into(),
            });
            let vacuous = if measured.is_vacuous() { " <mark>vacuous</mark>" } else { "" };
            let build = each(measured.build.filter(|_| is_mixed), |build| format!(", build {build}"));
            format!(
                r#"<td class="text{class}"><i class="key {verdict}"></i>{verdict}{vacuous} <small>{time}{check}{build}</small></td>"#
            )
        });
        let (title, known) = (escape(&instance.title()), each(instance.expected, |known| known.to_string()));
        format!(
            "<tr><td>{row}</td><td class=\"text\">{title}</td><td class=\"text\">{known}</td>{cells}</tr>\n"
        )
    });
    format!(
        "<table><thead><tr><th>row</th><th class=\"text\">instance</th><th class=\"text\">known</th>{head}</tr>\
         </thead>\n{rows}</table>"
    )
}
