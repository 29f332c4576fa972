//! Reads a term with explicit stacks, since generated files nest `let` many thousands deep.

use rustc_hash::{FxHashMap, FxHashSet};

use super::operand::Operand;
use super::operator::{Operator, check_count};
use super::symbols::{Definition, name, sort};
use super::{Cause, Fault, Symbols, arguments};
use crate::formula::{Formula, Function, Sort, Term, TermMap};
use crate::numbers::Number;
use crate::syntax::sexpr::{self, Items, Sexpr};
use crate::syntax::source::{Source, SyntaxError};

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
}

struct Reader<'a, 'r> {
    symbols: &'r mut Symbols,
    formula: &'r mut Formula,
    /// The innermost binding of a name is last.
    locals: FxHashMap<&'a str, Vec<Term>>,
    in_function: bool,
    tasks: Vec<Task<'a>>,
    values: Vec<Operand>,
}

impl Symbols {
    /// Carries out a `define-fun` command.
    pub fn define<'a>(&mut self, formula: &mut Formula, command: Sexpr<'a>) -> Result<(), Fault<'a>> {
        let [atom, list, result, body] = arguments(command, "(define-fun NAME ((NAME SORT) ...) SORT TERM)")?;
        let mut locals = Vec::new();
        for (local, local_sort) in pairs(list, "((NAME SORT) ...)")? {
            locals.push((local, formula.variable(local, sort(local_sort)?)));
        }
        let body = read(self, formula, &locals, body, Some(sort(result)?))?;
        let parameters = locals.into_iter().map(|(_, variable)| variable).collect();
        self.insert(name(atom)?, Definition { parameters, body }).map_err(|cause| atom.fault(cause))
    }

    /// Reads a term of the `wanted` sort, if any. An integer will do for a real.
    pub fn term<'a>(
        &mut self,
        formula: &mut Formula,
        text: Sexpr<'a>,
        wanted: Option<Sort>,
    ) -> Result<Term, Fault<'a>> {
        read(self, formula, &[], text, wanted)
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
) -> Result<Term, Fault<'a>> {
    symbols.budget.allow_for(text.text());
    let mut reader = Reader {
        symbols,
        formula,
        locals: parameters.iter().map(|&(name, term)| (name, vec![term])).collect(),
        in_function: !parameters.is_empty(),
        tasks: Vec::with_capacity(8),
        values: Vec::new(),
    };
    reader.start(text)?;
    while let Some(task) = reader.tasks.pop() {
        reader.perform(task)?;
    }
    let mut value = Operand::Term(reader.pop());
    if let Some(wanted) = wanted {
        value.check(reader.formula, wanted).map_err(|cause| text.fault(cause))?;
    }
    Ok(value.term(reader.formula))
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
    fn pop(&mut self) -> Term {
        self.values.pop().expect("each term leaves a value").term(self.formula)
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
                self.values.push(Operand::Term(element.map_err(|cause| first.fault(cause))?));
            }
            Task::Call(call, name, height) => {
                let value = self.call(call, name, height)?;
                self.values.truncate(height);
                self.values.push(value);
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
            Task::Name(atom) if self.in_function => {
                return Err(atom.fault(Cause::Unsupported("named terms inside a function")));
            }
            Task::Name(atom) => {
                let term = self.pop();
                self.symbols.bind_atom(atom, term)?;
                self.values.push(Operand::Term(term));
            }
        }
        Ok(())
    }

    fn start(&mut self, text: Sexpr<'a>) -> Result<(), Fault<'a>> {
        let Some(mut items) = text.items() else {
            let value = self.atom(text).map_err(|cause| text.fault(cause))?;
            self.values.push(value);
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
            Some("forall" | "exists") => return Err(first.fault(Cause::Unsupported("quantifiers"))),
            Some("_") => return Err(text.fault(Cause::Unsupported("indexed constants"))),
            Some(name) => {
                self.tasks.extend([Task::Call(text, name, self.values.len()), Task::ReadEach(items)])
            }
            None => match first.items().and_then(Items::exactly) {
                Some([mark, name, index]) if (mark.text(), name.text()) == ("_", "divisible") => {
                    let call = Task::Call(text, "_ divisible", self.values.len());
                    self.tasks.extend([call, Task::Read(index), Task::ReadEach(items)]);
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

    fn atom(&mut self, atom: Sexpr<'a>) -> Result<Operand, Cause> {
        let name = atom.symbol().ok_or(Cause::Expected("a Boolean or a number"))?;
        let numeral = |symbols: &mut Symbols| Ok(Operand::Linear(symbols.numeral(name)?.into()));
        if atom.text().starts_with(|c: char| c.is_ascii_digit()) {
            return numeral(self.symbols);
        }
        if let Some(&term) = self.locals.get(name).and_then(|terms| terms.last()) {
            return Ok(Operand::Term(term));
        }
        if let Some(definition) = self.symbols.get(name) {
            check_count(name, definition.parameters.len(), definition.parameters.len(), 0)?;
            return Ok(Operand::Term(definition.body));
        }
        Ok(Operand::Term(match name {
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
        }))
    }

    /// An element of a VNN-LIB tensor, which may be written with blanks: `X [0, 1]`.
    fn element(&self, text: &str) -> Result<Term, Cause> {
        let name: String = text.split_whitespace().collect();
        self.symbols.get(&name).map(|element| element.body).ok_or(Cause::Undeclared(name))
    }

    fn call(&mut self, call: Sexpr<'a>, name: &str, height: usize) -> Result<Operand, Fault<'a>> {
        let (formula, operands) = (&mut *self.formula, &mut self.values[height..]);
        let member = |index: usize| call.items().and_then(|mut items| items.nth(index)).unwrap_or(call);
        let operator = Operator::named(name);
        // A script's own function hides a built-in one, but a variable called `exp` does not.
        let own = self.symbols.get(name).filter(|own| !own.parameters.is_empty() || operator.is_none());
        if let Some(own) = own {
            let count = own.parameters.len();
            check_count(name, count, count, operands.len()).map_err(|cause| call.fault(cause))?;
            let mut replacements = TermMap::default();
            for (index, (&parameter, operand)) in own.parameters.iter().zip(operands).enumerate() {
                let wanted = formula.sort(parameter);
                operand.check(formula, wanted).map_err(|cause| member(index + 1).fault(cause))?;
                replacements.insert(parameter, operand.term(formula));
            }
            let (body, budget) = (own.body, &mut self.symbols.budget);
            let copies = formula.try_substitute(&[body], replacements, |formula, term, copy| {
                budget.spend(1 + formula.node(term).operands().len())?;
                budget.admit_term(formula, copy)
            });
            return Ok(Operand::Term(copies.map_err(|excess| call.fault(excess.into()))?[0]));
        }
        let operator = operator.ok_or_else(|| member(0).fault(Cause::UnknownFunction(name.into())))?;
        let locate = |(culprit, cause): (Option<usize>, _)| {
            culprit.map_or(call, |index| member(index + 1)).fault(cause)
        };
        operator.call(formula, &mut self.symbols.budget, name, operands).map_err(locate)
    }
}
