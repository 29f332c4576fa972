//! Finds the subgraphs that are functions of one variable, such as `z * sigmoid(z)`.
//!
//! No pattern is matched. Each variable gets a source, which is the one variable that it depends on
//! if there is such a one, and otherwise itself. Lowering may have written `z` and `2z + 1` as two
//! rows over the same inputs, so rows that are parallel share a source.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::{Op, Program, Row};
use crate::formula::composite::{Composite, Constant, Part};
use crate::numbers::Number;
use crate::proof::literal::Var;
use crate::solver::tunables::{MAX_COMPOSITE_SIZE, MAX_ROW_IN_COMPOSITE};

/// A subgraph with at least two nonlinear operators, whose result is `function` of `argument`.
#[derive(Clone, Debug)]
pub struct Univariate {
    pub argument: Var,
    /// The variables that are not linear in the argument, operands first. The last is the result.
    pub inner: Vec<Var>,
    /// A position among the distinct functions.
    pub function: usize,
}

#[derive(Debug, Default)]
pub struct Univariates {
    pub list: Vec<Univariate>,
    /// Each distinct function, and the number of subgraphs that share it.
    pub functions: Vec<(Composite, usize)>,
    /// Marks the variables whose bounds matter outside these subgraphs.
    pub is_visible: Vec<bool>,
}

impl Univariate {
    pub fn result(&self) -> Var {
        self.inner[self.inner.len() - 1]
    }
}

#[derive(Clone, Copy)]
struct Dependence {
    /// A constant has none.
    source: Option<Var>,
    /// The operators between the source and here, and the nonlinear ones among them, counted as in a tree.
    size: u16,
    nonlinear: u16,
    /// Those of them that bend the graph, which operators on constants and products with constants do not.
    bends: u16,
}

struct Finder<'a> {
    program: &'a Program,
    dependences: Vec<Dependence>,
    /// For a row that is parallel to its source: the factor and the shift that make it from that.
    parallel: FxHashMap<Var, (Number, Number)>,
    is_unknown: &'a dyn Fn(Var) -> bool,
}

/// The largest such subgraphs below the `constrained` variables. An `is_unknown` variable may be any number, whatever the argument is.
pub fn find(program: &Program, constrained: &[Var], is_unknown: &dyn Fn(Var) -> bool) -> Univariates {
    let own = |index: usize| Dependence { source: Some(Var(index as u32)), size: 0, nonlinear: 0, bends: 0 };
    let mut finder = Finder {
        program,
        dependences: (0..program.size()).map(own).collect(),
        parallel: FxHashMap::default(),
        is_unknown,
    };
    finder.trace_sources();
    if finder.dependences.iter().all(|dependence| dependence.bends < 2) {
        return Univariates::default();
    }
    let (mut list, mut functions, mut is_visible) =
        (Vec::new(), IndexMap::new(), vec![false; program.size()]);
    constrained.iter().for_each(|var| is_visible[var.index()] = true);
    for step in program.steps.iter().rev().filter(|step| !program.operands(step).is_empty()) {
        if step.outputs().iter().any(|y| is_visible[y.index()]) {
            let univariate = if let &[y] = step.outputs() { finder.extract(y) } else { None };
            let needed = univariate
                .as_ref()
                .map_or(program.operands(step), |(argument, ..)| std::slice::from_ref(argument));
            needed.iter().for_each(|x| is_visible[x.index()] = true);
            if let Some((argument, inner, function)) = univariate {
                let entry = functions.entry(function);
                list.push(Univariate { argument, inner, function: entry.index() });
                *entry.or_insert(0) += 1;
            }
        }
    }
    Univariates { list, functions: functions.into_iter().collect(), is_visible }
}

