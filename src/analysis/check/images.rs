//! `robust` leaves a file for each image, with a section for each radius that it decided.

use super::{Fault, Sections};
use crate::analysis::classifier::Classifier;
use crate::analysis::robust::Bracket;
use crate::check::Verdict;
use crate::network::Network;
use crate::network::images::Images;
use crate::network::properties::{epsilon_box, in_box, rival_wins};
use crate::proof::Query;

pub struct ImageChecker<'a> {
    images: &'a Images,
    classifier: Classifier,
}

impl<'a> ImageChecker<'a> {
    pub fn new(network: &Network, images: &'a Images) -> Self {
        Self { images, classifier: Classifier::new(network) }
    }

    /// The label that the image's certificate has to defend, and the radii that it confirms.
    pub fn check(&self, row: usize, sections: &mut Sections) -> Result<(usize, Bracket), Fault> {
        let Self { images, classifier: classifier @ Classifier { inputs, outputs: scores, .. } } = self;
        let (mut formula, pixels) = (classifier.formula.clone(), images.pixels(row));
        let label =
            images.label(row).unwrap_or_else(|| classifier.predictor().classify_fully(&pixels).label());
        let (mut proved, mut broken) = (Vec::new(), Vec::new());
        while let Some(query) = sections.next()? {
            let radius = match query {
                Query::Image { radius } if !radius.is_negative() => radius,
                _ => return Err(sections.misfit()),
            };
            let mut constraints =
                in_box(&mut formula, inputs, &epsilon_box(&pixels, &radius, images.range.as_ref()));
            constraints.push(rival_wins(&mut formula, scores, label, 0..scores.len()));
            match sections.check(&mut formula, &constraints)? {
                Verdict::Unsat => proved.push(radius),
                Verdict::Sat => broken.push(radius),
                Verdict::Nothing(_) => {}
            }
        }
        Ok((label, Bracket { proved: proved.into_iter().max(), broken: broken.into_iter().min() }))
    }
}
