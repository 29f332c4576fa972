//! Joins a VNN-LIB property and its networks into one formula.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::vacuity::InputRegion;
use crate::formula::{Formula, Sort, Term, TermMap};
use crate::input;
use crate::network::{
    self, Applied, Arithmetic, Interface, Layered, Model, Network, NetworkError, Numerics, Port,
};
use crate::solver;
use crate::syntax::objective::{Goal, Objective};
use crate::syntax::source::{Source, SyntaxError};
use crate::syntax::vnnlib::{self, Declaration, Specification, Tensor, Twin};

#[derive(Debug, thiserror::Error)]
pub enum PropertyError {
    #[error("{}: {}", .0.display(), .1)]
    Unreadable(PathBuf, io::Error),
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
    #[error(transparent)]
    Network(#[from] NetworkError),
    #[error(transparent)]
    Misfit(#[from] Misfit),
}

#[derive(Debug, thiserror::Error)]
pub enum Misfit {
    #[error("this property is about one network, but {0} were given")]
    OneNetwork(usize),
    #[error("the query declares several networks, so each model needs its name; on the command line, write --network NAME={}", .0.display())]
    Unnamed(PathBuf),
    #[error("the query declares no network `{0}`")]
    Unknown(String),
    #[error("the network `{0}` is declared equal to another, but its file differs")]
    Unequal(String),
    #[error("the network `{0}` needs one file; on the command line, give --network {0}=FILE once")]
    OneFile(String),
    #[error("the query declares {declared} {side}, but the model has {actual}")]
    Count { side: &'static str, declared: usize, actual: usize },
    #[error("`{name}` has the shape {declared:?}, but the model's tensor {port:?} has {actual:?}")]
    Shape { name: String, declared: Vec<usize>, port: String, actual: Vec<usize> },
}

/// An ONNX file, under its name in a VNN-LIB 2.0 query if it was given one.
#[derive(Clone, Debug)]
pub struct NetworkFile {
    pub name: Option<String>,
    pub path: PathBuf,
    /// The model, if it is in memory. The path then only names it.
    pub bytes: Option<Arc<[u8]>>,
}

impl NetworkFile {
    pub fn new(name: Option<String>, path: PathBuf) -> Self {
        Self { name, path, bytes: None }
    }

    pub fn read(&self, interface: &Interface) -> Result<Model, NetworkError> {
        match &self.bytes {
            Some(bytes) => Model::decode(&self.path, bytes, interface),
            None => Model::read(&self.path, interface),
        }
    }

    fn is_copy_of(&self, other: &Self) -> bool {
        let contents =
            |file: &Self| file.bytes.clone().or_else(|| input::read(&file.path).ok().map(Arc::from));
        (self.path == other.path && self.bytes == other.bytes)
            || contents(self).is_some_and(|own| Some(own) == contents(other))
    }
}

/// The file of each declared network. An `equal-to` network has that of its twin, and may be given
/// the same model once more, as VNN-COMP does.
fn assign<'a>(files: &'a [NetworkFile], declared: &[Declaration]) -> Result<Vec<&'a NetworkFile>, Misfit> {
    let owners: Vec<&Declaration> =
        declared.iter().filter(|network| !matches!(network.twin, Some(Twin::Equal(_)))).collect();
    for file in files {
        match &file.name {
            None if owners.len() > 1 => return Err(Misfit::Unnamed(file.path.clone())),
            Some(name) if declared.iter().all(|network| network.name != *name) => {
                return Err(Misfit::Unknown(name.clone()));
            }
            _ => {}
        }
    }
    let mut assigned: Vec<&NetworkFile> = Vec::new();
    for network in declared {
        let mut own = files.iter().filter(|file| file.name.as_ref().is_none_or(|name| *name == network.name));
        assigned.push(match (network.twin, own.next(), own.next()) {
            (Some(Twin::Equal(twin)), ..) => {
                let mut named = files.iter().filter(|file| file.name.as_ref() == Some(&network.name));
                if !named.all(|file| file.is_copy_of(assigned[twin])) {
                    return Err(Misfit::Unequal(network.name.clone()));
                }
                assigned[twin]
            }
            (_, Some(file), None) => file,
            _ => return Err(Misfit::OneFile(network.name.clone())),
        });
    }
    Ok(assigned)
}

/// Which networks keep their tensors whole, if they can.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Whole {
    #[default]
    None,
    /// Those that are too large for terms.
    Large,
    All,
}

impl Whole {
    /// Terms have far tighter bounds for products and composite functions, so those stay tensors only in a heavy network.
    pub fn admits(self, Layered { layers, .. }: &Layered) -> bool {
        match self {
            Self::None => false,
            Self::Large => solver::is_large(layers),
            Self::All => layers.is_plain() || solver::is_heavy(layers),
        }
    }
}

/// A network in the form that a property uses.
#[derive(Debug)]
pub enum Reading {
    Terms(Arc<Network>),
    Tensors(Arc<Layered>),
}

