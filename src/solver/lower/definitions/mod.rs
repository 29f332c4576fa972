//! Finds the equations that define variables, in whatever order they were written.
//!
//! A variable that only one remaining equation mentions can be defined by it without a cycle.
//! Taking that equation away may leave further variables with one equation, so a network peels off from
//! its outputs to its inputs. This is Kahn's topological sort, with the direction of each equation open.

mod guarded;

use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use crate::formula::{Formula, Linear, Node, Relation, Sort, Term, TermSet};
use crate::numbers::Number;
use crate::solver::limit::Deadline;

pub type IsNew<'a> = &'a dyn Fn(Term) -> bool;

/// An asserted equation, or several guarded ones for one variable.
pub struct Equation {
    pub sides: [Term; 2],
    /// The constraints to assert if it defines nothing, and those if it does.
    pub unused: Vec<Term>,
    pub used: Vec<Term>,
    /// Whether it may define only a variable that stands alone on its left.
    pub left_only: bool,
    pub source: Source,
}

/// What was asserted that makes a definition hold.
pub enum Source {
    Equation(Term),
    /// Unless two guards are opposite, a new variable has the value where none holds.
    Cases {
        cases: Box<[guarded::Case]>,
        otherwise: Option<Term>,
    },
}

pub struct Found {
    /// Each variable, and the term that it equals.
    pub definitions: Vec<(Term, Term, Source)>,
    pub remaining: Vec<Term>,
    /// Guarded constraints, each with the disjunction that it was taken out of.
    pub disjunctions: Vec<(Term, Term)>,
}

/// The definitions among `conjuncts` for variables that are new, and the constraints left over.
/// Gives nothing if the deadline passes first.
pub fn find(
    formula: &mut Formula,
    conjuncts: Vec<Term>,
    is_new: IsNew,
    rewrite: bool,
    deadline: &Deadline,
) -> Option<Found> {
    let (mut equations, mut others, mut disjunctions) = (Vec::new(), Vec::new(), Vec::new());
    for term in conjuncts {
        match *formula.node(term) {
            Node::Compare(Relation::Equal, sides) | Node::Iff(sides) => {
                equations.push(Equation {
                    sides,
                    unused: vec![term],
                    used: Vec::new(),
                    left_only: false,
                    source: Source::Equation(term),
                });
            }
            _ => others.push(term),
        }
    }
    if rewrite {
        let plain = equations.iter().map(|equation| equation.sides[0]).collect();
        equations.extend(guarded::extract(
            formula,
            &mut others,
            &|term| is_new(term),
            &plain,
            &mut disjunctions,
        ));
    }
    let solutions = if equations.is_empty() {
        Vec::new()
    } else {
        Peeling::new(formula, &equations, is_new, deadline)?.run(deadline)?
    };
    let mut definitions = Vec::new();
    for (equation, solution) in equations.into_iter().zip(solutions) {
        others.extend(if solution.is_some() { equation.used } else { equation.unused });
        definitions.extend(solution.map(|(variable, term)| (variable, term, equation.source)));
    }
    Some(Found { definitions, remaining: others, disjunctions })
}

struct Peeling<'a> {
    formula: &'a mut Formula,
    equations: &'a [Equation],
    is_new: IsNew<'a>,
    /// For each equation that remains, its new variables.
    mentions: Vec<Option<Mentions>>,
    /// For each term, how many remaining equations mention it, and the xor of their numbers. Once only one
    /// is left, the xor is its number.
    users: Vec<(u32, u32)>,
    /// The variables that only one equation mentions, the latest declared on top. Those that stand alone on
    /// one side of it are tried first, since that is how people write definitions.
    alone: BinaryHeap<Term>,
    embedded: BinaryHeap<Term>,
    solvable: FxHashMap<usize, TermSet>,
}

struct Mentions {
    variables: Vec<Term>,
    /// The variables that stand alone on a side and occur nowhere else in the equation.
    alone: [Option<Term>; 2],
}

