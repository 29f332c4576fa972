//! The nonlinear operators.

use super::{Form, Lowering};
use crate::formula::flow::Flow;
use crate::formula::{Encoding, Function, MAX_CONSTANT_BITS, Node, Sort, Term};
use crate::numbers::{Interval, Number};
use crate::proof::Axiom;
use crate::proof::literal::{Literal, Var};
use crate::solver::limit::Deadline;
use crate::solver::program::{FlowCall, Op};

/// Products of more factors than this are left as they were written.
const MAX_FACTORS: usize = 12;

impl Lowering {
    /// A form whose coefficients have grown too long is replaced by a variable, which stops their growth.
    pub(super) fn lower_number(&mut self, term: Term, node: &Node) -> Form {
        let form = self.fold(term, node);
        let can_grow = matches!(node, Node::Sum(_) | Node::Product(_) | Node::Quotient(_));
        if can_grow && form.longest_bits() > MAX_CONSTANT_BITS { self.variable(&form).into() } else { form }
    }

    fn fold(&mut self, term: Term, node: &Node) -> Form {
        match node {
            Node::Sum(sum) => return self.lower_sum(sum),
            Node::Flow(flow) => {
                let call = FlowCall {
                    operands: self.distinct_variables(&flow.operands),
                    flow: Flow::clone(flow),
                    term,
                };
                return self.program.add(Op::Flow(call.into()), Sort::Real).into();
            }
            Node::Rounded(rounded) => return self.lower_rounded(term, rounded),
            _ => {}
        }
        let numbers = &node.operands()[usize::from(matches!(node, Node::Ite(_)))..];
        let forms: Vec<Form> = numbers.iter().map(|&operand| self.form(operand).into_owned()).collect();
        match (node, &forms[..]) {
            (Node::Constant(value), _) => value.clone().into(),
            (Node::Product(_), [a, b]) => self.product(a, b),
            (Node::Quotient(_), [a, b]) => self.quotient(term, a, b),
            (Node::Apply(Function::Sigmoid, argument), [x]) => self.sigmoid(*argument, x),
            (Node::Apply(function, _), [x]) => self.total(term, *function, x),
            (Node::Max(_), [a, b]) => self.max(a, b),
            (Node::Min(_), [a, b]) => self.max(&a.negated(), &b.negated()).negated(),
            (Node::Ite([condition, ..]), [a, b]) => self.ite(self.truth(*condition), a, b),
            (Node::Unspecified(call), _) => self.uninterpreted(term, &call.0, forms),
            _ => unreachable!("every other node is a Boolean, a sum or a variable"),
        }
    }

    /// The bare operator. It leaves its value unconstrained outside the function's domain; see `partial`.
    pub(super) fn apply(&mut self, function: Function, x: &Form) -> Form {
        if let Some(value) = x.as_constant().and_then(|value| function.exact(value)) {
            return value.into();
        }
        let argument = self.variable(x);
        let sort = match function {
            _ if function.is_step() => Sort::Int,
            Function::Relu | Function::Abs | Function::Power(_) => self.program.sort(argument),
            _ => Sort::Real,
        };
        let y = self.intern(Op::Apply(function, argument), sort);
        if function == Function::Floor {
            // Stating 0 <= x - floor(x) < 1 as linear constraints lets the relaxation and the simplex use it.
            let excess = x.minus(&y.into());
            let (above, near) =
                (self.sign_test(&excess, true), self.sign_test(&excess.minus(&Number::ONE.into()), true));
            self.add_lemma(!above, [argument; 2], Some(Axiom::FloorAbove(y, self.comparison(above))));
            self.add_lemma(near, [argument; 2], Some(Axiom::FloorBelow(y, self.comparison(!near))));
        }
        y.into()
    }

    fn sigmoid(&mut self, argument: Term, x: &Form) -> Form {
        let Some(encoding) = self.encoding.filter(|&encoding| encoding != Encoding::Dedicated) else {
            return self.apply(Function::Sigmoid, x);
        };
        let (encoded, constraints) = self.formula.encode_sigmoid(encoding, argument);
        self.lower(&[encoded]);
        let result = self.form(encoded).into_owned();
        if encoding == Encoding::Approximate {
            let (x, y) = (self.variable(x), self.variable(&result));
            self.program.ops[y.index()] = Op::Approximated(x);
            self.program.inputs.pop();
            self.lower_operands(&constraints, &Deadline::default());
            self.literals(&constraints).into_iter().for_each(|literal| self.add_lemma(literal, [y; 2], None));
        }
        result
    }

    /// The `x` for which `divisor` is `1 + exp(-x)`, if the options allow the quotient to become a sigmoid.
    pub(super) fn sigmoid_argument(&self, divisor: &Form) -> Option<Form> {
        let named =
            divisor.as_multiple().filter(|&(var, weight)| *weight == Number::ONE && self.is_short(var));
        let divisor = named.map_or_else(|| divisor.clone(), |(var, _)| self.expand(var));
        let [(decay, weight)] = &divisor.summands[..] else { return None };
        let &Op::Apply(Function::Exp, exponent) = self.program.op(*decay) else { return None };
        let folds = self.rewrite
            && self.encoding.is_none()
            && *weight == Number::ONE
            && divisor.constant == Number::ONE;
        folds.then(|| if self.is_short(exponent) { self.expand(exponent) } else { exponent.into() }.negated())
    }

