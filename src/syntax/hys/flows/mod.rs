//! Differential equations in iSAT-ODE's form, invariants along them, and `during`.
//!
//! While a file is read, a new variable stands in for each of these. At its end they give way to ordinary terms
//! and [flows](crate::formula::flow), so that a system with equations is a transition system like any other.

mod invariant;
mod solution;

use super::operand::{Form, Operand};
use super::parser::{Parsed, Parser};
use super::scope::Symbol;
use super::{TransitionSystem, Variable};
use crate::formula::flow::{Field, Output};
use crate::formula::{Formula, Node, Relation, Sort, Term, TermMap, TermSet};
use crate::numbers::Number;
use crate::syntax::token::quote;
use solution::{Solution, polynomials};

/// What stands in for a form, and where that form was first written.
#[derive(Clone, Copy)]
struct StandIn<'a> {
    stand_in: Term,
    subject: Term,
    text: &'a str,
}

#[derive(Default)]
pub struct Dynamics<'a> {
    /// Each `d.x / d.time`, and each `x(time)`, with its variable.
    rates: Vec<StandIn<'a>>,
    courses: Vec<StandIn<'a>>,
    /// Each `during(..)`, with its condition.
    moments: Vec<StandIn<'a>>,
    pub is_in_target: bool,
}

/// A variable follows this rate in each step whose guard holds.
struct Equation {
    variable: Term,
    guard: Term,
    rate: Term,
}

