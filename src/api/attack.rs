//! Adversarial examples that change only a few inputs, as `icpsolve attack` finds them.
//!
//! ```no_run
//! use icpsolve::{Error, Images, Network, Settings, attack};
//!
//! let batch = Images::file("images.csv").read(&Network::read("classifier.onnx")?)?;
//! attack::run(&batch, &attack::Options::default(), &Settings::default(), |finding| {
//!     println!("row {}: {}", finding.row, finding.status.name());
//!     finding.save("found")
//! })?;
//! # Ok::<(), Error>(())
//! ```

use std::path::Path;
use std::time::Duration;

use super::examples::ExampleFolder;
use super::{Batch, Error, ErrorKind, Images, Settings, Statistics, Value, Verdict};
use crate::analysis::attack::{self, Attacker, Strategy, Surrogate, Target, ThreatModel, singles};
pub use crate::analysis::attack::{Order, Search, Select, Status};
use crate::analysis::batch;
use crate::analysis::classifier::{Classifier, Prediction};
use crate::network::images;

/// The searches that ask the solver need not end by themselves.
const SOLVER_TIMEOUT: Duration = Duration::from_secs(10);

/// DeepSHAP runs the network on each image of its background.
const MAX_BACKGROUND: usize = 128;

/// What an attack may change, and how it searches. The defaults are those of the command line with `--json`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The values of k: how many inputs may change, from the smallest number up.
    pub pixels: Vec<usize>,
    /// Each input stays within this share of its own value, as in `0.2`, besides the batch's range.
    pub relative: Option<String>,
    pub select: Select,
    /// What [`Select::Shap`] compares an image with, if not with the batch's images.
    pub background: Option<Images>,
    pub search: Search,
    /// For [`Search::Concolic`].
    pub order: Order,
    /// Whether to spend more bits until each output has a [`point`](Value::point). Without this, a
    /// recurrent network is attacked several times faster, and its outputs may be wide ranges.
    pub refine_outputs: bool,
}

impl Default for Options {
    fn default() -> Self {
        let (relative, select, background, search, order) = Default::default();
        Self {
            pixels: vec![1, 4, 8, 16, 32],
            relative,
            select,
            background,
            search,
            order,
            refine_outputs: true,
        }
    }
}

impl Options {
    /// The time for each image where the settings have no timeout. The greedy search needs no limit.
    pub fn default_timeout(&self) -> Option<Duration> {
        (self.search != Search::Greedy).then_some(SOLVER_TIMEOUT)
    }

    fn strategy(&self, batch: &Batch, settings: &Settings) -> Result<Strategy, Error> {
        let relative = self.relative.as_deref().map(batch::epsilon).transpose();
        let relative = relative.map_err(ErrorKind::Setting.about("relative"))?;
        let threat_model = ThreatModel::new(batch.images.range.clone(), relative)
            .ok_or("the inputs have no known range; give --range LO,HI or --relative SHARE")
            .map_err(ErrorKind::Images.about(batch.path.display()))?;
        let mut counts = self.pixels.clone();
        counts.sort_unstable();
        counts.dedup();
        if counts.first().is_none_or(|&least| least == 0) {
            return Err(ErrorKind::Setting.with("pixels: expected one or more positive numbers"));
        }
        let background = match &self.background {
            _ if self.select != Select::Shap => Vec::new(),
            Some(others) => sample(&others.read(&batch.network)?),
            // An image does not differ from itself.
            None if batch.images.count() == 1 => vec![vec![0.0; batch.network.input_count()]],
            None => sample_rows(&batch.images, &(0..batch.images.count()).collect::<Vec<_>>()),
        };
        let Self { select, search, order, refine_outputs, .. } = *self;
        let limit = settings.timeout.or(self.default_timeout());
        Ok(Strategy { counts, threat_model, select, background, search, order, limit, refine_outputs })
    }
}

fn sample(batch: &Batch) -> Vec<Vec<f32>> {
    sample_rows(&batch.images, batch.rows())
}

/// Images from all over the rows, which may be sorted by class.
fn sample_rows(images: &images::Images, rows: &[usize]) -> Vec<Vec<f32>> {
    rows.iter()
        .step_by(rows.len().div_ceil(MAX_BACKGROUND))
        .map(|&row| singles(&images.pixels(row)))
        .collect()
}

