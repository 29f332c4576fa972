//! The text readers. A text may end in a line `--minimize TERM`, which stands for that option.

use std::error::Error;
use std::hint::black_box;
use std::io::Cursor;
use std::time::Duration;

use super::{project_path, soon};
use crate::analysis::certificate::Certificate;
use crate::analysis::explore::{Explorer, Parameters};
use crate::analysis::model_check::{Depths, ModelChecker};
use crate::analysis::{language, model, optimise};
use crate::api::Document;
use crate::api::smtlib::Session;
use crate::formula::{Formula, Function, Sort, Term};
use crate::solver::{Options, Outcome, Solver};
use crate::syntax::gym::Program;
use crate::syntax::hys::{Dialect, Model, Problem};
use crate::syntax::objective::{Direction, Objective};
use crate::syntax::smtlib::write;
use crate::syntax::source::Source;
use crate::syntax::vnnlib;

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
                let mut checker = ModelChecker::new(model.formula, system, Vec::new(), Options::default());
                checker.check(Depths { start: 0, max: Some(2) }, soon(), &mut Certificate::default(), drop);
            }
        }
        Ok(())
    })
}

/// As a client on a pipe has it, where the script goes on after an error.
pub fn smtlib(bytes: &[u8]) -> bool {
    let timeout = Some(Duration::from_millis(2));
    let settings = crate::api::Settings { timeout, threads: Some(1), ..Default::default() };
    let text = Cursor::new([b"(set-option :print-success true)", bytes].concat());
    let script = Document(language::Input::SmtLib(Box::new(text), "input".into()));
    let mut is_faultless = true;
    let mut session = Session::new(&settings).expect("the settings are valid");
    let ended = session.execute(script, |response| {
        is_faultless &= response.error.is_none();
        Ok::<_, crate::api::Error>(())
    });
    ended.is_ok() && is_faultless
}

/// Each output is the sigmoid of an input. VNN-LIB 1.0 gets three inputs and two outputs.
pub fn vnnlib(bytes: &[u8]) -> bool {
    accepts(bytes, |source, goal| {
        let mut formula = Formula::default();
        let Some(mut query) = vnnlib::Specification::read(source)? else {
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
        Some(objective) => optimise::optimise(&mut solver, &[], &[objective], soon(), drop).0,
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
