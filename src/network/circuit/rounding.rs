//! Gates as a floating-point runtime computes them. `docs/floating-point.md` derives the bounds.
//!
//! Every error belongs to a rounded row. That of a function, a product or a conversion is a row of one
//! operand, a *blur*, which the next sum takes into its own tolerance. So a layer stays one matrix.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Binary, Circuit, Element, Gate, List, Wire};
use crate::formula::{Function, Tolerance, Weights};
use crate::network::arithmetic::{Format, Runtime};
use crate::network::budget::ELEMENT;
use crate::numbers::{Interval, Number};

/// A runtime may fold a scale or a normalisation into a layer's weights, and add the bias first.
const FOLDING_ROUNDINGS: f64 = 3.0;

/// How the present node rounds.
#[derive(Clone, Copy, Debug)]
pub struct Precision {
    pub format: Format,
    /// What each gate is charged beyond its own roundings, since a runtime may arrange the node's formula otherwise.
    pub spare_roundings: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Rounding {
    /// Without one, the circuit stands for real numbers.
    pub runtime: Option<Runtime>,
    /// Without one, the present gates are exact.
    pub precision: Option<Precision>,
    /// The errors that a list has taken off its operands.
    of_lists: FxHashMap<usize, Tolerance>,
    /// What no result reads, though its overflow would spoil them: the operands that were taken to be finite,
    /// and the limits within which a runtime computes as the gates do.
    watched: FxHashSet<Wire>,
}

/// Rounds up the result of a few operations on numbers that are not negative.
fn up(x: f64) -> f64 {
    x * (1.0 + 8.0 * f64::EPSILON)
}

/// The share by which two errors in a row change a number.
fn compound(first: f64, second: f64) -> f64 {
    up(first + second + first * second)
}

fn size(number: &Number) -> f64 {
    number.enclosure().magnitude()
}

/// A rounded sum in the making.
struct Draft {
    operands: Vec<Wire>,
    weights: Vec<Number>,
    constant: Number,
    /// The sum of the magnitudes that the constant was added up from.
    constant_size: f64,
    /// The errors that the summands bring along.
    inherited: Tolerance,
}

impl Draft {
    fn add_constant(&mut self, value: &Number) {
        (self.constant, self.constant_size) = (&self.constant + value, up(self.constant_size + size(value)));
    }

    /// Takes over the errors of a row that is dissolved into this one, after scaling by this much.
    fn inherit(&mut self, tolerance: &Tolerance, scale: f64) {
        let own = &mut self.inherited;
        own.relative = own.relative.max(tolerance.relative);
        own.per_operand = own.per_operand.max(up(scale * tolerance.per_operand));
        own.absolute = up(own.absolute + scale * tolerance.absolute);
        own.max_sum = own.max_sum.min(tolerance.max_sum * scale.min(1.0));
        own.max_operand = own.max_operand.min(tolerance.max_operand);
    }

    /// The tolerance after so many more roundings, in operations that may underflow by so many least numbers.
    fn tolerance(&self, format: Format, roundings: f64, underflows: f64) -> Tolerance {
        let (inherited, error) = (self.inherited, format.error(roundings));
        let relative = compound(inherited.relative, error);
        let cancelled = (Interval::point(self.constant_size) - self.constant.enclosure().abs()).hi.max(0.0);
        let absolute =
            up((inherited.absolute + underflows * format.tiny) * (1.0 + error)) + relative * cancelled;
        Tolerance {
            relative,
            per_operand: up(inherited.per_operand * (1.0 + error)),
            absolute: up(absolute),
            max_sum: inherited.max_sum.min(format.max) - cancelled,
            max_operand: inherited.max_operand.min(format.max),
        }
    }
}

impl Default for Draft {
    fn default() -> Self {
        let (operands, weights) = Default::default();
        Self { operands, weights, constant: Number::ZERO, constant_size: 0.0, inherited: Tolerance::EXACT }
    }
}

impl Circuit {
    pub fn is_rounding(&self) -> bool {
        self.rounding.precision.is_some()
    }

    /// Builds gates that make no error.
    pub fn exactly<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let precision = self.rounding.precision.take();
        let result = build(self);
        self.rounding.precision = precision;
        result
    }

    /// How many roundings the error of a library function amounts to.
    pub fn library_roundings(&self) -> f64 {
        self.rounding.runtime.map_or(0.0, |runtime| 2.0 * runtime.library_error)
    }