    fn is_short(&self, var: Var) -> bool {
        self.row_of(var).is_none_or(|row| row.operands.len() <= 16)
    }

    /// Gathers equal factors into powers, which intervals enclose without the dependency problem.
    pub(super) fn product(&mut self, a: &Form, b: &Form) -> Form {
        match (a.as_constant(), b.as_constant()) {
            (Some(factor), _) => return b.scaled(factor),
            (_, Some(factor)) => return a.scaled(factor),
            _ => {}
        }
        let [(x, x_weight), (y, y_weight)] = [a, b].map(|form| match form.as_multiple() {
            Some((var, weight)) => (var, weight.clone()),
            None => (self.variable(form), Number::ONE),
        });
        let factors =
            self.factors([x, y]).unwrap_or_else(|| if x == y { vec![(x, 2)] } else { vec![(x, 1), (y, 1)] });
        let mut result = None;
        for (base, exponent) in factors {
            let sort = self.program.sort(base);
            let power = if exponent == 1 {
                base
            } else {
                self.intern(Op::Apply(Function::Power(exponent), base), sort)
            };
            result = Some(result.map_or(power, |rest: Var| {
                self.intern(Op::Product([rest, power]), self.common_sort(&[rest, power]))
            }));
        }
        let product = result.expect("a product has factors");
        self.hints.factors = Some([x, y, product]);
        Form::from(product).scaled(&(&x_weight * &y_weight))
    }

    /// The sorted bases and exponents of a product, unless it has more than `MAX_FACTORS` factors.
    fn factors(&self, pair: [Var; 2]) -> Option<Vec<(Var, u32)>> {
        let (mut open, mut factors) = (pair.to_vec(), Vec::new());
        while let Some(var) = open.pop() {
            match *self.program.op(var) {
                _ if open.len() + factors.len() > MAX_FACTORS => return None,
                Op::Product(inner) => open.extend(inner),
                Op::Apply(Function::Power(exponent), base) if exponent < 1 << 16 => {
                    factors.push((base, exponent))
                }
                _ => factors.push((var, 1)),
            }
        }
        factors.sort_unstable();
        factors.dedup_by(|(base, exponent), (kept, total)| {
            *total += if base == kept { *exponent } else { 0 };
            base == kept
        });
        Some(factors)
    }

    fn max(&mut self, a: &Form, b: &Form) -> Form {
        let excess = a.minus(b);
        if let Some(excess) = excess.as_constant() {
            return if excess.is_negative() { b } else { a }.clone();
        }
        if let Some((constant, other)) =
            [(a, b), (b, a)].into_iter().find(|(form, _)| form.as_constant().is_some())
        {
            let rise = self.apply(Function::Relu, &other.minus(constant));
            return rise.minus(&constant.negated());
        }
        let operands = [a, b, &excess].map(|form| self.variable(form));
        self.intern(Op::Max(operands), self.common_sort(&operands[..2])).into()
    }

    pub(super) fn ite(&mut self, condition: Literal, a: &Form, b: &Form) -> Form {
        let guard = condition.var();
        let (a, b) = if condition == guard.is_true() { (a, b) } else { (b, a) };
        if guard == Literal::TRUE.var() || a == b {
            return a.clone();
        }
        let (a, b) = (self.variable(a), self.variable(b));
        self.intern(Op::Ite([guard, a, b]), self.common_sort(&[a, b])).into()
    }

    /// Encloses `form` for all values of the free variables, from the ranges of the operators up to `depth`
    /// levels below it. This shows, for instance, that a sum of exponentials is positive.
    pub(super) fn evident_range(&self, form: &Form, depth: usize) -> Interval {
        let of = |var: Var| match (self.program.op(var), depth.checked_sub(1)) {
            (&Op::Apply(function, x), Some(depth)) => function.enclose(self.evident_range(&x.into(), depth)),
            (Op::Row(row), Some(depth)) if form.summands.len() == 1 && may_show_sign(&row.weights) => {
                self.evident_range(&self.expand(var), depth)
            }
            (&Op::Apply(function, _), None) => function.enclose(Interval::ENTIRE),
            _ => Interval::ENTIRE,
        };
        let scaled = form.summands.iter().map(|(var, weight)| weight.enclosure() * of(*var));
        scaled.fold(form.constant.enclosure(), |a, b| a + b)
    }
}

/// A layer's row has weights of both signs, so reading it for each comparison would show nothing.
fn may_show_sign(weights: &[f64]) -> bool {
    weights.len() <= super::rows::SHORT
        || [1.0, -1.0].iter().any(|sign| weights.iter().all(|weight| sign * weight >= 0.0))
}
