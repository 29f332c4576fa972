//! Reads the program's [`Fragment`] and a prefix of the trail as facts about polynomials. Their variables
//! are the free ones, the results of functions and networks, and whatever is too large to multiply out.

mod functions;
mod stated;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::fact::{Fact, Implication, Sign, joined};
use super::polynomial::Polynomial;
use crate::formula::{Function, Sort};
use crate::numbers::{Interval, Number};
use crate::proof::literal::{Literal, Side, Var};
use crate::proof::{self, Law};
use crate::solver::cdcl::{Reason, Trail};
use crate::solver::limit::Deadline;
use crate::solver::program::{Op, Program, Step};
use crate::solver::proof_log::Derivation;
use crate::solver::theories::simplex::fragment::Fragment;
use crate::solver::tunables::{
    ALGEBRA_BOUND_BITS, FREE_READING_TICKS, MAX_DEGREE, MAX_STATED_DEGREE, MAX_STATED_TERMS, MAX_TERMS,
};
use functions::Application;
pub use stated::{is_pinned, stated};

/// A variable equals the polynomial wherever the reasons hold.
#[derive(Clone)]
pub struct Expansion {
    pub polynomial: Polynomial,
    pub reasons: Vec<Literal>,
    /// Derives that the variable minus the polynomial is zero. A derivation that cites it may replace the variable.
    pub derivation: Derivation,
}

#[derive(Clone, Copy)]
pub enum Scope {
    /// All that the first so many entries of the trail say.
    Prefix(usize),
    /// Only what the formula states, with its Booleans as they are now. The results of functions and networks
    /// also have the ranges that the first so many entries give them.
    Stated(usize),
}

#[derive(Clone, Copy)]
struct Size {
    degree: usize,
    terms: usize,
}

/// The facts that have been read so far.
pub struct Reading<'a> {
    program: &'a Program,
    fragment: &'a Fragment,
    trail: &'a Trail,
    length: usize,
    is_stated: bool,
    expansions: FxHashMap<Var, Expansion>,
    pub applications: Vec<Application>,
    /// What was asserted or decided, the polynomials' variables' ranges, and identities.
    pub facts: Vec<Fact>,
    /// What intervals deduced about other terms. Multiplying these rarely helps.
    pub hints: Vec<Fact>,
    pub implications: Vec<Implication>,
    pub work: u64,
}

impl<'a> Reading<'a> {
    /// Gives the work done if the deadline comes first, or if that is far more than the `budget`.
    pub fn new(
        program: &'a Program,
        fragment: &'a Fragment,
        trail: &'a Trail,
        scope: Scope,
        (budget, deadline): (u64, &Deadline),
    ) -> Result<Self, u64> {
        let (expansions, applications, facts, hints, implications, work) = Default::default();
        let (Scope::Prefix(prefix) | Scope::Stated(prefix), is_stated) =
            (scope, matches!(scope, Scope::Stated(_)));
        let length = if is_stated { trail.entries().len() } else { prefix };
        let mut reading = Self {
            program,
            fragment,
            trail,
            length,
            is_stated,
            expansions,
            applications,
            facts,
            hints,
            implications,
            work,
        };
        let outputs = program.steps.iter().flat_map(Step::outputs);
        let numbers = (program.free.iter().chain(outputs).copied())
            .filter(|&var| fragment.uses(var) && program.sort(var) != Sort::Bool);
        for var in numbers.clone() {
            if deadline.is_past() || reading.work > budget.saturating_add(FREE_READING_TICKS) {
                return Err(reading.work);
            }
            let expansion = reading.expand(var).map_or_else(
                || Expansion::of(var),
                |found| Expansion {
                    derivation: Derivation::new(proof::Fact::Expand(var, 0), &[&found.derivation]),
                    ..found
                },
            );
            reading.work +=
                4 + (2 * expansion.polynomial.terms().len()).max(program.op(var).operands().len()) as u64;
            reading.expansions.insert(var, expansion);
        }
        reading.read_constraints();
        reading.length = prefix;
        let is_implied = |var: Var| {
            matches!(program.op(var), Op::Free | Op::Apply(Function::Floor | Function::Reciprocal, _))
        };
        numbers.filter(|&var| !is_stated || !is_implied(var)).for_each(|var| reading.read_range(var));
        Ok(reading)
    }

    pub fn expansion(&self, var: Var) -> &Expansion {
        self.expansions.get(&var).expect("operands are expanded first")
    }

