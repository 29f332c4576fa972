//! Tensors that a model stores, in its own file or beside it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Component, Path};

use prost::bytes::Bytes;

use super::proto;
use crate::network::budget::Budget;
use crate::network::error::Fault;
use crate::network::tensor::{Integers, Tensor, checked_size};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ElementType {
    Float16,
    BrainFloat16,
    Float32,
    Float64,
    Boolean,
    Integer { bytes: usize, signed: bool },
}

impl ElementType {
    /// From its number in `TensorProto.DataType`.
    pub fn new(code: i64) -> Result<Self, Fault> {
        Ok(match code {
            1 => Self::Float32,
            2 | 3 => Self::Integer { bytes: 1, signed: code == 3 },
            4 | 5 => Self::Integer { bytes: 2, signed: code == 5 },
            6 => Self::Integer { bytes: 4, signed: true },
            7 => Self::Integer { bytes: 8, signed: true },
            9 => Self::Boolean,
            10 => Self::Float16,
            11 => Self::Float64,
            16 => Self::BrainFloat16,
            _ => return Err(Fault::Unsupported(format!("element type {code}"))),
        })
    }

    pub fn integers(self) -> Option<Integers> {
        match self {
            Self::Boolean => Some(Integers::BOOLEAN),
            Self::Integer { bytes, signed } => Some(Integers { bits: 8 * bytes as u32, signed }),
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

    fn bytes(self) -> usize {
        match self {
            Self::Boolean => 1,
            Self::Float16 | Self::BrainFloat16 => 2,
            Self::Float32 => 4,
            Self::Float64 => 8,
            Self::Integer { bytes, .. } => bytes,
        }
    }
}

/// `folder` holds the model.
pub fn decode(stored: &proto::Tensor, folder: Option<&Path>, budget: &mut Budget) -> Result<Tensor, Fault> {
    let shape = stored.dims.iter().map(|&extent| usize::try_from(extent)).collect::<Result<Vec<_>, _>>();
    let shape = shape.map_err(|_| Fault::Invalid(format!("the shape {:?}", stored.dims)))?;
    let kind = ElementType::new(stored.data_type.into())?;
    let width = kind.bytes();
    let size = checked_size(&shape)?;
    budget.store(size)?;
    let length = size * width;
    let bytes =
        if stored.data_location == 1 { external(stored, folder, length)? } else { inline(stored, width) };
    if bytes.len() != length {
        return Err(Fault::DataSize { shape, bytes: bytes.len() });
    }
    let words =
        bytes.chunks(width).map(|word| word.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)));
    let spare = 64 - 8 * width;
    let value: fn(u64) -> f64 = match kind {
        ElementType::Float32 => return Tensor::from_singles(shape, bytes),
        ElementType::Boolean => {
            return Ok(
                Tensor::from_integers(shape, words.map(|bits| (bits != 0).into())).typed(kind.integers())
            );
        }
        ElementType::Integer { signed, .. } => {
            let value = |bits: u64| if signed { (bits << spare) as i64 >> spare } else { bits as i64 };
            return Ok(Tensor::from_integers(shape, words.map(value)).typed(kind.integers()));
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
    let mut file = File::open(path).map_err(unreadable)?;
    file.seek(SeekFrom::Start(offset)).map_err(unreadable)?;
    file.take(length).read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(bytes.into())
}
