//! The settings that a campaign compares.

use std::fmt;

/// A value for each option that the campaign varies.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Configuration(Vec<(&'static str, String)>);

impl Configuration {
    /// Every combination of the options' values. An option without values keeps its default.
    pub fn product(options: &[(&'static str, &[String])]) -> Vec<Self> {
        let mut all = vec![Self::default()];
        for &(option, values) in options.iter().filter(|(_, values)| !values.is_empty()) {
            for stem in std::mem::take(&mut all) {
                for value in values {
                    let longer = Self([&stem.0[..], &[(option, value.clone())]].concat());
                    if !all.contains(&longer) {
                        all.push(longer);
                    }
                }
            }
        }
        all
    }

    pub fn flags(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|(option, value)| [option, value.as_str()])
    }

    /// Whether just one option differs, so that a comparison shows that option's effect.
    pub fn is_neighbour(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).filter(|(ours, theirs)| ours != theirs).count() == 1
    }
}

impl fmt::Display for Configuration {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values: Vec<&str> = self.0.iter().map(|(_, value)| value.as_str()).collect();
        if values.is_empty() { out.pad("default") } else { out.pad(&values.join("-")) }
    }
}
