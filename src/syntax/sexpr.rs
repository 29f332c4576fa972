//! S-expressions. A tree is one flat array, so that neither reading nor dropping it recurses.

use std::fmt;

use nom::branch::alt;
use nom::bytes::complete::{is_not, take_till, take_while, take_while1};
use nom::character::complete::char;
use nom::combinator::{opt, recognize};
use nom::multi::many1_count;
use nom::sequence::delimited;
use nom::{IResult, Parser};

use super::limit::{Excess, MAX_LIST_NESTING};
use super::source::{Source, SyntaxError};

/// What is wrong, and the slice of the source where.
#[derive(Debug)]
pub struct Located<'a, E> {
    pub at: &'a str,
    pub cause: E,
}

impl<'a, E> Located<'a, E> {
    pub fn widen<Wider: From<E>>(self) -> Located<'a, Wider> {
        Located { at: self.at, cause: self.cause.into() }
    }
}

impl<E: fmt::Display> Located<'_, E> {
    pub fn in_source(self, source: &Source) -> SyntaxError {
        source.error(self.at, self.cause.to_string())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum BadBracket {
    #[error("this is never closed")]
    Unclosed,
    #[error("this closes nothing")]
    Unopened,
    #[error("{}", Excess::Nesting(MAX_LIST_NESTING))]
    TooDeep,
}

/// An atom or a list, followed in its array by the `size - 1` nodes inside it.
#[derive(Clone, Copy, Debug)]
struct Node<'a> {
    text: &'a str,
    size: usize,
}

/// The storage of one outermost expression.
#[derive(Debug)]
pub struct Tree<'a>(Vec<Node<'a>>);

impl<'a> Tree<'a> {
    pub fn text(&self) -> &'a str {
        self.0[0].text
    }

    pub fn root(&self) -> Sexpr<'_> {
        Sexpr(&self.0)
    }
}

/// An atom or a list within a [`Tree`].
#[derive(Clone, Copy, Debug)]
pub struct Sexpr<'a>(&'a [Node<'a>]);

impl<'a> Sexpr<'a> {
    /// As written, with its parentheses or quotes.
    pub fn text(self) -> &'a str {
        self.0[0].text
    }

    /// The number of its lists and atoms, with itself.
    pub fn size(self) -> usize {
        self.0.len()
    }

    pub fn items(self) -> Option<Items<'a>> {
        self.text().starts_with('(').then(|| Items(&self.0[1..]))
    }

    /// The name that an atom spells: `|x|` is `x`. Lists, strings and keywords have none.
    pub fn symbol(self) -> Option<&'a str> {
        match self.text().as_bytes()[0] {
            b'(' | b'"' | b':' => None,
            b'|' => Some(self.text().trim_matches('|')),
            _ => Some(self.text()),
        }
    }

    pub fn is_string(self) -> bool {
        self.text().starts_with('"')
    }

    /// The text that a string literal stands for, in which `""` is one quotation mark.
    pub fn string(self) -> Option<String> {
        Some(self.text().strip_prefix('"')?.strip_suffix('"')?.replace("\"\"", "\""))
    }

    pub fn fault<E>(self, cause: E) -> Located<'a, E> {
        Located { at: self.text(), cause }
    }
}

/// On one line, without comments.
impl fmt::Display for Sexpr<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut rest, mut previous) = (self.text(), "(");
        while let Ok(Some((after, text))) = token(rest) {
            write!(out, "{}{text}", if previous == "(" || text == ")" { "" } else { " " })?;
            (rest, previous) = (after, text);
        }
        Ok(())
    }
}

