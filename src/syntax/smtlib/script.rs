//! The commands of a script, and the stack of declarations and assertions that they build.

use super::declare::Declared;
use super::wishes::Wish;
use super::{Cause, Fault, SortedTerm, Symbols, arguments, head};
use crate::formula::{Formula, Sort, Term, TermSet};
use crate::syntax::sexpr::{Items, Sexpr};

/// The part of a command that the caller has to carry out.
pub enum Request<'a> {
    Nothing,
    /// The stack has changed, so the last model no longer counts.
    Changed,
    /// With these assumptions.
    Check(Vec<Term>),
    GetModel,
    GetObjectives,
    GetUnsatCore,
    GetUnsatAssumptions,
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
    functions: usize,
    wishes: usize,
}

#[derive(Debug, Default)]
pub struct Script {
    pub symbols: Symbols,
    /// Each with its name as written.
    pub variables: Vec<(String, Term)>,
    pub functions: Vec<Declared>,
    /// The texts of the last check's assumptions.
    pub assumed: Vec<String>,
    /// The assertions that have a name, each by its place.
    pub named: Vec<(usize, String)>,
    pub(super) wishes: Vec<Wish>,
    /// Whether names outlive their level.
    pub global_declarations: bool,
    pub(super) assertions: Vec<Term>,
    /// The assertions that belong to a declaration, and last as long as its name.
    pub(super) ranges: TermSet,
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
                self.named.extend(label(text).map(|name| (self.assertions.len() - 1, name.into())));
            }
            "declare-sort" | "declare-datatype" | "declare-datatypes" => {
                self.declare_sorts(command, name, items)?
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
            "minimize" | "maximize" | "assert-soft" => self.wish(formula, command, name, items)?,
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
            // z3 lets assumptions follow.
            "check-sat" => return self.check(formula, items),
            // A tactic only says how z3 should decide the assertions.
            "check-sat-using" if items.clone().next().is_some() => return self.check(formula, None),
            "check-sat-using" => return Err(command.fault(Cause::Expected("(check-sat-using TACTIC)"))),
            "get-objectives" => return bare(Request::GetObjectives),
            "get-unsat-core" => return bare(Request::GetUnsatCore),
            "get-unsat-assumptions" => return bare(Request::GetUnsatAssumptions),
            "get-model" => return bare(Request::GetModel),
            "reset" => return bare(Request::Reset),
            "exit" => return bare(Request::Exit),
            _ => return self.query(formula, command, name),
        }
        Ok(Request::Changed)
    }

    fn check<'a>(
        &mut self,
        formula: &mut Formula,
        assumptions: impl IntoIterator<Item = Sexpr<'a>>,
    ) -> Result<Request<'a>, Fault<'a>> {
        let read = |text| Ok((self.symbols.term(formula, text, Some(Sort::Bool))?, text.to_string()));
        let (terms, texts) = assumptions.into_iter().map(read).collect::<Result<_, Fault>>()?;
        self.assumed = texts;
        Ok(Request::Check(terms))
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
            "check-sat-assuming" => self.check(formula, list("(check-sat-assuming (TERM ...))")?)?,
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
            "set-info" => Request::Nothing,
            "get-assertions" | "get-assignment" | "get-proof" => Request::Unsupported,
            "define-fun-rec" | "define-funs-rec" => {
                return Err(command.fault(Cause::Unsupported("recursive functions")));
            }
            "declare-sort-parameter" => return Err(command.fault(Cause::UnknownSort)),
            "define-ode" => return Err(command.fault(Cause::Unsupported("differential equations"))),
            _ => return Err(command.fault(Cause::UnknownCommand(name.into()))),
        })
    }

    fn level(&self) -> Level {
        Level {
            depth: self.depth,
            symbols: self.symbols.count(),
            variables: self.variables.len(),
            assertions: self.assertions.len(),
            functions: self.functions.len(),
            wishes: self.wishes.len(),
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
            self.functions.truncate(level.functions);
        }
        self.wishes.truncate(level.wishes);
        self.named.truncate(self.named.partition_point(|&(place, _)| place < level.assertions));
        let popped = self.assertions.split_off(level.assertions);
        self.assertions.extend(popped.into_iter().filter(|term| keep_names && self.ranges.contains(term)));
        self.levels.truncate(self.levels.partition_point(|kept| kept.depth < level.depth));
        self.depth = level.depth;
    }
}

/// The name in `(! TERM :named NAME)`, as it was written.
fn label(term: Sexpr<'_>) -> Option<&str> {
    let (_, items) = head(term, "").ok().filter(|&(word, _)| word == "!")?;
    items.skip_while(|item| item.text() != ":named").nth(1).map(Sexpr::text)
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
