//! Polynomial facts that relate a function's result to its argument, and to other results.

use super::{Expansion, Reading};
use crate::formula::Function;
use crate::proof::literal::{Literal, Var};
use crate::proof::{self, Law};
use crate::solver::proof_log::Derivation;
use crate::solver::theories::algebra::fact::{Fact, Implication, Sign, joined};
use crate::solver::theories::algebra::polynomial::Polynomial;
use crate::solver::tunables::MAX_RELATIVES;

/// `result = function(argument)`, with the argument inside the domain, wherever the reasons hold.
#[derive(Clone)]
pub struct Application {
    pub function: Function,
    pub argument: Polynomial,
    result: Polynomial,
    pub reasons: Vec<Literal>,
    pub var: Var,
    /// The derivation of the argument's expansion.
    derivation: Derivation,
}

fn by_law(law: Law, applications: &[&Application]) -> Derivation {
    let (results, parts): (Vec<Var>, Vec<&Derivation>) =
        applications.iter().map(|one| (one.var, &one.derivation)).unzip();
    Derivation::law(law, &results, &parts)
}

impl Reading<'_> {
    /// Notes what is known of `y = function(x)`. Gives an expansion if an earlier application determines `y`.
    pub fn apply(&mut self, y: Var, function: Function, x: Var) -> Option<Expansion> {
        let inside = function.domain().iter().find_map(|&piece| self.known_within(x, piece))?;
        let Expansion { polynomial: argument, reasons, derivation } = self.expansion(x).clone();
        let new = Application {
            function,
            argument,
            result: Polynomial::monomial(&[y]),
            reasons: joined(&[&reasons, &inside]),
            var: y,
            derivation,
        };
        let earlier = self.applications[self.applications.len().saturating_sub(MAX_RELATIVES)..].to_vec();
        self.work += (earlier.len() * new.argument.terms().len().max(4)) as u64;
        for old in &earlier {
            if let Some((polynomial, law)) = new.in_terms_of(old) {
                let reasons = joined(&[&new.reasons, &old.reasons]);
                return Some(Expansion { polynomial, reasons, derivation: by_law(law, &[&new, old]) });
            }
        }
        self.describe(&new);
        earlier.iter().for_each(|old| self.relate(&new, old, &earlier));
        self.applications.push(new);
        None
    }

    /// Notes the facts about one application.
    fn describe(&mut self, new: &Application) {
        let Application { function, argument: x, result: y, reasons, .. } = new;
        let (one, law) = (&Polynomial::constant(1), |law: Law| by_law(law, &[new]));
        let above = |second: bool| {
            Derivation::new(proof::Fact::Piece { var: new.var, second, equal: false }, &[&new.derivation])
        };
        let mut note = |polynomial: Polynomial, sign: Sign, derivation: Derivation| {
            self.facts.push(Fact::new(polynomial, sign, &[reasons], derivation))
        };
        // The gap between the function and a tangent, which is second in each pair, is positive where
        // the first polynomial is.
        let gaps = match *function {
            Function::Exp => vec![(x.clone(), &(y - x) - one), (-x, &(y - x) - one)],
            Function::Log => vec![(x - one, &(x - y) - one), (one - x, &(x - y) - one)],
            Function::Sin | Function::Tanh | Function::Atan => vec![(x.clone(), x - y), (-x, y - x)],
            _ => Vec::new(),
        };
        match *function {
            Function::Reciprocal => note(&(x * y) - one, Sign::Zero, law(Law::Definition)),
            Function::Root(degree @ ..=16) => note(
                &(1..degree).fold(y.clone(), |power, _| &power * y) - x,
                Sign::Zero,
                law(Law::Definition),
            ),
            Function::Abs | Function::Relu => {
                let other = if *function == Function::Abs { y + x } else { y.clone() };
                if x.terms().len() <= 8 {
                    note(&other * &(y - x), Sign::Zero, law(Law::Corner));
                }
                note(y - x, Sign::Nonnegative, above(false));
                note(other, Sign::Nonnegative, above(true));
            }
            Function::Sin | Function::Tanh | Function::Atan if x.terms().len() <= 8 => {
                note(&(x * x) - &(y * y), Sign::Nonnegative, law(Law::Shrinks))
            }
            Function::Exp | Function::Log => {
                note(gaps[0].1.clone(), Sign::Nonnegative, law(Law::Tangent { left: false, strict: false }))
            }
            _ => {}
        }
        for ((premise, gap), left) in gaps.into_iter().zip([false, true]) {
            self.note_same_sign(premise, gap, reasons, |strict| law(Law::Tangent { left, strict }));
        }
    }

    /// Notes the identities, the monotonicity and the congruence between two applications.
    fn relate(&mut self, new: &Application, old: &Application, others: &[Application]) {
        let (reasons, one) = (joined(&[&new.reasons, &old.reasons]), Polynomial::constant(1));
        let (run, rise) = (&new.argument - &old.argument, &new.result - &old.result);
        let sum = &new.argument + &old.argument;
        for pair @ [angle, eighth] in [[new, old], [old, new]] {
            if matches!((angle.function, eighth.function), (Function::Asin | Function::Atan, Function::Atan))
                && eighth.argument == one
            {
                let (quarter, sign) =
                    (&eighth.result + &eighth.result, Sign::at_least_zero(angle.function == Function::Atan));
                for (room, negative) in [(&quarter - &angle.result, false), (&quarter + &angle.result, true)]
                {
                    self.facts.push(Fact::new(
                        room,
                        sign,
                        &[&reasons],
                        by_law(Law::QuarterTurn { negative }, &pair),
                    ));
                }
            }
        }
        match (new.function, old.function) {
            (Function::Sin, Function::Cos) | (Function::Cos, Function::Sin)
                if run.terms().is_empty() || sum.terms().is_empty() =>
            {
                let squares = &(&new.result * &new.result) + &(&old.result * &old.result);
                self.facts.push(Fact::new(
                    &squares - &one,
                    Sign::Zero,
                    &[&reasons],
                    by_law(Law::Pythagoras, &[new, old]),
                ));
            }
            (Function::Exp, Function::Exp) => {
                if sum.terms().is_empty() {
                    self.facts.push(Fact::new(
                        &(&new.result * &old.result) - &one,
                        Sign::Zero,
                        &[&reasons],
                        by_law(Law::Symmetry, &[new, old]),
                    ));
                }
                for third in others.iter().filter(|third| third.function == Function::Exp) {
                    let (factor, product) = match &third.argument {
                        argument if *argument == sum => (new, third),
                        argument if *argument == run => (third, new),
                        _ => continue,
                    };
                    let error = &(&factor.result * &old.result) - &product.result;
                    self.facts.push(Fact::new(
                        error,
                        Sign::Zero,
                        &[&reasons, &third.reasons],
                        by_law(Law::Exponents, &[factor, old, product]),
                    ));
                }
            }
            _ => {}
        }
        if new.function != old.function {
            return;
        }
        self.relate_by_shape(new, old, &reasons);
        if new.function.with(|rules| rules.is_increasing()) {
            self.note_same_sign(-&run, -&rise, &reasons, |strict| {
                by_law(Law::Increasing { strict }, &[old, new])
            });
            self.note_same_sign(run, rise, &reasons, |strict| {
                by_law(Law::Increasing { strict }, &[new, old])
            });
        } else {
            let premises = vec![(-&run, Sign::Nonnegative), (run, Sign::Nonnegative)];
            let conclusion = Fact::new(rise, Sign::Zero, &[&reasons], by_law(Law::Congruent, &[new, old]));
            self.implications.push(Implication { premises, conclusion });
        }
    }

    /// Notes what the symmetry and the steepest slope of a function say about two of its applications.
    fn relate_by_shape(&mut self, new: &Application, old: &Application, reasons: &[Literal]) {
        let mut note = |premises, polynomial, sign, law: Law, pair: [&Application; 2]| {
            let conclusion = Fact::new(polynomial, sign, &[reasons], by_law(law, &pair));
            self.implications.push(Implication { premises, conclusion });
        };
        if let Some(mirrored) = old.mirrored() {
            let sum = &new.argument + &old.argument;
            let premises = vec![(-&sum, Sign::Nonnegative), (sum, Sign::Nonnegative)];
            note(premises, &new.result - &mirrored, Sign::Zero, Law::Symmetry, [new, old]);
        }
        let Some(inverse_slope) = Law::inverse_slope(new.function) else { return };
        let is_increasing = new.function.with(|rules| rules.is_increasing());
        for pair @ [right, left] in [[new, old], [old, new]] {
            let (run, rise) =
                (&right.argument - &left.argument, (&right.result - &left.result).scaled(&inverse_slope));
            for falling in [false, true].into_iter().filter(|&falling| !falling || !is_increasing) {
                let room = if falling { &run + &rise } else { &run - &rise };
                note(
                    vec![(run.clone(), Sign::Nonnegative)],
                    room,
                    Sign::Nonnegative,
                    Law::Slope { falling },
                    pair,
                );
            }
        }
    }

    /// Notes that `follower` is nonnegative where `leader` is, and positive where that is.
    fn note_same_sign(
        &mut self,
        leader: Polynomial,
        follower: Polynomial,
        reasons: &[Literal],
        derivation: impl Fn(bool) -> Derivation,
    ) {
        for sign in [Sign::Positive, Sign::Nonnegative] {
            let conclusion =
                Fact::new(follower.clone(), sign, &[reasons], derivation(sign == Sign::Positive));
            self.implications.push(Implication { premises: vec![(leader.clone(), sign)], conclusion });
        }
    }
}

impl Application {
    /// The result, if `old` gives it by equality, by symmetry or as the inverse function.
    fn in_terms_of(&self, old: &Self) -> Option<(Polynomial, Law)> {
        use Function::{Asin, Exp, Log, Sin};
        match (self.function, old.function) {
            (Exp, Log) | (Log, Exp) | (Sin, Asin) => {
                (self.argument == old.result).then(|| (old.argument.clone(), Law::Inverse))
            }
            (own, other) if own != other => None,
            _ if self.argument == old.argument => Some((old.result.clone(), Law::Congruent)),
            _ if self.argument != -&old.argument => None,
            _ => Some((old.mirrored()?, Law::Symmetry)),
        }
    }

    /// The function's value at the opposite argument, if it has a symmetry.
    fn mirrored(&self) -> Option<Polynomial> {
        use Function::{Abs, Asin, Atan, Cos, Erf, Reciprocal, Sigmoid, Sin, Tanh};
        match self.function {
            Cos | Abs => Some(self.result.clone()),
            Sin | Tanh | Atan | Asin | Erf | Reciprocal => Some(-&self.result),
            Sigmoid => Some(&Polynomial::constant(1) - &self.result),
            _ => None,
        }
    }
}
