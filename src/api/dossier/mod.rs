//! A dossier for an assessor: what was proved, under which assumptions, and how to check it again.
//!
//! It is made from certificates and the original files alone, so it states only what the checker confirms.

mod entry;
mod example;
mod files;
mod page;
mod script;
mod words;

use std::fs;
use std::path::{Path, PathBuf};

use super::campaign::Results;
use super::checker::{self, Confirmation};
use super::files::{create_folder, save, unwritable};
use super::{Batch, Error, ErrorKind, Input, Observer, Onnx, Settings};
use crate::analysis::batch::certificate_path;
use crate::bench::Row;
use crate::input;
use crate::proof::write_header;
use entry::{Argument, Entry, Statement, Subject};
use files::Files;

const PAGE: &str = "index.html";
const CERTIFICATES: &str = "certificates";
const COUNTEREXAMPLES: &str = "counterexamples";
/// All that a dossier puts in its folder. The page comes last, since it marks the folder as a dossier's.
const CONTENTS: [&str; 6] =
    [CERTIFICATES, COUNTEREXAMPLES, script::NAME, script::ORIGINAL_SUMS, script::OWN_SUMS, PAGE];
/// It is replaced only by another, since a later dossier may be about the files in it.
const QUESTIONS: &str = "questions";

/// A folder with `index.html`, the certificates, the counterexamples, and a script that checks them again.
///
/// Each `add` runs the checker on a certificate, with the arguments of the function in
/// [`checker`](crate::checker). A certificate that is refused or proves nothing is reported as such.
///
/// ```no_run
/// use icpsolve::{Dossier, Onnx, Settings};
///
/// let (mut dossier, mut settings) = (Dossier::create("signoff")?, Settings::default());
/// let (proof, networks) = (dossier.next_proof(), [Onnx::file("train.onnx")]);
/// settings.proof = Some(proof.clone());
/// icpsolve::verify("brakes.vnnlib", &networks, &settings)?;
/// dossier.add_property(proof, "brakes.vnnlib", &networks, &settings)?;
/// dossier.save(std::env::current_exe().unwrap())?;
/// # Ok::<(), icpsolve::Error>(())
/// ```
#[derive(Debug)]
pub struct Dossier {
    folder: PathBuf,
    /// The new contents grow here, so that an older dossier stays whole until they are complete.
    draft: PathBuf,
    entries: Vec<Entry>,
}

impl Dossier {
    /// Saving replaces an older dossier in the folder. Other files in its way are refused now.
    pub fn create(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = folder.as_ref();
        let is_dossier = fs::read_to_string(folder.join(PAGE)).is_ok_and(|text| text.contains(page::MARK));
        if let Some(name) =
            CONTENTS.iter().chain([&QUESTIONS]).find(|name| !is_dossier && folder.join(name).exists())
        {
            let cause = format_args!("it has a `{name}` that is no dossier's; choose another folder");
            return Err(ErrorKind::Write.about(folder.display())(cause));
        }
        create_folder(folder)?;
        let name =
            tempfile::Builder::new().prefix("draft-").tempdir_in(folder).map_err(unwritable(folder))?.keep();
        let draft = folder.join(name.file_name().unwrap_or_default());
        create_folder(&draft.join(CERTIFICATES))?;
        Ok(Self { folder: folder.into(), draft, entries: Vec::new() })
    }

    /// Where the next job can write its certificate, or its folder of them. One from elsewhere is copied.
    pub fn next_proof(&self) -> PathBuf {
        self.draft.join(self.next_name())
    }

    /// Makes a folder for those inputs of the next `add` that have no file of their own. It becomes a part
    /// of the dossier.
    pub fn next_inputs(&self) -> Result<PathBuf, Error> {
        let folder = self.draft.join(QUESTIONS).join((self.entries.len() + 1).to_string());
        create_folder(&folder).map(|()| folder)
    }

