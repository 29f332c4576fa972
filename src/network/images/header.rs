//! Which column of a CSV file holds the class.
//!
//! The user, the header or the convention that labels come first chooses the column. The values never
//! choose one, but they cast doubt on the convention if another column could hold the classes too.

use std::fmt;

use rustc_hash::FxHashSet;

use super::scaling::is_picture;
use super::{Fault, Origin, Reading};

/// What a header may call the labels.
const LABEL_NAMES: [&str; 4] = ["label", "labels", "class", "target"];

/// A column of a CSV file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Column {
    /// Counted from 0.
    pub position: usize,
    /// Its name, if the file has a header.
    pub name: Option<String>,
}

impl fmt::Display for Column {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.name, self.position) {
            (Some(name), _) => write!(out, "the column {name:?}"),
            (None, 0) => write!(out, "the first column"),
            (None, position) => write!(out, "column {position} (counted from 0)"),
        }
    }
}

pub fn is_label_name(name: &str) -> bool {
    LABEL_NAMES.iter().any(|known| name.eq_ignore_ascii_case(known))
}

/// The roles of a file's columns.
pub struct Columns {
    /// 1 if the first column only numbers the rows, and otherwise 0.
    pub skipped: usize,
    /// The labels, or for regression the target, if there is such a column.
    pub label: Option<Column>,
    /// Those of the inputs, if each has one.
    pub names: Vec<String>,
    pub origin: Origin,
    /// If only the convention chose the label: that column, and then the others that could be meant.
    /// Each has its different values so far, and it drops out once these cannot be classes.
    candidates: Vec<(Column, FxHashSet<usize>)>,
    classes: usize,
}

impl Columns {
    /// `headings` are the rows of names above the values, such as a header and a row of units. The first
    /// row of values has `width` cells.
    pub fn new(
        headings: &[Vec<String>],
        inputs: usize,
        width: usize,
        reading: &Reading,
    ) -> Result<Self, Fault> {
        let wanted = reading.label_column.as_deref();
        let names_label = |name: &String| wanted.map_or(is_label_name(name), |wanted| name == wanted);
        let header = headings.iter().find(|names| names.iter().any(names_label)).or(headings.first());
        let names = header.map_or(&[][..], |names| names);
        let has_none = wanted == Some("none") && !names.iter().any(names_label);
        let (wanted, is_regression) = (wanted.filter(|_| !has_none), reading.tolerance.is_some());
        // Otherwise a table that lacks a feature would pass for one without labels.
        let may_have_none = has_none || is_regression || reading.labels.is_some();
        // pandas and R write their row numbers under an empty name.
        let has_room = names.len() == inputs + 2 || (may_have_none && names.len() == inputs + 1);
        let skipped = usize::from(has_room && names[0].is_empty());
        let shows_label = width > skipped + inputs || wanted.is_some() || names.iter().any(names_label);
        let has_label = !has_none && (shows_label || !may_have_none);
        let column = |position| Column {
            position,
            name: names.get(position).filter(|name: &&String| !name.is_empty()).cloned(),
        };
        let all: Vec<Column> = (skipped..skipped + inputs + usize::from(has_label)).map(column).collect();
        let named = match wanted {
            Some(wanted) => Some(find(&all, wanted)?),
            None if has_label => named_by_header(&all)?,
            None => None,
        };
        // Any column of numbers could be a target, so no convention chooses one.
        if is_regression && has_label && named.is_none() {
            return Err(Fault::DoubtfulTarget);
        }
        let label = has_label.then(|| named.unwrap_or(&all[0]).clone());
        let features = || all.iter().filter(|column| Some(*column) != label.as_ref());
        let origin = origin(features().flat_map(|column| &column.name));
        let names: Option<_> = features().map(|column| column.name.clone()).collect();
        let candidates = match origin {
            _ if named.is_some() || !has_label => Vec::new(),
            Origin::Features => all,
            _ => vec![all[0].clone(), all[inputs].clone()],
        };
        let candidates = candidates.into_iter().map(|column| (column, FxHashSet::default())).collect();
        Ok(Self {
            skipped,
            label,
            names: names.unwrap_or_default(),
            origin,
            candidates,
            classes: reading.classes.unwrap_or(usize::MAX),
        })
    }

