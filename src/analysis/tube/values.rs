//! One step of a tube: a plan of the evaluator, run on affine forms. Where a condition is open, the run forks.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::MAX_PATHS;
use super::recipe::{Input, Recipe};
use crate::formula::evaluate::{Block, Connective, Extreme, Op, SHORT_ROW, Slot, Step};
use crate::formula::flow::{self, Field, Flow};
use crate::formula::{Formula, Function, Node, Plan, Relation, Sort, Sum, Term, Value, Weights};
use crate::numbers::{Affine, Interval, Number};

/// Clocks and counters stay exact, and longer numbers do not.
const MAX_EXACT_BITS: usize = 256;

/// A smaller share of a number's size is only rounding, which is not worth a symbol.
const LEAST_NAMED_ERROR: f64 = 1e-11;

/// A fork blames the inputs as much as so many operators whose errors are as wide as their results.
const BLAME_OF_FORK: f64 = 10.0;

/// A number. Each field encloses it, and copies of one number are one `Rc`.
pub struct Quantity {
    pub form: Affine,
    pub range: Interval,
    pub exact: Option<Number>,
    /// Constants that are known to lie below and above it. They need not be doubles.
    pub limits: [Option<Number>; 2],
}

#[derive(Clone)]
pub enum Cell {
    Truth(Option<bool>),
    Number(Rc<Quantity>),
}

impl Cell {
    fn exact(value: Number) -> Self {
        let range = value.enclosure();
        let exact = (value.ratio_bits() <= MAX_EXACT_BITS).then_some(value);
        Self::Number(
            Quantity { form: range.into(), range, limits: [exact.clone(), exact.clone()], exact }.into(),
        )
    }

    fn within(form: Affine, range: Interval) -> Self {
        // An empty range says that the path is impossible, and it does no harm to go on.
        let range =
            Some(range.intersect(form.range())).filter(|range| !range.is_empty()).unwrap_or(form.range());
        match Number::from_f64(range.lo).filter(|_| range.is_point()) {
            Some(value) => Self::exact(value),
            None => Self::Number(Quantity { form, range, exact: None, limits: [None, None] }.into()),
        }
    }

    /// All values of the sort, or just one.
    pub fn anything(sort: Sort, is_point: bool) -> Self {
        match (sort, is_point) {
            (Sort::Bool, _) => Self::Truth(is_point.then_some(false)),
            (_, true) => Self::exact(Number::ZERO),
            _ => Self::within(Affine::ANYTHING, Interval::ENTIRE),
        }
    }

    pub fn quantity(&self) -> Option<&Rc<Quantity>> {
        if let Self::Number(own) = self { Some(own) } else { None }
    }

    pub fn range(&self) -> Interval {
        self.quantity().map_or_else(|| self.value().enclosure(), |own| own.range)
    }

    pub fn value(&self) -> Value {
        match self {
            Self::Truth(truth) => truth.map_or(Value::Undecided, Value::Truth),
            Self::Number(own) => own.exact.clone().map_or(Value::Within(own.range), Value::Exact),
        }
    }
}

pub struct Stage<'a> {
    recipe: &'a Recipe,
    plan: Plan<'a>,
    /// Whether a pass forks at this slot. Those are the conditions of choices, and the extremes that they compare.
    forks: Vec<bool>,
    /// The inputs that only the target reads, such as the moment of a `during`, and whether a slot depends on those.
    pub moments: Vec<usize>,
    is_timed: Vec<bool>,
}

/// The values on one path.
pub struct Pass<'a> {
    stage: &'a Stage<'a>,
    cells: Vec<Cell>,
    /// The symbols that the step began with, and those so far.
    shared: usize,
    symbols: usize,
    /// The choice at each fork, and how many of those have been met.
    choices: Vec<bool>,
    forks: usize,
    /// Whether the first number is less than the second, by those choices.
    orders: Vec<([Rc<Quantity>; 2], bool)>,
    flows: FxHashMap<(*const Field, *const Term), flow::Step>,
    /// For each of the first symbols, how much of the errors is due to it.
    pub blame: Vec<f64>,
}

