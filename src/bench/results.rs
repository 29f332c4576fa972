//! A campaign's table: a row for each instance, and a column for each configuration.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use super::campaign::{Campaign, Cell};
use super::measurement::{Check, Measurement, Verdict, duration};
use super::remainder::JOINED;
use super::run::Run;
use super::suite::Instance;

pub struct Results {
    pub campaign: Campaign,
    pub measured: BTreeMap<Cell, Measurement>,
}

/// One question of a campaign, for its dossier.
pub struct Row {
    pub run: Run,
    /// The file is missing if the query left none.
    pub proof: PathBuf,
    pub remarks: Vec<String>,
}

impl Results {
    /// Each row under its first configuration with a verdict, or a remainder as a whole. `None` unless the
    /// certificates were kept.
    pub fn rows(&self) -> Option<Vec<Row>> {
        let joined = self.campaign.proofs.as_ref()?.with_file_name(JOINED);
        if self.joined().is_some() {
            return Some(vec![Row {
                run: self.campaign.run(Cell { row: 0, column: 0 }),
                proof: joined,
                remarks: self.faults(),
            }]);
        }
        let row = |row| {
            let best = self
                .row(row)
                .min_by_key(|(_, own)| (!own.verdict.is_decided(), own.check != Some(Check::Confirmed)));
            let cell = best.map_or(Cell { row, column: 0 }, |(cell, _)| cell);
            let open = best.filter(|(_, own)| !own.verdict.is_decided());
            let ending = open
                .map(|(_, own)| format!("the run ended in {} after {}", own.verdict, duration(own.seconds)));
            let remarks = self.cells_of(row).filter_map(|cell| self.fault(cell)).chain(ending).collect();
            Some(Row { run: self.campaign.run(cell), proof: self.campaign.proof(cell)?, remarks })
        };
        (0..self.campaign.instances.len()).map(row).collect()
    }

