//! Certificates. An input is a byte that chooses a query, and a claim about that query.
//!
//! Each query's answer is known, so a claim of the opposite one must be refused.

use std::sync::LazyLock;

use super::project_path;
use crate::check::{Checker, Refusal, Verdict};
use crate::formula::{Formula, Term};
use crate::network::Network;
use crate::network::properties::Scenario;
use crate::proof::{self, Reader};
use crate::solver::{Options, Outcome, Solver};
use crate::syntax::hys::{Dialect, Model, Problem};
use crate::syntax::sexpr;
use crate::syntax::smtlib::{Request, Script};
use crate::syntax::source::Source;

struct Solved {
    formula: Formula,
    constraints: Vec<Term>,
    answer: Verdict,
    /// The solver's claim.
    claim: Vec<u8>,
}

static QUERIES: LazyLock<Vec<Solved>> = LazyLock::new(|| {
    let mut queries = each_rule();
    queries.extend([Scenario::Severe, Scenario::B].map(train));
    queries.extend(HEIGHTS.map(wide));
    queries
});

const HEIGHTS: [&str; 2] = ["0.921875", "0.75"];

pub fn run(bytes: &[u8]) -> bool {
    let Some((&choice, claim)) = bytes.split_first() else { return false };
    let query = &QUERIES[usize::from(choice) % QUERIES.len()];
    match query.verdict(claim).map_err(|refusal| refusal.to_string()) {
        Ok(Verdict::Nothing(_)) => true,
        Ok(verdict) => {
            assert_eq!(verdict, query.answer, "a false claim is confirmed");
            true
        }
        Err(_) => false,
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    (0..).zip(QUERIES.iter()).map(|(choice, query)| [&[choice], &query.claim[..]].concat()).collect()
}

impl Solved {
    fn new(formula: Formula, constraints: Vec<Term>) -> Self {
        let options = Options { certify: true, threads: 1, ..Options::default() };
        let (mut solver, mut claim) = (Solver::new(formula.clone(), options), Vec::new());
        let outcome = solver.solve(&constraints, None);
        solver.certify(&outcome, &mut claim).expect("memory is writable");
        let answer = if matches!(outcome, Outcome::Unsat) { Verdict::Unsat } else { Verdict::Sat };
        Self { formula, constraints, answer, claim }
    }

    fn verdict(&self, claim: &[u8]) -> Result<Verdict, Refusal> {
        let mut file = Vec::new();
        proof::write_header(&mut file).expect("memory is writable");
        file.extend(claim);
        Checker::default().check(&mut self.formula.clone(), &self.constraints, &mut Reader::new(&file[..])?)
    }
}

/// The checks of a script that uses each kind of rewrite, axiom, law and witness.
fn each_rule() -> Vec<Solved> {
    let text = fixture("rules.smt2");
    let (mut rest, mut script, mut formula, mut queries) =
        (&text[..], Script::default(), Formula::default(), Vec::new());
    while let Ok(Some(tree)) = sexpr::read(&mut rest) {
        if let Ok(Request::Check(assumptions)) = script.read(&mut formula, tree.root()) {
            queries.push(Solved::new(formula.clone(), [script.assertions().0, &assumptions].concat()));
        }
    }
    queries
}

/// With few inputs, a refutation has cuts and branches.
fn train(scenario: Scenario) -> Solved {
    let mut formula = Formula::default();
    let (inputs, outputs) = Network::read(&project_path("benchmarks/etcs/etcs_2x12.onnx"))
        .expect("a network")
        .declare(&mut formula);
    let constraints =
        scenario.violation(&mut formula, [0, 1, 2].map(|at| inputs[at]), [outputs[0], outputs[1]]);
    Solved::new(formula, constraints)
}

/// With many inputs, it has tuned lines and V-shaped bounds. The network's output peaks between the two heights.
fn wide(height: &str) -> Solved {
    let text = fixture("wide.hys").replace(HEIGHTS[0], height);
    let model = Model::read(&Source::new("wide.hys", text), Dialect::Ordinary).expect("a formula");
    let Problem::Constraints(constraints) = model.problem else { panic!("the formula is a system") };
    Solved::new(model.formula, constraints)
}

fn fixture(name: &str) -> String {
    std::fs::read_to_string(project_path("tests/fixtures/proofs").join(name)).expect("a fixture")
}
