//! Writes YAML in which no number is rounded, as serde's writers would.

mod compact;
mod expanded;
mod plain;

pub use compact::flow;

use super::Value;

/// In the compact style, a map or list that is shorter than this stays on one line.
const SHORT: usize = 80;
/// YAML wants a longer key to be announced by `?`.
const LONGEST_PLAIN_KEY: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// For files that are edited: short maps and lists on one line, and numbers digit for digit.
    Compact,
    /// For printing: one entry on a line, long texts as blocks, and numbers that any reader takes unchanged.
    Expanded,
}

pub fn to_yaml(value: &Value, style: Style) -> String {
    let mut text = String::new();
    match style.scalar(value, 0) {
        Some(whole) => text = whole + "\n",
        None => block(value, style, 0, &mut text),
    }
    text
}

impl Style {
    fn key(self, key: &str, depth: usize) -> String {
        let written = if self == Self::Compact { compact::string(key) } else { expanded::key(key) };
        if written.chars().count() > LONGEST_PLAIN_KEY {
            return format!("? {written}\n{}:", "  ".repeat(depth));
        }
        written + ":"
    }

    /// What follows the key or dash of a value at `depth`. `None` if its parts get lines of their own.
    fn scalar(self, value: &Value, depth: usize) -> Option<String> {
        if self == Self::Expanded {
            return expanded::scalar(value, depth);
        }
        let line = compact::flow(value);
        let has_parts = line.starts_with(['{', '[']) && line.len() > 2;
        (!has_parts || line.len() <= SHORT && depth > 1).then_some(line)
    }
}

fn block(value: &Value, style: Style, depth: usize, text: &mut String) {
    let parts: Vec<_> = match value {
        Value::Array(items) => items.iter().map(|item| ("-".to_owned(), item)).collect(),
        Value::Object(members) => members.iter().map(|(key, member)| (style.key(key, depth), member)).collect(),
        _ => Vec::new(),
    };
    for (lead, part) in parts {
        if !text.ends_with("- ") {
            *text += &"  ".repeat(depth);
        }
        *text += &lead;
        if let Some(scalar) = style.scalar(part, depth + 1) {
            *text += &format!(" {scalar}\n");
            continue;
        }
        let is_item = value.is_array();
        let is_flush = style == Style::Expanded && !is_item && part.is_array();
        text.push(if is_item { ' ' } else { '\n' });
        block(part, style, if is_flush { depth } else { depth + 1 }, text);
    }
}