    /// The queries still to run. An instance's configurations are neighbours, so they meet the same load.
    pub fn pending(&self) -> Vec<Cell> {
        let all = (0..self.campaign.instances.len()).flat_map(|row| self.cells_of(row));
        all.filter(|cell| !self.measured.contains_key(cell)).collect()
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = (Cell, &Measurement)> {
        self.cells_of(row).filter_map(|cell| Some((cell, self.measured.get(&cell)?)))
    }

    pub fn column(&self, column: usize) -> impl Iterator<Item = &Measurement> {
        self.measured.iter().filter(move |(cell, _)| cell.column == column).map(|(_, measured)| measured)
    }

    pub fn count(&self, column: usize, verdict: Verdict) -> usize {
        self.column(column).filter(|measured| measured.verdict == verdict).count()
    }

    /// How many answers the checker confirmed, if the campaign checks them.
    pub fn confirmed(&self, column: usize) -> Option<usize> {
        let confirmed = self.column(column).filter(|measured| measured.check == Some(Check::Confirmed));
        self.campaign.checks.then(|| confirmed.count())
    }

    /// How many results each build of the solver gave.
    pub fn builds(&self) -> BTreeMap<u32, usize> {
        let mut counts = BTreeMap::new();
        for build in self.measured.values().filter_map(|measured| measured.build) {
            *counts.entry(build).or_default() += 1;
        }
        counts
    }

    /// The verdicts that occur.
    pub fn verdicts(&self) -> Vec<Verdict> {
        let occurs = |verdict: &Verdict| self.measured.values().any(|measured| measured.verdict == *verdict);
        Verdict::ALL.into_iter().filter(occurs).collect()
    }

    pub fn seconds(&self, column: usize) -> f64 {
        self.column(column).map(|measured| measured.seconds).sum()
    }

    /// The seconds of each decided query, the quickest first.
    pub fn decided(&self, column: usize) -> Vec<f64> {
        let decided = self.column(column).filter(|measured| measured.verdict.is_decided());
        let mut seconds: Vec<f64> = decided.map(|measured| measured.seconds).collect();
        seconds.sort_by(f64::total_cmp);
        seconds
    }

    /// What this query's verdict contradicts: the known answer or, without one, another configuration.
    pub fn contradicted(&self, cell: Cell) -> Option<String> {
        let verdict = self.measured.get(&cell)?.verdict;
        if let Some(expected) = self.campaign.instances[cell.row].expected {
            return verdict.contradicts(expected).then(|| "the known answer".into());
        }
        let (other, _) = self.row(cell.row).find(|(_, other)| verdict.contradicts(other.verdict))?;
        Some(self.campaign.configurations[other.column].to_string())
    }

    /// Why this query fails the campaign, if it does.
    pub fn fault(&self, cell: Cell) -> Option<String> {
        let Measurement { verdict, check, remark, .. } = self.measured.get(&cell)?;
        let cause = match verdict {
            Verdict::Error => remark.clone(),
            _ if *check == Some(Check::Refused) => {
                format!("the checker does not confirm {verdict}: {remark}")
            }
            _ => format!("{verdict} contradicts {}", self.contradicted(cell)?),
        };
        let (title, name) =
            (self.campaign.instances[cell.row].title(), &self.campaign.configurations[cell.column]);
        Some(format!("row {} ({title}) under {name}: {cause}", cell.row))
    }

    pub fn faults(&self) -> Vec<String> {
        self.measured.keys().filter_map(|&cell| self.fault(cell)).collect()
    }

    /// A sentence for each question that no configuration has settled.
    pub fn undecided(&self) -> Vec<String> {
        let doubt = |verdict: Verdict, is_vacuous: bool, is_confirmed: bool| match verdict {
            _ if !verdict.is_decided() => Some(format!("is not decided: {verdict}")),
            _ if is_vacuous => Some("is unsat only because no input meets its constraints".into()),
            _ => (self.campaign.checks && !is_confirmed).then(|| "has no confirmed certificate".into()),
        };
        if let Some(joined) = self.joined() {
            let doubt = doubt(joined.verdict, joined.is_vacuous, joined.is_confirmed);
            return doubt.map(|doubt| format!("the whole query {doubt}")).into_iter().collect();
        }
        let sentence = |(row, instance): (usize, &Instance)| {
            let doubts = self
                .row(row)
                .map(|(_, own)| doubt(own.verdict, own.is_vacuous(), own.check == Some(Check::Confirmed)));
            let first = doubts.collect::<Option<Vec<String>>>()?.into_iter().next();
            Some(format!("row {row} ({}) {}", instance.title(), first.as_deref().unwrap_or("has no result")))
        };
        self.campaign.instances.iter().enumerate().filter_map(sentence).collect()
    }

    fn cells_of(&self, row: usize) -> impl Iterator<Item = Cell> + use<> {
        (0..self.campaign.configurations.len()).map(move |column| Cell { row, column })
    }
}

/// A line of totals for each configuration.
impl fmt::Display for Results {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Campaign { configurations, instances, .. } = &self.campaign;
        let width = configurations.iter().map(|name| name.to_string().len()).max().unwrap_or(0);
        let (verdicts, total) = (self.verdicts(), instances.len());
        for (column, name) in configurations.iter().enumerate() {
            let count = |&verdict: &Verdict| format!("{} {verdict}", self.count(column, verdict));
            let counts = verdicts.iter().map(count).collect::<Vec<_>>().join(", ");
            let (decided, seconds) = (self.decided(column).len(), self.seconds(column));
            write!(out, "{name:width$}  {decided} of {total} decided in {seconds:.2} s: {counts}")?;
            if let vacuous @ 1.. = self.column(column).filter(|measured| measured.is_vacuous()).count() {
                write!(out, "; {vacuous} vacuous")?;
            }
            if let Some(confirmed) = self.confirmed(column) {
                write!(out, "; {confirmed} confirmed by the checker")?;
            }
            writeln!(out)?;
        }
        if let Some(joined) = self.joined() {
            let vacuous = if joined.is_vacuous { ", but vacuous" } else { "" };
            let confirmed = if joined.is_confirmed { ", confirmed by the checker" } else { "" };
            writeln!(out, "the whole query: {}{vacuous}{confirmed}", joined.verdict)?;
        }
        self.joined_certificate()
            .iter()
            .try_for_each(|path| writeln!(out, "certificate: {}", path.display()))?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::{Configuration, read_suite};

    /// A sound solver never disagrees with itself, so no run of the program can show this.
    #[test]
    fn opposite_verdicts_of_two_configurations_are_both_faults() {
        let folder = tempfile::tempdir().unwrap();
        let suite = folder.path().join("suite.csv");
        std::fs::write(&suite, ",a.hys,1\n").unwrap();
        let sums = ["flat", "balanced", "chain"].map(String::from);
        let campaign = Campaign {
            program: "icpsolve".into(),
            instances: read_suite(&suite, None).unwrap(),
            suite,
            configurations: Configuration::product(&[("--sums", &sums)]),
            flags: Vec::new(),
            memory_megabytes: 1,
            checks: false,
            proofs: None,
        };
        let measured = ["sat", "candidate", "unsat"].into_iter().enumerate().map(|(column, verdict)| {
            let fields =
                serde_json::json!({"verdict": verdict, "seconds": 1, "peak_megabytes": 1, "remark": ""});
            (Cell { row: 0, column }, serde_json::from_value(fields).unwrap())
        });
        assert_eq!(
            Results { campaign, measured: measured.collect() }.faults(),
            [
                "row 0 (a.hys) under flat: sat contradicts chain",
                "row 0 (a.hys) under chain: unsat contradicts flat"
            ]
        );
    }
}
