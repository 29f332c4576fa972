//! VNN-LIB 2.0: declared networks, then assertions over the elements of their tensors.

use std::ops::Range;

use crate::formula::{Formula, Sort, Term};
use crate::syntax::limit::{Excess, MAX_AXES, MAX_TENSORS};
use crate::syntax::sexpr::{self, Items, Located, Sexpr};
use crate::syntax::smtlib::{self, Cause, Symbols, arguments, head};
use crate::syntax::source::{Source, SyntaxError};

#[derive(Debug, thiserror::Error)]
enum Flaw {
    #[error(transparent)]
    Syntax(#[from] Cause),
    #[error("the version {0} is not supported: write <2.0>, or for VNN-LIB 1.0 leave this line out")]
    Version(String),
    #[error("the element type `{0}` is not supported; the floating-point types and `real` are")]
    ElementType(String),
    #[error("no network `{0}` is declared before this one")]
    UnknownTwin(String),
    #[error("the inputs and outputs must have the shapes of those of `{0}`")]
    UnlikeTwin(String),
    #[error("`{name}` has the shape {shape:?}, but the network's tensor has {count} elements")]
    Size { name: String, shape: Vec<usize>, count: usize },
    #[error("`{element}` is no element of `{name}`, whose shape is {shape:?}")]
    Index { element: String, name: String, shape: Vec<usize> },
}

type Fault<'a> = Located<'a, Flaw>;

/// How a network relates to an earlier one, given by its position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Twin {
    /// The same model.
    Equal(usize),
    /// The same graph, with weights of its own.
    Isomorphic(usize),
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub name: String,
    pub twin: Option<Twin>,
    /// These match the model's by position.
    pub inputs: Vec<Tensor>,
    pub outputs: Vec<Tensor>,
    /// Each with the name of the ONNX node output that it stands for.
    pub hidden: Vec<(Tensor, String)>,
    /// Where the name stands in the source.
    pub span: Range<usize>,
}

#[derive(Clone, Debug)]
pub struct Tensor {
    pub name: String,
    pub element_type: String,
    pub shape: Vec<usize>,
    pub span: Range<usize>,
}

impl Tensor {
    /// The number of elements. Reading has made sure that it fits.
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    /// The name of an element in row-major order, such as `X[0,2]`. A scalar's is its own.
    pub fn element(&self, mut position: usize) -> String {
        let mut indices = Vec::new();
        for extent in self.shape.iter().rev() {
            indices.push((position % extent).to_string());
            position /= extent;
        }
        indices.reverse();
        if indices.is_empty() { self.name.clone() } else { format!("{}[{}]", self.name, indices.join(",")) }
    }
}

/// A VNN-LIB 2.0 file that is being read. Look at its `networks`, [`bind`](Self::bind) each of their tensors, and
/// then take its [`assertions`](Self::assertions).
pub struct Specification<'a> {
    pub networks: Vec<Declaration>,
    source: &'a Source,
    /// The text after the declarations.
    body: &'a str,
    symbols: Symbols,
}

impl<'a> Specification<'a> {
    /// Reads the declarations, unless the source has no version and so is in VNN-LIB 1.0.
    pub fn read(source: &'a Source) -> Result<Option<Self>, SyntaxError> {
        let mut query =
            Self { networks: Vec::new(), source, body: source.content(), symbols: Symbols::over_reals() };
        let Some(version) = query.take("vnnlib-version")? else { return Ok(None) };
        let [number] =
            arguments(version.root(), "(vnnlib-version <2.0>)").map_err(|fault| fault.in_source(source))?;
        // The grammar asks for angle brackets, but the version is just as clear without them.
        if !number.text().trim_start_matches('<').starts_with("2.") {
            return Err(number.fault(Flaw::Version(number.to_string())).in_source(source));
        }
        while let Some(tree) = query.take("declare-network")? {
            query.declare(tree.root()).map_err(|fault| fault.in_source(source))?;
        }
        if query.networks.is_empty() {
            return Err(
                source.error(query.body.trim_start(), Cause::Expected("(declare-network ...)").to_string())
            );
        }
        Ok(Some(query))
    }

