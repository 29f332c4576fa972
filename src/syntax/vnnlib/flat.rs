//! VNN-LIB 1.0: one network, with the inputs `X_i` and the outputs `Y_i`.

use crate::formula::{Formula, Sort, Term};
use crate::syntax::sexpr;
use crate::syntax::smtlib::{self, Cause, Fault, Symbols, arguments, head};
use crate::syntax::source::{Source, SyntaxError};

/// A way in which a property does not fit its network.
#[derive(Debug, thiserror::Error)]
enum Misfit {
    #[error("the property declares `{name}`, but the network has {count} {side}")]
    OutOfRange { name: String, count: usize, side: &'static str },
    #[error("the network has {count} inputs, but the property does not declare `X_{missing}`")]
    TooFewInputs { count: usize, missing: usize },
}

/// Reads the term of `--minimize` or `--maximize`, over the names of a VNN-LIB 1.0 property.
pub fn read_objective(
    source: &Source,
    formula: &mut Formula,
    inputs: &[Term],
    outputs: &[Term],
) -> Result<Term, SyntaxError> {
    let mut symbols = Symbols::over_reals();
    for (side, terms) in [("X", inputs), ("Y", outputs)] {
        for (index, &term) in terms.iter().enumerate() {
            symbols.bind(&format!("{side}_{index}"), term).expect("the names differ");
        }
    }
    smtlib::read_objective(source, formula, &mut symbols)
}

/// The assertions of a VNN-LIB 1.0 property, in which `X_i` is `inputs[i]` and `Y_i` is `outputs[i]`.
pub fn read(
    source: &Source,
    formula: &mut Formula,
    inputs: &[Term],
    outputs: &[Term],
) -> Result<Vec<Term>, SyntaxError> {
    let (mut symbols, mut assertions) = (Symbols::over_reals(), Vec::new());
    let (mut rest, mut declared) = (source.content(), vec![false; inputs.len()]);
    let mut last_declaration = rest;
    let locate = |fault: Fault| fault.in_source(source);
    while let Some(tree) = sexpr::read(&mut rest).map_err(|fault| fault.in_source(source))? {
        let command = tree.root();
        let (atom, sort_atom) = match head(command, "a command such as (assert ...)").map_err(locate)?.0 {
            "declare-const" => arguments(command, "(declare-const NAME Real)").map_err(locate)?.into(),
            "assert" => {
                let [text] = arguments(command, "(assert TERM)").map_err(locate)?;
                assertions.push(symbols.term(formula, text, Some(Sort::Bool)).map_err(locate)?);
                continue;
            }
            "define-fun" => {
                symbols.define(formula, command).map_err(locate)?;
                continue;
            }
            "set-logic" | "set-info" | "set-option" | "check-sat" | "get-model" | "exit" => continue,
            other => return Err(locate(command.fault(Cause::UnknownCommand(other.into())))),
        };
        let declared_sort = symbols.sort(sort_atom).map_err(locate)?;
        let Some((is_input, index)) = atom.symbol().and_then(port) else {
            symbols.declare(formula, atom, declared_sort).map_err(locate)?;
            continue;
        };
        if declared_sort != Sort::Real {
            return Err(locate(sort_atom.fault(Cause::Expected("the sort Real"))));
        }
        let (terms, side) = if is_input { (inputs, "inputs") } else { (outputs, "outputs") };
        let misfit = || Misfit::OutOfRange { name: atom.text().into(), count: terms.len(), side };
        let term = terms.get(index).ok_or_else(|| atom.fault(misfit()).in_source(source))?;
        symbols.bind_atom(atom, *term).map_err(locate)?;
        if is_input {
            declared[index] = true;
            last_declaration = tree.text();
        }
    }
    match declared.iter().position(|declared| !declared) {
        Some(missing) => {
            Err(source
                .error(last_declaration, Misfit::TooFewInputs { count: inputs.len(), missing }.to_string()))
        }
        None => Ok(assertions),
    }
}

/// Whether `name` is an input such as `X_3` rather than an output such as `Y_3`, and its index.
fn port(name: &str) -> Option<(bool, usize)> {
    let (side, digits) = name.split_once('_')?;
    let is_port =
        matches!(side, "X" | "Y") && !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_port.then(|| (side == "X", digits.parse().unwrap_or(usize::MAX)))
}
