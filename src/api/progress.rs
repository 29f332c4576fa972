//! How far a search has come.

use std::fmt;
use std::sync::Arc;

use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::{Event, Observer, Value};
use crate::analysis::model;
use crate::formula::{Formula, Node, Term};
use crate::solver::{Ledger, Listener, Solver};

/// How near a query without a verdict is to one. It displays as a line for people, and serializes as the
/// `progress` of the command line's JSON.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The share of the search tree that is closed, where each split counts as halving.
    pub proved: f64,
    /// Encloses the greatest margin by which any point meets the constraints, apart from those that only
    /// limit a network's inputs. Above zero there is a solution. The low end is the margin of `closest` in
    /// plain floating point, and an end that is unknown is infinite.
    pub margin: (f64, f64),
    /// The best point so far, if there is one. While the search runs, and for a very large network,
    /// this has only its free variables.
    pub closest: Vec<(String, Value)>,
}

impl Progress {
    /// Where the solver's last query ended, with the values of these terms.
    pub(super) fn of(solver: &Solver, named: impl IntoIterator<Item = (String, Term)>) -> Self {
        let closest = solver.closest().map(|point| {
            let is_shown =
                |(_, term): &(String, Term)| solver.is_quick_to_evaluate() || point.values.contains_key(term);
            let (names, terms): (Vec<_>, Vec<_>) = named.into_iter().filter(is_shown).unzip();
            names
                .into_iter()
                .zip(model::values(solver.formula(), &terms, &point).into_iter().map(Value))
                .collect()
        });
        Self::new(&solver.ledger, closest.unwrap_or_default())
    }

    fn new(ledger: &Ledger, closest: Vec<(String, Value)>) -> Self {
        Self { proved: ledger.proved(), margin: ledger.margin(), closest }
    }
}

impl Observer {
    /// Passes a solver's progress on as events.
    pub(super) fn listener(&self) -> Listener {
        let observer = self.clone();
        Arc::new(move |formula: &Formula, ledger: &Ledger| {
            let values = ledger.closest.iter().flat_map(|(_, point)| point);
            let named = values.filter_map(|(term, value)| match formula.node(*term) {
                Node::Variable(name) => Some((name.to_string(), Value(value.clone()))),
                _ => None,
            });
            observer.notify(Event::Progress(&Progress::new(ledger, named.collect())));
        })
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:.1}% of the search is closed", ((self.proved * 1000.0).floor() / 10.0).min(99.9))?;
        // A comparison that holds or fails with equal sides has the least margin that a double can tell.
        let short =
            |end: f64| if end.abs() < 1e-300 { 0.0 } else { format!("{end:.3e}").parse().unwrap_or(end) };
        match self.margin {
            (low, high) if low.is_finite() || high.is_finite() => {
                write!(out, "; the best margin is in [{:?}, {:?}]", short(low), short(high))
            }
            _ => Ok(()),
        }
    }
}

impl Serialize for Progress {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let point = self.closest.iter().map(|(name, value)| (name.clone(), serde_json::json!(value)));
        let mut object = serializer.serialize_struct("Progress", 3)?;
        object.serialize_field("proved", &self.proved)?;
        object.serialize_field("margin", &self.margin)?;
        object.serialize_field(
            "closest",
            &Some(serde_json::Map::from_iter(point)).filter(|own| !own.is_empty()),
        )?;
        object.end()
    }
}
