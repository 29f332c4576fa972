//! `--out`: the stars as JSON.

use crate::analysis::reach::{Cover, Question, Reach, Record};

#[derive(serde::Serialize)]
pub struct StarFile<'a> {
    verdict: &'a str,
    exact: bool,
    inputs: Vec<&'a str>,
    outputs: Vec<&'a str>,
    input_stars: Vec<Record>,
    stars: &'a [Record],
    #[serde(skip_serializing_if = "Option::is_none")]
    bad_inputs: Option<&'a [Record]>,
}

impl<'a> StarFile<'a> {
    pub fn new(question: &'a Question, reach: &Reach, cover: &'a Cover, verdict: &'a str) -> Self {
        let mut inputs: Vec<&str> = question.names().collect();
        let outputs = inputs.split_off(question.inputs.len());
        let (exact, bad_inputs) = (cover.is_exact, cover.is_exact.then_some(&cover.bad_inputs[..]));
        Self {
            verdict,
            exact,
            inputs,
            outputs,
            input_stars: reach.input_stars(),
            stars: &cover.records,
            bad_inputs,
        }
    }
}
