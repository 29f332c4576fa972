//! What is known about operators, as premises and a conclusion about polynomials.

use super::{Algebra, Sign, Signed};
use crate::check::polynomial::Polynomial;
use crate::check::{Checked, require};
use crate::formula::Function::{self, *};
use crate::numbers::Number;
use crate::proof::literal::Var;
use crate::proof::{Law, Operator};

/// Higher powers are not multiplied out.
const MAX_DEGREE: u32 = 16;

impl Algebra<'_> {
    fn power(&self, base: &Polynomial, degree: u32) -> Checked<Polynomial> {
        require(degree <= MAX_DEGREE, "a power is too high")?;
        (1..degree).try_fold(base.clone(), |power, _| self.product(&power, base))
    }

    /// A function, its argument, which lies in its domain, and its result.
    fn application(&self, y: Var) -> Checked<(Function, Polynomial, Polynomial)> {
        match *self.variables.operator(y) {
            Operator::Apply(function, x) if function.is_defined_on(self.bounds.range(x)) => {
                Ok((function, self.of(x), self.of(y)))
            }
            _ => Err("the variable is no function inside its domain"),
        }
    }

    pub(super) fn piece(&self, y: Var, second: bool, equal: bool) -> Checked<Signed> {
        let (piece, condition) = match (self.variables.operator(y), self.variables.pieces(y)) {
            (&Operator::Ite([guard, a, b]), _) if equal => {
                if second {
                    (b.into(), !guard.is_true())
                } else {
                    (a.into(), guard.is_true())
                }
            }
            (_, Some(([a, b], x))) => {
                if second {
                    (b, x.upper().at_most(0.0))
                } else {
                    (a, x.lower().at_most(0.0))
                }
            }
            _ => return Err("the variable has no such piece"),
        };
        require(!equal || self.bounds.holds(condition), "the operator may follow its other piece")?;
        let piece = piece.newest().map_or(piece, |(x, weight)| self.of(x).scaled(&weight));
        Ok((self.of(y).minus(&piece), if equal { Sign::Zero } else { Sign::Nonnegative }))
    }

    pub(super) fn law(&self, law: Law, results: &[Var]) -> Checked<(Vec<Signed>, Signed)> {
        let one = &Polynomial::from(Number::ONE);
        let (product, power) =
            (|a: &_, b: &_| self.product(a, b), |base: &_, degree| self.power(base, degree));
        let identity = |zero: Polynomial| (Vec::new(), (zero, Sign::Zero));
        // Where the first polynomial is zero, so is the second.
        let equation = |given: Polynomial, zero: Polynomial| {
            (vec![(given.negated(), Sign::Nonnegative), (given, Sign::Nonnegative)], (zero, Sign::Zero))
        };
        let same_sign = |leader: Polynomial, follower: Polynomial, strict: bool| {
            (vec![(leader, Sign::at_least_zero(strict))], (follower, Sign::at_least_zero(strict)))
        };
        if let (Law::Definition, &[y]) = (law, results) {
            if let Some(row) = self.variables.row(y) {
                let start = self.of(y).minus(&row.constant.clone().into());
                return Ok(identity(
                    row.summands().fold(start, |rest, (x, weight)| rest.plus(&-&weight, &self.of(x))),
                ));
            } else if let Operator::Product([a, b]) = *self.variables.operator(y) {
                return Ok(identity(self.of(y).minus(&product(&self.of(a), &self.of(b))?)));
            }
        }
        let applications = results.iter().map(|&y| self.application(y)).collect::<Checked<Vec<_>>>()?;
        Ok(match (law, &applications[..]) {
            (Law::Definition, [(Power(degree), x, y)]) => identity(y.minus(&power(x, *degree)?)),
            (Law::Definition, [(Root(degree), x, y)]) => identity(power(y, *degree)?.minus(x)),
            (Law::Definition, [(Reciprocal, x, y)]) => identity(product(x, y)?.minus(one)),
            (Law::Corner, [(Relu, x, y)]) => identity(product(y, &y.minus(x))?),
            (Law::Corner, [(Abs, x, y)]) => identity(product(&y.and(x), &y.minus(x))?),
            (Law::Tangent { left, strict }, [(function, x, y)]) => {
                let mirrored = |polynomial: Polynomial| if left { polynomial.negated() } else { polynomial };
                let (distance, gap) = match function {
                    Exp => (x.clone(), y.minus(x).minus(one)),
                    Log => (x.minus(one), x.minus(y).minus(one)),
                    Sin | Tanh | Atan => {
                        return Ok(same_sign(mirrored(x.clone()), mirrored(x.minus(y)), strict));
                    }
                    _ => return Err("the law does not fit the function"),
                };
                if strict {
                    same_sign(mirrored(distance), gap, true)
                } else {
                    (Vec::new(), (gap, Sign::Nonnegative))
                }
            }
            (Law::Increasing { strict }, [(f, a, p), (g, b, q)])
                if f == g && f.with(|rules| rules.is_increasing()) =>
            {
                same_sign(a.minus(b), p.minus(q), strict)
            }
            (Law::Congruent, [(f, a, p), (g, b, q)]) if f == g => equation(a.minus(b), p.minus(q)),
            (Law::Symmetry, [(f, a, p), (g, b, q)]) if f == g => match f {
                Cos | Abs => equation(a.and(b), p.minus(q)),
                Sin | Tanh | Atan | Asin | Erf | Reciprocal => equation(a.and(b), p.and(q)),
                Sigmoid => equation(a.and(b), p.and(q).minus(one)),
                Exp => equation(a.and(b), product(p, q)?.minus(one)),
                _ => return Err("the law does not fit the function"),
            },
            (Law::Inverse, [(f, a, p), (g, b, q)])
                if matches!((f, g), (Exp, Log) | (Log, Exp) | (Sin, Asin)) =>
            {
                equation(a.minus(q), p.minus(b))
            }
            (Law::Pythagoras, [(Sin, a, p), (Cos, b, q)] | [(Cos, a, p), (Sin, b, q)]) => {
                equation(product(&a.minus(b), &a.and(b))?, power(p, 2)?.and(&power(q, 2)?).minus(one))
            }
            (Law::Exponents, [(Exp, a, p), (Exp, b, q), (Exp, c, r)]) => {
                equation(a.and(b).minus(c), product(p, q)?.minus(r))
            }
            (Law::QuarterTurn { negative }, [(f @ (Asin | Atan), _, p), (Atan, b, q)]) => {
                let room = if negative { q.and(q).and(p) } else { q.and(q).minus(p) };
                (equation(b.minus(one), room.clone()).0, (room, Sign::at_least_zero(*f == Atan)))
            }
            (Law::Shrinks, [(Sin | Tanh | Atan, x, y)]) => {
                (Vec::new(), (power(x, 2)?.minus(&power(y, 2)?), Sign::Nonnegative))
            }
            (Law::Slope { falling }, [(f, a, p), (g, b, q)])
                if f == g
                    && let Some(factor) = Law::inverse_slope(*f) =>
            {
                let change = if falling { q.minus(p) } else { p.minus(q) };
                same_sign(a.minus(b), a.minus(b).minus(&change.scaled(&factor)), false)
            }
            _ => return Err("the law does not fit the operators"),
        })
    }
}
