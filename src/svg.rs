//! The frame and the markup that all plots share.

use crate::numbers::Interval;

/// The room for an axis's labels, and above the frame.
const LEFT: f64 = 72.0;
const BELOW: f64 = 50.0;
const TOP: f64 = 24.0;

/// A plot's area. Its methods take pixels from the lower left corner.
pub struct Frame {
    pub width: f64,
    pub height: f64,
}

impl Frame {
    pub fn at(&self, x: f64, y: f64) -> String {
        format!("{:.1} {:.1}", LEFT + x, TOP + self.height - y)
    }

    pub fn line(&self, from: (f64, f64), to: (f64, f64), style: &str) -> String {
        format!(r#"<path d="M{}L{}" {style}/>"#, self.at(from.0, from.1), self.at(to.0, to.1))
    }

    pub fn text(&self, x: f64, y: f64, anchor: &str, text: &str) -> String {
        let (place, text) = (self.at(x, y), escape(text));
        format!(r#"<text transform="translate({place})" dy="4" text-anchor="{anchor}">{text}</text>"#)
    }

    /// The grid lines and labels of both axes, from their ticks.
    pub fn grid(&self, across: &[(f64, Option<String>)], up: &[(f64, Option<String>)]) -> String {
        let style = |labelled: bool| if labelled { r##"stroke="#d3d8de""## } else { r##"stroke="#f0f2f4""## };
        let vertical = each(across, |(x, label)| {
            self.line((*x, 0.0), (*x, self.height), style(label.is_some()))
                + &each(label, |label| self.text(*x, -14.0, "middle", label))
        });
        let horizontal = each(up, |(y, label)| {
            self.line((0.0, *y), (self.width, *y), style(label.is_some()))
                + &each(label, |label| self.text(-7.0, *y, "end", label))
        });
        vertical + &horizontal
    }

    /// The finished picture, with the axes' names and `right` pixels of room beside the frame.
    pub fn picture(&self, title: &str, [across, up]: [&str; 2], right: f64, content: &str) -> String {
        let (width, height) = (LEFT + self.width + right, TOP + self.height + BELOW);
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" role="img" aria-label="{}" font-family="system-ui, sans-serif" font-size="12" fill="#39424c">
<rect width="100%" height="100%" fill="#fff"/>
{content}
<g font-weight="600" font-size="13">{}<text transform="translate({}) rotate(-90)" text-anchor="middle">{}</text></g>
</svg>
"##,
            escape(title),
            self.text(self.width / 2.0, -36.0, "middle", across),
            self.at(16.0 - LEFT, self.height / 2.0),
            escape(up),
        )
    }
}

/// Text that stays text in HTML and SVG.
pub fn escape(text: &str) -> String {
    let printable = text.replace(char::is_control, " ");
    printable.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Each item's markup, one after another.
pub fn each<T>(items: impl IntoIterator<Item = T>, markup: impl FnMut(T) -> String) -> String {
    items.into_iter().map(markup).collect()
}

/// Three to eight round values in a range, each with its place in pixels and its label.
pub fn ticks(range: Interval, pixels: f64) -> Vec<(f64, Option<String>)> {
    let least = range.width() / 7.0;
    let power = 10f64.powf(least.log10().floor());
    let step = [1.0, 2.0, 5.0]
        .map(|multiple| multiple * power)
        .into_iter()
        .find(|&step| step >= least)
        .unwrap_or(10.0 * power);
    let places = |step: f64| (-(step * 1.01).log10().floor()).max(0.0) as usize;
    let label = |value: f64| match range.magnitude() {
        1e-4..1e7 => format!("{value:.*}", places(step)),
        _ if value == 0.0 => "0".into(),
        _ => format!("{value:.*e}", places(step / 10f64.powf(value.abs().log10().floor()))),
    };
    let values =
        ((range.lo / step).ceil() as i64..=(range.hi / step).floor() as i64).map(|count| count as f64 * step);
    values.map(|value| ((value - range.lo) / range.width() * pixels, Some(label(value)))).collect()
}
