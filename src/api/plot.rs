//! The picture of a transition system's runs.

use std::path::Path;

use super::job::Job;
use super::{Error, ErrorKind, files};
use crate::analysis::model_check::ModelChecker;
use crate::analysis::tube::Machine;
use crate::formula::Term;
use crate::solver::Deadline;
use crate::syntax::hys::Variable;

/// A picture shows at most so many steps, since a search without a last depth may get very far.
const MAX_STEPS: usize = 2000;

pub(super) struct Canvas<'a> {
    path: &'a Path,
    machine: Machine,
    axes: [usize; 2],
    names: [&'a str; 2],
}

impl Job<'_> {
    /// Finds the axes before the search, so that a wrong name costs no time.
    pub(super) fn canvas<'a>(
        &self,
        path: &'a Path,
        checker: &ModelChecker,
        variables: &'a [Variable],
    ) -> Result<Canvas<'a>, Error> {
        let machine = checker.machine();
        let states: Vec<&Variable> =
            variables.iter().filter(|own| machine.axes([own.term; 2]).is_some()).collect();
        let named = |name: &str| states.iter().copied().find(|own| *own.name == *name);
        let mut defaults =
            named("time").into_iter().chain(states.iter().copied().filter(|own| *own.name != *"time"));
        let chosen = match &self.settings.axes {
            Some(names) => names.each_ref().map(|name| named(name)),
            None => [defaults.next(), defaults.next()],
        };
        let found = chosen[0].zip(chosen[1]).and_then(|(across, up)| {
            Some((machine.axes([across.term, up.term])?, [&*across.name, &*up.name]))
        });
        let Some((axes, names)) = found else {
            let names: Vec<&str> = states.iter().map(|own| &*own.name).collect();
            return Err(ErrorKind::Setting.with(format_args!(
                "a plot needs two variables of the state, which has: {}",
                names.join(", ")
            )));
        };
        Ok(Canvas { path, machine, axes, names })
    }

    pub(super) fn draw(
        &self,
        canvas: Canvas,
        checker: &ModelChecker,
        target: &[Term],
        depth: usize,
    ) -> Result<(), Error> {
        let (Canvas { path, machine, axes, names }, deadline) =
            (canvas, Deadline::new(None, &self.options.stop));
        let picture =
            machine.plot(axes, names, target, depth.min(MAX_STEPS), checker.cover.as_ref(), &deadline);
        files::save(path, |out| out.write_all(picture.as_bytes()))
    }
}
