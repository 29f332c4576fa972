//! Model checking has a section for each depth, and may end with one that covers all greater depths.

use std::ops::RangeInclusive;

use super::{Fault, Sections};
use crate::analysis::model_check::Depths;
use crate::check::Verdict;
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
    let mut unrolling = Unrolling::new(system);
    let single = |verdict, depth| Span { verdict, depths: depth..=depth, is_safe: false };
    // The depths from the start to just before `refuted` are refuted.
    let (mut next, mut refuted, mut is_safe) = (start, start, false);
    let mut gap = "the file ends before it".to_owned();
    while let Some(query) = sections.next()? {
        let constraints = match query {
            QueryKind::Depth(depth) if depth as usize == next && max.is_none_or(|max| next <= max) => {
                while unrolling.depth() < depth as usize {
                    unrolling.add_step(&mut formula);
                }
                next += 1;
                [&unrolling.run[..], &unrolling.target_at(&mut formula, depth as usize)].concat()
            }
            QueryKind::Target => unrolling.any_target(),
            QueryKind::Run(depth) if depth as usize == unrolling.depth() => unrolling.run.clone(),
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
