//! The values of a solution, as a list, as a table, or in iSAT3's layout.

use icpsolve::Value;

use super::isat::IsatOptions;

/// Up to this many variables are all shown, the intermediate ones too.
const FEW: usize = 20;

/// An exact value with more characters than this is shown as the nearest double.
const MAX_EXACT_LENGTH: usize = 24;

/// The significant digits of a rounded value in a table.
const TABLE_DIGITS: usize = 8;

/// Like iSAT3, `-I` shows values only under `-v`.
pub fn list(model: &[(String, Value)], is_intermediate: &[bool], isat: &IsatOptions) -> String {
    let (verbose, hex) = (log::log_enabled!(log::Level::Info), isat.print_hex);
    if isat.imitate {
        let entry = |(name, value): &(String, Value)| format!("{name}:\n    {}\n", isat_text(value, hex));
        return model.iter().filter(|_| verbose).map(entry).collect();
    }
    let shows_all = verbose || model.len() <= FEW;
    let shown = model.iter().zip(is_intermediate).filter(|(_, hidden)| shows_all || !**hidden);
    let mut lines: Vec<String> = shown
        .map(|((name, value), _)| {
            let link = if value.is_boolean() || value.is_exact() { "=" } else { "in" };
            format!("{name} {link} {}\n", text(value, hex))
        })
        .collect();
    if lines.len() < model.len() {
        let hidden = model.len() - lines.len();
        lines.push(format!("({hidden} more variables follow from these; -v and --json show them)\n"));
    }
    lines.concat()
}

/// A run of this depth, with a row for each step and a column for each variable.
pub fn table(model: &[(String, Value)], depth: usize, isat: &IsatOptions) -> String {
    if model.is_empty() {
        return String::new();
    }
    let count = model.len() / (depth + 1);
    let names = model[..count].iter().map(|(name, _)| name.trim_end_matches("@0"));
    let mut rows = vec![["step"].into_iter().chain(names).map(String::from).collect::<Vec<_>>()];
    for (step, state) in model.chunks(count).enumerate() {
        let cells =
            state.iter().map(|(_, value)| if isat.print_hex { text(value, true) } else { cell(value) });
        rows.push([step.to_string()].into_iter().chain(cells).collect());
    }
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..=count).map(width).collect();
    let pad = |(cell, &width): (&String, &usize)| " ".repeat(width - cell.len()) + cell;
    rows.iter().map(|row| row.iter().zip(&widths).map(pad).collect::<Vec<_>>().join("  ") + "\n").collect()
}

fn text(value: &Value, hex: bool) -> String {
    let (low, high) = value.bounds();
    match (value.exact(), value.point()) {
        (None, _) if hex && !value.is_boolean() => bracketed(value, true),
        (Some(_), _) if hex && low == high => format!("{value:x}"),
        (Some(exact), Some(nearest)) if exact.len() > MAX_EXACT_LENGTH => {
            format!("{}{nearest:?}", if low == high { "" } else { "~" })
        }
        (exact, _) => exact.unwrap_or_else(|| value.to_string()),
    }
}

/// A short text. `~` marks a rounded value, and an enclosure whose ends round alike.
fn cell(value: &Value) -> String {
    let round = |value: f64| format!("{value:.*e}", TABLE_DIGITS - 1).parse().unwrap_or(value);
    let ((low, high), full) = (value.bounds(), text(value, false));
    if full.len() <= TABLE_DIGITS + 2 {
        full
    } else if round(low) == round(high) {
        format!("~{:?}", round(low))
    } else {
        format!("~[{:?}, {:?}]", round(low), round(high))
    }
}

fn isat_text(value: &Value, hex: bool) -> String {
    if value.is_boolean() {
        return value.to_string();
    }
    let (low, high) = value.bounds();
    let remark = if low == high { "point interval".into() } else { format!("width {:?}", high - low) };
    format!("{} -- {remark}", bracketed(value, hex))
}

/// The bounds of a value, with every digit.
fn bracketed(value: &Value, hex: bool) -> String {
    let [low, high] = <[f64; 2]>::from(value.bounds()).map(|end| match Value::from_f64(end) {
        Some(exact) if hex => format!("{exact:x}"),
        Some(exact) => exact.to_string(),
        None => end.to_string(),
    });
    let (is_low_strict, is_high_strict) = value.strict_bounds();
    format!("{}{low},{high}{}", if is_low_strict { '(' } else { '[' }, if is_high_strict { ')' } else { ']' })
}
