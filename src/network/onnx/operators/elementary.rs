//! Elementary functions, spelled with those that terms have.

use crate::formula::Function;
use crate::network::circuit::{Circuit, Element};
use crate::numbers::Number;

fn half() -> Number {
    Number::from_f64(0.5).expect("it is finite")
}

pub fn ceil(circuit: &mut Circuit, x: Element) -> Element {
    let negated = circuit.negate(x);
    let floor = circuit.apply(Function::Floor, negated);
    circuit.negate(floor)
}

pub fn tan(circuit: &mut Circuit, x: Element) -> Element {
    let [sine, cosine] = [Function::Sin, Function::Cos].map(|function| circuit.apply(function, x.clone()));
    circuit.divide(sine, cosine)
}

pub fn acos(circuit: &mut Circuit, x: Element) -> Element {
    let (quarter_pi, angle) = (circuit.apply(Function::Atan, Element::ONE), circuit.apply(Function::Asin, x));
    circuit.sum([(2.into(), quarter_pi), (Number::MINUS_ONE, angle)])
}

pub fn sinh(circuit: &mut Circuit, x: Element) -> Element {
    let [growth, decay] = [x.clone(), circuit.negate(x)].map(|x| circuit.apply(Function::Exp, x));
    circuit.sum([(half(), growth), (-&half(), decay)])
}

pub fn cosh(circuit: &mut Circuit, x: Element) -> Element {
    let [growth, decay] = [x.clone(), circuit.negate(x)].map(|x| circuit.apply(Function::Exp, x));
    circuit.sum([(half(), growth), (half(), decay)])
}

pub fn asinh(circuit: &mut Circuit, x: Element) -> Element {
    area(circuit, x, 1)
}

pub fn acosh(circuit: &mut Circuit, x: Element) -> Element {
    area(circuit, x, -1)
}

/// `log(x + sqrt(x^2 + shift))`
fn area(circuit: &mut Circuit, x: Element, shift: i64) -> Element {
    let square = circuit.square(x.clone());
    let shifted = circuit.total([square, Element::whole(shift)]);
    let root = circuit.apply(Function::Root(2), shifted);
    let sum = circuit.total([x, root]);
    circuit.apply(Function::Log, sum)
}

pub fn atanh(circuit: &mut Circuit, x: Element) -> Element {
    let [rising, falling] = [x.clone(), circuit.negate(x)].map(|x| log1p(circuit, x));
    circuit.sum([(half(), rising), (-&half(), falling)])
}

pub fn log1p(circuit: &mut Circuit, x: Element) -> Element {
    let shifted = circuit.total([x, Element::ONE]);
    circuit.apply(Function::Log, shifted)
}

pub fn expm1(circuit: &mut Circuit, x: Element) -> Element {
    let growth = circuit.apply(Function::Exp, x);
    circuit.subtract(growth, Element::ONE)
}
