//! A function of a Taylor model.

use super::{Function, Rules, Shape};
use crate::numbers::{Interval, Taylor};

impl Function {
    /// The result for an argument that also lies in `range`, as a model and as a range.
    pub fn of_taylor<const N: usize>(self, x: &Taylor<N>, range: Interval) -> (Taylor<N>, Interval) {
        let centre = Interval::point(x.centre());
        let span = range.hull(centre);
        if !self.is_defined_on(span) || !span.is_bounded() {
            let image = self.enclose(range);
            return (image.into(), image);
        }
        let (image, coefficients) = self.with(|rules| {
            let image = rules.image(span);
            (image, expansion(rules, centre, span, image))
        });
        let model = coefficients.map(|own| x.polynomial(own, (span - centre).magnitude()));
        (model.filter(|model| 2.0 * model.error() < image.width()).unwrap_or_else(|| image.into()), image)
    }
}

/// Taylor's coefficients at `centre`, with Lagrange's remainder on `span` as the last one. Without higher derivatives,
/// that is the first.
fn expansion(rules: &dyn Rules, centre: Interval, span: Interval, image: Interval) -> Option<[Interval; 4]> {
    match rules.shape(span) {
        Shape::Discontinuous => return None,
        Shape::Kink if span.lo < 0.0 && span.hi > 0.0 => return along_chord(rules, centre, span),
        _ => {}
    }
    let (value, slopes) = (rules.image(centre), rules.derivative(span, image));
    let smooth = rules.higher_derivatives(span, image, slopes).and_then(|[_, third]| {
        let slope = rules.derivative(centre, value);
        let [second, _] = rules.higher_derivatives(centre, value, slope)?;
        Some([value, slope, second.scaled(0.5), third / Interval::point(6.0)])
    });
    Some(smooth.unwrap_or([value, slopes, Interval::ZERO, Interval::ZERO]))
        .filter(|coefficients| !coefficients.iter().any(|own| own.is_empty()))
}

/// For a kink at zero between two straight pieces. What any slope leaves of them is extreme at the kink or at an end, and
/// the chord's leaves least.
fn along_chord(rules: &dyn Rules, centre: Interval, span: Interval) -> Option<[Interval; 4]> {
    let slope =
        Some((rules.value(span.hi) - rules.value(span.lo)) / span.width()).filter(|own| own.is_finite())?;
    let [low, kink, high] =
        [span.lo, 0.0, span.hi].map(Interval::point).map(|at| rules.image(at) - (at - centre).scaled(slope));
    Some([low.hull(kink).hull(high), Interval::point(slope), Interval::ZERO, Interval::ZERO])
}
