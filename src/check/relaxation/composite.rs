//! Reads a function of one variable off the certificate's variables.

use rustc_hash::FxHashMap;

use crate::check::bounds::Bounds;
use crate::check::polynomial::Polynomial;
use crate::check::variables::Variables;
use crate::check::{Checked, require};
use crate::formula::Sort;
use crate::formula::composite::{Cells, Composite, Constant, Part, Polygon};
use crate::proof::literal::Var;
use crate::proof::{CompositeLines, Operator};

/// The most variables in one composite, and the most operands of each.
const MAX_PARTS: usize = 256;

/// What has been read so far. It holds in every scope, since it rests on definitions alone.
#[derive(Default)]
pub struct Composites {
    /// By the argument and the inner variables: the position of the function's cells.
    read: FxHashMap<(Var, Vec<Var>), usize>,
    positions: FxHashMap<Composite, usize>,
    cells: Vec<Cells>,
}

impl Composites {
    /// The composite's result, and the polygon around it on the argument's range.
    pub fn polygon(
        &mut self,
        variables: &Variables,
        bounds: &Bounds,
        lines: &CompositeLines,
    ) -> Checked<(Var, Polygon)> {
        let CompositeLines { argument, ref inner, exponent, .. } = *lines;
        let y = inner
            .last()
            .copied()
            .filter(|&y| y > argument)
            .ok_or("a composite is older than its argument")?;
        let found = self.cells(variables, argument, inner)?.polygon(bounds.range(argument), exponent);
        Ok((y, found.ok_or("the composite has no polygon on this grid")?.0))
    }

    /// The cells of the last of `inner` as a function of `argument`. Equal functions share theirs.
    fn cells(&mut self, variables: &Variables, argument: Var, inner: &[Var]) -> Checked<&mut Cells> {
        let key = (argument, inner.to_vec());
        if !self.read.contains_key(&key) {
            let position =
                *self.positions.entry(read(variables, argument, inner)?).or_insert_with_key(|composite| {
                    self.cells.push(Cells::new(composite.clone()));
                    self.cells.len() - 1
                });
            self.read.insert(key.clone(), position);
        }
        Ok(&mut self.cells[self.read[&key]])
    }
}

/// An operand that is not among the earlier of `inner` is linear in the argument, or else may be anything.
fn read(variables: &Variables, argument: Var, inner: &[Var]) -> Checked<Composite> {
    require((1..=MAX_PARTS).contains(&inner.len()), "a composite is empty or too large")?;
    let mut composite = Composite::default();
    let mut positions = FxHashMap::from_iter([(argument, composite.push(Part::Argument))]);
    for &var in inner {
        let mut position = |x: Var| {
            *positions.entry(x).or_insert_with(|| {
                let line = variables.in_terms_of(&Polynomial::from(x), argument);
                composite.push(line.map_or(Part::Unknown, |(factor, shift)| Part::linear(&factor, &shift)))
            })
        };
        let part = match *variables.operator(var) {
            _ if let Some(row) = variables.row(var).filter(|row| row.operands.len() <= MAX_PARTS) => {
                let summands = row.summands().map(|(x, weight)| (Constant::from(&weight), position(x)));
                Part::Sum(summands.collect(), (&row.constant).into())
            }
            Operator::Apply(function, x) => Part::Apply(function, position(x)),
            Operator::Product(pair) => Part::Product(pair.map(position)),
            Operator::Max([a, b, _]) => Part::Max([a, b].map(position)),
            Operator::Ite(triple) => Part::Ite(triple.map(position)),
            Operator::Atom { var, ref limit, .. } => Part::Below(position(var), limit.into()),
            Operator::All(ref sides)
                if sides.len() <= MAX_PARTS
                    && sides.iter().all(|side| variables.sort(side.var()) == Sort::Bool) =>
            {
                Part::All(sides.iter().map(|side| (position(side.var()), !side.is_upper())).collect())
            }
            _ => Part::Unknown,
        };
        positions.insert(var, composite.push(part));
    }
    Ok(composite)
}
