//! The commands of a script, and the stack of declarations and assertions that they build.

use super::{Cause, Fault, SortedTerm, Symbols, arguments, head};
use crate::formula::{Formula, Sort, Term, TermSet};
use crate::syntax::objective::{Direction, Objective};
use crate::syntax::sexpr::{Items, Sexpr};

/// The part of a command that the caller has to carry out.
pub enum Request<'a> {
    Nothing,
    /// The stack has changed, so the last model no longer counts.
    Changed,
    /// With these assumptions.
    Check(Vec<Term>),
    GetModel,
    GetValue(Vec<(Sexpr<'a>, SortedTerm)>),
    GetInfo(&'a str),
    GetOption(&'a str),
    SetOption(&'a str, Sexpr<'a>),
    Echo(Sexpr<'a>),
    /// The outermost assertions are gone too.
    ResetAssertions,
    Reset,
    Exit,
    Unsupported,
}

/// The sizes to which a `pop` returns.
#[derive(Clone, Copy, Debug, Default)]
struct Level {
    /// How many levels lie below. One `push` of many levels makes one entry.
    depth: u64,
    symbols: usize,
    variables: usize,
    assertions: usize,
    objective: Option<Objective>,
}

#[derive(Debug, Default)]
pub struct Script {
    pub symbols: Symbols,
    /// Each with its name as written.
    pub variables: Vec<(String, Term)>,
    pub objective: Option<Objective>,
    /// Whether names outlive their level.
    pub global_declarations: bool,
    assertions: Vec<Term>,
    /// The assertions that belong to a declaration, and last as long as its name.
    ranges: TermSet,
    levels: Vec<Level>,
    depth: u64,
}

impl Script {
    /// The assertions of the outermost level, and those that a `pop` can take back.
    pub fn assertions(&self) -> (&[Term], &[Term]) {
        self.assertions.split_at(self.levels.first().map_or(self.assertions.len(), |level| level.assertions))
    }

    pub fn variable_terms(&self) -> Vec<Term> {
        self.variables.iter().map(|&(_, term)| term).collect()
    }

    pub fn depth(&self) -> u64 {
        self.depth
    }

    /// A command that fails changes nothing.
    pub fn read<'a>(&mut self, formula: &mut Formula, command: Sexpr<'a>) -> Result<Request<'a>, Fault<'a>> {
        let before = self.level();
        self.carry_out(formula, command).inspect_err(|_| self.restore(before, false))
    }

    fn carry_out<'a>(&mut self, formula: &mut Formula, command: Sexpr<'a>) -> Result<Request<'a>, Fault<'a>> {
        let (name, items) = head(command, "a command such as (assert ...)")?;
        let bare = |request| arguments::<0>(command, "no arguments").map(|[]| request);
        match name {
            "assert" => {
                let [text] = arguments(command, "(assert TERM)")?;
                self.assertions.push(self.symbols.term(formula, text, Some(Sort::Bool))?);
            }
            "declare-const" | "declare-fun" => {
                self.declare(formula, command, name == "declare-fun", items)?
            }
            "define-fun" => self.symbols.define(formula, command)?,
            "define-const" => self.symbols.define_constant(formula, command)?,
            "define-sort" => self.symbols.define_sort(command)?,
            "push" => {
                self.levels.push(self.level());
                self.depth += level_count(command, items)?;
                self.levels.pop_if(|level| level.depth == self.depth);
            }
            "pop" => {
                let depth = self.depth.checked_sub(level_count(command, items)?);
                self.pop_to(depth.ok_or(command.fault(Cause::PopTooDeep(self.depth)))?);
            }
            "minimize" | "maximize" if self.objective.is_some() => {
                return Err(command.fault(Cause::Unsupported("several objectives")));
            }
            "minimize" | "maximize" => {
                let [text] = arguments(command, "one term to optimise")?;
                let direction = if name == "minimize" { Direction::Minimise } else { Direction::Maximise };
                let term = self.symbols.term(formula, text, Some(Sort::Real))?;
                self.objective = Some(Objective { direction, term });
            }
            "reset-assertions" => {
                let request = bare(Request::ResetAssertions)?;
                self.restore(Level::default(), self.global_declarations);
                return Ok(request);
            }
            // The terms show which theories they need, so the logic only gives numerals their sort.
            "set-logic" => {
                self.symbols.has_real_numerals = items.clone().any(|logic| lacks_integers(logic.text()));
                return Ok(Request::Nothing);
            }
            "check-sat" => return bare(Request::Check(Vec::new())),
            "get-model" => return bare(Request::GetModel),
            "reset" => return bare(Request::Reset),
            "exit" => return bare(Request::Exit),
            _ => return self.query(formula, command, name),
        }
        Ok(Request::Changed)
    }

    fn query<'a>(
        &mut self,
        formula: &mut Formula,
        command: Sexpr<'a>,
        name: &str,
    ) -> Result<Request<'a>, Fault<'a>> {
        let list = |form| {
            arguments(command, form).and_then(|[list]| list.items().ok_or(list.fault(Cause::Expected(form))))
        };
        let symbols = &mut self.symbols;
        Ok(match name {
            "check-sat-assuming" => {
                let assumptions = list("(check-sat-assuming (TERM ...))")?;
                Request::Check(
                    assumptions
                        .map(|text| symbols.term(formula, text, Some(Sort::Bool)))
                        .collect::<Result<_, _>>()?,
                )
            }
            "get-value" => {
                let terms = list("(get-value (TERM ...))")?
                    .map(|text| Ok((text, symbols.sorted_term(formula, text)?)));
                Request::GetValue(terms.collect::<Result<_, _>>()?)
            }
            "eval" => {
                let [text] = arguments(command, "(eval TERM)")?;
                Request::GetValue(vec![(text, symbols.sorted_term(formula, text)?)])
            }
            "get-info" => Request::GetInfo(arguments::<1>(command, "(get-info :NAME)")?[0].text()),
            "get-option" => Request::GetOption(arguments::<1>(command, "(get-option :NAME)")?[0].text()),
            // The grammar allows an option without a value, though no standard option is of that kind.
            "set-option" if arguments::<1>(command, "").is_ok() => Request::Unsupported,
            "set-option" => {
                let [key, value] = arguments(command, "(set-option :NAME VALUE)")?;
                Request::SetOption(key.text(), value)
            }
            "echo" => {
                let [text] = arguments(command, "(echo \"TEXT\")")?;
                Request::Echo(
                    text.is_string().then_some(text).ok_or(text.fault(Cause::Expected("a string")))?,
                )
            }
            "set-info" | "get-objectives" => Request::Nothing,
            "get-assertions"
            | "get-assignment"
            | "get-proof"
            | "get-unsat-assumptions"
            | "get-unsat-core" => Request::Unsupported,
            "define-fun-rec" | "define-funs-rec" => {
                return Err(command.fault(Cause::Unsupported("recursive functions")));
            }
            "declare-sort" | "declare-sort-parameter" | "declare-datatype" | "declare-datatypes" => {
                return Err(command.fault(Cause::UnknownSort));
            }
            "define-ode" => return Err(command.fault(Cause::Unsupported("differential equations"))),
            _ => return Err(command.fault(Cause::UnknownCommand(name.into()))),
        })
    }

    fn declare<'a>(
        &mut self,
        formula: &mut Formula,
        command: Sexpr<'a>,
        has_parameters: bool,
        mut items: Items<'a>,
    ) -> Result<(), Fault<'a>> {
        let form = if has_parameters { "(declare-fun NAME () SORT)" } else { "(declare-const NAME SORT)" };
        let malformed = || command.fault(Cause::Expected(form));
        let atom = items.next().ok_or_else(malformed)?;
        if has_parameters && items.next().and_then(Sexpr::items).ok_or_else(malformed)?.next().is_some() {
            return Err(command.fault(Cause::Unsupported("uninterpreted functions")));
        }
        let sort = self.symbols.sort(items.next().ok_or_else(malformed)?)?;
        let variable = self.symbols.declare(formula, atom, sort)?;
        self.variables.push((atom.text().into(), variable));
        match (items.next(), items.next()) {
            (None, _) => {}
            (Some(range), None) if sort != Sort::Bool => {
                let ends =
                    self.range(formula, range.text()).ok_or(range.fault(Cause::Expected("[LOW, HIGH]")))?;
                let bounds = [formula.less_equal(ends[0], variable), formula.less_equal(variable, ends[1])];
                self.assertions.extend(bounds);
                self.ranges.extend(bounds);
            }
            _ => return Err(malformed()),
        }
        Ok(())
    }

    /// dReal lets a range follow a declaration's sort.
    fn range(&mut self, formula: &mut Formula, text: &str) -> Option<[Term; 2]> {
        let (low, high) = text.strip_prefix('[')?.strip_suffix(']')?.split_once(',')?;
        let ends = [self.symbols.numeral(low.trim()).ok()?, self.symbols.numeral(high.trim()).ok()?];
        Some(ends.map(|end| formula.constant(end)))
    }

    fn level(&self) -> Level {
        Level {
            depth: self.depth,
            symbols: self.symbols.count(),
            variables: self.variables.len(),
            assertions: self.assertions.len(),
            objective: self.objective,
        }
    }

    fn pop_to(&mut self, depth: u64) {
        if let Some(&level) = self.levels.iter().rfind(|level| level.depth <= depth && depth < self.depth) {
            self.restore(level, self.global_declarations);
            self.levels.extend(Some(level).filter(|level| level.depth < depth));
            self.depth = depth;
        }
    }

    fn restore(&mut self, level: Level, keep_names: bool) {
        if !keep_names {
            self.symbols.truncate(level.symbols);
            self.variables.truncate(level.variables);
        }
        let popped = self.assertions.split_off(level.assertions);
        self.assertions.extend(popped.into_iter().filter(|term| keep_names && self.ranges.contains(term)));
        self.levels.truncate(self.levels.partition_point(|kept| kept.depth < level.depth));
        (self.depth, self.objective) = (level.depth, level.objective);
    }
}

/// Whether the logic's arithmetic is over the reals alone, as in QF_NRA, QF_RDL and cvc5's QF_NRAT.
fn lacks_integers(logic: &str) -> bool {
    ["LRA", "NRA", "RDL"].iter().any(|arithmetic| logic.contains(arithmetic))
}

fn level_count<'a>(command: Sexpr<'a>, mut items: Items<'a>) -> Result<u64, Fault<'a>> {
    let count = items.next().map_or(Some(1), |count| count.text().parse::<u32>().ok());
    let count = count.filter(|_| items.next().is_none());
    count.map(u64::from).ok_or(command.fault(Cause::Expected("a number of levels")))
}
