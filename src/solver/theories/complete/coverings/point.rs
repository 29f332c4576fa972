//! Points with real algebraic coordinates, and the exact sign of a polynomial there.
//!
//! An irrational coordinate is a simple root of a polynomial whose coefficients may hold the earlier
//! coordinates. Intervals settle every sign but zero, and a common divisor with that polynomial settles zero.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::rc::Rc;

use dashu_base::BitTest;
use dashu_int::IBig;
use dashu_ratio::{RBig, Relaxed};

use super::poly::Poly;
use crate::solver::theories::complete::work::{Costly, Work};

/// The intervals are halved so many times before the dearer exact test.
const HALVINGS_BEFORE_TEST: usize = 12;

/// Clones share what is learned about the number.
#[derive(Clone, Debug)]
pub struct Real(Rc<RefCell<Form>>);

#[derive(Clone, Debug)]
enum Form {
    Rational(RBig),
    Root(Root),
}

/// The only root between two dyadic ends, at which the polynomial has opposite signs. No integer lies between
/// ends that are at most 1 apart. The leading coefficient is not zero at the earlier coordinates.
#[derive(Clone, Debug)]
pub struct Root {
    pub poly: Rc<Poly>,
    pub ends: [RBig; 2],
    pub sign_below: Ordering,
}

impl From<RBig> for Real {
    fn from(value: RBig) -> Self {
        Self(Rc::new(Form::Rational(value).into()))
    }
}

impl From<Root> for Real {
    fn from(root: Root) -> Self {
        Self(Rc::new(Form::Root(root).into()))
    }
}

impl Real {
    /// Its value, if that is known to be rational.
    pub fn rational(&self) -> Option<RBig> {
        if let Form::Rational(value) = &*self.0.borrow() { Some(value.clone()) } else { None }
    }

    fn root(&self) -> Option<Root> {
        if let Form::Root(root) = &*self.0.borrow() { Some(root.clone()) } else { None }
    }

    pub fn ends(&self) -> [RBig; 2] {
        match &*self.0.borrow() {
            Form::Rational(value) => [value.clone(), value.clone()],
            Form::Root(root) => root.ends.clone(),
        }
    }

    pub fn width(&self) -> RBig {
        let [low, high] = self.ends();
        high - low
    }

    pub fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

/// The first coordinates. The numbers that its methods take and give are values for the next one.
#[derive(Clone, Copy)]
pub struct Point<'a> {
    pub coordinates: &'a [Real],
    pub work: &'a Work<'a>,
}

