//! Builds a solution one coordinate at a time. A value that fails is widened to an interval that fails for
//! the same reason, and intervals that cover a line are the reason for the value before them.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use dashu_int::IBig;

use super::line::{Cut, Interval, Line, Sample};
use super::point::{Point, Real};
use super::poly::Poly;
use super::projection::{Factor, Projection};
use crate::solver::theories::algebra::Sign;
use crate::solver::theories::complete::work::{Costly, Work};

/// A root is tested for being a short fraction at so many binary places, before the search goes on from it.
const PLACES_OF_A_SAMPLE: usize = 16;

pub enum Answer {
    Solution(Vec<Real>),
    Refuted(Reason),
}

/// Wherever these factors have the orders that they have at the point, these constraints have no solution.
#[derive(Default)]
pub struct Reason {
    factors: BTreeSet<Factor>,
    pub constraints: BTreeSet<usize>,
}

pub struct Search<'a> {
    /// None is constant. The simplest come first.
    pub constraints: &'a [(Poly, Sign)],
    /// By level.
    pub is_whole: &'a [bool],
    pub projection: Projection,
    pub work: &'a Work<'a>,
}

impl Search<'_> {
    /// Looks for a solution that starts with these coordinates. If `is_relaxed`, it need not be whole.
    pub fn extend(&mut self, coordinates: &[Real], is_relaxed: bool) -> Costly<Answer> {
        let (level, work) = (coordinates.len(), self.work);
        let Some(is_whole) = self.is_whole.get(level).map(|&is_whole| is_whole && !is_relaxed) else {
            return Ok(Answer::Solution(coordinates.into()));
        };
        let mut line = Line::new(Point { coordinates, work });
        while let Some(sample) = line.sample(is_whole)? {
            let extended = [coordinates, std::slice::from_ref(&sample.value)].concat();
            let point = Point { coordinates: &extended, work };
            let reason = match self.violation(point, sample.factor)? {
                Some(reason) => reason,
                None => {
                    line.point.recognise(&sample.value, PLACES_OF_A_SAMPLE)?;
                    // A reason that holds over the reals covers more than the gap between two integers.
                    let is_between = is_whole && !sample.value.rational().is_some_and(|value| value.is_int());
                    match self.extend(&extended, is_relaxed || is_between)? {
                        Answer::Refuted(reason) => reason,
                        Answer::Solution(_) if is_between => {
                            let gap = self.gap_above(line.point.floor(&sample.value)?, level)?;
                            line.exclude(gap)?;
                            continue;
                        }
                        solution => return Ok(solution),
                    }
                }
            };
            let interval = self.widen(&mut line, point, sample, reason)?;
            line.exclude(interval)?;
        }
        self.explain(&line).map(Answer::Refuted)
    }

    /// A constraint that the last coordinate completes and violates. Those with the factor `zero` need no test.
    fn violation(&mut self, point: Point, zero: Option<Factor>) -> Costly<Option<Reason>> {
        let mut own = Vec::new();
        for (index, (poly, _)) in self.constraints.iter().enumerate() {
            if poly.level() == Some(point.level() - 1) {
                let is_root = zero.map(|zero| Ok(self.projection.factors(poly, self.work)?.contains(&zero)));
                own.push((!is_root.transpose()?.unwrap_or(false), index));
            }
        }
        own.sort_unstable();
        for (needs_test, index) in own {
            let (poly, wanted) = &self.constraints[index];
            let holds = match if needs_test { point.sign(poly)? } else { Ordering::Equal } {
                Ordering::Less => false,
                Ordering::Equal => *wanted != Sign::Positive,
                Ordering::Greater => *wanted != Sign::Zero,
            };
            if !holds {
                let factors = self.projection.factors(poly, self.work)?.into_iter().collect();
                return Ok(Some(Reason { factors, constraints: [index].into() }));
            }
        }
        Ok(None)
    }

    /// What lies between this integer and the next.
    fn gap_above(&mut self, floor: IBig, level: usize) -> Costly<Interval> {
        let mut cut = |value: IBig| {
            let factors = self
                .projection
                .factors(&Poly::new(level, vec![Poly::Constant(-&value), Poly::ONE]), self.work)?;
            Ok(Some(Cut { value: dashu_ratio::RBig::from(value).into(), factor: factors[0] }))
        };
        Ok(Interval { ends: [cut(floor.clone())?, cut(floor + IBig::ONE)?], ..Interval::default() })
    }

    /// The interval around the sample on which the reason's factors are order-invariant. `point` ends in the sample.
    fn widen(&mut self, line: &mut Line, point: Point, sample: Sample, reason: Reason) -> Costly<Interval> {
        let (level, mut interval) =
            (line.point.level(), Interval { reasons: reason.constraints, ..Interval::default() });
        let (mut open, mut own) = (Vec::from_iter(reason.factors), BTreeSet::from_iter(sample.factor));
        let mut vanishing = BTreeSet::new();
        while let Some(factor) = open.pop() {
            if self.projection.poly(factor).level() < Some(level) {
                interval.earlier.insert(factor);
            } else if !line.point.trimmed(&self.projection.poly(factor))?.is_zero() {
                own.insert(factor);
            } else if vanishing.insert(factor) {
                open.extend(self.fix_order(factor, line.point, point)?);
            }
        }
        // The simplest factor comes first, so that it bounds the interval where several could.
        let mut own = Vec::from_iter(own);
        own.sort_by_cached_key(|&factor| {
            let poly = self.projection.poly(factor);
            (poly.degree(level), poly.size())
        });
        let mut zero = Vec::new();
        for &factor in &own {
            if Some(factor) == sample.factor
                || (sample.factor.is_some() && point.sign(&self.projection.poly(factor))?.is_eq())
            {
                zero.push(factor);
            }
        }
        for &factor in own.iter().filter(|_| sample.factor.is_none()) {
            for root in line.roots(factor, &self.projection)?.iter() {
                let order = line.point.compare(root, &sample.value)?;
                if order.is_eq() {
                    zero.push(factor);
                    continue;
                }
                let side = usize::from(order.is_gt());
                interval.beyond[side].push(factor);
                let nearest = interval.ends[side].as_ref().map(|end| line.point.compare(&end.value, root));
                if nearest.transpose()?.is_none_or(|relation| relation == order) {
                    interval.ends[side] = Some(Cut { value: root.clone(), factor });
                }
            }
        }
        let Some(&factor) = zero.first() else {
            // The ends must not cross either, or the set that the reason is about could fall apart.
            interval.beyond[0].extend(interval.ends[1].as_ref().map(|end| end.factor));
            return Ok(Interval { delineable: own, ..interval });
        };
        // On a section, a resultant alone keeps another factor from becoming zero (McCallum, 1999).
        let cut = Cut { value: sample.value, factor };
        Ok(Interval {
            ends: [Some(cut.clone()), Some(cut)],
            is_point: true,
            delineable: zero,
            beyond: [own, Vec::new()],
            ..interval
        })
    }

    /// McCallum's theorem says nothing about a factor that is zero on the whole line. Its order is fixed by
    /// the signs of its derivatives, up to the first that is not zero at the point (Brown, 2005).
    fn fix_order(&mut self, factor: Factor, below: Point, point: Point) -> Costly<Vec<Factor>> {
        let (level, mut found) = (below.level(), Vec::new());
        // Each derivative comes with the last variable that it was taken by, so that none is met twice.
        let mut derivatives = vec![(Poly::clone(&self.projection.poly(factor)), 0)];
        loop {
            for (poly, _) in &derivatives {
                if point.sign(poly)?.is_ne() {
                    found.extend(self.projection.factors(poly, self.work)?);
                    return Ok(found);
                }
            }
            for (poly, _) in &derivatives {
                let is_nullified = below.trimmed(poly)?.is_zero();
                for part in if is_nullified { poly.coefficients(level) } else { std::slice::from_ref(poly) } {
                    found.extend(self.projection.factors(part, self.work)?);
                }
            }
            let next = derivatives
                .iter()
                .flat_map(|(poly, last)| (*last..=level).map(|by| (poly.derivative(by), by)));
            derivatives = next.filter(|(poly, _)| !poly.is_zero()).collect();
        }
    }

    /// The factors in earlier variables that keep the line covered.
    fn explain(&mut self, line: &Line) -> Costly<Reason> {
        let (work, chain, mut reason) = (self.work, line.chain()?, Reason::default());
        chain.iter().for_each(|interval| reason.constraints.extend(&interval.reasons));
        if line.point.level() == 0 {
            return Ok(reason);
        }
        let mut pairs = BTreeSet::new();
        for interval in &chain {
            reason.factors.extend(&interval.earlier);
            for &factor in &interval.delineable {
                reason.factors.extend(self.projection.discriminant(factor, work)?);
                for coefficient in self.projection.poly(factor).coefficients(line.point.level()).iter().rev()
                {
                    reason.factors.extend(self.projection.factors(coefficient, work)?);
                    if line.point.sign(coefficient)?.is_ne() {
                        break;
                    }
                }
            }
            for (end, beyond) in interval.ends.iter().zip(&interval.beyond) {
                pairs.extend(end.iter().flat_map(|end| beyond.iter().map(|&other| (end.factor, other))));
            }
        }
        for neighbours in chain.windows(2) {
            let [upper, lower] = [&neighbours[0].ends[1], &neighbours[1].ends[0]]
                .map(|end| end.as_ref().map(|end| end.factor));
            pairs.extend(upper.zip(lower));
        }
        for (first, second) in pairs {
            reason.factors.extend(self.projection.resultant(first, second, work)?);
        }
        Ok(reason)
    }
}
