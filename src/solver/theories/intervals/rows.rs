//! Linear rows. Short ones are summed exactly, with their open ends; long ones as dot products.

use super::Narrowing;
use crate::numbers::kernel::{Reach, Spread};
use crate::numbers::{Interval, round};
use crate::proof::literal::Var;
use crate::solver::cdcl::Conflict;
use crate::solver::program::{Block, Op, Program, Row, Step};
use crate::solver::tunables::{MAX_SHORT_ROW, MAX_TIE, MIN_NEURON_ROW};

#[derive(Clone, Debug, Default)]
pub struct Scratch {
    spread: Spread,
    summands: Vec<Interval>,
    tails: Vec<Interval>,
}

impl Narrowing<'_> {
    pub(super) fn block(
        &mut self,
        program: &Program,
        block: &Block,
        scratch: &mut Scratch,
    ) -> Result<(), Conflict> {
        let long = block.is_dense() || block.operands.len() > MAX_SHORT_ROW;
        let are_neurons = !long && are_neurons(program, block);
        let needs_reach = long || are_neurons || program.is_rounded(block);
        if needs_reach {
            self.spread(&block.operands, &mut scratch.spread);
        }
        let errors = program.rounding_errors(block, |x| self.trail.range(x));
        for (&y, row) in block.outputs.iter().zip(&block.rows) {
            let reach = needs_reach.then(|| scratch.spread.reach(&row.weights, row.constant.enclosure()));
            let radius = reach.map_or(0.0, |reach| errors.radius(y, reach.magnitude));
            let is_enough = |reach: &Reach| long || (are_neurons && !is_tie(*reach, self.trail.range(y)));
            match reach.filter(is_enough).map(|reach| Reach { range: reach.range.widened(radius), ..reach }) {
                _ if radius == f64::INFINITY => {}
                Some(reach) if reach.range.is_bounded() => self.long_row(y, row, reach)?,
                // An unbounded layer rarely yields a bound, and never a useful one.
                Some(_)
                    if block.is_dense()
                        && self.trail.range(y) == Interval::ENTIRE
                        && row.weights.len() > MAX_SHORT_ROW => {}
                _ => self.short_row(y, row, radius, scratch)?,
            }
        }
        Ok(())
    }

    fn short_row(
        &mut self,
        y: Var,
        row: &Row,
        radius: f64,
        Scratch { summands, tails, .. }: &mut Scratch,
    ) -> Result<(), Conflict> {
        let constant = row.constant.enclosure().widened(radius);
        summands.clear();
        summands.extend(
            row.operands.iter().enumerate().map(|(index, &x)| row.weighted(index, self.trail.range(x))),
        );
        let addends = summands.iter().copied().chain((constant != Interval::ZERO).then_some(constant));
        let image = addends.rev().reduce(|sum, addend| sum + addend).unwrap_or(constant);
        self.narrow(y, image, y)?;
        let mut rest = self.trail.range(y);
        if image.is_subset(rest) {
            return Ok(());
        }
        // `tails[k]` is the constant plus the last `k` summands.
        tails.clear();
        tails.push(constant);
        for (count, &summand) in summands.iter().skip(1).rev().enumerate() {
            tails.push(tails[count] + summand);
        }
        for (index, (&x, &summand)) in row.operands.iter().zip(summands.iter()).enumerate() {
            let allowed = rest - tails[summands.len() - 1 - index];
            if !summand.is_subset(allowed) && row.weights[index] != 0.0 {
                self.narrow(x, allowed / row.weighted(index, Interval::ONE), y)?;
            }
            rest = rest - summand;
        }
        Ok(())
    }

    /// A summand can exceed its least value by no more than the result can exceed its own.
    fn long_row(&mut self, y: Var, row: &Row, reach: Reach) -> Result<(), Conflict> {
        self.narrow(y, reach.range, y)?;
        let allowed = self.trail.range(y);
        for (sign, room) in [
            (1.0, round::sum(allowed.hi, -reach.range.lo).1),
            (-1.0, round::sum(reach.range.hi, -allowed.lo).1),
        ] {
            if room >= 2.0 * reach.widest {
                continue;
            }
            for (index, (&x, weight)) in row.operands.iter().zip(row.weights.iter()).enumerate() {
                // A range that has narrowed since `reach` was taken only gives a looser limit.
                let range = self.trail.range(x);
                if room < weight.abs() * range.width() {
                    let travel =
                        (Interval::closed(0.0, room) / row.weighted(index, Interval::ONE)).scaled(sign);
                    let limit = if sign * weight > 0.0 {
                        (Interval::point(range.lo) + travel).and_below()
                    } else {
                        (Interval::point(range.hi) + travel).and_above()
                    };
                    self.narrow(x, limit, y)?;
                }
            }
        }
        Ok(())
    }
}

/// Whether the rows have several operands, and only a function reads each. Then a dot product serves, but for a tie.
fn are_neurons(program: &Program, block: &Block) -> bool {
    let is_function = |step: u32| matches!(program.steps[step as usize], Step::Single(y) if matches!(program.op(y), Op::Apply(..)));
    let is_neuron = |y: &Var| matches!(program.touching[y.index()][..], [_, reader] if is_function(reader));
    block.operands.len() >= MIN_NEURON_ROW && block.outputs.iter().all(is_neuron)
}

/// Whether an exact sum might settle the row's sign, or miss its `known` range, where the dot product does not.
fn is_tie(Reach { range: Interval { lo, hi, .. }, magnitude, .. }: Reach, known: Interval) -> bool {
    let tie = MAX_TIE * magnitude;
    let has_open_sign = (-known.lo).min(known.hi) > 1e3 * tie;
    (has_open_sign && lo.abs().min(hi.abs()) <= tie) || (known.hi - lo).min(hi - known.lo).abs() <= tie
}
