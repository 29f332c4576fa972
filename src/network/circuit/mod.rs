//! A network's arithmetic, number by number, ready to be written into formulas.
//!
//! Gates cost no hashing, and only those that an output needs become terms. So an operator may
//! leave a gate behind: adding a bias makes a second row that shares the arrays of the first.
//!
//! Once the budget is spent, a circuit stops growing and its results mean nothing. Whoever builds one
//! has to call [`Circuit::check`] before using it.
//!
//! Exporters write an infinite constant for a missing limit of a clip, for the padding of a max pool
//! and for a mask before a softmax. Such a constant is folded away by the rules of IEEE 754. It can
//! enter no gate, since terms stand for real numbers.

mod facts;
mod rounding;
mod steps;

use std::sync::Arc;

use super::budget::{Budget, ELEMENT, GATE};
use super::error::Fault;
use crate::formula::{Formula, Function, Relation, Sum, Term, Tolerance, Weights};
use crate::numbers::Number;
use facts::Facts;
pub use rounding::Precision;
use rounding::Rounding;

/// The value of a gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Wire(usize);

/// Operands that rows share.
#[derive(Clone, Copy, Debug)]
pub struct List(usize);

/// One number of a tensor. A Boolean is 0 or 1.
#[derive(Clone, Debug, PartialEq)]
pub enum Element {
    Known(Number),
    Infinite { is_negative: bool },
    Wire(Wire),
}

impl Element {
    pub const ZERO: Self = Self::Known(Number::ZERO);
    pub const ONE: Self = Self::Known(Number::ONE);

    /// Any float but NaN.
    pub fn from_float(value: f64) -> Result<Self, Fault> {
        let infinity = value.is_infinite().then_some(Self::Infinite { is_negative: value < 0.0 });
        Number::from_f64(value).map(Self::Known).or(infinity).ok_or(Fault::NotFinite(value))
    }

    pub fn whole(value: i64) -> Self {
        let long = |_| dashu_ratio::RBig::from(value).into();
        Self::Known(i32::try_from(value).map_or_else(long, Number::from))
    }

    pub fn as_infinity(&self) -> Option<f64> {
        let Self::Infinite { is_negative } = *self else { return None };
        Some(if is_negative { f64::NEG_INFINITY } else { f64::INFINITY })
    }

    pub fn known(&self) -> Option<&Number> {
        if let Self::Known(value) = self { Some(value) } else { None }
    }
}

#[derive(Clone, Debug)]
enum Gate {
    Input(usize),
    Constant(Number),
    Row(List, Weights, Number),
    Rounded(List, Weights, Number, Box<Tolerance>),
    Apply(Function, Wire),
    Binary(Binary, [Wire; 2]),
    /// The second operand if the first is positive, and otherwise the third.
    Choose([Wire; 3]),
}

#[derive(Clone, Copy, Debug)]
pub enum Binary {
    Product,
    Quotient,
    Min,
    Max,
    Compare(Relation),
}

#[derive(Clone, Debug, Default)]
pub struct Circuit {
    gates: Vec<Gate>,
    lists: Vec<Box<[Wire]>>,
    facts: Facts,
    pub rounding: Rounding,
    pub budget: Budget,
    /// Whether an infinite constant could not be folded away.
    has_infinite_result: bool,
}

impl Circuit {
    /// Fails if the results so far mean nothing.
    pub fn check(&self) -> Result<(), Fault> {
        if self.has_infinite_result { Err(Fault::InfiniteResult) } else { self.budget.check() }
    }

    pub fn input(&mut self, index: usize) -> Element {
        Element::Wire(self.push(Gate::Input(index)))
    }

    /// The index that [`Self::input`] was given for this wire, if it is an input.
    pub fn input_number(&self, wire: Wire) -> Option<usize> {
        if let Gate::Input(index) = self.gates[wire.0] { Some(index) } else { None }
    }

    pub fn wire(&mut self, element: Element) -> Wire {
        match element {
            Element::Known(value) => self.push(Gate::Constant(value)),
            Element::Infinite { .. } => {
                self.has_infinite_result = true;
                self.wire(Element::ZERO)
            }
            Element::Wire(wire) => wire,
        }
    }

    pub fn list(&mut self, elements: impl IntoIterator<Item = Element>) -> List {
        let wires: Box<[Wire]> = elements.into_iter().map(|element| self.wire(element)).collect();
        match self.rounding.precision {
            Some(precision) => self.rounded_list(wires, precision.format),
            None => self.store_list(wires),
        }
    }

