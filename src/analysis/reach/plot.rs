//! The plot: the stars' projections on two coordinates, with the unsafe region and sampled points.

use super::projection::Polygon;
use super::{Reach, Specification, Stars};
use crate::numbers::Interval;
use crate::svg::{Frame, each, ticks};

const FRAME: Frame = Frame { width: 560.0, height: 440.0 };
const SAMPLES: usize = 500;

/// Beyond this many polygons, those that the larger ones hide are left out.
const MANY_POLYGONS: usize = 2000;

/// How many times the stars' extent the view may be. The first that shows the unsafe region is taken.
const ZOOMS: [f64; 6] = [1.12, 1.5, 2.0, 3.0, 5.0, 8.0];

const SAFE: &str = r##"fill="#a9d3ee" stroke="#0072b2" stroke-width=".5" stroke-linejoin="round""##;
const UNPROVED: &str =
    r##"fill="#f0b43c" fill-opacity=".5" stroke="#b07800" stroke-width=".5" stroke-linejoin="round""##;
const UNSAFE: &str = r##"fill="#f7dcd2""##;
const BORDER: &str = r##"fill="none" stroke="#d55e00" stroke-dasharray="5 3""##;
const SAMPLE: &str = r##"stroke="#1c232b" stroke-width="2.5" stroke-linecap="round""##;
const WITNESS: &str = r##"stroke="#c00000" stroke-width="9" stroke-linecap="round""##;

impl Specification {
    /// The places of the two `axes`, among the inputs and then the outputs. An axis is a name or the
    /// number of an output.
    pub fn plane(&self, axes: Option<&[String; 2]>) -> Result<[usize; 2], String> {
        let (first, count) = (self.inputs.len(), self.outputs.len());
        let place = |axis: &String| {
            let numbered =
                axis.parse().ok().filter(|&output: &usize| output < count).map(|output| first + output);
            let place = numbered.or_else(|| self.names().position(|name| name == axis));
            place.ok_or_else(|| format!("--axes: `{axis}` names no input and none of the {count} outputs"))
        };
        let plane = match axes {
            Some([across, up]) => [place(across)?, place(up)?],
            _ if count >= 2 => [first, first + 1],
            _ => [0, first + count - 1],
        };
        if plane[0] == plane[1] { Err("--plot needs two different axes".into()) } else { Ok(plane) }
    }
}