    pub fn bounds(&self, var: Var) -> Vec<Literal> {
        var.sides().into_iter().filter_map(|side| self.trail.bound_before(side, self.length)).collect()
    }

    /// The literal, if the prefix implies it.
    pub fn known(&self, literal: Literal) -> Option<Literal> {
        let is_trivial = literal.value == f64::INFINITY;
        let bound = self.trail.bound_before(literal.side, self.length);
        (is_trivial || bound.is_some_and(|bound| bound.implies(literal))).then_some(literal)
    }

    pub fn known_within(&self, var: Var, range: Interval) -> Option<Vec<Literal>> {
        var.within(range).into_iter().map(|literal| self.known(literal)).collect()
    }

    fn expand(&mut self, var: Var) -> Option<Expansion> {
        let most = if self.is_stated {
            Size { degree: MAX_STATED_DEGREE, terms: MAX_STATED_TERMS }
        } else {
            Size { degree: MAX_DEGREE, terms: MAX_TERMS }
        };
        let signed = |x: Var| [x.lower(), x.upper()].map(|side| self.known(side.at_most(0.0)));
        let piece = |second: bool, x: Var, factor: i32, condition: Literal| {
            let Expansion { polynomial, reasons, derivation } = self.expansion(x);
            Expansion {
                polynomial: polynomial.scaled(&factor.into()),
                reasons: joined(&[reasons, &[condition]]),
                derivation: Derivation::new(proof::Fact::Piece { var, second, equal: true }, &[derivation]),
            }
        };
        let either = |[first, second]: [Option<Literal>; 2], a: Var, b: Var, factor: i32| {
            first
                .map(|condition| piece(false, a, 1, condition))
                .or_else(|| Some(piece(true, b, factor, second?)))
        };
        let defined = |expansion: Expansion| {
            let operands: Vec<&Derivation> =
                self.program.op(var).operands().iter().map(|&x| &self.expansion(x).derivation).collect();
            Expansion { derivation: Derivation::law(Law::Definition, &[var], &operands), ..expansion }
        };
        match *self.fragment.op(self.program, var) {
            Op::Free if self.is_stated => None,
            Op::Free => match self.bounds(var)[..] {
                [upper, lower] if upper.value == -lower.value => {
                    let polynomial = Polynomial::constant(Number::from_f64(upper.value)?);
                    let [above, below] =
                        [lower, upper].map(|bound| Derivation::new(proof::Fact::Bound(bound), &[]));
                    let derivation = Derivation::new(proof::Fact::Squeeze([0, 1]), &[&above, &below]);
                    Some(Expansion { polynomial, reasons: vec![upper, lower], derivation })
                }
                _ => None,
            },
            Op::Row(ref row) => {
                let (mut terms, mut reasons) = (vec![(Vec::new(), row.constant.clone())], Vec::new());
                for (x, weight) in row.summands() {
                    terms.extend_from_slice(self.expansion(x).polynomial.scaled(&weight).terms());
                    reasons.push(&self.expansion(x).reasons[..]);
                }
                Expansion {
                    polynomial: Polynomial::new(terms),
                    reasons: joined(&reasons),
                    derivation: Derivation::default(),
                }
                .if_small(most)
                .map(defined)
            }
            Op::Product([a, b]) => self.expansion(a).times(self.expansion(b), most).map(defined),
            Op::Apply(Function::Power(exponent), x) => self.expansion(x).power(exponent, most).map(defined),
            Op::Ite([guard, a, b]) => {
                either([guard.is_true(), !guard.is_true()].map(|value| self.known(value)), a, b, 1)
            }
            Op::Max([a, b, excess]) => either(signed(excess), a, b, 1),
            Op::Apply(Function::Relu, x) if let Some(piece) = either(signed(x), x, x, 0) => Some(piece),
            Op::Apply(Function::Abs, x) if let Some(piece) = either(signed(x), x, x, -1) => Some(piece),
            Op::Apply(function, x) => self.apply(var, function, x),
            _ => None,
        }
    }

    /// `side <= limit` or `side < limit`, as a fact.
    fn fact(&self, side: Side, limit: &Number, strict: bool, reason: Literal) -> Fact {
        let Expansion { polynomial, reasons, derivation } = self.expansion(side.var());
        let step =
            if reason.side == side { proof::Fact::Bound(reason) } else { proof::Fact::Atom(reason.side) };
        let limit = Polynomial::constant(limit.clone());
        let room = if side.is_upper() { &limit - polynomial } else { &limit + polynomial };
        Fact::new(
            room,
            Sign::at_least_zero(strict),
            &[reasons, &[reason]],
            Derivation::new(step, &[derivation]),
        )
    }

