//! Finds the output that is a classifier's label, and with it the classes and their scores.

use super::Run;
use super::operators::{LOOKUPS, RESHAPING};
use super::proto::{Node, ValueInfo};
use crate::network::circuit::{Element, Wire};
use crate::network::classes::Classes;
use crate::network::error::Fault;
use crate::network::tensor::Tensor;

/// The label is the name of the first class with the highest score.
struct Labelling {
    names: Vec<String>,
    scores: Vec<Element>,
}

impl<'a> Run<'a> {
    /// Without a label output, each of the `results` stands for a class.
    pub(super) fn classes(
        &mut self,
        nodes: &[&'a Node],
        outputs: &'a [ValueInfo],
        results: &[Wire],
    ) -> Result<Classes, Fault> {
        let labelling =
            outputs.iter().find_map(|output| self.labelling(nodes, &output.name).transpose()).transpose()?;
        let unnamed =
            || Labelling { names: Vec::new(), scores: results.iter().copied().map(Element::Wire).collect() };
        let Labelling { names, scores } = labelling.unwrap_or_else(unnamed);
        // A masked logit is infinite, and so it is no score.
        let logits =
            Some(self.circuit.logits(&scores)).filter(|all| all.iter().all(|z| z.as_infinity().is_none()));
        let scores = logits.unwrap_or(scores).into_iter().map(|score| self.circuit.wire(score)).collect();
        self.circuit.check().map(|()| Classes { scores, names, threshold: None })
    }

    /// Follows a tensor of one element back to an ArgMax, through at most one table of labels.
    fn labelling(&mut self, nodes: &[&'a Node], output: &'a str) -> Result<Option<Labelling>, Fault> {
        if self.tensor(output)?.size() != 1 {
            return Ok(None);
        }
        let (mut name, mut names) = (output, None);
        for node in nodes.iter().rev() {
            if node.output.first().is_none_or(|first| first != name) {
                continue;
            }
            let attribute = |name: &str| node.attribute.iter().find(|attribute| attribute.name == name);
            let scores = match node.op_type.as_str() {
                // A cast may have changed the label, as one to a Boolean does.
                "Cast" if attribute("to").is_some_and(|to| to.i == 9) => break,
                operator if RESHAPING.contains(&operator) => {
                    name = &node.input[0];
                    continue;
                }
                operator if LOOKUPS.contains(&operator) && names.is_none() => {
                    let Some(table) = self.texts(nodes, &node.input[0])? else { break };
                    (name, names) = (&node.input[1], Some(table));
                    continue;
                }
                "ArgMax" if attribute("select_last_index").is_none_or(|flag| flag.i == 0) => {
                    self.tensor(&node.input[0])?
                }
                "LinearClassifier" if names.is_none() => {
                    let texts = attribute("classlabels_strings").map(|labels| labels.strings.clone());
                    let numbers = attribute("classlabels_ints")
                        .map(|labels| labels.ints.iter().map(i64::to_string).collect());
                    names = texts.filter(|texts| !texts.is_empty()).or(numbers);
                    let Some(scores) = self.raw_scores.get(name) else { break };
                    scores.clone()
                }
                _ => break,
            };
            let names = names.unwrap_or_else(|| (0..scores.size()).map(|class| class.to_string()).collect());
            let is_whole = names.len() == scores.size() && names.len() > 1 && scores.infinity().is_none();
            return Ok(is_whole.then(|| Labelling { names, scores: scores.elements().collect() }));
        }
        Ok(None)
    }

    /// The elements of a tensor as they are written, if it is constant.
    fn texts(&mut self, nodes: &[&'a Node], name: &'a str) -> Result<Option<Vec<String>>, Fault> {
        let table: Tensor = self.tensor(name)?;
        if !table.is_text() {
            return Ok(table.elements().map(|label| label.known().map(ToString::to_string)).collect());
        }
        let constant = nodes.iter().find(|node| node.op_type == "Constant" && node.output[0] == name);
        let stored =
            constant.and_then(|node| node.attribute.first()?.t.as_ref()).or(self.stored.get(name).copied());
        Ok(stored.map(|stored| {
            stored.string_data.iter().map(|text| String::from_utf8_lossy(text).into()).collect()
        }))
    }
}
