//! Model checking has a section for each depth, and may end with one that covers all greater depths.

use std::ops::RangeInclusive;

use super::{Fault, Sections};
use crate::analysis::model_check::Depths;
use crate::analysis::tube::Machine;
use crate::check::{Verdict, audit_flows};
use crate::formula::Formula;
use crate::proof::QueryKind;
use crate::syntax::hys::{TransitionSystem, Unrolling};

/// What is shown about some depths.
pub struct Span {
    pub verdict: Verdict,
    pub depths: RangeInclusive<usize>,
    /// Whether all greater depths are refuted too.
    pub is_safe: bool,
}

/// Gives the depth with a run, or else the refuted depths and then the first wanted one that is open.
pub fn system(
    mut formula: Formula,
    system: TransitionSystem,
    Depths { start, max }: Depths,
    sections: &mut Sections,
) -> Result<Vec<Span>, Fault> {
    system.field.iter().for_each(|field| audit_flows(&mut formula, field));
    let (original, mut machine, mut unrolling) = (formula.clone(), None, Unrolling::new(system));
    let single = |verdict, depth| Span { verdict, depths: depth..=depth, is_safe: false };
    let is_wanted = |depth: u32| start <= depth as usize && max.is_none_or(|max| depth as usize <= max);
    // The depths from the start to just before `refuted` are refuted.
    let (mut next, mut refuted, mut is_safe) = (start, start, false);
    let mut gap = "the file ends before it".to_owned();
    while let Some(query) = sections.next()? {
        let constraints = match query {
            // An interrupted depth is taken up again.
            QueryKind::Depth(depth)
                if is_wanted(depth) && (next.saturating_sub(1)..=next).contains(&(depth as usize)) =>
            {
                while unrolling.depth() < depth as usize {
                    unrolling.add_step(&mut formula);
                }
                next = depth as usize + 1;
                [&unrolling.run[..], &unrolling.target_at(&mut formula, depth as usize)].concat()
            }
            QueryKind::Target => unrolling.any_target(),
            QueryKind::Run(depth) if depth as usize == unrolling.depth() => unrolling.run.clone(),
            // The step needs as many refuted depths as it has states before the last.
            QueryKind::Induction(steps) if steps as usize <= refuted - start => {
                Unrolling::induction_step(&mut formula, unrolling.system(), steps as usize).run
            }
            QueryKind::Cover(ref cover)
                if is_wanted(cover.last) && cover.first <= cover.last && cover.first as usize <= next =>
            {
                sections.compare_arithmetic(&formula)?;
                let machine = machine.get_or_insert_with(|| Machine::new(&original, unrolling.system()));
                if !machine.tubes(&sections.deadline).confirms(cover) {
                    return Err(sections.refusal("the tubes of its boxes do not exclude the target"));
                }
                next = next.max(cover.last as usize + 1);
                refuted =
                    refuted.max(if cover.first as usize <= refuted { cover.last as usize + 1 } else { 0 });
                continue;
            }
            QueryKind::Trial(ref trial) if is_wanted(trial.depth) => {
                sections.compare_arithmetic(&formula)?;
                let (machine, state) =
                    (Machine::new(&original, unrolling.system()), &unrolling.system().state);
                let terms = Vec::from_iter(state.iter().map(|(variable, _)| variable.term));
                let run = machine.tubes(&sections.deadline).replay(trial, &terms);
                let run =
                    run.ok_or_else(|| sections.refusal("its run is not proved to end in the target"))?;
                let named = |(step, values): (usize, Vec<_>)| {
                    state.iter().map(move |(own, _)| format!("{}@{step}", own.name)).zip(values)
                };
                sections.solution = run
                    .into_iter()
                    .enumerate()
                    .flat_map(named)
                    .filter(|(name, _)| sections.shown.is_some() && !name.contains(' '))
                    .collect();
                sections.end()?;
                return Ok(vec![single(Verdict::Sat, trial.depth as usize)]);
            }
            _ => return Err(sections.misfit()),
        };
        match (query, sections.check(&mut formula, &constraints)?) {
            (QueryKind::Depth(depth), Verdict::Sat) => {
                sections.end()?;
                return Ok(vec![single(Verdict::Sat, depth as usize)]);
            }
            (QueryKind::Depth(depth), Verdict::Unsat) if depth as usize == refuted => refuted += 1,
            (QueryKind::Depth(depth), Verdict::Nothing(reason)) if depth as usize == refuted => gap = reason,
            (QueryKind::Target | QueryKind::Run(_), Verdict::Unsat) => is_safe |= refuted == next,
            (QueryKind::Induction(_), Verdict::Unsat) => is_safe = true,
            _ => {}
        }
    }
    let mut spans = Vec::new();
    if refuted > start {
        spans.push(Span { verdict: Verdict::Unsat, depths: start..=refuted - 1, is_safe });
    }
    if refuted == start || (!is_safe && max.is_some_and(|max| refuted <= max)) {
        spans.push(single(Verdict::Nothing(gap), refuted));
    }
    Ok(spans)
}
