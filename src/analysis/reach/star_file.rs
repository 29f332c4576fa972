//! The stars as a JSON file.

use std::io::{self, Write};

use super::{Reach, StarSet, Stars};

#[derive(serde::Serialize)]
struct StarFile<'a> {
    verdict: &'a str,
    exact: bool,
    inputs: &'a [&'a str],
    outputs: &'a [&'a str],
    input_stars: Vec<StarSet>,
    stars: &'a [StarSet],
    #[serde(skip_serializing_if = "Option::is_none")]
    bad_inputs: Option<&'a [StarSet]>,
}

impl Reach {
    pub fn write_stars(&self, set: &Stars, verdict: &str, out: &mut dyn Write) -> io::Result<()> {
        let names: Vec<&str> = self.specification.names().collect();
        let (inputs, outputs) = names.split_at(self.specification.inputs.len());
        let (exact, bad_inputs) = (set.is_exact, set.is_exact.then_some(&set.bad_inputs[..]));
        let (input_stars, stars) = (self.input_set(), &set.star_sets);
        let file = StarFile { verdict, exact, inputs, outputs, input_stars, stars, bad_inputs };
        Ok(serde_json::to_writer(out, &file)?)
    }
}