    /// Lets the elements of `tensor` stand for `terms`, in row-major order.
    pub fn bind(&mut self, tensor: &Tensor, terms: &[Term]) -> Result<(), SyntaxError> {
        let Tensor { name, shape, span, .. } = tensor;
        let locate = |flaw: Flaw| self.source.error_at(span, flaw.to_string());
        if tensor.size() != terms.len() {
            return Err(locate(Flaw::Size { name: name.clone(), shape: shape.clone(), count: terms.len() }));
        }
        for (position, &term) in terms.iter().enumerate() {
            self.symbols.bind(&tensor.element(position), term).map_err(|cause| locate(cause.into()))?;
        }
        Ok(())
    }

    pub fn assertions(&mut self, formula: &mut Formula) -> Result<Vec<Term>, SyntaxError> {
        let mut assertions = Vec::new();
        while let Some(tree) = self.take("assert")? {
            let assertion = arguments(tree.root(), "(assert TERM)")
                .and_then(|[text]| self.symbols.term(formula, text, Some(Sort::Bool)));
            assertions.push(assertion.map_err(|fault| self.explain(fault).in_source(self.source))?);
        }
        match sexpr::read(&mut self.body).map_err(|fault| fault.in_source(self.source))? {
            Some(tree) => Err(tree.root().fault(Cause::Expected("(assert TERM)")).in_source(self.source)),
            None => Ok(assertions),
        }
    }

    /// Reads the term of `--minimize` or `--maximize`, over the bound tensors.
    pub fn objective(&mut self, source: &Source, formula: &mut Formula) -> Result<Term, SyntaxError> {
        smtlib::read_objective(source, formula, &mut self.symbols)
    }

