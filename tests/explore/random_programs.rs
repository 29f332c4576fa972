//! Holds the exploration of random programs against concrete runs.
//! `SEEDS=1000..2000 cargo test --test explore random_programs` tries more of them.

use dashu_ratio::RBig;
use fastrand::Rng;
use serde_json::{Value, json};

use super::concrete::{Action, Expression, NAMES, Run, Statement, text};
use super::{Report, exact};

/// A distribution for each name, with its least value and the weights from there on.
const DISTRIBUTIONS: [(&str, i32, &[u8]); 4] = [
    ("uniform(-2,3)", -2, &[1; 6]),
    ("binomial(3,1/3)", 0, &[8, 12, 6, 1]),
    ("bernoulli(0.25)", 0, &[3, 1]),
    ("uniform(1,3)", 1, &[1; 3]),
];

struct Writer {
    rng: Rng,
    line: usize,
}

impl Writer {
    fn block(&mut self, length: usize, depth: usize) -> Vec<Statement> {
        (0..length).map(|index| self.statement(depth, index + 1 == length)).collect()
    }

    fn statement(&mut self, depth: usize, is_last: bool) -> Statement {
        self.line += 1;
        let (line, lengths) = (self.line, [self.rng.usize(1..3), self.rng.usize(..3)]);
        let action = match self.rng.u8(..6) {
            0 | 1 | 5 if is_last => Action::Return(self.number(2)),
            2.. if depth > 0 => Action::If(
                self.condition(2),
                self.block(lengths[0], depth - 1),
                self.block(lengths[1], depth - 1),
            ),
            _ => Action::Assign(self.rng.usize(..NAMES.len()), self.number(2)),
        };
        Statement(line, action)
    }

    fn condition(&mut self, depth: usize) -> Expression {
        match self.rng.u8(..10) {
            0 if depth > 0 => Expression::Unary("!", self.condition(depth - 1).into()),
            1..4 if depth > 0 => self.binary(&["&&", "||"], |writer| writer.condition(depth - 1)),
            4 => self.number(1),
            _ => self.binary(&["==", "!=", "<", "<=", ">", ">="], |writer| writer.number(1)),
        }
    }

    fn number(&mut self, depth: usize) -> Expression {
        match self.rng.u8(if depth > 0 { 0..16 } else { 0..6 }) {
            0..2 => Expression::Number(self.rng.u8(..4), self.rng.u8(..5) == 0),
            2..6 => Expression::Variable(self.rng.usize(..NAMES.len())),
            6 => Expression::Unary(
                self.rng.choice(["-", "abs", "relu"]).unwrap(),
                self.number(depth - 1).into(),
            ),
            7 => self.binary(&["<", "=="], |writer| writer.number(depth - 1)),
            _ => self.binary(&["+", "+", "-", "-", "*", "/"], |writer| writer.number(depth - 1)),
        }
    }

    fn binary(
        &mut self,
        operators: &[&'static str],
        operand: impl Fn(&mut Self) -> Expression,
    ) -> Expression {
        Expression::Binary(operand(self).into(), self.rng.choice(operators).unwrap(), operand(self).into())
    }
}

struct Case {
    program: Vec<Statement>,
    integers: bool,
    /// So many of the names are random, from the first on.
    random: usize,
    report: Report,
}

impl Case {
    fn new(rng: &mut Rng) -> Self {
        let program = Writer { rng: rng.fork(), line: 1 }.block(4, 2);
        let (integers, random) = (rng.bool(), rng.choice([0, 0, 2, 4]).unwrap());
        let bind = |index: usize| format!(" --random {}={}", NAMES[index], DISTRIBUTIONS[index].0);
        let options = "--branch-timeout 1".to_owned() + &(0..random).map(bind).collect::<String>();
        let report = Self::explore(&text(&program), &options, integers);
        Self { program, integers, random, report }
    }

    /// The first line makes every name an input.
    fn explore(text: &str, options: &str, integers: bool) -> Report {
        Report::of(
            &format!("a; b; c; d;{text}"),
            &format!("{options} {}", if integers { "--integers" } else { "" }),
        )
    }

    fn run(&self, inputs: &[RBig]) -> Run {
        Run::new(&self.program, inputs, self.integers)
    }

    /// Every joint value of the random inputs, beside the given other ones, with its probability.
    fn draws(&self, others: &[RBig]) -> Vec<(Vec<RBig>, RBig)> {
        let mut draws = vec![(others.to_vec(), RBig::ONE)];
        for (index, &(_, least, weights)) in DISTRIBUTIONS[..self.random].iter().enumerate() {
            let total = RBig::from(weights.iter().sum::<u8>());
            for (mut inputs, chance) in std::mem::take(&mut draws) {
                for (value, &weight) in (least..).zip(weights) {
                    inputs[index] = value.into();
                    draws.push((inputs.clone(), &chance * RBig::from(weight) / &total));
                }
            }
        }
        draws
    }