impl Reach {
    /// The picture as SVG, if the stars were projected. `witness` has the counterexample's inputs and
    /// outputs, or is empty.
    pub fn plot(&self, set: &Stars, witness: &[Option<f64>]) -> Option<String> {
        let plane = self.parameters.plane?;
        let names = plane.map(|place| self.specification.names().nth(place).unwrap_or_default());
        let extents = plane.map(|place| self.extent(place, &set.ranges));
        let views = ZOOMS.map(|zoom| extents.map(|extent| zoomed(extent, zoom)));
        let mut with_polytopes =
            views.into_iter().map(|view| (view, self.unsafe_projections(plane, view, &set.ranges)));
        let (view, unsafe_polytopes) = with_polytopes
            .find(|(_, unsafe_polytopes)| !unsafe_polytopes.is_empty())
            .unwrap_or((views[0], Vec::new()));
        let stars = |wanted: bool| {
            paths(
                view,
                set.projections.iter().filter(|(_, is_unsafe)| *is_unsafe == wanted).map(|(star, _)| star),
            )
        };
        let samples: Vec<Polygon> =
            self.samples(SAMPLES).iter().map(|sample| vec![plane.map(|place| sample[place])]).collect();
        let [x, y] = plane.map(|place| witness.get(place).copied().flatten());
        let witness = x.zip(y).map(|(x, y)| vec![[x, y]]);
        let caption = match (unsafe_polytopes.is_empty(), self.is_projected(plane)) {
            (true, _) => "unsafe region: out of view",
            (_, true) => "unsafe if the other values allow",
            (_, false) => "unsafe region",
        };
        let layers = [
            (UNSAFE, paths(view, &unsafe_polytopes), caption.into()),
            (SAFE, stars(false), format!("safe stars ({})", set.stars - set.unsafe_stars)),
            (UNPROVED, stars(true), format!("stars not proved safe ({})", set.unsafe_stars)),
            (SAMPLE, paths(view, &samples), "sampled points".into()),
            (WITNESS, paths(view, &witness), "counterexample".into()),
        ];
        let shown = layers.iter().filter(|(style, paths, _)| *style == UNSAFE || !paths.is_empty());
        let legend = each(shown.enumerate(), |(row, (style, _, label))| {
            let (x, y) = (FRAME.width + 24.0, FRAME.height - 8.0 - 22.0 * row as f64);
            let shape = if style.starts_with("fill") { "m-7-6h14v12h-14" } else { "" };
            format!(r#"<path d="M{}{shape}Z" {style}/>"#, FRAME.at(x, y))
                + &FRAME.text(x + 14.0, y, "start", label)
        });
        let content = FRAME.grid(&ticks(view[0], FRAME.width), &ticks(view[1], FRAME.height))
            + &each(&layers, |(style, paths, _)| format!("\n<g {style}>{paths}</g>"))
            + &format!("\n<g {BORDER}>{}</g>{legend}", layers[0].1);
        Some(FRAME.picture(&format!("The reachable {} and {}", names[0], names[1]), names, 250.0, &content))
    }
}

/// The markup of polygons, where `view` fills the frame. The largest come first.
fn paths<'a>(view: [Interval; 2], polygons: impl IntoIterator<Item = &'a Polygon>) -> String {
    let pixel = |value: f64, range: Interval, size: f64| (value - range.lo) / range.width() * size;
    let place = |&[x, y]: &[f64; 2]| [pixel(x, view[0], FRAME.width), pixel(y, view[1], FRAME.height)];
    let mut polygons: Vec<Polygon> =
        polygons.into_iter().map(|polygon| polygon.iter().map(place).collect()).collect();
    polygons.sort_by_cached_key(|polygon| {
        -edges(polygon).map(|(from, to)| from[0] * to[1] - from[1] * to[0]).sum::<f64>() as i64
    });
    let mut coloured = vec![[false; FRAME.width as usize + 1]; FRAME.height as usize + 1];
    each(polygons.iter().enumerate(), |(rank, polygon)| {
        if !colours_anew(polygon, &mut coloured) && rank >= MANY_POLYGONS {
            return String::new();
        }
        let mut corners: Vec<String> = polygon.iter().map(|&[x, y]| FRAME.at(x, y)).collect();
        corners.dedup();
        format!(r#"<path d="M{}Z"/>"#, corners.join("L"))
    })
}

fn edges(polygon: &Polygon) -> impl Iterator<Item = ([f64; 2], [f64; 2])> {
    polygon.iter().copied().zip(polygon.iter().copied().cycle().skip(1))
}

/// Marks the pixels of a convex polygon, and says whether any was blank.
fn colours_anew<const WIDTH: usize>(polygon: &Polygon, coloured: &mut [[bool; WIDTH]]) -> bool {
    let hull = |values: &mut dyn Iterator<Item = f64>, end: usize| {
        let (lo, hi) =
            values.fold((end, 0), |(lo, hi), value| (lo.min(value as usize), hi.max((value + 1.0) as usize)));
        lo.min(hi)..hi.min(end)
    };
    let mut is_new = false;
    for row in hull(&mut polygon.iter().map(|corner| corner[1]), coloured.len()) {
        let y = row as f64 + 0.5;
        let crossings = edges(polygon)
            .filter(|(from, to)| (from[1] < y) != (to[1] < y))
            .map(|(from, to)| from[0] + (y - from[1]) / (to[1] - from[1]) * (to[0] - from[0]));
        let corners = polygon.iter().filter(|corner| corner[1] as usize == row).map(|corner| corner[0]);
        let span = &mut coloured[row][hull(&mut crossings.chain(corners), WIDTH)];
        is_new |= span.contains(&false);
        span.fill(true);
    }
    is_new
}

fn zoomed(extent: Interval, zoom: f64) -> Interval {
    let extent = if extent.is_empty() { Interval::ZERO } else { extent };
    let is_point = extent.width() <= 1e-9 * extent.magnitude() + 1e-100;
    let half = 0.5 * zoom * if is_point { extent.magnitude().max(1.0) } else { extent.width() };
    Interval::closed(extent.centre() - half, extent.centre() + half)
}
