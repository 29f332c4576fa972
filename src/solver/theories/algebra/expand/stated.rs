//! The constraints as the formula states them, for a procedure that has no use for the bounds of a box.

use super::functions::Application;
use super::{Reading, Scope};
use crate::formula::{Function, Sort};
use crate::numbers::ball::Ball;
use crate::numbers::{Interval, Number};
use crate::solver::cdcl::Trail;
use crate::solver::limit::Deadline;
use crate::solver::program::{Op, Program};
use crate::solver::proof_log::Derivation;
use crate::solver::theories::algebra::{Fact, Polynomial, Sign, joined};
use crate::solver::theories::composites::is_stand_in;
use crate::solver::theories::simplex::fragment::Fragment;
use crate::solver::tunables::{
    FREE_READING_TICKS, MAX_FIXED_WIDTH, MAX_SUBSTITUTED_TERMS, PRECISE_LINE_BITS, TICKS_PER_CLEARED_TERM,
};

/// The facts have no derivations and no denominators. There are none if the deadline comes first, or if reading them
/// takes far more than the `budget`. Also gives the ticks that it took.
pub fn stated(
    program: &Program,
    trail: &Trail,
    (base, budget): (usize, u64),
    deadline: &Deadline,
) -> (Option<Vec<Fact>>, u64) {
    let first_split =
        (base + 1..=trail.level()).find(|&level| program.sort(trail.decision(level).var()) != Sort::Bool);
    let prefix = trail
        .entries()
        .partition_point(|entry| first_split.is_none_or(|split| (entry.level as usize) < split));
    let (fragment, scanning) = (Fragment::new(program), (program.size() + trail.entries().len()) as u64 / 4);
    let Reading { mut facts, applications, work, .. } =
        match Reading::new(program, &fragment, trail, Scope::Stated(prefix), (budget, deadline)) {
            Ok(reading) => reading,
            Err(work) => return (None, scanning + 2 * work),
        };
    if is_pinned(program, trail) {
        let transcendental = applications.iter().filter(|own| own.function.is_transcendental());
        facts.extend(transcendental.filter_map(|own| precise_lines(program, trail, own)).flatten());
    }
    let mut clearing = 0;
    for inverse in applications.iter().rev().filter(|own| own.function == Function::Reciprocal) {
        let Op::Apply(_, divisor) = *program.op(inverse.var) else { unreachable!("it is an application") };
        // The reasons of an application put its argument on one side of zero.
        let sign = Polynomial::constant(if trail.range(divisor).hi > 0.0 { 1 } else { -1 });
        let size = &inverse.argument * &sign;
        for fact in facts.iter_mut().filter(|fact| fact.polynomial.degree_in(inverse.var) > 0) {
            if let Some(cleared) =
                fact.polynomial.substituted(inverse.var, &sign, &size, MAX_SUBSTITUTED_TERMS)
            {
                clearing += TICKS_PER_CLEARED_TERM * cleared.terms().len() as u64;
                (fact.polynomial, fact.reasons) = (cleared, joined(&[&fact.reasons, &inverse.reasons]));
            }
        }
        if clearing > budget + FREE_READING_TICKS {
            return (None, scanning + 2 * work + clearing);
        }
        facts.push(Fact::new(size, Sign::Positive, &[&inverse.reasons], Derivation::default()));
    }
    let terms: usize = facts.iter().map(|fact| 8 + fact.polynomial.terms().len()).sum();
    (Some(facts), scanning + 2 * work + terms as u64)
}

/// Whether the box is so narrow that doubles can tell nothing more about it.
pub fn is_pinned(program: &Program, trail: &Trail) -> bool {
    let is_narrow =
        |range: Interval| range.is_bounded() && range.width() <= MAX_FIXED_WIDTH * range.magnitude();
    program.free.iter().all(|&var| is_narrow(trail.range(var)) || is_stand_in(program, trail, var))
}

/// Two parallel lines around a function, by the mean value theorem from a value in high precision. Their
/// distance is about the square of the argument's width, so on a few doubles they hold twice a double's digits.
fn precise_lines(program: &Program, trail: &Trail, application: &Application) -> Option<[Fact; 2]> {
    let Op::Apply(function, x) = *program.op(application.var) else { unreachable!("it is an application") };
    let range = Some(trail.range(x)).filter(|range| range.is_bounded())?;
    let (centre, exact) = (range.centre(), Number::from_f64);
    let slopes =
        Some(function.slopes(range.hull(Interval::point(centre)))).filter(|slopes| slopes.is_bounded())?;
    let ball = |value: f64| Some(Ball::new(&exact(value)?, PRECISE_LINE_BITS));
    let value = ball(centre).and_then(|centre| function.with(|rules| rules.precise_image(&centre)))?;
    let (rough, slope) = (value.enclosure().centre(), slopes.centre());
    let rest = (&value - &ball(rough)?).enclosure()
        + (slopes - Interval::point(slope)) * (range - Interval::point(centre));
    let constant = |value: f64| exact(value).map(Polynomial::constant);
    let line = &constant(rough)? + &(&application.argument - &constant(centre)?).scaled(&exact(slope)?);
    let excess = &Polynomial::monomial(&[application.var]) - &line;
    let reasons = [&application.reasons[..], &x.within(range)];
    let rooms = [&excess - &constant(rest.lo)?, &constant(rest.hi)? - &excess];
    Some(rooms.map(|room| Fact::new(room, Sign::Nonnegative, &reasons, Derivation::default())))
}
