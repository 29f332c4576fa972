//! The certificate's variables, and the linear identities among them. Each is a total function of
//! older ones, so defining it excludes no solution.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::polynomial::Polynomial;
use super::rounded::Rounded;
use super::{Checked, require};
use crate::formula::flow::Flow;
use crate::formula::{Formula, Function, Node, Sort, Sum, Term, Tolerance, Weights};
use crate::numbers::{Interval, Number};
use crate::proof::literal::Var;
use crate::proof::{self, Names, Operands, Operator, RowWeights, Terms};

pub struct Row {
    pub operands: Arc<[Var]>,
    pub exact: Weights,
    /// The row in doubles, unless a weight would underflow or overflow.
    pub rounded: Option<Rounded>,
    pub constant: Number,
}

impl Row {
    fn new(operands: Arc<[Var]>, exact: Weights, constant: Number) -> Checked<Self> {
        let weights = exact.nearest();
        require(weights.len() == operands.len(), "the weights and the operands differ in number")?;
        let is_close =
            |weight: Number| weight.as_f64().is_some() || (1e-300..1e300).contains(&weight.nearest().abs());
        let rounded = (matches!(exact, Weights::Doubles(_)) || exact.iter().all(is_close)).then(|| Rounded {
            operands: operands.clone(),
            weights,
            constant: constant.enclosure(),
        });
        Ok(Self { operands, exact, rounded, constant })
    }

    pub fn summands(&self) -> impl Iterator<Item = (Var, Number)> {
        self.operands.iter().copied().zip(self.exact.iter())
    }
}

pub struct Variables {
    pub terms: Terms,
    operators: Vec<Operator>,
    rows: Vec<Option<Row>>,
    /// The rows that a runtime rounds. They are no identities, and so are kept apart from the others.
    inexact: FxHashMap<Var, (Row, Tolerance)>,
    flows: FxHashMap<Var, Flow>,
    sorts: Vec<Sort>,
}

impl Default for Variables {
    /// Variable 0 is the empty conjunction, which is true.
    fn default() -> Self {
        Self {
            terms: Terms::default(),
            operators: vec![Operator::All(Vec::new())],
            rows: vec![None],
            inexact: FxHashMap::default(),
            flows: FxHashMap::default(),
            sorts: vec![Sort::Bool],
        }
    }
}

impl Variables {
    pub fn term(&self, number: proof::TermNumber) -> Checked<Term> {
        self.terms.get(number).ok_or("the input has no such term")
    }

    pub fn count(&self) -> usize {
        self.operators.len()
    }

    pub fn operator(&self, var: Var) -> &Operator {
        &self.operators[var.index()]
    }

    pub fn row(&self, var: Var) -> Option<&Row> {
        self.rows[var.index()].as_ref()
    }

    /// For a variable whose operator is a flow.
    pub fn flow(&self, var: Var) -> &Flow {
        &self.flows[&var]
    }

    pub fn inexact_row(&self, var: Var) -> Option<&Row> {
        self.inexact.get(&var).map(|(row, _)| row)
    }

    /// The row that `var` follows, exactly or up to rounding, and how far it can be from that on a box.
    pub fn row_on(&self, var: Var, range: impl Fn(Var) -> Interval + Copy) -> Option<(&Row, f64)> {
        self.row(var).map(|row| (row, 0.0)).or_else(|| {
            let (row, tolerance) = self.inexact.get(&var)?;
            let Rounded { operands, weights, constant } = row.rounded.as_ref()?;
            Some((row, tolerance.radius_on(weights, *constant, operands.iter().copied().map(range))))
        })
    }

    pub fn is_whole(&self, var: Var) -> bool {
        self.sorts[var.index()] != Sort::Real
    }

    pub fn sort(&self, var: Var) -> Sort {
        self.sorts[var.index()]
    }

