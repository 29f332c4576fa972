//! Constructors for everything but sums. Callers check sorts first: arithmetic takes numbers,
//! and connectives take Booleans.

use std::convert::Infallible;

use super::function::residual::NORMAL;
use super::{Formula, Function, Node, Relation, Sort, Term, TermMap};
use crate::numbers::Number;

/// Room for any numeral. Longer constants are not folded, or a few dozen squarings would fill the memory.
pub const MAX_CONSTANT_BITS: usize = 1 << 20;

impl Formula {
    pub fn variable(&mut self, name: &str, sort: Sort) -> Term {
        self.variable_sharing(name.into(), sort)
    }

    /// For a caller that keeps the name too.
    pub fn variable_sharing(&mut self, name: std::sync::Arc<str>, sort: Sort) -> Term {
        self.push(Node::Variable(name), sort)
    }

    pub fn constant(&mut self, value: Number) -> Term {
        let sort = if value.is_integer() { Sort::Int } else { Sort::Real };
        self.intern(Node::Constant(value), sort)
    }

    pub fn truth(value: bool) -> Term {
        if value { Term::TRUE } else { Term::FALSE }
    }

    fn foldable(&self, term: Term) -> Option<&Number> {
        self.as_constant(term).filter(|value| value.ratio_bits() <= MAX_CONSTANT_BITS)
    }

    pub fn multiply(&mut self, a: Term, b: Term) -> Term {
        match (self.foldable(a), self.foldable(b)) {
            (Some(factor), _) => self.affine(factor.clone(), b, Number::ZERO),
            (_, Some(factor)) => self.affine(factor.clone(), a, Number::ZERO),
            // The factors stay as first written. Sorting them would tie a certificate's numbers for
            // the terms to whatever else the formula holds.
            _ if let Ok(swapped) = self.find(&Node::Product([b, a])) => swapped,
            _ => self.intern(Node::Product([a, b]), self.common_sort(&[a, b])),
        }
    }

    pub fn divide(&mut self, dividend: Term, divisor: Term) -> Term {
        match self.foldable(divisor).and_then(|value| Number::ONE.checked_div(value)) {
            Some(factor) => self.affine(factor, dividend, Number::ZERO),
            None => self.intern(Node::Quotient([dividend, divisor]), Sort::Real),
        }
    }

    pub fn apply(&mut self, function: Function, argument: Term) -> Term {
        if let Some(value) = self.foldable(argument).and_then(|value| function.exact(value)) {
            return self.constant(value);
        }
        match (function, self.sort(argument)) {
            (Function::Power(0), _) => self.constant(Number::ONE),
            (Function::Power(1) | Function::Root(1), _) | (Function::Floor | Function::Round, Sort::Int) => {
                argument
            }
            (Function::Reciprocal, _) => {
                let one = self.constant(Number::ONE);
                self.divide(one, argument)
            }
            _ if function.is_step() => self.intern(Node::Apply(function, argument), Sort::Int),
            (Function::Relu | Function::Abs | Function::Power(_), Sort::Int) => {
                self.intern(Node::Apply(function, argument), Sort::Int)
            }
            _ => self.intern(Node::Apply(function, argument), Sort::Real),
        }
    }

    /// `function(x)` without the functions that no input language has a name for.
    pub fn spell_out(&mut self, function: Function, x: Term) -> Term {
        match function {
            Function::Sign => {
                let zero = self.constant(Number::ZERO);
                let [above, below] = [(zero, x), (x, zero)].map(|(low, high)| {
                    let holds = self.less(low, high);
                    self.indicator(holds)
                });
                self.subtract(above, below)
            }
            // One floor counts the ties that round up, and the other those that round down.
            Function::Round => {
                let [up, down] = [0.5, -0.5].map(|factor| {
                    let [factor, quarter] =
                        [factor, 0.25].map(|x| Number::from_f64(x).expect("it is finite"));
                    let scaled = self.affine(factor, x, quarter);
                    self.apply(Function::Floor, scaled)
                });
                self.subtract(up, down)
            }
            Function::Softplus => {
                let growth = self.apply(Function::Exp, x);
                let shifted = self.affine(Number::ONE, growth, Number::ONE);
                self.apply(Function::Log, shifted)
            }
            Function::Residual => self.spell_out_residual(x),
            _ => self.apply(function, x),
        }
    }