/// What was found out about one image.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    pub row: usize,
    pub status: Status,
    /// The network's own class for the image, whatever the file's label says.
    pub label: Option<usize>,
    /// The network's outputs on the image. Empty if there was no time to compute them.
    pub outputs: Vec<Value>,
    pub example: Option<Example>,
    /// The largest set of inputs of which it is proved that no values of them change the class.
    /// The proof has no certificate.
    pub safe_pixels: Option<Vec<usize>>,
    /// With [`Select::Shap`], the DeepSHAP value of each input.
    pub shap: Option<Vec<f32>>,
    pub statistics: Statistics,
    batch: Batch,
}

/// A changed image that has another class, over the real numbers.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Example {
    /// The value of k at which it was found.
    pub k: usize,
    /// The inputs that differ, in rising order, with their exact new values in the network's units.
    pub changes: Vec<(usize, Value)>,
    pub class: usize,
    pub outputs: Vec<Value>,
}

/// Attacks each row of the batch, and gives each finding to `each` as soon as it is there, so not in the
/// order of the rows. The first error of `each` ends the job. The settings' timeout is for each image.
pub fn run<E: From<Error> + Send>(
    batch: &Batch,
    options: &Options,
    settings: &Settings,
    each: impl FnMut(Finding) -> Result<(), E> + Send,
) -> Result<(), E> {
    if settings.proof.is_some() {
        return Err(ErrorKind::Setting.with("proof: an attack has no certificate").into());
    }
    batch.refuse_tolerance()?;
    settings.refuse_float("an attack")?;
    settings.run(|job| {
        let (strategy, network) = (&options.strategy(batch, settings)?, &*batch.terms);
        let classifier = Classifier::new(network);
        let predictor = &classifier.predictor();
        let target = Target { network, predictor, surrogate: &Surrogate::new(predictor) };
        let worker = |solver| {
            let mut attacker = Attacker::new(target, strategy, solver);
            move |row| Finding::new(batch, row, attacker.attack(&batch.images.pixels(row), row))
        };
        batch.distribute(job, worker, each)
    })
}

impl Finding {
    fn new(batch: &Batch, row: usize, found: attack::Finding) -> Self {
        let outputs = |prediction: Prediction| prediction.outputs.into_iter().map(Value).collect();
        let example = found.attack.and_then(|attack| {
            Some(Example {
                k: attack.count,
                changes: attack.changes.into_iter().map(|(input, value)| (input, Value::of(value))).collect(),
                class: attack.prediction.class()?,
                outputs: outputs(attack.prediction),
            })
        });
        Self {
            row,
            status: found.status,
            label: found.original.as_ref().and_then(Prediction::class),
            outputs: found.original.map(outputs).unwrap_or_default(),
            example,
            safe_pixels: found.safe,
            shap: found.shap,
            statistics: Statistics::new(0.0, found.seconds, &found.statistics),
            batch: batch.clone(),
        }
    }

    /// `Sat` if there is an example. A proof covers only the chosen inputs, so no image is `Unsat`.
    pub fn verdict(&self) -> Verdict {
        match self.status {
            Status::Attacked => Verdict::Sat,
            Status::OutOfTime => Verdict::Timeout,
            Status::Proved | Status::NoneFound | Status::Unclear => Verdict::Unknown,
        }
    }

    /// Saves the example in a folder, if there is one, beside its original and a picture of the changed
    /// pixels.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<(), Error> {
        let (Some(example), Some(label)) = (&self.example, self.label) else { return Ok(()) };
        let exact = |(input, value): &(usize, Value)| {
            Some((*input, value.0.exact()?.clone())).filter(|_| *input < self.batch.network.input_count())
        };
        let changes = example.changes.iter().map(exact).collect::<Option<Vec<_>>>();
        let changes = changes.filter(|_| self.row < self.batch.images.count());
        let changes = changes.ok_or_else(|| ErrorKind::Images.with("the finding does not fit its batch"))?;
        ExampleFolder::open(folder.as_ref(), &self.batch)?.save_attack(self.row, label, &changes)
    }
}

impl Select {
    /// Each choice under its name on the command line.
    pub const NAMES: &[(&str, Self)] =
        &[("gradient", Self::Gradient), ("shap", Self::Shap), ("random", Self::Random)];
}

impl Search {
    /// Each choice under its name on the command line.
    pub const NAMES: &[(&str, Self)] =
        &[("greedy", Self::Greedy), ("concolic", Self::Concolic), ("solve", Self::Solve)];
}

impl Order {
    /// Each choice under its name on the command line.
    pub const NAMES: &[(&str, Self)] = &[("queue", Self::Queue), ("stack", Self::Stack)];
}