    fn store_list(&mut self, wires: Box<[Wire]>) -> List {
        self.budget.spend(ELEMENT * (1 + wires.len()));
        self.lists.push(wires);
        List(self.lists.len() - 1)
    }

    /// Takes a row as it is, with no folding and no copy of its arrays.
    pub fn row(&mut self, operands: List, weights: Weights, constant: Number) -> Element {
        let length = self.lists[operands.0].len();
        if length == 0 {
            return Element::Known(constant);
        }
        // Shared arrays take no memory, but a formula hashes them for each row.
        match &weights {
            Weights::Doubles(_) => self.budget.spend(length / 2),
            Weights::Exact(_) => self.budget.spend(length * ELEMENT),
        }
        match self.rounding.precision {
            Some(precision) => self.rounded_row(operands, weights, constant, precision),
            None => Element::Wire(self.push(Gate::Row(operands, weights, constant))),
        }
    }

    /// A weighted sum. Constants and rows of a single operand are folded into it. Adding a constant to a
    /// row, as a bias does, gives a row with the same arrays.
    pub fn sum(&mut self, summands: impl IntoIterator<Item = (Number, Element)>) -> Element {
        let Some(precision) = self.rounding.precision else { return self.exact_sum(summands) };
        let summands: Vec<(Number, Element)> = summands.into_iter().collect();
        self.budget.spend(ELEMENT * summands.len());
        match self.budget.is_spent() || summands.iter().any(|(_, x)| x.as_infinity().is_some()) {
            true => self.exactly(|circuit| circuit.exact_sum(summands)),
            false => self.rounded_sum(summands, precision),
        }
    }

    fn exact_sum(&mut self, summands: impl IntoIterator<Item = (Number, Element)>) -> Element {
        let (mut constant, mut rest, mut infinity) = (Number::ZERO, Vec::new(), None);
        for (weight, element) in summands {
            self.budget.spend(ELEMENT);
            match element {
                _ if self.budget.is_spent() => return Element::ZERO,
                Element::Infinite { is_negative } => {
                    let summand = Element::Infinite { is_negative: is_negative != weight.is_negative() };
                    // Zero times infinity is NaN, and so is the sum of opposite infinities.
                    self.has_infinite_result |=
                        weight.is_zero() || *infinity.get_or_insert(summand.clone()) != summand;
                }
                _ if weight.is_zero() => {}
                Element::Known(value) => constant = self.add_product(&constant, &weight, &value),
                Element::Wire(wire) => match &self.gates[wire.0] {
                    Gate::Row(list, factors, offset) if self.lists[list.0].len() == 1 => {
                        let (operand, factor, offset) =
                            (self.lists[list.0][0], factors.get(0), offset.clone());
                        constant = self.add_product(&constant, &weight, &offset);
                        rest.push((self.add_product(&Number::ZERO, &weight, &factor), operand));
                    }
                    _ => rest.push((weight, wire)),
                },
            }
        }
        if let Some(infinity) = infinity {
            rest.iter().for_each(|&(_, wire)| self.assume_finite(&Element::Wire(wire)));
            return infinity;
        }
        match rest[..] {
            [] => return Element::Known(constant),
            [(ref weight, wire)] if *weight == Number::ONE => match &self.gates[wire.0] {
                _ if constant.is_zero() => return Element::Wire(wire),
                Gate::Row(list, weights, offset) => {
                    let (list, weights, shifted) = (*list, weights.clone(), offset + &constant);
                    self.budget.handle(&shifted);
                    return self.row(list, weights, shifted);
                }
                _ => {}
            },
            _ => {}
        }
        let operands = self.list(rest.iter().map(|&(_, wire)| Element::Wire(wire)));
        self.row(operands, rest.into_iter().map(|(weight, _)| weight).collect(), constant)
    }

    /// `start + a * b`
    fn add_product(&mut self, start: &Number, a: &Number, b: &Number) -> Number {
        let product = a * b;
        let total = if start.is_zero() { product } else { start + &product };
        [a, b, &total].into_iter().for_each(|value| self.budget.handle(value));
        total
    }

    pub fn total(&mut self, elements: impl IntoIterator<Item = Element>) -> Element {
        self.sum(elements.into_iter().map(|element| (Number::ONE, element)))
    }

