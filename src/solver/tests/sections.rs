//! Certificates over several queries of one solver, whose sections build on each other.

use std::time::Instant;

use super::certified::{PATIENCE, Refutation, grow, options};
use super::for_each_seed;
use super::generator::{Generator, Instance};
use crate::check::{Checker, Refusal, Verdict};
use crate::formula::{Formula, Sort, Term};
use crate::proof::{self, Reader};
use crate::solver::{Engine, Options, Outcome, Solver};

/// The solver's last section, as a file of its own.
fn section(solver: &Solver, outcome: &Outcome) -> Vec<u8> {
    let mut bytes = Vec::new();
    proof::write_header(&mut bytes).unwrap();
    solver.certify(outcome, &mut bytes).unwrap();
    bytes
}

fn check(
    checker: &mut Checker,
    formula: &mut Formula,
    query: &[Term],
    bytes: &[u8],
) -> Result<Verdict, Refusal> {
    checker.check(formula, query, &mut Reader::new(bytes)?)
}

#[test]
fn every_answer_in_a_sequence_of_queries_has_a_section_that_checks() {
    let mut continued = 0;
    for_each_seed(150, |rng| {
        let (mut formula, mut instance, kind) = (Formula::default(), Instance::default(), rng.u8(..6) % 4);
        let mut waiting = grow(&mut formula, &mut instance, rng, kind);
        let mut generator = Generator { formula: &mut formula, instance: &mut instance, rng };
        let doubtful: Vec<Term> = (0..5).map(|_| generator.constraint(false)).collect();
        let mut options = Options { certify: true, ..options(rng) };
        options.engine = if kind > 2 { Engine::Full } else { options.engine };
        let (mut solver, mut checker) = (Solver::new(formula.clone(), options), Checker::default());
        let mut asserted = Vec::new();
        for _ in 0..6 {
            let mut added: Vec<Term> =
                waiting.drain(..rng.usize(waiting.len() / 2..=waiting.len())).collect();
            added.extend(doubtful.get(rng.usize(..30)));
            solver.assert(&added);
            asserted.extend(added);
            let assumed = doubtful.iter().filter(|_| rng.u8(..3) == 0);
            let assumptions: Vec<Term> = waiting.iter().chain(assumed).copied().collect();
            let patience = if rng.u8(..8) == 0 { Default::default() } else { PATIENCE / 5 };
            let outcome = solver.solve(&assumptions, Some(Instant::now() + patience));
            if rng.u8(..20) == 0 {
                continue;
            }
            let (query, bytes) = ([&asserted[..], &assumptions].concat(), section(&solver, &outcome));
            match (check(&mut checker, &mut formula, &query, &bytes).unwrap(), outcome) {
                (Verdict::Unsat, Outcome::Unsat) => {
                    continued += usize::from(Refutation::decode(&bytes).continues)
                }
                (Verdict::Sat, Outcome::Sat(_)) => {}
                (verdict, outcome) => {
                    assert!(!matches!(outcome, Outcome::Sat(_) | Outcome::Unsat), "{verdict:?}")
                }
            }
        }
    });
    assert!(continued > 30, "{continued} refutations built on earlier sections");
}

/// The clauses for one more pigeon than holes. The first pigeon needs a hole only if the last term holds.
fn pigeons(formula: &mut Formula, holes: usize) -> (Vec<Term>, Term) {
    let mut seat = |pigeon: usize, hole: usize| formula.variable(&format!("p{pigeon}_{hole}"), Sort::Bool);
    let seats: Vec<Vec<Term>> =
        (0..=holes).map(|pigeon| (0..holes).map(|hole| seat(pigeon, hole)).collect()).collect();
    let mut clauses: Vec<Term> = seats.iter().map(|own| formula.or(own.iter().copied())).collect();
    for (pigeon, own) in seats.iter().enumerate() {
        for (&a, &b) in seats[..pigeon].iter().flat_map(|other| own.iter().zip(other)) {
            let both = formula.and([a, b]);
            clauses.push(formula.not(both));
        }
    }
    let switch = formula.variable("switch", Sort::Bool);
    clauses[0] = formula.implies(switch, clauses[0]);
    (clauses, switch)
}

#[test]
fn a_certificate_costs_the_search_none_of_its_clauses() {
    let [plain, certified] = [false, true].map(|certify| {
        let mut formula = Formula::default();
        let (clauses, switch) = pigeons(&mut formula, 5);
        // Under this assumption the search decides the switch, so its clauses do not rest on the query.
        let other = formula.variable("other", Sort::Bool);
        let either = [other, formula.not(other)].map(|case| formula.or([case, switch]));
        let mut solver = Solver::new(formula, Options { certify, threads: 1, ..Options::default() });
        solver.assert(&clauses);
        [(); 2].map(|()| {
            let outcome = solver.solve(&either, None);
            assert!(matches!(outcome, Outcome::Unsat));
            certify.then(|| section(&solver, &outcome));
            solver.statistics().conflicts
        })
    });
    assert_eq!(plain, certified);
    assert!(plain[1] - plain[0] < plain[0], "the second query gains from the first: {plain:?}");
}

#[test]
fn the_store_frees_what_nothing_can_need() {
    let mut formula = Formula::default();
    let (clauses, switch) = pigeons(&mut formula, 5);
    let mut solver = Solver::new(formula, Options { certify: true, threads: 1, ..Options::default() });
    solver.assert(&clauses);
    let sizes = [(); 20].map(|()| {
        assert!(matches!(solver.solve(&[switch], None), Outcome::Unsat));
        section(&solver, &Outcome::Unsat);
        solver.evidence.as_ref().unwrap().store().size()
    });
    assert!(sizes.iter().all(|&size| size < 3 * sizes[0]), "{sizes:?}");
}

#[test]
fn what_a_section_proved_under_its_assumptions_does_not_refute_a_later_query() {
    let mut formula = Formula::default();
    let (clauses, switch) = pigeons(&mut formula, 3);
    let mut solver = Solver::new(formula.clone(), Options { certify: true, ..Options::default() });
    solver.assert(&clauses);
    let outcome = solver.solve(&[switch], None);
    let (first, query) =
        (Refutation::decode(&section(&solver, &outcome)), [&clauses[..], &[switch]].concat());
    let conclusion = first.steps[first.steps.len() - 1..].to_vec();
    let again = Refutation { continues: true, names: Vec::new(), steps: conclusion, ..first.clone() };
    let mut after = |first: &Refutation, second: &Refutation, second_query: &[Term]| {
        let mut checker = Checker::default();
        assert_eq!(check(&mut checker, &mut formula, &query, &first.encode()).unwrap(), Verdict::Unsat);
        check(&mut checker, &mut formula, second_query, &second.encode())
            .map_err(|refusal| refusal.to_string())
    };
    assert_eq!(after(&first, &again, &query), Ok(Verdict::Unsat));
    assert!(after(&first, &again, &clauses).unwrap_err().contains("(Conclude) is not justified"));

    // Neither does it help to pass the assumption off as an assertion, or to drop an assertion.
    let all_asserted = Refutation { asserted: query.len() as u32, ..first.clone() };
    assert!(after(&all_asserted, &again, &clauses).unwrap_err().contains("for granted"));
    assert!(after(&first, &again, &query[1..]).unwrap_err().contains("for granted"));
}
