//! The steps that open a refutation. They define the program's variables, and tie each term of the
//! input to what it was lowered to. Each query adds those for what it has added.

use std::mem::replace;

use rustc_hash::FxHashSet;

use super::declare::Declarations;
use super::definitions::Source;
use super::journal::Journal;
use super::{Lowered, Lowering};
use crate::formula::{Formula, Node, Term, TermMap};
use crate::proof::literal::{Literal, Var};
use crate::proof::{Axiom, Case, Comparison, Hints, Names, Step, TermNumber};
use crate::solver::program::Op;
use crate::solver::proof_log::{Kind, StepBuffer, Store};

/// How much of the input and of the program a store describes.
#[derive(Default)]
pub struct Preamble {
    pub names: Names,
    /// The named terms that steps may refer to, and the position of each among them.
    numbered: Vec<Term>,
    pub(super) numbers: TermMap<TermNumber>,
    pub(super) declarations: Declarations,
    /// How many items of each list have been looked at.
    seen: Seen,
}

#[derive(Default)]
struct Seen {
    numbered: usize,
    terms: usize,
    bounds: usize,
    axioms: usize,
    facts: usize,
}

impl Preamble {
    /// Takes in the terms below a query's constraints.
    pub fn name_terms(&mut self, formula: &Formula, constraints: &[Term]) {
        for term in self.names.extend(formula, constraints) {
            // No step refers to a constant.
            if !matches!(formula.node(term), Node::Constant(_)) {
                self.numbers.insert(term, self.numbered.len() as TermNumber);
                self.numbered.push(term);
            }
        }
    }

    pub fn numbered(&self) -> &[Term] {
        &self.numbered
    }
}

impl Lowering {
    /// Files the steps for all that the store does not describe yet, or says why there are none.
    pub fn describe(&self, preamble: &mut Preamble, store: &mut Store) -> Result<(), &'static str> {
        let journal = self.journal.as_ref().ok_or("none was asked for")?;
        if self.program.ops[store.numbers.len()..].iter().any(|op| matches!(op, Op::Approximated(_))) {
            return Err("the approximate encoding has no certificates");
        }
        let now = Seen {
            numbered: preamble.numbered.len(),
            terms: journal.terms.len(),
            bounds: journal.bounds.len(),
            axioms: journal.axioms.len(),
            facts: self.program.facts.len(),
        };
        let seen = replace(&mut preamble.seen, now);
        let terms = self.terms_to_describe(journal, preamble, &seen);
        let mut buffer = self.define_variables(journal, &terms, preamble, store);
        let numbers = &preamble.numbers;
        let mut write = |step: Step| store.write(&mut buffer, step);
        for (term, hints) in terms {
            match (journal.sources.get(&term), self.formula.node(term), self.lowered(term)) {
                (Some(source), ..) => self.write_definition(term, source, numbers, &mut write),
                (_, Node::Not(_), _) | (.., None) => {}
                (.., Some(Lowered::Free(_) | Lowered::Number(_))) => {
                    write(Step::Equal { term: numbers[&term], form: self.form(term).as_ref().into(), hints })
                }
                (.., Some(&Lowered::Truth(literal))) => {
                    let subject = hints.subject.unwrap_or(Literal::TRUE.var());
                    write(Step::Means { term: numbers[&term], comparison: Comparison { literal, subject } });
                }
            }
        }
        for &(term, comparison) in &journal.bounds[seen.bounds..] {
            numbers.get(&term).into_iter().for_each(|&term| write(Step::Means { term, comparison }));
        }
        store.file_preamble(buffer);

        for (index, axiom) in &journal.axioms[seen.axioms..] {
            let buffer = self.refutation(store, &self.program.clauses[*index], axiom.clone());
            store.axioms.insert(*index, store.file(Kind::Lemma, None, buffer));
        }
        for (constraint, fact) in self.constraints.iter().zip(&self.program.facts).skip(seen.facts) {
            if let Some(disjunction) =
                journal.disjunctions.get(constraint).filter(|&source| source != constraint)
            {
                let buffer = self.refutation(store, &[*fact], Axiom::Disjunction(numbers[disjunction]));
                store.derived_facts.insert(fact.side, store.file(Kind::Lemma, None, buffer));
            }
        }
        Ok(())
    }

    /// The terms that are both numbered and lowered, and were not before, in the order of their
    /// lowering. One that the solver built and lowered for itself may turn up in a later query.
    fn terms_to_describe(&self, journal: &Journal, preamble: &Preamble, seen: &Seen) -> Vec<(Term, Hints)> {
        let place = |term: &Term| Some(self.places.get(term.index()).copied()??.get() as usize - 1);
        let newly_numbered = preamble.numbered[seen.numbered..].iter().filter_map(place);
        let mut earlier: Vec<usize> = newly_numbered.filter(|&place| place < seen.terms).collect();
        earlier.sort_unstable();
        let terms = earlier.into_iter().chain(seen.terms..journal.terms.len()).map(|at| journal.terms[at]);
        terms.filter(|(term, _)| preamble.numbers.contains_key(term)).collect()
    }

    /// Justifies that a variable was replaced by its definition.
    fn write_definition(
        &self,
        variable: Term,
        source: &Source,
        numbers: &TermMap<TermNumber>,
        write: &mut impl FnMut(Step),
    ) {
        let number = numbers[&variable];
        let form = self.lowered(variable).and_then(Lowered::form).map(|form| form.as_ref().into());
        let (cases, otherwise) = match source {
            Source::Equation(equation) => {
                return write(Step::Solve { variable: number, equation: numbers[equation], form });
            }
            Source::Cases { cases, otherwise } => (cases, otherwise),
        };
        let equal = |term: Term| Step::Equal {
            term: number,
            form: self.form(term).as_ref().into(),
            hints: Hints::default(),
        };
        let stated = |index: usize| Case {
            disjunction: numbers[&cases[index].source],
            equation: numbers[&cases[index].equation],
        };
        let rest = |&choice: &Term| self.formula.node(choice).operands().get(2).copied();
        let choices = std::iter::successors(Some(self.definitions[&variable]), rest);
        let choices: Vec<Term> = choices.take(if otherwise.is_some() { cases.len() } else { 1 }).collect();
        otherwise.iter().for_each(|&stand_in| write(equal(stand_in)));
        for (index, &choice) in choices.iter().enumerate().rev() {
            write(Step::Cases {
                variable: number,
                guard: self.truth(cases[index].guard),
                then: stated(index),
                otherwise: otherwise.is_none().then(|| stated(1)),
                form: self.form(choice).as_ref().into(),
            });
        }
        write(equal(variable));
    }

    /// Denies the clause, takes the conjunctions apart that this makes true, and ends with the axiom.
    fn refutation(&self, store: &Store, clause: &[Literal], axiom: Axiom) -> StepBuffer {
        let (mut buffer, mut seen) = (StepBuffer::default(), FxHashSet::<Var>::default());
        let mut open: Vec<Literal> = clause.iter().map(|&literal| !literal).collect();
        open.iter().for_each(|&literal| store.write(&mut buffer, Step::Assume(literal)));
        while let Some(gate) = open.pop() {
            if let Op::All(sides) = self.program.op(gate.var())
                && gate == gate.var().is_true()
                && seen.insert(gate.var())
            {
                for literal in sides.iter().map(|side| side.boolean()) {
                    store.write(&mut buffer, Step::Narrow { by: gate.var(), literal });
                    open.push(literal);
                }
            }
        }
        store.write(&mut buffer, Step::Axiom(Box::new(axiom)));
        buffer
    }
}
