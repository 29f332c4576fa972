//! Cuts input into commands without waiting for more than the next one, as a pipe requires.

use std::io::{self, BufRead, BufReader, Read};

use crate::syntax::sexpr;
use crate::syntax::source::Source;

pub struct Stream<R> {
    input: BufReader<R>,
    /// All that has arrived, so that errors can count lines.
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
        let (start, mut depth) = (self.position, 0);
        loop {
            let text = self.source.content();
            if let Ok(Some((rest, token))) = sexpr::token(&text[self.position..]) {
                self.position = text.len() - rest.len();
                depth += isize::from(token == "(") - isize::from(token == ")");
                if depth <= 0 {
                    break;
                }
            } else if !self.receive()? {
                self.position = self.source.content().len();
                break;
            }
        }
        Ok((&self.source, &self.source.content()[start..self.position]))
    }

    /// Takes text up to a closing parenthesis, so as to cut no word and no character in two.
    fn receive(&mut self) -> io::Result<bool> {
        let mut bytes = Vec::new();
        self.input.read_until(b')', &mut bytes)?;
        let at_hand = self.input.buffer().iter().rposition(|&byte| byte == b')').map_or(0, |last| last + 1);
        bytes.extend(&self.input.buffer()[..at_hand]);
        self.input.consume(at_hand);
        Ok(bytes.as_slice().read_to_string(&mut self.source.text)? > 0)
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
}
