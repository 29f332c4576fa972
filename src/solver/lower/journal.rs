//! What lowering notes for a certificate, and the steps that it turns those notes into.

use rustc_hash::FxHashSet;

use super::definitions::Source;
use super::{Lowered, Lowering};
use crate::formula::{Node, Term, TermMap};
use crate::proof::literal::{Literal, Var};
use crate::proof::{Axiom, Case, Comparison, Hints, Step, TermNumber};
use crate::solver::program::Op;
use crate::solver::proof_log::{Draft, Kind, Store};

#[derive(Default)]
pub struct Journal {
    /// In the order of their lowering.
    pub terms: Vec<(Term, Hints)>,
    /// The inequalities among the constraints.
    pub bounds: Vec<(Term, Comparison)>,
    /// The clauses that no single gate implies, by their position.
    pub axioms: Vec<(usize, Axiom)>,
    pub sources: TermMap<Source>,
    /// For each guarded constraint that was taken out of a disjunction, that disjunction.
    pub disjunctions: TermMap<Term>,
}

impl Lowering {
    /// The literal of a sign test or an equality, with the variable that it bounds.
    pub(super) fn comparison(&self, literal: Literal) -> Comparison {
        let subject = match self.program.op(literal.var()) {
            Op::Atom(atom) => atom.var,
            Op::All(sides) => self.comparison(sides[0].boolean()).subject,
            _ => literal.var(),
        };
        Comparison { literal, subject }
    }

    /// Notes why the next clause holds.
    pub(super) fn note_axiom(&mut self, axiom: Option<Axiom>) {
        if let Some((journal, axiom)) = self.journal.as_mut().zip(axiom) {
            journal.axioms.push((self.program.clauses.len(), axiom));
        }
    }

    /// A store that ties the program to the terms with these numbers, or why there is none.
    pub fn open_store(&self, numbers: &TermMap<TermNumber>) -> Result<Store, &'static str> {
        let journal = self.journal.as_ref().ok_or("none was asked for")?;
        if self.program.ops.iter().any(|op| matches!(op, Op::Approximated(_))) {
            return Err("the approximate encoding has no certificates");
        }
        let (mut store, mut draft) = self.define_variables(journal, numbers);
        let mut write = |step: Step| store.write(&mut draft, step);
        for &(term, hints) in journal.terms.iter().filter(|(term, _)| numbers.contains_key(term)) {
            match (journal.sources.get(&term), self.formula.node(term), self.lowered(term)) {
                (Some(source), ..) => self.write_definition(term, source, numbers, &mut write),
                (_, Node::Constant(_) | Node::Not(_), _) | (.., None) => {}
                (.., Some(Lowered::Number(form))) => {
                    write(Step::Equal { term: numbers[&term], form: form.into(), hints })
                }
                (.., Some(&Lowered::Truth(literal))) => {
                    let subject = hints.subject.unwrap_or(Literal::TRUE.var());
                    write(Step::Means { term: numbers[&term], comparison: Comparison { literal, subject } });
                }
            }
        }
        for &(term, comparison) in &journal.bounds {
            numbers.get(&term).into_iter().for_each(|&term| write(Step::Means { term, comparison }));
        }
        store.file(Kind::Facts, None, draft);

        for (index, axiom) in &journal.axioms {
            let lemma = store.file(
                Kind::Lemma,
                None,
                self.refutation(&store, &self.program.clauses[*index], axiom.clone()),
            );
            store.axioms.insert(*index, lemma);
        }
        for (constraint, fact) in self.constraints.iter().zip(&self.program.facts) {
            if let Some(disjunction) =
                journal.disjunctions.get(constraint).filter(|&source| source != constraint)
            {
                let draft = self.refutation(&store, &[*fact], Axiom::Disjunction(numbers[disjunction]));
                store.derived_facts.insert(fact.side, store.file(Kind::Lemma, None, draft));
            }
        }
        Ok(store)
    }

    fn write_definition(
        &self,
        variable: Term,
        source: &Source,
        numbers: &TermMap<TermNumber>,
        write: &mut impl FnMut(Step),
    ) {
        let number = numbers[&variable];
        let form =
            if let Some(Lowered::Number(form)) = self.lowered(variable) { Some(form.into()) } else { None };
        let (cases, otherwise) = match source {
            Source::Equation(equation) => {
                return write(Step::Solve { variable: number, equation: numbers[equation], form });
            }
            Source::Cases { cases, otherwise } => (cases, otherwise),
        };
        let equal =
            |term: Term| Step::Equal { term: number, form: self.form(term).into(), hints: Hints::default() };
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
                form: self.form(choice).into(),
            });
        }
        write(equal(variable));
    }

    /// Denies the clause, takes the conjunctions apart that this makes true, and ends with the axiom.
    fn refutation(&self, store: &Store, clause: &[Literal], axiom: Axiom) -> Draft {
        let (mut draft, mut seen) = (Draft::default(), FxHashSet::<Var>::default());
        let mut open: Vec<Literal> = clause.iter().map(|&literal| !literal).collect();
        open.iter().for_each(|&literal| store.write(&mut draft, Step::Assume(literal)));
        while let Some(gate) = open.pop() {
            if let Op::All(sides) = self.program.op(gate.var())
                && gate == gate.var().is_true()
                && seen.insert(gate.var())
            {
                for literal in sides.iter().map(|side| side.boolean()) {
                    store.write(&mut draft, Step::Narrow { by: gate.var(), literal });
                    open.push(literal);
                }
            }
        }
        store.write(&mut draft, Step::Axiom(Box::new(axiom)));
        draft
    }
}
