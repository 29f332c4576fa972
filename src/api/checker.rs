//! Holds a certificate against the input that it is about, as `icpsolve check` does.
//!
//! Each function takes the certificate, and then the arguments of the job that wrote it. Of the
//! settings, only the time limit, the stop, the dialect, the arithmetic, the part and the start depth matter. A certificate with
//! a wrong step is an error of the kind [`Certificate`](ErrorKind::Certificate).

use std::fmt;
use std::ops::RangeInclusive;
use std::path::Path;

use super::job::Job;
use super::{
    Arithmetic, Batch, Error, ErrorKind, Halfspace, Input, Network, Norm, Onnx, Settings, Value, Verdict,
};
use crate::analysis::check::{self, Fault, ImageChecker, ScriptChecker, Sections};
use crate::analysis::classifier::Classifier;
use crate::analysis::property::{Property, Whole};
use crate::analysis::vacuity::Trust;
use crate::analysis::{batch, language};
use crate::check::Verdict as Shown;
use crate::formula::TermSet;
use crate::solver::Deadline;
use crate::syntax::hys::{Model, Problem};

/// What a certificate shows about one query. It displays as the line that `icpsolve check` prints.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Confirmation {
    /// `Sat` or `Unsat` is confirmed, and any other verdict confirms nothing.
    pub verdict: Verdict,
    /// Why the certificate does not cover the query, if it does not.
    pub uncertified: Option<String>,
    /// Whether a property is `Unsat` because no input meets the constraints on the inputs.
    pub vacuous: bool,
    /// What the networks compute with.
    pub arithmetic: Arithmetic,
    /// The depths of a transition system that the verdict is about.
    pub depths: Option<RangeInclusive<usize>>,
    /// Whether no run reaches the target at any greater depth either.
    pub safe: bool,
    /// The row of an image, and the label that was defended.
    pub image: Option<(usize, usize)>,
    /// The largest radius around that image that is confirmed safe.
    pub safe_radius: Option<Value>,
    /// The smallest radius with a confirmed counterexample.
    pub broken_radius: Option<Value>,
    pub warnings: Vec<String>,
    norm: Norm,
    is_regression: bool,
    /// For a dossier: the confirmed solution, and how many of its values are a network's inputs. Its outputs follow.
    pub(super) model: Vec<(String, Value)>,
    pub(super) input_count: Option<usize>,
}

impl Confirmation {
    /// Takes the solution that the sections have just shown.
    fn with_solution(self, sections: &mut Sections) -> Self {
        let solution =
            if self.verdict == Verdict::Sat { std::mem::take(&mut sections.solution) } else { Vec::new() };
        Self { model: solution.into_iter().map(|(name, value)| (name, Value(value))).collect(), ..self }
    }
}

impl fmt::Display for Confirmation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut detail = match &self.depths {
            None => String::new(),
            Some(depths) if self.verdict != Verdict::Unsat => format!(" at depth {}", depths.end()),
            Some(depths) if self.safe => format!(" from depth {} on", depths.start()),
            Some(depths) => format!(" from depth {} to {}", depths.start(), depths.end()),
        };
        detail.extend(self.image.map(|(row, _)| format!(" for row {row}")));
        detail
            .extend(self.image.filter(|_| !self.is_regression).map(|(_, label)| format!(", label {label}")));
        detail.extend(self.safe_radius.iter().map(|radius| format!(", safe up to {radius}")));
        detail.extend(self.broken_radius.iter().map(|radius| format!(", counterexample at {radius}")));
        detail.extend(
            self.image
                .filter(|_| self.norm != Norm::Infinity)
                .map(|_| format!(" in the L{} norm", self.norm.name())),
        );
        detail.extend((self.arithmetic == Arithmetic::Float).then_some(", in floating point"));
        match (&self.uncertified, self.verdict) {
            // The reason comes from the file, so it is quoted and cannot pass for a line of its own.
            (Some(reason), _) => write!(out, "no certificate{detail}: {reason:?}"),
            (None, Verdict::Unknown) => write!(out, "confirmed: a safe radius{detail}"),
            (None, verdict) => write!(out, "confirmed: {}{detail}", verdict.name()),
        }
    }
}

