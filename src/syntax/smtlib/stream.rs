//! Cuts input into commands without waiting for more than the next one, as a pipe requires.

use std::io::{self, BufRead, BufReader, Read};

use crate::syntax::sexpr;
use crate::syntax::source::{LINE_ENDS, Source};

/// Past this many bytes, old commands are dropped, since finding an error's line scans all that is kept.
const KEPT_BYTES: usize = 4096;

pub struct Stream<R> {
    input: BufReader<R>,
    /// What has arrived, less most of the commands that are done.
    source: Source,
    /// Where the last command ended.
    position: usize,
}

impl<R: Read> Stream<R> {
    pub fn new(name: &str, input: R) -> Self {
        Self { input: BufReader::with_capacity(1 << 16, input), source: Source::new(name, ""), position: 0 }
    }

    /// The source so far, and the next command in it. When the input ends, that is whatever is left.
    pub fn next_command(&mut self) -> io::Result<(&Source, &str)> {
        if self.position > KEPT_BYTES && self.source.content()[..self.position].ends_with(')') {
            self.source.forget(self.position - 1);
            self.position = 1;
        }
        let (start, mut depth) = (self.position, 0);
        loop {
            let pending = &self.source.content()[self.position..];
            let awaited: &[char] = match sexpr::token(pending) {
                Ok(Some((rest, token))) => {
                    self.position += pending.len() - rest.len();
                    depth += isize::from(token == "(") - isize::from(token == ")");
                    if depth <= 0 { break } else { continue }
                }
                Ok(None) if pending.is_empty() => &[')'],
                Ok(None) => {
                    self.position += pending.rfind(LINE_ENDS).unwrap_or(0);
                    &LINE_ENDS
                }
                Err(open) if open.at == "|" => &['|'],
                Err(_) => &['"'],
            };
            if !self.receive_through(awaited)? {
                self.position = self.source.content().len();
                break;
            }
        }
        Ok((&self.source, &self.source.content()[start..self.position]))
    }

    /// Waits for what can end a comment or a quotation, so that a long one is not scanned again and
    /// again. Says whether anything came.
    fn receive_through(&mut self, awaited: &[char]) -> io::Result<bool> {
        let before = self.source.text.len();
        let mut searched = before;
        while self.receive()? && !self.source.text[searched..].contains(awaited) {
            searched = self.source.text.len();
        }
        Ok(self.source.text.len() > before)
    }

    /// Takes text up to a closing parenthesis, so as to cut no word and no character in two.
    fn receive(&mut self) -> io::Result<bool> {
        let mut bytes = Vec::new();
        self.input.read_until(b')', &mut bytes)?;
        let at_hand = self.input.buffer().iter().rposition(|&byte| byte == b')').map_or(0, |last| last + 1);
        bytes.extend(&self.input.buffer()[..at_hand]);
        self.input.consume(at_hand);
        self.source.text += &String::from_utf8_lossy(&bytes);
        Ok(!bytes.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives one byte at a time, and fails where a pipe would block.
    struct Trickle(&'static [u8]);

    impl Read for Trickle {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.read_exact(&mut buffer[..1]).map(|()| 1)
        }
    }

    #[test]
    fn a_command_is_complete_at_its_last_parenthesis() {
        let text = "\u{feff}(a \"é)\"\")\" |)|) ; :-) (\n(b (c))";
        let mut stream = Stream::new("pipe", Trickle(text.as_bytes()));
        assert_eq!(stream.next_command().unwrap().1, "(a \"é)\"\")\" |)|)");
        assert_eq!(stream.next_command().unwrap().1, " ; :-) (\n(b (c))");
    }

    #[test]
    fn old_commands_are_dropped_and_still_counted() {
        let text = "(é) ; )\r\n".repeat(30_000) + &"(é)".repeat(30_000) + " (last)";
        let mut stream = Stream::new("file", text.as_bytes());
        (0..60_000).for_each(|_| assert!(stream.next_command().unwrap().1.ends_with("(é)")));
        let (source, last) = stream.next_command().unwrap();
        let error = source.error(last.trim(), "");
        assert_eq!((error.line, error.column), (30_001, 90_002));
        assert!(source.text.len() < 2 * KEPT_BYTES);
    }
}