    /// Takes a row's cells, each with its position, without the skipped one.
    pub fn note(&mut self, cells: &[(usize, &str)], reading: &Reading) {
        self.candidates.retain_mut(|(column, values)| {
            // Classes may be counted from 1, which is an error of its own but no reason to look elsewhere.
            let own = reading.class(cells[column.position - self.skipped].1);
            values.extend(own);
            Some(&*column) == self.label.as_ref()
                || (own.is_some_and(|own| own <= self.classes) && values.len() <= self.classes)
        });
    }

    /// Refuses a label column that only the convention chose, if another column is as likely.
    pub fn check(&self, shape: &[usize]) -> Result<(), Fault> {
        let Some(((label, labels), others)) = self.candidates.split_first() else { return Ok(()) };
        let is_as_likely = |values: &FxHashSet<usize>| match self.origin {
            Origin::Features => true,
            // The corners of pictures are mostly blank, so there the labels are whichever end varies.
            _ if is_picture(shape) => values.len() > 1 && labels.len() == 1 && labels.contains(&0),
            _ => values.len() > 1,
        };
        let Some((rival, _)) = others.iter().rfind(|(_, values)| is_as_likely(values)) else { return Ok(()) };
        Err(doubt(label, rival))
    }
}

fn doubt(one: &Column, other: &Column) -> Fault {
    Fault::DoubtfulLabel(format!("both {one} and {other} could"), other.position.to_string())
}

/// The column that `--label` means. A name counts before a position.
fn find<'a>(all: &'a [Column], wanted: &str) -> Result<&'a Column, Fault> {
    let (first, last) = (&all[0], &all[all.len() - 1]);
    let cause = match named(all, |name| name.eq_ignore_ascii_case(wanted))[..] {
        [only] => return Ok(only),
        [_, _, ..] => "several columns have this name, so give a position, counted from 0".into(),
        [] if wanted == "last" => return Ok(last),
        [] => match all.iter().find(|column| wanted.parse() == Ok(column.position)) {
            Some(column) => return Ok(column),
            None => format!(
                "no column has this name, and the positions are {} to {}",
                first.position, last.position
            ),
        },
    };
    Err(Fault::NoSuchColumn(wanted.into(), cause))
}

/// The one column with a name for labels, or else the one at either end that is not numbered like the rest.
fn named_by_header(all: &[Column]) -> Result<Option<&Column>, Fault> {
    let (first, last) = (&all[0], &all[all.len() - 1]);
    let stands_out = |own: &&Column| {
        let is_numbered = |column: &Column| column.name.as_deref().is_some_and(has_digit);
        own.name.is_some() && all.iter().all(|column| is_numbered(column) == (column != *own))
    };
    match named(all, is_label_name)[..] {
        [] => Ok([first, last].into_iter().find(stands_out).filter(|_| all.len() > 2)),
        // Amid the features, `class` may be one of them, such as a passenger's.
        [only]
            if only != first
                && only != last
                && only.name.as_ref().is_some_and(|name| name.eq_ignore_ascii_case("class")) =>
        {
            Err(doubt(only, last))
        }
        [only] => Ok(Some(only)),
        [one, .., other] => Err(doubt(one, other)),
    }
}

fn named(all: &[Column], test: impl Fn(&str) -> bool) -> Vec<&Column> {
    all.iter().filter(|column| column.name.as_deref().is_some_and(&test)).collect()
}

fn has_digit(name: &str) -> bool {
    name.contains(|letter: char| letter.is_ascii_digit())
}

/// Numbered names, such as `x1` or `3x14`, could be those of pixels or of features.
pub fn origin<'a>(names: impl Iterator<Item = &'a String>) -> Origin {
    let names: Vec<String> = names.map(|name| name.to_lowercase()).collect();
    let is_pixel = |name: &String| has_digit(name) && (name.starts_with("pix") || name.starts_with("px"));
    if !names.is_empty() && names.iter().all(is_pixel) {
        Origin::Pixels
    } else if names.iter().all(|name| has_digit(name)) {
        Origin::Unstated
    } else {
        Origin::Features
    }
}
