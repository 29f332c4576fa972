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

/// Taylor's coefficients at `centre`, with Lagrange's remainder on `span` as the last one. At a kink, that is
/// the first derivative.
fn expansion(rules: &dyn Rules, centre: Interval, span: Interval, image: Interval) -> Option<[Interval; 4]> {
    if rules.shape(span) == Shape::Discontinuous {
        return None;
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
