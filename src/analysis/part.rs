//! The file that names one part of a query. A remainder is a folder of these.

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::atomic_file;
use crate::formula::{Formula, Term};
use crate::input;
use crate::proof::{self, Cube, Name, Names};
use crate::solver::Solver;

const HEADER: &[u8] = b"icpsolve part 1\n";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    /// The name of all the query's constraints together.
    pub query: Name,
    /// Whether the run that wrote it had refuted this part.
    pub is_closed: bool,
    pub cube: Cube,
}

impl Part {
    /// The parts of a query that the solver has left undecided. If it was asked about the cube `within`,
    /// they divide only that.
    pub fn all(solver: &Solver, constraints: &[Term], within: &Cube) -> Vec<Self> {
        let names = Names::of(solver.formula(), constraints);
        let query = names.join(constraints);
        let part = |(cube, is_closed): (Cube, bool)| Self {
            query,
            is_closed,
            cube: Cube([&within.0[..], &cube.0].concat()),
        };
        let mut parts: Vec<Self> = solver.remainder(&names).into_iter().map(part).collect();
        // A short path is a large part, which should start first.
        parts.sort_by_key(|part| (part.is_closed, part.cube.0.len()));
        parts
    }

    pub fn read(path: &Path) -> io::Result<Self> {
        let bytes = input::read(path)?;
        let part = bytes.strip_prefix(HEADER).and_then(|record| postcard::from_bytes(record).ok());
        part.ok_or_else(|| io::Error::other("this is no part that --remainder wrote, or it is damaged"))
    }

    pub fn save(&self, path: &Path) -> io::Result<()> {
        atomic_file::save(path, |out| out.write_all(&[HEADER, &proof::encode(self)].concat()))
    }

    /// What it adds to the query's constraints.
    pub fn constraints(
        &self,
        formula: &mut Formula,
        constraints: &[Term],
    ) -> Result<Vec<Term>, &'static str> {
        let names = Names::of(formula, constraints);
        let own = (names.join(constraints) == self.query).then(|| self.cube.constraints(formula, &names));
        own.flatten()
            .ok_or("this is a part of another query; an input or an option has changed since it was written")
    }
}
