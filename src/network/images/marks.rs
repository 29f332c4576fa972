//! Whether the commas and points in a table's numbers are certain to be decimal marks.

use super::Fault;

/// What the cells so far show of one mark.
#[derive(Default)]
struct Usage {
    /// The line and the text of the first cell like `1,500`.
    may_group: Option<(u64, String)>,
    /// Whether there is a cell like `1,5` or `0,500`.
    is_decimal: bool,
}

#[derive(Default)]
pub struct Marks {
    comma: Usage,
    point: Usage,
}

impl Marks {
    pub fn note(&mut self, line: u64, cell: &str) {
        for (mark, usage) in [(',', &mut self.comma), ('.', &mut self.point)] {
            let Some((whole, rest)) = cell.trim_start_matches(['+', '-']).split_once(mark) else { continue };
            let is_group = rest.len() == 3 && rest.bytes().all(|byte| byte.is_ascii_digit());
            if is_group && (1..=3).contains(&whole.len()) && !whole.starts_with('0') {
                usage.may_group.get_or_insert_with(|| (line, cell.into()));
            } else {
                usage.is_decimal = true;
            }
        }
    }

    /// A point needs no evidence, unless commas or the separator suggest a place where it groups digits.
    pub fn check(self, separator: u8) -> Result<(), Fault> {
        let Self { comma, point } = self;
        let doubts_comma = !comma.is_decimal || point.is_decimal;
        let doubts_point = comma.is_decimal || (!point.is_decimal && separator == b';');
        let doubtful = comma.may_group.filter(|_| doubts_comma).or(point.may_group.filter(|_| doubts_point));
        doubtful.map_or(Ok(()), |(line, text)| Err(Fault::Grouped { line, text }))
    }
}
