//! What all readers share: limits, line ends and encodings.

use super::gym::Program;
use super::hys::{Dialect, Model};
use super::limit::{Excess, MAX_AXES, MAX_HYS_NESTING, MAX_LIST_NESTING, MAX_TENSORS};
use super::smtlib::{Script, Stream};
use super::source::{Source, SyntaxError};
use super::{sexpr, vnnlib};
use crate::formula::Formula;

type Read = Result<(), SyntaxError>;

fn hys(text: impl Into<Vec<u8>>) -> Read {
    Model::read(&Source::from_bytes("text", text.into()), Dialect::Ordinary).map(drop)
}

fn program(text: impl Into<Vec<u8>>) -> Read {
    Program::read(&Source::from_bytes("text", text.into())).map(drop)
}

fn query(text: impl Into<Vec<u8>>) -> Read {
    vnnlib::Specification::read(&Source::from_bytes("text", text.into())).map(drop)
}

fn script(text: impl AsRef<[u8]>) -> Read {
    let mut stream = Stream::new("text", text.as_ref());
    let (mut script, mut formula) = (Script::default(), Formula::default());
    loop {
        let (source, mut command) = stream.next_command().unwrap();
        let Some(tree) = sexpr::read(&mut command).map_err(|fault| fault.in_source(source))? else {
            return Ok(());
        };
        script.read(&mut formula, tree.root()).map_err(|fault| fault.in_source(source))?;
    }
}

fn infix(term: String) -> Read {
    hys(format!("DECL float x; EXPR {term} > 0;"))
}

fn prefix(definitions: &str, term: String) -> Read {
    script(format!("(declare-const x Real) {definitions} (eval {term})"))
}

#[track_caller]
fn refuses(read: Read, excess: Excess) {
    assert_eq!(read.unwrap_err().message, excess.to_string());
}

#[test]
fn a_million_brackets_are_too_deep() {
    let nested = || "(".repeat(1_000_000) + "x" + &")".repeat(1_000_000);
    refuses(infix(nested()), Excess::Nesting(MAX_HYS_NESTING));
    refuses(script(nested()), Excess::Nesting(MAX_LIST_NESTING));
    refuses(query(nested()), Excess::Nesting(MAX_LIST_NESTING));
}

#[test]
fn a_constant_cannot_grow_without_end() {
    let too_long = Excess::Bits(1 << 20);
    refuses(infix("1e99999*".repeat(9) + "1"), too_long);
    refuses(infix("x".to_owned() + &"/1e99999".repeat(9)), too_long);
    refuses(prefix("", format!("(* x {})", "1e99999 ".repeat(9))), too_long);
    let squares = format!("(define-fun f ((a Real)) Real {}a{})", "(g ".repeat(40), ")".repeat(40));
    let definitions = "(define-fun m ((a Real) (b Real)) Real (* a b)) (define-fun g ((a Real)) Real (m a a))"
        .to_owned() + &squares;
    refuses(prefix(&definitions, "(f 3)".into()), too_long);
}

#[test]
fn long_operands_count_though_the_result_is_short() {
    let definitions = "(define-fun a () Real 1e99999) (define-fun b () Real 3e99999)";
    refuses(prefix(definitions, format!("(ite (< {}) 0 1)", "a b ".repeat(50))), Excess::Expansion);
}

#[test]
fn a_short_text_cannot_expand_without_end() {
    let doubling = |level| format!("(define-fun f{} ((a Real)) Real (f{level} (f{level} a)))", level + 1);
    let first = format!("(define-fun f0 ((a Real)) Real (+ {}))", "a ".repeat(1000));
    refuses(script(first + &(0..60).map(doubling).collect::<String>()), Excess::Expansion);
    refuses(prefix("", format!("(distinct {})", "x ".repeat(10_000))), Excess::Expansion);
    refuses(infix(format!("({}x)*1e9999", "x+".repeat(10_000))), Excess::Expansion);
    refuses(infix(format!("({}x){}", "x+".repeat(10_000), "*1".repeat(10_000))), Excess::Expansion);
}

#[test]
fn a_call_does_not_pay_for_the_terms_that_its_function_only_mentions() {
    let large = format!("(define-fun y () Real (+ {}))", "x ".repeat(10_000));
    let definitions = large + "(define-fun f ((a Real)) Bool (< a y))";
    assert_eq!(prefix(&definitions, format!("(and {})", "(f x)".repeat(10_000))), Ok(()));
}

#[test]
fn a_query_has_limited_tensors_and_axes() {
    let network = |members: String| query(format!("(vnnlib-version <2.0>) (declare-network f {members})"));
    let inputs = (0..=MAX_TENSORS).map(|index| format!("(declare-input X{index} real [1])"));
    refuses(network(inputs.collect()), Excess::Tensors);
    refuses(network(format!("(declare-input X real [{}1])", "1,".repeat(MAX_AXES))), Excess::Axes);
}

#[test]
fn errors_count_every_kind_of_line_end() {
    for end in ["\n", "\r\n", "\r"] {
        for read in [
            hys(["DECL -- a", "EXPR", "  ?;", "x;"].join(end)),
            program(["# a", "x = 1;", "  ?;", "x;"].join(end)),
            script(["; a", "(assert", "  ?", ")"].join(end)),
            query(["; a", "(vnnlib-version", "  ?", ")"].join(end)),
        ] {
            let error = read.unwrap_err();
            assert_eq!((error.line, error.column), (3, 3), "{error}");
            assert!(matches!(error.to_string().lines().nth(1), Some("  |   ?;" | "  |   ?")), "{error}");
        }
    }
}

#[test]
fn only_comments_and_strings_may_be_in_another_encoding() {
    assert_eq!(hys(b"DECL -- gr\xf6\xdfer\nEXPR true;"), Ok(()));
    assert_eq!(program(b"# gr\xf6\xdfer\nreturn 1;"), Ok(()));
    assert_eq!(script(b"; gr\xf6\xdfer\n(set-info :source |M\xfcnchen|)"), Ok(()));
    let utf16 = b"\xff\xfe(\0)\0";
    for read in [hys(utf16), program(utf16), script(utf16), script(b"(declare-const |\xe9| Real)")] {
        assert!(read.unwrap_err().message.ends_with("save the file as UTF-8 text"));
    }
}
