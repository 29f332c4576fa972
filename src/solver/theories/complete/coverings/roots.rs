//! Isolates real roots by bisection and Descartes's rule of signs (Collins and Akritas, 1976).

use std::cmp::Ordering;
use std::rc::Rc;

use dashu_base::{Abs, BitTest};
use dashu_int::{IBig, UBig};
use dashu_ratio::{RBig, Relaxed};

use super::point::{Point, Real, Root};
use super::poly::Poly;
use crate::solver::theories::complete::work::Costly;

/// Roots that are not apart at this many binary places may be one repeated root.
const SUSPICIOUS_PLACES: usize = 12;

impl Point<'_> {
    /// The roots of a polynomial in the next variable, which is not zero for all its values.
    pub fn roots(self, poly: &Poly) -> Costly<Vec<Real>> {
        let (level, poly) = (self.level(), self.trimmed(poly)?);
        Ok(match poly.coefficients(level) {
            [] | [_] => Vec::new(),
            [Poly::Constant(constant), Poly::Constant(slope)] => {
                vec![RBig::from_parts_signed(-constant, slope.clone()).into()]
            }
            _ if let Some(roots) = self.isolate(poly.clone().into(), SUSPICIOUS_PLACES)? => roots,
            _ => {
                let (repeated, mut simple) =
                    (self.common_divisor(&poly, &poly.derivative(level))?, Vec::new());
                poly.pseudo_divide(&repeated, level, Some(&mut simple), self.work)?;
                let simple = self.trimmed(&Poly::new(level, simple))?;
                self.isolate(simple.into(), usize::MAX)?.expect("simple roots come apart")
            }
        })
    }

    /// Gives `None` if some roots are not apart at so many binary places.
    fn isolate(self, poly: Rc<Poly>, places: usize) -> Costly<Option<Vec<Real>>> {
        let (parts, mut roots) = (poly.coefficients(self.level()), Vec::new());
        let bits = self.root_bits(parts)?;
        if self.sign(&parts[0])?.is_eq() {
            roots.push(RBig::ZERO.into());
        }
        for side in [IBig::NEG_ONE, IBig::ONE] {
            let reach = &side << bits;
            let scaled = parts
                .iter()
                .enumerate()
                .map(|(power, part)| part.times(&Poly::Constant(reach.pow(power)), self.work));
            // Each entry is the polynomial with the `index`th of 2^depth pieces stretched over (0, 1).
            let mut open = vec![(scaled.collect::<Costly<Vec<_>>>()?, IBig::ZERO, 0)];
            while let Some((piece, index, depth)) = open.pop() {
                let at = |index: &IBig, depth: usize| RBig::from_parts(index * &reach, UBig::ONE << depth);
                let mirrored = self.shifted(piece.iter().rev().cloned().collect())?;
                let signs = mirrored.iter().map(|part| self.sign(part)).collect::<Costly<Vec<_>>>()?;
                let mut changes: Vec<Ordering> = signs.iter().copied().filter(|sign| sign.is_ne()).collect();
                changes.dedup();
                let (far, near) = (signs[0], signs[signs.len() - 1]);
                if changes.len() == 2 && far.is_ne() && near.is_ne() {
                    let mut ends = [at(&index, depth), at(&(&index + IBig::ONE), depth)];
                    let sign_below = if ends[0] < ends[1] { near } else { far };
                    ends.sort();
                    roots.push(Root { poly: poly.clone(), ends, sign_below }.into());
                } else if changes.len() > 1 {
                    if depth > places.saturating_add(bits) {
                        return Ok(None);
                    }
                    let halved = piece
                        .iter()
                        .enumerate()
                        .map(|(power, part)| part.map(&|value| value << (piece.len() - 1 - power)));
                    let (first, middle): (Vec<Poly>, _) = (halved.collect(), (&index << 1) + IBig::ONE);
                    let second = self.shifted(first.clone())?;
                    if self.sign(&second[0])?.is_eq() {
                        roots.push(at(&middle, depth + 1).into());
                    }
                    open.extend([(second, middle, depth + 1), (first, index << 1, depth + 1)]);
                }
            }
        }
        Ok(Some(roots))
    }

    /// All roots are smaller than 2 to this power, by Fujiwara's bound.
    fn root_bits(self, parts: &[Poly]) -> Costly<usize> {
        // A magnitude lies within a factor of 2 of this power of 2, unless it is zero.
        let exponent =
            |value: Relaxed| value.numerator().abs().bit_len() as i64 - value.denominator().bit_len() as i64;
        let (leading, lower) = parts.split_last().expect("it has a degree");
        let least = loop {
            let [low, high] = self.enclose(leading)?;
            if low > Relaxed::ZERO || high < Relaxed::ZERO {
                break exponent(low.abs().min(high.abs()));
            }
            for (level, coordinate) in self.coordinates.iter().enumerate() {
                Point { coordinates: &self.coordinates[..level], ..self }.halve(coordinate)?;
            }
        };
        let mut bits = 0;
        for (gap, part) in (1..).zip(lower.iter().rev().map(|part| self.enclose(part))) {
            let [low, high] = part?;
            bits = bits.max((exponent(low.abs().max(high.abs())) - least + 2) / gap + 2);
        }
        Ok(bits as usize)
    }

    /// The coefficients of p(x + 1).
    fn shifted(self, mut parts: Vec<Poly>) -> Costly<Vec<Poly>> {
        for done in 0..parts.len() {
            for index in (done + 1..parts.len()).rev() {
                let (lower, higher) = parts.split_at_mut(index);
                lower[index - 1].add_product(&higher[0], &Poly::ONE, self.work)?;
            }
        }
        Ok(parts)
    }
}