impl<'a> Stage<'a> {
    pub fn new(formula: &'a Formula, recipe: &'a Recipe) -> Self {
        let plan = recipe.plan(formula);
        let mut forks = vec![false; plan.order.len()];
        for (place, &term) in plan.order.iter().enumerate().rev() {
            let node = formula.node(term);
            let passes_on = formula.sort(term) == Sort::Bool
                || matches!(node, Node::Variable(_) | Node::Min(_) | Node::Max(_));
            let marked = match node {
                Node::Ite(parts) => &parts[..1],
                _ if forks[place] && passes_on => plan.inputs(term),
                _ => &[],
            };
            marked.iter().for_each(|&operand| forks[plan.slot(operand)] = true);
        }
        let below = |roots| Plan::new(formula, recipe.definitions.clone(), roots, |_| Vec::new()).order;
        let (needed, read) = (below(&recipe.results[..]), below(std::slice::from_ref(&recipe.target)));
        let is_moment =
            |input: &Input| input.is_wide() && read.contains(&input.term) && !needed.contains(&input.term);
        let moments: Vec<usize> =
            (0..recipe.inputs.len()).filter(|&index| is_moment(&recipe.inputs[index])).collect();
        let mut is_timed = vec![false; plan.order.len()];
        moments.iter().for_each(|&index| is_timed[plan.slot(recipe.inputs[index].term)] = true);
        for (place, &term) in plan.order.iter().enumerate() {
            is_timed[place] |= plan.inputs(term).iter().any(|&operand| is_timed[plan.slot(operand)]);
        }
        Self { recipe, plan, forks, moments, is_timed }
    }

    /// All paths on which no constraint is seen to fail. The inputs get the symbols from `symbols` on.
    pub fn paths(
        &self,
        known: &[(Term, &Cell)],
        shares: &[[f64; 2]],
        symbols: usize,
        blamed: usize,
    ) -> Option<Vec<Pass<'_>>> {
        let (mut paths, mut scripts) = (Vec::new(), vec![Vec::new()]);
        let inputs = self.recipe.inputs.iter().zip(shares).zip(symbols..);
        let inputs = inputs.map(|((input, &shares), symbol)| (input.term, self.input(input, shares, symbol)));
        let given: FxHashMap<Term, Cell> =
            known.iter().map(|&(term, cell)| (term, cell.clone())).chain(inputs).collect();
        for _ in 0..MAX_PATHS {
            let Some(choices) = scripts.pop() else { return Some(paths) };
            let (scripted, shared) = (choices.len(), symbols + shares.len());
            let (cells, orders, flows) =
                (Vec::with_capacity(self.plan.order.len()), Vec::new(), FxHashMap::default());
            let mut pass = Pass {
                stage: self,
                cells,
                shared,
                symbols: shared,
                choices,
                forks: 0,
                orders,
                flows,
                blame: vec![0.0; blamed],
            };
            self.plan.graph.steps.iter().for_each(|&step| pass.take(step, &given, self.forks[step.result]));
            scripts
                .extend((scripted..pass.choices.len()).map(|fork| [&pass.choices[..fork], &[true]].concat()));
            if pass.is_possible() {
                paths.push(pass);
            }
        }
        None
    }

    fn input(&self, input: &Input, [from, to]: [f64; 2], symbol: usize) -> Cell {
        let sort = self.plan.formula.sort(input.term);
        let Some([low, high]) = &input.range else {
            return if sort == Sort::Bool && from == to {
                Cell::Truth(Some(from > 0.5))
            } else {
                Cell::anything(sort, from == to)
            };
        };
        let at = |share: f64| low + &(&(high - low) * &Number::from_f64(share).expect("a share is finite"));
        if from == to || low == high {
            return Cell::exact(if sort == Sort::Int && from == to { at(from).floor() } else { at(from) });
        }
        let range = at(from).enclosure().hull(at(to).enclosure());
        Cell::within(Affine::from(range).named(symbol), range)
    }
}