    /// `x` after so many roundings of itself, and so many of the number 1.
    pub fn blur(&mut self, x: Element, roundings: f64, roundings_of_one: f64) -> Element {
        let Some(Precision { format, .. }) = self.rounding.precision.filter(|_| x.as_infinity().is_none())
        else {
            return x;
        };
        let (relative, absolute) =
            (format.error(roundings), up(format.error(roundings_of_one) + format.tiny));
        let tolerance = Tolerance { relative, absolute, max_operand: format.max, ..Tolerance::EXACT };
        let x = self.wire(x);
        self.rounded_gate(&[x], [Number::ONE], Number::ZERO, tolerance)
    }

    /// Any number up to the error that so many roundings of `x` make.
    pub fn noise(&mut self, x: Element, roundings: f64) -> Element {
        let Some(Precision { format, .. }) = self.rounding.precision.filter(|_| x != Element::ZERO) else {
            return Element::ZERO;
        };
        let (x, per_operand) = (self.wire(x), format.error(roundings));
        let tolerance = Tolerance { per_operand, max_operand: format.max, ..Tolerance::EXACT };
        self.rounded_gate(&[x], [Number::ZERO], Number::ZERO, tolerance)
    }

    /// `x`, give or take this much.
    pub fn widened(&mut self, x: Element, radius: f64) -> Element {
        if !self.is_rounding() {
            return x;
        }
        let x = self.wire(x);
        self.rounded_gate(
            &[x],
            [Number::ONE],
            Number::ZERO,
            Tolerance { absolute: radius, ..Tolerance::EXACT },
        )
    }

    /// Counts it as an overflow if the magnitude of `x` can reach `limit`.
    pub fn watch(&mut self, x: Element, limit: f64) {
        if self.rounding.runtime.is_some() && self.range(&x).magnitude() >= limit {
            let (x, tolerance) = (self.wire(x), Tolerance { max_operand: limit, ..Tolerance::EXACT });
            let alarm = self.rounded_gate(&[x], [Number::ZERO], Number::ZERO, tolerance);
            self.assume_finite(&alarm);
        }
    }

    /// Notes that a result does not read `x` only because that is neither infinite nor NaN.
    pub fn assume_finite(&mut self, x: &Element) {
        if let (Some(_), &Element::Wire(wire)) = (self.rounding.runtime, x) {
            self.rounding.watched.insert(wire);
        }
    }

    /// Whether the present node's type has the number, up to one rounding.
    pub fn spans(&self, number: &Number) -> bool {
        self.rounding.precision.is_none_or(|precision| precision.format.spans(number))
    }

    /// A constant that is the exact result of one operation is known only up to its rounding.
    pub fn settled(&mut self, x: Element) -> Element {
        if self.is_unsettled(&x) { self.blur(x, 2.0, 0.0) } else { x }
    }

    pub fn is_unsettled(&self, x: &Element) -> bool {
        self.rounding
            .precision
            .zip(x.known())
            .is_some_and(|(precision, value)| !precision.format.holds(value))
    }

    /// The results, but any numbers if something on the way to them may overflow. A saturating function
    /// would otherwise hide the NaN that a runtime passes on.
    pub fn guard(&mut self, results: &mut [&mut Wire]) {
        let mut roots: Vec<Wire> = results.iter().map(|wire| **wire).collect();
        let mut watched: Vec<Wire> = self.rounding.watched.iter().copied().collect();
        roots.extend(&watched);
        let is_rounded = |&index: &usize| matches!(self.gates[index], Gate::Rounded(..));
        watched.extend(self.needed_by(&roots).filter(is_rounded).map(Wire));
        watched.sort_unstable_by_key(|wire| wire.0);
        watched.dedup();
        if watched.is_empty() {
            return;
        }
        let alarm =
            self.rounded_gate(&watched, vec![Number::ZERO; watched.len()], Number::ZERO, Tolerance::EXACT);
        let (alarm, mut guarded) = (self.wire(alarm), FxHashMap::default());
        for result in results {
            **result = *guarded.entry(**result).or_insert_with_key(|&wire| {
                let gate = self.rounded_gate(
                    &[wire, alarm],
                    [Number::ONE, Number::ZERO],
                    Number::ZERO,
                    Tolerance::EXACT,
                );
                self.wire(gate)
            });
        }
    }

    fn rounded_gate(
        &mut self,
        operands: &[Wire],
        weights: impl IntoIterator<Item = Number>,
        constant: Number,
        tolerance: Tolerance,
    ) -> Element {
        let list = self.store_list(operands.into());
        self.rounded_row_gate(list, weights.into_iter().collect(), constant, tolerance)
    }

