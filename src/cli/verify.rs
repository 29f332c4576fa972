//! In progress.

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<std::process::ExitCode, super::Failure> {
    Err("not built yet".into())
}