/// Checks the certificate of [`solve`](crate::solve) or of an SMT-LIB session. `each` gets a
/// confirmation for each check of a script. For a transition system, it gets one for the depths that
/// are settled, and one for the first depth up to `max_depth` that is not.
pub fn formula<E: From<Error> + Send>(
    proof: impl AsRef<Path>,
    input: Input,
    max_depth: Option<usize>,
    settings: &Settings,
    mut each: impl FnMut(Confirmation) -> Result<(), E> + Send,
) -> Result<(), E> {
    let proof = proof.as_ref();
    settings.run(|job| {
        let (depths, mut sections) = (job.depths(max_depth)?, job.open_sections(proof)?);
        let source = match input.open()?.0 {
            language::Input::Hys(source) => source,
            language::Input::SmtLib(script, name) => {
                let mut checker = ScriptChecker::new(script, &name, sections);
                while let Some(shown) = checker.check_next().map_err(refusal)? {
                    each(job.confirmation(shown).with_solution(&mut checker.sections))?;
                }
                return Ok(());
            }
        };
        let (Model { mut formula, problem, .. }, _) = job.read_hys(&source)?;
        match problem {
            Problem::Constraints(constraints) => {
                let shown = sections.check_only(&mut formula, &constraints).map_err(refusal)?;
                job.discard(formula);
                each(job.confirmation(shown).with_solution(&mut sections))
            }
            Problem::System(system) => {
                let spans = check::system(formula, system, depths, &mut sections).map_err(refusal)?;
                spans.into_iter().try_for_each(|check::Span { verdict, depths, is_safe }| {
                    each(Confirmation {
                        depths: Some(depths),
                        safe: is_safe,
                        ..job.confirmation(verdict).with_solution(&mut sections)
                    })
                })
            }
        }
    })
}

/// Checks the certificate of [`verify`](crate::verify).
pub fn property(
    proof: impl AsRef<Path>,
    property: impl AsRef<Path>,
    networks: &[Onnx],
    settings: &Settings,
) -> Result<Confirmation, Error> {
    let (proof, path) = (proof.as_ref(), property.as_ref());
    settings.run(|job| job.confirm(proof, |whole| job.read_property(path, networks, whole)))
}

/// Checks the certificate of [`verify_box`](crate::verify_box).
pub fn box_property(
    proof: impl AsRef<Path>,
    network: &Network,
    ends: &[(f64, f64)],
    unsafe_regions: &[Vec<Halfspace>],
    settings: &Settings,
) -> Result<Confirmation, Error> {
    let proof = proof.as_ref();
    settings.run(|job| job.confirm(proof, |whole| job.box_property(network, ends, unsafe_regions, whole)))
}

