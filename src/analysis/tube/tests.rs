//! Random closed loops, integrated at high precision, stay inside their tubes. A planted fault does not pass the checker.

use std::time::{Duration, Instant};

use fastrand::Rng;

use super::values::Pass;
use super::{Machine, Search};
use crate::analysis::certificate::Certificate;
use crate::analysis::check::{self, Sections};
use crate::analysis::model_check::{Depths, ModelChecker};
use crate::check::audit_flows;
use crate::formula::{Formula, Function, Node};
use crate::numbers::ball::Ball;
use crate::numbers::{Affine, Interval, Number};
use crate::solver::{Deadline, Options, Outcome};
use crate::syntax::hys::{Dialect, Model, Problem, TransitionSystem};
use crate::syntax::source::Source;

const PRECISION: usize = 128;

/// The reference's steps err by less than this, which is far below a double's rounding.
const TOLERANCE: f64 = 1e-22;

/// Each function's text, and the weight and the shift that keep its argument in its domain.
const FUNCTIONS: [(&str, Function, [f64; 2]); 13] = [
    ("sin(#)", Function::Sin, [1.0, 0.0]),
    ("cos(#)", Function::Cos, [2.0, 0.0]),
    ("tanh(#)", Function::Tanh, [1.0, 0.0]),
    ("sigmoid(#)", Function::Sigmoid, [2.0, 0.0]),
    ("atan(#)", Function::Atan, [1.0, 0.0]),
    ("exp(#)", Function::Exp, [0.5, 0.0]),
    ("(#)^3", Function::Power(3), [0.5, 0.0]),
    ("abs(#)", Function::Abs, [1.0, 0.0]),
    ("log(#)", Function::Log, [1.0, 4.0]),
    ("1/(#)", Function::Reciprocal, [0.5, 2.0]),
    ("nrt(#, 3)", Function::Root(3), [1.0, 4.0]),
    ("asin(#)", Function::Asin, [0.25, 0.0]),
    ("erf(#)", Function::Erf, [1.0, 0.0]),
];

fn read(text: &str) -> (Formula, TransitionSystem) {
    let Model { formula, problem, .. } = Model::read(&Source::new("test", text), Dialect::Ordinary).unwrap();
    let Problem::System(system) = problem else { panic!("it is a system") };
    (formula, system)
}

fn ball(value: f64) -> Ball {
    Ball::enclosing(Interval::point(value), PRECISION).unwrap()
}

fn apply(function: Function, x: &Ball) -> Ball {
    function.with(|rules| rules.precise_image(x)).unwrap()
}

/// To 106 bits. Extrapolation would multiply a ball's radius from step to step.
fn midpoint(x: Ball) -> Ball {
    let high = ball(x.enclosure().centre());
    &high + &ball((&x - &high).enclosure().centre())
}

/// Gragg's midpoint rule, extrapolated as by Bulirsch and Stoer. It shares nothing with Taylor's method.
fn extrapolate(rates: &impl Fn(&[Ball; 2]) -> [Ball; 2], start: &[Ball; 2], time: f64) -> [Ball; 2] {
    let ahead =
        |from: &[Ball; 2], by: &Ball, slopes: [Ball; 2]| [0, 1].map(|i| &from[i] + &(by * &slopes[i]));
    let mut above: Vec<[Ball; 2]> = Vec::new();
    for level in 1..=10 {
        let double = ball(time).over(&ball(level as f64)).unwrap();
        let single = &double * &ball(0.5);
        let (mut before, mut now) = (start.clone(), ahead(start, &single, rates(start)));
        for _ in 1..2 * level {
            (before, now) = (now.clone(), ahead(&before, &double, rates(&now)));
        }
        let last = ahead(&before, &single, rates(&now));
        let mut row = vec![[0, 1].map(|i| &(&last[i] + &now[i]) * &ball(0.5))];
        let mut change = f64::INFINITY;
        for (column, old) in above.iter().enumerate() {
            let coarse = (level - column - 1).pow(2);
            let factor = ball(coarse as f64).over(&ball((level * level - coarse) as f64)).unwrap();
            let gaps = [0, 1].map(|i| &row[column][i] - &old[i]);
            change = gaps.iter().map(|gap| gap.enclosure().magnitude()).sum();
            row.push(ahead(&row[column], &factor, gaps));
        }
        if change < TOLERANCE {
            return row.pop().unwrap().map(midpoint);
        }
        above = row;
    }
    extrapolate(rates, &extrapolate(rates, start, time / 2.0), time / 2.0)
}

