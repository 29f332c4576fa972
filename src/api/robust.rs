//! A classifier's robustness, image by image.

use std::path::Path;
use std::time::Duration;

use super::examples::ExampleFolder;
use super::job::Job;
use super::{
    Batch, Column, Error, ErrorKind, Event, Images, Network, Settings, Statistics, Value, Verdict, files,
};
use crate::analysis::batch;
use crate::analysis::certificate::Certificate;
use crate::analysis::classifier::Classifier;
pub use crate::analysis::robust::Status;
use crate::analysis::robust::{Examiner, Finding, Question};
use crate::numbers::Number;

/// What was found out about one image. Its numbers are the nearest doubles.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Robustness {
    pub row: usize,
    /// For regression, 0.
    pub label: usize,
    /// At the given ε, if there was one.
    pub status: Option<Status>,
    /// `Unsat` if the image is robust at the given ε, and `Sat` if it has a `counterexample`.
    pub verdict: Verdict,
    /// In floating point: scaled pixels at which the runtime decides whether the label holds. There are none
    /// if the image is robust or has a counterexample.
    pub point_to_try: Option<Vec<f64>>,
    /// The largest radius that was proved safe.
    pub safe_radius: Option<f64>,
    /// The smallest radius within which a counterexample was found.
    pub broken_radius: Option<f64>,
    /// The class that scores at least as high as the label within that radius. For regression, here and
    /// below, the output that has moved most.
    pub rival: Option<usize>,
    /// Scaled pixels, and the class that scores at least as high there as the label. With an ε, this
    /// is only a counterexample within that ε.
    pub counterexample: Option<(Vec<f64>, usize)>,
    /// The counterexample's inputs `X_i` and scores `Y_i`, exact or enclosed.
    pub model: Vec<(String, Value)>,
    /// For a table with a header: each column that the counterexample changes, with its old and its new value.
    pub changes: Vec<(String, f64, f64)>,
    pub seconds: f64,
    pub statistics: Statistics,
    /// What the image's numbers were divided by.
    pub scale: f64,
    /// The column of a CSV file that was taken for the labels.
    pub label_column: Option<Column>,
    pub warnings: Vec<String>,
    /// Why the image's certificate could not be written.
    pub proof_error: Option<Error>,
    /// The pixels of the counterexample at the broken radius, even if that lies beyond ε.
    closest: Option<Vec<f64>>,
}

/// Decides for each image whether the label holds when every scaled pixel may move by `epsilon`, or
/// all together by that much in [`Settings::norm`], as
/// `icpsolve robust` does. With `radius`, it also brackets the largest safe ε, for 10 s an image unless
/// the settings have a timeout. After a stop, the images that were not finished are missing.
///
/// An `epsilon` such as `age=2,bmi=0.5` gives each named column its own radius and fixes the others. The radii
/// in the results are then multiples of those.
pub fn robust(
    network: &Network,
    images: &Images,
    epsilon: Option<&str>,
    radius: bool,
    settings: &Settings,
) -> Result<Vec<Robustness>, Error> {
    let mut results = Vec::new();
    images.read(network)?.robust(epsilon, radius, settings, |result| {
        results.extend((!settings.stop.is_requested()).then_some(result));
        Ok::<(), Error>(())
    })?;
    results.sort_by_key(|result| result.row);
    Ok(results)
}

impl Batch {
    /// Like [`robust`], but `each` gets every result as soon as it is there, and so not in the order of
    /// the rows. Its first error ends the job. After a stop, it still gets the images that had started.
    pub fn robust<E: From<Error> + Send>(
        &self,
        epsilon: Option<&str>,
        radius: bool,
        settings: &Settings,
        each: impl FnMut(Robustness) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let (epsilon, units) = epsilon.map(|text| self.radius(text)).transpose()?.unzip();
        if epsilon.is_none() && !radius {
            return Err(ErrorKind::Setting.with("give an epsilon, or ask for the radius").into());
        }
        let (question, units) = (&Question::new(epsilon, radius, settings.timeout), units.flatten());
        self.check_classes()?;
        settings.run(|job| {
            job.refuse_parts("a batch of images")?;
            let classifier = Classifier::new(&*self.network.under(job.numerics())?);
            let (predictor, criterion) =
                (classifier.predictor(), self.criterion(&classifier, settings.norm, units.as_deref()));
            if let Some(Err(error)) = settings.proof.as_deref().map(files::create_folder) {
                job.warn(format_args!("{error}; the answers will have no certificates"));
            }
            let tensors =
                self.network.tensors(job.numerics(), job.whole()).filter(|_| settings.proof.is_none());
            let worker = |options| {
                let mut examiner = Examiner::new(&predictor, criterion, tensors.map(|own| &**own), options);
                move |row| self.examine_row(job, &mut examiner, row, question)
            };
            self.distribute(job, worker, each)
        })
    }