    fn rounded_row_gate(
        &mut self,
        list: List,
        weights: Weights,
        constant: Number,
        tolerance: Tolerance,
    ) -> Element {
        self.budget.spend(ELEMENT);
        Element::Wire(self.push(Gate::Rounded(list, weights, constant, tolerance.into())))
    }

    /// The operand and the tolerance of a blur that cannot overflow unless the present type does.
    fn as_blur(&self, wire: Wire, format: Format) -> Option<(Wire, Tolerance)> {
        let Gate::Rounded(list, weights, constant, tolerance) = self.gates.get(wire.0)? else { return None };
        let &[operand] = &*self.lists[list.0] else { return None };
        let is_plain = weights.get(0) == Number::ONE && constant.is_zero() && tolerance.per_operand == 0.0;
        (is_plain && tolerance.max_sum.min(tolerance.max_operand) >= format.max)
            .then_some((operand, **tolerance))
    }

    /// A list whose operands have left their blurs to the rows over it.
    pub(super) fn rounded_list(&mut self, mut wires: Box<[Wire]>, format: Format) -> List {
        let mut errors = Tolerance::EXACT;
        for wire in &mut wires {
            if let Some((operand, Tolerance { relative, absolute, .. })) = self.as_blur(*wire, format) {
                *wire = operand;
                (errors.relative, errors.absolute) =
                    (errors.relative.max(relative), errors.absolute.max(absolute));
            }
        }
        let list = self.store_list(wires);
        self.rounding.of_lists.insert(list.0, errors);
        list
    }

    /// A neuron's sum of products, in any order.
    pub(super) fn rounded_row(
        &mut self,
        list: List,
        weights: Weights,
        constant: Number,
        precision: Precision,
    ) -> Element {
        let (format, nearest) = (precision.format, weights.nearest());
        let (mut total, mut count, mut has_subnormal) = (0.0, 0.0, false);
        for weight in nearest.iter().map(|weight| weight.abs()) {
            (total, count) = (total + weight, count + f64::from(weight > 0.0));
            has_subnormal |= 0.0 < weight && weight < format.tiny;
        }
        let total = crate::numbers::round::above(total, total, nearest.len());
        let mut draft = Draft { inherited: self.rounding.of_lists[&list.0], ..Draft::default() };
        draft.add_constant(&constant);
        draft.inherited.per_operand =
            if has_subnormal { up(format.tiny * (1.0 + draft.inherited.relative)) } else { 0.0 };
        // Each operand's absolute error is weighted, and so is its being flushed to zero.
        draft.inherited.absolute = up(total * (draft.inherited.absolute + format.tiny));
        let roundings = count + 1.0 + FOLDING_ROUNDINGS + precision.spare_roundings;
        self.rounded_row_gate(list, weights, constant, draft.tolerance(format, roundings, 2.0 * count + 1.0))
    }

