//! `--random` and `--set`, which say what an input is.

use crate::analysis::batch::number;
use crate::analysis::explore::{Binding, Distribution};
use crate::cli::Failure;
use crate::numbers::Number;
use crate::syntax::gym::Program;

const DISTRIBUTIONS: &str = "expected uniform(LOW,HIGH), bernoulli(P) or binomial(N,P)";

#[derive(clap::Args)]
pub struct Bindings {
    /// Draw an input from uniform(LOW,HIGH), bernoulli(P) or binomial(N,P); repeat it, or join with `;`
    #[arg(long, value_name = "NAME=DISTRIBUTION", value_delimiter = ';', value_parser = random)]
    random: Vec<(String, Binding)>,
    /// Fix an input; repeat it, or join with `;`
    #[arg(long, value_name = "NAME=NUMBER", value_delimiter = ';', value_parser = fixed)]
    set: Vec<(String, Binding)>,
}

impl Bindings {
    /// Gives each binding its variable's position among the program's names.
    pub fn resolve(self, program: &Program, integers: bool) -> Result<Vec<(usize, Binding)>, Failure> {
        let (inputs, mut resolved) = (program.inputs(), Vec::new());
        for (name, binding) in self.random.into_iter().chain(self.set) {
            let Some(&variable) = inputs.iter().find(|&&input| program.names[input] == name) else {
                let reason = match program.names.contains(name.as_str()) {
                    true => "is assigned before it is read",
                    false => "does not occur",
                };
                return Err(format!("{}: `{name}` {reason}, so it is no input", program.source.name).into());
            };
            if resolved.iter().any(|&(earlier, _)| earlier == variable) {
                return Err(format!("--random and --set name `{name}` more than once").into());
            }
            if integers && matches!(&binding, Binding::Fixed(value) if !value.is_integer()) {
                return Err(format!("under --integers, --set must give `{name}` a whole number").into());
            }
            resolved.push((variable, binding));
        }
        Ok(resolved)
    }
}

fn random(text: &str) -> Result<(String, Binding), String> {
    let (name, call) =
        text.split_once('=').ok_or("expected a name and a distribution, as in die=uniform(1,6)")?;
    let call = call.trim().strip_suffix(')').and_then(|call| call.split_once('('));
    let (family, arguments) = call.ok_or(DISTRIBUTIONS)?;
    let arguments: Vec<Number> = arguments.split(',').map(parameter).collect::<Result<_, _>>()?;
    let distribution = match (family.trim().to_lowercase().as_str(), &arguments[..]) {
        ("uniform", [low, high]) => Distribution::uniform(low, high),
        ("bernoulli", [chance]) => Distribution::binomial(&Number::ONE, chance),
        ("binomial", [trials, chance]) => Distribution::binomial(trials, chance),
        _ => Err(DISTRIBUTIONS),
    };
    Ok((name.trim().into(), Binding::Random(distribution?)))
}

fn fixed(text: &str) -> Result<(String, Binding), String> {
    let (name, value) = text.split_once('=').ok_or("expected a name and a number, as in speed=25")?;
    Ok((name.trim().into(), Binding::Fixed(parameter(value)?)))
}

fn parameter(text: &str) -> Result<Number, String> {
    number(text).ok_or_else(|| format!("`{}` is not a number like 6, 0.25 or 1/3, below 1e308", text.trim()))
}