    fn read_constraints(&mut self) {
        let mut tightest = BTreeMap::<Side, (Number, bool, Literal)>::new();
        for entry in &self.trail.entries()[..self.length] {
            let literal @ Literal { side, value, strict } = entry.literal;
            let (side, limit, strict) =
                match (self.program.op(side.var()), entry.reason, Number::from_f64(value)) {
                    (Op::Atom(atom), ..) if self.program.enforced[side.index()] && side.is_upper() => {
                        (atom.var.lower(), -&atom.limit, !atom.strict)
                    }
                    (Op::Atom(atom), ..) if self.program.enforced[side.index()] => {
                        (atom.var.upper(), atom.limit.clone(), atom.strict)
                    }
                    (_, Reason::Given, Some(limit)) if entry.level <= 1 => (side, limit, strict),
                    (_, Reason::Given | Reason::Clause(_), Some(limit)) if !self.is_stated => {
                        (side, limit, strict)
                    }
                    _ => continue,
                };
            let is_tighter =
                tightest.get(&side).is_none_or(|(old, was_strict, _)| (&limit, !strict) < (old, !was_strict));
            if is_tighter && self.expansions.contains_key(&side.var()) {
                tightest.insert(side, (limit, strict, literal));
            }
        }
        for (&side, (limit, strict, reason)) in &tightest {
            let mut fact = self.fact(side, limit, *strict, *reason);
            if let Some((other_limit, _, reason)) =
                tightest.get(&!side).filter(|other| other.0 == -limit && !strict && !other.1)
            {
                if side.is_upper() {
                    continue;
                }
                let derivation = Derivation::new(
                    proof::Fact::Squeeze([0, 1]),
                    &[&fact.derivation, &self.fact(!side, other_limit, false, *reason).derivation],
                );
                fact = Fact::new(fact.polynomial, Sign::Zero, &[&fact.reasons, &[*reason]], derivation);
            }
            self.facts.push(fact);
        }
    }

    fn read_range(&mut self, var: Var) {
        let is_own = self.expansion(var).polynomial == Polynomial::monomial(&[var]);
        if !is_own && matches!(self.fragment.op(self.program, var), Op::Row(_)) {
            return;
        }
        for bound in self.bounds(var).into_iter().map(|bound| bound.shortened(ALGEBRA_BOUND_BITS)) {
            // A huge or tiny bound comes from propagation that does not converge. Only its sign is of use.
            let is_extreme = bound.value != 0.0 && !(1e-9..1e9).contains(&bound.value.abs());
            let bound = if is_extreme && bound.value < 0.0 {
                Literal { value: 0.0, strict: true, ..bound }
            } else {
                bound
            };
            if let Some(limit) = Number::from_f64(bound.value).filter(|_| !is_extreme || bound.value == 0.0) {
                let fact = self.fact(bound.side, &limit, bound.strict, bound);
                if is_own { &mut self.facts } else { &mut self.hints }.push(fact);
            }
        }
    }
}

impl Expansion {
    pub fn of(var: Var) -> Self {
        Self {
            polynomial: Polynomial::monomial(&[var]),
            reasons: Vec::new(),
            derivation: Derivation::default(),
        }
    }

    fn power(&self, exponent: u32, most: Size) -> Option<Self> {
        (exponent as usize <= most.degree).then_some(())?;
        (1..exponent).try_fold(self.clone(), |power, _| power.times(self, most))
    }

    fn times(&self, other: &Self, most: Size) -> Option<Self> {
        (self.polynomial.terms().len() * other.polynomial.terms().len() <= 4 * most.terms).then_some(())?;
        let reasons = joined(&[&self.reasons, &other.reasons]);
        Self { polynomial: &self.polynomial * &other.polynomial, reasons, derivation: Derivation::default() }
            .if_small(most)
    }

    fn if_small(self, most: Size) -> Option<Self> {
        let terms = self.polynomial.terms();
        let is_short = terms.iter().all(|(_, weight)| weight.heap_bits() < 1000);
        (is_short && terms.len() <= most.terms && self.polynomial.degree() <= most.degree).then_some(self)
    }
}