    pub fn add_property(
        &mut self,
        proof: impl AsRef<Path>,
        property: impl AsRef<Path>,
        networks: &[Onnx],
        settings: &Settings,
    ) -> Result<(), Error> {
        let (property, kept) = (property.as_ref(), self.next_proof());
        let mut arguments = vec![Argument::file("", property)?];
        for model in networks {
            let name = model.0.name.iter().map(|name| format!("{name}=")).collect::<String>();
            arguments
                .push(Argument::file(&format!("--network={name}"), model.path().unwrap_or(Path::new("")))?);
        }
        keep(proof.as_ref(), &kept)?;
        self.add(Subject::Property, arguments, Statement::File(property.into()), settings, |settings| {
            Ok(vec![checker::property(&kept, property, networks, settings)?])
        })
    }

    pub fn add_formula(
        &mut self,
        proof: impl AsRef<Path>,
        formula: impl AsRef<Path>,
        max_depth: Option<usize>,
        settings: &Settings,
    ) -> Result<(), Error> {
        let (path, kept) = (formula.as_ref(), self.next_proof());
        let mut arguments = vec![Argument::file("", path)?];
        arguments.extend(max_depth.map(|depth| Argument::Text(format!("--max-depth={depth}"))));
        keep(proof.as_ref(), &kept)?;
        self.add(Subject::Formula, arguments, Statement::File(path.into()), settings, |settings| {
            gather(|each| checker::formula(&kept, Input::File(path), max_depth, settings, each))
        })
    }

    pub fn add_images(
        &mut self,
        folder: impl AsRef<Path>,
        batch: &Batch,
        epsilon: Option<&str>,
        settings: &Settings,
    ) -> Result<(), Error> {
        let (kept, network) = (self.next_proof(), &*batch.network.path);
        let mut arguments = vec![Argument::file("", &batch.path)?, Argument::file("--network=", network)?];
        arguments.extend(
            batch.images.labels_file.as_ref().map(|file| Argument::file("--labels=", file)).transpose()?,
        );
        let own = epsilon
            .iter()
            .map(|text| format!("--epsilon={text}"))
            .chain([format!("--norm={}", settings.norm.name())]);
        arguments.extend(own.chain(batch.flags()).map(Argument::Text));
        create_folder(&kept)?;
        let path = |folder: &Path, row| certificate_path(folder, row);
        batch.rows().iter().try_for_each(|&row| keep(&path(folder.as_ref(), row), &path(&kept, row)))?;
        let statement = Statement::Words(words::robustness(batch, epsilon, settings.norm));
        self.add(Subject::Images(batch.clone().into()), arguments, statement, settings, |settings| {
            // The batch is read again, so that the files named are the files checked.
            let batch = batch.read_again()?;
            gather(|each| checker::images(&kept, &batch, epsilon, settings, each))
        })
    }

    /// Adds each row of a campaign that has [kept](crate::campaign::Options::keep_proofs) its certificates,
    /// or for a remainder the whole query. Of the settings, only the stop matters.
    pub fn add_campaign(&mut self, results: &Results, settings: &Settings) -> Result<(), Error> {
        let rows = results.table.rows();
        for Row { run, proof, remarks } in
            rows.ok_or_else(|| ErrorKind::Setting.with("a dossier needs `keep_proofs`"))?
        {
            let own = Settings { stop: settings.stop.clone(), ..Settings::from_flags(&run) };
            let named = run.named_networks.iter().map(|(name, path)| Onnx::file(path).named(name));
            let networks: Vec<Onnx> = run.network.iter().map(Onnx::file).chain(named).collect();
            if networks.is_empty() {
                self.add_formula(proof, &run.input, run.value("--max-depth"), &own)?;
            } else {
                self.add_property(proof, &run.input, &networks, &own)?;
            }
            self.entries.last_mut().into_iter().for_each(|entry| entry.warnings.extend(remarks.clone()));
        }
        Ok(())
    }

    /// A sentence for each certificate that the checker has refused.
    pub fn faults(&self) -> Vec<String> {
        self.entries.iter().filter_map(|entry| entry.refusal.clone()).collect()
    }