    fn sample(&self, rng: &mut Rng) -> Vec<RBig> {
        let steps = if self.integers { 1 } else { 2 };
        let others = NAMES.map(|_| RBig::from(rng.i32(-4 * steps..=4 * steps)) / RBig::from(steps));
        rng.choice(self.draws(&others)).unwrap().0
    }

    /// The position of the one reported path that these inputs take.
    fn path_of(&self, inputs: &[RBig]) -> usize {
        let run = self.run(inputs);
        let taken: Vec<usize> =
            (0..self.report.paths.len()).filter(|&at| takes(&run, &self.report.paths[at])).collect();
        assert_eq!(taken.len(), 1, "{inputs:?}");
        taken[0]
    }

    /// Gives whether the path has an exact input to check.
    fn check(&self, path: &Value) -> bool {
        if NAMES.iter().any(|name| !path["exact_model"][name].is_string()) {
            return false;
        }
        let inputs = NAMES.map(|name| exact(&path["exact_model"][name]));
        let (run, draws) = (self.run(&inputs), self.draws(&inputs));
        assert!(takes(&run, path) && draws.iter().any(|(drawn, _)| *drawn == inputs), "{path}");
        assert!(!self.integers || inputs.iter().all(RBig::is_int), "{path}");
        assert_eq!(
            run.returns,
            path["exact_returns"].is_string().then(|| exact(&path["exact_returns"])),
            "{path}"
        );
        if self.random > 0 {
            let (probability, contribution) = self.totals(draws, |run| takes(run, path));
            assert_eq!(exact(&path["probability"]), probability, "{path}");
            assert_eq!(path["contribution"], json!(run.returns.map(|_| contribution.to_string())), "{path}");
        }
        true
    }

    /// The probability of the runs that count, and their returned values weighted by it.
    fn totals(&self, draws: Vec<(Vec<RBig>, RBig)>, counts: impl Fn(&Run) -> bool) -> (RBig, RBig) {
        let runs = draws.into_iter().map(|(inputs, chance)| (self.run(&inputs), chance));
        runs.filter(|(run, _)| counts(run)).fold(Default::default(), |(probability, total), (run, chance)| {
            (probability + &chance, total + chance * run.returns.unwrap_or_default())
        })
    }

    /// Read as a program, the printed conditions choose the path, and its expression gives the value.
    fn check_printing(&self, inputs: &[RBig]) {
        let (taken, returns) = (self.path_of(inputs), self.run(inputs).returns);
        let branch = |path: &Value| {
            let [condition, value] =
                ["condition", "expression"].map(|field| path[field].as_str().unwrap_or("0"));
            format!("\nif ({condition}) return {value};")
        };
        let text: String = self.report.paths.iter().map(branch).collect();
        let values = Vec::from_iter(NAMES.iter().zip(inputs).map(|(name, value)| format!("{name}={value}")));
        let path =
            Self::explore(&text, &format!("--set {}", values.join(";")), self.integers).paths.remove(0);
        // An assignment to a repeated part escapes the guard of a division in it.
        if path["end"] != "division by zero" || !text.contains(" = ") {
            assert_eq!(path["line"], taken + 2, "{inputs:?}: {text}");
            assert_eq!(exact(&path["exact_returns"]), returns.unwrap_or_default(), "{inputs:?}: {text}");
        }
    }
}

fn takes(run: &Run, path: &Value) -> bool {
    let route = run.route.iter().map(|(line, taken)| json!({"line": line, "taken": taken}));
    route.eq(path["route"].as_array().unwrap().iter().cloned())
        && path["line"] == json!(run.last_line)
        && (path["end"] == "return") == run.returns.is_some()
}

#[test]
fn random_programs_agree_with_concrete_runs() {
    let seeds = std::env::var("SEEDS").unwrap_or("0..120".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let (mut paths, mut checked) = (0, 0);
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let rng = &mut Rng::with_seed(seed);
        let case = Case::new(rng);
        println!("seed {seed}, integers: {}, random: {}{}", case.integers, case.random, text(&case.program));
        paths += case.report.paths.len();
        checked += case.report.paths.iter().filter(|path| case.check(path)).count();
        // A branch that is wrongly dead leaves some input without a path.
        (0..100).for_each(|_| _ = case.path_of(&case.sample(rng)));
        (0..2).for_each(|_| case.check_printing(&case.sample(rng)));
        if case.report.summary["depends_on"] == json!([]) {
            let (probability, total) =
                case.totals(case.draws(&case.sample(rng)), |run| run.returns.is_some());
            let mean = (!probability.is_zero()).then(|| (total / probability).to_string());
            assert_eq!(case.report.summary["expected"], json!(mean));
        }
    }
    println!("{checked} of {paths} paths have an exact input");
    assert!(10 * checked > 9 * paths);
}
