//! Derivatives as terms, by the forward mode.

use rustc_hash::FxHashMap;

use super::evaluate::{Assignment, Effort};
use super::{Formula, Function, Linear, Node, Plan, Sort, Sum, Term, TermMap, TermSet};
use crate::numbers::{Interval, Number};

/// What keeps a term from being differentiated.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Jump {
    #[error("a condition, a step such as `floor`, or a logarithm to another base than e")]
    Step,
    #[error("a network that computes in floating point")]
    Rounding,
    #[error("a power or a root whose degree is 1000 or more")]
    Degree,
}

impl Formula {
    /// The derivative of `term` by a variable. At a kink it is an unspecified value between the two one-sided ones.
    pub fn derivative(&mut self, term: Term, variable: Term) -> Result<Term, Jump> {
        let rates = TermMap::from_iter([(variable, self.constant(Number::ONE))]);
        let (right, left) = (self.rate(term, &rates, true)?, self.rate(term, &rates, false)?);
        let is_steep = self.is_steep(term, variable);
        if right == left && is_steep == Term::FALSE {
            return Ok(right);
        }
        // The choice is a function of the point, and another one for each term and each variable.
        let free = self.open_choice(term, variable);
        let (low, high) = (self.min(left, right), self.max(left, right));
        let raised = self.max(free, low);
        let between = if right == left { right } else { self.min(raised, high) };
        Ok(self.ite(is_steep, free, between))
    }

    /// Whether the variable passes through a root or `asin` where that has an infinite slope, or a logarithm where that
    /// is unspecified. The chain rule then says nothing about the whole term, since it may multiply that slope by zero.
    fn is_steep(&mut self, term: Term, variable: Term) -> Term {
        let (mut steep, zero) = (TermMap::from_iter([(variable, Term::FALSE)]), self.constant(Number::ZERO));
        let ranges = self.ranges_below(term);
        let range = |x: Term| ranges.get(&x).copied().unwrap_or(Interval::ENTIRE);
        for own in self.below(&[term]) {
            let node = self.node(own).clone();
            let of = |operand: &Term| steep.get(operand).copied();
            let mut reasons: Vec<Term> = node.operands().iter().filter_map(of).collect();
            match node {
                _ if reasons.is_empty() => continue,
                Node::Ite([condition, a, b]) => {
                    let [a, b] = [a, b].map(|branch| of(&branch).unwrap_or(Term::FALSE));
                    reasons = vec![self.ite(condition, a, b)];
                }
                // A condition that never holds is left out, since it would keep the derivative out of a flow.
                Node::Apply(Function::Root(_), x) if range(x).contains(0.0) => {
                    reasons.push(self.equal(x, zero))
                }
                Node::Apply(Function::Log, x) if !range(x).is_subset(Interval::POSITIVE) => {
                    reasons.push(self.less_equal(x, zero))
                }
                Node::Apply(Function::Asin, x) => {
                    let ends = [-1, 1].into_iter().filter(|&end| range(x).contains(end.into()));
                    let ends: Vec<Term> = ends.map(|end| self.constant(end.into())).collect();
                    reasons.extend(ends.into_iter().map(|end| self.equal(x, end)));
                }
                _ => {}
            }
            reasons.sort_unstable();
            reasons.dedup();
            steep.insert(own, self.or(reasons));
        }
        steep.get(&term).copied().unwrap_or(Term::FALSE)
    }

    /// Encloses each part of the term, whatever values its variables have.
    fn ranges_below(&self, term: Term) -> TermMap<Interval> {
        let (plan, anywhere) =
            (Plan::new(self, Default::default(), &[term], |_| Vec::new()), Assignment::default());
        let evaluation = plan.evaluate(&anywhere, Effort::Intervals);
        plan.order.iter().map(|&own| (own, evaluation.range(own))).collect()
    }

    /// An unspecified function of the variables in `term`, and another one for each `key`.
    fn open_choice(&mut self, term: Term, key: Term) -> Term {
        let mut arguments = self.below(&[term]);
        arguments.retain(|&own| self.is_variable(own));
        let arguments: Vec<Term> = arguments.into_iter().map(|own| self.as_number(own)).collect();
        self.unspecified(&format!("diff {} {}", term.index(), key.index()), &arguments, Sort::Real)
    }

    fn as_number(&mut self, term: Term) -> Term {
        if self.sort(term) == Sort::Bool { self.indicator(term) } else { term }
    }

