//! The text readers. A text may end in a line `--minimize TERM`, which stands for that option.

use std::error::Error;
use std::hint::black_box;
use std::time::Duration;

use super::{project_path, soon};
use crate::analysis::certificate::Certificate;
use crate::analysis::explore::{Explorer, Parameters};
use crate::analysis::model_check::{Depths, ModelChecker};
use crate::analysis::{model, optimise};
use crate::formula::{Formula, Function, Sort, Term};
use crate::solver::{Options, Outcome, Solver};
use crate::syntax::gym::Program;
use crate::syntax::hys::{Dialect, Model, Problem};
use crate::syntax::objective::{Direction, Objective};
use crate::syntax::smtlib::{Request, Script, Stream, write};
use crate::syntax::source::Source;
use crate::syntax::{sexpr, vnnlib};

type Reading = Result<(), Box<dyn Error>>;

pub fn hys(bytes: &[u8]) -> bool {
    let dialect = if bytes.len().is_multiple_of(2) { Dialect::Ordinary } else { Dialect::Isat };
    accepts(bytes, |source, goal| {
        let mut model = Model::read(source, dialect)?;
        let objective = goal.map(|goal| model.read_term(goal)).transpose()?;
        let shown: Vec<Term> = model.variables.iter().map(|variable| variable.term).collect();
        match model.problem {
            Problem::Constraints(constraints) => solve(model.formula, &constraints, objective, &shown),
            Problem::System(system) => {
                let mut checker = ModelChecker::new(model.formula, system, Options::default());
                checker.check(Depths { start: 0, max: Some(2) }, soon(), &mut Certificate::default(), drop);
            }
        }
        Ok(())
    })
}

/// As a client on a pipe has it, where the script goes on after an error.
pub fn smtlib(bytes: &[u8]) -> bool {
    let fresh = || (Script::default(), Solver::new(Formula::default(), Options::default()), 0);
    let (mut script, mut solver, mut asserted) = fresh();
    let (mut stream, mut is_faultless, deadline) = (Stream::new("input", bytes), true, soon());
    let mut witness = None;
    while let Ok((source, mut text)) = stream.next_command() {
        let tree = match sexpr::read(&mut text).map_err(|fault| fault.in_source(source)) {
            Ok(Some(tree)) => tree,
            Ok(None) => return is_faultless,
            Err(_) => return false,
        };
        let shown = match script.read(solver.formula_mut(), tree.root()) {
            Ok(Request::Check(assumptions)) => {
                let (outermost, pushed) = script.assertions();
                solver.assert(&outermost[std::mem::replace(&mut asserted, outermost.len())..]);
                let assumptions = [pushed, &assumptions].concat();
                witness = Some(match script.objective {
                    Some(goal) => optimise::optimise(&mut solver, &assumptions, goal, deadline, drop).outcome,
                    None => solver.solve(&assumptions, deadline),
                });
                continue;
            }
            Ok(Request::GetModel) => script.variable_terms(),
            Ok(Request::GetValue(asked)) => asked.iter().map(|(_, value)| value.term).collect(),
            Ok(Request::Reset | Request::ResetAssertions) => {
                ((script, solver, asserted), witness) = (fresh(), None);
                continue;
            }
            Ok(_) => continue,
            Err(fault) => {
                black_box(fault.in_source(source));
                is_faultless = false;
                continue;
            }
        };
        witness.iter().for_each(|outcome| show(&solver, outcome, &shown));
    }
    false
}

/// Each output is the sigmoid of an input. VNN-LIB 1.0 gets three inputs and two outputs.
pub fn vnnlib(bytes: &[u8]) -> bool {
    accepts(bytes, |source, goal| {
        let mut formula = Formula::default();
        let Some(mut query) = vnnlib::Query::read(source)? else {
            let (inputs, outputs) = network(&mut formula, 3);
            let constraints = vnnlib::read(source, &mut formula, &inputs, &outputs[..2])?;
            let objective = goal.map(|goal| vnnlib::read_objective(goal, &mut formula, &inputs, &outputs));
            solve(formula, &constraints, objective.transpose()?, &outputs);
            return Ok(());
        };
        for declared in query.networks.clone() {
            let (inputs, outputs) = network(&mut formula, 8);
            let hidden = declared.hidden.iter().map(|(tensor, _)| tensor);
            let others = declared.outputs.iter().chain(hidden).map(|tensor| (tensor, &outputs));
            for (tensor, terms) in declared.inputs.iter().map(|tensor| (tensor, &inputs)).chain(others) {
                query.bind(tensor, &terms[..tensor.size().min(terms.len())])?;
            }
        }
        let constraints = query.assertions(&mut formula)?;
        let objective = goal.map(|goal| query.objective(goal, &mut formula)).transpose()?;
        solve(formula, &constraints, objective, &[]);
        Ok(())
    })
}

pub fn program(bytes: &[u8]) -> bool {
    accepts(bytes, |source, _| {
        let program = Program::read(source)?;
        let settings = Parameters {
            integers: bytes.len().is_multiple_of(2),
            bindings: Vec::new(),
            solver: Options::default(),
            branch_timeout: Duration::MAX,
            deadline: soon(),
        };
        let mut explorer = Explorer::new(&program, settings);
        while explorer.next_path()?.is_some() {}
        Ok(())
    })
}

/// Gives `read` the text and its objective. A text can name only the bundled train networks.
fn accepts(bytes: &[u8], read: impl FnOnce(&Source, Option<&Source>) -> Reading) -> bool {
    let text = String::from_utf8_lossy(bytes).replace("\"../etcs/", "\"");
    if text.contains("\"/") || text.contains("../") {
        return false;
    }
    let (text, goal) = text.split_once("\n--minimize ").map_or((&*text, None), |(a, b)| (a, Some(b)));
    let source = Source::new(project_path("benchmarks/etcs/input").display().to_string(), text);
    read(&source, goal.map(|goal| Source::new("--minimize", goal)).as_ref()).is_ok()
}

fn network(formula: &mut Formula, size: usize) -> (Vec<Term>, Vec<Term>) {
    let inputs: Vec<Term> = (0..size).map(|_| formula.variable("input", Sort::Real)).collect();
    let outputs = inputs.iter().map(|&input| formula.apply(Function::Sigmoid, input)).collect();
    (inputs, outputs)
}

fn solve(formula: Formula, constraints: &[Term], objective: Option<Term>, shown: &[Term]) {
    let mut solver = Solver::new(formula, Options::default());
    solver.assert(constraints);
    let outcome = match objective.map(|term| Objective { direction: Direction::Minimise, term }) {
        Some(objective) => optimise::optimise(&mut solver, &[], objective, soon(), drop).outcome,
        None => solver.solve(&[], soon()),
    };
    show(&solver, &outcome, shown);
}

fn show(solver: &Solver, outcome: &Outcome, terms: &[Term]) {
    let Outcome::Sat(witness) = outcome else { return };
    for (value, &term) in model::values(solver.formula(), terms, witness).iter().zip(terms) {
        black_box(write::value(value, solver.formula().sort(term)));
    }
}