    /// A weighted sum of finite summands, in any order.
    pub(super) fn rounded_sum(
        &mut self,
        mut summands: Vec<(Number, Element)>,
        precision: Precision,
    ) -> Element {
        summands.retain(|(weight, x)| {
            if weight.is_zero() {
                self.assume_finite(x);
            }
            !weight.is_zero() && *x != Element::ZERO
        });
        let format = precision.format;
        if let Some(value) = folded(&summands, format) {
            return Element::Known(value);
        }
        if let [(weight, x)] = &summands[..]
            && weight.abs() == Number::ONE
        {
            return self.exactly(|circuit| circuit.exact_sum([(weight.clone(), x.clone())]));
        }
        let is_scaled = summands.iter().any(|(weight, _)| weight.abs() != Number::ONE);
        let has_inexact = summands.iter().any(|(weight, x)| !format.holds(weight) || self.is_unsettled(x));
        let roundings = (summands.len() - 1) as f64 + f64::from(is_scaled) + 2.0 * f64::from(has_inexact);
        let (mut draft, mut underflows, mut layer) = (Draft::default(), 2.0 * summands.len() as f64, None);
        let wires = summands.iter().filter(|(_, x)| x.known().is_none()).count();
        for (weight, x) in &summands {
            let scale = size(weight);
            underflows = up(underflows + scale);
            let &Element::Wire(wire) = x else {
                let value = x.known().expect("it is finite");
                underflows = up(underflows + if scale < format.tiny { size(value) } else { 0.0 });
                draft.add_constant(&self.add_product(&Number::ZERO, weight, value));
                continue;
            };
            let (mut operand, mut weight) = (wire, weight.clone());
            match self.gates.get(wire.0) {
                // A bias goes into its layer's row, which keeps its arrays.
                Some(Gate::Rounded(list, weights, constant, own)) if wires == 1 && weight == Number::ONE => {
                    draft.inherit(own, 1.0);
                    draft.add_constant(constant);
                    layer = Some((*list, weights.clone()));
                    continue;
                }
                Some(Gate::Rounded(list, weights, constant, own))
                    if self.lists[list.0].len() == 1
                        && own.max_operand >= format.max
                        && scale >= format.tiny
                        && (summands.len() == 1 || own.max_sum * scale.min(1.0) >= format.max) =>
                {
                    draft.inherit(own, scale);
                    draft.add_constant(&(&weight * constant));
                    (operand, weight) = (self.lists[list.0][0], &weight * &weights.get(0));
                }
                // A runtime may add the other summands within this operand's own sum.
                Some(Gate::Rounded(.., own)) => {
                    draft.inherited.relative = draft.inherited.relative.max(own.relative)
                }
                _ => {}
            }
            self.budget.handle(&weight);
            // A subnormal weight may be flushed, and the solver takes none that is far beyond doubles.
            let is_extreme = weight.as_f64().is_none() && !(1e-200..1e200).contains(&size(&weight));
            if scale < format.tiny || is_extreme {
                let lost = size(&weight) + if scale < format.tiny { format.tiny } else { 0.0 };
                draft.inherited.per_operand = up(draft.inherited.per_operand + 2.0 * lost);
                weight = Number::ZERO;
            }
            draft.operands.push(operand);
            draft.weights.push(weight);
        }
        let tolerance = draft.tolerance(format, roundings + precision.spare_roundings, underflows);
        match layer {
            Some((list, weights)) => self.rounded_row_gate(list, weights, draft.constant, tolerance),
            None if wires > 0 => self.rounded_gate(&draft.operands, draft.weights, draft.constant, tolerance),
            None => {
                let zero = self.wire(Element::ZERO);
                self.rounded_gate(&[zero], [Number::ZERO], draft.constant, tolerance)
            }
        }
    }

    /// The exact quotient of two constants, if a runtime gets there with one rounding.
    pub(super) fn folded_ratio(&self, dividend: &Number, divisor: &Number) -> Option<Number> {
        let format = self.rounding.precision?.format;
        let ratio = dividend.checked_div(divisor).filter(|ratio| format.spans(ratio));
        ratio.filter(|_| format.holds(dividend) && format.holds(divisor))
    }

    /// A product or a quotient whose second operand is no weight. A runtime may multiply by the reciprocal.
    pub(super) fn rounded_binary(
        &mut self,
        operation: Binary,
        a: Element,
        b: Element,
        precision: Precision,
    ) -> Element {
        let [a, b] = [a, b].map(|x| self.settled(x));
        let exact = self.exactly(|circuit| circuit.binary(operation, a, b));
        let roundings = if let Binary::Product = operation { 1.0 } else { 2.0 };
        self.blur(exact, roundings + precision.spare_roundings, 0.0)
    }

    pub(super) fn rounded_apply(&mut self, function: Function, x: Element, precision: Precision) -> Element {
        let x = self.settled(x);
        let exact = self.exactly(|circuit| circuit.apply(function, x));
        let roundings = self.library_roundings();
        match function {
            _ if function.is_step() || matches!(function, Function::Relu | Function::Abs) => exact,
            // A mask's exponential is zero in every runtime.
            Function::Exp if exact == Element::ZERO => exact,
            Function::Power(_) | Function::Root(_) | Function::Reciprocal
                if exact.known().is_some_and(|value| precision.format.holds(value)) =>
            {
                exact
            }
            Function::Exp | Function::Power(_) | Function::Root(_) | Function::Reciprocal => {
                self.blur(exact, roundings.max(1.0), 0.0)
            }
            // These are approximated in absolute terms: onnxruntime's sigmoid is a rational function plus 1/2.
            _ => self.blur(exact, roundings.max(1.0), roundings),
        }
    }
}

/// The exact value of a sum of constants, if a runtime gets there with at most one rounding.
fn folded(summands: &[(Number, Element)], format: Format) -> Option<Number> {
    let product = |(weight, x): &(Number, Element)| {
        let value = x.known().filter(|value| format.holds(value) && format.holds(weight))?;
        Some(weight * value).filter(|product| summands.len() == 1 || format.holds(product))
    };
    let products =
        summands.iter().filter(|_| summands.len() <= 2).map(product).collect::<Option<Vec<_>>>()?;
    let total = products.iter().fold(Number::ZERO, |total, product| &total + product);
    (summands.len() <= 2 && format.spans(&total)).then_some(total)
}