impl<'a> Parser<'a> {
    /// Reads `d.x / d.time`.
    pub fn rate(&mut self) -> Parsed<Operand<'a>> {
        let start = self.advance().text;
        self.advance();
        let subject = self.moving_variable(self.token.text)?;
        self.advance();
        ["/", "d", ".", "time"].into_iter().try_for_each(|text| self.expect(text))?;
        self.stand_in(subject, start, |dynamics| &mut dynamics.rates)
    }

    /// Reads `x(time)`.
    pub fn course(&mut self) -> Parsed<Operand<'a>> {
        let subject = self.moving_variable(self.token.text)?;
        let start = self.advance().text;
        ["(", "time", ")"].into_iter().try_for_each(|text| self.expect(text))?;
        self.stand_in(subject, start, |dynamics| &mut dynamics.courses)
    }

    pub fn during(&mut self, condition: Term, text: &'a str) -> Parsed<Term> {
        if !self.dynamics.is_in_target {
            return Err(self.error(text, "`during` may stand only in TARGET"));
        }
        let stand_in = self.formula.variable(&format!("during {}", self.dynamics.moments.len()), Sort::Bool);
        self.dynamics.moments.push(StandIn { stand_in, subject: condition, text });
        Ok(stand_in)
    }

    fn moving_variable(&self, name: &'a str) -> Parsed<Term> {
        match (self.scope.names.get(name), &self.primed) {
            (_, None) => {
                Err(self.error(name, "a differential equation or an invariant may stand only in TRANS"))
            }
            (Some(&Symbol::Variable(term)), Some(primed))
                if primed.contains_key(&term) && self.formula.sort(term) == Sort::Real =>
            {
                Ok(term)
            }
            _ => {
                Err(self
                    .error(name, format!("{} is no float that can change, so it cannot move", quote(name))))
            }
        }
    }

    fn stand_in(
        &mut self,
        subject: Term,
        start: &'a str,
        list: for<'b> fn(&'b mut Dynamics<'a>) -> &'b mut Vec<StandIn<'a>>,
    ) -> Parsed<Operand<'a>> {
        let text = self.since(start);
        let list = list(&mut self.dynamics);
        let stand_in =
            list.iter().find(|own| own.subject == subject).map(|own| own.stand_in).unwrap_or_else(|| {
                let stand_in = self.formula.variable(text, Sort::Real);
                list.push(StandIn { stand_in, subject, text });
                stand_in
            });
        Ok(Operand { form: Form::Number(stand_in.into()), text })
    }

    /// Replaces all stand-ins.
    pub fn resolve_dynamics(&mut self, system: &mut TransitionSystem) -> Parsed<()> {
        let Dynamics { rates, courses, moments, .. } = std::mem::take(&mut self.dynamics);
        self.refuse_negated(&system.target, &moments)?;
        let primed: TermMap<Term> =
            system.state.iter().map(|(variable, next)| (variable.term, *next)).collect();
        let mut follows: Option<(Solution, Term, Vec<Term>)> = None;
        if let Some(first) = rates.first().or(courses.first()) {
            let [time, length] = ["time", "delta_time"].map(|name| match self.scope.names.get(name) {
                Some(&Symbol::Variable(term) | &Symbol::Constant(term))
                    if self.formula.sort(term) != Sort::Bool =>
                {
                    Ok(term)
                }
                _ => Err(self.error(
                    first.text,
                    format!("a model with differential equations declares the float `{name}`"),
                )),
            });
            let (time, length) = (time?, length?);
            let mut equations = Vec::new();
            for constraint in std::mem::take(&mut system.trans) {
                self.extract(constraint, Term::TRUE, &rates, &mut equations, &mut system.trans)?;
            }
            let always = equations.iter().filter(|own| own.guard == Term::TRUE).map(|own| own.variable);
            let always = always.collect();
            follows = Some((
                self.solve(system, &equations, &courses, [time, length], &primed, first.text)?,
                length,
                always,
            ));
        }
        for StandIn { stand_in, subject: condition, .. } in moments {
            let formula = &mut *self.formula;
            let mut ways = vec![formula.substitute(&[condition], primed.clone())[0]];
            if let Some((solution, length, always)) = &follows {
                let share = hidden(formula, system, "moment", Sort::Real).0;
                let [zero, one] = [0, 1].map(|end| formula.constant(end.into()));
                system.trans.extend([formula.less_equal(zero, share), formula.less_equal(share, one)]);
                let passed = formula.multiply(share, *length);
                let state = solution.variables.iter().copied().zip(solution.after(formula, passed)).collect();
                // Only a variable that may jump can end elsewhere than its flow does.
                let may_jump = |term: &Term| primed.contains_key(term) && !always.contains(term);
                ways.truncate(usize::from(formula.below(&[condition]).iter().any(may_jump)));
                ways.extend(formula.substitute(&[condition], state));
            } else {
                ways.push(condition);
            }
            let ((flag, next), happened) = (hidden(formula, system, "during", Sort::Bool), formula.or(ways));
            system.flags.push(flag);
            system.target_at_rest =
                formula.substitute(&system.target_at_rest, TermMap::from_iter([(stand_in, condition)]));
            system.init.push(formula.equal(flag, condition));
            system.trans.push(formula.equal(next, happened));
            system.target = formula.substitute(&system.target, TermMap::from_iter([(stand_in, flag)]));
        }
        Ok(())
    }

    /// A negated `during` would speak of all moments, and the one moment that is chosen cannot say that.
    fn refuse_negated(&self, target: &[Term], moments: &[StandIn]) -> Parsed<()> {
        let mut others = leaves(self.formula, target);
        others.retain(|&term| !self.formula.is_variable(term));
        others.extend(moments.iter().map(|own| own.subject));
        let below = self.formula.below(&others);
        match moments.iter().find(|own| below.contains(&own.stand_in)) {
            Some(own) => Err(self
                .error(own.text, "`during` may stand only under `and` and `or`, and not under a negation")),
            None => Ok(()),
        }
    }

    /// Each comparison is judged for the whole step on its own, which a negation or an `or` above it may belie.
    fn review_invariants(&mut self, trans: &[Term], invariants: &TermSet, courses: &[StandIn]) -> Parsed<()> {
        let Some(&StandIn { text, .. }) = courses.first() else { return Ok(()) };
        let formula = &*self.formula;
        let has_invariant =
            |terms: &[Term]| formula.below(terms).iter().any(|term| invariants.contains(term));
        // Under a negation, a comparison that fails at one moment would count as failing at all of them.
        let inner = leaves(formula, trans).into_iter().flat_map(|term| formula.node(term).operands());
        if has_invariant(&Vec::from_iter(inner.copied())) {
            return Err(self.error(
                text,
                "an invariant may stand only under `and` and `or`, or after `GUARD ->`, and is not negated",
            ));
        }
        let is_choice = |term: Term| match formula.node(term) {
            Node::Or(parts) => parts.iter().filter(|&&part| has_invariant(&[part])).count() > 1,
            _ => false,
        };
        if formula.below(trans).into_iter().any(is_choice) {
            let message = "of invariants that are joined by `or`, one has to hold for the whole step; \
                if they may take turns, write one such as `max(x(time), y(time)) >= 0`";
            self.warnings.push((None, self.source.error(text, message)));
        }
        Ok(())
    }

    /// Takes the equations out of a constraint that holds where `guard` does, and leaves its other parts in `rest`.
    fn extract(
        &mut self,
        constraint: Term,
        guard: Term,
        rates: &[StandIn],
        equations: &mut Vec<Equation>,
        rest: &mut Vec<Term>,
    ) -> Parsed<()> {
        let mut open = vec![(constraint, guard)];
        while let Some((term, guard)) = open.pop() {
            let mentioned = |term: Term| {
                let below = self.formula.below(&[term]);
                rates.iter().find(|own| below.contains(&own.stand_in)).copied()
            };
            let Some(rate) = mentioned(term) else {
                rest.push(self.formula.implies(guard, term));
                continue;
            };
            match self.formula.node(term).clone() {
                Node::And(parts) => open.extend(parts.iter().rev().map(|&part| (part, guard))),
                Node::Or(parts)
                    if let ([only], others) = split(&parts, |part| mentioned(part).is_some())
                        .each_ref()
                        .map(Vec::as_slice)
                        .into() =>
                {
                    let reasons: Vec<Term> = others.iter().map(|&part| self.formula.not(part)).collect();
                    open.push((*only, self.formula.and(reasons.into_iter().chain([guard]))));
                }
                Node::Compare(Relation::Equal, [left, right])
                    if left == rate.stand_in && mentioned(right).is_none() =>
                {
                    equations.push(Equation { variable: rate.subject, guard, rate: right });
                }
                _ => {
                    return Err(self.error(
                        rate.text,
                        "an equation has the form `d.x / d.time = TERM`, alone or after `GUARD ->`",
                    ));
                }
            }
        }
        Ok(())
    }

    /// Adds the constraints that the equations and the invariants stand for.
    fn solve(
        &mut self,
        system: &mut TransitionSystem,
        equations: &[Equation],
        courses: &[StandIn],
        [time, length]: [Term; 2],
        primed: &TermMap<Term>,
        text: &str,
    ) -> Parsed<Solution> {
        let formula = &mut *self.formula;
        let plain: TermMap<Term> = courses.iter().map(|own| (own.stand_in, own.subject)).collect();
        let [zero, one] = [0, 1].map(|value| formula.constant(value.into()));
        let mut variables: Vec<Term> = equations
            .iter()
            .map(|own| own.variable)
            .chain(formula.is_variable(time).then_some(time))
            .collect();
        variables.sort_unstable();
        variables.dedup();
        // A guard is judged at the start, so it reads copies that do not move. So do the plain variables of an invariant.
        let starts: TermMap<Term> =
            variables.iter().map(|&x| (x, formula.variable("start", Sort::Real))).collect();
        let (mut rates, mut clashes) = (Vec::new(), Vec::new());
        for &variable in &variables {
            let (mut rate, mut guards) = (if variable == time { one } else { zero }, Vec::<&Equation>::new());
            for own in equations.iter().filter(|own| own.variable == variable) {
                clashes.extend(
                    guards
                        .iter()
                        .filter(|other| other.rate != own.rate)
                        .map(|other| formula.and([other.guard, own.guard])),
                );
                let (guard, term) = (
                    formula.substitute(&[own.guard], starts.clone())[0],
                    formula.substitute(&[own.rate], plain.clone())[0],
                );
                rate = formula.ite(guard, term, rate);
                guards.push(own);
            }
            rates.push(rate);
        }
        // In `x(time) <= 2 * time`, the clock moves too, unless the file tells it apart from `time(time)`.
        let is_clock = |variable: Term| variable == time && !plain.values().any(|&own| own == time);
        let reading = plain.iter().chain(starts.iter().filter(|(variable, _)| !is_clock(**variable)));
        let (invariants, watched) = invariant::find(
            formula,
            &system.trans,
            plain.keys().copied().collect(),
            &reading.map(|(&old, &new)| (old, new)).collect(),
            &variables.iter().copied().zip(rates.iter().copied()).collect(),
        );
        self.review_invariants(
            &system.trans,
            &invariants.iter().map(|own| own.comparison).collect(),
            courses,
        )?;
        let formula = &mut *self.formula;
        let passed = formula.variable("passed", Sort::Real);
        let scaled: Vec<Term> = rates.iter().map(|&rate| formula.multiply(passed, rate)).collect();
        let built = Field::new(formula, &variables, &scaled, &watched);
        let field =
            built.map_err(|jump| self.error(text, format!("a moving variable passes through {jump}")))?;
        let formula = &mut *self.formula;
        let unmoved: TermMap<Term> = starts.iter().map(|(&variable, &start)| (start, variable)).collect();
        let polynomials = polynomials(formula, &variables, &rates, passed)
            .map(|terms| formula.substitute(&terms, unmoved.clone()));
        let read = formula.below(&[scaled, watched.clone()].concat());
        let (mut operands, mut offsets) =
            (formula.substitute(&field.equations.operands, unmoved.clone()), vec![zero; variables.len()]);
        for index in (0..variables.len()).filter(|&index| !read.contains(&variables[index])) {
            std::mem::swap(&mut operands[index], &mut offsets[index]);
        }
        let solution = Solution { operands, offsets, polynomials, variables, field, length: passed };

        let ends: TermMap<Term> =
            solution.variables.iter().copied().zip(solution.after(formula, length)).collect();
        let last = ends.iter().chain(&unmoved).map(|(&old, &new)| (old, new)).collect();
        let mut throughout = TermMap::default();
        for own in invariants {
            let holds = own.throughout(formula, &solution, length, [&unmoved, &last]);
            let both = formula.and(throughout.get(&own.comparison).copied().into_iter().chain([holds]));
            throughout.insert(own.comparison, both);
        }
        system.trans = formula.substitute(&system.trans, throughout);
        system.trans.push(formula.less_equal(zero, length));
        for &variable in &solution.variables {
            let guards: Vec<Term> =
                equations.iter().filter(|own| own.variable == variable).map(|own| own.guard).collect();
            let (guard, arrives) =
                (formula.or(guards), primed.get(&variable).map(|&next| formula.equal(next, ends[&variable])));
            system.trans.extend(arrives.map(|arrives| formula.implies(guard, arrives)));
        }
        let half = formula.constant(Number::from_f64(0.5).expect("it is finite"));
        if solution.polynomials.is_none() {
            let exists = solution.output(formula, Output::Exists, length);
            system.trans.push(formula.less(half, exists));
        }
        // Two equations for one variable may or may not have a common solution, so no run is claimed through them.
        let (clash, open) = (formula.or(clashes), solution.output(formula, Output::Open, length));
        let is_open = formula.less(half, open);
        system.trans.push(formula.implies(clash, is_open));
        system.field = Some(solution.field.clone());
        let below = formula.below(&system.trans);
        match courses.iter().find(|own| below.contains(&own.stand_in)) {
            Some(own) => Err(self.error(own.text, "an invariant is a comparison, and is no part of a guard")),
            None => Ok(solution),
        }
    }
}

/// A further variable of the state, which no answer shows, and its primed copy.
fn hidden(formula: &mut Formula, system: &mut TransitionSystem, kind: &str, sort: Sort) -> (Term, Term) {
    let name = format!("{kind} {}", system.state.len());
    let [term, next] = ["", "'"].map(|prime| formula.variable(&format!("{name}{prime}"), sort));
    system.state.push((Variable { name: name.into(), term }, next));
    (term, next)
}

/// The terms that pass a test, and the others.
fn split(terms: &[Term], test: impl Fn(Term) -> bool) -> [Vec<Term>; 2] {
    let (passed, others) = terms.iter().partition(|&&term| test(term));
    [passed, others]
}

/// What the constraints join by `and` and `or`.
fn leaves(formula: &Formula, constraints: &[Term]) -> Vec<Term> {
    let is_monotone = |term: Term| matches!(formula.node(term), Node::And(_) | Node::Or(_));
    let parts = |term| if is_monotone(term) { formula.node(term).operands() } else { &[] };
    Formula::postorder(constraints, parts).into_iter().filter(|&term| !is_monotone(term)).collect()
}