    /// A float32 is a whole multiple of 2^(e - 23), where e is the whole part of its binary logarithm.
    fn spell_out_residual(&mut self, x: Term) -> Term {
        let [zero, two, least, most] = [0.0, 2.0, NORMAL.lo, NORMAL.hi]
            .map(|x| self.constant(Number::from_f64(x).expect("it is finite")));
        let size = self.apply(Function::Abs, x);
        let [log_size, log_two] = [size, two].map(|x| self.apply(Function::Log, x));
        let binary_log = self.divide(log_size, log_two);
        let exponent = self.apply(Function::Floor, binary_log);
        let last_place = self.affine(Number::ONE, exponent, (-23).into());
        let log_unit = self.multiply(last_place, log_two);
        let unit = self.apply(Function::Exp, log_unit);
        let units = self.divide(x, unit);
        let whole_units = self.spell_out(Function::Round, units);
        let single = self.multiply(whole_units, unit);
        let residual = self.subtract(single, x);
        let limits = [self.less_equal(least, size), self.less_equal(size, most)];
        let is_normal = self.and(limits);
        self.ite(is_normal, residual, zero)
    }

    pub fn pi(&mut self) -> Term {
        let one = self.constant(Number::ONE);
        let eighth_turn = self.apply(Function::Atan, one);
        self.affine(4.into(), eighth_turn, Number::ZERO)
    }

    pub fn min(&mut self, a: Term, b: Term) -> Term {
        match self.as_constant(a).zip(self.as_constant(b)).map(|(x, y)| x <= y) {
            Some(true) => a,
            Some(false) => b,
            None if a == b => a,
            None => self.intern(Node::Min([a, b]), self.common_sort(&[a, b])),
        }
    }

    pub fn max(&mut self, a: Term, b: Term) -> Term {
        match self.as_constant(a).zip(self.as_constant(b)).map(|(x, y)| x >= y) {
            Some(true) => a,
            Some(false) => b,
            None if a == b => a,
            None => self.intern(Node::Max([a, b]), self.common_sort(&[a, b])),
        }
    }

    /// The branches are both numbers or both Booleans.
    pub fn ite(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        if condition == Term::TRUE || then == otherwise {
            then
        } else if condition == Term::FALSE {
            otherwise
        } else if self.sort(then) == Sort::Bool {
            let branches = [self.implies(condition, then), self.or([condition, otherwise])];
            self.and(branches)
        } else {
            self.intern(Node::Ite([condition, then, otherwise]), self.common_sort(&[then, otherwise]))
        }
    }

    /// A Boolean as the number 0 or 1.
    pub fn indicator(&mut self, condition: Term) -> Term {
        let (one, zero) = (self.constant(Number::ONE), self.constant(Number::ZERO));
        self.ite(condition, one, zero)
    }

    /// The value of an uninterpreted function, or of a partial operation outside its domain. The arguments
    /// are numbers, and a symbol has one sort, a numeric one.
    pub fn unspecified(&mut self, symbol: &str, arguments: &[Term], sort: Sort) -> Term {
        self.intern(Node::Unspecified(Box::new((symbol.into(), arguments.into()))), sort)
    }

    /// A call of a user's function. Its symbol has a blank and its sort after the name, so it is neither
    /// that of a partial operation, nor that of an earlier function of the same name and another sort.
    pub fn uninterpreted(&mut self, name: &str, arguments: &[Term], sort: Sort) -> Term {
        let number = |&x: &Term| if self.sort(x) == Sort::Bool { self.indicator(x) } else { x };
        let arguments: Vec<Term> = arguments.iter().map(number).collect();
        let symbol = format!("{name} {sort:?}");
        if sort != Sort::Bool {
            return self.unspecified(&symbol, &arguments, sort);
        }
        let (zero, value) = (self.constant(Number::ZERO), self.unspecified(&symbol, &arguments, Sort::Real));
        self.less(zero, value)
    }

    pub fn is_uninterpreted(symbol: &str) -> bool {
        symbol.contains(' ')
    }

    pub fn compare(&mut self, relation: Relation, a: Term, b: Term) -> Term {
        let order = self.as_constant(a).zip(self.as_constant(b)).map(|(x, y)| x.cmp(y));
        match order.or((a == b).then_some(std::cmp::Ordering::Equal)) {
            Some(order) => Self::truth(relation.holds(order)),
            None => self.intern(Node::Compare(relation, [a, b]), Sort::Bool),
        }
    }

    pub fn less(&mut self, a: Term, b: Term) -> Term {
        self.compare(Relation::Less, a, b)
    }

    pub fn less_equal(&mut self, a: Term, b: Term) -> Term {
        self.compare(Relation::LessEqual, a, b)
    }

    /// Of two numbers or of two Booleans.
    pub fn equal(&mut self, a: Term, b: Term) -> Term {
        if self.sort(a) != Sort::Bool {
            return self.compare(Relation::Equal, a, b);
        }
        match (a.min(b), a.max(b)) {
            _ if a == b => Term::TRUE,
            (Term::TRUE, other) => other,
            (Term::FALSE, other) => self.not(other),
            _ => self.intern(Node::Iff([a, b]), Sort::Bool),
        }
    }