impl Pass<'_> {
    pub fn recipe(&self) -> &Recipe {
        self.stage.recipe
    }

    pub fn cell(&self, term: Term) -> &Cell {
        &self.cells[self.stage.plan.slot(term)]
    }

    /// `None` if the step does not read the variable.
    pub fn value(&self, variable: Term) -> Option<Value> {
        self.stage.plan.order.contains(&variable).then(|| self.cell(variable).value())
    }

    fn is_possible(&self) -> bool {
        self.recipe().constraints.iter().all(|&term| self.truth(self.stage.plan.slot(term)) != Some(false))
    }

    pub fn excludes_target(&self) -> bool {
        matches!(self.cell(self.recipe().target), Cell::Truth(Some(false))) || !self.is_possible()
    }

    /// This path with its moments at these shares of the inputs. All that does not depend on them stays as it is.
    pub fn at_moments(&self, shares: &[[f64; 2]]) -> Self {
        let Stage { recipe, plan, moments, is_timed, .. } = self.stage;
        let input = |&index: &usize| {
            let (own, symbol) = (&recipe.inputs[index], self.shared - shares.len() + index);
            (own.term, self.stage.input(own, shares[index], symbol))
        };
        let given = moments.iter().map(input).collect();
        let (cells, choices, flows, blame) = Default::default();
        let mut pass = Self { cells, choices, flows, blame, orders: self.orders.clone(), ..*self };
        for &step in plan.graph.steps.iter().filter(|step| is_timed[step.result]) {
            pass.cells.extend_from_slice(&self.cells[pass.cells.len()..step.result.index()]);
            pass.take(step, &given, false);
        }
        pass.cells.extend_from_slice(&self.cells[pass.cells.len()..]);
        pass
    }

    pub fn meets_target(&self) -> bool {
        matches!(self.cell(self.recipe().target), Cell::Truth(Some(true)))
    }

    /// Whether all constraints hold, with no choice made at a fork.
    pub fn is_certain(&self) -> bool {
        let holds = |&term: &Term| matches!(self.cell(term), Cell::Truth(Some(true)));
        self.choices.is_empty() && self.recipe().constraints.iter().all(holds)
    }

    fn truth(&self, slot: Slot) -> Option<bool> {
        if let Cell::Truth(truth) = self.cells[slot] { truth } else { None }
    }

    fn number(&self, slot: Slot) -> Rc<Quantity> {
        self.cells[slot].quantity().expect("the operand is a number").clone()
    }

    fn choose(&mut self) -> bool {
        self.choices.extend((self.forks == self.choices.len()).then_some(false));
        self.forks += 1;
        self.choices[self.forks - 1]
    }

    fn take(&mut self, Step { result, op }: Step, given: &FxHashMap<Term, Cell>, forks: bool) {
        let plan = &self.stage.plan;
        let term = plan.order[result];
        let defines = |[a, b]: [Slot; 2]| {
            [(a, b), (b, a)]
                .iter()
                .any(|&(x, y)| plan.definitions.get(&plan.order[x]) == Some(&plan.order[y]))
        };
        let cell = match (op, plan.formula.node(term)) {
            (Op::Block(number), _) => return self.sum_rows(plan.block(number as usize)),
            (Op::Flow, _) => self.flow(plan.flow(result)),
            (_, Node::Constant(value)) => Cell::exact(value.clone()),
            (Op::Input | Op::Constant(_), _) => {
                match given.get(&term).cloned().unwrap_or(Cell::anything(plan.formula.sort(term), false)) {
                    Cell::Truth(None) if forks => Cell::Truth(Some(self.choose())),
                    cell => cell,
                }
            }
            (Op::Copy(x), _) => self.cells[x].clone(),
            (Op::Apply(function, x), _) => self.apply(function, &self.number(x)),
            (Op::Product([a, b]), _) => self.product(&self.number(a), &self.number(b)),
            (Op::Quotient([_, b]), _) if self.cells[b].range().contains(0.0) => {
                Cell::anything(Sort::Real, false)
            }
            (Op::Quotient([a, b]), _) => {
                let reciprocal = self.apply(Function::Reciprocal, &self.number(b));
                self.product(&self.number(a), reciprocal.quantity().expect("it is a number"))
            }
            (Op::Extreme(extreme, pair), _) => self.extreme(extreme, pair, forks),
            (Op::Ite([condition, a, b]), _) => match self.truth(condition) {
                Some(first) => self.cells[if first { a } else { b }].clone(),
                None => {
                    let range = self.cells[a].range().hull(self.cells[b].range());
                    self.approximated(range.into(), range)
                }
            },
            (Op::Compare(Relation::Equal, pair) | Op::Iff(pair), _) if defines(pair) => {
                Cell::Truth(Some(true))
            }
            (Op::Compare(relation, [a, b]), _) => Cell::Truth(match relation {
                Relation::Less => self.less(a, b, forks),
                Relation::LessEqual => self.less(b, a, forks).map(|is_less| !is_less),
                Relation::Equal => match self.less(a, b, forks) {
                    Some(true) => Some(false),
                    below => match (below, self.less(b, a, forks)) {
                        (_, Some(true)) => Some(false),
                        (below, above) => below.and(above).map(|_| true),
                    },
                },
            }),
            (Op::Connect(connective, _), node) => {
                let neutral = connective == Connective::And;
                let truths = node.operands().iter().map(|&x| self.truth(plan.slot(x)));
                let truths = truths.map(|truth| truth.map(|truth| truth != matches!(node, Node::Not(_))));
                let is_settled = truths.clone().any(|truth| truth == Some(!neutral));
                Cell::Truth(if is_settled {
                    Some(!neutral)
                } else {
                    truths.into_iter().all(|truth| truth.is_some()).then_some(neutral)
                })
            }
            (Op::Iff([a, b]), _) => Cell::Truth(self.truth(a).zip(self.truth(b)).map(|(a, b)| a == b)),
        };
        self.cells.push(cell);
    }

    /// The result of a nonlinear operator, whose error becomes a symbol.
    fn approximated(&mut self, mut form: Affine, range: Interval) -> Cell {
        if form.is_bounded() && form.error() > LEAST_NAMED_ERROR * (1.0 + form.centre().abs()) {
            self.add_blame(&form, form.error() / form.radius());
            (form, self.symbols) = (form.named(self.symbols), self.symbols + 1);
        }
        Cell::within(form, range)
    }

    fn add_blame(&mut self, form: &Affine, weight: f64) {
        let scale = weight / form.radius();
        if scale.is_finite() {
            self.blame.iter_mut().zip(form.slopes()).for_each(|(total, slope)| *total += scale * slope.abs());
        }
    }

    fn apply(&mut self, function: Function, x: &Quantity) -> Cell {
        let is_cheap = !matches!(function, Function::Power(8..) | Function::Sigmoid | Function::Tanh);
        if let Some(value) = x.exact.as_ref().filter(|_| is_cheap).and_then(|value| function.exact(value)) {
            return Cell::exact(value);
        }
        let (form, range) = function.of_affine(&x.form, x.range);
        self.approximated(form, range)
    }

    fn product(&mut self, a: &Quantity, b: &Quantity) -> Cell {
        match a.exact.as_ref().zip(b.exact.as_ref()) {
            Some((a, b)) => Cell::exact(a * b),
            None => self.approximated(Affine::products([(1.0, &a.form, &b.form)]), a.range * b.range),
        }
    }

    fn extreme(&mut self, extreme: Extreme, [a, b]: [Slot; 2], forks: bool) -> Cell {
        let (loser, winner) = if extreme == Extreme::Max { (a, b) } else { (b, a) };
        if let Some(is_second) = self.less(loser, winner, forks) {
            return self.cells[if is_second { b } else { a }].clone();
        }
        let (low, high, sign) =
            (self.number(loser), self.number(winner), if extreme == Extreme::Max { 1.0 } else { -1.0 });
        let (excess, range) = difference(&high, &low);
        let (rise, _) = Function::Relu.of_affine(&excess, range);
        let range =
            if extreme == Extreme::Max { low.range.max(high.range) } else { low.range.min(high.range) };
        self.approximated(Affine::sum([(1.0, &self.number(a).form), (sign, &rise)], Interval::ZERO), range)
    }

    /// Whether `a < b`. If that is open and the pass `forks` here, it goes one way.
    fn less(&mut self, a: Slot, b: Slot, forks: bool) -> Option<bool> {
        let [x, y] = [a, b].map(|slot| self.number(slot));
        let order = |x: &Rc<Quantity>, y: &Rc<Quantity>| {
            self.orders
                .iter()
                .find(|([p, q], _)| Rc::ptr_eq(p, x) && Rc::ptr_eq(q, y))
                .map(|&(_, truth)| truth)
        };
        if let Some((x, y)) = x.exact.as_ref().zip(y.exact.as_ref()) {
            return Some(x < y);
        } else if Rc::ptr_eq(&x, &y)
            || x.limits[0].as_ref().zip(y.limits[1].as_ref()).is_some_and(|(low, high)| low >= high)
            || order(&y, &x) == Some(true)
        {
            return Some(false);
        } else if let Some(truth) = order(&x, &y) {
            return Some(truth);
        }
        let (excess, range) = difference(&y, &x);
        if range.is_subset(Interval::POSITIVE) || range.hi <= 0.0 {
            return Some(range.hi > 0.0);
        }
        let truth = forks.then(|| self.choose())?;
        self.add_blame(&excess, BLAME_OF_FORK);
        // A comparison with a constant holds for the other side's whole life, and so goes into its bounds.
        for (slot, limit, is_below) in [(a, &y, truth), (b, &x, !truth)] {
            if let Some(limit) = &limit.exact {
                let (own, side) = (
                    self.number(slot),
                    if is_below { limit.enclosure().and_below() } else { limit.enclosure().and_above() },
                );
                let (range, mut limits) = (own.range.intersect(side), own.limits.clone());
                limits[usize::from(is_below)] = Some(limit.clone());
                let range = if range.is_empty() { own.range } else { range };
                self.cells[slot] =
                    Cell::Number(Quantity { form: own.form.clone(), range, exact: None, limits }.into());
            }
        }
        self.orders.extend([([x, y], truth), ([self.number(a), self.number(b)], truth)]);
        Some(truth)
    }

    fn flow(&mut self, flow: &Flow) -> Cell {
        let key = (Arc::as_ptr(&flow.field), flow.operands.as_ptr());
        if !self.flows.contains_key(&key) {
            let operands = flow.operands.iter().map(|&x| self.number(self.stage.plan.slot(x)).form.clone());
            let mut step = flow.field.integrate(operands.collect(), self.shared);
            self.symbols = step.shift(self.shared, self.symbols);
            self.flows.insert(key, step);
        }
        let form = self.flows[&key].output(flow.output);
        let own: f64 = form.slopes().iter().skip(self.shared).map(|slope| slope.abs()).sum();
        self.add_blame(&form, own / form.radius());
        Cell::within(form, Interval::ENTIRE)
    }

    fn sum_rows(&mut self, block: Block) {
        let operands: Vec<Rc<Quantity>> = block.operands.iter().map(|&x| self.number(x)).collect();
        let (forms, is_short) = (
            Vec::from_iter(operands.iter().map(|x| &x.form)),
            operands.len() <= SHORT_ROW && block.terms.len() < 4,
        );
        let weights: Vec<Arc<[f64]>> = block.rows().map(|(_, sum)| sum.weights.nearest()).collect();
        let ranges = || operands.iter().map(|x| x.range);
        let errors = block.terms.iter().zip(&weights).map(|(&term, weights)| match self.stage.plan.formula.node(term) {
            Node::Rounded(own) => own.tolerance.radius_on(weights, own.sum.constant.enclosure(), ranges()),
            // The forms take no weight that is more than one rounding from its double.
            Node::Sum(sum) if matches!(&sum.weights, Weights::Exact(all) if all.iter().any(|w| !w.is_zero() && !w.nearest().is_normal())) => f64::INFINITY,
            _ => 0.0,
        });
        let errors: Vec<f64> = errors.collect();
        let constants =
            block.rows().zip(&errors).map(|((_, sum), &error)| sum.constant.enclosure().widened(error));
        let rows: Vec<(&[f64], Interval)> = weights.iter().map(|own| &own[..]).zip(constants).collect();
        for (((_, sum), form), error) in block.rows().zip(Affine::rows(&forms, &rows)).zip(errors) {
            let cell = match exact_sum(sum, &operands).filter(|_| is_short && error == 0.0) {
                Some(value) => Cell::exact(value),
                None if is_short => {
                    let summands =
                        sum.weights.iter().zip(ranges()).map(|(weight, range)| weight.enclosure() * range);
                    self.approximated(
                        form,
                        summands.fold(sum.constant.enclosure(), |a, b| a + b).widened(error),
                    )
                }
                None => Cell::within(form, Interval::ENTIRE),
            };
            self.cells.push(cell);
        }
    }
}

fn exact_sum(sum: &Sum, operands: &[Rc<Quantity>]) -> Option<Number> {
    (operands.len() <= SHORT_ROW && operands.iter().all(|x| x.exact.is_some())).then_some(())?;
    sum.weights
        .iter()
        .zip(operands)
        .try_fold(sum.constant.clone(), |total, (weight, x)| Some(&total + &(&weight * x.exact.as_ref()?)))
}

fn difference(a: &Quantity, b: &Quantity) -> (Affine, Interval) {
    let form = Affine::sum([(1.0, &a.form), (-1.0, &b.form)], Interval::ZERO);
    let range = Some(form.range().intersect(a.range - b.range)).filter(|range| !range.is_empty());
    let range = range.unwrap_or(form.range());
    (form, range)
}
