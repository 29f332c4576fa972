//! Model checking has a section for each depth, and may end with one that covers all greater depths.

use serde_json::json;

use super::{Args, Report, Sections};
use crate::check::Verdict;
use crate::cli::Failure;
use crate::formula::Formula;
use crate::proof::Query;
use crate::syntax::hys::{TransitionSystem, Unrolling};

pub fn check(
    mut formula: Formula,
    system: TransitionSystem,
    args: &Args,
    sections: &mut Sections,
    report: &mut Report,
) -> Result<(), Failure> {
    let (mut unrolling, start) = (Unrolling::new(system), args.start_depth);
    // The depths from the start to just before `refuted` are refuted.
    let (mut next, mut refuted, mut is_safe) = (start, start, false);
    let mut gap = "the file ends before it".to_owned();
    while let Some(query) = sections.next()? {
        let constraints = match query {
            Query::Depth(depth) if depth == next && args.max_depth.is_none_or(|max| depth <= max) => {
                while unrolling.depth() < depth as usize {
                    unrolling.add_step(&mut formula);
                }
                next += 1;
                [&unrolling.run[..], &unrolling.target_at(&mut formula, depth as usize)].concat()
            }
            Query::Target => unrolling.any_target(),
            Query::Run(depth) if depth as usize == unrolling.depth() => unrolling.run.clone(),
            _ => return Err(sections.misfit()),
        };
        match (query, sections.check(&mut formula, &constraints)?) {
            (Query::Depth(depth), Verdict::Sat) => {
                sections.end()?;
                return report.print(&Verdict::Sat, &format!(" at depth {depth}"), json!({"depth": depth}));
            }
            (Query::Depth(depth), Verdict::Unsat) if depth == refuted => refuted += 1,
            (Query::Depth(depth), Verdict::Nothing(reason)) if depth == refuted => gap = reason,
            (Query::Target | Query::Run(_), Verdict::Unsat) => is_safe |= refuted == next,
            _ => {}
        }
    }
    if refuted > start {
        let (depth, end) = (refuted - 1, if is_safe { "on".into() } else { format!("to {}", refuted - 1) });
        report.print(
            &Verdict::Unsat,
            &format!(" from depth {start} {end}"),
            json!({"depth": depth, "safe": is_safe}),
        )?;
    }
    if refuted == start || (!is_safe && args.max_depth.is_some_and(|max| refuted <= max)) {
        report.print(&Verdict::Nothing(gap), &format!(" at depth {refuted}"), json!({"depth": refuted}))?;
    }
    Ok(())
}