    /// The sum of the products of these pairs.
    pub fn dot(&mut self, pairs: impl IntoIterator<Item = (Element, Element)>) -> Element {
        let products: Vec<Element> = pairs.into_iter().map(|(a, b)| self.multiply(a, b)).collect();
        self.total(products)
    }

    pub fn subtract(&mut self, a: Element, b: Element) -> Element {
        self.sum([(Number::ONE, a), (Number::MINUS_ONE, b)])
    }

    /// `factor * x + constant`
    pub fn affine(&mut self, factor: Number, x: Element, constant: Number) -> Element {
        self.sum([(factor, x), (constant, Element::ONE)])
    }

    pub fn negate(&mut self, x: Element) -> Element {
        self.sum([(Number::MINUS_ONE, x)])
    }

    pub fn square(&mut self, x: Element) -> Element {
        self.multiply(x.clone(), x)
    }

    pub fn multiply(&mut self, a: Element, b: Element) -> Element {
        self.binary(Binary::Product, a, b)
    }

    pub fn divide(&mut self, a: Element, b: Element) -> Element {
        self.binary(Binary::Quotient, a, b)
    }

    pub fn binary(&mut self, operation: Binary, a: Element, b: Element) -> Element {
        [&a, &b].into_iter().filter_map(Element::known).for_each(|value| self.budget.handle(value));
        // Against an infinity, every real number compares as zero does.
        let order = a.as_infinity().unwrap_or(0.0).total_cmp(&b.as_infinity().unwrap_or(0.0));
        let has_infinity = a.as_infinity().or(b.as_infinity()).is_some();
        if has_infinity {
            [&a, &b].into_iter().for_each(|x| self.assume_finite(x));
        }
        match (operation, a.known().cloned(), b.known().cloned()) {
            _ if self.budget.is_spent() => Element::ZERO,
            (Binary::Product, Some(factor), _) => self.sum([(factor, b)]),
            (Binary::Product, _, Some(factor)) => self.sum([(factor, a)]),
            (Binary::Quotient, Some(dividend), Some(divisor))
                if let Some(ratio) = self.folded_ratio(&dividend, &divisor) =>
            {
                Element::Known(ratio)
            }
            // A divisor that is rounded first may even become zero.
            (Binary::Quotient, _, Some(divisor))
                if let Some(factor) =
                    Number::ONE.checked_div(&divisor).filter(|_| !self.is_unsettled(&b)) =>
            {
                self.sum([(factor, a)])
            }
            (Binary::Product | Binary::Quotient, ..) if let Some(precision) = self.rounding.precision => {
                self.rounded_binary(operation, a, b, precision)
            }
            (Binary::Min, ..) if has_infinity => {
                if order.is_le() {
                    a
                } else {
                    b
                }
            }
            (Binary::Max, ..) if has_infinity => {
                if order.is_ge() {
                    a
                } else {
                    b
                }
            }
            (Binary::Compare(relation), ..) if has_infinity => {
                Element::Known(i32::from(relation.holds(order)).into())
            }
            (Binary::Min, Some(a), Some(b)) => Element::Known(a.min(b)),
            (Binary::Max, Some(a), Some(b)) => Element::Known(a.max(b)),
            (Binary::Compare(relation), Some(a), Some(b)) => {
                Element::Known(i32::from(relation.holds(a.cmp(&b))).into())
            }
            _ => {
                let operands = [self.wire(a), self.wire(b)];
                Element::Wire(self.push(Gate::Binary(operation, operands)))
            }
        }
    }

    /// Combines the elements in a balanced tree, if there are any.
    pub fn tree(&mut self, operation: Binary, elements: &[Element]) -> Option<Element> {
        if elements.len() <= 1 {
            return elements.first().cloned();
        }
        let (left, right) = elements.split_at(elements.len() / 2);
        let (left, right) = (self.tree(operation, left)?, self.tree(operation, right)?);
        Some(self.binary(operation, left, right))
    }

    pub fn apply(&mut self, function: Function, x: Element) -> Element {
        if let Some(precision) = self.rounding.precision {
            return self.rounded_apply(function, x, precision);
        }
        if let Element::Infinite { is_negative } = x {
            match (function, is_negative) {
                (Function::Exp | Function::Relu | Function::Sigmoid, true) => return Element::ZERO,
                (Function::Exp | Function::Relu, false) => return x,
                (Function::Sigmoid | Function::Tanh, false) => return Element::ONE,
                (Function::Tanh, true) => return Element::Known(Number::MINUS_ONE),
                _ => {}
            }
        }
        if let Some(argument) = x.known().filter(|_| !self.budget.is_spent()) {
            self.budget.spend(GATE);
            self.budget.handle(argument);
            if let Some(value) = function.exact(argument) {
                self.budget.handle(&value);
                return Element::Known(value);
            }
        }
        let x = self.wire(x);
        Element::Wire(self.push(Gate::Apply(function, x)))
    }

