//! `--network`, for the commands that read a VNN-LIB property.

use std::path::{Path, PathBuf};

use clap::builder::{PathBufValueParser, TypedValueParser};

use super::Failure;
use super::optimise::Goal;
use crate::analysis::property::{NetworkFile, Property, only_network};
use crate::network::Network;

#[derive(clap::Args)]
pub struct Networks {
    /// An ONNX file, which may be gzipped. A VNN-LIB 2.0 query takes one for each network by name
    #[arg(long = "network", required = true, value_name = "[NAME=]FILE")]
    #[arg(value_parser = PathBufValueParser::new().map(network_file))]
    pub files: Vec<NetworkFile>,
}

/// A path such as `rate=0.1/net.onnx` has no name before it.
fn network_file(given: PathBuf) -> NetworkFile {
    let named = given.to_str().and_then(|text| text.split_once('='));
    match named.filter(|(name, _)| !name.contains('/') && !given.exists()) {
        Some((name, path)) => NetworkFile::new(Some(name.into()), path.into()),
        None => NetworkFile::new(None, given),
    }
}

impl Networks {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().map(|file| &file.path)
    }

    pub fn only(&self) -> Result<Network, Failure> {
        Ok(only_network(&self.files)?)
    }

    pub fn property(&self, path: &Path, goal: &Goal) -> Result<Property, Failure> {
        Ok(Property::read(path, &self.files, goal.stated().as_ref())?)
    }
}