    /// Saves a result's counterexample in a folder, beside its original and their difference. It does
    /// nothing for an image that has none or is misclassified.
    pub fn save_counterexample(&self, result: &Robustness, folder: impl AsRef<Path>) -> Result<(), Error> {
        let Some(changed) = result.closest.as_ref().filter(|_| !result.is_misclassified()) else {
            return Ok(());
        };
        if result.row >= self.images.count() || changed.len() != self.network.input_count() {
            return Err(ErrorKind::Images.with("the result is about another batch"));
        }
        ExampleFolder::open(folder.as_ref(), self)?.save_counterexample(result.row, result.label, changed)
    }

    /// Writes `summary.csv` in a folder, with a line for each result.
    pub fn save_summary(&self, results: &[Robustness], folder: impl AsRef<Path>) -> Result<(), Error> {
        ExampleFolder::open(folder.as_ref(), self)?.save_summary(results)
    }

    fn examine_row(&self, job: &Job, examiner: &mut Examiner, row: usize, question: &Question) -> Robustness {
        let path = job.settings.proof.as_ref().map(|folder| batch::certificate_path(folder, row));
        let (mut certificate, refusal) = match Certificate::create(path.as_deref()) {
            Ok(certificate) => (certificate, None),
            Err(refusal) => (Certificate::default(), Some(refusal)),
        };
        let result = |finding: &Finding| self.robustness(job, row, finding, question);
        let progress = |finding: &Finding| job.notify(Event::Robustness(&result(finding)));
        let (pixels, label) = (self.images.pixels(row), self.label(row));
        let mut result = result(&examiner.examine(&pixels, label, question, &mut certificate, &progress));
        result.warnings.extend_from_slice(certificate.warnings());
        result.proof_error = refusal.or(certificate.finish().err()).map(ErrorKind::Write.because());
        result
    }

    fn robustness(&self, job: &Job, row: usize, finding: &Finding, question: &Question) -> Robustness {
        let status = question.status(finding);
        let example = finding.counterexample(status);
        let verdict = match (status, example) {
            (_, Some(_)) => Verdict::Sat,
            (Some(Status::Robust), _) => Verdict::Unsat,
            (Some(_), _) => job.verdict(&finding.undecided),
            (None, _) => Verdict::Unknown,
        };
        let mut model = Vec::new();
        for (letter, values) in example.iter().flat_map(|found| [("X", &found.inputs), ("Y", &found.scores)])
        {
            let names = (0..).map(|index| format!("{letter}_{index}"));
            model.extend(names.zip(values.iter().cloned().map(Value)));
        }
        Robustness {
            row,
            label: finding.label,
            status,
            verdict,
            point_to_try: finding
                .borderline
                .as_deref()
                .filter(|_| verdict == Verdict::Unknown)
                .map(Value::doubles),
            safe_radius: finding.bracket.proved.as_ref().map(Number::nearest),
            broken_radius: finding.bracket.broken.as_ref().map(Number::nearest),
            rival: finding.example.as_ref().map(|example| example.class),
            counterexample: example.map(|example| (Value::doubles(&example.inputs), example.class)),
            model,
            changes: example
                .filter(|_| self.images.is_table)
                .map(|own| self.changes(row, &Value::doubles(&own.inputs)))
                .unwrap_or_default(),
            seconds: finding.seconds,
            statistics: Statistics::new(0.0, finding.seconds, &finding.statistics),
            scale: self.images.scale.nearest(),
            label_column: self.label_column().cloned(),
            warnings: job.warnings(),
            proof_error: None,
            closest: finding.example.as_ref().map(|example| Value::doubles(&example.inputs)),
        }
    }
}

impl Robustness {
    /// The time for each image in a search for the radius, unless the settings have a timeout.
    pub const RADIUS_TIMEOUT: Duration = Question::RADIUS_LIMIT;

    /// Whether the image itself gives another class a score at least as high as the label's.
    pub fn is_misclassified(&self) -> bool {
        self.broken_radius == Some(0.0)
    }
}
