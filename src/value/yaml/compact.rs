//! Values on one line, as [`Style::Compact`](super::Style) writes them.

use super::plain::needs_escape;
use crate::value::Value;

pub fn flow(value: &Value) -> String {
    match value {
        Value::String(text) => string(text),
        Value::Array(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Object(members) => {
            let members = members.iter().map(|(key, member)| format!("{}: {}", string(key), flow(member)));
            format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

pub fn string(text: &str) -> String {
    const NOT_TEXT: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let is_plain = text.starts_with(|letter: char| letter.is_ascii_alphabetic() || matches!(letter, '/' | '$' | '_'))
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "/$_-.+= ".contains(letter))
        && !text.ends_with(' ')
        && !NOT_TEXT.contains(&&*text.to_lowercase());
    if is_plain {
        return text.to_owned();
    }
    // JSON's quoting is YAML's too, but for the characters that YAML takes for line breaks or forbids.
    let escaped =
        |letter: char| if needs_escape(letter) { format!("\\u{:04x}", u32::from(letter)) } else { letter.to_string() };
    Value::from(text).to_string().chars().map(escaped).collect()
}