    /// `then` if `condition` is positive, as a Boolean that holds is.
    pub fn choose(&mut self, condition: Element, then: Element, otherwise: Element) -> Element {
        if let Some(condition) = condition.known() {
            return if condition.is_positive() { then } else { otherwise };
        }
        let operands = [condition, then, otherwise].map(|element| self.wire(element));
        Element::Wire(self.push(Gate::Choose(operands)))
    }

    /// Writes the gates that `results` need into the formula, and gives the results' terms.
    pub fn write(&self, formula: &mut Formula, inputs: &[Term], results: &[Wire]) -> Vec<Term> {
        let mut terms = vec![Term::FALSE; self.gates.len()];
        let mut lists: Vec<Option<Arc<[Term]>>> = vec![None; self.lists.len()];
        for index in self.needed_by(results) {
            let of = |wire: &Wire| terms[wire.0];
            terms[index] = match &self.gates[index] {
                Gate::Input(position) => inputs[*position],
                Gate::Constant(value) => formula.constant(value.clone()),
                gate @ (Gate::Row(List(list), weights, constant)
                | Gate::Rounded(List(list), weights, constant, _)) => {
                    let share =
                        || formula.operand_list(&self.lists[*list].iter().map(of).collect::<Vec<_>>());
                    let operands = lists[*list].get_or_insert_with(share).clone();
                    let sum = Sum { operands, weights: weights.clone(), constant: constant.clone() };
                    match (gate, self.rounding.runtime) {
                        (Gate::Rounded(.., tolerance), Some(runtime)) => {
                            formula.rounded(sum, **tolerance, runtime.library_error)
                        }
                        _ => formula.row(sum),
                    }
                }
                Gate::Apply(function, x) => formula.apply(*function, of(x)),
                Gate::Binary(operation, [a, b]) => operation.write(formula, of(a), of(b)),
                Gate::Choose([condition, then, otherwise]) => {
                    let zero = formula.constant(Number::ZERO);
                    let holds = formula.less(zero, of(condition));
                    formula.ite(holds, of(then), of(otherwise))
                }
            };
        }
        results.iter().map(|wire| terms[wire.0]).collect()
    }

    /// The indices of the gates below `results`, oldest first.
    fn needed_by(&self, results: &[Wire]) -> impl Iterator<Item = usize> {
        let (mut needed, mut list_seen) = (vec![false; self.gates.len()], vec![false; self.lists.len()]);
        results.iter().for_each(|wire| needed[wire.0] = true);
        for (index, gate) in self.gates.iter().enumerate().rev() {
            let operands: &[Wire] = match gate {
                _ if !needed[index] => &[],
                Gate::Row(List(list), ..) | Gate::Rounded(List(list), ..)
                    if !std::mem::replace(&mut list_seen[*list], true) =>
                {
                    &self.lists[*list]
                }
                Gate::Input(_) | Gate::Constant(_) | Gate::Row(..) | Gate::Rounded(..) => &[],
                Gate::Apply(_, x) => std::slice::from_ref(x),
                Gate::Binary(_, operands) => operands,
                Gate::Choose(operands) => operands,
            };
            operands.iter().for_each(|wire| needed[wire.0] = true);
        }
        (0..needed.len()).filter(move |&index| needed[index])
    }

    fn push(&mut self, gate: Gate) -> Wire {
        let wire = Wire(self.gates.len());
        self.budget.spend(GATE);
        if !self.budget.is_spent() {
            self.gates.push(gate);
        }
        wire
    }
}

impl Binary {
    fn write(self, formula: &mut Formula, a: Term, b: Term) -> Term {
        match self {
            Self::Product if a == b => formula.apply(Function::Power(2), a),
            Self::Product => formula.multiply(a, b),
            Self::Quotient => formula.divide(a, b),
            Self::Min => formula.min(a, b),
            Self::Max => formula.max(a, b),
            Self::Compare(relation) => {
                let holds = formula.compare(relation, a, b);
                formula.indicator(holds)
            }
        }
    }
}
