//! `--minimize` and `--maximize`, and the bounds on the optimum.

use icpsolve::Direction;
use serde_json::{Value as Json, json};

// A doc comment here would replace the description of each command that has these options.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(multiple = false)]
pub struct Goal {
    /// Enclose the least value of TERM over all solutions
    #[arg(long, value_name = "TERM", allow_hyphen_values = true)]
    minimize: Option<String>,
    /// Enclose the greatest value of TERM over all solutions
    #[arg(long, value_name = "TERM", allow_hyphen_values = true)]
    maximize: Option<String>,
}

impl Goal {
    pub fn objective(&self) -> Option<(Direction, String)> {
        let minimum = self.minimize.clone().map(|term| (Direction::Minimise, term));
        minimum.or_else(|| self.maximize.clone().map(|term| (Direction::Maximise, term)))
    }

    /// The bounds that an answer has for this goal.
    pub fn bounds(&self, optimum: Option<(f64, f64)>, converged: bool) -> Bounds {
        Bounds::new(self.objective().map(|(direction, _)| direction), optimum, converged)
    }
}

/// The bounds on an optimum, as they are printed. A plain query has none, and prints nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds {
    optimum: Option<(Direction, (f64, f64))>,
    converged: bool,
    is_unbounded: bool,
}

impl Bounds {
    pub fn new(direction: Option<Direction>, optimum: Option<(f64, f64)>, converged: bool) -> Self {
        Self { optimum: direction.zip(optimum), converged, is_unbounded: false }
    }

    pub fn unbounded(self, is_unbounded: bool) -> Self {
        Self { is_unbounded, ..self }
    }

    /// Whether there are bounds that are not narrowed to the tolerance.
    pub fn are_wide(self) -> bool {
        self.optimum.is_some() && !self.converged
    }

    /// A line for people, which starts with `prefix`.
    pub fn line(self, prefix: &str) -> String {
        let Some((direction, (low, high))) = self.optimum else { return String::new() };
        let name = if direction == Direction::Minimise { "minimum" } else { "maximum" };
        let note = match (self.converged, low.is_finite() && high.is_finite()) {
            (true, _) => "",
            (false, false) if self.is_unbounded => " (proved to be unbounded)",
            (false, true) => " (not narrowed to the tolerance)",
            (false, false) => " (no finite bound was proved)",
        };
        let (left, right) =
            (if low.is_finite() { '[' } else { '(' }, if high.is_finite() { ']' } else { ')' });
        format!("{prefix}{name} in {left}{low:?}, {high:?}{right}{note}\n")
    }

    /// The fields of the JSON object.
    pub fn fields(self) -> impl Iterator<Item = (String, Json)> {
        self.optimum.into_iter().flat_map(move |(_, ends)| {
            let unbounded = self.is_unbounded.then(|| ("unbounded".into(), true.into()));
            [("bounds".into(), json!(ends)), ("converged".into(), self.converged.into())]
                .into_iter()
                .chain(unbounded)
        })
    }
}
