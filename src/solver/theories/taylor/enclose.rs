//! Encloses each node of the tape on one box, and traces which inputs its error comes from.

use std::array::from_fn;

use super::tape::{Operation, Tape};
use crate::formula::Function;
use crate::numbers::{Interval, Taylor, round};

/// Both enclosures hold at each solution in the box.
#[derive(Clone)]
pub struct Enclosure<const N: usize> {
    pub model: Taylor<N>,
    range: Interval,
    /// Each input's share of the model's error. It only guides the splits.
    pub blame: [f64; N],
}

/// Scales the weights to a sum of 1, unless all are zero.
pub fn shares<const N: usize>(weights: [f64; N]) -> [f64; N] {
    let scale = (weights.iter().sum::<f64>() + f64::MIN_POSITIVE).recip();
    weights.map(|weight| weight * scale)
}

/// Keeps an infinite or undefined weight in the range where it can be added up.
fn finite(weight: f64) -> f64 {
    weight.min(round::HUGE)
}

impl<const N: usize> Enclosure<N> {
    fn of(range: Interval) -> Self {
        Self { model: range.into(), range, blame: [0.0; N] }
    }

    /// Each operand comes with the factor by which the operation passes its error on. The rest of the error
    /// is the operation's own, and is laid to the inputs that move the operands.
    #[inline(always)]
    fn new(model: Taylor<N>, range: Interval, operands: &[(f64, &Self)]) -> Self {
        let passed = |&(gain, x): &(f64, &Self)| finite(gain.abs() * finite(x.model.error()));
        let own = (finite(model.error()) - operands.iter().map(passed).sum::<f64>()).max(0.0);
        let mut blame = [0.0; N];
        for operand @ (_, x) in operands {
            let (passed, error) = (passed(operand), finite(x.model.error()));
            let movers = shares::<N>(from_fn(|i| x.model.slopes()[i].abs() + error * x.blame[i]));
            blame = from_fn(|i| blame[i] + passed * x.blame[i] + own * movers[i] / operands.len() as f64);
        }
        Self { range: range.intersect(model.range()), model, blame: shares(blame) }
    }

    /// A range that would be narrower if these operands were.
    fn vague(range: Interval, causes: &[&Self]) -> Self {
        Self::new(range.into(), range, &Vec::from_iter(causes.iter().map(|&x| (0.0, x))))
    }

    #[inline(always)]
    fn sum<'a>(summands: impl Iterator<Item = (f64, &'a Self)> + Clone, constant: Interval) -> Self {
        let model = Taylor::sum(summands.clone().map(|(weight, x)| (weight, &x.model)), constant);
        let blame = summands.clone().fold([0.0; N], |blame, (weight, x)| {
            let passed = finite(weight.abs() * x.model.error());
            from_fn(|i| blame[i] + passed * x.blame[i])
        });
        let mut range = model.range();
        if is_poor(&model) {
            let weighted =
                |(weight, x): (f64, &Self)| x.range * Interval::closed(weight.next_down(), weight.next_up());
            range = range.intersect(summands.map(weighted).fold(constant, |total, own| total + own));
        }
        Self { model, range, blame: shares(blame) }
    }

    fn apply(&self, function: Function) -> Self {
        let (model, range) = function.of_taylor(&self.model, self.range);
        let gain = (model.radius() - model.error()) / self.model.radius();
        Self::new(model, range, &[(gain.max(0.0), self)])
    }
}

/// Whether plain intervals may well do better.
fn is_poor<const N: usize>(model: &Taylor<N>) -> bool {
    model.error() >= 0.1 * model.radius()
}

/// Fills `values`. Gives `None` if some node has no value in its range, so that the box holds no solution.
#[inline(always)]
pub fn enclose<const N: usize>(
    tape: &Tape,
    inputs: &[Interval; N],
    values: &mut Vec<Enclosure<N>>,
) -> Option<()> {
    const OPEN: Interval = Interval::closed(0.0, 1.0);
    values.clear();
    for node in &tape.nodes {
        let mut value = match node.operation {
            Operation::Constant => Enclosure::of(node.range),
            Operation::Input(index) => Enclosure {
                model: Taylor::symbol(index, inputs[index]),
                range: inputs[index],
                blame: [0.0; N],
            },
            Operation::Sum(ref summands, constant) => {
                Enclosure::sum(summands.iter().map(|&(weight, x)| (weight, &values[x])), constant)
            }
            Operation::Product([a, b]) => {
                let (a, b) = (&values[a], &values[b]);
                let model = a.model.times(&b.model);
                let range = if is_poor(&model) { a.range * b.range } else { Interval::ENTIRE };
                Enclosure::new(model, range, &[(b.model.centre(), a), (a.model.centre(), b)])
            }
            Operation::Apply(function, x) => values[x].apply(function),
            Operation::Max([a, _, excess]) if values[excess].range.lo >= 0.0 => values[a].clone(),
            Operation::Max([_, b, excess]) => {
                let rise = values[excess].apply(Function::Relu);
                Enclosure::sum([(1.0, &values[b]), (1.0, &rise)].into_iter(), Interval::ZERO)
            }
            Operation::Ite([guard, a, b]) => match &values[guard] {
                guard if !guard.range.contains(0.0) => values[a].clone(),
                guard if !guard.range.contains(1.0) => values[b].clone(),
                guard => {
                    Enclosure::vague(values[a].range.hull(values[b].range), &[guard, &values[a], &values[b]])
                }
            },
            Operation::Atom(x, ranges) => match ranges.map(|own| own.intersect(values[x].range).is_empty()) {
                [true, _] => Enclosure::of(Interval::ONE),
                [_, true] => Enclosure::of(Interval::ZERO),
                _ => Enclosure::vague(OPEN, &[&values[x]]),
            },
            Operation::All(ref parts)
                if parts.iter().any(|&(x, wanted)| !values[x].range.contains(wanted)) =>
            {
                Enclosure::of(Interval::ZERO)
            }
            Operation::All(ref parts) => {
                let open = parts.iter().filter(|&&(x, wanted)| values[x].range.contains(1.0 - wanted));
                let open: Vec<_> = open.map(|&(x, _)| &values[x]).collect();
                if open.is_empty() { Enclosure::of(Interval::ONE) } else { Enclosure::vague(OPEN, &open) }
            }
        };
        value.range = Some(value.range.intersect(node.range)).filter(|range| !range.is_empty())?;
        values.push(value);
    }
    Some(())
}
