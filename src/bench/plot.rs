//! A campaign's plots as SVG, each complete in itself.

use super::campaign::Cell;
use super::measurement::{Measurement, Verdict, duration};
use super::results::Results;
use crate::svg::{Frame, each, escape};

/// Okabe and Ito's colours, which stay apart for colour-blind readers.
const COLOURS: [&str; 6] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];
const DASHES: [&str; 3] = ["none", "7 4", "2 3"];

/// A logarithmic scale over all of a campaign's times, so that its plots compare.
struct TimeAxis {
    /// The ends, in powers of ten.
    low: f64,
    high: f64,
    pixels: f64,
}

impl TimeAxis {
    fn new(results: &Results, pixels: f64) -> Self {
        let powers = || results.measured.values().map(|measured| measured.seconds.max(1e-4).log10());
        let low = powers().reduce(f64::min).unwrap_or(0.0).floor();
        Self { low, high: powers().fold(low + 1.0, f64::max) + 0.1, pixels }
    }

    /// Pixels from the low end.
    fn place(&self, seconds: f64) -> f64 {
        (seconds.log10() - self.low).max(0.0) / (self.high - self.low) * self.pixels
    }

    /// Each grid line's place, with a label at the powers of ten.
    fn ticks(&self) -> Vec<(f64, Option<String>)> {
        let tick = |power: i32, multiple: u8| {
            let label = match power {
                ..0 => format!("{} ms", 10f64.powi(power + 3)),
                _ => format!("{} s", 10f64.powi(power)),
            };
            (self.place(f64::from(multiple) * 10f64.powi(power)), (multiple == 1).then_some(label))
        };
        let all = (self.low as i32..=self.high as i32).flat_map(|power| (1..10).map(move |n| tick(power, n)));
        all.filter(|&(place, _)| place <= self.pixels).collect()
    }
}

/// For each configuration, the share of the instances that it decides within a given time.
pub fn solved_over_time(results: &Results) -> String {
    let (configurations, total) = (&results.campaign.configurations, results.campaign.instances.len());
    let frame = Frame { width: 600.0, height: (20.0 * configurations.len() as f64).max(300.0) };
    let axis = TimeAxis::new(results, frame.width);
    let shares = [0, 25, 50, 75, 100].map(|n| (f64::from(n) / 100.0 * frame.height, Some(format!("{n}%"))));
    let curves = each(configurations.iter().enumerate(), |(column, name)| {
        let (colour, dashes) =
            (COLOURS[column % COLOURS.len()], DASHES[column / COLOURS.len() % DASHES.len()]);
        let style = format!(r#"fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}""#);
        let (times, rise) = (results.decided(column), frame.height / total as f64);
        let steps = each(times.iter().enumerate(), |(before, &seconds)| {
            let (x, y) = (axis.place(seconds), before as f64 * rise);
            format!("L{}L{}", frame.at(x, y), frame.at(x, y + rise))
        });
        let (start, end) = (frame.at(0.0, 0.0), frame.at(frame.width, times.len() as f64 * rise));
        let (x, y) = (frame.width + 16.0, frame.height - 8.0 - 20.0 * column as f64);
        format!(r#"<path d="M{start}{steps}L{end}" {style}/>"#)
            + &frame.line((x, y), (x + 22.0, y), &style)
            + &frame.text(x + 28.0, y, "start", &format!("{name} ({})", times.len()))
    });
    let longest = configurations.iter().map(|name| name.to_string().len()).max().unwrap_or(0);
    let names = ["time for one query", &format!("share decided, of {total}")];
    let content = frame.grid(&axis.ticks(), &shares) + &curves;
    frame.picture("The share decided over time", names, 100.0 + 7.0 * longest as f64, &content)
}

/// A mark for each instance, at its times under two configurations. Undecided is on the border.
pub fn scatter(results: &Results, columns: [usize; 2]) -> String {
    let frame = Frame { width: 320.0, height: 320.0 };
    let (border, axis) = (frame.width, TimeAxis::new(results, frame.width - 18.0));
    let [across, up] = columns.map(|column| results.campaign.configurations[column].to_string());
    let marks = each(results.campaign.instances.iter().enumerate(), |(row, instance)| {
        let [Some(a), Some(b)] = columns.map(|column| results.measured.get(&Cell { row, column })) else {
            return String::new();
        };
        let place = |of: &Measurement| if of.verdict.is_decided() { axis.place(of.seconds) } else { border };
        let tell =
            |name: &str, of: &Measurement| format!("{name}: {} in {}", of.verdict, duration(of.seconds));
        let hint = format!("{}\n{}\n{}", escape(&instance.title()), tell(&across, a), tell(&up, b));
        let verdict = if a.verdict.is_decided() { a.verdict } else { b.verdict };
        mark(verdict, &frame.at(place(a), place(b)), &hint)
    });
    let dashed = r##"stroke="#69737f" stroke-dasharray="4 3""##;
    let kinds = [(Verdict::Sat, "sat"), (Verdict::Unsat, "unsat"), (Verdict::Unknown, "neither decides")];
    let legend = each(kinds.into_iter().zip([8.0, 56.0, 118.0]), |((verdict, name), x)| {
        mark(verdict, &frame.at(x, border + 15.0), name) + &frame.text(x + 9.0, border + 15.0, "start", name)
    });
    let content = [
        frame.grid(&axis.ticks(), &axis.ticks()),
        frame.line((0.0, 0.0), (border, border), r##"stroke="#9aa3ad""##),
        frame.line((0.0, border), (border, border), dashed),
        frame.line((border, 0.0), (border, border), dashed),
        frame.text(-7.0, border, "end", "timeout"),
        frame.text(border - 2.0, -14.0, "start", "timeout"),
        legend,
        marks,
    ];
    frame.picture(&format!("{up} against {across}"), [&across, &up], 50.0, &content.concat())
}

fn mark(verdict: Verdict, place: &str, hint: &str) -> String {
    let (shape, colour) = match verdict {
        Verdict::Sat => ("M0-4.5L4.2 3H-4.2Z", COLOURS[1]),
        Verdict::Unsat => ("M-3.4 0a3.4 3.4 0 0 0 6.8 0a3.4 3.4 0 0 0-6.8 0", COLOURS[0]),
        _ => ("M-3-3H3V3H-3Z", "#69737f"),
    };
    format!(
        r#"<path transform="translate({place})" d="{shape}" fill="{colour}" fill-opacity=".4" stroke="{colour}"><title>{hint}</title></path>"#
    )
}
