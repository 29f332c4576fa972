//! The answer to a model checking problem.

use icpsolve::{Answer, Verdict};

use super::verdict_line;

pub fn verdict(answer: &Answer, depth: usize) -> String {
    match answer.verdict {
        Verdict::Sat => "UNSAFE\n".into(),
        Verdict::Unsat if answer.safe => "SAFE\n".into(),
        // To iSAT3's users a bare UNKNOWN says that every depth was refuted.
        Verdict::Unsat => "UNKNOWN\n".into(),
        Verdict::Unknown => format!("UNKNOWN (depth {depth} is undecided)\n"),
        other => verdict_line(other),
    }
}

pub fn explanation(answer: &Answer, start: usize, depth: usize) -> String {
    match answer.verdict {
        Verdict::Sat => format!("This run reaches the target at depth {depth}.\n"),
        Verdict::Candidate => format!("A run near this one may reach the target at depth {depth}.\n"),
        Verdict::Unsat if answer.safe => format!("No run reaches the target at any depth from {start} on.\n"),
        Verdict::Unsat => format!("No run reaches the target at any depth from {start} to {depth}.\n"),
        Verdict::Timeout => format!("The time ran out at depth {depth}.\n"),
        _ => String::new(),
    }
}

/// `table` is empty unless induction has failed.
pub fn induction_failure(table: String) -> String {
    let advice = "Induction fails at this step into the target. If its first state cannot be reached, add that to TARGET.\n";
    if table.is_empty() { table } else { table + advice }
}