impl Point<'_> {
    /// That of the next coordinate.
    pub fn level(self) -> usize {
        self.coordinates.len()
    }

    fn before(self, level: usize) -> Self {
        Self { coordinates: &self.coordinates[..level], ..self }
    }

    /// A positive multiple of the polynomial, with the rational coordinates put in.
    pub fn specialised(self, poly: &Poly) -> Costly<Poly> {
        let mut poly = poly.clone();
        for (level, coordinate) in self.coordinates.iter().enumerate().rev() {
            if Some(level) <= poly.level()
                && poly.degree(level) > 0
                && let Some(value) = coordinate.rational()
            {
                poly = poly.substituted(level, value.numerator(), value.denominator(), self.work)?;
            }
        }
        Ok(poly)
    }

    /// The polynomial holds no later variable.
    pub fn sign(self, poly: &Poly) -> Costly<Ordering> {
        if let Poly::Constant(value) = poly {
            return Ok(value.cmp(&IBig::ZERO));
        }
        let poly = self.specialised(poly)?;
        for round in 0.. {
            let [low, high] = self.enclose(&poly)?;
            if low > Relaxed::ZERO || high < Relaxed::ZERO || low == high {
                return Ok(low.cmp(&Relaxed::ZERO));
            }
            if round == HALVINGS_BEFORE_TEST / 4 && self.vanishes(&poly)? {
                break;
            }
            for level in (0..self.level()).filter(|&level| poly.degree(level) > 0) {
                (0..round.max(4)).try_for_each(|_| self.before(level).halve(&self.coordinates[level]))?;
            }
        }
        Ok(Ordering::Equal)
    }

    /// Bounds on the value, by Horner's rule.
    pub fn enclose(self, poly: &Poly) -> Costly<[Relaxed; 2]> {
        let (level, parts) = match poly {
            Poly::Constant(value) => return Ok([value.clone().into(), value.clone().into()]),
            Poly::Dense(level, parts) => (*level, parts),
        };
        let [x, y] = self.coordinates[level].ends().map(RBig::relax);
        parts.iter().try_rfold([Relaxed::ZERO; 2], |[low, high], part| {
            let words =
                |value: &Relaxed| 1 + (value.numerator().bit_len() + value.denominator().bit_len()) / 64;
            self.work.spend(8 + words(&high) * (4 + words(&y)) / 4)?;
            let mut products = [&low * &x, &low * &y, &high * &x, &high * &y];
            products.sort();
            let ([least, .., most], [below, above]) = (products, self.enclose(part)?);
            Ok([least + below, most + above])
        })
    }

    fn vanishes(self, poly: &Poly) -> Costly<bool> {
        let poly = self.specialised(poly)?;
        let Some(level) = poly.level() else { return Ok(poly.is_zero()) };
        let (earlier, coordinate) = (self.before(level), &self.coordinates[level]);
        let root = coordinate.root().expect("the rational coordinates have been put in");
        let common = earlier.common_divisor(&root.poly, &poly)?;
        let [below, above] =
            [earlier.sign_at(&common, &root.ends[0])?, earlier.sign_at(&common, &root.ends[1])?];
        if below != above {
            *coordinate.0.borrow_mut() = Form::Root(Root { poly: common.into(), sign_below: below, ..root });
        }
        Ok(below != above)
    }

    /// The sign where the next coordinate has this value.
    pub fn sign_at(self, poly: &Poly, value: &RBig) -> Costly<Ordering> {
        self.sign(&poly.substituted(self.level(), value.numerator(), value.denominator(), self.work)?)
    }

    /// A polynomial in the next variable, without the leading coefficients that are zero here.
    pub fn trimmed(self, poly: &Poly) -> Costly<Poly> {
        let mut parts = self.specialised(poly)?.coefficients(self.level()).to_vec();
        while let Some(last) = parts.last()
            && self.sign(last)?.is_eq()
        {
            parts.pop();
        }
        Poly::new(self.level(), parts).reduced(self.work)
    }

    /// The greatest common divisor of two polynomials in the next variable, as they are here.
    pub fn common_divisor(self, a: &Poly, b: &Poly) -> Costly<Poly> {
        let (level, mut a, mut b) = (self.level(), self.trimmed(a)?, self.trimmed(b)?);
        while !b.is_zero() {
            let mut rest = self.trimmed(&a.pseudo_divide(&b, level, None, self.work)?)?;
            // This factor is not zero here, and dividing by it keeps the growth to that of subresultants.
            let factor = a.leading(level).clone().reduced(self.work)?;
            while factor.level().is_some()
                && !rest.is_zero()
                && let Some(smaller) = rest.divided(&factor, self.work)?
            {
                rest = smaller;
            }
            (a, b) = (b, rest);
        }
        Ok(a)
    }

    pub fn halve(self, real: &Real) -> Costly<()> {
        let Some(mut root) = real.root() else { return Ok(()) };
        self.work.spend(6)?;
        let middle = (&root.ends[0] + &root.ends[1]) / RBig::from(2);
        let sign = self.sign_at(&root.poly, &middle)?;
        *real.0.borrow_mut() = if sign.is_eq() {
            Form::Rational(middle)
        } else {
            root.ends[usize::from(sign != root.sign_below)] = middle;
            Form::Root(root)
        };
        Ok(())
    }

    pub fn narrow(self, real: &Real, width: &RBig) -> Costly<()> {
        while real.width() > *width {
            self.halve(real)?;
        }
        Ok(())
    }

    /// Narrows a root to this many binary places, and notes if it is a fraction with about half as many.
    pub fn recognise(self, real: &Real, places: usize) -> Costly<()> {
        self.narrow(real, &RBig::from_parts(IBig::ONE, dashu_int::UBig::ONE << places))?;
        if let Some(Root { poly, ends: [low, high], .. }) = real.root() {
            let simplest = RBig::simplest_in(low, high);
            if self.sign_at(&poly, &simplest)?.is_eq() {
                *real.0.borrow_mut() = Form::Rational(simplest);
            }
        }
        Ok(())
    }

    pub fn floor(self, real: &Real) -> Costly<IBig> {
        self.narrow(real, &RBig::ONE).map(|()| real.ends()[0].floor())
    }

    pub fn compare(self, a: &Real, b: &Real) -> Costly<Ordering> {
        for round in 0.. {
            self.work.spend(2)?;
            let (left, right) = match (a.root(), b.root(), b.rational()) {
                _ if a.is(b) => break,
                (Some(left), Some(right), _) => (left, right),
                (_, _, Some(value)) => return self.compare_with(a, &value),
                _ => return self.compare(b, a).map(Ordering::reverse),
            };
            if left.ends[1] <= right.ends[0] || right.ends[1] <= left.ends[0] {
                return Ok(left.ends[0].cmp(&right.ends[0]));
            }
            if round == HALVINGS_BEFORE_TEST {
                let coordinates = &[self.coordinates, std::slice::from_ref(a)].concat();
                if self.compare_with(a, &right.ends[0])?.is_gt()
                    && self.compare_with(a, &right.ends[1])?.is_lt()
                    && (Point { coordinates, work: self.work }).sign(&right.poly)?.is_eq()
                {
                    break;
                }
            }
            self.halve(a).and_then(|()| self.halve(b))?;
        }
        Ok(Ordering::Equal)
    }

    fn compare_with(self, real: &Real, value: &RBig) -> Costly<Ordering> {
        Ok(match real.root() {
            None => real.ends()[0].cmp(value),
            Some(root) if *value <= root.ends[0] => Ordering::Greater,
            Some(root) if *value >= root.ends[1] => Ordering::Less,
            Some(root) => match self.sign_at(&root.poly, value)? {
                Ordering::Equal => Ordering::Equal,
                sign if sign == root.sign_below => Ordering::Greater,
                _ => Ordering::Less,
            },
        })
    }
}
