//! PNG files, and how a network's inputs lie in a picture.

use std::io::Cursor;

use png::{BitDepth, ColorType, Transformations};

use super::{Contents, Fault, Origin, Pixels};

pub const SIGNATURE: &[u8] = b"\x89PNG";

/// An enlarged picture has at least so many pixels on its longer side, and so many lie between two.
const VISIBLE_SIDE: usize = 256;
const GAP: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout {
    width: usize,
    height: usize,
    /// One or three.
    channels: usize,
    /// All of red comes first, as in PyTorch. Otherwise a pixel's colours are neighbours, as in a PNG.
    planar: bool,
}

impl Layout {
    /// A flat input is taken for a square where it can be one, and for one line otherwise.
    pub fn of_input(shape: &[usize]) -> Self {
        let sizes = long_axes(shape);
        let count: usize = sizes.iter().product();
        let (side, colour_side) = (count.isqrt(), (count / 3).isqrt());
        let (height, width, channels, planar) = match sizes[..] {
            [height, width] => (height, width, 1, true),
            [3, height, width] => (height, width, 3, true),
            [height, width, 3] => (height, width, 3, false),
            _ if side * side == count => (side, side, 1, true),
            _ if colour_side > 1 && 3 * colour_side * colour_side == count => {
                (colour_side, colour_side, 3, true)
            }
            _ => (1, count, 1, true),
        };
        Self { width, height, channels, planar }
    }

    /// A picture of this size as the input of a network, which takes as many numbers.
    fn of_picture(width: usize, height: usize, channels: usize, shape: &[usize]) -> Result<Self, Fault> {
        let (by_plane, by_pixel) = ([channels, height, width], [height, width, channels]);
        let planar = match (flattens_to(&by_plane, shape), flattens_to(&by_pixel, shape)) {
            (false, false) => return Err(Fault::Shape { found: by_pixel.into(), wanted: shape.into() }),
            (true, true) if channels > 1 && long_axes(shape).len() > 1 => {
                return Err(Fault::ColourOrder(shape.into()));
            }
            (planar, _) => planar,
        };
        Ok(Self { width, height, channels, planar })
    }

    /// Whether this is more than one line of pixels.
    pub(super) fn has_area(self) -> bool {
        self.height > 1
    }

    /// The input that holds each sample of a PNG file, in the file's order.
    fn inputs(self) -> impl Iterator<Item = usize> {
        let area = self.width * self.height;
        (0..area * self.channels)
            .map(move |at| if self.planar { at % self.channels * area + at / self.channels } else { at })
    }

    /// A PNG file of inputs between 0 and 1. It has 16 bits, since a perturbation can be finer than 1/255.
    pub fn encode(self, inputs: &[f64]) -> Result<Vec<u8>, png::EncodingError> {
        self.write(self.width, self.height, self.inputs().map(|input| inputs[input]))
    }

    /// Such inputs side by side, with each pixel repeated until a picture is large enough to see.
    pub fn encode_enlarged(self, pictures: &[&[f64]]) -> Result<Vec<u8>, png::EncodingError> {
        let (factor, order) =
            (VISIBLE_SIDE.div_ceil(self.width.max(self.height)), Vec::from_iter(self.inputs()));
        let (stride, height) = (self.width * factor + GAP, self.height * factor);
        let width = stride * pictures.len() - GAP;
        let level = |at: usize| {
            let (y, x, channel) =
                (at / self.channels / width, at / self.channels % width, at % self.channels);
            let (picture, column) = (pictures[x / stride], x % stride / factor);
            if column < self.width {
                picture[order[(y / factor * self.width + column) * self.channels + channel]]
            } else {
                1.0
            }
        };
        self.write(width, height, (0..width * height * self.channels).map(level))
    }

    fn write(
        self,
        width: usize,
        height: usize,
        levels: impl Iterator<Item = f64>,
    ) -> Result<Vec<u8>, png::EncodingError> {
        let sample = |level: f64| ((level * f64::from(u16::MAX)).round() as u16).to_be_bytes();
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
        encoder.set_color(if self.channels == 1 { ColorType::Grayscale } else { ColorType::Rgb });
        encoder.set_depth(BitDepth::Sixteen);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&levels.flat_map(sample).collect::<Vec<u8>>())?;
        writer.finish()?;
        Ok(file)
    }
}

/// The lengths of the axes, without those of length 1, which move no element.
pub fn long_axes(shape: &[usize]) -> Vec<usize> {
    shape.iter().copied().filter(|&size| size != 1).collect()
}

/// Whether joining neighbouring axes turns one shape into another with as many elements.
pub fn flattens_to(shape: &[usize], flatter: &[usize]) -> bool {
    let strides = |shape: &[usize]| (0..=shape.len()).map(|axis| shape[axis..].iter().product()).collect();
    let (own, other): (Vec<usize>, Vec<usize>) = (strides(shape), strides(flatter));
    other.iter().all(|stride| own.contains(stride))
}

pub fn read(bytes: &[u8], shape: &[usize]) -> Result<Contents, Fault> {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(Transformations::EXPAND);
    let mut reader = decoder.read_info()?;
    let (width, height) = (reader.info().width as usize, reader.info().height as usize);
    let (colour, depth) = reader.output_color_type();
    let colours = if colour.samples() >= 3 { 3 } else { 1 };
    let (area, inputs) = (width.saturating_mul(height), shape.iter().product());
    let misfit = Fault::Size { found: area.saturating_mul(colours), inputs };
    let Some(channels) =
        [1, colours].into_iter().find(|&channels| area.checked_mul(channels) == Some(inputs))
    else {
        return Err(misfit);
    };
    let mut frame = vec![0; reader.output_buffer_size().ok_or(png::DecodingError::LimitsExceeded)?];
    reader.next_frame(&mut frame)?;
    let (levels, white): (Vec<u16>, u16) = match depth {
        BitDepth::Sixteen => {
            (frame.as_chunks().0.iter().copied().map(u16::from_be_bytes).collect(), u16::MAX)
        }
        _ => (frame.into_iter().map(u16::from).collect(), 255),
    };
    let pixels = || levels.chunks(colour.samples());
    if pixels().any(|pixel| pixel.get(colours).is_some_and(|&alpha| alpha != white)) {
        return Err(Fault::Transparent);
    }
    // Editors save grey pictures in colour.
    if channels < colours && pixels().any(|pixel| pixel[..colours] != [pixel[0]; 3]) {
        return Err(misfit);
    }
    let layout = Layout::of_picture(width, height, channels, shape)?;
    let mut values = vec![0.0; inputs];
    for (input, &level) in layout.inputs().zip(pixels().flat_map(|pixel| &pixel[..channels])) {
        values[input] = level.into();
    }
    let images = vec![Pixels::from_doubles(&values)?];
    Ok(Contents { images, layout: Some(layout), origin: Origin::Png { white }, ..Contents::default() })
}