impl<'a> Peeling<'a> {
    fn new(
        formula: &'a mut Formula,
        equations: &'a [Equation],
        is_new: IsNew<'a>,
        deadline: &Deadline,
    ) -> Option<Self> {
        let mut users = vec![(0, 0); formula.size()];
        let mut visits = vec![(u32::MAX, 0u32); formula.size()];
        let mut mentions = Vec::new();
        for (number, equation) in (0..).zip(equations) {
            if deadline.is_past() {
                return None;
            }
            let (mut open, mut variables) = (vec![&equation.sides[..]], Vec::new());
            while let Some(list) = open.pop() {
                for &term in list {
                    let visit = &mut visits[term.index()];
                    *visit = (number, if visit.0 == number { visit.1 + 1 } else { 1 });
                    if visit.1 > 1 || !is_new(term) {
                        continue;
                    }
                    if formula.is_variable(term) {
                        users[term.index()] = (users[term.index()].0 + 1, users[term.index()].1 ^ number);
                        variables.push(term);
                    } else {
                        open.push(formula.node(term).operands());
                    }
                }
            }
            let once = |term: &Term| visits[term.index()].1 == 1;
            let alone = |side: Term| {
                lone_variable(formula, side).filter(|&term| is_new(term) && once(&term) && once(&side))
            };
            let [left, right] = equation.sides;
            mentions.push(Some(Mentions {
                variables,
                alone: [alone(left), alone(right).filter(|_| !equation.left_only)],
            }));
        }
        let (alone, embedded) = Default::default();
        Some(Self {
            formula,
            equations,
            is_new,
            mentions,
            users,
            alone,
            embedded,
            solvable: FxHashMap::default(),
        })
    }

    fn run(mut self, deadline: &Deadline) -> Option<Vec<Option<(Term, Term)>>> {
        let variables: TermSet = self
            .mentions
            .iter()
            .flatten()
            .flat_map(|mentions| &mentions.variables)
            .filter(|term| self.users[term.index()].0 == 1)
            .copied()
            .collect();
        variables.into_iter().for_each(|variable| self.enqueue(variable));
        let mut definitions = vec![None; self.equations.len()];
        let (mut surplus, mut any) =
            (self.surplus_equations().into_iter(), self.fallback_order().into_iter());
        while !deadline.is_past() {
            let variable = self.alone.pop();
            if variable.is_none()
                && let Some(number) = surplus.next()
            {
                self.remove(number);
            } else if let Some(variable) = variable.or_else(|| self.embedded.pop()) {
                let (count, number) = self.users[variable.index()];
                if count == 1
                    && let Some(term) = self.solve(number as usize, variable)
                {
                    definitions[number as usize] = Some((variable, term));
                    self.remove(number as usize);
                }
            } else if let Some(number) = any.next() {
                self.remove(number);
            } else {
                return Some(definitions);
            }
        }
        None
    }

    /// Where the same variable stands alone in several equations, the one with the most variables should
    /// define it. This gives the others, which only
    /// constrain it, as `out = 0.5` does.
    fn surplus_equations(&self) -> Vec<usize> {
        let mut claims: Vec<_> = (self.mentions.iter().flatten().enumerate())
            .filter_map(|(number, mentions)| match mentions.alone {
                [Some(variable), None] | [None, Some(variable)] => {
                    Some((variable, mentions.variables.len(), number))
                }
                _ => None,
            })
            .collect();
        claims.sort_unstable();
        claims.windows(2).filter(|pair| pair[0].0 == pair[1].0).map(|pair| pair[0].2).collect()
    }

