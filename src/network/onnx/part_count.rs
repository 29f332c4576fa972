//! Counts the parts of a model before it is decoded, since two bytes can decode to hundreds.

use prost::decode_length_delimiter as varint;

use crate::network::error::Fault;

/// Nodes, attributes, tensors and names all count.
const MAX_PARTS: usize = 2_000_000;

/// The fields of a message in `proto` that are messages with parts of their own, by number.
struct Nesting(&'static [(usize, Nesting)]);

const FLAT: Nesting = Nesting(&[]);
const TENSOR: Nesting = FLAT;
const NODE: Nesting = Nesting(&[(5, Nesting(&[(5, TENSOR)]))]);
const VALUE_INFO: Nesting = Nesting(&[(2, Nesting(&[(1, Nesting(&[(2, FLAT)]))]))]);
const MODEL: Nesting =
    Nesting(&[(7, Nesting(&[(1, NODE), (5, TENSOR), (11, VALUE_INFO), (12, VALUE_INFO)]))]);

pub fn check(model: &[u8]) -> Result<(), Fault> {
    let mut parts = 0;
    count(model, &MODEL, &mut parts);
    if parts > MAX_PARTS {
        return Err(Fault::TooLarge("the graph".into(), MAX_PARTS, "nodes, attributes, tensors and names"));
    }
    Ok(())
}

/// Adds the fields that have a length. It stops at a fault, which the decoder then reports.
fn count(mut message: &[u8], nesting: &Nesting, parts: &mut usize) -> Option<()> {
    while !message.is_empty() && *parts <= MAX_PARTS {
        let key = varint(&mut message).ok()?;
        let (number, wire_type) = (key >> 3, key & 7);
        let length = match wire_type {
            _ if number == 0 => return None,
            0 => varint(&mut message).map(|_| 0).ok()?,
            1 => 8,
            2 => varint(&mut message).ok()?,
            5 => 4,
            _ => 0,
        };
        let field = message.split_off(..length)?;
        if wire_type == 2 {
            *parts += 1;
            if let Some((_, inner)) = nesting.0.iter().find(|(known, _)| *known == number) {
                count(field, inner, parts);
            }
        }
    }
    Some(())
}
