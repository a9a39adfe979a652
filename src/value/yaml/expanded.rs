//! Keys and scalars as [`Style::Expanded`](super::Style) writes them.

use super::plain::{is_plain, needs_escape};
use crate::value::{Decimal, Number, Value};

const WIDTH: usize = 80;

pub fn key(text: &str) -> String {
    if is_plain(text) && !text.contains([':', ',', '[', ']', '{', '}']) { text.to_owned() } else { quoted(text) }
}

/// `None` for a list or map that is not empty. The lines of a block are indented to `depth`.
pub fn scalar(value: &Value, depth: usize) -> Option<String> {
    match value {
        Value::Array(items) if !items.is_empty() => None,
        Value::Object(members) if !members.is_empty() => None,
        Value::String(text) => Some(string(text, depth.max(1))),
        Value::Number(digits) => Some(number(digits)),
        other => Some(other.to_string()),
    }
}

fn number(number: &Number) -> String {
    if let Some(whole) = number.as_i128() {
        return whole.to_string();
    }
    let float = number.as_f64().and_then(Number::from_f64).filter(|float| Decimal::of(float) == Decimal::of(number));
    // Quoted digits are better than ones that a reader rounds.
    let Some(float) = float else { return quoted(number.as_str()) };
    // YAML 1.1 wants a point, and a sign in the exponent.
    let Some((mantissa, exponent)) = float.as_str().split_once('e') else { return float.to_string() };
    let point = if mantissa.contains('.') { "" } else { ".0" };
    let sign = if exponent.starts_with(['+', '-']) { "" } else { "+" };
    format!("{mantissa}{point}e{sign}{exponent}")
}

fn string(text: &str, depth: usize) -> String {
    let fits_block = !text.contains(|letter| needs_escape(letter) && !matches!(letter, '\n' | '\t'));
    if text.contains('\n') && fits_block {
        literal(text, depth)
    } else if text.chars().count() > WIDTH && is_plain(text.trim_end_matches(' ')) {
        block(">-", folded(text), depth)
    } else if matches!(text, "." | "#" | "-") {
        format!("'{text}'")
    } else if is_plain(text) {
        text.to_owned()
    } else {
        quoted(text)
    }
}

fn literal(text: &str, depth: usize) -> String {
    let indent = if text.trim_start_matches('\n').starts_with([' ', '\t']) { "2" } else { "" };
    let ending = match text.strip_suffix('\n') {
        None => "-",
        Some(rest) if rest.is_empty() || rest.ends_with('\n') => "+",
        Some(_) => "",
    };
    block(&format!("|{indent}{ending}"), text.lines().collect(), depth)
}

fn block(header: &str, lines: Vec<&str>, depth: usize) -> String {
    let mut text = header.to_owned();
    for line in lines {
        text.push('\n');
        if !line.is_empty() {
            text += &"  ".repeat(depth);
        }
        text += line;
    }
    text
}

/// After each [`WIDTH`] letters, a line ends before the latest word. A word that long ends the folding.
fn folded(text: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    let mut line_start = 0;
    let mut word_start = None;
    for (count, (at, letter)) in (1..).zip(text.char_indices()) {
        if letter != ' ' && text[..at].ends_with(' ') {
            word_start = Some(at);
        }
        if count % (WIDTH + 1) == 0 {
            let Some(next) = word_start.take() else { break };
            lines.push(&text[line_start..next - 1]);
            line_start = next;
        }
    }
    lines.push(&text[line_start..]);
    lines
}

fn quoted(text: &str) -> String {
    const NAMED: &str = "\\\"\0\u{7}\u{8}\t\n\u{b}\u{c}\r\u{1b}\u{85}\u{2028}\u{2029}";
    const NAMES: &str = "\\\"0abtnvfreNLP";
    let escaped = |letter: char| match NAMED.chars().zip(NAMES.chars()).find(|(named, _)| *named == letter) {
        Some((_, name)) => format!("\\{name}"),
        None if letter.is_control() => format!("\\x{:02X}", u32::from(letter)),
        None if needs_escape(letter) => format!("\\u{:04X}", u32::from(letter)),
        None => letter.to_string(),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}
