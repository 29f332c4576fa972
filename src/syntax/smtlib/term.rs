//! Reads a term with explicit stacks, since generated files nest `let` many thousands deep.

use rustc_hash::{FxHashMap, FxHashSet};

use super::operand::Operand;
use super::operator::{Operator, check_count, gives_real};
use super::symbols::{Definition, SortedTerm, name};
use super::{Cause, Fault, Symbols, arguments};
use crate::formula::{Formula, Function, Sort, Term};
use crate::numbers::Number;
use crate::syntax::sexpr::{self, Items, Sexpr};
use crate::syntax::source::{Source, SyntaxError};

/// A table of this size fits the processor's cache. Where all comparisons differ, more would only slow the reading.
const MAX_KEPT_COMPARISONS: usize = 8192;

enum Task<'a> {
    /// Put the value of this term on the stack.
    Read(Sexpr<'a>),
    ReadEach(Items<'a>),
    /// The arguments of this call are on the stack, from this height on.
    Call(Sexpr<'a>, &'a str, usize),
    /// The values for these names are on top of the stack.
    Bind(Vec<&'a str>),
    Unbind(Vec<&'a str>),
    /// Give this name to the value on top of the stack.
    Name(Sexpr<'a>),
    /// The value on top of the stack must have this sort, as `(as NAME SORT)` says.
    Qualify(Sexpr<'a>, Sort),
    /// The value on top of the stack is that of this body.
    Quantify(Sexpr<'a>, Box<Binder>),
}

struct Binder {
    is_universal: bool,
    variables: Vec<Term>,
    /// The bounds that come with the variables, as in dReal.
    ranges: Vec<Term>,
}

struct Reader<'a, 'r> {
    symbols: &'r mut Symbols,
    formula: &'r mut Formula,
    /// The innermost binding of a name is last.
    locals: FxHashMap<&'a str, Vec<SortedTerm>>,
    /// How many functions and quantifiers are open.
    binders: usize,
    tasks: Vec<Task<'a>>,
    values: Vec<Operand>,
    /// For each value, whether it is real in the script.
    are_real: Vec<bool>,
    /// Comparisons of two atoms by their text, since the boxes of a property repeat most of theirs.
    comparisons: FxHashMap<&'a str, Term>,
}

impl Symbols {
    /// Carries out a `define-fun` command.
    pub fn define<'a>(&mut self, formula: &mut Formula, command: Sexpr<'a>) -> Result<(), Fault<'a>> {
        let [atom, list, result, body] = arguments(command, "(define-fun NAME ((NAME SORT) ...) SORT TERM)")?;
        let mut locals = Vec::new();
        for (local, sort) in pairs(list, "((NAME SORT) ...)")? {
            let Some(sort) = self.sort_unless_foreign(sort)? else { return self.declare_foreign(atom) };
            locals.push((local, formula.variable(local, sort)));
        }
        self.define_over(formula, &locals, [atom, result, body])
    }

    /// Carries out a `define-const` command.
    pub fn define_constant<'a>(
        &mut self,
        formula: &mut Formula,
        command: Sexpr<'a>,
    ) -> Result<(), Fault<'a>> {
        self.define_over(formula, &[], arguments(command, "(define-const NAME SORT TERM)")?)
    }

    fn define_over<'a>(
        &mut self,
        formula: &mut Formula,
        locals: &[(&'a str, Term)],
        [atom, result, body]: [Sexpr<'a>; 3],
    ) -> Result<(), Fault<'a>> {
        let Some(sort) = self.sort_unless_foreign(result)? else { return self.declare_foreign(atom) };
        let body = read(self, formula, locals, body, Some(sort))?.term;
        let parameters = locals.iter().map(|&(_, variable)| variable).collect();
        let definition = Definition { parameters, body, is_real: sort == Sort::Real };
        self.insert(name(atom)?, definition).map_err(|cause| atom.fault(cause))
    }

    /// Reads a term of the `wanted` sort, if any. An integer will do for a real.
    pub fn term<'a>(
        &mut self,
        formula: &mut Formula,
        text: Sexpr<'a>,
        wanted: Option<Sort>,
    ) -> Result<Term, Fault<'a>> {
        Ok(read(self, formula, &[], text, wanted)?.term)
    }

    /// Reads a term of any sort.
    pub fn sorted_term<'a>(
        &mut self,
        formula: &mut Formula,
        text: Sexpr<'a>,
    ) -> Result<SortedTerm, Fault<'a>> {
        read(self, formula, &[], text, None)
    }

    /// Like [`Self::term`], for a text that holds one term and nothing else.
    pub fn lone_term(
        &mut self,
        formula: &mut Formula,
        source: &Source,
        wanted: Option<Sort>,
    ) -> Result<Term, SyntaxError> {
        let mut rest = source.content();
        let mut next = || sexpr::read(&mut rest).map_err(|fault| fault.in_source(source));
        match (next()?, next()?) {
            (Some(tree), None) => {
                self.term(formula, tree.root(), wanted).map_err(|fault| fault.in_source(source))
            }
            (_, extra) => {
                Err(source
                    .error(extra.map_or(rest, |tree| tree.text()), Cause::Expected("one term").to_string()))
            }
        }
    }
}

