//! `--report`, for the commands that write a dossier.

use std::path::{Path, PathBuf};

use icpsolve::{Dossier, Error, Settings};

use super::{Failure, output, signals};

#[derive(clap::Args)]
pub struct Report {
    /// Write a dossier for an assessor here: index.html, the certificates and the counterexamples
    #[arg(long, value_name = "DIR")]
    report: Option<PathBuf>,
}

/// A dossier that waits for its job.
pub struct Draft {
    dossier: Dossier,
    proof: PathBuf,
}

impl Report {
    pub fn is_wanted(&self) -> bool {
        self.report.is_some()
    }

    /// Comes before the job, so that a slip does not cost a long run. If there is no `proof` yet, it
    /// becomes a place in the dossier.
    pub fn start<'a>(
        &self,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
        proof: &mut Option<PathBuf>,
    ) -> Result<Option<Draft>, Failure> {
        let Some(folder) = &self.report else { return Ok(None) };
        if let Some(input) =
            inputs.into_iter().find(|input| *input == "-" || (input.exists() && !input.is_file()))
        {
            return Err(format!(
                "--report needs inputs that can be read again, and {} is no file",
                input.display()
            )
            .into());
        }
        let dossier = Dossier::create(folder)?;
        Ok(Some(Draft { proof: proof.get_or_insert_with(|| dossier.next_proof()).clone(), dossier }))
    }
}

/// Has `add` fill the dossier from the certificate, and saves it. There is none after Ctrl-C.
pub fn finish(
    draft: Option<Draft>,
    settings: &Settings,
    add: impl FnOnce(&mut Dossier, &Path, &Settings) -> Result<(), Error>,
) -> Result<(), Failure> {
    let Some(Draft { mut dossier, proof }) = draft else { return Ok(()) };
    if signals::is_interrupted() {
        let kept = proof.exists().then(|| format!("; what was certified is in {}", proof.display()));
        return Err(
            format!("the run was interrupted, so there is no dossier{}", kept.unwrap_or_default()).into()
        );
    }
    add(&mut dossier, &proof, settings)?;
    let faults = dossier.faults();
    output::remark(format_args!("dossier: {}", dossier.save(std::env::current_exe()?)?.display()));
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n").into()) }
}
