//! `icpsolve supports`: the capabilities that VNN-LIB 2.0 lets a client ask about.

use std::process::ExitCode;

use icpsolve::Network;

use super::options::one_of;
use super::{Failure, output};

/// Gives the lines of an answer.
type Capability = fn() -> String;

const CAPABILITIES: &[(&str, Capability)] = &[
    ("--onnx-opset-versions", || {
        let (oldest, newest) = Network::supported_opsets();
        format!("{oldest}\n{newest}")
    }),
    ("--onnx-element-types", || "real\nfloat16\nbfloat16\nfloat32\nfloat64".into()),
    ("--onnx-operators", || Network::supported_operators().join("\n")),
    ("--vnnlib-versions", || "1.0\n2.0".into()),
    ("--hidden-node-theories", || "NH\nH".into()),
    ("--multiple-input-output-theories", || "SIO\nMIO".into()),
    ("--multiple-network-theories", || "SNET\nMENET\nMINET\nMNET".into()),
    ("--multiple-node-comparison-theories", || "SNC\nMNC".into()),
    ("--arithmetic-complexity-theories", || "BND\nOUTC\nLIN\nPOLY".into()),
    ("--optimised-disjunctive-reasoning", || "true".into()),
    ("--serialise-assignments", || "false".into()),
    ("--unsat-proofs", || "false".into()),
];

#[derive(clap::Args)]
pub struct Args {
    /// What to ask about
    #[arg(allow_hyphen_values = true, value_parser = one_of(CAPABILITIES))]
    capability: Capability,
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    output::print(format_args!("{}\n", (args.capability)()))?;
    Ok(ExitCode::SUCCESS)
}
