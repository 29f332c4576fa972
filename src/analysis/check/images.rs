//! `robust` leaves a file for each image, with a section for each radius that it decided.

use super::{Fault, Sections};
use crate::analysis::classifier::Classifier;
use crate::analysis::robust::{Bracket, Criterion};
use crate::check::Verdict;
use crate::network::images::Images;
use crate::network::properties::Norm;
use crate::proof::{QueryKind, Version};

pub struct ImageChecker<'a> {
    pub images: &'a Images,
    pub criterion: Criterion<'a>,
}

impl ImageChecker<'_> {
    /// The label that the image's certificate has to defend, and the radii that it confirms.
    pub fn check(&self, row: usize, sections: &mut Sections) -> Result<(usize, Bracket), Fault> {
        let Self { images, criterion } = self;
        let Criterion { norm, classifier: classifier @ Classifier { outputs, scores, .. }, .. } = criterion;
        // Certificates of format 1 compare the outputs themselves.
        let is_old = sections.reader.version() == Version::One && outputs.len() == scores.len();
        let scores = if is_old { outputs } else { scores };
        let (mut formula, pixels) = (classifier.formula.clone(), images.pixels(row));
        let label = criterion.tolerance.map(|_| 0).or(images.label(row));
        let label = label.unwrap_or_else(|| classifier.predictor().classify_fully(&pixels).label());
        let (mut proved, mut broken) = (Vec::new(), Vec::new());
        while let Some(query) = sections.next()? {
            let (radius, own) = match query {
                QueryKind::Image { radius } if !radius.is_negative() => (radius, Norm::Infinity),
                QueryKind::Ball { radius, norm } if !radius.is_negative() => (radius, norm),
                _ => return Err(sections.misfit()),
            };
            if own != *norm {
                return Err(sections.other_norm(own));
            }
            let constraints = criterion.constraints(&mut formula, scores, &pixels, label, &radius);
            match sections.check(&mut formula, &constraints)? {
                Verdict::Unsat => proved.push(radius),
                Verdict::Sat => broken.push(radius),
                Verdict::Nothing(_) => {}
            }
        }
        Ok((label, Bracket { proved: proved.into_iter().max(), broken: broken.into_iter().min() }))
    }
}