/// The members of a list that have not been taken yet.
#[derive(Clone, Debug)]
pub struct Items<'a>(&'a [Node<'a>]);

impl<'a> Items<'a> {
    pub fn next_if(&mut self, wanted: impl FnOnce(&Sexpr<'a>) -> bool) -> Option<Sexpr<'a>> {
        self.clone().next().filter(wanted).and_then(|_| self.next())
    }

    /// The remaining members, if there are just `N`.
    pub fn exactly<const N: usize>(mut self) -> Option<[Sexpr<'a>; N]> {
        (self.clone().count() == N).then(|| std::array::from_fn(|_| self.next().expect("they were counted")))
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = Sexpr<'a>;

    fn next(&mut self) -> Option<Sexpr<'a>> {
        let (first, rest) = self.0.split_at(self.0.first()?.size);
        self.0 = rest;
        Some(Sexpr(first))
    }
}

/// Takes the first expression off `text`, unless only blanks and comments are left.
pub fn read<'a>(text: &mut &'a str) -> Result<Option<Tree<'a>>, Located<'a, BadBracket>> {
    let whole = *text;
    let (mut nodes, mut open) = (Vec::<Node>::with_capacity(8), Vec::new());
    while let Some((rest, piece)) = token(text)? {
        *text = rest;
        let end = whole.len() - rest.len();
        if piece == ")" {
            let (index, start) = open.pop().ok_or(Located { at: piece, cause: BadBracket::Unopened })?;
            nodes[index] = Node { text: &whole[start..end], size: nodes.len() - index };
        } else {
            if piece == "(" {
                if open.len() == MAX_LIST_NESTING {
                    return Err(Located { at: piece, cause: BadBracket::TooDeep });
                }
                open.push((nodes.len(), end - 1));
            }
            nodes.push(Node { text: piece, size: 1 });
        }
        if open.is_empty() {
            return Ok(Some(Tree(nodes)));
        }
    }
    nodes.first().map_or(Ok(None), |first| Err(Located { at: first.text, cause: BadBracket::Unclosed }))
}

/// The rest of `text`, and the parenthesis or atom that comes first in it.
pub fn token(text: &str) -> Result<Option<(&str, &str)>, Located<'_, BadBracket>> {
    let mut text = text.trim_ascii_start();
    while let Ok((rest, _)) = comment(text) {
        text = rest.trim_ascii_start();
    }
    let parsed = match text.as_bytes().first() {
        None => return Ok(None),
        Some(b'(' | b')') => return Ok(Some((&text[1..], &text[..1]))),
        Some(b'"') => recognize(many1_count(quoted('"'))).parse(text),
        Some(b'|') => recognize(quoted('|')).parse(text),
        Some(_) => word(text),
    };
    parsed.map(Some).map_err(|_| Located { at: &text[..1], cause: BadBracket::Unclosed })
}

fn comment(text: &str) -> IResult<&str, &str, ()> {
    recognize((char(';'), take_till(|c| c == '\n' || c == '\r'))).parse(text)
}

fn quoted<'a>(mark: char) -> impl Parser<&'a str, Output = &'a str, Error = ()> {
    delimited(char(mark), take_while(move |c| c != mark), char(mark))
}

/// Square brackets belong to the atom, blanks and all: `X[0, 1]` and `[0, 10]` are atoms.
fn word(text: &str) -> IResult<&str, &str, ()> {
    let plain = |c: char| !c.is_ascii_whitespace() && !matches!(c, '(' | ')' | ';' | '"' | '|' | '[');
    let brackets = || recognize((char('['), opt(is_not("]()")), char(']')));
    alt((recognize((take_while1(plain), opt(brackets()))), brackets())).parse(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn atoms(mut text: &str) -> Vec<String> {
        let tree = read(&mut text).unwrap().unwrap();
        tree.root().items().unwrap().map(|item| item.to_string()).collect()
    }

    #[test]
    fn quotes_and_brackets_hold_their_content() {
        let text = "; (\r\n(|a ) b| \"say \"\"(\"\";\" X[0, 1] ( f ; c\n (g) ) [])";
        assert_eq!(atoms(text), ["|a ) b|", "\"say \"\"(\"\";\"", "X[0, 1]", "(f (g))", "[]"]);
    }

    #[test]
    fn unbalanced_text_is_located() {
        for (text, offset, cause) in [
            (" (a (b)", 1, BadBracket::Unclosed),
            ("(a |b)", 3, BadBracket::Unclosed),
            ("(a \"b)", 3, BadBracket::Unclosed),
            ("(a[0)", 2, BadBracket::Unclosed),
            (" )", 1, BadBracket::Unopened),
        ] {
            let fault = read(&mut { text }).unwrap_err();
            assert_eq!((fault.at.as_ptr(), fault.cause), (text[offset..].as_ptr(), cause), "{text}");
        }
    }

    #[test]
    fn nesting_needs_no_stack() {
        let text = "(".repeat(MAX_LIST_NESTING) + &")".repeat(MAX_LIST_NESTING);
        assert_eq!(read(&mut text.as_str()).unwrap().unwrap().root().to_string(), text);
    }
}
