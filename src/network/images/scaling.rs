//! What the values of a file are divided by, and the range to which an ε-box is clipped.
//!
//! Dividing a table's ages by 255, or clipping their boxes, would answer a question that nobody asked.
//! So values count as pixels only on evidence, and a doubtful file needs `--scale`.

use super::picture::long_axes;
use super::{Fault, Layout, Pixels, Reading};
use crate::numbers::Number;

/// A flat input of 4, 9 or 16 numbers is more often a table's row than a square picture. This is 8 by 8.
const LEAST_FLAT_PICTURE: usize = 64;

/// A file whose values all lie below this holds counts or grades rather than 8-bit pixels.
const LEAST_BRIGHTNESS: i32 = 64;

/// What a file itself says about its values.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Origin {
    /// They are pixels, and this is the brightest possible one.
    Png { white: u16 },
    /// They are pixels, by an IDX file's purpose or by a header's names.
    Pixels,
    /// A header gives each column a name of its own.
    Features,
    #[default]
    Unstated,
}

pub struct Scaling {
    pub scale: Number,
    pub range: Option<(Number, Number)>,
    pub warning: Option<&'static str>,
}

/// Whether a network's input has the shape of a picture.
pub fn is_picture(shape: &[usize]) -> bool {
    let is_large = shape.iter().product::<usize>() >= LEAST_FLAT_PICTURE;
    long_axes(shape).len() > 1 || (is_large && Layout::of_input(shape).has_area())
}

impl Scaling {
    pub fn new(images: &[Pixels], origin: Origin, reading: &Reading, shape: &[usize]) -> Result<Self, Fault> {
        let (darkest, brightest) = extremes(images).ok_or(Fault::Empty)?;
        let are_bytes = images.iter().all(|image| matches!(image, Pixels::Bytes(_)));
        let is_unit = !darkest.is_negative() && brightest <= Number::ONE;
        let may_be_picture = match origin {
            Origin::Png { .. } | Origin::Pixels => true,
            Origin::Features => false,
            Origin::Unstated => Layout::of_input(shape).has_area(),
        };
        let doubt = match origin {
            Origin::Png { .. } | Origin::Pixels => None,
            Origin::Features => Some("the header names the columns of a table"),
            Origin::Unstated if brightest == 255.into() => None,
            Origin::Unstated if !is_picture(shape) => Some("the network's input has no picture's shape"),
            Origin::Unstated => (!is_unit && brightest < LEAST_BRIGHTNESS.into()).then_some("all are small"),
        };
        let white = match (origin, &reading.scale, doubt) {
            (Origin::Png { white }, ..) => Some(white.into()),
            (_, None, Some(doubt)) if are_bytes && !(is_unit && may_be_picture) => {
                return Err(Fault::DoubtfulScale(doubt));
            }
            _ if are_bytes => Some(255),
            (_, None, _) if is_unit && may_be_picture => Some(1),
            _ => None,
        };
        let white = white.map(Number::from);
        let scale = reading.scale.clone().or(white.clone()).unwrap_or(Number::ONE);
        let factor = Number::ONE.checked_div(&scale).filter(|_| !scale.is_negative()).ok_or(Fault::Scale)?;

        let is_binary = are_bytes && brightest == Number::ONE && !matches!(origin, Origin::Png { .. });
        let is_range_guessed =
            white.is_some() && reading.range.is_none() && reading.scale != Some(255.into());
        let warning = if is_binary && reading.scale.is_none() {
            Some("all pixels are 0 or 1, and are divided by 255; --scale 1 keeps them as they are")
        } else {
            (is_range_guessed && doubt.is_some()).then_some(
                "the values are not clearly pixels, but are held to a pixel's range; --range LO,HI sets another",
            )
        };
        let range = reading.range.clone().or(white.map(|white| (Number::ZERO, &white * &factor)));
        let (darkest, brightest) = (&darkest * &factor, &brightest * &factor);
        if range.as_ref().is_some_and(|(low, high)| darkest < *low || brightest > *high) {
            return Err(Fault::OutsideRange(darkest.nearest(), brightest.nearest()));
        }
        Ok(Self { scale, range, warning })
    }
}

fn extremes(images: &[Pixels]) -> Option<(Number, Number)> {
    let ends = images.iter().filter_map(|image| match image {
        Pixels::Bytes(bytes) => {
            Some((i32::from(*bytes.iter().min()?).into(), i32::from(*bytes.iter().max()?).into()))
        }
        _ => {
            let numbers = image.numbers();
            Some((numbers.iter().min()?.clone(), numbers.iter().max()?.clone()))
        }
    });
    ends.reduce(|(low, high), (other_low, other_high)| (low.min(other_low), high.max(other_high)))
}