/// The forms that the target compares with 77 and 78, which are x and y at the step's chosen moment.
fn at_moment(machine: &Machine, pass: &Pass) -> [Affine; 2] {
    let order = machine.step.plan(&machine.formula).order;
    [77, 78].map(|limit| {
        let compared = order.iter().find_map(|&term| match *machine.formula.node(term) {
            Node::Compare(_, [a, b]) if machine.formula.as_constant(a) == Some(&Number::from(limit)) => {
                Some(b)
            }
            _ => None,
        });
        pass.cell(compared.unwrap()).quantity().unwrap().form.clone()
    })
}

#[test]
fn every_run_lies_in_its_tube_at_the_samples_and_between_them() {
    const STEPS: usize = 3;
    for seed in 0..2 * FUNCTIONS.len() {
        let mut rng = Rng::with_seed(seed as u64);
        let shapes = [seed, rng.usize(..)].map(|index| FUNCTIONS[index % FUNCTIONS.len()]);
        // Sixty-fourths are the same in the text and as doubles.
        let mut number = || f64::from(rng.i32(-60..=60)) / 64.0;
        let (weights, centre) = ([0, 1].map(|_| [0; 4].map(|_| number())), [number(), number()]);
        let radius = [0.0, 1.0 / 256.0, 1.0 / 16.0][seed % 3];
        let equation = |own: usize| {
            let ([a, b, c, d], (text, _, [scale, shift]), names) = (weights[own], shapes[own], ["x", "y"]);
            let call = text.replace('#', &format!("{scale} * {} + {shift}", names[1 - own]));
            format!(
                "d.{0} / d.time = ({a}) * ({call}) + ({b}) * {0} + ({c}) * x * y + ({d}) * u;",
                names[own]
            )
        };
        let [[x0, x1], [y0, y1]] = centre.map(|own| [own - radius, own + radius]);
        let text = format!(
            "DECL float x, y, u, time, delta_time; INIT time = 0; x >= {x0}; x <= {x1}; y >= {y0}; y <= {y1};
            TRANS time' = time + delta_time; delta_time = 0.1875; u = tanh(x - 2 * y); {} {}
            TARGET during(x > 77 or y > 78);",
            equation(0),
            equation(1)
        );
        let corner = [0, 1].map(|_| [-1.0, 1.0, 0.375][rng.usize(..3)]);
        let mut run = vec![[0, 1].map(|i| ball(centre[i] + corner[i] * radius))];
        for third in 0..3 * STEPS {
            let [x, y] = &run[third - third % 3];
            let control = apply(Function::Tanh, &(x - &(y + y)));
            let rates = |state: &[Ball; 2]| {
                [0, 1].map(|own| {
                    let (_, function, [scale, shift]) = shapes[own];
                    let call = apply(function, &(&(&ball(scale) * &state[1 - own]) + &ball(shift)));
                    let terms = [&call, &state[own], &(&state[0] * &state[1]), &control];
                    terms.iter().zip(weights[own]).fold(ball(0.0), |sum, (&x, by)| &sum + &(x * &ball(by)))
                })
            };
            run.push(extrapolate(&rates, &run[third], 0.0625));
        }

        for is_audited in [false, true] {
            let (mut formula, system) = read(&text);
            system.field.iter().filter(|_| is_audited).for_each(|field| audit_flows(&mut formula, field));
            let (machine, deadline) = (Machine::new(&formula, &system), Deadline::default());
            let tubes = machine.tubes(&deadline);
            let variables = [0, 1].map(|index| system.state[index].0.term);
            let symbols = variables.map(|term| machine.init.inputs.iter().position(|own| own.term == term));
            // A form has to hold at the very values that the run's start gives to the first symbols.
            let holds = |form: &Affine, value: &Ball| {
                let (mut slopes, mut rest) = (form.slopes().to_vec(), value - &ball(form.centre()));
                for (symbol, place) in symbols.into_iter().zip(corner) {
                    let slope = symbol.and_then(|symbol| slopes.get_mut(symbol)).map_or(0.0, std::mem::take);
                    rest = &rest - &(&ball(slope) * &ball(place));
                }
                let room = Affine::new(0.0, slopes, form.error()).radius();
                assert!(rest.enclosure().magnitude() <= room + 100.0 * TOLERANCE, "seed {seed}: {form:?}");
                room
            };
            let mut state = tubes.state_after(&tubes.paths(None, &tubes.whole()).unwrap()[0]);
            for step in 0..STEPS {
                let pass = tubes.paths(Some(&state), &tubes.any_inputs()).unwrap().remove(0);
                for (third, moments) in [(1, [0.3125, 0.375]), (2, [0.625, 0.6875])] {
                    let mut shares = tubes.any_inputs();
                    shares[tubes.step.moments[0]] = moments;
                    let forms = at_moment(&machine, &pass.at_moments(&shares));
                    for (form, value) in forms.iter().zip(&run[3 * step + third]) {
                        assert!(holds(form, value) < 0.05 + radius, "seed {seed}: {form:?} is too wide");
                    }
                }
                state = tubes.state_after(&pass);
                let is_smooth = shapes.iter().all(|&(_, function, _)| function != Function::Abs);
                for (axis, value) in machine.axes(variables).unwrap().into_iter().zip(&run[3 * step + 3]) {
                    let room = holds(&state.cells[axis].quantity().unwrap().form, value);
                    assert!(
                        room < radius + if is_smooth { 1e-12 } else { 1e-5 },
                        "seed {seed}: {room} is too wide"
                    );
                }
            }
        }
    }
}