fn read<'a>(
    symbols: &mut Symbols,
    formula: &mut Formula,
    parameters: &[(&'a str, Term)],
    text: Sexpr<'a>,
    wanted: Option<Sort>,
) -> Result<SortedTerm, Fault<'a>> {
    symbols.budget.allow_for(text.text());
    let locals = parameters.iter().map(|&(name, term)| (name, vec![SortedTerm::of(formula, term)])).collect();
    let mut reader = Reader {
        symbols,
        formula,
        locals,
        binders: usize::from(!parameters.is_empty()),
        tasks: Vec::with_capacity(8),
        values: Vec::new(),
        are_real: Vec::new(),
        comparisons: FxHashMap::default(),
    };
    reader.start(text)?;
    while let Some(task) = reader.tasks.pop() {
        reader.perform(task)?;
    }
    let value = reader.pop();
    if let Some(wanted) = wanted {
        Operand::Term(value.term).check(reader.formula, wanted).map_err(|cause| text.fault(cause))?;
    }
    Ok(value)
}

/// The members of a list such as `((a 1) (b 2))`, whose names must differ.
fn pairs<'a>(list: Sexpr<'a>, form: &'static str) -> Result<Vec<(&'a str, Sexpr<'a>)>, Fault<'a>> {
    let mut seen = FxHashSet::default();
    let pair = |item: Sexpr<'a>| {
        let [atom, value] = item.items().and_then(Items::exactly).ok_or(item.fault(Cause::Expected(form)))?;
        let name = name(atom)?;
        if seen.insert(name) { Ok((name, value)) } else { Err(atom.fault(Cause::Redeclared(name.into()))) }
    };
    list.items().ok_or(list.fault(Cause::Expected(form)))?.map(pair).collect()
}