    /// When no equation can be peeled off, one is kept as a constraint. Those without a lone variable go
    /// first, and among equals the latest.
    fn fallback_order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.equations.len()).rev().collect();
        order.sort_by_key(|&number| {
            self.mentions[number].as_ref().map(|mentions| mentions.alone != [None; 2])
        });
        order
    }

    fn enqueue(&mut self, variable: Term) {
        let user = &self.mentions[self.users[variable.index()].1 as usize];
        let alone = user.as_ref().is_some_and(|user| user.alone[0].or(user.alone[1]) == Some(variable));
        if alone { &mut self.alone } else { &mut self.embedded }.push(variable);
    }

    fn remove(&mut self, number: usize) {
        for variable in self.mentions[number].take().map_or_else(Vec::new, |mentions| mentions.variables) {
            let users = &mut self.users[variable.index()];
            *users = (users.0 - 1, users.1 ^ number as u32);
            if users.0 == 1 {
                self.enqueue(variable);
            }
        }
    }

    /// The term that the equation makes `variable` equal to, if it is linear in that variable.
    /// An integer needs a term that is evidently whole, so that no constraint is lost.
    fn solve(&mut self, number: usize, variable: Term) -> Option<Term> {
        let Equation { sides, left_only, .. } = self.equations[number];
        let alone = self.mentions[number].as_ref()?.alone;
        let term = match (0..2).find(|&side| alone[side] == Some(variable) && sides[side] == variable) {
            Some(side) => sides[1 - side],
            None if left_only || self.formula.sort(sides[0]) == Sort::Bool => return None,
            None => {
                let solvable = self
                    .solvable
                    .entry(number)
                    .or_insert_with(|| linear_variables(self.formula, sides, self.is_new));
                solvable.contains(&variable).then(|| isolate(self.formula, sides, variable))??
            }
        };
        (self.formula.sort(variable) != Sort::Int || self.formula.sort(term) == Sort::Int).then_some(term)
    }
}

/// The variable, if `side` is one or a multiple of one.
fn lone_variable(formula: &Formula, side: Term) -> Option<Term> {
    let term = match formula.node(side) {
        Node::Sum(sum) if sum.operands.len() == 1 && sum.constant.is_zero() => sum.operands[0],
        _ => side,
    };
    formula.is_variable(term).then_some(term)
}

/// Left minus right, with the outer sums opened.
fn difference(formula: &Formula, [left, right]: [Term; 2]) -> Linear {
    let mut result = Linear::from(Number::ZERO);
    let mut open = vec![(Number::ONE, left), (Number::MINUS_ONE, right)];
    // Opening sums that share their parts could take exponential time, so only a few are opened.
    let mut budget = 0..64;
    while let Some((factor, term)) = open.pop() {
        match formula.node(term) {
            Node::Sum(sum) if budget.next().is_some() => {
                open.extend(sum.summands().map(|(weight, operand)| (&factor * &weight, operand)));
                result.constant = &result.constant + &(&factor * &sum.constant);
            }
            _ => result.summands.push((factor, term)),
        }
    }
    result
}

/// The variables that occur in the equation only as summands.
fn linear_variables(formula: &Formula, sides: [Term; 2], is_new: IsNew) -> TermSet {
    let summands = difference(formula, sides).summands.into_iter().map(|(_, term)| term);
    let (variables, others): (Vec<Term>, Vec<Term>) = summands.partition(|&term| formula.is_variable(term));
    let mut variables: TermSet = variables.into_iter().collect();
    for term in
        Formula::postorder(&others, |term| if is_new(term) { formula.node(term).operands() } else { &[] })
    {
        variables.remove(&term);
    }
    variables
}

fn isolate(formula: &mut Formula, sides: [Term; 2], variable: Term) -> Option<Term> {
    let mut rest = difference(formula, sides);
    let own = rest.summands.extract_if(.., |(_, term)| *term == variable);
    let coefficient = own.fold(Number::ZERO, |total, (weight, _)| &total + &weight);
    rest.scale(&Number::MINUS_ONE.checked_div(&coefficient)?);
    Some(formula.sum(rest))
}