impl Finder<'_> {
    fn trace_sources(&mut self) {
        let mut first_of_kind = FxHashMap::default();
        for step in &self.program.steps {
            for &y in step.outputs() {
                let op = self.program.op(y);
                if let Some(dependence) = self.inherit(op) {
                    self.dependences[y.index()] = dependence;
                } else if let Op::Row(row) = op
                    && step.outputs().len() > 1
                {
                    let source = *first_of_kind.entry(direction(row)).or_insert(y);
                    if let Op::Row(other) = self.program.op(source)
                        && let Some(relation) = (source != y).then(|| relate(row, other)).flatten()
                    {
                        self.parallel.insert(y, relation);
                        self.dependences[y.index()].source = Some(source);
                    }
                }
            }
        }
    }

    /// What an operator reads. The third operand of a maximum is only the difference of the others.
    fn operands(op: &Op) -> impl Iterator<Item = Var> {
        op.dependencies().take(if matches!(op, Op::Max(_)) { 2 } else { usize::MAX })
    }

    /// `None` unless all operands have one source.
    fn inherit(&self, op: &Op) -> Option<Dependence> {
        if matches!(op, Op::Approximated(_) | Op::Rounded(_) | Op::Flow(_))
            || op.operands().len() > MAX_ROW_IN_COMPOSITE
        {
            return None;
        }
        let varies = |x: &Var| self.dependences[x.index()].source.is_some();
        let bends = match op {
            Op::Row(_) => false,
            Op::Product(pair) => pair.iter().all(varies),
            _ => op.dependencies().any(|x| varies(&x)),
        };
        let nonlinear = u16::from(!matches!(op, Op::Row(_)));
        let mut own = Dependence { source: None, size: 1, nonlinear, bends: bends.into() };
        for x in Self::operands(op).filter(|&x| !(matches!(op, Op::Ite(_)) && (self.is_unknown)(x))) {
            let Dependence { source, size, nonlinear, bends } = self.dependences[x.index()];
            if own.source.zip(source).is_some_and(|(a, b)| a != b) || own.size + size > MAX_COMPOSITE_SIZE {
                return None;
            }
            own = Dependence {
                source: own.source.or(source),
                size: own.size + size,
                nonlinear: own.nonlinear + nonlinear,
                bends: own.bends + bends,
            };
        }
        Some(own)
    }

    /// The `k` and `c` for which a variable without nonlinear operators is `k * source + c`.
    fn line(&self, var: Var) -> (Number, Number) {
        match self.program.op(var) {
            Op::Row(row) if self.dependences[var.index()].size > 0 => {
                row.summands().fold((Number::ZERO, row.constant.clone()), |(k, c), (x, weight)| {
                    let (factor, shift) = self.line(x);
                    (&k + &(&weight * &factor), &c + &(&weight * &shift))
                })
            }
            _ => self.parallel.get(&var).cloned().unwrap_or((Number::ONE, Number::ZERO)),
        }
    }

    /// The argument is the first linear variable that a nonlinear operator reads, and not the source.
    /// So a scale and a shift for each neuron, as after a normalisation, do not make the functions differ.
    fn extract(&self, y: Var) -> Option<(Var, Vec<Var>, Composite)> {
        let Dependence { source, bends, .. } = self.dependences[y.index()];
        let source = source.filter(|_| bends >= 2)?;
        let mut inner = Vec::new();
        self.collect_inner(y, &mut inner);
        if self.is_shared_chain(&inner) {
            return None;
        }
        let is_linear = |x: &Var| {
            let own = self.dependences[x.index()];
            own.nonlinear == 0 && own.source == Some(source) && !(self.is_unknown)(*x)
        };
        let argument = inner.iter().flat_map(|&var| Self::operands(self.program.op(var))).find(is_linear)?;
        let (scale, shift) = self.line(argument);
        let inverse = Number::ONE.checked_div(&scale)?;

        let mut function = Composite::default();
        let mut positions = FxHashMap::from_iter([(argument, function.push(Part::Argument))]);
        for &var in &inner {
            let mut position = |x: Var| {
                *positions.entry(x).or_insert_with(|| {
                    if self.dependences[x.index()].source.is_some() && !is_linear(&x) {
                        return function.push(Part::Unknown);
                    }
                    let (k, c) = self.line(x);
                    let factor = &k * &inverse;
                    function.push(Part::linear(&factor, &(&c - &(&factor * &shift))))
                })
            };
            let part = match *self.program.op(var) {
                Op::Row(ref row) => {
                    let summands = row.summands().map(|(x, weight)| (Constant::from(&weight), position(x)));
                    Part::Sum(summands.collect(), (&row.constant).into())
                }
                Op::Apply(applied, x) => Part::Apply(applied, position(x)),
                Op::Product(pair) => Part::Product(pair.map(position)),
                Op::Max([a, b, _]) => Part::Max([a, b].map(position)),
                Op::Ite(triple) => Part::Ite(triple.map(position)),
                Op::Atom(ref atom) => Part::Below(position(atom.var), (&atom.limit).into()),
                Op::All(ref sides) => {
                    Part::All(sides.iter().map(|side| (position(side.var()), !side.is_upper())).collect())
                }
                Op::Free | Op::Approximated(_) | Op::Rounded(_) | Op::Flow(_) => {
                    unreachable!("a free variable has no nonlinear operators")
                }
            };
            positions.insert(var, function.push(part));
        }
        Some((argument, inner, function))
    }

    /// Whether each operator reads only the one before, and another step reads one of them too, as in a tanh
    /// beside its derivative. Intervals are exact on a chain, and its shared part needs lines of its own anyway.
    fn is_shared_chain(&self, inner: &[Var]) -> bool {
        inner.iter().all(|&var| self.program.op(var).operands().len() == 1)
            && inner[..inner.len() - 1].iter().any(|var| self.program.touching[var.index()].len() > 2)
    }

    fn collect_inner(&self, var: Var, inner: &mut Vec<Var>) {
        if self.dependences[var.index()].nonlinear > 0 && !inner.contains(&var) {
            Self::operands(self.program.op(var)).for_each(|x| self.collect_inner(x, inner));
            inner.push(var);
        }
    }
}

/// A key that parallel rows nearly always share: their operands, and a few ratios of their weights.
fn direction(row: &Row) -> (*const Var, [u32; 3]) {
    let mut weights = row.weights.iter().filter(|&&weight| weight != 0.0);
    let first = weights.next().copied().unwrap_or(1.0);
    (
        row.operands.as_ptr(),
        [(); 3].map(|()| weights.next().map_or(0, |weight| ((weight / first) as f32).to_bits())),
    )
}

/// The `k` and `c` for which `row` is `k * other + c`. The two have the same operands.
fn relate(row: &Row, other: &Row) -> Option<(Number, Number)> {
    let pairs = || row.exact.iter().zip(other.exact.iter());
    let factor = if row.exact == other.exact {
        Number::ONE
    } else {
        let factor = pairs().find_map(|(own, theirs)| own.checked_div(&theirs))?;
        pairs().all(|(own, theirs)| own == &factor * &theirs).then_some(factor)?
    };
    let shift = &row.constant - &(&factor * &other.constant);
    Some((factor, shift))
}