    /// Writes the dossier, and gives the page's path. `program` is the executable or the library whose
    /// checksum identifies the build.
    pub fn save(self, program: impl AsRef<Path>) -> Result<PathBuf, Error> {
        let draft = &self.draft;
        let files = Files::new(&self.entries, draft)?;
        script::save(&self.entries, &files, draft)?;
        let text = page::render(&self.entries, &files, &files::sha256(program.as_ref())?);
        save(&draft.join(PAGE), |out| out.write_all(text.as_bytes()))?;
        for name in draft.join(QUESTIONS).exists().then_some(QUESTIONS).into_iter().chain(CONTENTS) {
            let (new, place) = (draft.join(name), self.folder.join(name));
            remove(&place)?;
            new.exists().then(|| fs::rename(new, &place)).transpose().map_err(unwritable(&place))?;
        }
        Ok(self.folder.join(PAGE))
    }

    fn next_name(&self) -> String {
        format!("{CERTIFICATES}/{}.proof", self.entries.len() + 1)
    }

    fn add(
        &mut self,
        subject: Subject,
        mut arguments: Vec<Argument>,
        statement: Statement,
        settings: &Settings,
        check: impl FnOnce(&Settings) -> Result<Vec<Confirmation>, Error> + Send,
    ) -> Result<(), Error> {
        if settings.part.is_some() {
            return Err(ErrorKind::Setting.with("a dossier is about a whole query, and not a part of one"));
        }
        // The job has given the warnings already, and the check is due even if the job's time is up.
        let observer = Observer::new(|_| {});
        let own =
            Settings { timeout: None, observer, leak_memory: false, shows_witness: true, ..settings.clone() };
        let (checked, files) = own.run(|_| Ok::<_, Error>(input::noting_files(|| check(&own))))?;
        let (confirmations, refusal) = match checked {
            Err(error) if error.kind() == ErrorKind::Stopped => return Err(error),
            Err(error) => {
                (Vec::new(), Some(error.to_string().replace(&format!("{}/", self.draft.display()), "")))
            }
            Ok(all) => (all, None),
        };
        let is_float = confirmations.iter().any(|found| found.arithmetic == super::Arithmetic::Float);
        arguments.extend(settings.question_flags().into_iter().map(Argument::Text));
        let (certificates, certificate) = (self.draft.join(CERTIFICATES), self.next_name());
        let mut entry = Entry {
            number: self.entries.len() + 1,
            assumptions: words::assumptions(&subject, settings, is_float),
            files: files
                .into_iter()
                .filter(|file| !file.starts_with(&certificates) && file.is_file())
                .collect(),
            findings: Vec::new(),
            warnings: Vec::new(),
            subject,
            statement,
            arguments,
            certificate,
            refusal,
        };
        confirmations.into_iter().try_for_each(|found| entry.add(found, &self.draft))?;
        self.entries.push(entry);
        Ok(())
    }
}

impl Drop for Dossier {
    /// A certificate that took hours must not be lost with a dossier that failed, so only empty folders go.
    fn drop(&mut self) {
        [&self.draft.join(CERTIFICATES), &self.draft].iter().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}

/// A query that has left no certificate gets one without sections, which the checker reports as such.
fn keep(proof: &Path, kept: &Path) -> Result<(), Error> {
    if !proof.exists() {
        return save(kept, |mut out| write_header(&mut out));
    }
    if proof == kept {
        return Ok(());
    }
    save(kept, |out| std::io::copy(&mut input::open_any_length(proof)?, out).map(drop))
}

fn gather(
    check: impl FnOnce(&mut (dyn FnMut(Confirmation) -> Result<(), Error> + Send)) -> Result<(), Error>,
) -> Result<Vec<Confirmation>, Error> {
    let mut all = Vec::new();
    check(&mut |found| {
        all.push(found);
        Ok(())
    })?;
    Ok(all)
}

fn remove(path: &Path) -> Result<(), Error> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
    .map_err(unwritable(path))
}