impl Reading {
    pub fn of(model: &Model, whole: Whole) -> Result<Self, NetworkError> {
        let layered =
            (whole != Whole::None).then(|| model.layered()).flatten().filter(|own| whole.admits(own));
        layered.map_or_else(|| Ok(Self::Terms(model.network()?.into())), |own| Ok(Self::Tensors(own.into())))
    }

    /// The inputs and the outputs.
    pub fn ports(&self) -> [&[Port]; 2] {
        match self {
            Self::Terms(network) => [network.inputs(), network.outputs()],
            Self::Tensors(network) => [std::slice::from_ref(&network.input), &network.outputs],
        }
    }

    pub fn warnings(&self) -> &[String] {
        match self {
            Self::Terms(network) => network.warnings(),
            Self::Tensors(network) => &network.warnings,
        }
    }
}

/// Constraints on the inputs and outputs of networks, which together describe a violation.
#[derive(Default)]
pub struct Property {
    pub formula: Formula,
    pub constraints: Vec<Term>,
    pub objective: Option<Objective>,
    /// Every input and output, under the property's name for it.
    pub named: Vec<(String, Term)>,
    /// The inputs and outputs among `named`, network after network.
    pub inputs: Vec<Term>,
    pub outputs: Vec<Term>,
    /// How a VNN-LIB 2.0 query groups `named`; empty for VNN-LIB 1.0.
    pub tensors: Vec<Tensor>,
    /// If the outputs are kept apart: the variable that stands for each, and its term.
    pub stand_ins: Option<TermMap<Term>>,
    /// The inputs that the property is about.
    pub region: InputRegion,
    pub warnings: Vec<String>,
    pub numerics: Numerics,
    /// If its one network has stayed whole. Its last layer is then a list of variables, which `formula` leaves free.
    pub network: Option<Applied>,
    whole: Whole,
}

impl Property {
    /// One with no constraints yet, and its terms `X_i` and `Y_i`.
    pub fn about(network: &Reading) -> (Self, Vec<Term>, Vec<Term>) {
        Self::default().declare(network)
    }

    fn declare(self, network: &Reading) -> (Self, Vec<Term>, Vec<Term>) {
        let (mut property, count) = (self, network.ports()[0].iter().map(Port::size).sum());
        let inputs = network::declare_inputs(&mut property.formula, count);
        let outputs = property.apply(network, &inputs).expect("there is a variable for each input");
        for (side, terms) in [("X", &inputs), ("Y", &outputs)] {
            property
                .named
                .extend(terms.iter().enumerate().map(|(index, &term)| (format!("{side}_{index}"), term)));
        }
        (property.inputs, property.outputs) = (inputs.clone(), outputs.clone());
        (property, inputs, outputs)
    }

    pub fn read(
        path: &Path,
        files: &[NetworkFile],
        goal: Option<&Goal>,
        numerics: Numerics,
        whole: Whole,
    ) -> Result<Self, PropertyError> {
        Self { numerics, whole, ..Self::default() }.fill(path, files, goal)
    }

    /// Gives each output a variable of its own. Otherwise a constraint on an output that equals an
    /// input, or another output, could not be told from one on the inputs.
    pub fn read_apart(path: &Path, files: &[NetworkFile]) -> Result<Self, PropertyError> {
        let numerics = Numerics { arithmetic: Some(Arithmetic::Real), ..Numerics::default() };
        Self { stand_ins: Some(TermMap::default()), numerics, ..Self::default() }.fill(path, files, None)
    }

    fn apply(&mut self, network: &Reading, inputs: &[Term]) -> Result<Vec<Term>, NetworkError> {
        let outputs = match network {
            Reading::Terms(network) => network.apply(&mut self.formula, inputs)?,
            Reading::Tensors(network) => {
                self.network.insert(network.apply(&mut self.formula, inputs)).outputs.clone()
            }
        };
        Ok(self.keep_apart(outputs))
    }

    fn keep_apart(&mut self, mut terms: Vec<Term>) -> Vec<Term> {
        if let Some(stand_ins) = &mut self.stand_ins {
            for term in &mut terms {
                let variable = self.formula.variable("output", Sort::Real);
                stand_ins.insert(variable, std::mem::replace(term, variable));
            }
        }
        terms
    }

    fn fill(self, path: &Path, files: &[NetworkFile], goal: Option<&Goal>) -> Result<Self, PropertyError> {
        let source = Source::read(path).map_err(|error| PropertyError::Unreadable(path.into(), error))?;
        let mut property = self.join(&source, files, goal)?;
        let Self { formula, constraints, inputs, outputs, .. } = &property;
        property.region = InputRegion::new(source, formula, constraints, inputs, outputs);
        Ok(property)
    }