/// Checks the folder of certificates that [`robust`](crate::robust) filled. `each` gets a confirmation
/// for each row, whose verdict is the one that `robust` gives for the confirmed radii. So without an
/// `epsilon`, it is `Sat` if there is a counterexample, and otherwise `Unknown`.
pub fn images<E: From<Error> + Send>(
    folder: impl AsRef<Path>,
    batch: &Batch,
    epsilon: Option<&str>,
    settings: &Settings,
    mut each: impl FnMut(Confirmation) -> Result<(), E> + Send,
) -> Result<(), E> {
    let (epsilon, units) = epsilon.map(|text| batch.radius(text)).transpose()?.unzip();
    let (folder, units, is_regression) = (folder.as_ref(), units.flatten(), batch.tolerance().is_some());
    batch.check_classes()?;
    settings.run(|job| {
        // Opening a certificate may tell the arithmetic.
        job.open_sections(&batch::certificate_path(folder, batch.rows()[0]))?;
        batch.warn(job);
        let classifier = Classifier::new(&*batch.network.under(job.numerics())?);
        let checker = ImageChecker {
            images: &batch.images,
            criterion: batch.criterion(&classifier, settings.norm, units.as_deref()),
        };
        let outputs = (0..).map(|at| format!("Y_{at}")).zip(classifier.outputs.iter().copied());
        let ports: Vec<_> =
            batch.input_names().into_iter().zip(classifier.inputs.iter().copied()).chain(outputs).collect();
        for &row in batch.rows() {
            let mut sections = job.open_sections(&batch::certificate_path(folder, row))?;
            sections.shown.iter_mut().for_each(|shown| shown.clone_from(&ports));
            let (label, bracket) = checker.check(row, &mut sections).map_err(refusal)?;
            let unsettled = || job.confirmation(Shown::Nothing("no section settles the radius".into()));
            let confirmation = match epsilon.as_ref().map(|epsilon| bracket.is_safe(epsilon)) {
                Some(Some(true)) => job.confirmation(Shown::Unsat),
                Some(Some(false)) => job.confirmation(Shown::Sat),
                None if bracket.broken.is_some() => job.confirmation(Shown::Sat),
                None if bracket.proved.is_some() => Confirmation { uncertified: None, ..unsettled() },
                _ => unsettled(),
            };
            let (safe_radius, broken_radius) = (bracket.proved.map(Value::of), bracket.broken.map(Value::of));
            let (image, input_count) = (Some((row, label)), Some(classifier.inputs.len()));
            each(Confirmation {
                image,
                safe_radius,
                broken_radius,
                is_regression,
                input_count,
                ..confirmation.with_solution(&mut sections)
            })?;
        }
        Ok(())
    })
}

impl Job<'_> {
    fn open_sections(&self, proof: &Path) -> Result<Sections, Error> {
        let mut sections =
            Sections::open(proof, Deadline::new(self.deadline, &self.options.stop)).map_err(refusal)?;
        self.default_to(sections.arithmetic().map_err(refusal)?);
        sections.part = self.read_part()?.map(|part| part.cube);
        sections.surroundings().helpers = self.options.threads - 1;
        sections.shown = self.settings.shows_witness.then(Vec::new);
        Ok(sections)
    }

    fn confirm(
        &self,
        proof: &Path,
        read: impl FnOnce(Whole) -> Result<Property, Error>,
    ) -> Result<Confirmation, Error> {
        let mut sections = self.open_sections(proof)?;
        let property = read(if sections.is_on_tensors { Whole::All } else { Whole::None })?;
        let Property { mut formula, constraints, region, mut named, inputs, network, .. } = property;
        sections.surroundings().network = network.map(|own| own.application);
        if let Some(shown) = &mut sections.shown {
            // An output may be the very term of an input, so only a term's first name counts as the input's.
            let mut unseen: TermSet = inputs.iter().copied().collect();
            shown.extend(named.extract_if(.., |(_, term)| unseen.remove(term)));
            shown.append(&mut named);
        }
        let shown = sections.check_only(&mut formula, &constraints).map_err(refusal)?;
        self.discard(formula);
        let vacuous = shown == Shown::Unsat && self.judge_region(&region, Trust::Checker);
        Ok(Confirmation {
            vacuous,
            input_count: Some(inputs.len()),
            ..self.confirmation(shown).with_solution(&mut sections)
        })
    }

    fn confirmation(&self, shown: Shown) -> Confirmation {
        let (verdict, uncertified) = match shown {
            Shown::Sat => (Verdict::Sat, None),
            Shown::Unsat => (Verdict::Unsat, None),
            Shown::Nothing(reason) => (Verdict::Unknown, Some(reason)),
        };
        Confirmation {
            verdict,
            uncertified,
            vacuous: false,
            arithmetic: self.numerics().arithmetic.unwrap_or(Arithmetic::Real),
            depths: None,
            safe: false,
            image: None,
            safe_radius: None,
            broken_radius: None,
            warnings: self.warnings(),
            norm: self.settings.norm,
            is_regression: false,
            model: Vec::new(),
            input_count: None,
        }
    }
}

fn refusal(fault: Fault) -> Error {
    match fault {
        Fault::Certificate(_) => ErrorKind::Certificate.with(fault),
        Fault::Script(_) => ErrorKind::Text.with(fault),
        Fault::Stopped => ErrorKind::Stopped.with(fault),
    }
}
