//! `icpsolve completions`: teaches a shell the commands and their options.

use std::process::ExitCode;

use clap_complete::Shell;

use super::{Failure, output};

#[derive(clap::Args)]
pub struct Args {
    /// The shell that is to read the script
    shell: Shell,
}

pub fn run(args: Args, mut program: clap::Command) -> Result<ExitCode, Failure> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut program, env!("CARGO_PKG_NAME"), &mut script);
    output::stream(|out| out.write_all(&script))?;
    Ok(ExitCode::SUCCESS)
}
