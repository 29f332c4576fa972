//! Writes `exp(x) / Σ exp(y)` as `1 / Σ exp(y - x)`, as DeepT (Bonaert et al., 2021) does for transformers.
//!
//! A softmax ignores whatever moves all logits alike. Lines for the dividend and for the divisor cannot
//! see that, and they lose it twice over. Differences of logits cancel it before any line is drawn.

use super::{Form, Lowering};
use crate::formula::Function;
use crate::numbers::Number;
use crate::proof::literal::Var;
use crate::solver::program::Op;
use crate::solver::tunables::MAX_PAIRWISE_SOFTMAX;

impl Lowering {
    /// `None` unless the quotient is an entry of a short softmax, whose logits are rows.
    pub(super) fn softmax(&mut self, dividend: &Form, divisor: &Form) -> Option<Form> {
        let logit = |var: Var, weight: &Number| match *self.program.op(var) {
            Op::Apply(Function::Exp, x) if *weight == Number::ONE && self.row_of(x).is_some() => Some(x),
            _ => None,
        };
        let own =
            dividend.as_multiple().and_then(|(var, weight)| logit(var, weight)).filter(|_| self.rewrite)?;
        let named = divisor.as_multiple().filter(|(_, weight)| **weight == Number::ONE);
        let total = named.map_or_else(|| divisor.clone(), |(var, _)| self.expand(var));
        let logits: Vec<Var> =
            total.summands.iter().map(|(var, weight)| logit(*var, weight)).collect::<Option<_>>()?;
        if !total.constant.is_zero()
            || !(2..=MAX_PAIRWISE_SOFTMAX).contains(&logits.len())
            || !logits.contains(&own)
        {
            return None;
        }
        let ratio = |y: Var| (Number::ONE, self.apply(Function::Exp, &Form::from(y).minus(&own.into())));
        let ratios: Vec<_> = logits.into_iter().map(ratio).collect();
        Some(self.apply(Function::Reciprocal, &Form::combine(ratios, Number::ZERO)))
    }
}
