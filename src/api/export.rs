//! A network and a property as one `.hys` formula.

use std::fmt;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::{Batch, Encoding, Error, ErrorKind, Network, Observer, Onnx, Settings, files};
use crate::analysis::classifier::Classifier;
use crate::analysis::property::{Property, Reading, Whole};
use crate::input;
use crate::network::properties;
pub use crate::network::properties::Scenario;
use crate::syntax::hys;

/// A `.hys` formula whose solutions violate a property of a network, as `icpsolve export` writes it.
pub struct Export {
    property: Property,
    /// The comment at the top of the file.
    header: String,
    encoding: Encoding,
}

impl Export {
    /// The property in a VNN-LIB 1.0 or 2.0 file.
    pub fn property(path: impl AsRef<Path>, networks: &[Onnx]) -> Result<Self, Error> {
        let (path, quiet) =
            (path.as_ref(), Settings { observer: Observer::new(|_| {}), ..Settings::default() });
        let property = quiet.run(|job| {
            job.default_to(super::Arithmetic::Real);
            job.read_property(path, networks, Whole::None)
        })?;
        let names: Vec<String> = networks.iter().map(|model| file_name(&model.0.path)).collect();
        Ok(Self::new(property, &names.join(", "), &file_name(path)))
    }

    /// That the network advises braking throughout a scenario of the ETCS study.
    pub fn etcs(network: &Network, scenario: Scenario) -> Result<Self, Error> {
        let (mut property, inputs, outputs) = Property::about(&Reading::Terms(network.terms()?));
        let (Ok(inputs), Ok(outputs)) = (inputs[..].try_into(), outputs[..].try_into()) else {
            return Err(network.misfit(&format!(
                "an ETCS network has 3 inputs and 2 outputs, but this one has {} and {}",
                inputs.len(),
                outputs.len()
            )));
        };
        property.constraints = scenario.violation(&mut property.formula, inputs, outputs);
        property.warnings = network.warnings().into();
        Ok(Self::new(property, &file_name(&network.path), &format!("ETCS scenario {scenario:?}")))
    }

    /// That the label beats the `rival`, or without one every other class, within `epsilon` of the
    /// batch's first chosen image.
    pub fn image(batch: &Batch, epsilon: &str, rival: Option<usize>) -> Result<Self, Error> {
        let ((radius, units), row) = (batch.radius(epsilon)?, batch.rows()[0]);
        batch.refuse_tolerance()?;
        batch.check_classes()?;
        let (mut property, inputs, _) = Property::about(&Reading::Terms(batch.terms.clone()));
        let (_, scores) = batch.terms.apply_classifier(&mut property.formula, &inputs);
        let (formula, pixels, count) = (&mut property.formula, batch.images.pixels(row), scores.len());
        let label = batch
            .label(row)
            .unwrap_or_else(|| Classifier::new(&batch.terms).predictor().classify_fully(&pixels).label());
        let (rivals, who) = match rival {
            Some(class) if class >= count => {
                let cause =
                    format!("there is no class {class}: the network has {count} classes, counted from 0");
                return Err(ErrorKind::Setting.with(cause));
            }
            Some(class) if class == label => {
                let cause = format!("class {class} is the image's label, so it is no rival");
                return Err(ErrorKind::Setting.with(cause));
            }
            Some(class) => (class..class + 1, format!("class {class}")),
            None => (0..count, "every other class".into()),
        };
        let ends = properties::epsilon_box(&pixels, (&radius, units.as_deref()), batch.images.range.as_ref());
        property.constraints = properties::in_box(formula, &inputs, &ends);
        property.constraints.push(properties::rival_wins(formula, &scores, label, rivals));
        property.warnings = batch.warnings().into();
        let (file, epsilon) = (file_name(&batch.path), units.map_or(radius.to_string(), |_| epsilon.into()));
        let subject = format!("class {label} beats {who} within {epsilon} of row {row} of {file}\n{batch}");
        Ok(Self::new(property, &file_name(&batch.network.path), &subject))
    }

    fn new(property: Property, networks: &str, subject: &str) -> Self {
        let header = format!("Network: {networks}\nProperty: {subject}\nA solution violates the property.");
        Self { property, header, encoding: Encoding::Dedicated }
    }

    /// How to state each sigmoid. The default is `Dedicated`.
    pub fn encoding(self, encoding: Encoding) -> Self {
        Self { encoding, ..self }
    }

    /// What a user should know about the networks and the property.
    pub fn warnings(&self) -> &[String] {
        &self.property.warnings
    }

    pub fn write(&self, out: impl Write) -> io::Result<()> {
        let (Property { formula, constraints, named, .. }, mut out) = (&self.property, BufWriter::new(out));
        hys::write(&mut out, formula, constraints, named, self.encoding, &self.header)?;
        out.flush()
    }

    /// Writes the whole file, or leaves the older one. A `.gz` file is packed.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        files::save(path, |file| {
            if !input::is_packed(path) {
                return self.write(file);
            }
            let mut packer = flate2::write::GzEncoder::new(file, flate2::Compression::fast());
            self.write(&mut packer as &mut dyn Write).and_then(|()| packer.try_finish())
        })
    }
}

impl fmt::Debug for Export {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Export").field("header", &self.header).finish_non_exhaustive()
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}
