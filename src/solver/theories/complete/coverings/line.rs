//! The values of one variable over a fixed point, and the intervals among them that have been excluded.

use std::collections::BTreeSet;
use std::rc::Rc;

use dashu_base::Abs;
use dashu_int::IBig;
use dashu_ratio::RBig;
use rustc_hash::FxHashMap;

use super::point::{Point, Real};
use super::projection::{Factor, Projection};
use crate::solver::theories::complete::work::Costly;

/// A root of a factor.
#[derive(Clone)]
pub struct Cut {
    pub value: Real,
    pub factor: Factor,
}

/// A single root, or all that lies strictly between two. It holds no solution, and goes on holding none over
/// any connected set of points on which its factors keep their roots and those keep their places.
#[derive(Default)]
pub struct Interval {
    pub ends: [Option<Cut>; 2],
    pub is_point: bool,
    /// The factors that have to be delineable.
    pub delineable: Vec<Factor>,
    /// For each end, the factors whose roots must not cross it.
    pub beyond: [Vec<Factor>; 2],
    /// Factors in earlier variables that have to be order-invariant.
    pub earlier: BTreeSet<Factor>,
    /// The constraints that it rests on.
    pub reasons: BTreeSet<usize>,
}

/// A value that no interval holds. It is a cut if it has a factor.
pub struct Sample {
    pub value: Real,
    pub factor: Option<Factor>,
}

pub struct Line<'a> {
    pub point: Point<'a>,
    /// The ends of all intervals, in order. They make cells: the cut `k` is cell `2k + 1`, with even cells between.
    cuts: Vec<Cut>,
    intervals: Vec<Interval>,
    roots: FxHashMap<Factor, Rc<[Real]>>,
}

impl<'a> Line<'a> {
    pub fn new(point: Point<'a>) -> Self {
        Self { point, cuts: Vec::new(), intervals: Vec::new(), roots: FxHashMap::default() }
    }

    /// The factor is not zero on the whole line.
    pub fn roots(&mut self, factor: Factor, projection: &Projection) -> Costly<Rc<[Real]>> {
        if !self.roots.contains_key(&factor) {
            self.roots.insert(factor, self.point.roots(&projection.poly(factor))?.into());
        }
        Ok(self.roots[&factor].clone())
    }

    pub fn exclude(&mut self, mut interval: Interval) -> Costly<()> {
        for end in interval.ends.iter_mut().flatten() {
            let (mut low, mut high) = (0usize, self.cuts.len());
            end.value = loop {
                let middle = low.midpoint(high);
                if low == high {
                    self.cuts.insert(low, end.clone());
                }
                match self.point.compare(&end.value, &self.cuts[middle].value)? {
                    std::cmp::Ordering::Less => high = middle,
                    std::cmp::Ordering::Greater => low = middle + 1,
                    std::cmp::Ordering::Equal => break self.cuts[middle].value.clone(),
                }
            };
        }
        self.intervals.push(interval);
        Ok(())
    }

    /// The first and the last cell of each interval.
    fn spans(&self) -> Costly<Vec<[usize; 2]>> {
        self.point.work.spend(1 + self.cuts.len() * self.intervals.len() / 32)?;
        let cell = |end: &Cut| {
            1 + 2 * self.cuts.iter().position(|cut| cut.value.is(&end.value)).expect("it is a cut")
        };
        let span = |Interval { ends: [low, high], is_point, .. }: &Interval| {
            let inward = usize::from(!is_point);
            [
                low.as_ref().map_or(0, |end| cell(end) + inward),
                high.as_ref().map_or(2 * self.cuts.len(), |end| cell(end) - inward),
            ]
        };
        Ok(self.intervals.iter().map(span).collect())
    }

    /// The simplest value that is left: a small integer, another fraction, or else a cut.
    pub fn sample(&self, prefers_any_integer: bool) -> Costly<Option<Sample>> {
        let mut is_free = vec![true; 2 * self.cuts.len() + 1];
        self.spans()?.into_iter().for_each(|[first, last]| is_free[first..=last].fill(false));
        let mut samples = Vec::new();
        for cell in (0..is_free.len()).filter(|&cell| is_free[cell]) {
            let cut = |index: usize| self.cuts.get(index).map(|cut| &cut.value);
            let (value, factor) = match cell % 2 {
                0 => (self.between(cut((cell / 2).wrapping_sub(1)), cut(cell / 2))?.into(), None),
                _ => (self.cuts[cell / 2].value.clone(), Some(self.cuts[cell / 2].factor)),
            };
            if prefers_any_integer {
                self.point.narrow(&value, &RBig::ONE)?;
            }
            samples.push(Sample { value, factor });
        }
        Ok(samples.into_iter().min_by_key(|sample| {
            let size =
                sample.value.rational().map(|value| (value.denominator().clone(), value.numerator().abs()));
            let is_whole = sample.value.rational().is_some_and(|value| value.is_int());
            (prefers_any_integer && !is_whole, sample.factor.is_some(), size.is_none(), size)
        }))
    }

    /// It is an integer if there is one.
    fn between(&self, low: Option<&Real>, high: Option<&Real>) -> Costly<RBig> {
        let point = self.point;
        let least = low.map(|low| Ok(point.floor(low)? + IBig::ONE)).transpose()?;
        let most =
            high.map(|high| point.floor(high).map(|_| high.ends()[1].ceil() - IBig::ONE)).transpose()?;
        let whole = least.iter().fold(IBig::ZERO, |value, least| value.max(least.clone()));
        let whole = most.iter().fold(whole, |value, most| value.min(most.clone()));
        let (Some(low), Some(high), true) = (low, high, least.is_some_and(|least| whole < least)) else {
            return Ok(whole.into());
        };
        loop {
            let ([_, above], [below, _]) = (low.ends(), high.ends());
            if &below - &above > low.width() + high.width() {
                // The library takes an upper end of zero for a positive one, and would give that end.
                return Ok(if below.is_zero() {
                    -RBig::simplest_in(below, -above)
                } else {
                    RBig::simplest_in(above, below)
                });
            }
            point.halve(if low.width() > high.width() { low } else { high })?;
        }
    }

    /// Few intervals that cover the line, in order. There is no sample left.
    pub fn chain(&self) -> Costly<Vec<&Interval>> {
        let (spans, mut chain, mut next) = (self.spans()?, Vec::new(), 0);
        while next <= 2 * self.cuts.len() {
            let holding = spans
                .iter()
                .zip(&self.intervals)
                .filter(|([first, last], _)| (first..=last).contains(&&next));
            let ([_, last], interval) =
                holding.rev().max_by_key(|([_, last], _)| last).expect("the line is covered");
            chain.push(interval);
            next = last + 1;
        }
        Ok(chain)
    }
}