    /// Adds the next variable, and gives its sort.
    pub fn define(&mut self, formula: &Formula, names: &Names, operator: &Operator) -> Checked<Sort> {
        let whole_if = |is_whole: bool| if is_whole { Sort::Int } else { Sort::Real };
        let like = |vars: &[Var]| whole_if(vars.iter().all(|&var| self.is_whole(var)));
        let mut row = None;
        let sort = match *operator {
            Operator::Free(sort) | Operator::Outside(_, _, sort) => sort,
            Operator::Input(term) => formula.sort(self.term(term)?),
            Operator::Row(ref stored) => {
                let row = row.insert(self.resolve(formula, names, stored)?);
                let is_whole = |(x, weight): (Var, Number)| {
                    weight.is_zero() || (weight.is_integer() && self.is_whole(x))
                };
                whole_if(row.constant.is_integer() && row.summands().all(is_whole))
            }
            Operator::Rounded(term, ref operands) => {
                let Node::Rounded(rounded) = formula.node(self.term(term)?) else {
                    return Err("the term is no rounded sum");
                };
                let Sum { weights, constant, .. } = rounded.sum.clone();
                let row = Row::new(self.operands(operands, Self::inexact_row)?, weights, constant)?;
                self.inexact.insert(Var(self.count() as u32), (row, rounded.tolerance));
                Sort::Real
            }
            Operator::Flow(term, ref operands) => match formula.node(self.term(term)?) {
                Node::Flow(flow) if flow.operands.len() == operands.len() => {
                    self.flows.insert(Var(self.count() as u32), Flow::clone(flow));
                    Sort::Real
                }
                _ => return Err("the term is no flow of so many operands"),
            },
            Operator::Apply(Function::Power(..2) | Function::Root(..2), _) => {
                return Err("a degree is below 2");
            }
            Operator::Apply(function, _) if function.is_step() => Sort::Int,
            Operator::Apply(Function::Relu | Function::Abs | Function::Power(_), x) => like(&[x]),
            Operator::Apply(..) => Sort::Real,
            Operator::Max([a, b, excess])
                if !self.same(&Polynomial::from(a).minus(&b.into()), &excess.into()) =>
            {
                return Err("the third operand is not the difference of the others");
            }
            Operator::Product([a, b]) | Operator::Max([a, b, _]) | Operator::Ite([_, a, b]) => like(&[a, b]),
            Operator::Atom { .. } | Operator::All(_) => Sort::Bool,
        };
        self.operators.push(operator.clone());
        self.rows.push(row);
        self.sorts.push(sort);
        Ok(sort)
    }

    fn operands(&self, stored: &Operands, row: fn(&Self, Var) -> Option<&Row>) -> Checked<Arc<[Var]>> {
        match stored {
            Operands::Listed(vars) if vars.iter().collect::<FxHashSet<_>>().len() < vars.len() => {
                Err("an operand repeats")
            }
            Operands::Listed(vars) => Ok(vars[..].into()),
            Operands::Like(var) => {
                Ok(row(self, *var).ok_or("the operands are not those of a row")?.operands.clone())
            }
        }
    }

    fn resolve(&self, formula: &Formula, names: &Names, row: &proof::Row) -> Checked<Row> {
        let operands = self.operands(&row.operands, Self::row)?;
        let sum = |number: proof::TermNumber| match formula.node(self.term(number)?) {
            Node::Sum(sum) => Ok(&**sum),
            _ => Err("the weights are not those of a sum"),
        };
        let exact: Weights = match row.weights {
            RowWeights::Listed(ref weights) => weights.iter().cloned().collect(),
            RowWeights::AsRead(number) | RowWeights::Like(number) => sum(number)?.weights.clone(),
        };
        let listed = Row::new(operands, exact, row.constant.clone())?;
        match (&row.operands, &row.weights) {
            (Operands::Listed(vars), &RowWeights::Like(number)) => {
                Row::new(in_order_of(sum(number)?, names, vars)?, listed.exact, listed.constant)
            }
            _ => Ok(listed),
        }
    }