    /// How fast `term` changes while some variables move at these rates, just after this moment or just before.
    /// This holds only where no slope on the way is infinite.
    pub fn rate(&mut self, term: Term, rates: &TermMap<Term>, is_after: bool) -> Result<Term, Jump> {
        let zero = self.constant(Number::ZERO);
        let (mut rates, mut moving) = (rates.clone(), TermSet::from_iter(rates.keys().copied()));
        let mut lists = FxHashMap::default();
        for own in self.below(&[term]) {
            let node = self.node(own).clone();
            if !node.operands().iter().any(|operand| moving.contains(operand)) {
                continue;
            }
            moving.insert(own);
            let of = |operand: Term| rates.get(&operand).copied().unwrap_or(zero);
            let rate = match node {
                _ if self.sort(own) == Sort::Bool => continue,
                // A layer's derivatives share its weights, and one list of operands.
                Node::Sum(sum) => {
                    let operands: Vec<Term> = sum.operands.iter().copied().map(of).collect();
                    if operands.iter().filter(|&&x| self.as_constant(x).is_none()).count()
                        <= operands.len() / 2 + 1
                    {
                        self.sum(Linear {
                            summands: sum.weights.iter().zip(operands).collect(),
                            constant: Number::ZERO,
                        })
                    } else {
                        let operands = lists
                            .entry(sum.operands.as_ptr())
                            .or_insert_with(|| self.operand_list(&operands))
                            .clone();
                        self.row(Sum { operands, weights: sum.weights, constant: Number::ZERO })
                    }
                }
                Node::Product([a, b]) => self.sum_of_products([(of(a), b), (of(b), a)]),
                Node::Quotient([a, b]) => {
                    let (one, falling) = (self.constant(Number::ONE), self.negate(own));
                    let dividend = self.sum_of_products([(of(a), one), (of(b), falling)]);
                    self.divide(dividend, b)
                }
                Node::Apply(Function::Relu, x) => self.rate_of_max([x, zero], [of(x), zero], is_after),
                Node::Apply(Function::Abs, x) => {
                    let [opposite, falling] = [x, of(x)].map(|term| self.negate(term));
                    self.rate_of_max([x, opposite], [of(x), falling], is_after)
                }
                Node::Apply(function, x) => {
                    let slope = self.slope(function, x).ok_or(Jump::Step)?;
                    self.sum_of_products([(of(x), slope)])
                }
                Node::Max([a, b]) => self.rate_of_max([a, b], [of(a), of(b)], is_after),
                Node::Min([a, b]) => self.rate_of_max([b, a], [of(a), of(b)], !is_after),
                Node::Ite([condition, a, b]) if !moving.contains(&condition) => {
                    self.ite(condition, of(a), of(b))
                }
                Node::Rounded(_) => return Err(Jump::Rounding),
                _ => return Err(Jump::Step),
            };
            rates.insert(own, rate);
        }
        Ok(rates.get(&term).copied().unwrap_or(zero))
    }

    /// The first rate where `a` is larger, and the second where `b` is. At a tie, the one that `takes_larger` says.
    fn rate_of_max(&mut self, [a, b]: [Term; 2], [first, second]: [Term; 2], takes_larger: bool) -> Term {
        let tied = if takes_larger { self.max(first, second) } else { self.min(first, second) };
        let (leads, trails) = (self.less(b, a), self.less(a, b));
        let rest = self.ite(trails, second, tied);
        self.ite(leads, first, rest)
    }

    fn sum_of_products<const N: usize>(&mut self, pairs: [(Term, Term); N]) -> Term {
        let mut total = Linear::from(Number::ZERO);
        for (a, b) in pairs {
            match self.as_constant(a).cloned() {
                Some(factor) if factor.is_zero() => {}
                Some(factor) => total.summands.push((factor, b)),
                None => total.summands.push((Number::ONE, self.multiply(a, b))),
            }
        }
        self.sum(total)
    }

    /// The derivative of a smooth function at `x`.
    pub fn slope(&mut self, function: Function, x: Term) -> Option<Term> {
        let (y, one) = (self.apply(function, x), self.constant(Number::ONE));
        let mut square_plus = |term: Term, factor: i32, constant: i32| {
            let square = self.apply(Function::Power(2), term);
            self.affine(factor.into(), square, constant.into())
        };
        Some(match function {
            Function::Relu
            | Function::Abs
            | Function::Floor
            | Function::Round
            | Function::Sign
            | Function::Residual => {
                return None;
            }
            Function::Tanh => square_plus(y, -1, 1),
            Function::Reciprocal => square_plus(y, -1, 0),
            Function::Atan => {
                let divisor = square_plus(x, 1, 1);
                self.divide(one, divisor)
            }
            Function::Asin => {
                let radicand = square_plus(x, -1, 1);
                let root = self.apply(Function::Root(2), radicand);
                self.divide(one, root)
            }
            Function::Erf => {
                let (exponent, pi) = (square_plus(x, -1, 0), self.pi());
                let (bell, root) = (self.apply(Function::Exp, exponent), self.apply(Function::Root(2), pi));
                let share = self.divide(bell, root);
                self.affine(2.into(), share, Number::ZERO)
            }
            Function::Sigmoid => {
                let square = square_plus(y, 1, 0);
                self.subtract(y, square)
            }
            Function::Exp => y,
            Function::Log => self.divide(one, x),
            Function::Softplus => self.apply(Function::Sigmoid, x),
            Function::Sin => self.apply(Function::Cos, x),
            Function::Cos => {
                let sine = self.apply(Function::Sin, x);
                self.negate(sine)
            }
            Function::Power(degree) => {
                let lower = self.apply(Function::Power(degree - 1), x);
                self.affine(Number::from_f64(degree.into())?, lower, Number::ZERO)
            }
            Function::Root(degree) => {
                let divisor = self.slope(Function::Power(degree), y)?;
                self.divide(one, divisor)
            }
        })
    }
}
