//! The backward pass, for a few lanes at once. From the newest variable down, each is replaced by
//! the linear bound that its coefficient's sign asks for, until only leaves are left.
//!
//! Sums run in round-to-nearest. `sizes` gathers the magnitude of every summand times that of the
//! variable that it multiplies, from which [`LinearBound::maximum`] bounds all that rounding has lost.
//! Coefficients may be of any size, so each magnitude that they multiply has room for its own underflow.

use std::array::from_fn;

use super::lines::{Graph, offset, v_offset};
use super::{LinearBound, Plane, Relaxation, Substitution, ball};
use crate::check::bounds::Bounds;
use crate::check::rounded::Rounded;
use crate::check::variables::Variables;
use crate::check::{Checked, require};
use crate::numbers::round;
use crate::proof::literal::Var;
use crate::proof::{Lane, Operator, Tuned};

pub const LANES: usize = 8;
pub type Lanes = [f64; LANES];
const ZERO: Lanes = [0.0; LANES];

/// So many rows over the same operands are substituted together, which saves loads and stores.
const ROWS: usize = 4;

pub struct BackwardPass<'a> {
    relaxation: &'a Relaxation,
    bounds: &'a Bounds,
    coefficients: &'a mut [Lanes],
    anchors: &'a mut [Lanes],
    /// What each unit of a leaf's distance from its anchor adds to the objective.
    penalties: &'a mut [Lanes],
    offsets: Lanes,
    sizes: Lanes,
    /// Each lane's tuned lines for the variables that the pass has not reached yet.
    tuned: [&'a [Tuned]; LANES],
    /// Rows over the same operands, with their coefficients, that are about to be substituted.
    waiting: Vec<(&'a Rounded, Lanes)>,
}

#[inline(always)]
fn add(sums: &mut Lanes, summand: impl Fn(usize) -> f64) {
    *sums = from_fn(|lane| sums[lane] + summand(lane));
}

impl<'a> BackwardPass<'a> {
    pub fn run(
        relaxation: &'a Relaxation,
        variables: &'a Variables,
        bounds: &'a Bounds,
        lanes: &'a [Lane],
        scratch: &'a mut [Vec<Lanes>; 3],
    ) -> Checked<Vec<LinearBound>> {
        let has_v_bounds = lanes.iter().flat_map(|lane| &lane.tuned).any(|tuned| tuned.gamma.is_some());
        scratch[..if has_v_bounds { 3 } else { 1 }]
            .iter_mut()
            .for_each(|table| table.resize(variables.count(), ZERO));
        let [coefficients, anchors, penalties] = scratch;
        let tuned = from_fn(|lane| lanes.get(lane).map_or(&[][..], |lane| &lane.tuned));
        let mut pass = Self {
            relaxation,
            bounds,
            coefficients,
            anchors,
            penalties,
            offsets: ZERO,
            sizes: ZERO,
            tuned,
            waiting: Vec::new(),
        };
        let newest = pass.start(lanes)?;
        if has_v_bounds {
            pass.place_anchors(lanes);
        }
        let mut leaves = pass.descend(variables, newest)?;
        if has_v_bounds {
            pass.add_penalties(&mut leaves)?;
        }
        let finish = |(index, lane): (usize, &Lane)| {
            // A coefficient or an offset gains at most two summands from each variable, and one from
            // each constraint and cut. The 8 are for the products and quotients within one summand.
            let roundings = 2 * variables.count() + lane.constraints.len() + lane.cuts.len() + 8;
            let terms = leaves.iter().map(|(x, weights)| (*x, weights[index])).collect();
            let own = LinearBound { terms, offset: pass.offsets[index], size: pass.sizes[index], roundings };
            let own = lane.cuts.iter().try_fold(own, |own, &(cut, multiplier)| {
                let cut = relaxation.cuts.get(cut as usize).ok_or("there is no such cut")?;
                Checked::Ok(with_cut(own, multiplier, cut))
            })?;
            let Some((sum, multiplier)) = lane.ball else { return Ok(own) };
            let cut = ball::cut(variables, bounds, sum, multiplier, &own)?;
            Ok(with_cut(own, multiplier, &cut))
        };
        lanes.iter().enumerate().map(finish).collect()
    }

    /// Each lane starts as its goal plus the multiples of its constraints' slacks. Gives the newest
    /// variable in any lane.
    fn start(&mut self, lanes: &[Lane]) -> Checked<u32> {
        let mut newest = 0;
        for (index, lane) in lanes.iter().enumerate() {
            let slacks =
                lane.constraints.iter().map(|&(side, weight)| (!side, weight, self.bounds.limit(side)));
            for (side, weight, limit) in lane.goal.map(|goal| (goal, 1.0, 0.0)).into_iter().chain(slacks) {
                self.coefficients[side.var().index()][index] += weight * side.sign();
                self.offsets[index] += weight * limit;
                self.sizes[index] += weight * (self.bounds.magnitude(side.var())? + limit.abs());
                newest = newest.max(side.var().0);
            }
        }
        Ok(newest)
    }

    /// Substitutes all variables from `newest` down. Gives the leaves and their coefficients.
    fn descend(&mut self, variables: &Variables, newest: u32) -> Checked<Vec<(Var, Lanes)>> {
        let mut leaves = Vec::new();
        for y in (0..=newest).rev().map(Var) {
            // A row is newer than all its operands, so the waiting rows add nothing to the coefficient
            // of another row over the same operands. Before any other variable, they must be done.
            let substitution = &self.relaxation.substitutions[y.index()];
            let is_alike = |(other, _): &(&Rounded, _)| matches!(substitution, Substitution::Row(row, _) if row.operands == other.operands);
            if self.waiting.len() == ROWS || !self.waiting.first().is_none_or(is_alike) {
                self.through_rows();
            }
            if self.coefficients[y.index()] == ZERO {
                continue;
            }
            let factors = std::mem::replace(&mut self.coefficients[y.index()], ZERO);
            match *substitution {
                Substitution::Row(ref row @ Rounded { constant, .. }, size) => {
                    add(&mut self.offsets, |i| {
                        factors[i] * if factors[i] > 0.0 { constant.hi } else { constant.lo }
                    });
                    add(&mut self.sizes, |i| factors[i].abs() * size);
                    self.waiting.push((row, factors));
                }
                Substitution::Planes { operands, planes, ref curve } => {
                    let mut planes = factors.map(|factor| planes[usize::from(factor <= 0.0)]);
                    match curve {
                        _ if self.tuned.iter().all(|lines| lines.is_empty()) => {}
                        Some(function) => self.tune(y, function, operands[0], factors, &mut planes)?,
                        None if matches!(*variables.operator(y), Operator::Product(pair) if pair == operands) => {
                            self.tune_product(y, operands, factors, &mut planes)
                        }
                        None => {}
                    }
                    self.through_planes(operands, &planes, factors);
                }
                Substitution::Residual { operands, plane } => {
                    leaves.push((y, factors));
                    self.through_planes(operands, &[plane; LANES], factors);
                }
                Substitution::None => leaves.push((y, factors)),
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

    /// Each lane's entries for `y`. Those for newer variables are dropped.
    fn tuned_for(&mut self, y: Var) -> [&'a [Tuned]; LANES] {
        self.tuned.each_mut().map(|lines| {
            *lines = &lines[lines.iter().take_while(|line| line.var > y).count()..];
            &lines[..lines.iter().take_while(|line| line.var == y).count()]
        })
    }

    /// A lane tunes a product by two entries, with the slopes in its first factor and in its second.
    fn tune_product(&mut self, y: Var, operands: [Var; 2], factors: Lanes, planes: &mut [Plane; LANES]) {
        for (i, own) in self.tuned_for(y).into_iter().enumerate() {
            if let [first, second] = own {
                let ranges = operands.map(|x| self.bounds.range(x));
                planes[i] = Plane::of_product(ranges, [first.slope, second.slope], factors[i] > 0.0);
            }
        }
    }

    /// Puts the lanes' tuned lines for `y = function(x)` in the place of the drawn ones.
    ///
    /// A V-shaped bound adds `gamma * |x - corner|`, where the corner is the value of x's affine
    /// enclosure at the anchor. That distance is at most the enclosure's error plus `|slopes| · |leaves - anchor|`.
    fn tune(
        &mut self,
        y: Var,
        function: &Graph,
        x: Var,
        factors: Lanes,
        planes: &mut [Plane; LANES],
    ) -> Checked {
        let own = self.tuned_for(y).map(<[_]>::first);
        let gammas = own.map(|line| line.and_then(|line| line.gamma).unwrap_or(0.0));
        let (mut corners, mut error) = (ZERO, 0.0);
        if gammas != ZERO {
            let enclosure = self.relaxation.enclosures[x.index()]
                .as_ref()
                .ok_or("the operand of a V-shaped bound has no affine enclosure")?;
            (corners, error) = ([enclosure.middle; LANES], enclosure.error);
            let penalties: Lanes = from_fn(|i| factors[i].abs() * gammas[i]);
            for &(leaf, slope) in &enclosure.slopes {
                add(&mut corners, |i| slope * self.anchors[leaf.index()][i]);
                add(&mut self.penalties[leaf.index()], |i| slope.abs() * penalties[i]);
            }
            add(&mut self.offsets, |i| penalties[i] * error);
            add(&mut self.sizes, |i| penalties[i] * error);
        }
        require(
            error <= round::HUGE && corners.iter().all(|corner| corner.is_finite()),
            "an affine enclosure is unbounded",
        )?;
        for (i, line) in own.into_iter().enumerate().filter_map(|(i, line)| Some((i, line?))) {
            let (sign, range) = (if factors[i] > 0.0 { 1.0 } else { -1.0 }, self.bounds.range(x));
            let height = match line.gamma {
                Some(gamma) => v_offset(function, range, sign, sign * line.slope, gamma, corners[i]),
                None => offset(function, range, sign, sign * line.slope),
            };
            (planes[i].slopes[0], planes[i].offset) = (line.slope, sign * height);
        }
        Ok(())
    }

    /// Clamps each anchor to its variable's closed range, as the error of an affine enclosure assumes.
    fn place_anchors(&mut self, lanes: &[Lane]) {
        self.anchors.fill(ZERO);
        for (index, lane) in lanes.iter().enumerate() {
            lane.anchors.iter().for_each(|&(x, anchor)| self.anchors[x.index()][index] = anchor);
        }
        for (x, anchors) in (0..).map(Var).zip(self.anchors.iter_mut()) {
            *anchors = anchors.map(|anchor| anchor.clamp(self.bounds.range(x).lo, self.bounds.range(x).hi));
        }
    }

    /// Replaces each leaf's distance from its anchor by a line. The distance is convex, so a line that
    /// is above it at both ends of the range is above it throughout.
    fn add_penalties(&mut self, leaves: &mut Vec<(Var, Lanes)>) -> Checked {
        for (x, penalties) in
            (0..).map(Var).zip(self.penalties.iter_mut()).filter(|(_, penalties)| **penalties != ZERO)
        {
            let (range, magnitude) = (self.bounds.range(x), self.bounds.magnitude(x)? + round::UNDERFLOW);
            let (penalties, anchors) = (std::mem::replace(penalties, ZERO), self.anchors[x.index()]);
            let (down, up) =
                (anchors.map(|anchor| anchor - range.lo), anchors.map(|anchor| range.hi - anchor));
            let slopes: Lanes =
                from_fn(|i| if range.is_point() { 0.0 } else { (up[i] - down[i]) / range.width() });
            add(&mut self.offsets, |i| {
                penalties[i] * (down[i] - slopes[i] * range.lo).max(up[i] - slopes[i] * range.hi)
            });
            // A distance is at most twice the magnitude, and the slope enters the offset and the coefficient.
            add(&mut self.sizes, |i| penalties[i] * magnitude * (2.0 + 2.0 * slopes[i].abs()));
            merge(leaves, x, ZERO, |sums| add(sums, |i| penalties[i] * slopes[i]));
        }
        Ok(())
    }
}

/// Changes the entry for `x` in a list that is sorted by falling variables, or adds one.
fn merge<T>(terms: &mut Vec<(Var, T)>, x: Var, zero: T, change: impl FnOnce(&mut T)) {
    let index = terms.partition_point(|(other, _)| *other > x);
    if terms.get(index).is_none_or(|(other, _)| *other != x) {
        terms.insert(index, (x, zero));
    }
    change(&mut terms[index].1);
}

/// Adds a multiple of a cut, which takes each term through one more product and one more sum.
fn with_cut(mut own: LinearBound, multiplier: f64, cut: &LinearBound) -> LinearBound {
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