    fn join(
        self,
        source: &Source,
        files: &[NetworkFile],
        goal: Option<&Goal>,
    ) -> Result<Self, PropertyError> {
        let Some(mut query) = Specification::read(source)? else {
            let [file] = files else { return Err(Misfit::OneNetwork(files.len()).into()) };
            let model = file.read(&Interface { runtime: self.numerics.runtime(), ..Interface::default() })?;
            let network = Reading::of(&model, self.whole)?;
            let (mut property, inputs, outputs) = self.declare(&network);
            property.warnings = network.warnings().into();
            let formula = &mut property.formula;
            property.constraints = vnnlib::read(source, formula, &inputs, &outputs)?;
            property.objective =
                Objective::read(goal, |term| vnnlib::read_objective(term, formula, &inputs, &outputs))?;
            return Ok(property);
        };
        let (mut property, declared) = (self, query.networks.clone());
        if declared.iter().flat_map(|network| network.inputs.iter().chain(&network.outputs)).any(is_float) {
            property.numerics.arithmetic.get_or_insert(Arithmetic::Float);
        }
        if declared.len() > 1 {
            property.whole = Whole::None;
        }
        for (network, file) in declared.iter().zip(assign(files, &declared)?) {
            property.add_network(&mut query, source, network, file)?;
        }
        let is_real = property.numerics.runtime().is_none();
        if let Some(tensor) = property.tensors.iter().find(|tensor| is_real && is_float(tensor)) {
            let Tensor { name, element_type, .. } = tensor;
            let warning =
                format!("`{name}` is declared as {element_type}, but the verdict is about the real numbers");
            property.warnings.push(warning);
        }
        property.constraints = query.assertions(&mut property.formula)?;
        property.objective = Objective::read(goal, |term| query.objective(term, &mut property.formula))?;
        Ok(property)
    }

    fn add_network(
        &mut self,
        query: &mut Specification,
        source: &Source,
        declared: &Declaration,
        file: &NetworkFile,
    ) -> Result<(), PropertyError> {
        let (hidden, hidden_names): (Vec<Tensor>, _) = declared.hidden.iter().cloned().unzip();
        let input_shapes = declared.inputs.iter().map(|tensor| tensor.shape.clone()).collect();
        let runtime = self.numerics.runtime();
        let network =
            Reading::of(&file.read(&Interface { input_shapes, hidden: hidden_names, runtime })?, self.whole)?;
        let [input_ports, output_ports] = network.ports();
        if !matches!(declared.twin, Some(Twin::Equal(_))) {
            self.warnings.extend_from_slice(network.warnings());
        }
        let counts = [
            ("inputs", declared.inputs.len(), input_ports.len()),
            ("outputs", declared.outputs.len(), output_ports.len() - hidden.len()),
        ];
        if let Some(&(side, stated, actual)) = counts.iter().find(|(_, stated, actual)| stated != actual) {
            let misfit = Misfit::Count { side, declared: stated, actual };
            return Err(source.error_at(&declared.span, misfit.to_string()).into());
        }
        let tensors: Vec<&Tensor> = declared.inputs.iter().chain(&declared.outputs).chain(&hidden).collect();
        for (tensor, port) in tensors.iter().zip(input_ports.iter().chain(output_ports)) {
            // An axis of size 1, such as the batch, changes no element's place.
            let long_axes =
                |shape: &[usize]| shape.iter().copied().filter(|&extent| extent != 1).collect::<Vec<_>>();
            if long_axes(&tensor.shape) != long_axes(&port.shape) {
                let (name, declared) = (tensor.name.clone(), tensor.shape.clone());
                let misfit =
                    Misfit::Shape { name, declared, port: port.name.clone(), actual: port.shape.clone() };
                return Err(source.error_at(&tensor.span, misfit.to_string()).into());
            }
        }
        let inputs = declared.inputs.iter().flat_map(element_names);
        let mut terms: Vec<Term> = inputs.map(|name| self.formula.variable(&name, Sort::Real)).collect();
        let outputs = self.apply(&network, &terms)?;
        self.inputs.extend(&terms);
        self.outputs.extend(&outputs[..declared.outputs.iter().map(Tensor::size).sum()]);
        terms.extend(outputs);
        let mut terms = terms.into_iter();
        let mut bound: Vec<(&Tensor, Vec<Term>)> = tensors
            .into_iter()
            .map(|tensor| (tensor, terms.by_ref().take(tensor.size()).collect()))
            .collect();
        // An answer lists the tensors in the order of their declarations.
        bound.sort_by_key(|(tensor, _)| tensor.span.start);
        for (tensor, terms) in bound {
            query.bind(tensor, &terms)?;
            self.named.extend(element_names(tensor).zip(terms));
            self.tensors.push(tensor.clone());
        }
        Ok(())
    }
}

fn element_names(tensor: &Tensor) -> impl Iterator<Item = String> {
    (0..tensor.size()).map(|position| tensor.element(position))
}

fn is_float(tensor: &Tensor) -> bool {
    !tensor.element_type.eq_ignore_ascii_case("real")
}
