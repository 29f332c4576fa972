//! What a solver has done so far.

use serde::Serializer;
use serde::ser::SerializeMap;

/// Counts over all of a solver's queries and threads.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Statistics {
    /// Time spent finding definitions, rewriting and building rows.
    pub lower_seconds: f64,
    pub variables: u64,
    pub free_variables: u64,
    pub decisions: u64,
    pub conflicts: u64,
    pub propagations: u64,
    pub learned_clauses: u64,
    pub restarts: u64,
    pub relaxations: u64,
    pub relaxation_conflicts: u64,
    pub witness_checks: u64,
    pub ticks: u64,
    /// For each theory and each search for a witness that has done anything.
    #[serde(rename = "effort", serialize_with = "shares")]
    pub efforts: Vec<Effort>,
}

/// What a theory, or another part of the search, has cost and found.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    pub name: &'static str,
    pub ticks: u64,
    /// Those that it found, and those that followed from its deductions before the next decision.
    pub conflicts: u64,
}

impl Effort {
    pub fn of(name: &'static str) -> Self {
        Self { name, ticks: 0, conflicts: 0 }
    }
}

impl Statistics {
    pub fn add_effort(&mut self, effort: Effort) {
        self.ticks += effort.ticks;
        match self.efforts.iter_mut().find(|own| own.name == effort.name) {
            Some(own) => {
                (own.ticks, own.conflicts) = (own.ticks + effort.ticks, own.conflicts + effort.conflicts)
            }
            None => self.efforts.extend((effort.ticks + effort.conflicts > 0).then_some(effort)),
        }
    }

    /// The work done since an earlier reading of the same solver.
    pub fn since(&self, before: &Self) -> Self {
        let mut work = Self {
            lower_seconds: self.lower_seconds - before.lower_seconds,
            ticks: 0,
            efforts: Vec::new(),
            ..*self
        };
        work.counts_mut().into_iter().zip(before.counts()).for_each(|(count, earlier)| *count -= earlier);
        for &Effort { name, ticks, conflicts } in &self.efforts {
            let earlier =
                before.efforts.iter().copied().find(|own| own.name == name).unwrap_or(Effort::of(name));
            work.add_effort(Effort {
                name,
                ticks: ticks - earlier.ticks,
                conflicts: conflicts - earlier.conflicts,
            });
        }
        work
    }

    fn counts(&self) -> [u64; 8] {
        Self { efforts: Vec::new(), ..*self }.counts_mut().map(|count| *count)
    }

    fn counts_mut(&mut self) -> [&mut u64; 8] {
        [
            &mut self.decisions,
            &mut self.conflicts,
            &mut self.propagations,
            &mut self.learned_clauses,
            &mut self.restarts,
            &mut self.relaxations,
            &mut self.relaxation_conflicts,
            &mut self.witness_checks,
        ]
    }
}

/// Adds the counts of the search. The figures of lowering stay.
impl std::ops::AddAssign<&Self> for Statistics {
    fn add_assign(&mut self, other: &Self) {
        self.counts_mut().into_iter().zip(other.counts()).for_each(|(count, more)| *count += more);
        other.efforts.iter().for_each(|&effort| self.add_effort(effort));
    }
}

/// As a map from each name to its share of the ticks, to four decimals, and its conflicts.
fn shares<S: Serializer>(efforts: &[Effort], serializer: S) -> Result<S::Ok, S::Error> {
    let total = efforts.iter().map(|effort| effort.ticks).sum::<u64>().max(1) as f64;
    let mut map = serializer.serialize_map(Some(efforts.len()))?;
    for Effort { name, ticks, conflicts } in efforts {
        let share = (1e4 * *ticks as f64 / total).round() / 1e4;
        map.serialize_entry(name, &serde_json::json!({ "share": share, "conflicts": conflicts }))?;
    }
    map.end()
}
