//! Tensors that a model stores, in its own file or beside it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Component, Path};

use prost::bytes::Bytes;

use super::proto;
use crate::network::budget::Budget;
use crate::network::circuit::Element;
use crate::network::error::Fault;
use crate::network::tensor::{Integers, Tensor, checked_size};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ElementType {
    Float16,
    BrainFloat16,
    Float32,
    Float64,
    Boolean,
    Integer { bits: usize, signed: bool },
    Text,
}

impl ElementType {
    /// From its number in `TensorProto.DataType`.
    pub fn new(code: i64) -> Result<Self, Fault> {
        Ok(match code {
            1 => Self::Float32,
            2 | 3 => Self::Integer { bits: 8, signed: code == 3 },
            4 | 5 => Self::Integer { bits: 16, signed: code == 5 },
            6 | 12 => Self::Integer { bits: 32, signed: code == 6 },
            7 | 13 => Self::Integer { bits: 64, signed: code == 7 },
            8 => Self::Text,
            9 => Self::Boolean,
            10 => Self::Float16,
            11 => Self::Float64,
            16 => Self::BrainFloat16,
            21 | 22 => Self::Integer { bits: 4, signed: code == 22 },
            _ => return Err(Fault::Unsupported(format!("element type {code}"))),
        })
    }

    pub fn integers(self) -> Option<Integers> {
        match self {
            Self::Boolean => Some(Integers::BOOLEAN),
            Self::Integer { bits, signed } => Some(Integers::new(bits as u32, signed)),
            Self::Text => Some(Integers::TEXT),
            _ => None,
        }
    }

    /// Its name, if it is a floating-point type of 16 bits.
    pub fn half_precision(self) -> Option<&'static str> {
        match self {
            Self::Float16 => Some("float16"),
            Self::BrainFloat16 => Some("bfloat16"),
            _ => None,
        }
    }

    fn bits(self) -> usize {
        match self {
            Self::Boolean | Self::Text => 8,
            Self::Float16 | Self::BrainFloat16 => 16,
            Self::Float32 => 32,
            Self::Float64 => 64,
            Self::Integer { bits, .. } => bits,
        }
    }
}

/// `folder` holds the model.
pub fn decode(stored: &proto::Tensor, folder: Option<&Path>, budget: &mut Budget) -> Result<Tensor, Fault> {
    let shape = stored.dims.iter().map(|&extent| usize::try_from(extent)).collect::<Result<Vec<_>, _>>();
    let shape = shape.map_err(|_| Fault::Invalid(format!("the shape {:?}", stored.dims)))?;
    let kind = ElementType::new(stored.data_type.into())?;
    let width = kind.bits().div_ceil(8);
    let size = checked_size(&shape)?;
    budget.store(size)?;
    if kind == ElementType::Text {
        return match stored.string_data.len() {
            count if count == size => Ok(Tensor::from_integers(shape, 0..size as i64).typed(kind.integers())),
            count => Err(Fault::Mismatch(shape, vec![count])),
        };
    }
    let length = (size * kind.bits()).div_ceil(8);
    let bytes =
        if stored.data_location == 1 { external(stored, folder, length)? } else { inline(stored, width) };
    if bytes.len() != length {
        return Err(Fault::DataSize { shape, bytes: bytes.len() });
    }
    let words =
        bytes.chunks(width).map(|word| word.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)));
    let value: fn(u64) -> f64 = match kind {
        ElementType::Float32 => return Tensor::from_singles(shape, bytes),
        ElementType::Boolean | ElementType::Text => {
            return Ok(
                Tensor::from_integers(shape, words.map(|bits| (bits != 0).into())).typed(kind.integers())
            );
        }
        ElementType::Integer { bits, signed } => {
            // A byte holds two numbers of four bits, the first in its low half.
            let words =
                words.flat_map(|word| (0..8).step_by(bits).map(move |shift| word >> shift << (64 - bits)));
            let value = |word: u64| match i64::try_from(word >> (64 - bits)) {
                _ if signed => Element::whole(word as i64 >> (64 - bits)),
                Ok(value) => Element::whole(value),
                Err(_) => Element::Known(dashu_ratio::RBig::from(word).into()),
            };
            return Ok(Tensor::new(shape, words.take(size).map(value)).typed(kind.integers()));
        }
        ElementType::Float16 => half,
        ElementType::BrainFloat16 => |bits| f32::from_bits((bits as u32) << 16).into(),
        ElementType::Float64 => f64::from_bits,
    };
    Tensor::from_floats(shape, words.map(value))
}

/// The value of an IEEE binary16 number.
fn half(bits: u64) -> f64 {
    let (exponent, fraction) = (bits >> 10 & 31, bits & 1023);
    let magnitude = match exponent {
        31 if fraction == 0 => f64::INFINITY,
        31 => f64::NAN,
        0 => fraction as f64,
        _ => ((1024 + fraction) << (exponent - 1)) as f64,
    };
    magnitude / f64::from(1 << 24) * if bits >> 15 == 1 { -1.0 } else { 1.0 }
}

/// The data in the layout of `raw_data`, whichever field holds it.
fn inline(stored: &proto::Tensor, width: usize) -> Bytes {
    if !stored.raw_data.is_empty() {
        return stored.raw_data.clone();
    }
    let mut bytes = Vec::new();
    bytes.extend(stored.float_data.iter().flat_map(|value| value.to_le_bytes()));
    bytes.extend(stored.double_data.iter().flat_map(|value| value.to_le_bytes()));
    bytes.extend(stored.int64_data.iter().flat_map(|value| value.to_le_bytes()));
    bytes.extend(stored.int32_data.iter().flat_map(|value| value.to_le_bytes().into_iter().take(width)));
    bytes.extend(stored.uint64_data.iter().flat_map(|value| value.to_le_bytes().into_iter().take(width)));
    bytes.into()
}

/// At most `length` bytes of a file in `folder` or below it.
fn external(stored: &proto::Tensor, folder: Option<&Path>, length: usize) -> Result<Bytes, Fault> {
    let folder =
        folder.ok_or_else(|| Fault::Unsupported("external data in a model that has no file".into()))?;
    let entry =
        |key: &str| stored.external_data.iter().find(|entry| entry.key == key).map(|entry| &entry.value);
    let number = |key: &str, default: u64| {
        let parsed = entry(key).map_or(Ok(default), |text| text.parse());
        parsed.map_err(|_| Fault::Invalid(format!("the {key} of its external data")))
    };
    let location =
        entry("location").ok_or_else(|| Fault::Missing("the location of its external data".into()))?;
    let (offset, length) = (number("offset", 0)?, length as u64);
    if number("length", length)? != length {
        return Err(Fault::Invalid(format!("the length of its external data, in place of {length},")));
    }
    let unreadable = |error: io::Error| Fault::External(location.clone(), error);
    if !Path::new(location).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
    {
        return Err(Fault::OutsideFolder(location.clone()));
    }
    // A symbolic link may lead out of the folder too.
    let path = folder.join(location).canonicalize().map_err(unreadable)?;
    if !path.starts_with(folder.canonicalize()?) {
        return Err(Fault::OutsideFolder(location.clone()));
    }
    // Opening a pipe would wait for ever.
    if !path.is_file() {
        return Err(unreadable(io::Error::other("it is no regular file")));
    }
    let mut bytes = Vec::new();
    crate::input::note(&path);
    let mut file = File::open(path).map_err(unreadable)?;
    file.seek(SeekFrom::Start(offset)).map_err(unreadable)?;
    file.take(length).read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(bytes.into())
}