    pub fn not(&mut self, operand: Term) -> Term {
        match *self.node(operand) {
            Node::Truth(value) => Self::truth(!value),
            Node::Not(inner) => inner,
            _ => self.intern(Node::Not(operand), Sort::Bool),
        }
    }

    pub fn and(&mut self, operands: impl IntoIterator<Item = Term>) -> Term {
        self.connect(true, operands)
    }

    pub fn or(&mut self, operands: impl IntoIterator<Item = Term>) -> Term {
        self.connect(false, operands)
    }

    pub fn implies(&mut self, premise: Term, conclusion: Term) -> Term {
        let excused = self.not(premise);
        self.or([excused, conclusion])
    }

    fn connect(&mut self, neutral: bool, operands: impl IntoIterator<Item = Term>) -> Term {
        let operands: Vec<Term> = operands.into_iter().filter(|&term| term != Self::truth(neutral)).collect();
        match operands[..] {
            [] => Self::truth(neutral),
            [only] => only,
            _ if operands.contains(&Self::truth(!neutral)) => Self::truth(!neutral),
            _ if neutral => self.intern(Node::And(operands.into()), Sort::Bool),
            _ => self.intern(Node::Or(operands.into()), Sort::Bool),
        }
    }

    /// A node like `term`'s over other operands, as many as it has and of the same kinds.
    pub fn rebuild(&mut self, term: Term, operands: &[Term]) -> Term {
        match self.node(term).clone() {
            node if node.operands() == operands => term,
            Node::Truth(_) | Node::Constant(_) | Node::Variable(_) => term,
            Node::Sum(sum) => {
                let operands = self.operand_list(operands);
                self.row(super::Sum { operands, ..*sum })
            }
            Node::Rounded(rounded) => {
                let operands = self.operand_list(operands);
                self.intern(rounded.over(operands), Sort::Real)
            }
            Node::Flow(flow) => self.flow(&flow.field, flow.output, operands),
            Node::Product(_) => self.multiply(operands[0], operands[1]),
            Node::Quotient(_) => self.divide(operands[0], operands[1]),
            Node::Apply(function, _) => self.apply(function, operands[0]),
            Node::Min(_) => self.min(operands[0], operands[1]),
            Node::Max(_) => self.max(operands[0], operands[1]),
            Node::Ite(_) => self.ite(operands[0], operands[1], operands[2]),
            Node::Unspecified(call) => self.unspecified(&call.0, operands, self.sort(term)),
            Node::Compare(relation, _) => self.compare(relation, operands[0], operands[1]),
            Node::Not(_) => self.not(operands[0]),
            Node::And(_) => self.and(operands.iter().copied()),
            Node::Or(_) => self.or(operands.iter().copied()),
            Node::Iff(_) => self.equal(operands[0], operands[1]),
            Node::Forall(parts) => self.forall(&operands[..parts.len() - 1], operands[parts.len() - 1]),
        }
    }

    /// Copies of `roots` in which each key of `replacements` gives way to its value.
    pub fn substitute(&mut self, roots: &[Term], replacements: TermMap<Term>) -> Vec<Term> {
        let Ok(copies) = self.try_substitute(roots, replacements, |_, _, _| Ok::<_, Infallible>(()));
        copies
    }

    /// Like [`Self::substitute`], while `admit` accepts each term and its copy.
    pub fn try_substitute<E>(
        &mut self,
        roots: &[Term],
        mut replacements: TermMap<Term>,
        mut admit: impl FnMut(&Self, Term, Term) -> Result<(), E>,
    ) -> Result<Vec<Term>, E> {
        // A term that is older than all keys holds none of them.
        let oldest = replacements.keys().min().copied();
        let is_kept = |term: Term| oldest.is_none_or(|oldest| term < oldest);
        let inputs = |term| if is_kept(term) { &[] } else { self.node(term).operands() };
        for term in Self::postorder(roots, inputs) {
            if is_kept(term) {
                replacements.insert(term, term);
            } else if !replacements.contains_key(&term) {
                let operands: Vec<Term> =
                    self.node(term).operands().iter().map(|old| replacements[old]).collect();
                let copy = self.rebuild(term, &operands);
                admit(self, term, copy)?;
                replacements.insert(term, copy);
            }
        }
        Ok(roots.iter().map(|root| replacements[root]).collect())
    }
}

impl Relation {
    /// Whether it holds between two numbers that compare like this.
    pub fn holds(self, order: std::cmp::Ordering) -> bool {
        match self {
            Self::Less => order.is_lt(),
            Self::LessEqual => order.is_le(),
            Self::Equal => order.is_eq(),
        }
    }
}
