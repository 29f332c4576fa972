//! `--network`, for the commands that read a VNN-LIB property.

use std::path::PathBuf;

use clap::builder::{PathBufValueParser, TypedValueParser};
use icpsolve::{Network, Onnx};

use super::Failure;

#[derive(clap::Args)]
pub struct Networks {
    /// An ONNX file, which may be gzipped. A VNN-LIB 2.0 query takes one for each network by name
    #[arg(long = "network", required = true, value_name = "[NAME=]FILE")]
    #[arg(value_parser = PathBufValueParser::new().map(named_path))]
    files: Vec<(Option<String>, PathBuf)>,
}

/// A path such as `rate=0.1/net.onnx` has no name before it.
fn named_path(given: PathBuf) -> (Option<String>, PathBuf) {
    let named = given.to_str().and_then(|text| text.split_once('='));
    match named.filter(|(name, _)| !name.contains('/') && !given.exists()) {
        Some((name, path)) => (Some(name.into()), path.into()),
        None => (None, given),
    }
}

impl Networks {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().map(|(_, path)| path)
    }

    pub fn models(&self) -> Vec<Onnx> {
        let model = |(name, path): &(Option<String>, PathBuf)| match name {
            Some(name) => Onnx::file(path).named(name),
            None => Onnx::file(path),
        };
        self.files.iter().map(model).collect()
    }

    /// The network of a job that is about just one.
    pub fn only(&self) -> Result<Network, Failure> {
        match &self.models()[..] {
            [model] => Ok(model.read()?),
            models => Err(format!("this job is about one network, but {} were given", models.len()).into()),
        }
    }
}