    /// The next command, if it has this name.
    fn take(&mut self, name: &str) -> Result<Option<sexpr::Tree<'a>>, SyntaxError> {
        let mut rest = self.body;
        let tree = sexpr::read(&mut rest).map_err(|fault| fault.in_source(self.source))?;
        let tree = tree.filter(|tree| head(tree.root(), "").is_ok_and(|(found, _)| found == name));
        Ok(tree.inspect(|_| self.body = rest))
    }

    fn tensors(&self) -> impl Iterator<Item = &Tensor> {
        self.networks.iter().flat_map(|network| {
            network
                .inputs
                .iter()
                .chain(&network.outputs)
                .chain(network.hidden.iter().map(|(tensor, _)| tensor))
        })
    }

    /// An unknown name may be a known tensor with a wrong index.
    fn explain<'t>(&self, fault: Located<'t, Cause>) -> Fault<'t> {
        if let Cause::Undeclared(element) = &fault.cause
            && let Some(tensor) =
                self.tensors().find(|tensor| element.split('[').next() == Some(&tensor.name))
        {
            let (element, name, shape) = (element.clone(), tensor.name.clone(), tensor.shape.clone());
            return Located { at: fault.at, cause: Flaw::Index { element, name, shape } };
        }
        fault.widen()
    }

    fn declare<'t>(&mut self, command: Sexpr<'t>) -> Result<(), Fault<'t>> {
        let (_, mut members) = head(command, "(declare-network NAME ...)").map_err(Located::widen)?;
        let atom = members.next().unwrap_or(command);
        let name = atom.symbol().ok_or(atom.fault(Cause::Expected("the network's name").into()))?;
        if self.position(name).is_some() {
            return Err(atom.fault(Cause::Redeclared(name.into()).into()));
        }
        let (span, index) = (self.source.span(atom.text()), self.networks.len());
        let (inputs, outputs, hidden) = Default::default();
        self.networks.push(Declaration { name: name.into(), twin: None, inputs, outputs, hidden, span });
        members.try_for_each(|member| self.add_member(index, member))?;
        let network = &self.networks[index];
        if network.inputs.is_empty() || network.outputs.is_empty() {
            return Err(
                atom.fault(Cause::Expected("at least one input and one output in this network").into())
            );
        }
        let shapes = |network: &Declaration| {
            [&network.inputs, &network.outputs]
                .map(|side| side.iter().map(|tensor| tensor.shape.clone()).collect::<Vec<_>>())
        };
        match network.twin {
            Some(Twin::Equal(twin) | Twin::Isomorphic(twin))
                if shapes(&self.networks[twin]) != shapes(network) =>
            {
                Err(atom.fault(Flaw::UnlikeTwin(self.networks[twin].name.clone())))
            }
            _ => Ok(()),
        }
    }

    fn position(&self, network: &str) -> Option<usize> {
        self.networks.iter().position(|known| known.name == network)
    }

    fn add_member<'t>(&mut self, index: usize, member: Sexpr<'t>) -> Result<(), Fault<'t>> {
        const MEMBERS: &str =
            "declare-input, declare-hidden, declare-output, or one equal-to or isomorphic-to";
        let (kind, mut items) = head(member, MEMBERS).map_err(Located::widen)?;
        match kind {
            "equal-to" | "isomorphic-to" if self.networks[index].twin.is_none() => {
                let atom = items.next().unwrap_or(member);
                let twin = self.position(atom.text()).filter(|&twin| twin < index);
                let twin = twin.ok_or_else(|| atom.fault(Flaw::UnknownTwin(atom.to_string())))?;
                self.networks[index].twin =
                    Some(if kind == "equal-to" { Twin::Equal(twin) } else { Twin::Isomorphic(twin) });
            }
            "declare-input" | "declare-output" => {
                let (tensor, network) = (self.tensor(member, &mut items)?, &mut self.networks[index]);
                if kind == "declare-input" { &mut network.inputs } else { &mut network.outputs }.push(tensor);
            }
            "declare-hidden" => {
                let tensor = self.tensor(member, &mut items)?;
                let node = items.next().filter(|node| node.is_string());
                let node = node
                    .ok_or(member.fault(Cause::Expected("an ONNX name in quotes after the shape").into()))?;
                self.networks[index].hidden.push((tensor, node.text().trim_matches('"').into()));
            }
            _ => return Err(member.fault(Cause::Expected(MEMBERS).into())),
        }
        match items.next() {
            Some(flag) if flag.text() == "initialized" => {
                Err(flag.fault(Cause::Unsupported("initialized inputs").into()))
            }
            Some(extra) => Err(extra.fault(Cause::Expected("`)`").into())),
            None => Ok(()),
        }
    }

    fn tensor<'t>(&self, member: Sexpr<'t>, items: &mut Items<'t>) -> Result<Tensor, Fault<'t>> {
        let malformed =
            || member.fault(Flaw::from(Cause::Expected("a name, a type and a shape, as in X real [1,5]")));
        let (atom, typed) = items.next().zip(items.next()).ok_or_else(malformed)?;
        let name = atom.symbol().filter(|name| name.starts_with(char::is_alphabetic) && !name.contains('['));
        let name = name.ok_or_else(malformed)?;
        if self.tensors().count() == MAX_TENSORS {
            return Err(atom.fault(Cause::from(Excess::Tensors).into()));
        }
        if self.tensors().any(|tensor| tensor.name == name) {
            return Err(atom.fault(Cause::Redeclared(name.into()).into()));
        }
        let (element_type, extents) = match typed.text().find('[') {
            Some(bracket) => typed.text().split_at(bracket),
            None => (typed.text(), items.next().ok_or_else(malformed)?.text()),
        };
        if !matches!(element_type, "real" | "Real" | "float16" | "bfloat16" | "float32" | "float64") {
            return Err(typed.fault(Flaw::ElementType(element_type.into())));
        }
        let expected = Cause::Expected("a shape of positive sizes, such as [1,5]");
        let shape = shape(extents).ok_or(Located { at: extents, cause: expected.into() })?;
        if shape.len() > MAX_AXES {
            return Err(Located { at: extents, cause: Cause::from(Excess::Axes).into() });
        }
        Ok(Tensor {
            name: name.into(),
            element_type: element_type.into(),
            shape,
            span: self.source.span(atom.text()),
        })
    }
}

fn shape(text: &str) -> Option<Vec<usize>> {
    let inside = text.strip_prefix('[')?.strip_suffix(']')?.trim();
    let extents =
        inside.split_terminator(',').map(|extent| extent.trim().parse().ok().filter(|&extent| extent > 0));
    let shape: Vec<usize> = extents.collect::<Option<_>>()?;
    shape.iter().try_fold(1usize, |size, &extent| size.checked_mul(extent)).map(|_| shape)
}
