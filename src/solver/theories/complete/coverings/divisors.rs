//! Common divisors and resultants.

use dashu_base::{BitTest, Gcd, RemEuclid};
use dashu_int::{IBig, UBig};

use super::poly::{Poly, product_ticks};
use crate::solver::theories::complete::work::{Costly, Work};

/// Its square fits a word.
const PRIME: u64 = (1 << 31) - 1;

/// The resultant in the last variable up to its sign, by the subresultant sequence (Collins, 1967).
pub fn resultant(a: &Poly, b: &Poly, level: usize, work: &Work) -> Costly<Poly> {
    let exactly = |a: Poly, b: Poly| Ok(a.divided(&b, work)?.expect("the subresultant theorem says so"));
    let (mut a, mut b) =
        if a.degree(level) < b.degree(level) { (b.clone(), a.clone()) } else { (a.clone(), b.clone()) };
    let (mut g, mut h) = (Poly::ONE, Poly::ONE);
    while b.degree(level) > 0 {
        let gap = a.degree(level) - b.degree(level);
        let remainder = a.pseudo_divide(&b, level, None, work)?;
        (a, b) = (b, exactly(remainder, g.times(&h.power(gap, work)?, work)?)?);
        g = a.leading(level).clone();
        if gap > 0 {
            h = exactly(g.power(gap, work)?, h.power(gap - 1, work)?)?;
        }
    }
    let degree = a.degree(level);
    exactly(b.power(degree, work)?, h.power(degree.saturating_sub(1), work)?)
}

/// A common divisor without an integer factor. It is nearly always the greatest, and no verdict rests on that.
pub fn common_divisor<'a>(polys: impl IntoIterator<Item = &'a Poly>, work: &Work) -> Costly<Poly> {
    let mut polys: Vec<&Poly> = polys.into_iter().filter(|poly| !poly.is_zero()).collect();
    polys.sort_by_cached_key(|poly| (poly.level(), poly.size()));
    let mut common = polys.first().map_or(Poly::ONE, |&first| first.clone());
    for other in polys.into_iter().skip(1) {
        let Some(level) = common.level().and(other.level()) else { break };
        common = if seem_coprime(&common, other, level, work)? {
            common_divisor(common.coefficients(level).iter().chain(other.coefficients(level)), work)?
        } else {
            by_evaluation(&common, other, work)?
        };
    }
    if common.level().is_some() { common.reduced(work) } else { Ok(Poly::ONE) }
}

/// The value modulo a prime at a fixed point that is in no way special.
fn residue(poly: &Poly) -> u64 {
    match poly {
        Poly::Constant(value) => {
            value.rem_euclid(IBig::from(PRIME)).try_into().expect("it is below the prime")
        }
        Poly::Dense(level, parts) => {
            let x = fastrand::Rng::with_seed(*level as u64).u64(..PRIME);
            parts.iter().rfold(0, |total, part| (total * x + residue(part)) % PRIME)
        }
    }
}

/// Runs Euclid's algorithm on their images in this one variable.
fn seem_coprime(a: &Poly, b: &Poly, level: usize, work: &Work) -> Costly<bool> {
    work.spend(a.size() + b.size() + a.degree(level) * b.degree(level) / 8)?;
    let [mut a, mut b] = [a, b].map(|poly| poly.coefficients(level).iter().map(residue).collect::<Vec<_>>());
    loop {
        while b.pop_if(|last| *last == 0).is_some() {}
        let Some((&leading, lower)) = b.split_last() else { return Ok(a.len() <= 1) };
        while a.len() > lower.len() {
            let factor = PRIME - a.pop().unwrap_or(0);
            a.iter_mut().for_each(|part| *part = *part * leading % PRIME);
            a.iter_mut()
                .rev()
                .zip(lower.iter().rev())
                .for_each(|(part, own)| *part = (*part + factor * own) % PRIME);
        }
        (a, b) = (b, a);
    }
}

/// Reads the divisor off the digits of that of two large values (Char, Geddes and Gonnet's GCDHEU, 1989).
fn by_evaluation(a: &Poly, b: &Poly, work: &Work) -> Costly<Poly> {
    if a.is_zero() || b.is_zero() {
        return Ok(if a.is_zero() { b } else { a }.clone());
    }
    let [left, right] = [a.integer_content(work)?, b.integer_content(work)?];
    let content = Poly::Constant(left.gcd(right).into());
    let Some(level) = a.level().zip(b.level()).map(|(a, b)| a.max(b)) else { return Ok(content) };
    let (a, b) = (a.clone().reduced(work)?, b.clone().reduced(work)?);
    let height = |poly: &Poly| {
        let mut bits = 0;
        poly.for_each_integer(&mut |value| bits = value.bit_len().max(bits));
        bits
    };
    for extra in [4, 24, 100] {
        let base = (IBig::ONE << (height(&a).min(height(&b)) + extra)) + IBig::from(29);
        let at_base = |poly: &Poly| poly.substituted(level, &base, &UBig::ONE, work);
        let (mut rest, mut digits) = (by_evaluation(&at_base(&a)?, &at_base(&b)?, work)?, Vec::new());
        let half = &base >> 1;
        while !rest.is_zero() {
            work.spend(rest.size() * product_ticks(&base, &IBig::ONE))?;
            let digit = |value: &IBig| IBig::from((value + &half).rem_euclid(&base)) - &half;
            digits.push(rest.map(&digit));
            rest = rest.map(&|value| (value - digit(value)) / &base);
        }
        let guess = Poly::new(level, digits).reduced(work)?;
        if !guess.is_zero() && a.divided(&guess, work)?.is_some() && b.divided(&guess, work)?.is_some() {
            return guess.times(&content, work);
        }
    }
    Ok(content)
}