#[test]
fn the_checker_catches_a_remainder_that_is_too_small() {
    // The solution ends at e² - 1 = 6.3890561, and without its remainder at 6.38871.
    for (target, truth) in [("x > 6.389", true), ("x < 6.389", false)] {
        for share in [1.0, 1e-15] {
            let text = format!(
                "DECL float x, time, delta_time; INIT time = 0; x = 0;
                TRANS time' = time + delta_time; delta_time = 2; d.x / d.time = exp(time); TARGET time > 1; {target};"
            );
            // The checker's copy of the integrator has the fault too.
            let [(formula, system), (own_formula, own_system)] = [(); 2].map(|()| {
                let (formula, system) = read(&text);
                system.field.as_ref().unwrap().remainder_share.set(share).unwrap();
                (formula, system)
            });
            let (file, depths) = (tempfile::NamedTempFile::new().unwrap(), Depths { start: 0, max: Some(1) });
            let mut certificate = Certificate::create(Some(file.path())).unwrap();
            let mut solver = ModelChecker::new(formula, system, Vec::new(), Options::default());
            let is_reached =
                matches!(solver.check(depths, None, &mut certificate, |_| {}).outcome, Outcome::Sat(_));
            certificate.finish().unwrap();
            let mut sections = Sections::open(file.path(), Deadline::default()).unwrap();
            let is_confirmed = check::system(own_formula, own_system, depths, &mut sections).is_ok();
            assert_eq!([is_reached == truth, is_confirmed], [share == 1.0; 2], "{target}, {share}");
        }
    }
}

#[test]
fn a_search_takes_up_the_boxes_of_its_last_turn() {
    let (formula, system) =
        read("DECL float x; INIT x >= 0; x <= 1; TRANS x' = 3.5 * x * (1 - x); TARGET x < -0.01;");
    let (machine, deadline) = (Machine::new(&formula, &system), Deadline::default());
    let (tubes, options) = (machine.tubes(&deadline), Options::default());
    let mut search = Search::new(&tubes, 5);
    let cover = search.resume(&tubes, 0, &options, Instant::now() + Duration::from_secs(600)).cover.unwrap();
    assert!(cover.splits.len() > 1 && cover.last == 5 && tubes.confirms(&cover));
    // A turn without any time still has all that was found before.
    let later = search.resume(&tubes, 2, &options, Instant::now()).cover.unwrap();
    assert_eq!((later.first, later.last, later.splits), (2, 5, cover.splits));
}