impl<'a> Reader<'a, '_> {
    fn push(&mut self, value: Operand, is_real: bool) {
        let sort = if let Operand::Term(term) = value { self.formula.sort(term) } else { Sort::Int };
        self.are_real.push(sort == Sort::Real || (is_real && sort != Sort::Bool));
        self.values.push(value);
    }

    fn pop(&mut self) -> SortedTerm {
        let (mut value, is_real) =
            self.values.pop().zip(self.are_real.pop()).expect("each term leaves a value");
        let term = value.term(self.formula);
        SortedTerm { term, sort: if is_real { Sort::Real } else { self.formula.sort(term) } }
    }

    fn perform(&mut self, task: Task<'a>) -> Result<(), Fault<'a>> {
        match task {
            Task::Read(text) => self.start(text)?,
            Task::ReadEach(mut items) => {
                let Some(first) = items.next() else { return Ok(()) };
                let indices = items.next_if(|next| next.text().starts_with('['));
                self.tasks.push(Task::ReadEach(items));
                let Some(indices) = indices else { return self.start(first) };
                let element = self.element(&[first.text(), indices.text()].concat());
                self.push(Operand::Term(element.map_err(|cause| first.fault(cause))?), true);
            }
            Task::Call(call, name, height) => {
                let (value, is_real) = self.call(call, name, height)?;
                self.values.truncate(height);
                self.are_real.truncate(height);
                if let Operand::Term(term) = value
                    && !self.tasks.is_empty()
                    && self.comparisons.len() < MAX_KEPT_COMPARISONS
                    && self.is_plain_comparison(call, name)
                {
                    self.comparisons.insert(call.text(), term);
                }
                self.push(value, is_real);
            }
            Task::Bind(names) => {
                for name in names.into_iter().rev() {
                    let term = self.pop();
                    self.locals.entry(name).or_default().push(term);
                }
            }
            Task::Unbind(names) => {
                for name in names {
                    self.locals.entry(name).or_default().pop();
                }
            }
            Task::Name(atom) if self.binders > 0 => {
                return Err(atom.fault(Cause::Unsupported("named terms inside a function or a quantifier")));
            }
            Task::Name(atom) => {
                let SortedTerm { term, sort } = self.pop();
                let definition =
                    Definition { parameters: Vec::new(), body: term, is_real: sort == Sort::Real };
                self.symbols.insert(name(atom)?, definition).map_err(|cause| atom.fault(cause))?;
                // The name may hide a constant such as `pi`.
                self.comparisons.clear();
                self.push(Operand::Term(term), sort == Sort::Real);
            }
            Task::Qualify(text, sort) => {
                let mut value = Operand::Term(self.pop().term);
                value.check(self.formula, sort).map_err(|cause| text.fault(cause))?;
                self.push(value, sort == Sort::Real);
            }
            Task::Quantify(text, binder) => {
                let (body, formula) = (self.pop().term, &mut *self.formula);
                Operand::Term(body).check(formula, Sort::Bool).map_err(|cause| text.fault(cause))?;
                let within = formula.and(binder.ranges);
                let term = if binder.is_universal {
                    let body = formula.implies(within, body);
                    formula.forall(&binder.variables, body)
                } else {
                    let body = formula.and([within, body]);
                    formula.exists(&binder.variables, body)
                };
                self.binders -= 1;
                self.push(Operand::Term(term), false);
            }
        }
        Ok(())
    }

    /// Whether it compares two atoms, which no local name can hide.
    fn is_plain_comparison(&self, call: Sexpr, name: &str) -> bool {
        matches!(name, "<=" | ">=" | "<" | ">" | "=") && call.size() == 4 && self.locals.is_empty()
    }

    fn start_quantifier(&mut self, text: Sexpr<'a>, is_universal: bool) -> Result<(), Fault<'a>> {
        const FORM: &str = "((NAME SORT) ...) and a term";
        let [list, body] = arguments(text, FORM)?;
        let mut binder = Binder { is_universal, variables: Vec::new(), ranges: Vec::new() };
        let (mut names, mut seen) = (Vec::new(), FxHashSet::default());
        for item in list.items().ok_or(list.fault(Cause::Expected(FORM)))? {
            let parts: Vec<Sexpr> = item.items().into_iter().flatten().collect();
            let ([atom, sort] | [atom, sort, _]) = parts[..] else {
                return Err(item.fault(Cause::Expected("(NAME SORT)")));
            };
            let (name, sort) = (name(atom)?, self.symbols.sort(sort)?);
            if !seen.insert(name) {
                return Err(atom.fault(Cause::Redeclared(name.into())));
            }
            let term = self.formula.variable(name, sort);
            if let Some(&range) = parts.get(2) {
                binder.ranges.extend(self.symbols.range(self.formula, term, range)?);
            }
            self.locals.entry(name).or_default().push(SortedTerm { term, sort });
            binder.variables.push(term);
            names.push(name);
        }
        self.binders += 1;
        self.tasks.extend([Task::Quantify(body, binder.into()), Task::Unbind(names), Task::Read(body)]);
        Ok(())
    }

    fn start(&mut self, text: Sexpr<'a>) -> Result<(), Fault<'a>> {
        let Some(mut items) = text.items() else {
            let (value, is_real) = self.atom(text).map_err(|cause| text.fault(cause))?;
            self.push(value, is_real);
            return Ok(());
        };
        let first = items.next().ok_or(text.fault(Cause::Expected("a term")))?;
        match first.symbol() {
            Some("let") => {
                let [bindings, body] = arguments(text, "(let ((NAME TERM) ...) TERM)")?;
                let (names, terms): (Vec<_>, Vec<_>) =
                    pairs(bindings, "((NAME TERM) ...)")?.into_iter().unzip();
                self.tasks.extend([Task::Unbind(names.clone()), Task::Read(body), Task::Bind(names)]);
                self.tasks.extend(terms.into_iter().rev().map(Task::Read));
            }
            Some("!") => {
                let body = items.next().ok_or(text.fault(Cause::Expected("(! TERM :ATTRIBUTE ...)")))?;
                let attributes = items.clone().zip(items.skip(1));
                let names =
                    attributes.filter(|(key, _)| key.text() == ":named").map(|(_, atom)| Task::Name(atom));
                self.tasks.extend(names.chain([Task::Read(body)]));
            }
            Some("as") => {
                let [inner, sort] = arguments(text, "(as NAME SORT)")?;
                self.tasks.extend([Task::Qualify(text, self.symbols.sort(sort)?), Task::Read(inner)]);
            }
            Some(word @ ("forall" | "exists")) => self.start_quantifier(text, word == "forall")?,
            Some("_") => return Err(text.fault(Cause::Unsupported("indexed constants"))),
            Some(name)
                if self.is_plain_comparison(text, name)
                    && let Some(&term) = self.comparisons.get(text.text()) =>
            {
                self.push(Operand::Term(term), false)
            }
            Some(name) => {
                self.tasks.extend([Task::Call(text, name, self.values.len()), Task::ReadEach(items)])
            }
            None => match first.items().and_then(Items::exactly) {
                Some([mark, name, index]) if (mark.text(), name.text()) == ("_", "divisible") => {
                    let call = Task::Call(text, "_ divisible", self.values.len());
                    self.tasks.extend([call, Task::Read(index), Task::ReadEach(items)]);
                }
                Some([mark, name, sort]) if let (Some("as"), Some(name)) = (mark.symbol(), name.symbol()) => {
                    let call = Task::Call(text, name, self.values.len());
                    self.tasks.extend([
                        Task::Qualify(first, self.symbols.sort(sort)?),
                        call,
                        Task::ReadEach(items),
                    ]);
                }
                _ => {
                    return Err(
                        first.fault(Cause::UnknownFunction(first.to_string().chars().take(40).collect()))
                    );
                }
            },
        }
        Ok(())
    }

    /// Gives the value, and whether it is real in the script.
    fn atom(&mut self, atom: Sexpr<'a>) -> Result<(Operand, bool), Cause> {
        let name = atom.symbol().ok_or(Cause::Expected("a Boolean or a number"))?;
        let numeral = |symbols: &mut Symbols| {
            let is_decimal = !name.trim_start_matches(['-', '+']).bytes().all(|byte| byte.is_ascii_digit());
            Ok((Operand::Linear(symbols.numeral(name)?.into()), is_decimal || symbols.has_real_numerals))
        };
        if atom.text().starts_with(|c: char| c.is_ascii_digit()) {
            return numeral(self.symbols);
        }
        if let Some(local) = self.locals.get(name).and_then(|terms| terms.last()) {
            return Ok((Operand::Term(local.term), local.sort == Sort::Real));
        }
        if let Some(definition) = self.symbols.get(name) {
            check_count(name, definition.parameters.len(), definition.parameters.len(), 0)?;
            return Ok((Operand::Term(definition.body), definition.is_real));
        }
        self.symbols.refuse_foreign(name)?;
        let term = match name {
            "true" => Term::TRUE,
            "false" => Term::FALSE,
            "real.pi" | "pi" => self.formula.pi(),
            "real.e" => {
                let one = self.formula.constant(Number::ONE);
                self.formula.apply(Function::Exp, one)
            }
            // SMT-LIB takes `-1` for a name, but VNN-LIB and dReal do not.
            _ if atom
                .text()
                .trim_start_matches(['-', '+', '.'])
                .starts_with(|c: char| c.is_ascii_digit()) =>
            {
                return numeral(self.symbols);
            }
            _ if name.starts_with('#') => return Err(Cause::Unsupported("bit vectors")),
            _ if name.contains('[') => self.element(name)?,
            _ => return Err(Cause::Undeclared(name.into())),
        };
        Ok((Operand::Term(term), true))
    }

    /// An element of a VNN-LIB tensor, which may be written with blanks: `X [0, 1]`.
    fn element(&self, text: &str) -> Result<Term, Cause> {
        let name: String = text.split_whitespace().collect();
        self.symbols.get(&name).map(|element| element.body).ok_or(Cause::Undeclared(name))
    }

    /// Gives the value, and whether it is real in the script.
    fn call(&mut self, call: Sexpr<'a>, name: &str, height: usize) -> Result<(Operand, bool), Fault<'a>> {
        let (formula, operands) = (&mut *self.formula, &mut self.values[height..]);
        let member = |index: usize| call.items().and_then(|mut items| items.nth(index)).unwrap_or(call);
        self.symbols.refuse_foreign(name).map_err(|cause| member(0).fault(cause))?;
        let has_real_operand = self.are_real[height..].contains(&true);
        let operator = Operator::named(name, has_real_operand);
        // A script's own function hides a built-in one, but a variable called `exp` does not.
        let own = self.symbols.get(name).filter(|own| !own.parameters.is_empty() || operator.is_none());
        if let Some(own) = own {
            let count = own.parameters.len();
            check_count(name, count, count, operands.len()).map_err(|cause| call.fault(cause))?;
            // An argument may be another call of this function, which must not bind the same variables.
            let mut replacements = formula.renamed(&formula.bound_variables(&[own.body]));
            for (index, (&parameter, operand)) in own.parameters.iter().zip(operands).enumerate() {
                let wanted = formula.sort(parameter);
                operand.check(formula, wanted).map_err(|cause| member(index + 1).fault(cause))?;
                replacements.insert(parameter, operand.term(formula));
            }
            let (body, is_real, budget) = (own.body, own.is_real, &mut self.symbols.budget);
            let copies = formula.try_substitute(&[body], replacements, |formula, term, copy| {
                budget.spend(1 + formula.node(term).operands().len())?;
                budget.admit_term(formula, copy)
            });
            return Ok((Operand::Term(copies.map_err(|excess| call.fault(excess.into()))?[0]), is_real));
        }
        let operator = operator.ok_or_else(|| member(0).fault(Cause::UnknownFunction(name.into())))?;
        let locate = |(culprit, cause): (Option<usize>, _)| {
            culprit.map_or(call, |index| member(index + 1)).fault(cause)
        };
        let value = operator.call(formula, &mut self.symbols.budget, name, operands).map_err(locate)?;
        Ok((value, gives_real(name, has_real_operand)))
    }
}
