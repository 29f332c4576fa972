//! MNIST's IDX format: two zero bytes, a type, a rank, the sizes, then the values, all big-endian.

use std::path::{Path, PathBuf};

use prost::bytes::Bytes;

use super::picture::flattens_to;
use super::{Contents, Fault, MAX_IMAGES, Origin, Pixels};

const UNSIGNED_BYTE: u8 = 0x08;

pub struct Array {
    kind: u8,
    sizes: Vec<usize>,
    /// The bytes that one value takes.
    width: usize,
    /// Takes a value's bits.
    decode: fn(u64) -> f64,
    data: Bytes,
}

impl Array {
    /// `None` if the bytes do not start as an IDX file does.
    pub fn parse(bytes: &Bytes) -> Result<Option<Self>, Fault> {
        let [0, 0, kind, rank @ 1..=255, rest @ ..] = &bytes[..] else { return Ok(None) };
        let (width, decode): (usize, fn(u64) -> f64) = match *kind {
            UNSIGNED_BYTE => (1, |bits| (bits as u8).into()),
            0x09 => (1, |bits| (bits as i8).into()),
            0x0B => (2, |bits| (bits as i16).into()),
            0x0C => (4, |bits| (bits as i32).into()),
            0x0D => (4, |bits| f32::from_bits(bits as u32).into()),
            0x0E => (8, f64::from_bits),
            _ => return Ok(None),
        };
        let (header, data) = rest.split_at_checked(4 * usize::from(*rank)).ok_or(Fault::IdxLength)?;
        let sizes: Vec<usize> = header.chunks(4).map(|size| big_endian(size) as usize).collect();
        if sizes.iter().rev().try_fold(width, |total, &size| total.checked_mul(size)) != Some(data.len()) {
            return Err(Fault::IdxLength);
        }
        Ok(Some(Self { kind: *kind, sizes, width, decode, data: bytes.slice_ref(data) }))
    }

    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.data.chunks(self.width).map(|value| (self.decode)(big_endian(value)))
    }

    /// The first dimension counts the images.
    pub fn images(&self, shape: &[usize]) -> Result<Contents, Fault> {
        let (own_shape, inputs) = (&self.sizes[1..], shape.iter().product());
        let found = own_shape.iter().rev().product();
        if found != inputs || found == 0 {
            return Err(Fault::Size { found, inputs });
        }
        if !flattens_to(own_shape, shape) && !flattens_to(shape, own_shape) {
            return Err(Fault::Shape { found: own_shape.into(), wanted: shape.into() });
        }
        if self.sizes[0] > MAX_IMAGES {
            return Err(Fault::TooMany);
        }
        let mut values = self.values();
        let image = |row: usize| match self.kind {
            UNSIGNED_BYTE => Ok(Pixels::Bytes(self.data.slice(row * inputs..(row + 1) * inputs))),
            _ => Pixels::from_doubles(&values.by_ref().take(inputs).collect::<Vec<_>>()),
        };
        let images = (0..self.sizes[0]).map(image).collect::<Result<_, _>>()?;
        let layout = Some(super::Layout::of_input(own_shape));
        Ok(Contents { images, layout, origin: Origin::Pixels, ..Contents::default() })
    }
}

/// The labels beside a file named as MNIST's are: `t10k-labels-idx1-ubyte` for `t10k-images-idx3-ubyte`.
pub fn companion(images: &Path) -> Option<PathBuf> {
    let name = images.file_name()?.to_str().filter(|name| name.contains("images") && name.contains("idx"))?;
    Some(images.with_file_name(name.replace("images", "labels").replace("idx3", "idx1")))
        .filter(|labels| labels.is_file())
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |value, &byte| value << 8 | u64::from(byte))
}
