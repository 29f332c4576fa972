//! The box around a planted solution is followed down to the resolution.

use super::enclose::enclose;
use super::prune::{Pruned, prune};
use super::tape::Tape;
use crate::formula::Formula;
use crate::numbers::Interval;
use crate::solver::lower::Lowering;
use crate::solver::options::Options;
use crate::solver::search::State;
use crate::solver::tests::{Generator, Instance, for_each_seed};

#[test]
fn no_box_loses_a_planted_solution() {
    let (mut halved, mut narrowed, mut disjunctions) = (0, 0, 0);
    for_each_seed(600, |rng| {
        let (mut formula, mut instance) = (Formula::default(), Instance::default());
        let (kind, inputs) = (rng.u8(..4), rng.usize(1..4));
        instance.has_extreme_numbers = kind == 0;
        let mut generator = Generator { formula: &mut formula, instance: &mut instance, rng };
        if kind < 2 {
            generator.add_formula()
        } else {
            generator.add_network(inputs, false)
        }
        let (mut lowering, mut state) = (Lowering::new(formula, &Options::default()), State::default());
        lowering.assert(&instance.constraints);
        lowering.assume(&[]);
        state.catch_up(&lowering.program, &Default::default());
        let Some(tape) = Tape::new(&lowering.program, &state.trail) else { return };
        let planted = |&(var, _): &(_, Interval)| {
            let mut terms = lowering.program.inputs.iter().filter(|input| input.1 == var);
            Some(terms.find_map(|(term, _)| instance.planted.values.get(term))?.enclosure())
        };
        let Some(point) = tape.inputs.iter().map(planted).collect::<Option<Vec<_>>>() else { return };
        let holds =
            |inputs: &[Interval; 6]| point.iter().zip(inputs).all(|(own, &range)| own.is_subset(range));
        let meets = |inputs: &[Interval; 6]| {
            point.iter().zip(inputs).all(|(own, &range)| !own.intersect(range).is_empty())
        };
        let keeps_solution = |case: usize| {
            let (mut inputs, mut values) = (tape.first_box(), Vec::new());
            while holds(&inputs) {
                enclose(&tape, &inputs, &mut values).expect("each node has a value at the solution");
                inputs = match prune(&tape, case, &inputs, &values) {
                    Pruned::Refuted => return false,
                    Pruned::Stuck => break,
                    Pruned::Narrowed(smaller) => {
                        narrowed += 1;
                        smaller
                    }
                    Pruned::Halved(halves) => {
                        halved += 1;
                        halves[usize::from(meets(&halves[1]))]
                    }
                };
                if !meets(&inputs) {
                    return false;
                }
            }
            true
        };
        assert!((0..tape.cases.len()).any(keeps_solution), "every case loses {point:?}");
        disjunctions += usize::from(tape.cases.len() > 1);
    });
    assert!(halved > 500 && narrowed > 50 && disjunctions > 0, "{halved} {narrowed} {disjunctions}");
}
