//! `robust` leaves a file for each image, with a section for each radius that it decided.

use serde_json::json;

use super::{Args, Report, Sections};
use crate::check::Verdict;
use crate::cli::Failure;
use crate::cli::images::{certificate_path, read_with_classifier};
use crate::formula::Formula;
use crate::network::properties::{epsilon_box, in_box, predicted_class, rival_wins};
use crate::numbers::Number;
use crate::proof::Query;

pub fn check(args: &Args, report: &mut Report) -> Result<(), Failure> {
    let [model] = &args.networks.files[..] else { return Err("for images, give one --network".into()) };
    let (network, images, rows) =
        read_with_classifier(&model.path, &args.file, &args.reading, args.row.clone())?;
    let mut classifier = Formula::default();
    let (inputs, scores) = network.declare(&mut classifier);
    for row in rows {
        let (mut formula, pixels) = (classifier.clone(), images.pixels(row));
        let label = images.label(row).unwrap_or_else(|| predicted_class(&formula, &inputs, &scores, &pixels));
        let (mut proved, mut broken): (Vec<Number>, Vec<Number>) = Default::default();
        let mut sections = Sections::open(&certificate_path(&args.proof, row))?;
        while let Some(query) = sections.next()? {
            let radius = match query {
                Query::Image { radius } if !radius.is_negative() => radius,
                _ => return Err(sections.misfit()),
            };
            let mut constraints =
                in_box(&mut formula, &inputs, &epsilon_box(&pixels, &radius, images.range.as_ref()));
            constraints.push(rival_wins(&mut formula, &scores, label, 0..scores.len()));
            match sections.check(&mut formula, &constraints)? {
                Verdict::Unsat => proved.push(radius),
                Verdict::Sat => broken.push(radius),
                Verdict::Nothing(_) => {}
            }
        }
        let (proved, broken) = (proved.iter().max(), broken.iter().min());
        let verdict = match args.epsilon.as_ref().or(proved).or(broken) {
            Some(epsilon) if proved.is_some_and(|radius| epsilon <= radius) => Verdict::Unsat,
            Some(epsilon) if broken.is_some_and(|radius| radius <= epsilon) => Verdict::Sat,
            _ => Verdict::Nothing("no section settles the radius".into()),
        };
        let radii = [proved.map(|radius| radius.enclosure().lo), broken.map(|radius| radius.enclosure().hi)];
        let mut detail = format!(" for row {row}, label {label}");
        detail.extend(proved.map(|radius| format!(", safe up to {radius}")));
        detail.extend(broken.map(|radius| format!(", counterexample at {radius}")));
        report.print(&verdict, &detail, json!({"row": row, "label": label, "radius": radii}))?;
    }
    Ok(())
}