    /// The two values between which a piecewise linear operator chooses, and the variable that is
    /// positive where it takes the first and negative where it takes the second.
    pub fn pieces(&self, var: Var) -> Option<([Polynomial; 2], Var)> {
        match *self.operator(var) {
            Operator::Apply(Function::Relu, x) => Some(([x.into(), Polynomial::default()], x)),
            Operator::Apply(Function::Abs, x) => Some(([x.into(), Polynomial::from(x).negated()], x)),
            Operator::Max([a, b, excess]) => Some(([a.into(), b.into()], excess)),
            _ => None,
        }
    }

    /// Replaces the newest variable by older ones, if it is linear in them. Says whether it did.
    fn unfold(&self, polynomial: &mut Polynomial) -> bool {
        let Some((var, weight)) = polynomial.newest() else { return false };
        let definition = match (self.row(var), self.operator(var)) {
            (Some(row), _) => Polynomial::linear(row.summands(), &row.constant),
            (_, &Operator::Product([a, b]))
                if let Some(row) = self.row(a).filter(|row| row.operands.is_empty()) =>
            {
                Polynomial::from(b).scaled(&row.constant)
            }
            _ => return false,
        };
        *polynomial = std::mem::take(polynomial).plus(&-&weight, &var.into()).plus(&weight, &definition);
        true
    }

    /// An equal polynomial whose newest variable is not linear in older ones.
    pub fn reduced(&self, mut polynomial: Polynomial) -> Polynomial {
        while self.unfold(&mut polynomial) {}
        polynomial
    }

    pub fn constant(&self, polynomial: Polynomial) -> Option<Number> {
        self.reduced(polynomial).as_constant()
    }

    pub fn same(&self, a: &Polynomial, b: &Polynomial) -> bool {
        a == b || self.constant(a.minus(b)) == Some(Number::ZERO)
    }

    /// The `k` and `c` for which the polynomial is `k * var + c`.
    pub fn in_terms_of(&self, polynomial: &Polynomial, var: Var) -> Option<(Number, Number)> {
        // The first try unfolds as few rows as it can. Its guess is wrong if the polynomial holds both a
        // row and that row's operands, so the second starts from both sides unfolded.
        self.fit(polynomial.clone(), var.into())
            .or_else(|| self.fit(self.reduced(polynomial.clone()), self.reduced(var.into())))
    }

    /// Guesses `k` from the newest variable that both have, and tests that `own - k * other` is constant.
    fn fit(&self, mut own: Polynomial, mut other: Polynomial) -> Option<(Number, Number)> {
        let factor = loop {
            let newer = match (own.newest(), other.newest()) {
                (None, _) => break Number::ZERO,
                (Some((x, a)), Some((y, b))) if x == y => break a.checked_div(&b)?,
                (Some((x, _)), Some((y, _))) if y > x => &mut other,
                _ => &mut own,
            };
            self.unfold(newer).then_some(())?;
        };
        let rest = self.constant(own.plus(&-&factor, &other))?;
        Some((factor, rest))
    }
}

/// Puts variables that go with a sum's operands in the order of their names into the sum's own order.
fn in_order_of(sum: &Sum, names: &Names, listed: &[Var]) -> Checked<Arc<[Var]>> {
    let order = names.order(&sum.operands).ok_or("the terms have no names")?;
    let mut operands = listed.to_vec();
    order.into_iter().zip(listed).for_each(|(position, &var)| operands[position] = var);
    Ok(operands.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_less_its_own_operand_is_linear_in_that_row() {
        let (mut variables, [x, y, row]) = (Variables::default(), [1, 2, 3].map(Var));
        let (operands, weights) = (Operands::Listed(vec![x]), RowWeights::Listed(vec![2.into()]));
        let twice_x_plus_4 = Operator::Row(proof::Row { operands, weights, constant: 4.into() });
        for operator in [Operator::Free(Sort::Real), Operator::Free(Sort::Real), twice_x_plus_4] {
            variables.define(&Formula::default(), &Names::default(), &operator).unwrap();
        }
        let row_less = |other: Var| variables.in_terms_of(&Polynomial::from(row).minus(&other.into()), row);
        assert_eq!(row_less(x), Some((Number::from_f64(0.5).unwrap(), 2.into())));
        assert_eq!(row_less(y), None);
    }
}
