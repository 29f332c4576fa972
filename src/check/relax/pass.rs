//! The backward pass, for a few lanes at once. From the newest variable down, each is replaced by
//! the linear bound that its coefficient's sign asks for, until only leaves are left.
//!
//! Sums run in round-to-nearest. `sizes` gathers the magnitude of every summand times that of the
//! variable that it multiplies, from which [`Linear::maximum`] bounds all that rounding has lost.
//! Coefficients may be of any size, so each magnitude that they multiply has room for its own underflow.

use std::array::from_fn;

use super::lines::{bent_offset, offset};
use super::{Linear, Link, Plane, Relaxation};
use crate::check::bounds::Bounds;
use crate::check::rounded::Rounded;
use crate::check::variables::Variables;
use crate::check::{Checked, require};
use crate::formula::Function;
use crate::numbers::round;
use crate::proof::literal::Var;
use crate::proof::{Lane, Tuned};

pub const LANES: usize = 8;
pub type Lanes = [f64; LANES];
const ZERO: Lanes = [0.0; LANES];

/// So many rows over the same operands go through together.
const ROWS: usize = 4;

pub struct Pass<'a> {
    relaxation: &'a Relaxation,
    bounds: &'a Bounds,
    coefficients: &'a mut [Lanes],
    anchors: &'a mut [Lanes],
    /// What a unit of a leaf's distance from its anchor adds to the objective.
    pulls: &'a mut [Lanes],
    offsets: Lanes,
    sizes: Lanes,
    /// Each lane's own lines that are still to come.
    tuned: [&'a [Tuned]; LANES],
    waiting: Vec<(&'a Rounded, Lanes)>,
}

#[inline(always)]
fn add(sums: &mut Lanes, summand: impl Fn(usize) -> f64) {
    *sums = from_fn(|lane| sums[lane] + summand(lane));
}

impl<'a> Pass<'a> {
    pub fn run(
        relaxation: &'a Relaxation,
        variables: &'a Variables,
        bounds: &'a Bounds,
        lanes: &'a [Lane],
        scratch: &'a mut [Vec<Lanes>; 3],
    ) -> Checked<Vec<Linear>> {
        let has_bends = lanes.iter().flat_map(|lane| &lane.tuned).any(|tuned| tuned.bend.is_some());
        scratch[..if has_bends { 3 } else { 1 }]
            .iter_mut()
            .for_each(|table| table.resize(variables.count(), ZERO));
        let [coefficients, anchors, pulls] = scratch;
        let tuned = from_fn(|lane| lanes.get(lane).map_or(&[][..], |lane| &lane.tuned));
        let mut pass = Self {
            relaxation,
            bounds,
            coefficients,
            anchors,
            pulls,
            offsets: ZERO,
            sizes: ZERO,
            tuned,
            waiting: Vec::new(),
        };
        let newest = pass.seed(lanes)?;
        if has_bends {
            pass.place_anchors(lanes);
        }
        let mut leaves = pass.descend(newest)?;
        if has_bends {
            pass.add_pulls(&mut leaves)?;
        }
        let finish = |(index, lane): (usize, &Lane)| {
            // A coefficient or an offset gains at most two summands from each variable.
            let roundings = 2 * variables.count() + lane.constraints.len() + lane.cuts.len() + 8;
            let terms = leaves.iter().map(|(x, weights)| (*x, weights[index])).collect();
            let own = Linear { terms, offset: pass.offsets[index], size: pass.sizes[index], roundings };
            lane.cuts.iter().try_fold(own, |own, &(cut, multiplier)| {
                let cut = relaxation.cuts.get(cut as usize).ok_or("there is no such cut")?;
                Ok(with_cut(own, multiplier, cut))
            })
        };
        lanes.iter().enumerate().map(finish).collect()
    }

    /// Each lane starts as its goal plus its constraints' room. Gives the newest variable in any.
    fn seed(&mut self, lanes: &[Lane]) -> Checked<u32> {
        let mut newest = 0;
        for (index, lane) in lanes.iter().enumerate() {
            let rooms =
                lane.constraints.iter().map(|&(side, weight)| (!side, weight, self.bounds.limit(side)));
            for (side, weight, limit) in lane.goal.map(|goal| (goal, 1.0, 0.0)).into_iter().chain(rooms) {
                self.coefficients[side.var().index()][index] += weight * side.sign();
                self.offsets[index] += weight * limit;
                self.sizes[index] += weight * (self.bounds.magnitude(side.var())? + limit.abs());
                newest = newest.max(side.var().0);
            }
        }
        Ok(newest)
    }

    /// Gives the leaves and their coefficients.
    fn descend(&mut self, newest: u32) -> Checked<Vec<(Var, Lanes)>> {
        let mut leaves = Vec::new();
        for y in (0..=newest).rev().map(Var) {
            // A row is newer than all its operands, so the waiting ones cannot reach a row like them.
            let link = &self.relaxation.links[y.index()];
            let is_alike = |(other, _): &(&Rounded, _)| matches!(link, Link::Row(row, _) if row.operands == other.operands);
            if self.waiting.len() == ROWS || !self.waiting.first().is_none_or(is_alike) {
                self.through_rows();
            }
            if self.coefficients[y.index()] == ZERO {
                continue;
            }
            let factors = std::mem::replace(&mut self.coefficients[y.index()], ZERO);
            match *link {
                Link::Row(ref row @ Rounded { constant, .. }, size) => {
                    add(&mut self.offsets, |i| {
                        factors[i] * if factors[i] > 0.0 { constant.hi } else { constant.lo }
                    });
                    add(&mut self.sizes, |i| factors[i].abs() * size);
                    self.waiting.push((row, factors));
                }
                Link::Planes { operands, planes, curve } => {
                    let mut planes = factors.map(|factor| planes[usize::from(factor <= 0.0)]);
                    if let Some(function) = curve.filter(|_| self.tuned.iter().any(|lines| !lines.is_empty()))
                    {
                        self.tune(y, function, operands[0], factors, &mut planes)?;
                    }
                    self.through_planes(operands, &planes, factors);
                }
                Link::None => leaves.push((y, factors)),
            }
        }
        Ok(leaves)
    }

    fn through_rows(&mut self) {
        let Some(&(first, _)) = self.waiting.first() else { return };
        let rows: [_; ROWS] = from_fn(|index| self.waiting.get(index).copied().unwrap_or((first, ZERO)));
        let [(a, p), (b, q), (c, r), (d, s)] = rows.map(|(row, factors)| (&row.weights[..], factors));
        for ((((x, a), b), c), d) in first.operands.iter().zip(a).zip(b).zip(c).zip(d) {
            add(&mut self.coefficients[x.index()], |i| (a * p[i] + b * q[i]) + (c * r[i] + d * s[i]));
        }
        self.waiting.clear();
    }

    fn through_planes(&mut self, operands: [Var; 2], planes: &[Plane; LANES], factors: Lanes) {
        add(&mut self.offsets, |i| factors[i] * planes[i].offset);
        add(&mut self.sizes, |i| (factors[i] * planes[i].offset).abs());
        for (index, x) in operands.into_iter().enumerate() {
            let (magnitude, parts): (f64, Lanes) =
                (self.bounds.range(x).magnitude(), from_fn(|i| factors[i] * planes[i].slopes[index]));
            add(&mut self.coefficients[x.index()], |i| parts[i]);
            add(&mut self.sizes, |i| parts[i].abs() * magnitude);
        }
    }

    /// Puts the lanes' own lines for `y = function(x)` in the place of the drawn ones.
    ///
    /// A bend adds a multiple of `|x - corner|`, where the corner is the shadow's value at the
    /// anchor. That is at most the shadow's error plus `|slopes| · |leaves - anchor|`.
    fn tune(
        &mut self,
        y: Var,
        function: Function,
        x: Var,
        factors: Lanes,
        planes: &mut [Plane; LANES],
    ) -> Checked {
        let own = self.tuned.each_mut().map(|lines| {
            *lines = &lines[lines.iter().take_while(|line| line.var > y).count()..];
            lines.first().filter(|line| line.var == y)
        });
        let bends = own.map(|line| line.and_then(|line| line.bend).unwrap_or(0.0));
        let (mut corners, mut error) = (ZERO, 0.0);
        if bends != ZERO {
            let shadow =
                self.relaxation.shadows[x.index()].as_ref().ok_or("a bend's operand has no shadow")?;
            (corners, error) = ([shadow.middle; LANES], shadow.error);
            let pulls: Lanes = from_fn(|i| factors[i].abs() * bends[i]);
            for &(leaf, slope) in &shadow.slopes {
                add(&mut corners, |i| slope * self.anchors[leaf.index()][i]);
                add(&mut self.pulls[leaf.index()], |i| slope.abs() * pulls[i]);
            }
            add(&mut self.offsets, |i| pulls[i] * error);
            add(&mut self.sizes, |i| pulls[i] * error);
        }
        require(
            error <= round::HUGE && corners.iter().all(|corner| corner.is_finite()),
            "a shadow is unbounded",
        )?;
        for (i, line) in own.into_iter().enumerate().filter_map(|(i, line)| Some((i, line?))) {
            let (sign, range) = (if factors[i] > 0.0 { 1.0 } else { -1.0 }, self.bounds.range(x));
            let height = match line.bend {
                Some(bend) => bent_offset(function, range, sign, sign * line.slope, bend, corners[i]),
                None => offset(function, range, sign, sign * line.slope),
            };
            (planes[i].slopes[0], planes[i].offset) = (line.slope, sign * height);
        }
        Ok(())
    }

    /// Every anchor lies in its variable's closed range, which the shadows' errors count on.
    fn place_anchors(&mut self, lanes: &[Lane]) {
        self.anchors.fill(ZERO);
        for (index, lane) in lanes.iter().enumerate() {
            lane.anchors.iter().for_each(|&(x, anchor)| self.anchors[x.index()][index] = anchor);
        }
        for (x, anchors) in (0..).map(Var).zip(self.anchors.iter_mut()) {
            *anchors = anchors.map(|anchor| anchor.clamp(self.bounds.range(x).lo, self.bounds.range(x).hi));
        }
    }

    /// A leaf's distance from its anchor is convex, so a line that clears it at both ends is above it.
    fn add_pulls(&mut self, leaves: &mut Vec<(Var, Lanes)>) -> Checked {
        for (x, pulls) in (0..).map(Var).zip(self.pulls.iter_mut()).filter(|(_, pulls)| **pulls != ZERO) {
            let (range, magnitude) = (self.bounds.range(x), self.bounds.magnitude(x)? + round::UNDERFLOW);
            let (pulls, anchors) = (std::mem::replace(pulls, ZERO), self.anchors[x.index()]);
            let (down, up) =
                (anchors.map(|anchor| anchor - range.lo), anchors.map(|anchor| range.hi - anchor));
            let slopes: Lanes =
                from_fn(|i| if range.is_point() { 0.0 } else { (up[i] - down[i]) / range.width() });
            add(&mut self.offsets, |i| {
                pulls[i] * (down[i] - slopes[i] * range.lo).max(up[i] - slopes[i] * range.hi)
            });
            add(&mut self.sizes, |i| pulls[i] * magnitude * (2.0 + 2.0 * slopes[i].abs()));
            merge(leaves, x, ZERO, |sums| add(sums, |i| pulls[i] * slopes[i]));
        }
        Ok(())
    }
}

/// Changes the entry for `x` in a list of falling variables.
fn merge<T>(terms: &mut Vec<(Var, T)>, x: Var, zero: T, change: impl FnOnce(&mut T)) {
    let index = terms.partition_point(|(other, _)| *other > x);
    if terms.get(index).is_none_or(|(other, _)| *other != x) {
        terms.insert(index, (x, zero));
    }
    change(&mut terms[index].1);
}

fn with_cut(mut own: Linear, multiplier: f64, cut: &Linear) -> Linear {
    cut.terms
        .iter()
        .for_each(|&(x, weight)| merge(&mut own.terms, x, 0.0, |sum| *sum += multiplier * weight));
    own.offset += multiplier * cut.offset;
    // What underflowed in the cut is multiplied too.
    own.size += multiplier * (cut.size + CUT_UNDERFLOW);
    own.roundings = own.roundings.max(cut.roundings) + 2;
    own
}

/// A size whose error bound exceeds all underflow in a pass.
const CUT_UNDERFLOW: f64 = round::UNDERFLOW / f64::EPSILON;
